"""Rewrites of named code that only change how it reads."""

from __future__ import annotations

import ast
import operator
from collections import Counter
from typing import Final

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, fingerprint, is_literal, leaves
from jitscope.decompiler.unit import Unit
from jitscope.ir import types as t

_OPPOSITES: Final[dict[type, type[ast.cmpop]]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
}
_ORDER: Final = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def tidy(unit: Unit, body: Body, *, returns_none: bool) -> None:
    body[:] = [trees.rewrite(statement, _negated_inside) for statement in body]
    for statements in trees.all_bodies(body):
        statements[:] = [each for each in statements if not _copies_itself(each)]
    counts = Counter(trees.names_in(*body))
    for statements in reversed(trees.all_bodies(body)):
        for loop in [each for each in statements if isinstance(each, ast.While | ast.For)]:
            if isinstance(loop, ast.While):
                _restore_condition(statements, loop, counts)
            _drop_last(loop.body, ast.Continue)
    if returns_none:
        _drop_last(body, ast.Return)
    for statements in reversed(trees.all_bodies(body)):
        statements[:] = [new for each in statements for new in _flattened(unit, each, returns_none)]
        _restore_comprehensions(statements)


def _negated_inside(tree: ast.AST) -> ast.AST:
    match tree:
        case ast.UnaryOp(ast.Not(), ast.Compare() as test):
            return trees.negate(test)
    return tree


def _copies_itself(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.Assign)
        and isinstance(statement.targets[0], ast.Name | ast.Tuple)
        and (fingerprint(statement.targets[0]) == fingerprint(statement.value))
    )


def _drop_last(body: Body, kind: type[ast.stmt]) -> None:
    if body and isinstance(body[-1], kind):
        body.pop()
    if body and isinstance(body[-1], ast.If | ast.With):
        for inner in trees.bodies_of(body[-1]):
            _drop_last(inner, kind)


def _continuing(body: Body) -> list[Body]:
    """The bodies that end in a `continue` of the loop itself."""
    found = [body]
    for statements in found:
        found += [
            inner for each in statements if isinstance(each, ast.If | ast.With) for inner in trees.bodies_of(each)
        ]
    return [statements for statements in found if statements and isinstance(statements[-1], ast.Continue)]


def _assigned(statement: ast.stmt, variable: str) -> ast.expr | None:
    match statement:
        case ast.Assign([ast.Name(target)], value) if target == variable:
            return value
    return None


def _restore_condition(around: Body, loop: ast.While, counts: Counter[str]) -> None:
    """Saved code computes the condition of a `while` before the loop, and again at the end of each turn."""
    assert isinstance(loop.test, ast.Name)
    flag, ends = loop.test.id, _continuing(loop.body)
    tests = [_assigned(body[-2], flag) if len(body) > 1 else None for body in ends]
    if not tests or counts[flag] != len(ends) + 2 or len({test and fingerprint(test) for test in tests}) > 1:
        return
    test, at = tests[0], around.index(loop)
    initial: dict[str, ast.expr] = {}
    since: dict[str, ast.expr] = {}
    start = None
    while test is not None and at:
        at -= 1
        match around[at]:
            case ast.Assign([ast.Name(target)]) if target == flag and start is None:
                start, since = at, dict(initial)
            case ast.Assign([ast.Name(target)], ast.Constant() as value):
                initial.setdefault(target, value)
            case ast.Assign([ast.Name(target)], ast.Name() as value) if start is None and not initial:
                initial.setdefault(target, value)
            case _:
                break
    if test is None or start is None or (first := _assigned(around[start], flag)) is None:
        return
    on_entry = [trees.substitute(test, known) for known in (since, initial)]
    if any(
        [fingerprint(first) == fingerprint(each) or (is_literal(first, True) and _holds(each)) for each in on_entry]
    ):
        loop.test = test
        del around[start]
        for body in ends:
            del body[-2]


def _holds(test: ast.expr) -> bool:
    match test:
        case ast.Compare(
            ast.Constant(int(left)), [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as sign], [ast.Constant(int(right))]
        ):
            return bool(_ORDER[type(sign)](left, right))
    return False


def _condition(unit: Unit, test: ast.expr) -> ast.expr:
    """For a place where only its truth counts."""
    match test:
        case ast.Call(ast.Name("bool"), [value]):
            return value
        case ast.BoolOp(sign, values):
            parts = [_condition(unit, value) for value in values]
            flat = [p.values if isinstance(p, ast.BoolOp) and type(p.op) is type(sign) else [p] for p in parts]
            return trees.marked(ast.BoolOp(sign, [part for each in flat for part in each]), trees.mark_of(test))
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [sign], right) as inner) if type(sign) in _OPPOSITES:
            node = unit.marks[trees.mark_of(inner)].node
            are_ints = node is not None and all([value.type is t.INT for value in node.inputs])
            is_plain = node is not None and node.outputs[0].type is t.BOOL and isinstance(sign, ast.Eq | ast.NotEq)
            if are_ints or is_plain:  # With a NaN, `not a < b` is not `a >= b`.
                return trees.marked(ast.Compare(left, [_OPPOSITES[type(sign)]()], right), inner.lineno)
        case ast.UnaryOp(ast.Not(), value):
            return trees.negate(_condition(unit, value))
    return test


def _flattened(unit: Unit, statement: ast.stmt, returns_none: bool) -> Body:
    if isinstance(statement, ast.Return) and returns_none:
        return [ast.Return(None)]
    if isinstance(statement, ast.While):
        statement.test = _condition(unit, statement.test)
    if not isinstance(statement, ast.If):
        return [statement]
    test, then, otherwise = statement.test, statement.body, statement.orelse
    if not then and not otherwise:
        return [ast.Expr(test)] if any([isinstance(node, ast.Call) for node in trees.walk(test)]) else []
    only_raises = len(otherwise) == 1 and isinstance(otherwise[0], ast.Raise)
    is_assertion = only_raises and trees.names_in(*otherwise)[0] == "AssertionError"
    if is_assertion:
        test, then, otherwise = trees.negate(test), otherwise, then
    elif not then or (leaves(otherwise) and (not leaves(then) or (only_raises and len(then) > 1))):
        is_last_case = only_raises and bool(then) and not leaves(then)
        if not is_last_case:
            test, then, otherwise = trees.negate(test), otherwise, then
    following: Body = []
    if leaves(then):
        following, otherwise = otherwise, []
    match then:
        case [ast.If(inner, nested, [])] if not otherwise:
            test, then = ast.BoolOp(ast.And(), [test, inner]), nested
        case [ast.Raise(ast.Call(ast.Name("AssertionError"), message))]:
            check = ast.Assert(_condition(unit, trees.negate(test)), message[0] if message else None)
            return [trees.marked(check, trees.mark_of(statement)), *following]
    return [ast.If(_condition(unit, test), then, otherwise, lineno=trees.mark_of(statement)), *following]


def _restore_comprehensions(body: Body) -> None:
    for at in range(len(body) - 1, 0, -1):
        match body[at - 1 : at + 1]:
            case [
                ast.Assign([ast.Name(listed) as target], ast.List([])),
                ast.For(variable, items, [ast.Expr(ast.Call(ast.Attribute(ast.Name(appended), "append"), [item]))]),
            ] if listed == appended and listed not in trees.names_in(items, item):
                value = ast.ListComp(item, [ast.comprehension(variable, items, [], 0)])
                body[at - 1 : at + 1] = [trees.assign(target, trees.marked(value, trees.mark_of(body[at])))]
