"""Rewrites a counted loop that can also end early as a `while` loop with a counter of its own."""

from __future__ import annotations

from jitscope.ir import types as t
from jitscope.ir.graph import Block, Graph, Node, Value, constant, constant_value
from jitscope.ir.rewrite import Mapping, replace_uses
from jitscope.operators.table import overloads

UNBOUNDED = (1 << 63) - 1
"""The trip count of a `while` loop."""


def canonicalize_loops(graph: Graph) -> None:
    replaced: Mapping = {}
    _visit(graph, replaced)
    replace_uses(graph, replaced)


def _visit(block: Block, replaced: Mapping) -> None:
    nodes: list[Node] = []
    for node in block.nodes:
        for inner in node.blocks:
            _visit(inner, replaced)
        if node.kind == "prim::Loop" and _is_counted_and_conditional(node):
            _add_counter(node, nodes, replaced)
        nodes.append(node)
    block.nodes = nodes


def _is_counted_and_conditional(loop: Node) -> bool:
    body = loop.blocks[0]
    if constant_value(loop.inputs[1]) and constant_value(body.outputs[0]):
        return False
    if constant_value(loop.inputs[0]) != UNBOUNDED:
        return True
    trip = body.inputs[0]
    return trip in body.outputs or any(
        [trip in node.inputs or any([trip in inner.outputs for inner in node.blocks]) for node in body.walk()]
    )


def _add_counter(loop: Node, before: list[Node], replaced: Mapping) -> None:
    def apply(nodes: list[Node], kind: str, a: Value, b: Value) -> Value:
        node = Node(kind, [a, b], loop.span)
        node.schema = next(s for s in overloads(kind) if [f.type for f in s.arguments] == [a.type, b.type])
        nodes.append(node)
        return node.add_output(node.schema.result_type)

    constants = [constant(number, t.INT) for number in (0, 1, UNBOUNDED)]
    before += constants
    zero, one, unbounded = [node.outputs[0] for node in constants]
    body, count, enters = loop.blocks[0], loop.inputs[0], loop.inputs[1]

    condition = apply(before, "aten::gt", count, zero)
    if not constant_value(enters):
        condition = apply(before, "aten::__and__", condition, enters)
    loop.inputs = [unbounded, condition, *loop.inputs[2:], zero]
    loop.add_output(t.INT)

    counter = replaced[body.inputs[0]] = body.add_input(t.INT, body.inputs[0].name)
    body.inputs[0].name = ""
    following = apply(body.nodes, "aten::add", counter, one)
    in_range = apply(body.nodes, "aten::lt", following, count)
    body.outputs = [apply(body.nodes, "aten::__and__", in_range, body.outputs[0]), *body.outputs[1:], following]
