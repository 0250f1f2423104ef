"""Conditions: their value, what they show of the types of variables, and whether types alone decide them."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.attributes import has_attribute
from jitscope.frontend.constructs.branches import Condition, Refinements, choose_value
from jitscope.frontend.constructs.callables import cast_to
from jitscope.frontend.constructs.invocation import operator
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Form
from jitscope.ir import types as t
from jitscope.ir.graph import Value, constant_value, is_constant
from jitscope.ir.subtyping import alternatives, can_be_none, is_subtype, join, without_none
from jitscope.ir.types import Type

_STATIC_OPERATORS = {"aten::is_scripting": True, "aten::has_torch_function": False}


def condition(b: Builder, node: ast.expr) -> Condition:
    match node:
        case ast.BoolOp():
            result = condition(b, node.values[0])
            for operand in node.values[1:]:
                result = _short_circuit(b, result, operand, isinstance(node.op, ast.Or), b.span(node))
            return result
        case ast.UnaryOp(op=ast.Not()):
            return negate(b, condition(b, node.operand), b.span(node))
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return _identity(b, node)
        case ast.Compare(ops=[_, _, *_]):
            return condition(b, _as_conjunction(node))
        case ast.Call():
            callee = b.rehearse(node.func)
            if isinstance(callee, Form) and callee.name in ("isinstance", "hasattr"):
                return type_test(b, node, callee.name)
    value = truth(b, b.value(node), b.span(node))
    static = (
        constant_value(value) if is_constant(value) else _STATIC_OPERATORS.get(value.node.kind if value.node else "")
    )
    return Condition(value, static=static)


def truth(b: Builder, value: Value, span: Span) -> Value:
    if value.type is t.UNKNOWN:
        b.infer_type(value, t.BOOL)
    if value.type is t.BOOL:
        return cast_to(b, t.BOOL, Arguments([value]), span)
    if value.type.kind not in ("Tensor", "int", "float", "Scalar", "str", "List", "Dict", "Class"):
        hint = ": compare it with None instead" if can_be_none(value.type) else ""
        raise CompileError(f"a value of type {value.type.annotation} cannot be a condition{hint}", span)
    result = cast_to(b, t.BOOL, Arguments([value]), span)
    if not is_subtype(result.type, t.BOOL):
        raise CompileError(f"__bool__ must return bool, not {result.type.annotation}", span)
    return truth(b, result, span)


def negate(b: Builder, inner: Condition, span: Span) -> Condition:
    static = None if inner.static is None else not inner.static
    return Condition(operator(b, "aten::__not__", span, inner.value), inner.if_false, inner.if_true, static)


def _as_conjunction(node: ast.Compare) -> ast.expr:
    """`a < b < c` as `a < b and b < c`. As in PyTorch, `b` is computed twice."""
    operands = [node.left, *node.comparators]
    links: list[ast.expr] = [
        ast.Compare(left, [op], [right], col_offset=left.col_offset, end_col_offset=right.end_col_offset)
        for left, op, right in zip(operands, node.ops, node.comparators, strict=False)
    ]
    return ast.BoolOp(ast.And(), links, col_offset=node.col_offset, end_col_offset=node.end_col_offset)


def _either(first: Refinements, second: Refinements) -> Refinements:
    return {name: type_ for name, type_ in first.items() if second.get(name) is type_}


def _both(first: Refinements, second: Refinements) -> Refinements:
    return {name: type_ for name, type_ in (first | second).items() if first.get(name, type_) is type_}


def _short_circuit(b: Builder, left: Condition, node: ast.expr, is_or: bool, span: Span) -> Condition:
    rights: list[Condition] = []

    def go_on() -> Value:
        rights.append(condition(b, node))
        return rights[0].value

    def stop() -> Value:
        return b.constant(is_or, span)

    value = choose_value(b, left, stop if is_or else go_on, go_on if is_or else stop, span)
    right = rights[0]
    known = (left.static, right.static)
    static = is_or if is_or in known else None if None in known else not is_or
    if is_or:
        return Condition(value, _either(left.if_true, right.if_true), _both(left.if_false, right.if_false), static)
    return Condition(value, _both(left.if_true, right.if_true), _either(left.if_false, right.if_false), static)


def _is_none(value: Value) -> bool | None:
    """None if it is not known at compile time."""
    if value.type is t.NONE or (is_constant(value) and constant_value(value) is None):
        return True
    return None if can_be_none(value.type) or value.type is t.UNKNOWN else False


def _identity(b: Builder, node: ast.Compare) -> Condition:
    span, asks_is = b.span(node), isinstance(node.ops[0], ast.Is)
    sides = [node.left, node.comparators[0]]
    values = [b.value(side) for side in sides]
    nones = [_is_none(value) for value in values]
    if True in nones and None not in nones:
        holds = (nones[0] == nones[1]) == asks_is
        return Condition(b.constant(holds, span), static=holds)
    result = operator(b, "aten::__is__" if asks_is else "aten::__isnot__", span, *values)
    present: Refinements = {}
    for side, value, other in zip(sides, values, reversed(sides), strict=True):
        if isinstance(side, ast.Name) and isinstance(other, ast.Constant) and other.value is None:
            present[side.id] = without_none(value.type)
    return Condition(result, if_false=present) if asks_is else Condition(result, if_true=present)


def type_test(b: Builder, node: ast.Call, name: str) -> Condition:
    """`isinstance` or `hasattr`."""
    if len(node.args) != 2 or node.keywords:
        raise b.error(f"{name} takes 2 arguments", node)
    if name == "isinstance":
        return _isinstance(b, node.args[0], node.args[1], b.span(node))
    holds = has_attribute(b.sugared(node.args[0]), attribute_name(b, node.args[1]), b.span(node))
    return Condition(b.constant(holds, b.span(node)), static=holds)


def attribute_name(b: Builder, node: ast.expr) -> str:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        raise b.error("the attribute's name must be a string literal", node)
    return node.value


def _listed_types(b: Builder, node: ast.expr) -> list[Type]:
    if isinstance(node, ast.Tuple):
        return [type_ for item in node.elts for type_ in _listed_types(b, item)]
    return [parse_type(b, node)]


def _isinstance(b: Builder, subject: ast.expr, classes: ast.expr, span: Span) -> Condition:
    value = b.value(subject)
    tested = alternatives(_listed_types(b, classes))
    passing: list[Type] = []
    failing: list[Type] = []
    for possible in alternatives([value.type]):
        if possible in (t.ANY, t.UNKNOWN):
            passing, failing = tested, [] if tested == [t.ANY] else [possible]
        elif any([is_subtype(possible, type_) for type_ in tested]):
            passing.append(possible)
        elif narrower := [type_ for type_ in tested if is_subtype(type_, possible)]:
            passing.append(join(narrower))
        else:
            failing.append(possible)
    if_true, if_false = [
        {subject.id: join(types)} if types and isinstance(subject, ast.Name) else {} for types in (passing, failing)
    ]
    if not passing or not failing:
        return Condition(b.constant(bool(passing), span), if_true, if_false, bool(passing))
    node = b.node("prim::isinstance", [value], span)
    node.attributes["types"] = tested
    return Condition(node.add_output(t.BOOL), if_true, if_false)
