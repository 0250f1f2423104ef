"""`jitscope decompile`: a model as PyTorch source and weights."""

from __future__ import annotations

import argparse
from pathlib import Path

from jitscope.cli.terminal import say, show
from jitscope.decompiler.classes.loading import WEIGHTS_FILE
from jitscope.decompiler.output import SOURCE_FILE, decompile
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    purpose = f"the folder for {SOURCE_FILE} and {WEIGHTS_FILE} (default: print the code alone)"
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help=purpose)


def run(model: Model, args: argparse.Namespace) -> None:
    source, warnings = decompile(model, args.output)
    for warning in warnings:
        say(f"warning: {warning}")
    if args.output is None:
        show(source.removesuffix("\n"))
    else:
        show(f"Wrote {args.output / SOURCE_FILE} ({len(source.splitlines()):,} lines) and {args.output / WEIGHTS_FILE}")
