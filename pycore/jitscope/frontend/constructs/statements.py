"""`if`, `return`, `raise`, `assert`, `with`, and the body of a function."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.branches import choose_statements
from jitscope.frontend.constructs.callables import Raised
from jitscope.frontend.constructs.conditions import condition
from jitscope.frontend.constructs.forms import Closure
from jitscope.frontend.constructs.invocation import convert, has_method, operator
from jitscope.frontend.core.builder import Builder, Result
from jitscope.frontend.core.scopes import stored
from jitscope.frontend.core.sugar import Arguments, Sugared
from jitscope.frontend.core.variables import assign
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Node, Value
from jitscope.ir.subtyping import is_subtype, unify
from jitscope.ir.types import ClassType, Type

_NOTHING = t.tuple_of([])
"""What an operator without results gives."""


def function_body(b: Builder, node: ast.FunctionDef, declared: Type | None) -> Type:
    """Emit a body into the current block, and give the type that it returns."""
    outer = b.result, b.loop
    result = b.result = Result(declared)
    b.loop = None
    b.run(node.body)
    header = Span(b.source, node.col_offset, node.col_offset + len("def ") + len(node.name))
    if not b.scope.exits:
        if declared not in (None, t.NONE):
            raise CompileError(f"'{node.name}' must return {result.type}, but some path ends without `return`", header)
        _return(b, b.constant(None), header)
    b.result, b.loop = outer
    # A placeholder for the result, until `remove_exits` turns returns into data flow.
    stand_in = b.emit("prim::Uninitialized", [], result.type or t.NONE, None)
    if result.like is not None:
        b.identities.share(stand_in, result.like)
    b.scope.block.outputs.append(stand_in)
    return stand_in.type


def nested_function(b: Builder, node: ast.FunctionDef) -> None:
    if not b.unit.is_saved or node.args.args:
        raise b.error("TorchScript has no nested functions: move it to the top level", node)
    closure = b.node("prim::Closure", [], b.span(node))
    closure.blocks = [Block()]
    b.enter(closure.blocks[0])
    result = function_body(b, node, None)
    b.leave()
    b.scope.variables[node.name] = Closure(closure.add_output(t.NONE), result)


def return_statement(b: Builder, node: ast.Return) -> None:
    value = b.constant(None) if node.value is None else b.value(node.value, b.result.declared)
    if b.result.declared and b.result.like and isinstance(node.value, ast.ListComp | ast.DictComp):
        b.identities.share(value, b.result.like)
    _return(b, value, b.span(node))


def _return(b: Builder, value: Value, span: Span) -> None:
    result = b.result
    if result.declared is not None:
        value = convert(b, value, result.declared, span)
        if not is_subtype(value.type, result.declared):
            raise CompileError(
                f"the function must return {result.declared.annotation}, not {value.type.annotation}", span
            )
    elif result.type is None:
        result.type = value.type
    elif (merged := unify(result.type, value.type)) is not None:
        result.type = merged
    else:
        raise CompileError(
            f"this returns {value.type.annotation}, but an earlier return gives {result.type.annotation}", span
        )
    if result.type is t.ANY and value.type is not t.ANY:
        value = b.cast(value, t.ANY, span)
    if result.declared is None:
        result.like = value
    b.node("prim::ReturnStmt", [value], span)
    b.scope.exits = True
    b.exit_count += 1


def if_statement(b: Builder, node: ast.If) -> None:
    span = Span(b.source, node.col_offset, node.test.end_col_offset or node.col_offset)
    choose_statements(b, condition(b, node.test), lambda: b.run(node.body), lambda: b.run(node.orelse), span)


def raise_statement(b: Builder, node: ast.Raise) -> None:
    if node.exc is None:
        raise b.error("`raise` needs an exception", node)
    _raise(b, b.sugared(node.exc), b.span(node))


def _raise(b: Builder, exception: Sugared, span: Span) -> None:
    if not isinstance(exception, Raised):
        raise CompileError("only an exception can be raised", span)
    message = exception.message or b.constant("", span)
    if message.type is not t.STR:
        message = operator(b, "aten::str", span, message)
    operator(b, "prim::RaiseException", span, message, exception.name or b.constant(None))
    b.scope.exits = True
    b.exit_count += 1


def assert_statement(b: Builder, node: ast.Assert) -> None:
    span = b.span(node)

    def fail() -> None:
        message = b.constant("", span) if node.msg is None else b.value(node.msg)
        _raise(b, Raised("builtins.AssertionError").call(b, Arguments([message]), span), span)

    choose_statements(b, condition(b, node.test), lambda: None, fail, span)


def expression_statement(b: Builder, node: ast.Expr) -> None:
    if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
        return  # A docstring.
    result = b.sugared(node.value)
    if not isinstance(result, Value) or result.node is None:
        return
    if result.type is t.UNKNOWN and result.node.is_unknown:
        result.node.outputs.clear()  # Saved code names every result that a node has.
    elif result.type is _NOTHING and result.node.kind == "prim::TupleConstruct" and b.nodes[-1:] == [result.node]:
        b.nodes.pop()


def pass_statement(b: Builder, node: ast.Pass) -> None:
    return


def with_statement(b: Builder, node: ast.With) -> None:
    span = b.span(node)
    managers = []
    for item in node.items:
        manager = b.value(item.context_expr)
        class_ = manager.type
        if not (isinstance(class_, ClassType) and has_method(class_, "__enter__") and has_method(class_, "__exit__")):
            raise b.error(
                f"`with` needs an object with __enter__ and __exit__, not {class_.annotation}", item.context_expr
            )
        entered = b.emit("prim::Enter", [manager], class_.members.methods["__enter__"].schema.result_type, span)
        if item.optional_vars is not None:
            assign(b, item.optional_vars, entered)
        managers.append(manager)
    closing = _with_body(b, node.body, span).blocks[1]
    for manager in reversed(managers):
        closing.nodes.append(Node("prim::Exit", [manager], span))
        closing.nodes[-1].add_output(t.TENSOR)


def _with_body(b: Builder, body: list[ast.stmt], span: Span) -> Node:
    """The body is a block, so that no exit skips the closing block after it, but it shares the scope around it."""
    scope, outer, exit_count = b.scope, b.scope.block, b.exit_count
    before = dict(scope.variables)
    node = b.node("prim::With", [], span)
    node.blocks = [Block(), Block()]
    scope.block, b.nodes = node.blocks[0], node.blocks[0].nodes
    b.run(body)
    scope.block, b.nodes = outer, outer.nodes
    if b.exit_count != exit_count:  # Part of the body may end up inside a guard, from which values must be passed out.
        for name, value in scope.variables.items():
            if isinstance(value, Value) and value is not before.get(name):
                node.blocks[0].outputs.append(value)
                scope.variables[name] = b.reference(value, node.add_output(stored(value).type), stored(value))
    return node
