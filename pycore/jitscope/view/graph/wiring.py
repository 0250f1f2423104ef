"""Decides which nodes of a graph get a box, and what each of those reads and makes.

Both pictures write constants and saved attributes on the boxes that use them. The simplified one does the same
with packing and short arithmetic, and leaves out guards with whatever only feeds them.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from jitscope.ir import types
from jitscope.ir.graph import Value
from jitscope.partial_eval.liveness import Live, find_live
from jitscope.view.graph import inlining
from jitscope.view.graph.captions import type_text
from jitscope.view.graph.terms import NOTHING, Signal, Term, Updated, Uses, signal_of
from jitscope.view.graph.writes import Write, Writes

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Graph, Node


class Port(NamedTuple):
    """Something that leaves an `if` or a loop."""

    output: Signal
    sides: tuple[Term, Term]
    """From `then` and from `else`; or before the loop and after an iteration."""
    inner: Signal | None = None
    """At the top of a loop's body."""
    is_write: bool = False
    """It is no output of the node, but stands for what the blocks change in place."""


class _Exit(NamedTuple):
    """How a block ends."""

    outputs: list[Term]
    states: dict[Hashable, Term]
    """Of each thing that it changed in place."""


class Wired:
    """A node that gets a box."""

    __slots__ = ("block_inputs", "block_results", "operands", "ports", "results", "uses")
    uses: Uses

    def __init__(self, operands: list[Term]) -> None:
        self.operands = operands
        self.results: list[Signal] = []
        self.ports: Sequence[Port] = ()
        self.block_inputs: Sequence[Signal] = ()
        """Those that are no port: a loop's counter, or the inputs of a wrapper's blocks."""
        self.block_results: Sequence[Term] = ()

    @property
    def terms(self) -> list[Term]:
        if not self.ports and not self.block_results:
            return self.operands
        return [*self.operands, *self.block_results, *[term for port in self.ports for term in port.sides]]


class Wiring:
    def __init__(self, live: Live | None, *, is_exact: bool) -> None:
        self.is_exact = is_exact
        self.wired: dict[Node, Wired] = {}
        self.inputs: dict[Value, Term] = {}
        self.results: list[Term] = []
        self.read: set[Signal] = set()
        """The signals that some box reads as a whole."""
        self._live = live
        self._terms: dict[Value, Term | None] = {}
        """None for a container that was packed, whose items are looked up when it is used."""
        self._defined: dict[Value, int] = {}
        self._writes = Writes()
        self._has_writes = False
        """If not, or in the exact picture, it does not matter which container holds what."""
        self._containers: dict[Hashable, Value] = {}
        """The latest value of each container's storage."""

    @classmethod
    def simplified(cls, graph: Graph) -> Wiring:
        nodes = list(graph.walk())
        has_guards = "guard" in [node.role for node in nodes]
        wiring = cls(find_live(graph, with_guards=False) if has_guards else None, is_exact=False)
        wiring._has_writes = any([node.writes for node in nodes])
        return wiring._wire(graph, [inlining.spread_input(value) for value in graph.inputs])

    @classmethod
    def exact(cls, graph: Graph, given: list[Term]) -> Wiring:
        return cls(None, is_exact=True)._wire(graph, given + [NOTHING] * len(graph.inputs))

    def _wire(self, graph: Graph, given: list[Term]) -> Wiring:
        self.inputs = dict(zip(graph.inputs, given, strict=False))
        for value, term in self.inputs.items():
            self._define(value, term)
        self._block(graph)
        self.results = [self.term(value) for value in graph.outputs]
        if not self.is_exact:
            self._drop_unread_writes()
        for wired in self.wired.values():
            wired.uses = Uses(wired.terms)
            self.read.update(wired.uses.signals)
        return self

    def term(self, value: Value) -> Term:
        """The value as it is now, after the writes so far."""
        term = self._terms[value]
        if not self._writes.time:
            return term or inlining.packed(self, value)
        defined = self._defined.get(value, 0)
        writes = self._writes.since(self._keys(value), defined) if self._writes.time > defined else None
        if not writes:
            return term or inlining.packed(self, value)
        if value in writes[0].targets:
            term, writes = writes[0].signal, [write for write in writes if write.time != writes[0].time]
        elif term is None and not any([write.targets for write in writes]):
            return inlining.packed(self, value)  # Each item brings its own writes.
        term = term or inlining.packed(self, value)
        return Updated(term, [write.signal for write in writes]) if writes else term

    def _keys(self, value: Value) -> Sequence[Hashable]:
        return (value,) if self.is_exact else value.storages

    def _define(self, value: Value, term: Term | None) -> None:
        self._terms[value] = term
        if self._writes.time:
            self._defined[value] = self._writes.time
        if value.storages and value.type.kind in ("List", "Dict", "Class"):
            self._containers[value.storages[0]] = value

    def _signal(self, value: Value) -> Signal:
        if self.is_exact:
            return Signal(value.name, "" if value.type is types.TENSOR else type_text(value.type.annotation))
        return signal_of(value)

    def _edge(self, value: Value) -> Signal:
        signal = self._signal(value)
        self._define(value, signal)
        return signal

    def _block(self, block: Block) -> None:
        live = self._live
        for node in block.nodes:
            if live is not None and node not in live.nodes:
                continue
            if self._has_writes:
                self._writes.note_containment(node)
            folded = inlining.fold(self, node)
            if folded is not None:
                for value, term in zip(node.outputs, folded, strict=True):
                    self._define(value, term)
            elif not node.blocks:
                self._operator(node)
            elif node.kind == "prim::If":
                self._if(node)
            elif node.kind == "prim::Loop":
                self._loop(node)
            else:
                self._wrapper(node)

    def _operator(self, node: Node) -> None:
        wired = self.wired[node] = Wired([self.term(value) for value in node.inputs])
        outputs = node.outputs
        if len(outputs) == 1 and outputs[0].type is types.TENSOR and not (self.is_exact or node.writes):
            # Nearly every operator of a long trace.
            wired.results.append(signal_of(outputs[0]))
            self._define(outputs[0], wired.results[0])
            return
        spread = None if self.is_exact else inlining.spread_result(node)
        if spread is not None:
            wired.results = [item for item in spread.items if isinstance(item, Signal)]
            self._define(node.outputs[0], spread)
            return
        wired.results = [self._signal(value) for value in node.outputs]
        if self.is_exact or node.writes:
            self._record_writes(node, wired)
        for index, value in enumerate(node.outputs):
            self._define(value, wired.results[index])

    def _record_writes(self, node: Node, wired: Wired) -> None:
        targets = self._written(node)
        for keys, written in [((v,), [v]) for v in targets] if self.is_exact else [(node.writes, targets)]:
            if not self._returns_written(node, written):
                wired.results.append(self._signal(_like(written[0] if written else node.inputs[0])))
            self._writes.record(keys, wired.results[0 if self._returns_written(node, written) else -1], written)

    def _returns_written(self, node: Node, written: list[Value]) -> bool:
        if self.is_exact:
            return [output.type for output in node.outputs] == [written[0].type]
        return bool(node.outputs) and not set(node.writes).isdisjoint(node.outputs[0].storages)

    def _written(self, node: Node) -> list[Value]:
        if node.schema is None or not node.schema.is_mutating:
            return node.inputs[:1] if node.writes else []
        written = [
            value for value, formal in zip(node.inputs, node.schema.arguments, strict=False) if formal.is_written
        ]
        return [value for value in written if not self.is_exact or isinstance(self._terms.get(value), Signal)]

    def _live_positions(self, node: Node) -> list[int]:
        return [index for index, value in enumerate(node.outputs) if self._live is None or value in self._live.values]

    def _owner(self, key: Hashable) -> Value | None:
        """The value that a port for this key is the new state of."""
        return key if isinstance(key, Value) else self._containers.get(key)

    def _state(self, key: Hashable, owner: Value | None) -> Term:
        if owner is not None:
            return self.term(owner)
        signals = [write.signal for write in self._writes.since([key], -1)]
        return NOTHING if not signals else signals[0] if len(signals) == 1 else Updated(signals[0], signals[1:])

    def _write_port(self, key: Hashable, owner: Value | None) -> Signal:
        signal = Signal() if owner is None else self._signal(_like(owner))
        self._writes.replace(key, (Write(self._writes.time, signal, [owner] if owner else []),))
        return signal

    def _changed_in(self, node: Node) -> dict[Hashable, Value | None]:
        """What the blocks of a node may change, each with its owner."""
        inside = [
            inner for block in node.blocks for inner in block.walk() if self._live is None or inner in self._live.nodes
        ]
        keys = (
            [value for inner in inside for value in self._written(inner)]
            if self.is_exact
            else self._writes.foresee(inside)
        )
        return {key: self._owner(key) for key in keys}

    def _if(self, node: Node) -> None:
        wired = Wired([self.term(node.inputs[0])])
        positions, drawn = self._live_positions(node), len(self.wired)
        then, otherwise = [self._run(block, [block.outputs[index] for index in positions]) for block in node.blocks]
        is_plain = len(self.wired) == drawn
        changed = {
            key: (
                then.states.get(key) or self._state(key, self._owner(key)),
                otherwise.states.get(key) or self._state(key, self._owner(key)),
            )
            for key in {**then.states, **otherwise.states}
        }
        self._writes.time += bool(changed)
        ports = []
        for index, pair in zip(positions, zip(then.outputs, otherwise.outputs, strict=True), strict=True):
            output = node.outputs[index]
            chosen = None if self.is_exact else inlining.choice(output, wired.operands[0], pair, is_plain=is_plain)
            if chosen is None:
                ports.append(Port(self._edge(output), pair))
            else:
                self._define(output, chosen)
        ports += [Port(self._write_port(key, self._owner(key)), pair, is_write=True) for key, pair in changed.items()]
        if self.is_exact or ports or not is_plain:
            wired.ports, wired.results = ports, [port.output for port in ports]
            self.wired[node] = wired

    def _run(self, block: Block, outputs: list[Value]) -> _Exit:
        """Wires a block, and then forgets its writes and what was defined in it."""
        mark, containers, defined = self._writes.mark(), self._containers, len(self._terms)
        self._containers = dict(containers)
        self._block(block)
        terms = [self.term(value) for value in outputs]
        self._containers = containers
        local = set(islice(reversed(self._terms), len(self._terms) - defined)) if self.is_exact else ()
        states = {
            key: self._state(key, self._owner(key)) for key in self._writes.written_since(mark) if key not in local
        }
        self._writes.roll_back(mark)
        return _Exit(terms, states)

    def _loop(self, node: Node) -> None:
        body, positions, changed = node.blocks[0], self._live_positions(node), self._changed_in(node)
        wired = Wired([self.term(value) for value in node.inputs[:2]])
        initial = [self.term(node.inputs[2 + index]) for index in positions]
        initial += [self._state(*pair) for pair in changed.items()]
        mark, containers = self._writes.mark(), dict(self._containers)
        self._writes.time += bool(changed)
        wired.block_inputs = [self._edge(body.inputs[0])]
        inner: list[Signal | None] = [self._edge(body.inputs[1 + index]) for index in positions]
        inner += [None if self.is_exact else self._write_port(*pair) for pair in changed.items()]
        (again, *following), states = self._run(body, [body.outputs[0], *[body.outputs[1 + i] for i in positions]])
        following += [states.get(key) or self._state(key, owner) for key, owner in changed.items()]
        self._writes.roll_back(mark)
        self._containers = containers
        self._writes.time += bool(changed)
        wired.results = [self._edge(node.outputs[index]) for index in positions]
        wired.results += [self._write_port(*pair) for pair in changed.items()]
        wired.block_results = [again]
        wired.ports = [
            Port(wired.results[index], (initial[index], following[index]), inner[index], index >= len(positions))
            for index in range(len(initial))
        ]
        self.wired[node] = wired

    def _wrapper(self, node: Node) -> None:
        wired, changed = Wired([self.term(value) for value in node.inputs]), self._changed_in(node)
        wired.block_inputs = [self._edge(value) for block in node.blocks for value in block.inputs]
        for block in node.blocks:
            outputs, states = self._run(block, block.outputs)
            wired.block_results = [*outputs, *states.values()]
        self._writes.time += bool(changed)
        wired.results = [self._edge(value) for value in node.outputs]
        wired.results += [self._write_port(*pair) for pair in changed.items()]
        self.wired[node] = wired

    def _drop_unread_writes(self) -> None:
        """Most writes are read through the value that they return, and need no port of their own."""
        controls = [wired for wired in self.wired.values() if any([port.is_write for port in wired.ports])]
        if not controls:
            return
        ports = {
            s: port for wired in controls for port in wired.ports if port.is_write for s in (port.output, port.inner)
        }
        pending = list(self.results)
        for wired in self.wired.values():
            pending += [*wired.operands, *wired.block_results]
            pending += [term for port in wired.ports if not port.is_write for term in port.sides]
        needed: set[Signal] = set()
        while pending:
            uses = Uses(pending)
            found = {ports[signal] for signal in uses.signals + uses.glanced if signal in ports}
            pending = [term for port in found if port.output not in needed for term in port.sides]
            needed.update([port.output for port in found])
        for wired in controls:
            wired.ports = [port for port in wired.ports if not port.is_write or port.output in needed]
            wired.results = [port.output for port in wired.ports]


def _like(value: Value) -> Value:
    """The same variable, with nothing known of it."""
    return Value(value.type, None, value.name)
