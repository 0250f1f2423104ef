"""The rows and lines of `summary` for a file that holds no graph. `report.py` lays them out."""

from __future__ import annotations

from typing import Final, NamedTuple

from jitscope.analysis.checkpoint_totals import by_dtype, facts, totals_text
from jitscope.analysis.outline import Block, outline
from jitscope.analysis.report import format_bytes
from jitscope.formats.tensors.ties import Totals
from jitscope.readers.checkpoint import Checkpoint

COLUMNS: Final = ["Name", "Holds", "Values", "Bytes"]
_MOST_CHILDREN: Final = 5000
_MOST_ROWS: Final = 50_000
_LONGEST_VALUE: Final = 80


class CheckpointReport(NamedTuple):
    rows: list[list[str]]
    paragraphs: list[tuple[str, list[str]]]


def checkpoint_report(model: Checkpoint, depth: int | None) -> CheckpointReport:
    """`depth` counts the parts of a dotted name."""
    table = _Table(max(depth, 1) if depth is not None else None)
    table.fill(outline(model.tree, 0, reads_scalars=True))
    dtypes = by_dtype(model.tree)
    total = Totals(*[sum([totals[field] for totals in dtypes.values()]) for field in range(3)])
    lines = facts(model, dtypes)
    paragraphs = [(label, [text]) for label, text in lines[: len(lines) - len(dtypes)]]
    paragraphs.append(("Total", [totals_text(total), *[f"  {a}: {b}" for a, b in lines[len(lines) - len(dtypes) :]]]))
    if table.is_cut:
        paragraphs.append(("Values", ["Long ones are cut above. --json gives each of them whole."]))
    code = model.local_export_code
    paragraphs.append(("No graph", [model.advice_for(code), *[f"  {line}" for line in code.splitlines()]]))
    return CheckpointReport(table.rows, paragraphs)


class _Table:
    def __init__(self, depth: int | None) -> None:
        self._depth = depth
        self.rows: list[list[str]] = []
        self.is_cut = False

    def fill(self, top: Block) -> None:
        pending = self._below(top, "", 0, 0) if top.children else [(top, "(root)", 0, 0)]
        while pending and len(self.rows) < _MOST_ROWS:
            block, name, level, indent = pending.pop()
            if block is None:
                self.rows.append(["  " * indent + name, "", "", ""])
                continue
            while block.entry is None and not block.fold and len(block.children) == 1 and self._opens(level):
                (block,) = block.children
                name, level = f"{name}.{block.name}", level + 1
            if block.fold and (block.is_run or self._opens(level)):
                first = block.children[0]
                sizes = f"each {first.elements:,}" if first.children else self._text(first)
                self._add(block, name + block.fold, indent, sizes)
                inner = name if block.is_run else f"{name}.{first.name}"
                pending += self._below(first, inner, level + (not block.is_run), indent + 1)
            else:
                self._add(block, name, indent, self._text(block))
                pending += self._below(block, name, level, indent + 1)
        self.rows += [["… and more", "", "", ""]] if pending else []

    def _opens(self, level: int) -> bool:
        return self._depth is None or level < self._depth

    def _below(self, block: Block, name: str, level: int, indent: int) -> list[tuple[Block | None, str, int, int]]:
        """Last first. Only the levels of one key repeat what comes before them, so each name is as the file has it."""
        if not block.children or not self._opens(level):
            return []
        if level and block.entry is not None and not block.nbytes and block.entry.text[:1] in "[(0123456789":
            self.is_cut |= block.entry.text[:1].isdigit()
            return []
        prefix = f"{name}." if block.entry is None else ""
        shown = block.children[:_MOST_CHILDREN]
        below: list[tuple[Block | None, str, int, int]] = [
            (child, prefix + child.name, level + 1, indent) for child in shown
        ]
        if more := len(block.children) - len(shown) + block.unlisted:
            below.append((None, f"… {more:,} more", level + 1, indent))
            self.is_cut = True
        return below[::-1]

    def _text(self, block: Block) -> str:
        if block.entry is None:
            return ""
        text, value = block.entry.text, block.entry.value
        if block.entry.kind == "value" and len(text) > _LONGEST_VALUE:
            self.is_cut = True
            count = f" ({len(value):,} characters)" if isinstance(value, str) else ""
            return f"{text[:_LONGEST_VALUE]}…{count}"
        return text + (f" = {block.value}" if block.value else "") + " (tied)" * block.is_tied

    def _add(self, block: Block, name: str, indent: int, text: str) -> None:
        sizes = [f"{block.elements:,}", format_bytes(block.nbytes)] if block.nbytes else ["", ""]
        self.rows.append(["  " * indent + name, text, *sizes])
