"""What an exported program records beside its flat graph: the module of each node, and the shape of each value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jitscope.analysis.evaluator import Env, Evaluator
from jitscope.analysis.graph import Activation, Call, ModuleCall, Step
from jitscope.analysis.operands import Argument, Wire, wires
from jitscope.analysis.values import Container, TensorValue
from jitscope.ir.abstract import AbstractTensor

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Node, Value
    from jitscope.ir.values import TensorSpec
    from jitscope.model.modules import ModuleInfo
    from jitscope.readers.exported.function import ExportedFunction


class Recording:
    def __init__(self, function: ExportedFunction, tree: ModuleInfo | None, has_recorded_inputs: bool) -> None:
        self.function = function
        self.modules = {module.path: module for module in (tree.walk() if tree else ())}
        self.has_recorded_inputs = has_recorded_inputs
        """The recorded shapes say nothing about other inputs."""
        self.symbolic: dict[AbstractTensor, tuple[int | str, ...]] = {}
        self.open: list[tuple[object, Call, list[Step]]] = []
        """Each module call that is under way, with the steps around it."""

    def run(self, ev: Evaluator, block: Block, env: Env) -> None:
        base, activation, steps = len(self.open), ev.activation, ev.log.steps
        last_use = {value: index for index, node in enumerate(block.nodes) for value in _reads(node)}
        last_use.update(dict.fromkeys(block.outputs, len(block.nodes)))
        starts: list[int] = []
        try:
            for index, node in enumerate([*block.nodes, None]):
                stack = self.function.modules.get(node, ()) if node else ()
                shared = base
                while shared < min(len(stack), len(self.open)) and stack[shared].key == self.open[shared][0]:
                    shared += 1
                while len(self.open) > shared:
                    made = [value for inner in block.nodes[starts.pop() : index] for value in inner.outputs]
                    self._close(ev, [env[value] for value in made if last_use.get(value, -1) >= index])
                if node is None:
                    break
                for call in stack[shared:]:
                    starts.append(index)
                    self._start(ev, node, call.key, call.path)
                (ev.default if node.is_unknown else ev.handlers.get(node.kind, ev.default))(ev, node, env)
                for output in node.outputs:
                    self.annotate(env[output], output)
        finally:
            del self.open[base:]
            ev.activation, ev.log.steps = activation, steps

    def _start(self, ev: Evaluator, node: Node, key: object, path: str) -> None:
        group = Call(node, ev.activation, "module", None, self.modules.get(path))
        self.open.append((key, group, ev.log.steps))
        ev.log.steps.append(group)
        ev.log.steps = group.steps
        ev.activation = Activation(self.function, path, None, None)

    def _close(self, ev: Evaluator, results: list[Any]) -> None:
        _, group, ev.log.steps = self.open.pop()
        path, ev.activation = ev.activation.path, group.activation
        for result in results:
            if type(result) in (TensorValue, Container) and wires(ev.operand(result)):
                ev.tensors_in(result, group.results)
        ev.log.calls.append(ModuleCall(path, "forward", group.results, True))
        if not group.steps:
            ev.log.steps.pop()
        elif group.steps[0].uses():
            group.inputs = [Argument("input", wire) for wire in wires(group.steps[0].uses()[0])]

    def annotate(self, value: Any, declared: Value) -> None:
        """Fills in what no rule could tell, and names the symbolic sizes."""
        spec: TensorSpec | None = self.function.specs.get(declared) if self.has_recorded_inputs else None
        if spec is None or type(value) is not TensorValue or not isinstance(wire := value.state[1], Wire):
            return
        info = value.state[0]
        shape = tuple([size if isinstance(size, int) else None for size in spec.shape])
        if (info.dtype, info.shape) != (spec.dtype, shape):
            wire.tensor = AbstractTensor(spec.dtype, shape)
            wire.tensor.share_memory(info)
            value.state = (wire.tensor, *value.state[1:])
        if None in shape:
            self.symbolic[value.state[0]] = spec.shape
            wire.contents = f"{spec.dtype}[{','.join([str(size) for size in spec.shape])}]"


def _reads(node: Node) -> list[Value]:
    inside = [value for block in node.blocks for inner in block.walk() for value in inner.inputs]
    return [*node.inputs, *inside, *[value for block in node.blocks for value in block.outputs]]
