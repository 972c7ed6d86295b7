"""Counting values into bins."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import cast, extremes, narrowed, numbers, require_arithmetic
from runnel._device import device_of
from runnel._elements import Array, DType, element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._host import require_same_kind
from runnel._indexing import integers, scatter
from runnel._reductions import ordered, total_dtype
from runnel._stream import Stream


def _counts(values: Stream, handle: _native.Handle, dtype: DType) -> Stream:
    """It waits to check the counts only if there are more values than `dtype` can count."""
    counts = Stream(values._device, handle, element_of(np.uint32), handle.shape)
    if dtype.kind in "fc":
        may_overflow = values.size > float(np.finfo(dtype).max)
    else:
        may_overflow = dtype.kind == "b" or values.size > np.iinfo(dtype).max
    return narrowed(counts, dtype, "bincount") if may_overflow else cast(counts, dtype)


def bincount(
    x: npt.ArrayLike,
    weights: npt.ArrayLike | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    dtype: npt.DTypeLike | None = None,
) -> Stream:
    """How often each integer from 0 up occurs, as int64, or the sum of its weights, as float64.

    It waits for the greatest value, unless `length` gives the number of bins. Values outside those are then
    left out. Counts are made as uint32, so that `dtype` needs no conversion. A total that does not fit
    an integer `dtype` raises ArgumentError.
    """
    device = device_of(x, weights)
    indices = numbers(x, device)
    indices = integers(cast(indices, np.uint8) if indices.dtype.kind == "b" else indices, device)
    if length is None:
        least, greatest = extremes(indices) if indices.size > 0 else (0, -1)
        if least < 0:
            raise ArgumentError(f"bincount takes no negative values, but was given {least}")
        length = max(greatest + 1, minlength)
    wanted = np.dtype((np.int64 if weights is None else np.float64) if dtype is None else dtype)
    if weights is None:
        return (
            _counts(indices, _native.bincount(indices._handle, length), wanted)
            if length
            else device.stream(0, wanted)
        )
    amounts = numbers(weights, device)
    if amounts.shape != indices.shape:
        raise ShapeError(f"the values have shape {indices.shape}, but the weights have {amounts.shape}")
    require_same_kind(amounts.dtype, wanted, "bincount")
    require_arithmetic(device, "bincount with weights", wanted)
    totals = device.stream(length, total_dtype(wanted))
    scatter(cast(amounts, totals.dtype), indices, totals, "sum")
    return narrowed(totals, wanted, "bincount")


def _edges(values: Stream, bins: Any, limits: tuple[float, float] | None) -> Array:
    """A rule such as "auto" reads all values, and a number of bins with no range reads the extremes."""
    try:
        if isinstance(bins, str):
            return np.histogram_bin_edges(values.numpy(), bins, limits)
        chosen: Any = np.asarray(bins) if np.ndim(bins) > 0 else operator.index(bins)
        needs_range = limits is None and np.ndim(chosen) == 0 and values.size > 0
        sample = np.array(extremes(values) if needs_range else [], values.dtype)
        return np.histogram_bin_edges(sample, chosen, limits)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"histogram: {error}") from None


def histogram(
    a: npt.ArrayLike,
    bins: npt.ArrayLike = 10,
    range: tuple[float, float] | None = None,  # noqa: A002
    density: bool = False,
) -> tuple[Stream, Stream]:
    """The counts and the edges, for a number of equal bins, one of NumPy's rules, or ascending edges.

    A bin holds its lower edge, and the last bin its upper edge too. With neither a range nor edges, it waits
    for the least and the greatest value. With `density` it waits for the counts, and scales them to area 1.
    """
    device = device_of(a, bins)
    values = ordered(numbers(a, device))
    edges = _edges(values, bins, range)
    common = np.promote_types(values.dtype, edges.dtype)
    bounds = device.upload(edges)
    if device._lacks(common):
        counts = device.upload(np.histogram(values.numpy(), edges)[0])
    else:
        handle = _native.histogram(cast(values, common)._handle, cast(bounds, common)._handle)
        counts = _counts(values, handle, np.dtype(np.int64))
    if density:
        found = counts.numpy()
        return device.upload(found / np.diff(edges).astype(np.float64) / found.sum()), bounds
    return counts, bounds
