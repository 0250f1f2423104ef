"""The built modules, as the `Instance`s and saved tensors that the rest of jitscope reads."""

from __future__ import annotations

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.dtypes import BY_NAME
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.values import Instance, type_of
from jitscope.model.modules import dotted
from jitscope.readers.eager.python.values import Object, Opaque, Term, Traced, is_measured, is_module, is_tensor
from jitscope.readers.eager.tracing.modules import buffers_of

MOST_MODULES = 100_000


class Tree:
    def __init__(self, root: Object) -> None:
        self.root = root
        self.paths: dict[Object, str] = {}
        self.parents: dict[Object, tuple[Object, str]] = {}
        self.instances: dict[Object, Instance] = {}
        self.holders: dict[Traced, list[tuple[Object, str]]] = {}
        self.state: dict[str, Traced] = {}
        """As `state_dict()` lists it: a module that is used twice is there under both paths."""
        self.unread: list[str] = []
        """The attributes that came from a package that is not read."""
        self.unmeasured: list[str] = []
        """The buffers whose shape is not known."""
        self._tensors: dict[Traced, Tensor] = {}
        self._packed: dict[Traced, Instance] = {}
        self._visits = 0
        self._visit(root, "", [])

    def _visit(self, module: Object, path: str, around: list[Object]) -> None:
        self._visits += 1
        if len(around) >= limits.MODULE_DEPTH or self._visits > MOST_MODULES or len(path) > 10_000:
            raise Error(f"the model has over {MOST_MODULES:,} modules, or nests them over {limits.MODULE_DEPTH} deep")
        is_first = module not in self.paths
        self.paths.setdefault(module, path)
        attributes = {name: value for name, value in module.attributes.items() if type(name) is str}
        self._visits += 0 if is_first else len(attributes) // 16
        buffers = buffers_of(attributes)
        tensors = {name: value for name, value in attributes.items() if is_tensor(value)}
        for name, tensor in sorted(tensors.items(), key=lambda pair: not pair[1].is_parameter):
            is_state = tensor.is_parameter or name in buffers
            is_known = is_measured(tensor)
            if tensor.is_parameter and not is_known:
                raise Error(f"the shape of {dotted(path, name)} cannot be told without running the code")
            if is_state and not is_known:
                self.unmeasured.append(dotted(path, name))
                continue
            if tensor.is_parameter or buffers.get(name):
                self.state[dotted(path, name)] = tensor
            if is_first and is_known:
                self.holders.setdefault(tensor, []).append((module, name))
            if is_state:
                tensor.info, tensor.numbers = AbstractTensor(tensor.info.dtype, tensor.info.shape), None
        for name, value in attributes.items():
            if is_module(value) and value is not module and value not in around:
                if value not in self.paths:
                    self.parents[value] = (module, name)
                self._visit(value, dotted(path, name), [*around, module])
            elif is_first and type(value) is Traced and value.packing is not None:
                self.holders.setdefault(value, []).append((module, name))
            elif is_first and type(value) is Opaque and value.is_result:
                self.unread.append(f"{dotted(path, name)} ({value.name})")

    def freeze(self) -> Instance:
        """Comes after any checkpoint is joined."""
        for module in self.paths:
            package = "torch.nn" if module.cls.span is None and module.cls.module != "__file__" else module.cls.module
            name = f"{package}.{module.cls.name}".removeprefix("__file__.")
            self.instances[module] = Instance(t.ClassType(name, is_module=True), {})
        for module, instance in self.instances.items():
            members, buffers = instance.type.members, buffers_of(module.attributes)
            for name, value in {"training": False, **module.attributes}.items():
                held = self._held(module, name, value) if type(name) is str else self
                if held is not self:
                    instance.attributes[name], members.attributes[name] = held, type_of(held)
                    if isinstance(held, Tensor) and (value.is_parameter or name in buffers):
                        (members.parameters if value.is_parameter else members.buffers).append(name)
        return self.instances[self.root]

    def _held(self, module: Object, name: str, value: Term) -> object:
        """The tree itself for what an instance does not keep."""
        if is_module(value):
            return self.instances[value]
        if is_tensor(value):
            return self.tensor(value) if value in self.holders else self
        if type(value) is Traced and value.packing is not None:
            return self.packed(value)
        items = value if type(value) is tuple and len(value) <= 8 else [value]
        is_setting = all(
            [type(item) in (bool, float, str) or (type(item) is int and abs(item) < 1 << 63) for item in items]
        )
        return value if is_setting and not name.startswith("_") else self

    def tensor(self, term: Traced) -> Tensor:
        if term not in self._tensors:
            shape = [size for size in term.info.shape or () if isinstance(size, int)]
            dtype = BY_NAME[term.info.dtype or "float32"]
            made = term.saved or Tensor(Storage(f"tensor {len(self._tensors)}", None, dtype), shape)
            made.is_parameter, made.requires_grad = term.is_parameter, term.requires_grad
            self._tensors[term] = made
        return self._tensors[term]

    def packed(self, term: Traced) -> Instance:
        """As in a saved model, the object is known by the operator that made it and its arguments."""
        assert term.packing is not None
        assert isinstance(term.type, t.ClassType)
        if term not in self._packed:
            arguments = {str(at): self._argument(operand) for at, operand in enumerate(term.packing.operands)}
            self._packed[term] = Instance(term.type, arguments, term.packing.operator)
        return self._packed[term]

    def _argument(self, operand: Term) -> object:
        if type(operand) is list:
            return [item if type(item) is int else None for item in operand]
        if type(operand) is not Traced:
            return operand
        if operand.packing is not None:
            return self.packed(operand)
        return self.tensor(operand) if is_measured(operand) else None
