"""The stream. Its transfers are here; its other methods lead to the modules that do the work."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._elements import Array, DType, Element, Shape
from runnel._errors import ArgumentError, ShapeError
from runnel._host import ShapeLike, converted, host_value, writable_array

if TYPE_CHECKING:
    from runnel._device import Device, Event

Axes: TypeAlias = int | tuple[int, ...] | None
_Operator: TypeAlias = Callable[["Stream", npt.ArrayLike], "Stream"]


class Layout(enum.Enum):
    """How a view lies in its whole stream, where no tuple of strides is needed or none would do."""

    DENSE = enum.auto()
    IRREGULAR = enum.auto()


def _forward(name: str) -> _Operator:
    def method(self: Stream, other: npt.ArrayLike) -> Stream:
        if not _expressions.is_operand(other):
            return NotImplemented  # type: ignore[no-any-return]
        return _expressions.evaluate(name, self, other)

    return method


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    def reflected(self: Stream, other: npt.ArrayLike) -> Stream:
        return _expressions.evaluate(name, other, self)

    def in_place(self: Stream, other: npt.ArrayLike) -> Stream:
        if not self.shape and not self.writeable:  # As NumPy's scalars do, it gives way to a new value.
            return _expressions.evaluate(name, self, other).read_only()
        if self.dtype.kind in "fc" and not isinstance(other, Stream) and type(other) not in (int, float):
            other = host_value(other, self.dtype, f"{name} in place")[()]
        _assignment.assign(self, _expressions.evaluate(name, self, other), f"{name} in place")
        return self

    return _forward(name), reflected, in_place


class Download:
    """Elements on their way to the host, as they were when `Stream.numpy_async` was called."""

    def __init__(self, event: _native.Event, array: Array) -> None:
        self._event = event
        self._array = array

    def ready(self) -> bool:
        return self._event.ready()

    def result(self) -> Array:
        """Waits for the array. Raises LaunchError if it depends on a launch that failed."""
        self._event.wait()
        return self._array


class Stream:
    """An array on a device, which follows NumPy. Make one with `Device.upload` or `Device.stream`.

    Slices and `transpose` give live views. Operators record a launch and return a new stream.
    Reading values, as `numpy()`, `float()` and printing do, waits for the work on them.

    In a stream of vectors the last axis lies inside the elements, so no view can cut or move that axis.
    """

    __slots__ = ("__weakref__", "_device", "_element", "_grid", "_handle", "_layout")

    def __init__(
        self,
        device: Device,
        handle: _native.Handle,
        element: Element,
        grid: Shape,
        layout: Layout | Shape = Layout.DENSE,
    ) -> None:
        """`grid` is the shape without the elements' own axes. For a grid of (), the handle has (1,)."""
        self._device = device
        self._handle = handle
        self._element = element
        self._grid = grid
        self._layout = layout

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> DType:
        return self._element.dtype

    @property
    def shape(self) -> Shape:
        return self._grid + self._element.shape

    @property
    def element_shape(self) -> Shape:
        """The last axes of `shape`, which lie inside an element: (3,) for `runnel.float3`."""
        return self._element.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def writeable(self) -> bool:
        return self._handle.is_writable

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d stream has no length")
        return self.shape[0]

    # Transfers

    def _as_source(self, array: Array) -> Array:
        """An array of this shape and nearly this dtype, in a form that the handle can read."""
        array = converted(array, self._element.dtype, "upload")
        if not self._fits_memory_of(array):
            array = array.copy(order="C")
        return array if self._grid else array[np.newaxis]

    def _fits_memory_of(self, array: Array) -> bool:
        return array.flags.aligned and (not self._element.shape or array.flags.c_contiguous)

    def _checked_source(self, values: npt.ArrayLike) -> Array:
        array = host_value(values, self.dtype, "upload")
        if array.shape != self.shape:
            raise ShapeError(f"upload: the stream has shape {self.shape}, but the array has {array.shape}")
        return self._as_source(array)

    def upload(self, values: npt.ArrayLike) -> None:
        """Copies an array of this shape into the stream. The array is free to change when this returns."""
        self._handle.upload(self._checked_source(values), False)

    def upload_async(self, values: npt.ArrayLike) -> Event:
        """The same without waiting for earlier work on the stream. Later calls need not wait for it."""
        return _device.Event(self._handle.upload_async(self._checked_source(values)))

    def numpy(self, out: npt.ArrayLike | None = None) -> Array:
        """Waits for the values and copies them to a new array, or into `out`."""
        if out is None:
            array = np.empty(self.shape, self._element.dtype)
            self._handle.download(array if self._grid else array[np.newaxis])
            return array
        array = writable_array(out, "out")
        if array.shape != self.shape:
            raise ShapeError(f"out: the values have shape {self.shape}, but the array has {array.shape}")
        # A struct's padding may be another field of the array that `out` is a view of.
        is_direct = array.dtype == self.dtype and not self._element.has_gaps and not self._handle.is_shared
        if is_direct and self._fits_memory_of(array):
            self._handle.download(array if self._grid else array[np.newaxis])
        else:
            _assignment.copy_fields(array, converted(self.numpy(), array.dtype, "out"))
        return array

    def numpy_async(self) -> Download:
        """Starts to copy the values as they are now, and does not wait."""
        array = np.empty(self.shape, self.dtype)
        return Download(self._handle.download_async(array if self._grid else array[np.newaxis]), array)

    def item(self) -> Any:
        """Waits for the only value, and gives it as a Python number."""
        if (self._grid or self._element.shape) and self.size != 1:
            raise ShapeError(f"only a stream of one value gives a Python number, and this has {self.shape}")
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def recover(self) -> bool:
        """Gives elements that hold a failure their earlier values. Returns whether none is left failed."""
        return self._handle.recover()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ShapeError(f"the truth of a stream of shape {self.shape} is ambiguous; use any() or all()")
        return bool(self.item())

    def __float__(self) -> float:
        number = self._handle.download_float()
        return float(self.item()) if number is None else number

    def __int__(self) -> int:
        return int(self.item())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item(), ndigits)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only a 0-d stream of integers can be an index")
        return operator.index(self.item())

    # Other libraries

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        """On the CPU device, the stream's own memory. Elsewhere a copy, read-only unless asked for."""
        return _exchange.to_array(self, dtype, copy)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _exchange.to_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.HOST

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy's ufuncs run on the device where Runnel has them, and otherwise on the host."""
        return _dispatch.run_ufunc(ufunc, method, inputs, options)

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("a stream cannot be pickled, since its device stays here; send stream.numpy()")

    # Views

    def __getitem__(self, key: Any) -> Stream:
        """Integers, slices, None and ... give a view. One mask, or one array of integers, gives a copy.

        An integer for each axis gives the value as it is now, in a read-only 0-d stream.
        """
        return _indexing.select(self, key)

    def __setitem__(self, key: Any, value: npt.ArrayLike) -> None:
        _indexing.store(self, key, value)

    def __iter__(self) -> Iterator[Stream]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: npt.ArrayLike) -> bool:
        return bool(_expressions.evaluate("equal", self, value).any())

    def reshape(self, shape: ShapeLike, /, *more: SupportsIndex, order: str = "C") -> Stream:
        """The same elements in C order: a view if strides can describe it, or else a copy."""
        if order != "C":
            raise ArgumentError("a stream reshapes in C order only")
        return _views.reshape(self, (shape, *more) if more else shape)  # type: ignore[arg-type]

    def ravel(self) -> Stream:
        """One row: a view if the elements are dense and in C order, or else a copy."""
        return _views.ravel(self)

    def flatten(self) -> Stream:
        """A copy in one row."""
        return _views.with_grid(_conversions.plain(self), (self.size,)).copy()

    def transpose(self, axes: ShapeLike | None = None, /, *more: SupportsIndex) -> Stream:
        """A view with the axes in the given order, or reversed."""
        return _views.transpose(self, (axes, *more) if more else axes)  # type: ignore[arg-type]

    @property
    def T(self) -> Stream:  # noqa: N802
        return self.transpose()

    def swapaxes(self, axis1: int, axis2: int) -> Stream:
        return _views.swapaxes(self, axis1, axis2)

    def read_only(self) -> Stream:
        """A view that nothing can write through."""
        return Stream(self._device, self._handle.read_only(), self._element, self._grid, self._layout)

    # Copies

    def copy(self) -> Stream:
        result = self._device._blank(self._element, self._grid)
        result._handle.copy_from(self._handle)
        return result

    def __copy__(self) -> Stream:
        return self.copy()

    def __deepcopy__(self, _memo: object) -> Stream:
        return self.copy()

    def astype(self, dtype: npt.DTypeLike, *, copy: bool = True) -> Stream:
        """Casts as C does, except that a float beyond an integer type's range gives the nearest end.

        A vector dtype takes the last axis into the elements, and any other dtype takes it out of them.
        """
        result = _conversions.cast(self, dtype)
        return self.copy() if copy and result is self else result

    def fill(self, value: npt.ArrayLike) -> None:
        _assignment.assign(self, value, "fill")

    def to_device(self, device: Device) -> Stream:
        """A copy on another device."""
        result = device._blank(self._element, self._grid)
        result._handle.copy_from(self._handle)
        return result

    # Expressions

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __eq__ = _forward("equal")  # type: ignore[assignment]
    __ne__ = _forward("not_equal")  # type: ignore[assignment]
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: npt.ArrayLike) -> tuple[Stream, Stream]:
        return self // other, self % other

    def __rdivmod__(self, other: npt.ArrayLike) -> tuple[Stream, Stream]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __neg__(self) -> Stream:
        return _expressions.evaluate("negative", self)

    def __pos__(self) -> Stream:
        return _expressions.evaluate("positive", self)

    def __abs__(self) -> Stream:
        return _expressions.evaluate("absolute", self)

    def __invert__(self) -> Stream:
        return _expressions.evaluate("invert", self)

    def __matmul__(self, other: npt.ArrayLike) -> Stream:
        return _algebra.matmul(self, other)

    def __rmatmul__(self, other: npt.ArrayLike) -> Stream:
        return _algebra.matmul(other, self)

    def __imatmul__(self, other: npt.ArrayLike) -> Stream:
        _assignment.deliver(_algebra.matmul(self, other), self)
        return self

    @property
    def real(self) -> Stream:
        """Of complex numbers, a read-only copy. Otherwise the stream itself."""
        return _conversions.part(self, "x") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Stream:
        """A read-only copy."""
        if self.dtype.kind == "c":
            return _conversions.part(self, "y")
        return self._device.stream(self.shape, self.dtype).read_only()

    def conj(self) -> Stream:
        return _expressions.evaluate("conjugate", self)

    # Reductions, with the arguments of the functions of the same names

    def sum(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.sum, self, (axis, *more), options)

    def prod(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.prod, self, (axis, *more), options)

    def min(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.min, self, (axis, *more), options)

    def max(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.max, self, (axis, *more), options)

    def argmin(self, axis: int | None = None, *more: Any, **options: Any) -> Stream:
        return _reductions.argmin(self, axis, *more, **options)

    def argmax(self, axis: int | None = None, *more: Any, **options: Any) -> Stream:
        return _reductions.argmax(self, axis, *more, **options)

    def mean(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.mean, self, (axis, *more), options)

    def var(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.var, self, (axis, *more), options)

    def std(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.std, self, (axis, *more), options)

    def any(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.any, self, (axis, *more), options)

    def all(self, axis: Axes = None, *more: Any, **options: Any) -> Stream:
        return _dispatch.run_reduction(_reductions.all, self, (axis, *more), options)

    def cumsum(self, axis: int | None = None, *more: Any, **options: Any) -> Stream:
        return _scans.cumsum(self, axis, *more, **options)

    def sort(self, axis: int = -1, *, descending: bool = False) -> None:
        """Sorts in place, stably."""
        _sorting.sort_by_key(self, axis=axis, descending=descending)

    # Printing

    def __repr__(self) -> str:
        return _printing.describe(self)

    def __str__(self) -> str:
        return _printing.values_of(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def _repr_html_(self) -> str:
        return _printing.html_of(self)


# These modules need the class above, and its methods need them.
from runnel import (  # noqa: E402
    _algebra,
    _assignment,
    _conversions,
    _device,
    _dispatch,
    _exchange,
    _expressions,
    _indexing,
    _printing,
    _reductions,
    _scans,
    _sorting,
    _views,
)
