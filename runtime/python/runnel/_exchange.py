"""Sharing memory with NumPy, PyTorch, JAX and others, through DLPack and the array protocols.

While another library can see a stream's memory, each call that uses the stream finishes before it returns. So
the array is always up to date, and no recorded work is left to read what Python changes later.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import cast
from runnel._device import Device, default_device
from runnel._elements import Array, Element, element_of
from runnel._errors import ArgumentError
from runnel._host import is_literal, readable_array
from runnel._stream import Stream
from runnel._views import flip, strides_of, transpose

HOST = (1, 0)
"""DLPack's name for host memory."""


def _why_not_exported(stream: Stream) -> str | None:
    if not stream._device._native.has_host_memory:
        return "a GL device's streams do not lie in host memory"
    if strides_of(stream) is None:
        return "no strides describe this reshaped view"
    return None


def _own_memory(stream: Stream) -> Array:
    if stream.size == 0:
        return np.empty(stream.shape, stream.dtype)
    memory = np.asarray(_native.Lease(stream._handle))
    element_bytes = stream._element.native.size
    array: Array = np.ndarray(
        stream._grid,
        np.dtype((stream.dtype, stream.element_shape)),
        memory,
        stream._handle.first_position * element_bytes,
        [stride * element_bytes for stride in strides_of(stream) or ()],
    )
    if not stream.writeable:
        array.flags.writeable = False
    return array


def to_array(stream: Stream, dtype: npt.DTypeLike | None, copy: bool | None) -> Array:
    changes_type = dtype is not None and np.dtype(dtype) != stream.dtype
    obstacle = "the dtype differs" if changes_type else _why_not_exported(stream)
    if copy is False and obstacle:
        raise ArgumentError(f"the stream cannot become an array without a copy: {obstacle}")
    if not copy and not obstacle:
        return _own_memory(stream)
    array = np.asarray(stream.numpy(), dtype)
    # The caller may take it for the stream's own memory, and a write to it would then be lost.
    array.flags.writeable = bool(copy) or changes_type
    return array


def to_capsule(
    stream: Stream,
    queue: None,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    obstacle = _why_not_exported(stream)
    if copy is False and obstacle:
        raise BufferError(f"the stream cannot be exported without a copy: {obstacle}")
    knows_read_only = max_version is not None and max_version >= (1, 0)
    array: Any = to_array(stream, None, True if copy or (obstacle and not knows_read_only) else None)
    return array.__dlpack__(stream=queue, max_version=max_version, dl_device=device)


def stream_over(device: Device, array: Array, element: Element) -> Stream:
    """A stream in the array's own memory. Raises ArgumentError with the reason if there can be none."""
    rank = array.ndim - len(element.shape)
    if not device._native.has_host_memory:
        raise ArgumentError("a GL device cannot work in host memory")
    if array.dtype != element.dtype or not array.flags.aligned or element.has_gaps:
        raise ArgumentError(f"the array is not made of aligned, unpadded {element}")
    if rank < 0 or array.shape[rank:] != element.shape:
        raise ArgumentError(f"an array of {element} ends in the axes {element.shape}, unlike {array.shape}")
    backwards = tuple(axis for axis in range(rank) if array.strides[axis] < 0)
    order = list(range(array.ndim))
    if not array.flags.c_contiguous:
        order[:rank] = sorted(order[:rank], key=lambda axis: -abs(array.strides[axis]))
    dense = (np.flip(array, backwards) if backwards else array).transpose(order)
    if not dense.flags.c_contiguous:
        raise ArgumentError("the array has gaps between its elements; share its base, and slice the stream")
    grid = dense.shape[:rank]
    memory = dense if grid else dense[np.newaxis]
    handle = device._native.stream_over(element.native, grid or (1,), memory, array.flags.writeable)
    stream = transpose(
        Stream(device, handle, element, grid), [order.index(axis) for axis in range(array.ndim)]
    )
    return flip(stream, backwards) if backwards else stream


def asarray(
    values: npt.ArrayLike,
    dtype: npt.DTypeLike | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
) -> Stream:
    """Any array as a stream, which on the CPU device lies in the array's own memory if it can.

    Writes through either then show in the other. `copy=True` always copies, and `copy=False` raises
    ArgumentError where a copy would be needed.
    """
    if isinstance(values, Stream):
        result = values if dtype is None else cast(values, dtype)
        if device is not None and device is not values.device:
            result = result.to_device(device)
        if copy is False and result is not values:
            raise ArgumentError("the stream needs a copy for another dtype or device")
        return result.copy() if copy and result is values else result
    device = device or default_device()
    if copy is False and is_literal(values):
        raise ArgumentError(f"a {type(values).__name__} cannot become a stream without a copy")
    if not copy and not is_literal(values):
        array = readable_array(values)
        try:
            return stream_over(device, array, element_of(array.dtype if dtype is None else dtype))
        except ArgumentError as error:
            if copy is False:
                raise ArgumentError(f"the array cannot become a stream without a copy: {error}") from None
    return device.upload(values, dtype)


def from_dlpack(values: Any, *, device: Device | None = None, copy: bool | None = None) -> Stream:
    """As `asarray`, for any object in host memory that has `__dlpack__`."""
    return asarray(values if isinstance(values, Stream) else np.from_dlpack(values), device=device, copy=copy)
