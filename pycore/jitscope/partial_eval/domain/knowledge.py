"""What can be relied on of a value on the path that is being evaluated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Several
from jitscope.partial_eval.domain.facts import ContainerFact, DynamicFact, TensorFact, TupleFact
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    UNSET,
    Cell,
    Container,
    Contents,
    Dynamic,
    Items,
    Slot,
    TensorValue,
    TupleValue,
    is_same_constant,
    members,
)
from jitscope.sizes import Context, Formula

if TYPE_CHECKING:
    from jitscope.partial_eval.domain.heap import Heap

_UNKNOWN_TENSOR: Final = AbstractTensor()


class Path(NamedTuple):
    """What the branches around the running code imply."""

    is_first_call: bool
    """The code is known to see the module's state as it was saved."""
    is_later_call: bool
    """The first call does not come here, so shapes that came from the state may be others."""
    cases: Mapping[Dynamic, list[int]]
    """The indices of the cases that are left for some values."""


class Known(NamedTuple):
    """A value in the forms of `ir.abstract`, as shape rules and scalar operators take it."""

    value: Any
    is_state: bool
    """It holds only in the first call after loading."""


class Knowledge:
    def __init__(self, heap: Heap, sizes: Context, *, is_first_call: bool) -> None:
        self._heap = heap
        self._sizes = sizes
        self.path = Path(is_first_call, False, {})

    def info(self, tensor: TensorValue) -> AbstractTensor:
        return _UNKNOWN_TENSOR if tensor.is_state and not self.path.is_first_call else tensor.state.info

    def is_opaque(self, container: Container) -> bool:
        return container.has_escaped or (container.is_state and not self.path.is_first_call)

    def is_virtual(self, container: Container) -> bool:
        return container.state.source is None and not self.is_opaque(container)

    def items(self, container: Container) -> Items:
        """Values if it is virtual, and otherwise facts, or None."""
        return None if self.is_opaque(container) else container.state.items

    def item_facts(self, container: Container) -> Contents:
        """Facts about the items, for an operation that may hand them on."""
        if self.is_opaque(container):
            return Contents(None, UNKNOWN, None)
        state = container.state
        return state if state.source else state._replace(items=self.facts(state.items, is_stored=True))

    def cases(self, value: Dynamic) -> list[object] | None:
        """The constants that a value can be here."""
        if value.cases is None:
            return None
        left = self.path.cases.get(value.basis or value)
        found: list[object] = []
        for case in value.cases if left is None else [value.cases[index] for index in left]:
            if not any([is_same_constant(case, other) for other in found]):
                found.append(case)
        return found

    def narrowed(self, value: Dynamic) -> object:
        """The one constant that the enclosing branches leave, or else the value."""
        cases = self.cases(value) if self.path.cases else None
        return cases[0] if cases and len(cases) == 1 else value

    def fact(self, value: object, *, is_stored: bool = False) -> object:
        """`is_stored` says that the value is being put where it can be fetched from later."""
        if type(value) is TensorValue:
            value.is_shared = True
            return TensorFact(value.state.info, value.storages, value, self._heap.time, value.is_state)
        if type(value) is Container:
            items, rest, source = value.state
            if source is None:
                items = self.facts(items, is_stored=is_stored)
            value.is_shared = value.is_shared or is_stored
            return ContainerFact(items, rest, value.storages, value, self._heap.time, value.is_state)
        if type(value) is TupleValue:
            return TupleFact(value.type, self.facts(value.items, is_stored=is_stored))
        if type(value) is Dynamic:
            cases = self.cases(value)
            if cases is not None and len(cases) == 1:
                return cases[0]
            left = None if cases is None else tuple(cases)
            return DynamicFact(value.first_call, left, value.inner, value.packed, value.formula)
        return value

    def facts(self, items: Items, *, is_stored: bool = False) -> Items:
        self._heap.spend(len(items))
        if isinstance(items, dict):
            return {key: self.fact(item, is_stored=is_stored) for key, item in items.items()}
        return [self.fact(item, is_stored=is_stored) for item in items]

    def cell_fact(self, cell: Cell) -> object:
        if isinstance(cell, Slot):
            return self.fact(cell.state.content) if cell.state.is_value else cell.state.content
        return self.fact(cell)

    def all_known(self, values: Iterable[object]) -> Known:
        """A list of what is known of each."""
        found: list[object] = []
        is_state = False
        for value in values:
            if type(value) is int or value is None:
                found.append(value)
            elif type(value) is TensorValue and not value.is_state:
                found.append(value.state.info)
            else:
                item, is_item_state = self.known(value)
                found.append(item)
                is_state = is_state or is_item_state
        return Known(found, is_state)

    def known(self, value: object) -> Known:
        """Of a value or a fact."""
        if type(value) in CONSTANT_TYPES:
            return Known(UNKNOWN if value is UNSET else value, False)
        if type(value) is TensorValue:
            return Known(self.info(value), value.is_state)
        if isinstance(value, Container | ContainerFact):
            return self._known_container(value)
        if isinstance(value, TupleValue | TupleFact):
            items, is_state = self.all_known(value.items)
            return Known(tuple(items), is_state)
        if type(value) is TensorFact:
            is_hidden = value.is_state and not self.path.is_first_call
            return Known(_UNKNOWN_TENSOR if is_hidden else value.current(), value.is_state)
        if isinstance(value, Dynamic | DynamicFact):
            if type(value) is Dynamic and (narrowed := self.narrowed(value)) is not value:
                return Known(narrowed, False)
            if value.first_call is not UNKNOWN and self.path.is_first_call:
                return Known(value.first_call, True)
            if isinstance(value.formula, Formula):
                return Known(self._sizes.simplify(value.formula), False)
            return Known(value.packed or UNKNOWN, False)
        return Known(UNKNOWN, False)

    def _known_container(self, value: Container | ContainerFact) -> Known:
        if isinstance(value, Container):
            if self.is_opaque(value):
                return Known(UNKNOWN, False)
            kind, items, rest = value.kind, value.state.items, value.state.rest
        else:
            current = value.current()
            kind, items, rest = value.origin.kind, current.items, current.rest
        if items is None or kind == "object":
            if kind != "list" or not isinstance(rest, TensorFact) or value.is_state:
                return Known(UNKNOWN, False)
            each, is_state = self.known(rest)
            return Known(Several(each), is_state)
        if value.is_state and not self.path.is_first_call:
            return Known(UNKNOWN, True)
        self._heap.spend(len(items))
        found, is_state = self.all_known(members(items))
        return Known(dict(zip(items, found, strict=True)) if kind == "dict" else found, is_state or value.is_state)

    def tensors_in(self, value: object, found: list[AbstractTensor]) -> list[AbstractTensor]:
        """Appends each tensor of a value. One unknown tensor stands for those that cannot be counted."""
        if type(value) is TensorValue:
            found.append(self.info(value))
        elif type(value) is TensorFact:
            found.append(self.known(value).value)
        elif isinstance(value, TupleValue | TupleFact):
            self._tensors_among(value.items, found)
        elif isinstance(value, Container | ContainerFact):
            origin = value if isinstance(value, Container) else value.origin
            items = self.items(value) if isinstance(value, Container) else value.current().items
            if items is not None:
                self._tensors_among(members(items), found)
            elif "Tensor" in origin.type.text:
                found.append(_UNKNOWN_TENSOR)
        elif type(value) is Dynamic and "Tensor" in value.type.text:
            found.append(_UNKNOWN_TENSOR)
        return found

    def _tensors_among(self, items: list[object], found: list[AbstractTensor]) -> None:
        self._heap.spend(len(items))
        for item in items:
            self.tensors_in(item, found)
