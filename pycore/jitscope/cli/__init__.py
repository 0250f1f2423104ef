"""The `jitscope` command. Each subcommand is a module with `add_arguments` and `run`, imported only when used.

`run` may return an exit status.
"""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

import jitscope
from jitscope.cli.piped import file_named
from jitscope.cli.progress import progress
from jitscope.cli.terminal import say


class _Command(NamedTuple):
    purpose: str
    example: str
    reads_a_model: bool = True


_COMMANDS = {
    "view": _Command("serve the page on 127.0.0.1 and open it", "model.pt", reads_a_model=False),
    "summary": _Command(
        "list the modules with their shapes, parameters and FLOPs", "model.pt --input 'float32[1,3,224,224]'"
    ),
    "signature": _Command("infer what the model takes and returns, with an example", "model.pt"),
    "check": _Command("list hazards, such as training mode, a fixed batch size or NaN weights", "model.pt --strict"),
    "ir": _Command("print a graph as PyTorch's IR text", "model.pt --inline"),
    "code": _Command("print the TorchScript code that the file holds", "model.pt --function layer1.0"),
    "decompile": _Command("write the model as PyTorch source, with its weights", "model.pt -o model"),
    "diff": _Command("say what changed between two models", "old.pt new.pt", reads_a_model=False),
    "export": _Command("save the graph as .html, .json, .svg, .png or .dot", "model.pt -o model.html"),
    "site": _Command("write the page as a static site, or as one file", "public", reads_a_model=False),
}
_MOST_WARNINGS = 20


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = _make_parser(words[0] if words else None).parse_args(words)
    status: int | None = 0
    try:
        if sys.stdout is None:
            raise jitscope.Error("standard output is closed")
        if _COMMANDS[args.command].reads_a_model:
            with _collector_paused(), progress(f"jitscope {args.command}"):
                status = _run_on_model(args)
                if argv is None:
                    gc.freeze()  # The process is about to end, and need not free a large model piece by piece.
        else:
            status = args.run(args)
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
    return status or 0


def _make_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jitscope",
        description="Open a PyTorch model file and see what it computes, without PyTorch.",
        epilog="examples:" + "".join([f"\n  jitscope {name} {command.example}" for name, command in _COMMANDS.items()]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"jitscope {jitscope.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (purpose, example, reads_a_model) in _COMMANDS.items():
        # An abbreviation that works today would have to keep working beside every later option.
        command = commands.add_parser(
            name, help=purpose, description=purpose, epilog=f"example: jitscope {name} {example}", allow_abbrev=False
        )
        if name != chosen:
            continue
        if reads_a_model:
            command.add_argument("file", metavar="FILE", help="a model, a checkpoint or source; - is standard input")
            command.add_argument("--member", metavar="NAME", help="the model to open, if the file holds several")
            command.add_argument("--build", metavar="EXPR", help="for source, what to build: 'Net(num_classes=10)'")
            command.add_argument("--weights", metavar="FILE", help="for source, a checkpoint or safetensors to join")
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


def _run_on_model(args: argparse.Namespace) -> int | None:
    from jitscope.readers.open import SeveralModelsError

    try:
        weights = args.weights and file_named(args.weights)
        model = jitscope.load(file_named(args.file), member=args.member, build=args.build, weights=weights)
    except SeveralModelsError as error:
        raise jitscope.Error(f"{error}\nChoose one with --member NAME.") from error
    try:
        status: int | None = args.run(model, args)
        return status
    finally:
        warnings = list(dict.fromkeys(model.warnings))
        for warning in warnings[:_MOST_WARNINGS]:
            say(f"warning: {warning}")
        if len(warnings) > _MOST_WARNINGS:
            say(f"warning: and {len(warnings) - _MOST_WARNINGS} more")
