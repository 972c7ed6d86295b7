"""Conversions on the device: between kinds of number, and of axes into and out of the elements."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._device import Device, as_stream
from runnel._elements import SPELLINGS, Array, DType, Element, element_of
from runnel._errors import ArgumentError, DeviceError, ShapeError
from runnel._generated import generated
from runnel._host import converted, is_exact, require_in_range, require_same_kind, warn_of_rounding
from runnel._stream import Stream
from runnel._views import with_grid


def spelling(dtype: DType) -> str:
    if dtype not in SPELLINGS:
        raise ArgumentError(
            f"this needs a stream of numbers, not of {dtype}; a kernel can take a struct apart"
        )
    return SPELLINGS[dtype]


def conversion(name: str, source: DType, target: DType) -> str:
    """The kernel language's expression for the variable `name` as another type."""
    if source == target:
        return name
    if target.kind == "b":
        return f"any({name} != 0)"
    if target.kind == "c" and source.kind != "c":
        return f"{spelling(target)}({name}, 0)"
    return f"({spelling(target)}){name}"


def _relabelled(stream: Stream, element: Element) -> Stream:
    """The same bytes, with or without the mark of normalised numbers."""
    if stream._element is element:
        return stream
    result = stream._device._blank(element, stream._grid)
    result._handle.copy_bits_from(stream._handle)
    return result


def _group_source(element: Element) -> str:
    return f"typedef struct Group {{ {spelling(element.dtype)} at[{math.prod(element.shape)}]; }} Group;\n"


def plain(stream: Stream) -> Stream:
    """The stream as NumPy sees it: with no axes inside its elements, and normalised numbers as levels."""
    element = stream._element
    if element.is_plain:
        return stream
    stream = _relabelled(stream, element_of(element.dtype, element.shape))
    if not element.shape:
        return stream
    result = stream._device._blank(element_of(element.dtype), stream.shape)
    count = math.prod(stream._grid)
    unpack = generated(
        f"{_group_source(element)}kernel void unpack(Group group<>, out {spelling(element.dtype)} number<>) "
        "{ number = group.at[instance().x]; }"
    )
    unpack(with_grid(stream, (count, 1)), with_grid(result, (count, math.prod(element.shape))))
    return result


def regrouped(stream: Stream, element: Element) -> Stream:
    """The same numbers as other elements of the same dtype. It is the stream itself if nothing changes."""
    if stream._element is element:
        return stream
    if stream.element_shape == element.shape:
        return _relabelled(stream, element)
    rank = stream.ndim - len(element.shape)
    if rank < 0 or stream.shape[rank:] != element.shape:
        raise ShapeError(f"a stream of {element} ends in the axes {element.shape}, unlike {stream.shape}")
    stream = plain(stream)
    if not element.shape:
        return _relabelled(stream, element)
    result = stream._device._blank(element_of(element.dtype, element.shape), stream.shape[:rank])
    count, width = math.prod(result._grid), math.prod(element.shape)
    pack = generated(
        f"{_group_source(element)}kernel void pack({spelling(element.dtype)} numbers[][], out Group group<>) "
        f"{{ for (int i = 0; i < {width}; i++) group.at[i] = numbers[instance().x][i]; }}"
    )
    pack(with_grid(stream, (count, width)), with_grid(result, (count,)))
    return _relabelled(result, element)


def numbers(value: Any, device: Device | None = None) -> Stream:
    """Any value as a plain stream."""
    return plain(as_stream(value, device))


def _cast_on_host(array: Array, target: DType) -> Array:
    """As a kernel casts: a float beyond an integer type's range gives the nearest end, and NaN gives 0."""
    with np.errstate(all="ignore"):
        result = array.astype(target)
    if array.dtype.kind == "f" and target.kind in "iu":
        limits = np.iinfo(target)
        result[array <= limits.min], result[array >= limits.max] = limits.min, limits.max
        result[np.isnan(array)] = 0
    return result


def require_arithmetic(device: Device, what: str, *dtypes: DType) -> None:
    if device._lacks(*dtypes):
        raise DeviceError(
            f"{what} needs float64 here, and this device has no double; convert the operands with "
            ".astype(np.float32) first"
        )


def cast(stream: Stream, dtype: npt.DTypeLike) -> Stream:
    """It is the stream itself if nothing changes."""
    element = element_of(dtype)
    source, target = stream.dtype, element.dtype
    if source == target:
        return regrouped(stream, element)
    if source.kind == "c" and target.kind not in "bc":
        raise ArgumentError(f"{target} would drop the imaginary parts of {source}; convert .real")
    if stream._device._lacks(source, target):
        return stream._device.upload(_cast_on_host(stream.numpy(), target), dtype)
    convert = generated(
        f"kernel void astype({spelling(source)} given<>, out {spelling(target)} result<>) "
        f"{{ result = {conversion('given', source, target)}; }}"
    )
    result = stream._device._blank(element_of(target), stream.shape)
    convert(plain(stream), result)
    return regrouped(result, element)


def part(stream: Stream, component: str) -> Stream:
    """The x or y of complex numbers."""
    real = np.finfo(stream.dtype).dtype
    result = stream._device._blank(element_of(real), stream.shape)
    generated(
        f"kernel void part({spelling(stream.dtype)} given<>, out {spelling(real)} result<>) "
        f"{{ result = given.{component}; }}"
    )(plain(stream), result)
    return result.read_only()


def extremes(stream: Stream) -> tuple[Any, Any]:
    """Waits for the least and the greatest number of a plain stream that is not empty."""
    if stream._device._lacks(stream.dtype):
        array = stream.numpy()
        return array.min().item(), array.max().item()
    handles = [
        _native.reduce(stream._handle, _native.Operator.named(name), _native.ALL_AXES)
        for name in ("min", "max")
    ]
    least, greatest = (Stream(stream._device, handle, stream._element, ()).item() for handle in handles)
    return least, greatest


def narrowed(stream: Stream, target: DType, what: str) -> Stream:
    """The stream as `target`, with nothing lost silently. It waits if it has to check a range of integers."""
    source = stream.dtype
    if source == target:
        return stream
    require_same_kind(source, target, what)
    if stream._device._lacks(source, target):
        return stream._device.upload(converted(stream.numpy(), target, what))
    stream = plain(stream)
    if not is_exact(source, target) and stream.size > 0:
        if target.kind in "biu":
            require_in_range(*extremes(stream), target, what)
        else:
            warn_of_rounding(source, target, what)
    return cast(stream, target)
