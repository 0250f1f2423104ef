"""The answers about a file, its drawings and its tensors."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from jitscope.view.protocol.graph import BoxId, GraphDocument
from jitscope.view.protocol.memory import MemoryUse


class Range(TypedDict):
    """Lines count as in the original file, and columns from 0."""

    line: int
    column: int
    endLine: int
    endColumn: int


class SourceText(TypedDict):
    key: str
    """Equal texts have equal keys."""
    name: str
    firstLine: int
    text: str


class Place(TypedDict):
    source: SourceText
    range: NotRequired[Range]
    """Absent where the whole text is meant."""


class Failure(TypedDict):
    kind: Literal["input", "compile", "internal"]
    """`input` is the file's fault, `compile` a function's, and `internal` ours."""
    message: str
    place: NotRequired[Place]
    """The code that does not compile, and where."""
    trace: NotRequired[str]
    """The traceback of an internal error."""


class Overview(TypedDict):
    name: str
    format: str
    entry: str | None
    """The function to draw first. A checkpoint has none."""
    isComparison: NotRequired[bool]


class OneModel(TypedDict):
    overview: Overview


class SeveralModels(TypedDict):
    members: list[str]


Opened: TypeAlias = OneModel | SeveralModels


class ViewKey(TypedDict):
    """One way of drawing one function. An empty input is one that is not known."""

    function: str
    exact: bool
    inputs: list[str] | None
    """Null takes the inputs that the file recorded."""
    sizes: NotRequired[dict[str, int]]
    """With null inputs, takes the inferred example instead, with these values for its named sizes."""


Language: TypeAlias = Literal["python", "saved", "ir"]


class CallSite(TypedDict):
    function: str
    file: str
    line: int
    code: str
    """The text of that line, or nothing if the file lacks it."""
    isLibrary: bool
    """Whether it lies inside PyTorch itself."""


class CallStep(CallSite):
    """One link of the chain of calls that leads to a box. The Python of a trace is its recorded stack."""

    python: NotRequired[Place]
    saved: NotRequired[Place]
    ir: NotRequired[Place]


class FunctionEntry(TypedDict):
    name: str
    label: str
    """Such as "ResNet.forward"."""
    section: Literal["model", "module", "function"]
    module: NotRequired[str]
    """The path of the first module that has this method."""


class Parameter(TypedDict):
    name: str
    type: str
    default: NotRequired[str]
    example: str
    """An input of the right kind."""
    text: str
    """The input that the drawing was made with."""


class Rejection(TypedDict):
    message: str
    parameter: NotRequired[int]


class Drawing(TypedDict):
    graph: GraphDocument
    signature: str
    parameters: list[Parameter]
    result: NotRequired[str]
    """What the function returns for these inputs."""
    rejection: NotRequired[Rejection]
    lacksInputs: NotRequired[bool]
    """Set if neither the user nor the file gave sizes, so that inferring them would add shapes."""
    """Why the inputs were not understood, or why the model would reject them."""
    failure: NotRequired[Failure]
    """Why the function, or one that it calls, does not compile."""


class Count(TypedDict):
    """A count, and whether something that belongs in it could not be counted."""

    value: int
    isPartial: bool


class ModuleRow(TypedDict):
    path: str
    name: str
    depth: int
    className: str
    parameters: int
    flops: int
    isIdle: bool
    """The function does not run it."""


class Costs(TypedDict):
    modules: list[ModuleRow]
    """Parents come first."""
    parameters: int
    bytes: int
    flops: Count
    flopsGaps: list[str]
    """What the FLOPs lack, a sentence each."""
    memory: NotRequired[MemoryUse]
    warnings: list[str]


class TensorRow(TypedDict):
    key: str
    """Names the tensor in a request."""
    name: str
    dtype: str
    shape: list[int]


class SearchEntry(TypedDict):
    type: Literal["operator", "module", "weight"]
    title: str
    detail: str
    path: str
    """The module that it is, or lies in."""
    kind: NotRequired[str]
    box: NotRequired[BoxId]


class Argument(TypedDict):
    name: str
    type: str
    value: str


Fact: TypeAlias = tuple[str, str]
"""A label and its text."""


class ModuleBox(TypedDict):
    id: BoxId
    isOwn: bool


class Details(TypedDict):
    """What the inspector shows of a box or a module."""

    title: str
    subtitle: str
    module: NotRequired[str]
    box: NotRequired[ModuleBox]
    """For a module: its box, or else the first box inside it."""
    schema: NotRequired[str]
    message: NotRequired[str]
    facts: list[Fact]
    inputs: list[Argument]
    outputs: list[Argument]
    tensors: list[TensorRow]
    attributes: list[Fact]


class Histogram(TypedDict):
    low: float
    high: float
    counts: list[int]


class TensorDetails(TypedDict):
    facts: list[Fact]
    histogram: NotRequired[Histogram]
    isSampled: NotRequired[bool]
    note: NotRequired[str]
    """Says so if the statistics come from a sample, or why there are none."""


class ValueRow(TypedDict):
    index: str
    values: list[str]


class TensorValues(TypedDict):
    """A window on a tensor, seen as rows as long as its last dimension."""

    rows: list[ValueRow]
    rowCount: int
    columnCount: int


class Chunk(TypedDict):
    """A piece of a download, in base64. `next` is the position to ask for next."""

    data: str
    next: int | None


class FileDetails(TypedDict):
    facts: list[Fact]
    extraFiles: list[str]
    warnings: list[str]


class Finding(TypedDict):
    name: str
    level: Literal["danger", "unknown", "expected"]
    reason: str


class Audit(TypedDict):
    summary: str
    findings: list[Finding]


class ContentRow(TypedDict):
    path: str
    name: str
    depth: int
    text: str
    """A plain value, or what kind of container this is."""
    bytes: int
    """Of all the tensors in it."""
    elements: NotRequired[int]
    tensor: NotRequired[TensorRow]
    fold: NotRequired[str]
    """Set if the rows directly below are equal blocks. It follows the name, with their numbers and count."""


class Advice(TypedDict):
    text: str
    code: str


class Contents(TypedDict):
    """What a file with no graph holds."""

    rows: list[ContentRow]
    tensors: int
    elements: int
    bytes: int
    advice: Advice
    """How to get a file that has a graph."""
    facts: NotRequired[list[Fact]]
    """Totals by role and by dtype, and what a `config.json` says."""
    note: NotRequired[str]
