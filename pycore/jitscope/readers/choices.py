"""What a source file offers to build. The page shows it whether or not the building succeeds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Candidate(NamedTuple):
    name: str
    signature: str
    """`Net(width, depth=2)`."""
    build: str
    """An expression that builds it: the file's own call, or else one that names what must be filled in."""
    needs_arguments: bool
    is_outermost: bool
    is_class: bool


@dataclass(slots=True)
class Offer:
    """The reader fills it in as it goes."""

    candidates: list[Candidate] = field(default_factory=list)
    build: str = ""
    question: str = ""
    """Why nothing could be built without being told what."""
    weights: list[str] = field(default_factory=list)
    """What joining a checkpoint found."""
