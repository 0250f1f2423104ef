"""Measures jitscope beside Netron and PyTorch. docs/performance.md gives the method.

    python scripts/benchmark first FILE...       a first visit, from navigation to the picture
    python scripts/benchmark opening FILE...     a later visit, from choosing a file to its picture
    python scripts/benchmark start FILE          what the snapshot and the rehearsal are worth
    python scripts/benchmark interaction FILE... groups, search, the playground, pan and zoom
    python scripts/benchmark large CHECKOUT...   a large trace and a large checkpoint, in each built checkout
    python scripts/benchmark process FILE...     `jitscope ir --inline` beside `torch.jit.load`
    python scripts/benchmark scaling             ten times the code

The first five need a built page, Playwright and Chromium, and the first two the package `netron`.
"""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["first", "opening", "start", "interaction", "large", "process", "scaling"])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="each figure is the median of so many")
    parser.add_argument("--patience", type=int, default=100, help="seconds to wait for a picture")
    parser.add_argument("--mbit", type=float, help="for `first`: the speed of the line, in Mbit/s")
    parser.add_argument("--without-netron", action="store_true", help="for `opening`")
    parser.add_argument("--torch-python", default=sys.executable, help="a Python that has PyTorch")
    args = parser.parse_intermixed_args()
    if args.part != "scaling" and not args.files:
        parser.error(f"{args.part} needs a path")
    importlib.import_module(f"measure_{args.part}").measure(args)


if __name__ == "__main__":
    main()
