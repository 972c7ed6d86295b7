"""Streams in an application's own OpenGL context, such as moderngl's. Their data never leaves the device.

An object is given by its OpenGL name, or as anything with a `glo` attribute.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy.typing as npt

from runnel import _native
from runnel._device import Device, DeviceOptions, native_options
from runnel._elements import element_of
from runnel._host import ShapeLike, shape_from
from runnel._stream import Stream

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "IndexBuffer",
    "VertexBuffer",
    "acquire",
    "as_index_buffer",
    "as_texture",
    "as_vertex_buffer",
    "borrow_context",
    "release",
    "released",
    "wrap_buffer",
    "wrap_renderbuffer",
    "wrap_texture",
]


def borrow_context(**options: Unpack[DeviceOptions]) -> Device:
    """A device on this thread's current context. Each call saves the application's state and restores it.

    The device works only on this thread and while that context is current, and Ctrl-C cannot end its waits.
    """
    return Device._around(_native.borrow_context(native_options(options)))


def _name_of(gl_object: Any) -> int:
    return operator.index(getattr(gl_object, "glo", gl_object))


def wrap_buffer(
    device: Device, buffer: Any, shape: ShapeLike, dtype: npt.DTypeLike, *, offset: int = 0, stride: int = 0
) -> Stream:
    """A stream over elements that lie `stride` bytes apart from `offset` on. A stride of 0 leaves no gaps.

    Runnel never deletes a wrapped object, which must last until its stream is released.
    """
    element, grid = element_of(dtype), shape_from(shape)
    handle = _native.wrap_buffer(
        device._native, element.native, _name_of(buffer), grid or (1,), offset, stride
    )
    return Stream(device, handle, element, grid)


def wrap_texture(
    device: Device,
    texture: Any,
    dtype: npt.DTypeLike,
    *,
    target: int = 0,
    level: int = 0,
    layer: int | None = None,
) -> Stream:
    """A stream over a texture's texels. `dtype` is that of its format: `(runnel.unorm8, 4)` for GL_RGBA8.

    A target of 0 is GL_TEXTURE_2D.
    """
    element = element_of(dtype)
    handle = _native.wrap_texture(device._native, element.native, _name_of(texture), target, level, layer)
    return Stream(device, handle, element, handle.shape)


def wrap_renderbuffer(device: Device, renderbuffer: Any, dtype: npt.DTypeLike) -> Stream:
    """The same for a colour renderbuffer."""
    element = element_of(dtype)
    handle = _native.wrap_renderbuffer(device._native, element.native, _name_of(renderbuffer))
    return Stream(device, handle, element, handle.shape)


def release(stream: Stream) -> None:
    """Submits the work on a stream and hands it to the application. No call may use it until `acquire`."""
    _native.release(stream._handle)


def acquire(stream: Stream) -> None:
    """Takes a released stream back, with what the application has written since."""
    _native.acquire(stream._handle)


@contextlib.contextmanager
def released(*streams: Stream) -> Iterator[None]:
    """Hands the streams to the application for the length of a `with` block."""
    with contextlib.ExitStack() as stack:
        for stream in streams:
            release(stream)
            stack.callback(acquire, stream)
        yield


class VertexBuffer(NamedTuple):
    """Element i lies at `offset + i * stride` in the buffer `name`."""

    name: int
    offset: int
    stride: int


class IndexBuffer(NamedTuple):
    """The arguments of glDrawElements."""

    name: int
    offset: int
    length: int
    type: int


def as_vertex_buffer(stream: Stream) -> VertexBuffer:
    """A buffer to draw from. It is Runnel's, is only to be read, and lasts as long as the stream."""
    return VertexBuffer(*_native.as_vertex_buffer(stream._handle))


def as_index_buffer(stream: Stream) -> IndexBuffer:
    """The same for indices of 8 to 32 bits."""
    return IndexBuffer(*_native.as_index_buffer(stream._handle))


def as_texture(stream: Stream, *, target: int = 0, first_channel: int = 0, channels: int = 0) -> int:
    """The name of a texture to sample, on the same terms. With 0 `channels`, it has all from the first on."""
    return _native.as_texture(stream._handle, target, first_channel, channels)
