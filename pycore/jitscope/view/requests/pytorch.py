"""Requests about the decompiled code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.view.session.decompilation import decompilation_of

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import BoxId
    from jitscope.view.protocol.pytorch import PyTorchCode
    from jitscope.view.protocol.session import Chunk, ViewKey
    from jitscope.view.session.session import Session


def answer_pytorch(session: Session) -> PyTorchCode:
    program = decompilation_of(session.opened).program
    return {"text": program.source, "warnings": program.warnings}


def answer_pytorch_line(session: Session, *, view: ViewKey, id: BoxId) -> int | None:
    """The line that stands for a box. The id "" gives the function itself."""
    drawn = session.opened.view(view)
    return decompilation_of(session.opened).line_of(drawn.picture, drawn.box(id))


def answer_pytorch_boxes(session: Session, *, view: ViewKey, line: int) -> list[BoxId]:
    return decompilation_of(session.opened).boxes_at(session.opened.view(view).picture, line)


def answer_pytorch_zip(session: Session, *, position: int) -> Chunk:
    """A piece of a zip file of the code and the weights."""
    return decompilation_of(session.opened).zip_chunk(position)
