"""The nodes that get no box, because their results are written on the boxes that use them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.describe import item_type
from jitscope.ir.graph import Value, constant_value
from jitscope.ir.types import NamedTupleType
from jitscope.ir.values import Instance
from jitscope.model.modules import dotted
from jitscope.partial_eval.domain.values import CONSTANT_TYPES
from jitscope.view.graph.terms import NOTHING, Constant, Expression, Pack, Term, Updated, Weight, pack, signal_of

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.view.graph.wiring import Wiring

_LARGEST_EXPRESSION: Final = 12
_MOST_SPREAD: Final = 256
_CHOOSABLE: Final = ("int", "float", "bool", "str", "Scalar", "Device", "Enum")


def fold(wiring: Wiring, node: Node) -> list[Term | None] | None:
    """A term for each output, or None if the node gets a box. A packed container has no term until it is used."""
    if wiring.is_exact:
        term = _saved_or_constant(wiring, node)
        return None if term is None else [term]
    if node.role != "bookkeeping":
        return None
    if node.template is None:
        return [_synthetic(wiring, node)]
    operands = [wiring.term(value) for value in node.inputs]
    if node.kind in ("prim::ListUnpack", "prim::TupleUnpack"):
        parts = [_formula("aten::__getitem__", [operands[0], Constant(i)]) for i in range(len(node.outputs))]
        return [*parts] if all(parts) else None
    if node.outputs[0].type is types.TENSOR:
        pairs = zip(node.inputs, operands, strict=True)
        if any([value.type is types.TENSOR and not isinstance(term, Constant | Expression) for value, term in pairs]):
            return None
    expression = _formula(node.kind, operands)
    return None if expression is None else [expression]


def _saved_or_constant(wiring: Wiring, node: Node) -> Term | None:
    if node.kind == "prim::Constant":
        value = node.attributes.get("value", node.attributes.get("name"))
        return Weight("", "constant", value) if isinstance(value, Tensor | Instance) else Constant(value)
    if node.kind == "prim::GetAttr":
        owner, name = wiring.term(node.inputs[0]), node.attributes["name"]
        if isinstance(owner, Weight) and isinstance(owner.value, Instance) and name in owner.value.attributes:
            return Weight(dotted(owner.name, name), "object", owner.value.attributes[name])
    return None


def _synthetic(wiring: Wiring, node: Node) -> Term | None:
    output, kind = node.outputs[0], node.kind
    if output.saved is not None:
        return Weight(*output.saved, output.known)
    if kind == "prim::Constant":
        return Constant(node.attributes.get("value"))
    if kind == "prim::TensorLiteral":
        return Constant(node.attributes["number"], node.attributes["dtype"])
    if kind == "prim::Uninitialized":
        return NOTHING
    if kind.endswith("Construct"):
        return None
    whole, *rest = operands = [wiring.term(value) for value in node.inputs]
    if kind == "prim::unchecked_cast":
        return whole
    if isinstance(whole, Pack) and kind != "aten::__contains__" and isinstance(key := rest[0], Constant):
        return whole.items[whole.keys.index(key.value) if whole.kind == "dict" else constant_value(node.inputs[1])]
    return Expression(kind, operands, 1 + (whole.size if isinstance(whole, Expression) else 0))


def packed(wiring: Wiring, value: Value) -> Term:
    node = value.node
    assert node is not None
    kind = node.kind.removeprefix("prim::").removesuffix("Construct").lower()
    if kind == "dict":
        return Pack(kind, [wiring.term(v) for v in node.inputs[1::2]], [constant_value(v) for v in node.inputs[::2]])
    keys = value.type.fields if isinstance(value.type, NamedTupleType) else node.attributes.get("fields", ())
    return pack(kind, [wiring.term(item) for item in node.inputs], keys)


def choice(output: Value, condition: Term, sides: tuple[Term, Term], *, is_plain: bool) -> Term | None:
    """A result of an `if` as a term. `is_plain` says that neither side has a box."""
    then, otherwise = sides
    if is_plain and NOTHING in sides and output.type.kind not in ("List", "Dict", "Tuple", "Class"):
        return otherwise if then is NOTHING else then
    type_ = output.type.args[0] if output.type.kind == "Optional" else output.type
    if type_.kind in _CHOOSABLE and (is_plain or (isinstance(then, Constant) and isinstance(otherwise, Constant))):
        return _formula("prim::If", [condition, then, otherwise])
    return None


def _formula(kind: str, operands: list[Term]) -> Expression | None:
    """The operation as an expression, unless that would be too long to read."""
    size = 1
    pending = list(operands)
    while pending and size <= _LARGEST_EXPRESSION:
        operand = pending.pop()
        if isinstance(operand, Expression):
            size += operand.size
        elif isinstance(operand, Pack):
            size += 1
            pending.extend(operand.items)
        elif isinstance(operand, Updated):
            pending.append(operand.original)
    return Expression(kind, operands, size) if size <= _LARGEST_EXPRESSION else None


def spread_input(value: Value) -> Term:
    """An input whose structure is known has an edge for each of its parts."""
    known = value.known
    if value.saved is not None:
        return Weight(*value.saved)
    if type(known) in CONSTANT_TYPES:
        return Constant(known)
    if not isinstance(known, list | tuple | dict):
        return signal_of(value)
    type_ = value.type.args[0] if value.type.kind == "Optional" else value.type
    entries = known.items() if isinstance(known, dict) else enumerate(known)
    items = [spread_input(_part(value, f"[{key!r}]", item_type(type_, key), item)) for key, item in entries]
    if isinstance(known, dict):
        return Pack("dict", items, list(known))
    return pack("list" if isinstance(known, list) else "tuple", items, getattr(type_, "fields", ()))


def spread_result(node: Node) -> Pack | None:
    """An operator that returns a short list of tensors has an edge for each."""
    returns = node.schema.returns if node.schema is not None else []
    if len(node.outputs) != 1 or len(returns) != 1 or returns[0].type is not types.TENSOR_LIST or node.writes:
        return None
    whole, known = node.outputs[0], node.outputs[0].known
    if not isinstance(known, list) or not 0 < len(known) <= _MOST_SPREAD:
        return None
    return Pack("list", [signal_of(_part(whole, f"[{i}]", types.TENSOR, item)) for i, item in enumerate(known)])


def _part(whole: Value, suffix: str, type_: types.Type, known: object) -> Value:
    part = Value(types.TENSOR if isinstance(known, AbstractTensor) else type_, None, whole.name + suffix)
    part.known = known
    return part
