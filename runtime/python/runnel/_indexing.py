"""Indexing by arrays: gathers and scatters."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from runnel import _native
from runnel._assignment import assign, deliver
from runnel._conversions import cast, extremes, narrowed, numbers, plain
from runnel._device import Device, as_stream, device_of
from runnel._elements import Shape
from runnel._errors import ArgumentError, ShapeError
from runnel._expressions import where
from runnel._host import broadcast, host_value
from runnel._operators import Operator, native_operator, operand_element
from runnel._selection import compact, flatnonzero
from runnel._staging import Staging
from runnel._stream import Stream
from runnel._views import view, with_grid


def integers(indices: Any, device: Device) -> Stream:
    stream = numbers(indices, device)
    if stream.size == 0:
        return cast(stream, np.int32)
    if stream.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {stream.dtype}")
    return stream


def _positions(indices: Any, device: Device, extent: int, mode: str = "raise") -> Stream:
    """Indices by NumPy's rules, as ones that a native gather takes."""
    if mode not in ("raise", "wrap", "clip"):
        raise ArgumentError(f"mode is 'raise', 'wrap' or 'clip', not {mode!r}")
    stream = integers(indices, device)
    if stream.size == 0 or (mode == "clip" and extent > 0):
        return stream
    if mode == "raise" or extent == 0:
        least, greatest = extremes(stream)
        if least < -extent or greatest >= extent:
            raise IndexError(
                f"index {least if least < -extent else greatest} is out of bounds for size {extent}"
            )
        if least >= 0:
            return stream
    return (stream if stream.dtype.itemsize >= 4 else cast(stream, np.int32)) % extent


def _along(stream: Stream, axis: int | None) -> tuple[Stream, int]:
    """The stream in a form that has the axis outside its elements, and the axis. None is all, as one row."""
    if axis is None:
        return plain(stream).ravel(), 0
    axis = normalize_axis_index(axis, stream.ndim)
    return stream if axis < len(stream._grid) else plain(stream), axis


def _taken(table: Stream, positions: Stream, axis: int) -> Stream:
    handle = _native.gather(
        table._handle, positions._handle, axis if len(table._grid) > 1 else _native.ALL_AXES, False
    )
    result = Stream(table._device, handle, table._element, handle.shape)
    return with_grid(result, table._grid[:axis] + positions._grid + table._grid[axis + 1 :])


def take(
    a: npt.ArrayLike,
    indices: npt.ArrayLike,
    axis: int | None = None,
    out: npt.ArrayLike | None = None,
    mode: str = "raise",
) -> Stream:
    """The slices at these indices. "raise" waits to check them; "wrap" and "clip" do not wait."""
    device = device_of(a, indices, out)
    table, axis = _along(as_stream(a, device), axis)
    return deliver(_taken(table, _positions(indices, device, table._grid[axis], mode), axis), out)


def take_along_axis(
    arr: npt.ArrayLike, indices: npt.ArrayLike, axis: int | None = -1, *, mode: str = "raise"
) -> Stream:
    """For each index, one value of its own line, as the results of `argsort` ask. `mode` is as for `take`."""
    device = device_of(arr, indices)
    table, axis = _along(numbers(arr, device), axis)
    handle = _native.gather(
        table._handle, _positions(indices, device, table._grid[axis], mode)._handle, axis, True
    )
    return Stream(device, handle, table._element, handle.shape)


def _spread(values: Any, like: Stream, grid: Shape) -> Stream:
    """The values as elements like another stream's, broadcast to a grid."""
    if isinstance(values, Stream) and values._element is like._element and values._grid == grid:
        return values
    stream = like._device._blank(like._element, grid)
    assign(stream, values, "values")
    return stream


def _scatter(target: Stream, positions: Stream, values: Any, op: Operator | None, axis: int | None) -> None:
    native = None if op is None else native_operator(op)
    if axis is None or len(target._grid) == 1:
        given = _spread(values, target, positions._grid)
        _native.scatter(given._handle, positions._handle, target._handle, native, _native.ALL_AXES, False)
        return
    before, after = target._grid[:axis], target._grid[axis + 1 :]
    given = with_grid(
        _spread(values, target, before + positions._grid + after), before + (positions._grid or (1,)) + after
    )
    _native.scatter(given._handle, positions._handle, target._handle, native, axis, False)


def scatter(
    values: npt.ArrayLike,
    indices: npt.ArrayLike,
    target: npt.ArrayLike,
    op: Operator | None = None,
    axis: int | None = None,
) -> None:
    """`target[indices] = values` in C order or along an axis, or with `op`, what `np.add.at` does.

    The last value for a place wins, and float sums have the same bits on every run. It does not wait, so an
    index that is negative or too large is dropped, as in a kernel.
    """
    staging = Staging(device_of(target, values, indices))
    stream = staging.write(target, operand_element(op), "target")
    along = None if axis is None else normalize_axis_index(axis, len(stream._grid))
    _scatter(stream, integers(indices, staging.device), values, op, along)
    staging.finish()


def put_along_axis(
    arr: npt.ArrayLike, indices: npt.ArrayLike, values: npt.ArrayLike, axis: int, *, mode: str = "raise"
) -> None:
    """The inverse of `take_along_axis`, in place."""
    staging = Staging(device_of(arr, indices, values))
    target = staging.write(arr, None, "arr")
    axis = normalize_axis_index(axis, target.ndim)
    positions = _positions(indices, staging.device, target._grid[axis], mode)
    if mode == "clip":
        positions = where(
            positions < 0, 0, where(positions < target._grid[axis], positions, target._grid[axis] - 1)
        )
    if positions.ndim != target.ndim:
        raise ShapeError(f"the indices have shape {positions.shape}, but need {target.ndim} axes")
    lines = (*target._grid[:axis], 1, *target._grid[axis + 1 :])
    given = _spread(values, target, broadcast(lines, positions._grid))
    _native.scatter(given._handle, positions._handle, target._handle, None, axis, True)
    staging.finish()


def _array_key(stream: Stream, key: Any) -> Stream | None:
    """The key as a stream, if it is a mask or an array of integers."""
    if isinstance(key, str):
        raise IndexError(f"a field cannot be a view; use stream.numpy()[{key!r}], or read it in a kernel")
    key = key[0] if isinstance(key, tuple) and len(key) == 1 else key
    is_array = isinstance(key, list) or (hasattr(key, "dtype") and getattr(key, "ndim", 0) > 0)
    return numbers(key, stream._device) if is_array else None


def _rows_under(stream: Stream, mask: Stream) -> Stream:
    """A view in which the mask's axes are one."""
    if mask._grid != stream._grid[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit a stream of shape {stream.shape}")
    return with_grid(stream, (mask.size, *stream._grid[mask.ndim :]))


def _items(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def select(stream: Stream, key: Any) -> Stream:
    chosen = _array_key(stream, key)
    if chosen is None:
        part = view(stream, _items(key))
        is_scalar = part.ndim == 0 and not any(item is Ellipsis for item in _items(key))
        return part.copy().read_only() if is_scalar else part
    if chosen.dtype.kind != "b":
        return take(stream, chosen, 0)
    stream = plain(stream) if chosen.ndim > len(stream._grid) else stream
    rows = _rows_under(stream, chosen)
    return compact(stream, chosen) if len(rows._grid) == 1 else _taken(rows, flatnonzero(chosen), 0)


def store(stream: Stream, key: Any, value: Any) -> None:
    chosen = _array_key(stream, key)
    if chosen is None:
        assign(view(stream, _items(key)), value)
    elif chosen.dtype.kind != "b":
        _scatter(stream, _positions(chosen, stream._device, len(stream)), value, None, 0)
    elif chosen.shape == stream.shape and not stream._element.is_struct and math.prod(np.shape(value)) == 1:
        if isinstance(value, Stream):
            single: Any = narrowed(value, stream.dtype, "assignment").reshape(())
        else:
            single = host_value(value, stream.dtype, "assignment").reshape(())[()]
        assign(stream, where(chosen, single, stream))
    elif chosen.ndim > len(stream._grid) and stream.element_shape:
        unpacked = plain(stream)
        store(unpacked, chosen, value)
        assign(stream, unpacked)
    else:
        _scatter(_rows_under(stream, chosen), flatnonzero(chosen), value, None, 0)
