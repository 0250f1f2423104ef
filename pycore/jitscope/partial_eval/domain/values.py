"""What the evaluator holds for each variable.

An abstract value pairs what is known with its source in the residual graph. It is a plain constant, a `Dynamic`,
a `TensorValue`, a `Container`, a `TupleValue` or a `SavedObject`. Whatever can change is a `Cell`, whose `state`
is replaced and never edited, so that the heap can take a branch back.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.values import Device, EnumValue

if TYPE_CHECKING:
    from jitscope.ir.abstract import AbstractTensor, PackedParams
    from jitscope.ir.graph import StorageId, Value
    from jitscope.ir.types import Type
    from jitscope.ir.values import Instance
    from jitscope.model.modules import ModuleInfo


class Unset:
    """The value of a variable on a path that never reads it: the bottom of the lattice."""

    def __repr__(self) -> str:
        return "unset"


UNSET: Final = Unset()
CONSTANT_TYPES: Final = frozenset([type(None), bool, int, float, complex, str, Device, EnumValue, Unset])

Items: TypeAlias = Any
"""The items of a container: a list, or a dict by key or attribute name."""


class Dynamic:
    """A value that is not known, and is neither a tensor nor a container as far as its type tells."""

    __slots__ = ("basis", "cases", "choice", "first_call", "formula", "inner", "packed", "source", "type")

    def __init__(self, type_: Type, source: Value) -> None:
        self.type = type_
        self.source = source
        self.first_call: object = UNKNOWN
        """Its value in the first call after loading, if only the module's changing state leaves it open."""
        self.formula: object = UNKNOWN
        """Its value in terms of symbolic sizes."""
        self.cases: tuple[object, ...] | None = None
        """The few constants that it can be."""
        self.basis: Dynamic | None = None
        """If set, this is `cases[i]` exactly when the basis is its own `cases[i]`."""
        self.inner: object = UNKNOWN
        """For an optional: a fact that holds unless it is None."""
        self.packed: PackedParams | None = None
        self.choice: Choice | None = None


class Choice(NamedTuple):
    """A member of a module container, picked by an index that is not known."""

    key: Dynamic
    options: list[tuple[int | str, SavedObject]]


class TupleValue:
    """`source` is set if the whole of it comes from one place."""

    __slots__ = ("items", "source", "type")

    def __init__(self, type_: Type, items: list[object], source: Value | None = None) -> None:
        self.type = type_
        self.items = items
        self.source = source


class Cell:
    __slots__ = ("born", "changed", "state")
    born: int
    changed: int
    """When its shape or contents last changed."""
    state: Any


class Mutable(Cell):
    __slots__ = ("aliases", "is_shared", "is_state", "storages")
    aliases: list[Any] | None
    """Its may-alias set: the values that may be this very object, after a branch, a loop or a stay in a container."""
    is_shared: bool
    """Something else refers to it, so each change must be a node."""
    is_state: bool
    """What is known of it holds only in the first call after loading."""
    storages: tuple[StorageId, ...]


class Literal(NamedTuple):
    """A tensor of no dimensions whose value is known. It gets a node only if a node needs it."""

    number: object
    dtype: str | None


class TensorState(NamedTuple):
    info: AbstractTensor
    source: Value | Literal
    """The result of the latest in-place operator on it, or else its definition."""
    definition: Value | Literal


class TensorValue(Mutable):
    __slots__ = ("is_size", "is_wildcard")
    state: TensorState

    def __init__(
        self, info: AbstractTensor, source: Value | Literal, born: int, storages: tuple[StorageId, ...]
    ) -> None:
        self.born = born
        self.state = TensorState(info, source, source)
        self.storages = storages
        self.changed = 0
        self.aliases = None
        self.is_shared = self.is_state = False
        self.is_wildcard = False
        """It came from, or went to, code that is not followed, so it may be any other such tensor."""
        self.is_size = type(source) is Literal
        """It is a number in a tensor's clothes, as a trace keeps sizes."""


class Contents(NamedTuple):
    """Without a `source` the container is virtual: `items` are values, and it has no node. With one, they are facts."""

    items: Items
    """None if even the length is unknown."""
    rest: object
    """If `items` is None, a fact that holds for each of them."""
    source: Value | None


class Container(Mutable):
    """A `list`, a `dict`, or an `object` that the code made or was given."""

    __slots__ = ("definition", "has_escaped", "kind", "name", "type")
    state: Contents

    def __init__(self, kind: str, type_: Type, contents: Contents, born: int, storages: tuple[StorageId, ...]) -> None:
        self.kind = kind
        self.type = type_
        self.born = born
        self.state = contents
        self.storages = storages
        self.definition = contents.source
        """The value that is this container in the graph, unless the evaluator has to construct it."""
        self.name = contents.source.name if contents.source else ""
        self.changed = 0
        self.aliases = None
        self.is_shared = self.is_state = False
        self.has_escaped = False
        """Code that is not followed may change it at any time."""


class SlotState(NamedTuple):
    content: object
    is_value: bool
    """True for a value that was just written, and False for a fact."""


class Slot(Cell):
    """An attribute that some method writes."""

    __slots__ = ()
    state: SlotState

    def __init__(self, content: object, *, is_value: bool) -> None:
        self.born = self.changed = 0
        self.state = SlotState(content, is_value)


class SavedObject:
    """A module or object from the file. `attributes` holds a value or a `Slot` for each one read so far."""

    __slots__ = ("attributes", "instance", "module", "path", "route", "source")

    def __init__(self, instance: Instance, path: str, route: str | None, module: ModuleInfo | None) -> None:
        self.instance = instance
        self.path = path
        """Dotted, from the root module."""
        self.route = route
        """Dotted, from the `self` of the graph. None for a constant of the code."""
        self.module = module
        self.attributes: dict[str, object] = {}
        self.source: Value | None = None


def may_alias(a: Mutable, b: Mutable) -> None:
    """Records that the two may be one object, by uniting their may-alias sets."""
    first, second = a.aliases or [a], b.aliases or [b]
    if a is b or first is second:
        return
    if len(first) < len(second):
        first, second = second, first
    first[0].aliases = first
    for member in second:
        member.aliases = first
    first.extend(second)


def members(items: Items) -> list[Any]:
    return list(items.values()) if isinstance(items, dict) else items


def is_same_constant(a: object, b: object) -> bool:
    """Tells 1 from 1.0 and True, and 0.0 from -0.0. Two NaNs are the same."""
    return type(a) is type(b) and (repr(a) == repr(b) if isinstance(a, float | complex) else a == b)


def is_static(fact: object) -> bool:
    """Whether a fact is the value itself, which then needs no source."""
    return type(fact) in CONSTANT_TYPES or type(fact) is SavedObject
