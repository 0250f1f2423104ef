"""Removes nodes that neither reach a result nor have an effect, and block outputs that nothing reads.

Like PyTorch's, this is one round of marking and one of sweeping, not a fixed point: what only a dead
loop-carried value keeps alive stays.
"""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.rewrite import count_uses
from jitscope.passes.aliasing import Aliases, LocationSet

_EFFECTFUL = frozenset(
    "prim::CallFunction prim::CallMethod prim::SetAttr prim::Enter prim::Exit prim::awaitable_wait".split()
)


def eliminate_dead_code(graph: Graph) -> None:
    uses = count_uses(graph)
    # Saved code was cleaned before it was written, so most of it has nothing to mark or sweep.
    for node in graph.walk():
        unused = [value for value in node.outputs if value not in uses]
        if (unused or not node.outputs) and (node.blocks or (len(unused) == len(node.outputs) and not _acts(node))):
            _sweep(graph, _Marker(graph, uses).marked, uses)
            return


def _acts(node: Node) -> bool:
    return node.kind in _EFFECTFUL or node.is_unknown or (node.schema is not None and node.schema.has_effects)


class _Marker:
    def __init__(self, graph: Graph, uses: dict[Value, int]) -> None:
        self.marked: set[Node] = set()
        self._uses = uses
        self._writers = {node for node in graph.walk() if node.schema is not None and node.schema.is_mutating}
        self._aliases = Aliases(graph) if self._writers else None
        self._live: set[Value] = set()
        self._live_memory = LocationSet(self._aliases) if self._aliases else None
        self._effectful: set[Node] = set()
        self._owners: dict[Node, Node] = {}
        self._entered: set[Block] = set()
        self._survey(graph, None)
        self._use(graph.outputs)
        self._block(graph, None)

    def _survey(self, block: Block, owner: Node | None) -> bool:
        has_effects = False
        for node in block.nodes:
            if owner is not None:
                self._owners[node] = owner
            if (
                (node.blocks and any([self._survey(inner, node) for inner in node.blocks]))
                or _acts(node)
                or (self._aliases is not None and node in self._writers and self._aliases.escaped.is_written_by(node))
            ):
                self._effectful.add(node)
                has_effects = True
        return has_effects

    def _use(self, values: list[Value]) -> None:
        self._live.update(values)
        if self._live_memory is not None:
            self._live_memory.add(values)

    def _mark(self, node: Node | None) -> None:
        while node is not None and node not in self.marked:
            self.marked.add(node)
            self._use(node.inputs)
            node = self._owners.get(node)

    def _block(self, block: Block, owner: Node | None) -> None:
        if block not in self._entered:
            self._entered.add(block)
            for node in block.nodes:
                if node in self._effectful:
                    self._mark(node)
            if owner is not None:
                self._use(self._needed_results(block, owner))
        for node in reversed(block.nodes):
            for inner in node.blocks:
                self._inner_block(inner, node)
            if node not in self.marked and (not self._live.isdisjoint(node.outputs) or self._writes_live(node)):
                self._mark(node)

    def _inner_block(self, block: Block, owner: Node) -> None:
        while True:
            count = len(self.marked)
            self._block(block, owner)
            # Only a write can become live in a later fixpoint pass: through a read earlier in the loop's body.
            if owner.kind != "prim::Loop" or len(self.marked) == count or self._writers <= self.marked:
                return

    def _needed_results(self, block: Block, owner: Node) -> list[Value]:
        if owner.kind == "prim::If":
            return [inner for inner, outer in zip(block.outputs, owner.outputs, strict=True) if outer in self._live]
        carried = zip(block.inputs[1:], block.outputs[1:], owner.outputs, strict=True)
        return [
            block.outputs[0],
            *[last for first, last, outer in carried if outer in self._live or first in self._uses],
        ]

    def _writes_live(self, node: Node) -> bool:
        return self._live_memory is not None and node in self._writers and self._live_memory.is_written_by(node)


def _sweep(block: Block, marked: set[Node], uses: dict[Value, int]) -> None:
    kept = []
    for node in reversed(block.nodes):
        if node.blocks:
            _drop_unread_outputs(node, uses)
            for inner in node.blocks:
                _sweep(inner, marked, uses)
        if node in marked or any([uses.get(value) for value in node.outputs]):
            kept.append(node)
        else:
            _release(node, uses)
    block.nodes = kept[::-1]


def _release(node: Node, uses: dict[Value, int]) -> None:
    for value in node.inputs:
        uses[value] -= 1
    for block in node.blocks:
        for value in block.outputs:
            uses[value] -= 1
        for inner in block.nodes:
            _release(inner, uses)


def _drop_unread_outputs(node: Node, uses: dict[Value, int]) -> None:
    body = node.blocks[0]
    for index in reversed(range(len(node.outputs))):
        if uses.get(node.outputs[index]):
            continue
        if node.kind == "prim::If":
            dropped = [block.outputs.pop(index) for block in node.blocks]
        elif not uses.get(body.inputs[index + 1]):
            dropped = [node.inputs.pop(index + 2), body.outputs.pop(index + 1)]
            del body.inputs[index + 1]
        else:
            continue
        del node.outputs[index]
        for value in dropped:
            uses[value] -= 1
