"""The tree of boxes behind a picture. A box is named, described and wired only when its group is first opened."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.diagnostics import shorten
from jitscope.ir import types
from jitscope.view.graph.captions import variable_name

if TYPE_CHECKING:
    from jitscope.diagnostics import Span
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Call, Node
    from jitscope.view.graph.terms import Signal
    from jitscope.view.graph.wiring import Wired
    from jitscope.view.protocol import graph as protocol

_MOST_ROWS: Final = 8
_LONGEST_TEXT: Final = 400
_LONGEST_LABEL: Final = 36
_UNNAMED: Final[Mapping[Signal, str]] = {}


class Row(NamedTuple):
    """A weight or a constant, written on the box that uses it."""

    name: str
    text: str
    tensor: str | None = None
    """A weight's dotted name, or "" for a tensor constant."""
    value: object = None


class Box:
    """`children` is None for a box that does not open. `describe` fills in what is slow to work out, them included."""

    __slots__ = (
        "aliases",
        "badge",
        "call",
        "callee",
        "category",
        "children",
        "describe",
        "edge_names",
        "flops",
        "former_name",
        "holds",
        "id",
        "is_on_edge",
        "is_prepared",
        "is_quiet",
        "key",
        "kind",
        "makes",
        "memory",
        "name",
        "node",
        "parameters",
        "path",
        "reads",
        "role",
        "rows",
        "subtitle",
        "title",
        "touches",
        "unfold",
        "weights",
        "wired",
    )

    def __init__(self, role: protocol.Role, title: str = "", *, key: str = "", kind: str = "", path: str = "") -> None:
        self.id = self.name = self.former_name = ""
        """`name` is the last part of `id`. Links of the first release may call it `former_name`."""
        self.key = key or role
        """Its name, before it is made unique."""
        self.role = role
        self.title = title
        self.subtitle = self.badge = ""
        self.category: protocol.Category | None = None
        self.is_quiet = self.is_on_edge = False
        self.kind = kind
        self.path = path
        """The dotted path of the module that it is, or that it runs in."""
        self.rows: Sequence[Row] = ()
        self.node: Node | None = None
        self.wired: Wired | None = None
        self.call: Call | None = None
        """In the simplified picture, the inlined call that a group holds."""
        self.callee: Function | None = None
        """In the exact picture, the function that a call opens to."""

        self.reads: Sequence[Signal] = ()
        self.makes: Sequence[Signal] = ()
        self.touches: dict[str, bool] | None = None
        """The state that it reads (False) or writes (True), by name."""
        self.aliases: dict[Signal, Signal | None] | None = None
        """For each signal that a group makes, the one inside it, if they differ."""
        self.children: list[Box] | None = None
        self.edge_names = _UNNAMED
        """What its edges are called inside it, where that is worth writing on them."""
        self.holds = 1
        """The operators inside, or 0 if they have not been counted."""
        self.weights: dict[object, int] | None = None
        """The size of each parameter that is used inside."""
        self.parameters = 0
        self.flops: int | None = None
        self.memory = 0
        """The most bytes of activations that are live while it runs."""

        self.describe: Callable[[Box], None] | None = None
        """Fills in its text, when its group opens."""
        self.unfold: Callable[[Box], None] | None = None
        """Fills in `children`, when it opens itself."""
        self.is_prepared = False

    def __repr__(self) -> str:
        return f"<Box {self.id or self.key}>"

    @property
    def is_in_code(self) -> bool:
        """Whether it stands for something in the code, and is not just an input, an output or a fold."""
        return self.node is not None or self.call is not None

    @property
    def span(self) -> Span | None:
        if self.call is not None:
            return self.call.span
        return None if self.node is None else self.node.own_span

    @property
    def parent_id(self) -> str:
        return self.id.rpartition("/")[0]

    def enclose(self, children: list[Box]) -> Box:
        """Becomes the group of these boxes: it reads what they need from outside, and offers all that they make."""
        made: list[Signal] = []
        read = list(self.reads)
        weights: dict[object, int] = {}
        touches: dict[str, bool] = {}
        for child in children:
            made += child.makes
            read += child.reads
            if child.weights:
                weights.update(child.weights)
            if child.touches:
                touches.update({name: is_write or touches.get(name, False) for name, is_write in child.touches.items()})
        inside = set(made)
        self.children = children
        self.reads = [signal for signal in dict.fromkeys(read) if signal not in inside]
        self.makes = list(dict.fromkeys(made)) if self.aliases is None else list(self.aliases)
        self.holds = sum([child.holds for child in children])
        self.weights, self.touches = weights, touches
        self.parameters = sum(weights.values()) or sum([child.parameters for child in children])
        counts = [child.flops for child in children if child.holds]
        self.flops = None if None in counts else sum([count or 0 for count in counts])
        self.memory = max([child.memory for child in children], default=0)
        return self

    def results(self) -> list[Signal | None]:
        """The signals inside that leave as `makes`."""
        aliases = self.aliases
        return list(self.makes) if aliases is None else [aliases.get(signal) for signal in self.makes]


def terminal(role: protocol.Role, title: str, reads: Iterable[Signal] = (), makes: Iterable[Signal] = ()) -> Box:
    """An input or an output."""
    box = Box(role, title, key=f"{role}-{title}" if title != role else role)
    box.reads, box.makes, box.holds = list(reads), list(makes), 0
    return box


def error_box(title: str, message: str) -> Box:
    box = Box("error", title)
    box.category, box.holds = "unknown", 0
    box.rows = [Row("", line.strip()) for line in message.splitlines() if line.strip(" |^")]
    return box


def group_json(group: Box) -> protocol.Group:
    """Of a group that has been prepared."""
    numbers: dict[Signal, int] = {}

    def number(signals: Iterable[Signal | None]) -> list[int]:
        return [-1 if signal is None else numbers.setdefault(signal, len(numbers)) for signal in signals]

    inputs = number(group.reads)
    boxes = [_box_json(box, number(box.reads), number(box.makes)) for box in group.children or ()]
    outputs = number(group.results())
    if group.role != "if" and not group.key.startswith("branches"):
        _add_order(group.children or [], boxes)
    values = [_value_json(signal, group.edge_names.get(signal)) for signal in numbers]
    for position in {*outputs} - {*inputs, -1}:
        # A result is often named after the parameter that takes it next.
        if values[position].get("name", "").rstrip("0123456789_") in ("input", "inputs"):
            del values[position]["name"]
    _name_inputs(group, values)
    return {"id": group.id, "boxes": boxes, "values": values, "inputs": inputs, "outputs": outputs}


def _name_inputs(group: Box, values: list[protocol.Value]) -> None:
    """An input comes with the name that its maker gave it, such as `result`, which may say nothing of this group."""
    reads = list(dict.fromkeys(group.reads))
    names = Counter([signal.name for signal in reads])
    for signal, value in zip(reads, values, strict=False):
        if signal in group.edge_names:
            continue
        is_vague = signal.is_named_after_maker and (len(reads) == 1 or names[signal.name] > 1)
        if is_vague or signal.name.rstrip("0123456789_") in ("result", "output", "out"):
            value.pop("name", None)
        if len(reads) == 1 and group.role == "module" and (parameter := _only_tensor_parameter(group.call)):
            value["name"] = shorten(parameter, _LONGEST_LABEL)


def _only_tensor_parameter(call: Call | None) -> str:
    holders = [value for value in call.inputs if "Tensor" in value.type.annotation] if call else []
    return variable_name(holders[0].name) if len(holders) == 1 and holders[0].type is types.TENSOR else ""


def _add_order(children: list[Box], boxes: list[protocol.Box]) -> None:
    """A box comes after the last write of the state that it touches, and a write after the reads since then."""
    last_write: dict[str, int] = {}
    reads: dict[str, list[int]] = {}
    for index, child in enumerate(children):
        earlier = set()
        for name, is_write in (child.touches or {}).items():
            earlier.update([last_write[name]] if name in last_write else [])
            if is_write:
                earlier.update(reads.pop(name, []))
                last_write[name] = index
            else:
                reads.setdefault(name, []).append(index)
        if earlier:
            boxes[index]["after"] = sorted(earlier)


def _box_json(box: Box, inputs: list[int], outputs: list[int]) -> protocol.Box:
    title = shorten(box.title, _LONGEST_TEXT)
    data: protocol.Box = {"id": box.id, "role": box.role, "title": title, "inputs": inputs, "outputs": outputs}
    if box.subtitle:
        data["subtitle"] = shorten(box.subtitle, _LONGEST_TEXT)
    if box.kind:
        data["kind"] = box.kind
    if box.category:
        data["category"] = box.category
    if box.badge:
        data["badge"] = box.badge
    if box.is_quiet:
        data["isQuiet"] = True
    if box.is_on_edge:
        data["isOnEdge"] = True
    if box.rows:
        data["rows"] = [_row_json(row) for row in box.rows[:_MOST_ROWS]]
        if len(box.rows) > _MOST_ROWS:
            data["rows"][-1] = {"name": "", "text": f"and {len(box.rows) - _MOST_ROWS + 1} more"}
    if box.parameters:
        data["parameters"] = box.parameters
    if box.flops:
        data["flops"] = box.flops
    if box.memory:
        data["memory"] = box.memory
    if box.children is not None:
        data["holds"] = box.holds
    return data


def _row_json(row: Row) -> protocol.Row:
    data: protocol.Row = {"name": shorten(row.name, _LONGEST_TEXT), "text": shorten(row.text, _LONGEST_TEXT)}
    if row.tensor is not None:
        data["tensor"] = row.tensor
    return data


def _value_json(signal: Signal, name: str | None) -> protocol.Value:
    data: protocol.Value = {}
    if name:
        data["name"], data["isNamed"] = shorten(name, _LONGEST_LABEL), True
    elif signal.name:
        data["name"] = shorten(signal.name, _LONGEST_LABEL)
    if signal.label:
        data["label"] = shorten(signal.label, _LONGEST_LABEL)
    return data
