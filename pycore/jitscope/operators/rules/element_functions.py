"""What pointwise operators do to one element: on numbers, and on the formulas of a trace's size arithmetic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

from jitscope.ir.abstract import Element, Ratio, Size, UnknownValueError
from jitscope.operators.rules.requirements import decided, holds, require
from jitscope.operators.rules.size_arithmetic import Test, differs, divided, equals, exceeds, reaches, times
from jitscope.operators.rules.support import known
from jitscope.sizes import Context, Formula, Integer, maximum, minimum

Compute: TypeAlias = Callable[..., Any]

_LARGEST_FACTOR: Final = 2**10
"""A float that needs a larger numerator or denominator would soon make a product inexact."""


def _whole(value: float) -> float:
    """For results that are exact only on small whole numbers."""
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 2**22):
        raise UnknownValueError
    return value


def truncated(a: float, b: float) -> float:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return math.trunc(_whole(a) / _whole(b))


def floored(a: float, b: float) -> float:
    return _whole(a) // _whole(b)


def floored_remainder(a: float, b: float) -> float:
    return _whole(a) % _whole(b)


def truncated_remainder(a: float, b: float) -> float:
    return a - b * truncated(a, b)


def raised(base: float, exponent: float) -> float | None:
    if exponent == 0.5:
        return root(base)
    return _whole(_whole(base) ** int(exponent)) if exponent in range(64) else None


def root(value: float) -> float | None:
    """PyTorch's square root may be off in its last bit, but not for a perfect square."""
    return _whole(math.sqrt(_whole(value))) if value >= 0 else None


def squared(value: float) -> float:
    return value * value


def rectified(value: float) -> float:
    return max(value, 0)


def subtracted_from(a: float, b: float) -> float:
    return b - a


def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class _Fraction(NamedTuple):
    top: Integer
    bottom: int = 1


def _fraction(value: Element) -> _Fraction:
    if isinstance(value, Ratio):
        return _Fraction(value.numerator, value.denominator)
    if not isinstance(value, float):
        return _Fraction(known(value))
    if math.isfinite(value):
        top, bottom = value.as_integer_ratio()
        if (bottom == 1 and abs(top) < 2**22) or max(abs(top), bottom) <= _LARGEST_FACTOR:
            return _Fraction(top, bottom)
    raise UnknownValueError


def as_integer(value: Element) -> Size:
    """The element as a size, if it is a whole number."""
    if isinstance(value, Ratio):
        return value.numerator if value.denominator == 1 else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return value


def toward_zero(numerator: Integer, denominator: Integer) -> Integer:
    """For a positive denominator."""
    return maximum(numerator, 0) // denominator - maximum(-numerator, 0) // denominator


def scaled_size(size: Size, scale: float) -> Size:
    """`int(size * scale)` in double precision. Of a formula, only where no rounding can come into it."""
    if size is None or not math.isfinite(scale):
        return None
    if isinstance(size, int):
        return int(size * scale) if abs(size * scale) < 2**63 else None
    top, bottom = float(scale).as_integer_ratio()
    return divided(times(size, top), bottom) if 0 <= top < 2**20 else None


_ROUNDINGS: Final[dict[Compute, Callable[[Integer, int], Integer]]] = {
    math.floor: operator.floordiv,
    math.ceil: lambda top, bottom: -(-top // bottom),
    math.trunc: toward_zero,
}
_SCALING: Final[dict[Compute, Callable[..., Integer]]] = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.neg: operator.neg,
    subtracted_from: lambda a, b: b - a,
    abs: lambda a: maximum(a, -a),
    rectified: lambda a: maximum(a, 0),
    max: maximum,
    min: minimum,
    clamped: lambda a, low, high: minimum(maximum(a, low), high),
}
"""Functions whose result is multiplied by a positive number if all their operands are."""
_TESTS: Final[dict[Compute, Callable[[Size, Size], Test]]] = {
    operator.eq: equals,
    operator.ne: differs,
    operator.ge: reaches,
    operator.gt: exceeds,
    operator.le: lambda a, b: reaches(b, a),
    operator.lt: lambda a, b: exceeds(b, a),
}


def on_formulas(context: Context, compute: Compute, operands: Sequence[Element]) -> Element:
    """The function of elements, some of which are formulas or ratios. It gives up where that is not exact."""
    fractions = [_fraction(operand) for operand in operands]
    if compute in _ROUNDINGS:
        return _ROUNDINGS[compute](*fractions[0])
    bottom = math.lcm(*[fraction.bottom for fraction in fractions])
    if bottom.bit_count() > 1:
        return None  # A third has been rounded, which matters to anything but a rounding to a whole number.
    tops = [fraction.top * (bottom // fraction.bottom) for fraction in fractions]
    if compute in _TESTS:
        return decided(context, _TESTS[compute](*tops), "compares sizes")
    if compute in _SCALING:
        return _ratio(_SCALING[compute](*tops), bottom)
    if compute in (operator.mul, squared):
        return _ratio(tops[0] * tops[-1], bottom * bottom)
    if compute is operator.truediv and isinstance(tops[1], int) and tops[1] > 0:
        return _ratio(tops[0], tops[1])
    if compute is raised and bottom == 1 and isinstance(tops[0], Formula) and isinstance(tops[1], int):
        return tops[0] ** tops[1]
    if compute in (floored, floored_remainder, truncated, truncated_remainder):
        a, b = tops
        if isinstance(operands[1], Formula):
            require(context, differs(b, 0), "expects a divisor that is not 0, got {}", b)
        if not holds(context, reaches(b, 1)):
            return None
        quotient = a // b if compute in (floored, floored_remainder) else toward_zero(a, b)
        return quotient if compute in (floored, truncated) else _ratio(a - b * quotient, bottom)
    return None


def _ratio(top: Integer, bottom: int) -> Element:
    if isinstance(top, int):
        return top if bottom == 1 else top / bottom
    common = math.gcd(bottom, *top.terms.values())
    top, bottom = top // common, bottom // common
    assert isinstance(top, Formula)
    return top if bottom == 1 else Ratio(top, bottom) if bottom <= _LARGEST_FACTOR**2 else None
