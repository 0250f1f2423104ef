"""How deep code may nest, and room on Python's stack for walking it."""

from __future__ import annotations

import sys
from _thread import allocate_lock

MAX_NESTING = 300
"""Of blocks and expressions together. A long `elif` ladder nests once for each step."""

_FRAMES = 15_000


class _DeepRecursion:
    """Lifts the recursion limit while any thread is inside, and then gives the program its own back."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._users = 0
        self._limit = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._limit, _FRAMES))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._limit)


_room = _DeepRecursion()


def deep_recursion() -> _DeepRecursion:
    """For recursion through plain Python calls only: those use none of the C stack."""
    return _room
