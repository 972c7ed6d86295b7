"""How NumPy's dtypes stand for the elements of streams.

A structured dtype is a struct. A dtype with a shape, such as `(np.float32, 3)`, is a vector or a matrix, and
its shape becomes the last axes of an array. A normalised number is an integer dtype with a mark.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._errors import ArgumentError

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Number: TypeAlias = tuple[str, int, bool]
"""A number's kind, its offset, and whether it is in the same member as the one before it."""

_MARK = "runnel"
unorm8: DType = np.dtype(np.uint8, metadata={_MARK: "unorm8"})
unorm16: DType = np.dtype(np.uint16, metadata={_MARK: "unorm16"})
snorm8: DType = np.dtype(np.int8, metadata={_MARK: "snorm8"})
snorm16: DType = np.dtype(np.int16, metadata={_MARK: "snorm16"})
NORMALISED = {"unorm8": unorm8, "unorm16": unorm16, "snorm8": snorm8, "snorm16": snorm16}

SPELLINGS: dict[DType, str] = {
    np.dtype(name): spelling
    for name, spelling in {
        "bool": "bool",
        "int8": "char",
        "uint8": "uchar",
        "int16": "short",
        "uint16": "ushort",
        "int32": "int",
        "uint32": "uint",
        "int64": "long",
        "uint64": "ulong",
        "float16": "half",
        "float32": "float",
        "float64": "double",
        "complex64": "float2",
        "complex128": "double2",
    }.items()
}
"""The kernel language's name for each dtype that a stream can hold."""

_KINDS: dict[DType, str] = {dtype: dtype.name for dtype in SPELLINGS}


@dataclass(frozen=True, eq=False, slots=True)
class Element:
    """An element type. `element_of` makes only one object for each, so they compare by identity."""

    item: DType
    """Of one item of an array, with the mark of a normalised number."""
    dtype: DType
    """The same without the mark."""
    shape: Shape
    kinds: tuple[str, ...]
    native: _native.ElementType
    has_gaps: bool
    is_plain: bool
    """It has no axes and no mark, so NumPy's view of it is also a kernel's."""

    @property
    def is_struct(self) -> bool:
        return self.dtype.names is not None

    def __str__(self) -> str:
        name = str(self.dtype) if self.is_struct else kind_of(self.item)
        return f"{name}{list(self.shape)}" if self.shape else name


def kind_of(dtype: DType) -> str:
    """The dtype's name, or that of the normalised number."""
    if dtype.metadata and _MARK in dtype.metadata:
        return str(dtype.metadata[_MARK])
    kind = _KINDS.get(dtype) or _KINDS.get(dtype.newbyteorder("="))
    if kind is None:
        raise ArgumentError(f"a stream cannot hold {dtype}; use bool, integers, floats or complex numbers")
    return kind


def dtype_of(kind: str) -> DType:
    return NORMALISED[kind] if kind in NORMALISED else np.dtype(kind)


def computed_as(kind: str) -> str:
    """Half and normalised numbers are floats to a kernel, so they bind to each other's parameters."""
    return "float32" if kind == "float16" or kind in NORMALISED else kind


def fields_of(dtype: DType) -> list[tuple[str, DType, int]]:
    fields: Any = dtype.fields
    return [(name, fields[name][0], fields[name][1]) for name in dtype.names or ()]


def _in_c_layout(dtype: DType) -> DType:
    if dtype.subdtype is not None:
        return np.dtype((_in_c_layout(dtype.base), dtype.shape))
    if dtype.names is not None:
        return np.dtype([(name, _in_c_layout(field)) for name, field, _ in fields_of(dtype)], align=True)
    return dtype_of(kind_of(dtype))


def _numbers_in(dtype: DType, offset: int = 0, *, in_struct: bool = False) -> Iterator[Number]:
    if dtype.subdtype is not None:
        for i in range(math.prod(dtype.shape)):
            numbers = _numbers_in(dtype.base, offset + i * dtype.base.itemsize, in_struct=in_struct)
            in_row = in_struct and dtype.base.kind not in "cV" and i % dtype.shape[-1] != 0
            yield from ((kind, at, continues or in_row) for kind, at, continues in numbers)
    elif dtype.names is not None:
        for _, field, start in fields_of(dtype):
            yield from _numbers_in(field, offset + start, in_struct=True)
    elif dtype.kind == "c":
        part = dtype.itemsize // 2
        yield from ((f"float{8 * part}", offset, False), (f"float{8 * part}", offset + part, in_struct))
    else:
        yield kind_of(dtype), offset, False


_known: dict[object, Element] = {}


def element_of(dtype: npt.DTypeLike, shape: Shape = ()) -> Element:
    """The element that has `shape` items of `dtype`. It has C's layout and the host's byte order."""
    given = np.dtype(dtype)
    if given.isbuiltin == 1 and given.metadata is None and (known := _known.get((given.char, shape))):
        return known
    item = _in_c_layout(given.base)
    shape += given.shape
    whole = np.dtype((item, shape)) if shape else item
    numbers = tuple(_numbers_in(whole))
    if not numbers:
        raise ArgumentError(f"an element of {whole} has no numbers")
    is_marked = item.metadata is not None
    key = (item, shape, numbers) if is_marked or item.names else (item.char, shape)
    if key not in _known:
        kinds = tuple(kind for kind, _, _ in numbers)
        made = Element(
            item=item,
            dtype=np.dtype(item.str) if is_marked else item,
            shape=shape,
            kinds=kinds,
            native=_native.ElementType.of(numbers, whole.itemsize),
            has_gaps=sum(dtype_of(kind).itemsize for kind in kinds) != whole.itemsize,
            is_plain=not shape and not is_marked,
        )
        _known.setdefault(key, made)
    return _known[key]


def element_for(native: _native.ElementType, type_name: str = "") -> Element:
    """The plainest element with these numbers. The members of a struct of several kinds are f0, f1, ..."""
    numbers = native.numbers
    kinds = [kind for kind, _, _ in numbers]
    if len(set(kinds)) == 1:
        matrix = re.fullmatch(r"(?:float|double)(\d)x(\d)", type_name)
        shape: Shape = (len(kinds),) if len(kinds) > 1 else ()
        return element_of(dtype_of(kinds[0]), (int(matrix[1]), int(matrix[2])) if matrix else shape)
    members: list[list[str]] = []
    for kind, _, continues in numbers:
        if continues and members and members[-1][-1] == kind:
            members[-1].append(kind)
        else:
            members.append([kind])
    fields = [
        (f"f{i}", dtype_of(run[0]), (len(run),) if len(run) > 1 else ()) for i, run in enumerate(members)
    ]
    return element_of(np.dtype(fields))


def binds(given: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether a stream with numbers of these kinds goes to such a parameter as it is."""
    return given == wanted or list(map(computed_as, given)) == list(map(computed_as, wanted))
