"""Requests about the data of one tensor. Each `key` comes from a `TensorRow`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.view.inspector import statistics

if TYPE_CHECKING:
    from jitscope.view.protocol.session import Chunk, TensorDetails, TensorValues
    from jitscope.view.session.session import Session


def answer_tensor(session: Session, *, key: str, whole: bool = False) -> TensorDetails:
    """A large tensor is sampled, unless `whole` is set."""
    return statistics.describe(session.opened.tensor(key), None if whole else statistics.QUICK)


def answer_values(session: Session, *, key: str, row: int, column: int, rows: int, columns: int) -> TensorValues:
    return statistics.values(session.opened.tensor(key), row, column, rows, columns)


def answer_npy(session: Session, *, key: str, position: int) -> Chunk:
    opened = session.opened
    return opened.chunk(f"tensor {key}", lambda: opened.tensor(key).npy(), position)
