"""What a step of the simplified graph takes: edges, folded constants, named weights, and things made of those."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias

from jitscope.diagnostics import shorten
from jitscope.ir.values import Device, EnumValue

if TYPE_CHECKING:
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.graph import Node
    from jitscope.ir.types import Type

_LONGEST_TEXT: Final = 80
_MOST_ITEMS: Final = 12


class Wire:
    """A value that exists only when the model runs: an edge.

    It is made by one step, by a loop for its body, or is an input of the graph. It does not point back at that
    step, because WebAssembly cannot free a long chain of objects.
    """

    __slots__ = ("contents", "id", "name", "tensor", "type")

    def __init__(self, id_: int, name: str, type_: Type, tensor: AbstractTensor | None = None) -> None:
        self.id = id_
        self.name = name
        """The variable that held it in the code. It may be empty and need not be unique."""
        self.type = type_
        self.tensor = tensor
        """What is known, if this is a tensor."""
        self.contents = ""
        """What is known, if this is a container (`[3 x float32[1,4]]`) or has symbolic sizes (`float32[s0,4]`)."""

    def __str__(self) -> str:
        return self.name or "value"

    def __repr__(self) -> str:
        return f"<Wire {self.id} {self.name}: {self.label}>"

    @property
    def label(self) -> str:
        """`float32[1,3,?,?]`, or the type where no more is known."""
        return self.contents or (self.type.annotation if self.tensor is None else str(self.tensor))


class Constant:
    """A value that was worked out: a number, a string, None, a list of those, or a function's or module's name."""

    __slots__ = ("dtype", "value")

    def __init__(self, value: object, dtype: str | None = None) -> None:
        self.value = value
        self.dtype = dtype
        """Set if the number stands for a tensor of no dimensions."""

    def __str__(self) -> str:
        return shorten(_literal(self.value))


class Weight:
    """Something that the file holds: a parameter, a buffer, a tensor constant, packed weights or a whole module."""

    __slots__ = ("name", "role", "tensor", "value")

    def __init__(self, name: str, role: str, value: Tensor | object, tensor: AbstractTensor | None) -> None:
        self.name = name
        """Dotted, from the root module. Empty for a constant of the code."""
        self.role = role
        """`parameter`, `buffer`, `attribute`, `constant`, `packed` or `object`."""
        self.value = value
        """A `Tensor`, or else the `Instance`, list or dict as it was saved."""
        self.tensor = tensor
        """Its dtype and shape; for packed weights, those of the weight inside."""

    def __str__(self) -> str:
        return self.name or (str(self.tensor) if self.tensor is not None else "self")


class Pack:
    """A `list`, `tuple`, `dict` or `object` made of other operands. The last two, and named tuples, have `keys`."""

    __slots__ = ("items", "keys", "kind")

    def __init__(self, kind: str, items: list[Operand], keys: tuple[object, ...] = ()) -> None:
        self.kind = kind
        self.items = items
        self.keys = keys

    def __str__(self) -> str:
        items = [str(item) for item in self.items[:_MOST_ITEMS]]
        if self.kind == "dict":
            items = [f"{_literal(key)}: {item}" for key, item in zip(self.keys, items, strict=False)]
        elif self.keys:
            items = [f"{key}={item}" for key, item in zip(self.keys, items, strict=False)]
        return shorten(_bracket(self.kind, items, len(self.items)))


class Expression:
    """A little scalar arithmetic on values that are not known, folded into its user: `x.size(1) // 2`."""

    __slots__ = ("kind", "node", "operands", "size")

    def __init__(self, kind: str, node: Node | None, operands: list[Operand], size: int) -> None:
        self.kind = kind
        """An operator, or `prim::If` for `b if a else c`."""
        self.node = node
        self.operands = operands
        self.size = size
        """The number of operations in it."""

    def __str__(self) -> str:
        name = self.kind.partition("::")[2]
        if name in _UNSEEN:
            return str(self.operands[0])
        plain = [str(operand) for operand in self.operands]
        parts = [f"({text})" if _is_compound(o) else text for o, text in zip(self.operands, plain, strict=True)]
        if name == "If":
            if plain[1] == "True" or plain[2] == "False":
                return f"{parts[0]} or {parts[2]}" if plain[1] == "True" else f"{parts[0]} and {parts[1]}"
            return f"{parts[1]} if {parts[0]} else {parts[2]}"
        if name == "__getitem__" and plain[0].endswith(".size()"):
            return f"{plain[0][:-1]}{plain[1]})"
        if name in _INFIX and len(parts) >= 2 and plain[2:] in ([], ["1"]):
            return f"{parts[0]} {_INFIX[name]} {parts[1]}"
        if name in _PATTERNS and _PATTERNS[name].count("{") == len(parts):
            return _PATTERNS[name].format(*parts)
        if name in _METHODS and parts:
            return f"{parts[0]}.{name}({', '.join(plain[1:])})"
        return f"{_BUILTINS.get(name, name)}({', '.join(plain)})"


class Updated:
    """A tensor or list that was changed in place through another name: it depends on `writes` as well."""

    __slots__ = ("original", "writes")

    def __init__(self, original: Operand, writes: list[Wire]) -> None:
        self.original = original
        self.writes = writes

    def __str__(self) -> str:
        return str(self.original)


Operand: TypeAlias = Wire | Constant | Weight | Pack | Expression | Updated


class Argument(NamedTuple):
    name: str
    value: Operand


class Unset:
    """The value of a variable on a path that never reads it."""

    def __repr__(self) -> str:
        return "unset"


UNSET: Final = Unset()


def leaves(operand: Operand) -> list[Wire | Weight]:
    """The edges and weights inside an operand, in order."""
    found: list[Wire | Weight] = []
    pending = [operand]
    while pending:
        item = pending.pop()
        if isinstance(item, Wire | Weight):
            found.append(item)
        elif isinstance(item, Pack):
            pending.extend(reversed(item.items))
        elif isinstance(item, Expression):
            pending.extend(reversed(item.operands))
        elif isinstance(item, Updated):
            pending.extend([*item.writes, item.original])
    return found


def wires(operand: Operand) -> list[Wire]:
    return [leaf for leaf in leaves(operand) if isinstance(leaf, Wire)]


def _bracket(kind: str, items: list[str], count: int) -> str:
    text = ", ".join([*items, "…"] if count > len(items) else items)
    if kind == "list":
        return f"[{text}]"
    if kind == "dict":
        return f"{{{text}}}"
    return f"({text},)" if count == 1 and kind == "tuple" else f"({text})"


def _literal(value: object) -> str:
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return _bracket(kind, [_literal(item) for item in value[:_MOST_ITEMS]], len(value))
    if isinstance(value, EnumValue):
        return f"{value.type.name.rpartition('.')[2]}.{value.name}"
    if isinstance(value, Device):
        return str(value)
    return repr(value[: _LONGEST_TEXT + 1] if isinstance(value, str) else value)


def _is_compound(operand: Operand) -> bool:
    while isinstance(operand, Expression):
        name = operand.kind.partition("::")[2]
        if name not in _UNSEEN:
            return name in _INFIX or name in ("If", "__not__", "__contains__")
        operand = operand.operands[0]
    return False


_UNSEEN: Final = frozenset(["NumToTensor", "ScalarImplicit", "IntImplicit", "FloatImplicit"])
_METHODS: Final = frozenset(
    ["size", "sym_size", "dim", "numel", "item", "stride", "is_floating_point", "is_contiguous", "format"]
)
_BUILTINS: Final = {"Int": "int", "Float": "float", "Bool": "bool", "sym_float": "float"}
_PATTERNS: Final = {
    "__not__": "not {}",
    "neg": "-{}",
    "__getitem__": "{}[{}]",
    "TupleIndex": "{}[{}]",
    "__contains__": "{1} in {0}",
    "dtype": "{}.dtype",
    "device": "{}.device",
    "layout": "{}.layout",
}
_INFIX: Final = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "floordiv": "//",
    "floor_divide": "//",
    "remainder": "%",
    "pow": "**",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "__is__": "is",
    "__isnot__": "is not",
    "__and__": "&",
    "__or__": "|",
}
