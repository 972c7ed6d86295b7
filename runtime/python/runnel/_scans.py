"""Running totals, and totals of runs of equal keys."""

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from runnel import _native
from runnel._assignment import deliver
from runnel._conversions import cast, numbers
from runnel._device import device_of
from runnel._elements import element_of
from runnel._errors import ArgumentError
from runnel._host import host_value
from runnel._kernel import Kernel
from runnel._operators import SUM, Operator, native_kernel, native_operator, operands_for, product_operator
from runnel._reductions import total_dtype
from runnel._stream import Stream

_Out = npt.ArrayLike | None


def native_axis(stream: Stream, axis: int | None) -> int:
    return _native.ALL_AXES if axis is None else normalize_axis_index(axis, len(stream._grid))


def _in_total_type(stream: Stream, op: Operator) -> Stream:
    """Sums of integers of fewer than 32 bits would soon wrap."""
    is_narrow = stream.dtype.kind in "biu" and stream.dtype.itemsize < 4
    return cast(stream, total_dtype(stream.dtype)) if is_narrow and op in ("sum", np.add) else stream


def scan(
    values: npt.ArrayLike,
    op: Operator = "sum",
    axis: int | None = None,
    *,
    exclusive: bool = False,
    initial: npt.ArrayLike | None = None,
    heads: npt.ArrayLike | None = None,
    out: _Out = None,
) -> Stream:
    """Running totals in the shape of `values`: [3, 1, 4] gives [3, 4, 8], or [0, 3, 4] if `exclusive`.

    An exclusive scan starts from `initial`, which a kernel as operator needs. The scan starts afresh wherever
    `heads` is not zero. The dtype is kept, except that sums of fewer than 32 bits get 64.
    """
    if initial is not None and not exclusive:
        raise ArgumentError("only an exclusive scan has an initial value")
    device = device_of(values, heads, out)
    stream = _in_total_type(operands_for(op, values, device), op)
    result = device._blank(stream._element, stream._grid)
    start = b"" if initial is None else host_value(initial, stream.dtype, "initial").tobytes()
    flags = None if heads is None else numbers(heads, device)._handle
    along = native_axis(stream, axis)
    _native.scan(stream._handle, result._handle, native_operator(op), along, flags, not exclusive, start)
    return deliver(result, out)


def _cumulative(a: npt.ArrayLike, axis: int | None, dtype: npt.DTypeLike | None, *, adds: bool) -> Stream:
    stream = numbers(a)
    wanted = total_dtype(stream.dtype, dtype)
    is_narrow = wanted.kind in "biu" and wanted.itemsize < 4
    stream = cast(cast(stream, wanted), np.int32 if is_narrow else wanted)
    stream = stream.ravel() if axis is None else stream
    result = stream._device._blank(stream._element, stream._grid)
    op = SUM if adds else product_operator(stream.dtype)
    _native.scan(stream._handle, result._handle, op, native_axis(stream, axis), None, True, b"")
    return cast(result, wanted)


def cumsum(
    a: npt.ArrayLike, axis: int | None = None, dtype: npt.DTypeLike | None = None, out: _Out = None
) -> Stream:
    """Running sums along an axis, or of all values as one row. Integers are added in 64 bits."""
    return deliver(_cumulative(a, axis, dtype, adds=True), out)


def cumprod(
    a: npt.ArrayLike, axis: int | None = None, dtype: npt.DTypeLike | None = None, out: _Out = None
) -> Stream:
    """Running products, as for `cumsum`."""
    return deliver(_cumulative(a, axis, dtype, adds=False), out)


def run_heads(keys: npt.ArrayLike, equal: Kernel | None = None) -> Stream:
    """True for the first key, and wherever one differs from the one before it. All NaNs are equal."""
    stream = operands_for(equal, keys)
    handle = _native.run_heads(stream._handle, native_kernel(equal))
    return cast(Stream(stream._device, handle, element_of(np.uint32), stream._grid), bool)


def reduce_by_key(
    keys: npt.ArrayLike, values: npt.ArrayLike, op: Operator = "sum", equal: Kernel | None = None
) -> tuple[Stream, Stream]:
    """The first key of each run of equal neighbours, and its values combined. Waits for the number of runs.

    Totals have the dtype that `scan` gives, except that all integers of fewer than 32 bits get 64.
    """
    device = device_of(keys, values)
    labels, amounts = operands_for(equal, keys, device), operands_for(op, values, device)
    if not isinstance(op, Kernel):
        amounts = _in_total_type(amounts, "sum")
    firsts, totals = _native.reduce_by_key(
        labels._handle, amounts._handle, native_operator(op), native_kernel(equal)
    )
    total_element = amounts._element
    if amounts.dtype.kind in "biu" and amounts.dtype.itemsize < 4:
        total_element = element_of(
            np.int64 if amounts.dtype.kind == "i" else np.uint64, amounts.element_shape
        )
    return Stream(device, firsts, labels._element, firsts.shape), Stream(
        device, totals, total_element, totals.shape
    )
