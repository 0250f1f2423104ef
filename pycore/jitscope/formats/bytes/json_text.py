"""Parses JSON after bounding its nesting and size, because the parser recurses through C."""

from __future__ import annotations

import json
from itertools import accumulate
from typing import Any

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.guard import MalformedError, reading

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STEPS = bytes.maketrans(b"[]{}", b"\x01\xff\x01\xff")
_CHUNK = 1 << 18


def parse_json(data: bytes, name: str) -> Any:
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    depth = values = is_quoted = 0
    for start in range(0, len(marks), _CHUNK):
        pieces = marks[start : start + _CHUNK].split(b'"')
        outside = b"".join(pieces[is_quoted::2])
        is_quoted ^= (len(pieces) - 1) % 2
        values += len(outside)
        depths = list(accumulate(memoryview(outside.translate(_STEPS, b",")).cast("b"), initial=depth))
        depth = depths[-1]
        if max(depths) > limits.NESTING:
            raise Error(f"{name} is nested deeper than the limit of {limits.NESTING}")
        if values > limits.JSON_VALUES:
            raise Error(f"{name} has more than the limit of {limits.JSON_VALUES:,} commas and brackets")
    with reading(name):
        try:
            text = data.decode("utf-8-sig")
            if "\\ud" in text or "\\uD" in text:
                # Half a surrogate pair would raise an exception wherever the text is printed later.
                text = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace").decode()
            return json.loads(text)
        except ValueError as error:
            raise MalformedError(str(error)) from error
