"""The methods that a caller can use, their residual graphs, and the tensors that the file holds for them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from jitscope.analysis.findings.finding import Place
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.graph import constant_value, is_constant
from jitscope.ir.schema import NO_DEFAULT
from jitscope.model.inputs import parameters_of, recorded_inputs
from jitscope.model.lookup import Target
from jitscope.model.modules import module_tree
from jitscope.partial_eval.evaluate import evaluate_with

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation


def is_public(name: str) -> bool:
    """A trace saves the second call of a module as `forward1`."""
    return name == "__call__" or not re.match(r"_|forward\d+$", name)


def public_methods(model: Model) -> list[Target]:
    """Those of the root. Where a module has none, a caller uses those of its submodules."""
    tree = module_tree(model) if model.root is not None else None
    if tree is None:
        return [Target(model.entry, None)] if model.entry else []
    targets, modules = [], [tree]
    for module in modules:
        methods = module.instance.type.members.methods if module.instance and module.same_as is None else {}
        own = [Target(function, module) for name, function in methods.items() if is_public(name)]
        targets += own
        modules += [] if own else module.children
    return targets


def usual_run(model: Model, target: Target) -> Evaluation:
    """With the inputs that the file recorded, or else with defaults and nothing known of the rest."""
    recorded = recorded_inputs(model, target.function)
    required = [UNKNOWN for parameter in parameters_of(target.function) if parameter.default is NO_DEFAULT]
    return evaluate_with(model, target, recorded or required, are_recorded=bool(recorded))


class Weight(NamedTuple):
    tensor: Tensor
    place: Place
    is_parameter: bool


def weights_of(model: Model, runs: list[Evaluation]) -> list[Weight]:
    """Parameters come first. A constant of the code, as freezing makes of a weight, is named after its first use."""
    tree = module_tree(model)
    weights = [
        Weight(info.value, Place(module.path, tensor=info.name), info.role in ("parameter", "packed"))
        for module in (tree.walk() if tree else ())
        for info in module.tensors
        if isinstance(info.value, Tensor) and info.tied_to is None and (info.role == "packed" or not info.is_in_code)
    ]
    seen: set[Tensor] = set()
    for node in [node for run in runs for node in run.graph.walk()]:
        for position, value in enumerate(node.inputs):
            tensor = value.saved.value if value.saved and value.saved.role == "constant" else None
            if isinstance(tensor, Tensor) and tensor.shape and tensor not in seen:
                seen.add(tensor)
                formals = node.schema.arguments if node.schema else []
                role = formals[position].name if position < len(formals) else "item"
                name = f"{node.kind.partition('::')[2]}'s constant {role}"
                weights.append(Weight(tensor, Place(node.module, node, tensor=name), role in ("weight", "bias")))
    return sorted(weights, key=lambda weight: not weight.is_parameter)


def argument(node: Node, *names: str) -> Value | None:
    """The operand that has one of these names in the operator's schema."""
    formals = node.schema.arguments if node.schema else []
    return next((value for formal, value in zip(formals, node.inputs, strict=False) if formal.name in names), None)


def known(value: Value | None) -> object:
    return None if value is None else constant_value(value) if is_constant(value) else value.known
