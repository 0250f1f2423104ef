"""Names, literals, operators and calls."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError, did_you_mean
from jitscope.frontend.constructs.attributes import get_attribute
from jitscope.frontend.constructs.branches import Condition, choose_value
from jitscope.frontend.constructs.callables import allocate, call, magic_or_operator
from jitscope.frontend.constructs.conditions import condition, negate
from jitscope.frontend.constructs.forms import BUILTINS, arguments_of
from jitscope.frontend.constructs.invocation import operator
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Form, Sugared
from jitscope.ir import types as t
from jitscope.ir.graph import Value, constant_value
from jitscope.ir.types import Type
from jitscope.operators.arithmetic import wrap

# For each symbol: its operator, and the stem of the method by which a class overloads it.
BINARY: dict[type, tuple[str, str]] = {
    ast.Add: ("add", "add"),
    ast.Sub: ("sub", "sub"),
    ast.Mult: ("mul", "mul"),
    ast.Div: ("div", "truediv"),
    ast.FloorDiv: ("floordiv", "floordiv"),
    ast.Mod: ("remainder", "mod"),
    ast.Pow: ("pow", "pow"),
    ast.MatMult: ("matmul", "matmul"),
    ast.LShift: ("__lshift__", "lshift"),
    ast.RShift: ("__rshift__", "rshift"),
    ast.BitAnd: ("__and__", "and"),
    ast.BitOr: ("__or__", "or"),
    ast.BitXor: ("__xor__", "xor"),
    ast.Eq: ("eq", "eq"),
    ast.NotEq: ("ne", "ne"),
    ast.Lt: ("lt", "lt"),
    ast.LtE: ("le", "le"),
    ast.Gt: ("gt", "gt"),
    ast.GtE: ("ge", "ge"),
    ast.In: ("__contains__", "contains"),
    ast.NotIn: ("__contains__", "contains"),
}


def name(b: Builder, node: ast.Name, hint: Type | None) -> Sugared:
    scope = b.scope
    found = scope.variables.get(node.id) or scope.lookup(node.id) or b.unit.lookup(node.id) or BUILTINS.get(node.id)
    if found is not None:
        return found
    scopes = scope.chain()
    for error in [outer.errors[node.id] for outer in scopes if node.id in outer.errors]:
        raise CompileError(f"{error.message}\nIt is used here:\n{b.span(node).excerpt()}", error.span)
    known = [*BUILTINS, *b.unit.names(), *[variable for outer in scopes for variable in outer.variables]]
    raise b.error(f"'{node.id}' is not defined here{did_you_mean(node.id, known)}", node)


def literal(b: Builder, node: ast.Constant, hint: Type | None) -> Value:
    value = node.value
    if value is None or isinstance(value, bool | str):
        return b.constant(value, b.span(node))
    if not isinstance(value, int | float | complex):
        raise b.error("`...` can only index a tensor" if value is ... else "TorchScript has no bytes", node)
    if isinstance(value, int) and value != wrap(value):
        raise b.error("this number does not fit in 64 bits", node)
    return b.number(value, b.span(node))


def attribute(b: Builder, node: ast.Attribute, hint: Type | None) -> Sugared:
    return get_attribute(b, b.sugared(node.value), node.attr, b.span(node))


def call_expression(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    callee, span = b.sugared(node.func), b.span(node)
    if isinstance(callee, Form):
        return callee.handler(b, node, hint)
    return allocate(b, callee, span) or call(b, callee, arguments_of(b, node.args, node.keywords), span)


def _apply(b: Builder, symbol: ast.AST, left: Value, right: Value, node: ast.expr) -> Value:
    kind, stem = BINARY[type(symbol)]
    return magic_or_operator(b, f"__{stem}__", f"aten::{kind}", Arguments([left, right]), b.span(node))


def binary(b: Builder, node: ast.BinOp, hint: Type | None) -> Value:
    if isinstance(node.op, ast.Mod):
        b.rehearse(node.left)
    left, right, span = b.value(node.left), b.value(node.right), b.span(node)
    if isinstance(node.op, ast.Mod) and left.type is t.STR:
        return operator(b, "aten::percentFormat", span, left, right)
    if isinstance(node.op, ast.Add) and left.type.kind == right.type.kind == "Tuple":
        return b.make_tuple(b.items_of(left, span) + b.items_of(right, span), span)
    result = _apply(b, node.op, left, right, node)
    is_whole_power = isinstance(node.op, ast.Pow) and left.type is right.type is t.INT
    if b.is_constant_expression and is_whole_power and (constant_value(right) or 0) > 0:
        return operator(b, "aten::Int", span, result)  # It is an int in Python, and a float in TorchScript.
    return result


def comparison(b: Builder, node: ast.Compare, hint: Type | None) -> Value:
    symbol = node.ops[0]
    if len(node.ops) > 1 or isinstance(symbol, ast.Is | ast.IsNot):
        return condition(b, node).value
    left, right = b.value(node.left), b.value(node.comparators[0])
    if not isinstance(symbol, ast.In | ast.NotIn):
        return _apply(b, symbol, left, right, node)
    result = _apply(b, symbol, right, left, node)
    return negate(b, Condition(result), b.span(node)).value if isinstance(symbol, ast.NotIn) else result


def boolean(b: Builder, node: ast.BoolOp, hint: Type | None) -> Value:
    return condition(b, node).value


def unary(b: Builder, node: ast.UnaryOp, hint: Type | None) -> Value:
    if isinstance(node.op, ast.Not):
        return condition(b, node).value
    if isinstance(node.op, ast.UAdd):
        raise b.error("TorchScript has no unary `+`", node)
    operand, span = b.value(node.operand), b.span(node)
    if isinstance(node.op, ast.Invert):
        return magic_or_operator(b, "__invert__", "aten::bitwise_not", Arguments([operand]), span)
    if operand.type in t.NUMBERS and (number := constant_value(operand)) is not None:
        return b.constant(wrap(-number) if operand.type is t.INT else -number, span)
    return magic_or_operator(b, "__neg__", "aten::neg", Arguments([operand]), span)


def conditional(b: Builder, node: ast.IfExp, hint: Type | None) -> Value:
    test = condition(b, node.test)
    if test.static is not None:
        return b.value(node.body if test.static else node.orelse, hint)
    return choose_value(b, test, lambda: b.value(node.body, hint), lambda: b.value(node.orelse, hint), b.span(node))


def formatted_string(b: Builder, node: ast.JoinedStr, hint: Type | None) -> Value:
    pattern, fields = "", []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            if part.conversion != -1 or part.format_spec is not None:
                raise b.error(
                    "an f-string in TorchScript can have no conversion or format such as `!r` or `:.2f`", node
                )
            pattern += "{}"
            fields.append(part.value)
        elif isinstance(part, ast.Constant):
            pattern += str(part.value)
    span = b.span(node)
    return operator(b, "aten::format", span, b.constant(pattern, span), *[b.value(field) for field in fields])
