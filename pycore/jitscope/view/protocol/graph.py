"""The graph that the page draws, and that exports store.

A graph is a tree of groups. Each group is complete in itself: its boxes refer to its own list of
values by position, so it can be fetched, laid out and cached without its neighbours.
"""

from typing import Literal, NotRequired, TypeAlias, TypedDict

BoxId: TypeAlias = str
"""A path of names joined by "/", such as "layer1/0/conv1". The outermost group is "".

A box that opens has the same id as the group inside it, and each prefix of an id is a group around it.
"""

Role: TypeAlias = Literal[
    "input",
    "output",
    "operator",
    "module",
    "call",
    "if",
    "branch",
    "loop",
    "fork",
    "hook",
    "repeat",
    "piece",
    "fold",
    "error",
]
"""What a box stands for.

- input: an argument of the function, or a value that a loop hands to its body
- call: a call of a function or of a method
- branch: "then", "else" or one "elif"
- repeat: a run of equal blocks
- piece: a slice of a group that is too long to draw at once
- fold: a chain of views, a formula, bookkeeping, or dropout that does nothing; its name begins with "~"
- error: code that does not compile
"""

Category: TypeAlias = Literal[
    "layer",
    "attention",
    "activation",
    "normalization",
    "pooling",
    "arithmetic",
    "shape",
    "data",
    "state",
    "control",
    "unknown",
]
"""What decides an operator's colour."""


class Row(TypedDict):
    """A weight or a constant argument, written on the box that uses it."""

    name: str
    text: str
    tensor: NotRequired[str]
    """For a weight, its full dotted name. Constant tensors have an empty one."""


class Value(TypedDict):
    name: NotRequired[str]
    label: NotRequired[str]
    """What is written on its edge: a shape or a type."""
    isNamed: NotRequired[bool]
    """Its name belongs on its edge too: "query", or a variable of a formula."""


class Box(TypedDict):
    id: BoxId
    role: Role
    title: str
    subtitle: NotRequired[str]
    kind: NotRequired[str]
    """The IR's name for it: "aten::conv2d", "prim::If"."""
    category: NotRequired[Category]
    badge: NotRequired[str]
    """A short mark, such as a count of repeats or "in place"."""
    isQuiet: NotRequired[bool]
    """It computes no tensor, and should not draw the eye."""
    isOnEdge: NotRequired[bool]
    """While closed, it is only a dot on its edge."""
    rows: NotRequired[list[Row]]
    inputs: list[int]
    """Positions in the group's `values`. If the box opens, they match its group's `inputs` one for one."""
    outputs: list[int]
    """Likewise its group's `outputs`. The branches of an `if` all give the same values."""
    after: NotRequired[list[int]]
    """Earlier boxes of the group that must run first though no value says so, as when they write the same state."""
    holds: NotRequired[int]
    """Present if the box opens: the number of operators inside, or 0 if they are not counted yet."""
    parameters: NotRequired[int]
    flops: NotRequired[int]
    memory: NotRequired[int]
    """The most bytes of activations that are live while it runs."""
    change: NotRequired[Literal["none", "added", "removed", "changed", "inside"]]
    """Present in the merged picture of two models."""
    moved: NotRequired[float]
    """There, the relative difference of its weights that changed."""


class Group(TypedDict):
    id: BoxId
    boxes: list[Box]
    """Every box comes after those that feed it."""
    values: list[Value]
    inputs: list[int]
    """The values that come in from outside."""
    outputs: list[int]
    """The values that go out. -1 stands for one that this group does not give, as when a branch raises."""


class Resolved(TypedDict):
    id: BoxId
    isSame: bool
    """False if the box is gone, and this is the nearest one."""


class GraphDocument(TypedDict):
    version: Literal[1]
    title: str
    """What the outermost group is called: "ResNet.forward"."""
    groups: list[Group]
    """At least the outermost group and those in `open`. A stored document holds them all."""
    open: list[BoxId]
    """The groups that are open on the first screen."""
