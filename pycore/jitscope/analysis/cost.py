"""The FLOPs of an evaluation, in all and by module."""

from __future__ import annotations

from fractions import Fraction
from math import prod
from typing import TYPE_CHECKING, TypeAlias

from jitscope.operators.rules.size_arithmetic import total
from jitscope.sizes import Integer, Symbol, substitute
from jitscope.sizes.formula import Atom, Operation, of_atom, terms_of

if TYPE_CHECKING:
    from jitscope.ir.abstract import Size
    from jitscope.partial_eval.evaluation import Evaluation


class Flops:
    def __init__(self, evaluation: Evaluation) -> None:
        own: dict[str, list[Size]] = {}
        for cost in evaluation.costs:
            own.setdefault(cost.path, []).append(cost.flops)
        lacking = {cost.path for cost in evaluation.costs if cost.gap}
        self.exact: dict[str, Size] = {}
        """By dotted path, submodules included. Symbolic sizes make these formulas."""
        self.incomplete: set[str] = set()
        """The paths whose FLOPs lack something."""
        self.gaps = list(dict.fromkeys([cost.gap for cost in evaluation.costs if cost.gap]))
        """What the total lacks, a sentence each."""
        self.has_gaps = bool(self.gaps)
        """Whether `exact` lacks something too."""
        self.by_module: dict[str, int] = {}
        """The part of `exact` that is a number."""
        for path, counts in own.items():
            numbers = [count for count in counts if isinstance(count, int)]
            is_whole = len(numbers) == len(counts)
            flops, enclosing = total(*counts), path
            while True:
                self.exact[enclosing] = total(self.exact.get(enclosing, 0), flops)
                self.by_module[enclosing] = self.by_module.get(enclosing, 0) + sum(numbers)
                if path in lacking or not is_whole:
                    self.incomplete.add(enclosing)
                if not enclosing:
                    break
                enclosing = enclosing.rpartition(".")[0]
        if self.incomplete and not self.gaps:
            self.gaps.append("operators whose sizes are names, not numbers")

    @property
    def total(self) -> int:
        return self.by_module.get("", 0)


_Growth: TypeAlias = dict[tuple[str, ...], Fraction]
"""A polynomial, from the names in each term to its coefficient."""


def leading_terms(flops: Integer, sizes: dict[str, int]) -> str:
    """`72,307·N·H·W`: the terms that matter at these sizes or that grow fastest, with rounding left out."""
    terms = {names: c for names, c in _growth(flops, sizes).items() if c > 0}
    share = {names: c * prod([sizes[name] for name in names]) for names, c in terms.items()}
    highest = max([len(names) for names in terms], default=0)
    kept = [names for names in terms if len(names) == highest or share[names] * 10 > sum(share.values())]
    texts = []
    for names in sorted(kept, key=lambda names: -share[names])[:3]:
        powers = [
            name + ("", "", "²", "³")[count] if (count := names.count(name)) < 4 else f"{name}^{count}"
            for name in sizes
            if name in names
        ]
        number = f"{round(terms[names]):,}" if terms[names] >= 100 else f"{float(terms[names]):.3g}"
        texts.append("·".join([number, *powers]))
    return " + ".join(texts)


def _growth(value: Integer, sizes: dict[str, int]) -> _Growth:
    found: _Growth = {}
    for monomial, c in terms_of(value).items():
        term: _Growth = {(): Fraction(c)}
        for atom in monomial:
            factor, before, term = _growth_of_atom(atom, sizes), term, {}
            for a, x in before.items():
                for b, y in factor.items():
                    names = tuple(sorted(a + b))
                    term[names] = term.get(names, Fraction()) + x * y
        for names, x in term.items():
            found[names] = found.get(names, Fraction()) + x
    return found


def _growth_of_atom(atom: Atom, sizes: dict[str, int]) -> _Growth:
    if isinstance(atom, Symbol):
        return {(atom.name,): Fraction(1)}
    assert isinstance(atom, Operation)
    now = substitute(of_atom(atom), sizes)
    if atom.operator == "//" and isinstance(divisor := atom.operands[1], int):
        return {names: c / divisor for names, c in _growth(atom.operands[0], sizes).items() if names}
    if atom.operator in ("min", "max"):
        return _growth(next(operand for operand in atom.operands if substitute(operand, sizes) == now), sizes)
    return {(): Fraction(now if isinstance(now, int) else 0)}
