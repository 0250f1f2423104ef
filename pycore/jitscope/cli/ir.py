"""`jitscope ir`: a graph as PyTorch's IR text."""

from __future__ import annotations

import argparse

import jitscope
from jitscope.cli.options import add_function_option, add_input_option
from jitscope.cli.terminal import show
from jitscope.model.lookup import find_function
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_function_option(parser)
    parser.add_argument("--inline", action="store_true", help="replace each call by the body of what it calls")
    purpose = "inline, evaluate all that the saved state and the inputs decide, and show shapes (implied by --input)"
    parser.add_argument("--simplified", action="store_true", help=purpose)
    add_input_option(parser)


def run(model: Model, args: argparse.Namespace) -> None:
    if args.simplified or args.input:
        graph = jitscope.simplify(model, args.input, function=args.function)
    else:
        function = find_function(model, args.function).function
        graph = function.inlined_graph if args.inline else function.graph
    show(str(graph))
