"""Turns any bytes into a model file that still opens, but whose sizes, settings and flags have been changed.

The first byte picks a fixture. Each four that follow pick a record, a number in it, and its new value.
"""

from __future__ import annotations

import io
import pickle
import pickletools
import re
import zipfile
from pathlib import Path

_FIXTURES = Path(__file__).parents[2] / "tests/fixtures"
MODELS: dict[str, list[str] | None] = {
    "analysis/net.pt": ["float32[2,3,9,9]"],
    "analysis/net_traced.pt": None,
    "analysis/stream.pt": ["float32[1,4]"],
    "analysis/recurrent.pt": ["float32[5,3]"],
    "analysis/hooks.pt": ["float32[1,3]"],
    "analysis/quantized.pt": None,
    "compiler/everything.pt": None,
    "compiler/frozen.pt": None,
    "compiler/quantized.pt": None,
    "formats/stateful.pt": None,
    "formats/net.pt2": None,
    "formats/symbolic.pt2": None,
    "formats/control.pt2": None,
    "formats/counter.pt2": None,
    "picture/flow.pt": None,
}
_NUMBERS = [0, 1, 2, 3, -1, -2, 5, 100, 2**31, 2**63 - 1, -(2**63)]
_VALUES = [*_NUMBERS, True, False, None, 0.5, float("nan"), "text"]
_PICKLED_VALUES = ("BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "NEWTRUE", "NEWFALSE", "NONE")
_MOST_EDITS = 6


def _in_pickle(data: bytes, place: int, choice: int) -> bytes:
    steps = [(opcode.name, position or 0) for opcode, _, position in pickletools.genops(data)]
    spans = [(start, steps[at + 1][1]) for at, (name, start) in enumerate(steps) if name in _PICKLED_VALUES]
    return _replaced(data, spans, place, pickletools.optimize(pickle.dumps(_VALUES[choice % len(_VALUES)], 2))[2:-1])


def _in_text(data: bytes, place: int, choice: int) -> bytes:
    spans = [found.span() for found in re.finditer(rb'(?<![\w."-])-?\d+(?![\w."])', data)]
    return _replaced(data, spans, place, b"%d" % _NUMBERS[choice % len(_NUMBERS)])


def _replaced(data: bytes, spans: list[tuple[int, int]], place: int, new: bytes) -> bytes:
    if not spans:
        return data
    start, end = spans[place % len(spans)]
    return data[:start] + new + data[end:]


def edited_model(data: bytes) -> tuple[bytes, list[str] | None]:
    name = list(MODELS)[sum(data[:1]) % len(MODELS)]
    with zipfile.ZipFile(_FIXTURES / name) as archive:
        records = {record: archive.read(record) for record in archive.namelist()}
    # State is in few records and code in many, so the first are counted several times.
    editable = [record for record in records if record.endswith((".pkl", ".json"))] * 3
    editable += [record for record in records if record.endswith(".py")]
    for at in range(1, len(data) - 3, 4)[:_MOST_EDITS]:
        record = editable[data[at] % len(editable)]
        edit = _in_pickle if record.endswith(".pkl") else _in_text
        records[record] = edit(records[record], int.from_bytes(data[at + 1 : at + 3]), data[at + 3])
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for record, content in records.items():
            archive.writestr(zipfile.ZipInfo(record), content)
    return output.getvalue(), MODELS[name]


def seeds() -> list[bytes]:
    return [bytes([at]) + edit for edit in (b"", bytes([0, 0, 9, 2])) for at in range(len(MODELS))]
