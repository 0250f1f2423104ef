"""Makes what computes nothing take little room: chains of views, idle dropout and bookkeeping.

A fold is made after its boxes have their names, so an id less its folds is the id that the box has without them.
"""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from typing import TYPE_CHECKING, Final

from jitscope.ir import types
from jitscope.view.graph.boxes import Box
from jitscope.view.graph.formulas import find_formulas
from jitscope.view.graph.idle import is_idle_dropout, is_plain_operator, is_unchanged

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.view.graph.terms import Signal

_VIEWS: Final = frozenset(
    f"aten::{name}"
    for name in """view view_as _unsafe_view reshape reshape_as flatten unflatten squeeze unsqueeze permute transpose t
    numpy_T mT movedim moveaxis swapaxes swapdims expand expand_as broadcast_to slice select narrow split
    split_with_sizes chunk unbind""".split()
)
_MOST_NAMED: Final = 3


def fold(group: Box, boxes: list[Box], *, is_small: bool) -> list[Box]:
    """The boxes with folds in the place of some. A picture that `is_small` has room for all but idle dropout."""
    if group.role in ("if", "repeat"):
        return boxes
    if group.parameters and not is_small:
        for box in boxes:
            box.is_quiet = not _is_view(box) and _is_bookkeeping(box)
    readers = Counter([signal for box in boxes for signal in box.reads])
    readers.update([signal for signal in group.results() if signal is not None])
    size = len([box for box in boxes if box.holds])
    places: dict[Box, Box | None] = {}
    for text, members in [] if is_small else find_formulas(group, boxes, readers):
        if len(members) < size or group.call is None:
            places.update(dict.fromkeys(members))
            places[members[-1]] = _formula(text, members, group.path)
    for members in _rearrangements([box for box in boxes if box not in places], boxes, readers, is_small=is_small):
        is_idle = all([is_idle_dropout(box) for box in members])
        if (is_idle or len(members) > 1) and len(members) < size:
            places.update(dict.fromkeys(members))
            places[members[0]] = _idle(members, group.path) if is_idle else _views(members, group)
    for is_quiet, neighbours in groupby(boxes, lambda box: box.is_quiet and box not in places):
        if is_quiet and 1 < len(members := list(neighbours)) < size:
            places.update(dict.fromkeys(members))
            places[members[0]] = _bookkeeping(members, group.path)
    return [placed for box in boxes if (placed := places.get(box, box)) is not None] if places else boxes


def _rearrangements(free: list[Box], boxes: list[Box], readers: Counter[Signal], *, is_small: bool) -> list[list[Box]]:
    """Trees of views, each from one tensor. A tree stands where its root does, so it reads nothing made later."""
    made_at = {signal: index for index, box in enumerate(boxes) for signal in box.makes}
    position = {box: index for index, box in enumerate(boxes)}
    trees: list[list[Box]] = []
    tree_of: dict[Signal, list[Box]] = {}
    for box in free:
        if not (is_idle_dropout(box) or (not is_small and _is_view(box))):
            continue
        tree = tree_of.get(box.reads[0]) if box.reads and _is_private(box.reads[0], readers) else None
        if tree is None or any([made_at.get(signal, -1) >= position[tree[0]] for signal in box.reads[1:]]):
            tree = []
            trees.append(tree)
        tree.append(box)
        tree_of.update(dict.fromkeys(box.makes, tree))
    return trees


def _is_private(signal: Signal, readers: Counter[Signal]) -> bool:
    """The parts of a split whose number is not known share one edge."""
    return readers[signal] == 1 or (signal.value is not None and signal.value.type is types.TENSOR_LIST)


def _is_view(box: Box) -> bool:
    is_unpacking = box.kind == "prim::ListUnpack" and box.node and box.node.inputs[0].type is types.TENSOR_LIST
    return bool(box.kind in _VIEWS or is_unpacking or is_unchanged(box)) and is_plain_operator(box) and not box.weights


def _enclose(members: list[Box], title: str, subtitle: str, path: str) -> Box:
    box = Box("fold", title, path=path).enclose(members)
    box.name, box.subtitle = f"~{members[0].name}", subtitle
    return box


def _views(members: list[Box], group: Box) -> Box:
    telling = [box for box in members if box.kind in _VIEWS] or members
    names = list(dict.fromkeys([box.kind.partition("::")[2] for box in telling]))
    box = _enclose(
        members, ", ".join(names if len(names) <= _MOST_NAMED else [*names[:_MOST_NAMED], "…"]), "", group.path
    )
    named = [signal for signal in group.edge_names if signal in box.makes]
    box.makes = list(dict.fromkeys([*named, *box.makes]))  # Query, key and value leave in that order.
    box.category, box.is_quiet = "shape", True
    return box


def _idle(members: list[Box], path: str) -> Box:
    box = _enclose(members, "dropout", "does nothing here", path)
    box.category, box.is_quiet, box.is_on_edge = "data", True, True
    return box


def _bookkeeping(members: list[Box], path: str) -> Box:
    box = _enclose(members, "bookkeeping", "", path)
    box.category, box.is_quiet = "data", True
    return box


def _formula(text: str, members: list[Box], path: str) -> Box:
    box = _enclose(members, text, "", path)
    box.category, box.describe = "arithmetic", _list_weights
    return box


def _list_weights(formula: Box) -> None:
    for member in formula.children or ():
        if member.weights and member.describe is not None:
            member.describe(member)
            formula.rows = [*formula.rows, *[row for row in member.rows if row.tensor]]


def _is_bookkeeping(box: Box) -> bool:
    """Control flow, state or arithmetic that only counts, checks, or moves tensors from one container to another."""
    if box.node is None or not (box.role in ("if", "loop") or box.touches or box.node.role == "bookkeeping"):
        return False
    pending = [box]
    while pending:
        inner = pending.pop()
        if inner.parameters or (inner.role == "operator" and inner.node is not None and _is_work(inner.node)):
            return False
        pending += inner.children or ()
    return True


def _is_work(node: Node) -> bool:
    if node.is_unknown or node.kind in ("prim::RaiseException", "prim::Print") or "raises" in node.attributes:
        return True
    if node.schema is None:
        return node.is_state_access and any(["Tensor" in value.type.text for value in (*node.outputs, *node.inputs)])
    makes_tensors = any([result.type in (types.TENSOR, types.TENSOR_LIST) for result in node.schema.returns])
    return makes_tensors and node.kind not in _VIEWS
