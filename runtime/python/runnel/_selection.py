"""Keeping some elements, in C order. A function whose result depends on the data in size waits for it."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import cast, numbers, plain
from runnel._device import as_stream, device_of
from runnel._elements import element_of
from runnel._errors import ShapeError
from runnel._kernel import Kernel
from runnel._operators import operands_for
from runnel._stream import Stream


def _selection(values: Any, condition: Any) -> tuple[Stream, _native.Handle | None, _native.Kernel | None]:
    device = device_of(values, condition)
    if isinstance(condition, Kernel):
        return operands_for(condition, values, device), None, condition._native
    stream, flags = as_stream(values, device), numbers(condition, device)
    stream = stream if stream._grid == flags._grid else plain(stream)
    if stream._grid != flags._grid:
        raise ShapeError(f"the values have shape {stream.shape}, but the condition has {flags.shape}")
    return stream, flags._handle, None


def compact(values: npt.ArrayLike, condition: npt.ArrayLike | Kernel) -> Stream:
    """The values where the condition holds, in one row. It is flags in their shape, or a kernel's verdict."""
    stream, flags, predicate = _selection(values, condition)
    handle = _native.compact(stream._handle, flags, predicate)
    return Stream(stream._device, handle, stream._element, handle.shape)


def stable_partition(values: npt.ArrayLike, condition: npt.ArrayLike | Kernel) -> tuple[Stream, Stream]:
    """The values where the condition holds and then the others, and how many hold it. Does not wait."""
    stream, flags, predicate = _selection(values, condition)
    elements, count = _native.partition(stream._handle, flags, predicate)
    device = stream._device
    first = cast(Stream(device, count, element_of(np.uint32), ()), np.int64)
    return Stream(device, elements, stream._element, stream._grid), first


def flatnonzero(a: npt.ArrayLike) -> Stream:
    """The positions in C order of the values that are not zero."""
    flags = cast(numbers(a), bool)
    device, count = flags._device, math.prod(flags._grid)
    positions = Stream(device, device._native.iota((count,)), element_of(np.uint32), (count,))
    return cast(compact(positions, flags.ravel()), np.int64)
