"""Python's values as NumPy arrays, and conversions of those that lose nothing silently."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex, TypeAlias, cast

import numpy as np

from runnel._elements import Array, DType, Shape, fields_of
from runnel._errors import ArgumentError, PrecisionWarning, ShapeError, warn

ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]


def shape_from(given: ShapeLike) -> Shape:
    try:
        if isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0:
            return tuple(map(operator.index, given))
        return (operator.index(cast("SupportsIndex", given)),)
    except TypeError:
        raise ShapeError(f"a shape is an integer or a sequence of them, not {given!r}") from None


def broadcast(*shapes: Shape) -> Shape:
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(f"the shapes {', '.join(map(str, shapes))} do not broadcast") from None


def is_literal(value: object) -> bool:
    """Whether it has no dtype of its own, so that its floats may take any precision."""
    return isinstance(value, int | float | complex | list | tuple)


def readable_array(value: Any, what: str = "the array") -> Array:
    """Copies nothing if the value is another library's array in host memory."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise ArgumentError("a stream has no mask; pass array.filled(value) or array.data")
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return _imported(value, what)
    return np.asarray(value)


def is_lazy_tensor(value: Any) -> bool:
    """PyTorch may keep a negation or a conjugation as a flag, which DLPack does not carry."""
    return hasattr(value, "resolve_neg") and (value.is_neg() or value.is_conj())


def _imported(value: Any, what: str) -> Array:
    if is_lazy_tensor(value):
        copy = _imported(value.resolve_conj().resolve_neg(), what)
        copy.flags.writeable = False
        return copy
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        described = f"{type(value).__name__} of {getattr(value, 'dtype', 'unknown numbers')}"
        raise ArgumentError(f"{what}: NumPy cannot read this {described}: {error}") from error


def writable_array(value: Any, what: str) -> Array:
    """The value's own memory, so that the caller sees what is written there."""
    if is_literal(value) or isinstance(value, np.generic):
        raise ArgumentError(f"{what}: a {type(value).__name__} cannot be written; pass an array or a stream")
    try:
        array = readable_array(value, what) if hasattr(value, "__dlpack__") else np.asarray(value, copy=False)
    except ArgumentError:
        raise
    except ValueError as error:
        raise ArgumentError(f"{what}: a {type(value).__name__} has no memory that can be written") from error
    if array.size > 0 and any(s == 0 and n > 1 for s, n in zip(array.strides, array.shape, strict=True)):
        raise ArgumentError(f"{what}: the array is broadcast, so its elements share memory; pass a copy")
    if not array.flags.writeable:
        raise ArgumentError(f"{what}: the array is read-only, but would be written")
    return array


def is_exact(source: DType, target: DType) -> bool:
    """NumPy's safe casts, apart from 64-bit integers to floats."""
    is_long = source.kind in "iu" and source.itemsize == 8
    return np.can_cast(source, target) and not (is_long and target.kind in "fc")


def require_same_kind(source: DType, target: DType, what: str) -> None:
    if source.kind not in "biufc" or target.kind not in "biufc":
        raise ArgumentError(f"{what}: it takes {target}, but was given {source}")
    if source.kind == "c" and target.kind != "c":
        raise ArgumentError(f"{what}: {target} would drop the imaginary parts of {source}; pass .real")
    if source.kind == "f" and target.kind in "biu":
        raise ArgumentError(
            f"{what}: {target} would drop the fractions of {source}; convert with .astype(np.{target})"
        )


def require_in_range(least: int, greatest: int, target: DType, what: str) -> None:
    low, high = (0, 1) if target.kind == "b" else (np.iinfo(target).min, np.iinfo(target).max)
    if least < low or greatest > high:
        raise ArgumentError(f"{what}: {least if least < low else greatest} does not fit {target}")


def warn_of_rounding(source: DType, target: DType, what: str) -> None:
    warn(f"{what}: {source} is rounded to {target}; say so with .astype(np.{target})", PrecisionWarning)


def converted(array: Array, target: DType, what: str, *, may_round: bool = False) -> Array:
    """The array's values as `target`. Raises for those that do not fit, and warns if any is rounded."""
    source = array.dtype
    if source == target:
        return array
    if source.names is not None and target.names is not None:
        return _converted_records(array, target, what, may_round=may_round)
    if source.kind == "O":
        raise ArgumentError(f"{what}: it takes {target}, but was given objects, or integers beyond 64 bits")
    if array.size == 0:
        return np.empty(array.shape, target)
    require_same_kind(source, target, what)
    if is_exact(source, target):
        return array.astype(target)
    if target.kind in "biu":
        require_in_range(int(array.min()), int(array.max()), target, what)
        return array.astype(target)
    with np.errstate(all="ignore"):
        result = array.astype(target)
        if (overflowed := np.isinf(result) & ~np.isinf(array)).any():
            raise ArgumentError(f"{what}: {array[overflowed].flat[0]} does not fit {target}")
        back = result if source.kind == "c" else result.real
        if not may_round and not np.array_equal(back.astype(source), array, equal_nan=True):
            warn_of_rounding(source, target, what)
    return result


def _converted_records(array: Array, target: DType, what: str, *, may_round: bool) -> Array:
    sources, targets = fields_of(array.dtype), fields_of(target)
    if [field.shape for _, field, _ in sources] != [field.shape for _, field, _ in targets]:
        raise ArgumentError(f"{what}: it takes {target}, but was given {array.dtype}")
    result = np.zeros(array.shape, target)
    for (source_name, _, _), (name, field, _) in zip(sources, targets, strict=True):
        member = f"{what}, field '{source_name}'"
        result[name] = converted(array[source_name], field.base, member, may_round=may_round)
    return result


def _is_record(value: Any) -> bool:
    """A tuple is one, as in NumPy. So is a list that holds a number, which cannot be a list of records."""
    if isinstance(value, list):
        return any(isinstance(item, int | float | complex | np.number | np.bool_) for item in value)
    return isinstance(value, tuple)


def _field_values(values: list[Any], field: DType, what: str, *, may_round: bool) -> Array:
    try:
        if field.base.names is None:
            column = host_value(values, field.base, what, may_round=may_round)
        else:
            column = np.array(
                [host_value(v, field.base, what, may_round=may_round) for v in values], field.base
            )
    except ArgumentError:
        raise
    except ValueError:
        raise ShapeError(f"{what}: the records give it different shapes") from None
    if column.shape[1:] not in ((), field.shape):
        raise ShapeError(f"{what}: it has shape {field.shape}, but was given {column.shape[1:]}")
    return column if column.ndim > 1 else column.reshape(-1, *(1 for _ in field.shape))


def _records(value: Any, target: DType, what: str, *, may_round: bool) -> Array:
    """Records from nested sequences, with each field checked. One number alone fills all fields."""
    fields = fields_of(target)
    if not isinstance(value, list | tuple):
        value = (value,) * len(fields)
    is_one = _is_record(value)
    rows = [value] if is_one else value
    if not all(map(_is_record, rows)):
        parts = [host_value(row, target, what, may_round=may_round) for row in rows]
        if len({part.shape for part in parts}) > 1:
            raise ShapeError(f"{what}: the lists of records differ in length")
        return np.array(parts, target)
    if wrong := [row for row in rows if len(row) != len(fields)]:
        raise ArgumentError(f"{what}: a record of {target} has {len(fields)} fields, unlike {wrong[0]}")
    result = np.zeros(len(rows), target)
    for at, (name, field, _) in enumerate(fields):
        column = [row[at] for row in rows]
        result[name] = _field_values(column, field, f"{what}, field '{name}'", may_round=may_round)
    return result.reshape(()) if is_one else result


def _arrays_within(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        if not set(map(type, value)) <= {int, float, complex}:
            for item in value:
                yield from _arrays_within(item)
    elif not is_literal(value):
        yield value


def _rounded_literal(value: Any, array: Array, target: DType, what: str) -> Array:
    """Arrays within a list keep their own rules."""
    result = converted(array, target, what, may_round=True)
    for inner in _arrays_within(value):
        converted(readable_array(inner, what), target, what)
    if (vanished := (result == 0) & (array != 0)).any():
        warn(f"{what}: {array[vanished].flat[0]} is too small for {target}, and becomes 0", PrecisionWarning)
    return result


def host_value(value: Any, target: DType, what: str, *, may_round: bool = False) -> Array:
    """Any value as an array of `target`. Python's floats are rounded without a word, unless they become 0."""
    if target.names is not None and is_literal(value):
        return _records(value, target, what, may_round=may_round)
    array = readable_array(value, what)
    if is_literal(value) and array.dtype.kind in "fc" and array.dtype != target and not may_round:
        return _rounded_literal(value, array, target, what)
    return converted(array, target, what, may_round=may_round)
