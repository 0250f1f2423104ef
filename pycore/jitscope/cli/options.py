"""Options that several commands take."""

from __future__ import annotations

import argparse


def add_function_option(parser: argparse.ArgumentParser, *aliases: str) -> None:
    purpose = "a method of the root module, a module's path, a qualified name or the end of one (default: forward)"
    parser.add_argument("--function", *aliases, metavar="NAME", help=purpose)


def add_input_option(parser: argparse.ArgumentParser) -> None:
    purpose = "the next argument: 'float32[1,3,224,224]' (? for an unknown size), 16000, true, None, or a list of them"
    parser.add_argument("--input", action="append", metavar="SPEC", help=purpose)
