"""The loop over nodes, and the few steps that every handler is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

from jitscope.ir.abstract import UNKNOWN
from jitscope.partial_eval.binding import Binder
from jitscope.partial_eval.domain.facts import escape
from jitscope.partial_eval.domain.heap import Heap, StoppedError
from jitscope.partial_eval.domain.knowledge import Knowledge
from jitscope.partial_eval.domain.values import CONSTANT_TYPES, Slot
from jitscope.partial_eval.inlined import InlinedCalls
from jitscope.partial_eval.materialize import Materializer
from jitscope.partial_eval.residual import Log, Residual, awaited
from jitscope.partial_eval.saved import SavedState

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Call, Node, Role, Value
    from jitscope.model.model import Model
    from jitscope.sizes import Context

MOST_DEPTH: Final = 400
"""Calls, branches and loops inside one another."""

Env: TypeAlias = "dict[Value, Any]"
Handler: TypeAlias = Callable[["Evaluator", "Node", Env], None]


class RaisedError(Exception):
    """The code that is being evaluated raises, at a node of the residual graph."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message)
        self.message = message
        self.node = node


class Handlers(NamedTuple):
    by_kind: Mapping[str, Handler]
    default: Handler


class Read(NamedTuple):
    """The latest read of an attribute that can change."""

    state: object
    log: Log
    value: object


@dataclass(slots=True)
class Notes:
    """What an evaluation gathers beside its graph."""

    warnings: dict[str, None] = field(default_factory=dict)
    missing_rules: dict[str, None] = field(default_factory=dict)
    reads: dict[Slot, Read] = field(default_factory=dict)
    steered_loops: int = 0
    """How many times a loop was steered by a value that holds only in the first call."""


@dataclass(slots=True)
class Modes:
    """PyTorch's global switches."""

    is_grad_enabled: Slot = field(default_factory=lambda: Slot(True, is_value=True))
    has_asked_for_gradients: bool = False
    autocast: str | None = None
    """The dtype that the enclosing `torch.autocast` block lowers to."""
    outer_autocast: dict[object, str | None] = field(default_factory=dict)
    """What it was when each manager was entered."""


class Evaluator:
    def __init__(self, model: Model, call: Call, handlers: Handlers, sizes: Context, *, is_first_call: bool) -> None:
        self.handlers = handlers
        self.sizes = sizes
        self.heap = Heap()
        self.know = Knowledge(self.heap, sizes, is_first_call=is_first_call)
        self.residual = Residual(call)
        self.materialize = Materializer(self.heap, self.know, self.residual)
        self.bind = Binder(self.heap, self.know, self.residual)
        self.saved = SavedState(model, self)
        self.inlined = InlinedCalls(self)
        self.modes = Modes()
        self.notes = Notes()
        self._depth = 0

    def run(self, block: Block, env: Env) -> list[Any]:
        """Evaluates the nodes of a block whose inputs are already in `env`."""
        self.heap.spend(len(block.nodes) + 1)
        if self._depth >= MOST_DEPTH:
            raise StoppedError(f"calls and branches are nested more than {MOST_DEPTH} deep")
        (by_kind, default), inlined = self.handlers, self.inlined
        around = call = inlined.current
        autocast = self.modes.autocast
        self._depth += 1
        try:
            for node in block.nodes:
                kind = node.kind
                if kind == "prim::Constant" and type(value := node.attributes.get("value")) in CONSTANT_TYPES:
                    env[node.outputs[0]] = value
                    continue
                if node.call is not call:
                    call = inlined.move_to(node.call, env)
                (default if node.is_unknown else by_kind.get(kind, default))(self, node, env)
                if inlined.recorded_sizes is not None:
                    inlined.apply_shapes(node.outputs, env)
            if call is not around:
                inlined.move_to(around, env)
        except BaseException:
            inlined.unwind_to(around)
            self.modes.autocast = autocast
            raise
        finally:
            self._depth -= 1
        return [env[output] for output in block.outputs]

    def emit(self, node: Node, args: Sequence[object], role: Role = "operator") -> Node:
        """Leaves a node for the real run."""
        operand = self.materialize.operand
        return self.residual.copy(node, [operand(arg) for arg in args], role)

    def output(self, residual: Node, declared: Value, fact: object = UNKNOWN) -> Any:
        """Gives a residual node one more output."""
        return self.bind.value(fact, residual.add_output(awaited(declared.type), declared.name))

    def compute(self, node: Node, args: Sequence[object]) -> Value:
        """Leaves a pure node whose one result holds no tensor."""
        declared = node.outputs[0]
        inputs = [self.materialize.read_only(arg) for arg in args]
        return self.residual.copy(node, inputs, "bookkeeping").add_output(awaited(declared.type), declared.name)

    def opaque(self, node: Node, args: Sequence[object], env: Env, gap: str) -> None:
        """Stands for code that cannot be followed, and so may keep or change whatever it is given."""
        residual = self.emit(node, args, "effect")
        for arg in args:
            escape(self.know.fact(arg, is_stored=True))
        for output in node.outputs:
            env[output] = self.output(residual, output)
        residual.flops = None
        self.residual.lack(gap)

    def warn(self, message: str) -> None:
        self.notes.warnings[message] = None

    def reject(self, node: Node, args: Sequence[object], reason: str) -> RaisedError:
        """The error for an operator that cannot take its arguments. `reason` lacks only a subject."""
        return self.fail(node, args, f"{self.residual.call.path or node.kind} {reason}")

    def fail(self, node: Node, args: Sequence[object], message: str) -> RaisedError:
        residual = self.emit(node, args)
        residual.attributes["raises"] = message
        return RaisedError(message, residual)
