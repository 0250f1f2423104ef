"""Arithmetic and comparisons on sizes. An unknown operand gives `None`, and so does too large a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from jitscope.ir.abstract import MAX_NUMBER, Shape, Size, UnknownValueError, product
from jitscope.sizes import Integer, Truth, all_of, any_of, at_least, equal, maximum, minimum, negate

_T = TypeVar("_T")
Test: TypeAlias = Truth | None
"""`None` if it is about a size that is not known."""


def total(*sizes: Size) -> Size:
    result: Integer = 0
    try:
        for size in sizes:
            if size is None:
                return None
            result += size
    except UnknownValueError:
        return None
    return None if type(result) is int and abs(result) > MAX_NUMBER else result


def times(*sizes: Size) -> Size:
    return product(sizes)


def minus(a: Size, b: Size) -> Size:
    return a - b if type(a) is int and type(b) is int else total(a, times(b, -1))


def _on_formulas(function: Callable[[Integer, Integer], _T], a: Size, b: Size) -> _T | None:
    try:
        return None if a is None or b is None else function(a, b)
    except UnknownValueError:
        return None


def divided(size: Size, by: Size) -> Size:
    if type(size) is int and type(by) is int:
        return size // by if by else None
    return None if by == 0 else _on_formulas(lambda a, b: a // b, size, by)


def divided_up(size: Size, by: Size) -> Size:
    return minus(0, divided(minus(0, size), by))


def remainder(size: Size, by: Size) -> Size:
    return None if by == 0 else _on_formulas(lambda a, b: a % b, size, by)


def smaller(a: Size, b: Size) -> Size:
    return min(a, b) if type(a) is int and type(b) is int else _on_formulas(minimum, a, b)


def larger(a: Size, b: Size) -> Size:
    return max(a, b) if type(a) is int and type(b) is int else _on_formulas(maximum, a, b)


def equals(a: Size, b: Size) -> Test:
    if type(a) is int and type(b) is int:
        return a == b
    return _on_formulas(equal, a, b)


def differs(a: Size, b: Size) -> Test:
    return fails(equals(a, b))


def reaches(a: Size, b: Size) -> Test:
    """`a >= b`."""
    if type(a) is int and type(b) is int:
        return a >= b
    return _on_formulas(at_least, a, b)


def exceeds(a: Size, b: Size) -> Test:
    return fails(reaches(b, a))


def is_multiple(size: Size, of: Size) -> Test:
    if type(size) is int and type(of) is int and of:
        return size % of == 0
    return equals(remainder(size, of), 0)


def is_empty(shape: Shape | None) -> Test:
    return None if shape is None else either(*[equals(size, 0) for size in shape])


def fails(test: Test) -> Test:
    return not test if type(test) is bool else None if test is None else negate(test)


def either(*tests: Test) -> Test:
    if True in tests:
        return True
    undecided = [test for test in tests if test is not False and test is not None]
    return None if None in tests else any_of(*undecided) if undecided else False


def both(*tests: Test) -> Test:
    if False in tests:
        return False
    undecided = [test for test in tests if test is not True and test is not None]
    return None if None in tests else all_of(*undecided) if undecided else True
