"""Symbolic sizes: canonical integer formulas over names, conditions on them, and what a run has required so far.

Whatever would pass the limits in `formula.py` raises `UnknownValueError`, and so does the truth value of a formula
or a condition.
"""

from jitscope.sizes.arithmetic import maximum, minimum
from jitscope.sizes.conditions import (
    Condition,
    Truth,
    all_of,
    any_of,
    at_least,
    equal,
    names_in,
    negate,
    substitute,
    symbols_in,
    unequal,
)
from jitscope.sizes.context import NO_CONTEXT, Context, Requirement
from jitscope.sizes.formula import MAX_NUMBER, Formula, Integer, Symbol, UnknownValueError, symbol
from jitscope.sizes.intervals import bounds
from jitscope.sizes.parser import parse, parse_condition

__all__ = [
    "MAX_NUMBER",
    "NO_CONTEXT",
    "Condition",
    "Context",
    "Formula",
    "Integer",
    "Requirement",
    "Symbol",
    "Truth",
    "UnknownValueError",
    "all_of",
    "any_of",
    "at_least",
    "bounds",
    "equal",
    "maximum",
    "minimum",
    "names_in",
    "negate",
    "parse",
    "parse_condition",
    "substitute",
    "symbol",
    "symbols_in",
    "unequal",
]
