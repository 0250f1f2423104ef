"""Compares two models, and gives the result as data. `report.py` lays it out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

from jitscope.diagnostics import Error
from jitscope.diff.extras import changed_values
from jitscope.diff.inventory import Inventory, Module, Weight
from jitscope.diff.matching import Matching
from jitscope.diff.structure import Edit, Structure
from jitscope.diff.weights import Progress, WeightPair, Weights
from jitscope.ir.abstract import format_shape
from jitscope.model.modules import module_tree
from jitscope.nesting import deep_recursion

if TYPE_CHECKING:
    from jitscope.diff.programs import Interface, Programs
    from jitscope.model.model import Model

FORMAT_VERSION: Final = 1


class Comparison:
    """What `jitscope diff` shows. `str()` gives its text and `to_dict()` its JSON."""

    def __init__(
        self,
        old: Model,
        new: Model,
        inputs: Sequence[str] | None = None,
        *,
        function: str | None = None,
        progress: Progress | None = None,
        reads_values: bool = True,
    ) -> None:
        """Without `reads_values`, the caller must go through `weights.measure_next` before it asks for anything."""
        self.models = old, new
        self.inventories = Inventory(old), Inventory(new)
        self.programs: Programs | None = None
        """None unless both have a graph."""
        if old.entry is not None and new.entry is not None:
            from jitscope.diff.programs import Programs

            self.programs = Programs(old, new, function, inputs)
        elif inputs is not None or function is not None:
            raise Error(
                f"the {'old' if old.entry is None else 'new'} file holds no graph, so it has no function or inputs"
            )
        compared = self.programs.compared if self.programs else []
        for program in compared:
            for inventory, evaluation in zip(self.inventories, (program.old, program.new), strict=True):
                inventory.module("" if evaluation.module else program.name)
        self._is_same_form = bool(compared) and not compared[0].across_forms
        self.matching = Matching(*self.inventories)
        self.structure = Structure(self.matching)
        self.weights = Weights(*self.inventories, self.matching.weights, has_attributes=self._is_same_form)
        self._running: set[Module] = set()
        self._compare_shapes()
        with deep_recursion():
            self._compare_code()
        self.removed_modules, self.added_modules = [self._unmatched(side.root) for side in self.inventories]
        self.changed_modules = [module for module in self.inventories[1].root.walk() if module in self.structure.edits]
        self.values = changed_values(old, new)
        while reads_values and self.weights.measure_next(progress):
            pass

    @property
    def is_same(self) -> bool:
        """Whether nothing differs, and nothing was left uncompared."""
        weights = self.weights
        differs = [pair.is_changed or pair.is_retyped or pair.is_renamed for pair in weights.pairs]
        modules = self.added_modules or self.removed_modules or self.changed_modules
        return not (any(differs) or weights.added or weights.removed or modules or self.values or self.warnings)

    @cached_property
    def warnings(self) -> list[str]:
        """What could not be compared."""
        problems: dict[str, list[str]] = {}
        for pair in self.weights.pairs:
            if pair.problem:
                problems.setdefault(pair.problem, []).append(pair.new.name)
        return [*(self.programs.warnings if self.programs else [])] + [
            f"{names[0]}{f' and {len(names) - 1:,} more are' if names[1:] else ' is'} not compared: {problem}"
            for problem, names in problems.items()
        ]

    @cached_property
    def interfaces(self) -> list[Interface | None]:
        """Of the old and the new."""
        if self.programs is None or not self.programs.compared:
            return [None, None]
        from jitscope.diff.programs import interface

        main = self.programs.compared[0]
        return [interface(self.models[0], main.old), interface(self.models[1], main.new)]

    @cached_property
    def parameters(self) -> list[int]:
        return [tree.parameters if (tree := module_tree(model)) else 0 for model in self.models]

    @property
    def renamed_modules(self) -> list[tuple[Module, Module]]:
        """Those whose new path does not follow from their parent's."""
        matched = self.matching.modules
        return [
            (old, new)
            for old, new in matched.items()
            if old.path != new.path
            and (old.name != new.name or old.parent is None or matched.get(old.parent) is not new.parent)
        ]

    def __str__(self) -> str:
        from jitscope.diff.report import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return str(self)

    def to_dict(self) -> dict[str, Any]:
        weights, edits = self.weights, self.structure.edits
        return {
            "version": FORMAT_VERSION,
            "same": self.is_same,
            "old": self._side(0),
            "new": self._side(1),
            "tensors": {
                "added": [weight.name for weight in weights.added],
                "removed": [weight.name for weight in weights.removed],
                "renamed": [[pair.old.name, pair.new.name] for pair in weights.pairs if pair.is_renamed],
                "changed": [_changed(pair) for pair in weights.pairs if pair.is_changed],
                "retyped": [_described(pair) for pair in weights.pairs if pair.is_retyped],
                "not_compared": [pair.new.name for pair in weights.pairs if pair.problem],
                "equal": sum([not (pair.is_changed or pair.problem) for pair in weights.pairs]),
            },
            "modules": {
                "added": [module.path for module in self.added_modules],
                "removed": [module.path for module in self.removed_modules],
                "changed": [module.path for module in self.changed_modules],
                "renamed": [[old.path, new.path] for old, new in self.renamed_modules],
                "edits": {
                    module.path: [{"status": edit.status, "text": edit.text} for edit in edits[module]]
                    for module in self.changed_modules
                },
                "code_compared": bool(self.programs and self.programs.compared),
            },
            "values": [change._asdict() for change in self.values],
            "warnings": self.warnings,
        }

    def _side(self, side: int) -> dict[str, Any]:
        found = self.interfaces[side]
        described = dict.fromkeys(("signature", "inputs", "flops")) if found is None else found._asdict()
        return {"format": self.models[side].format, "parameters": self.parameters[side], **described}

    def _compare_shapes(self) -> None:
        one_sided = {*self.weights.added, *self.weights.removed}
        for old, new in self.matching.modules.items():
            for name, weight in old.weights.items():
                partner = self.matching.weights.get(weight)
                if weight in one_sided:
                    self.structure.note(new, Edit("removed", f"{name} {weight.text}"))
                elif partner is not None and partner.tensor.shape != weight.tensor.shape:
                    shapes = format_shape(weight.tensor.shape), format_shape(partner.tensor.shape)
                    self.structure.note(new, Edit("changed", f"{name} {shapes[0]} → {shapes[1]}"))
            for name, weight in new.weights.items():
                if weight in one_sided:
                    self.structure.note(new, Edit("added", f"{name} {weight.text}"))

    def _compare_code(self) -> None:
        if self.programs is None:
            return
        from jitscope.diff.spelling import respell
        from jitscope.diff.steps import StepReader

        for program in self.programs.compared:
            old, new = [
                respell(
                    StepReader(
                        evaluation, inventory, "" if evaluation.module else program.name, unrolls=program.across_forms
                    ).steps,
                    across_forms=program.across_forms,
                )
                for evaluation, inventory in zip((program.old, program.new), self.inventories, strict=True)
            ]
            self._running.update([step.module for steps in (old, new) for step in steps])
            self.structure.compare(old, new)
        root = self.structure.owner(self.inventories[1].root)
        assert root is not None
        for name in self.programs.removed:
            self.structure.note(root, Edit("removed", f"def {name}"))
        for name in self.programs.added:
            self.structure.note(root, Edit("added", f"def {name}"))

    def _unmatched(self, root: Module) -> list[Module]:
        """The outermost modules that the other side lacks. Not every kind of file keeps those that do nothing."""
        one_sided: set[Weight] = {*self.weights.added, *self.weights.removed}
        found, pending = [], [root]
        while pending:
            module = pending.pop()
            if self.structure.owner(module) is not None:
                pending += reversed(module.children.values())
            elif self._is_same_form or any(
                [each in self._running or not one_sided.isdisjoint(each.weights.values()) for each in module.walk()]
            ):
                found.append(module)
        return found


def _described(pair: WeightPair) -> dict[str, Any]:
    return {"name": pair.new.name, "role": pair.role, "old": pair.old.text, "new": pair.new.text}


def _changed(pair: WeightPair) -> dict[str, Any]:
    found = pair.difference
    return {
        **_described(pair),
        "max_difference": found and found.largest,
        "relative_difference": found and found.relative,
        "not_finite": found.not_finite if found else 0,
    }
