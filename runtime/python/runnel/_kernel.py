"""Kernels, and how Python's arguments reach them."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._constants import constant
from runnel._device import Device, device_of
from runnel._elements import DType, Element, Shape, element_for, element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._host import ShapeLike, broadcast, shape_from, writable_array
from runnel._image import Image
from runnel._staging import Staging, pixels_wanted, require_full_precision
from runnel._stream import Stream

if TYPE_CHECKING:
    from runnel._module import Module

_RESULTS = ("output", "reduce", "vout")
_WRITTEN = ("output", "scatter", "reduce")


@dataclass(frozen=True)
class Parameter:
    """`kind` is constant, constant array, input, iterator, gather, output, scatter, reduce or vout."""

    name: str
    kind: str
    type_name: str
    rank: int
    """Of a gather, scatter or constant array."""
    extents: Shape
    """Of a constant array."""
    is_image: bool
    _element: Element = field(repr=False)

    @property
    def dtype(self) -> DType:
        """A dtype for streams that go to this parameter."""
        return np.dtype((self._element.item, self._element.shape))


@dataclass(frozen=True)
class _Options:
    backend: str = "auto"
    region: tuple[Shape, Shape] | None = None
    resize: bool = False
    overwrites: bool = False
    brook_rules: bool = False
    mask: Any = None
    written: Any = None


def stage_argument(staging: Staging, parameter: Parameter, value: Any, what: str) -> Any:
    """A stream, or another of the forms that a native call takes."""
    wanted = parameter._element
    if isinstance(value, Image):
        return value.stream._handle, value._format
    if parameter.kind == "constant array":
        shape = np.shape(value) if hasattr(value, "shape") and not wanted.is_struct else ()
        if len(shape) > 1 and shape[: len(parameter.extents)] != parameter.extents:
            raise ShapeError(f"{what}: it has the extents {parameter.extents}, but the array has {shape}")
        return constant(value, wanted, math.prod(parameter.extents), what)
    if parameter.kind == "constant" and not isinstance(value, Stream):
        return constant(value, wanted, 1, what)
    if parameter.is_image:
        wanted = pixels_wanted(value, parameter.rank, wanted)
    if parameter.kind in _WRITTEN and not isinstance(value, Stream):
        require_full_precision(writable_array(value, what), wanted, what)
    return (staging.write if parameter.kind in _WRITTEN else staging.read)(value, wanted, what)


def native_arguments(staged: Sequence[Any]) -> list[Any]:
    return [value._handle if isinstance(value, Stream) else value for value in staged]


class Kernel(_native.QuickCall):
    """A compiled kernel. Call it with arguments by position or by name.

    It runs on the device of its streams, or on the default device if it has none. A call with streams
    records the launch and returns. An array may stand for any stream, and holds its result on return.

    Outputs that are left out, or given as None, are made and returned: one stream, or a tuple of several. An
    `out` stream gets the shape of the inputs, a reduction is 0-d, and a `vout` holds what was pushed.
    """

    def __init__(self, module: Module, name: str, options: _Options | None = None) -> None:
        options = options or _Options()
        native = module._native.kernel(name).with_options(
            options.backend, options.region, options.resize, options.overwrites, options.brook_rules
        )
        is_masked = options.mask is not None or options.written is not None
        super().__init__(native, module._has_loops, is_masked, Stream, np.float32)
        self._module = module
        self._options = options
        self._native = native
        self.__doc__ = self._native.declaration

    @property
    def name(self) -> str:
        return self._native.name

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(name, kind, type_name, rank, extents, is_image, element_for(native, type_name))
            for name, kind, native, type_name, rank, extents, is_image in self._native.parameters
        )

    @property
    def __signature__(self) -> inspect.Signature | None:
        try:
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            return inspect.Signature([inspect.Parameter(p.name, kind) for p in self.parameters])
        except ValueError:  # A parameter has the name of one of Python's keywords.
            return None

    def _in_order(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        names = [parameter.name for parameter in self.parameters]
        if len(arguments) > len(names):
            raise self._refusal(f"takes {len(names)} arguments, but was given {len(arguments)}")
        values = [*arguments, *[None] * (len(names) - len(arguments))]
        for name, value in named.items():
            if name not in names:
                raise self._refusal(f"has no parameter '{name}'")
            if names.index(name) < len(arguments):
                raise self._refusal(f"was given '{name}' twice")
            values[names.index(name)] = value
        return values

    def _refusal(self, problem: str) -> ArgumentError:
        return ArgumentError(f"kernel '{self.name}' {problem}: {self._native.declaration}")

    def _call(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> Any:
        """Any call but one by position with streams and numbers that need no conversion."""
        options, values = self._options, self._in_order(arguments, named)
        if named and self._try_call(tuple(values)):
            return None
        # Ctrl-C may leave a kernel with loops running, so that must not work in the caller's arrays.
        staging = Staging(
            device_of(*values, options.mask, options.written), lends=not self._module._has_loops
        )
        missing = [slot for slot, value in enumerate(values) if value is None]
        for slot, parameter in enumerate(self.parameters):
            what = f"kernel '{self.name}', argument {slot + 1} ('{parameter.name}')"
            if slot in missing and parameter.kind not in _RESULTS:
                raise self._refusal(f"needs an argument for '{parameter.name}'")
            if slot not in missing and parameter.kind == "vout":
                raise ArgumentError(f"{what}: a vout is returned, so leave it out or pass None")
            if slot not in missing:
                values[slot] = stage_argument(staging, parameter, values[slot], what)
        for slot in missing:
            values[slot] = self._new_result(staging.device, self.parameters[slot], values)

        flags = element_of(np.uint32)
        mask = None if options.mask is None else staging.read(options.mask, flags, "mask")._handle
        written = (
            None if options.written is None else staging.write(options.written, flags, "written")._handle
        )
        pushed = _native.call_kernel(
            self._native, self._module._has_loops, native_arguments(values), mask, written
        )
        staging.finish()

        for slot in missing:
            if values[slot] is None:
                handle = pushed.pop(0)
                values[slot] = Stream(staging.device, handle, self.parameters[slot]._element, handle.shape)
        results = tuple(values[slot] for slot in missing)
        return results[0] if len(results) == 1 else results or None

    def _new_result(self, device: Device, parameter: Parameter, staged: Sequence[Any]) -> Stream | None:
        if parameter.kind == "vout":
            return None
        streams = [
            (p, value) for p, value in zip(self.parameters, staged, strict=True) if isinstance(value, Stream)
        ]
        # A struct's names, and whether two floats are a complex number, are known only from an input.
        alike = (value._element for p, value in streams if p._element is parameter._element)
        element = next((given for given in alike if given.dtype.kind in "cV"), parameter._element)
        if parameter.kind == "reduce":
            return device._blank(element, ())
        grids = [value._grid for p, value in streams if p.kind == "output"]
        grids = grids or [value._grid for p, value in streams if p.kind in ("input", "iterator")]
        if not grids:
            raise self._refusal(f"needs an argument for '{parameter.name}', since no input gives its shape")
        return device._blank(element, broadcast(*grids))

    def _with(self, **changes: Any) -> Kernel:
        return Kernel(self._module, self.name, replace(self._options, **changes))

    def on(self, backend: str) -> Kernel:
        """This kernel, run by "fragment" or "compute" whatever the device's own choice."""
        return self._with(backend=backend)

    def over(self, begin: ShapeLike, end: ShapeLike) -> Kernel:
        """This kernel, over the half-open box between two corners only. Other elements keep their values."""
        return self._with(region=(shape_from(begin), shape_from(end)))

    def with_options(
        self,
        *,
        resize: bool | None = None,
        overwrites: bool | None = None,
        brook_rules: bool | None = None,
        mask: npt.ArrayLike | None = None,
        written: npt.ArrayLike | None = None,
    ) -> Kernel:
        """This kernel with other launch options. Outputs keep their values where `mask` is not zero."""
        given = {"resize": resize, "overwrites": overwrites, "brook_rules": brook_rules}
        given_streams = {"mask": mask, "written": written}
        return self._with(
            **{name: value for name, value in (given | given_streams).items() if value is not None}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._module, self.name, self._options)

    def __repr__(self) -> str:
        return f"<runnel.Kernel {self._native.declaration}>"
