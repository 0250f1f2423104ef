"""Requests about two models. While they are open, the requests about a drawing get their merged picture."""

from __future__ import annotations

import json
import os
from contextlib import chdir
from time import monotonic
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.diff.comparison import Comparison
from jitscope.readers.open import SeveralModelsError, load
from jitscope.view.comparing import sides
from jitscope.view.comparing.opened import OpenComparison

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.view.protocol.comparison import ChangeDetails, ComparisonSummary, TensorSides
    from jitscope.view.protocol.graph import BoxId
    from jitscope.view.protocol.session import Overview
    from jitscope.view.session.session import Session

_STEP_SECONDS: Final = 0.2


def answer_compare(session: Session, *, paths: list[str], names: list[str], members: list[str]) -> Overview:
    """Each list has the old model, then the new. An empty member is none."""
    session.close()
    old, new = [_load(*side) for side in zip(paths, names, members, strict=True)]
    session.open(OpenComparison(Comparison(old, new, reads_values=False), (names[0], names[1])))
    return session.opened.overview()


def answer_compare_more(session: Session) -> float:
    """Compares values for a moment. The answer is the share that is done, and 1 only at the end."""
    weights, end = _opened(session).comparison.weights, monotonic() + _STEP_SECONDS
    while weights.measure_next():
        if monotonic() > end:
            return weights.done / (weights.total + 1)
    return 1.0


def answer_comparison(session: Session) -> ComparisonSummary:
    return _opened(session).summary()


def answer_box_change(session: Session, *, id: BoxId) -> ChangeDetails:
    return _opened(session).of_box(id)


def answer_row_change(session: Session, *, path: str) -> ChangeDetails:
    opened = _opened(session)
    return sides.of_entry(opened.comparison, opened.row(path))


def answer_tensor_change(session: Session, *, path: str) -> TensorSides:
    return sides.of_tensor(_opened(session).row(path))


def answer_stored_comparison(session: Session) -> str:
    """As JSON, which the page only packs."""
    from jitscope.view.comparing.snapshot import snapshot

    return json.dumps(snapshot(_opened(session)), separators=(",", ":"), allow_nan=False)


def _opened(session: Session) -> OpenComparison:
    if not isinstance(session.opened, OpenComparison):
        raise Error("no two models are being compared")
    return session.opened


def _load(path: str, name: str, member: str) -> Model:
    try:
        # Messages then quote the file by its name, not by the place where the page mounted it.
        with chdir(os.path.dirname(path) or "."):
            return load(os.path.basename(path), member=member or None)
    except SeveralModelsError as error:
        raise Error(f"{name} holds several models. Open it by itself, choose one, and then press Compare.") from error
    except Error as error:
        raise Error(f"{name}: {error}") from error
