"""The answers about two models that are being compared."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from jitscope.view.protocol.graph import BoxId
from jitscope.view.protocol.session import ContentRow, Fact

Status: TypeAlias = Literal["added", "removed", "changed", "renamed"]

Sides: TypeAlias = tuple[str, str, str]
"""A label, then the text of the old and of the new. A side that has none is empty."""


class ChangeRow(ContentRow):
    """A module, a tensor or a value of either model. Its `path` is its name, after "-" if only the old has it."""

    status: NotRequired[Status]
    counts: NotRequired[str]
    """Of the changes inside: "+1 ~3"."""
    moved: NotRequired[float]
    """The relative difference of the weights that changed in it."""


class Stop(TypedDict):
    """One change that the keys step to."""

    status: Status
    name: str
    text: str
    path: str
    """That of its `ChangeRow`."""
    box: NotRequired[BoxId]


class ComparisonSummary(TypedDict):
    names: tuple[str, str]
    facts: list[Fact]
    verdict: str
    renamings: list[str]
    warnings: list[str]
    rows: list[ChangeRow]
    stops: list[Stop]


class EditLine(TypedDict):
    status: Status
    text: str


class TensorChange(TypedDict):
    path: str
    name: str
    status: NotRequired[Status]
    text: str


class ChangeDetails(TypedDict):
    """Both sides of a box or of a row."""

    title: str
    status: NotRequired[Status]
    edits: list[EditLine]
    sides: list[Sides]
    tensors: list[TensorChange]
    note: NotRequired[str]


class Histograms(TypedDict):
    """Over the same bins. A side that lacks the tensor has no counts."""

    low: float
    high: float
    old: list[int]
    new: list[int]


class TensorSides(TypedDict):
    facts: list[Fact]
    sides: list[Sides]
    histograms: NotRequired[Histograms]
    note: NotRequired[str]


class StoredComparison(TypedDict):
    """What an exported page holds of a comparison, beside its merged picture."""

    version: Literal[1]
    summary: ComparisonSummary
    boxes: dict[BoxId, ChangeDetails]
    rows: dict[str, ChangeDetails]
    tensors: dict[str, TensorSides]
