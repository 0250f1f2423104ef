"""Keeps one node for each distinct constant, at the top of the graph."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.rewrite import Mapping
from jitscope.ir.values import EnumValue


def pool_constants(graph: Graph) -> None:
    pool: dict[object, Node] = {}
    _collect(graph, pool, {})
    graph.nodes[:0] = reversed(pool.values())


def constant_key(constant: Value) -> object:
    """Equal for interchangeable constants. Lists are not: one use might mutate it."""
    node = constant.node
    assert node is not None
    return constant.type, node.callee, _key(node.attributes.get("value"))


def _key(value: object) -> object:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, tuple):
        return tuple([_key(item) for item in value])
    if isinstance(value, float | complex):
        return repr(value)  # 0.0 equals -0.0, and nan does not equal itself.
    return value if isinstance(value, EnumValue) else id(value)


def _collect(block: Block, pool: dict[object, Node], replaced: Mapping) -> None:
    kept = []
    for node in block.nodes:
        if node.kind == "prim::Constant":
            first = pool.setdefault(constant_key(node.outputs[0]), node)
            if first is not node:
                replaced[node.outputs[0]] = first.outputs[0]
            continue
        if replaced:
            node.inputs = [replaced.get(value, value) for value in node.inputs]
        for inner in node.blocks:
            _collect(inner, pool, replaced)
        kept.append(node)
    block.nodes = kept
    block.outputs = [replaced.get(value, value) for value in block.outputs]
