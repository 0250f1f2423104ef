"""Measures `jitscope summary` on a checkpoint of 100,000 tensors. Needs torch, to write the file, and Linux.

    python scripts/measure_checkpoint.py [PYCORE ...]

Each PYCORE is the `pycore` folder of a checkout, this one by default. They take turns; the best of three counts.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

_WRITE = """
import sys, torch
names = [f"model.layers.{n // 1000}.experts.{n // 4 % 250}.w{n % 4}.weight" for n in range(100_000)]
torch.save({name: torch.zeros(4, 4) for name in names}, sys.argv[1])
"""


def run(pycore: str, arguments: list[str]) -> tuple[float, float]:
    """Processor seconds, and peak megabytes."""
    command = [sys.executable, "-m", "jitscope", "summary", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "PYTHONPATH": pycore})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{pycore} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    pycores = sys.argv[1:] or [str(Path(__file__).resolve().parents[1] / "pycore")]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "large.pt")
        subprocess.run([sys.executable, "-c", _WRITE, path], check=True)
        for options in ([], ["--json"]):
            rounds = [[run(pycore, [path, *options]) for pycore in pycores] for _ in range(3)]
            for pycore, runs in zip(pycores, zip(*rounds, strict=True), strict=True):
                seconds, megabytes = min(runs)
                print(f"{' '.join(['summary', *options]):16}{seconds:6.1f} s{megabytes:6.0f} MB  {pycore}", flush=True)


if __name__ == "__main__":
    main()
