"""Progress on standard error, for work that takes more than a second in a terminal."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

_PATIENCE: Final = 1.0
_INTERVAL: Final = 0.2
_BAR: Final = 24


class _Line:
    """One line that is drawn over and over. It shows the innermost task."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.tasks: list[tuple[str, float | None]] = []
        self.is_shown = False

    def draw(self, seconds: float) -> None:
        with self.lock:
            if not self.tasks:
                return
            label, share = self.tasks[-1]
            bar = "" if share is None else f" [{'#' * int(share * _BAR):.<{_BAR}}] {share:4.0%}"
            text = f"{label}{bar} {seconds:.0f} s"[: shutil.get_terminal_size().columns - 1]
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
            self.is_shown = True

    def erase(self) -> None:
        with self.lock:
            if self.is_shown:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
                self.is_shown = False


_line: Final = _Line()


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives `report(done, total)`, which turns the count of seconds into a bar."""
    position, ended, start = len(_line.tasks), threading.Event(), time.monotonic()

    def report(done: int, total: int) -> None:
        _line.tasks[position] = (label, min(1.0, done / total) if total else None)

    def keep_drawing() -> None:
        while not ended.wait(_INTERVAL if _line.is_shown else _PATIENCE):
            _line.draw(time.monotonic() - start)

    _line.tasks.append((label, None))
    if position == 0 and sys.stderr is not None and sys.stderr.isatty():
        threading.Thread(target=keep_drawing, daemon=True).start()
    try:
        yield report
    finally:
        with _line.lock:
            ended.set()
            _line.tasks.pop()
            _line.erase()


@contextmanager
def cleared() -> Iterator[None]:
    """For writing to the terminal while a task is under way."""
    with _line.lock:
        _line.erase()
        yield
