"""What is known about a value at one moment, apart from where it comes from. Facts never change, so they can be joined.

A fact is a constant, a `SavedObject` object, `UNKNOWN`, `UNSET` (no value at all), or one of the classes here.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Final

from jitscope.ir import abstract
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    UNSET,
    Container,
    Contents,
    Items,
    TensorValue,
    is_same_constant,
    may_alias,
    members,
)
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.graph import StorageId
    from jitscope.ir.types import Type

_MOST_CASES: Final = 32
_MOST_STORAGES: Final = 64
_MOST_OUTLINED: Final = 256


@dataclass(slots=True, eq=False, repr=False)
class TensorFact:
    info: AbstractTensor
    storages: tuple[StorageId, ...]
    origin: TensorValue
    time: int
    is_state: bool

    def current(self) -> AbstractTensor:
        """`info`, unless the tensor has been reshaped in place since."""
        return self.info if self.origin.changed <= self.time else AbstractTensor()


@dataclass(slots=True, eq=False, repr=False)
class ContainerFact:
    items: Items
    rest: object
    storages: tuple[StorageId, ...]
    origin: Container
    time: int
    is_state: bool

    def current(self) -> ContainerFact:
        """This fact, unless the container has been changed since."""
        if not self.origin.has_escaped and self.origin.changed <= self.time:
            return self
        for item in [self.rest] if self.items is None else members(self.items):
            escape(item)
        return replace(self, items=None, rest=UNKNOWN)


@dataclass(slots=True, eq=False, repr=False)
class TupleFact:
    type: Type
    items: list[object]


@dataclass(slots=True, eq=False, repr=False)
class DynamicFact:
    """The fields are those of `Dynamic`."""

    first_call: object = UNKNOWN
    cases: tuple[object, ...] | None = None
    inner: object = UNKNOWN
    packed: PackedParams | None = None
    formula: object = UNKNOWN


def any_item(container: Contents | ContainerFact) -> object:
    """A fact that holds for every item of a container."""
    if container.items is None:
        return container.rest
    joined: object = UNSET
    for item in members(container.items):
        joined = join(joined, item)
    return joined


def join(a: object, b: object) -> object:
    """What is known about a value that is either of the two."""
    if a is b or b is UNSET:
        return a
    if a is UNSET:
        return b
    if isinstance(a, TensorFact) and isinstance(b, TensorFact):
        info = abstract.join(a.current(), b.current())
        may_alias(a.origin, b.origin)
        return TensorFact(info, _storages(a, b), a.origin, max(a.time, b.time), a.is_state or b.is_state)
    if isinstance(a, ContainerFact) and isinstance(b, ContainerFact) and a.origin.type is b.origin.type:
        return _join_containers(a.current(), b.current())
    if isinstance(a, TupleFact) and isinstance(b, TupleFact) and len(a.items) == len(b.items):
        return TupleFact(a.type, [join(x, y) for x, y in zip(a.items, b.items, strict=True)])
    if type(a) in CONSTANT_TYPES and is_same_constant(a, b):
        return a
    return _join_unlike(a, b)


def _storages(a: TensorFact | ContainerFact, b: TensorFact | ContainerFact) -> tuple[StorageId, ...]:
    return tuple(dict.fromkeys(a.storages + b.storages))[:_MOST_STORAGES]


def _join_containers(a: ContainerFact, b: ContainerFact) -> ContainerFact:
    may_alias(a.origin, b.origin)
    joined = ContainerFact(None, UNSET, _storages(a, b), a.origin, max(a.time, b.time), a.is_state or b.is_state)
    if isinstance(a.items, list) and isinstance(b.items, list) and len(a.items) == len(b.items):
        joined.items = [join(x, y) for x, y in zip(a.items, b.items, strict=True)]
    elif isinstance(a.items, dict) and isinstance(b.items, dict) and list(a.items) == list(b.items):
        joined.items = {key: join(item, b.items[key]) for key, item in a.items.items()}
    else:
        joined.rest = join(any_item(a), any_item(b))
    return joined


def _join_unlike(a: object, b: object) -> object:
    x, y = _as_dynamic(a), _as_dynamic(b)
    joined = DynamicFact(
        x.first_call if x.first_call is not UNKNOWN and is_same_constant(x.first_call, y.first_call) else UNKNOWN
    )
    if x.cases is not None and y.cases is not None:
        cases = [*x.cases, *[new for new in y.cases if not any([is_same_constant(new, old) for old in x.cases])]]
        joined.cases = tuple(cases) if len(cases) <= _MOST_CASES else None
    if a is None or b is None or isinstance(a, DynamicFact) or isinstance(b, DynamicFact):
        inner = join(x.inner, y.inner) if x.inner is not UNKNOWN and y.inner is not UNKNOWN else UNKNOWN
        joined.inner = UNKNOWN if isinstance(inner, DynamicFact) else inner
    if joined.inner is UNKNOWN:
        escape(x.inner)
        escape(y.inner)
    if x.packed is not None and y.packed is not None and repr(x.packed) == repr(y.packed):
        joined.packed = x.packed
    if x.formula == y.formula:
        joined.formula = x.formula
    is_empty = joined.first_call is joined.inner is joined.formula is UNKNOWN and joined.cases is joined.packed is None
    return UNKNOWN if is_empty else joined


def _as_dynamic(fact: object) -> DynamicFact:
    if isinstance(fact, DynamicFact):
        return fact
    if type(fact) in CONSTANT_TYPES:
        return DynamicFact(fact, (fact,), UNSET if fact is None else UNKNOWN)
    return DynamicFact(inner=fact)


def escape(fact: object) -> None:
    """Gives up on whatever can change inside a value that goes where it cannot be followed."""
    if isinstance(fact, TensorFact):
        fact.info.forget_values()
        for alias in [] if fact.origin.is_wildcard else fact.origin.aliases or [fact.origin]:
            alias.is_wildcard = True
    elif isinstance(fact, ContainerFact):
        if not fact.origin.has_escaped:
            for member in fact.origin.aliases or [fact.origin]:
                member.has_escaped = True
            for item in [fact.rest] if fact.items is None else members(fact.items):
                escape(item)
    elif isinstance(fact, TupleFact):
        for item in fact.items:
            escape(item)
    elif isinstance(fact, DynamicFact):
        escape(fact.inner)


def as_state(fact: object) -> object:
    """The same knowledge, held to be true only of the first call after loading."""
    if isinstance(fact, TensorFact | ContainerFact):
        return replace(fact, is_state=True)
    if isinstance(fact, TupleFact):
        return TupleFact(fact.type, [as_state(item) for item in fact.items])
    if isinstance(fact, DynamicFact):
        first_call = fact.formula if isinstance(fact.formula, Formula) else fact.first_call
        return DynamicFact(first_call, None, as_state(fact.inner), fact.packed)
    return DynamicFact(fact) if type(fact) in CONSTANT_TYPES and fact is not UNSET else fact


def prefer(taken: object, other: object) -> object:
    """Joins the two sides of a branch, of which the first call after loading takes one."""
    if isinstance(taken, TupleFact) and isinstance(other, TupleFact) and len(taken.items) == len(other.items):
        return TupleFact(taken.type, [prefer(x, y) for x, y in zip(taken.items, other.items, strict=True)])
    joined = join(taken, other)
    if taken is UNSET or fingerprint(joined, 0) == fingerprint(taken, 0):
        return joined
    if isinstance(joined, TensorFact) and isinstance(taken, TensorFact):
        info = AbstractTensor(taken.current().dtype, taken.current().shape)
        info.share_memory(joined.info)
        return replace(joined, info=info, is_state=True)
    if isinstance(joined, ContainerFact) and isinstance(taken, ContainerFact):
        return replace(taken.current(), storages=joined.storages, time=joined.time, is_state=True)
    if isinstance(joined, DynamicFact) or joined is UNKNOWN:
        return replace(_as_dynamic(joined), first_call=_as_dynamic(as_state(taken)).first_call)
    return joined


def fingerprint(fact: object, before: int) -> object:
    """Equal for facts that say the same, their ties to what was made before a given time included."""
    if isinstance(fact, TensorFact):
        info = fact.current()
        older = [storage for storage in fact.storages if storage < before]
        return (
            info.dtype,
            info.shape,
            repr(info.values),
            fact.is_state,
            len(older),
            _older_aliases(fact.origin, before),
        )
    if isinstance(fact, ContainerFact):
        fact = fact.current()
        inside = [fact.rest] if fact.items is None else members(fact.items)
        keys = list(fact.items) if isinstance(fact.items, dict) else fact.items is None
        return (
            keys,
            [fingerprint(item, before) for item in inside],
            fact.is_state,
            _older_aliases(fact.origin, before),
        )
    if isinstance(fact, TupleFact):
        return [fingerprint(item, before) for item in fact.items]
    if isinstance(fact, DynamicFact):
        return (
            repr(fact.first_call),
            len(fact.cases or ()),
            fingerprint(fact.inner, before),
            fact.packed is None,
            fact.formula,
        )
    return fact.name if hasattr(fact, "name") else repr(fact)


def _older_aliases(value: TensorValue | Container, before: int) -> int:
    return len([member for member in value.aliases or [value] if member.born < before]) if before else 0


def outline(fact: object) -> object:
    """What a value of the graph records of a container or a tuple: one level, so that it costs little."""
    if isinstance(fact, TupleFact):
        return tuple([_outline_item(item) for item in fact.items])
    if not isinstance(fact, ContainerFact) or fact.origin.kind != "list" or fact.is_state:
        return UNKNOWN
    if fact.items is None:
        return Several(fact.rest.info) if isinstance(fact.rest, TensorFact) and fact.rest.info.shape else UNKNOWN
    return [_outline_item(item) for item in fact.items] if len(fact.items) <= _MOST_OUTLINED else UNKNOWN


def _outline_item(fact: object) -> object:
    if isinstance(fact, TensorFact):
        return AbstractTensor() if fact.is_state else fact.info
    if isinstance(fact, DynamicFact):
        return fact.formula if isinstance(fact.formula, Formula) else UNKNOWN
    return fact if type(fact) in CONSTANT_TYPES and fact is not UNSET else UNKNOWN


def share(fact: object) -> None:
    """Marks the containers inside a value that gets another name in the graph: their changes must now be nodes."""
    pending, seen = [fact], set()
    while pending:
        item = pending.pop()
        if isinstance(item, ContainerFact | TupleFact) and item not in seen:
            seen.add(item)
            if isinstance(item, ContainerFact):
                item.origin.is_shared = True
            pending += members(item.items or [])
        elif isinstance(item, DynamicFact):
            pending.append(item.inner)
