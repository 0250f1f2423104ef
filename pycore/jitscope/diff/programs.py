"""Evaluates the functions of two models alike, so that their residual graphs can be compared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from jitscope.analysis.cost import Flops
from jitscope.diagnostics import Error
from jitscope.ir.describe import describe
from jitscope.model.inputs import format_input, recorded_inputs
from jitscope.model.lookup import find_function
from jitscope.partial_eval.evaluate import evaluate

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation


class Program(NamedTuple):
    """One function in both models."""

    name: str
    old: Evaluation
    new: Evaluation
    across_forms: bool
    """They are not both scripted, both traced, both exported or both read from source."""


class Interface(NamedTuple):
    signature: str
    inputs: list[str]
    """What the FLOPs were counted for."""
    flops: int | None
    """None if some are not known."""


class Programs:
    def __init__(self, old: Model, new: Model, function: str | None, inputs: Sequence[str] | None) -> None:
        self._models = old, new
        self.compared: list[Program] = []
        """The main function comes first."""
        self.added: list[str] = []
        self.removed: list[str] = []
        """Public methods of the root, or functions of a source text, that only one side has."""
        self.warnings: list[str] = []
        entries = [find_function(model, function).function for model in (old, new)]
        if function is None and old.root is None and new.root is None:
            # Which function of a text comes first is chance, so one that both have is taken.
            before, after = _public(old), _public(new)
            shared = [[before[name], each] for name, each in after.items() if name in before]
            entries = next((pair for pair in shared if pair[1] is entries[1]), shared[0] if shared else entries)
        try:
            self._add(entries[1].name, entries[0], entries[1], inputs)
        except Error as error:
            if function is not None or inputs is not None:
                raise
            self.warnings.append(f"the code is not compared: {error}")
            return
        if function is None:
            self._add_others(entries)

    def _add_others(self, entries: list[Function]) -> None:
        main = self.compared[0]
        old, new = [_public(model) for model in self._models]
        if not main.across_forms:
            self.added = [name for name in new if name not in old and new[name] is not entries[1]]
            self.removed = [name for name in old if name not in new and old[name] is not entries[0]]
        others = [name for name in new if name in old and new[name] is not entries[1]]
        calls = {node.call for node in main.new.graph.walk() if node.call is not None} if others else set()
        reached = {each.function for call in calls for each in call.chain()}
        for name in others:
            if new[name] not in reached:
                try:
                    self._add(name, old[name], new[name], None)
                except Error as error:
                    self.warnings.append(f"{name} is not compared: {error}")

    def _add(self, name: str, old: Function, new: Function, inputs: Sequence[str] | None) -> None:
        sides = list(zip(self._models, (old, new), strict=True))
        recorded = [_recorded(*side) for side in sides]
        # Two scripts are compared for any inputs. A trace or an export is true of its own, which both then get.
        choices = [inputs] if inputs is not None else [texts for texts in recorded[::-1] if texts]
        pair = next(
            (pair for texts in choices if (pair := _evaluate_both(sides, recorded, texts, inputs is None))), None
        )
        before, after = pair or [evaluate(*side) for side in sides]
        traced = [bool(texts) or run.is_traced for texts, run in zip(recorded, (before, after), strict=True)]
        across_forms = traced[0] != traced[1] or type(self._models[0]) is not type(self._models[1])
        if not choices and traced[0] != traced[1] and (example := _inferred(*sides[traced.index(True)])):
            before, after = _evaluate_both(sides, recorded, example, may_fail=True) or (before, after)
        self.compared.append(Program(name, before, after, across_forms))
        for label, evaluation in (("old", before), ("new", after)):
            if not evaluation.graph.outputs:
                reason = evaluation.failure.message if evaluation.failure else " ".join(evaluation.warnings[-1:])
                self.warnings.append(f"{name} of the {label} model is compared only up to where it stops: {reason}")


def _evaluate_both(
    sides: list[tuple[Model, Function]], recorded: list[list[str]], texts: Sequence[str], may_fail: bool
) -> list[Evaluation] | None:
    found = []
    for (model, function), own in zip(sides, recorded, strict=True):
        try:
            found.append(evaluate(model, function, None if own and own == texts else texts))
            if found[-1].failure is not None:
                raise Error(str(found[-1].failure))
        except Error:
            if may_fail:
                return None
            raise
    return found


def _recorded(model: Model, function: Function) -> list[str]:
    return [format_input(value) for value in recorded_inputs(model, function) or []]


def _inferred(model: Model, function: Function) -> list[str] | None:
    from jitscope.analysis.signature import infer_signature

    return infer_signature(model, function).example


def _public(model: Model) -> dict[str, Function]:
    functions = model.functions.values() if model.root is None else model.root.type.members.methods.values()
    named = {f"{f.owner.short_name}.{f.name}" if f.owner and not model.root else f.name: f for f in functions}
    return {name: function for name, function in named.items() if not function.name.startswith("_")}


def interface(model: Model, evaluation: Evaluation) -> Interface:
    """For the inputs that the function was evaluated with, or else for those that its code and weights ask for."""
    if evaluation.input_source == "none":
        from jitscope.analysis.signature import infer_signature

        signature = infer_signature(model, evaluation.function)
        if signature.usual is not None:
            return Interface(str(signature), signature.usual.example, signature.usual.example_flops)
    inputs = [describe(value.known, value.type) for value in evaluation.parameters]
    declared = ", ".join([f"{value.name}: {text}" for value, text in zip(evaluation.parameters, inputs, strict=True)])
    outputs = evaluation.graph.outputs
    result = describe(evaluation.result, outputs[0].type) if outputs else "?"
    flops = Flops(evaluation)
    return Interface(f"{evaluation.function.name}({declared}) -> {result}", inputs, None if flops.gaps else flops.total)
