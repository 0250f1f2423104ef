"""The two blocks of a `prim::If`, and the variables that come out of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.scopes import Scope, stored
from jitscope.frontend.core.variables import set_variable
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Node, Value
from jitscope.ir.subtyping import join, unify
from jitscope.ir.types import Type

Refinements = dict[str, Type]


class Condition(NamedTuple):
    value: Value
    if_true: Refinements = {}  # noqa: RUF012 - never written to
    if_false: Refinements = {}  # noqa: RUF012
    static: bool | None = None
    """Where this is known from types alone, the other branch is not compiled."""


def refine(b: Builder, refinements: Refinements, span: Span) -> None:
    for name, type_ in refinements.items():
        value = b.scope.value(name)
        if value is not None:
            set_variable(b, name, b.cast(value, type_, span), span)


def _branch_out(
    b: Builder, condition: Condition, then: Callable[[], object], else_: Callable[[], object], span: Span
) -> tuple[Node, list[Scope]]:
    node = b.node("prim::If", [condition.value], span)
    node.blocks = Block(), Block()
    scopes = []
    for block, refinements, body in zip(node.blocks, condition[1:3], (then, else_), strict=True):
        b.enter(block)
        refine(b, refinements, span)
        body()
        scopes.append(b.leave())
    return node, scopes


def choose_value(
    b: Builder, condition: Condition, then: Callable[[], Value], else_: Callable[[], Value], span: Span
) -> Value:
    node, scopes = _branch_out(
        b, condition, lambda: b.scope.block.outputs.append(then()), lambda: b.scope.block.outputs.append(else_()), span
    )
    first, second = [block.outputs[0] for block in node.blocks]
    _share_known_type(b, first, second)
    type_ = unify(first.type, second.type)
    if type_ is None:
        raise CompileError(f"one side is {first.type.annotation} and the other {second.type.annotation}", span)
    result = node.add_output(type_)
    b.identities.merge(result, first, second)
    if not b.in_loop_condition:
        for name in sorted({*scopes[0].values_set(), *scopes[1].values_set()}):
            _pass_on(b, node, scopes, name)
    return result


def choose_statements(
    b: Builder, condition: Condition, then: Callable[[], None], else_: Callable[[], None], span: Span
) -> None:
    if condition.static is not None:
        refine(b, condition.if_true if condition.static else condition.if_false, span)
        (then if condition.static else else_)()
        return
    node, scopes = _branch_out(b, condition, then, else_, span)
    both_exit = scopes[0].exits and scopes[1].exits
    b.scope.exits |= both_exit
    for name in sorted({*scopes[0].values_set(), *scopes[1].values_set()}):
        if both_exit or not (name in scopes[0].assigned or name in scopes[1].assigned):
            _pass_on(b, node, scopes, name)
        else:
            _merge(b, node, scopes, name, span)
    for scope in scopes:
        b.scope.errors |= scope.errors


def _share_known_type(b: Builder, first: Value, second: Value) -> None:
    for value, other in ((first, second), (second, first)):
        if value.type is t.UNKNOWN and other.type is not t.NONE:
            b.infer_type(value, other.type)


def _add_output(b: Builder, node: Node, name: str, values: list[Value], like: Value) -> None:
    for block, value in zip(node.blocks, values, strict=True):
        block.outputs.append(value)
    first, second = [stored(value) for value in values]
    output = node.add_output(join([first.type, second.type]), first.name or second.name)
    b.identities.merge(output, first, second)
    is_plain = output.type is like.type and not like.type.args
    b.scope.variables[name] = output if is_plain else b.reference(like, output, output)


def _pass_on(b: Builder, node: Node, scopes: list[Scope], name: str) -> None:
    """Carry a variable's new value out of the branches, with the type that it had before them."""
    before, first, second = b.scope.value(name), scopes[0].value(name), scopes[1].value(name)
    if before is not None and first is not None and second is not None:
        _add_output(b, node, name, [first, second], before)


def _merge(b: Builder, node: Node, scopes: list[Scope], name: str, span: Span) -> None:
    found = [scope.value(name) for scope in scopes]
    for index, scope in enumerate(scopes):
        other = found[1 - index]
        if scope.exits and other is not None:
            stand_in = Node("prim::Uninitialized", [])
            scope.block.nodes.append(stand_in)
            found[index] = stand_in.add_output(other.type)
            b.identities.share(stand_in.outputs[0], other)
    first, second = found
    if first is None or second is None:
        side = "true" if first is None else "false"
        b.scope.errors[name] = CompileError(f"'{name}' is not set when this condition is {side}", span)
        return
    _share_known_type(b, first, second)
    before = b.scope.value(name)
    is_wide = before is not None and before.type.kind in ("Union", "Optional", "Scalar")
    type_ = unify(first.type, second.type, as_union=is_wide)
    if type_ is None:
        error = CompileError(
            f"'{name}' is {first.type.annotation} in one branch and {second.type.annotation} in the other", span
        )
        if before is not None:
            raise error
        b.scope.errors[name] = error
        return
    like = Value(type_)
    b.identities.merge(like, first, second)
    _add_output(b, node, name, [first, second], like)
    b.scope.assigned.add(name)
