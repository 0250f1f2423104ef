"""The types that rules are written in, and what they need to work with dimensions and ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple, TypeAlias, TypeVar

from jitscope.ir.abstract import (
    UNKNOWN,
    AbstractTensor,
    Shape,
    Size,
    Unknown,
    UnknownValueError,
    format_shape,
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


def some(items: Sequence[_T], what: str) -> Sequence[_T]:
    if not items:
        raise RejectedError(f"expects at least one {what}")
    return items


def ranked_from(x: Tensor, rank: int) -> Shape:
    shape = x.shape
    if shape is None:
        raise UnknownValueError
    if len(shape) < rank:
        raise RejectedError(f"expects input with at least {count(rank, 'dimension')}, got {format_shape(shape)}")
    return shape


def per_dimension(sizes: tuple[_T, ...], rank: int) -> tuple[_T, ...]:
    """One number stands for the same number in each dimension."""
    if len(sizes) == 1:
        return sizes * rank
    if len(sizes) != rank:
        raise RejectedError(f"expects {count(rank, 'number')} for each setting, got {len(sizes)}")
    return sizes
