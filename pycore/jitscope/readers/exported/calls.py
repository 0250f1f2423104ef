"""Turns the module stack that each exported node records into the calls that the IR's nodes lie in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.ir.graph import Call

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Block, Graph, Node, Value
    from jitscope.readers.exported.metadata import StackEntry


class CallStack:
    """Neighbouring nodes whose stacks begin alike lie in the same calls."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._entries: tuple[StackEntry, ...] = ()
        self._calls: list[Call] = []

    def enter(self, node: Node, entries: tuple[StackEntry, ...]) -> None:
        if entries is not self._entries:
            shared = 0
            while shared < min(len(entries), len(self._calls)) and entries[shared].key == self._entries[shared].key:
                shared += 1
            del self._calls[shared:]
            for entry in entries[shared:]:
                caller = self._calls[-1] if self._calls else None
                self._calls.append(Call(self._function, node, caller, "module", entry.path))
            self._entries = entries
        node.call = self._calls[-1] if self._calls else None


def find_inputs_and_outputs(graph: Graph) -> None:
    """A call's inputs and outputs are the values that cross its border."""
    defined_in: dict[Value, Call | None] = dict.fromkeys(graph.inputs[1:])
    inputs: dict[Call, dict[Value, None]] = {}
    leaving: dict[Value, set[Call]] = {}

    def use(values: list[Value], user: Call | None) -> None:
        for value in values:
            maker = defined_in.get(value, user)
            if maker is not user:
                around_maker, around_user = {*(maker.chain() if maker else ())}, {*(user.chain() if user else ())}
                leaving.setdefault(value, set()).update(around_maker - around_user)
                for call in around_user - around_maker:
                    inputs.setdefault(call, {})[value] = None

    blocks: list[tuple[Block, Call | None]] = [(graph, None)]
    for block, around in blocks:
        for node in block.nodes:
            use(node.inputs, node.call)
            if node.kind not in ("prim::Constant", "prim::GetAttr"):
                defined_in.update(dict.fromkeys(node.outputs, node.call))
            for inner in node.blocks:
                defined_in.update(dict.fromkeys(inner.inputs, node.call))
                blocks.append((inner, node.call))
        use(block.outputs, around)
    for call, values in inputs.items():
        call.inputs = list(values)
    outputs: dict[Call, list[Value]] = {}
    for value in defined_in:
        for call in leaving.get(value, ()):
            outputs.setdefault(call, []).append(value)
    for call, results in outputs.items():
        call.outputs = results
