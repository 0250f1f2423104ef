"""The strides of views and results, which decide whether `reshape` or `contiguous` has to copy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, TypeAlias

from jitscope.formats.tensors.tensor import contiguous_strides
from jitscope.ir.graph import constant_value

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

Sizes: TypeAlias = tuple[int, ...]

_RESHAPES: Final = frozenset(
    "view view_as _unsafe_view reshape reshape_as flatten ravel unflatten squeeze squeeze_ unsqueeze unsqueeze_".split()
)
_SWAPS: Final = frozenset("transpose transpose_ swapaxes swapdims".split())
_ALWAYS_CONTIGUOUS: Final = frozenset(
    "linear matmul mm bmm addmm baddbmm layer_norm native_layer_norm softmax _softmax log_softmax _log_softmax roll "
    "repeat cumsum index_select gather tril triu masked_fill".split()
)
_KEEPS_CHANNELS_LAST: Final = ("conv", "pool", "upsample", "pad", "cat", "shuffle")


def channels_last(shape: Sizes) -> Sizes:
    if len(shape) < 4:
        return contiguous_strides(shape)
    first, *inner, channel = contiguous_strides((shape[0], *shape[2:], shape[1]))
    return (first, channel, *inner)


def is_laid_out(shape: Sizes, strides: Sizes | None, wanted: Sizes) -> bool:
    return strides is not None and all([a == b for size, a, b in zip(shape, strides, wanted, strict=True) if size > 1])


def reshaped(shape: Sizes, strides: Sizes, new_shape: Sizes) -> Sizes | None:
    """None if no view has that shape: some new axis would span two stretches of memory."""
    runs: list[list[int]] = []
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if runs and stride == runs[-1][0] * runs[-1][1]:
            runs[-1][0] *= size
        elif size != 1:
            runs.append([size, stride])
    runs.reverse()
    result = []
    for size in reversed(new_shape):
        if size <= 1:
            result.append(1)
            continue
        if not runs or runs[-1][0] % size:
            return None
        left, stride = runs.pop()
        result.append(stride)
        if left > size:
            runs.append([left // size, stride * size])
    return tuple(result[::-1])


def of_view(node: Node, shape: Sizes, strides: Sizes, new_shape: Sizes) -> Sizes | None:
    """The strides of a view that the node takes of its first operand. None if it has to copy, or they are not known."""
    name, rank = node.kind.partition("::")[2], len(shape)
    if name in _RESHAPES:
        return reshaped(shape, strides, new_shape)
    if name in ("expand", "expand_as", "broadcast_to"):
        kept = [
            stride * (old == new) for old, new, stride in zip(shape[::-1], new_shape[::-1], strides[::-1], strict=False)
        ]
        return (0,) * (len(new_shape) - rank) + tuple(kept[::-1])
    numbers = [constant_value(value) for value in node.inputs[1:]]
    axes = [number % rank for number in numbers[:2] if type(number) is int and rank]
    order = list(range(rank))
    if name in ("t", "t_", "numpy_T"):
        order.reverse()
    elif name == "mT" or name in _SWAPS:
        if name != "mT" and len(axes) != 2:
            return None
        first, second = (-1, -2) if name == "mT" else axes
        order[first], order[second] = order[second], order[first]
    elif name == "permute":
        order = numbers[0] if isinstance(numbers[0], list) else []
    elif name in ("select", "unbind") and axes:
        del order[axes[0]]
    elif name == "slice" and axes and type(numbers[-1]) is int:
        return tuple([stride * (numbers[-1] if axis == axes[0] else 1) for axis, stride in enumerate(strides)])
    elif name in ("movedim", "moveaxis", "as_strided", "diagonal", "unfold"):
        return None
    is_whole = len(order) == len(new_shape) and all([-rank <= axis < rank for axis in order])
    return tuple([strides[axis] for axis in order]) if is_whole else None


def of_result(node: Node, shape: Sizes | None, strides: Sizes | None, new_shape: Sizes) -> Sizes:
    """The strides of a new tensor. Most kernels keep the order that the axes of their first operand have in memory."""
    plain, name = contiguous_strides(new_shape), node.kind.partition("::")[2]
    if shape is None or strides is None or len(shape) != len(new_shape) or name in _ALWAYS_CONTIGUOUS:
        return plain
    if 0 in strides or is_laid_out(shape, strides, contiguous_strides(shape)):
        return plain
    if any([word in name for word in _KEEPS_CHANNELS_LAST]):
        return channels_last(new_shape) if is_laid_out(shape, strides, channels_last(shape)) else plain
    if shape != new_shape:
        return plain
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    dense = dict(zip(order, contiguous_strides([shape[axis] for axis in order]), strict=True))
    return tuple([dense[axis] for axis in range(len(shape))])
