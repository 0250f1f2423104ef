"""Calls, hooks and forks. Each is inlined, and its nodes remember the call that they lie in."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Final

from jitscope.diagnostics import Error
from jitscope.ir import types
from jitscope.ir.graph import Call, Value
from jitscope.ir.types import ClassType
from jitscope.partial_eval.domain.values import Container, Dynamic, SavedObject, TensorValue, TupleValue, members
from jitscope.partial_eval.handlers.attributes import forget_state
from jitscope.partial_eval.handlers.branches import branch
from jitscope.partial_eval.handlers.modes import autocasting, enter_autocast, leave_autocast
from jitscope.partial_eval.inlined import formals
from jitscope.partial_eval.residual import ModuleCall

if TYPE_CHECKING:
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.function import Function
    from jitscope.ir.graph import CallKind, Graph, Node
    from jitscope.partial_eval.domain.values import Choice
    from jitscope.partial_eval.evaluator import Env, Evaluator, Handler

_WRAPPERS: Final = (
    "wrap_with_set_grad_enabled",
    "wrap_with_autocast",
    "invoke_subgraph",
    "hints_wrapper",
    "tag_activation_checkpoint",
)


def invoke(ev: Evaluator, site: Node | None, function: Function, args: list[Any], *, is_hook: bool = False) -> object:
    caller, graph = ev.residual.call, function.shared_graph
    receiver = args[0] if args and (is_hook or function.owner is not None) else None
    module = receiver.module if type(receiver) is SavedObject else None
    path = caller.path if module is None else module.path
    kind: CallKind
    if is_hook or path != caller.path:
        kind = "hook" if is_hook else "module"
    elif function.qualified_name.startswith("__torch__.torch."):
        kind = "helper"
    else:
        kind = "function" if function.owner is None else "method"
    call = Call(function, site, caller, kind, path)
    if kind != "helper":
        skipped = 0 if receiver is None else 1
        call.inputs = formals(ev, graph.inputs[skipped:], args[skipped:])
    result, results = _run_call(ev, call, graph, args)
    if kind == "module":
        ev.residual.log.calls.append(ModuleCall(path, function.name, results, True))
        call.outputs = _sources_in(ev, result) if results else ()
    return result


def _run_call(ev: Evaluator, call: Call, graph: Graph, args: list[Any]) -> tuple[object, list[AbstractTensor]]:
    caller, ev.residual.call = ev.residual.call, call
    try:
        result = _gather(graph, ev.run(graph, dict(zip(graph.inputs, args, strict=False))))
    finally:
        ev.residual.call = caller
    call.results = results = [] if call.kind == "helper" else ev.know.tensors_in(result, [])
    return result, results


def _sources_in(ev: Evaluator, result: object) -> list[Value]:
    found: list[object] = []
    pending = [result]
    while pending:
        ev.heap.spend(1)
        value = pending.pop()
        if isinstance(value, TensorValue | Container):
            found.append(value.state.source)
            pending += members(value.state.items) if value.state.source is None else ()
        elif isinstance(value, TupleValue):
            pending += value.items
    return [source for source in found if isinstance(source, Value)]


def _gather(graph: Graph, results: list[object]) -> object:
    return results[0] if len(results) == 1 else TupleValue(types.tuple_of([v.type for v in graph.outputs]), results)


def run_entry(ev: Evaluator, function: Function, args: list[Any]) -> object:
    """Evaluates the function that was asked for. A module's `forward` runs between its hooks, as when it is called."""
    graph = function.shared_graph
    owner = args[0] if args and isinstance(args[0], SavedObject) and function.name == "forward" else None
    declared = owner.instance.type.members if owner else None
    given = types.tuple_of([value.type for value in graph.inputs[1:]]) if declared else types.ANY
    for hook in declared.pre_hooks if declared else ():
        changed = invoke(ev, None, hook, [owner, TupleValue(given, args[1:])], is_hook=True)
        if isinstance(changed, TupleValue) and (len(args) != 2 or hook.schema.result_type is given):
            args = [owner, *changed.items]
        elif changed is not None:
            args = [owner, changed]
    result = _gather(graph, ev.run(graph, dict(zip(graph.inputs, args, strict=False))))
    for hook in declared.hooks if declared else ():
        changed = invoke(ev, None, hook, [owner, TupleValue(given, args[1:]), result], is_hook=True)
        result = result if changed is None else changed
    return result


def call(
    ev: Evaluator, node: Node, env: Env, function: Function | None, args: list[Any], *, is_hook: bool = False
) -> None:
    name = function.qualified_name.removeprefix("__torch__.") if function else node.attributes.get("name", "?")
    if function is None:
        ev.warn(
            f"The method {name} of {node.inputs[0].type.text.removeprefix('__torch__.')} is not followed: "
            "its code is not in the file, or the object is chosen while the model runs."
        )
    elif _compiles(ev, function, name):
        result = invoke(ev, node, function, args, is_hook=is_hook)
        if node.outputs:
            env[node.outputs[0]] = result
        return
    ev.opaque(node, args, env, f"the call of {name}, which is not followed")
    if not (args and isinstance(args[0], Dynamic) and isinstance(args[0].type, ClassType) and args[0].type.is_native):
        forget_state(ev)


def _compiles(ev: Evaluator, function: Function, name: str) -> bool:
    try:
        _ = function.shared_graph
    except Error as error:
        ev.warn(f"{name} does not compile, so it is not followed: {str(error).splitlines()[0]}")
        return False
    return True


def _method_of(receiver: object, name: str) -> Function | None:
    type_ = receiver.instance.type if type(receiver) is SavedObject else getattr(receiver, "type", None)
    if not isinstance(type_, ClassType) or type_.kind != "Class" or type_.is_native:
        return None
    return type_.members.methods.get(name)


def call_method(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    receiver = args[0]
    if type(receiver) is Dynamic and receiver.choice is not None:
        _call_chosen(ev, node, env, receiver.choice, args[1:], 0)
    else:
        call(ev, node, env, _method_of(receiver, node.attributes["name"]), args)


def _call_chosen(ev: Evaluator, node: Node, env: Env, choice: Choice, args: list[object], position: int) -> None:
    """Calls a member of a module container whose index is not known, as a branch for each member."""
    key, member = choice.options[position]

    def call_member() -> list[object]:
        call(ev, node, env, _method_of(member, node.attributes["name"]), [member, *args])
        return [env[node.outputs[0]]]

    def call_another() -> list[object]:
        _call_chosen(ev, node, env, choice, args, position + 1)
        return [env[node.outputs[0]]]

    if position == len(choice.options) - 1:
        call_member()
        return
    keys = [key, key - len(choice.options)] if isinstance(key, int) else [key]
    inputs = [ev.residual.unpooled_constant(keys, types.list_of(choice.key.type)), choice.key.source]
    condition = Dynamic(types.BOOL, ev.residual.synthesize("aten::__contains__", inputs).add_output(types.BOOL))
    branch(ev, node, env, condition, (call_member, call_another))


def call_function(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs[1:]]
    function, is_hook = node.callee, False
    if function is not None and args and type(args[0]) is SavedObject and args[0].module is not None:
        declared = args[0].instance.type.members
        for hook in (*declared.pre_hooks, *declared.hooks):
            if hook.name == function.name:
                function, is_hook = hook, True
    call(ev, node, env, function, args, is_hook=is_hook)


def enter(ev: Evaluator, node: Node, env: Env) -> None:
    manager = env[node.inputs[0]]
    enter_autocast(ev, manager)
    call(ev, node, env, _method_of(manager, "__enter__"), [manager])


def leave(ev: Evaluator, node: Node, env: Env) -> None:
    manager = env[node.inputs[0]]
    leave_autocast(ev, manager)
    call(ev, node, env, _method_of(manager, "__exit__"), [manager, None, None, None])


def fork(ev: Evaluator, node: Node, env: Env) -> None:
    """A future is held as the value that it will have."""
    caller = ev.residual.call
    forked = Call(caller.function, node, caller, "fork", caller.path)
    env[node.outputs[0]], _ = _run_call(ev, forked, node.attributes["Subgraph"], [env[value] for value in node.inputs])


def run_wrapped(ev: Evaluator, node: Node, env: Env) -> None:
    """An operator of an exported program that runs its one block once, on its last inputs."""
    block = node.blocks[0] if len(node.blocks) == 1 else None
    if block is None or len(block.outputs) != len(node.outputs) or len(block.inputs) > len(node.inputs):
        ev.handlers.default(ev, node, env)
        return
    env.update(zip(reversed(block.inputs), [env[value] for value in reversed(node.inputs)], strict=False))
    settings = [env[value] for value in node.inputs[:3]]
    with autocasting(ev, *settings) if node.kind.endswith("autocast") and len(settings) == 3 else nullcontext():
        env.update(zip(node.outputs, ev.run(block, env), strict=True))


def same_value(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = env[node.inputs[0]]


HANDLERS: dict[str, Handler] = {
    "prim::CallMethod": call_method,
    "prim::CallFunction": call_function,
    "prim::Enter": enter,
    "prim::Exit": leave,
    "prim::fork": fork,
    "prim::awaitable": fork,
    "aten::wait": same_value,
    "prim::awaitable_wait": same_value,
    "prim::awaitable_nowait": same_value,
    **{f"higher_order::{name}": run_wrapped for name in _WRAPPERS},
}
