"""`=`, augmented assignment, and `del`."""

from __future__ import annotations

import ast

from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.attributes import get_attribute, set_attribute
from jitscope.frontend.constructs.expressions import BINARY
from jitscope.frontend.constructs.invocation import call_method, call_operator, has_method, operator
from jitscope.frontend.constructs.subscripts import get_item, indices_of, narrow, single_index
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments
from jitscope.frontend.core.variables import assign, set_variable
from jitscope.ir import types as t
from jitscope.ir.graph import Value
from jitscope.ir.types import ClassType, Type

# For each symbol: the operator for tensors and lists, which change in place, and the one for other values.
_AUGMENTED: dict[type, tuple[str, str]] = {
    ast.Add: ("add_", "add"),
    ast.Sub: ("sub_", "sub"),
    ast.Mult: ("mul_", "mul"),
    ast.Div: ("div_", "div"),
    ast.Mod: ("fmod_", "fmod"),
    ast.Pow: ("pow", "pow"),
    ast.BitOr: ("__ior__", "__or__"),
    ast.BitAnd: ("__iand__", "__and__"),
    ast.BitXor: ("__ixor__", "__xor__"),
    ast.LShift: ("__ilshift__", "__lshift__"),
    ast.RShift: ("__irshift__", "__rshift__"),
}


def assignment(b: Builder, node: ast.Assign) -> None:
    value = b.sugared(node.value)
    for target in node.targets:
        assign(b, target, value)


def annotated_assignment(b: Builder, node: ast.AnnAssign) -> None:
    if node.value is None:
        raise b.error("an annotated variable needs a value", node)
    type_, target = parse_type(b, node.annotation), node.target
    if isinstance(target, ast.Name):
        value = b.sugared(node.value, type_)
        # Before 1.6, packed weights were tensors. The operators that made them now give objects.
        is_packed = isinstance(value, Value) and isinstance(value.type, ClassType) and value.type.is_native
        set_variable(b, target.id, value, b.span(target), None if is_packed and type_ is t.TENSOR else type_)
    elif isinstance(target, ast.Attribute):
        item, owner = b.value(node.value, type_), b.value(target.value)
        set_attribute(b, owner, target.attr, item, b.span(target))
    else:
        assign(b, target, b.value(node.value, type_))


def _update(b: Builder, node: ast.AugAssign, current: Value, operand: Value, like: Type | None = None) -> Value:
    """The type `like`, by default that of `current`, decides whether the change is made in place."""
    span = b.span(node)
    if current.type.kind == "Class":
        stem = BINARY[type(node.op)][1]
        for method in (f"__i{stem}__", f"__{stem}__"):
            if has_method(current.type, method):
                return call_method(b, current, method, Arguments([operand]), span)
        raise b.error(f"{current.type.annotation} has neither __i{stem}__ nor __{stem}__", node)
    kind = _AUGMENTED[type(node.op)][(like or current.type).kind not in ("Tensor", "List")]
    return call_operator(b, f"aten::{kind}", Arguments([current, operand]), span)


def augmented_assignment(b: Builder, node: ast.AugAssign) -> None:
    if type(node.op) not in _AUGMENTED:
        raise b.error("TorchScript has no `//=` or `@=`: write it as `x = x // y`", node)
    target, span = node.target, b.span(node.target)
    if isinstance(target, ast.Name):
        set_variable(b, target.id, _update(b, node, b.value(target), b.value(node.value)), span)
        return
    owner = b.value(target.value)
    if isinstance(target, ast.Attribute):
        current = b.as_value(get_attribute(b, owner, target.attr, span), span)
        set_attribute(b, owner, target.attr, _update(b, node, current, b.value(node.value)), span)
    elif owner.type is t.TENSOR:
        view, gathered = narrow(b, owner, indices_of(target), span)
        operand = b.value(node.value)
        if not gathered:
            _update(b, node, view, operand)
            return
        indices = b.make_list(t.OPTIONAL_TENSOR, gathered, span)
        updated = _update(b, node, operator(b, "aten::index", span, view, indices), operand)
        operator(b, "aten::index_put_", span, view, indices, updated)
    elif owner.type.kind in ("List", "Dict"):
        index, operand = single_index(b, target), b.value(node.value)
        # For a dict PyTorch goes by the type of its keys, so a tensor under a string is replaced, not changed.
        updated = _update(b, node, get_item(b, owner, index, span), operand, owner.type.args[0])
        operator(b, "aten::_set_item", span, owner, index, updated)
    else:
        raise b.error(f"an item of {owner.type.annotation} cannot be changed in place", target)


def deletion(b: Builder, node: ast.Delete) -> None:
    for target in [
        item for group in node.targets for item in (group.elts if isinstance(group, ast.Tuple) else [group])
    ]:
        if isinstance(target, ast.Subscript):
            owner, index = b.value(target.value), single_index(b, target)
            if has_method(owner.type, "__delitem__"):
                call_method(b, owner, "__delitem__", Arguments([index]), b.span(target))
            else:
                operator(b, "aten::Delete", b.span(target), owner, index)
        elif isinstance(target, ast.Name) and target.id in b.scope.variables:
            del b.scope.variables[target.id]
            b.scope.assigned.discard(target.id)
        else:
            raise b.error("`del` takes an item of a list or dict, or a variable set in the same block", target)
