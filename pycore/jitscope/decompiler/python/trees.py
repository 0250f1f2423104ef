"""Builds and rewrites `ast` nodes.

Expressions are shared between statements, so they are never changed in place. The `lineno` of a node is the number of
its mark, which tells what part of the model it stands for.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeAlias, TypeVar

from jitscope.decompiler.python.names import is_plain_attribute

Body: TypeAlias = list[ast.stmt]
Tree = TypeVar("Tree", bound=ast.AST)

_OPPOSITES: dict[type, type[ast.cmpop]] = {
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


@cache
def _parsed(text: str) -> ast.expr:
    return _unmarked(ast.parse(text, mode="eval").body)


def _unmarked(tree: Tree) -> Tree:
    for node in walk(tree):
        vars(node)["lineno"] = 0
    return tree


def code(text: str, *operands: ast.expr) -> ast.expr:
    """An expression of our own, with `_0`, `_1` and so on replaced. No part of `text` may come from a file."""
    return substitute(_parsed(text), {f"_{index}": operand for index, operand in enumerate(operands)})


def statement(text: str) -> ast.stmt:
    """A statement of our own."""
    return _unmarked(ast.parse(text).body[0])


def call(
    function: str | ast.expr, args: Iterable[ast.expr] = (), keywords: Mapping[str, ast.expr] | None = None
) -> ast.Call:
    named = [ast.keyword(key, value) for key, value in (keywords or {}).items()]
    return ast.Call(code(function) if isinstance(function, str) else function, list(args), named)


def attribute(owner: ast.expr, field: str) -> ast.expr:
    if is_plain_attribute(field):
        return ast.Attribute(owner, field, ast.Load())
    return call("getattr", [owner, ast.Constant(field)])


def subscript(owner: ast.expr, index: ast.expr) -> ast.expr:
    return ast.Subscript(owner, index, ast.Load())


def list_of(items: Iterable[ast.expr]) -> ast.List:
    return ast.List(list(items), ast.Load())


def tuple_of(items: Iterable[ast.expr]) -> ast.Tuple:
    return ast.Tuple(list(items), ast.Load())


def assign(target: ast.expr, value: ast.expr) -> ast.stmt:
    match target:
        case ast.Call(ast.Name("getattr"), args):
            return ast.Expr(call("setattr", [*args, value]))
    return ast.Assign([target], value, lineno=0)


def define(
    identifier: str, parameters: Sequence[ast.arg], defaults: Sequence[ast.expr], body: Body, result: ast.expr | None
) -> ast.FunctionDef:
    arguments = ast.arguments([], list(parameters), None, [], [], None, list(defaults))
    return ast.FunctionDef(identifier, arguments, body, [], result, lineno=0)


def literal(value: object) -> ast.expr:
    """Of a number, a string, None, or lists and tuples of them."""
    if isinstance(value, list | tuple):
        return (list_of if isinstance(value, list) else tuple_of)([literal(item) for item in value])
    if isinstance(value, complex):
        return call("complex", [literal(value.real), literal(value.imag)])
    if isinstance(value, float) and not math.isfinite(value):
        return code("math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf")
    assert value is None or isinstance(value, bool | int | float | str)
    return ast.Constant(str(value) if isinstance(value, str) else value)


def is_literal(tree: ast.AST | None, value: object) -> bool:
    """Unlike `==`, it tells `1`, `1.0` and `True` apart."""
    return isinstance(tree, ast.Constant) and type(tree.value) is type(value) and tree.value == value


def negate(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Constant(bool(value)):
            return ast.Constant(not value)
        case ast.Compare(left, [operator], right) if type(operator) in _OPPOSITES:
            return marked(ast.Compare(left, [_OPPOSITES[type(operator)]()], right), mark_of(test))
    return ast.UnaryOp(ast.Not(), test)


def mark_of(tree: ast.AST) -> int:
    return getattr(tree, "lineno", 0)


def marked(tree: Tree, mark: int) -> Tree:
    copy = type(tree).__new__(type(tree))
    vars(copy).update(vars(tree), lineno=mark)
    return copy


def children(tree: ast.AST) -> list[ast.AST]:
    if type(tree) is ast.Name or type(tree) is ast.Constant:
        return []
    found: list[ast.AST] = []
    for field in tree._fields:
        value = getattr(tree, field, None)
        if type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST) and field != "ctx":
            found.append(value)
    return found


def walk(*trees: ast.AST) -> list[ast.AST]:
    """Parents first, and then from left to right."""
    found, pending = [], list(trees[::-1])
    while pending:
        found.append(tree := pending.pop())
        pending += children(tree)[::-1]
    return found


def names_in(*trees: ast.AST) -> list[str]:
    return [tree.id for tree in walk(*trees) if type(tree) is ast.Name]


def rewrite(tree: Tree, change: Callable[[ast.AST], ast.AST]) -> Tree:
    """A copy, with `change` applied to each node after its children."""
    if type(tree) is not ast.Name and type(tree) is not ast.Constant:
        tree = marked(tree, mark_of(tree))
        fields = vars(tree)
        for field in tree._fields:
            value = fields.get(field)
            if type(value) is list:
                fields[field] = [rewrite(item, change) if isinstance(item, ast.AST) else item for item in value]
            elif isinstance(value, ast.AST) and value._fields:
                fields[field] = rewrite(value, change)
    return change(tree)  # type: ignore[return-value]


def substitute(tree: Tree, values: Mapping[str, ast.expr]) -> Tree:
    return rewrite(tree, lambda node: values.get(node.id, node) if type(node) is ast.Name else node)


def fingerprint(*trees: ast.AST) -> tuple[object, ...]:
    """Equal for equal trees, whatever their marks."""
    parts: list[object] = []
    for tree in walk(*trees):
        parts.append(type(tree))
        if type(tree) is ast.Constant:
            parts.append(repr(tree.value))
            continue
        for field in tree._fields:
            value = getattr(tree, field, None)
            parts.append(len(value) if type(value) is list else isinstance(value, ast.AST) or value or None)
    return tuple(parts)


def bodies_of(statement: ast.stmt) -> list[Body]:
    if isinstance(statement, ast.If):
        return [statement.body, statement.orelse]
    return [statement.body] if isinstance(statement, ast.For | ast.While | ast.With) else []


def all_bodies(body: Body) -> list[Body]:
    """Outer ones first."""
    found = [body]
    for statements in found:
        found += [inner for statement in statements for inner in bodies_of(statement)]
    return found


def leaves(body: Body) -> bool:
    """Whether control never reaches its end."""
    while body and isinstance(last := body[-1], ast.If | ast.With):
        if isinstance(last, ast.If) and not leaves(last.body):
            return False
        body = last.orelse if isinstance(last, ast.If) else last.body
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Break | ast.Continue)
