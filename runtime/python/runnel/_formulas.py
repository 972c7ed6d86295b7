"""NumPy's ufuncs in the kernel language.

A formula maps kinds of dtype to code that sees the operands as `a` and `b`. Code is an expression, or
statements that assign `result`. `T` is the operands' type, and `BITS` is its width.
"""

from typing import NamedTuple

import numpy as np


class Formula(NamedTuple):
    rule: np.ufunc
    """NumPy's rules for this ufunc choose the types."""
    code: dict[str, str]

    def code_for(self, kind: str) -> str | None:
        return next((code for kinds, code in self.code.items() if kind in kinds), None)


_CROSSES_ZERO = "(rest != 0 && (rest < 0) != (b < 0))"
_FLOAT_FLOOR_DIVIDE = f"""
    T rest = fmod(a, b), exact = (a - rest) / b - ({_CROSSES_ZERO} ? 1 : 0), whole = floor(exact);
    result = b == 0 ? a / b : exact == 0 ? copysign((T)0, a / b) : exact - whole > 0.5 ? whole + 1 : whole;"""
_INTEGER_POWER = """
    T square = a, product = 1;
    for (T left = b; left > 0; left >>= 1) {
      if ((left & 1) != 0) product *= square;
      square *= square;
    }
    result = product;"""
_COMPLEX_ROOT = """
    T root;
    root.x = sqrt(hypot(a.x, a.y) / 2 + abs(a.x) / 2);
    root.y = root.x == 0 ? 0 : abs(a.y) / (2 * root.x);
    result = a.x < 0 ? root.yx : root;
    result.y = copysign(result.y, a.y);"""

_CODE: dict[str, dict[str, str]] = {
    "add": {"b": "a || b", "iufc": "a + b"},
    "subtract": {"iufc": "a - b"},
    "multiply": {"b": "a && b", "iuf": "a * b", "c": "cmul(a, b)"},
    "divide": {"f": "a / b", "c": "cdiv(a, b)"},
    "floor_divide": {
        "u": "b == 0 ? 0 : a / b",
        "i": f"T rest = a % b; result = b == 0 ? 0 : a / b - ({_CROSSES_ZERO} ? 1 : 0);",
        "f": _FLOAT_FLOOR_DIVIDE,
    },
    "remainder": {
        "u": "b == 0 ? 0 : a % b",
        "i": f"T rest = b == 0 ? 0 : a % b; result = {_CROSSES_ZERO} ? rest + b : rest;",
        "f": "T rest = fmod(a, b); "
        f"result = rest == 0 ? copysign((T)0, b) : {_CROSSES_ZERO} ? rest + b : rest;",
    },
    "fmod": {"iu": "b == 0 ? 0 : a % b", "f": "fmod(a, b)"},
    "power": {"iu": _INTEGER_POWER, "f": "pow(a, b)"},
    "square": {"iuf": "a * a", "c": "cmul(a, a)"},
    "negative": {"iufc": "-a"},
    "positive": {"iufc": "a"},
    "conjugate": {"iuf": "a", "c": "conj(a)"},
    "absolute": {"bu": "a", "if": "abs(a)", "c": "hypot(a.x, a.y)"},
    "sign": {
        "u": "a != 0",
        "i": "a > 0 ? 1 : a < 0 ? -1 : 0",
        "f": "a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a",
    },
    "minimum": {"biuf": "a != a || a <= b ? a : b"},
    "maximum": {"biuf": "a != a || a >= b ? a : b"},
    "fmin": {"biuf": "b != b || a <= b ? a : b"},
    "fmax": {"biuf": "b != b || a >= b ? a : b"},
    "bitwise_and": {"biu": "a & b"},
    "bitwise_or": {"biu": "a | b"},
    "bitwise_xor": {"biu": "a ^ b"},
    "invert": {"b": "!a", "iu": "~a"},
    "left_shift": {"iu": "b >= 0 && b < BITS ? a << b : 0"},
    "right_shift": {"u": "b < BITS ? a >> b : 0", "i": "a >> (b >= 0 && b < BITS ? b : BITS - 1)"},
    "equal": {"biuf": "a == b", "c": "all(a == b)"},
    "not_equal": {"biuf": "a != b", "c": "any(a != b)"},
    "less": {"biuf": "a < b"},
    "less_equal": {"biuf": "a <= b"},
    "greater": {"biuf": "a > b"},
    "greater_equal": {"biuf": "a >= b"},
    "logical_and": {"biufc": "any(a != 0) && any(b != 0)"},
    "logical_or": {"biufc": "any(a != 0) || any(b != 0)"},
    "logical_xor": {"biufc": "any(a != 0) != any(b != 0)"},
    "logical_not": {"biufc": "!any(a != 0)"},
    "isnan": {"biu": "0", "fc": "any(a != a)"},
    "isinf": {"biu": "0", "fc": "any(isinf(a) != 0)"},
    "isfinite": {"biu": "1", "fc": "all(isfinite(a) != 0)"},
    "signbit": {"f": "copysign((T)1, a) < 0"},
    "rint": {"f": "abs(a - trunc(a)) == 0.5 ? 2 * round(a / 2) : round(a)"},
    "sqrt": {"f": "sqrt(a)", "c": _COMPLEX_ROOT},
    "exp": {
        "f": "exp(a)",
        "c": "result.x = exp(a.x) * cos(a.y); result.y = a.y == 0 ? a.y : exp(a.x) * sin(a.y);",
    },
    "log": {"f": "log(a)", "c": "result.x = log(hypot(a.x, a.y)); result.y = atan2(a.y, a.x);"},
    "arctan2": {"f": "atan2(a, b)"},
    **{name: {"biu": "a", "f": f"{name}(a)"} for name in ("floor", "ceil", "trunc")},
    **{name: {"f": f"{name}(a, b)"} for name in ("hypot", "copysign")},
    **{f"arc{name}": {"f": f"a{name}(a)"} for name in ("sin", "cos", "tan")},
    **{name: {"f": f"{name}(a)"} for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: {"f": f"{name}(a)"} for name in ("cbrt", "exp2", "expm1", "log2", "log10", "log1p")},
}

FORMULAS = {
    **{name: Formula(getattr(np, name), code) for name, code in _CODE.items()},
    **{name: Formula(np.cbrt, {"f": f"{name}(a)"}) for name in ("erf", "erfc", "rsqrt")},
}

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
