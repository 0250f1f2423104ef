"""Random access to deflated data, in little memory."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob

if TYPE_CHECKING:
    from collections.abc import Callable

RAW, GZIP = -15, 31
_PAGE = 1 << 20
_CACHED_PAGES = 8
_PAGES_PER_MARK = 4
_INPUT = 1 << 15


class _Cursor:
    """A place in a compressed stream from which inflating can go on."""

    __slots__ = ("page", "position", "state")

    def __init__(self, state: zlib._Decompress, position: int, page: int) -> None:
        self.state = state
        self.position = position
        self.page = page

    def copy(self) -> _Cursor:
        return _Cursor(self.state.copy(), self.position, self.page)


class Inflated(Blob):
    """Keeps a few pages, and a copy of the inflater every few pages so that going back is cheap."""

    __slots__ = ("_cursor", "_marks", "_name", "_packed", "_pages", "_window")

    def __init__(self, packed: Blob, size: int, name: str, window: int = RAW) -> None:
        self.size = size
        self._packed = packed
        self._name = name
        self._window = window
        self._pages: dict[int, bytes] = {}
        self._cursor = _Cursor(zlib.decompressobj(window), 0, 0)
        self._marks = [self._cursor.copy()]

    def measure(self, spend: Callable[[int], None]) -> None:
        """Finds `size` by inflating everything once: gzip records it only modulo 4 GiB."""
        self.size = 0
        while True:
            count = len(self._page(self.size // _PAGE))
            spend(count)
            self.size += count
            if count < _PAGE:
                return

    def _read(self, offset: int, count: int) -> bytes:
        pieces = []
        while count:
            index, start = divmod(offset, _PAGE)
            piece = self._page(index)[start : start + count]
            if not piece:
                raise Error(f"{self._name} is damaged: it holds less than its stated size")
            pieces.append(piece)
            offset += len(piece)
            count -= len(piece)
        return b"".join(pieces)

    def _page(self, index: int) -> bytes:
        page = self._pages.get(index)
        if page is not None:
            return page
        mark = self._marks[min(index // _PAGES_PER_MARK, len(self._marks) - 1)]
        # Taken out while in use: after an error the cursor stands in the middle of a page.
        cursor, self._cursor = self._cursor, self._marks[0].copy()
        if not mark.page <= cursor.page <= index:
            cursor = mark.copy()
        while True:
            page = self._next_page(cursor)
            if cursor.page > index or len(page) < _PAGE:
                break
            self._keep_mark(cursor)
        if cursor.page <= index:
            return b""
        self._keep_mark(cursor)
        self._cursor = cursor
        if len(self._pages) >= _CACHED_PAGES:
            del self._pages[next(iter(self._pages))]
        self._pages[index] = page
        return page

    def _keep_mark(self, cursor: _Cursor) -> None:
        if cursor.page == len(self._marks) * _PAGES_PER_MARK and not cursor.state.eof:
            self._marks.append(cursor.copy())

    def _next_page(self, cursor: _Cursor) -> bytes:
        pieces, wanted = [], _PAGE
        while wanted:
            data = self._packed.read(cursor.position, min(_INPUT, self._packed.size - cursor.position))
            if cursor.state.eof:
                if self._window != GZIP or not data.startswith(b"\x1f\x8b"):
                    break
                cursor.state = zlib.decompressobj(GZIP)  # pigz and bgzip write several streams in a row.
            try:
                piece = cursor.state.decompress(data, wanted)
            except zlib.error as error:
                raise Error(f"{self._name} is damaged: it cannot be inflated ({error})") from error
            if not data and not piece and not cursor.state.eof:
                raise Error(f"{self._name} is truncated: its compressed data ends early")
            left = cursor.state.unused_data if cursor.state.eof else cursor.state.unconsumed_tail
            cursor.position += len(data) - len(left)
            pieces.append(piece)
            wanted -= len(piece)
        cursor.page += 1
        return b"".join(pieces)


def inflate_start(packed: bytes, count: int, name: str) -> bytes:
    try:
        return zlib.decompressobj(RAW).decompress(packed, count)
    except zlib.error as error:
        raise Error(f"{name} is damaged: it cannot be inflated ({error})") from error


def inflate(packed: bytes, size: int, name: str) -> bytes:
    """A small record, all at once."""
    data = inflate_start(packed, size + 1, name)
    if len(data) != size:
        raise Error(f"{name} is damaged: it does not inflate to its stated size")
    return data
