"""A value as a picture shows it: an edge, a constant or a weight written on a box, or something made of those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Final, TypeAlias

from jitscope.diagnostics import shorten
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.ir.describe import MOST_ITEMS, bracket, describe, literal
from jitscope.partial_eval.domain.values import UNSET
from jitscope.view.graph.captions import tensor_text, type_text, variable_name

if TYPE_CHECKING:
    from jitscope.ir.graph import Value

_LONGEST_VALUE: Final = 600
_MOST_DESCRIBED: Final = 16
_MOST_LABELLED: Final = 6


class Signal:
    """A value that travels along edges."""

    __slots__ = ("label", "name", "value")

    def __init__(self, name: str = "", label: str = "", value: Value | None = None) -> None:
        self.name = name
        self.label = label
        self.value = value

    @property
    def is_named_after_maker(self) -> bool:
        """As `conv2d` or `view_3` are, which no author wrote."""
        maker = self.value.node if self.value is not None else None
        return maker is not None and self.name.rstrip("0123456789").strip("_") == maker.kind.partition("::")[2].strip(
            "_"
        )

    def __str__(self) -> str:
        return (self.value.name if self.value else self.name) or "value"


class Constant:
    """A number, a string, None, a list of those, or a function's name."""

    __slots__ = ("dtype", "value")

    def __init__(self, value: object, dtype: str | None = None) -> None:
        self.value = value
        self.dtype = dtype
        """Set if the number stands for a tensor of no dimensions."""

    def __str__(self) -> str:
        return shorten(literal(self.value))


class Weight:
    """Something that the file holds: a parameter, a buffer, a tensor constant, packed weights or a whole module."""

    __slots__ = ("name", "role", "tensor", "value")

    def __init__(self, name: str, role: str, value: object, known: object = UNKNOWN) -> None:
        self.name = name
        self.role = role
        self.value = value
        known = known.weights[0] if isinstance(known, PackedParams) else known
        self.tensor = known if isinstance(known, AbstractTensor) else None
        """Its dtype and shape; for packed weights, those of the weight inside."""

    def __str__(self) -> str:
        return self.name or (str(self.tensor) if self.tensor is not None else "self")


class Pack:
    """A `list`, `tuple`, `dict` or `object` made of other terms. The last two, and named tuples, have `keys`."""

    __slots__ = ("items", "keys", "kind")

    def __init__(self, kind: str, items: list[Term], keys: Sequence[object] = ()) -> None:
        self.kind = kind
        self.items = items
        self.keys = keys

    def __str__(self) -> str:
        return bracket(self.kind, [str(item) for item in self.items[:MOST_ITEMS]], len(self.items), self.keys)


class Expression:
    """A little scalar arithmetic on values that are not known, folded into its user: `x.size(1) // 2`."""

    __slots__ = ("kind", "operands", "size")

    def __init__(self, kind: str, operands: list[Term], size: int) -> None:
        self.kind = kind
        """An operator, or `prim::If` for `b if a else c`."""
        self.operands = operands
        self.size = size
        """The number of operations in it."""

    def __str__(self) -> str:
        name = self.kind.partition("::")[2].removeprefix("sym_")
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
    """A tensor or a container that was changed in place through another name: it depends on `writes` as well."""

    __slots__ = ("original", "writes")

    def __init__(self, original: Term, writes: list[Signal]) -> None:
        self.original: Term = original.original if isinstance(original, Updated) else original
        self.writes: list[Signal] = [*original.writes, *writes] if isinstance(original, Updated) else writes

    def __str__(self) -> str:
        return str(self.original)


Term: TypeAlias = Signal | Constant | Weight | Pack | Expression | Updated

NOTHING: Final = Constant(UNSET)
"""What a branch gives for a variable that is never read after it."""


def pack(kind: str, items: list[Term], keys: Sequence[object] = ()) -> Pack | Constant:
    if kind in ("list", "tuple") and not keys:
        values = [item.value for item in items if type(item) is Constant and not isinstance(item.value, list | tuple)]
        if len(values) == len(items) and not any([type(item) is Constant and item.dtype for item in items]):
            return Constant(values if kind == "list" else tuple(values))
    return Pack(kind, items, keys)


def signal_of(value: Value) -> Signal:
    """An edge of the simplified picture, labelled with what is known."""
    known = value.known
    label = _shape_label(known.dtype, known.shape) if type(known) is AbstractTensor else type_text(label_of(value))
    return Signal(_variable_name(value.name), "" if label == "Tensor" else label, value)


_shape_label = lru_cache(maxsize=1024)(tensor_text)
_variable_name = lru_cache(maxsize=1024)(variable_name)


def label_of(value: Value) -> str:
    """`float32[1,3,?,?]`, `[3 x float32[1,4]]`, or the type where no more is known."""
    known = value.known
    if not isinstance(known, list | tuple):
        return describe(known, value.type) if isinstance(known, AbstractTensor | Several) else value.type.annotation
    texts = [describe(item) for item in known]
    if isinstance(known, list) and len(texts) > 1 and len(set(texts)) == 1:
        return shorten(f"[{len(texts)} x {texts[0]}]")
    return bracket("list" if isinstance(known, list) else "tuple", texts[:_MOST_LABELLED], len(texts))


def term_text(term: Term, depth: int = 3) -> str:
    """Like `str(term)`, but an edge shows what is known of it in place of its name."""
    term = term.original if isinstance(term, Updated) else term
    if isinstance(term, Signal) and term.value is not None:
        return shorten(label_of(term.value), _LONGEST_VALUE)
    if not isinstance(term, Pack) or depth == 0:
        return shorten(str(term), _LONGEST_VALUE)
    items = [term_text(item, depth - 1) for item in term.items[:_MOST_DESCRIBED]]
    if term.keys:
        items = [f"{key}: {item}" for key, item in zip(term.keys, items, strict=False)]
    if len(term.items) > _MOST_DESCRIBED:
        items.append("…")
    pattern = {"list": "[%s]", "dict": "{%s}"}.get(term.kind, "(%s)")
    return shorten(pattern % ", ".join(items), _LONGEST_VALUE)


_ABOUT_A_TENSOR: Final = frozenset(
    """aten::size aten::dim aten::numel aten::stride aten::sym_size aten::sym_numel aten::sym_stride prim::dtype
    prim::device prim::layout""".split()
)


class Uses:
    """What some terms depend on, in order. `glanced` holds the signals of which only the size or dtype is read."""

    __slots__ = ("glanced", "signals", "weights")

    def __init__(self, terms: Sequence[Term]) -> None:
        self.signals: list[Signal] = []
        self.glanced: list[Signal] = []
        self.weights: list[Weight] = []
        pending = list(terms)[::-1]
        while pending:
            item = pending.pop()
            if type(item) is Constant:
                continue
            if type(item) is Signal:
                self.signals.append(item)
            elif isinstance(item, Weight):
                self.weights.append(item)
            elif isinstance(item, Pack):
                pending += reversed(item.items)
            elif isinstance(item, Updated):
                pending += [*item.writes[::-1], item.original]
            elif isinstance(item, Expression):
                subject = item.operands[0] if item.kind in _ABOUT_A_TENSOR else None
                if isinstance(subject, Signal):
                    self.glanced.append(subject)
                pending += reversed(item.operands[1:] if isinstance(subject, Signal) else item.operands)


def _is_compound(operand: Term) -> bool:
    while isinstance(operand, Expression):
        name = operand.kind.partition("::")[2]
        if name not in _UNSEEN:
            return name in _INFIX or name in ("If", "__not__", "__contains__")
        operand = operand.operands[0]
    return False


_UNSEEN: Final = frozenset(["NumToTensor", "ScalarImplicit", "IntImplicit", "FloatImplicit"])
_METHODS: Final = frozenset(["size", "dim", "numel", "item", "stride", "is_floating_point", "is_contiguous", "format"])
_BUILTINS: Final = {"Int": "int", "Float": "float", "Bool": "bool"}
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
