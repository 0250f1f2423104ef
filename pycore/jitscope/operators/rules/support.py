# mypy: ignore-errors
"""Arithmetic on sizes that may be unknown, and the checks that many rules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple, TypeAlias, TypeVar

from jitscope.ir.abstract import (
    MAX_NUMBER,
    UNKNOWN,
    AbstractTensor,
    Shape,
    Size,
    Unknown,
    UnknownValueError,
    format_shape,
    product,
)
from jitscope.operators.rules.dtypes import DType

_T = TypeVar("_T")
Tensor: TypeAlias = AbstractTensor
Tensors: TypeAlias = list[AbstractTensor]
Ints: TypeAlias = tuple[int, ...]
Maybe: TypeAlias = _T | Unknown
Pair: TypeAlias = tuple[AbstractTensor, AbstractTensor]
Triple: TypeAlias = tuple[AbstractTensor, AbstractTensor, AbstractTensor]

MAX_PIECES: Final = 65_536
"""A longer list of tensors is left unknown, so that a size in a file cannot exhaust memory."""


class RejectedError(Exception):
    """The real operator would raise. The text completes a sentence: "expects 64 channels, got 32"."""


class Costed(NamedTuple):
    """What a rule returns for an operator that has FLOPs."""

    result: object
    flops: Size


def known(value: _T | Unknown | None) -> _T:
    """The value, or else the rule gives up."""
    if value is None or isinstance(value, Unknown):
        raise UnknownValueError
    return value


def or_unknown(value: _T | None) -> Maybe[_T]:
    return UNKNOWN if value is None else value


def like(x: Tensor) -> Tensor:
    return Tensor(x.dtype, x.shape)


def with_indices(values: Tensor) -> Pair:
    return values, Tensor("int64", values.shape)


def total(*sizes: Size) -> Size:
    result = 0
    for size in sizes:
        if size is None:
            return None
        result += size
    return result if abs(result) <= MAX_NUMBER else None


def times(*sizes: Size) -> Size:
    return product(sizes)


def divided(size: Size, by: Size) -> Size:
    return None if size is None or not by else size // by


def smaller(a: Size, b: Size) -> Size:
    return None if a is None or b is None else min(a, b)


def axis(dim: int, rank: int) -> int:
    """A dimension counted from the front. A tensor without dimensions takes 0 and -1."""
    if 0 <= dim < rank:
        return dim
    span = rank or 1
    if not -span <= dim < span:
        raise RejectedError(f"uses dimension {dim} of a tensor with {count(rank, 'dimension')}")
    return dim % span


def size_at(x: Tensor, dim: int) -> Size:
    if x.shape is None:
        return None
    return x.shape[axis(dim, len(x.shape))] if x.shape else 1


def replaced(shape: Shape, at: int, *sizes: Size) -> Shape:
    return (*shape[:at], *sizes, *shape[at + 1 :])


def resized(x: Tensor, dim: int, size: Size) -> Tensor:
    """The tensor with another size in one dimension."""
    if not x.shape:
        return like(x)
    return Tensor(x.dtype, replaced(x.shape, axis(dim, len(x.shape)), size))


def count(number: object, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def agree(expected: Size, got: Size, what: str) -> Size:
    """The one size that both must be. `what` is a phrase with a place for the number: `"{} channels"`."""
    if expected is None:
        return got
    if got is not None and got != expected:
        raise RejectedError(f"expects {what.format(expected)}, got {got}")
    return expected


def same_shape(a: Shape | None, b: Shape | None, what: str = "tensors of the same shape") -> Shape | None:
    if a is None or a == b:
        return b
    if b is None:
        return a
    if len(a) != len(b) or any([x != y and x is not None and y is not None for x, y in zip(a, b, strict=True)]):
        raise RejectedError(f"expects {what}, got {format_shape(a)} and {format_shape(b)}")
    return tuple([y if x is None else x for x, y in zip(a, b, strict=True)])


def same_dtype(x: Tensor, weight: Tensor) -> DType:
    if x.dtype != weight.dtype and x.dtype is not None and weight.dtype is not None:
        raise RejectedError(f"expects {weight.dtype} input, got {x.dtype}")
    return x.dtype or weight.dtype


def ranked(x: Tensor, *ranks: int, what: str = "input") -> Shape:
    """The shape of a tensor that must have one of these ranks."""
    if x.shape is None:
        if len(ranks) > 1:
            raise UnknownValueError
        return (None,) * ranks[0]
    if len(x.shape) not in ranks:
        allowed = " or ".join([f"{rank}-D" for rank in ranks])
        raise RejectedError(f"expects {allowed} {what}, got {format_shape(x.shape)}")
    return x.shape


def at_least(x: Tensor, rank: int) -> Shape:
    shape = known(x.shape)
    if len(shape) < rank:
        raise RejectedError(f"expects input with at least {count(rank, 'dimension')}, got {format_shape(shape)}")
    return shape


def checked(shape: Shape) -> Shape:
    for size in shape:
        if size is not None and size < 0:
            raise RejectedError(f"would make a tensor with a negative size: {format_shape(shape)}")
    return shape


def per_dimension(sizes: tuple[_T, ...], rank: int) -> tuple[_T, ...]:
    """One number stands for the same number in each dimension."""
    if len(sizes) == 1:
        return sizes * rank
    if len(sizes) != rank:
        raise RejectedError(f"expects {count(rank, 'number')} for each setting, got {len(sizes)}")
    return sizes


def broadcast_pair(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    if not a:
        return b
    result = list(a if len(a) >= len(b) else b)
    for at in range(-min(len(a), len(b)), 0):
        x, y = a[at], b[at]
        if x == 1 or (x is None and y != 1):
            result[at] = y
        elif y in (x, 1, None):
            result[at] = x
        else:
            raise RejectedError(f"cannot broadcast {format_shape(a)} with {format_shape(b)}: {x} is not {y}")
    return tuple(result)


def broadcast(tensors: Sequence[Tensor]) -> Shape | None:
    result: Shape = ()
    for tensor in tensors:
        if tensor.shape is None:
            return None
        result = broadcast_pair(result, tensor.shape)
    return result


def fits(x: Tensor, shape: Shape | None) -> None:
    """Checks that the tensor can be broadcast to the shape."""
    if x.shape is None or shape is None:
        return
    pairs = zip(reversed(x.shape), reversed(shape), strict=False)
    if len(x.shape) > len(shape) or any([size not in (1, None, goal) and goal is not None for size, goal in pairs]):
        raise RejectedError(f"cannot broadcast {format_shape(x.shape)} to {format_shape(shape)}")
