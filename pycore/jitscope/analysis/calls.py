"""Calls, hooks, forks, and the attributes of modules and objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.branches import branch
from jitscope.analysis.collections import edit
from jitscope.analysis.evaluator import Env, Evaluator, Handler
from jitscope.analysis.facts import lose
from jitscope.analysis.graph import Activation, Call, ModuleCall, State
from jitscope.analysis.heap import is_static
from jitscope.analysis.operands import Argument, Constant, Expression
from jitscope.analysis.values import Container, Contents, Dynamic, Record, Saved, Slot
from jitscope.diagnostics import Error
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.types import ClassType
from jitscope.model.modules import dotted

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph, Node

_MOST_CHOICES: Final = 64
_WRAPPERS: Final = (
    "wrap_with_set_grad_enabled",
    "wrap_with_autocast",
    "invoke_subgraph",
    "hints_wrapper",
    "tag_activation_checkpoint",
)


def invoke(ev: Evaluator, node: Node | None, function: Function, graph: Graph, args: list[Any], kind: str = "") -> Any:
    """Evaluates a call. Its steps become a group, unless the function is a mere helper."""
    caller = ev.activation
    receiver = args[0] if args and (kind == "hook" or function.owner is not None) else None
    module = receiver.module if type(receiver) is Saved else None
    path = caller.path if module is None else module.path
    if not kind:
        if module is not None and path != caller.path:
            kind = "module"
        elif not function.qualified_name.startswith("__torch__.torch."):
            kind = "function" if function.owner is None else "method"
    env = dict(zip(graph.inputs, args, strict=False))
    log, steps = ev.log, ev.log.steps
    group = None
    if kind:
        group = Call(node, caller, kind, function, module)
        skipped = 0 if receiver is None else 1
        names = [value.name for value in graph.inputs[skipped:]]
        group.inputs = [Argument(name, ev.operand(arg)) for name, arg in zip(names, args[skipped:], strict=False)]
        steps.append(group)
        log.steps = group.steps
    ev.activation = Activation(function, path, node, caller)
    try:
        results = ev.run(graph, env)
    finally:
        ev.activation, log.steps = caller, steps
    result = gather(graph, results)
    if group is not None:
        ev.tensors_in(result, group.results)
        if not group.steps:
            steps.pop()
        if kind == "module":
            log.calls.append(ModuleCall(path, function.name, group.results, True))
            if group.results:
                ev.returned[group] = ev.operand(result)
    return result


def gather(graph: Graph, results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else Record(types.tuple_of([v.type for v in graph.outputs]), results)


def run_entry(ev: Evaluator, function: Function, args: list[Any]) -> Any:
    """Evaluates the function that was asked for. A module's `forward` runs between its hooks, as when it is called."""
    graph = function.shared_graph
    owner = args[0] if args and isinstance(args[0], Saved) and function.name == "forward" else None
    members = owner.instance.type.members if owner else None
    given = types.tuple_of([value.type for value in graph.inputs[1:]]) if members else types.ANY
    for hook in members.pre_hooks if members else ():
        changed = invoke(ev, None, hook, hook.shared_graph, [owner, Record(given, args[1:])], "hook")
        if changed is not None:
            is_whole = isinstance(changed, Record) and (len(args) != 2 or hook.schema.result_type is given)
            args = [owner, *(changed.items if is_whole else [changed])]
    result = gather(graph, ev.run(graph, dict(zip(graph.inputs, args, strict=False))))
    for hook in members.hooks if members else ():
        changed = invoke(ev, None, hook, hook.shared_graph, [owner, Record(given, args[1:]), result], "hook")
        result = result if changed is None else changed
    return result


def call(ev: Evaluator, node: Node, env: Env, function: Function | None, args: list[Any], kind: str = "") -> None:
    name = function.qualified_name.removeprefix("__torch__.") if function else node.attributes.get("name", "?")
    try:
        graph = None if function is None else function.shared_graph
    except Error as error:
        graph = None
        ev.warn(f"{name} does not compile, so it is not followed: {str(error).splitlines()[0]}")
    if function is not None and graph is not None:
        result = invoke(ev, node, function, graph, args, kind)
        if node.outputs:
            env[node.outputs[0]] = result
        return
    if function is None:
        ev.warn(
            f"The method {name} of {node.inputs[0].type.text.removeprefix('__torch__.')} is not followed: "
            "its code is not in the file, or the object is chosen while the model runs."
        )
    ev.opaque(node, args, env, f"the call of {name}, which is not followed")
    if not (args and isinstance(args[0], Dynamic) and isinstance(args[0].type, ClassType) and args[0].type.is_native):
        _forget_state(ev)


def _forget_state(ev: Evaluator) -> None:
    ev.saved.is_forgotten = True
    for slot in ev.saved.slots:
        lose(ev.change(slot).fact)
        ev.write(slot, (UNKNOWN, False))


def _method_of(receiver: Any, name: str) -> Function | None:
    type_ = receiver.instance.type if type(receiver) is Saved else getattr(receiver, "type", None)
    if not isinstance(type_, ClassType) or type_.kind != "Class" or type_.is_native:
        return None
    return type_.members.methods.get(name)


def call_method(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    receiver = args[0]
    if type(receiver) is Dynamic and receiver.choice is not None:
        _call_chosen(ev, node, env, args, 0)
    else:
        call(ev, node, env, _method_of(receiver, node.attributes["name"]), args)


def _call_chosen(ev: Evaluator, node: Node, env: Env, args: list[Any], position: int) -> None:
    """Calls a member of a module container whose index is not known, as a branch for each member."""
    index, options = args[0].choice
    key, member = options[position]

    def call_member() -> list[Any]:
        call(ev, node, env, _method_of(member, node.attributes["name"]), [member, *args[1:]])
        return [env[node.outputs[0]]]

    def call_another() -> list[Any]:
        _call_chosen(ev, node, env, args, position + 1)
        return [env[node.outputs[0]]]

    if position == len(options) - 1:
        call_member()
        return
    keys = Constant([key, key - len(options)] if isinstance(key, int) else [key])
    condition = Dynamic(types.BOOL, Expression("aten::__contains__", None, [keys, index], 1))
    branch(ev, node, env, condition, (call_member, call_another))


def call_function(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs[1:]]
    function, kind = node.callee, ""
    if function is not None and args and type(args[0]) is Saved and args[0].module is not None:
        members = args[0].instance.type.members
        for hook in (*members.pre_hooks, *members.hooks):
            if hook.name == function.name:
                function, kind = hook, "hook"
    call(ev, node, env, function, args, kind)


def enter(ev: Evaluator, node: Node, env: Env) -> None:
    manager = env[node.inputs[0]]
    call(ev, node, env, _method_of(manager, "__enter__"), [manager])


def leave(ev: Evaluator, node: Node, env: Env) -> None:
    manager = env[node.inputs[0]]
    call(ev, node, env, _method_of(manager, "__exit__"), [manager, None, None, None])


def fork(ev: Evaluator, node: Node, env: Env) -> None:
    """A future is held as the value that it will have."""
    graph: Graph = node.attributes["Subgraph"]
    group = Call(node, ev.activation, "fork", None, None)
    log, steps = ev.log, ev.log.steps
    steps.append(group)
    log.steps = group.steps
    try:
        results = ev.run(graph, {inner: env[outer] for inner, outer in zip(graph.inputs, node.inputs, strict=True)})
    finally:
        log.steps = steps
    env[node.outputs[0]] = result = gather(graph, results)
    ev.tensors_in(result, group.results)
    if not group.steps:
        steps.pop()


def run_wrapped(ev: Evaluator, node: Node, env: Env) -> None:
    """An operator of an exported program that runs its one block once, on its last inputs."""
    block = node.blocks[0] if len(node.blocks) == 1 else None
    # Autocast changes dtypes in ways that only the recorded shapes tell.
    is_casting = node.kind.endswith("autocast") and [env[value] for value in node.inputs[2:3]] != [False]
    is_opaque = is_casting and not (ev.recording and ev.recording.has_recorded_inputs)
    if block is None or is_opaque or len(block.outputs) != len(node.outputs) or len(block.inputs) > len(node.inputs):
        ev.default(ev, node, env)
        return
    env.update(zip(reversed(block.inputs), [env[value] for value in reversed(node.inputs)], strict=False))
    env.update(zip(node.outputs, ev.run(block, env), strict=True))


def same_value(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = env[node.inputs[0]]


def get_attribute(ev: Evaluator, node: Node, env: Env) -> None:
    owner, output, name = env[node.inputs[0]], node.outputs[0], node.attributes["name"]
    if type(owner) is Saved:
        value = ev.saved.attribute(owner, name, output.type)
        env[output] = _read(ev, node, value, dotted(owner.path, name)) if type(value) is Slot else value
        return
    fact: object = UNKNOWN
    if type(owner) is Container:
        items, _, source = ev.contents(owner)
        if items is not None and name in items:
            if source is None:
                env[output] = items[name]
                return
            fact = ev.item_fact(owner, items[name])
    env[output] = fact if is_static(fact) else ev.output(ev.emit(node, [owner, name]), output, fact)


def _read(ev: Evaluator, node: Node, slot: Slot, name: str) -> object:
    content, is_value = slot.state
    if is_value or is_static(content):
        return content
    latest = ev.reads.get(slot)
    if latest is None or latest[0] is not slot.state or not latest[1].is_open:
        step = State(node, ev.activation, name, None)
        ev.log.steps.append(step)
        latest = ev.reads[slot] = (slot.state, ev.log, ev.output(step, node.outputs[0], content))
    return latest[2]


def set_attribute(ev: Evaluator, node: Node, env: Env) -> None:
    owner, value, name = env[node.inputs[0]], env[node.inputs[1]], node.attributes["name"]
    if type(owner) is Saved:
        slot = ev.saved.slot(owner, name, node.inputs[1].type)
        ev.log.steps.append(State(node, ev.activation, dotted(owner.path, name), ev.operand(value)))
        ev.fact(value, is_stored=True)
        ev.write(slot, (value, True))
    elif type(owner) is Container:
        edit(ev, node, [owner, name, value], "aten::_set_item")
    else:
        ev.emit(node, [owner, name, value], has_effect=True)
        lose(ev.fact(value, is_stored=True))
        _forget_state(ev)


def create_object(ev: Evaluator, node: Node, env: Env) -> None:
    output = node.outputs[0]
    if isinstance(output.type, ClassType) and output.type.is_native:
        env[output] = ev.output(ev.emit(node, []), output)
    else:
        env[output] = Container("object", output.type, Contents({}, UNKNOWN, None), ev.time)


def index_modules(ev: Evaluator, node: Node, env: Env) -> None:
    container, key, output = env[node.inputs[0]], env[node.inputs[1]], node.outputs[0]
    if type(container) is not Saved or container.module is None:
        env[output] = ev.output(ev.emit(node, [container, key]), output)
        return
    names = [child.name for child in container.module.children]
    keys: list[Any] = names if node.inputs[1].type is types.STR else list(range(len(names)))
    if type(key) is not Dynamic:
        key = key + len(names) if type(key) is int and key < 0 else key
        if key not in keys:
            raise ev.reject(node, [container, key], f"asks for module {key!r}, which {container.path} does not have")
        env[output] = ev.saved.attribute(container, names[keys.index(key)], output.type)
        return
    chosen = env[output] = Dynamic(output.type, ev.source(node, [container, key]))
    if 0 < len(names) <= _MOST_CHOICES:
        options = [ev.saved.attribute(container, name, output.type) for name in names]
        chosen.choice = (ev.operand(key), list(zip(keys, options, strict=True)))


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
    "prim::GetAttr": get_attribute,
    "prim::SetAttr": set_attribute,
    "prim::CreateObject": create_object,
    "prim::ModuleContainerIndex": index_modules,
    **{f"higher_order::{name}": run_wrapped for name in _WRAPPERS},
}
