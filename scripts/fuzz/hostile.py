"""Small files that ask for more than a limit allows, each with a phrase from its refusal."""

from __future__ import annotations

import json
import struct
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from targets import records, safetensors, zipped

_MIB = 1 << 20
_STORAGE = b"(U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x04tQ"


def checkpoint(body: bytes) -> bytes:
    """A zip checkpoint with these instructions as its pickle, and one storage of four floats."""
    members = {"c/data.pkl": b"\x80\x02" + body + b".", "c/version": b"3", "c/data/0": struct.pack("<4f", 1, 2, 3, 4)}
    return zipped(members, zipfile.ZIP_DEFLATED)


def tensor(shape: list[int], strides: list[int]) -> bytes:
    """The instructions that make a view of the storage of `checkpoint`."""
    sizes = b"".join(b"(" + b"".join(b"I%d\n" % size for size in part) + b"t" for part in (shape, strides))
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + _STORAGE + b"K\x00" + sizes + b"\x89}tR"


def program(change: Callable[[Any], object]) -> bytes:
    """An exported program whose graph has been changed."""
    saved = json.loads(records("counter.pt2")["models/model.json"])
    change(saved["graph_module"]["graph"])
    return zipped(records("counter.pt2") | {"models/model.json": json.dumps(saved).encode()}, zipfile.ZIP_DEFLATED)


def _gzip_of_zeros(mebibytes: int) -> bytes:
    return zlib.compress(bytes(16 * _MIB), wbits=31) * (mebibytes // 16)


def _nested_zips(depth: int) -> bytes:
    data = checkpoint(b"N")
    for _ in range(depth):
        data = zipped({"inner.zip": data})
    return data


def _nest_subgraphs(graph: Any) -> None:
    empty: dict[str, Any] = {"inputs": [], "outputs": [], "nodes": [], "tensor_values": {}, "sym_int_values": {}}
    inner = empty
    for _ in range(40):
        argument = {"name": "", "arg": {"as_graph": {"name": "g", "graph": inner}}}
        inner = empty | {"nodes": [{"target": "torch.ops.higher_order.wrap", "inputs": [argument], "outputs": []}]}
    graph["nodes"] += inner["nodes"]


def _nest_modules(graph: Any) -> None:
    graph["nodes"][0]["metadata"]["nn_module_stack"] = f"key,{'a.' * 5000}a,Class"


def _colliding_keys() -> bytes:
    step = (2**61 - 1) * (2**31 - 1)  # Python's hash moduli, on 64-bit and on 32-bit machines.
    return checkpoint(b"}(" + b"".join(b"L%d\nN" % (index * step) for index in range(1, 50_000)) + b"u")


def _long_names() -> bytes:
    key = b"X" + struct.pack("<I", _MIB) + b"k" * _MIB
    return checkpoint(b"}" + key + b"(" + tensor([1], [1]) + b"2" * 5000 + b"ls")


def _script_with(record: str, data: bytes) -> bytes:
    return zipped(records("script.pt") | {record: data}, zipfile.ZIP_DEFLATED)


def _doubling_calls() -> bytes:
    calls = [f"def f{level + 1}(x):\n    return f{level}(f{level}(x))\n" for level in range(36)]
    return "".join(["def f0(x):\n    return x.relu()\n", *calls]).encode()


def _forward(expression: str) -> bytes:
    code = records("script.pt")["code/__torch__.py"].rpartition(b"return ")[0]
    return _script_with("code/__torch__.py", code + f"return {expression}\n".encode())


_DOUBLING = b"K\x01" + b"2\x86" * 60

QUICK: dict[str, tuple[Callable[[], bytes], str]] = {
    "deep lists": (lambda: checkpoint(b"]" * 50_000 + b"a" * 49_999), "nested deeper"),
    "deep tuples": (lambda: checkpoint(b"N" + b"\x85" * 50_000), "nested deeper"),
    "deep dict key": (lambda: checkpoint(b"}N" + b"\x85" * 50_000 + b"Ns"), "dict key"),
    "doubling tuples": (lambda: checkpoint(_DOUBLING), "shared parts"),
    "doubling dict key": (lambda: checkpoint(b"}" + _DOUBLING + b"Ns"), "dict key"),
    "colliding dict keys": (_colliding_keys, "collide"),
    "huge string length": (lambda: checkpoint(b"\x8e" + struct.pack("<Q", 1 << 40)), "truncated"),
    "huge integer": (lambda: checkpoint(b"\x8b" + struct.pack("<I", _MIB) + b"\x01" * _MIB), "integer"),
    "long names": (_long_names, "names"),
    "tensor past its storage": (lambda: checkpoint(tensor([1 << 20, 1 << 20], [1 << 20, 1])), "claims"),
    "expanded tensor": (lambda: checkpoint(tensor([1 << 20, 1 << 20], [0, 0])), "beyond those"),
    "empty tensor of many rows": (lambda: checkpoint(tensor([1 << 40, 0], [0, 0])), "beyond those"),
    "tensor of many dimensions": (lambda: checkpoint(tensor([1] * 100, [1] * 100)), "dimensions"),
    "safetensors past its data": (
        lambda: safetensors({"w": {"dtype": "F32", "shape": [1 << 40], "data_offsets": [0, 4]}}, bytes(4)),
        "claims",
    ),
    "deep JSON": (lambda: struct.pack("<Q", 50_005) + b'{"a":' + b"[" * 50_000, "nested deeper"),
    "deep subgraphs": (lambda: program(_nest_subgraphs), "nested deeper"),
    "deep modules": (lambda: program(_nest_modules), "nested deeper"),
    "deep saved code": (lambda: _forward("torch.relu(" * 5000 + "x" + ")" * 5000), "nested"),
    "long sum in source": (lambda: b"def f(x):\n    return x" + b" + x" * 50_000, "nested"),
    "zips in zips": (lambda: _nested_zips(20), "nested deeper"),
}

SLOW: dict[str, tuple[Callable[[], bytes], str]] = {
    "gzip of 8 GiB": (lambda: _gzip_of_zeros(8 * 1024), "inflates"),
    "doubling calls": (_doubling_calls, "nodes"),
    "huge pickle": (lambda: checkpoint(b"N" * (200 * _MIB)), "limit of 128 MiB"),
    "huge code": (lambda: _script_with("code/__torch__.py", b" " * (200 * _MIB)), "limit of 32 MiB"),
    "many instructions": (lambda: checkpoint(b"M\x01\x02" * 30_000_000), "instructions"),
    "many containers": (lambda: checkpoint(b"\x8f" * 30_000_000), "containers"),
    "many memo entries": (lambda: checkpoint(b"N" + b"\x94" * 30_000_000), "remembers"),
    "many tensors": (
        lambda: checkpoint(
            b"ctorch._utils\n_rebuild_tensor\nq\x00(" + _STORAGE + b"K\x00))tq\x01" + b"h\x00h\x01R" * _MIB
        ),
        "tensors",
    ),
    "many copies": (
        lambda: checkpoint(b"ctorch\nSize\nq\x00(" + b"N" * 100_000 + b"l\x85q\x01" + b"h\x00h\x01R" * 100_000),
        "copies",
    ),
    "many JSON values": (
        lambda: zipped({"archive_format": b"pt2", "models/m.json": b"[" + b"{}," * 30_000_000}, zipfile.ZIP_DEFLATED),
        "commas",
    ),
    "many members": (lambda: zipped({str(index): b"" for index in range(150_000)}), "members"),
}
