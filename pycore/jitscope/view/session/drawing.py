"""One function of a model, drawn one way: simplified or exact, for certain inputs."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from jitscope.analysis.cost import Flops
from jitscope.analysis.memory import Memory
from jitscope.diagnostics import Error
from jitscope.model.inputs import bind_inputs, input_fields, parameters_of, recorded_inputs, symbol_names
from jitscope.model.lookup import find_function
from jitscope.model.modules import FROZEN_NOTE, ModuleInfo, is_frozen, module_tree
from jitscope.partial_eval.evaluate import evaluate
from jitscope.view.graph.picture import Picture
from jitscope.view.graph.terms import term_text
from jitscope.view.inspector.memory import describe_memory
from jitscope.view.inspector.places import Places, failure_json

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation
    from jitscope.view.graph.boxes import Box
    from jitscope.view.protocol.session import Costs, Drawing, ModuleRow, Parameter, Rejection, ViewKey


def label_of(function: Function) -> str:
    return f"{function.owner.short_name}.{function.name}" if function.owner else function.name


class View:
    _has_memory = False

    def __init__(self, model: Model, key: ViewKey, inputs: list[str] | None) -> None:
        """`inputs` are the key's own, or else inferred ones."""
        if inputs and find_function(model, key["function"]).function is model.entry:
            model = model.after_first_call(inputs)
        self.model = model
        self.function, self._module = find_function(model, key["function"])
        self.key = key
        self.tree = module_tree(model)
        self.error: Error | None = None
        """Why the function cannot be drawn."""
        self._given = self._inputs = inputs
        self._rejection: Rejection | None = None
        self.picture = self._draw()

    @cached_property
    def modules(self) -> dict[str, ModuleInfo]:
        return {module.path: module for module in self.tree.walk()} if self.tree else {}

    @cached_property
    def places(self) -> Places:
        return Places(self.function, self.picture)

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """The evaluated function. The exact picture does without it, and only its costs ask."""
        try:
            return evaluate(self.model, self.key["function"], self._inputs)
        except Error as error:
            if not self.key["exact"]:
                self.error = error
            return None

    @cached_property
    def flops(self) -> Flops | None:
        return None if self.evaluation is None else Flops(self.evaluation)

    @cached_property
    def memory(self) -> Memory | None:
        return None if self.evaluation is None else Memory(self.evaluation)

    def add_memory(self) -> None:
        """Gives each box its live memory. The first picture does not wait for that."""
        if not self._has_memory and not self.key["exact"] and self.memory is not None:
            self.picture.add_memory(self.memory.by_node)
        self._has_memory = True

    def box(self, id_: str) -> Box:
        box = self.picture.find(id_)
        if box is None:
            raise Error("this box is no longer in the picture")
        return box

    def drawing(self, *, whole: bool = False) -> Drawing:
        if whole:
            self.add_memory()
        drawing: Drawing = {
            "graph": self.picture.document(whole=whole),
            "signature": self.function.name,
            "parameters": [],
        }
        if self.error is not None:
            return {**drawing, "failure": failure_json(self.error)}
        drawing["signature"], drawing["parameters"] = self.function.schema.signature, self._parameters()
        if self.lacks_inputs():
            drawing["lacksInputs"] = True
        evaluation = None if self.key["exact"] and not self._inputs else self.evaluation
        if self._rejection is not None:
            drawing["rejection"] = self._rejection
        elif evaluation is not None and evaluation.failure is not None:
            drawing["rejection"] = {"message": str(evaluation.failure)}
        elif self.picture.result is not None:
            drawing["result"] = term_text(self.picture.result)
        return drawing

    def lacks_inputs(self) -> bool:
        if self._given is not None or "sizes" in self.key:
            return False
        recorded = recorded_inputs(self.model, self.function)
        return bool(parameters_of(self.function)) and (recorded is None or bool(symbol_names(recorded)))

    def costs(self) -> Costs:
        evaluation, flops, tree = self.evaluation, self.flops, self.tree
        nodes = evaluation.graph.walk() if evaluation else ()
        running = _with_ancestors({node.module for node in nodes if node.role in ("operator", "effect")})
        own = self._module
        rows: list[ModuleRow] = []
        pending = [(tree, 0)] if tree else []
        while pending:
            module, depth = pending.pop()
            rows.append(
                {
                    "path": module.path,
                    "name": module.name or module.class_name,
                    "depth": depth,
                    "className": module.class_name,
                    "parameters": module.parameters,
                    "flops": flops.by_module.get(module.path, 0) if flops else 0,
                    "isIdle": evaluation is not None and module.path not in running,
                }
            )
            pending += [(child, depth + 1) for child in reversed(module.children)]
        costs: Costs = {
            "modules": rows,
            "parameters": own.parameters if own else 0,
            "bytes": own.parameter_bytes + own.buffer_bytes + own.attribute_bytes if own else 0,
            "flops": {"value": flops.total if flops else 0, "isPartial": flops is None or bool(flops.gaps)},
            "flopsGaps": flops.gaps if flops else [],
            "warnings": evaluation.warnings if evaluation else [],
        }
        if costs["parameters"] and is_frozen(self.model):
            costs["warnings"] = [*costs["warnings"], FROZEN_NOTE]
        if self.memory is not None:
            costs["memory"] = describe_memory(self.memory)
        return costs

    def _draw(self) -> Picture:
        title = label_of(self.function)
        try:
            _ = self.function.shared_graph
        except Error as error:
            self.error = error
            return Picture.failed(title, error)
        self._check_inputs()
        if self.key["exact"]:
            return Picture.exact(self.function, self._module, title)
        if self.evaluation is None:
            assert self.error is not None
            return Picture.failed(title, self.error)
        return Picture.simplified(self.evaluation, title)

    def _check_inputs(self) -> None:
        """A slip in the form leaves the picture there, without shapes, and points at the field."""
        texts = self._inputs or []
        for index, text in enumerate(texts):
            try:
                bind_inputs(self.function, [""] * index + [text])
            except Error as error:
                self._rejection, self._inputs = {"message": str(error), "parameter": index}, []
                return

    def _parameters(self) -> list[Parameter]:
        given = self._given
        parameters: list[Parameter] = []
        for index, field in enumerate(input_fields(self.model, self.function)):
            text = (field.recorded or "") if given is None else given[index] if index < len(given) else ""
            parameter: Parameter = {"name": field.name, "type": field.type, "example": field.example, "text": text}
            parameters.append(parameter if field.default is None else {**parameter, "default": field.default})
        return parameters


def _with_ancestors(paths: set[str]) -> set[str]:
    found = {""}
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition(".")[0]
    return found
