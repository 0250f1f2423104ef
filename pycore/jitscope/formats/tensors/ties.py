"""The one rule for counting tied tensors: those that are the same view of the same storage count once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from jitscope.formats.tensors.tensor import Storage, Tensor


class Totals(NamedTuple):
    tensors: int
    elements: int
    nbytes: int


class Seen:
    """Most storages have one tensor, so keys are made only for those that have more."""

    def __init__(self) -> None:
        self._firsts: dict[Storage, Tensor] = {}
        self._keys: set[Hashable] = set()

    def is_new(self, tensor: Tensor) -> bool:
        """Whether no tensor given before is tied to this one."""
        first = self._firsts.get(tensor.storage)
        if first is None:
            self._firsts[tensor.storage] = tensor
            return True
        key = tensor.key
        is_new = key != first.key and key not in self._keys
        self._keys.add(key)
        return is_new


def first_tied(tensors: Iterable[Tensor]) -> list[int]:
    """For each tensor, the position of the one that counts for it: the first that it is tied to, or else its own."""
    firsts: dict[Hashable, int] = {}
    return [firsts.setdefault(tensor.key, position) for position, tensor in enumerate(tensors)]


def count_once(tensors: Sequence[Tensor]) -> Totals:
    counted = list(filter(Seen().is_new, tensors))
    return Totals(len(counted), sum([tensor.numel for tensor in counted]), sum([tensor.nbytes for tensor in counted]))
