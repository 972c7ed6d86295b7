"""Array expressions. Each operation is one generated kernel, which fuses like any other.

NumPy itself chooses the types, so its promotion rules hold, with Python's numbers taking the arrays' type.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np
import numpy.typing as npt

from runnel._assignment import deliver
from runnel._conversions import conversion, extremes, numbers, require_arithmetic, spelling
from runnel._device import Device, device_of
from runnel._elements import DType, Element, element_of
from runnel._errors import ArgumentError
from runnel._formulas import COMPARISONS, FORMULAS
from runnel._generated import Generated, generated
from runnel._host import broadcast, host_value
from runnel._stream import Stream

_Kind: TypeAlias = Element | type
"""A stream's element, or the type of a number."""

_Output = TypeVar("_Output", bound=npt.ArrayLike)
_PYTHON_NUMBERS = (int, float, complex)
_NAMES = "abc"
_LARGEST_HALF = 65504


class _Operation(NamedTuple):
    kernel: Generated
    operands: tuple[DType, ...]
    result: Element


def is_operand(value: object) -> bool:
    return value is not None and not isinstance(value, str | bytes | dict | set)


def _prepared(values: Sequence[Any]) -> tuple[Device, list[Any], tuple[_Kind, ...]]:
    """Makes each value a plain stream or a number. The first is a stream if no other is."""
    device = device_of(*values)
    operands = [
        value if isinstance(value, (*_PYTHON_NUMBERS, np.number, np.bool_)) else numbers(value, device)
        for value in values
    ]
    if not any(isinstance(operand, Stream) for operand in operands):
        operands[0] = device.upload(operands[0])
    kinds = tuple(value._element if isinstance(value, Stream) else type(value) for value in operands)
    return device, operands, kinds


def _type_for_numpy(kind: _Kind) -> Any:
    if isinstance(kind, Element):
        spelling(kind.dtype)
        return kind.dtype
    if issubclass(kind, bool | np.generic):
        return np.dtype(kind)
    return next(number for number in _PYTHON_NUMBERS if issubclass(kind, number))


def _operation(
    name: str, code: str, kinds: Sequence[_Kind], operands: Sequence[DType], result: DType
) -> _Operation:
    parameters, statements = [], []
    for letter, kind, dtype in zip(_NAMES, kinds, operands, strict=False):
        given = kind.dtype if isinstance(kind, Element) else dtype
        parameters.append(f"{spelling(given)} given_{letter}{'<>' if isinstance(kind, Element) else ''}")
        statements.append(f"{spelling(dtype)} {letter} = {conversion(f'given_{letter}', given, dtype)};")
    body = code if code.endswith(";") else f"result = {code};"
    source = (
        f"#define T {spelling(operands[0])}\n#define BITS {8 * operands[0].itemsize}\n"
        f"kernel void {name}_of({', '.join(parameters)}, out {spelling(result)} result<>) "
        f"{{ {' '.join(statements)} {body} }}"
    )
    return _Operation(generated(source), tuple(operands), element_of(result))


@functools.cache
def _ufunc_operation(name: str, kinds: tuple[_Kind, ...]) -> _Operation:
    formula = FORMULAS[name]
    types = [_type_for_numpy(kind) for kind in kinds]
    try:
        *operands, result = formula.rule.resolve_dtypes((*types, None))
    except TypeError as error:
        raise ArgumentError(f"{name}: {error}") from None
    code = formula.code_for(operands[0].kind)
    if code is None:
        raise ArgumentError(f"{name} has no form for {operands[0]} on a device; apply it to stream.numpy()")
    if name in COMPARISONS and operands[0] != operands[1]:
        # One is a long and the other a ulong, and C would make a negative long large.
        signed = _NAMES[operands[1].kind == "i"]
        if_negative = formula.rule(*(-1 if letter == signed else 0 for letter in "ab"))
        code = f"{signed} < 0 ? {int(if_negative)} : {code}"
    return _operation(name, code, kinds, operands, result)


def _constant(value: Any, dtype: DType, what: str) -> Any:
    if type(value) is float and dtype.char in "fd" and abs(value) < 1e38:
        return dtype.type(value)
    if dtype.kind == "b":
        return np.bool_(value)
    number = float(value) if isinstance(value, int) and dtype.kind in "fc" else value
    return host_value(number, dtype, what, may_round=True)[()]


def _launch(name: str, operation: _Operation, device: Device, operands: Sequence[Any]) -> Stream:
    require_arithmetic(device, name, *operation.operands)
    grid = broadcast(*(operand._grid for operand in operands if isinstance(operand, Stream)))
    arguments = [
        operand if isinstance(operand, Stream) else _constant(operand, dtype, name)
        for operand, dtype in zip(operands, operation.operands, strict=True)
    ]
    result = device._blank(operation.result, grid)
    operation.kernel(*arguments, result)
    return result


def _holds(dtype: DType, value: int) -> bool:
    return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)


def _comparable(value: Any, others: Sequence[Any]) -> Any:
    """A Python number compares with any stream, even if its type cannot hold the number."""
    if type(value) not in (int, float):
        return value
    for dtype in (other.dtype for other in others if isinstance(other, Stream | np.ndarray)):
        if dtype.kind in "iu" and type(value) is int and not _holds(dtype, value):
            return np.array(value)[()]
        if dtype.char in "ef" and abs(value) > _LARGEST_HALF:
            with np.errstate(over="ignore"):
                return dtype.type(value)
    return value


def _require_natural(exponent: Any) -> None:
    if isinstance(exponent, Stream):
        exponent = extremes(exponent)[0] if exponent.dtype.kind == "i" and exponent.size > 0 else 0
    if exponent < 0:
        raise ArgumentError("integers to negative integer powers are not allowed; convert the base to floats")


def evaluate(name: str, *values: Any) -> Stream:
    """Records NumPy's ufunc of this name."""
    if name in COMPARISONS:
        values = tuple(_comparable(value, values) for value in values)
    device, operands, kinds = _prepared(values)
    if name == "power" and kinds[1] in (int, float) and operands[0].dtype.kind in "fc":
        shortcut = {2: "square", 0.5: "sqrt"}.get(operands[1])
        if shortcut:
            return evaluate(shortcut, operands[0])
    operation = _ufunc_operation(name, kinds)
    if name == "power" and operation.result.dtype.kind == "i":
        _require_natural(operands[1])
    return _launch(name, operation, device, operands)


@functools.cache
def _choice(kinds: tuple[_Kind, ...]) -> _Operation:
    types = [_type_for_numpy(kind) for kind in kinds[1:]]
    common = np.result_type(*(kind() if isinstance(kind, type) else kind for kind in types))
    return _operation("where", "a ? b : c", kinds, (np.dtype(bool), common, common), common)


def where(condition: npt.ArrayLike, x: npt.ArrayLike, y: npt.ArrayLike) -> Stream:
    """`x` where the condition is not zero, and `y` elsewhere."""
    device, operands, kinds = _prepared((condition, x, y))
    return _launch("where", _choice(kinds), device, operands)


def clip(
    a: npt.ArrayLike,
    a_min: npt.ArrayLike | None = None,
    a_max: npt.ArrayLike | None = None,
    out: npt.ArrayLike | None = None,
) -> Stream:
    """Limits the values to a range. A bound of None is no limit."""
    result = given = numbers(a, device_of(a, a_min, a_max, out))
    if given.dtype.kind in "iu":
        limits = np.iinfo(given.dtype)
        a_min = None if type(a_min) is int and a_min <= limits.min else a_min
        a_max = None if type(a_max) is int and a_max >= limits.max else a_max
    else:
        a_min, a_max = _comparable(a_min, [given]), _comparable(a_max, [given])
    for name, bound in (("maximum", a_min), ("minimum", a_max)):
        if bound is not None:
            result = evaluate(name, result, bound)
    return deliver(result.copy() if result is given else result, out, broadcasts=True)


class Elementwise:
    """One of NumPy's ufuncs, on a device. It takes streams, arrays and numbers, and returns a stream."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self.__doc__ = (
            f"`{name}` of each element, with NumPy's broadcasting and types. Returns `out` or a stream."
        )
        self._operands = FORMULAS[name].rule.nin

    @overload
    def __call__(self, *operands: npt.ArrayLike, out: None = None) -> Stream: ...
    @overload
    def __call__(self, *operands: npt.ArrayLike, out: _Output) -> _Output: ...
    def __call__(self, *operands: npt.ArrayLike, out: npt.ArrayLike | None = None) -> Any:
        if len(operands) != self._operands:
            raise ArgumentError(
                f"{self.__name__} takes {self._operands} operand(s) and perhaps out=, not {len(operands)}"
            )
        if not isinstance(out, Stream):
            return deliver(evaluate(self.__name__, *operands), out, broadcasts=True)
        with out.device:
            return deliver(evaluate(self.__name__, *operands), out, broadcasts=True)

    def __repr__(self) -> str:
        return f"<runnel.{self.__name__}>"
