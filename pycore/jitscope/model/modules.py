"""The tree of modules, with the tensors that each one holds and what they add up to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Final, NamedTuple, Protocol, runtime_checkable
from weakref import WeakKeyDictionary

from jitscope.diagnostics import Error
from jitscope.dtypes import BY_NAME, FLOATING
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.tensors.ties import first_tied
from jitscope.ir.values import Instance

if TYPE_CHECKING:
    from jitscope.model.model import Model

FROZEN_NOTE: Final = (
    "The model is frozen, so the real-valued tensors in its code count as its parameters. "
    "Buffers are among them, and folded layers are not."
)
_DEEPEST_NAME: Final = 64
_ROLE_ORDER: Final = {"parameter": 0, "tensor": 0, "buffer": 1, "attribute": 2, "optimizer": 3}
_PLAIN: Final = frozenset([type(None), bool, int, float, str])


class TensorInfo(NamedTuple):
    name: str
    """Dotted, from the root module."""
    role: str
    """`parameter`, `buffer`, `packed` (quantized), `attribute`, `optimizer`, or `tensor` if the file does not say."""
    dtype: str
    shape: tuple[int, ...]
    nbytes: int
    value: Tensor | Instance
    """For packed weights, the C++ object, unless the tensor inside it could be found."""
    tied_to: str | None
    """The name under which the same tensor is counted."""
    is_in_code: bool = False
    """A constant of the saved code, which no attribute holds."""


@runtime_checkable
class _KnowsRoles(Protocol):
    def tensors_with_roles(self) -> Mapping[str, tuple[Tensor, str]]: ...


@runtime_checkable
class _HasConstants(Protocol):
    def read_constants(self) -> Sequence[object]: ...


class ModuleInfo:
    """The totals include submodules. Packed weights count as parameters, and a tied tensor once."""

    __slots__ = (
        "attribute_bytes",
        "attributes",
        "buffer_bytes",
        "buffers",
        "children",
        "instance",
        "name",
        "optimizer_bytes",
        "optimizer_state",
        "parameter_bytes",
        "parameters",
        "path",
        "same_as",
        "tensors",
    )

    def __init__(self, path: str, name: str, instance: Instance | None) -> None:
        self.path = path
        self.name = name
        self.instance = instance
        self.children: list[ModuleInfo] = []
        self.tensors: list[TensorInfo] = []
        self.same_as: str | None = None
        """Set if this very module appears earlier under another path. It then has no children or tensors."""
        self.parameters = self.parameter_bytes = self.buffers = self.buffer_bytes = 0
        self.attributes = self.attribute_bytes = 0
        """The values in tensors that are neither parameters nor buffers."""
        self.optimizer_state = self.optimizer_bytes = 0

    def __repr__(self) -> str:
        return f"<ModuleInfo {self.path or '(root)'}: {self.class_name}>"

    @property
    def class_name(self) -> str:
        return self.instance.type.short_name if self.instance else ""

    @property
    def qualified_class(self) -> str:
        """`torch.nn.modules.conv.Conv2d`, without the marks that saving adds."""
        parts = self.instance.type.name.split(".") if self.instance else []
        return ".".join([part for part in parts if part != "__torch__" and not part.startswith("___torch_mangle_")])

    def walk(self) -> Iterator[ModuleInfo]:
        """This module and all below it, parents first."""
        pending = [self]
        while pending:
            module = pending.pop()
            yield module
            pending.extend(reversed(module.children))

    def find(self, path: str) -> ModuleInfo | None:
        return next((module for module in self.walk() if module.path == path), None)


_trees: WeakKeyDictionary[Model, ModuleInfo | None] = WeakKeyDictionary()


def module_tree(model: Model) -> ModuleInfo | None:
    """None if the model has neither modules nor tensors."""
    if model not in _trees:
        tree: ModuleInfo | None
        if model.root is not None:
            tree = _from_instances(model.root)
            tree.tensors += _frozen_weights(model, tree)
        elif isinstance(model, _KnowsRoles):
            tree = _from_names(model.tensors_with_roles())
        else:
            tree = _from_names({name: (tensor, "tensor") for name, tensor in model.state_dict().items()})
        if tree is not None:
            _mark_ties(tree)
            _add_up(tree)
        _trees[model] = tree
    return _trees[model]


def dotted(path: str, name: object) -> str:
    return f"{path}.{name}" if path else str(name)


def _from_instances(root: Instance) -> ModuleInfo:
    tree = ModuleInfo("", "", root)
    paths: dict[Instance, str] = {}
    # `walk` reads a module's children only after this loop has added them.
    for module in tree.walk():
        instance = module.instance
        assert instance is not None
        if instance in paths:
            module.same_as = paths[instance]
            continue
        paths[instance] = module.path
        for name, value in instance.attributes.items():
            if type(value) in _PLAIN:
                continue
            path = dotted(module.path, name)
            if isinstance(value, Instance) and value.type.is_module:
                module.children.append(ModuleInfo(path, name, value))
            elif isinstance(value, Tensor):
                module.tensors.append(_describe(path, role_of(instance, name), value))
            else:
                module.tensors.extend(held_inside(path, value, paths))
    return tree


def constants_of(model: Model) -> list[TensorInfo]:
    """The tensors among the constants of saved code, packed ones included."""
    try:
        constants = model.read_constants() if isinstance(model, _HasConstants) else ()
    except Error:
        return []  # Compiling the code that uses them reports it.
    paths: dict[Instance, str] = {}
    found = [info for index, value in enumerate(constants) for info in held_inside(f"CONSTANTS.c{index}", value, paths)]
    return [info._replace(is_in_code=True) for info in found]


def is_frozen(model: Model) -> bool:
    """Freezing, which the optimizers for mobile and inference begin with, removes `training` with the parameters."""
    if model.root is None or not isinstance(model, _HasConstants) or "model.json" in model.format:
        return False
    return "training" not in model.root.attributes or "mobile_optimized" in model.root.attributes


def _frozen_weights(model: Model, tree: ModuleInfo) -> list[TensorInfo]:
    """Packed weights are parameters wherever they lie, and a frozen module may be a part of one that is not."""
    constants = constants_of(model)
    has_mobile_part = any([part.instance and "mobile_optimized" in part.instance.attributes for part in tree.walk()])
    if not (has_mobile_part or is_frozen(model)):
        return [info for info in constants if info.role == "packed"]
    return [
        info if info.role == "packed" else info._replace(role="parameter")
        for info in constants
        if info.role == "packed" or (info.shape and isinstance(info.value, Tensor) and _is_real(info.value))
    ]


def _is_real(tensor: Tensor) -> bool:
    return tensor.element_type.category == FLOATING or tensor.quantization is not None


def role_of(instance: Instance, name: str) -> str:
    members = instance.type.members
    if name in ("weight", "bias") and ".torch.utils.mkldnn." in instance.type.name:
        return "parameter"  # `to_mkldnn` registers them as buffers.
    return "parameter" if name in members.parameters else "buffer" if name in members.buffers else "attribute"


def _describe(name: str, role: str, tensor: Tensor) -> TensorInfo:
    return TensorInfo(name, role, tensor.dtype, tensor.shape, tensor.nbytes, tensor, None)


def held_inside(name: str, value: object, paths: dict[Instance, str]) -> list[TensorInfo]:
    found: list[TensorInfo] = []
    seen: set[int] = set()
    pending = [(name, value)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, Tensor):
            found.append(_describe(name, "attribute", value))
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Instance) and value.type.is_native:
                found.extend(_packed(name, value, paths))
            elif isinstance(value, Instance | dict | list | tuple):
                value = value.attributes if isinstance(value, Instance) else value
                items = value.items() if isinstance(value, dict) else enumerate(value)
                pending.extend(reversed([(f"{name}.{key}", item) for key, item in items if type(item) not in _PLAIN]))
    return found


def _packed(name: str, instance: Instance, paths: dict[Instance, str]) -> list[TensorInfo]:
    from jitscope.operators.rules.packed import read_packed

    packed, held = read_packed(instance), instance.attributes or instance.state
    if packed is None:
        return held_inside(name, held, paths)
    labels = ["weight"] if len(packed.weights) == 1 else ["weight_ih", "weight_hh"]
    parts = [*zip(labels, packed.weights, strict=False), ("bias", packed.bias)]
    inside = [info.value for info in held_inside(name, held, {}) if isinstance(info.value, Tensor)]
    first = paths.setdefault(instance, name)
    found = []
    for label, part in parts:
        if part is None or part.shape is None or part.dtype is None:
            continue
        shape = tuple([size or 0 for size in part.shape])
        nbytes = BY_NAME[part.dtype].nbytes(prod(shape))
        tensor = next((t for t in inside if (t.dtype, t.shape) == (part.dtype, shape)), None)
        if tensor is not None:
            inside.remove(tensor)
        tied_to = None if first == name else f"{first}.{label}"
        found.append(TensorInfo(f"{name}.{label}", "packed", part.dtype, shape, nbytes, tensor or instance, tied_to))
    return found


def _from_names(tensors: Mapping[str, tuple[Tensor, str]]) -> ModuleInfo | None:
    if not tensors:
        return None
    tree = ModuleInfo("", "", None)
    modules = {"": tree}
    for name, (tensor, role) in tensors.items():
        module = modules.get(name.rpartition(".")[0])
        if module is None:
            module = tree
            for part in name.split(".", _DEEPEST_NAME)[:-1]:
                path = dotted(module.path, part)
                if path not in modules:
                    modules[path] = ModuleInfo(path, part, None)
                    module.children.append(modules[path])
                module = modules[path]
        module.tensors.append(_describe(name, role, tensor))
    return tree


def _mark_ties(tree: ModuleInfo) -> None:
    """Parameters come first, so that a buffer or an attribute that refers to one does not take its count."""
    uses = [
        (info, info.value, module, index)
        for module in tree.walk()
        for index, info in enumerate(module.tensors)
        if info.role != "packed" and isinstance(info.value, Tensor)
    ]
    uses.sort(key=lambda use: _ROLE_ORDER[use[0].role])
    for position, first in enumerate(first_tied([tensor for _, tensor, _, _ in uses])):
        if first != position:
            info, _, module, index = uses[position]
            module.tensors[index] = info._replace(tied_to=uses[first][0].name)


def _add_up(tree: ModuleInfo) -> None:
    for module in reversed(list(tree.walk())):
        for tensor in module.tensors:
            if tensor.tied_to is not None:
                continue
            if tensor.role == "buffer":
                module.buffers += prod(tensor.shape)
                module.buffer_bytes += tensor.nbytes
            elif tensor.role == "optimizer":
                module.optimizer_state += prod(tensor.shape)
                module.optimizer_bytes += tensor.nbytes
            elif tensor.role == "attribute":
                module.attributes += prod(tensor.shape)
                module.attribute_bytes += tensor.nbytes
            else:
                module.parameters += prod(tensor.shape)
                module.parameter_bytes += tensor.nbytes
        for child in module.children:
            module.parameters += child.parameters
            module.parameter_bytes += child.parameter_bytes
            module.buffers += child.buffers
            module.buffer_bytes += child.buffer_bytes
            module.optimizer_state += child.optimizer_state
            module.optimizer_bytes += child.optimizer_bytes
            module.attributes += child.attributes
            module.attribute_bytes += child.attribute_bytes
