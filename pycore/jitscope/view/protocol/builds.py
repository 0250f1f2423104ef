"""What the page knows of a source file that defines an `nn.Module`."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from jitscope.view.protocol.session import Failure, Overview


class BuildCandidate(TypedDict):
    signature: str
    build: str
    """It has `...` for each argument that must be filled in."""


class Builds(TypedDict):
    build: str
    """The expression that was built. Empty if none was, as for a pickled module."""
    candidates: list[BuildCandidate]
    weights: list[str]
    """What joining a checkpoint found: first the count, then each kind of fault."""


class ReadSource(TypedDict):
    """Either `overview` or `failure`. The candidates come with both, as choosing one may be the cure."""

    overview: NotRequired[Overview]
    failure: NotRequired[Failure]
    builds: NotRequired[Builds]
    """Absent for TorchScript."""
