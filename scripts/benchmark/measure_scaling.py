"""What ten times the code costs: opening, compiling, inlining and printing, in processor time."""

from __future__ import annotations

import gc
import io
import time
import zipfile
from argparse import Namespace
from collections.abc import Callable
from statistics import median

import jitscope
from tables import heading, row

_FIELDS = "(Module):\n  __parameters__ = []\n  __buffers__ = []\n"


def _archive(classes: str, state: bytes = b"}") -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/version", "10")
        archive.writestr("model/constants.pkl", b"\x80\x02).")
        archive.writestr("model/data.pkl", b"\x80\x02c__torch__\nNet\n)\x81" + state + b"b.")
        archive.writestr("model/code/__torch__.py", classes)
    return file.getvalue()


def _class(name: str, lines: list[str], fields: str = "") -> str:
    body = "".join(f"    {line}\n" for line in [*lines, "return x"])
    return f"class {name}{_FIELDS}{fields}  def forward(self: __torch__.{name},\n    x: Tensor) -> Tensor:\n{body}"


def _statements(count: int) -> list[str]:
    return [f"x = torch.add(torch.relu(x), {index})" for index in range(count)]


def _branches(count: int) -> list[str]:
    """Each writes in place, which takes dead-code elimination through its alias analysis."""
    pattern = "if torch.dim(x) > {0}:|  y{0} = torch.relu_(x)|else:|  y{0} = torch.neg(x)|x = y{0}|torch.abs(x)"
    return [line for index in range(count) for line in pattern.format(index).split("|")]


def _modules(count: int) -> bytes:
    """Each has a class and a text of its own, so none can share its compilation."""
    fields = "".join(f"  m{index} : __torch__.M{index}\n" for index in range(count))
    classes = [_class(f"M{index}", [f"x = torch.add(x, {index})"]) for index in range(count)]
    net = _class("Net", [f"x = (self.m{index}).forward(x, )" for index in range(count)], fields)
    state = b"".join(b"Vm%d\nc__torch__\nM%d\n)\x81}b" % (index, index) for index in range(count))
    return _archive("".join([net, *classes]), b"}(" + state + b"u")


def _source(lines: list[str]) -> bytes:
    return "\n  ".join(["import torch\ndef forward(x):", *lines, "return x\n"]).encode()


_CASES: dict[str, tuple[Callable[[int], bytes], int]] = {
    "Statements, saved": (lambda count: _archive(_class("Net", _statements(count))), 2000),
    "Statements, source": (lambda count: _source(_statements(count)), 2000),
    "Branches, saved": (lambda count: _archive(_class("Net", _branches(count))), 500),
    "Branches, source": (lambda count: _source(_branches(count)), 500),
    "Modules": (_modules, 500),
}


def _seconds(data: bytes, *, collects: bool = False) -> float:
    """The command and the page pause the garbage collector. The library leaves it running."""
    gc.collect()
    (gc.enable if collects else gc.disable)()
    start = time.process_time()
    str(jitscope.load(io.BytesIO(data)).inlined_graph)
    return time.process_time() - start


def measure(args: Namespace) -> None:
    heading("Code", "Count", "Seconds", "Ten times, seconds", "Ratio", "Ratio with the collector on")
    for name, (make, count) in _CASES.items():
        sizes = make(count), make(10 * count)
        _seconds(sizes[0])  # Imports, and the schemas of these operators.
        runs = [[_seconds(data, collects=on) for on in (False, True) for data in sizes] for _ in range(args.runs)]
        once, tenfold, once_on, tenfold_on = [median(side) for side in zip(*runs, strict=True)]
        row(name, f"{count:,}", once, tenfold, f"{tenfold / once:.1f}", f"{tenfold_on / once_on:.1f}")
