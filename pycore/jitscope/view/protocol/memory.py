"""The live activations of a drawing."""

from typing import NotRequired, TypedDict


class LargestTensor(TypedDict):
    bytes: int
    tensor: str
    maker: str
    """`conv2d in layer1.0`, or `the caller`."""
    module: str


class MemoryUse(TypedDict):
    peak: int
    peakModule: str
    inputBytes: int
    largest: NotRequired[LargestTensor]
    gaps: list[str]
    """What the peak lacks, beside `leftOut`."""
    leftOut: str
