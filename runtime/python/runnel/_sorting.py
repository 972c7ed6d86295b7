"""Stable radix sorts, and searches in what they sort. Floats order as in NumPy, with NaN last."""

from typing import Any, Literal, overload

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import cast, numbers
from runnel._device import device_of
from runnel._elements import element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._kernel import Kernel, native_arguments, stage_argument
from runnel._operators import native_kernel, operands_for
from runnel._reductions import ordered
from runnel._scans import native_axis, reduce_by_key, run_heads
from runnel._selection import compact
from runnel._staging import Staging
from runnel._stream import Stream


def sort(a: npt.ArrayLike, axis: int | None = -1, *, descending: bool = False) -> Stream:
    """A sorted copy. With `axis=None` it is one row. NaN goes last in either direction."""
    stream = numbers(a)
    keys = ordered(stream.ravel() if axis is None else stream).copy()
    _native.sort(keys._handle, [], native_axis(keys, axis), descending, 0, None)
    return cast(keys, stream.dtype)


def argsort(a: npt.ArrayLike, axis: int | None = -1, *, descending: bool = False) -> Stream:
    """The positions that would sort the values. Equal values keep their order."""
    keys = ordered(a)
    keys = keys.ravel() if axis is None else keys
    handle = _native.argsort(keys._handle, native_axis(keys, axis), descending)
    return cast(Stream(keys._device, handle, element_of(np.uint32), keys._grid), np.int64)


def moved_with(staging: Staging, keys: Stream, value: Any, what: str) -> Stream:
    """An operand that moves in place with the keys. Any axes beyond theirs go into its elements."""
    shape, rank = np.shape(value), len(keys._grid)
    if shape[:rank] != keys._grid:
        raise ShapeError(f"{what}: its shape {shape} does not start with the keys' {keys._grid}")
    if isinstance(value, Stream) and value._grid == keys._grid:
        return staging.write(value, value._element, what)
    dtype = value.dtype if isinstance(value, Stream) else np.asarray(value).dtype
    return staging.write(value, element_of(dtype, shape[rank:]), what)


def sort_by_key(
    keys: npt.ArrayLike,
    *values: npt.ArrayLike,
    axis: int | None = -1,
    descending: bool = False,
    begin_bit: int = 0,
    end_bit: int | None = None,
) -> None:
    """Sorts `keys` in place, and moves each of `values` with them. Only the given bits are compared."""
    staging = Staging(device_of(keys, *values))
    stream = staging.write(keys, None, "keys")
    moved = [moved_with(staging, stream, value, f"values {i + 1}")._handle for i, value in enumerate(values)]
    comparable = ordered(stream)
    _native.sort(comparable._handle, moved, native_axis(stream, axis), descending, begin_bit, end_bit)
    if comparable is not stream:
        stream[...] = cast(comparable, stream.dtype)
    staging.finish()


def sort_by(elements: npt.ArrayLike, key: Kernel, *arguments: Any, descending: bool = False) -> None:
    """Sorts in place, in C order, by what a kernel computes for each element.

    The kernel's first input stream gets the elements, its one output is the key, and `arguments` go to its
    other parameters in order.
    """
    first = next((parameter for parameter in key.parameters if parameter.kind == "input"), None)
    others = [p for p in key.parameters if p is not first and p.kind != "output"]
    if first is None or len(others) != len(arguments):
        raise ArgumentError(f"sort_by needs an input stream and {len(arguments)} other arguments in {key!r}")
    staging = Staging(device_of(elements, *arguments))
    stream = staging.write(elements, first._element, "elements")
    staged = [
        stage_argument(staging, parameter, value, f"kernel '{key.name}', argument '{parameter.name}'")
        for parameter, value in zip(others, arguments, strict=True)
    ]
    _native.sort_by(stream._handle, key._native, native_arguments(staged), descending)
    staging.finish()


def searchsorted(
    a: npt.ArrayLike, v: npt.ArrayLike, side: str = "left", *, before: Kernel | None = None
) -> Stream:
    """For each of `v`, how many of the sorted `a` come before it. With `side="right"`, ties count too.

    For another order than ascending, `before` says whether its first operand comes before its second.
    """
    if side not in ("left", "right"):
        raise ArgumentError(f"side is 'left' or 'right', not {side!r}")
    device = device_of(a, v)
    table, queries = operands_for(before, a, device), operands_for(before, v, device)
    if len(table._grid) != 1:
        raise ShapeError(f"the sorted values need one axis, but have shape {table.shape}")
    if before is None:
        common = np.promote_types(table.dtype, queries.dtype)
        if device._lacks(common) and common.kind == "f":
            return device.upload(
                table.numpy().searchsorted(queries.numpy(), "right" if side == "right" else "left")
            )
        table, queries = ordered(cast(table, common)), ordered(cast(queries, common))
    handle = _native.search_sorted(table._handle, queries._handle, side == "right", native_kernel(before))
    return cast(Stream(device, handle, element_of(np.uint32), queries._grid), np.int64)


@overload
def unique(a: npt.ArrayLike, *, return_counts: Literal[False] = False) -> Stream: ...
@overload
def unique(a: npt.ArrayLike, *, return_counts: Literal[True]) -> tuple[Stream, Stream]: ...
def unique(a: npt.ArrayLike, *, return_counts: bool = False) -> Stream | tuple[Stream, Stream]:
    """The distinct values in order, and perhaps how often each occurs. Waits for their number."""
    keys = sort(a, None)
    if not return_counts:
        return compact(keys, run_heads(keys))
    ones = keys.device.stream(keys.shape, np.int32)
    ones.fill(1)
    values, counts = reduce_by_key(keys, ones)
    return values, cast(counts, np.int64)
