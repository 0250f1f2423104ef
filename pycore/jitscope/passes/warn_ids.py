"""Numbers the warnings of a graph. PyTorch's interpreter gives each only once, by this number."""

from __future__ import annotations

from jitscope.ir.graph import Graph


def number_warnings(graph: Graph) -> None:
    for number, node in enumerate([node for node in graph.walk() if node.kind == "aten::warn"]):
        node.attributes["warn_id"] = number
