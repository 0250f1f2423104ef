"""How deep code may nest, and room on Python's stack for walking it."""

from __future__ import annotations

import gc
import sys
from _thread import allocate_lock

MAX_NESTING = 300
"""Of blocks and expressions together. A long `elif` ladder nests once for each step."""

_FRAMES = 15_000


class _DeepRecursion:
    """Lifts the recursion limit while any thread is inside, and then gives the program its own back.

    It rests the cycle collector too. Nearly all that a walk allocates is part of its result, so collecting would
    only double its time.
    """

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._users = 0
        self._limit = 0
        self._was_collecting = False

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._limit, _FRAMES))
                self._was_collecting = gc.isenabled()
                gc.disable()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._limit)
                if self._was_collecting:
                    gc.enable()


_room = _DeepRecursion()


def deep_recursion() -> _DeepRecursion:
    """For recursion through plain Python calls only: those use none of the C stack."""
    return _room
