"""The two large cases, in processor time: a trace of 50,000 operators in the page, and 100,000 tensors natively."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from statistics import median

from tables import heading, row
from viewers import Site, first_visit, jitscope_viewer, open_file, reach

_WRITE = """
import sys, torch

class Unrolled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(torch.ones(8, 8)), torch.nn.Parameter(torch.ones(8))

    def forward(self, x):
        h = x
        for _ in range(10_000):
            h = torch.tanh(torch.nn.functional.linear(h, self.weight, self.bias) * 0.5 + x).view(-1, 8)
        return h

torch.jit.trace(Unrolled(), torch.ones(2, 8), check_trace=False).save(sys.argv[1])
names = [f"model.layers.{n // 1000}.experts.{n // 4 % 250}.w{n % 4}.weight" for n in range(100_000)]
torch.save({name: torch.zeros(4, 4) for name in names}, sys.argv[2])
"""


def in_page(checkout: Path, trace: Path, patience: int) -> float:
    """Processor seconds of the whole browser, from the choice to the picture."""
    viewer = jitscope_viewer(Site(checkout / "pycore/jitscope/_web/site", None))
    with first_visit(viewer) as page:
        assert page.context.browser is not None
        session = page.context.browser.new_browser_cdp_session()

        def spent() -> float:
            return float(
                sum(process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"])
            )

        reach(page, "readyAt")
        before = spent()
        if open_file(page, viewer, trace, patience) is None:
            sys.exit(f"{checkout} drew no picture in {patience} s")
        return spent() - before


def natively(checkout: Path, checkpoint: Path) -> tuple[float, float]:
    """Processor seconds and peak megabytes of `jitscope summary`."""
    command = [sys.executable, "-m", "jitscope", "summary", str(checkpoint)]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env={**os.environ, "PYTHONPATH": str(checkout / "pycore")}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{checkout} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace, checkpoint = Path(folder, "trace.pt"), Path(folder, "checkpoint.pt")
        subprocess.run([args.torch_python, "-W", "ignore", "-c", _WRITE, trace, checkpoint], check=True)
        rounds = [
            [(in_page(checkout, trace, args.patience), *natively(checkout, checkpoint)) for checkout in args.files]
            for _ in range(args.runs)
        ]
    heading("Checkout", "Trace in the page, s", "Checkpoint, s", "Checkpoint, MB")
    for checkout, runs in zip(args.files, zip(*rounds, strict=True), strict=True):
        row(str(checkout), *map(median, zip(*runs, strict=True)))
