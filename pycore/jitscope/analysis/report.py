"""Lays a summary out as paragraphs and tables, for a terminal or a plain string."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, NamedTuple

from jitscope.analysis.memory import LEFT_OUT
from jitscope.diagnostics import shorten
from jitscope.ir.abstract import format_shape
from jitscope.model.modules import FROZEN_NOTE, is_frozen
from jitscope.readers.checkpoint import Checkpoint

if TYPE_CHECKING:
    from jitscope.model.model import Model

_MOST_SHAPES: Final = 3
_MOST_FLAGGED: Final = 20
_LONGEST_RESULT: Final = 1000
_LONGEST_CELL: Final = 120


class Table(NamedTuple):
    """The columns from `first_number` on are aligned to the right."""

    columns: list[str]
    rows: list[list[str]]
    first_number: int


class Section(NamedTuple):
    title: str
    body: list[str] | Table


def build_report(summary: dict[str, Any], model: Model, depth: int | None = None) -> list[Section]:
    """`summary` is `Summary.for_report()`. Text from the file comes out with its control characters escaped."""
    sections = [Section("Format", [summary["format"]])]
    if isinstance(model, Checkpoint):
        from jitscope.analysis.checkpoint_report import COLUMNS, checkpoint_report

        rows, paragraphs = checkpoint_report(model, depth)
        sections += [Section("", Table(COLUMNS, rows, 2)), *[Section(*paragraph) for paragraph in paragraphs]]
    else:
        sections.append(Section("Methods", summary["methods"] or ["none"]))
        if summary["function"] is not None:
            sections += [_inputs(summary), Section("Outputs", [shorten(summary["result"] or "none", _LONGEST_RESULT)])]
        if summary["modules"]:
            sections.append(Section("", _module_table(summary, depth)))
        sections += _totals(summary, model) + _memory(summary["memory"])
    flagged = summary["safety"]["flagged"]
    findings = [f"{finding['name']}: {finding['reason']}" for finding in flagged[:_MOST_FLAGGED]]
    findings += [f"and {len(flagged) - _MOST_FLAGGED:,} more"] if len(flagged) > _MOST_FLAGGED else []
    sections.append(Section("Safety", [summary["safety"]["verdict"], *findings]))
    return [escaped(section) for section in sections]


def as_text(sections: list[Section]) -> str:
    width = max([len(section.title) for section in sections]) + 2
    lines: list[str] = []
    for title, body in sections:
        if isinstance(body, Table):
            lines += ["", *_table_lines(body), ""]
        else:
            lines += [f"{'' if index else title:{width}}{line}" for index, line in enumerate(body)]
    return "\n".join(lines)


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"


def _escape(text: str) -> str:
    return text if text.isprintable() else "".join([c if c.isprintable() else repr(c)[1:-1] for c in text])


def escaped(section: Section) -> Section:
    title, body = section
    if isinstance(body, Table):
        rows = [[shorten(_escape(cell), _LONGEST_CELL) for cell in row] for row in body.rows]
        return Section(title, body._replace(rows=rows))
    return Section(title, [_escape(line) for line in body])


def _table_lines(table: Table) -> list[str]:
    widths = [max([len(row[index]) for row in (table.columns, *table.rows)]) for index in range(len(table.columns))]
    lines = []
    for row in (table.columns, ["-" * width for width in widths], *table.rows):
        cells = [
            cell.ljust(width) if index < table.first_number else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  ".join(cells).rstrip())
    return lines


def _inputs(summary: dict[str, Any]) -> Section:
    lines = [f"{given['name']}: {given['value']}" for given in summary["inputs"]]
    notes = {
        "recorded": "(as recorded in the file)",
        "none": "(give each with --input to see shapes and FLOPs; `jitscope signature` infers them)",
    }
    if lines and summary["inputs_from"] in notes:
        lines.append(notes[summary["inputs_from"]])
    return Section("Inputs", lines or ["none"])


def _named(holder: dict[str, Any]) -> list[Any]:
    """The output shapes, with the names of symbolic sizes if the file records them."""
    shapes: list[Any] = holder.get("symbolic_outputs", holder["outputs"])
    return shapes


def _runs(texts: list[str]) -> list[str]:
    """Writes each run of equal texts once, with its length."""
    runs: list[tuple[str, int]] = []
    for text in texts:
        if runs and runs[-1][0] == text:
            runs[-1] = (text, runs[-1][1] + 1)
        else:
            runs.append((text, 1))
    return [text if count == 1 else f"{text} x{count}" for text, count in runs]


def _shapes(shapes: list[list[int | None] | None]) -> str:
    return _few(_runs(["?" if shape is None else format_shape(shape) for shape in shapes]), " ")


def _few(texts: list[str], separator: str) -> str:
    return separator.join([*texts[:_MOST_SHAPES], "…"] if len(texts) > _MOST_SHAPES else texts)


def _module_table(summary: dict[str, Any], depth: int | None) -> Table:
    modules = summary["modules"]
    top = modules[0]["path"]
    returned: dict[str, list[str]] = {}
    for call in summary["calls"]:
        if call["outputs"]:
            returned.setdefault(call["module"], []).append(_shapes(_named(call)))
    returned[top] = [_shapes(_named(summary))]
    peaks = summary["memory"]["by_module"] if summary["memory"] and not summary["memory"]["gaps"] else {}
    rows = []
    for module in modules:
        path = module["path"]
        if depth is not None and path != top and path.count(".") - (top.count(".") if top else -1) > depth:
            continue
        calls = returned.get(path, [])
        output = _few(list(dict.fromkeys(calls)), "; ") + (f" ({len(calls)} calls)" if len(calls) > 1 else "")
        is_tied = any([tensor["tied_to"] and tensor["role"] != "attribute" for tensor in module["tensors"]])
        size = module["parameter_bytes"] + module["buffer_bytes"]
        rows.append(
            [
                path or "(root)",
                module["class"],
                output if module["same_as"] is None else f"same as {module['same_as'] or '(root)'}",
                " ".join(filter(None, ["(tied)" * is_tied, _count(module["parameters"])])),
                _count(module["buffers"]),
                format_bytes(size) if size else "",
                _flops(module["flops"], module["flops_complete"] or summary["function"] is None),
            ]
        )
        rows[-1] += [format_bytes(peaks[path]) if path in peaks else ""] * bool(peaks)
    columns = ["Module", "Class", "Output", "Parameters", "Buffers", "Bytes", "FLOPs"]
    return Table(columns + ["Peak memory"] * bool(peaks), rows, 3)


def _count(number: int) -> str:
    return f"{number:,}" if number else ""


def _flops(count: int, is_complete: bool) -> str:
    return _count(count) if is_complete else f"{count:,} ?" if count else "?"


def _totals(summary: dict[str, Any], model: Model) -> list[Section]:
    notes = {"parameters": [FROZEN_NOTE]} if summary["parameters"] and is_frozen(model) else {}
    sections = [
        Section(
            name.capitalize(),
            [f"{summary[name]:,} ({format_bytes(summary[f'{name[:-1]}_bytes'])})", *notes.get(name, [])],
        )
        for name in ("parameters", "buffers", "constants")
        if summary[name] or name == "parameters"
    ]
    flops, gaps = summary["flops"], summary["flops_gaps"]
    headline = f"{flops:,}" if not gaps else f"{flops:,}, inexact because of:" if flops else "unknown because of:"
    return [*sections, Section("FLOPs", [headline, *[f"- {gap}" for gap in gaps]])]


def _memory(memory: dict[str, Any] | None) -> list[Section]:
    if memory is None or (largest := memory["largest"]) is None:
        return []
    peak = f"{'at least ' * bool(memory['gaps'])}{format_bytes(memory['peak_bytes'])}"
    lines = [
        f"{peak} of live activations at the peak, in {memory['peak_module'] or '(root)'}",
        f"largest tensor: {largest['tensor']} ({format_bytes(largest['bytes'])}), from {largest['from']}",
        f"left out: {'; '.join([LEFT_OUT, *memory['gaps']])}",
    ]
    return [Section("Memory", lines)]
