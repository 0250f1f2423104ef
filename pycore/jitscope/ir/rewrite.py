"""Copying nodes and replacing values."""

from __future__ import annotations

from collections.abc import Iterable

from jitscope.ir.graph import Block, Graph, Node, Value

Mapping = dict[Value, Value]


def replace_uses(block: Block, replaced: Mapping) -> None:
    """A replacement may itself have been replaced."""

    def final(value: Value) -> Value:
        while value in replaced:
            value = replaced[value]
        return value

    if not replaced:
        return
    block.outputs = [final(value) for value in block.outputs]
    for node in block.walk():
        node.inputs = [final(value) if value in replaced else value for value in node.inputs]
        for inner in node.blocks:
            inner.outputs = [final(value) for value in inner.outputs]


def copy_head(node: Node, mapping: Mapping) -> Node:
    """A copy of a node without its blocks. `mapping` renames its inputs and learns its outputs."""
    copy = Node(node.kind, [mapping.get(value, value) for value in node.inputs], node.span)
    if node.attributes:
        copy.attributes = node.attributes.copy()
    copy.schema, copy.callee, copy.call, copy.is_unknown = node.schema, node.callee, node.call, node.is_unknown
    for value in node.outputs:
        mapping[value] = copy.add_output(value.type, value.name)
    return copy


def copy_nodes(nodes: Iterable[Node], mapping: Mapping) -> list[Node]:
    copies = []
    for node in nodes:
        copy = copy_head(node, mapping)
        if node.blocks:
            copy.blocks = [Block() for _ in node.blocks]
            for inner, target in zip(node.blocks, copy.blocks, strict=True):
                copy_into(target, inner, mapping)
        copies.append(copy)
    return copies


def copy_into(target: Block, block: Block, mapping: Mapping) -> None:
    for value in block.inputs:
        mapping[value] = target.add_input(value.type, value.name)
    target.nodes = copy_nodes(block.nodes, mapping)
    target.outputs = [mapping.get(value, value) for value in block.outputs]


def copy_graph(graph: Graph) -> Graph:
    copy = Graph()
    copy_into(copy, graph, {})
    return copy


def count_uses(block: Block) -> dict[Value, int]:
    """How often each value is an operand or a block's result. An unused value is absent."""
    operands = list(block.outputs)
    for node in block.walk():
        operands += node.inputs
        for inner in node.blocks:
            operands += inner.outputs
    counts = dict.fromkeys(operands, 0)
    for value in operands:
        counts[value] += 1
    return counts
