"""Matches in one step the 29 or so instructions with which `torch.save` writes a plain tensor, after its first."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from jitscope import limits
from jitscope.formats.pickle.objects import Global
from jitscope.formats.tensors.tensor import Storage, Tensor, View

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
_LAYOUT: Final = (1, 2, 6, 7, 9, 10, 12, 14, 15)
"""The groups of a record."""
_INTEGERS: Final = re.compile(_INTEGER, re.DOTALL).findall


def _integers(instructions: bytes) -> tuple[int, ...]:
    return tuple([int.from_bytes(each[1:], "little", signed=len(each) == 5) for each in _INTEGERS(instructions)])


class _Form(NamedTuple):
    """All of a record but its storage's key, which many records share. The first four are slots of the memo."""

    word: int
    type: int
    device: int
    hooks: int
    length: int
    view: View


class TensorRecords:
    """Of one pickle. A record is matched only if nothing reads what it puts in the memo, so that can be left out."""

    def __init__(self, data: bytes, memo: dict[int, object]) -> None:
        self._data = data
        self._memo = memo
        self._read_slots: set[bytes] | None = None
        """All that follows a byte that could be a LONG_BINGET."""
        self._forms: dict[tuple[bytes, ...], _Form] = {}
        self.has_matched = False
        """The memo then has gaps, which would mislead MEMOIZE and GET."""

    def read(self, at: int, refer: Callable[[object], object]) -> tuple[Tensor, int] | None:
        """The tensor, and the end of its record. `refer` gives the storage for a persistent id."""
        found, memo = _RECORD(self._data, at), self._memo
        if found is None:
            return None
        if self._read_slots is None:
            self._read_slots = self._find_read_slots()
        length, key = found.group(3, 4)
        if not self._read_slots or not self._read_slots.isdisjoint(found.group(*_PUTS)) or length[0] != len(key):
            return None
        layout = found.group(*_LAYOUT)
        form = self._forms.get(layout) or self._parse(layout)
        word, type_, device, hooks = memo[form.word], memo[form.type], memo[form.device], memo[form.hooks]
        if not (type(word) is type(device) is str and type(type_) is type(hooks) is Global and hooks.name == HOOKS):
            return None
        storage = refer((word, type_, key.decode(), device, form.length))
        if type(storage) is not Storage:
            return None
        self.has_matched = True
        return form.view.of(storage), found.end()

    def _parse(self, layout: tuple[bytes, ...]) -> _Form:
        word, type_, device, count, offset, shape, strides, flag, hooks = layout
        view = View(_integers(shape), _integers(strides), _integers(offset)[0], flag == b"\x88")
        slots = [int.from_bytes(get[1:], "little") for get in (word, type_, device, hooks)]
        form = self._forms[layout] = _Form(slots[0], slots[1], slots[2], slots[3], _integers(count)[0], view)
        return form

    def _find_read_slots(self) -> set[bytes]:
        """Empty if there are too many to hold. BINGET reaches the first 256."""
        if self._data.count(b"j") > limits.PICKLE_CONTAINERS:
            return set()
        return {
            *re.findall(rb"j(?=(....))", self._data, re.DOTALL),
            *[slot.to_bytes(4, "little") for slot in range(256)],
        }
