"""Special forms and Python's built-in functions."""

from __future__ import annotations

import ast
from functools import partial

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs import containers
from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.attributes import get_attribute, has_attribute
from jitscope.frontend.constructs.callables import Operator, Raised, call, cast_to, magic
from jitscope.frontend.constructs.conditions import attribute_name, type_test
from jitscope.frontend.constructs.invocation import convert, operator
from jitscope.frontend.constructs.iterables import Range, Zip, iterate
from jitscope.frontend.constructs.subscripts import Bounds, SliceObject
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Builtin, Form, Sugar, Sugared
from jitscope.frontend.core.variables import values_of
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Value
from jitscope.ir.subtyping import can_be_none, is_subtype
from jitscope.ir.types import Type
from jitscope.passes.loops import UNBOUNDED


def arguments_of(b: Builder, positional: list[ast.expr], keywords: list[ast.keyword]) -> Arguments:
    values = values_of(b, positional)
    named: dict[str, Value] = {}
    for keyword in keywords:
        if keyword.arg is None:
            raise b.error("TorchScript cannot pass a dict with `**`", keyword.value)
        named[keyword.arg] = b.value(keyword.value)
    return Arguments(values, named)


def _operands(b: Builder, node: ast.Call, *counts: int) -> list[ast.expr]:
    if len(node.args) not in counts or node.keywords:
        wanted = " or ".join([str(count) for count in counts])
        raise b.error(f"{b.span(node.func).text} takes {wanted} positional argument{'s' * (counts != (1,))}", node)
    return node.args


def _annotate(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    annotation, expression = _operands(b, node, 2)
    type_, span = parse_type(b, annotation), b.span(node)
    value = convert(b, b.value(expression, type_), type_, span)
    if not is_subtype(value.type, type_):
        raise CompileError(f"expected {type_.annotation}, not {value.type.annotation}", span)
    return b.constant(None, span, type_) if value.type is t.NONE and can_be_none(type_) else value


def _unchecked_cast(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    annotation, expression = _operands(b, node, 2)
    type_, value = parse_type(b, annotation), b.value(expression)
    if value.type is t.UNKNOWN:
        b.infer_type(value, t.optional_of(type_))
    if value.type is type_ and value.node is not None and value.node.kind == "prim::unchecked_cast":
        return value
    return b.cast(value, type_, b.span(node))


def _uninitialized(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    return b.emit("prim::Uninitialized", [], parse_type(b, _operands(b, node, 1)[0]), b.span(node))


def _getattr(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    subject, name_node, *default = _operands(b, node, 2, 3)
    owner, name, span = b.sugared(subject), attribute_name(b, name_node), b.span(node)
    if default and not has_attribute(owner, name, span):
        return b.sugared(default[0])
    return get_attribute(b, owner, name, span)


class Closure(Sugar):
    """A nested function, which saved code defines only to fork it."""

    description = "a nested function"

    def __init__(self, handle: Value, result: Type) -> None:
        self.handle = handle
        self.result = result


def _fork(kind: str, b: Builder, node: ast.Call, hint: Type | None) -> Value:
    if not node.args:
        raise b.error("the function to run is missing", node)
    callee, span = b.sugared(node.args[0]), b.span(node)
    arguments = arguments_of(b, node.args[1:], node.keywords)
    if not isinstance(callee, Closure):
        closure = b.node("prim::Closure", [], span)
        closure.blocks = [Block()]
        b.enter(closure.blocks[0])
        result = b.as_value(call(b, callee, arguments, span), span)
        b.leave().block.outputs.append(result)
        callee = Closure(closure.add_output(t.NONE), result.type)
    elif arguments.positional or arguments.named:
        raise b.error("a nested function takes no arguments", node)
    return b.emit(kind, [callee.handle], (t.future_of if kind == "prim::fork" else t.await_of)(callee.result), span)


def _range(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    return Range(b, values_of(b, _operands(b, node, 1, 2, 3)), b.span(node))


def _zip(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    if not node.args or any([keyword.arg != "strict" for keyword in node.keywords]):
        raise b.error("zip takes one or more things to loop over", node)
    return Zip([iterate(b, b.sugared(part), b.span(part)) for part in node.args], b.span(node))


def _enumerate(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    operands = [*node.args, *[keyword.value for keyword in node.keywords if keyword.arg == "start"]]
    if not node.args or len(operands) > 2 or len(operands) != len(node.args) + len(node.keywords):
        raise b.error("enumerate takes something to loop over and, optionally, a start", node)
    span = b.span(node)
    bounds = [*[b.value(start) for start in operands[1:]], b.number(UNBOUNDED, span)]
    items = iterate(b, b.sugared(operands[0]), span)
    return Zip([Range(b, bounds, span, items.unrolled), items], span)


def _slice(b: Builder, node: ast.Call, hint: Type | None) -> Sugared:
    given = values_of(b, _operands(b, node, 1, 2, 3))
    bounds: list[Value | None] = [None, *given, None] if len(given) == 1 else [*given, None][:3]
    return SliceObject(
        Bounds(
            *[
                b.constant(default, b.span(node)) if bound is None or bound.type is t.NONE else bound
                for bound, default in zip(bounds, (0, UNBOUNDED, 1), strict=True)
            ]
        )
    )


def _print(b: Builder, arguments: Arguments, span: Span) -> Value:
    if arguments.named:
        raise CompileError("print in TorchScript takes no keyword arguments", span)
    operator(b, "prim::Print", span, *arguments.positional)
    return b.constant(None)


def _cast(type_: Type) -> Builtin:
    return Builtin(type_.text, lambda b, arguments, span: cast_to(b, type_, arguments, span))


def _test(name: str) -> Form:
    return Form(name, lambda b, node, hint: type_test(b, node, name).value)


SCRIPT_FORMS: dict[str, Sugar] = {
    "annotate": Form("annotate", _annotate),
    "unchecked_cast": Form("unchecked_cast", _unchecked_cast),
    "uninitialized": Form("uninitialized", _uninitialized),
    "fork": Form("fork", partial(_fork, "prim::fork")),
    "awaitable": Form("awaitable", partial(_fork, "prim::awaitable")),
}
"""Special forms, by their names in saved code. Python source finds them in `torch.jit`."""

BUILTINS: dict[str, Sugar] = {
    **{type_.text: _cast(type_) for type_ in (t.INT, t.FLOAT, t.COMPLEX, t.BOOL, t.STR)},
    **{name: magic(name, f"__{name}__", f"aten::{name}") for name in ("len", "hex", "oct", "round")},
    **{name: Operator(f"aten::{name}", path=name) for name in "hash all any divmod pow ord chr bin sum sorted".split()},
    **{name: Operator(f"prim::{name}", path=name) for name in ("min", "max", "id", "rangelist")},
    "abs": magic("abs", "__abs__", "prim::abs"),
    "_to_tensor": Operator("prim::NumToTensor"),
    "print": Builtin("print", _print),
    "isinstance": _test("isinstance"),
    "hasattr": _test("hasattr"),
    "getattr": Form("getattr", _getattr),
    "range": Form("range", _range),
    "zip": Form("zip", _zip),
    "enumerate": Form("enumerate", _enumerate),
    "slice": Form("slice", _slice),
    "list": Form("list", containers.list_call),
    "tuple": Form("tuple", containers.tuple_call),
    "dict": Form("dict", containers.dict_call),
    "AssertionError": Raised("builtins.AssertionError"),
}
