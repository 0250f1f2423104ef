"""The `--function` option."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error, did_you_mean

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model

_MOST_LISTED = 12


def add_function_option(parser: argparse.ArgumentParser, *aliases: str) -> None:
    purpose = "a method of the root module, a qualified name, or the end of one (default: forward)"
    parser.add_argument("--function", *aliases, metavar="NAME", help=purpose)


def find_function(model: Model, name: str | None) -> Function:
    if name is None and model.entry is not None:
        return model.entry
    if not model.functions:
        _ = model.graph  # Each format raises its own account of why it has none.
    if name is None:
        raise Error(f"the root module has no method. Choose one with --function:{_listed(list(model.functions))}")

    methods = model.root.type.members.methods if model.root else {}
    if found := methods.get(name) or model.functions.get(name):
        return found
    names = list(model.functions)
    matches = [each for each in names if each.endswith(f".{name}")]
    if len(matches) == 1:
        return model.functions[matches[0]]
    if matches:
        raise Error(f"'{name}' is the end of {len(matches)} names. Give more of one:{_listed(matches)}")
    parts = name.count(".") + 1
    endings = [".".join(each.split(".")[-parts:]) for each in names]
    hint = did_you_mean(name, [*methods, *endings]) or f". The file has:{_listed([*methods] or names)}"
    raise Error(f"there is no function '{name}'{hint}")


def _listed(names: list[str]) -> str:
    more = [f"and {len(names) - _MOST_LISTED} more"] if len(names) > _MOST_LISTED else []
    return "".join(f"\n  {line}" for line in names[:_MOST_LISTED] + more)
