"""Exceptions that are jitscope's own fault: fatal under test, and a warning that says so for a user."""

from __future__ import annotations

import os
from typing import Final

from jitscope.diagnostics import shorten

STRICT: Final = "JITSCOPE_STRICT"
"""The environment variable that the tests and the fuzzers set."""


def own_fault(error: Exception, consequence: str) -> str:
    """The warning for an exception that no input should cause. `consequence` says what the answer now lacks."""
    if os.environ.get(STRICT):
        raise error
    cause = f"{type(error).__name__}: {shorten(str(error))}"
    return f"{consequence}. This is a fault in jitscope, not in the file ({cause})."
