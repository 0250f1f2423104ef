"""Blocks to statements, with `return`, `break` and `continue` recovered from the flags that stand for them.

At the end of each side of an `if`, the flags that it sets are constants. If they decide every test from there to the
end of the loop or function, and nothing else is left to do on the way, the side ends in a jump: this is jump threading.
What is left of the flags is then the same constant on all other sides, and so the tests of them fold away.
"""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Sequence
from typing import NamedTuple

from jitscope.decompiler.functions.operations import CASTS, UNSET, Operations
from jitscope.decompiler.operators.objects import construct_tuple
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, call, code, is_literal
from jitscope.decompiler.scope import Scope, known
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Node, Value, constant_value
from jitscope.passes.loops import UNBOUNDED


class _Position(NamedTuple):
    """A place between two nodes, and the place after the node that holds its block."""

    block: Block
    at: int
    owner: Node | None
    outer: _Position | None


class _Loop(NamedTuple):
    variables: list[ast.Name]
    condition: ast.Name | None
    """The variable that a `while` tests."""
    assigned: list[list[ast.expr]]
    """All that each variable is ever given."""


class _Arrival(NamedTuple):
    """Where control gets to without any work: the end of a loop's body, or of the function."""

    position: _Position
    results: list[ast.expr]
    values: ChainMap[Value, ast.expr]
    passed_a_test: bool


class Control:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._operations = Operations(scope)
        self._loops: dict[Node, _Loop] = {}

    def function(self) -> Body:
        body: Body = []
        graph = self._scope.graph
        if self._block(_Position(graph, 0, None, None), body):
            body.append(ast.Return(self._scope.operand(graph.outputs[0])))
        return body

    def _block(self, start: _Position, body: Body) -> bool:
        """Whether control reaches its end."""
        scope, nodes = self._scope, start.block.nodes
        around: list[Body] = []
        for index, node in enumerate(nodes):
            if node.blocks:
                after = start._replace(at=index + 1)
                write = {"prim::If": self._if, "prim::Loop": self._loop}.get(node.kind, self._region)
                if not write(node, after, body):
                    return False
            elif node.kind == "prim::Enter":
                manager = scope.operand(node.inputs[0])
                entered = scope.define(node.outputs[0]) if node.outputs[0] in scope.users else None
                around.append(body)
                body.append(ast.With([ast.withitem(manager, entered)], body := [], lineno=0))
            elif node.kind == "prim::Exit":
                body = around.pop()
            else:
                self._operations.write(node, body)
                if node.kind == "prim::RaiseException":
                    return False
        return True

    def _if(self, node: Node, after: _Position, body: Body) -> bool:
        scope = self._scope
        test = scope.operand(node.inputs[0])
        if isinstance(test, ast.Constant):
            block = node.blocks[not test.value]
            if not self._block(_Position(block, 0, node, after), body):
                return False
            scope.values.update(zip(node.outputs, [scope.operand(value) for value in block.outputs], strict=True))
            return True
        statement = ast.If(test, [], [], lineno=scope.unit.mark(node))
        body.append(statement)
        sides = []
        for block, statements in zip(node.blocks, (statement.body, statement.orelse), strict=True):
            end = _Position(block, len(block.nodes), node, after)
            if self._block(end._replace(at=0), statements) and (_is_condition(node) or not self._jump(end, statements)):
                sides.append((block, statements))
        for at, output in enumerate(node.outputs if sides else ()):
            self._merge(output, [(block.outputs[at], statements) for block, statements in sides])
        return bool(sides)

    def _merge(self, output: Value, sides: list[tuple[Value, Body]]) -> None:
        scope = self._scope
        given = [scope.operand(value) for value, _ in sides]
        same = _same(given)
        if same is not None:
            scope.values[output] = same
            return
        kinds = {scope.enumerated.get(value) for value, _ in sides if not isinstance(known(value), int)}
        if len(kinds) == 1 and (kind := kinds.pop()):
            given = [scope.as_enumerated(value, kind) for value, _ in sides]
            scope.enumerated[output] = kind
        variable = scope.define(output)
        for tree, (_, statements) in zip(given, sides, strict=True):
            statements.append(trees.assign(variable, tree))

    def _jump(self, end: _Position, body: Body) -> bool:
        arrival = self._follow(end, ChainMap({}, self._scope.values))
        if arrival is None:
            return False
        loop = arrival.position.owner
        if loop is None:
            result = self._scope.graph.outputs[0]
            if not arrival.passed_a_test and (result.type is t.NONE or self._scope.authors_name(result)):
                return False
            body.append(ast.Return(arrival.results[0]))
            return True
        if not is_literal(arrival.results[0], False):
            can_continue = is_literal(arrival.results[0], True) or self._loops[loop].condition is not None
            if not arrival.passed_a_test or not can_continue:
                return False
        self._end_iteration(arrival, body)
        return True

    def _follow(self, position: _Position, values: ChainMap[Value, ast.expr]) -> _Arrival | None:
        passed_a_test = False
        while True:
            block, index, owner, outer = position
            if index == len(block.nodes):
                results = [self._scope.operand(v) if v in self._scope.enumerated else values[v] for v in block.outputs]
                if owner is None or owner.kind == "prim::Loop":
                    return _Arrival(position, results, values, passed_a_test)
                if owner.kind != "prim::If" or outer is None:
                    return None
                values.update(zip(owner.outputs, results, strict=True))
                position = outer
                continue
            node, position = block.nodes[index], position._replace(at=index + 1)
            operands = [values.get(value) for value in node.inputs]
            if node.kind == "prim::If" and isinstance(operands[0], ast.Constant):
                position, passed_a_test = _Position(node.blocks[not operands[0].value], 0, node, position), True
            elif node.kind != "prim::Exit":
                result = self._without_work(node, values)
                if result is None:
                    return None
                values[node.outputs[0]] = result

    def _without_work(self, node: Node, values: ChainMap[Value, ast.expr]) -> ast.expr | None:
        if any([value in self._scope.enumerated or value not in values for value in node.inputs]):
            return None
        operands = [values[value] for value in node.inputs]
        if node.kind == "prim::Uninitialized":
            return UNSET
        if node.kind == "prim::Constant" and isinstance(held := constant_value(node.outputs[0]), int | None):
            return ast.Constant(held)
        if node.kind in CASTS and node.inputs[0].type is t.optional_of(node.outputs[0].type):
            return operands[0]
        if (
            node.kind == "prim::TupleConstruct"
            and self._scope.users.get(node.outputs[0]) == [None]
            and not node.outputs[0].name.strip("_0123456789")
        ):
            is_plain = all([isinstance(operand, ast.Constant) for operand in operands])
            return construct_tuple(self._scope.unit, node.outputs[0].type, operands) if is_plain else None
        return None

    def _end_iteration(self, arrival: _Arrival, body: Body) -> None:
        node, after = arrival.position.owner, arrival.position.outer
        assert node is not None and after is not None
        loop, (goes_on, *carried) = self._loops[node], arrival.results
        if is_literal(goes_on, False):
            later = self._follow(after, arrival.values.new_child(dict(zip(node.outputs, carried, strict=True))))
            returns_a_flag = any([is_literal(value, True) for value in carried])
            if later is not None and later.position.owner is None and later.passed_a_test and returns_a_flag:
                body.append(ast.Return(later.results[0]))
                return
        for assigned, value in zip(loop.assigned, carried, strict=True):
            assigned.append(value)
        if is_literal(goes_on, False):
            body += [*_assign_all(loop.variables, carried), ast.Break()]
        elif loop.condition is not None:
            body += [*_assign_all([*loop.variables, loop.condition], [*carried, goes_on]), ast.Continue()]
        elif is_literal(goes_on, True):
            body += [*_assign_all(loop.variables, carried), ast.Continue()]
        else:
            flag = self._scope.variable(t.BOOL)
            body += [trees.assign(flag, goes_on), *_assign_all(loop.variables, carried)]
            body.append(ast.If(trees.negate(flag), [ast.Break()], []))

    def _loop(self, node: Node, after: _Position, body: Body) -> bool:
        scope, block = self._scope, node.blocks[0]
        count, enters, *initial = [scope.operand(value) for value in node.inputs]
        variables = [scope.define(value) for value in block.inputs[1:]]
        body += _assign_all(variables, initial)
        is_while = constant_value(node.inputs[0]) == UNBOUNDED and block.inputs[0] not in scope.users
        loop = self._loops[node] = _Loop(
            variables, scope.variable(t.BOOL, hint="running") if is_while else None, [[value] for value in initial]
        )
        inner: Body = []
        mark = scope.unit.mark(node)
        if loop.condition is not None:
            body += [trees.assign(loop.condition, enters), ast.While(loop.condition, inner, [], lineno=mark)]
        else:
            target, items, block = self._iteration(node, count)
            statement = ast.For(target, items, inner, [], lineno=mark)
            is_entered = is_literal(enters, True) or node.attributes.get("is_counted")
            body.append(statement if is_entered else ast.If(enters, [statement], []))
        end = _Position(block, len(block.nodes), node, after)
        if self._block(end._replace(at=0), inner):
            results = [scope.operand(value) for value in block.outputs]
            self._end_iteration(_Arrival(end, results, ChainMap({}, scope.values), False), inner)
        for output, variable, assigned in zip(node.outputs, variables, loop.assigned, strict=True):
            same = _same([value for value in assigned if value is not variable])
            scope.values[output] = same if isinstance(same, ast.Constant) else variable
        return True

    def _iteration(self, node: Node, count: ast.expr) -> tuple[ast.expr, ast.expr, Block]:
        """The target and the iterable of a `for`, and its body without the node that they replace."""
        scope, block = self._scope, node.blocks[0]
        trip, source = block.inputs[0], node.inputs[0].node
        users = scope.users.get(trip, [])
        first = next((inner for inner in block.nodes if inner in users), None)
        if first is not None and source is not None:
            rest = Block()
            rest.inputs, rest.outputs = block.inputs, block.outputs
            rest.nodes = [inner for inner in block.nodes if inner is not first]
            if (source.kind, first.kind) == ("aten::__range_length", "aten::__derive_index") and len(users) == 1:
                if first.inputs == [trip, source.inputs[0], source.inputs[2]]:
                    bounds = [scope.operand(value) for value in source.inputs]
                    return (
                        scope.define(first.outputs[0], "i"),
                        call("range", bounds[: 3 - is_literal(bounds[2], 1)]),
                        rest,
                    )
            elif (source.kind, first.kind) == ("aten::len", "aten::__getitem__") and first.inputs == [
                *source.inputs,
                trip,
            ]:
                listed = source.inputs[0]
                if listed.type.kind == "List" and _is_unchanged(scope, listed):
                    item, items = scope.define(first.outputs[0], "item"), scope.operand(listed)
                    if len(users) == 1:
                        return item, items, rest
                    return trees.tuple_of([scope.define(trip, "i"), item]), call("enumerate", [items]), rest
        return scope.define(trip, "i"), call("range", [count]), block

    def _region(self, node: Node, after: _Position, body: Body) -> bool:
        """A higher-order operator of an exported program."""
        scope, block = self._scope, node.blocks[0]
        settings = node.inputs[: len(node.inputs) - len(block.inputs)]
        operands = [scope.operand(value) for value in settings]
        if node.kind == "higher_order::wrap_with_set_grad_enabled" and len(settings) == 1:
            manager = code("torch.set_grad_enabled(_0)", *operands)
        elif node.kind == "higher_order::wrap_with_autocast" and len(settings) == 4:
            manager = call("torch.autocast", [operands[0], scope.as_enumerated(settings[1], "dtype"), *operands[2:]])
        else:
            failure = scope.unit.unsupported(scope.place, f"the operator {shorten(node.kind)} has no equal in Python")
            body.append(trees.assign(trees.tuple_of([scope.define(value) for value in node.outputs]), failure))
            return True
        scope.values.update(zip(block.inputs, [scope.operand(v) for v in node.inputs[len(settings) :]], strict=True))
        inner: Body = []
        body.append(ast.With([ast.withitem(manager)], inner, lineno=0))
        self._block(_Position(block, 0, node, after), inner)
        for output, value in zip(node.outputs, block.outputs, strict=False):
            inner.append(trees.assign(scope.define(output), scope.operand(value)))
        return True


def _is_unchanged(scope: Scope, listed: Value) -> bool:
    """Whether a list keeps the length that was read, which Python's `for` would read again on each turn."""
    has_passed = False
    for node in scope.graph.walk():
        has_passed = has_passed or (node.kind == "aten::len" and node.inputs == [listed])
        if has_passed:
            is_call = node.kind.startswith("prim::Call")
            is_write = is_call or (node.schema is not None and node.schema.is_mutating)
            if is_call and listed.node is not None and listed.node.kind == "prim::GetAttr":
                return False
            others = [value for value in node.inputs if value.type is listed.type]
            is_own = all([v is not listed and v.node and v.node.kind == "prim::ListConstruct" for v in others])
            if is_write and others and not (is_own and (listed.node is None or not listed.node.blocks)):
                return False
    return True


def _same(given: Sequence[ast.expr]) -> ast.expr | None:
    """The one value that all paths give. A variable counts only if every path has set it."""
    known_ones = [tree for tree in given if tree is not UNSET] or [UNSET]
    first = known_ones[0]
    if isinstance(first, ast.Constant):
        return first if all([trees.fingerprint(tree) == trees.fingerprint(first) for tree in known_ones]) else None
    return first if all([tree is first for tree in given]) else None


def _is_condition(node: Node) -> bool:
    """Whether an `if` is an `and` or an `or`."""
    if [value.type for value in node.outputs] != [t.BOOL] or all([block.nodes for block in node.blocks]):
        return False
    inner = [inner for block in node.blocks for inner in block.walk()]
    return all([len(each.outputs) == 1 and each.kind != "prim::Loop" for each in inner]) and not any(
        [each.schema is not None and each.schema.is_mutating for each in inner]
    )


def _assign_all(variables: Sequence[ast.Name], values: Sequence[ast.expr]) -> Body:
    """All at once, as far as a value reads a variable that is assigned before it."""
    pairs = [(variable, value) for variable, value in zip(variables, values, strict=True) if value is not variable]
    assigned: set[str] = set()
    for variable, value in pairs:
        if not assigned.isdisjoint(trees.names_in(value)):
            return [trees.assign(trees.tuple_of([p[0] for p in pairs]), trees.tuple_of([p[1] for p in pairs]))]
        assigned.add(variable.id)
    return [trees.assign(variable, value) for variable, value in pairs]
