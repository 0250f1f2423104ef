"""The way into the evaluator: binds the inputs, runs the function, and collects the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error, shorten
from jitscope.faults import own_fault
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.graph import Call, Graph, SavedItem
from jitscope.ir.schema import NO_DEFAULT
from jitscope.model.inputs import bind_inputs, parameters_of, recorded_inputs, symbol_names
from jitscope.model.lookup import Target, find_function
from jitscope.model.modules import dotted, module_tree
from jitscope.nesting import deep_recursion
from jitscope.partial_eval.domain.heap import StoppedError
from jitscope.partial_eval.evaluation import Evaluation, Failure
from jitscope.partial_eval.evaluator import Evaluator, RaisedError
from jitscope.partial_eval.guards import check_inputs
from jitscope.partial_eval.handlers.calls import run_entry
from jitscope.partial_eval.handlers.dispatch import HANDLERS
from jitscope.partial_eval.liveness import eliminate_dead_code
from jitscope.partial_eval.residual import awaited
from jitscope.sizes import Context

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model


def evaluate(model: Model, function: Function | str | None = None, inputs: Sequence[str] | None = None) -> Evaluation:
    """Evaluates a function as far as the saved state and the inputs allow.

    Without `inputs`, those that the file recorded are used, if any; `[]` says that nothing is known. Inputs that the
    model rejects give an evaluation with a `failure`.
    """
    target = find_function(model, function)
    if inputs is None:
        return evaluate_with(model, target, recorded_inputs(model, target.function) or [], are_recorded=True)
    texts = [inputs] if isinstance(inputs, str) else list(inputs)
    if not all([isinstance(text, str) for text in texts]):
        raise Error("each input is described by a text, such as 'float32[1,3,224,224]' or '16000'")
    return evaluate_with(model, target, bind_inputs(target.function, texts))


def evaluate_with(
    model: Model,
    target: Target,
    described: Sequence[object],
    *,
    are_recorded: bool = False,
    sizes: Context | None = None,
) -> Evaluation:
    """`described` has what is known of each argument, as `parse_input` gives it."""
    function, module = target.function.specialized(described), target.module
    _ = function.shared_graph  # Code that does not compile is an error, not an evaluation that stopped.
    graph = Graph(is_evaluated=True)
    evaluation = Evaluation(
        function,
        module,
        module_tree(model) if model.root else None,
        graph,
        "none" if not described else "recorded" if are_recorded else "given",
    )
    root = Call(function, None, None, "module", module.path if module else "")
    evaluation.sizes = sizes or Context(symbol_names(described))
    ev = Evaluator(model, root, HANDLERS, evaluation.sizes, is_first_call=bool(described))
    with deep_recursion():
        _run(ev, evaluation, described)
    graph.nodes = ev.residual.prologue.nodes + ev.residual.log.nodes
    eliminate_dead_code(graph)
    evaluation.calls, evaluation.costs = ev.residual.log.calls, ev.residual.log.costs
    evaluation.work = ev.heap.work
    evaluation.warnings = _warnings(ev, evaluation)
    return evaluation


def _run(ev: Evaluator, evaluation: Evaluation, described: Sequence[object]) -> None:
    try:
        args = _arguments(ev, evaluation, described)
        if described and evaluation.function.has_recorded_shapes:
            check_inputs(ev, evaluation)
        result = run_entry(ev, evaluation.function, args)
        ev.know.tensors_in(result, evaluation.output_tensors)
        evaluation.result = ev.know.known(result).value
        evaluation.graph.outputs = [ev.materialize.operand(result)]
    except RaisedError as raised:
        evaluation.failure = Failure(raised.message, raised.node)
        ev.residual.lack("all that follows the failure")
    except Error:
        raise
    except Exception as error:
        if isinstance(error, StoppedError):
            ev.warn(f"Evaluation stopped early, because {error}. The graph shows only what was reached.")
        else:
            ev.warn(own_fault(error, "Evaluation stopped early, so the graph shows only what was reached"))
        ev.residual.lack("all that was not reached")


def _arguments(ev: Evaluator, evaluation: Evaluation, described: Sequence[object]) -> list[object]:
    function, module, graph = evaluation.function, evaluation.module, evaluation.graph
    parameters = parameters_of(function)
    args: list[object] = []
    if len(parameters) < len(function.schema.arguments):
        if module is not None and module.instance is not None:
            owner = ev.saved.saved_object(module.instance, module.path, "")
            owner.source = ev.materialize.self_value = graph.add_input(module.instance.type, "self")
            owner.source.saved = SavedItem(module.path, "object", module.instance)
            args.append(owner)
        else:
            parameters = function.schema.arguments
            described = [UNKNOWN, *described] if described else []
    for index, parameter in enumerate(parameters):
        source = graph.add_input(awaited(parameter.type), parameter.name)
        if described and index >= len(described) and parameter.default is not NO_DEFAULT:
            args.append(ev.saved.constant(parameter.default, parameter.type))
            source.known = ev.know.known(args[-1]).value
        else:
            args.append(ev.saved.given(described[index] if index < len(described) else UNKNOWN, source))
    return args


def _warnings(ev: Evaluator, evaluation: Evaluation) -> list[str]:
    warnings = [*evaluation.function.assumptions, *ev.notes.warnings]
    if ev.notes.missing_rules and ev.inlined.recorded_sizes is None:
        warnings.append(f"No shape rule covers {', '.join(ev.notes.missing_rules)}, so the results are unknown.")
    if ev.saved.slots and evaluation.input_source != "none":
        path = evaluation.module.path if evaluation.module else ""
        reads = [node for node in evaluation.graph.walk() if node.kind == "prim::GetAttr" and node.is_state_access]
        if reads:
            listed = shorten(", ".join(dict.fromkeys([dotted(path, node.attributes["name"]) for node in reads])), 200)
            warnings.append(f"Shapes and FLOPs are those of the first call after loading: the model changes {listed}.")
    return warnings
