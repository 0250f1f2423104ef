"""Requests that open a file, or ask about the whole of it."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.readers.open import SeveralModelsError, load
from jitscope.readers.source import compile_source
from jitscope.view.session.opened import OpenModel

if TYPE_CHECKING:
    from jitscope.view.protocol.session import Audit, Chunk, Contents, FileDetails, FunctionEntry, Opened, Overview
    from jitscope.view.session.session import Session


def answer_open(session: Session, *, path: str, name: str, member: str | None = None) -> Opened:
    session.close()
    try:
        # Messages and origins then quote the file by its name, not by the place where the page mounted it.
        with contextlib.chdir(os.path.dirname(path) or "."):
            model = load(os.path.basename(path), member=member)
    except SeveralModelsError as several:
        return {"members": several.members}
    session.open(OpenModel(model, f"{name}: {member}" if member else name, _size(path)))
    return {"overview": session.opened.overview()}


def _size(path: str) -> int | None:
    return None if os.path.isdir(path) else os.path.getsize(path)


def answer_compile(session: Session, *, text: str) -> Overview:
    """Compiles every function of a text. If one fails, what was open stays open."""
    if text != session.text:
        model = compile_source(text, "source")
        for function in model.functions.values():
            _ = function.graph
        if not model.functions:
            raise Error("there is no function here yet. Start one with def")
        session.open(OpenModel(model, "Source"), text)
    return session.opened.overview()


def answer_file(session: Session) -> FileDetails:
    return session.opened.file()


def answer_audit(session: Session) -> Audit:
    return session.opened.audit()


def answer_extra_file(session: Session, *, name: str, position: int) -> Chunk:
    opened = session.opened
    return opened.chunk(f"file {name}", opened.model.extra_files[name], position)


def answer_contents(session: Session) -> Contents:
    return session.opened.contents().as_json()


def answer_functions(session: Session) -> list[FunctionEntry]:
    return session.opened.functions()


def answer_signatures(session: Session, *, names: list[str]) -> list[str]:
    return [session.opened.signature(name) for name in names]
