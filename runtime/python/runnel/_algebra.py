"""Dense and sparse products."""

import math
import struct
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._assignment import assign, deliver
from runnel._conversions import cast, narrowed, numbers, spelling
from runnel._device import Device, device_of
from runnel._elements import DType, Shape, element_of
from runnel._errors import ShapeError
from runnel._generated import generated
from runnel._host import broadcast, host_value
from runnel._reductions import sum as total
from runnel._staging import Staging
from runnel._stream import Stream

_TUNED = frozenset(map(element_of, (np.float32, np.float64, np.int32, np.uint32)))
"""The elements that the library's own products take."""

_PACKERS = {element_of(np.float32): struct.Struct("=f"), element_of(np.float64): struct.Struct("=d")}


def _promoted(a: Any, b: Any) -> tuple[Stream, Stream, DType]:
    """Both in the type that they are multiplied in, and the type of the result."""
    device = device_of(a, b)
    left, right = numbers(a, device), numbers(b, device)
    wanted = working = np.promote_types(left.dtype, right.dtype)
    if wanted.itemsize < 4:
        working = np.dtype(np.float32 if wanted.kind == "f" else np.int32)
    return cast(left, working), cast(right, working), wanted


def vdot(a: npt.ArrayLike, b: npt.ArrayLike) -> Stream:
    """The sum of `conj(a) * b` over all values, as a 0-d stream."""
    if type(a) is Stream and type(b) is Stream and a._element is b._element in _TUNED and a._grid == b._grid:
        return Stream(a._device, _native.dot(a._handle, b._handle), a._element, ())
    left, right, wanted = _promoted(a, b)
    if left.size != right.size:
        raise ShapeError(f"vdot: the shapes {left.shape} and {right.shape} differ in size")
    right = right.reshape(left.shape)
    return cast(vdot(left, right) if left._element in _TUNED else total(left.conj() * right), wanted)


def _batched(stream: Stream, batch: Shape) -> Stream:
    """The matrices broadcast to the batch, which becomes one axis."""
    matrix = stream.shape[-2:]
    if stream.shape[:-2] != batch:
        spread = stream._device._blank(stream._element, batch + matrix)
        assign(spread, stream)
        stream = spread
    return stream.reshape((math.prod(batch), *matrix))


def _plain_product(a: Stream, b: Stream, batch: Shape) -> Stream:
    """For 64-bit integers and complex numbers: one loop for each element."""
    kind, term = spelling(a.dtype), "cmul(left, right)" if a.dtype.kind == "c" else "left * right"
    multiply = generated(
        f"""kernel void matmul({kind} a[][][], {kind} b[][][], out {kind} product<>) {{
          int4 at = instance();
          product = 0;
          for (int k = 0; k < extentof(a).x; k++) {{
            {kind} left = a[at.z][at.y][k], right = b[at.z][k][at.x];
            product += {term};
          }}
        }}""",
        has_loops=True,
    )
    result = a._device._blank(a._element, (*batch, a.shape[-2], b.shape[-1]))
    multiply(_batched(a, batch), _batched(b, batch), _batched(result, batch))
    return result


def matmul(a: npt.ArrayLike, b: npt.ArrayLike, out: npt.ArrayLike | None = None) -> Stream:
    """`a @ b`. Axes before the last two are a batch. A vector is a row on the left, or else a column."""
    left, right, wanted = _promoted(a, b)
    if left.ndim == 0 or right.ndim == 0 or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise ShapeError(f"matmul: the shapes {left.shape} and {right.shape} do not fit")
    batch = broadcast(left.shape[:-2], right.shape[:-2])
    shape = batch + left.shape[-2:-1] + (right.shape[-1:] if right.ndim > 1 else ())
    if left._element in _TUNED and (left.ndim, right.ndim) == (2, 1):
        result = Stream(left._device, _native.matvec(left._handle, right._handle), left._element, shape)
    elif left.ndim == right.ndim == 1 and wanted.kind != "c":
        result = vdot(left, right)
    else:
        left, right = left[None] if left.ndim == 1 else left, right[:, None] if right.ndim == 1 else right
        if left._element in _TUNED:
            handle = _native.matmul(left._handle, right._handle)
            result = Stream(left._device, handle, left._element, handle.shape)
        else:
            result = _plain_product(left, right, batch)
    return deliver(cast(result.reshape(shape), wanted), out)


def dot(a: npt.ArrayLike, b: npt.ArrayLike, out: npt.ArrayLike | None = None) -> Stream:
    """NumPy's `dot`, where `b` has up to two axes. For the sum over all axes, use `vdot`."""
    device = device_of(a, b)
    left, right = numbers(a, device), numbers(b, device)
    if right.ndim > 2 and left.ndim > 1:
        raise ShapeError(f"dot takes up to two axes on the right, not {right.shape}; for a batch, use matmul")
    return deliver(left * right, out) if left.ndim == 0 or right.ndim == 0 else matmul(left, right, out)


def axpy(a: npt.ArrayLike, x: npt.ArrayLike, y: npt.ArrayLike) -> None:
    """`y += a * x` in one launch, for two of one shape. `a` is a number, or a stream of one."""
    if type(a) is float and type(x) is Stream and type(y) is Stream and abs(a) < 1e38:
        packer = _PACKERS.get(y._element)
        if packer is not None and x._element is y._element:
            _native.axpy(packer.pack(a), x._handle, y._handle)
            return
    staging = Staging(device_of(y, x, a))
    target = staging.write(y, None, "y")
    source = staging.read(x, target._element, "x")
    if isinstance(a, Stream):
        _native.axpy_streamed(narrowed(a, target.dtype, "a")._handle, source._handle, target._handle)
    else:
        _native.axpy(host_value(a, target.dtype, "a").tobytes(), source._handle, target._handle)
    staging.finish()


class CsrMatrix:
    """A sparse matrix in compressed rows, for `matrix @ vector`.

    It takes one of SciPy's sparse arrays, or `(data, indices, indptr)` with a shape, and checks the indices.
    Its values are float32, float64, int32 or uint32.
    """

    def __init__(
        self, matrix: Any, shape: tuple[int, int] | None = None, *, device: Device | None = None
    ) -> None:
        if hasattr(matrix, "tocsr"):
            rows = matrix.tocsr()
            matrix, shape = (rows.data, rows.indices, rows.indptr), rows.shape
        if shape is None or len(shape) != 2:
            raise ShapeError("a sparse matrix needs a shape of (rows, columns)")
        self._device = device or device_of(*matrix)
        data, indices, indptr = (numbers(part, self._device) for part in matrix)
        self.shape = (int(shape[0]), int(shape[1]))
        self.data = data
        self.indices = narrowed(indices, np.dtype(np.int32), "indices")
        self.indptr = narrowed(indptr, np.dtype(np.int32), "indptr")
        if self.indptr.shape != (self.shape[0] + 1,):
            raise ShapeError(f"{self.shape[0]} rows need one more entry in indptr, not {self.indptr.shape}")
        _native.validate_sparse(self.shape[1], self.indptr._handle, self.indices._handle, data._handle)

    def __matmul__(self, vector: npt.ArrayLike) -> Stream:
        values, x, wanted = _promoted(self.data, vector)
        handle = _native.sparse_matvec(
            self.shape[1], self.indptr._handle, self.indices._handle, values._handle, x._handle
        )
        return cast(Stream(self._device, handle, values._element, handle.shape), wanted)

    def __repr__(self) -> str:
        return f"<runnel.CsrMatrix {self.shape} with {self.data.size} entries of {self.data.dtype}>"
