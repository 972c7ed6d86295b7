"""Writing values into streams and arrays that exist."""

import functools
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from runnel._conversions import narrowed, regrouped
from runnel._elements import Array, Element, Shape, element_of
from runnel._errors import ShapeError
from runnel._generated import Generated, module_of
from runnel._host import host_value, writable_array
from runnel._stream import Stream
from runnel._views import with_grid

_REPEAT = "extern typedef T; kernel void repeat(T given<>, out T result<>) { result = given; }"


@functools.cache
def _repeat(element: Element) -> Generated:
    return Generated(module_of(_REPEAT).specialise({"T": element.native}).kernel("repeat"))


def _aligned_with(given: Shape, wanted: Shape, what: str) -> Shape:
    """`given` with as many axes as `wanted`, to which it must broadcast."""
    extra = max(len(given) - len(wanted), 0)
    aligned = (1,) * (len(wanted) - len(given)) + given[extra:]
    fits = all(extent in (1, goal) for extent, goal in zip(aligned, wanted, strict=True))
    if not fits or any(extent != 1 for extent in given[:extra]):
        raise ShapeError(f"{what}: cannot broadcast the shape {given} to {wanted}")
    return aligned


def _assign_stream(target: Stream, value: Stream, what: str) -> None:
    element = target._element
    aligned = _aligned_with(value.shape, target.shape, what)
    if value._device is not target._device:
        value = value.to_device(target._device)
    if value._element is not element:
        value = narrowed(value, element.dtype, what)
        rank = len(target._grid)
        if aligned[rank:] != element.shape or value.ndim < len(element.shape):
            spread = target._device._blank(element_of(element.dtype), aligned[:rank] + element.shape)
            _assign_stream(spread, value, what)
            value, aligned = spread, spread.shape
        value = regrouped(value, element)
    value = with_grid(value, aligned[: len(target._grid)])
    if value._grid == target._grid:
        target._handle.copy_from(value._handle)
    else:
        _repeat(element)(value, target)


def assign(target: Stream, value: Any, what: str = "assignment") -> None:
    """NumPy's `target[...] = value`, with nothing lost silently. The two may overlap."""
    if isinstance(value, Stream):
        _assign_stream(target, value, what)
        return
    element = target._element
    array = host_value(value, element.dtype, what)
    aligned = _aligned_with(array.shape, target.shape, what)
    grid = aligned[: len(target._grid)]
    array = np.broadcast_to(array.reshape(aligned), grid + element.shape)
    if grid.count(1) == len(grid):
        target._handle.fill(array.tobytes())
    elif grid == target._grid:
        target.upload(array)
    else:
        _repeat(element)(target._device.upload(array, (element.item, element.shape)), target)


def copy_fields(target: Array, source: Array) -> None:
    """Copies between arrays of one dtype, and never touches the bytes between a struct's fields."""
    if target.dtype.names is None:
        target[...] = source
    for name in target.dtype.names or ():
        copy_fields(target[name], source[name])


def deliver(result: Stream, out: npt.ArrayLike | None, *, broadcasts: bool = False) -> Stream:
    """Copies a result to `out` and returns that, be it an array or a stream. Without one it is the result."""
    if out is None:
        return result
    shape = out.shape if isinstance(out, Stream) else writable_array(out, "out").shape
    if shape != result.shape and (not broadcasts or result.ndim > len(shape)):
        raise ShapeError(f"out: the result has shape {result.shape}, but the output has {shape}")
    if isinstance(out, Stream):
        assign(out, result, "out")
        return out
    if shape != result.shape:
        result = deliver(result, result.device.stream(shape, result.dtype), broadcasts=True)
    result.numpy(out)
    return cast("Stream", out)
