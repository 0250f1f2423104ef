"""A model's signatures, shapes, parameters and FLOPs, as data. `report.py` lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.operands import Weight, leaves
from jitscope.diagnostics import CompileError, Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.model.modules import ModuleInfo, module_tree

if TYPE_CHECKING:
    from jitscope.analysis.graph import SimplifiedGraph
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.function import Function
    from jitscope.model.model import Model

FORMAT_VERSION: Final = 1

Sizes = list[int | None] | None


class Summary:
    """What `jitscope summary` shows. `str()` gives its tables and `to_dict()` its JSON."""

    def __init__(self, model: Model, graph: SimplifiedGraph | None) -> None:
        self._model = model
        self._graph = graph
        self._tree = graph.module if graph is not None and graph.module is not None else module_tree(model)
        self.outputs: list[Sizes] = [_sizes(tensor) for tensor in graph.output_tensors] if graph else []
        """The shape of each returned tensor. None stands for an unknown size or rank."""
        self.flops = graph.flops if graph else 0
        self.flops_gaps = list(graph.flops_gaps) if graph else ["everything: there is no graph to count"]
        """What `flops` lacks. It is empty if the count is complete."""
        self.parameters = self._tree.parameters if self._tree else 0
        self.buffers = self._tree.buffers if self._tree else 0
        self.calls: list[dict[str, Any]] = [
            {
                "module": call.module,
                "method": call.method,
                "outputs": [_sizes(tensor) for tensor in call.outputs],
                "certain": call.is_certain,
                **_symbolic(graph, call.outputs),
            }
            for call in (graph.calls if graph else ())
        ]
        self.warnings = list(graph.warnings) if graph else []
        if graph is not None and graph.failure is not None:
            self.warnings.append(f"{graph.function.name} does not return: {graph.failure}")

    def __str__(self) -> str:
        from jitscope.analysis.report import as_text, build_report

        return as_text(build_report(self.to_dict(), self._model))

    def __repr__(self) -> str:
        return str(self)

    def to_dict(self) -> dict[str, Any]:
        from jitscope.readers.audit.findings import audit

        model, graph, tree = self._model, self._graph, self._tree
        found = audit(model)
        constants = _constants(graph) if graph else []
        return {
            "version": FORMAT_VERSION,
            "format": model.format,
            "methods": [_signature(function) for function in _methods(model, graph)],
            "function": graph.function.qualified_name if graph else None,
            "inputs": _inputs(graph) if graph else [],
            "inputs_from": graph.input_source if graph else "none",
            "outputs": self.outputs,
            **_symbolic(graph, graph.output_tensors if graph else []),
            "output_dtypes": [tensor.dtype for tensor in graph.output_tensors] if graph else [],
            "flops": self.flops,
            "flops_gaps": self.flops_gaps,
            "parameters": self.parameters,
            "parameter_bytes": tree.parameter_bytes if tree else 0,
            "buffers": self.buffers,
            "buffer_bytes": tree.buffer_bytes if tree else 0,
            "constants": sum([tensor.numel for tensor in constants]) + (tree.attributes if tree else 0),
            "constant_bytes": sum([tensor.nbytes for tensor in constants]) + (tree.attribute_bytes if tree else 0),
            "modules": [_module(module, graph) for module in tree.walk()] if tree else [],
            "calls": self.calls,
            "safety": {
                "verdict": found.verdict,
                "flagged": [{"name": f.name, "reason": f.reason, "where": list(f.where)} for f in found.flagged],
            },
            "warnings": self.warnings,
        }


def summarize(model: Model, inputs: Sequence[str] | None = None, *, function: Function | str | None = None) -> Summary:
    """Works out the shapes and costs of a model without running it.

    `inputs` has one text for each parameter, such as `["float32[1,3,224,224]"]`. Without it, a traced or exported
    model uses the inputs that it recorded. Raises `Error` if the model would reject the inputs.
    """
    from jitscope.analysis.simplify import simplify

    texts = [inputs] if isinstance(inputs, str) else inputs
    if texts is not None and not all([isinstance(text, str) for text in texts]):
        raise Error("each input is described by a text, such as 'float32[1,3,224,224]' or '16000'")
    if model.entry is None and function is None:
        if texts:
            raise Error(f"this file ({model.format}) holds no graph to give inputs to")
        return Summary(model, None)
    try:
        graph = simplify(model, function, texts)
    except CompileError as error:
        if texts or function is not None or model.root is None:
            raise
        summary = Summary(model, None)
        summary.warnings.append(f"There are no shapes or FLOPs, because the code does not compile: {error}")
        return summary
    if graph.failure is not None and graph.input_source == "given":
        raise Error(str(graph.failure))
    return Summary(model, graph)


def _sizes(tensor: AbstractTensor) -> Sizes:
    return None if tensor.shape is None else list(tensor.shape)


def _symbolic(graph: SimplifiedGraph | None, tensors: list[AbstractTensor]) -> dict[str, Any]:
    if graph is None or not any([tensor in graph.symbolic for tensor in tensors]):
        return {}
    return {"symbolic_outputs": [list(graph.symbolic[t]) if t in graph.symbolic else _sizes(t) for t in tensors]}


def _methods(model: Model, graph: SimplifiedGraph | None) -> list[Function]:
    instance = graph.module.instance if graph is not None and graph.module is not None else model.root
    return list(model.functions.values() if instance is None else instance.type.members.methods.values())


def _signature(function: Function) -> str:
    try:
        return function.schema.signature
    except Error:
        return f"{function.name}(...)  # does not compile"


def _inputs(graph: SimplifiedGraph) -> list[dict[str, str]]:
    from jitscope.analysis.text import describe

    return [{"name": name, "value": describe(operand)} for name, operand in graph.inputs]


def _constants(graph: SimplifiedGraph) -> list[Tensor]:
    """The tensors that are part of the code. Freezing a model turns its parameters into these."""
    found = {
        leaf.value.key: leaf.value
        for step in graph.walk()
        for operand in step.uses()
        for leaf in leaves(operand)
        if isinstance(leaf, Weight) and leaf.role == "constant" and isinstance(leaf.value, Tensor)
    }
    return list(found.values())


def _module(module: ModuleInfo, graph: SimplifiedGraph | None) -> dict[str, Any]:
    return {
        "path": module.path,
        "class": module.class_name,
        "same_as": module.same_as,
        "parameters": module.parameters,
        "parameter_bytes": module.parameter_bytes,
        "buffers": module.buffers,
        "buffer_bytes": module.buffer_bytes,
        "flops": graph.flops_by_module.get(module.path, 0) if graph else 0,
        "flops_complete": graph is not None and module.path not in graph.incomplete_modules,
        "tensors": [
            {"name": t.name, "role": t.role, "dtype": t.dtype, "shape": list(t.shape), "tied_to": t.tied_to}
            for t in module.tensors
        ],
    }
