"""Reads the saved state of the C++ classes that hold quantized or prepacked weights."""

from __future__ import annotations

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import AbstractTensor, PackedParams
from jitscope.ir.values import Instance
from jitscope.operators.rules.size_arithmetic import total

_MAX_SETTINGS = 16


def read_packed(instance: Instance) -> PackedParams | None:
    """`None` if the object is of another class, or was saved in a layout that is not known."""
    name = instance.type.short_name
    try:
        if isinstance(instance.state, str):
            return _packed_at_load(instance.state.partition("::")[2], list(instance.attributes.values()))
        if name in ("Conv2dPackedParamsBase", "Conv3dPackedParamsBase"):
            return _convolution(instance.state)
        if name in ("Conv2dOpContext", "TransposeConv2dOpContext", "ConvOpContext") and isinstance(
            instance.state, tuple
        ):
            return _plain_convolution(instance.state[:-2])
        if name == "CellParamsBase":
            return _cell(instance.state)
    except (Error, ValueError):
        return None
    match name, instance.state:
        case "LinearPackedParamsBase" | "LinearOpContext", (Tensor() as weight, bias, *_):
            return PackedParams((_abstract(weight),), _bias(bias))
        case "EmbeddingPackedParamsBase", (_, [Tensor() as weight], _, _):
            return PackedParams((_abstract(weight),))
    return None


def _abstract(tensor: Tensor) -> AbstractTensor:
    return AbstractTensor(tensor.dtype, tuple(tensor.shape))


def _bias(value: object) -> AbstractTensor | None:
    return _abstract(value) if isinstance(value, Tensor) else None


def _numbers(value: object) -> tuple[int, ...]:
    """Settings are saved as a tensor, a list of numbers or a list of one-element tensors."""
    if isinstance(value, Tensor):
        return tuple([int(number) for number in value.flat(_MAX_SETTINGS)])
    if isinstance(value, list | tuple) and all([isinstance(item, int | Tensor) for item in value]):
        return tuple([n for item in value for n in ((item,) if isinstance(item, int) else _numbers(item))])
    raise ValueError(value)


def _packed_at_load(operator: str, arguments: list[object]) -> PackedParams | None:
    """An object that a module's `__setstate__` makes is known by the operator that made it, and its arguments."""
    match arguments:
        case [Instance(), Instance() as second, *_] if operator.startswith("make_quantized_cell_params"):
            return _cell((operator, [], [], [], [arguments[0], second]))
        case [Tensor(), Tensor(), _, _] if operator == "make_quantized_cell_params":
            return _cell(("quantized", arguments, [], [], []))
        case [Tensor() as weight, *rest] if operator.startswith(("linear_", "embedding_bag_")):
            return PackedParams((_abstract(weight),), _bias(rest[0] if rest else None))
        case _ if operator.startswith("conv") and operator.endswith("_prepack"):
            # XNNPACK's end in two bounds, and oneDNN's in an input size and the name of an activation.
            has_extras = "clamp" in operator or (bool(arguments) and isinstance(arguments[-1], str))
            return _plain_convolution(arguments[:-2] if has_extras else arguments)
    return None


def _convolution(state: object) -> PackedParams | None:
    match state:
        case (Tensor() as weight, bias, stride, padding, dilation, groups):
            (group_count,) = _numbers(groups)
            settings = _numbers(stride), _numbers(padding), _numbers(dilation)
            return PackedParams((_abstract(weight),), _bias(bias), *settings, (), group_count)
        case ("2", [packed, Tensor() as weight], [bias]) | (3, packed, [_, Tensor() as weight, bias]):
            rank, *numbers, groups, flags = _numbers(packed)
            if rank not in (2, 3) or len(numbers) != 4 * rank:
                return None
            a, b, c, d = [tuple(numbers[at * rank : (at + 1) * rank]) for at in range(4)]
            return PackedParams((_abstract(weight),), _bias(bias), a, b, c, d, groups, bool(flags & 1))
    return None


def _plain_convolution(arguments: object) -> PackedParams | None:
    """Only a transposed convolution has an output padding, which comes before the dilation."""
    match arguments:
        case (Tensor() as weight, bias, stride, padding, *extra, dilation, int(groups)):
            settings = _numbers(stride), _numbers(padding), _numbers(dilation), _numbers(extra[0] if extra else [])
            return PackedParams((_abstract(weight),), _bias(bias), *settings, groups, bool(extra))
    return None


def _cell(state: object) -> PackedParams | None:
    match state:
        case ("quantized", [Tensor() as first, Tensor() as second, b_ih, b_hh, *_], _, _, _):
            layers = [PackedParams((_abstract(first),), _bias(b_ih)), PackedParams((_abstract(second),), _bias(b_hh))]
        case (str(), _, _, _, [Instance() as ih, Instance() as hh]):
            parts = [read_packed(part) for part in (ih, hh) if part.type.short_name == "LinearPackedParamsBase"]
            layers = [part for part in parts if part is not None]
        case _:
            return None
    if len(layers) != 2:
        return None
    biases = [layer.bias for layer in layers if layer.bias is not None]
    both = AbstractTensor(biases[0].dtype, (total(*[bias.numel for bias in biases]),)) if biases else None
    return PackedParams(layers[0].weights + layers[1].weights, both)
