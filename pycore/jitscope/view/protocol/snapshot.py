"""A model's answers, worked out ahead of time by `jitscope.view.session.snapshot`. Version 1 must open for ever."""

from typing import Literal, NotRequired, TypedDict

from jitscope.view.protocol.comparison import StoredComparison
from jitscope.view.protocol.graph import BoxId
from jitscope.view.protocol.session import (
    Audit,
    CallSite,
    Contents,
    Costs,
    Details,
    Drawing,
    FileDetails,
    FunctionEntry,
    Overview,
    Range,
    SearchEntry,
    SourceText,
    TensorDetails,
)
from jitscope.view.protocol.signature import SignatureDetails


class StoredPlace(TypedDict):
    source: str
    """A key of `Snapshot.sources`."""
    range: NotRequired[Range]


class StoredStep(CallSite):
    """A `CallStep` whose texts are stored apart, each once."""

    python: NotRequired[StoredPlace]
    saved: NotRequired[StoredPlace]
    ir: NotRequired[StoredPlace]


class StoredView(TypedDict):
    entry: FunctionEntry
    drawing: Drawing
    costs: Costs
    index: list[SearchEntry]
    boxes: dict[BoxId, Details]
    modules: dict[str, Details]
    signature: NotRequired[SignatureDetails]
    places: NotRequired[dict[BoxId, list[StoredStep]]]
    """Present only with `sources`."""


class Snapshot(TypedDict):
    format: Literal["jitscope-graph"]
    version: Literal[1]
    overview: Overview
    file: FileDetails
    audit: Audit
    views: list[StoredView]
    tensors: dict[str, TensorDetails]
    module: NotRequired[str]
    """The dotted path of a module that the first view opens on."""
    contents: NotRequired[Contents]
    comparison: NotRequired[StoredComparison]
    sources: NotRequired[dict[str, SourceText]]
