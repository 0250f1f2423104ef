"""Recognizes a layer of `torch.nn`: a module whose code comes down to that layer's operator, on its own tensors."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from jitscope.decompiler.classes.containers import is_same_as_forward, main_method
from jitscope.decompiler.reduction import Irreducible, Term, reduce
from jitscope.decompiler.stock import is_stock
from jitscope.decompiler.weights import is_plain
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.values import Instance
from jitscope.nn.layers import LAYERS, REQUIRED, Layer
from jitscope.nn.weights import repeated

_OTHER_NAMES: Final = {"NonDynamicallyQuantizableLinear": "Linear", "_LinearWithBias": "Linear"}
_IGNORED_OPERANDS: Final = ("cudnn_enabled", "cudnn_enable")
_TENSORS: Final = frozenset("weight bias running_mean running_var weight_ih weight_hh bias_ih bias_hh".split())
_OF_ATTENTION: Final = ("forward", "merge_masks", "out_proj", "_qkv_same_embed_dim", "head_dim", "training")
_ALWAYS_LISTED: Final = ("unflattened_size",)


class Recognized(NamedTuple):
    layer: Layer
    settings: dict[str, Any]
    dtype: str
    training: bool | None
    """The mode in which the layer does what the saved code does. None if it has but one."""


class _Call(NamedTuple):
    operator: str
    operands: list[Any]
    extra: list[tuple[str, Any, Any]]
    """The name, value and default of each argument of the schema."""


def recognize(module: Instance, outside_uses: Mapping[str, set[str]]) -> Recognized | None:
    """`outside_uses` has the members that other classes use, by the short name of the class."""
    type_, members = module.type, module.type.members
    layer = LAYERS.get(_OTHER_NAMES.get(type_.short_name, type_.short_name))
    if layer is None or main_method(type_) not in members.methods or members.hooks or members.pre_hooks:
        return None
    if layer.name == "MultiheadAttention":
        return _attention(module, layer, outside_uses)
    if any([isinstance(value, Instance) for value in module.attributes.values()]):
        return None
    others = [name for name in members.methods if not is_same_as_forward(type_, name)]
    if others and (".torch.nn.modules." not in f".{type_.name}" or any([_is_forward(type_, name) for name in others])):
        return None
    uses = {name for name in outside_uses.get(type_.short_name, ()) if not _is_forward(type_, name)}
    if not uses <= {*members.parameters, *members.buffers, "training"}:
        return None
    try:
        return _match(module, layer)
    except Irreducible:
        return None


def _is_forward(type_: t.ClassType, name: str) -> bool:
    """Another class of the same name may have been called more often."""
    return name == main_method(type_) or bool(re.fullmatch(r"forward\d*", name))


def _match(module: Instance, layer: Layer) -> Recognized:
    held = _tensors(module)
    is_training = module.attributes.get("training") is True
    readings = []
    for training in (is_training, not is_training):
        try:
            readings.append(_read(module, layer, held, training, None))
        except Irreducible:
            ranks = {"Linear": (2, 3), "RNN": (3,), "GRU": (3,), "LSTM": (3,)}.get(layer.name, (layer.rank + 2,))
            readings += [_read(module, layer, held, training, rank) for rank in ranks]
    settings, mode = readings[0]
    if any([other != settings for other, _ in readings]):
        raise Irreducible
    settings = {**layer.arguments, **settings, **_sizes(layer, settings, held)}
    return _confirmed(module, layer, settings, held, mode)


def _tensors(module: Instance) -> dict[str, Tensor]:
    names = module.type.members.parameters + module.type.members.buffers
    return {name: value for name in names if isinstance(value := module.attributes.get(name), Tensor)}


def _attention(module: Instance, layer: Layer, outside_uses: Mapping[str, set[str]]) -> Recognized | None:
    """Its code is too long to reduce, so it must be PyTorch's own. That reads the settings from attributes."""
    members, projection = module.type.members, module.attributes.get("out_proj")
    if not isinstance(projection, Instance) or recognize(projection, outside_uses) is None:
        return None
    known = {*layer.arguments, *members.parameters, *_OF_ATTENTION} - {"bias", "add_bias_kv"}
    if not {*members.methods, *outside_uses.get(layer.name, ())} <= known or not is_stock(members.methods["forward"]):
        return None
    held = _tensors(module) | {f"out_proj.{name}": tensor for name, tensor in _tensors(projection).items()}
    saved = {**module.attributes, **members.constants, "bias": "in_proj_bias" in held, "add_bias_kv": "bias_k" in held}
    settings: dict[str, Any] = {name: saved.get(name) for name in layer.arguments}
    if not all([isinstance(value, int | float) for value in settings.values()]):
        return None
    settings.update({name: None for name in ("kdim", "vdim") if settings[name] == settings["embed_dim"]})
    try:
        return _confirmed(module, layer, settings, held, None)
    except Irreducible:
        return None


def _confirmed(
    module: Instance, layer: Layer, settings: dict[str, Any], held: dict[str, Tensor], mode: bool | None
) -> Recognized:
    """A layer with these settings must have just these tensors."""
    if REQUIRED in settings.values():
        raise Irreducible
    expected = layer.weights(settings)
    floating = {held[weight.name].dtype for weight in expected if not weight.dtype and weight.name in held}
    actual = {
        (n, x.shape, "buffer" if n in module.type.members.buffers else "parameter", x.dtype) for n, x in held.items()
    }
    dtype = min(floating, default="float32")
    if actual != {(w.name, w.shape, w.role, w.dtype or dtype) for w in expected} or "float" not in dtype:
        raise Irreducible
    if not all([is_plain(tensor) for tensor in held.values()]):
        raise Irreducible
    return Recognized(layer, {name: _shortest(layer, name, settings) for name in layer.arguments}, dtype, mode)


def _read(
    module: Instance, layer: Layer, held: dict[str, Tensor], training: bool, rank: int | None
) -> tuple[dict[str, Any], bool | None]:
    """The settings that the operator's arguments imply, and its `training`."""
    forward = module.type.members.methods[main_method(module.type)]
    is_recurrent = "hx" in layer.operands
    formals = forward.schema.arguments[1:]
    if not formals or formals[0].type is not t.TENSOR or (len(formals) != 2 and is_recurrent):
        raise Irreducible
    x = Term(t.TENSOR, rank=rank)
    hx: Any = (
        tuple([Term(t.TENSOR, rank=rank) for _ in range(2)]) if "LSTM" in layer.name else Term(t.TENSOR, rank=rank)
    )
    if any([formal.default is not None for formal in formals[1:]]):
        raise Irreducible
    rest = [hx] if is_recurrent else [None] * (len(formals) - 1)
    if is_recurrent:
        _check_zero_state(module, x, training)
    result, effects = reduce(forward, [module, x, *rest], training=training)
    if not layer.operator:
        if layer.name != "Identity" or result is not x or effects:
            raise Irreducible
        return {}, None
    term = _whole_result(result)
    call = _canonical(term, layer)
    counter = held.get("num_batches_tracked")
    if any([effect is not term and not _counts_batches(effect, counter, module) for effect in effects]):
        raise Irreducible
    settings: dict[str, Any] = {}
    if call.operator == f"{layer.operator}_" and "inplace" in layer.arguments:
        settings["inplace"] = True
    elif call.operator == layer.operator.replace("tanh", "relu") and "nonlinearity" in layer.arguments:
        settings["nonlinearity"] = "relu"
    elif call.operator != layer.operator:
        raise Irreducible
    mode = None
    for source, value in zip(layer.operands, call.operands, strict=False):
        if source == "training" and isinstance(value, bool):
            mode = value
        elif source in ("input", "hx", "params"):
            weights = list(held.values())
            wanted = {"input": [x], "hx": list(repeated(hx, 1)), "params": weights}[source]
            if [_identity(item) for item in repeated(value, 1)] != [_identity(item) for item in wanted]:
                raise Irreducible
        elif source in _TENSORS and not isinstance(value, bool):
            if _identity(value) != _identity(held.get(source)):
                raise Irreducible
        elif source in layer.arguments and all(
            [isinstance(item, int | float | str | None) for item in repeated(value, 1)]
        ):
            settings[source] = tuple(value) if isinstance(value, list) else value
        elif source.isidentifier() or value != ast.literal_eval(source):
            raise Irreducible
    for name, value, default in call.extra[len(layer.operands) :]:
        if value != default and name not in _IGNORED_OPERANDS:
            raise Irreducible
    if "running_mean" in layer.operands and "running_mean" not in held:
        if not mode:
            raise Irreducible
        mode = None
    return settings, mode


def _identity(value: object) -> object:
    return value.key if isinstance(value, Tensor) else id(value)


def _check_zero_state(module: Instance, x: Term, training: bool) -> None:
    result, _ = reduce(module.type.members.methods[main_method(module.type)], [module, x, None], training=training)
    state = _whole_result(result).args[1]
    if not all([isinstance(item, Term) and item.kind == "aten::zeros" for item in repeated(state, 1)]):
        raise Irreducible


def _whole_result(result: Any) -> Term:
    """The operator whose outputs are the result, in their order."""
    parts = [inner for part in repeated(result, 1) for inner in repeated(part, 1)]
    if not parts or not all([isinstance(part, Term) and part.node is not None and part.node.schema for part in parts]):
        raise Irreducible
    first: Term = parts[0]
    assert first.node is not None
    is_whole = [(part.args is first.args, part.index) for part in parts] == [
        (True, at) for at in range(len(first.node.outputs))
    ]
    shape = [len(part) if isinstance(part, tuple) else 0 for part in result] if isinstance(result, tuple) else result
    if not is_whole or shape not in (first, [0, 0], [0, 2]):
        raise Irreducible
    return first


def _counts_batches(effect: Term, counter: Tensor | None, module: Instance) -> bool:
    if effect.kind == "prim::SetAttr" and effect.node and effect.node.attributes["name"] == "num_batches_tracked":
        effect = effect.args[1] if effect.args[0] is module and isinstance(effect.args[1], Term) else effect
    if counter is None or effect.kind not in ("aten::add_", "aten::add") or effect.args[0] is not counter:
        return False
    step = effect.args[1]
    return (step.flat() if isinstance(step, Tensor) and not step.shape else [step]) == [1]


def _canonical(term: Term, layer: Layer) -> _Call:
    """Tracing, exporting and older releases have other operators for the same work."""
    assert term.node is not None and term.node.schema is not None
    args = list(term.args)
    match term.kind.removeprefix("aten::"), args:
        case "_convolution" | "convolution", [x, weight, bias, stride, padding, dilation, flipped, extra, groups, *_]:
            if flipped is True:
                return _Call(
                    f"aten::conv_transpose{layer.rank}d",
                    [x, weight, bias, stride, padding, extra, groups, dilation],
                    [],
                )
            if flipped is False:
                return _Call(f"aten::conv{layer.rank}d", [x, weight, bias, stride, padding, dilation, groups], [])
        case "addmm", [bias, x, Term(kind="aten::t") as weight, 1, 1]:
            return _Call("aten::linear", [x, weight.args[0], bias], [])
        case "matmul", [x, Term(kind="aten::t") as weight]:
            return _Call("aten::linear", [x, weight.args[0], None], [])
        case "add_", [Term(kind="aten::matmul", args=[x, Term(kind="aten::t") as weight]), bias, 1]:
            return _Call("aten::linear", [x, weight.args[0], bias], [])
        case "hardtanh" | "hardtanh_", [x, 0, 6] if layer.name == "ReLU6":
            return _Call(term.kind.replace("hardtanh", "relu6"), [x], [])
        case "pad", [x, padding, "constant", None]:
            return _Call(term.kind, [x, padding, "constant", 0.0], [])
    formals = term.node.schema.arguments
    return _Call(
        term.kind, args, [(formal.name, value, formal.default) for formal, value in zip(formals, args, strict=False)]
    )


def _sizes(layer: Layer, settings: dict[str, Any], held: dict[str, Tensor]) -> dict[str, Any]:
    """The settings that only the tensors tell. `Layer.weights` then confirms them."""
    found: dict[str, Any] = {"bias": "bias" in held or "bias_ih" in held or "bias_ih_l0" in held}
    found["affine"] = found["elementwise_affine"] = "weight" in held
    found["track_running_stats"] = "running_mean" in held
    shapes = [tensor.shape for tensor in held.values() if tensor.shape]
    first = held["weight"].shape if "weight" in held and held["weight"].shape else shapes[0] if shapes else ()
    groups = settings.get("groups", 1)
    if first:
        found["num_features"] = found["num_channels"] = found["num_parameters"] = first[0]
    if len(first) == 2:
        found["out_features"], found["in_features"] = found["num_embeddings"], found["embedding_dim"] = first
    if len(first) > 2 and "in_channels" in layer.arguments and isinstance(groups, int) and groups > 0:
        channels = (first[0], first[1] * groups)
        found["in_channels"], found["out_channels"] = channels if "Transpose" in layer.name else channels[::-1]
        found["kernel_size"] = first[2:]
    if "hidden_size" in layer.arguments and len(shapes) > 1 and len(shapes[0]) == len(shapes[1]) == 2:
        found["input_size"], found["hidden_size"] = shapes[0][1], shapes[1][1]
        if not isinstance(layers := settings.get("num_layers", 1), int) or not 0 < layers <= len(held):
            raise Irreducible
    if settings.get("padding_idx") == -1:
        found["padding_idx"] = None
    if layer.name == "LayerNorm" and "weight" not in held:
        found["bias"] = True
    return {name: value for name, value in found.items() if name in layer.arguments}


def _shortest(layer: Layer, name: str, settings: dict[str, Any]) -> Any:
    """`3` for `(3, 3)`, where that means the same."""
    value = settings[name]
    if not isinstance(value, tuple) or name in _ALWAYS_LISTED:
        return value
    if name == "stride" and layer.arguments[name] is None and value in ((), settings["kernel_size"]):
        return None
    length = 2 * layer.rank if "Pad" in layer.name else layer.rank or (2 if "kernel_size" in settings else 1)
    if "Pad" in layer.name and len(value) != length:
        raise Irreducible
    return value[0] if len(value) == length and len(set(value)) == 1 and value[0] is not None else value
