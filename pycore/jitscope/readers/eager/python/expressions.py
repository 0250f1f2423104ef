"""Expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Final

from jitscope.diagnostics import did_you_mean
from jitscope.ir import types as t
from jitscope.readers.eager.python import arithmetic, builtins, calls, containers, files, objects, statements, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import MISSING, Frame, Imported, Names, Opaque, Super, Term, Traced, Undefined
from jitscope.readers.eager.tracing import control


def evaluate(vm: Machine, frame: Frame, node: ast.expr) -> Term:
    vm.steps += 1
    if type(node) is ast.Constant:
        return node.value
    frame.at = node
    handler = _HANDLERS.get(type(node))
    if handler is None:
        raise vm.unsupported(f"this kind of expression ({type(node).__name__}) is not followed")
    return handler(vm, frame, node)


def _name(vm: Machine, frame: Frame, node: ast.Name) -> Term:
    name = node.id
    scope: Frame | None = frame
    while scope is not None:
        if name in scope.variables:
            value = scope.variables[name]
            if type(value) is Undefined:
                raise vm.unsupported(f"'{name}' {value.reason}")
            return files.resolve(vm, value) if type(value) is Imported else value
        scope = scope.parent
    value = frame.file.lookup(vm, name)
    if value is MISSING:
        value = builtins.lookup(vm, frame.file, name)
    if value is MISSING:
        hint = did_you_mean(name, [*frame.variables, *frame.file.outline.names[:1000]])
        raise vm.error("NameError", f"name '{name}' is not defined{hint}")
    return value


def _attribute(vm: Machine, frame: Frame, node: ast.Attribute) -> Term:
    owner = evaluate(vm, frame, node.value)
    frame.at = node
    return objects.get(vm, owner, node.attr)


def _items(vm: Machine, frame: Frame, nodes: list[ast.expr]) -> list[Term]:
    items = []
    for node in nodes:
        if type(node) is ast.Starred:
            items += containers.spread(vm, evaluate(vm, frame, node.value))
        else:
            items.append(evaluate(vm, frame, node))
    return items


def _call(vm: Machine, frame: Frame, node: ast.Call) -> Term:
    if type(node.func) is ast.Name and node.func.id == "super" and not node.args:
        return _super(vm, frame)
    callee = evaluate(vm, frame, node.func)
    args = _items(vm, frame, node.args)
    keywords: dict[str, Term] = {}
    for keyword in node.keywords:
        value = evaluate(vm, frame, keyword.value)
        for name, item in containers.entries(vm, value) if keyword.arg is None else [(keyword.arg, value)]:
            if name in keywords or type(name) is not str:
                raise vm.error("TypeError", f"the keyword {text.show(vm, name)} is given twice, or is no string")
            keywords[name] = item
    frame.at = node
    return calls.call(vm, callee, args, keywords)


def _super(vm: Machine, frame: Frame) -> Super:
    scope: Frame | None = frame
    while scope is not None:
        if scope.function is not None and scope.function.owner is not None:
            return Super(scope.function.owner, scope.receiver)
        scope = scope.parent
    raise vm.error("RuntimeError", "super() is used outside a method")


def _binary(vm: Machine, frame: Frame, node: ast.BinOp) -> Term:
    left, right = evaluate(vm, frame, node.left), evaluate(vm, frame, node.right)
    frame.at = node
    return arithmetic.binary(vm, type(node.op), left, right)


def _unary(vm: Machine, frame: Frame, node: ast.UnaryOp) -> Term:
    operand = evaluate(vm, frame, node.operand)
    frame.at = node
    return arithmetic.unary(vm, type(node.op), operand)


def _boolean(vm: Machine, frame: Frame, node: ast.BoolOp, start: int = 0, *, as_test: bool = False) -> Term:
    stops_on = type(node.op) is ast.Or
    for position in range(start, len(node.values) - 1):
        value = (test if as_test else evaluate)(vm, frame, node.values[position])
        truth = arithmetic.truth(vm, value)
        if truth is stops_on:
            return value
        if type(truth) is Traced:
            break
    else:
        return (test if as_test else evaluate)(vm, frame, node.values[-1])
    decided = stops_on if type(value) is Traced and value.type is t.BOOL else value
    sides = [lambda: decided, lambda: _boolean(vm, frame, node, position + 1, as_test=as_test)]
    return control.branch(vm, truth, *(sides if stops_on else sides[::-1]))


def test(vm: Machine, frame: Frame, node: ast.expr) -> bool | Traced:
    """The truth of an expression. Here the operands of `and` and `or` need not have one type."""
    value = _boolean(vm, frame, node, as_test=True) if type(node) is ast.BoolOp else evaluate(vm, frame, node)
    frame.at = node
    return arithmetic.truth(vm, value)


def _compare(vm: Machine, frame: Frame, node: ast.Compare) -> Term:
    left, result = evaluate(vm, frame, node.left), True
    for operator, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(vm, frame, operand)
        frame.at = node
        holds = arithmetic.compare(vm, type(operator), left, right)
        result = holds if len(node.ops) == 1 else arithmetic.both(vm, result, arithmetic.truth(vm, holds))
        if result is False:
            break
        left = right
    return result


def _conditional(vm: Machine, frame: Frame, node: ast.IfExp) -> Term:
    condition = test(vm, frame, node.test)
    frame.at = node
    return control.branch(
        vm, condition, lambda: evaluate(vm, frame, node.body), lambda: evaluate(vm, frame, node.orelse)
    )


def _subscript(vm: Machine, frame: Frame, node: ast.Subscript) -> Term:
    owner = evaluate(vm, frame, node.value)
    if type(owner) is Opaque:
        return owner
    index = evaluate(vm, frame, node.slice)
    frame.at = node
    return containers.get_item(vm, owner, index)


def _slice(vm: Machine, frame: Frame, node: ast.Slice) -> slice:
    return slice(*[None if part is None else evaluate(vm, frame, part) for part in (node.lower, node.upper, node.step)])


def _dict(vm: Machine, frame: Frame, node: ast.Dict) -> Term:
    made: dict[Term, Term] = vm.new({})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            made.update(containers.entries(vm, evaluate(vm, frame, value)))
        else:
            name = containers.key(vm, evaluate(vm, frame, key))
            made[name] = evaluate(vm, frame, value)
    return made


def _comprehension(
    vm: Machine, frame: Frame, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Term:
    """A generator expression is evaluated at once, as a list is."""
    made: list[Term] = vm.new([])
    inner = Frame(vm.new(Names()), frame, frame.file, frame.source, node)

    def produce(level: int, passed: int) -> None:
        if level and passed < len(filters := node.generators[level - 1].ifs):
            control.branch(vm, test(vm, inner, filters[passed]), lambda: produce(level, passed + 1), lambda: None)
        elif level < len(node.generators):
            clause = node.generators[level]

            def body(item: Term) -> None:
                statements.assign(vm, inner, clause.target, item)
                produce(level + 1, 0)

            control.for_each(vm, evaluate(vm, inner, clause.iter), body)
        else:
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            values = [evaluate(vm, inner, part) for part in parts]
            vm.touch(made)
            made.append(values[0] if len(values) == 1 else tuple(values))

    outer = vm.user
    vm.user = inner if frame.source else outer
    try:
        produce(0, 0)
    finally:
        vm.user = outer
    if isinstance(node, ast.DictComp):
        return containers.make_dict(vm, made)
    if isinstance(node, ast.SetComp):
        return containers.make_set(vm, made)
    return made if isinstance(node, ast.ListComp) else containers.cursor(vm, made)


def _formatted(vm: Machine, frame: Frame, node: ast.FormattedValue) -> str:
    value = evaluate(vm, frame, node.value)
    if node.conversion != -1:
        value = text.show(vm, value, quoted=node.conversion != ord("s"))
    return text.formatted(vm, value, evaluate(vm, frame, node.format_spec) if node.format_spec else "")


def _named(vm: Machine, frame: Frame, node: ast.NamedExpr) -> Term:
    value = evaluate(vm, frame, node.value)
    statements.assign(vm, frame, node.target, value)
    return value


def _yield(vm: Machine, frame: Frame, node: ast.Yield | ast.YieldFrom) -> None:
    if frame.yielded is None:
        raise vm.unsupported("'yield' is outside a function")
    value = None if node.value is None else evaluate(vm, frame, node.value)
    vm.touch(frame.yielded)
    frame.yielded += containers.spread(vm, value) if isinstance(node, ast.YieldFrom) else [value]


_HANDLERS: Final[dict[type, Callable[..., Term]]] = {
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Tuple: lambda vm, frame, node: tuple(_items(vm, frame, node.elts)),
    ast.List: lambda vm, frame, node: vm.new(_items(vm, frame, node.elts)),
    ast.Set: lambda vm, frame, node: containers.make_set(vm, _items(vm, frame, node.elts)),
    ast.Dict: _dict,
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp], _comprehension),
    ast.JoinedStr: lambda vm, frame, node: text.join(vm, "", _items(vm, frame, node.values)),
    ast.FormattedValue: _formatted,
    ast.Lambda: lambda vm, frame, node: calls.make_closure(vm, frame, node),
    ast.NamedExpr: _named,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
