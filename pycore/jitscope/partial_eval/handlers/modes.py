"""PyTorch's global switches: whether gradients are on, and `torch.autocast`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jitscope.dtypes import BY_NAME, BY_NUMBER
from jitscope.ir.abstract import UNKNOWN
from jitscope.partial_eval.domain.values import Container, SavedObject, SlotState
from jitscope.partial_eval.handlers.scalars import scalar

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.partial_eval.evaluator import Env, Evaluator, Handler


def get_grad_mode(ev: Evaluator, node: Node, env: Env) -> None:
    mode = ev.know.cell_fact(ev.modes.is_grad_enabled)
    env[node.outputs[0]] = scalar(ev, node, [], mode if isinstance(mode, bool) else UNKNOWN)


def set_grad_mode(ev: Evaluator, node: Node, env: Env) -> None:
    ev.heap.write(ev.modes.is_grad_enabled, SlotState(env[node.inputs[0]], True))


def is_autocast_enabled(ev: Evaluator, node: Node, env: Env) -> None:
    """Without an argument the question is about CUDA, unless the operator's name says otherwise."""
    asks_about_cpu = "cpu" in node.kind or [env[value] for value in node.inputs] == ["cpu"]
    env[node.outputs[0]] = asks_about_cpu and ev.modes.autocast is not None


def get_autocast_dtype(ev: Evaluator, node: Node, env: Env) -> None:
    """A block of TorchScript leaves the default as it is."""
    device = env[node.inputs[0]]
    name = {"cpu": "bfloat16", "cuda": "float16"}.get(device if type(device) is str else "")
    env[node.outputs[0]] = scalar(ev, node, [device], UNKNOWN if name is None else BY_NAME[name].number)


def _autocast_dtype(ev: Evaluator, device: object, dtype: object, is_enabled: object) -> str | None:
    """The analysis is of a run on the CPU, where a block for another device changes nothing."""
    if type(device) is not str or type(is_enabled) is not bool or not (dtype is None or type(dtype) is int):
        ev.warn("An autocast block has settings that are not known. It is taken to change no dtype.")
    elif device != "cpu":
        if is_enabled:
            ev.warn(f"An autocast block for {device} lowers dtypes there. Those shown are of a run on the CPU.")
    elif not is_enabled:
        return None
    else:
        return BY_NUMBER[dtype].name if isinstance(dtype, int) and 0 <= dtype < len(BY_NUMBER) else "bfloat16"
    return ev.modes.autocast


@contextmanager
def autocasting(ev: Evaluator, device: object, dtype: object, is_enabled: object) -> Iterator[None]:
    outer, ev.modes.autocast = ev.modes.autocast, _autocast_dtype(ev, device, dtype, is_enabled)
    try:
        yield
    finally:
        ev.modes.autocast = outer


def enter_autocast(ev: Evaluator, manager: object) -> None:
    settings = _settings(ev, manager)
    if settings is not None:
        ev.modes.outer_autocast[manager] = ev.modes.autocast
        ev.modes.autocast = _autocast_dtype(ev, *settings)


def leave_autocast(ev: Evaluator, manager: object) -> None:
    ev.modes.autocast = ev.modes.outer_autocast.get(manager, ev.modes.autocast)


def _settings(ev: Evaluator, manager: object) -> list[object] | None:
    """None unless it is one of PyTorch's autocast managers, whose own methods do nothing in TorchScript."""
    if isinstance(manager, Container):
        name, fields = manager.type.text, ev.know.items(manager) or {}
    elif isinstance(manager, SavedObject):
        name, fields = manager.instance.type.name, manager.instance.attributes
    else:
        return None
    if not (name.startswith("__torch__.torch.") and ".autocast_mode." in name and name.endswith(".autocast")):
        return None
    return [fields.get(field, UNKNOWN) for field in ("device", "fast_dtype", "_enabled")]


HANDLERS: dict[str, Handler] = {
    "aten::is_grad_enabled": get_grad_mode,
    "aten::set_grad_enabled": set_grad_mode,
    "aten::get_autocast_dtype": get_autocast_dtype,
    "aten::is_autocast_enabled": is_autocast_enabled,
    "aten::is_autocast_cpu_enabled": is_autocast_enabled,
}
