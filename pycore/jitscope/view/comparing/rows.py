"""The modules, tensors and values of both models as one tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Final

from jitscope.diff.report import MARKS, measures
from jitscope.diff.weights import WeightPair, movement

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.inventory import Module, Weight
    from jitscope.view.protocol.comparison import ChangeRow, Status

_COUNTED: Final = ("added", "removed", "changed")


def counts_text(counts: Counter[Status]) -> str:
    return " ".join([f"{mark(status)}{counts[status]:,}" for status in _COUNTED if counts[status]])


def mark(status: Status) -> str:
    return MARKS[status].replace("-", "\N{MINUS SIGN}")


def pair_status(pair: WeightPair) -> Status | None:
    return "changed" if pair.is_changed or pair.is_retyped or pair.problem else None


def pair_text(pair: WeightPair) -> str:
    types = pair.new.text if pair.old.text == pair.new.text else f"{pair.old.text} → {pair.new.text}"
    return ", ".join([text for text in (types, *measures([pair]), pair.problem and "not compared") if text])


class Entry:
    """Each side is None where its model lacks the thing."""

    def __init__(self, path: str, name: str, parent: Entry | None, status: Status | None = None) -> None:
        self.path = path
        self.name = name
        self.parent = parent
        self.status = status
        self.text = ""
        self.modules: tuple[Module | None, Module | None] = (None, None)
        self.weights: tuple[Weight | None, Weight | None] = (None, None)
        self.values: tuple[str | None, str | None] = (None, None)
        self.pair: WeightPair | None = None
        self.children: list[Entry] = []
        if parent is not None:
            parent.children.append(self)

    @property
    def is_tensor(self) -> bool:
        return self.weights != (None, None)

    @property
    def is_change(self) -> bool:
        """What lies in an added or a removed module is no change of its own."""
        return self.status in _COUNTED and not (self.parent and self.parent.status in ("added", "removed"))

    def walk(self) -> list[Entry]:
        found, pending = [], [self]
        while pending:
            found.append(pending.pop())
            pending += reversed(found[-1].children)
        return found


class ChangeTree:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._pairs = {pair.new: pair for pair in comparison.weights.pairs}
        self._olds = {new: old for old, new in comparison.matching.modules.items()}
        self._one_sided = {*comparison.weights.added, *comparison.weights.removed}
        self._renamed = {new for _, new in comparison.renamed_modules}
        self.by_path: dict[str, Entry] = {}
        self.of: dict[Module | Weight, Entry] = {}
        """For a module or a weight of either model."""
        self.root = self._add_modules(comparison.inventories[1].root, None, None)
        self._add_removed()
        for name, old, new in comparison.values:
            entry = self._entry(
                name, name, self.root, "added" if old is None else "removed" if new is None else "changed"
            )
            entry.values, entry.text = (old, new), " → ".join([text for text in (old, new) if text is not None])

    def _entry(self, path: str, name: str, parent: Entry | None, status: Status | None) -> Entry:
        path = f"-{path}" if status == "removed" else path
        while path in self.by_path:
            path += "'"
        entry = self.by_path[path] = Entry(path, name, parent, status)
        return entry

    def _add_modules(self, top: Module, parent: Entry | None, inherited: Status | None) -> Entry:
        added, edits = set(self._comparison.added_modules), self._comparison.structure.edits
        for module in top.walk():
            around = parent if module is top or module.parent is None else self.of[module.parent]
            old, status = self._olds.get(module), inherited
            if status is None and (module in added or (around is not None and around.status == "added")):
                status = "added"
            elif status is None:
                # A checkpoint's module has nothing to change but its tensors, which have rows of their own.
                is_edited = module in edits and self._comparison.programs is not None
                status = "changed" if is_edited else "renamed" if module in self._renamed else None
            entry = self.of[module] = self._entry(module.path, module.name, around, status)
            entry.modules = (module, None) if inherited else (old, module)
            entry.text = f"was {old.path or 'the root'}" if old and module in self._renamed else module.class_name
            if old is not None:
                self.of[old] = entry
            for name, weight in module.weights.items():
                self._add_weight(name, weight, entry, inherited or "added")
        return self.of[top]

    def _add_weight(self, name: str, weight: Weight, parent: Entry, alone: Status) -> None:
        if (pair := self._pairs.get(weight)) is not None:
            is_moved = pair.is_renamed and (
                parent.modules[0] is None or parent.modules[0].weights.get(name) is not pair.old
            )
            entry = self._entry(weight.name, name, parent, pair_status(pair) or ("renamed" if is_moved else None))
            entry.pair, entry.weights, entry.text = pair, (pair.old, pair.new), pair_text(pair)
            entry.text += f", was {pair.old.name}" if is_moved else ""
            self.of[pair.old] = self.of[weight] = entry
        elif weight in self._one_sided:
            entry = self.of[weight] = self._entry(weight.name, name, parent, alone)
            entry.weights, entry.text = (None, weight) if alone == "added" else (weight, None), weight.text

    def _add_removed(self) -> None:
        """Each stands after what came before it in the old model."""
        removed = set(self._comparison.removed_modules)
        for module in self._comparison.inventories[0].root.walk():
            owner = self._comparison.structure.owner(module)
            if owner is None:
                continue
            parent, before = self.of[owner], None
            for name, weight in module.weights.items():
                if weight not in self.of:
                    self._add_weight(name, weight, parent, "removed")
            for child in module.children.values():
                if child in removed:
                    self._add_modules(child, parent, "removed")
                    place = parent.children.index(before) + 1 if before and before.parent is parent else 0
                    parent.children.insert(place, parent.children.pop())
                before = self.of.get(child, before)

    def rows(self) -> list[ChangeRow]:
        """Without the root."""
        entries = self.root.walk()
        counts: dict[Entry, Counter[Status]] = {entry: Counter() for entry in entries}
        pairs: dict[Entry, list[WeightPair]] = {entry: [] for entry in entries}
        for entry in reversed(entries):
            pairs[entry] += [entry.pair] if entry.pair and entry.pair.difference else []
            if entry.parent is not None:
                counts[entry.parent].update(counts[entry])
                counts[entry.parent].update([entry.status] if entry.is_change and entry.status else [])
                pairs[entry.parent] += pairs[entry]
        depths, rows = {self.root: -1}, []
        for entry in entries[1:]:
            depth = depths[entry] = depths[entry.parent or self.root] + 1
            row: ChangeRow = {"path": entry.path, "name": entry.name, "depth": depth, "text": entry.text, "bytes": 0}
            if entry.status:
                row["status"] = entry.status
            if counts[entry]:
                row["counts"] = counts_text(counts[entry])
            if (moved := rounded_movement(pairs[entry])) is not None:
                row["moved"] = moved
            rows.append(row)
        return rows


def rounded_movement(pairs: Iterable[WeightPair]) -> float | None:
    moved = movement(pairs)
    return None if moved is None else float(f"{moved:.3g}")
