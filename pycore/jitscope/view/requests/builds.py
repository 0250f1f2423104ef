"""Requests that read Python source, which may define an `nn.Module` and come with its weights."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from jitscope.diagnostics import CompileError, Error
from jitscope.readers.choices import Offer
from jitscope.readers.open import load
from jitscope.readers.source import read_source
from jitscope.view.inspector.places import failure_json
from jitscope.view.session.opened import OpenModel

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.view.protocol.builds import Builds, ReadSource
    from jitscope.view.session.session import Session

_MOST_CANDIDATES = 200
_answers: WeakKeyDictionary[Session, ReadSource] = WeakKeyDictionary()


def answer_read_text(session: Session, *, text: str, build: str) -> ReadSource:
    """If it fails, what was open stays open."""

    def read(offer: Offer) -> Model:
        model = read_source(text, "source", build=build, offer=offer)
        if not model.functions:
            raise Error("there is no function here yet. Start one with def")
        for function in [model.entry] if model.root and model.entry else model.functions.values():
            _ = function.graph
        return model

    key = f"{build}\0{text}"
    return _answers[session] if key == session.text else _open(session, read, "Source", build, key)


def answer_read_files(session: Session, *, source: str, weights: str | None, name: str, build: str) -> ReadSource:
    session.close()
    # Messages and origins then quote the file by its name, not by the place where the page mounted it.
    with contextlib.chdir(os.path.dirname(source)):
        return _open(
            session,
            lambda offer: load(os.path.basename(source), build=build, weights=weights, offer=offer),
            name,
            build,
            None,
        )


def _open(session: Session, read: Callable[[Offer], Model], name: str, build: str, key: str | None) -> ReadSource:
    offer = Offer()
    try:
        model = read(offer)
    except Error as error:
        answer: ReadSource = {"failure": failure_json(error)}
        if offer.question:
            answer["failure"]["message"] = f"{offer.question}. Choose what to build, or type it, in the Build field."
        if isinstance(error, CompileError) and error.span and error.span.source.name == "build":
            answer["failure"] = {"kind": "input", "message": str(error)}
    else:
        session.open(OpenModel(model, name), key)
        answer = _answers[session] = {"overview": session.opened.overview()}
    if offer.candidates or offer.build:
        builds: Builds = {
            "build": offer.build or build,
            "candidates": [{"signature": c.signature, "build": c.build} for c in offer.candidates[:_MOST_CANDIDATES]],
            "weights": offer.weights,
        }
        answer["builds"] = builds
    return answer
