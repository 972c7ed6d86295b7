"""Streams as text. Of a large one, only the values that NumPy would show are read."""

import itertools

import numpy as np

from runnel._display import html_listing
from runnel._elements import Array
from runnel._errors import Error
from runnel._stream import Stream


def _corners(stream: Stream, edge: int) -> Array:
    """The ends of each long axis, with one place between them for the ellipsis."""
    ends = (slice(None, edge + 1), slice(-edge, None))
    parts = [ends if extent > 2 * edge + 1 else (slice(None),) for extent in stream._grid]
    shape = tuple(min(extent, 2 * edge + 1) for extent in stream._grid)
    corners = np.zeros(shape + stream.element_shape, stream.dtype)
    for corner in itertools.product(*parts):
        corners[corner] = stream[corner].numpy()
    return corners


def values_of(stream: Stream, separator: str = " ", prefix: str = "") -> str:
    options = np.get_printoptions()
    if stream.size <= options["threshold"]:
        return np.array2string(stream.numpy(), separator=separator, prefix=prefix)
    corners = _corners(stream, max(options["edgeitems"], 1))
    return np.array2string(corners, separator=separator, prefix=prefix, threshold=0)


def _values_or_reason(stream: Stream, separator: str = " ", prefix: str = "") -> str:
    try:
        return values_of(stream, separator, prefix)
    except Error as error:
        return f"<{error}>"


def describe(stream: Stream) -> str:
    values = _values_or_reason(stream, ", ", "Stream(")
    return f"Stream({values}, shape={stream.shape}, dtype={stream._element}, on={stream.device.backend})"


def html_of(stream: Stream) -> str:
    device = stream.device
    caption = f"Stream of {stream._element}, shape {stream.shape}, on {device.name} ({device.backend})"
    return html_listing(caption, _values_or_reason(stream))
