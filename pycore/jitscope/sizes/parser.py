"""Reads formulas and conditions in Python's syntax. Nothing is evaluated by Python."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Final, TypeVar

from jitscope.diagnostics import Error, shorten
from jitscope.sizes.arithmetic import maximum, minimum
from jitscope.sizes.conditions import Truth, all_of, any_of, at_least, equal, negate, unequal
from jitscope.sizes.formula import MAX_DEGREE, MAX_NUMBER, Integer, UnknownValueError, symbol

_T = TypeVar("_T")
_MAX_TOKENS: Final = 600
"""Bounds the depth of the syntax tree, which Python builds by recursion in C."""
_MAX_TEXT: Final = 10_000
_ARITHMETIC: Final[dict[type[ast.AST], Callable[[Integer, Integer], Integer]]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_LARGEST_TERM: Final = 2**20
_DECIMALS: Final = 10**6
_ROUNDINGS: Final[dict[str, Callable[[Integer, int], Integer]]] = {
    "floor": operator.floordiv,
    "ceil": lambda top, bottom: -(-top // bottom),
    **dict.fromkeys(("int", "trunc"), lambda top, bottom: maximum(top, 0) // bottom - maximum(-top, 0) // bottom),
}
_COMPARISONS: Final[dict[type[ast.AST], Callable[[Integer, Integer], Truth]]] = {
    ast.Eq: equal,
    ast.NotEq: unequal,
    ast.GtE: at_least,
    ast.Gt: lambda a, b: at_least(a, b + 1),
    ast.LtE: lambda a, b: at_least(b, a),
    ast.Lt: lambda a, b: at_least(b, a + 1),
}


def parse(text: str, symbols: Mapping[str, Integer] | None = None) -> Integer:
    """A size, such as `2*(H - 1)//3`. A name that is not in `symbols` stands for a size of at least 1."""
    return _read(text, "size", lambda node: _size(node, symbols or {}))


def parse_condition(text: str, symbols: Mapping[str, Integer] | None = None) -> Truth:
    """A condition, such as `H % 32 == 0 and T <= 512`."""
    return _read(text, "condition on sizes", lambda node: _condition(node, symbols or {}))


def _read(text: str, what: str, build: Callable[[ast.expr], _T]) -> _T:
    if len(text) > _MAX_TEXT or len(re.findall(r"\w+|\S", text)) > _MAX_TOKENS:
        cause = "it is too long"
    elif stray := re.search(r"[^\w\s+\-*/%(),<>=!.]", text):
        cause = f"it holds {stray[0]!r}"
    else:
        try:
            return build(ast.parse(text.strip(), mode="eval").body)
        except (SyntaxError, MemoryError):  # The parser reports too deep a nesting as a lack of memory.
            cause = "it is not an expression"
        except ZeroDivisionError:
            cause = "it divides by zero"
        except UnknownValueError:
            cause = "it is too large"
        except Error as error:
            cause = str(error)
    raise Error(f"cannot read {shorten(text)!r} as a {what}: {cause}")


def _size(node: ast.expr, symbols: Mapping[str, Integer]) -> Integer:
    result: Integer
    match node:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            result = number
        case ast.Name(name):
            result = symbols[name] if name in symbols else symbol(name)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            result = _size(operand, symbols) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))):
            if exponent > MAX_DEGREE * 4:
                raise UnknownValueError
            result = _size(left, symbols) ** exponent
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            result = _ARITHMETIC[type(sign)](_size(left, symbols), _size(right, symbols))
        case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as operands, []):
            result = (minimum if name == "min" else maximum)(*[_size(operand, symbols) for operand in operands])
        case ast.Call(ast.Name(name), [operand], []) if name in _ROUNDINGS:
            result = _ROUNDINGS[name](*_fraction(operand, symbols))
        case _:
            raise Error("use whole numbers, names, + - * // % **, min and max")
    if isinstance(result, int) and abs(result) > MAX_NUMBER:
        raise UnknownValueError
    return result


def _fraction(node: ast.expr, symbols: Mapping[str, Integer]) -> tuple[Integer, int]:
    """A numerator and a positive denominator. Only the last step may round, so that it decides as floats do."""
    match node:
        case ast.Constant(float(number)) if math.isfinite(number):
            if abs(number) > _LARGEST_TERM or round(number * _DECIMALS) / _DECIMALS != number:
                raise Error("its result depends on how floats are rounded")
            common = math.gcd(round(number * _DECIMALS), _DECIMALS)
            return round(number * _DECIMALS) // common, _DECIMALS // common
        case ast.Call(ast.Name("float"), [operand], []):
            return _fraction(operand, symbols)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as sign, right):
            (a, b), (c, d) = _fraction(left, symbols), _fraction(right, symbols)
            if b.bit_count() > 1 or d.bit_count() > 1 or b * d > _LARGEST_TERM:
                raise Error("its result depends on how floats are rounded")
            if isinstance(sign, ast.Mult):
                return a * c, b * d
            if not isinstance(sign, ast.Div):
                return _ARITHMETIC[type(sign)](a * d, c * b), b * d
            if not isinstance(c, int) or not 0 < c <= _LARGEST_TERM:
                raise Error("use / only with a positive number")
            return a * d, b * c
    return _size(node, symbols), 1


def _compared(sign: ast.cmpop, left: tuple[Integer, int], right: tuple[Integer, int]) -> Truth:
    return _COMPARISONS[type(sign)](left[0] * right[1], right[0] * left[1])


def _condition(node: ast.expr, symbols: Mapping[str, Integer]) -> Truth:
    match node:
        case ast.Constant(bool(truth)):
            return truth
        case ast.UnaryOp(ast.Not(), operand):
            return negate(_condition(operand, symbols))
        case ast.BoolOp(kind, parts):
            return (all_of if isinstance(kind, ast.And) else any_of)(*[_condition(part, symbols) for part in parts])
        case ast.Compare(left, [ast.In()], [ast.Tuple(choices)]):
            return any_of(*[equal(_size(left, symbols), _size(choice, symbols)) for choice in choices])
        case ast.Compare(left, signs, others) if all([type(sign) in _COMPARISONS for sign in signs]):
            sides = [_fraction(operand, symbols) for operand in (left, *others)]
            return all_of(*[_compared(sign, sides[at], sides[at + 1]) for at, sign in enumerate(signs)])
    raise Error("use comparisons of sizes, with and, or, not and in")
