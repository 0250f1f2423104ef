"""The mutable part of an evaluation, and the conversions between values, facts and operands."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Any, Final, NamedTuple

from jitscope.analysis.facts import (
    ContainerFact,
    DynamicFact,
    TensorFact,
    TupleFact,
    as_state,
    describe,
    members,
)
from jitscope.analysis.operands import UNSET, Constant, Expression, Operand, Pack, Updated, Weight, Wire
from jitscope.analysis.values import (
    CONSTANT_TYPES,
    Cell,
    Container,
    Contents,
    Dynamic,
    Mutable,
    Record,
    Saved,
    Slot,
    Storage,
    TensorValue,
    is_same_constant,
    relate,
    storages_of,
)
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Several
from jitscope.ir.types import ClassType, NamedTupleType, Type

MOST_WORK: Final = 1_500_000
"""Nodes run and container items visited. Evaluation stops there, and says so."""
_UNKNOWN_TENSOR: Final = AbstractTensor()
_BOOLEANS: Final = (True, False)


class StoppedError(Exception):
    """A bound on work or depth was reached."""


class Mark(NamedTuple):
    time: int
    trail_length: int


class Change(NamedTuple):
    """How a branch or an iteration left a cell that existed before it."""

    fact: object
    operand: Operand | None


class Heap:
    def __init__(self) -> None:
        self.time = 1
        self.work = 0
        self.wire_count = 0
        self.trail: list[tuple[Cell, object, int]] = []
        self.ended: list[int] = []
        """The start and the end, in turn, of each stretch of time that was taken back."""
        self.region = 0
        """When the innermost undecided branch or kept loop began."""
        self.is_first_call = False
        """Whether the code now running is known to see the module's state as it was saved."""
        self.has_seen_state = False
        """Set whenever `plain` gives something that holds only in that first call."""
        self.assumed: dict[Dynamic, list[int]] = {}
        """The cases that the enclosing branches leave for some values."""

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise StoppedError(f"it needs more than {MOST_WORK:,} steps")

    def tick(self) -> int:
        self.time += 1
        return self.time

    def wire(self, name: str, type_: Type, tensor: AbstractTensor | None = None) -> Wire:
        self.wire_count += 1
        return Wire(self.wire_count, name, type_, tensor)

    def write(self, cell: Cell, state: object) -> None:
        self.trail.append((cell, cell.state, cell.changed))
        cell.state = state

    def mark(self) -> Mark:
        return Mark(self.tick(), len(self.trail))

    def changes(self, mark: Mark) -> dict[Cell, Change]:
        self.spend(len(self.trail) - mark.trail_length)
        cells = dict.fromkeys([cell for cell, _, _ in self.trail[mark.trail_length :] if cell.born < mark.time])
        return {cell: self.change(cell) for cell in cells}

    def change(self, cell: Cell) -> Change:
        if isinstance(cell, Storage):
            return Change(None, cell.state[1] or Constant(UNSET))
        if isinstance(cell, Slot):
            content, is_value = cell.state
            return Change(self.fact(content) if is_value else content, None)
        return Change(self.fact(cell), self.operand(cell))

    def undo(self, mark: Mark) -> None:
        while len(self.trail) > mark.trail_length:
            cell, state, changed = self.trail.pop()
            cell.state = state
            if cell.born < mark.time:  # A newer cell lives on in facts, which must still see that it changed.
                cell.changed = changed
        del self.ended[bisect_left(self.ended, mark.time) :]
        self.ended += [mark.time, self.tick()]

    def living_kin(self, value: Mutable) -> list[Any]:
        """The other values that may be this object. Those that live on only in facts are marked as changed instead."""
        self.spend(len(value.family or ()) // 8)
        living = []
        for member in value.family or ():
            if bisect_right(self.ended, member.born) % 2:
                member.changed = self.time
            elif member is not value:
                living.append(member)
        return living

    def suspend(self, mark: Mark) -> list[tuple[Cell, object, int]]:
        """Undoes the writes since a mark, in a way that `resume` can reverse."""
        writes = [(cell, cell.state, cell.changed) for cell, _, _ in self.trail[mark.trail_length :]]
        self.undo(mark)
        return writes

    def resume(self, since: int, writes: list[tuple[Cell, object, int]]) -> None:
        del self.ended[bisect_left(self.ended, since) :]
        for cell, state, changed in writes:
            self.write(cell, state)
            cell.changed = changed

    def adopt(self, cell: Cell, fact: object, source: Operand | None) -> None:
        """Gives a cell the state that it has after a branch or a loop, or at the start of an iteration."""
        if isinstance(cell, Slot):
            self.write(cell, (fact, False))
        elif isinstance(cell, Storage):
            if isinstance(source, Wire):
                self.write(cell, (self.time, source))
        elif isinstance(cell, TensorValue) and isinstance(fact, TensorFact):
            before = cell.state[0]
            self.write(cell, (fact.info, source, self.time))
            if (before.dtype, before.shape) != (fact.info.dtype, fact.info.shape):
                cell.changed = self.time
            cell.is_state = cell.is_state or fact.is_state
            if isinstance(source, Wire):
                source.tensor = self.info(cell)
        elif isinstance(cell, Container) and isinstance(fact, ContainerFact):
            self.write(cell, Contents(fact.items, fact.rest, source))
            cell.changed = self.time
            cell.is_state = cell.is_state or fact.is_state
            if isinstance(source, Wire):
                source.contents = describe(fact)

    def info(self, tensor: TensorValue) -> AbstractTensor:
        return _UNKNOWN_TENSOR if tensor.is_state and not self.is_first_call else tensor.state[0]

    def contents(self, container: Container) -> Contents:
        """Its state, less what cannot be relied on here."""
        if container.is_lost or (container.is_state and not self.is_first_call):
            return Contents(None, UNKNOWN, self.operand(container))
        return container.state

    def cases(self, value: Dynamic) -> list[object] | None:
        """The constants that a value can be in this branch."""
        if value.cases is None:
            return None
        left = self.assumed.get(value.basis or value)
        found: list[object] = []
        for case in value.cases if left is None else [value.cases[index] for index in left]:
            if not any([is_same_constant(case, other) for other in found]):
                found.append(case)
        return found

    def operand(self, value: Any) -> Operand:
        kind = type(value)
        if kind is TensorValue:
            source: Operand = value.state[1]
            time = value.state[2]
            if value.storages:
                writes = [storage.state[1] for storage in value.storages if storage.state[0] > time]
                if writes:
                    return after(source, writes)
            return source
        if kind in CONSTANT_TYPES:
            return Constant(value)
        if kind is Container:
            return self._container_operand(value)
        if kind is Record:
            fields = value.type.fields if isinstance(value.type, NamedTupleType) else ()
            whole: Operand | None = value.source
            return whole or self._pack("tuple", value.items, fields)
        if kind is Saved:
            return Weight(value.path, "object", value.instance, None)
        assert isinstance(value, Dynamic)
        if self.assumed and (cases := self.cases(value)) and len(cases) == 1:
            return Constant(cases[0])
        return value.source

    def _container_operand(self, container: Container) -> Operand:
        items, _, source = container.state
        if source is not None:
            return source
        if container.saved is not None:
            return container.saved
        return self._pack(container.kind, members(items), tuple(items) if isinstance(items, dict) else ())

    def _pack(self, kind: str, items: list[object], keys: tuple[object, ...]) -> Operand:
        self.spend(len(items))
        if kind in ("list", "tuple") and not keys:
            for item in items:
                if type(item) not in CONSTANT_TYPES:
                    break
            else:
                return Constant(items if kind == "list" else tuple(items))
        return Pack(kind, [self.operand(item) for item in items], keys)

    def fact(self, value: Any, *, is_stored: bool = False) -> object:
        """`is_stored` says that the value is being put where it can be fetched from later."""
        kind = type(value)
        if kind is TensorValue:
            return TensorFact(value.state[0], storages_of(value), value, self.time, value.is_state)
        if kind is Container:
            items, rest, source = value.state
            if source is None:
                items = self.facts(items, is_stored=is_stored)
            value.is_shared = value.is_shared or is_stored
            return ContainerFact(items, rest, value, self.time, value.is_state)
        if kind is Record:
            return TupleFact(value.type, self.facts(value.items, is_stored=is_stored))
        if kind is Dynamic:
            cases = self.cases(value)
            if cases is not None and len(cases) == 1:
                return cases[0]
            return DynamicFact(value.now, None if cases is None else tuple(cases), value.inner, value.packed)
        return value

    def facts(self, items: Any, *, is_stored: bool = False) -> Any:
        self.spend(len(items))
        if isinstance(items, dict):
            return {key: self.fact(item, is_stored=is_stored) for key, item in items.items()}
        return [self.fact(item, is_stored=is_stored) for item in items]

    def value(self, fact: object, type_: Type, source: Operand, *, is_fresh: bool = False) -> object:
        """A value that comes from `source`. `is_fresh` says that nothing has run since the fact was true."""
        if is_static(fact):
            return fact
        if isinstance(fact, TensorFact):
            tensor = TensorValue(fact.info if is_fresh else fact.current(), source, self.time, fact.storages)
            if not is_fresh:
                tensor.state = (tensor.state[0], source, fact.time)
            tensor.is_state, tensor.is_foreign = fact.is_state, fact.origin.is_foreign
            relate(tensor, fact.origin)
            if isinstance(source, Wire):
                source.tensor = self.info(tensor)
            return tensor
        if isinstance(source, Wire):
            source.contents = describe(fact)
        if isinstance(fact, ContainerFact):
            fact = fact if is_fresh else fact.current()
            container = Container(
                fact.origin.kind, fact.origin.type, Contents(fact.items, fact.rest, source), self.time
            )
            container.is_state, container.is_lost = fact.is_state, fact.origin.is_lost
            relate(container, fact.origin)
            return container
        if isinstance(fact, TupleFact):
            is_declared = type_.kind == "Tuple" and len(type_.args) == len(fact.items)
            return self._record(fact.items, type_ if is_declared else fact.type, source, is_fresh)
        value = self.unknown(type_, source)
        if isinstance(value, Dynamic) and isinstance(fact, DynamicFact):
            value.now, value.cases, value.packed = fact.now, fact.cases or value.cases, fact.packed
            value.inner = fact.inner
        return value

    def unknown(self, type_: Type, source: Operand) -> object:
        """A value of which only the type is known."""
        kind = type_.kind
        if kind == "Tensor":
            tensor = TensorValue(AbstractTensor(), source, self.time)
            tensor.is_foreign = True
            if isinstance(source, Wire):
                source.tensor = tensor.state[0]
            return tensor
        if kind in ("List", "Dict") or is_plain_class(type_):
            name = {"List": "list", "Dict": "dict"}.get(kind, "object")
            return Container(name, type_, Contents(None, UNKNOWN, source), self.time)
        if kind == "Tuple":
            return self._record([UNKNOWN] * len(type_.args), type_, source, True)
        if kind in ("Future", "Await"):
            return self.unknown(type_.args[0], source)
        if kind == "NoneType":
            return None
        value = Dynamic(type_, source)
        if kind == "bool":
            value.cases = _BOOLEANS
        return value

    def _record(self, facts: list[object], type_: Type, source: Operand, is_fresh: bool) -> Record:
        self.spend(len(facts))
        size = source.size + 1 if isinstance(source, Expression) else 1
        items = []
        for index, fact in enumerate(facts):
            part = Expression("prim::TupleIndex", None, [source, Constant(index)], size)
            item_type = type_.args[index] if index < len(type_.args) else types.ANY
            items.append(self.value(fact, item_type, part, is_fresh=is_fresh))
        return Record(type_, items, source)

    def item_fact(self, container: Container, fact: object) -> object:
        """The fact of an item that is fetched from a container with a source."""
        fact = UNKNOWN if fact is UNSET else fact
        return as_state(fact) if container.is_state else fact

    def plain(self, value: Any) -> object:
        """A value or a fact as shape rules and scalar operators take it."""
        kind = type(value)
        if kind is TensorValue:
            if not value.is_state:
                return value.state[0]
            self.has_seen_state = True
            return self.info(value)
        if kind in CONSTANT_TYPES:
            return UNKNOWN if value is UNSET else value
        if kind is Container or kind is ContainerFact:
            is_fact = kind is ContainerFact
            contents = value.current() if is_fact else self.contents(value)
            items, container_kind = contents.items, (value.origin if is_fact else value).kind
            if items is None or container_kind == "object":
                is_several = container_kind == "list" and isinstance(contents.rest, TensorFact)
                each = self.plain(contents.rest) if is_several and not value.is_state else None
                return Several(each) if isinstance(each, AbstractTensor) else UNKNOWN
            if value.is_state:
                self.has_seen_state = True
                if not self.is_first_call:
                    return UNKNOWN
            self.spend(len(items))
            if isinstance(items, dict):
                return {key: self.plain(item) for key, item in items.items()}
            return [self.plain(item) for item in items]
        if kind is Record or kind is TupleFact:
            return tuple([self.plain(item) for item in value.items])
        if kind is TensorFact:
            self.has_seen_state = self.has_seen_state or value.is_state
            return _UNKNOWN_TENSOR if value.is_state and not self.is_first_call else value.current()
        if kind is Dynamic or kind is DynamicFact:
            if kind is Dynamic and self.assumed and (cases := self.cases(value)) and len(cases) == 1:
                return cases[0]
            if value.now is not UNKNOWN and self.is_first_call:
                self.has_seen_state = True
                return value.now
            return value.packed or UNKNOWN
        return UNKNOWN

    def tensors_in(self, value: Any, found: list[AbstractTensor]) -> list[AbstractTensor]:
        """Appends each tensor of a value. One unknown tensor stands for those that cannot be counted."""
        kind = type(value)
        if kind is TensorValue or kind is TensorFact:
            info = self.plain(value)
            assert isinstance(info, AbstractTensor)
            found.append(info)
        elif kind in (Container, ContainerFact, Record, TupleFact):
            items = (
                self.contents(value) if kind is Container else value.current() if kind is ContainerFact else value
            ).items
            if items is not None:
                self.spend(len(items))
                for item in members(items):
                    self.tensors_in(item, found)
            elif "Tensor" in (value.origin if kind is ContainerFact else value).type.text:
                found.append(_UNKNOWN_TENSOR)
        elif kind is Dynamic and "Tensor" in value.type.text:
            found.append(_UNKNOWN_TENSOR)
        return found


def is_static(fact: object) -> bool:
    """Whether a fact is the value itself, which then needs no wire."""
    return type(fact) in CONSTANT_TYPES or type(fact) is Saved


def is_plain_class(type_: Type) -> bool:
    return isinstance(type_, ClassType) and type_.kind == "Class" and not (type_.is_module or type_.is_native)


def after(source: Operand, writes: list[Wire]) -> Updated:
    if isinstance(source, Updated):
        return Updated(source.original, [*source.writes, *writes])
    return Updated(source, writes)
