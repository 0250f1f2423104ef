"""Joins two neighbouring ifs where the first only decides which way the second goes."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, constant_value
from jitscope.ir.rewrite import replace_uses


def fuse_ifs(graph: Graph) -> None:
    _fuse_within(graph)


def _fuse_within(block: Block) -> None:
    kept: list[Node] = []
    for node in block.nodes:
        if node.kind == "prim::If" and kept and _absorb(kept[-1], node):
            node = kept.pop()
        for inner in node.blocks:
            _fuse_within(inner)
        kept.append(node)
    block.nodes = kept


def _absorb(first: Node, second: Node) -> bool:
    if first.kind != "prim::If" or second.inputs[0].node is not first:
        return False
    index = first.outputs.index(second.inputs[0])
    ways = [constant_value(block.outputs[index]) for block in first.blocks]
    if None in ways or ways[0] == ways[1]:
        return False
    for block, way in zip(first.blocks, ways, strict=True):
        sequel = second.blocks[0 if way else 1]
        replace_uses(sequel, dict(zip(first.outputs, block.outputs, strict=True)))
        block.nodes += sequel.nodes
        block.outputs += sequel.outputs
    for value in second.outputs:
        value.node = first
    first.outputs += second.outputs
    return True
