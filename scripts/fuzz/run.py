"""Fuzzes one target with atheris (`pip install atheris`), and keeps an input for each distinct fault.

    python scripts/fuzz/run.py pickle --seconds 300 --out fuzz-output
    python scripts/fuzz/run.py pickle --replay fuzz-output/pickle/fault-*

A fault is any exception but `jitscope.Error`, ten seconds on one input, or a gigabyte of memory.
"""

from __future__ import annotations

import argparse
import importlib
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", help="a key of TARGETS in targets.py")
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--out", type=Path, default=Path("fuzz-output"))
    parser.add_argument("--replay", type=Path, nargs="+", help="run these inputs once, without atheris")
    args = parser.parse_args()
    if args.replay:
        fuzz(args, None)
        return
    atheris = importlib.import_module("atheris")
    # The whole run is inside, because readers are imported when first needed.
    with atheris.instrument_imports(include=["jitscope"]):
        fuzz(args, atheris)


def fuzz(args: argparse.Namespace, atheris: Any) -> None:
    from jitscope.diagnostics import Error
    from jitscope.faults import STRICT
    from jitscope.formats.guard import expecting_damage
    from targets import TARGETS

    os.environ[STRICT] = "1"
    target, folder = TARGETS[args.target], args.out / args.target
    seen: set[str] = set()

    def run(data: bytes) -> None:
        try:
            with expecting_damage():
                target.run(data)
        except Error as error:
            str(error)
        except Exception as error:
            if args.replay:
                raise
            # A failure that the session reports quotes the traceback of its cause, which then comes last.
            file, line = re.findall(r'File "(.*)", line (\d+)', traceback.format_exc())[-1]
            name = f"fault-{type(error).__name__}-{Path(file).stem}-{line}"
            if name not in seen:
                seen.add(name)
                (folder / name).write_bytes(data)
                print(f"FAULT {folder / name}: {str(error)[-200:]}", file=sys.stderr)

    if args.replay:
        for path in args.replay:
            run(path.read_bytes())
        return
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.seeds()):
        (corpus / f"seed-{index}").write_bytes(seed)
    options = [f"-max_total_time={args.seconds}", "-timeout=10", "-rss_limit_mb=1024", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
