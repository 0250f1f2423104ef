"""The values of interpreted code.

None, numbers, strings, ranges, slices, tuples, lists, sets and dicts are the host's own. Code reaches them only
through the tables of `methods.py`. Everything else is one of the classes here.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor, PackedParams

if TYPE_CHECKING:
    from jitscope.diagnostics import Source, Span
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.ir.graph import Value
    from jitscope.readers.eager.python.files import File

Term: TypeAlias = Any
"""Any value of the interpreted program, which is dynamically typed."""

MISSING: Final = object()
NUMBERS: Final = (bool, int, float, complex)
SCALARS: Final = frozenset([type(None), *NUMBERS, str])


class Names(dict[str, Term]):
    """Variables or attributes. Unlike a key of a dict, one may be bound on only one side of a branch."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Class:
    name: str
    module: str
    attributes: dict[str, Term]
    mro: list[Class] = field(default_factory=list)
    span: Span | None = None
    """None for one of the library's."""
    construct: Callable[..., Term] | None = None
    """Of a built-in type, what makes the host's value."""
    is_module: bool = False
    unknown_base: str = ""
    metaclass: Class | None = None
    """None for `type`."""


@dataclass(slots=True, eq=False, repr=False)
class Object:
    cls: Class
    attributes: dict[str, Term]
    payload: Term = MISSING
    """The dict, list, tuple or string that it also is, if its class derives from one."""
    made_at: Span | None = None


@dataclass(slots=True, eq=False, repr=False)
class Frame:
    variables: dict[str, Term]
    parent: Frame | None
    file: File
    source: Source | None
    """None in the library, whose lines mean nothing to a user."""
    at: ast.expr | ast.stmt | None = None
    function: Closure | None = None
    receiver: Term = None
    outer_names: dict[str, bool] | None = None
    """Those declared `global` (True) or `nonlocal`."""
    yielded: list[Term] | None = None
    defining: Class | None = None
    """The class whose body this is."""


@dataclass(slots=True, eq=False, repr=False)
class Closure:
    name: str
    node: ast.FunctionDef | ast.Lambda
    parent: Frame | None
    file: File
    defaults: dict[str, Term]
    owner: Class | None
    attributes: dict[str, Term]


@dataclass(slots=True, eq=False, repr=False)
class Bound:
    function: Term
    receiver: Term


@dataclass(slots=True, eq=False, repr=False)
class Native:
    """A function of the interpreter itself. It takes the machine first."""

    name: str
    run: Callable[..., Term]


@dataclass(slots=True, eq=False, repr=False)
class Descriptor:
    kind: str
    """`property`, `staticmethod`, `classmethod`, or `computed` for a weight that a norm wrapper derives."""
    function: Term
    setter: Term = None


@dataclass(slots=True, eq=False, repr=False)
class Super:
    after: Class
    receiver: Term


@dataclass(slots=True, eq=False, repr=False)
class Namespace:
    """An imported module. A folder with no `__init__.py`, and a part of torch that is only operators, has no file."""

    name: str
    file: File | None


@dataclass(slots=True, eq=False, repr=False)
class Opaque:
    """Something from a package that is not read. It may be passed around, but nothing can be decided by it."""

    name: str
    is_result: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Undefined:
    """Stands in a variable that has no one value. Reading it is the error."""

    reason: str


@dataclass(slots=True, eq=False, repr=False)
class Imported:
    """A name of a top-level `from … import`, which is looked up only when it is used."""

    module: Term
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Exit:
    kind: str
    """`return`, `break` or `continue`."""
    value: Term = None
    when: bool | Traced = True


@dataclass(slots=True, eq=False, repr=False)
class Cursor:
    """An iterator."""

    items: Iterator[Term]


@dataclass(frozen=True, slots=True)
class ElementType:
    name: str
    number: int


@dataclass(slots=True, eq=False, repr=False)
class Traced:
    """A tensor, or any other value that only the real run knows."""

    type: t.Type
    value: Value | None
    """None for one that was made while the model was built."""
    info: AbstractTensor = field(default_factory=AbstractTensor)
    """Of a tensor, or of each tensor in a list."""
    is_parameter: bool = False
    requires_grad: bool = False
    saved: Tensor | None = None
    numbers: list[float] | None = None
    """The elements of a vector such as a schedule of drop rates, which may be longer than `info` keeps."""
    packing: Packing | None = None
    is_lazy: bool = False
    """A lazy layer's weight, which has a 0 for the size that its first input gives."""


@dataclass(slots=True, eq=False, repr=False)
class Packing:
    """How the weights of a quantized layer were packed into an object of a C++ class."""

    operator: str
    operands: list[Term]
    known: PackedParams


@dataclass(slots=True, eq=False, repr=False)
class Spread:
    """Stands in a list or a tuple for a run of items whose number is not known."""

    items: Traced


@dataclass(slots=True, eq=False, repr=False)
class Counted:
    """An iterable whose length is not known."""

    length: Traced
    item: Callable[[Term], Term]


def is_tensor(value: Term) -> bool:
    return type(value) is Traced and value.type is t.TENSOR


def is_measured(value: Term) -> bool:
    """Whether it is a tensor whose dtype and sizes are all known."""
    return is_tensor(value) and value.info.dtype is not None and type(value.info.numel) is int


def is_module(value: Term) -> bool:
    return type(value) is Object and value.cls.is_module


def has_spread(items: list[Term] | tuple[Term, ...]) -> bool:
    return Spread in map(type, items)


def plain(value: Term) -> Term:
    return value.payload if type(value) is Object and value.payload is not MISSING else value


def find(cls: Class, name: str) -> Term:
    for each in cls.mro:
        if name in each.attributes:
            return each.attributes[name]
    return MISSING
