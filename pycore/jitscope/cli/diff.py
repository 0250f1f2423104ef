"""`jitscope diff`: what changed between two models."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Final

import jitscope
from jitscope.cli.options import add_function_option, add_input_option
from jitscope.cli.piped import file_named
from jitscope.cli.progress import progress
from jitscope.cli.terminal import say, show
from jitscope.diff.comparison import Comparison
from jitscope.diff.report import as_text

if TYPE_CHECKING:
    from jitscope.model.model import Model

_DIFFERENT: Final = 3
_MOST_WARNINGS: Final = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] OLD NEW"
    parser.add_argument("files", nargs="+", metavar="OLD NEW", help="any two files that jitscope opens")
    parser.add_argument(
        "--member", action="append", metavar="NAME", help="the model in a bundle; twice for OLD and NEW"
    )
    parser.add_argument("--build", action="append", metavar="CALL", help="makes a source's module; twice likewise")
    add_input_option(parser)
    add_function_option(parser)
    parser.add_argument("--all", action="store_true", help="list every difference, and each tensor by itself")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("-o", "--output", type=_page, metavar="OUT", help="also save the comparison as an .html page")
    parser.add_argument("--strict", action="store_true", help="exit with 3 if the two differ")
    parser.add_argument("--git", action="store_true", help="take the arguments that git gives to a diff driver")
    parser.set_defaults(refuse=parser.error)


def _page(text: str) -> Path:
    if not text.lower().endswith(".html"):
        raise argparse.ArgumentTypeError("expected a name that ends in .html")
    return Path(text)


def run(args: argparse.Namespace) -> int:
    if args.git:
        return _run_for_git(args)
    if len(args.files) != 2:
        args.refuse(f"expected two files, OLD and NEW, but got {len(args.files)}")
    return _DIFFERENT if not _compare(args, *args.files) and args.strict else 0


def _run_for_git(args: argparse.Namespace) -> int:
    """Git gives a path, then a file, a hash and a mode for each side, and after a renaming the new path and a note.

    Any status but 0 would make it give up on the remaining files.
    """
    files = args.files
    if len(files) not in (1, 7, 9):
        args.refuse(f"--git expects the 1, 7 or 9 arguments that git gives, but got {len(files)}")
    show(f"diff --jitscope a/{files[0]} b/{files[7] if len(files) == 9 else files[0]}")
    try:
        if len(files) == 1:
            show("Not merged.")
        elif files[3] == "." or files[6] == ".":
            is_added = files[3] == "."
            model = _load(files[4] if is_added else files[1], "new" if is_added else "old")
            show(f"{'Added' if is_added else 'Deleted'}: {model.format}, {len(model.state_dict()):,} tensors")
        else:
            _compare(args, files[1], files[4])
    except jitscope.Error as error:
        show(f"Not compared: {error}")
    print()
    return 0


def _load(path: str, side: str, member: str | None = None, build: str | None = None) -> Model:
    from jitscope.readers.open import SeveralModelsError

    try:
        return jitscope.load(file_named(path), member=member or None, build=build or None)
    except SeveralModelsError as error:
        raise jitscope.Error(f"the {side} file: {error}\nChoose one with --member NAME.") from error
    except jitscope.Error as error:
        raise jitscope.Error(f"the {side} file: {error}") from error


def _save_page(comparison: Comparison, names: tuple[str, str], path: Path) -> None:
    from jitscope.integrations.pages import graph_page
    from jitscope.view.comparing.opened import OpenComparison
    from jitscope.view.comparing.snapshot import snapshot

    opened = OpenComparison(comparison, names)
    stored = json.dumps(snapshot(opened), separators=(",", ":"), allow_nan=False)
    path.write_bytes(graph_page(stored.encode(), title=opened.name).encode(errors="replace"))


def _compare(args: argparse.Namespace, old: str, new: str) -> bool:
    members, builds = args.member or [None], args.build or [None]
    if len(members) > 2 or len(builds) > 2:
        args.refuse("--member or --build is given once for both files, or once for each")
    with progress("Comparing") as report:
        models = _load(old, "old", members[0], builds[0]), _load(new, "new", members[-1], builds[-1])
        comparison = Comparison(*models, args.input, function=args.function, progress=report)
        text = json.dumps(comparison.to_dict()) if args.json else as_text(comparison, is_whole=args.all)
        if args.output is not None:
            _save_page(comparison, (os.path.basename(old), os.path.basename(new)), args.output)
    show(text)
    named = [
        f"{os.path.basename(path)}: {each}" for path, m in zip((old, new), models, strict=True) for each in m.warnings
    ]
    warnings = list(dict.fromkeys(comparison.warnings + named))
    for warning in warnings[:_MOST_WARNINGS]:
        say(f"warning: {warning}")
    if len(warnings) > _MOST_WARNINGS:
        say(f"warning: and {len(warnings) - _MOST_WARNINGS} more")
    return comparison.is_same
