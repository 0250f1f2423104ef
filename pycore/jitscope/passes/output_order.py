"""Sorts the outputs of each if and loop by their first use, so that the names of variables do not shape the graph."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, Value


def order_outputs(graph: Graph) -> None:
    _Walker().block(graph)


class _Walker:
    """Walks backwards, so the last rank given to a value is that of its first use."""

    def __init__(self) -> None:
        self._ranks: dict[Value, int] = {}
        self._rank = 0

    def block(self, block: Block) -> None:
        self._note(block.outputs)
        for node in reversed(block.nodes):
            if node.blocks and len(node.outputs) > 1:
                self._sort(node)
            for inner in reversed(node.blocks):
                self.block(inner)
            self._note(node.inputs)

    def _note(self, operands: list[Value]) -> None:
        for value in reversed(operands):
            self._rank -= 1
            self._ranks[value] = self._rank

    def _sort(self, node: Node) -> None:
        ranks = [self._ranks.get(value, 0) for value in node.outputs]
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        lists = [node.outputs, *[block.outputs for block in node.blocks]]
        if node.kind == "prim::Loop":
            lists += [node.inputs, node.blocks[0].inputs]
        for values in lists:
            carried = values[-len(order) :]
            values[-len(order) :] = [carried[index] for index in order]
