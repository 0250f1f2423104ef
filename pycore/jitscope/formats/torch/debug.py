"""Debug records: which of the user's Python each stretch of saved code was made from."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.guard import expect, reading
from jitscope.formats.pickle.unpickle import Unpickler


class DebugRecord(NamedTuple):
    text: str
    """The whole original function if scripted, or a stack trace if traced. Empty where none is known."""
    filename: str
    first_line: int
    start: int
    end: int
    """`start` and `end` count characters of `text`."""


class DebugRecords:
    """One `.debug_pkl`. Since PyTorch 1.12 it opens with a table of lines, and a text is a list of their numbers."""

    def __init__(self, name: str, data: bytes, code: str) -> None:
        self._name = name
        self._code = None if code.isascii() else code
        self._texts: dict[object, str] = {}
        self._room = limits.ARCHIVE_TEXT_BYTES
        self._decoded: dict[int, DebugRecord] = {}
        reader = Unpickler(name)
        value = reader.load(data, check_sharing=False)
        self.steps = reader.steps
        self._lines: tuple[str, ...]
        with reading(name):
            has_table = len(value) == 3 and value[0] == "FORMAT_WITH_STRING_TABLE"
            self._lines, self._records = value[1:] if has_table else ((), value)
            self._offsets = [expect(record[0], int) for record in self._records]

    def at(self, offset: int) -> DebugRecord | None:
        """The record in force at a character of the saved code, or None if it names no source."""
        if self._code is not None:
            offset = len(self._code[:offset].encode())
        index = bisect_right(self._offsets, offset) - 1
        if index < 0:
            return None
        record = self._decoded.get(index)
        if record is None:
            with reading(self._name):
                record = self._decoded[index] = self._decode(*self._records[index][1])
        return record if record.text else None

    def _decode(self, source: Any, start: int, end: int) -> DebugRecord:
        text, filename, first_line = source
        if not isinstance(text, str):
            text, filename = self._join(text), self._lines[filename]
        start, end = max(0, expect(start, int)), max(0, expect(end, int))
        if not text.isascii():
            raw = text.encode()
            start, end = len(raw[:start].decode(errors="ignore")), len(raw[:end].decode(errors="ignore"))
        start, end = min(start, len(text)), min(end, len(text))
        return DebugRecord(text, expect(filename or "", str), expect(first_line, int), start, end)

    def _join(self, numbers: list[int]) -> str:
        text = self._texts.get(id(numbers))
        if text is None:
            lines = [self._lines[number] for number in numbers]
            self._room -= sum(map(len, lines))
            if self._room < 0:
                raise Error(f"{self._name} unfolds to more text than the limit allows")
            text = self._texts[id(numbers)] = "".join(lines)
        return text
