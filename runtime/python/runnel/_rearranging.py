"""NumPy's functions that give views. An array among their arguments becomes a stream as by `asarray`."""

import numpy.typing as npt

from runnel import _views
from runnel._exchange import asarray
from runnel._host import ShapeLike
from runnel._stream import Axes, Stream


def reshape(a: npt.ArrayLike, shape: ShapeLike) -> Stream:
    """The same elements in C order: a view if strides can describe it, or else a copy."""
    return _views.reshape(asarray(a), shape)


def transpose(a: npt.ArrayLike, axes: ShapeLike | None = None) -> Stream:
    """A view with the axes in the given order, or reversed."""
    return _views.transpose(asarray(a), axes)


def swapaxes(a: npt.ArrayLike, axis1: int, axis2: int) -> Stream:
    """A view with two axes exchanged."""
    return _views.swapaxes(asarray(a), axis1, axis2)


def flip(a: npt.ArrayLike, axis: Axes = None) -> Stream:
    """A view that runs backwards along some axes, or along all."""
    return _views.flip(asarray(a), axis)
