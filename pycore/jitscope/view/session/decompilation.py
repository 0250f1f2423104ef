"""The decompiled code of an open model: its links with the boxes, and its download."""

from __future__ import annotations

import io
import zipfile
from binascii import b2a_base64
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from jitscope.decompiler.links import Links
from jitscope.decompiler.output import files_of
from jitscope.decompiler.program import Program, write_program

if TYPE_CHECKING:
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.picture import Picture
    from jitscope.view.protocol.session import Chunk
    from jitscope.view.session.opened import OpenModel

_CHUNK_BYTES: Final = 4 << 20
_made: WeakKeyDictionary[OpenModel, Decompilation] = WeakKeyDictionary()


def decompilation_of(opened: OpenModel) -> Decompilation:
    if opened not in _made:
        _made[opened] = Decompilation(write_program(opened.model))
    return _made[opened]


class Decompilation:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._pieces: Iterator[bytes] = iter(())
        self._position = -1

    @cached_property
    def _links(self) -> Links:
        return Links(self.program)

    def line_of(self, picture: Picture, box: Box) -> int | None:
        """A box that has no line of its own has that of the nearest module or call around it."""
        while box.id:
            line = self._own_line(picture, box)
            if line is not None:
                return line
            box = picture.around(box)
        return self._links.of_path.get(box.path)

    def _own_line(self, picture: Picture, box: Box) -> int | None:
        links = self._links
        node = box.call.site if box.call is not None else box.node and (box.node.template or box.node)
        is_recorded = box.call is not None and box.call.function.has_recorded_shapes
        line = links.of_node.get(node) if node and not is_recorded else None
        if line is None and box.node is not None and box.node.call is not None and box.node.call.site is not None:
            line = links.of_node.get(box.node.call.site)  # The one operator of a standard layer stands for its call.
        return line or (links.of_path.get(box.path) if _is_module(picture, box) else None)

    def boxes_at(self, picture: Picture, line: int) -> list[str]:
        """The outermost ones."""
        paths = self._links.paths_at.get(line, set())
        found: list[str] = []
        for box in picture.walk():
            is_inside = bool(found) and box.id.startswith(f"{found[-1]}/")
            if not is_inside and (
                (box.path in paths and _is_module(picture, box)) or self._own_line(picture, box) == line
            ):
                found.append(box.id)
        return found

    def zip_chunk(self, position: int) -> Chunk:
        """The zip is made as it is asked for, so that the weights are never in memory as a whole."""
        if position != self._position:
            self._pieces, self._position = _zipped(self.program), 0
        data = bytearray()
        for piece in self._pieces:
            data += piece[max(0, position - self._position) :]
            self._position += len(piece)
            if len(data) >= _CHUNK_BYTES:
                return {"data": b2a_base64(data, newline=False).decode(), "next": self._position}
        self._position = -1
        return {"data": b2a_base64(data, newline=False).decode(), "next": None}


def _is_module(picture: Picture, box: Box) -> bool:
    """A layer of one operator is drawn as that operator."""
    return box.role == "module" or (box.role == "operator" and box.path != picture.around(box).path)


class _Pipe(io.RawIOBase):
    """It cannot seek, so `zipfile` writes each size after the data."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.pieces.append(bytes(data))
        return len(data)


def _zipped(program: Program) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, pieces in files_of(program).items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield from pipe.pieces
                    pipe.pieces.clear()
    yield from pipe.pieces
