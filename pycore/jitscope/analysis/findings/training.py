"""`training-mode`: operators that would act as they do in training."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from jitscope.analysis.findings.finding import Finding, Place, counted, place_of
from jitscope.analysis.findings.runs import argument, known
from jitscope.ir.graph import is_constant

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.model.modules import ModuleInfo
    from jitscope.partial_eval.evaluation import Evaluation

_FLAGS: Final = ("train", "training", "use_input_stats")
_DRAWS: Final = ("aten::bernoulli", "aten::bernoulli_", "aten::rand", "aten::rand_like", "aten::uniform_")
_DROPPING_CLASS: Final = re.compile(r"Dropout|DropPath|DropBlock|DropConnect|StochasticDepth")
_EFFECTS: Final = {
    "dropout": "results are random",
    "random activation": "results are random",
    "normalization": "results depend on the rest of the batch, and each call changes the saved statistics",
}


def find_training(runs: Sequence[Evaluation]) -> list[Finding]:
    found: dict[tuple[str, bool], dict[object, Place]] = {}
    for run in runs:
        modules = {module.path: module for module in run.tree.walk()} if run.tree else {}
        for node in run.graph.operators():
            module = modules.get(node.module)
            if layer := _training_layer(node, module):
                places = found.setdefault((layer, _follows_mode(node, module)), {})
                places.setdefault((node.module, node.template), place_of(node))
    return [
        Finding(
            "training-mode",
            f"{counted(len(places), layer)} would run as in training, so {_EFFECTS[layer]}.",
            "Call eval() on the model after loading it, or before saving it."
            if follows_mode
            else "The mode is part of the code, and eval() on the loaded model does not change it. "
            "Save the model again after eval(), and pass self.training to any functional call.",
            list(places.values()),
        )
        for (layer, follows_mode), places in found.items()
    ]


def _training_layer(node: Node, module: ModuleInfo | None) -> str | None:
    kind, flag = node.kind, argument(node, *_FLAGS)
    if kind in _DRAWS:
        return "dropout" if module and _DROPPING_CLASS.search(module.class_name) else None
    if kind.endswith("_backward") or kind.startswith("quantized::"):
        return None
    if "batch_norm_with_update" in kind:
        return "normalization"
    is_on = flag is not None and (known(flag) is True or (kind == "aten::native_dropout" and known(flag) is None))
    if "_norm" in kind:
        # Without running statistics, a layer uses those of the batch in either mode.
        return "normalization" if is_on and known(argument(node, "running_mean")) is not None else None
    if "rrelu" in kind:
        return "random activation" if is_on else None
    rate = argument(node, "dropout_p", "dropout", "p" if "dropout" in kind else "")
    if rate is None or known(rate) == 0 or known(argument(node, "num_layers")) == 1:
        return None
    return "dropout" if is_on or (flag is None and isinstance(known(rate), float)) else None


def _follows_mode(node: Node, module: ModuleInfo | None) -> bool:
    """Whether the code reads the flag of a module that was saved in training mode."""
    if module is None or module.instance is None or module.instance.attributes.get("training") is not True:
        return False
    flag = argument(node.template or node, *_FLAGS, "dropout_p", "p" if node.kind in _DRAWS else "")
    return flag is not None and not is_constant(flag)
