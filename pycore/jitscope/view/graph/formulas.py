"""Writes a run of pointwise arithmetic as one formula: `0.5·x·(1 + tanh(y))`."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.view.graph.captions import relative
from jitscope.view.graph.idle import arguments, is_plain_operator, is_unchanged
from jitscope.view.graph.terms import Constant, Expression, Signal, Term, Weight

if TYPE_CHECKING:
    from jitscope.view.graph.boxes import Box

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
"""How tightly a text binds."""
_INFIX: Final = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "rsub": (" - ", _SUM),
    "mul": ("·", _PRODUCT),
    "div": (" / ", _PRODUCT),
    "true_divide": (" / ", _PRODUCT),
    "pow": ("^", _POWER),
}
# ReLU and its like are left out: papers draw them as layers.
_FUNCTIONS: Final = frozenset(
    """abs ceil clamp clamp_max clamp_min cos erf exp expm1 floor log log10 log1p log2 maximum minimum neg reciprocal
    round rsqrt sigmoid sign sin sqrt square tanh""".split()
)
_NAMES: Final = {f"aten::{name}{ending}": name for name in (*_INFIX, *_FUNCTIONS) for ending in ("", "_")}
_RAISED: Final = {"^2": "²", "^3": "³"}
_LETTERS: Final = "xyzuvwabcdefgh"
_LONGEST_FORMULA: Final = 60
_LONGEST_NAME: Final = 12
_MOST_MEMBERS: Final = 16


class Formula(NamedTuple):
    text: str
    members: list[Box]
    """In running order. Only the last one's result is read by any other box."""


class _Text(NamedTuple):
    """Each edge that it reads is a `{}` in `pattern`."""

    pattern: str
    binding: int
    edges: tuple[Signal, ...] = ()
    members: tuple[Box, ...] = ()

    def within(self, binding: int) -> str:
        return self.pattern if self.binding >= binding else f"({self.pattern})"


def find_formulas(group: Box, boxes: list[Box], readers: Counter[Signal]) -> list[Formula]:
    """Names in `group.edge_names` the edges that a formula with several must tell apart."""
    if len([box for box in boxes if box.kind in _NAMES]) < 2:
        return []
    position = {box: index for index, box in enumerate(boxes)}
    formulas = []
    group.edge_names = edge_names = dict(group.edge_names)
    for text in _texts(boxes, readers):
        if len([box for box in text.members if box.kind in _NAMES]) > 1:
            if len(set(text.edges)) == 1:
                names = [edge_names.get(text.edges[0], "x")] * len(text.edges)
            else:
                names = [_name(edge, edge_names) for edge in text.edges]
            formulas.append(Formula(text.pattern.format(*names), sorted(text.members, key=position.__getitem__)))
    return formulas


def whole_formula(group: Box) -> str:
    """What a group computes, if that is one formula of one tensor, as a hand-written activation is."""
    boxes = group.children or []
    if not 1 < len(boxes) <= _MOST_MEMBERS or boxes[-1].kind not in _NAMES:
        return ""
    texts = _texts(boxes, Counter([*[signal for box in boxes for signal in box.reads], *group.makes]))
    if not texts or len(texts[0].members) < len(boxes):
        return ""
    names: dict[Signal, str] = {}
    edges = texts[0].edges
    return texts[0].pattern.format(*["x" if len(set(edges)) == 1 else _name(edge, names) for edge in edges])


def _texts(boxes: list[Box], readers: Counter[Signal]) -> list[_Text]:
    open_: dict[Signal, _Text] = {}
    for box in boxes:
        if (box.kind in _NAMES or is_unchanged(box)) and is_plain_operator(box) and len(box.makes) == 1:
            inner = {signal: open_[signal] for signal in box.reads if signal in open_ and readers[signal] == 1}
            text = _write(box, inner)
            if inner and (text is None or not _fits(text)):
                inner = {}
                text = _write(box, inner)
            if text is not None:
                for signal in inner:
                    del open_[signal]
                open_[box.makes[0]] = text
    return list(open_.values())


def _fits(text: _Text) -> bool:
    return len(text.pattern) + len(text.edges) <= _LONGEST_FORMULA and len(text.members) <= _MOST_MEMBERS


def _write(box: Box, inner: dict[Signal, _Text]) -> _Text | None:
    """None if a formula would hide something: a write to a tensor from outside, or a setting such as `alpha`."""
    assert box.node is not None
    name, given = _NAMES.get(box.kind), arguments(box)
    terms = list(given.values())[: 1 if name is None else 2 if name in _INFIX else None]
    settings = list(given.items())[len(terms) :] if name else []
    if not terms or "out" in given or (box.node.writes and terms[0] not in inner):
        return None
    if any([not isinstance(term, Constant) or term.value != (1 if key == "alpha" else None) for key, term in settings]):
        return None
    parts = [part for term in terms if (part := _operand(term, inner, box.path)) is not None]
    if len(parts) < len(terms) or not set(inner) <= set(terms):
        return None
    if name == "rsub" or (name == "mul" and parts[1].pattern[0].isdigit() and parts[1].binding == _ATOM):
        parts.reverse()
    pattern, binding = _join(name, parts, list(given))
    members = dict.fromkeys([member for part in parts for member in part.members])
    return _Text(pattern, binding, tuple([edge for part in parts for edge in part.edges]), (*members, box))


def _join(name: str | None, parts: list[_Text], formals: list[str]) -> tuple[str, int]:
    if name is None:
        return parts[0].pattern, parts[0].binding
    if name == "neg":
        return f"-{parts[0].within(_POWER)}", _SUM
    if name not in _INFIX:
        is_keyed = any([part.pattern == "None" for part in parts])
        rest = [
            f"{formal}={part.pattern}" if is_keyed else part.pattern
            for formal, part in zip(formals[1:], parts[1:], strict=True)
            if part.pattern != "None"
        ]
        return f"{name}({', '.join([parts[0].pattern, *rest])})", _ATOM
    sign, binding = _INFIX[name]
    # `a / b·c` would read as a division by the product.
    is_enclosed = name == "pow" or (name == "mul" and " / " in parts[0].pattern and parts[0].binding == _PRODUCT)
    right = sign + parts[1].within(binding + 1)
    return parts[0].within(binding + is_enclosed) + _RAISED.get(right, right), binding


def _operand(term: Term, inner: dict[Signal, _Text], path: str) -> _Text | None:
    if isinstance(term, Signal):
        return inner.get(term) or _Text("{}", _ATOM, (term,))
    if isinstance(term, Constant):
        return _number(term.value)
    if isinstance(term, Weight) and term.name:
        return _Text(_literal(relative(term.name, path)), _ATOM)
    if isinstance(term, Weight) and term.tensor is not None and term.tensor.shape == () and term.tensor.values:
        return _number(term.tensor.values[0]) if term.tensor.values[0] is not None else None
    if isinstance(term, Expression):
        text = _literal(str(term))
        return _Text(text, _SUM - 1 if " " in text or text[0] == "-" else _ATOM)
    return None


def _number(value: object) -> _Text:
    text = f"{value:.6g}" if isinstance(value, float) else _literal(str(value))
    return _Text(text, _ATOM if value is None or re.fullmatch(r"\d[\w.+-]*|inf", text) else _SUM)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _name(edge: Signal, names: dict[Signal, str]) -> str:
    """Its variable, unless that is long or only repeats the operator that made it."""
    if edge not in names:
        own = edge.name.rstrip("0123456789").strip("_")
        is_telling = own.isidentifier() and not edge.is_named_after_maker and len(own) <= _LONGEST_NAME
        taken = set(names.values())
        choices = [*([own] if is_telling else []), *_LETTERS]
        names[edge] = next((name for name in choices if name not in taken), f"x{len(names)}")
    return names[edge]
