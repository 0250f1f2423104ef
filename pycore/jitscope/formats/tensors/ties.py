"""The one rule for counting tied tensors: those that are the same view of the same storage count once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from jitscope.formats.tensors.tensor import Tensor


class Totals(NamedTuple):
    tensors: int
    elements: int
    nbytes: int


def first_tied(tensors: Iterable[Tensor]) -> list[int]:
    """For each tensor, the position of the one that counts for it: the first that it is tied to, or else its own."""
    firsts: dict[Hashable, int] = {}
    return [firsts.setdefault(tensor.key, position) for position, tensor in enumerate(tensors)]


def count_once(tensors: Sequence[Tensor]) -> Totals:
    counted = [tensors[position] for position, first in enumerate(first_tied(tensors)) if first == position]
    return Totals(len(counted), sum([tensor.numel for tensor in counted]), sum([tensor.nbytes for tensor in counted]))
