"""`jitscope ir --inline` beside a Python that prints PyTorch's inlined graph, each as a whole process. Linux only."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from argparse import Namespace
from statistics import geometric_mean, median

from tables import heading, row

_WITH_PYTORCH = "import sys, torch; print(torch.jit.load(sys.argv[1]).inlined_graph)"


def _run(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(args: Namespace) -> None:
    heading("File", "jitscope, s", "PyTorch, s", "Ratio", "jitscope, MB", "PyTorch, MB", "Ratio")
    time_ratios, memory_ratios = [], []
    for file in args.files:
        commands = [
            [sys.executable, "-m", "jitscope", "ir", "--inline", str(file)],
            [args.torch_python, "-c", _WITH_PYTORCH, str(file)],
        ]
        # The first run of each only fills the disk cache.
        runs = [[_run(command) for command in commands] for _ in range(args.runs + 1)][1:]
        seconds, memory = [[median([run[side][figure] for run in runs]) for side in (0, 1)] for figure in (0, 1)]
        time_ratios.append(seconds[0] / seconds[1])
        memory_ratios.append(memory[0] / memory[1])
        row(file.name, *seconds, time_ratios[-1], *map(round, memory), memory_ratios[-1])
    row("Geometric mean", "", "", geometric_mean(time_ratios), "", "", geometric_mean(memory_ratios))
