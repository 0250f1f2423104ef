"""Turns the ways in which malformed data fails into `Error`, without passing our own faults off as damage."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from struct import error as struct_error
from typing import TypeVar

from jitscope.diagnostics import Error
from jitscope.faults import STRICT

T = TypeVar("T")

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct_error)
"""What code raises when decoded data lacks the structure that its format promises. A bug raises the same."""

_is_damage_expected = ContextVar("is_damage_expected", default=False)


class MalformedError(ValueError):
    """A check found that the data breaks its format. `reading` adds which data it was."""


@contextmanager
def expecting_damage() -> Iterator[None]:
    """For reading what may be anything, as a fuzzer does. Elsewhere, strict mode takes every file to be sound."""
    token = _is_damage_expected.set(True)
    try:
        yield
    finally:
        _is_damage_expected.reset(token)


def diagnose(error: BaseException) -> str:
    """The rest of a sentence that starts with the data's name. In strict mode, what no check raised is raised again."""
    if isinstance(error, MalformedError):
        return f"is damaged: {str(error)[:200]}"
    if os.environ.get(STRICT) and not _is_damage_expected.get():
        raise error
    detail = f"{error} is missing" if isinstance(error, KeyError) else f"{type(error).__name__}: {error}"
    return f"is damaged, or else jitscope is at fault ({detail[:200]}). If PyTorch loads the file, it is not damaged"


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Inside this block, decoded data may be taken apart as if it were well formed."""
    try:
        yield
    except MALFORMED as error:
        raise Error(f"{what} {diagnose(error)}") from error
    except MemoryError:
        raise Error(f"there is not enough memory to read {what}") from None


def expect(value: object, kind: type[T]) -> T:
    """`value`, which must be of this type. For use inside `reading`."""
    if not isinstance(value, kind):
        raise MalformedError(f"found {type(value).__name__} where {kind.__name__} belongs")
    return value


def size_text(count: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}".replace(".0 ", " ")
    return f"{count} bytes"
