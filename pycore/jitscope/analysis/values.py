"""What the evaluator holds for each variable.

A value pairs what is known with where it comes from in the simplified graph. It is a plain constant, a
`Dynamic`, a `TensorValue`, a `Container`, a `Record` or a `Saved` object. Whatever can change is a `Cell`,
whose `state` is replaced and never edited, so that the heap can take a branch back.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, NamedTuple

from jitscope.analysis.operands import Unset
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.values import Device, EnumValue

if TYPE_CHECKING:
    from jitscope.analysis.operands import Operand, Weight, Wire
    from jitscope.ir.abstract import AbstractTensor, PackedParams
    from jitscope.ir.types import Type
    from jitscope.ir.values import Instance
    from jitscope.model.modules import ModuleInfo

CONSTANT_TYPES: Final = frozenset([type(None), bool, int, float, complex, str, Device, EnumValue, Unset])


class Dynamic:
    """A value that is not known, and is neither a tensor nor a container as far as its type tells."""

    __slots__ = ("basis", "cases", "choice", "inner", "now", "packed", "source", "type")

    def __init__(self, type_: Type, source: Operand, now: object = UNKNOWN) -> None:
        self.type = type_
        self.source = source
        self.now = now
        """Its value in the first call after loading, if only the module's changing state leaves it open."""
        self.cases: tuple[object, ...] | None = None
        """The few constants that it can be."""
        self.basis: Dynamic | None = None
        """If set, this is `cases[i]` exactly when the basis is its own `cases[i]`."""
        self.inner: object = UNKNOWN
        """For an optional: a fact that holds unless it is None."""
        self.packed: PackedParams | None = None
        self.choice: tuple[Operand, list[tuple[int | str, Saved]]] | None = None
        """For a member of a module container: the index, and the member under each key."""


class Record:
    """A tuple. `source` is set if the whole of it comes from one place."""

    __slots__ = ("items", "source", "type")

    def __init__(self, type_: Type, items: list[Any], source: Operand | None = None) -> None:
        self.type = type_
        self.items = items
        self.source = source


class Cell:
    __slots__ = ("born", "changed", "state")
    born: int
    changed: int
    """When its shape or contents last changed."""
    state: Any


class Storage(Cell):
    """Memory that tensors may share. Its state is the time and the wire of the last write."""

    __slots__ = ()
    state: tuple[int, Wire | None]

    def __init__(self, born: int) -> None:
        self.born = born
        self.changed = 0
        self.state = (0, None)


class Mutable(Cell):
    """`family` lists the values that may be this very object, after a branch, a loop or a stay in a container."""

    __slots__ = ("family", "is_state")
    family: list[Any] | None
    is_state: bool
    """What is known of it holds only in the first call after loading."""


class TensorValue(Mutable):
    """Its state is what is known, its source, and the time up to which that source includes all writes."""

    __slots__ = ("is_foreign", "storages")
    state: tuple[AbstractTensor, Operand, int]

    def __init__(self, info: AbstractTensor, source: Operand, born: int, storages: tuple[Storage, ...] = ()) -> None:
        self.born = born
        self.state = (info, source, born)
        self.storages = storages
        """Empty until it is viewed or written."""
        self.changed = 0
        self.family = None
        self.is_state = self.is_foreign = False


class Contents(NamedTuple):
    """Without a `source`, `items` are values and the container needs no step. With one, they are facts."""

    items: Any
    """A list, a dict by key or attribute name, or None if even the length is unknown."""
    rest: object
    """If `items` is None, a fact that holds for each of them."""
    source: Operand | None


class Container(Mutable):
    """A `list`, a `dict`, or an `object` that the code made or was given."""

    __slots__ = ("holder", "is_lost", "is_shared", "kind", "name", "saved", "type")
    state: Contents

    def __init__(self, kind: str, type_: Type, contents: Contents, born: int) -> None:
        self.kind = kind
        self.name = getattr(contents.source, "name", "")
        self.type = type_
        self.born = born
        self.state = contents
        self.changed = 0
        self.family = None
        self.is_state = False
        self.is_shared = False
        """Something else refers to it, so the graph must show each change."""
        self.is_lost = False
        """Code that is not followed may change it at any time."""
        self.saved: Weight | None = None
        """How to name a long container from the file, while it is unchanged."""
        self.holder: Container | None = None
        """The container that it was fetched from, whose later users depend on changes to this one."""


class Slot(Cell):
    """An attribute that some method writes. Its state is a value just written (True), or else a fact (False)."""

    __slots__ = ()
    state: tuple[object, bool]

    def __init__(self, content: object, is_value: bool) -> None:
        self.born = self.changed = 0
        self.state = (content, is_value)


class Saved:
    """A module or object from the file. `attributes` holds a value or a `Slot` for each one read so far."""

    __slots__ = ("attributes", "instance", "module", "path")

    def __init__(self, instance: Instance, path: str, module: ModuleInfo | None) -> None:
        self.instance = instance
        self.path = path
        self.module = module
        self.attributes: dict[str, object] = {}


def relate(a: Mutable, b: Mutable) -> None:
    """Records that the two may be one object."""
    first, second = a.family or [a], b.family or [b]
    if a is b or first is second:
        return
    if len(first) < len(second):
        first, second = second, first
    first[0].family = first
    for member in second:
        member.family = first
    first.extend(second)


def storages_of(tensor: TensorValue) -> tuple[Storage, ...]:
    if not tensor.storages:
        tensor.storages = (Storage(tensor.born),)
    return tensor.storages


def is_same_constant(a: object, b: object) -> bool:
    """Tells 1 from 1.0 and True, and 0.0 from -0.0. Two NaNs are the same."""
    return type(a) is type(b) and (repr(a) == repr(b) if isinstance(a, float | complex) else a == b)
