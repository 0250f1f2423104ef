"""Runs a function on what is known, and writes down the steps that are left for the real run.

This file holds the state of an evaluation and the loop over nodes. The handlers for each family of nodes are
in `calls.py`, `branches.py`, `loops.py`, `collections.py` and `operators.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

from jitscope.analysis.facts import lose
from jitscope.analysis.graph import Activation, Call, Guard, ModuleCall, Operator, Step
from jitscope.analysis.heap import Heap, StoppedError
from jitscope.analysis.operands import Expression, Operand, Pack, Updated
from jitscope.analysis.state import SavedState
from jitscope.analysis.values import CONSTANT_TYPES, Slot
from jitscope.ir.abstract import UNKNOWN

if TYPE_CHECKING:
    from jitscope.analysis.recorded import Recording
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Block, Node, Value
    from jitscope.model.model import Model

MOST_DEPTH: Final = 400
"""Calls, branches and loops inside one another."""
_LARGEST_EXPRESSION: Final = 12

Env: TypeAlias = "dict[Value, Any]"
Handler: TypeAlias = Callable[["Evaluator", "Node", Env], None]


class RaisedError(Exception):
    """The code that is being evaluated raises."""

    def __init__(self, message: str, step: Step) -> None:
        super().__init__(message)
        self.message = message
        self.step = step


class Cost(NamedTuple):
    """FLOPs spent in a module, or the reason (`gap`) why some could not be counted."""

    path: str
    flops: int
    gap: str = ""


class Log:
    """What a stretch of code leaves behind. Each side of a branch and each pass over a loop has its own."""

    __slots__ = ("calls", "costs", "guards", "is_open", "steps")

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.costs: list[Cost] = []
        self.calls: list[ModuleCall] = []
        self.guards: list[Guard] = []
        self.is_open = True
        """Whether the code now running can use the wires that were made here."""

    def extend(self, other: Log) -> None:
        self.steps += other.steps
        self.costs += other.costs
        self.calls += other.calls
        self.guards += other.guards

    @property
    def flops(self) -> int | None:
        return None if any([cost.gap for cost in self.costs]) else self.counted_flops

    @property
    def counted_flops(self) -> int:
        return sum([cost.flops for cost in self.costs])

    def uncertain_calls(self) -> list[ModuleCall]:
        return [call._replace(is_certain=False) for call in self.calls]


class Evaluator(Heap):
    def __init__(self, model: Model, function: Function, handlers: Mapping[str, Handler], default: Handler) -> None:
        super().__init__()
        self.handlers = handlers
        self.default = default
        self.saved = SavedState(model, self)
        self.log = Log()
        self.activation = Activation(function, "", None, None)
        self.depth = 0
        self.warnings: dict[str, None] = {}
        self.missing_rules: dict[str, None] = {}
        self.returned: dict[Call, Operand] = {}
        """What each module returned. It stays in the graph even if the caller ignores it."""
        self.reads: dict[Slot, tuple[object, Log, object]] = {}
        """The latest read of each attribute that can change: in which state, where, and what it gave."""
        self.recording: Recording | None = None
        self.is_grad_enabled = Slot(True, True)
        self.is_later_call = False
        """In a branch that the first call does not take, where shapes that came from the state may be others."""
        self.has_asked_for_gradients = False
        self.state_decisions = 0
        """How many times a loop was steered by a value that holds only in the first call."""

    def run(self, block: Block, env: Env) -> list[Any]:
        """Evaluates the nodes of a block whose inputs are already in `env`."""
        self.spend(len(block.nodes) + 1)
        if self.depth >= MOST_DEPTH:
            raise StoppedError(f"calls and branches are nested more than {MOST_DEPTH} deep")
        handlers, default = self.handlers, self.default
        self.depth += 1
        try:
            if self.recording is not None:
                self.recording.run(self, block, env)
            else:
                for node in block.nodes:
                    kind = node.kind
                    if kind == "prim::Constant" and type(value := node.attributes.get("value")) in CONSTANT_TYPES:
                        env[node.outputs[0]] = value
                    elif node.is_unknown:
                        default(self, node, env)
                    else:
                        handlers.get(kind, default)(self, node, env)
        finally:
            self.depth -= 1
        return [env[output] for output in block.outputs]

    def emit(self, node: Node, args: list[Any], *, has_effect: bool = False) -> Operator:
        step = Operator(node, self.activation, node.kind, [self.operand(arg) for arg in args])
        step.has_effect = has_effect
        self.log.steps.append(step)
        return step

    def output(self, step: Step, declared: Value, fact: object = UNKNOWN) -> Any:
        """Gives a step one more output."""
        wire = self.wire(declared.name, declared.type)
        step.outputs.append(wire)
        return self.value(fact, declared.type, wire)

    def source(self, node: Node, args: list[Any]) -> Operand:
        """Where the one result of a pure node comes from: a formula, or a step if that would grow long."""
        operands = [self.operand(arg) for arg in args]
        expression = formula(node.kind, node, operands)
        if expression is not None:
            return expression
        step = Operator(node, self.activation, node.kind, operands)
        step.outputs.append(self.wire(node.outputs[0].name, node.outputs[0].type))
        self.log.steps.append(step)
        return step.outputs[0]

    def opaque(self, node: Node, args: list[Any], env: Env, gap: str) -> Operator:
        """Stands for code that cannot be followed, and so may keep or change whatever it is given."""
        step = self.emit(node, args, has_effect=True)
        for arg in args:
            lose(self.fact(arg, is_stored=True))
        for output in node.outputs:
            env[output] = self.output(step, output)
        step.flops = None
        self.lack(gap)
        return step

    def lack(self, gap: str) -> None:
        self.log.costs.append(Cost(self.activation.path, 0, gap))

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def reject(self, node: Node, args: list[Any], reason: str) -> RaisedError:
        """The error for an operator that cannot take its arguments. `reason` lacks only a subject."""
        return self.fail(node, args, f"{self.activation.path or node.kind} {reason}")

    def fail(self, node: Node, args: list[Any], message: str) -> RaisedError:
        step = self.emit(node, args)
        step.error = message
        return RaisedError(message, step)


def formula(kind: str, node: Node | None, operands: list[Operand]) -> Expression | None:
    """The operation as an expression, unless that would be too long to read."""
    size = 1
    pending = list(operands)
    while pending and size <= _LARGEST_EXPRESSION:
        operand = pending.pop()
        if isinstance(operand, Expression):
            size += operand.size
        elif isinstance(operand, Pack):
            size += 1
            pending.extend(operand.items)
        elif isinstance(operand, Updated):
            pending.append(operand.original)
    return Expression(kind, node, operands, size) if size <= _LARGEST_EXPRESSION else None
