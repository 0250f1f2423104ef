"""Which tensors of a residual graph own memory, and from which step to which each is live.

A step is one node. Both sides of an `if` get steps, one after the other, and so does one iteration of a loop.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.analysis import strides as layouts
from jitscope.analysis.strides import Sizes
from jitscope.formats.tensors.tensor import Tensor, contiguous_strides
from jitscope.ir.abstract import AbstractTensor, Several
from jitscope.ir.graph import constant_value
from jitscope.nesting import deep_recursion

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Graph, Node, Value

_MAY_COPY_TO_RESHAPE: Final = ("aten::reshape", "aten::reshape_as", "aten::flatten", "aten::ravel")
_CONTIGUOUS_FORMAT, _PRESERVE_FORMAT = 0, 1


class Allocation:
    __slots__ = ("first", "last", "node", "tensor")

    def __init__(self, tensor: AbstractTensor, node: Node | None, step: int) -> None:
        self.tensor = tensor
        self.node = node
        """None for an input."""
        self.first = self.last = step


class _View(NamedTuple):
    allocations: tuple[Allocation, ...]
    """Empty for a weight, and several if branches choose among them."""
    shape: Sizes | None = None
    strides: Sizes | None = None


class Lifetimes:
    def __init__(self, graph: Graph, sizes_of: Callable[[AbstractTensor], Sizes | None]) -> None:
        self.steps: list[Node | None] = [None]
        """The first step is the call itself."""
        self.allocations: list[Allocation] = []
        self._sizes_of = sizes_of
        self._held: dict[Value, list[_View]] = {}
        """The tensors in a value, with containers flattened."""
        self._kept: list[Value] = [*graph.inputs, *graph.outputs]
        for value in graph.inputs:
            self._held[value] = [] if value.saved else [self._allocate(tensor, None) for tensor in _tensors(value)]
        with deep_recursion():
            self._run(graph)
        self._use(self._kept)

    def _use(self, values: list[Value]) -> None:
        step = len(self.steps) - 1
        for value in values:
            for view in self._held.get(value, ()):
                for allocation in view.allocations:
                    allocation.last = step

    def _allocate(self, tensor: AbstractTensor, node: Node | None, like: _View | None = None) -> _View:
        allocation = Allocation(tensor, node, len(self.steps) - 1)
        self.allocations.append(allocation)
        shape = self._sizes_of(tensor)
        if shape is None or node is None or like is None:
            return _View((allocation,), shape, shape and contiguous_strides(shape))
        strides = _asked_layout(node, shape) or layouts.of_result(node, like.shape, like.strides, shape)
        return _View((allocation,), shape, strides)

    def _run(self, block: Block) -> None:
        for node in block.nodes:
            if node.blocks:
                self._run_control(node)
            elif node.outputs and (saved := node.outputs[0].saved) is not None:
                tensor = saved.value
                if isinstance(tensor, Tensor):
                    self._held[node.outputs[0]] = [_View((), tensor.shape, tensor.strides)]
            elif node.kind != "prim::Constant":
                self.steps.append(node)
                self._use(node.inputs)
                self._run_node(node)

    def _run_node(self, node: Node) -> None:
        operands = [view for value in node.inputs for view in self._held.get(value, ())]
        takes_container = bool(node.inputs) and node.inputs[0].type.kind in ("List", "Dict", "Tuple", "Class")
        if node.kind == "prim::SetAttr":
            self._kept += node.inputs[1:]
        elif node.kind in ("prim::GetAttr", "prim::TensorLiteral"):
            self._held[node.outputs[0]] = operands
        elif (
            takes_container
            and (node.writes or node.kind == "aten::_set_item")
            and not node.kind.startswith("aten::_foreach")
        ):
            self._held.update(dict.fromkeys([node.inputs[0], *node.outputs], operands))
        elif _only_packs(node):
            for position, output in enumerate(node.outputs):
                self._held[output] = _picked(node, position, output, operands)
        else:
            for output in node.outputs:
                self._held[output] = [self._result(node, output, tensor, operands) for tensor in _tensors(output)]

    def _result(self, node: Node, output: Value, tensor: AbstractTensor, operands: list[_View]) -> _View:
        if output.type.kind == "Tensor":
            base = next((value for value in node.inputs if not set(value.storages).isdisjoint(output.storages)), None)
        else:
            base = node.inputs[0] if node.schema and any([a.aliases for a in node.schema.arguments[:1]]) else None
        viewed = self._held.get(base, [_View(())])[:1] if base is not None else []
        if not viewed:
            shape = self._sizes_of(tensor)
            like = next((view for view in operands if view.shape == shape), operands[0] if operands else None)
            return self._allocate(tensor, node, like)
        assert base is not None
        (old,), shape = viewed, self._sizes_of(tensor)
        strides = None
        if old.shape is not None and old.strides is not None and shape is not None:
            strides = layouts.of_view(node, old.shape, old.strides, shape)
        if not node.writes and _copies(node, base, tensor, old, strides):
            return self._allocate(tensor, node, _View(()) if node.kind in _MAY_COPY_TO_RESHAPE else old)
        return _View(old.allocations, shape, strides)

    def _run_control(self, node: Node) -> None:
        start = len(self.steps)
        results: list[list[_View]] = [[] for _ in node.outputs]
        for block in node.blocks:
            for inner, outer in zip(reversed(block.inputs), reversed(node.inputs), strict=False):
                self._held[inner] = self._held.get(outer, [])
            self._run(block)
            self._use(block.outputs)
            for views, value in zip(reversed(results), reversed(block.outputs), strict=False):
                views += self._held.get(value, [])
        if node.kind == "prim::Loop":  # The next iteration needs again what the body reads from outside.
            for allocation in self.allocations:
                if allocation.first < start <= allocation.last and not self._is_carried(node, allocation):
                    allocation.last = len(self.steps) - 1
        self.steps.append(node)
        for output, views in zip(node.outputs, results, strict=True):
            held = [allocation for view in views for allocation in view.allocations]
            older = tuple(dict.fromkeys([allocation for allocation in held if allocation.first < start]))
            inner_ones = [allocation for allocation in held if allocation.first >= start]
            if not inner_ones:
                self._held[output] = [view._replace(allocations=older) for view in views[:1]]
                continue
            # What a block made lives on under a new allocation, so that it does not count during the other block.
            tensors = [t if self._sizes_of(t) is not None else inner_ones[0].tensor for t in _tensors(output)]
            made = [self._allocate(tensor, inner_ones[0].node) for tensor in tensors]
            kept = older if output.type.kind == "Tensor" else ()
            self._held[output] = [view._replace(allocations=view.allocations + kept) for view in made]
        self._use(node.outputs)

    def _is_carried(self, loop: Node, allocation: Allocation) -> bool:
        return any([allocation in view.allocations for value in loop.inputs for view in self._held.get(value, ())])


def _tensors(value: Value) -> list[AbstractTensor]:
    found, pending = [], [value.known]
    for known in pending:
        if isinstance(known, AbstractTensor):
            found.append(known)
        elif isinstance(known, Several):
            found.append(AbstractTensor())
        elif isinstance(known, list | tuple | dict):
            pending += known.values() if isinstance(known, dict) else known
    return found or [AbstractTensor()] * (value.type.text in ("Tensor", "Tensor[]") and value.known != [])


def _only_packs(node: Node) -> bool:
    """Whether it makes no tensor, but passes on those that it is given."""
    if node.schema is None:
        return node.kind.startswith("prim::") and not node.is_unknown
    return any([result.type.is_generic for result in node.schema.returns])


def _picked(node: Node, position: int, output: Value, operands: list[_View]) -> list[_View]:
    if output.type.kind != "Tensor" or len(operands) <= 1:
        return operands if "Tensor" in output.type.text or output.type.kind in ("Class", "Any") else []
    index = position if len(node.outputs) == len(operands) else constant_value(node.inputs[-1])
    if type(index) is int and -len(operands) <= index < len(operands):
        return [operands[index]]
    return [_View(tuple([allocation for view in operands for allocation in view.allocations]))]


def _named(node: Node, *names: str) -> object:
    pairs = zip(node.schema.arguments if node.schema else [], node.inputs, strict=False)
    return next((constant_value(value) for formal, value in pairs if formal.name in names), None)


def _asked_layout(node: Node, shape: Sizes) -> Sizes | None:
    asked = _named(node, "memory_format")
    if asked is None or asked == _PRESERVE_FORMAT:
        return None
    return contiguous_strides(shape) if asked == _CONTIGUOUS_FORMAT else layouts.channels_last(shape)


def _copies(node: Node, base: Value, result: AbstractTensor, old: _View, strides: Sizes | None) -> bool:
    """Whether an operator that may return its operand makes a new tensor this time."""
    if node.kind in _MAY_COPY_TO_RESHAPE:
        return strides is None
    if "dropout" in node.kind:
        return _named(node, "train") is not False and _named(node, "p") != 0
    if node.kind in ("aten::to", "aten::type_as", "aten::as_tensor", "aten::dequantize"):
        if base.dtype != result.dtype or _named(node, "copy") is True:
            return True
    elif node.kind != "aten::contiguous":
        return node.kind == "aten::sum_to_size" and base.shape != result.shape
    wanted = None if old.shape is None else _asked_layout(node, old.shape)
    return old.shape is not None and wanted is not None and not layouts.is_laid_out(old.shape, old.strides, wanted)
