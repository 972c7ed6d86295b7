"""Operators and predicates: how an algorithm combines, compares or selects elements."""

from typing import Any, TypeAlias

import numpy as np

from runnel import _native
from runnel._conversions import numbers, spelling
from runnel._device import Device, device_of
from runnel._elements import DType, Element
from runnel._errors import ArgumentError
from runnel._generated import module_of
from runnel._kernel import Kernel
from runnel._staging import Staging
from runnel._stream import Stream

Operator: TypeAlias = str | np.ufunc | Kernel
"""One of "sum", "min" and "max", NumPy's `add`, `minimum` or `maximum`, or an associative kernel."""

SUM, MIN, MAX = map(_native.Operator.named, ("sum", "min", "max"))
_UFUNCS = {np.add: SUM, np.minimum: MIN, np.maximum: MAX}


def native_operator(op: Operator) -> _native.Operator:
    if isinstance(op, Kernel):
        return _native.Operator(op._native)
    if isinstance(op, str):
        return _native.Operator.named(op)
    if op not in _UFUNCS:
        raise ArgumentError(f"an operator is 'sum', 'min', 'max' or a kernel, not {op!r}")
    return _UFUNCS[op]


def product_operator(dtype: DType) -> _native.Operator:
    kind, product = spelling(dtype), "cmul(a, b)" if dtype.kind == "c" else "a * b"
    source = f"[unchecked] kernel {kind} product({kind} a, {kind} b) {{ return {product}; }}"
    return _native.Operator(module_of(source).kernel("product"))


def operand_element(op: object) -> Element | None:
    """The element that a kernel works on. The built-in operators take plain numbers."""
    return op.parameters[0]._element if isinstance(op, Kernel) and op.parameters else None


def operands_for(op: object, values: Any, device: Device | None = None) -> Stream:
    """The values as the elements that `op` works on."""
    wanted = operand_element(op)
    if wanted is None:
        return numbers(values, device)
    return Staging(device or device_of(values)).read(values, wanted, "the values")


def native_kernel(kernel: Kernel | None) -> _native.Kernel | None:
    return None if kernel is None else kernel._native
