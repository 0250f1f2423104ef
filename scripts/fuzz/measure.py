"""Measures the figures of docs/safety.md: refusals under a 1 GB cap, and growth at ten times the usual size.

Each file is read in a process of its own. Times are processor seconds, without start-up. Linux only.
"""

from __future__ import annotations

import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hostile
from jitscope.diagnostics import Error
from jitscope.readers.audit.findings import audit
from jitscope.readers.open import load
from targets import safetensors, tarred, zipped

CAP = 10**9


def _peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def read_under_cap(path: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    before, start, message = _peak_megabytes(), time.process_time(), ""
    try:
        model = load(path)
        if model.entry is not None:
            str(model.inlined_graph)
        for tensor in model.state_dict().values():
            tensor.tolist()
        audit(model)
    except Error as error:
        message = str(error)
    print(json.dumps([time.process_time() - start, _peak_megabytes() - before, message]))


def measure(data: bytes) -> tuple[float, float, str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt")
        path.write_bytes(data)
        run = subprocess.run([sys.executable, __file__, str(path)], capture_output=True, text=True, check=True)
    seconds, megabytes, message = json.loads(run.stdout)
    return seconds, megabytes, message


def _checkpoint(tensors: int) -> bytes:
    view = hostile.tensor([2, 2], [2, 1])
    return hostile.checkpoint(b"}(" + b"".join(b"Vlayer.%d\n" % index + view for index in range(tensors)) + b"u")


def _safetensors(tensors: int) -> bytes:
    places = {f"layer.{index}": [4 * index, 4 * index + 4] for index in range(tensors)}
    header: dict[str, object] = {
        name: {"dtype": "F32", "shape": [1], "data_offsets": at} for name, at in places.items()
    }
    return safetensors(header, bytes(4 * tensors))


def _program(nodes: int) -> bytes:
    def lengthen(graph: Any) -> None:
        graph["nodes"] = graph["nodes"][:1] * nodes + graph["nodes"]

    return hostile.program(lengthen)


def _bundle(members: int) -> bytes:
    return zipped({f"{index}.txt": b"text" for index in range(members)} | {"model.pt": _checkpoint(1)})


def _tarball(mebibytes: int) -> bytes:
    return gzip.compress(tarred({"notes": b"0123456789abcdef" * (mebibytes << 16), "model.pt": _checkpoint(1)}), 1)


GROWTH: dict[str, tuple[Callable[[int], bytes], int]] = {
    "checkpoint, tensors": (_checkpoint, 2_000),
    "safetensors, tensors": (_safetensors, 2_000),
    "exported program, nodes": (_program, 2_000),
    "zip bundle, members": (_bundle, 2_000),
    "tar.gz bundle, MiB": (_tarball, 30),
}


def main() -> int:
    failures = 0
    for name, (make, phrase) in (hostile.QUICK | hostile.SLOW).items():
        seconds, megabytes, message = measure(make())
        failures += phrase not in message
        print(f"{name:28} {seconds:5.2f} s {megabytes:5.0f} MB  {message[:110] or 'NOT REFUSED'}", flush=True)
    for name, (build, usual) in GROWTH.items():
        for size in (usual, 10 * usual):
            data = build(size)
            seconds, megabytes, message = min(measure(data) for _ in range(3))
            failures += bool(message)
            print(f"{name:28} {size:7,} {seconds:6.3f} s {megabytes:5.1f} MB  {message}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read_under_cap(sys.argv[1])
    else:
        sys.exit(main())
