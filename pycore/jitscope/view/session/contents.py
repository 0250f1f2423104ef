"""The tree of a file that holds no graph, as rows for the page."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Final

from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.tensors.ties import first_tied
from jitscope.readers.checkpoint import Checkpoint
from jitscope.readers.tree import Entry, Tree

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.view.protocol.session import Advice, ContentRow, Contents

_MOST_ROWS: Final = 200_000
_MOST_PLAIN_CHILDREN: Final = 1000
"""A vocabulary or a loss history can have millions of plain values, which must not crowd out the tensors."""
_DEEPEST_NAME: Final = 16


class ContentTree:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._root = model.tree if isinstance(model, Checkpoint) else Tree(model.state_dict()).root
        self.rows: list[ContentRow] = []
        self.tensors: dict[int, Tensor] = {}
        """By the position of their row."""
        self._left_out = 0
        self._add_rows()
        self._add_up()

    def as_json(self) -> Contents:
        model = self._model
        tensors, elements, nbytes = self._root.totals
        advice: Advice = {"text": "This file holds a module with no methods, and so no graph.", "code": ""}
        if isinstance(model, Checkpoint):
            advice = {"text": model.advice, "code": model.export_code}
        contents: Contents = {
            "rows": self.rows,
            "tensors": tensors,
            "elements": elements,
            "bytes": nbytes,
            "advice": advice,
        }
        if self._left_out:
            contents["note"] = (
                f"The file is too long to list in full: at least {self._left_out:,} entries are left out."
            )
        return contents

    def _add_rows(self) -> None:
        root = self._root
        pending = self._children(root, "", 0) if root.count else [(root, "value", "value", 0)]
        while pending and len(self.rows) < _MOST_ROWS:
            entry, name, path, depth = pending.pop()
            row: ContentRow = {
                "path": path,
                "name": name,
                "depth": depth,
                "text": entry.text if entry else "",
                "bytes": 0,
            }
            if entry is not None and isinstance(tensor := entry.value, Tensor):
                self.tensors[len(self.rows)] = tensor
                key = json.dumps(["item", len(self.rows)])
                row["tensor"] = {"key": key, "name": path, "dtype": tensor.dtype, "shape": list(tensor.shape)}
            elif entry is not None:
                pending += self._children(entry, f"{path}.", depth + 1)
            self.rows.append(row)
        self._left_out += len(pending)

    def _children(self, parent: Entry, prefix: str, depth: int) -> list[tuple[Entry | None, str, str, int]]:
        """Last first. Neighbouring tensors whose dotted names start alike get a row above them, with no entry."""
        children = parent.children(0, _MOST_ROWS)
        self._left_out += parent.count - len(children)
        rows: list[tuple[Entry | None, str, str, int]] = []
        folders: list[str] = []
        plain = 0
        for child in children:
            plain += child.kind == "value"
            if child.kind == "value" and plain > _MOST_PLAIN_CHILDREN:
                self._left_out += 1
                continue
            *wanted, name = child.name.split(".", _DEEPEST_NAME) if child.kind == "tensor" else [child.name]
            for level, folder in enumerate(wanted):
                if folders[: level + 1] != wanted[: level + 1]:
                    rows.append((None, folder, prefix + ".".join(wanted[: level + 1]), depth + level))
            folders = wanted
            rows.append((child, name, prefix + child.name, depth + len(wanted)))
        return rows[::-1]

    def _add_up(self) -> None:
        """Tied weights count towards the rows above their first name only."""
        above: list[ContentRow] = []
        firsts = first_tied(self.tensors.values())
        counted = {position for index, position in enumerate(self.tensors) if firsts[index] == index}
        for position, row in enumerate(self.rows):
            del above[row["depth"] :]
            if (tensor := self.tensors.get(position)) is not None:
                row["bytes"] = tensor.nbytes
                for ancestor in above if position in counted else ():
                    ancestor["bytes"] += row["bytes"]
            above.append(row)
