"""`jitscope export`: the graph or the weights as a file, whose suffix picks the format."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import cast

from jitscope.cli.options import add_function_option, add_input_option
from jitscope.cli.progress import progress
from jitscope.diagnostics import Error
from jitscope.integrations.browser import Look
from jitscope.integrations.export import SUFFIXES, export
from jitscope.integrations.files import write_atomically
from jitscope.integrations.weights import save_weights
from jitscope.model.lookup import find_function
from jitscope.model.model import Model
from jitscope.readers.checkpoint import Checkpoint

_WEIGHTS = ".safetensors"
_SUFFIXES = (*SUFFIXES, _WEIGHTS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, type=_output, metavar="OUT", help=", ".join(_SUFFIXES))
    add_function_option(parser, "--method")
    add_input_option(parser)
    parser.add_argument("--depth", type=_depth, metavar="N", help="the levels of groups to open, or 'all'")
    parser.add_argument("--module", metavar="PATH", help="draw one module, with the shapes that it has in the model")
    parser.add_argument("--background", choices=("canvas", "white", "transparent"), help="of .svg and .png")
    parser.add_argument("--direction", choices=("down", "right"), help="in which a .svg or .png flows")
    parser.add_argument("--colouring", choices=("kind", "parameters", "flops"), help="of .svg and .png")
    parser.add_argument("--include-source", action="store_true", help="keep source text and paths in .html and .json")


def run(model: Model, args: argparse.Namespace) -> None:
    sources = [args.file, *(model.paths if isinstance(model, Checkpoint) else ())]
    if args.output.exists() and any([os.path.exists(path) and args.output.samefile(path) for path in sources]):
        raise Error(f"{args.output} is the model itself. Choose another name.")
    if args.output.suffix.lower() == _WEIGHTS:
        with progress("Saving") as report:
            save_weights(model, args.output, report)
        return
    if args.function is not None:
        find_function(model, args.function)  # `export` alone draws the first match of an ambiguous name.
    content = export(
        model,
        args.output.suffix.lower(),
        name=os.path.basename(os.path.abspath(args.file)),
        function=args.function,
        inputs=args.input or (),
        depth=args.depth,
        include_source=args.include_source,
        module=args.module,
        look=cast("Look", {key: value for key in Look.__annotations__ if (value := getattr(args, key))}),
    )
    write_atomically(args.output, content)


def _output(text: str) -> Path:
    if Path(text).suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"the name must end in one of {', '.join(_SUFFIXES)}")
    return Path(text)


def _depth(text: str) -> float:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError("a depth is a whole number, or 'all'")
    return float("inf" if text == "all" else text)
