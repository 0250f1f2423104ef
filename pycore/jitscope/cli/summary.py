"""`jitscope summary`: signatures, shapes, parameters and FLOPs."""

from __future__ import annotations

import argparse
import json
import sys

from jitscope.analysis.report import Section, Table, as_text, build_report
from jitscope.analysis.summary import summarize
from jitscope.cli.options import add_function_option, add_input_option
from jitscope.cli.progress import cleared
from jitscope.cli.terminal import say, show
from jitscope.model.model import Model

_BATCH = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_option(parser)
    add_function_option(parser)
    parser.add_argument("--depth", type=_depth, metavar="N", help="list modules down to this level only")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(model: Model, args: argparse.Namespace) -> None:
    summary = summarize(model, args.input, function=args.function)
    if args.json:
        _show_json(summary.to_dict())
    else:
        sections = build_report(summary.for_report(), model, args.depth)
        if not (sys.stdout.isatty() and _show_in_colour(sections)):
            show(as_text(sections))
    for warning in summary.warnings:
        say(f"warning: {warning}")


def _show_json(summary: dict[str, object]) -> None:
    """Long lists go out in batches, so that the text for 100,000 tensors is never held whole."""
    with cleared():
        for position, (key, value) in enumerate(summary.items()):
            print(", " if position else "{", json.dumps(key), ": ", sep="", end="")
            if isinstance(value, list) and len(value) > _BATCH:
                for start in range(0, len(value), _BATCH):
                    print(", " if start else "[", json.dumps(value[start : start + _BATCH])[1:-1], sep="", end="")
                print("]", end="")
            else:
                print(json.dumps(value), end="")
        print("}")


def _depth(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError("expected a whole number")
    return int(text)


def _show_in_colour(sections: list[Section]) -> bool:
    """Gives False if rich is not installed. Every text goes in as `Text`, so that none is read as markup."""
    try:
        from rich import box, table
        from rich.console import Console
        from rich.text import Text
    except ImportError:
        return False

    console = Console(highlight=False)
    width = max([len(section.title) for section in sections]) + 2
    for title, body in sections:
        if isinstance(body, Table):
            grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
            for index, name in enumerate(body.columns):
                is_number = index >= body.first_number
                style = "" if is_number else ("cyan", "dim", "green")[index]
                grid.add_column(
                    name, justify="right" if is_number else "left", style=style, overflow="fold", no_wrap=is_number
                )
            for row in body.rows:
                grid.add_row(*[Text(cell) for cell in row])
        else:
            grid = table.Table.grid()
            grid.add_column(style="bold", width=width)
            grid.add_column(overflow="fold")
            grid.add_row(title, Text("\n".join(body)))
        with cleared():
            console.print(grid)
    return True
