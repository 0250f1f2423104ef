"""Answers about folders of weights, and about the plain values of a checkpoint."""

from __future__ import annotations

from typing import NotRequired, TypedDict


class Companions(TypedDict):
    """The other files of a model, by their names from its folder."""

    needed: list[str]
    optional: list[str]


class Plot(TypedDict):
    """Numbers in their order. A long list is drawn by the lowest and highest number of each stretch."""

    count: int
    points: list[tuple[int, float]]
    """A position and its number."""
    skipped: int
    """How many are NaN or infinite."""


class WholeValue(TypedDict):
    text: str
    """From the position that was asked for."""
    length: int
    next: int | None
    plot: NotRequired[Plot]


class WeightsFile(TypedDict):
    tensors: int
    bytes: int
    notes: list[str]
    """How tensors that safetensors cannot hold are written."""
