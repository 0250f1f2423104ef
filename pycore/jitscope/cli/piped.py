"""`-` in place of a file is standard input."""

from __future__ import annotations

import shutil
import sys
import tempfile
from typing import BinaryIO

from jitscope.diagnostics import Error


def copy_standard_input(target: BinaryIO) -> None:
    if sys.stdin is None or sys.stdin.isatty():
        raise Error("'-' reads the model from standard input, but nothing is piped to it")
    shutil.copyfileobj(sys.stdin.buffer, target)


def file_named(name: str) -> str | BinaryIO:
    """Standard input is copied, because the readers seek."""
    if name != "-":
        return name
    copy = tempfile.TemporaryFile()  # noqa: SIM115  # Tensors are read from it for as long as the command runs.
    copy_standard_input(copy)
    copy.seek(0)
    return copy
