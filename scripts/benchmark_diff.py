"""Measures `jitscope diff` on two large checkpoints, against hashing them, and on a model against its `summary`."""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from array import array
from pathlib import Path

_TENSOR_BYTES = 32 << 20
_HASH = "import hashlib, sys\nfor name in sys.argv[1:]: hashlib.file_digest(open(name, 'rb'), 'sha256')"


def write_checkpoint(path: Path, tensors: int, *, changed: int = 0) -> None:
    """The first `changed` tensors have every value scaled."""
    shape = [_TENSOR_BYTES // 4 // 4096, 4096]
    header = {
        f"layers.{at}.weight": {
            "dtype": "F32",
            "shape": shape,
            "data_offsets": [at * _TENSOR_BYTES, (at + 1) * _TENSOR_BYTES],
        }
        for at in range(tensors)
    }
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for at in range(tensors):
            chance, scale = random.Random(at), 1.01 if at < changed else 1.0
            row = array("f", [chance.gauss(0, 1) * scale for _ in range(shape[1])]).tobytes()
            for _ in range(shape[0]):
                file.write(row)


def measure(label: str, *arguments: str | Path) -> None:
    """The least processor time of three runs, and the most memory."""
    usages = []
    for _ in range(3):
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{label} failed")
        usages.append(usage)
    seconds = min([usage.ru_utime + usage.ru_stime for usage in usages])
    print(f"{label:32}{seconds:6.2f} s{max([usage.ru_maxrss for usage in usages]) / 1000:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="a model to compare with itself")
    parser.add_argument("--tensors", type=int, default=64, help="of 32 MiB each, in a checkpoint")
    args = parser.parse_args()
    if args.model:
        measure("summary of the model", "-m", "jitscope", "summary", args.model)
        measure("diff of the model with itself", "-m", "jitscope", "diff", args.model, args.model)
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old.safetensors"), Path(folder, "new.safetensors")
        write_checkpoint(old, args.tensors)
        shutil.copy(old, new)
        measure("SHA-256 of both", "-c", _HASH, old, new)
        measure("diff, all equal", "-m", "jitscope", "diff", old, new)
        write_checkpoint(new, args.tensors, changed=2)
        measure("diff, 16.8 M values changed", "-m", "jitscope", "diff", old, new)


if __name__ == "__main__":
    main()
