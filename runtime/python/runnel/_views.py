"""Live views, by NumPy's rules for basic indexing, `reshape` and `transpose`."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import as_strided

from runnel._elements import Shape
from runnel._errors import ShapeError
from runnel._host import ShapeLike, shape_from
from runnel._stream import Axes, Layout, Stream

_ALL = slice(None)


def strides_of(stream: Stream) -> Shape | None:
    """The elements of the whole stream from one of this view's to the next, if that is fixed on each axis."""
    if stream._layout is Layout.DENSE:
        return tuple(math.prod(stream._grid[axis + 1 :]) for axis in range(len(stream._grid)))
    return None if isinstance(stream._layout, Layout) else stream._layout


def _inside_elements(stream: Stream) -> ShapeError:
    return ShapeError(
        f"the last axes {stream.element_shape} lie inside this stream's elements, where no view can cut or "
        f"move them; astype(np.{stream.dtype}) gives a copy in which they are ordinary axes"
    )


def _for_each_axis(stream: Stream, key: Sequence[Any]) -> list[Any]:
    used = sum(item is not None and item is not Ellipsis for item in key)
    gaps = [at for at, item in enumerate(key) if item is Ellipsis]
    if len(gaps) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > stream.ndim:
        raise IndexError(f"too many indices: the stream has {stream.ndim} axes, but {used} were indexed")
    gap = gaps[0] if gaps else len(key)
    items = [*key[:gap], *[_ALL] * (stream.ndim - used), *key[gap + 1 :]]
    for extent in reversed(stream.element_shape):
        last = items.pop()
        if not isinstance(last, slice) or range(extent)[last] != range(extent):
            raise _inside_elements(stream)
    return items


def _positions(item: Any, axis: int, extent: int) -> range:
    if isinstance(item, slice):
        return range(extent)[item]
    if isinstance(item, bool | np.bool_) or not hasattr(item, "__index__"):
        raise IndexError(
            f"a view is indexed by integers, slices, None and ..., not by {type(item).__name__}; an array of "
            "integers or a mask must be the only index"
        )
    index = operator.index(item)
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return range(index % extent, index % extent + 1)


def view(stream: Stream, key: Sequence[Any]) -> Stream:
    old_strides = strides_of(stream)
    picks: list[range] = []
    grid, strides = [], []
    for item in _for_each_axis(stream, key):
        if item is None:
            grid.append(1)
            strides.append(0)
            continue
        axis = len(picks)
        picks.append(_positions(item, axis, stream._grid[axis]))
        if isinstance(item, slice):
            grid.append(len(picks[axis]))
            strides.append(picks[axis].step * old_strides[axis] if old_strides and grid[-1] > 1 else 0)
    handle = stream._handle
    if picks:
        handle = handle.view(
            [min(pick[0], pick[-1]) if pick else 0 for pick in picks],
            [max(pick[0], pick[-1]) + 1 if pick else 0 for pick in picks],
            [pick.step if len(pick) > 1 else 1 for pick in picks],
        )
    if grid != [len(pick) for pick in picks]:
        handle = handle.reshaped(grid or [1])
    layout = Layout.IRREGULAR if old_strides is None else tuple(strides)
    return Stream(stream._device, handle, stream._element, tuple(grid), layout)


def _layout_after_reshape(stream: Stream, grid: Shape) -> Layout | Shape:
    if isinstance(stream._layout, Layout):
        return stream._layout
    # NumPy works out the strides on a stand-in, and reads none of its elements.
    stand_in = as_strided(np.empty(1, np.uint8), stream._grid, stream._layout)
    try:
        return stand_in.reshape(grid, copy=False).strides
    except ValueError:
        return Layout.IRREGULAR


def with_grid(stream: Stream, grid: Shape) -> Stream:
    """A view of the same elements in another shape."""
    if grid == stream._grid:
        return stream
    handle = stream._handle.reshaped(grid or (1,))
    return Stream(stream._device, handle, stream._element, grid, _layout_after_reshape(stream, grid))


def reshape(stream: Stream, shape: ShapeLike) -> Stream:
    """The same elements in C order: a view if strides can describe it, or else a copy, as in NumPy."""
    wanted = shape_from(shape)
    known = math.prod(extent for extent in wanted if extent != -1)
    extents = wanted
    if wanted.count(-1) == 1 and known > 0:
        extents = tuple(stream.size // known if extent == -1 else extent for extent in wanted)
    if min(extents, default=0) < 0 or math.prod(extents) != stream.size:
        raise ShapeError(f"cannot reshape a stream of shape {stream.shape} into {wanted}")
    rank = len(extents) - len(stream.element_shape)
    if rank < 0 or extents[rank:] != stream.element_shape:
        raise _inside_elements(stream)
    result = with_grid(stream, extents[:rank])
    return result.copy() if result._layout is Layout.IRREGULAR else result


def ravel(stream: Stream) -> Stream:
    """One row: a view if the elements are dense and in C order, or else a copy, as in NumPy."""
    row = reshape(stream, stream.size)
    return row if row.size <= 1 or strides_of(row) == (1,) else row.copy()


def transpose(stream: Stream, axes: ShapeLike | None = None) -> Stream:
    """A view with the axes in the given order, or reversed."""
    identity = tuple(range(stream.ndim))
    order = identity[::-1] if axes is None else normalize_axis_tuple(shape_from(axes), stream.ndim)
    if len(order) != stream.ndim:
        raise ShapeError(f"the order {order} does not name all {stream.ndim} axes")
    if order == identity:
        return stream
    rank = len(stream._grid)
    if order[rank:] != identity[rank:]:
        raise _inside_elements(stream)
    order = order[:rank]
    strides = strides_of(stream)
    layout = Layout.IRREGULAR if strides is None else tuple(strides[axis] for axis in order)
    grid = tuple(stream._grid[axis] for axis in order)
    return Stream(stream._device, stream._handle.permuted(order), stream._element, grid, layout)


def swapaxes(stream: Stream, axis1: int, axis2: int) -> Stream:
    """A view with two axes exchanged."""
    order = list(range(stream.ndim))
    first, second = normalize_axis_index(axis1, stream.ndim), normalize_axis_index(axis2, stream.ndim)
    order[first], order[second] = second, first
    return transpose(stream, order)


def flip(stream: Stream, axis: Axes = None) -> Stream:
    """A view that runs backwards along some axes, or along all."""
    axes = range(stream.ndim) if axis is None else normalize_axis_tuple(axis, stream.ndim)
    return view(stream, [slice(None, None, -1) if at in axes else _ALL for at in range(stream.ndim)])
