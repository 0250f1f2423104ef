"""Operators on numbers. Ints have 64 bits, and floats give inf and nan where Python would raise."""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

Rule = Callable[..., Any]

_INVALID = -math.nan
"""The NaN that x86 gives for 0/0 has its sign bit set, and PyTorch prints the sign."""


def wrap(number: int) -> int:
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, complex) or b != 0:
        return a / b
    return a if a != a else _INVALID if a == 0 else math.copysign(math.inf, a) * math.copysign(1, b)


def _floor_divide(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    quotient = _divide(a, b)
    return math.copysign(math.floor(quotient), quotient) if math.isfinite(quotient) else quotient


def _fmod(a: float, b: float) -> float:
    return _INVALID if b == 0 or math.isinf(a) else math.fmod(a, b)


def _remainder(a: Any, b: Any) -> Any:
    return a % b if isinstance(a, int) and isinstance(b, int) else _fmod(b + _fmod(a, b), b)


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, complex) or isinstance(b, complex):
        return a**b
    if a == 0 and b < 0:
        raise ZeroDivisionError
    try:
        return math.pow(a, b)
    except ValueError:
        return _INVALID
    except OverflowError:
        return -math.inf if a < 0 and b % 2 else math.inf


def _real(name: str, poles: dict[float, float] | None = None) -> Rule:
    def rule(x: Any) -> Any:
        if isinstance(x, complex):
            return getattr(cmath, name)(x)
        try:
            return getattr(math, name)(x)
        except ValueError:
            return (poles or {}).get(x, math.nan if name in ("asin", "acos", "log10") else _INVALID)
        except OverflowError:
            return -math.inf if name == "sinh" and x < 0 else math.inf

    return rule


_log = _real("log", {0: -math.inf})


def _range_length(start: int, stop: int, step: int) -> int:
    return max(0, -((start - stop) // step))


def _truncating_divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _factorial(n: int) -> int:
    return math.factorial(min(n, 70))  # From 66 on, n! is 0 modulo 2**64.


def _to_int(value: Any) -> int:
    if isinstance(value, str) and "_" in value:
        raise ValueError
    result = int(value)
    if result != wrap(result):
        raise OverflowError
    return result


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    if isinstance(a, int) and isinstance(b, int):
        return divmod(a, b)
    if isinstance(a, float) and isinstance(b, float):
        rest = math.fmod(a, b)
        rest += b if rest and (a < 0) != (b < 0) else 0
        return (a - rest) / b, rest
    quotient = float(math.floor(a / b))
    return quotient, a - quotient * b


_PLAIN = "sqrt exp expm1 sin cos tan asin acos atan sinh cosh tanh asinh acosh erf erfc fabs degrees radians"

ARITHMETIC: dict[str, Rule] = {
    **{name: _real(name) for name in _PLAIN.split()},
    **{name: getattr(math, name) for name in "atan2 copysign gcd modf frexp ldexp gamma lgamma".split()},
    **{name: getattr(cmath, name) for name in ("isnan", "isinf", "isfinite")},
    "log": lambda x, base=None: _log(x) if base is None else _divide(_log(x), _log(base)),
    "log10": _real("log10", {0: -math.inf}),
    "log1p": _real("log1p", {-1: -math.inf}),
    "atanh": _real("atanh", {1: math.inf, -1: -math.inf}),
    "sub": operator.sub,
    "neg": operator.neg,
    "div": _divide,
    "floordiv": _floor_divide,
    "remainder": _remainder,
    "fmod": _fmod,
    "mathremainder": math.remainder,
    "divmod": _divmod,
    "pow": _power,
    "floor": lambda x: _to_int(math.floor(x)),
    "ceil": lambda x: _to_int(math.ceil(x)),
    "round": lambda x: math.copysign(round(x), x) if math.isfinite(x) else x,
    "factorial": _factorial,
    "angle": cmath.phase,
    "polar": cmath.rect,
    "__and__": operator.and_,
    "__or__": operator.or_,
    "__xor__": operator.xor,
    "__lshift__": lambda a, b: a << (b & 63),
    "__rshift__": lambda a, b: a >> (b & 63),
    "__round_to_zero_floordiv": _truncating_divide,
    "__range_length": _range_length,
    "__derive_index": lambda index, start, step: start + index * step,
    "Int": _to_int,
    "Float": float,
    "Complex": complex,
    "hex": hex,
    "oct": oct,
    "bin": bin,
}
