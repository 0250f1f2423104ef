"""Values of the residual graph to abstract values, given a fact about them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.describe import item_type
from jitscope.ir.types import ClassType, Type
from jitscope.partial_eval.domain.facts import ContainerFact, DynamicFact, TensorFact, TupleFact, outline
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    UNSET,
    Cell,
    Container,
    Contents,
    Dynamic,
    Slot,
    SlotState,
    TensorState,
    TensorValue,
    TupleValue,
    is_static,
    may_alias,
)
from jitscope.partial_eval.residual import awaited
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.graph import StorageId, Value
    from jitscope.partial_eval.domain.heap import Heap
    from jitscope.partial_eval.domain.knowledge import Knowledge
    from jitscope.partial_eval.residual import Residual

_BOOLEANS: Final = (True, False)


class Binder:
    def __init__(self, heap: Heap, knowledge: Knowledge, residual: Residual) -> None:
        self._heap = heap
        self._knowledge = knowledge
        self._residual = residual

    def tensor(self, info: AbstractTensor, source: Value, storages: tuple[StorageId, ...] = ()) -> TensorValue:
        source.type, source.known, source.storages = types.TENSOR, info, storages or self._heap.allocate()
        return TensorValue(info, source, self._heap.time, source.storages)

    def value(self, fact: object, source: Value, *, is_fresh: bool = False) -> object:
        """`is_fresh` says that nothing has run since the fact was true."""
        if is_static(fact):
            if type(fact) in CONSTANT_TYPES and fact is not UNSET:
                source.known = fact
            return fact
        if isinstance(fact, TensorFact):
            tensor = self.tensor(fact.info if is_fresh else fact.current(), source, fact.storages)
            tensor.is_state, tensor.is_wildcard, tensor.is_shared = fact.is_state, fact.origin.is_wildcard, True
            may_alias(tensor, fact.origin)
            source.known = self._knowledge.info(tensor)
            return tensor
        if isinstance(fact, ContainerFact):
            fact = fact if is_fresh else fact.current()
            origin, contents = fact.origin, Contents(fact.items, fact.rest, source)
            source.type, source.known, source.storages = awaited(origin.type), outline(fact), fact.storages
            container = Container(origin.kind, origin.type, contents, self._heap.time, fact.storages)
            container.is_state, container.has_escaped = fact.is_state, origin.has_escaped
            may_alias(container, origin)
            return container
        if isinstance(fact, TupleFact):
            source.known = outline(fact)
            is_declared = source.type.kind == "Tuple" and len(source.type.args) == len(fact.items)
            source.type = source.type if is_declared else awaited(fact.type)
            return self._tuple(fact.items, source.type, source, is_fresh)
        value = self.unknown(source)
        if isinstance(value, Dynamic) and isinstance(fact, DynamicFact):
            value.first_call, value.cases, value.packed = fact.first_call, fact.cases or value.cases, fact.packed
            value.inner = fact.inner
            value.formula = fact.formula
            source.known = fact.formula if isinstance(fact.formula, Formula) else UNKNOWN
            if isinstance(fact.inner, TensorFact | ContainerFact):
                source.storages = fact.inner.storages
        return value

    def unknown(self, source: Value) -> object:
        """A value of which only the type is known."""
        type_ = source.type
        kind = type_.kind
        if kind == "Tensor":
            tensor = self.tensor(AbstractTensor(), source)
            tensor.is_wildcard = True
            return tensor
        if kind in ("List", "Dict") or _is_plain_class(type_):
            name = {"List": "list", "Dict": "dict"}.get(kind, "object")
            source.storages = self._heap.allocate()
            return Container(name, type_, Contents(None, UNKNOWN, source), self._heap.time, source.storages)
        if kind == "Tuple":
            return self._tuple([UNKNOWN] * len(type_.args), type_, source, True)
        if kind == "NoneType":
            return None
        value = Dynamic(type_, source)
        if kind == "bool":
            value.cases = _BOOLEANS
        return value

    def symbolic(self, formula: object, source: Value) -> object:
        return self.value(DynamicFact(formula=formula), source)

    def part(self, whole: Value, key: object, type_: Type, name: str = "") -> Value:
        """One item of a tuple, a list, a dict or an object that exists in the graph."""
        if whole.type.kind == "Class":
            node = self._residual.synthesize("prim::GetAttr", [whole])
            node.attributes["name"] = key
            return node.add_output(type_, name)
        kind = "aten::__getitem__" if whole.type.kind in ("List", "Dict") else "prim::TupleIndex"
        return self._residual.synthesize(kind, [whole, self._residual.constant(key)]).add_output(type_, name)

    def _tuple(self, facts: list[object], type_: Type, source: Value, is_fresh: bool) -> TupleValue:
        self._heap.spend(len(facts))
        parts = [self.part(source, index, item_type(type_, index)) for index in range(len(facts))]
        items = [self.value(fact, part, is_fresh=is_fresh) for fact, part in zip(facts, parts, strict=True)]
        source.storages = tuple(dict.fromkeys([storage for part in parts for storage in part.storages]))
        return TupleValue(type_, items, source)

    def adopt(self, cell: Cell, fact: object, source: Value | None) -> None:
        """Gives a cell the state that it has after a branch or a loop, or at the start of an iteration."""
        heap = self._heap
        if isinstance(cell, Slot) or source is None:
            heap.write(cell, SlotState(fact, False))
        elif isinstance(cell, TensorValue) and isinstance(fact, TensorFact):
            before = cell.state.info
            heap.write(cell, TensorState(fact.info, source, cell.state.definition))
            if (before.dtype, before.shape) != (fact.info.dtype, fact.info.shape):
                cell.changed = heap.time
            cell.is_state = cell.is_state or fact.is_state
            source.known, source.storages = self._knowledge.info(cell), cell.storages
        elif isinstance(cell, Container) and isinstance(fact, ContainerFact):
            heap.write(cell, Contents(fact.items, fact.rest, source))
            cell.changed = heap.time
            cell.is_state = cell.is_state or fact.is_state
            source.known, source.storages = outline(fact), cell.storages


def _is_plain_class(type_: Type) -> bool:
    return isinstance(type_, ClassType) and type_.kind == "Class" and not (type_.is_module or type_.is_native)
