"""Scripting and tracing both unroll a loop over a list of modules. This rolls it up again."""

from __future__ import annotations

import ast
from typing import Final

from jitscope.decompiler.members import children_of
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace
from jitscope.decompiler.python.trees import Body, code, fingerprint
from jitscope.decompiler.unit import Unit
from jitscope.ir import types as t

_LONGEST_BODY: Final = 12


def roll_loops(unit: Unit, body: Body, taken: set[str]) -> None:
    for statements in trees.all_bodies(body):
        items = [_first_item(unit, statement) for statement in statements]
        rolled: Body = []
        at = 0
        while at < len(statements):
            loop, length = _loop_at(unit, statements, items, at, taken)
            rolled.append(loop)
            at += length
        statements[:] = rolled


def _first_item(unit: Unit, statement: ast.stmt) -> ast.Subscript | None:
    if trees.bodies_of(statement):
        return None
    for tree in trees.walk(statement):
        if isinstance(tree, ast.Subscript) and _container(unit, tree):
            return tree
    return None


def _container(unit: Unit, item: ast.Subscript) -> t.ClassType | None:
    node = unit.marks[trees.mark_of(item)].node
    owner = node.inputs[0].type if node is not None and node.kind == "prim::GetAttr" else None
    return owner if isinstance(owner, t.ClassType) else None


def _index(item: ast.Subscript) -> int:
    assert isinstance(item.slice, ast.Constant) and isinstance(item.slice.value, int)
    return item.slice.value


def _loop_at(
    unit: Unit, body: Body, items: list[ast.Subscript | None], start: int, taken: set[str]
) -> tuple[ast.stmt, int]:
    """A loop and the number of statements that it replaces, or else the statement at `start` and 1."""
    item = items[start]
    if item is None:
        return body[start], 1
    owner, first = item.value, _index(item)
    variable = trees.name(Namespace(taken).claim("layer"))

    def turn(at: int, period: int, index: int) -> Body:
        wanted = fingerprint(trees.subscript(owner, ast.Constant(index)))

        def change(tree: ast.AST) -> ast.AST:
            return variable if isinstance(tree, ast.Subscript) and fingerprint(tree) == wanted else tree

        return [trees.rewrite(statement, change) for statement in body[at : at + period]]

    nearby = enumerate(items[start + 1 : start + _LONGEST_BODY + 1], 1)
    period = next((gap for gap, other in nearby if other is not None and _index(other) == first + 1), 0)
    pattern, turns = turn(start, period, first), 1
    while period and fingerprint(*turn(start + turns * period, period, first + turns)) == fingerprint(*pattern):
        turns += 1
    container = _container(unit, item)
    assert container is not None
    count = len(children_of(container))
    if turns < (2 if turns == count else 3):
        return body[start], 1
    if turns < count:
        bounds = ast.Slice(
            ast.Constant(first) if first else None, ast.Constant(first + turns) if first + turns < count else None
        )
        is_stock = container.short_name in (
            "ModuleList",
            "Sequential",
        )  # A slice of a subclass would call its `__init__`.
        owner = trees.subscript(owner if is_stock else code("list(_0)", owner), bounds)
    marks = [trees.mark_of(tree) for tree in trees.walk(*body[start : start + turns * period])]
    return ast.For(variable, owner, pattern, [], lineno=unit.merge_marks(marks)), turns * period
