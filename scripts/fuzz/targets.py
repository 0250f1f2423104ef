"""What the fuzzer and the property tests run: each stage, given bytes. Only `jitscope.Error` may come out."""

from __future__ import annotations

import gzip
import io
import json
import pickle
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import exploring
import model_edits
import module_edits
import program_maker
from jitscope.diagnostics import Error, Source
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.torch.debug import DebugRecords
from jitscope.model.model import Model
from jitscope.readers.audit.findings import audit
from jitscope.readers.checkpoint import Checkpoint
from jitscope.readers.open import SeveralModelsError, load
from jitscope.syntax.outline import class_body, definitions
from jitscope.syntax.parser import parse_function

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/formats"

SOURCE = b"""\
import torch
from typing import Dict, List, NamedTuple, Optional, Tuple

class Pair(NamedTuple):
    left: int
    right: float = 1.5

class Box:
    def __init__(self, size: int):
        self.size = size

    def twice(self) -> int:
        return self.size * 2

def helper(x, scale: Optional[float] = None):
    if scale is None:
        return x.relu()
    return torch.add(x, x, alpha=scale)[..., 1:, None]

@torch.jit.script
def main(x: torch.Tensor, names: List[str]) -> Tuple[torch.Tensor, Dict[str, int]]:
    table = {name: len(name) for name in names}
    for index, name in enumerate(names):
        if name == "stop" or index > Box(3).twice():
            break
        elif not name:
            continue
        x += helper(x, Pair(1).right)
    while x.dim() < 4:
        x = x.unsqueeze(0)
    assert len(table) > 0, f"none of {names}"
    return torch.jit.wait(torch.jit.fork(helper, x)), table
"""


class Target(NamedTuple):
    run: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]


def use(model: Model) -> None:
    """Everything that is read lazily. A fault in one part must not hide the next."""
    for function in islice(model.functions.values(), 40):
        with suppress(Error):
            str(function.graph).encode()
            str(function.inlined_graph)
            str(function.schema)
    with suppress(Error):
        model.example_inputs("forward")
    with suppress(Error):
        for read in model.extra_files.values():
            read()
    audit(model).verdict.encode()
    tensors = []
    if isinstance(model, Checkpoint):
        (model.export_code + str(model.tree.totals)).encode()
        for entry in islice(model.tree.walk(), 300):
            (entry.path + entry.text).encode()
            tensors += [entry.value] if isinstance(entry.value, Tensor) else []
    for tensor in {*tensors, *islice(model.state_dict().values(), 50)}:
        with suppress(Error):
            tensor.sample(40)
            if max([tensor.numel, *tensor.shape]) < 1000:
                tensor.tolist()
                tensor.npy()


def whole_file(data: bytes) -> None:
    try:
        use(load(io.BytesIO(data)))
    except SeveralModelsError as error:
        for member in error.members[:3]:
            use(load(io.BytesIO(data), member=member))


@cache
def records(name: str) -> dict[str, bytes]:
    """Of a fixture, without the top folder."""
    with zipfile.ZipFile(FIXTURES / name) as archive:
        return {record.partition("/")[2]: archive.read(record) for record in archive.namelist()}


def zipped(members: dict[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return output.getvalue()


def tarred(members: dict[str, bytes], style: int = tarfile.PAX_FORMAT) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=style) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return output.getvalue()


def safetensors(header: dict[str, object], data: bytes) -> bytes:
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def tar_checkpoint_members() -> dict[str, bytes]:
    """`{"w": [[1, 3], [2, 4]], "v": [3, 4]}` as PyTorch 0.1 saved it; `v` is on a view of the storage."""
    count, views = pickle.dumps(1, 2), pickle.dumps([(8, 7, 2, 2)], 2)
    storage = b"\x80\x02K\x07U\x03cpuctorch\nFloatStorage\n\x87." + struct.pack("<q4f", 4, 1, 2, 3, 4)
    turned = b"\x80\x02K\x01K\x07ctorch\nFloatTensor\n\x87." + struct.pack("<6q", 2, 2, 2, 1, 2, 0)
    view = b"\x80\x02K\x02K\x08ctorch\nFloatTensor\n\x87." + struct.pack("<4q", 1, 2, 1, 0)
    return {
        "storages": count + storage + views,
        "tensors": pickle.dumps(2, 2) + turned + view,
        "pickle": b"\x80\x02}(U\x01wU\x011QU\x01vU\x012Qu.",
    }


def _files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]


def _replacing(fixture: str, record: str, more: Callable[[], Iterable[bytes]] = tuple) -> Target:
    """One record of a real archive, so that mutations are not spent on the zip around it."""
    return Target(
        lambda data: whole_file(zipped(records(fixture) | {record: data})),
        lambda: [records(fixture)[record], *more()],
    )


def _safetensors_seeds() -> list[bytes]:
    weight = {"dtype": "F16", "shape": [2, 2], "data_offsets": [0, 8]}
    return [safetensors({"__metadata__": {"format": "pt"}, "w": weight, "p": weight | {"dtype": "F4"}}, bytes(8))]


def _archive_seeds() -> list[bytes]:
    (small,) = _safetensors_seeds()
    checkpoint = {"m/data.pkl": pickle.dumps({"a": 1}), "m/version": b"3"}
    long_names = {"folder/" * 16 + "a.safetensors": small, "b.pt": zipped(checkpoint)}
    return [
        zipped(checkpoint, zipfile.ZIP_DEFLATED),
        zipped(long_names, zipfile.ZIP_DEFLATED),
        tarred(long_names)[:4096],
        tarred(long_names, tarfile.GNU_FORMAT)[:4096],
        gzip.compress(small, mtime=0),
        *_files("package.pt"),
    ]


def _pickle_seeds() -> list[bytes]:
    value = {"a": [1, 2.5, None, 2**70, "é", b"\xff"], (1, 2): {3}, "z": 1j, "f": frozenset({1})}
    saved = [records(f"training_protocol{protocol}.pt")["data.pkl"] for protocol in (1, 2, 5)]
    return [*saved, records("whole_module.pt")["data.pkl"], *[pickle.dumps(value, protocol) for protocol in range(6)]]


def _old_checkpoint(data: bytes) -> None:
    members = data.split(b"<next>")
    whole_file(tarred(dict(zip(tar_checkpoint_members(), members, strict=True))) if len(members) == 3 else data)


def _debug_records(data: bytes) -> None:
    debug = DebugRecords("code.debug_pkl", data, "é" * 500)
    for offset in range(0, 500, 20):
        debug.at(offset)


def _debug_seeds() -> list[bytes]:
    old = pickle.dumps(((0, (("", None, 0), 0, 0)), (40, (("def é(): pass", "a.py", 3), 4, 6))), 2)
    return [old, *[data for name, data in records("script.pt").items() if name.endswith("debug_pkl")][:3]]


def _programs() -> list[bytes]:
    return [records(name)["models/model.json"] for name in ("symbolic.pt2", "control.pt2", "counter.pt2")]


def _saved_syntax(data: bytes) -> None:
    """The parser alone, which runs many times as often as it can with the compiler behind it."""
    for definition in definitions(Source("code.py", data.decode(errors="replace"))).values():
        for span in class_body(definition.span)[1].values() if definition.is_class else [definition.span]:
            with suppress(Error):
                parse_function(span)


def _saved_code() -> list[bytes]:
    return [
        data
        for name in ("script.pt", "stateful.pt")
        for record, data in records(name).items()
        if record.endswith(".py")
    ]


def _schema(data: bytes) -> None:
    from jitscope.operators.schema_parser import parse_schema
    from jitscope.operators.table import native_class

    str(parse_schema(data.decode(errors="replace"), native_class))


def _schema_seeds() -> list[bytes]:
    lines = (ROOT / "pycore/jitscope/operators/schemas.txt").read_bytes().splitlines()[::40]
    return [fields[0] + fields[2] for fields in [line.split(b"\t") for line in lines] if len(fields) == 3]


def _input_spec(data: bytes) -> None:
    from jitscope.model.inputs import parse_input

    parse_input(data.decode(errors="replace"))


def _source_seeds() -> list[bytes]:
    programs = [
        (SOURCE.decode(), ["float32[2,3]", '["a", "stop"]']),
        *map(program_maker.program, program_maker.seeds()),
    ]
    return [exploring.BEFORE_INPUT.join([text, *inputs]).encode() for text, inputs in programs]


TARGETS = {
    "archive": Target(whole_file, _archive_seeds),
    "pickle": _replacing("tensors.pt", "data.pkl", _pickle_seeds),
    "old-checkpoint": Target(
        _old_checkpoint, lambda: [*_files("training_before_zip.pt"), b"<next>".join(tar_checkpoint_members().values())]
    ),
    "safetensors": Target(whole_file, _safetensors_seeds),
    "exported": _replacing("net.pt2", "models/model.json", _programs),
    "debug-records": Target(_debug_records, _debug_seeds),
    "flatbuffer": Target(whole_file, lambda: _files("*.ff")),
    "script-state": _replacing("stateful.pt", "data.pkl"),
    "saved-code": _replacing("script.pt", "code/__torch__/torch/nn/modules/batchnorm.py"),
    "saved-syntax": Target(_saved_syntax, _saved_code),
    "source": Target(whole_file, lambda: [SOURCE]),
    "schema": Target(_schema, _schema_seeds),
    "input-spec": Target(_input_spec, lambda: [b"float32[1,3,?,224]", b"(int64[2], [1.5, None], {'a': True})"]),
    "drawn-source": Target(exploring.source_and_inputs, _source_seeds),
    "drawn-program": Target(lambda data: exploring.source(*program_maker.program(data)), program_maker.seeds),
    "drawn-model": Target(lambda data: exploring.file(*model_edits.edited_model(data)), model_edits.seeds),
    "module": Target(module_edits.read, module_edits.seeds),
}
