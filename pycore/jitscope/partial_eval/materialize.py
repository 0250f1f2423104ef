"""Abstract values to values of the residual graph.

A list that plain code builds and reads is virtual: its items go straight to their users. It is constructed when a
node needs it, once, in the block where it was born, so that every name for it is one object.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from jitscope.ir import types
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.graph import SavedItem, Value
from jitscope.partial_eval.domain.values import (
    Container,
    Dynamic,
    Literal,
    Mutable,
    SavedObject,
    TensorValue,
    TupleValue,
    members,
)
from jitscope.partial_eval.residual import Log, Residual, awaited

if TYPE_CHECKING:
    from jitscope.ir.types import Type
    from jitscope.partial_eval.domain.heap import Heap
    from jitscope.partial_eval.domain.knowledge import Knowledge


class _Built(NamedTuple):
    value: Value
    log: Log
    state: object
    nested: list[Value]
    """The containers inside it, any of which may since have been built anew."""


class Materializer:
    def __init__(self, heap: Heap, knowledge: Knowledge, residual: Residual) -> None:
        self._heap = heap
        self._knowledge = knowledge
        self._residual = residual
        self._built: dict[Mutable, _Built] = {}
        self.self_value: Value | None = None

    def operand(self, value: object) -> Value:
        if type(value) is TensorValue:
            source = value.state.source
            return source if isinstance(source, Value) else self._literal(value, source)
        if type(value) is Container:
            return value.state.source or self._container(value)
        if type(value) is Dynamic:
            value = self._knowledge.narrowed(value)
        return self._item(value, self._residual.log)

    def read_only(self, value: object) -> Value:
        """For an operator that neither keeps nor changes a list that it is given."""
        if type(value) is Container and value.type is types.INT_LIST and self._knowledge.is_virtual(value):
            items = value.state.items
            if value.definition is None and all([type(item) is int for item in items]):
                self._heap.spend(len(items))
                return self._residual.constant_ints(items)
        return self.operand(value)

    def saved(self, item: SavedItem, route: str | None, type_: Type) -> Value:
        """Reads an attribute that never changes, or else holds a constant of the code."""
        if route is None or self.self_value is None:
            value = self._residual.unpooled_constant(item.value, type_)
        else:
            node = self._residual.synthesize("prim::GetAttr", [self.self_value], self._residual.prologue)
            node.attributes["name"] = route
            value = node.add_output(type_, route.rpartition(".")[2])
        value.saved = item
        return value

    def _item(self, value: object, log: Log) -> Value:
        """A value that is in scope at the end of a log, which may lie outside the current branch."""
        if type(value) is Dynamic:
            return value.source
        if type(value) is TensorValue:
            value.is_shared = True
            source = value.state.source if log is self._residual.log else value.state.definition
            return source if isinstance(source, Value) else self._literal(value, source)
        if type(value) is Container:
            latest = value.state.source if log is self._residual.log else None
            return latest or self._container(value)
        if type(value) is TupleValue:
            return value.source or self._tuple(value, log)
        if type(value) is SavedObject:
            if value.source is None:
                item = SavedItem(value.path, "object", value.instance)
                value.source = self.saved(item, value.route, value.instance.type)
            return value.source
        return self._residual.constant(value)

    def _tuple(self, value: TupleValue, log: Log) -> Value:
        self._heap.spend(len(value.items))
        inputs = [self._item(item, log) for item in value.items]
        output = self._residual.synthesize("prim::TupleConstruct", inputs, log).add_output(awaited(value.type))
        output.storages = tuple(dict.fromkeys([storage for item in inputs for storage in item.storages]))
        return output

    def _literal(self, tensor: TensorValue, literal: Literal) -> Value:
        built = self._built.get(tensor)
        if built is None or built.state is not literal or not built.log.is_in_scope:
            log = self._residual.home(tensor.born)
            node = self._residual.synthesize("prim::TensorLiteral", [], log)
            node.attributes.update(number=literal.number, dtype=literal.dtype)
            output = node.add_output(types.TENSOR)
            output.known, output.storages = AbstractTensor(literal.dtype, ()), tensor.storages
            built = self._built[tensor] = _Built(output, log, literal, [])
        return built.value

    def _container(self, container: Container) -> Value:
        """The value that defines it, before any change that is a node."""
        if container.definition is not None:
            return container.definition
        state, built = container.state, self._built.get(container)
        if state.source is not None:
            return self._built[container].value
        self._heap.spend(len(state.items))
        nested = [self._container(inner) for inner in _containers_among(members(state.items))]
        if built is not None and built.state is state and built.nested == nested and built.log.is_in_scope:
            return built.value
        log = self._residual.home(container.born)
        inputs = [self._item(item, log) for item in members(state.items)]
        if container.kind == "dict":
            keys = [self._residual.constant(key) for key in state.items]
            inputs = [value for pair in zip(keys, inputs, strict=True) for value in pair]
        node = self._residual.synthesize(f"prim::{container.kind.capitalize()}Construct", inputs, log)
        if container.kind == "object":
            node.attributes["fields"] = tuple(state.items)
        output = node.add_output(awaited(container.type), container.name)
        output.storages = container.storages
        self._built[container] = _Built(output, log, state, nested)
        return output


def _containers_among(items: list[object]) -> list[Container]:
    found = []
    pending = list(items)
    while pending:
        item = pending.pop()
        if type(item) is Container:
            found.append(item)
        elif type(item) is TupleValue and item.source is None:
            pending += item.items
    return found
