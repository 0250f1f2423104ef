"""`fixed-device` and `saved-on-device`: what ties a model to an accelerator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from jitscope.analysis.findings.finding import Finding, Place, counted, place_of
from jitscope.analysis.findings.runs import Weight, known
from jitscope.diagnostics import shorten
from jitscope.ir.values import Device

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Node, Value
    from jitscope.partial_eval.evaluation import Evaluation

_BY_PREFIX: Final = {
    "aten::cuda": "cuda",
    "aten::cudnn_conv": "cuda",
    "aten::cudnn_batch_norm": "cuda",
    "aten::_cudnn_": "cuda",
    "aten::miopen_": "cuda",
    "aten::_scaled_dot_product_cudnn": "cuda",
    "aten::_scaled_dot_product_efficient": "cuda",
    "cuda::synchronize": "cuda",
    "cuda::_set_device": "cuda",
    "cuda::set_stream": "cuda",
    "aten::_mps_": "mps",
    "vulkan_prepack::": "vulkan",
    "metal_prepack::": "metal",
}
_QUERIES: Final = ("prim::device", "prim::is_cuda", "prim::is_cpu", "prim::is_mps", "prim::is_xpu", "prim::is_xla")


def _is_accelerator(device: str) -> bool:
    return device.partition(":")[0] not in ("cpu", "meta")


def find_fixed_devices(runs: Sequence[Evaluation]) -> list[Finding]:
    found: dict[str, dict[object, Place]] = {}
    for run in runs:
        blocks: list[Block] = [run.graph]
        about_devices: set[Value] = set()
        for block in blocks:
            for node in block.nodes:
                is_asking = node.kind in _QUERIES or node.kind == "cuda::device_count"
                if is_asking or (node.role == "bookkeeping" and not about_devices.isdisjoint(node.inputs)):
                    about_devices.update(node.outputs)
                elif node.kind == "prim::If" and node.inputs[0] in about_devices:
                    about_devices.update(node.outputs)
                    continue  # The code asks where it runs before it names a device.
                blocks += node.blocks
                if device := _device_named_by(node):
                    found.setdefault(device, {}).setdefault((node.module, node.template), place_of(node))
    return [
        Finding(
            "fixed-device",
            f"The code names the device {shorten(device)}, so it fails on a machine that lacks it.",
            "Neither map_location nor to() changes the code. Take the device from an input or a weight, "
            "and script the model, or trace or export it on the device that will run it.",
            list(places.values()),
        )
        for device, places in found.items()
    ]


def _device_named_by(node: Node) -> str | None:
    for prefix, device in _BY_PREFIX.items():
        if node.kind.startswith(prefix):
            return device
    if not any(["Tensor" in value.type.text for value in (*node.inputs, *node.outputs)]) or node.schema is None:
        return None
    devices = [known(value) for value in node.inputs]
    return next((device for device in devices if isinstance(device, Device) and _is_accelerator(device)), None)


def find_saved_devices(weights: Sequence[Weight]) -> list[Finding]:
    devices = {place: tensor.device for tensor, place, _ in weights if _is_accelerator(tensor.device)}
    if not devices:
        return []
    listed = shorten(", ".join(dict.fromkeys(devices.values())))
    return [
        Finding(
            "saved-on-device",
            f"The file puts {counted(len(devices), 'tensor')} on {listed}, so a plain load fails without that device.",
            'Load it with map_location="cpu", or move the model to the CPU before saving it.',
            list(devices),
        )
    ]
