"""Two open models. To the requests about one model it is the new one, drawn with what the old one had."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.diff import report
from jitscope.readers.audit.findings import audit
from jitscope.view.comparing import sides
from jitscope.view.comparing.picture import MergedPicture
from jitscope.view.comparing.rows import ChangeTree, Entry, pair_text
from jitscope.view.session.drawing import View, label_of
from jitscope.view.session.opened import OpenModel

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.programs import Program
    from jitscope.view.graph.picture import Picture
    from jitscope.view.protocol.comparison import ChangeDetails, ComparisonSummary, Stop
    from jitscope.view.protocol.session import Audit, FunctionEntry, Overview, ViewKey


class MergedView(View):
    picture: MergedPicture

    def __init__(self, comparison: Comparison, tree: ChangeTree, program: Program) -> None:
        self._merged = MergedPicture(comparison, tree, program, label_of(program.new.function))
        self.evaluation = program.new
        super().__init__(
            comparison.models[1],
            {"function": program.new.function.qualified_name, "exact": False, "inputs": None},
            None,
        )

    def _draw(self) -> Picture:
        return self._merged


class OpenComparison(OpenModel):
    def __init__(self, comparison: Comparison, names: tuple[str, str]) -> None:
        super().__init__(comparison.models[1], f"{names[0]} → {names[1]}")
        self.comparison = comparison
        self.names = names
        self._program = next(iter(comparison.programs.compared), None) if comparison.programs else None
        self.entry = self._program.new.function if self._program else None

    @cached_property
    def tree(self) -> ChangeTree:
        while self.comparison.weights.measure_next():
            pass
        return ChangeTree(self.comparison)

    @cached_property
    def merged(self) -> MergedView:
        """Of the main function. What changed in other methods is listed, and has no box."""
        if self._program is None:
            raise Error("these two files have no graphs to merge")
        return MergedView(self.comparison, self.tree, self._program)

    def overview(self) -> Overview:
        formats = dict.fromkeys([model.format for model in self.comparison.models])
        return {**super().overview(), "format": " → ".join(formats), "isComparison": True}

    def audit(self) -> Audit:
        """Either file may be the one that runs code."""
        both = [OpenModel(model, "").audit() for model in self.comparison.models]
        return {"summary": both[1]["summary"], "findings": both[0]["findings"] + both[1]["findings"]}

    def functions(self) -> list[FunctionEntry]:
        return (
            [{"name": self.entry.qualified_name, "label": label_of(self.entry), "section": "model"}]
            if self.entry
            else []
        )

    def view(self, key: ViewKey) -> View:
        return self.merged

    def summary(self) -> ComparisonSummary:
        rows, comparison = self.tree.rows(), self.comparison
        warnings = list(comparison.warnings)
        for name, model in zip(self.names, comparison.models, strict=True):
            found = audit(model)
            flagged = [f"{finding.name}: {finding.reason}" for finding in found.flagged[:5]]
            warnings += [f"{name}: {text}" for text in [*model.warnings[:5], *flagged]]
        return {
            "names": self.names,
            "facts": report.facts(comparison),
            "verdict": report.verdict(comparison),
            "renamings": [line[2:] for line in report.renamings(comparison)],
            "warnings": warnings,
            "rows": rows,
            "stops": self._stops(),
        }

    def row(self, path: str) -> Entry:
        if path not in self.tree.by_path:
            raise Error(f"neither model has anything named {path}")
        return self.tree.by_path[path]

    def of_box(self, id_: str) -> ChangeDetails:
        return sides.of_box(self.comparison, self.merged.picture, self.merged.box(id_))

    def _stops(self) -> list[Stop]:
        """The boxes that changed, then the changes that no box shows."""
        stops: list[Stop] = []
        shown: set[Entry] = set()
        if self._program is not None:
            picture, edits = self.merged.picture, self.comparison.structure.edits
            for box in picture.changes():
                entry, status = picture.entry(box), picture.status(box)
                assert status is not None
                moved = [each.pair for each in picture.tensors.get(box, ()) if each.pair and each.is_change]
                texts = [edit.text for edit in picture.edits.get(box, ())] if status == "changed" else []
                texts = texts or (report.measures(moved) if status == "changed" else [])
                text = ", ".join([each for each in texts if each]) or (pair_text(moved[0]) if moved else "")
                name = box.path if box.path and box.role not in ("input", "output") else box.title
                text = text or (box.subtitle if box.role == "module" else box.title if name != box.title else "")
                stops.append({"status": status, "name": name, "text": text, "path": entry.path, "box": box.id})
                shown.update([*picture.tensors_in(box), *([entry] if entry.status == status != "changed" else [])])
            shown.update([self.tree.of[module] for module in edits if picture.placed.issuperset(edits[module])])
        for entry in self.tree.root.walk():
            if entry.is_change and entry.status and entry not in shown:
                name = entry.path.removeprefix("-") if entry.status == "removed" else entry.path
                stops.append({"status": entry.status, "name": name or "(root)", "text": entry.text, "path": entry.path})
        return stops
