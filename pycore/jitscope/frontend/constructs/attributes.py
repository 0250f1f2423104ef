"""Reading and writing `value.name`."""

from __future__ import annotations

import ast

from jitscope import dtypes
from jitscope.diagnostics import CompileError, Span, did_you_mean
from jitscope.frontend.constructs.callables import FunctionName, Method, Operator, TypeName
from jitscope.frontend.constructs.invocation import call_method, call_operator, convert, operator, unknown
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Builtin, Form, Literal, Sugar, Sugared
from jitscope.frontend.library import prelude
from jitscope.ir import types as t
from jitscope.ir.graph import Value
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import ClassType, EnumType, NamedTupleType, Type
from jitscope.operators import table
from jitscope.operators.matching import accepts_receiver

_PRIM_PROPERTIES = (
    "dtype device grad data layout requires_grad name itemsize nbytes is_cuda is_cpu is_xla is_xpu is_sparse "
    "is_sparse_csr is_mkldnn is_mps is_mtia is_quantized is_vulkan is_ipu is_meta is_nested is_maia"
)
_PROPERTIES: dict[Type, dict[str, str]] = {
    t.TENSOR: {
        **{name: f"prim::{name}" for name in _PRIM_PROPERTIES.split()},
        **{name: f"aten::{name}" for name in "is_leaf real imag retains_grad mT mH".split()},
        "shape": "aten::size",
        "ndim": "aten::dim",
        "T": "aten::numpy_T",
        "H": "aten::matrix_H",
    },
    t.DEVICE: {"type": "prim::type", "index": "prim::index"},
}
_LIST_ITEM_CODES = {t.INT: 0, t.FLOAT: 1, t.BOOL: 2, t.COMPLEX: 3}


def get_attribute(b: Builder, owner: Sugared, name: str, span: Span) -> Sugared:
    if isinstance(owner, Sugar):
        if not isinstance(owner, Literal):
            return owner.attribute(b, name, span)
        owner = owner.value(b, span)
    type_ = owner.type
    found: Sugared | None = None
    if isinstance(type_, ClassType):
        found = _of_object(b, owner, type_, name, span)
    elif type_ is t.UNKNOWN:
        found = _UnknownMember(owner, name)
    elif isinstance(type_, NamedTupleType) and name in type_.fields:
        index = type_.fields.index(name)
        found = b.emit("prim::TupleIndex", [owner, b.constant(index, span)], type_.args[index], span)
    elif isinstance(type_, EnumType) and name in ("name", "value"):
        found = b.emit(f"prim::Enum{name.title()}", [owner], t.STR if name == "name" else type_.value_type, span)
    elif type_.kind == "Await":
        found = get_attribute(b, b.emit("prim::awaitable_wait", [owner], type_.args[0], span), name, span)
    elif name in _PROPERTIES.get(type_, ()):
        found = operator(b, _PROPERTIES[type_][name], span, owner)
    elif type_ is t.TENSOR and name in dtypes.BY_METHOD:
        found = _cast_method(owner, name)
    elif type_ is t.TENSOR and name == "tolist":
        found = _tolist_method(owner)
    elif type_ is t.TENSOR and name == "__getitem__":
        found = _index_method(owner)
    if found is not None:
        return found
    kind = "aten::to" if type_ is t.TENSOR and name == "type" else f"aten::{name}"
    if accepts_receiver([*table.overloads(kind), *prelude.overloads(kind)], type_):
        return Operator(kind, owner)
    if b.unit.is_saved and not isinstance(type_, ClassType):
        return Operator(kind, owner)
    raise CompileError(_missing(type_, name), span)


def _missing(type_: Type, name: str) -> str:
    known = list(_PROPERTIES.get(type_, ()))
    if isinstance(type_, ClassType):
        known = [*type_.members.attributes, *type_.members.methods, *type_.members.properties]
    elif isinstance(type_, NamedTupleType):
        known = list(type_.fields)
    elif type_.kind == "Optional":
        return f"{type_.annotation} has no attribute '{name}': check first that it is not None"
    else:
        near = [other for other in table.names_in("aten") if other[:1] == name[:1] and abs(len(other) - len(name)) < 3]
        known += [other for other in near if accepts_receiver(table.overloads(f"aten::{other}"), type_)]
    return f"{type_.annotation} has no attribute '{name}'{did_you_mean(name, known)}"


def _of_object(b: Builder, owner: Value, class_: ClassType, name: str, span: Span) -> Sugared | None:
    members = class_.members
    if name in members.methods:
        return Method(owner, name)
    if name in members.attributes:
        return _read(b, owner, name, members.attributes[name], span)
    if name in members.properties:
        return call_method(b, owner, members.properties[name][0].name, Arguments([]), span)
    if name in members.constants:
        return Literal(members.constants[name])
    if class_.is_native:
        return _UnknownMember(owner, name)
    named = b.unit.lookup(class_.short_name)
    if isinstance(named, TypeName) and named.type is class_ and name in named.static_methods:
        return FunctionName(named.static_methods[name])
    return None


def _read(b: Builder, owner: Value, name: str, type_: Type, span: Span) -> Value:
    node = b.node("prim::GetAttr", [owner], span)
    node.attributes["name"] = name
    return node.add_output(type_, name)


class _UnknownMember(Method):
    """Of a C++ class or an unknown type: a method if it is called, and else an attribute."""

    is_data = True

    def value(self, b: Builder, span: Span) -> Value:
        what = f"unknown attribute '{self._name}' of {self._receiver.type}"
        result = unknown(b, "prim::GetAttr", [self._receiver], what, span)
        b.nodes[-1].attributes["name"] = self._name
        return result


def _cast_method(tensor: Value, name: str) -> Sugar:
    def handler(b: Builder, arguments: Arguments, span: Span) -> Value:
        named = {"dtype": b.constant(dtypes.BY_METHOD[name].number, span), **arguments.named}
        return call_operator(b, "aten::to", Arguments(arguments.positional, named), span, tensor)

    return Builtin(name, handler)


def _index_method(tensor: Value) -> Sugar:
    def handler(b: Builder, arguments: Arguments, span: Span) -> Value:
        indices = arguments.positional
        if arguments.named or len(indices) != 1 or not is_subtype(indices[0].type, t.OPTIONAL_TENSOR):
            raise CompileError("__getitem__ of a tensor takes one tensor: write other indices in brackets", span)
        return operator(b, "aten::index", span, tensor, b.make_list(t.OPTIONAL_TENSOR, indices, span))

    return Builtin("__getitem__", handler)


def _tolist_method(tensor: Value) -> Sugar:
    def handler(b: Builder, node: ast.Call, hint: Type | None) -> Value:
        if hint is None:
            raise b.error("tolist() needs a type, as in `xs: List[int] = x.tolist()`", node)
        item, rank = hint, 0
        while item.kind == "List":
            item, rank = item.args[0], rank + 1
        if item not in _LIST_ITEM_CODES:
            raise b.error(f"tolist() gives int, float, complex or bool, or lists of them, not {hint.annotation}", node)
        return b.emit(
            "prim::tolist", [tensor, b.constant(rank), b.constant(_LIST_ITEM_CODES[item])], hint, b.span(node)
        )

    return Form("tolist", handler)


def has_attribute(owner: Sugared, name: str, span: Span) -> bool:
    type_ = owner.type if isinstance(owner, Value) else None
    if isinstance(type_, NamedTupleType):
        return name in type_.fields
    if not isinstance(type_, ClassType):
        raise CompileError("hasattr and getattr with a default need an object or a named tuple", span)
    members = type_.members
    return name in members.attributes or name in members.methods or name in members.constants


def set_attribute(b: Builder, owner: Value, name: str, value: Value, span: Span) -> None:
    class_ = owner.type
    if class_ is t.UNKNOWN:
        b.node("prim::SetAttr", [owner, value], span).attributes["name"] = name
        return
    if not isinstance(class_, ClassType) or class_.kind != "Class":
        raise CompileError(f"an attribute of {class_.annotation} cannot be set", span)
    members = class_.members
    if name in members.properties:
        setter = members.properties[name][1]
        if setter is None:
            raise CompileError(f"the property '{name}' has no setter", span)
        call_method(b, owner, setter.name, Arguments([value]), span)
        return
    if name not in members.attributes and not class_.is_native:
        _declare(b, class_, name, value.type, span)
    wanted = members.attributes.get(name, value.type)
    value = convert(b, value, wanted, span)
    if not is_subtype(value.type, wanted):
        hint = ". Start it as torch.jit.annotate(Optional[...], None)." if wanted is t.NONE else ""
        raise CompileError(f"the attribute '{name}' is {wanted.annotation}, not {value.type.annotation}{hint}", span)
    b.node("prim::SetAttr", [owner, value], span).attributes["name"] = name


def _declare(b: Builder, class_: ClassType, name: str, type_: Type, span: Span) -> None:
    if b.defining is not class_:
        hint = did_you_mean(name, class_.members.attributes) or ". Attributes are first set in __init__."
        raise CompileError(f"{class_.name} has no attribute '{name}'{hint}", span)
    if b.scope.parent is not None:
        raise CompileError(f"the attribute '{name}' must first be set outside any if or loop", span)
    if _holds(type_, class_):
        raise CompileError(f"the attribute '{name}' would make {class_.name} hold itself", span)
    class_.members.attributes[name] = type_


def _holds(type_: Type, class_: ClassType) -> bool:
    return type_ is class_ or any([_holds(arg, class_) for arg in type_.args])
