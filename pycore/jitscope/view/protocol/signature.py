"""How to call a function, as the Overview shows it."""

from typing import NotRequired, TypedDict


class NamedSize(TypedDict):
    name: str
    value: int


class OtherForm(TypedDict):
    line: str
    example: list[str]


class SignatureDetails(TypedDict):
    line: str
    """`x: float32[N, 3, H, W] → float32[N, 1000]`, or the declared types if no inputs were found."""
    sizes: list[NamedSize]
    """With the values that the view is drawn for."""
    broken: list[str]
    """The requirements that those values do not meet."""
    flops: str
    """The leading terms of their formula."""
    because: list[str]
    state: list[str]
    others: list[OtherForm]
    assumed: list[str]
    gaveUp: str
    python: str
    triton: NotRequired[str]


class CostPoint(TypedDict):
    size: int
    flops: NotRequired[float]
    bytes: NotRequired[float]
    """The peak of live activations."""
    isLowerBound: NotRequired[bool]
    """Whether that peak leaves out tensors whose sizes are not known."""
