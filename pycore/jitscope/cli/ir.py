"""`jitscope ir`: a graph as PyTorch's IR text."""

from __future__ import annotations

import argparse

from jitscope.cli.options import add_function_option
from jitscope.cli.terminal import show
from jitscope.model.lookup import find_function
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_function_option(parser)
    parser.add_argument("--inline", action="store_true", help="replace each call by the body of what it calls")


def run(model: Model, args: argparse.Namespace) -> None:
    function = find_function(model, args.function).function
    show(str(function.inlined_graph if args.inline else function.graph))
