"""Calls of modules and of the user's functions, each of which becomes a group, and what a module holds."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Final

from jitscope.diagnostics import Span
from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.graph import Call, CallKind, Node, Value
from jitscope.nn.layers import LAYERS
from jitscope.readers.eager.python import calls, containers, objects
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    Bound,
    Closure,
    Descriptor,
    Frame,
    Object,
    Opaque,
    Term,
    Traced,
    is_module,
    is_tensor,
)
from jitscope.readers.eager.tracing import operators
from jitscope.readers.eager.tracing.inlined import InlinedFunction
from jitscope.readers.eager.tracing.trace import Trace


def _values_in(vm: Machine, trace: Trace, held: Term) -> list[Value]:
    return [each.value for each in operators.tensors_in(vm, held) if each.value and trace.is_visible(each.value)]


def _within(vm: Machine, kind: CallKind, module: Object, function: Term, given: Term, run: Callable[[], Term]) -> Term:
    trace = vm.trace
    assert trace is not None
    site = Node("prim::CallMethod", [], vm.span())
    call = Call(InlinedFunction(function, trace, module), site, trace.call, kind, trace.tree.paths[module])
    call.inputs = _values_in(vm, trace, given)
    outer = trace.call, trace.module
    trace.call, trace.module, start = call, module, len(trace.nodes)
    try:
        result = run()
        call.outputs = _values_in(vm, trace, result)
        if kind == "module" and len(trace.nodes) == start and call.outputs:
            trace.emit("prim::TupleConstruct", [], t.tuple_of([]))  # A call is seen only through a node within it.
        return result
    finally:
        trace.call, trace.module = outer


def call_function(vm: Machine, function: Closure, args: list[Term], keywords: dict[str, Term]) -> Term:
    trace = vm.trace
    assert trace is not None
    is_method = function.owner is not None and bool(args) and is_module(args[0]) and args[0] in trace.tree.paths
    module = args[0] if is_method else trace.module
    is_entered = module is trace.module
    if function.name == "<lambda>" or function.name.startswith("__") or (is_entered and function.name == "forward"):
        return calls.run_closure(vm, function, args, keywords)
    kind: CallKind = "module" if not is_entered else "method" if function.owner else "function"
    return _within(
        vm, kind, module, function, [args, keywords], lambda: calls.run_closure(vm, function, args, keywords)
    )


def _call_module(vm: Machine, module: Term, /, *args: Term, **keywords: Term) -> Term:
    def run() -> Term:
        if is_module(module) and "_hooks" in module.attributes:
            return calls.method(vm, module, "_call_with_hooks", args, keywords)
        return calls.call(vm, forward, list(args), keywords)

    forward = objects.get(vm, module, "forward")
    if vm.trace is None or module not in vm.trace.tree.paths or (module is vm.trace.module and vm.trace.call is None):
        return run()
    function = forward.function if type(forward) is Bound else forward
    return _within(vm, "module", module, function, [args, keywords], run)


def _call_member(vm: Machine, member: Term, /, *args: Term, **keywords: Term) -> Term:
    """No line of the user's calls a member of a Sequential, so its boxes lead to the line that made it."""
    outer = vm.user
    if outer is not None and is_module(member) and member.made_at is not None:
        vm.user = Frame({}, None, outer.file, member.made_at.source, _at(member.made_at))
    try:
        return calls.call(vm, member, list(args), keywords)
    finally:
        vm.user = outer


def _at(span: Span) -> ast.stmt:
    return ast.Pass(lineno=0, col_offset=span.start, end_col_offset=span.end)


def children(module: Object) -> list[tuple[str, Object]]:
    return [(name, value) for name, value in module.attributes.items() if is_module(value)]


def _children(vm: Machine, module: Term) -> dict[str, Term]:
    """A layer from a package that is not read keeps its place in a container."""
    attributes = module.attributes if type(module) is Object else {}
    vm.spend(len(attributes) // 4)
    is_container = type(module) is Object and any([cls.name == "_Container" for cls in module.cls.mro])
    return vm.new(
        {
            name: value
            for name, value in attributes.items()
            if is_module(value) or (is_container and (type(value) is Opaque or (value is None and name.isdigit())))
        }
    )


def _descendants(vm: Machine, root: Term) -> list[tuple[str, Object]]:
    found: dict[Object, str] = {}
    pending = [("", root)] if is_module(root) else []
    while pending:
        path, module = pending.pop()
        if module not in found:
            vm.spend(1 + len(module.attributes) // 4 + len(path) // 8)
            found[module] = path
            pending += [(f"{path}.{name}".lstrip("."), child) for name, child in reversed(children(module))]
    return vm.new([(path, module) for module, path in found.items()])


def _own_tensors(vm: Machine, module: Term, are_parameters: Term) -> list[tuple[str, Traced]]:
    attributes = module.attributes if type(module) is Object else {}
    vm.spend(len(attributes) // 4)
    buffers = buffers_of(attributes)
    held = [(name, value) for name, value in attributes.items() if is_tensor(value)]
    return vm.new(
        [(n, v) for n, v in held if (v.is_parameter if are_parameters else n in buffers and not v.is_parameter)]
    )


def buffers_of(attributes: dict[str, Term]) -> dict[str, Term]:
    """Each name, with whether it is saved."""
    buffers = attributes.get("_buffer_names")
    return buffers if type(buffers) is dict else {}


def _add_weights(vm: Machine, module: Term, layer: str, settings: dict[str, Term], dtype: Term) -> None:
    """Gives a layer the tensors that `nn/layers.py` lists for it."""
    plain = {name: _setting(vm, name, value) for name, value in settings.items()}
    vm.spend(20 * max(0, plain["num_layers"]) if type(plain.get("num_layers")) is int else 0)
    for weight in vm.host(LAYERS[layer].weights, plain):
        if not all([type(size) is int and 0 <= size < 1 << 48 for size in weight.shape]):
            raise vm.error("TypeError", f"{layer} cannot have a {weight.name} of shape {list(weight.shape)}")
        info = AbstractTensor(weight.dtype or getattr(dtype, "name", "float32"), weight.shape)
        is_parameter = weight.role == "parameter"
        tensor = Traced(t.TENSOR, None, info, is_parameter, is_parameter)
        vm.spend(10)
        if not is_parameter:
            calls.method(vm, module, "register_buffer", weight.name, tensor)
        elif "." not in weight.name:
            objects.store(vm, module, weight.name, tensor)


def _setting(vm: Machine, name: str, value: Term, depth: int = 0) -> Term:
    if type(value) in (list, tuple) and not depth:
        return tuple([_setting(vm, name, item, 1) for item in value])
    if type(value) in (Traced, Opaque) and name not in ("eps", "momentum", "dropout"):
        return containers.integer(vm, value)
    return value if type(value) in (int, bool, float) or value is None else bool(value)


def _computed(vm: Machine, function: Term) -> Descriptor:
    return Descriptor("computed", function)


PRIMITIVES: Final[dict[str, Callable[..., Term]]] = {
    "__invoke__": _call_module,
    "_call_member": _call_member,
    "_computed": _computed,
    "_children": _children,
    "_descendants": _descendants,
    "_own_tensors": _own_tensors,
    "_add_weights": _add_weights,
}
