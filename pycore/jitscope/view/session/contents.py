"""The tree of a file that holds no graph, as rows for the page."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Final

from jitscope.analysis.checkpoint_totals import by_dtype, facts
from jitscope.analysis.outline import Block, outline
from jitscope.formats.tensors.tensor import Tensor
from jitscope.readers.checkpoint import Checkpoint
from jitscope.readers.tree import Entry, Tree

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.view.protocol.session import Advice, ContentRow, Contents

_MOST_ROWS: Final = 200_000
_MOST_PLAIN_VALUES: Final = 20_000


class ContentTree:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._root = model.tree if isinstance(model, Checkpoint) else Tree(model.state_dict()).root
        self.rows: list[ContentRow] = []
        self.entries: dict[int, Entry] = {}
        """By the position of their row."""
        self.tensors: dict[int, Tensor] = {}
        self._left_out = 0
        self._add_rows(outline(self._root, _MOST_PLAIN_VALUES, reads_scalars=False))

    def as_json(self) -> Contents:
        model, dtypes = self._model, by_dtype(self._root)
        contents: Contents = {
            "rows": self.rows,
            "tensors": sum([totals.tensors for totals in dtypes.values()]),
            "elements": sum([totals.elements for totals in dtypes.values()]),
            "bytes": sum([totals.nbytes for totals in dtypes.values()]),
            "advice": self._advice(),
        }
        notes = []
        if isinstance(model, Checkpoint):
            contents["facts"] = facts(model, dtypes)
            notes += [f"{model.part[0].upper()}{model.part[1:]}."] if model.part else []
        if self._left_out:
            notes.append(f"At least {self._left_out:,} entries have no row. Select what holds them to read them all.")
        return {**contents, "note": " ".join(notes)} if notes else contents

    def _advice(self) -> Advice:
        if isinstance(self._model, Checkpoint):
            return {"text": self._model.advice, "code": self._model.export_code}
        return {"text": "This file holds a module with no methods, and so no graph.", "code": ""}

    def _add_rows(self, top: Block) -> None:
        self._left_out += top.unlisted
        if not top.children or top.unlisted or isinstance(self._root.value, list):
            top.name = "value"  # A row of its own, to be selected.
            pending = [(top, "", 0)]
        else:
            pending = [(child, "", 0) for child in reversed(top.children)]
        while pending and len(self.rows) < _MOST_ROWS:
            block, prefix, depth = pending.pop()
            entry, path, position = block.entry, prefix + block.name, len(self.rows)
            row: ContentRow = {
                "path": path,
                "name": block.name,
                "depth": depth,
                "text": entry.text if entry else "",
                "bytes": block.nbytes,
            }
            if entry is not None and isinstance(tensor := entry.value, Tensor):
                self.tensors[position] = tensor
                key = json.dumps(["item", position])
                row["tensor"] = {"key": key, "name": path, "dtype": tensor.dtype, "shape": list(tensor.shape)}
                row["bytes"] = tensor.nbytes
            elif block.elements:
                row["elements"] = block.elements
            if entry is not None:
                self.entries[position] = entry
            if block.fold:
                row["fold"] = block.fold
            self.rows.append(row)
            self._left_out += block.unlisted * (block is not top)
            inner = prefix if block.is_run or block is top else f"{path}."
            pending += [(child, inner, depth + 1) for child in reversed(block.children)]
        self._left_out += len(pending)
