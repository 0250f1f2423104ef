"""One function of a model, drawn one way: simplified or exact, for certain inputs."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from jitscope.analysis.operands import Operand, Pack, Wire
from jitscope.analysis.simplify import simplify
from jitscope.diagnostics import Error, shorten
from jitscope.model.inputs import bind_inputs, input_fields
from jitscope.model.modules import ModuleInfo, module_tree
from jitscope.view.graph.picture import Picture
from jitscope.view.inspector.places import Places, failure_json

if TYPE_CHECKING:
    from jitscope.analysis.graph import SimplifiedGraph
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.view.graph.boxes import Box

Json: TypeAlias = dict[str, Any]

_LONGEST_VALUE = 600
_MOST_ITEMS = 16


def label_of(function: Function) -> str:
    return f"{function.owner.short_name}.{function.name}" if function.owner else function.name


def operand_text(operand: Operand, depth: int = 3) -> str:
    """Like `str(operand)`, but an edge shows what is known of it in place of its name."""
    if isinstance(operand, Wire):
        return shorten(operand.label, _LONGEST_VALUE)
    if not isinstance(operand, Pack) or depth == 0:
        return shorten(str(operand), _LONGEST_VALUE)
    items = [operand_text(item, depth - 1) for item in operand.items[:_MOST_ITEMS]]
    if operand.keys:
        items = [f"{key}: {item}" for key, item in zip(operand.keys, items, strict=False)]
    if len(operand.items) > _MOST_ITEMS:
        items.append("…")
    pattern = {"list": "[%s]", "dict": "{%s}"}.get(operand.kind, "(%s)")
    return shorten(pattern % ", ".join(items), _LONGEST_VALUE)


class View:
    def __init__(self, model: Model, function: Function, key: Json) -> None:
        self.model = model
        self.function = function
        self.key = key
        self.tree = module_tree(model)
        self.error: Error | None = None
        """Why the function cannot be drawn."""
        self._inputs: list[str] | None = key["inputs"]
        self._rejection: Json | None = None
        self.picture = self._draw()

    @cached_property
    def modules(self) -> dict[str, ModuleInfo]:
        return {module.path: module for module in self.tree.walk()} if self.tree else {}

    @cached_property
    def places(self) -> Places:
        return Places(self.function, self.picture)

    @cached_property
    def graph(self) -> SimplifiedGraph | None:
        """The evaluated function. The exact picture does without it, and only its costs ask."""
        try:
            return simplify(self.model, self.function, self._inputs)
        except Error as error:
            if not self.key["exact"]:
                self.error = error
            return None

    def box(self, id_: str) -> Box:
        box = self.picture.find(id_)
        if box is None:
            raise Error("this box is no longer in the picture")
        return box

    def drawing(self, *, whole: bool = False) -> Json:
        drawing: Json = {"graph": self.picture.document(whole=whole), "signature": self.function.name, "parameters": []}
        if self.error is not None:
            return {**drawing, "failure": failure_json(self.error)}
        drawing.update(signature=self.function.schema.signature, parameters=self._parameters())
        graph = None if self.key["exact"] else self.graph
        if self._rejection is not None:
            drawing["rejection"] = self._rejection
        elif graph is not None and graph.failure is not None:
            drawing["rejection"] = {"message": str(graph.failure)}
        elif graph is not None and graph.result is not None:
            drawing["result"] = operand_text(graph.result)
        return drawing

    def costs(self) -> Json:
        graph, tree = self.graph, self.tree
        flops = graph.flops_by_module if graph else {}
        running = _with_ancestors({step.path for step in graph.walk()}) if graph else None
        rows = []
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
                    "flops": flops.get(module.path, 0),
                    "isIdle": running is not None and module.path not in running,
                }
            )
            pending += [(child, depth + 1) for child in reversed(module.children)]
        return {
            "modules": rows,
            "parameters": tree.parameters if tree else 0,
            "bytes": tree.parameter_bytes + tree.buffer_bytes + tree.attribute_bytes if tree else 0,
            "flops": {"value": graph.flops if graph else 0, "isPartial": graph is None or bool(graph.flops_gaps)},
            "flopsGaps": graph.flops_gaps if graph else [],
            "warnings": graph.warnings if graph else [],
        }

    def _draw(self) -> Picture:
        title = label_of(self.function)
        try:
            _ = self.function.shared_graph
        except Error as error:
            self.error = error
            return Picture.failed(title, error)
        self._check_inputs()
        if self.key["exact"]:
            owners = [m for m in self.modules.values() if m.instance and m.instance.type is self.function.owner]
            return Picture.exact(self.function, owners[0] if owners else None, title)
        if self.graph is None:
            assert self.error is not None
            return Picture.failed(title, self.error)
        return Picture.simplified(self.graph, title)

    def _check_inputs(self) -> None:
        """A slip in the form leaves the picture there, without shapes, and points at the field."""
        texts = self._inputs or []
        for index, text in enumerate(texts):
            try:
                bind_inputs(self.function, [""] * index + [text])
            except Error as error:
                self._rejection, self._inputs = {"message": str(error), "parameter": index}, []
                return

    def _parameters(self) -> list[Json]:
        given = self.key["inputs"]
        parameters = []
        for index, field in enumerate(input_fields(self.model, self.function)):
            text = (field.recorded or "") if given is None else given[index] if index < len(given) else ""
            parameter = {"name": field.name, "type": field.type, "example": field.example, "text": text}
            parameters.append(parameter if field.default is None else {**parameter, "default": field.default})
        return parameters


def _with_ancestors(paths: set[str]) -> set[str]:
    found = {""}
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition(".")[0]
    return found
