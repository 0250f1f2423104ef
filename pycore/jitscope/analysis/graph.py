"""The simplified graph: what a function does once everything that can be decided has been.

It is a tree of steps in running order. Wires cross the borders of calls, branches and loops freely on the way
in. On the way out they cross calls and forks freely, but leave an `If` or a `Loop` only as its `outputs`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from jitscope.analysis.operands import Argument, Operand, Wire

if TYPE_CHECKING:
    from jitscope.diagnostics import Span
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Node
    from jitscope.model.modules import ModuleInfo


class Activation:
    """One run of a function, linked to the call that started it."""

    __slots__ = ("call", "caller", "function", "path")

    def __init__(self, function: Function, path: str, call: Node | None, caller: Activation | None) -> None:
        self.function = function
        self.path = path
        """The dotted path of the module that is running. The root's is empty."""
        self.call = call
        self.caller = caller

    def span_of(self, node: Node | None) -> Span | None:
        return None if node is None or node.span is None else self.function.own_span(node.span)


class Site(NamedTuple):
    """A place in a function. `span.origin()` leads on to the user's own Python."""

    function: Function
    span: Span | None


class Step:
    """`node` belongs to the `shared_graph` of `function`. It is None for a hook of the root module."""

    __slots__ = ("activation", "flops", "node", "outputs")

    def __init__(self, node: Node | None, activation: Activation) -> None:
        self.node = node
        self.activation = activation
        self.outputs: list[Wire] = []
        """The wires that this step makes. A `Call` makes none: the steps inside it do."""
        self.flops: int | None = 0
        """All that is inside included; None if unknown. In the body of a loop, those of one iteration."""

    @property
    def function(self) -> Function:
        return self.activation.function

    @property
    def path(self) -> str:
        return self.activation.path

    @property
    def span(self) -> Span | None:
        return self.activation.span_of(self.node)

    def chain(self) -> list[Site]:
        """This step's own place, then each call that led to it, up to the function that was evaluated."""
        sites = [Site(self.function, self.span)]
        inner = self.activation
        while inner.caller is not None:
            sites.append(Site(inner.caller.function, inner.caller.span_of(inner.call)))
            inner = inner.caller
        return sites

    def own_node(self) -> Node | None:
        """The node of `function.graph` that matches `node`. This may compile the function."""
        pairs = zip(_nodes(self.function, shared=True), _nodes(self.function, shared=False), strict=False)
        return next((own for shared, own in pairs if shared is self.node), None)

    def uses(self) -> Sequence[Operand]:
        """The operands that this step itself reads, without those of the steps inside it."""
        return ()

    def bodies(self) -> Sequence[list[Step]]:
        return ()


class Operator(Step):
    """An operator, a change to a list or a dict, a `prim::Print`, a `prim::RaiseException`, or an opaque call."""

    __slots__ = ("error", "has_effect", "kind", "operands")

    def __init__(self, node: Node, activation: Activation, kind: str, operands: list[Operand]) -> None:
        super().__init__(node, activation)
        self.kind = kind
        self.operands = operands
        self.has_effect = False
        """It changes something in place, so it stays even if nothing reads its outputs."""
        self.error = ""
        """Why it raises, if it always does."""

    @property
    def arguments(self) -> list[Argument]:
        """The operands under their names in the schema. Those with no name there have an empty one."""
        schema = self.node.schema if self.node is not None else None
        names = [argument.name for argument in schema.arguments] if schema else []
        return [Argument(names[i] if i < len(names) else "", operand) for i, operand in enumerate(self.operands)]

    def uses(self) -> Sequence[Operand]:
        return self.operands


class State(Step):
    """A write to an attribute of a saved module, or a read (`value` is None) of one that some method writes."""

    __slots__ = ("name", "value")

    def __init__(self, node: Node, activation: Activation, name: str, value: Operand | None) -> None:
        super().__init__(node, activation)
        self.name = name
        """Dotted, from the root module."""
        self.value = value

    def uses(self) -> Sequence[Operand]:
        return () if self.value is None else (self.value,)


class Call(Step):
    """A group of steps. It is never empty. `inputs` and `results` describe it; they are not edges."""

    __slots__ = ("callee", "inputs", "kind", "module", "results", "steps")

    def __init__(
        self, node: Node | None, activation: Activation, kind: str, callee: Function | None, module: ModuleInfo | None
    ) -> None:
        super().__init__(node, activation)
        self.kind = kind
        """`module` (any method of another module), `method` (of the same module or of an object), `function`,
        `hook` or `fork`. PyTorch's own functions and helper methods make no group."""
        self.callee = callee
        """None for a fork."""
        self.module = module
        """The module that is called or hooked."""
        self.inputs: list[Argument] = []
        self.results: list[AbstractTensor] = []
        """The tensors that it returns, flattened."""
        self.steps: list[Step] = []

    def bodies(self) -> Sequence[list[Step]]:
        return (self.steps,)


class Branch(NamedTuple):
    steps: list[Step]
    results: list[Operand]
    """One for each output of the `If`."""


class If(Step):
    """A branch that could not be decided."""

    __slots__ = ("condition", "otherwise", "taken", "then")

    def __init__(self, node: Node, activation: Activation, condition: Operand, then: Branch, otherwise: Branch) -> None:
        super().__init__(node, activation)
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        self.taken: bool | None = None
        """The side that the first call after loading takes, where only the module's changing state decides."""

    @property
    def text(self) -> str:
        """The condition as source text. This reads debug records."""
        from jitscope.analysis.headers import condition_text

        return condition_text(self.span, self.condition)

    def uses(self) -> Sequence[Operand]:
        return (self.condition, *self.then.results, *self.otherwise.results)

    def bodies(self) -> Sequence[list[Step]]:
        return (self.then.steps, self.otherwise.steps)


class Carried(NamedTuple):
    """A value that one iteration hands to the next. `inner` is its wire in the body, `output` after the loop."""

    initial: Operand
    inner: Wire
    following: Operand
    output: Wire


class Loop(Step):
    """Runs while `condition`, then `again`, is true, at most `limit` times. Shapes inside hold for every iteration."""

    __slots__ = ("again", "carried", "condition", "index", "limit", "steps", "trips")

    def __init__(self, node: Node, activation: Activation, limit: Operand, condition: Operand, index: Wire) -> None:
        super().__init__(node, activation)
        self.limit = limit
        self.condition = condition
        self.again = condition
        self.index = index
        self.carried: list[Carried] = []
        self.steps: list[Step] = []
        self.trips: int | None = None

    @property
    def text(self) -> str:
        """The header as source text: `for i in range(n)`. This reads debug records."""
        from jitscope.analysis.headers import loop_text

        return loop_text(self.span, self.limit, self.condition)

    def uses(self) -> Sequence[Operand]:
        carried = [operand for item in self.carried for operand in (item.initial, item.following)]
        return (self.limit, self.condition, self.again, *carried)

    def bodies(self) -> Sequence[list[Step]]:
        return (self.steps,)


class Guard(Step):
    """A check that can only raise or warn. It is in `SimplifiedGraph.guards`, never among the steps."""

    __slots__ = ("action", "condition", "fires_when", "message")

    def __init__(
        self, node: Node, activation: Activation, action: str, message: str, condition: Operand | None, fires_when: bool
    ) -> None:
        super().__init__(node, activation)
        self.action = action
        """`raise` or `warn`."""
        self.message = message
        self.condition = condition
        """None for a warning that is always given. Its wires may have left the graph."""
        self.fires_when = fires_when

    @property
    def text(self) -> str:
        """`raises if x.dim() != 4`. This reads debug records."""
        from jitscope.analysis.headers import guard_text

        return guard_text(self)


class ModuleCall(NamedTuple):
    """One run of a module's method. Each iteration of a counted loop has its own."""

    module: str
    method: str
    outputs: list[AbstractTensor]
    is_certain: bool
    """False under a branch that was not decided, or in a loop of unknown length."""


class Failure(NamedTuple):
    """Why the function cannot return: `layer1.0.conv1 expects 64 channels, got 32`."""

    message: str
    step: Step

    def __str__(self) -> str:
        """The message with its place and source line. This reads debug records."""
        from jitscope.analysis.headers import failure_text

        return failure_text(self)


class SimplifiedGraph:
    def __init__(self, function: Function, module: ModuleInfo | None) -> None:
        self.function = function
        self.module = module
        """The module whose method this is."""
        self.inputs: list[Argument] = []
        """One for each parameter but `self`: a wire, a constant that was given, or a pack of those."""
        self.input_source = "none"
        """`given`, `recorded` (by the trace or the export) or `none`."""
        self.steps: list[Step] = []
        self.result: Operand | None = None
        """None after a failure, or if evaluation stopped early."""
        self.output_tensors: list[AbstractTensor] = []
        self.symbolic: dict[AbstractTensor, tuple[int | str, ...]] = {}
        """The shapes that an exported program records with named sizes."""
        self.guards: list[Guard] = []
        self.calls: list[ModuleCall] = []
        """In the order in which they return."""
        self.flops = 0
        self.flops_by_module: dict[str, int] = {}
        """By dotted path, submodules included."""
        self.incomplete_modules: set[str] = set()
        """The paths whose FLOPs lack something."""
        self.flops_gaps: list[str] = []
        """What `flops` lacks, a sentence each. Empty if it is complete."""
        self.warnings: list[str] = []
        self.failure: Failure | None = None
        """If set, `steps` ends at the step that fails."""

    def walk(self) -> Iterator[Step]:
        """Every step in running order, each before the steps inside it."""
        pending = [iter(self.steps)]
        while pending:
            for step in pending[-1]:
                yield step
                if bodies := step.bodies():
                    pending.extend([iter(body) for body in reversed(bodies)])
                    break
            else:
                pending.pop()


def _nodes(function: Function, *, shared: bool) -> list[Node]:
    nodes = list((function.shared_graph if shared else function.graph).walk())
    for node in nodes:
        if "Subgraph" in node.attributes:
            nodes.extend(node.attributes["Subgraph"].walk())
    return nodes
