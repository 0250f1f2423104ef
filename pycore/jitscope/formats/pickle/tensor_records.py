"""Matches in one step the 29 or so instructions with which `torch.save` writes a plain tensor, after its first."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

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
_INTEGERS: Final = re.compile(_INTEGER, re.DOTALL).findall


@lru_cache(maxsize=4096)
def _integers(instructions: bytes) -> tuple[int, ...]:
    return tuple([int.from_bytes(each[1:], "little", signed=len(each) == 5) for each in _INTEGERS(instructions)])


@lru_cache(maxsize=256)
def _slot(instruction: bytes) -> int:
    return int.from_bytes(instruction[1:], "little")


class TensorRecord:
    """It has no effect until `arguments` is called, so the unpickler can still take the instructions one by one."""

    __slots__ = ("_memo", "_parts", "end", "identifier")

    def __init__(self, found: re.Match[bytes], memo: dict[int, object], identifier: tuple[object, ...]) -> None:
        self._parts = found.groups()
        self._memo = memo
        self.end = found.end()
        self.identifier = identifier
        """The persistent id of its storage."""

    def arguments(self, storage: object, hooks: dict[object, object]) -> tuple[object, ...]:
        """Those of `_rebuild_tensor_v2`. The memo gains what the instructions would have put there."""
        memo, number = self._memo, int.from_bytes
        key_at, _, _, id_at, offset, shape, shape_at, strides, strides_at, flag, _, hooks_at, args_at = self._parts[4:]
        memo[number(key_at, "little")] = self.identifier[2]
        memo[number(id_at, "little")] = self.identifier
        sizes = memo[number(shape_at, "little")] = _integers(shape)
        steps = memo[number(strides_at, "little")] = _integers(strides)
        memo[number(hooks_at, "little")] = hooks
        args = memo[number(args_at, "little")] = (storage, _integers(offset)[0], sizes, steps, flag == b"\x88", hooks)
        return args


def match_tensor(data: bytes, at: int, memo: dict[int, object]) -> TensorRecord | None:
    found = _RECORD(data, at)
    if found is None:
        return None
    word, type_, length, key, key_at, device, count, id_at, _, _, shape_at, _, strides_at, _, hooks, _, _ = (
        found.groups()
    )
    # A record that overwrites a slot and then reads it is not one that PyTorch writes.
    written = (key_at, id_at, shape_at, strides_at)
    if length[0] != len(key) or device[1:].ljust(4, b"\0") == key_at or hooks[1:].ljust(4, b"\0") in written:
        return None
    word, type_, device, hooks = memo[_slot(word)], memo[_slot(type_)], memo[_slot(device)], memo[_slot(hooks)]
    if not (type(word) is type(device) is str and type(type_) is type(hooks) is Global and hooks.name == HOOKS):
        return None
    return TensorRecord(found, memo, (word, type_, key.decode(), device, _integers(count)[0]))
