"""Images: streams of pixels with a format."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import regrouped
from runnel._device import Device, default_device
from runnel._elements import Array, Shape, computed_as, element_for, element_of, unorm8, unorm16
from runnel._errors import ArgumentError, PrecisionWarning, ShapeError, warn
from runnel._host import ShapeLike, host_value, readable_array, shape_from
from runnel._stream import Stream

_USUAL_ORDERS = {1: "l", 2: "la", 3: "rgb", 4: "rgba"}


def _element_axes(order: str) -> Shape:
    return (len(order),) if len(order) > 1 else ()


class Image:
    """Pixels on a device. Kernels sample and write them as RGBA, whatever they store.

    `pixels` is an array or a stream whose last axis is the channels, unless there is only one. `order` names
    them: r, rg, rgb, rgba, bgr, bgra, argb, a, l (luminance) or la. Without it, up to two axes are grey
    pixels, and otherwise the channels are l, la, rgb or rgba. With `srgb`, kernels see linear colours.

    uint8 and uint16 stand for [0, 1], unless `normalised` is False. A stream that already has such elements
    is shared, and anything else is copied. An image displays itself in a notebook.
    """

    def __init__(
        self,
        pixels: npt.ArrayLike,
        order: str | None = None,
        *,
        srgb: bool = False,
        normalised: bool = True,
        device: Device | None = None,
    ) -> None:
        given = pixels if isinstance(pixels, Stream) else readable_array(pixels)
        has_channels = given.ndim > 2 or bool(getattr(given, "element_shape", ()))
        if order is None:
            order = _USUAL_ORDERS.get(given.shape[-1] if has_channels else 1)
        if order is None:
            raise ShapeError(f"a pixel has 1 to 4 channels on the last axis, unlike {given.shape}")
        if len(order) == 1 and given.ndim > 2 and given.shape[-1] == 1:
            given = given[..., 0]
        item = given._element.item if isinstance(given, Stream) else given.dtype
        if item == np.float64 or item == np.int64:
            raise ArgumentError(f"an image cannot hold {item}; convert with .astype(np.float32) or np.uint8")
        if normalised and item.kind == "u":
            item = {1: unorm8, 2: unorm16}.get(item.itemsize, item)
        element = element_of(item, _element_axes(order))
        self._format = _native.ImageFormat.of(order, element.kinds[0], srgb)
        if isinstance(given, Stream):
            stream = regrouped(given, element)
            stream = stream if device in (None, stream.device) else stream.to_device(device or stream.device)
        else:
            stream = (device or default_device()).upload(given, (item, element.shape))
        stream._handle.require_pixels(self._format)
        self._stream = stream
        self._device = stream.device
        self._order = order
        self._srgb = srgb

    @staticmethod
    def zeros(
        shape: ShapeLike,
        order: str = "rgba",
        dtype: npt.DTypeLike = unorm8,
        *,
        srgb: bool = False,
        device: Device | None = None,
    ) -> Image:
        """A blank image of (height, width), or with one or three axes. Plain integers stay integers."""
        element = element_of(dtype, _element_axes(order))
        stream = (device or default_device())._blank(element, shape_from(shape))
        return Image(stream, order, srgb=srgb, normalised=False)

    @staticmethod
    def open(path: str | os.PathLike[str], *, srgb: bool = False, device: Device | None = None) -> Image:
        """Reads a PNG or JPEG file. Raises FileError."""
        native, shape, data, notes = _native.read_file(os.fspath(path))
        for note in notes:
            warn(note, PrecisionWarning)
        element = element_for(native)
        pixels = np.frombuffer(data, element.dtype).reshape(shape + element.shape)
        return Image(pixels, srgb=srgb, device=device)

    @property
    def stream(self) -> Stream:
        """The pixels as they are stored."""
        return self._stream

    @property
    def device(self) -> Device:
        return self._device

    @property
    def shape(self) -> Shape:
        """That of `numpy()`, with the channels."""
        return self._stream.shape

    @property
    def order(self) -> str:
        return self._order

    @property
    def srgb(self) -> bool:
        return self._srgb

    def numpy(self) -> Array:
        """Waits for the stored pixels, and copies them."""
        return self._stream.numpy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self._stream.__array__(dtype, copy)

    def __getitem__(self, key: Any) -> Image:
        """A view. Sampling sees only that, and wraps at its edges."""
        return Image(self._stream[key], self._order, srgb=self._srgb, normalised=False)

    def fill(self, colour: Sequence[float]) -> None:
        """Stores red, green, blue and alpha in every pixel, as a kernel would."""
        if len(colour) != 4:
            raise ArgumentError(f"a colour is red, green, blue and alpha, not {len(colour)} numbers")
        handle, dtype = self._stream._handle, self._stream.dtype
        if computed_as(self._stream._element.kinds[0]) == "float32":
            handle.fill_floats(self._format, host_value(colour, np.dtype(np.float32), "colour").tolist())
        elif dtype.kind == "i":
            handle.fill_ints(self._format, host_value(colour, dtype, "colour").tolist())
        else:
            handle.fill_uints(self._format, host_value(colour, dtype, "colour").tolist())

    def copy_from(self, source: Image) -> None:
        """Copies an image of the same size from any device, and converts its format as a kernel would."""
        self._stream._handle.copy_pixels(self._format, source._stream._handle, source._format)

    def _in_file_order(self) -> Stream:
        if self._order in _USUAL_ORDERS.values() or self._order == "r":
            return self._stream
        order = "rgba" if "a" in self._order else "rgb"
        item = self._stream._element.item
        copy = Image.zeros(self._stream._grid, order, item, srgb=self._srgb, device=self._device)
        copy.copy_from(self)
        return copy.stream

    def save(self, path: str | os.PathLike[str], *, bits: int | None = None) -> None:
        """Writes a PNG of 8 or 16 bits, whole or not at all. It warns if floats are clamped to [0, 1]."""
        for note in _native.save_file(os.fspath(path), self._in_file_order()._handle, bits or 0):
            warn(note, PrecisionWarning)

    def _repr_png_(self) -> bytes | None:
        stream = self._stream
        if (
            len(stream._grid) != 2
            or stream.size == 0
            or stream.dtype.kind == "i"
            or stream.dtype == np.uint32
        ):
            return None
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "image.png")
            _native.save_file(str(path), self._in_file_order()._handle, 8)
            return path.read_bytes()

    def __repr__(self) -> str:
        return f"<runnel.Image {self._stream._grid}, {self._format}, on {self._device.backend}>"
