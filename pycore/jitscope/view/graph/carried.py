"""Names what a loop carries where saving has dropped the variable, from the Python that fills it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from jitscope.partial_eval.evaluation import origin_of
from jitscope.view.graph.boxes import Row

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.wiring import Port

_UNNAMED: Final = "value"
_CHANGED: Final = r"\s*([\w.]+?)(?:\.(?:append|extend|insert|update|pop)\(|\[.*\] *[-+*/]?= | \+= )"
_ASSIGNED: Final = r"\s*([\w.]+) *(?::[^=]+)?= *[\[{]"
_LONGEST_LINE: Final = 200


def name_carried(loop: Box) -> None:
    """This reads debug records, so it waits until the loop is seen. Ids stay as they are."""
    if loop.role != "loop" or loop.wired is None:
        return
    boxes = loop.children or []
    for port in loop.wired.ports:
        if port.output.name:
            continue
        start = next((box for box in boxes if box.role == "input" and port.inner in box.makes), None)
        end = next((box for box in boxes if box.role == "output" and port.output in box.makes), None)
        if end is None or end.title != f"next {_UNNAMED}":
            continue
        name = _written_name(loop, port)
        if name:
            port.output.name = name
            if port.inner is not None:
                port.inner.name = name
        name = name or _kind(port)
        end.title = f"next {name}"
        if start is not None and start.title == _UNNAMED:
            start.title = name
    if carried := [box.title for box in boxes if box.role == "input" and box.subtitle.startswith("carried")]:
        loop.rows = [
            Row("carries", ", ".join(dict.fromkeys(carried))) if row.name == "carries" else row for row in loop.rows
        ]


def _written_name(loop: Box, port: Port) -> str:
    writer = _writer(loop, port)
    if writer is not None and (name := _match(writer, _CHANGED) or _match(writer, _ASSIGNED)):
        return name
    # The append of a comprehension has no text of its own, or one that begins on a later line.
    is_alone = loop.wired is not None and len(loop.wired.ports) == 1
    return _match(loop.node, _ASSIGNED) if is_alone and loop.node is not None else ""


def _writer(loop: Box, port: Port) -> Node | None:
    """The operator that gives the port its next value, through any branches and loops around it."""
    pending, wanted = list(loop.children or ()), {port.sides[1]}
    while pending:
        box = pending.pop()
        if box.wired is not None and not wanted.isdisjoint(box.wired.results):
            if box.role == "operator":
                return box.node
            wanted.update([side for inner in box.wired.ports if inner.output in wanted for side in inner.sides])
        pending += box.children or ()
    return None


def _match(node: Node, pattern: str) -> str:
    origin = origin_of(node.own_span)
    if origin is None or origin.span is None:
        return ""
    found = re.match(pattern, origin.span.source.line_at(origin.span.start)[:_LONGEST_LINE])
    return found[1] if found else ""


def _kind(port: Port) -> str:
    type_ = port.output.value.type.annotation if port.output.value is not None else port.output.label or "Tensor"
    return type_.partition("[")[0].rpartition(".")[2].lower()
