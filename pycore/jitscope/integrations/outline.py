"""The first screen of a graph as plain text, for where the viewer cannot run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import shorten
from jitscope.integrations.text import printable

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import GraphDocument

_MOST_LINES: Final = 60
_WIDEST_NAME: Final = 56


def outline(graph: GraphDocument) -> str:
    """A line for each box, indented by its group, with the shapes that it gives."""
    groups = {group["id"]: group for group in graph["groups"]}
    rows: list[tuple[str, str]] = []
    pending = [(box, groups[""], 0) for box in reversed(groups[""]["boxes"])]
    while pending and len(rows) < _MOST_LINES:
        box, group, depth = pending.pop()
        name = " ".join(filter(None, [box["title"], box.get("subtitle"), box.get("badge")]))
        shapes = [group["values"][value].get("label", "") for value in box["outputs"] or box["inputs"]]
        if not box.get("isOnEdge"):
            rows.append((shorten("  " * depth + name, _WIDEST_NAME), shorten(", ".join(filter(None, shapes)))))
        if box["id"] in graph["open"] and (inner := groups.get(box["id"])):
            pending += [(child, inner, depth + 1) for child in reversed(inner["boxes"])]
    width = max([len(name) for name, _ in rows], default=0)
    lines = [f"{name:{width}}  {shapes}".rstrip() for name, shapes in rows]
    return printable("\n".join([graph["title"], *lines, *["…"] * bool(pending)]))
