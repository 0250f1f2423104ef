"""Reads formulas and conditions in Python's syntax. Nothing is evaluated by Python."""

from __future__ import annotations

import ast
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
        case _:
            raise Error("use whole numbers, names, + - * // % **, min and max")
    if isinstance(result, int) and abs(result) > MAX_NUMBER:
        raise UnknownValueError
    return result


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
            sizes = [_size(operand, symbols) for operand in (left, *others)]
            return all_of(*[_COMPARISONS[type(sign)](sizes[at], sizes[at + 1]) for at, sign in enumerate(signs)])
    raise Error("use comparisons of sizes, with and, or, not and in")
