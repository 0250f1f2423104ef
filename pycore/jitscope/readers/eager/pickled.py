"""Rebuilds a whole pickled module from its saved attributes. No `__init__` is interpreted, as none would be run."""

from __future__ import annotations

from jitscope.diagnostics import Error, Source
from jitscope.formats.pickle.objects import Global, PickledObject
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.values import Device
from jitscope.readers.eager.program import Program
from jitscope.readers.eager.python import calls, classes, containers, files, objects
from jitscope.readers.eager.python.outline import Outline
from jitscope.readers.eager.python.values import MISSING, SCALARS, Class, Object, Opaque, Term, Traced, is_module
from jitscope.syntax.python import parse_module

_FX = ("torch.fx.graph_module.reduce_graph_module", "torch.fx.graph_module.reduce_package_graph_module")


class NeedsSourceError(Error):
    """A pickled module has classes of its own."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        more = f" and {len(names) - 6} more" * (len(names) > 6)
        super().__init__(f"the pickled module needs the source of {', '.join([n[:100] for n in names[:6]])}{more}")


class Rebuilder:
    def __init__(self, program: Program) -> None:
        self._program, self._vm = program, program.vm
        self._made: dict[int, Term] = {}
        self._found: dict[str, Term] = {}
        self._lacking: dict[str, None] = {}

    def rebuild(self, pickled: PickledObject) -> Object:
        root = self._convert(pickled, 0)
        if self._lacking or not is_module(root):
            raise NeedsSourceError(list(self._lacking) or [pickled.name])
        module: Object = root
        return module

    def _find(self, name: str) -> Term:
        if name not in self._found:
            vm, file = self._vm, self._program.file
            path, _, last = name.rpartition(".")
            module = vm.importer.stock(path)
            found = MISSING if module is not None else file.lookup(vm, last)
            if found is MISSING or type(found) is Opaque:
                found = objects.lookup(vm, module or files.import_module(vm, file, path), last)
            self._found[name] = Opaque(name) if found is MISSING else found
        return self._found[name]

    def _convert(self, value: Term, depth: int) -> Term:
        vm, kind = self._vm, type(value)
        vm.spend(1)
        if kind in SCALARS or isinstance(value, str):
            return str(value) if kind is not Device and isinstance(value, str) else value
        if id(value) in self._made:
            return self._made[id(value)]
        if depth > 300:
            raise Error("the pickled module is nested more than 300 deep")
        made: Term
        if isinstance(value, Tensor):
            made = Traced(t.TENSOR, None, AbstractTensor(value.dtype, value.shape), saved=value)
            made.is_parameter, made.requires_grad = value.is_parameter, value.requires_grad
        elif kind is Global:
            made = self._find(value.name)
        elif isinstance(value, dict):
            made = self._made[id(value)] = {}
            for key, item in value.items():
                made[containers.key(vm, self._convert(key, depth + 1))] = self._convert(item, depth + 1)
        elif isinstance(value, list | tuple | set | frozenset):
            self._made[id(value)] = Opaque("a container that holds itself", is_result=True)
            items = [self._convert(item, depth + 1) for item in value]
            made = tuple(items) if isinstance(value, tuple) else items
        elif kind is PickledObject:
            made = self._object(value, depth + 1)
        else:
            made = Opaque(f"a saved {kind.__name__}")
        self._made[id(value)] = made
        return made

    def _object(self, pickled: PickledObject, depth: int) -> Term:
        vm, state = self._vm, pickled.state
        if pickled.name in _FX and pickled.args and isinstance(pickled.args[0], dict):
            state = pickled.args[0]
            cls = self._graph_module(state, pickled.args[1:])
        else:
            cls = self._find(pickled.name)
        has_modules = isinstance(state, dict) and isinstance(state.get("_modules"), dict)
        self._made[id(pickled)] = Opaque(pickled.name)
        if type(cls) is not Class:
            if has_modules:
                self._lacking[pickled.name] = None
                self._convert(state, depth)
            return Opaque(pickled.name)
        if state is None and (cls.construct is not None or cls.name in ("device", "Size")):
            return calls.call(vm, cls, list(self._convert(pickled.args, depth)))
        made = self._made[id(pickled)] = classes.allocate(vm, cls)
        if isinstance(state, tuple) and cls.name == "partial" and len(state) == 4:
            state = dict(zip(("func", "args", "keywords"), state, strict=False))
        if isinstance(state, dict):
            self._fill(made, {name: item for name, item in state.items() if type(name) is str}, depth)
        if isinstance(made.payload, dict):
            made.payload.update(self._convert(pickled.entries or {}, depth))
        return made

    def _fill(self, made: Object, state: dict[str, Term], depth: int) -> None:
        groups = {name: state.pop(name, None) for name in ("_parameters", "_buffers", "_modules")}
        hooks = {name: state.get(name) for name in ("_forward_pre_hooks", "_forward_hooks")}
        transient = state.pop("_non_persistent_buffers_set", ())
        for name, value in state.items():
            if not (made.cls.is_module and name.startswith("_") and name.endswith(("hooks", "_flat_weights", "_refs"))):
                made.attributes[name] = self._convert(value, depth)
        for group, members in groups.items():
            for name, value in members.items() if isinstance(members, dict) else ():
                member = made.attributes[str(name)] = self._convert(value, depth)
                if type(member) is Traced:
                    member.is_parameter = group == "_parameters"
        if isinstance(buffers := groups["_buffers"], dict):
            skipped = [*transient] if isinstance(transient, set | list | tuple) else []
            made.attributes["_buffer_names"] = {str(name): name not in skipped for name in buffers}
        if made.cls.is_module:
            given = [
                [self._hook(hook, depth) for hook in h.values()] if isinstance(h, dict) else [] for h in hooks.values()
            ]
            calls.method(self._vm, made, "_restore", *given)

    def _hook(self, hook: Term, depth: int) -> Term:
        if type(hook) is PickledObject and hook.name.endswith((".WeightNorm", ".SpectralNorm")):
            return (hook.name.rpartition(".")[2], self._convert(hook.state, depth))
        made = self._convert(hook, depth)
        if type(made) is Opaque:
            self._lacking[made.name] = None
        return made

    def _graph_module(self, state: dict[str, Term], rest: tuple[object, ...]) -> Class:
        """An FX module's `forward` is in the pickle as text, with the imports that it needs."""
        code, imports = state.get("_code") or state.get("code"), rest[0] if rest else ""
        if not isinstance(code, str) or not isinstance(imports, str):
            raise Error("this FX GraphModule holds no code")
        source = Source("GraphModule", f"import torch\n{imports}\n{code}")
        file = files.File("__file__", Outline(parse_module(source).body), source)
        name = state.get("_graphmodule_cls_name")
        base = self._vm.library("torch.nn", "Module")
        cls = classes.derive(self._vm, name if isinstance(name, str) else "GraphModule", [base], "__file__")
        if (forward := file.lookup(self._vm, "forward")) is not MISSING:
            cls.attributes["forward"] = forward
        return cls
