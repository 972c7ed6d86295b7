"""Host values for constants and uniforms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from runnel import _native
from runnel._elements import Array, DType, Element, computed_as, dtype_of, element_of
from runnel._errors import ArgumentError
from runnel._host import converted, host_value, is_literal, readable_array
from runnel._staging import element_to_bind


def _runs_of_numbers(value: Any, what: str) -> Iterator[tuple[Array, bool]]:
    """The numbers of nested sequences and arrays in C order. Each run says whether it is Python's floats."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _runs_of_numbers(item, what)
        return
    run = readable_array(value, what).ravel()
    if run.dtype.kind == "c":
        run = np.stack([run.real, run.imag], axis=-1).ravel()
    yield run, is_literal(value) and run.dtype.kind == "f"


def _stored(run: Array, is_python: bool, dtype: DType, what: str) -> Array:
    return host_value(run.tolist() if is_python else run, dtype, what)


def constant(value: Any, wanted: Element, count: int | None, what: str) -> tuple[_native.ElementType, bytes]:
    """`count` elements, or any number for None, in the form that a native call takes."""
    if getattr(getattr(value, "dtype", None), "names", None):
        records = readable_array(value)
        element = element_to_bind(records.dtype, records.shape, wanted, what)
        return element.native, converted(records, element.dtype, what).tobytes()

    runs = list(_runs_of_numbers(value, what))
    given, width = sum(run.size for run, _ in runs), len(wanted.kinds)
    if given == 0 or given % width != 0 or count not in (None, given // width):
        raise ArgumentError(f"{what}: it takes {width * (count or 1)} number(s), but was given {given}")
    if not wanted.is_struct:
        # One half or normalised number is given as its value, but an array of them as it is stored.
        dtype = dtype_of(computed_as(wanted.kinds[0])) if count == 1 else wanted.item
        parts = [_stored(run, is_python, dtype, what) for run, is_python in runs]
        return element_of(dtype, wanted.shape).native, np.concatenate(parts).tobytes()

    places = wanted.native.numbers
    data = bytearray(given // width * wanted.native.size)
    singles = ((run[i : i + 1], is_python) for run, is_python in runs for i in range(run.size))
    for position, (number, is_python) in enumerate(singles):
        kind, offset, _ = places[position % width]
        start = position // width * wanted.native.size + offset
        stored = _stored(number, is_python, dtype_of(kind), what).tobytes()
        data[start : start + len(stored)] = stored
    return wanted.native, bytes(data)
