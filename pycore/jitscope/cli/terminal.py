"""Results go to stdout and messages to stderr. Either may quote a model file."""

from __future__ import annotations

import sys

from jitscope.cli.progress import cleared
from jitscope.integrations.text import printable

__all__ = ["printable", "say", "show"]


def show(result: str) -> None:
    with cleared():
        print(printable(result.rstrip("\n")), flush=True)


def say(message: str) -> None:
    if sys.stderr is None:
        return  # `print` would fall back on stdout, and spoil the result.
    with cleared():
        print(printable(message), file=sys.stderr)
