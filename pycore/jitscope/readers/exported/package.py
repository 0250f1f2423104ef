"""Opens a .pt2 archive as a model: a tree of modules with their weights, and one function."""

from __future__ import annotations

from functools import partial

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expect, reading
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.values import Instance
from jitscope.model.model import Model
from jitscope.readers.audit.risks import imports_warning
from jitscope.readers.exported import schema
from jitscope.readers.exported.files import State, program_name, shape_only
from jitscope.readers.exported.function import ExportedFunction
from jitscope.readers.exported.graphs import GraphBuilder
from jitscope.readers.exported.metadata import module_stack
from jitscope.readers.exported.schema import Json

_NEWEST_SCHEMA = 8
_COMPILED = {"data/aotinductor/": "AOTInductor", "data/executorch/": "ExecuTorch", "data/mtia": "MTIA"}


def read_package(folder: Folder, model: str) -> Model:
    name = program_name(folder, model)
    if name not in folder:
        compiled = [maker for prefix, maker in _COMPILED.items() if folder.within(prefix).names()]
        if compiled:
            raise Error(
                f"this .pt2 package holds only compiled code ({compiled[0]}), and no graph. "
                "Save the program that it was compiled from with torch.export.save, and open that"
            )
        raise Error("this .pt2 package is incomplete: it has no program under models/")
    with reading(name):
        return ExportedModel(folder, model, name)


class ExportedModel(Model):
    def __init__(self, folder: Folder, model: str, record: str) -> None:
        program = parse_json(folder.read(record), record)
        version = program["schema_version"]
        major = expect(version["major"] if isinstance(version, dict) else version, int)
        minor = f".{expect(version['minor'], int)}" if isinstance(version, dict) else ""
        super().__init__(f"torch.export (schema {major}{minor})")
        if major > _NEWEST_SCHEMA:
            self.warnings.append(f"schema {major} is newer than jitscope knows: it is read as schema {_NEWEST_SCHEMA}")
        self._record = record
        self._module = program["graph_module"]
        self._program = program
        self._tree = _ModuleTree(self._module)
        self.root = self._tree.root
        state = State(folder, model)
        self._weights = state.read("weights")
        if major == 1:
            self._restore_names()
        self._place_state({**state.read("constants"), **self._weights})
        if warning := imports_warning(state.globals):
            self.warnings.append(warning)
        self._function = self.root.type.members.methods["forward"] = ExportedFunction(self.root.type, self._build)
        self.functions = {self._function.qualified_name: self._function}
        extra = folder.within("extra/" if record.startswith("models/") else "extra_files/")
        self.extra_files = {name: partial(extra.read, name) for name in extra.names()}

    def state_dict(self) -> dict[str, Tensor]:
        return {name: value for name, value in self._weights.items() if isinstance(value, Tensor)}

    @property
    def call_signature(self) -> Json:
        """How the inputs and outputs of `forward` were nested, as the file records it."""
        calls = self._module.get("module_call_graph") or [{}]
        return calls[0].get("signature") or self._module.get("call_spec") or {}

    def example_inputs(self, method: str) -> list[object] | None:
        return [value.known for value in self._function.graph.inputs[1:]] if method == "forward" else None

    def _build(self, function: Function) -> Graph:
        with reading(self._record):
            return GraphBuilder(function, self._program, self._tree.root.type, self.warnings.append).build()

    def _restore_names(self) -> None:
        """PyTorch 2.1 files a weight under the key of its module's call, such as `L__self___body_0.weight`."""

        def restored(name: str) -> str:
            key, _, last = name.rpartition(".")
            return f"{self._tree.paths[key]}.{last}" if key in self._tree.paths else name.removeprefix("L__self___")

        self._weights = {restored(name): value for name, value in self._weights.items()}
        signature = self._module["signature"]
        for table in ("inputs_to_parameters", "inputs_to_buffers", "buffers_to_mutate"):
            signature[table] = {value: restored(name) for value, name in signature.get(table, {}).items()}

    def _place_state(self, saved: dict[str, object]) -> None:
        graph, lacking = self._module["graph"], []
        for argument, (role, path) in zip(graph["inputs"], schema.input_specs(self._module), strict=True):
            if role == "custom_obj":
                saved.pop(path, None)
                native = t.ClassType(expect(schema.union(argument)[1]["class_fqn"], str), is_native=True)
                self._tree.place(path, Instance(native, {}), native, role)
            elif role in ("parameter", "buffer", "tensor_constant"):
                value = saved.pop(path, None)
                if not isinstance(value, Tensor):
                    value = shape_only(graph["tensor_values"][schema.union(argument)[1]["name"]])
                    lacking.append(path)
                self._tree.place(path, value, t.TENSOR, role)
        for path, value in saved.items():
            if isinstance(value, Tensor) and path in self._weights:
                self._tree.place(path, value, t.TENSOR, "parameter" if value.is_parameter else "buffer")
        if lacking:
            self.warnings.append(f"the values of {len(lacking):,} weights cannot be read, such as {lacking[0]}")


class _ModuleTree:
    """The file names modules only in its nodes' stacks and in its weights' paths."""

    def __init__(self, module: Json) -> None:
        stacks = {
            (node.get("metadata") or {}).get("nn_module_stack", ""): None
            for graph in schema.all_graphs(module["graph"])
            for node in graph["nodes"]
        }
        calls = {call: None for stack in stacks for call in module_stack(stack)}
        self.paths = {call.key: call.path for call in calls}
        self._classes = {call.path: call.class_name for call in calls}
        self.root = self._new("")
        self._modules = {"": self.root}
        for path in [*[entry["fqn"] for entry in module.get("module_call_graph", [])], *self._classes]:
            self._find(path)

    def place(self, path: str, value: object, type_: t.Type, role: str) -> None:
        parent, _, name = path.rpartition(".")
        owner = self._find(parent)
        if name in owner.attributes:
            return
        owner.attributes[name], owner.type.members.attributes[name] = value, type_
        if role in ("parameter", "buffer"):
            (owner.type.members.parameters if role == "parameter" else owner.type.members.buffers).append(name)

    def _new(self, path: str) -> Instance:
        return Instance(t.ClassType(self._classes.get(path) or "torch.nn.Module", is_module=True), {})

    def _find(self, path: str) -> Instance:
        if path not in self._modules:
            if path.count(".") >= limits.MODULE_DEPTH:
                raise Error(f"modules are nested deeper than the limit of {limits.MODULE_DEPTH}")
            module = self._new(path)
            self.place(path, module, module.type, "module")
            self._modules[path] = module
        return self._modules[path]
