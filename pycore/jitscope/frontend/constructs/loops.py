"""`for`, `while`, `break` and `continue`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.conditions import truth
from jitscope.frontend.constructs.iterables import Iterable, iterate
from jitscope.frontend.core.builder import Builder, Jump, Loop
from jitscope.frontend.core.scopes import Scope, stored
from jitscope.frontend.core.sugar import Sugared
from jitscope.frontend.core.variables import assign
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Node, Value
from jitscope.ir.subtyping import join
from jitscope.passes.loops import UNBOUNDED

Test = Callable[[dict[str, Value]], tuple[list[Node], Value]]
"""Emits the loop condition, given the values of the loop-carried variables."""


def for_statement(b: Builder, node: ast.For) -> None:
    _refuse_else(b, node)
    iterable = iterate(b, b.sugared(node.iter), b.span(node.iter))

    def body(item: Value) -> None:
        assign(b, node.target, item)
        b.run(node.body)

    for_each(b, iterable, body, b.span(node))


def for_each(b: Builder, iterable: Iterable, body: Callable[[Value], None], span: Span) -> None:
    if iterable.unrolled is None:
        count, always = iterable.length(b, span), b.constant(True, span)
        _loop(b, count, lambda _: ([], always), lambda index: body(iterable.item(b, index, span)), span)
        return
    outer, b.loop = b.loop, Loop(None)
    for position in range(iterable.unrolled):
        body(iterable.item(b, b.constant(position, span), span))
    b.loop = outer


def while_statement(b: Builder, node: ast.While) -> None:
    _refuse_else(b, node)

    def test(variables: dict[str, Value]) -> tuple[list[Node], Value]:
        b.enter(Block())
        b.scope.variables.update(variables)
        was_inside, b.in_loop_condition = b.in_loop_condition, True
        result = truth(b, b.value(node.test), b.span(node.test))
        b.in_loop_condition = was_inside
        return b.leave().block.nodes, result

    span = b.span(node)
    _loop(b, b.number(UNBOUNDED, span), test, lambda _: b.run(node.body), span)


def _refuse_else(b: Builder, node: ast.For | ast.While) -> None:
    if node.orelse:
        raise b.error("TorchScript has no `else` on a loop", node)


def _loop(b: Builder, count: Value, test: Test, body: Callable[[Value], None], span: Span) -> None:
    nodes, enters = test({})
    b.nodes += nodes
    node = b.node("prim::Loop", [count, enters], span)
    block = Block()
    node.blocks = [block]
    scope = b.enter(block, is_loop=True)
    outer, loop = b.loop, Loop(scope)
    b.loop = loop
    body(block.add_input(t.INT))
    b.loop = outer
    b.leave()

    before = {name: value for name in sorted(scope.values_set()) if (value := b.scope.value(name)) is not None}
    at_start = {name: _carry(node, scope, name, value) for name, value in before.items()}

    def go_round(variables: dict[str, Sugared], is_break: bool) -> tuple[list[Node], list[Value]]:
        values = {name: v if isinstance(v := variables.get(name), Value) else at_start[name] for name in before}
        if is_break:
            return [], [b.number(False, span), *values.values()]
        nodes, again = test({name: b.reference(before[name], v, stored(v)) for name, v in values.items()})
        return nodes, [again, *values.values()]

    for jump in reversed(loop.jumps):
        jump.block.nodes[jump.position : jump.position], jump.node.inputs = go_round(jump.variables, jump.is_break)
    nodes, block.outputs = go_round(scope.variables, False)
    block.nodes += nodes
    for (name, value), output in zip(before.items(), node.outputs, strict=True):
        b.scope.variables[name] = b.reference(value, output, output)


def _carry(loop: Node, scope: Scope, name: str, before: Value) -> Value:
    after = scope.variables[name]
    assert isinstance(after, Value) and scope.entries is not None
    type_ = join([stored(before).type, stored(after).type])
    loop.inputs.append(before)
    carried = scope.block.add_input(type_, name)
    for value in (carried, loop.add_output(type_, name)):
        scope.identities.merge(value, stored(before), stored(after))
    if name in scope.entries:
        scope.entries[name].target = carried
    return carried


def jump_statement(b: Builder, node: ast.Break | ast.Continue) -> None:
    word = "break" if isinstance(node, ast.Break) else "continue"
    if b.loop is None:
        raise CompileError(f"`{word}` is outside a loop", b.span(node))
    if b.loop.scope is None:
        raise CompileError(f"`{word}` cannot be used in a loop over a tuple, which is unrolled", b.span(node))
    scopes = b.scope.chain()
    variables: dict[str, Sugared] = {}
    for scope in reversed(scopes[: scopes.index(b.loop.scope) + 1]):
        variables |= scope.variables
    position = len(b.nodes)
    jump = b.node("prim::LoopContinuation", [], b.span(node))
    b.loop.jumps.append(Jump(jump, b.scope.block, position, variables, word == "break"))
    b.exit_count += 1
