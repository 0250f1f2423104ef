"""Reads items straight from what a tuple was built of."""

from __future__ import annotations

from jitscope.ir.graph import Graph, constant_value
from jitscope.ir.rewrite import Mapping, replace_uses


def lower_tuples(graph: Graph) -> None:
    replaced: Mapping = {}
    for node in graph.walk():
        if node.kind not in ("prim::TupleUnpack", "prim::TupleIndex"):
            continue
        operands = [replaced.get(value, value) for value in node.inputs]
        maker = operands[0].node
        if maker is None or maker.kind != "prim::TupleConstruct":
            continue
        items = [replaced.get(value, value) for value in maker.inputs]
        if node.kind == "prim::TupleUnpack":
            replaced.update(zip(node.outputs, items, strict=True))
        elif (index := constant_value(operands[1])) is not None and -len(items) <= index < len(items):
            replaced[node.outputs[0]] = items[index]
    replace_uses(graph, replaced)
