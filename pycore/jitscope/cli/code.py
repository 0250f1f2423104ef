"""`jitscope code`: a function as the file spells it."""

from __future__ import annotations

import argparse

from jitscope.cli.options import add_function_option
from jitscope.cli.terminal import show
from jitscope.diagnostics import Error
from jitscope.model.lookup import find_function
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_function_option(parser)


def run(model: Model, args: argparse.Namespace) -> None:
    span = find_function(model, args.function).function.span
    if span is None:
        raise Error(f"this file ({model.format}) holds a graph but no code. Print the graph with `jitscope ir`.")
    # A method starts after its indentation, which its other lines still have.
    first_line = span.source.line_at(span.start)
    margin = first_line[: len(first_line) - len(first_line.lstrip())]
    show("\n".join(line.removeprefix(margin) for line in span.text.split("\n")))
