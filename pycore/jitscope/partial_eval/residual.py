"""The residual graph while it is being built: where nodes go, and the constants that they share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from jitscope.ir import types
from jitscope.ir.graph import Node, Value, constant
from jitscope.ir.values import type_of
from jitscope.operators.rules.size_arithmetic import total
from jitscope.partial_eval.domain.values import UNSET
from jitscope.sizes import UnknownValueError, substitute, symbols_in

if TYPE_CHECKING:
    from jitscope.ir.abstract import AbstractTensor, Size
    from jitscope.ir.graph import Call, Role
    from jitscope.ir.types import Type


class Cost(NamedTuple):
    """FLOPs spent in a module, or the reason (`gap`) why some could not be counted."""

    path: str
    flops: Size
    gap: str = ""


class ModuleCall(NamedTuple):
    """One run of a module's method. Each iteration of a counted loop has its own."""

    module: str
    method: str
    outputs: list[AbstractTensor]
    is_certain: bool
    """False under a branch that was not decided, or in a loop of unknown length."""


class Log:
    """What a stretch of code leaves behind. Each side of a branch and each pass over a loop has its own."""

    __slots__ = ("calls", "costs", "is_open", "merged_into", "nodes", "region")

    def __init__(self, region: int) -> None:
        self.region = region
        """When the innermost undecided branch or kept loop began."""
        self.nodes: list[Node] = []
        self.costs: list[Cost] = []
        self.calls: list[ModuleCall] = []
        self.is_open = True
        self.merged_into: Log | None = None

    def merge(self, other: Log) -> None:
        """Takes over what turned out to be straight-line code."""
        self.nodes += other.nodes
        self.costs += other.costs
        self.calls += other.calls
        other.merged_into = self

    @property
    def is_in_scope(self) -> bool:
        """Whether the code now running can use the values that were defined here."""
        log = self
        while log.merged_into is not None:
            log = log.merged_into
        return log.is_open

    @property
    def flops(self) -> Size:
        return None if any([cost.gap for cost in self.costs]) else self.counted_flops

    @property
    def counted_flops(self) -> Size:
        return total(*[cost.flops for cost in self.costs])

    @property
    def magnitude(self) -> int:
        """For ordering costs, with each symbolic size at a middling value."""
        flops = self.counted_flops
        with suppress(UnknownValueError):
            flops = substitute(
                flops, {each.name: max(each.lower or 0, min(each.upper or 64, 64)) for each in symbols_in(flops)}
            )
        return flops if isinstance(flops, int) else 0

    def uncertain_calls(self) -> list[ModuleCall]:
        return [call._replace(is_certain=False) for call in self.calls]


class Residual:
    def __init__(self, call: Call) -> None:
        self.call = call
        """The call that new nodes lie in."""
        self.prologue = Log(0)
        """Constants and reads of saved values, which are in scope everywhere."""
        self.log = Log(0)
        self._open = [self.log]
        self._constants: dict[object, Value] = {}

    @contextmanager
    def within(self, log: Log) -> Iterator[Log]:
        """New nodes go to this log, which is closed afterwards."""
        self._open.append(log)
        self.log = log
        try:
            yield log
        finally:
            self._open.pop().is_open = False
            self.log = self._open[-1]

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        log, self.log = self.log, self.prologue
        try:
            yield
        finally:
            self.log = log

    def home(self, born: int) -> Log:
        """The innermost log that encloses the whole life of what was born at this time."""
        return next(log for log in reversed(self._open) if log.region <= born)

    def copy(self, template: Node, inputs: list[Value], role: Role = "operator") -> Node:
        """Appends a node that stands for one of the code. It has no outputs or blocks yet."""
        node = Node(template.kind, inputs, template.span)
        if template.attributes:
            node.attributes = template.attributes.copy()
        node.schema, node.is_unknown, node.template = template.schema, template.is_unknown, template
        node.call, node.role = self.call, role
        self.log.nodes.append(node)
        return node

    def synthesize(self, kind: str, inputs: list[Value], log: Log | None = None) -> Node:
        """Appends a node that packs, unpacks or casts, and that no statement of the code made."""
        node = Node(kind, inputs)
        node.role = "bookkeeping"
        if log is None or log is self.log:
            node.call = None if self.log is self.prologue else self.call
        (log or self.log).nodes.append(node)
        return node

    def constant(self, value: object) -> Value:
        key = (
            value if type(value) is int else (type(value), repr(value) if isinstance(value, float | complex) else value)
        )
        found = self._constants.get(key)
        if found is None:
            if value is UNSET:
                found = self.synthesize("prim::Uninitialized", [], self.prologue).add_output(types.UNKNOWN)
            else:
                found = self.unpooled_constant(value, type_of(value))
            self._constants[key] = found
        return found

    def constant_ints(self, items: list[int]) -> Value:
        """For an operator that neither keeps nor changes the list."""
        key = (list, *items)
        found = self._constants.get(key)
        if found is None:
            found = self._constants[key] = self.unpooled_constant(list(items), types.INT_LIST)
        return found

    def unpooled_constant(self, value: object, type_: Type) -> Value:
        node = constant(value, type_)
        node.role = "bookkeeping"
        self.prologue.nodes.append(node)
        return node.outputs[0]

    def lack(self, gap: str) -> None:
        self.log.costs.append(Cost(self.call.path, 0, gap))


def awaited(type_: Type) -> Type:
    """A future is held as the value that it will have."""
    if "Future" not in type_.text and "Await" not in type_.text:
        return type_
    if type_.kind in ("Future", "Await"):
        return awaited(type_.args[0])
    return types.with_args(type_, tuple([awaited(arg) for arg in type_.args]))
