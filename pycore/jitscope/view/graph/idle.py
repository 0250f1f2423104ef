"""Tells the operators that hand on their input as it is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.view.graph.terms import Constant, Term

if TYPE_CHECKING:
    from jitscope.view.graph.boxes import Box

_DROPOUTS: Final = frozenset(
    f"aten::{kind}dropout{ending}"
    for kind in ("", "feature_", "alpha_", "feature_alpha_", "native_")
    for ending in ("", "_")
)
_COPIES: Final = frozenset(["aten::contiguous", "aten::clone", "aten::alias"])
_CASTS: Final = frozenset(["aten::to", "aten::_to_copy"])


def arguments(box: Box) -> dict[str, Term]:
    """An operator's operands, by their names in its schema."""
    if box.node is None or box.node.schema is None or box.wired is None:
        return {}
    return {formal.name: term for formal, term in zip(box.node.schema.arguments, box.wired.operands, strict=False)}


def is_plain_operator(box: Box) -> bool:
    """It stands for no module of its own, and does not fail."""
    return box.role == "operator" and not box.subtitle and _runs(box)


def _runs(box: Box) -> bool:
    return box.node is not None and box.wired is not None and box.makes == box.wired.results


def is_idle_dropout(box: Box) -> bool:
    if box.kind not in _DROPOUTS or box.weights or not _runs(box):
        return False
    given = arguments(box)
    return any([isinstance(term, Constant) and term.value == 0 for term in (given.get("train"), given.get("p"))])


def is_unchanged(box: Box) -> bool:
    """A copy, or a cast to the dtype that the tensor has and to no named device."""
    if box.kind not in _CASTS or box.node is None:
        return box.kind in _COPIES
    given, dtype = arguments(box), box.node.inputs[0].dtype
    device = given.get("device")
    is_moved = "other" in given or not (device is None or (isinstance(device, Constant) and device.value is None))
    return dtype is not None and dtype == box.node.outputs[0].dtype and not is_moved
