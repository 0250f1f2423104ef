"""The FLOPs of an evaluation, in all and by module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.operators.rules.size_arithmetic import total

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
            self.gaps.append("operators whose input shapes are not known")

    @property
    def total(self) -> int:
        return self.by_module.get("", 0)
