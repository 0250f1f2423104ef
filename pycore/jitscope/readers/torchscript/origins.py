"""From a place in saved code to the Python that it was made from."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from jitscope.diagnostics import Error, Frame, Origin, Source, Span
from jitscope.formats.torch.debug import DebugRecord, DebugRecords

_FRAME = re.compile(r"([^\n]+)\((\d{1,9})\): ([^\n]*)")


class Origins:
    """The origins of one file of saved code. Its debug records are read when the first is asked for."""

    def __init__(self, read: Callable[[], DebugRecords | None], warn: Callable[[str], None]) -> None:
        self._read = read
        self._warn = warn
        self._sources: dict[tuple[str, int, str], Source] = {}
        self._origins: dict[DebugRecord, Origin] = {}

    @cached_property
    def _records(self) -> DebugRecords | None:
        return self._read()

    def find(self, span: Span) -> Origin | None:
        try:
            record = self._records.at(span.start) if self._records else None
        except Error as error:
            self._warn(f"the origins of {span.source.name} are not known: {error}")
            self._records = record = None
        if record is None or not record.filename:
            return None
        if record not in self._origins:
            self._origins[record] = self._origin(record)
        return self._origins[record]

    def _origin(self, record: DebugRecord) -> Origin:
        text, file, first_line, start, end = record
        if start == 0 and _FRAME.fullmatch(text.partition("\n")[0]):
            frames = [_FRAME.fullmatch(line) for line in text.split("\n")]
            return Origin(file, first_line, 0, stack=tuple([Frame(f[1], int(f[2]), f[3]) for f in frames if f]))
        source = self._sources.setdefault((file, first_line, text), Source(file, text, first_line))
        return Origin(file, *source.position(start), span=Span(source, start, end))
