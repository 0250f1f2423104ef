"""Matches in one step the 29 or so instructions with which `torch.save` writes a plain tensor, after its first."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from jitscope import limits
from jitscope.formats.pickle.objects import Global

REBUILD: Final = "torch._utils._rebuild_tensor_v2"
HOOKS: Final = "collections.OrderedDict"

_GET: Final = rb"(h.|j....)"
_PUT: Final = rb"r(....)"
_INTEGER: Final = rb"(?:K.|M..|J....)"
_SIZES: Final = rb"(%b\x85|%b{2}\x86|%b{3}\x87|\(%b{4,8}t)" % ((_INTEGER,) * 4) + _PUT
_STORAGE: Final = rb"\(" + _GET * 2 + rb"X([\x01-\x09])\0\0\0(\d{1,9})" + _PUT + _GET + b"(%b)t%bQ" % (_INTEGER, _PUT)
_VIEW: Final = b"(%b)" % _INTEGER + _SIZES * 2 + rb"([\x88\x89])"
_RECORD: Final = re.compile(rb"\(" + _STORAGE + _VIEW + _GET + rb"\)R" + _PUT + b"t" + _PUT + b"R", re.DOTALL).match
_PUTS: Final = (5, 8, 11, 13, 16, 17)
_VALUES: Final = (1, 2, 3, 4, 6, 7, 9, 10, 12, 14, 15)
"""The groups of a record."""
_INTEGERS: Final = re.compile(_INTEGER, re.DOTALL).findall


@lru_cache(maxsize=4096)
def _integers(instructions: bytes) -> tuple[int, ...]:
    return tuple([int.from_bytes(each[1:], "little", signed=len(each) == 5) for each in _INTEGERS(instructions)])


@lru_cache(maxsize=256)
def _slot(instruction: bytes) -> int:
    return int.from_bytes(instruction[1:], "little")


class TensorRecords:
    """Of one pickle. A record is matched only if nothing reads what it puts in the memo, so that can be left out."""

    def __init__(self, data: bytes, memo: dict[int, object]) -> None:
        self._data = data
        self._memo = memo
        self._read_slots: set[bytes] | None = None
        """All that follows a byte that could be a LONG_BINGET."""
        self.has_matched = False
        """The memo then has gaps, which would mislead MEMOIZE and GET."""

    def match(self, at: int) -> tuple[tuple[object, ...], tuple[object, ...], int] | None:
        """The persistent id of the storage, the offset, shape, strides and `requires_grad`, and the record's end."""
        found, memo = _RECORD(self._data, at), self._memo
        if found is None:
            return None
        if self._read_slots is None:
            self._read_slots = self._find_read_slots()
        if not self._read_slots or not self._read_slots.isdisjoint(found.group(*_PUTS)):
            return None
        word, type_, length, key, device, count, offset, shape, strides, flag, hooks = found.group(*_VALUES)
        word, type_, device, hooks = memo[_slot(word)], memo[_slot(type_)], memo[_slot(device)], memo[_slot(hooks)]
        is_usual = type(word) is type(device) is str and type(type_) is type(hooks) is Global and hooks.name == HOOKS
        if not is_usual or length[0] != len(key):
            return None
        self.has_matched = True
        view = _integers(offset)[0], _integers(shape), _integers(strides), flag == b"\x88"
        return (word, type_, key.decode(), device, _integers(count)[0]), view, found.end()

    def _find_read_slots(self) -> set[bytes]:
        """Empty if there are too many to hold. BINGET reaches the first 256."""
        if self._data.count(b"j") > limits.PICKLE_CONTAINERS:
            return set()
        return {
            *re.findall(rb"j(?=(....))", self._data, re.DOTALL),
            *[slot.to_bytes(4, "little") for slot in range(256)],
        }
