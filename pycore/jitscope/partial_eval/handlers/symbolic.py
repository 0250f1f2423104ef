"""Scalar operators on symbolic sizes. An int is a `Formula`, a bool a `Condition` and a float a `Ratio`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any, Final

from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, Ratio
from jitscope.sizes import (
    Condition,
    Context,
    Formula,
    Integer,
    Truth,
    UnknownValueError,
    all_of,
    any_of,
    at_least,
    bounds,
    equal,
    maximum,
    minimum,
    negate,
)

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

_LARGEST_EXACT: Final = 2**20
"""Sizes times a float whose numerator and denominator are below this are not rounded."""
_HIGHEST_POWER: Final = 8


def is_symbolic(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any([isinstance(item, Formula | Condition | Ratio) for item in value])
    return isinstance(value, Formula | Condition | Ratio)


def evaluate(context: Context, node: Node, args: list[object]) -> object:
    """The result, as short as the requirements so far allow, or `UNKNOWN`."""
    name = (node.schema.name if node.schema else node.kind).partition("::")[2]
    result_type = node.outputs[0].type
    table = _TESTS if result_type is types.BOOL else _FLOATS if result_type is types.FLOAT else _INTEGERS
    if name not in table or result_type not in (types.BOOL, types.FLOAT, types.INT):
        return UNKNOWN
    try:
        result = table[name](*args)
    except (UnknownValueError, ZeroDivisionError):
        return UNKNOWN
    if isinstance(result, Condition):
        decided = context.decide(result)
        return result if decided is None else decided
    return context.simplify(result) if isinstance(result, Formula) else result


def _integer(value: object) -> Integer:
    if type(value) is int or isinstance(value, Formula):
        return value
    raise UnknownValueError


def _items(values: object) -> list[object]:
    if not isinstance(values, list | tuple):
        raise UnknownValueError
    return list(values)


def _integers(values: object) -> list[Integer]:
    return [_integer(value) for value in _items(values)]


def _truth(value: object) -> Truth:
    if isinstance(value, bool | Condition):
        return value
    return negate(equal(_fraction(value)[0], 0))


def _fraction(value: object) -> tuple[Integer, int]:
    if isinstance(value, Ratio):
        return value.numerator, value.denominator
    if type(value) is float and math.isfinite(value):
        top, bottom = value.as_integer_ratio()
        if abs(top) < _LARGEST_EXACT > bottom:
            return top, bottom
    return _integer(value), 1


def _exact(value: object) -> tuple[Integer, int]:
    """A quotient by 3 has been rounded, so it can be compared or floored but not computed with."""
    top, bottom = _fraction(value)
    if bottom & (bottom - 1):
        raise UnknownValueError
    return top, bottom


def _ratio(top: Integer, bottom: Integer) -> object:
    if not isinstance(bottom, int) or not 0 < abs(bottom) < _LARGEST_EXACT:
        raise UnknownValueError
    return top / bottom if isinstance(top, int) else Ratio(top if bottom > 0 else -top, abs(bottom))  # type: ignore[arg-type]


def _float_operator(combine: Callable[[Integer, int, Integer, int], tuple[Integer, Integer]]) -> Callable[..., object]:
    return lambda a, b: _ratio(*combine(*_exact(a), *_exact(b)))


def _difference(a: object, b: object) -> Integer:
    """A whole number with the sign of `a - b`."""
    (p, q), (r, s) = _fraction(a), _fraction(b)
    return p * s - r * q


def _equal(a: object, b: object) -> Truth:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all_of(*[_equal(x, y) for x, y in zip(a, b, strict=True)])
    if isinstance(a, Condition) or isinstance(b, Condition):
        return any_of(all_of(_truth(a), _truth(b)), all_of(negate(_truth(a)), negate(_truth(b))))
    return equal(_difference(a, b), 0)


def _floor(value: object) -> Integer:
    top, bottom = _fraction(value)
    return top // bottom


def _ceil(value: object) -> Integer:
    top, bottom = _fraction(value)
    return -(-top // bottom)


def _truncate(value: object) -> Integer:
    lowest = bounds(_fraction(value)[0])[0]
    if _fraction(value)[1] != 1 and (lowest is None or lowest < 0):
        raise UnknownValueError
    return _floor(value)


def _power(base: object, exponent: object) -> Integer:
    if type(exponent) is not int or not 0 <= exponent <= _HIGHEST_POWER:
        raise UnknownValueError
    return _product([_integer(base)] * exponent)


def _product(factors: list[Integer]) -> Integer:
    result: Integer = 1
    for factor in factors:
        result = result * factor
    return result


def _range_length(start: Integer, stop: Integer, step: Integer) -> Integer:
    if not isinstance(step, int):
        raise UnknownValueError
    return maximum(0, -((start - stop) // step))


def _on_integers(function: Callable[..., Integer]) -> Callable[..., object]:
    return lambda *args: function(*[_integer(arg) for arg in args])


def _extreme(pick: Callable[..., Integer]) -> Callable[..., object]:
    return lambda a, b=None: pick(*_integers(a if b is None else [a, b]))


_INTEGERS: Final[dict[str, Callable[..., Any]]] = {
    **{name: _on_integers(getattr(operator, name)) for name in ("add", "sub", "mul", "neg", "floordiv")},
    "remainder": _on_integers(operator.mod),
    "abs": _on_integers(lambda a: maximum(a, -a)),
    "__range_length": _on_integers(_range_length),
    "__derive_index": _on_integers(lambda index, start, step: start + index * step),
    "max": _extreme(maximum),
    "min": _extreme(minimum),
    "sum": lambda items: reduce(operator.add, _integers(items), 0),
    "pow": _power,
    "floor": _floor,
    "ceil": _ceil,
    "Int": _truncate,
}
_FLOATS: Final[dict[str, Callable[..., Any]]] = {
    "Float": lambda a: _ratio(*_fraction(a)),
    "add": _float_operator(lambda p, q, r, s: (p * s + r * q, q * s)),
    "sub": _float_operator(lambda p, q, r, s: (p * s - r * q, q * s)),
    "mul": _float_operator(lambda p, q, r, s: (p * r, q * s)),
    "div": _float_operator(lambda p, q, r, s: (p * s, q * r)),
}
_TESTS: Final[dict[str, Callable[..., Any]]] = {
    "eq": _equal,
    "ne": lambda a, b: negate(_equal(a, b)),
    "ge": lambda a, b: at_least(_difference(a, b), 0),
    "gt": lambda a, b: at_least(_difference(a, b), 1),
    "le": lambda a, b: at_least(_difference(b, a), 0),
    "lt": lambda a, b: at_least(_difference(b, a), 1),
    "Bool": _truth,
    "__not__": lambda a: negate(_truth(a)),
    "any": lambda items: any_of(*[_truth(item) for item in _items(items)]),
    "all": lambda items: all_of(*[_truth(item) for item in _items(items)]),
    "__and__": lambda a, b: all_of(_truth(a), _truth(b)),
    "__or__": lambda a, b: any_of(_truth(a), _truth(b)),
    "__contains__": lambda items, item: any_of(*[_equal(item, other) for other in _integers(items)]),
}
