"""Which variables are still needed after each statement."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TypeAlias

from jitscope.decompiler.functions.effects import is_pure
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body
from jitscope.decompiler.unit import Unit

Visitor: TypeAlias = Callable[[ast.stmt, list[str], set[str]], ast.stmt | None]
"""Takes a statement, the variables that it sets and those live after that. Gives what stands in its place."""


def variables_in(*parts: ast.AST) -> list[str]:
    return [name for name in trees.names_in(*parts) if name[0] == "%"]


def _is_binding(target: ast.expr) -> bool:
    return isinstance(target, ast.Name | ast.Tuple)


def defined_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign([target]) | ast.For(target) if _is_binding(target):
            return variables_in(target)
        case ast.With([ast.withitem(_, ast.expr() as target)]):
            return variables_in(target)
    return []


def evaluated_by(statement: ast.stmt) -> list[ast.AST]:
    """Its own expressions, in the order in which they run."""
    match statement:
        case ast.Assign([target], value):
            return [value] if _is_binding(target) else [value, target]
        case ast.If(test) | ast.While(test):
            return [test]
        case ast.For(_, items):
            return [items]
        case ast.With([item]):
            return [item.context_expr]
    return trees.children(statement)


class Liveness:
    def __init__(self, visit: Visitor) -> None:
        self._visit = visit
        self._exposed: dict[ast.stmt, set[str]] = {}

    def run(self, body: Body) -> set[str]:
        """Visits the statements backwards. Gives the variables that are live at the start."""
        return self._body(body, set(), (set(), set()), self._visit)

    def _body(self, body: Body, after: set[str], exits: tuple[set[str], set[str]], visit: Visitor | None) -> set[str]:
        """`exits` has what is live after a `break`, and after a `continue`."""
        live = set(after)
        kept: Body = []
        for original in reversed(body):
            statement: ast.stmt | None = original
            match original:
                case ast.Return() | ast.Raise():
                    live = set()
                case ast.Break() | ast.Continue():
                    live = set(exits[isinstance(original, ast.Continue)])
                case ast.If():
                    live = self._body(original.body, live, exits, visit) | self._body(
                        original.orelse, live, exits, visit
                    )
                case ast.With():
                    live = self._body(original.body, live, exits, visit)
                case ast.For() | ast.While():
                    head = live | self._read_first(original)
                    if visit is not None:
                        inside = self._body(original.body, head, (live, head), visit)
                        visit(original, defined_by(original), inside | head)
                    live = head | set(variables_in(*evaluated_by(original)))
                    kept.append(original)
                    continue
            if visit is not None:
                statement = visit(original, defined_by(original), live)
            if statement is not None:
                live.difference_update(defined_by(statement))
                live.update(variables_in(*evaluated_by(statement)))
                kept.append(statement)
        body[:] = kept[::-1]
        return live

    def _read_first(self, loop: ast.For | ast.While) -> set[str]:
        """What an iteration may read before it sets it."""
        if loop not in self._exposed:
            read = self._body(loop.body, set(), (set(), set()), None) - set(defined_by(loop))
            self._exposed[loop] = read | set(variables_in(loop.test) if isinstance(loop, ast.While) else [])
        return self._exposed[loop]


def remove_dead_stores(unit: Unit, body: Body) -> None:
    def visit(statement: ast.stmt, defined: list[str], live: set[str]) -> ast.stmt | None:
        dead = {name: trees.name("_") for name in defined if name not in live}
        if isinstance(statement, ast.If) and not statement.body and not statement.orelse:
            return None  # The test is a variable: what it holds has been computed.
        if dead and isinstance(statement, ast.For):
            statement.target = trees.substitute(statement.target, dead)
        elif dead and isinstance(statement, ast.Assign):
            if len(dead) < len(defined):
                return trees.assign(trees.substitute(statement.targets[0], dead), statement.value)
            is_check = isinstance(statement.value, ast.Call) and trees.names_in(statement.value)[0] == "unsupported"
            return ast.Expr(statement.value) if is_check or not is_pure(unit, statement.value) else None
        return statement

    Liveness(visit).run(body)
