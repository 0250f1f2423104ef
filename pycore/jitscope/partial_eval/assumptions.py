"""Symbolic sizes across a branch: what each side may assume, what it requires, and how the two sides meet."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from jitscope.ir.abstract import AbstractTensor
from jitscope.partial_eval.domain.facts import DynamicFact, TensorFact, TupleFact
from jitscope.partial_eval.domain.values import UNSET, Dynamic
from jitscope.sizes import (
    Condition,
    Context,
    Formula,
    Integer,
    Requirement,
    Truth,
    UnknownValueError,
    all_of,
    any_of,
    equal,
    maximum,
    minimum,
    names_in,
    negate,
    substitute,
)
from jitscope.sizes.conditions import Within
from jitscope.sizes.formula import Operation, of_atom, terms_of

if TYPE_CHECKING:
    from jitscope.ir.abstract import Size

_LONGEST_PERIOD: Final = 128


def condition_of(value: object) -> Condition | None:
    return value.formula if type(value) is Dynamic and isinstance(value.formula, Condition) else None


@contextmanager
def assuming(context: Context, premise: Truth | None) -> Iterator[list[Requirement]]:
    """Afterwards the list holds what was required under the premise, and the context has forgotten it."""
    start, required = context.mark(), list[Requirement]()
    if premise is not None:
        context.require(premise, "")
    inner = context.mark()
    try:
        yield required
    finally:
        required += context.requirements[inner:]
        context.rollback(start)


def carry_over(context: Context, required: Sequence[Requirement], premise: Truth | None) -> None:
    """Requires each where the premise holds. With no premise the data decides, so the inputs must suit any side."""
    for condition, reason, place in required:
        if premise is None and condition.depends_on_data:
            continue
        context.place = place
        with suppress(UnknownValueError):
            context.require(condition if premise is None else any_of(negate(premise), condition), reason)


def holds_if(context: Context, premise: Truth, a: Size, b: Size) -> bool:
    """Whether the premise makes two sizes equal."""
    if a is None or b is None:
        return False
    with suppress(UnknownValueError), assuming(context, premise):
        return context.simplify(a) == context.simplify(b) or context.decide(equal(a, b)) is True
    return False


def either(context: Context, test: Condition, a: Size, b: Size) -> Size:
    """One formula for `a if test else b`, if there is one."""
    if a is None or b is None or a == b:
        return a if a == b else None
    with suppress(UnknownValueError):
        for size in (a, b, maximum(a, b), minimum(a, b)):
            if (size is a or holds_if(context, test, size, a)) and (
                size is b or holds_if(context, negate(test), size, b)
            ):
                return size
        if (rounded := _rounded_up(test, a, b)) is not None:
            return rounded
    if not test.depends_on_data:
        context.ask(test, "branches on a size")
    return None


def _rounded_up(test: Condition, a: Integer, b: Integer) -> Integer | None:
    """Finds `8*((n + 7)//8)` in `n + 8 - n % 8 if n % 8 else n`, the usual way to pad to a multiple.

    Formulas that are linear in one name and its quotients repeat with a period, so two periods prove them equal.
    """
    if not isinstance(test, Within) or len(test.symbols) != 1 or names_in(a) | names_in(b) != names_in(test):
        return None
    (only,), period = test.symbols, _period([test.subject, a, b])
    start = (only.lower or 0) + 1
    if period is None or only.upper is not None:
        return None
    if substitute(test.subject, {only.name: start}) != substitute(test.subject, {only.name: start + period}):
        return None
    for shifted in [substitute(size, {only.name: of_atom(only) - 1}) for size in (a, b)]:
        points = [{only.name: value} for value in range(start - 1, start + 2 * period)]
        if all([substitute(shifted, at) == substitute(a if substitute(test, at) is True else b, at) for at in points]):
            return shifted
    return None


def _period(sizes: list[Integer]) -> int | None:
    period = 1
    for monomial in [monomial for size in sizes for monomial in terms_of(size) if monomial]:
        atom = monomial[0]
        if len(monomial) > 1:
            return None
        if isinstance(atom, Operation):
            inner, divisor = _period([atom.operands[0]]), atom.operands[-1]
            if atom.operator != "//" or inner is None or not isinstance(divisor, int):
                return None
            period = math.lcm(period, inner * divisor)
    return period if period <= _LONGEST_PERIOD else None


def refine(context: Context, test: Condition, joined: object, a: object, b: object) -> object:
    """Puts back the sizes that the join of two facts lost, where one formula covers both sides."""
    if a is UNSET or b is UNSET:
        return joined
    if isinstance(joined, TupleFact) and isinstance(a, TupleFact) and isinstance(b, TupleFact):
        items = [refine(context, test, *each) for each in zip(joined.items, a.items, b.items, strict=True)]
        return TupleFact(joined.type, items)
    if isinstance(joined, TensorFact) and isinstance(a, TensorFact) and isinstance(b, TensorFact):
        first, second = a.current().shape, b.current().shape
        if first is None or second is None or first == second:
            return joined
        if len(first) != len(second):
            context.ask(test, "branches on a size")
            return joined
        info = AbstractTensor(
            joined.info.dtype, tuple([either(context, test, *pair) for pair in zip(first, second, strict=True)])
        )
        info.share_memory(joined.info)
        return replace(joined, info=info)
    x, y = [fact.formula if isinstance(fact, DynamicFact) else fact for fact in (a, b)]
    formula: object = None
    if isinstance(x, bool | Condition) and isinstance(y, bool | Condition):
        with suppress(UnknownValueError):
            formula = any_of(all_of(test, x), all_of(negate(test), y))
    elif isinstance(x, int | Formula) and isinstance(y, int | Formula) and Formula in (type(x), type(y)):
        formula = either(context, test, x, y)
    if not isinstance(formula, Formula | Condition):
        return joined
    return replace(joined, formula=formula) if isinstance(joined, DynamicFact) else DynamicFact(formula=formula)
