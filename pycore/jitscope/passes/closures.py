"""Moves the body of each forked closure into a graph of its own, with what it captured as inputs."""

from __future__ import annotations

from collections.abc import Callable

from jitscope.diagnostics import CompileError
from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.rewrite import copy_nodes, count_uses


def lift_closures(graph: Graph, clean_up: Callable[[Graph], None]) -> None:
    for block in _blocks(graph):
        for node in block.nodes:
            closure = node.inputs[0].node if node.inputs else None
            if node.kind in ("prim::fork", "prim::awaitable") and closure is not None and closure.blocks:
                _lift(node, closure.blocks[0], clean_up)
        block.nodes = [node for node in block.nodes if node.kind != "prim::Closure"]
    for value in count_uses(graph):
        if value.node is not None and value.node.kind == "prim::Closure":
            raise CompileError("a nested function can only be passed to fork or awaitable", value.node.span)


def _blocks(block: Block) -> list[Block]:
    """Nested closures are handled when the passes run on the outer closure's graph."""
    found = [block]
    for outer in found:
        found += [inner for node in outer.nodes if node.kind != "prim::Closure" for inner in node.blocks]
    return found


def _lift(fork: Node, body: Block, clean_up: Callable[[Graph], None]) -> None:
    captured = _free_values(body, set(), {})
    subgraph = Graph()
    mapping = {value: subgraph.add_input(value.type, value.name) for value in captured}
    subgraph.nodes = copy_nodes(body.nodes, mapping)
    subgraph.outputs = [mapping[value] for value in body.outputs]
    clean_up(subgraph)
    used = count_uses(subgraph)
    fork.inputs = [value for value in captured if mapping[value] in used]
    subgraph.inputs = [value for value in subgraph.inputs if value in used]
    fork.attributes["Subgraph"] = subgraph


def _free_values(block: Block, defined: set[Value], free: dict[Value, None]) -> dict[Value, None]:
    defined.update(block.inputs)
    for node in block.nodes:
        free.update({value: None for value in node.inputs if value not in defined})
        for inner in node.blocks:
            _free_values(inner, defined, free)
        defined.update(node.outputs)
    free.update({value: None for value in block.outputs if value not in defined})
    return free
