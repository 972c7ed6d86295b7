"""Reductions. Each returns a stream at once, which is 0-d for all axes; `float(result)` waits for it.

Elements are combined in a pairwise tree, the same one on every run.
"""

# ruff: noqa: A001

import math
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_tuple

from runnel import _native
from runnel._assignment import deliver
from runnel._conversions import cast, numbers, require_arithmetic
from runnel._elements import DType, Element, element_of
from runnel._errors import ArgumentError
from runnel._expressions import evaluate
from runnel._operators import MAX, MIN, Operator, native_operator, operands_for, product_operator
from runnel._stream import Axes, Stream
from runnel._views import transpose, with_grid

_Out = npt.ArrayLike | None


def _axes_of(stream: Stream, axis: Axes) -> tuple[int, ...]:
    rank = len(stream._grid)
    return tuple(range(rank)) if axis is None else tuple(sorted(normalize_axis_tuple(axis, rank)))


def _reduced(
    stream: Stream,
    axis: Axes,
    keepdims: bool,
    step: Callable[[_native.Handle, int], _native.Handle],
    element: Element | None = None,
) -> Stream:
    """Applies a native reduction, which takes one axis or all."""
    require_arithmetic(stream._device, "the reduction", stream.dtype)
    grid, axes = stream._grid, _axes_of(stream, axis)
    kept = [at for at in range(len(grid)) if at not in axes]
    result_grid = tuple(grid[at] for at in kept)
    if not kept:
        handle = step(stream._handle, _native.ALL_AXES)
    elif len(axes) == 1:
        handle = step(stream._handle, axes[0])
    else:
        gathered = transpose(stream, [*kept, *axes, *range(len(grid), stream.ndim)])
        rows = with_grid(gathered, (math.prod(result_grid), math.prod(grid[at] for at in axes)))
        handle = step(rows._handle, 1).reshaped(result_grid)
    result = Stream(stream._device, handle, element or stream._element, result_grid)
    if keepdims:
        return with_grid(result, tuple(1 if at in axes else extent for at, extent in enumerate(grid)))
    return result


def _combined(stream: Stream, op: _native.Operator, axis: Axes, keepdims: bool) -> Stream:
    return _reduced(stream, axis, keepdims, lambda handle, along: _native.reduce(handle, op, along))


def total_dtype(given: DType, dtype: npt.DTypeLike | None = None) -> DType:
    """That of NumPy's sums and products, which give 64 bits for all integers."""
    if dtype is not None:
        return np.dtype(dtype)
    return np.dtype({"b": np.int64, "i": np.int64, "u": np.uint64}.get(given.kind, given))


def reduce(
    values: npt.ArrayLike, op: Operator, axis: Axes = None, out: _Out = None, *, keepdims: bool = False
) -> Stream:
    """Combines elements in their own type, the earlier one first. `op` may be an associative kernel."""
    return deliver(_combined(operands_for(op, values), native_operator(op), axis, keepdims), out)


def sum(
    a: npt.ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: _Out = None,
    keepdims: bool = False,
) -> Stream:
    """The sum over some axes, or over all. Integers are added in 64 bits."""
    stream = numbers(a)
    wanted = total_dtype(stream.dtype, dtype)
    if dtype is not None:
        stream = cast(stream, dtype)
    if stream.dtype.kind == "b":
        stream = cast(stream, np.int32)
    added_in = np.float32 if stream.dtype == np.float16 else total_dtype(stream.dtype)
    return deliver(cast(_reduced(stream, axis, keepdims, _native.sum, element_of(added_in)), wanted), out)


def prod(
    a: npt.ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: _Out = None,
    keepdims: bool = False,
) -> Stream:
    """The product over some axes, or over all. Integers are multiplied in 64 bits."""
    stream = numbers(a)
    stream = cast(stream, total_dtype(stream.dtype, dtype))
    if stream.size == 0:
        return deliver(sum(stream, axis, stream.dtype, keepdims=keepdims) + 1, out)
    return deliver(_combined(stream, product_operator(stream.dtype), axis, keepdims), out)


def ordered(a: npt.ArrayLike) -> Stream:
    """Numbers that the algorithms can compare."""
    stream = numbers(a)
    if stream.dtype.kind in "cV":
        raise ArgumentError(f"{stream.dtype} has no order on a device; compare a key, such as abs(stream)")
    return cast(stream, np.uint8) if stream.dtype.kind == "b" else stream


def _extreme(a: npt.ArrayLike, op: _native.Operator, axis: Axes, keepdims: bool) -> Stream:
    stream = numbers(a)
    return cast(_combined(ordered(stream), op, axis, keepdims), stream.dtype)


def min(a: npt.ArrayLike, axis: Axes = None, out: _Out = None, keepdims: bool = False) -> Stream:
    """The least value, or NaN if there is one."""
    return deliver(_extreme(a, MIN, axis, keepdims), out)


def max(a: npt.ArrayLike, axis: Axes = None, out: _Out = None, keepdims: bool = False) -> Stream:
    """The greatest value, or NaN if there is one."""
    return deliver(_extreme(a, MAX, axis, keepdims), out)


def _position(a: npt.ArrayLike, axis: int | None, keepdims: bool, *, greatest: bool) -> Stream:
    def step(handle: _native.Handle, along: int) -> _native.Handle:
        return _native.position_of_extreme(handle, along, greatest)

    return cast(_reduced(ordered(a), axis, keepdims, step, element_of(np.uint32)), np.int64)


def argmin(a: npt.ArrayLike, axis: int | None = None, out: _Out = None, *, keepdims: bool = False) -> Stream:
    """The position of the first least value, or of the first NaN."""
    return deliver(_position(a, axis, keepdims, greatest=False), out)


def argmax(a: npt.ArrayLike, axis: int | None = None, out: _Out = None, *, keepdims: bool = False) -> Stream:
    """The position of the first greatest value, or of the first NaN."""
    return deliver(_position(a, axis, keepdims, greatest=True), out)


def _for_statistics(a: npt.ArrayLike, dtype: npt.DTypeLike | None) -> tuple[Stream, DType]:
    """The values in the type that they are averaged in, and the type of their mean."""
    stream = numbers(a)
    usual = stream.dtype if stream.dtype.kind in "fc" else np.dtype(np.float64)
    wanted = usual if dtype is None else np.dtype(dtype)
    if wanted.kind not in "fc":
        raise ArgumentError(f"an average needs a dtype of floats, not {wanted}")
    return cast(stream, np.promote_types(wanted, np.float32)), wanted


def _average(stream: Stream, axis: Axes, keepdims: bool, ddof: float = 0) -> Stream:
    count = math.prod(stream._grid[at] for at in _axes_of(stream, axis)) - ddof
    return sum(stream, axis, keepdims=keepdims) / float(count if count > 0 else 0)


def mean(
    a: npt.ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: _Out = None,
    keepdims: bool = False,
) -> Stream:
    """The average. Integers give float64, and no elements give NaN."""
    stream, wanted = _for_statistics(a, dtype)
    return deliver(cast(_average(stream, axis, keepdims), wanted), out)


def var(
    a: npt.ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: _Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Stream:
    """The squared distances from the mean, summed and divided by their number less `ddof`."""
    stream, wanted = _for_statistics(a, dtype)
    distances = abs(stream - _average(stream, axis, True))
    return deliver(cast(_average(distances * distances, axis, keepdims, ddof), np.finfo(wanted).dtype), out)


def std(
    a: npt.ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: _Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Stream:
    """The square root of `var`."""
    return deliver(evaluate("sqrt", var(a, axis, dtype, None, ddof, keepdims)), out)


def count_nonzero(a: npt.ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Stream:
    """How many values are not zero."""
    return sum(cast(numbers(a), bool), axis, keepdims=keepdims)


def any(a: npt.ArrayLike, axis: Axes = None, out: _Out = None, keepdims: bool = False) -> Stream:
    """Whether some value is not zero."""
    return deliver(count_nonzero(a, axis, keepdims=keepdims) != 0, out)


def all(a: npt.ArrayLike, axis: Axes = None, out: _Out = None, keepdims: bool = False) -> Stream:
    """Whether no value is zero."""
    return deliver(count_nonzero(evaluate("logical_not", a), axis, keepdims=keepdims) == 0, out)
