"""What `jitscope check` finds, as its panel shows it."""

from typing import NotRequired, TypedDict


class HazardPlace(TypedDict):
    label: str
    """The module, the tensor or the operator."""
    line: str
    """`net.py:14`, or empty if the file does not record it."""
    text: str
    module: str
    tensor: str
    function: NotRequired[str]
    """The function whose picture has a box for it. `hazardBox` finds that box."""


class Hazard(TypedDict):
    code: str
    message: str
    advice: str
    places: list[HazardPlace]
    unlisted: int
    """How many more places there are."""


class Hazards(TypedDict):
    hazards: list[Hazard]
    skipped: list[str]
    bytesRead: int
    bytesToRead: int
    """Of the weights that can hold NaN."""
    isFinished: bool
