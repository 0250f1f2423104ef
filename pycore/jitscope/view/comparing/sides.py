"""What the inspector says of both sides of a box, a module or a tensor."""

from __future__ import annotations

from bisect import bisect_left
from itertools import pairwise
from math import fsum, hypot, isfinite, sqrt
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.diff.report import percent
from jitscope.view.graph.arguments import operator_rows

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.inventory import Module, Weight
    from jitscope.diff.structure import Edit
    from jitscope.view.comparing.picture import MergedPicture
    from jitscope.view.comparing.rows import Entry
    from jitscope.view.graph.boxes import Box
    from jitscope.view.protocol.comparison import ChangeDetails, Sides, Status, TensorChange, TensorSides

_MOST_LISTED: Final = 60
_BINS: Final = 48
SAMPLE: Final = 65_536

Facts = dict[str, str]


def of_entry(comparison: Comparison, entry: Entry) -> ChangeDetails:
    module = entry.modules[1]
    edits = comparison.structure.edits.get(module, []) if module is not None else []
    if entry.values != (None, None):
        sides = _side_by_side(*[{} if text is None else {"Value": text} for text in entry.values])
    else:
        sides = _side_by_side(*[_module_facts(each) for each in entry.modules])
    tensors = [each for each in entry.walk() if each.is_tensor]
    title = entry.path.removeprefix("-") if entry.status == "removed" else entry.path
    return _details(title or "(root)", entry.status, edits, sides, tensors, entry)


def of_box(comparison: Comparison, picture: MergedPicture, box: Box) -> ChangeDetails:
    status, entry = picture.status(box), picture.entry(box)
    if box.role == "module":
        details = of_entry(comparison, entry)
        return {**details, "status": status} if status else details
    old = box if status == "removed" else picture.merged.olds.get(box)
    facts = [_box_facts(each) for each in (old, None if status == "removed" else box)]
    for side, module in zip(facts, entry.modules, strict=True):
        if side and module is not None and module.path:
            side.update({"Module": module.path, "Class": module.class_name})
    sides = _side_by_side(*facts) if box.children is None and (old or status == "added") else []
    title = f"{box.title} {box.subtitle}".strip()
    return _details(title, status, picture.edits.get(box, []), sides, picture.tensors_in(box), entry)


def _details(
    title: str, status: Status | None, edits: list[Edit], sides: list[Sides], tensors: list[Entry], within: Entry
) -> ChangeDetails:
    details: ChangeDetails = {
        "title": title,
        "edits": [{"status": edit.status, "text": edit.text} for edit in edits[:_MOST_LISTED]],
        "sides": sides,
        "tensors": [_tensor(entry, within) for entry in sorted(tensors, key=lambda e: not e.status)[:_MOST_LISTED]],
    }
    left = max(0, len(edits) - _MOST_LISTED) + max(0, len(tensors) - _MOST_LISTED)
    if left:
        details["note"] = f"And {left:,} more, which the parts inside list."
    return {**details, "status": status} if status else details


def _tensor(entry: Entry, within: Entry) -> TensorChange:
    weight, module = entry.weights[1] or entry.weights[0], within.modules[1] or within.modules[0]
    assert weight is not None
    name = entry.name if module is None else weight.name.removeprefix(f"{module.path}.")
    found: TensorChange = {"path": entry.path, "name": name, "text": entry.text}
    return {**found, "status": entry.status} if entry.status else found


def _side_by_side(old: Facts, new: Facts) -> list[Sides]:
    rows = [(label, old.get(label, ""), new.get(label, "")) for label in {**old, **new}]
    return [row for row in rows if row[1] or row[2]]


def _module_facts(module: Module | None) -> Facts:
    if module is None:
        return {}
    elements = sum([weight.tensor.numel for weight in module.below.values()])
    counts = {"Tensors": f"{len(module.below):,}", "Elements": f"{elements:,}"}
    return {"Module": module.path or "(root)", "Class": module.class_name, **counts}


def _box_facts(box: Box | None) -> Facts:
    if box is None:
        return {}
    facts = {"Operator": box.kind or box.role}
    if box.role == "operator" and box.node is not None and box.wired is not None:
        rows = operator_rows(box.node, box.wired.operands)
        facts.update({row.name or f"argument {number}": row.text for number, row in enumerate(rows, 1)})
    signals = box.wired.results if box.wired is not None else box.makes or box.reads[:1]
    facts["Result"] = ", ".join([signal.label for signal in signals[:4] if signal.label])
    return {**facts, "FLOPs": f"{box.flops:,}" if box.flops else ""}


def of_tensor(entry: Entry, most: int = SAMPLE) -> TensorSides:
    """The differences are of all values. The rest is of at most `most`."""
    found: TensorSides = {"facts": [], "sides": []}
    if entry.pair is not None and (difference := entry.pair.difference) is not None:
        found["facts"].append(("Largest difference", f"{difference.largest:.4g}"))
        if difference.relative is not None:
            found["facts"].append(("Relative difference", percent(difference.relative)))
        if difference.not_finite:
            found["facts"].append(("Not finite", f"{difference.not_finite:,} values"))
    try:
        samples = [[] if weight is None else _sample(weight, most) for weight in entry.weights]
    except Error as error:
        samples, found["note"] = [[], []], f"The values cannot be read: {error}."
    found["sides"] = _side_by_side(*[_tensor_facts(*side) for side in zip(entry.weights, samples, strict=True)])
    if "note" not in found and any([weight and weight.tensor.numel > most for weight in entry.weights]):
        found["note"] = f"The histograms and statistics come from a sample of {most:,} values."
    ends = [value for sample in samples for value in (*sample[:1], *sample[-1:])]
    if ends and 0 < max(ends) - min(ends) < float("inf"):
        low, high = min(ends), max(ends)
        edges = [low + (high - low) * (index / _BINS) for index in range(1, _BINS)]
        old, new = [_counts(sample, edges) for sample in samples]
        found["histograms"] = {"low": low, "high": high, "old": old, "new": new}
    return found


def _sample(weight: Weight, most: int) -> list[float]:
    values = [abs(value) if type(value) is complex else float(value) for value in weight.tensor.sample(most)]
    return sorted(filter(isfinite, values))


def _counts(values: list[float], edges: list[float]) -> list[int]:
    bounds = [0, *[bisect_left(values, edge) for edge in edges], len(values)]
    return [end - start for start, end in pairwise(bounds)] if values else []


def _tensor_facts(weight: Weight | None, values: list[float]) -> Facts:
    if weight is None:
        return {}
    facts = {"Name": weight.name, "Type": weight.text, "Role": "" if weight.role == "tensor" else weight.role}
    if len(values) == weight.tensor.numel == 1:
        return {**facts, "Value": f"{values[0]:.7g}"}
    if values:
        mean = fsum([value / len(values) for value in values])
        deviation = hypot(*[value - mean for value in values]) / sqrt(len(values))
        numbers = {"Minimum": values[0], "Maximum": values[-1], "Mean": mean, "Deviation": deviation}
        facts.update({label: f"{number:.4g}" for label, number in numbers.items()})
    return facts
