"""What is known about a value at one moment, apart from where it comes from. Facts never change, so they can be joined.

A fact is a constant, a `Saved` object, `UNKNOWN`, `UNSET` (no value at all), or one of the classes here.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.operands import UNSET
from jitscope.analysis.values import CONSTANT_TYPES, Container, Storage, TensorValue, is_same_constant, relate
from jitscope.diagnostics import shorten
from jitscope.ir import abstract as tensors
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams

if TYPE_CHECKING:
    from jitscope.ir.types import Type

_MOST_CASES: Final = 32
_MOST_STORAGES: Final = 64
_MOST_SHOWN: Final = 6


@dataclass(slots=True, eq=False, repr=False)
class TensorFact:
    info: AbstractTensor
    storages: tuple[Storage, ...]
    origin: TensorValue
    time: int
    is_state: bool

    def current(self) -> AbstractTensor:
        """`info`, unless the tensor has been reshaped in place since."""
        return self.info if self.origin.changed <= self.time else AbstractTensor()


@dataclass(slots=True, eq=False, repr=False)
class ContainerFact:
    items: Any
    rest: object
    origin: Container
    time: int
    is_state: bool

    def current(self) -> ContainerFact:
        """This fact, unless the container has been changed since."""
        if not self.origin.is_lost and self.origin.changed <= self.time:
            return self
        for item in [self.rest] if self.items is None else members(self.items):
            lose(item)
        return replace(self, items=None, rest=UNKNOWN)


@dataclass(slots=True, eq=False, repr=False)
class TupleFact:
    type: Type
    items: list[object]


@dataclass(slots=True, eq=False, repr=False)
class DynamicFact:
    """The fields are those of `Dynamic`."""

    now: object = UNKNOWN
    cases: tuple[object, ...] | None = None
    inner: object = UNKNOWN
    packed: PackedParams | None = None


def members(items: Any) -> list[Any]:
    return list(items.values()) if isinstance(items, dict) else items


def any_item(items: Any, rest: object) -> object:
    """A fact that holds for every item of a container."""
    if items is None:
        return rest
    joined: object = UNSET
    for item in members(items):
        joined = join(joined, item)
    return joined


def join(a: object, b: object) -> object:
    """What is known about a value that is either of the two."""
    if a is b or b is UNSET:
        return a
    if a is UNSET:
        return b
    if isinstance(a, TensorFact) and isinstance(b, TensorFact):
        info = tensors.join(a.current(), b.current())
        relate(a.origin, b.origin)
        storages = tuple(dict.fromkeys(a.storages + b.storages))[:_MOST_STORAGES]
        return TensorFact(info, storages, a.origin, max(a.time, b.time), a.is_state or b.is_state)
    if isinstance(a, ContainerFact) and isinstance(b, ContainerFact) and a.origin.type is b.origin.type:
        return _join_containers(a.current(), b.current())
    if isinstance(a, TupleFact) and isinstance(b, TupleFact) and len(a.items) == len(b.items):
        return TupleFact(a.type, [join(x, y) for x, y in zip(a.items, b.items, strict=True)])
    if type(a) in CONSTANT_TYPES and is_same_constant(a, b):
        return a
    return _join_unlike(a, b)


def _join_containers(a: ContainerFact, b: ContainerFact) -> ContainerFact:
    relate(a.origin, b.origin)
    joined = ContainerFact(None, UNSET, a.origin, max(a.time, b.time), a.is_state or b.is_state)
    if isinstance(a.items, list) and isinstance(b.items, list) and len(a.items) == len(b.items):
        joined.items = [join(x, y) for x, y in zip(a.items, b.items, strict=True)]
    elif isinstance(a.items, dict) and isinstance(b.items, dict) and list(a.items) == list(b.items):
        joined.items = {key: join(item, b.items[key]) for key, item in a.items.items()}
    else:
        joined.rest = join(any_item(a.items, a.rest), any_item(b.items, b.rest))
    return joined


def _join_unlike(a: object, b: object) -> object:
    x, y = _as_dynamic(a), _as_dynamic(b)
    joined = DynamicFact(x.now if x.now is not UNKNOWN and is_same_constant(x.now, y.now) else UNKNOWN)
    if x.cases is not None and y.cases is not None:
        cases = [*x.cases, *[new for new in y.cases if not any([is_same_constant(new, old) for old in x.cases])]]
        joined.cases = tuple(cases) if len(cases) <= _MOST_CASES else None
    if a is None or b is None or isinstance(a, DynamicFact) or isinstance(b, DynamicFact):
        inner = join(x.inner, y.inner) if x.inner is not UNKNOWN and y.inner is not UNKNOWN else UNKNOWN
        joined.inner = UNKNOWN if isinstance(inner, DynamicFact) else inner
    if joined.inner is UNKNOWN:
        lose(x.inner)
        lose(y.inner)
    if x.packed is not None and y.packed is not None and repr(x.packed) == repr(y.packed):
        joined.packed = x.packed
    is_empty = joined.now is UNKNOWN and joined.cases is None and joined.inner is UNKNOWN and joined.packed is None
    return UNKNOWN if is_empty else joined


def _as_dynamic(fact: object) -> DynamicFact:
    if isinstance(fact, DynamicFact):
        return fact
    if type(fact) in CONSTANT_TYPES:
        return DynamicFact(fact, (fact,), UNSET if fact is None else UNKNOWN)
    return DynamicFact(inner=fact)


def lose(fact: object) -> None:
    """Gives up on whatever can change inside a value that goes where it cannot be followed."""
    if isinstance(fact, TensorFact):
        fact.info.forget_values()
        for kin in [] if fact.origin.is_foreign else fact.origin.family or [fact.origin]:
            kin.is_foreign = True
    elif isinstance(fact, ContainerFact):
        if not fact.origin.is_lost:
            for member in fact.origin.family or [fact.origin]:
                member.is_lost = True
            for item in [fact.rest] if fact.items is None else members(fact.items):
                lose(item)
    elif isinstance(fact, TupleFact):
        for item in fact.items:
            lose(item)
    elif isinstance(fact, DynamicFact):
        lose(fact.inner)


def as_state(fact: object) -> object:
    """The same knowledge, held to be true only of the first call after loading."""
    if isinstance(fact, TensorFact | ContainerFact):
        return replace(fact, is_state=True)
    if isinstance(fact, TupleFact):
        return TupleFact(fact.type, [as_state(item) for item in fact.items])
    if isinstance(fact, DynamicFact):
        return DynamicFact(fact.now, None, as_state(fact.inner), fact.packed)
    return DynamicFact(fact) if type(fact) in CONSTANT_TYPES and fact is not UNSET else fact


def prefer(taken: object, other: object) -> object:
    """Joins the two sides of a branch, of which the first call after loading takes one."""
    if isinstance(taken, TupleFact) and isinstance(other, TupleFact) and len(taken.items) == len(other.items):
        return TupleFact(taken.type, [prefer(x, y) for x, y in zip(taken.items, other.items, strict=True)])
    joined = join(taken, other)
    if taken is UNSET or signature(joined, 0) == signature(taken, 0):
        return joined
    if isinstance(joined, TensorFact) and isinstance(taken, TensorFact):
        info = AbstractTensor(taken.current().dtype, taken.current().shape)
        info.share_memory(joined.info)
        return replace(joined, info=info, is_state=True)
    if isinstance(joined, ContainerFact) and isinstance(taken, ContainerFact):
        return replace(taken.current(), time=joined.time, is_state=True)
    if isinstance(joined, DynamicFact) or joined is UNKNOWN:
        return replace(_as_dynamic(joined), now=_as_dynamic(taken).now)
    return joined


def signature(fact: object, before: int) -> object:
    """Equal for facts that say the same, their ties to what was made before a given time included."""
    if isinstance(fact, TensorFact):
        info = fact.current()
        older = [storage for storage in fact.storages if storage.born < before]
        return (info.dtype, info.shape, repr(info.values), fact.is_state, len(older), _kin(fact.origin, before))
    if isinstance(fact, ContainerFact):
        fact = fact.current()
        inside = [fact.rest] if fact.items is None else members(fact.items)
        keys = list(fact.items) if isinstance(fact.items, dict) else fact.items is None
        return (keys, [signature(item, before) for item in inside], fact.is_state, _kin(fact.origin, before))
    if isinstance(fact, TupleFact):
        return [signature(item, before) for item in fact.items]
    if isinstance(fact, DynamicFact):
        return (repr(fact.now), len(fact.cases or ()), signature(fact.inner, before), fact.packed is None)
    return fact.name if hasattr(fact, "name") else repr(fact)


def _kin(value: TensorValue | Container, before: int) -> int:
    return len([member for member in value.family or [value] if member.born < before]) if before else 0


def describe(fact: object) -> str:
    """A container's fact as text, or nothing if it says no more than the type."""
    if isinstance(fact, TupleFact):
        return shorten(f"({', '.join([_describe_item(item) for item in fact.items[:_MOST_SHOWN]])})")
    if not isinstance(fact, ContainerFact) or fact.origin.kind != "list" or fact.is_state:
        return ""
    if fact.items is None:
        return f"[? x {fact.rest.info}]" if isinstance(fact.rest, TensorFact) and fact.rest.info.shape else ""
    texts = [_describe_item(item) for item in fact.items[: _MOST_SHOWN * 16]]
    if len(texts) > 1 and len(texts) == len(fact.items) and len(set(texts)) == 1:
        return shorten(f"[{len(texts)} x {texts[0]}]")
    return shorten(f"[{', '.join(texts[:_MOST_SHOWN])}{', …' if len(texts) > _MOST_SHOWN else ''}]")


def _describe_item(fact: object) -> str:
    if isinstance(fact, TensorFact):
        return "Tensor" if fact.is_state else str(fact.info)
    return repr(fact) if fact is None or isinstance(fact, int | float | str) else "?"
