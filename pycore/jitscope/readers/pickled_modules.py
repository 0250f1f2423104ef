"""What `state_dict()` would give for a pickled `nn.Module`, including the classes that override it."""

from __future__ import annotations

from struct import pack
from typing import Any, Final, NamedTuple

from jitscope import dtypes
from jitscope.formats.bytes.blobs import InMemory
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.tensors.tensor import Storage, Tensor

_TABLES: Final = ("_parameters", "_buffers", "_modules")
_CONVOLUTION_SETTINGS: Final = (
    "in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "transposed", "output_padding",
    "groups", "padding_mode",
)  # fmt: skip
_PACKED: Final = ("_packed_params", "_packed_weight", "_packed_weight_ih", "_packed_weight_hh", "param")
_LARGEST_SCALE: Final = 3e38

Pairs = list[tuple[Any, Any]]


class Members(NamedTuple):
    saved: Pairs
    """Those that `state_dict()` looks at, in its order."""
    others: Pairs
    buffers: frozenset[object] = frozenset()


def module_members(pickled: PickledObject, state: object) -> Members | None:
    """None if the object is no module."""
    if pickled.name.endswith(".OptimizedModule") and pickled.args:
        return Members([("_orig_mod", pickled.args[0])], [])
    if type(state) is dict and all([type(state.get(name)) is dict for name in _TABLES]):
        return _from_attributes(pickled.name, state)
    if type(state) is tuple and len(state) == 15 and isinstance(state[10], Tensor) and state[10].quantization:
        weight, bias, scale, zero_point, training = state[10:]
        factors = _factors(scale, zero_point)
        settings = [*zip(_CONVOLUTION_SETTINGS, state, strict=False), ("training", training)]
        return Members([("weight", weight), ("bias", bias), *factors], settings, frozenset(dict(factors)))
    return None


def _from_attributes(class_name: str, state: dict[Any, Any]) -> Members:
    """PyTorch's empty tables of hooks are left out."""
    skipped = state.get("_non_persistent_buffers_set")
    skipped = skipped if type(skipped) is set else set()
    own = [*state["_parameters"].items(), *state["_buffers"].items()]
    is_scaled = "_packed_params" in state["_modules"] or class_name.endswith(".QFunctional")
    factors = _factors(state.get("scale"), state.get("zero_point")) if is_scaled else []
    packed = [(name, _unpacked(name, state[name])) for name in _PACKED if _is_script_object(state.get(name))]
    saved = [*[pair for pair in own if pair[0] not in skipped], *factors, *packed, *state["_modules"].items()]
    listed = (*_TABLES, "_non_persistent_buffers_set", *dict(factors + packed))
    others = [pair for pair in own if pair[0] in skipped]
    for key, item in state.items():
        is_unused = type(key) is str and key.startswith("_") and not item
        if not is_unused and key not in listed:
            others.append((key, item))
    return Members(saved, others, frozenset([*state["_buffers"], *dict(factors)]))


def _is_script_object(value: object) -> bool:
    return type(value) is PickledObject and value.name.endswith(".ScriptObject")


def _unpacked(name: str, packed: PickledObject) -> object:
    match name, packed.state:
        case "_packed_params", ((Tensor(), _) as weight_and_bias, _):
            return weight_and_bias
        case "_packed_weight", ((_, [Tensor() as weight], _, _), _):
            return weight
    return packed


def _factors(scale: object, zero_point: object) -> Pairs:
    """A quantized layer keeps its output's scale and zero point as numbers, and saves them as tensors."""
    if not isinstance(scale, int | float) or not isinstance(zero_point, int):
        return []
    if abs(scale) > _LARGEST_SCALE or abs(zero_point) >> 63:
        return []
    return [("scale", _scalar("float32", scale)), ("zero_point", _scalar("int64", zero_point))]


def _scalar(dtype_name: str, value: float) -> Tensor:
    dtype = dtypes.BY_NAME[dtype_name]
    return Tensor(Storage("a number", InMemory(pack(f"<{dtype.code}", value)), dtype), ())
