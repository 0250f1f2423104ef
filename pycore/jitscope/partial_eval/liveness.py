"""Which nodes and values of a residual graph are needed, and the removal of the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Call, Graph, Node, Value

_LOOP_OPERANDS = 2
"""The trip count and the condition, which come before the carried values."""


class Live(NamedTuple):
    nodes: set[Node]
    values: set[Value]


def find_live(graph: Graph, *, with_guards: bool) -> Live:
    """Without guards, whatever only feeds them is dead too."""
    parents: dict[Node, Node] = {}
    loop_of: dict[Value, Node] = {}
    calls: set[Call] = set()
    live = Live(set(), set())
    needed = list(graph.outputs)
    keeps_all = not graph.outputs  # It fails or was cut short, and what it did until then is all there is to show.

    def keep(node: Node | None) -> None:
        while node is not None and node not in live.nodes:
            live.nodes.add(node)
            if node.kind == "prim::Loop" and node.blocks:
                needed.extend([*node.inputs[:_LOOP_OPERANDS], node.blocks[0].outputs[0]])
            else:
                needed.extend(node.inputs)
            node = parents.get(node)

    nodes = list(graph.nodes)
    for node in nodes:
        if node.role == "bookkeeping" or (node.role == "guard" and not with_guards):
            continue
        # What a module returns stays even if its caller ignores it.
        call = node.call
        while call is not None and call not in calls:
            calls.add(call)
            needed += call.outputs
            call = call.caller
        for block in node.blocks:
            nodes += block.nodes
            parents.update(dict.fromkeys(block.nodes, node))
            loop_of.update(dict.fromkeys(block.inputs[1:], node))
        # Work that costs something stays even if its result is unused, because the model does run it.
        if not node.blocks and (keeps_all or node.role != "operator" or node.flops != 0 or "raises" in node.attributes):
            keep(node)

    while needed:
        value = needed.pop()
        if value in live.values:
            continue
        live.values.add(value)
        maker = value.node or loop_of.get(value)
        if maker is None:
            continue
        keep(maker)
        if maker.kind == "prim::Loop" and maker.blocks:
            body = maker.blocks[0]
            index = maker.outputs.index(value) if value.node else body.inputs.index(value) - 1
            needed += [maker.inputs[_LOOP_OPERANDS + index], body.outputs[1 + index], maker.outputs[index]]
        elif maker.blocks:
            index = maker.outputs.index(value)
            needed += [block.outputs[index] for block in maker.blocks]
    return live


def eliminate_dead_code(graph: Graph) -> None:
    live = find_live(graph, with_guards=True)
    blocks: list[Block] = [graph]
    for block in blocks:
        block.nodes = [node for node in block.nodes if node in live.nodes]
        for node in block.nodes:
            if node.blocks:
                _drop_dead_outputs(node, live)
                blocks += node.blocks


def _drop_dead_outputs(node: Node, live: Live) -> None:
    used = [value in live.values for value in node.outputs]

    def kept(values: list[Value]) -> list[Value]:
        start = len(values) - len(used)
        return values[:start] + [value for value, is_used in zip(values[start:], used, strict=True) if is_used]

    node.outputs = kept(node.outputs)
    for block in node.blocks:
        block.outputs = kept(block.outputs)
    if node.kind == "prim::Loop":
        node.inputs, node.blocks[0].inputs = kept(node.inputs), kept(node.blocks[0].inputs)
