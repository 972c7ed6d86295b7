"""Turns whatever a call was given into the streams that it needs, and carries its outputs back."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from runnel._assignment import assign
from runnel._conversions import narrowed, regrouped
from runnel._device import Device
from runnel._elements import (
    NORMALISED,
    Array,
    DType,
    Element,
    Shape,
    binds,
    computed_as,
    dtype_of,
    element_of,
    fields_of,
)
from runnel._errors import ArgumentError, ShapeError
from runnel._exchange import shares_memory
from runnel._host import host_value, is_literal, readable_array, writable_array
from runnel._sharing import stream_over
from runnel._stream import Stream

_LEAST_BYTES_TO_LEND = 1 << 16
"""A smaller array is copied faster than a stream is put over it."""


def _item_for(given: DType, kind: str) -> DType:
    """The dtype nearest to `given` that binds to numbers of this kind."""
    if given.kind == "c":
        return np.result_type(dtype_of(computed_as(kind)), np.complex64) if kind[0] == "f" else dtype_of(kind)
    if given.kind in "biuf" and given.itemsize <= 8:
        own = element_of(given)
        if binds(own.kinds, (kind,)):
            return own.item
        if kind in NORMALISED and own.dtype == NORMALISED[kind]:
            return NORMALISED[kind]
    return dtype_of(computed_as(kind))


def _retyped(given: DType, kinds: Iterator[str]) -> DType:
    """A struct with the members of `given`, and these kinds of number."""
    if given.subdtype is not None:
        first, *_ = [_retyped(given.base, kinds) for _ in range(math.prod(given.shape))]
        return np.dtype((first, given.shape))
    if given.names is not None:
        return np.dtype([(name, _retyped(field, kinds)) for name, field, _ in fields_of(given)])
    kind, *_ = [next(kinds) for _ in range(2 if given.kind == "c" else 1)]
    return _item_for(given, kind)


def element_to_bind(given: DType, shape: Shape, wanted: Element, what: str) -> Element:
    """The element that an array becomes for a parameter. It takes as many last axes as that needs."""
    if given.names is not None:
        if len(element_of(given).kinds) != len(wanted.kinds):
            raise ArgumentError(f"{what}: it takes {wanted.native}, but was given {given}")
        return element_of(_retyped(given, iter(wanted.kinds)))
    if wanted.is_struct:
        raise ArgumentError(f"{what}: it takes {wanted.native}, which needs a structured dtype, not {given}")
    item = _item_for(given, wanted.kinds[0])
    count, rest = divmod(len(wanted.kinds), 2 if item.kind == "c" else 1)
    if rest:
        raise ArgumentError(f"{what}: it takes {wanted.native}, but was given {given}")
    for axes in range(len(shape) + 1):
        if math.prod(last := shape[len(shape) - axes :]) == count:
            return element_of(item, last)
    raise ShapeError(
        f"{what}: it takes {wanted.native}, so the last axis needs {count} numbers, unlike {shape}"
    )


def require_full_precision(array: Array, wanted: Element, what: str) -> None:
    """A stream may store a kernel's floats as halves, but an array must not round them unasked."""
    given = element_of(array.dtype).kinds
    if ("float16", "float32") in zip(given, wanted.kinds, strict=False):
        raise ArgumentError(
            f"{what}: it writes float32, but was given float16; make the output with dtype=np.float32, or "
            "pass a stream of float16 to have the results rounded"
        )


def pixels_wanted(value: Any, rank: int, wanted: Element) -> Element:
    """For a parameter of any format: an axis beyond its rank is the channels, and bytes are [0, 1]."""
    given = value if isinstance(value, Stream) else readable_array(value)
    channels = given.shape[rank:] if given.ndim == rank + 1 else getattr(given, "element_shape", ())
    if computed_as(wanted.kinds[0]) == "float32":
        kind = {"float16": "float16", "uint8": "unorm8", "uint16": "unorm16"}.get(given.dtype.name, "float32")
    else:
        kind = given.dtype.name if given.dtype.kind in "iu" and given.dtype.itemsize <= 4 else wanted.kinds[0]
    return element_of(dtype_of(kind), channels)


class Staging:
    """The operands of one call. Call `finish` after it.

    If it `lends`, the CPU device works in large arrays themselves, and the call then waits for its result.
    """

    def __init__(self, device: Device, *, lends: bool = False) -> None:
        self.device = device
        self._lends = lends and device._native.has_host_memory
        self._streams: dict[tuple[int, Element], tuple[Any, Stream]] = {}
        self._written: list[tuple[Any, str]] = []
        self._write_backs: list[Callable[[], object]] = []

    def _from_host(self, value: Any, array: Array, element: Element) -> Stream:
        """An array that is given twice becomes one stream."""
        key = (id(value), element)
        if key not in self._streams:
            self._streams[key] = (value, self._lent_or_copied(array, element))
        return self._streams[key][1]

    def _lent_or_copied(self, array: Array, element: Element) -> Stream:
        if self._lends and array.nbytes >= _LEAST_BYTES_TO_LEND and array.flags.c_contiguous:
            # Memory that another stream lies over, among others, is refused.
            with contextlib.suppress(ArgumentError):
                return stream_over(self.device, array, element)
        return self.device.upload(array, (element.item, element.shape))

    def read(self, value: Any, wanted: Element, what: str) -> Stream:
        if isinstance(value, Stream):
            if binds(value._element.kinds, wanted.kinds):
                return value
            element = element_to_bind(value._element.item, value.shape, wanted, what)
            return regrouped(narrowed(value, element.dtype, what), element)
        if wanted.is_struct and is_literal(value):
            value = host_value(value, wanted.dtype, what)
        array = readable_array(value, what)
        element = element_to_bind(array.dtype, array.shape, wanted, what)
        if array.dtype != element.dtype:
            value = array = host_value(value, element.dtype, what)
        return self._from_host(value, array, element)

    def write(self, value: Any, wanted: Element | None, what: str) -> Stream:
        """A stream with the value's elements, which reach it again. With no `wanted` they are plain."""
        target = value if isinstance(value, Stream) else writable_array(value, what)
        given = target._element if isinstance(target, Stream) else element_of(target.dtype)
        self._require_apart(target, what)
        if wanted is None:
            element = element_of(given.dtype)
        elif binds(given.kinds, wanted.kinds):
            element = given
        else:
            element = element_to_bind(given.item, target.shape, wanted, what)
        if wanted is not None and element.dtype != given.dtype:
            raise ArgumentError(
                f"{what}: it writes {element.dtype}, but was given {given.dtype}; make the output with "
                f"dtype={element.dtype if element.is_struct else f'np.{element.dtype}'}"
            )
        if isinstance(target, Stream):
            if not target.writeable:
                raise ArgumentError(f"{what}: the stream is read-only, but would be written")
            stream = regrouped(target, element)
            if stream is not target:
                self._write_backs.append(lambda: assign(target, stream))
        else:
            stream = self._from_host(value, target, element)
            if not stream._handle.is_shared:
                self._write_backs.append(lambda: stream.numpy(target))
        return stream

    def _require_apart(self, target: Stream | Array, what: str) -> None:
        for other, other_what in self._written:
            if shares_memory(target, other):
                raise ArgumentError(f"{what}: it is written, and overlaps {other_what}, which is written too")
        self._written.append((target, what))

    def finish(self) -> None:
        for write_back in self._write_backs:
            write_back()
