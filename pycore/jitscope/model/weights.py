"""All the weights of a model by name, wherever its format keeps them."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from jitscope.diagnostics import Error
from jitscope.formats.safetensors_writer import SafetensorsWriter
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.values import Instance
from jitscope.model.model import Model
from jitscope.model.modules import constants_of, held_inside, is_frozen, module_tree


@runtime_checkable
class _HasArrays(Protocol):
    def arrays(self) -> dict[str, Tensor]: ...


def weights_writer(model: Model) -> SafetensorsWriter:
    writer = SafetensorsWriter(all_weights(model))
    if not writer.count:
        raise Error("this file holds no weights to save" + ": its tensors have only shapes" * bool(writer.notes))
    return writer


def all_weights(model: Model) -> dict[str, Tensor]:
    """The `state_dict()`, then the weights that it lacks: packed ones, and the constants of a frozen model.

    A file that holds NumPy arrays and no tensor gives those.
    """
    weights = model.state_dict()
    if model.root is None:
        weights = weights or (model.arrays() if isinstance(model, _HasArrays) else {})
        return {name or "tensor": tensor for name, tensor in weights.items()}
    tree = module_tree(model)
    infos = [info for module in (tree.walk() if tree else ()) for info in module.tensors]
    takes_all = not weights or is_frozen(model)  # Freezing may be told to keep some parameters.
    constants = [info for info in constants_of(model) if info.shape] if takes_all else []
    taken = {tensor.key for tensor in weights.values()}
    for info in [*infos, *constants]:
        if info.role == "attribute" and not takes_all:
            continue
        if isinstance(info.value, Instance):  # The two biases of a recurrent cell, which count as one.
            inside = held_inside(info.name, info.value.attributes or info.value.state, {})
            parts = [part.value for part in inside if isinstance(part.value, Tensor) and len(part.shape) == 1]
            named = {f"{info.name}.{index}": part for index, part in enumerate(parts)}
        else:
            named = {info.name: info.value}
        for name, tensor in named.items():
            if tensor.key not in taken:
                taken.add(tensor.key)
                weights.setdefault(name, tensor)
    return weights
