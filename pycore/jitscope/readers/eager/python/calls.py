"""Making and calling functions."""

from __future__ import annotations

import ast
from typing import Final
from weakref import WeakKeyDictionary

from jitscope.diagnostics import CompileError, did_you_mean
from jitscope.readers.eager.python import classes, containers, expressions, objects, statements, text
from jitscope.readers.eager.python.machine import MOST_CALL_DEPTH, LimitError, Machine, Raised
from jitscope.readers.eager.python.values import (
    MISSING,
    Bound,
    Class,
    Closure,
    Descriptor,
    Frame,
    Names,
    Native,
    Object,
    Opaque,
    Term,
    find,
    has_spread,
)
from jitscope.readers.eager.tracing import control, modules, operators

_NO_KEYWORDS: Final[dict[str, Term]] = {}
_generators: WeakKeyDictionary[ast.AST, bool] = WeakKeyDictionary()


def make_closure(vm: Machine, frame: Frame, node: ast.FunctionDef | ast.Lambda) -> Closure:
    formals = node.args
    positional = formals.posonlyargs + formals.args
    written = [
        *zip(positional[len(positional) - len(formals.defaults) :], formals.defaults, strict=True),
        *zip(formals.kwonlyargs, formals.kw_defaults, strict=True),
    ]
    defaults = {formal.arg: expressions.evaluate(vm, frame, default) for formal, default in written if default}
    is_global = frame.parent is None and frame.function is None
    parent = None if is_global else frame.parent if frame.defining else frame
    name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    return Closure(name, node, parent, frame.file, defaults, frame.defining, vm.new(Names()))


def decorated(vm: Machine, frame: Frame, decorators: list[ast.expr], subject: Term) -> Term:
    """Most decorators register or annotate, so one that cannot be followed is left out rather than fatal."""
    for node in reversed(decorators):
        try:
            decorator = expressions.evaluate(vm, frame, node)
            result = decorator if type(decorator) is Opaque else call(vm, decorator, [subject])
        except LimitError:
            raise
        except (Raised, CompileError):
            result = Opaque("")
        if type(result) is Opaque:
            frame.at = node
            vm.warn("this decorator cannot be followed, so it is taken to change nothing")
        else:
            subject = result
    return subject


def method(vm: Machine, owner: Term, name: str, *args: Term) -> Term:
    return call(vm, objects.get(vm, owner, name), list(args))


def special(vm: Machine, owner: Term, name: str, *args: Term) -> Term:
    """Calls a method such as `__len__`, if the value is an object whose class has it."""
    function = find(owner.cls, name) if type(owner) is Object else MISSING
    return MISSING if function is MISSING else call(vm, function, [owner, *args])


def call(vm: Machine, callee: Term, args: list[Term], keywords: dict[str, Term] = _NO_KEYWORDS) -> Term:
    vm.spend(1 + len(args) + len(keywords))
    if vm.depth >= MOST_CALL_DEPTH:
        raise LimitError(f"calls are nested deeper than the limit of {MOST_CALL_DEPTH}", vm.span())
    while type(callee) is Bound:
        callee, args = callee.function, [callee.receiver, *args]
    vm.depth += 1
    try:
        kind = type(callee)
        if kind is Closure:
            if vm.trace is not None and callee.file.source is not None:
                return modules.call_function(vm, callee, args, keywords)
            return run_closure(vm, callee, args, keywords)
        if kind is Native:
            return run_native(vm, callee, args, keywords)
        if kind is Class:
            return classes.instantiate(vm, callee, args, keywords)
        if kind is Opaque:
            return operators.call_unknown(vm, callee, args, keywords)
        if kind is Descriptor and callee.kind == "staticmethod":
            return call(vm, callee.function, args, keywords)
        if kind is Object and (function := find(callee.cls, "__call__")) is not MISSING:
            return call(vm, function, [callee, *args], keywords)
        raise vm.error("TypeError", f"'{text.type_name(callee)}' object is not callable")
    finally:
        vm.depth -= 1


def run_native(vm: Machine, native: Native, args: list[Term], keywords: dict[str, Term]) -> Term:
    try:
        return native.run(vm, *args, **keywords)
    except TypeError as error:
        if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
            raise
        raise vm.error("TypeError", f"{native.name}() does not take these arguments") from None


def run_closure(vm: Machine, function: Closure, args: list[Term], keywords: dict[str, Term]) -> Term:
    node, source = function.node, function.file.source
    variables = vm.new(_bind(vm, function, args, keywords))
    frame = Frame(variables, function.parent, function.file, source, node, function, args[0] if args else None)
    outer = vm.user
    if source is not None:
        vm.user = frame
    try:
        if isinstance(node, ast.Lambda):
            return expressions.evaluate(vm, frame, node.body)
        if _is_generator(node):
            # A generator runs to its end at once. Model code uses one to list layers or weights.
            frame.yielded = vm.new([])
            statements.run(vm, frame, node.body)
            return containers.cursor(vm, frame.yielded)
        left = statements.run(vm, frame, node.body)
        if left is None or left.when is True:
            return left and left.value
        return control.branch(vm, left.when, lambda: left.value, lambda: None)
    finally:
        vm.user = outer


def _is_generator(node: ast.FunctionDef) -> bool:
    if node not in _generators:
        pending: list[ast.AST] = list(node.body)
        while pending and not isinstance(pending[-1], ast.Yield | ast.YieldFrom):
            inner = pending.pop()
            if not isinstance(inner, ast.FunctionDef | ast.Lambda):
                pending += ast.iter_child_nodes(inner)
        _generators[node] = bool(pending)
    return _generators[node]


def _bind(vm: Machine, function: Closure, args: list[Term], keywords: dict[str, Term]) -> Names:
    formals = function.node.args
    names = [formal.arg for formal in formals.posonlyargs + formals.args]
    vm.steps += len(names) + len(formals.kwonlyargs)
    if has_spread(args[: len(names)]):
        raise vm.unsupported("the number of these arguments is not known")
    bound = Names(zip(names, args, strict=False))
    if formals.vararg is not None:
        bound[formals.vararg.arg] = tuple(args[len(names) :])
    elif len(args) > len(names):
        raise _refusal(vm, function, f"takes {len(names)} positional arguments but {len(args)} were given")
    names += [formal.arg for formal in formals.kwonlyargs]
    extra = {}
    for name, value in keywords.items():
        if name in names[len(formals.posonlyargs) :]:
            if name in bound:
                raise _refusal(vm, function, f"got multiple values for argument '{name}'")
            bound[name] = value
        elif formals.kwarg is not None:
            extra[name] = value
        else:
            raise _refusal(vm, function, f"has no argument '{name}'{did_you_mean(name, names)}")
    if formals.kwarg is not None:
        bound[formals.kwarg.arg] = vm.new(extra)
    lacking = []
    for name in names:
        if name not in bound:
            bound[name] = function.defaults.get(name, MISSING)
            lacking += [name] if bound[name] is MISSING else []
    if lacking:
        raise _refusal(vm, function, f"needs a value for {', '.join(lacking)}")
    return bound


def _refusal(vm: Machine, function: Closure, problem: str) -> Raised:
    owner = f"{function.owner.name}." if function.owner else ""
    return vm.error("TypeError", f"{(owner + function.name).removesuffix('.__init__')}() {problem}")
