"""Counting values into bins."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import cast, extremes, numbers
from runnel._device import device_of
from runnel._elements import element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._indexing import integers, scatter
from runnel._reductions import ordered
from runnel._stream import Stream


def _counts(like: Stream, handle: _native.Handle, dtype: npt.DTypeLike) -> Stream:
    return cast(Stream(like._device, handle, element_of(np.uint32), handle.shape), dtype)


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
    left out. Counts are made as uint32, so that `dtype` needs no conversion.
    """
    device = device_of(x, weights)
    indices = numbers(x, device)
    indices = integers(cast(indices, np.uint8) if indices.dtype.kind == "b" else indices, device)
    if length is None:
        least, greatest = extremes(indices) if indices.size > 0 else (0, -1)
        if least < 0:
            raise ArgumentError(f"bincount takes no negative values, but was given {least}")
        length = max(greatest + 1, minlength)
    if weights is None and length > 0:
        return _counts(
            indices, _native.bincount(indices._handle, length), np.int64 if dtype is None else dtype
        )
    usual = np.int64 if weights is None else np.float64
    totals = device.stream(length, usual if dtype is None else dtype)
    if weights is not None:
        amounts = cast(numbers(weights, device), totals.dtype)
        if amounts.shape != indices.shape:
            raise ShapeError(f"the values have shape {indices.shape}, but the weights have {amounts.shape}")
        scatter(amounts, indices, totals, "sum")
    return totals


def histogram(
    a: npt.ArrayLike,
    bins: npt.ArrayLike = 10,
    range: tuple[float, float] | None = None,  # noqa: A002
) -> tuple[Stream, Stream]:
    """The counts and the edges, for a number of equal bins or for ascending edges.

    A bin holds its lower edge, and the last bin its upper edge too. With neither a range nor edges, it waits
    for the least and the greatest value.
    """
    device = device_of(a, bins)
    values = ordered(numbers(a, device))
    chosen: Any = np.asarray(bins) if np.ndim(bins) > 0 else operator.index(bins)  # type: ignore[arg-type]
    needs_range = range is None and np.ndim(chosen) == 0 and values.size > 0
    sample = np.array(extremes(values) if needs_range else [], values.dtype)
    try:
        edges = np.histogram_bin_edges(sample, chosen, range)
    except ValueError as error:
        raise ArgumentError(f"histogram: {error}") from None
    common = np.promote_types(values.dtype, edges.dtype)
    bounds = device.upload(edges)
    handle = _native.histogram(cast(values, common)._handle, cast(bounds, common)._handle)
    return _counts(values, handle, np.int64), bounds
