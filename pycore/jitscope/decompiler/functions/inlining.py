"""Moves a value that is used once into the statement that uses it, and turns an `if` that picks a value into one."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Final

from jitscope.decompiler.functions.effects import is_pure
from jitscope.decompiler.functions.liveness import defined_by, evaluated_by, variables_in
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.printer import fits_in_f_string, width_of
from jitscope.decompiler.python.trees import Body, is_literal
from jitscope.decompiler.scope import Scope
from jitscope.ir import types as t

_WIDEST_TENSOR: Final = 84
_WIDEST_OTHER: Final = 400
_WIDEST_CHOICE: Final = 96


def calls_an_item(tree: ast.expr) -> bool:
    """`self.layers[3](x)` stays a statement of its own, so that a run of them can become a loop."""
    return isinstance(tree, ast.Call) and isinstance(tree.func, ast.Subscript)


class Inliner:
    def __init__(self, scope: Scope, body: Body) -> None:
        self._scope = scope
        statements = [statement for each in trees.all_bodies(body) for statement in each]
        self._reads = Counter([name for each in statements for name in variables_in(*evaluated_by(each))])
        self._writes = Counter([name for each in statements for name in defined_by(each)])

    def run(self, body: Body) -> None:
        done: Body = []
        for statement in body:
            for inner in trees.bodies_of(statement):
                self.run(inner)
            statement = self._as_choice(statement)
            while done and (merged := self._merge(done[-1], statement)):
                statement = merged
                done.pop()
            done.append(statement)
        body[:] = done

    def _as_choice(self, statement: ast.stmt) -> ast.stmt:
        match statement:
            case ast.If(test, [ast.Assign([ast.Name(key)], then)], [ast.Assign([ast.Name(other)], otherwise)]):
                value = self._choice(key, test, then, otherwise) if key == other else None
                if value is not None:
                    self._writes[key] -= 1
                    return trees.assign(trees.name(key), trees.marked(value, trees.mark_of(value) or statement.lineno))
        return statement

    def _choice(self, key: str, test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr | None:
        width = width_of(test) + width_of(then) + width_of(otherwise)
        if key not in self._scope.variables or width > _WIDEST_OTHER:
            return None
        if self._scope.variables[key].type is t.BOOL:
            for first, constant, rest in ((test, otherwise, then), (trees.negate(test), then, otherwise)):
                if is_literal(constant, False):
                    return first if is_literal(rest, True) else _joined(ast.And(), first, rest)
            for first, constant, rest in ((test, then, otherwise), (trees.negate(test), otherwise, then)):
                if is_literal(constant, True):
                    return _joined(ast.Or(), first, rest)
        is_update = isinstance(then, ast.Name) or isinstance(otherwise, ast.Name)
        if width > _WIDEST_CHOICE or ast.IfExp in (type(then), type(otherwise)):
            return None
        return None if is_update and self._scope.variables[key].name else ast.IfExp(test, then, otherwise)

    def _merge(self, earlier: ast.stmt, statement: ast.stmt) -> ast.stmt | None:
        match earlier:
            case ast.Assign([ast.Name(key)], value) if self._reads[key] == self._writes[key] == 1:
                pass
            case _:
                return None
        parts = evaluated_by(statement)
        if isinstance(statement, ast.While) or not self._is_wanted(key, value, statement, parts):
            return None
        if not self._is_reached_first(key, parts, may_pass=is_pure(self._scope.unit, value)):
            return None
        change = {key: value}
        if isinstance(statement, ast.If):
            statement.test = trees.substitute(statement.test, change)
        elif isinstance(statement, ast.For):
            statement.iter = trees.substitute(statement.iter, change)
        elif isinstance(statement, ast.With):
            statement.items = [trees.substitute(statement.items[0], change)]
        else:
            return trees.substitute(statement, change)
        return statement

    def _is_wanted(self, key: str, value: ast.expr, statement: ast.stmt, parts: list[ast.AST]) -> bool:
        variable, variables = self._scope.variables[key], self._scope.variables
        if calls_an_item(value) or key not in variables_in(*parts):
            return False
        match statement:
            case ast.Return(ast.Name()) | ast.With():
                return True
            case ast.Assign([ast.Name(target)], ast.Name()):
                return not variable.name or bool(variables[target].name)
            case ast.Assign([ast.Tuple()], ast.Name()):
                return not variable.name
            case ast.AugAssign(ast.Name(target)) if target == key:
                return False
            case ast.Assign([ast.Subscript(ast.Name(target))]) if target == key:
                return False
            case ast.Assign(_, user) if calls_an_item(user) and variable.type is t.TENSOR:
                return False
        if variable.name:
            return False
        nodes = trees.walk(*parts)
        if not fits_in_f_string(value) and any([isinstance(node, ast.JoinedStr) for node in nodes]):
            return False
        width = width_of(value) + sum([width_of(part) for part in parts if isinstance(part, ast.expr)])
        is_short = variable.type is not t.TENSOR and width_of(value) < _WIDEST_CHOICE // 2
        is_data = "Tensor" in variable.type.text or variable.type is t.INT_LIST
        return width <= (_WIDEST_TENSOR if is_data and not is_short else _WIDEST_OTHER)

    def _is_reached_first(self, key: str, parts: list[ast.AST], *, may_pass: bool) -> bool:
        """Whether the variable is always read, and before anything whose order with its value could matter.

        A pure value `may_pass` other pure operations.
        """
        pending: list[tuple[ast.AST, bool]] = [(part, False) for part in reversed(parts)]
        while pending:
            tree, is_complete = pending.pop()
            if isinstance(tree, ast.Name) and tree.id == key:
                return True
            if is_complete:
                if isinstance(tree, ast.BoolOp | ast.IfExp | ast.ListComp) and key in variables_in(tree):
                    return False
                if (not is_pure(self._scope.unit, tree)) if may_pass else self._reads_state(tree):
                    return False
            else:
                inner = trees.children(tree)
                if isinstance(tree, ast.BoolOp):
                    inner = [tree.values[0]]
                elif isinstance(tree, ast.IfExp | ast.ListComp):
                    inner = inner[:1] * isinstance(tree, ast.IfExp)
                elif isinstance(tree, ast.Dict):
                    inner = [part for pair in zip(tree.keys, tree.values, strict=True) for part in pair if part]
                pending += [(tree, True), *[(child, False) for child in reversed(inner)]]
        return False

    def _reads_state(self, tree: ast.AST) -> bool:
        node = self._scope.unit.marks[trees.mark_of(tree)].node
        if node is not None and node.kind == "prim::GetAttr":
            return node.attributes["name"] in self._scope.unit.written_attributes
        if node is not None and node.callee is not None:  # A property is a call too.
            return True
        is_operation = isinstance(tree, ast.Call | ast.BinOp | ast.UnaryOp | ast.Compare | ast.Subscript | ast.BoolOp)
        return (
            is_operation or isinstance(tree, ast.IfExp | ast.FormattedValue) or (node is not None and bool(node.schema))
        )


def _joined(operator: ast.boolop, *tests: ast.expr) -> ast.expr:
    flat = [
        test.values if isinstance(test, ast.BoolOp) and type(test.op) is type(operator) else [test] for test in tests
    ]
    return ast.BoolOp(operator, [test for part in flat for test in part])
