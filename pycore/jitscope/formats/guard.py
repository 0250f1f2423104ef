"""Turns the ways in which malformed data fails into `Error`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from struct import error as struct_error
from typing import TypeVar

from jitscope.diagnostics import Error

T = TypeVar("T")

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct_error)
"""What code raises when decoded data lacks the structure that its format promises."""


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Inside this block, decoded data may be taken apart as if it were well formed."""
    try:
        yield
    except MALFORMED as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Error(f"{what} is damaged: {detail[:200]}") from error
    except MemoryError:
        raise Error(f"there is not enough memory to read {what}") from None


def expect(value: object, kind: type[T]) -> T:
    """`value`, which must be of this type. For use inside `reading`."""
    if not isinstance(value, kind):
        raise TypeError(f"found {type(value).__name__} where {kind.__name__} belongs")
    return value


def size_text(count: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}".replace(".0 ", " ")
    return f"{count} bytes"
