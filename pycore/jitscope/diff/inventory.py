"""A model's modules and weights, under names that do not depend on the kind of file."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from heapq import nlargest
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import format_shape
from jitscope.ir.values import Instance
from jitscope.model.modules import dotted, module_tree

if TYPE_CHECKING:
    from jitscope.model.model import Model

_SAMPLE: Final = 48
_WITNESSES: Final = 6
_DEEPEST: Final = 64
_STATISTICS: Final = ("running_mean", "running_var", "num_batches_tracked")
"""A checkpoint does not say which tensors are buffers, but these are PyTorch's own."""
_PACKED: Final = re.compile(r"(^|\.)_packed_params(?=\.|$)")
_PACKED_IN_STATE: Final = {"_packed_params._packed_params.0": "weight", "_packed_params._packed_params.1": "bias"}


class Weight:
    def __init__(self, name: str, role: str, tensor: Tensor) -> None:
        self.name = name
        self.role = role
        """`parameter`, `buffer`, `attribute`, or `tensor` in a file that does not say."""
        self.tensor = tensor

    @property
    def text(self) -> str:
        return f"{self.tensor.dtype}{format_shape(self.tensor.shape)}"

    @cached_property
    def sample(self) -> tuple[float, ...]:
        """Its first values, by which it is known again under another name. Empty if they cannot be read."""
        try:
            values = self.tensor.flat(_SAMPLE)
        except Error:
            return ()  # Comparing the whole tensor meets the same error, and reports it.
        return tuple([value.real if abs(value) < 1e150 else 0.0 for value in values])

    @property
    def is_distinctive(self) -> bool:
        """Zeros and ones are found in any model, and prove nothing."""
        return len(set(self.sample)) > 1


class Module:
    def __init__(self, path: str, name: str, parent: Module | None) -> None:
        self.path = path
        self.name = name
        self.parent = parent
        self.class_name = ""
        self.is_stock = False
        """Whether its class is one of PyTorch's own."""
        self.children: dict[str, Module] = {}
        self.weights: dict[str, Weight] = {}

    def __repr__(self) -> str:
        return f"<Module {self.path or '(root)'}>"

    def walk(self) -> Iterator[Module]:
        pending = [self]
        while pending:
            module = pending.pop()
            yield module
            pending.extend(reversed(module.children.values()))

    def lineage(self) -> list[Module]:
        """Itself, then the modules around it."""
        found = [self]
        while (parent := found[-1].parent) is not None:
            found.append(parent)
        return found

    @cached_property
    def below(self) -> dict[str, Weight]:
        """Its own weights and its submodules', by their names from here."""
        start = len(self.path) + 1 if self.parent else 0
        return {weight.name[start:]: weight for module in self.walk() for weight in module.weights.values()}

    @cached_property
    def largest(self) -> list[str]:
        """The few names in `below` by which it is told from its like."""
        return nlargest(_WITNESSES, self.below, key=lambda name: (self.below[name].tensor.numel, name))


class Inventory:
    def __init__(self, model: Model) -> None:
        self.root = Module("", "", None)
        self.modules = {"": self.root}
        self.weights: dict[str, Weight] = {}
        tree = module_tree(model) if model.root is not None else None
        roles: dict[int, str] = {}
        for info in tree.walk() if tree else ():
            module = self.module(info.path)
            if not module.class_name:
                module.class_name, module.is_stock = info.class_name, info.qualified_class.startswith("torch.")
            listed = {id(held.value) for held in info.tensors}
            for held in info.tensors:
                if held.is_in_code and held.role != "packed":
                    continue  # Its number shifts with each edit, so it is compared where the code uses it.
                role = "parameter" if held.role == "packed" else held.role
                if isinstance(held.value, Tensor):
                    roles.setdefault(id(held.value), role)
                    self._add(held.name, role, held.value)
                    continue
                for index, tensor in enumerate([each for each in _tensors_in(held.value) if id(each) not in listed]):
                    listed.add(id(tensor))
                    self._add(f"{held.name}_{index}", role, tensor)
        # The tree lists a shared module's weights once, and a checkpoint of the same model under each name.
        for name, tensor in model.state_dict().items():
            guessed = "parameter" if tensor.is_parameter else "buffer" if name.endswith(_STATISTICS) else "tensor"
            self._add(name, roles.get(id(tensor), guessed), tensor)

    @cached_property
    def tied(self) -> dict[Hashable, Weight]:
        """By `Tensor.key`, one of the names of a tensor: an exported graph uses any of them for all."""
        weights = sorted(self.weights.values(), key=lambda weight: (weight.role == "attribute", weight.name))
        return {weight.tensor.key: weight for weight in reversed(weights)}

    def module(self, path: str) -> Module:
        """The module at a path, which is made if it is new."""
        found = self.modules.get(path)
        if found is None:
            found = self.root
            for name in plain_name(path).split(".", _DEEPEST) if plain_name(path) else ():
                if name not in found.children:
                    found.children[name] = Module(f"{found.path}.{name}" if found.parent else name, name, found)
                found = found.children[name]
            self.modules[path] = found
        return found

    def could_be_one(self, first: Module, second: Module) -> bool:
        """A file does not keep that a module has two names, but it keeps that their weights are tied."""
        keys = [{name: weight.tensor.key for name, weight in each.below.items()} for each in (first, second)]
        return first.class_name == second.class_name and keys[0] == keys[1]

    def _add(self, name: str, role: str, tensor: Tensor) -> None:
        name = plain_name(name)
        if name not in self.weights:
            path, _, leaf = name.rpartition(".")
            weight = self.weights[name] = Weight(name, role, tensor)
            self.module(path).weights[leaf if path else name] = weight


def plain_name(name: str) -> str:
    """A quantized layer's weights go by the names that they had before: `fc.weight`."""
    if "_packed_params" not in name:
        return name
    for ending, leaf in _PACKED_IN_STATE.items():
        if name == ending or name.endswith(f".{ending}"):
            name = dotted(name.removesuffix(ending).removesuffix("."), leaf)
    return _PACKED.sub("", name).removeprefix(".")


def _tensors_in(value: object) -> list[Tensor]:
    found, seen, pending = [], set(), [value]
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, Instance):
            pending += [value.state, *reversed(value.attributes.values())]
        elif isinstance(value, list | tuple):
            pending += reversed(value)
    return found
