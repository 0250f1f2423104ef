"""Finds the query, key, value and mask of attention: one operator, or a softmax between two products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.view.graph.captions import category_of
from jitscope.view.graph.idle import arguments
from jitscope.view.graph.terms import Signal

if TYPE_CHECKING:
    from jitscope.view.graph.boxes import Box

_ARGUMENTS: Final = {
    "query": "query",
    "key": "key",
    "value": "value",
    "mask": "mask",
    "attn_mask": "mask",
    "attn_bias": "mask",
}
_SOFTMAXES: Final = ("aten::softmax", "aten::_softmax", "aten::_safe_softmax")
_FACTORS: Final = {
    "aten::matmul": ("self", "other"),
    "aten::bmm": ("self", "mat2"),
    "aten::baddbmm": ("batch1", "batch2"),
}
_MOST_STEPS: Final = 12
"""Between a product and the softmax."""


def attention_edges(boxes: list[Box]) -> dict[Signal, str]:
    roles: dict[Signal, list[str]] = {}
    for box in boxes:
        if box.kind in _SOFTMAXES:
            found = _around_softmax(box, boxes)
        elif box.role == "operator" and category_of(box.kind) == "attention":
            found = [(_ARGUMENTS[name], term) for name, term in arguments(box).items() if name in _ARGUMENTS]
        else:
            continue
        for role, term in found:
            if isinstance(term, Signal) and role not in roles.setdefault(term, []):
                roles[term].append(role)
    return {signal: ", ".join(names) for signal, names in roles.items()}


def _factors(box: Box) -> list[object]:
    given = arguments(box)
    return [given.get(name) for name in _FACTORS[box.kind]]


def _is_passage(box: Box) -> bool:
    """Scaling, masking, reshaping or dropout."""
    return box.role == "operator" and category_of(box.kind) in ("arithmetic", "shape", "data")


def _around_softmax(softmax: Box, boxes: list[Box]) -> list[tuple[str, object]]:
    makers = {signal: box for box in boxes for signal in box.makes}
    scores, masks = _scores(softmax, makers)
    last = softmax
    for _ in range(_MOST_STEPS if scores else 0):
        readers = [box for box in boxes if last.makes and box.reads[:1] == last.makes[:1]]
        product = next((box for box in readers if box.kind in _FACTORS), None)
        if product is not None:
            named = list(zip(("query", "key", "value"), [*scores, _factors(product)[1]], strict=True))
            is_attention = all([isinstance(term, Signal) for _, term in named])
            return [*named, *[("mask", mask) for mask in masks]] if is_attention else []
        if len(readers) != 1 or not _is_passage(readers[0]):
            break
        last = readers[0]
    return []


def _scores(softmax: Box, makers: dict[Signal, Box]) -> tuple[list[object], list[object]]:
    """The factors of the product that a softmax is taken of, and the masks on the way."""
    masks: list[object] = []
    box: Box | None = softmax
    for _ in range(_MOST_STEPS):
        if box is None or not (box is softmax or box.kind in _FACTORS or _is_passage(box)):
            break
        if box.kind in _FACTORS:
            return _factors(box), masks
        given = arguments(box)
        masks += [given[name] for name in ("mask", "condition") if name in given]
        # What is added may as well be a bias of positions, so only its name makes it a mask.
        masks += [other] if isinstance(other := given.get("other"), Signal) and "mask" in other.name else []
        subject = given.get("self", given.get("input"))
        box = makers.get(subject) if isinstance(subject, Signal) else None
    return [], []
