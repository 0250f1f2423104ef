"""A model's signatures, shapes, parameters and FLOPs, as data. `report.py` lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis import checkpoint_totals
from jitscope.analysis.cost import Flops
from jitscope.analysis.memory import Memory
from jitscope.diagnostics import CompileError, Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.tensors.ties import count_once
from jitscope.ir.describe import describe
from jitscope.model.modules import ModuleInfo, module_tree
from jitscope.readers.checkpoint import Checkpoint
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

FORMAT_VERSION: Final = 1

Sizes = list[int | None] | None


class Summary:
    """What `jitscope summary` shows. `str()` gives its tables and `to_dict()` its JSON."""

    def __init__(self, model: Model, evaluation: Evaluation | None) -> None:
        self._model = model
        self._evaluation = evaluation
        self.outputs: list[Sizes] = [_sizes(tensor) for tensor in evaluation.output_tensors] if evaluation else []
        """The shape of each returned tensor. None stands for an unknown size or rank."""
        self._flops = Flops(evaluation) if evaluation else None
        self.flops = self._flops.total if self._flops else 0
        self.flops_gaps = list(self._flops.gaps) if self._flops else ["everything: there is no graph to count"]
        """What `flops` lacks. It is empty if the count is complete."""
        self.calls: list[dict[str, Any]] = [
            {
                "module": call.module,
                "method": call.method,
                "outputs": [_sizes(tensor) for tensor in call.outputs],
                "certain": call.is_certain,
                **_symbolic(call.outputs),
            }
            for call in (evaluation.calls if evaluation else ())
        ]
        self.warnings = list(evaluation.warnings) if evaluation else []
        if evaluation is not None and evaluation.failure is not None:
            self.warnings.append(f"{evaluation.function.name} does not return: {evaluation.failure}")

    @cached_property
    def _tree(self) -> ModuleInfo | None:
        evaluation = self._evaluation
        return evaluation.module if evaluation and evaluation.module is not None else module_tree(self._model)

    @property
    def parameters(self) -> int:
        return self._tree.parameters if self._tree else 0

    @property
    def buffers(self) -> int:
        return self._tree.buffers if self._tree else 0

    def __str__(self) -> str:
        from jitscope.analysis.report import as_text, build_report

        return as_text(build_report(self.for_report(), self._model))

    def __repr__(self) -> str:
        return str(self)

    def for_report(self) -> dict[str, Any]:
        """A checkpoint's table is made from its tree, so the rest of `to_dict` would be wasted on it."""
        is_checkpoint = isinstance(self._model, Checkpoint)
        return {"format": self._model.format, "safety": _safety(self._model)} if is_checkpoint else self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        model, evaluation, tree = self._model, self._evaluation, self._tree
        constants = count_once(_constants(evaluation, tree) if evaluation else [])
        return {
            "version": FORMAT_VERSION,
            "format": model.format,
            "methods": [_signature(function) for function in _methods(model, evaluation)],
            "function": evaluation.function.qualified_name if evaluation else None,
            "inputs": _inputs(evaluation) if evaluation else [],
            "inputs_from": evaluation.input_source if evaluation else "none",
            "outputs": self.outputs,
            **_symbolic(evaluation.output_tensors if evaluation else []),
            "result": _result(evaluation),
            "output_dtypes": [tensor.dtype for tensor in evaluation.output_tensors] if evaluation else [],
            "flops": self.flops,
            "flops_gaps": self.flops_gaps,
            "memory": Memory(evaluation).to_dict() if evaluation else None,
            "parameters": self.parameters,
            "parameter_bytes": tree.parameter_bytes if tree else 0,
            "buffers": self.buffers,
            "buffer_bytes": tree.buffer_bytes if tree else 0,
            "constants": constants.elements + (tree.attributes if tree else 0),
            "constant_bytes": constants.nbytes + (tree.attribute_bytes if tree else 0),
            "modules": [_module(module, self._flops) for module in tree.walk()] if tree else [],
            "calls": self.calls,
            "safety": _safety(model),
            **(checkpoint_totals.as_json(model) if isinstance(model, Checkpoint) else {}),
            "warnings": self.warnings,
        }


def summarize(model: Model, inputs: Sequence[str] | None = None, *, function: Function | str | None = None) -> Summary:
    """Works out the shapes and costs of a model without running it.

    `inputs` has one text for each parameter, such as `["float32[1,3,224,224]"]`. Without it, a traced or exported
    model uses the inputs that it recorded. Raises `Error` if the model would reject the inputs.
    """
    from jitscope.partial_eval.evaluate import evaluate

    if model.entry is None and function is None:
        if inputs:
            raise Error(f"this file ({model.format}) holds no graph to give inputs to")
        return Summary(model, None)
    if inputs and function is None:
        model = model.after_first_call(inputs)
    try:
        evaluation = evaluate(model, function, inputs)
    except CompileError as error:
        if inputs or function is not None or model.root is None:
            raise
        summary = Summary(model, None)
        summary.warnings.append(f"There are no shapes or FLOPs, because the code does not compile: {error}")
        return summary
    if evaluation.failure is not None and evaluation.input_source == "given":
        raise Error(str(evaluation.failure))
    return Summary(model, evaluation)


def _safety(model: Model) -> dict[str, Any]:
    from jitscope.readers.audit.findings import audit

    found = audit(model)
    flagged = [{"name": f.name, "reason": f.reason, "where": list(f.where)} for f in found.flagged]
    return {"verdict": found.verdict, "flagged": flagged}


def _sizes(tensor: AbstractTensor) -> Sizes:
    return None if tensor.shape is None else [size if isinstance(size, int) else None for size in tensor.shape]


def formulas(tensor: AbstractTensor) -> list[int | str | None] | None:
    """The shape, with each symbolic size as its text."""
    return None if tensor.shape is None else [str(size) if isinstance(size, Formula) else size for size in tensor.shape]


def _symbolic(tensors: list[AbstractTensor]) -> dict[str, Any]:
    is_symbolic = any([isinstance(size, Formula) for tensor in tensors for size in tensor.shape or ()])
    return {"symbolic_outputs": [formulas(tensor) for tensor in tensors]} if is_symbolic else {}


def _methods(model: Model, evaluation: Evaluation | None) -> list[Function]:
    instance = evaluation.module.instance if evaluation is not None and evaluation.module is not None else model.root
    return list(model.functions.values() if instance is None else instance.type.members.methods.values())


def _signature(function: Function) -> str:
    try:
        return function.schema.signature
    except Error:
        return f"{function.name}(...)  # does not compile"


def _inputs(evaluation: Evaluation) -> list[dict[str, str]]:
    return [{"name": value.name, "value": describe(value.known, value.type)} for value in evaluation.parameters]


def _result(evaluation: Evaluation | None) -> str | None:
    """With the keys of a dict or a named tuple."""
    returned = evaluation.graph.outputs if evaluation else []
    return describe(evaluation.result, returned[0].type, is_whole=True) if evaluation and returned else None


def _constants(evaluation: Evaluation, tree: ModuleInfo | None) -> list[Tensor]:
    """The tensors that are part of the code, but for those that count as a frozen model's parameters."""
    saved = [node.outputs[0].saved for node in evaluation.graph.nodes if node.kind == "prim::Constant"]
    tensors = [item.value for item in saved if item is not None and isinstance(item.value, Tensor)]
    counted = {id(info.value) for info in tree.tensors} if tree else set()
    return [tensor for tensor in tensors if id(tensor) not in counted]


def _module(module: ModuleInfo, flops: Flops | None) -> dict[str, Any]:
    return {
        "path": module.path,
        "class": module.class_name,
        "same_as": module.same_as,
        "parameters": module.parameters,
        "parameter_bytes": module.parameter_bytes,
        "buffers": module.buffers,
        "buffer_bytes": module.buffer_bytes,
        "flops": flops.by_module.get(module.path, 0) if flops else 0,
        "flops_complete": flops is not None and module.path not in flops.incomplete,
        "tensors": [
            {"name": t.name, "role": t.role, "dtype": t.dtype, "shape": list(t.shape), "tied_to": t.tied_to}
            for t in module.tensors
        ],
    }
