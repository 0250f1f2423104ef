"""Runs of bytes that are read on demand: a file, a part of another run, or bytes in memory."""

from __future__ import annotations

import io
import os
import sys
import weakref
from _thread import allocate_lock
from typing import IO

from jitscope.diagnostics import Error
from jitscope.formats.guard import size_text

_PAGE = 1 << 16
_CACHED_PAGES = 128


class Blob:
    """`size` bytes."""

    __slots__ = ("size",)
    size: int

    def read(self, offset: int, count: int) -> bytes:
        """Exactly `count` bytes, or an error."""
        if offset < 0 or count < 0 or offset + count > self.size:
            raise Error("the file is truncated or damaged: it points past its own end")
        return self._read(offset, count) if count else b""

    def head(self, count: int) -> bytes:
        """The first bytes, or all of them if there are fewer."""
        return self.read(0, min(count, self.size))

    def check_size(self, what: str, limit: int) -> None:
        if self.size > limit:
            raise Error(f"{what} takes {size_text(self.size)}, more than the limit of {size_text(limit)}")

    def whole(self, what: str, limit: int) -> bytes:
        self.check_size(what, limit)
        return self.read(0, self.size)

    def _read(self, offset: int, count: int) -> bytes:
        raise NotImplementedError


class InMemory(Blob):
    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def _read(self, offset: int, count: int) -> bytes:
        return self._data[offset : offset + count]


class Part(Blob):
    __slots__ = ("_parent", "_start")

    def __init__(self, parent: Blob, start: int, size: int) -> None:
        if start < 0 or size < 0 or start + size > parent.size:
            raise Error(
                f"the file is truncated: it should hold at least {start + size:,} bytes, and holds {parent.size:,}"
            )
        self._parent = parent
        self._start = start
        self.size = size

    def _read(self, offset: int, count: int) -> bytes:
        return self._parent.read(self._start + offset, count)


class File(Blob):
    """A seekable file. Small reads share pages, because in a browser each read is a round trip."""

    __slots__ = ("__weakref__", "_file", "_lock", "_pages", "_stamp")

    def __init__(self, file: IO[bytes], *, is_ours: bool) -> None:
        self._file = file
        self._lock = allocate_lock()
        self._pages: dict[int, bytes] = {}
        file.seek(0, os.SEEK_END)
        self.size = file.tell()
        # A browser's file cannot change, and its time stamps need not stand still.
        self._stamp = self._read_stamp() if is_ours and sys.platform != "emscripten" else None
        if is_ours:
            weakref.finalize(self, file.close)

    def _read_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def _read(self, offset: int, count: int) -> bytes:
        with self._lock:
            if count > _PAGE:
                return self._fetch(offset, count)
            index, start = divmod(offset, _PAGE)
            data = self._page(index)[start : start + count]
            return data if len(data) == count else data + self._page(index + 1)[: count - len(data)]

    def _page(self, index: int) -> bytes:
        page = self._pages.get(index)
        if page is None:
            if len(self._pages) >= _CACHED_PAGES:
                del self._pages[next(iter(self._pages))]
            page = self._pages[index] = self._fetch(index * _PAGE, min(_PAGE, self.size - index * _PAGE))
        return page

    def _fetch(self, offset: int, count: int) -> bytes:
        try:
            if self._stamp is not None and self._stamp != self._read_stamp():
                raise Error("the file has changed since it was opened: open it again")
            self._file.seek(offset)
            data = self._file.read(count)
            while len(data) < count and (more := self._file.read(count - len(data))):
                data += more
        except (OSError, ValueError, EOFError) as error:
            raise Error(f"the file can no longer be read: {error}") from error
        if len(data) < count:
            raise Error("the file has become shorter since it was opened")
        return data


def open_blob(source: str | os.PathLike[str] | IO[bytes]) -> Blob:
    """The whole of a file, given by its path or open for binary reading."""
    is_path = isinstance(source, str | os.PathLike)
    try:
        if isinstance(source, str | os.PathLike):
            return _from_file(open(source, "rb"), is_ours=True)
        if isinstance(source, io.TextIOBase):
            raise Error("the file is open in text mode: open it with 'rb'")
        if isinstance(source, io.BytesIO):
            return InMemory(source.getvalue())
        twin = _reopen(source)
        return _from_file(twin or source, is_ours=twin is not None)
    except (OSError, ValueError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Error(f"cannot read {source if is_path else 'the file'}: {reason}") from error


def _from_file(file: IO[bytes], *, is_ours: bool) -> Blob:
    if hasattr(file, "seekable") and file.seekable():
        return File(file, is_ours=is_ours)
    try:
        return InMemory(file.read())
    finally:
        if is_ours:
            file.close()


def _reopen(file: IO[bytes]) -> IO[bytes] | None:
    """A handle of our own on the same file, so that lazy reads outlive the caller's `with` block."""
    raw = getattr(file, "raw", file)
    if not isinstance(raw, io.FileIO) or not isinstance(raw.name, str) or not raw.seekable():
        return None
    try:
        file.flush()
        return open(raw.name, "rb") if os.path.samestat(os.stat(raw.name), os.fstat(raw.fileno())) else None
    except OSError:
        return None
