"""Checks that a graph is well formed. A failure is a fault in jitscope, never in its input."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.ir import types as t
from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.subtyping import is_subtype
from jitscope.nesting import deep_recursion


class MalformedGraph(Exception):
    pass


def verify(graph: Graph) -> None:
    with deep_recursion():
        _verify_block(graph, set(), set())


def _require(holds: bool, node: Node | None, problem: str) -> None:
    if not holds:
        place = f" at line {node.span.line}" if node is not None and node.span else ""
        raise MalformedGraph(f"{node.kind if node else 'block'}{place}: {problem}")


def _verify_block(block: Block, visible: set[Value], defined: set[Value], *, leaks: bool = False) -> None:
    local: list[Value] = []

    def define(values: list[Value], node: Node | None) -> None:
        for value in values:
            _require(value not in defined, node, f"{value!r} is defined twice")
            _require(value.node is node, node, f"{value!r} names another node as its maker")
            defined.add(value)
            visible.add(value)
            local.append(value)

    define(block.inputs, None)
    for node in block.nodes:
        for value in node.inputs:
            _require(value in visible, node, f"{value!r} is not in scope")
        for inner in node.blocks:
            _verify_block(inner, visible, defined, leaks=node.kind == "prim::With")
        _verify_types(node)
        define(node.outputs, node)
    for value in block.outputs:
        _require(value in visible, None, f"the result {value!r} is not in scope")
    if not leaks:
        visible.difference_update(local)


def _verify_flow(node: Node, sources: Sequence[Value], targets: Sequence[Value]) -> None:
    _require(len(sources) == len(targets), node, f"{len(sources)} values flow into {len(targets)}")
    for source, target in zip(sources, targets, strict=True):
        _require(is_subtype(source.type, target.type), node, f"{source.type} flows into {target.type}")


def _verify_types(node: Node) -> None:
    if node.kind == "prim::If":
        _require(len(node.blocks) == 2, node, "needs two blocks")
        _verify_flow(node, node.inputs, [Value(t.BOOL)])
        for block in node.blocks:
            _verify_flow(node, block.outputs, node.outputs)
    elif node.kind == "prim::Loop":
        _require(len(node.blocks) == 1, node, "needs one block")
        body = node.blocks[0]
        _verify_flow(node, node.inputs, [Value(t.INT), Value(t.BOOL), *body.inputs[1:]])
        _require(len(body.outputs) == len(body.inputs) == len(node.outputs) + 1, node, "carried values differ")
        _verify_flow(node, body.outputs[:1], [Value(t.BOOL)])
    elif node.schema is not None and not node.schema.is_vararg:
        _require(len(node.inputs) == len(node.schema.arguments), node, f"operands do not fit {node.schema}")
        for value, formal in zip(node.inputs, node.schema.arguments, strict=True):
            fits = formal.type.is_generic or is_subtype(value.type, formal.type)
            fits = fits or (value.type is t.BOOL and formal.type is t.NUMBER)  # An exported program passes one.
            _require(fits, node, f"{formal.name} is {value.type}, not {formal.type}")
    if "Subgraph" in node.attributes:
        _verify_flow(node, node.inputs, node.attributes["Subgraph"].inputs)
        verify(node.attributes["Subgraph"])
