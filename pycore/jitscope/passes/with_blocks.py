"""Puts the body of each `with` back in line. It was a block so that no exit could jump over its `prim::Exit`."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node
from jitscope.ir.rewrite import Mapping, replace_uses


def flatten_with_blocks(graph: Graph) -> None:
    replaced: Mapping = {}
    _flatten(graph, replaced)
    replace_uses(graph, replaced)


def _flatten(block: Block, replaced: Mapping) -> None:
    nodes: list[Node] = []
    for node in block.nodes:
        for inner in node.blocks:
            _flatten(inner, replaced)
        if node.kind == "prim::With":
            nodes += node.blocks[0].nodes + node.blocks[1].nodes
            replaced.update(zip(node.outputs, node.blocks[0].outputs, strict=True))
        else:
            nodes.append(node)
    block.nodes = nodes
