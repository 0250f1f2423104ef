"""Statements. Each gives None, or the `Exit` by which it leaves its block."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Final

from jitscope.readers.eager.python import arithmetic, calls, classes, containers, expressions, files, objects, text
from jitscope.readers.eager.python.machine import Machine, Raised
from jitscope.readers.eager.python.values import (
    MISSING,
    Class,
    Exit,
    Frame,
    Imported,
    Object,
    Opaque,
    Term,
    Traced,
    Undefined,
)
from jitscope.readers.eager.tracing import control

_JUMPS: Final = (ast.Return, ast.Break, ast.Continue)


def run(vm: Machine, frame: Frame, body: list[ast.stmt]) -> Exit | None:
    for position, node in enumerate(body):
        frame.at = node
        vm.spend(1)
        if type(node) is ast.If:
            condition = expressions.test(vm, frame, node.test)
            if type(condition) is not Traced:
                left = run(vm, frame, node.body if condition else node.orelse)
            elif any([isinstance(last, _JUMPS) for last in node.body[-1:] + node.orelse[-1:]]):
                return _branch(vm, frame, node, condition, body[position + 1 :])
            else:
                left = _branch(vm, frame, node, condition, [])
        elif handler := _HANDLERS.get(type(node)):
            left = handler(vm, frame, node)
        else:
            raise vm.unsupported(f"this kind of statement ({type(node).__name__}) is not followed")
        if left is not None:
            return left if left.when is True else _unless(vm, frame, left, body[position + 1 :])
    return None


def _branch(vm: Machine, frame: Frame, node: ast.If, condition: Traced, rest: list[ast.stmt]) -> Exit | None:
    """Where one side jumps, the `rest` of the block belongs to the other."""
    frame.at = node
    left: Exit | None = control.branch(
        vm, condition, lambda: run(vm, frame, node.body + rest), lambda: run(vm, frame, node.orelse + rest)
    )
    return left


def _unless(vm: Machine, frame: Frame, left: Exit, rest: list[ast.stmt]) -> Exit | None:
    return control.unless_left(vm, left, lambda: run(vm, frame, rest)) if rest else left


def _scope_of(frame: Frame, name: str) -> dict[str, Term]:
    if frame.outer_names and name in frame.outer_names:
        scope = None if frame.outer_names[name] else frame.parent
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        return frame.file.assigned if scope is None else scope.variables
    return frame.variables


def bind(vm: Machine, frame: Frame, name: str, value: Term) -> None:
    variables = _scope_of(frame, name)
    vm.touch(variables)
    variables[name] = value
    if type(value) is Traced and value.value is not None and not value.value.name and frame.source:
        value.value.name = name


def assign(vm: Machine, frame: Frame, target: ast.expr, value: Term) -> None:
    match target:
        case ast.Name():
            bind(vm, frame, target.id, value)
        case ast.Attribute():
            objects.put(vm, expressions.evaluate(vm, frame, target.value), target.attr, value)
        case ast.Subscript():
            owner, index = [expressions.evaluate(vm, frame, part) for part in (target.value, target.slice)]
            frame.at = target
            containers.set_item(vm, owner, index, value)
        case ast.Tuple() | ast.List():
            star = next((i for i, part in enumerate(target.elts) if type(part) is ast.Starred), None)
            frame.at = target
            for part, item in zip(target.elts, containers.unpack(vm, value, len(target.elts), star), strict=True):
                assign(vm, frame, part.value if type(part) is ast.Starred else part, item)
        case _:
            raise vm.unsupported("this cannot be assigned to")


def _assign(vm: Machine, frame: Frame, node: ast.Assign) -> None:
    value = expressions.evaluate(vm, frame, node.value)
    for target in node.targets:
        assign(vm, frame, target, value)


def _annotated(vm: Machine, frame: Frame, node: ast.AnnAssign) -> None:
    """An annotation is never evaluated. A class keeps the names, which are the fields of a dataclass."""
    if frame.defining is not None and type(node.target) is ast.Name:
        written = frame.source.text[node.annotation.col_offset : node.annotation.end_col_offset] if frame.source else ""
        frame.variables.setdefault("__annotations__", vm.new({}))[node.target.id] = written
    if node.value is not None:
        assign(vm, frame, node.target, expressions.evaluate(vm, frame, node.value))


def _augmented(vm: Machine, frame: Frame, node: ast.AugAssign) -> None:
    def updated(old: Term) -> Term:
        operand = expressions.evaluate(vm, frame, node.value)
        frame.at = node
        return arithmetic.in_place(vm, type(node.op), old, operand)

    target = node.target
    if isinstance(target, ast.Name):
        bind(vm, frame, target.id, updated(expressions.evaluate(vm, frame, target)))
        return
    owner = expressions.evaluate(vm, frame, target.value)
    if isinstance(target, ast.Attribute):
        objects.put(vm, owner, target.attr, updated(objects.get(vm, owner, target.attr)))
    else:
        index = expressions.evaluate(vm, frame, target.slice)
        containers.set_item(vm, owner, index, updated(containers.get_item(vm, owner, index)))


def _expression(vm: Machine, frame: Frame, node: ast.Expr) -> None:
    match node.value:
        case ast.Call(func=ast.Name(id="print")):
            return  # What it shows may be anything, and is no part of the model.
    expressions.evaluate(vm, frame, node.value)


def _return(vm: Machine, frame: Frame, node: ast.Return) -> Exit:
    return Exit("return", None if node.value is None else expressions.evaluate(vm, frame, node.value))


def _after_loop(vm: Machine, frame: Frame, node: ast.For | ast.While, left: Exit | None) -> Exit | None:
    if left is None:
        return run(vm, frame, node.orelse)
    if left.kind == "break" and left.when is not True and node.orelse:
        raise vm.unsupported("the 'else' of a loop that tensor values may break is not followed")
    return None if left.kind == "break" else _unless(vm, frame, left, node.orelse) if left.when is not True else left


def _for(vm: Machine, frame: Frame, node: ast.For) -> Exit | None:
    def body(item: Term) -> Exit | None:
        assign(vm, frame, node.target, item)
        return run(vm, frame, node.body)

    iterable = expressions.evaluate(vm, frame, node.iter)
    frame.at = node
    return _after_loop(vm, frame, node, control.for_each(vm, iterable, body))


def _while(vm: Machine, frame: Frame, node: ast.While) -> Exit | None:
    left = control.repeat(vm, lambda: expressions.test(vm, frame, node.test), lambda: run(vm, frame, node.body))
    return _after_loop(vm, frame, node, left)


def _raise(vm: Machine, frame: Frame, node: ast.Raise) -> None:
    if node.exc is None:
        raise vm.handling[-1] if vm.handling else vm.error("RuntimeError", "there is no exception to raise again")
    exception = expressions.evaluate(vm, frame, node.exc)
    frame.at = node
    exception = calls.call(vm, exception, []) if type(exception) is Class else exception
    if type(exception) is not Object:
        raise vm.error("Exception", text.show(vm, exception))
    raised = Raised(exception, text.show(vm, exception, quoted=False), vm.span())
    raised.is_deliberate = frame.source is not None
    raise raised


def _assert(vm: Machine, frame: Frame, node: ast.Assert) -> None:
    def fail() -> None:
        message = "" if node.msg is None else text.show(vm, expressions.evaluate(vm, frame, node.msg), quoted=False)
        frame.at = node
        raise vm.error("AssertionError", message)

    control.branch(vm, expressions.test(vm, frame, node.test), lambda: None, fail)


def _try(vm: Machine, frame: Frame, node: ast.Try) -> Exit | None:
    try:
        left = _try_and_handle(vm, frame, node)
    except Raised:
        if (final := run(vm, frame, node.finalbody)) is None:
            raise
        return final
    return run(vm, frame, node.finalbody) or left


def _try_and_handle(vm: Machine, frame: Frame, node: ast.Try) -> Exit | None:
    is_optional = bool(node.handlers) and any([isinstance(each, ast.Import | ast.ImportFrom) for each in node.body])
    vm.optional_imports += is_optional
    try:
        left = run(vm, frame, node.body)
    except Raised as error:
        raised = error
    else:
        return left or run(vm, frame, node.orelse)
    finally:
        vm.optional_imports -= is_optional
    for handler in node.handlers:
        caught = handler.type and expressions.evaluate(vm, frame, handler.type)
        if caught is None or (type(caught) is not Opaque and classes.is_instance(vm, raised.exception, caught)):
            if handler.name:
                bind(vm, frame, handler.name, raised.exception)
            vm.handling.append(raised)
            try:
                return run(vm, frame, handler.body)
            finally:
                vm.handling.pop()
    raise raised


def _with(vm: Machine, frame: Frame, node: ast.With) -> Exit | None:
    managers = []
    for item in node.items:
        manager = expressions.evaluate(vm, frame, item.context_expr)
        entered = calls.method(vm, manager, "__enter__")
        managers.append(manager)
        if item.optional_vars is not None:
            assign(vm, frame, item.optional_vars, entered)
    left = run(vm, frame, node.body)
    for manager in reversed(managers):
        calls.method(vm, manager, "__exit__", None, None, None)
    return left


def _import(vm: Machine, frame: Frame, node: ast.Import) -> None:
    for alias in node.names:
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        bind(vm, frame, alias.asname or name, files.import_module(vm, frame.file, name))


def _import_from(vm: Machine, frame: Frame, node: ast.ImportFrom) -> None:
    module = files.import_module(vm, frame.file, node.module or "", node.level)
    for alias in node.names:
        if alias.name == "*":
            value = module
        elif not (frame.parent or frame.function or frame.defining or vm.optional_imports):
            value = Imported(module, alias.name)
        else:
            value = objects.get(vm, module, alias.name)
        bind(vm, frame, alias.asname or alias.name, value)


def _delete(vm: Machine, frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        match target:
            case ast.Name():
                bind(vm, frame, target.id, Undefined("was deleted"))
            case ast.Attribute():
                objects.delete(vm, expressions.evaluate(vm, frame, target.value), target.attr)
            case ast.Subscript():
                owner, index = [expressions.evaluate(vm, frame, part) for part in (target.value, target.slice)]
                containers.set_item(vm, owner, index, MISSING)


def _declare(vm: Machine, frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    frame.outer_names = (frame.outer_names or {}) | dict.fromkeys(node.names, type(node) is ast.Global)


def _match(vm: Machine, frame: Frame, node: ast.Match) -> Exit | None:
    subject = expressions.evaluate(vm, frame, node.subject)
    for case in node.cases:
        if _matches(vm, frame, case.pattern, subject) and (
            case.guard is None or arithmetic.decide(vm, expressions.evaluate(vm, frame, case.guard))
        ):
            return run(vm, frame, case.body)
    return None


def _matches(vm: Machine, frame: Frame, pattern: ast.pattern, subject: Term) -> bool:
    match pattern:
        case ast.MatchValue():
            return arithmetic.decide(vm, arithmetic.equal(vm, subject, expressions.evaluate(vm, frame, pattern.value)))
        case ast.MatchSingleton():
            return subject is pattern.value
        case ast.MatchOr():
            return any([_matches(vm, frame, option, subject) for option in pattern.patterns])
        case ast.MatchClass(patterns=[], kwd_patterns=[]):
            return classes.is_instance(vm, subject, expressions.evaluate(vm, frame, pattern.cls))
        case ast.MatchSequence():
            items = containers.items(vm, subject) if type(subject) in (list, tuple) else None
            pairs = zip(pattern.patterns, items or (), strict=False)
            is_match = all([_matches(vm, frame, part, item) for part, item in pairs])
            return is_match and items is not None and len(items) == len(pattern.patterns)
        case ast.MatchAs():
            is_match = pattern.pattern is None or _matches(vm, frame, pattern.pattern, subject)
            if is_match and pattern.name:
                bind(vm, frame, pattern.name, subject)
            return is_match
    raise vm.unsupported("this kind of pattern is not followed")


def _define(vm: Machine, frame: Frame, node: ast.FunctionDef | ast.ClassDef) -> None:
    made = (
        classes.make_class(vm, frame, node) if isinstance(node, ast.ClassDef) else calls.make_closure(vm, frame, node)
    )
    bind(vm, frame, node.name, calls.decorated(vm, frame, node.decorator_list, made))


_HANDLERS: Final[dict[type, Callable[..., Exit | None]]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.Return: _return,
    ast.For: _for,
    ast.While: _while,
    ast.Break: lambda *_: Exit("break"),
    ast.Continue: lambda *_: Exit("continue"),
    ast.Pass: lambda *_: None,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Try: _try,
    ast.With: _with,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Delete: _delete,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.Match: _match,
    ast.FunctionDef: _define,
    ast.ClassDef: _define,
}
