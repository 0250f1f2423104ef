"""The `jitscope` command. Each subcommand is a module with `add_arguments` and `run`, imported only when used."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import jitscope
from jitscope.cli.terminal import say

_COMMANDS = {
    "view": "serve the page on 127.0.0.1 and open it",
    "summary": "list the modules with their shapes, parameters and FLOPs",
    "ir": "print a graph as PyTorch's IR text",
    "code": "print the TorchScript code that the file holds",
    "export": "save the graph as .html, .json, .svg, .png or .dot",
    "site": "write the page as a static site, or as one file",
}

_READS_A_MODEL = ("summary", "ir", "code", "export")
_MOST_WARNINGS = 20


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = _make_parser(words[0] if words else None).parse_args(words)
    try:
        if args.command in _READS_A_MODEL:
            with _collector_paused():
                _run_on_model(args)
        else:
            args.run(args)
        sys.stdout.flush()
    except jitscope.Error as error:
        say(f"jitscope: {error}")
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"jitscope: {error.filename or 'output'}: {error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _make_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jitscope", description="Open a PyTorch model file and see what it computes, without PyTorch."
    )
    parser.add_argument("--version", action="version", version=f"jitscope {jitscope.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in _COMMANDS.items():
        # An abbreviation that works today would have to keep working beside every later option.
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name != chosen:
            continue
        if name in _READS_A_MODEL:
            command.add_argument("file", metavar="FILE", help="a model, a checkpoint or TorchScript source")
            command.add_argument("--member", metavar="NAME", help="the model to open, if the file holds several")
        module = import_module(f"jitscope.cli.{name}")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Nearly all that a command allocates is live until it ends, so the cycle collector would find little."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _run_on_model(args: argparse.Namespace) -> None:
    from jitscope.readers.open import SeveralModelsError

    try:
        model = jitscope.load(args.file, member=args.member)
    except SeveralModelsError as error:
        raise jitscope.Error(f"{error}\nChoose one with --member NAME.") from error
    try:
        args.run(model, args)
    finally:
        warnings = list(dict.fromkeys(model.warnings))
        for warning in warnings[:_MOST_WARNINGS]:
            say(f"warning: {warning}")
        if len(warnings) > _MOST_WARNINGS:
            say(f"warning: and {len(warnings) - _MOST_WARNINGS} more")
