"""Requests about all the weights of a file, its folder, and its plain values."""

from __future__ import annotations

import os
from binascii import b2a_base64
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from jitscope.formats.bytes.blobs import open_blob
from jitscope.formats.safetensors_writer import SafetensorsWriter
from jitscope.formats.shards import CONFIGS
from jitscope.model.weights import weights_writer
from jitscope.readers.sharded import companions
from jitscope.view.inspector.values import plot, whole_text

if TYPE_CHECKING:
    from jitscope.view.protocol.session import Chunk
    from jitscope.view.protocol.weights import Companions, WeightsFile, WholeValue
    from jitscope.view.session.opened import OpenModel
    from jitscope.view.session.session import Session

_CHUNK_BYTES: Final = 4 << 20
_PAGE_CHARACTERS: Final = 100_000


class _Download:
    """A stream that is read in order. Asking for an earlier place, as after a restart, starts it again."""

    def __init__(self, writer: SafetensorsWriter) -> None:
        self.writer = writer
        self._pieces: Iterator[bytes] = iter(writer)
        self._position = 0

    def read(self, position: int) -> bytes:
        if position < self._position:
            self._pieces, self._position = iter(self.writer), 0
        pieces, start, self._position = [], self._position, self.writer.size + 1  # Until this read has succeeded.
        for piece in self._pieces:
            pieces.append(piece[max(0, position - start) :])
            start += len(piece)
            if start >= position + _CHUNK_BYTES:
                break
        self._position = start
        return b"".join(pieces)


_downloads: WeakKeyDictionary[OpenModel, _Download] = WeakKeyDictionary()


def answer_companions(session: Session, *, path: str) -> Companions:
    name = os.path.basename(path)
    config = CONFIGS[1] if name.startswith("adapter_") else CONFIGS[0]
    return {"needed": companions(open_blob(path), name), "optional": [] if name.endswith("metadata") else [config]}


def answer_whole_value(session: Session, *, row: int, position: int) -> WholeValue:
    """`row` is a position in the rows of `contents`."""
    entry = session.opened.contents().entries.get(row)
    text = whole_text(entry) if entry else ""
    end = position + _PAGE_CHARACTERS
    answer: WholeValue = {"text": text[position:end], "length": len(text), "next": end if end < len(text) else None}
    drawn = plot(entry) if entry and position == 0 else None
    return {**answer, "plot": drawn} if drawn else answer


def answer_weights_file(session: Session) -> WeightsFile:
    """What `weights` will give."""
    writer = _download(session.opened).writer
    return {"tensors": writer.count, "bytes": writer.size, "notes": writer.summarize_notes()}


def answer_weights(session: Session, *, position: int) -> Chunk:
    """All the weights as safetensors."""
    download = _download(session.opened)
    data = download.read(position)
    end = position + len(data)
    return {"data": b2a_base64(data, newline=False).decode(), "next": end if end < download.writer.size else None}


def _download(opened: OpenModel) -> _Download:
    if opened not in _downloads:
        _downloads[opened] = _Download(weights_writer(opened.model))
    return _downloads[opened]
