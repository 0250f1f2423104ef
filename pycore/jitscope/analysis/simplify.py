"""The way into the evaluator: picks the function and its `self`, binds the inputs, and collects the result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis import branches, calls, collections, loops, queries
from jitscope.analysis.evaluator import Evaluator, Handler, RaisedError
from jitscope.analysis.graph import Call, Failure, SimplifiedGraph, State, Step
from jitscope.analysis.heap import StoppedError
from jitscope.analysis.operands import Argument
from jitscope.analysis.prune import prune
from jitscope.diagnostics import Error, did_you_mean, shorten
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.function import Function
from jitscope.ir.schema import NO_DEFAULT
from jitscope.model.inputs import bind_inputs, parameters_of, recorded_inputs
from jitscope.model.modules import ModuleInfo, module_tree
from jitscope.nesting import deep_recursion

if TYPE_CHECKING:
    from jitscope.model.model import Model

_HANDLERS: Final[dict[str, Handler]] = {
    **queries.HANDLERS,
    **collections.HANDLERS,
    **branches.HANDLERS,
    **loops.HANDLERS,
    **calls.HANDLERS,
}
_CONFUSED: Final = (TypeError, AttributeError, LookupError, ValueError, ArithmeticError)
"""Nothing makes a file's saved values agree with the types that its code declares for them."""


def simplify(
    model: Model,
    function: Function | str | None = None,
    inputs: Sequence[str] | None = None,
    *,
    module: str | None = None,
) -> SimplifiedGraph:
    """Evaluates a function as far as the saved state and the inputs allow.

    Without `inputs`, those that the file recorded are used, if any; `[]` says that nothing is known. `module` is the
    path of the module that is `self`. Inputs that the model rejects give a graph with a `failure`.
    """
    with deep_recursion():
        return _evaluate(model, *find_function(model, function, module), inputs)


def _evaluate(
    model: Model, function: Function, owner: ModuleInfo | None, inputs: Sequence[str] | None
) -> SimplifiedGraph:
    ev = Evaluator(model, function, _HANDLERS, collections.operate)
    graph = SimplifiedGraph(function, owner)
    described = recorded_inputs(model, function) if inputs is None else bind_inputs(function, list(inputs))
    if described:
        graph.input_source = "recorded" if inputs is None else "given"
    ev.is_first_call = bool(described)
    ev.activation.path = owner.path if owner else ""
    args = _arguments(ev, graph, described or [])
    if hasattr(function, "specs"):
        _attach_recording(ev, graph, args)

    try:
        result = calls.run_entry(ev, function, args)
        graph.result = ev.operand(result)
        ev.tensors_in(result, graph.output_tensors)
    except RaisedError as raised:
        graph.failure = Failure(raised.message, raised.step)
        ev.lack("all that follows the failure")
    except (StoppedError, *_CONFUSED) as error:
        graph.result = None
        reason = f"it met a value that it did not expect ({type(error).__name__}: {shorten(str(error))})"
        reason = str(error) if isinstance(error, StoppedError) else reason
        ev.warn(f"Evaluation stopped early, because {reason}. The graph shows only what was reached.")
        ev.lack("all that was not reached")

    graph.steps = ev.log.steps
    prune(graph, ev.returned)
    graph.steps = _without_lone_helpers(graph.steps)
    graph.calls = ev.log.calls
    graph.guards = list({(guard.node, guard.path, guard.message): guard for guard in ev.log.guards}.values())
    _add_costs(ev, graph)
    _add_warnings(ev, graph)
    return graph


def find_function(
    model: Model, function: Function | str | None, path: str | None = None
) -> tuple[Function, ModuleInfo | None]:
    """The function that a name stands for, and the module that is its `self`."""
    tree = module_tree(model) if model.root is not None else None
    owner = None
    if path is not None:
        owner = tree.find(path) if tree else None
        if owner is None:
            paths = [module.path for module in tree.walk()] if tree else []
            raise Error(f"there is no module '{shorten(path)}'{did_you_mean(path, paths)}")
    if function is None:
        methods = _methods(owner)
        function = methods.get("forward") or next(iter(methods.values()), None) if path else model.entry
        if function is None:
            raise Error(f"'{path}' has no method" if path else f"this file ({model.format}) holds no graph")
    elif not isinstance(function, Function):
        function, owner = _find_by_name(model, function, owner or tree)
    if tree is not None and (owner is None or owner.instance is None or owner.instance.type is not function.owner):
        owner = next((m for m in tree.walk() if m.instance is not None and m.instance.type is function.owner), None)
    if tree is not None and owner is not None and owner.same_as is not None:
        owner = tree.find(owner.same_as)
    return function, owner


def _methods(module: ModuleInfo | None) -> dict[str, Function]:
    return module.instance.type.members.methods if module and module.instance else {}


def _find_by_name(model: Model, name: str, tree: ModuleInfo | None) -> tuple[Function, ModuleInfo | None]:
    if name in _methods(tree):
        return _methods(tree)[name], tree
    for key in (name, f"__torch__.{name}"):
        if key in model.functions:
            return model.functions[key], tree
    path, _, method = name.rpartition(".")
    for module_path, method_name in ((path, method), (name, "forward")):
        owner = tree.find(module_path) if tree else None
        if method_name in _methods(owner):
            return _methods(owner)[method_name], owner
    matches = [key for key in model.functions if key.endswith(f".{name}")]
    if len(matches) == 1:
        return model.functions[matches[0]], None
    if matches:
        raise Error(f"'{name}' could be {shorten(' or '.join(matches), 400)}")
    raise Error(f"there is no function '{shorten(name)}'{did_you_mean(name, [*_methods(tree), *model.functions])}")


def _arguments(ev: Evaluator, graph: SimplifiedGraph, described: list[object]) -> list[Any]:
    function, owner = graph.function, graph.module
    parameters = parameters_of(function)
    args: list[Any] = []
    if len(parameters) < len(function.schema.arguments):
        if owner is not None and owner.instance is not None:
            args.append(ev.saved.object(owner.instance, owner.path))
        else:
            parameters = function.schema.arguments
            described = [UNKNOWN, *described] if described else []
    for index, parameter in enumerate(parameters):
        if described and index >= len(described) and parameter.default is not NO_DEFAULT:
            args.append(ev.saved.load(parameter.default, parameter.type, "", "constant"))
        else:
            given = described[index] if index < len(described) else UNKNOWN
            args.append(ev.saved.given(given, parameter.type, parameter.name))
        graph.inputs.append(Argument(parameter.name, ev.operand(args[-1])))
    return args


def _attach_recording(ev: Evaluator, graph: SimplifiedGraph, args: list[Any]) -> None:
    from jitscope.analysis.recorded import Recording
    from jitscope.readers.exported.function import ExportedFunction

    if isinstance(graph.function, ExportedFunction):
        ev.recording = Recording(graph.function, ev.saved.tree, graph.input_source == "recorded")
        graph.symbolic = ev.recording.symbolic
        for value, declared in zip(args, graph.function.graph.inputs, strict=False):
            ev.recording.annotate(value, declared)


def _without_lone_helpers(steps: list[Step]) -> list[Step]:
    """Opens each helper that is all that its caller does, as `_forward_impl` often is."""
    pending = [steps]
    while pending:
        body = pending.pop()
        while len(body) == 1 and isinstance(only := body[0], Call) and _is_helper(only):
            body[:] = only.steps
        for step in body:
            pending.extend(step.bodies())
    return steps


def _is_helper(call: Call) -> bool:
    return call.kind == "method" and call.callee is not None and call.callee.name.startswith("_")


def _add_costs(ev: Evaluator, graph: SimplifiedGraph) -> None:
    own: Counter[str] = Counter()
    for cost in ev.log.costs:
        own[cost.path] += cost.flops
    lacking = {cost.path for cost in ev.log.costs if cost.gap}
    for path, flops in own.items():
        enclosing = path
        while True:
            graph.flops_by_module[enclosing] = graph.flops_by_module.get(enclosing, 0) + flops
            if path in lacking:
                graph.incomplete_modules.add(enclosing)
            if not enclosing:
                break
            enclosing = enclosing.rpartition(".")[0]
    graph.flops = graph.flops_by_module.get("", 0)
    graph.flops_gaps = list(dict.fromkeys([cost.gap for cost in ev.log.costs if cost.gap]))


def _add_warnings(ev: Evaluator, graph: SimplifiedGraph) -> None:
    graph.warnings = list(ev.warnings)
    if ev.missing_rules and not (ev.recording and ev.recording.has_recorded_inputs):
        graph.warnings.append(f"No shape rule covers {', '.join(ev.missing_rules)}, so the results are unknown.")
    if ev.saved.slots and graph.input_source != "none":
        names = dict.fromkeys([step.name for step in graph.walk() if isinstance(step, State) and step.value is None])
        if names:
            listed = shorten(", ".join(names), 200)
            graph.warnings.append(
                f"Shapes and FLOPs are those of the first call after loading: the model changes {listed}."
            )
