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
from runnel._elements import Array, element_of
from runnel._errors import ArgumentError
from runnel._host import is_lazy_tensor, is_literal, readable_array
from runnel._sharing import stream_over
from runnel._stream import Stream
from runnel._views import strides_of

HOST = (1, 0)
"""DLPack's name for host memory."""


def _why_not_exported(stream: Stream) -> str | None:
    return (
        None if stream._device._native.has_host_memory else "this device's streams do not lie in host memory"
    )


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


def shares_memory(a: npt.ArrayLike, b: npt.ArrayLike) -> bool:
    """Whether two streams, views or arrays have an element in common."""
    if isinstance(a, Stream) and isinstance(b, Stream) and a._device is b._device:
        return a._handle.overlaps(b._handle)
    if any(isinstance(value, Stream) and not value._handle.is_shared for value in (a, b)):
        return False
    first, second = (_own_memory(v) if isinstance(v, Stream) else readable_array(v) for v in (a, b))
    return np.shares_memory(first, second)


def asarray(
    values: npt.ArrayLike,
    dtype: npt.DTypeLike | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
) -> Stream:
    """Any array as a stream, which on the CPU device lies in the array's own memory if it can.

    Writes through either then show in the other. Where it cannot, the stream is a read-only copy, since a
    write to it would be lost. `copy=True`, a list or another dtype gives a copy that can be written, and
    `copy=False` raises ArgumentError where a copy would be needed.
    """
    if isinstance(values, Stream):
        result = values if dtype is None else cast(values, dtype)
        if device is not None and device is not values.device:
            result = result.to_device(device)
        if copy is False and result is not values:
            raise ArgumentError("the stream needs a copy for another dtype or device")
        return result.copy() if copy and result is values else result
    device = device or default_device()
    is_value = is_literal(values) or isinstance(values, np.generic)
    if copy is False and (is_value or is_lazy_tensor(values)):
        raise ArgumentError(f"this {type(values).__name__} cannot become a stream without a copy")
    if copy or is_value:
        return device.upload(values, dtype)
    array = readable_array(values)
    element = element_of(array.dtype if dtype is None else dtype)
    try:
        return stream_over(device, array, element)
    except ArgumentError as error:
        if copy is False:
            raise ArgumentError(f"the array cannot become a stream without a copy: {error}") from None
    stream = device.upload(array, dtype)
    is_converted = dtype is not None and np.dtype(dtype).base != array.dtype
    return stream if is_converted else stream.read_only()


def from_dlpack(values: Any, *, device: Device | None = None, copy: bool | None = None) -> Stream:
    """As `asarray`, for any object in host memory that has `__dlpack__`."""
    if not hasattr(values, "__dlpack__"):
        raise ArgumentError(f"a {type(values).__name__} has no __dlpack__; use asarray")
    return asarray(values, device=device, copy=copy)
