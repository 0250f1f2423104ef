"""The state of one function while its graph is built, and the small steps that every construct is made of."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from jitscope.diagnostics import CompileError, Source, Span
from jitscope.frontend.core.scopes import Reference, Scope, resolve
from jitscope.frontend.core.sugar import Sugar, Sugared
from jitscope.frontend.core.unit import Unit
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Graph, Node, Value, constant
from jitscope.ir.types import ClassType, Type
from jitscope.ir.values import type_of

MAX_STEPS = 3_000_000
"""Expressions compiled for one function. Unrolled loops and repeated operands multiply what the text holds."""

_INERT = frozenset("prim::Constant prim::GetAttr prim::ListConstruct prim::TupleConstruct prim::TupleIndex".split())
_new_tuple: Callable[..., Any] = tuple.__new__


class Dispatch(NamedTuple):
    expressions: dict[type, Callable[[Builder, Any, Type | None], Sugared]]
    statements: dict[type, Callable[[Builder, Any], None]]
    unsupported: Callable[[Builder, Any], CompileError]


class Jump(NamedTuple):
    """A `break` or `continue`, whose operands are known only when its loop ends."""

    node: Node
    block: Block
    position: int
    variables: dict[str, Sugared]
    is_break: bool


class Loop:
    def __init__(self, scope: Scope | None) -> None:
        self.scope = scope
        """None for a loop that is unrolled."""
        self.jumps: list[Jump] = []


class Result:
    """What a function or a closure returns."""

    def __init__(self, declared: Type | None) -> None:
        self.declared = declared
        self.type = declared
        self.like = None if declared is None else Value(declared)
        """The value that the result shares its type object with: see `TypeIdentities`."""


def _is_inert(node: Node) -> bool:
    if node.schema is not None:
        return not (node.schema.has_effects or node.schema.is_mutating)
    return node.kind in _INERT


class Builder:
    def __init__(self, unit: Unit, source: Source, dispatch: Dispatch) -> None:
        self.unit = unit
        self.source = source
        self.graph = Graph()
        self.scope = Scope(None, self.graph)
        self.identities = self.scope.identities
        self.nodes = self.graph.nodes
        self.loop: Loop | None = None
        self.result = Result(None)
        self.defining: ClassType | None = None
        """The class whose attributes this `__init__` declares."""
        self.upgrades = False
        self.is_constant_expression = False
        """It compiles a default or a class constant, which in PyTorch is Python's to evaluate."""
        self.guesses_overloads = True
        """Whether an operand of unknown type takes that of the first overload that fits."""
        self.has_guessed = False
        self.exit_count = 0
        self.in_loop_condition = False
        self.empty_lists: set[Value] = set()
        """The values of bare `[]` literals."""
        self._expressions, self._statements, self._unsupported = dispatch
        self._numbers: dict[object, Node] = {}
        self._rehearsed: dict[ast.expr, Sugared] = {}
        self._steps = 0

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        span: Span = _new_tuple(Span, (self.source, node.col_offset, node.end_col_offset))
        return span

    def error(self, message: str, node: ast.expr | ast.stmt | ast.arg) -> CompileError:
        return CompileError(message, self.span(node))

    def sugared(self, node: ast.expr, hint: Type | None = None) -> Sugared:
        if self._rehearsed and node in self._rehearsed:
            return self._rehearsed.pop(node)
        handler = self._expressions.get(type(node))
        if handler is None:
            raise self._unsupported(self, node)
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise self.error(f"the function expands to more than {MAX_STEPS:,} expressions", node)
        return handler(self, node, hint)

    def rehearse(self, node: ast.expr) -> Sugared:
        """Compile an expression that is about to be compiled again.

        In a few places PyTorch emits an expression once just to learn its type, so a call inside runs twice.
        If it emits only pure nodes, the result is reused, or each level of nesting would double the work.
        """
        start = len(self.nodes)
        result = self.sugared(node)
        if all([_is_inert(made) for made in self.nodes[start:]]):
            self._rehearsed[node] = result
        return result

    def value(self, node: ast.expr, hint: Type | None = None) -> Value:
        result = self.sugared(node, hint)
        if isinstance(result, Sugar):
            result = result.value(self, self.span(node))
        if hint is t.ANY and result.type is not t.ANY:
            return self.cast(result, t.ANY, self.span(node))
        return result

    def as_value(self, sugared: Sugared, span: Span) -> Value:
        return sugared if isinstance(sugared, Value) else sugared.value(self, span)

    def run(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            handler = self._statements.get(type(statement))
            if handler is None:
                raise self._unsupported(self, statement)
            handler(self, statement)
            if self.scope.exits:
                return  # What follows can never run, and PyTorch does not check it.

    def enter(self, block: Block, *, is_loop: bool = False) -> Scope:
        self.scope = Scope(self.scope, block, is_loop=is_loop)
        self.nodes = block.nodes
        return self.scope

    def leave(self) -> Scope:
        inner = self.scope
        assert inner.parent is not None
        self.scope = inner.parent
        self.nodes = self.scope.block.nodes
        return inner

    def node(self, kind: str, inputs: list[Value], span: Span | None) -> Node:
        node = Node(kind, inputs, span)
        self.nodes.append(node)
        return node

    def emit(self, kind: str, inputs: list[Value], type_: Type, span: Span | None) -> Value:
        node = Node(kind, inputs, span)
        self.nodes.append(node)
        value = Value(type_, node)
        node.outputs.append(value)
        return value

    def constant(self, value: object, span: Span | None = None, type_: Type | None = None) -> Value:
        node = constant(value, type_ or type_of(value), span)
        self.nodes.append(node)
        return node.outputs[0]

    def number(self, value: int | float | complex, span: Span) -> Value:
        """A number in the text. As in PyTorch these stand at the top of the graph, so a closure captures them."""
        key = value if type(value) is int else repr(value)
        node = self._numbers.get(key)
        if node is None:
            node = self._numbers[key] = constant(value, type_of(value), span)
        return node.outputs[0]

    def cast(self, value: Value, type_: Type, span: Span) -> Value:
        return self.emit("prim::unchecked_cast", [value], type_, span)

    def make_list(self, item_type: Type, items: list[Value], span: Span) -> Value:
        return self.emit("prim::ListConstruct", items, t.list_of(item_type), span)

    def make_tuple(self, items: list[Value], span: Span, type_: Type | None = None) -> Value:
        return self.emit("prim::TupleConstruct", items, type_ or t.tuple_of([item.type for item in items]), span)

    def items_of(self, value: Value, span: Span) -> list[Value]:
        """The items of a tuple."""
        if value.node is not None and value.node.kind == "prim::TupleConstruct":
            return list(value.node.inputs)
        node = self.node("prim::TupleUnpack", [value], span)
        return [node.add_output(type_) for type_ in value.type.args]

    def reference(self, like: Value, target: Value, stored: Value) -> Value:
        """`target` as read from a variable whose type is that of `like`."""
        reference = Reference(like.type, target, stored)
        self.identities.share(reference, like)
        return reference

    def infer_type(self, value: Value, type_: Type) -> None:
        """Give a value of unknown type the type that its use calls for."""
        while isinstance(value, Reference):
            value.type = type_
            value = value.target
        if value.type is t.UNKNOWN:
            value.type = type_

    def finish(self) -> Graph:
        graph = self.graph
        graph.nodes[:0] = self._numbers.values()
        graph.outputs = [resolve(value) for value in graph.outputs]
        for node in graph.walk():
            for value in node.inputs:
                if type(value) is Reference:
                    node.inputs = [resolve(value) for value in node.inputs]
                    break
            for block in node.blocks:
                block.outputs = [resolve(value) for value in block.outputs]
        return graph
