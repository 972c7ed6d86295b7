"""Streams that lie in the memory of NumPy arrays, on a device that works in host memory."""

import math

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from runnel._device import Device
from runnel._elements import Array, Element
from runnel._errors import ArgumentError
from runnel._stream import Stream
from runnel._views import flip, transpose, view, with_grid


def _whole(device: Device, dense: Array, element: Element) -> Stream:
    grid = dense.shape[: dense.ndim - len(element.shape)]
    memory = dense if grid else dense[np.newaxis]
    handle = device._native.stream_over(element.native, grid or (1,), memory, dense.flags.writeable)
    return Stream(device, handle, element, grid)


def _part(whole: Stream, start: int, array: Array) -> Stream:
    """The view that has the array's elements. `whole` starts at the address `start`.

    The array's strides are positive and descend. Elements 1, 3, 11 and 13 of 20 have the strides (10, 2), so
    they are `whole.reshape(2, 10)[0:2, 1:4:2]`.
    """
    size, grid = whole._element.native.size, array.shape[: array.ndim - len(whole.element_shape)]
    axes = [(extent, stride) for extent, stride in zip(grid, array.strides, strict=False) if extent > 1]
    offset, room = byte_bounds(array)[0] - start, whole.nbytes
    extents, key = [], []
    for at, (extent, stride) in enumerate(axes or [(1, size)], 1):
        unit = math.gcd(stride, room) if at < len(axes) else size
        first, offset = divmod(offset, unit)
        step = stride // unit
        if step == 0 or stride % size or offset % size or (first + (extent - 1) * step + 1) * unit > room:
            raise ArgumentError("no view of a stream has the array's strides")
        extents.append(room // unit)
        key.append(slice(first, first + (extent - 1) * step + 1, step))
        room = unit
    part = with_grid(view(with_grid(whole, tuple(extents)), key), grid)
    return part if array.flags.writeable else part.read_only()


def _surroundings(array: Array, element: Element) -> Array:
    """Dense elements among which the array's lie: all of its base, so that other slices can share it too."""
    base, width = array.base, math.prod(element.shape)
    low, high = byte_bounds(array)
    if isinstance(base, np.ndarray) and base.dtype == array.dtype and base.flags.forc:
        numbers = base.ravel("K")
    else:
        numbers = as_strided(array, ((high - low) // array.itemsize,), (array.itemsize,))
    return numbers[: numbers.size // width * width].reshape(-1, *element.shape)


def _over_ascending(device: Device, array: Array, element: Element) -> Stream:
    if found := device._native.stream_at(element.native, byte_bounds(array)[0]):
        handle, start = found
        return _part(Stream(device, handle, element, handle.shape), start, array)
    if array.flags.c_contiguous:
        return _whole(device, array, element)
    around = _surroundings(array, element)
    return _part(_whole(device, around, element), byte_bounds(around)[0], array)


def stream_over(device: Device, array: Array, element: Element) -> Stream:
    """A stream in the array's own memory. Raises ArgumentError with the reason if there can be none."""
    rank = array.ndim - len(element.shape)
    if not device._native.has_host_memory:
        raise ArgumentError("a GL device cannot work in host memory, nor can one over several ranks")
    if array.dtype != element.dtype or not array.flags.aligned or element.has_gaps:
        raise ArgumentError(f"the array is not made of aligned, unpadded {element}")
    if rank < 0 or array.shape[rank:] != element.shape:
        raise ArgumentError(f"an array of {element} ends in the axes {element.shape}, unlike {array.shape}")
    if array.size == 0:
        return device._blank(element, array.shape[:rank])
    if element.shape and not array[(0,) * rank].flags.c_contiguous:
        raise ArgumentError("the array has gaps inside its elements")
    backwards = tuple(axis for axis in range(rank) if array.strides[axis] < 0)
    order = list(range(array.ndim))
    if not array.flags.c_contiguous:
        order[:rank] = sorted(order[:rank], key=lambda axis: -abs(array.strides[axis]))
    ascending = (np.flip(array, backwards) if backwards else array).transpose(order)
    stream = _over_ascending(device, ascending, element)
    stream = transpose(stream, [order.index(axis) for axis in range(array.ndim)])
    return flip(stream, backwards) if backwards else stream
