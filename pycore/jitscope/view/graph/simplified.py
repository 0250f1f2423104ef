"""Makes boxes of the steps of a simplified graph."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import prod
from typing import Final

from jitscope.analysis.graph import Branch, Call, If, Loop, Operator, SimplifiedGraph, State, Step
from jitscope.analysis.operands import Constant, Expression, Operand, Pack, Unset, Updated, Weight, Wire
from jitscope.model.modules import ModuleInfo
from jitscope.nesting import deep_recursion
from jitscope.view.graph.arguments import operand_rows, operator_rows
from jitscope.view.graph.boxes import Box, Row, Signal, error_box, terminal
from jitscope.view.graph.captions import (
    TIMES,
    module_title,
    name_operator,
    relative,
    tensor_text,
    type_text,
    variable_name,
)
from jitscope.view.graph.folding import fold_preamble, fold_runs

_MOST_TERMINALS: Final = 8
_ABOUT_A_TENSOR: Final = frozenset(
    ["aten::size", "aten::dim", "aten::numel", "prim::dtype", "prim::device", "prim::layout"]
)
_CONTAINERS: Final = ("Sequential", "ModuleList", "ModuleDict", "Module")


def simplified_boxes(graph: SimplifiedGraph) -> Box:
    with deep_recursion():
        return _Builder(graph).build()


class _Uses:
    """What some operands depend on. `glanced` holds the wires of which only the size or dtype is read."""

    __slots__ = ("glanced", "weights", "wires")

    def __init__(self, operands: Iterable[Operand]) -> None:
        self.wires: list[Wire] = []
        self.glanced: list[Wire] = []
        self.weights: list[Weight] = []
        pending = list(operands)[::-1]
        while pending:
            item = pending.pop()
            if type(item) is Constant:
                continue
            if type(item) is Wire:
                self.wires.append(item)
            elif isinstance(item, Weight):
                self.weights.append(item)
            elif isinstance(item, Pack):
                pending += reversed(item.items)
            elif isinstance(item, Updated):
                pending += [*item.writes[::-1], item.original]
            elif isinstance(item, Expression):
                subject = item.operands[0] if item.kind in _ABOUT_A_TENSOR else None
                if isinstance(subject, Wire):
                    self.glanced.append(subject)
                pending += reversed(item.operands[1:] if isinstance(subject, Wire) else item.operands)


class _Signals(dict[Wire, Signal]):
    """The one signal of each wire, made when first asked for."""

    def __missing__(self, wire: Wire) -> Signal:
        tensor = wire.tensor
        label = type_text(wire.label) if tensor is None or wire.contents else _shape_label(tensor.dtype, tensor.shape)
        signal = self[wire] = Signal(_wire_name(wire.name), "" if label == "Tensor" else label)
        return signal


_shape_label = lru_cache(maxsize=1024)(tensor_text)
_wire_name = lru_cache(maxsize=1024)(variable_name)


class _Builder:
    def __init__(self, graph: SimplifiedGraph) -> None:
        self._graph = graph
        self._signals = _Signals()
        self._steps = list(graph.walk())
        self._uses = {step: _Uses(step.uses()) for step in self._steps}
        self._wired = {wire for uses in self._uses.values() for wire in uses.wires}
        self._boxes: dict[Step, Box] = {}
        self._fault = Signal()
        """Leads from the operator that fails to the message."""

    def build(self) -> Box:
        graph = self._graph
        path = graph.module.path if graph.module is not None else ""
        # Inner steps come first this way, so no depth of nesting needs recursion.
        for step in reversed(self._steps):
            self._boxes[step] = self._step(step)
        inputs = [box for name, operand in graph.inputs for box in self._inputs(name, operand)]
        boxes = inputs + self._body(graph.steps, path)
        if graph.failure is not None:
            boxes.append(self._failure(graph.failure.step, graph.failure.message))
        elif graph.result is not None:
            boxes += self._outputs(graph.result, path)
        else:
            reason = graph.warnings[-1] if graph.warnings else "The rest could not be worked out."
            boxes.append(error_box("Not complete", f"{reason}\nThe exact view shows all of the function."))
        return Box("call", path=path).enclose(boxes)

    def _reads(self, uses: _Uses) -> list[Signal]:
        """A size is written on the box and needs no edge, unless the box or the tensor would be left with none."""
        glanced = [wire for wire in uses.glanced if not uses.wires or wire not in self._wired]
        return [self._signals[wire] for wire in dict.fromkeys(uses.wires + glanced)]

    def _body(self, steps: list[Step], path: str) -> list[Box]:
        return fold_preamble(fold_runs([self._boxes[step] for step in steps], path, self._likeness), path)

    def _inputs(self, name: str, operand: Operand) -> list[Box]:
        boxes = []
        for part, item in _parts(name, operand):
            box = terminal("input", part, makes=self._reads(_Uses([item])))
            if isinstance(item, Wire):
                tensor = item.tensor
                box.subtitle = tensor.dtype if tensor is not None and tensor.dtype else type_text(item.type.annotation)
                signal = box.makes[0]
                signal.name = part
                signal.label = item.contents or (tensor_text(None, tensor.shape) if tensor is not None else "")
            elif isinstance(item, Constant):
                box.subtitle = f"= {item}"
            boxes.append(box)
        return boxes

    def _outputs(self, result: Operand, path: str) -> list[Box]:
        boxes = []
        for name, item in _parts("output", result):
            box = self._result(name, item, path)
            if isinstance(item, Wire) and item.tensor is not None:
                box.subtitle = item.tensor.dtype or ""
            elif isinstance(item, Pack):
                box.subtitle = f"{item.kind} of {len(item.items)}" if item.items else f"= {item}"
            boxes.append(box)
        return boxes

    def _result(self, title: str, operand: Operand, path: str, makes: Iterable[Signal] = ()) -> Box:
        box = terminal("output", title, self._reads(_Uses([operand])), makes)
        return _show_operand(box, operand, path)

    def _failure(self, step: Step, message: str) -> Box:
        box = error_box("Stops here", message)
        box.reads = [self._fault] if any([self._fault in self._boxes[top].makes for top in self._graph.steps]) else []
        box.source, box.node, box.span, box.path = step, step.node, step.span, step.path
        return box

    def _step(self, step: Step) -> Box:
        if isinstance(step, Call):
            box = self._call(step)
            if box.source is not None:
                return box
        elif isinstance(step, If):
            box = self._if(step)
        elif isinstance(step, Loop):
            box = self._loop(step)
        else:
            box = self._leaf(step)
        box.source, box.node, box.flops = step, step.node, step.flops
        box.describe = _describe
        return box

    def _leaf(self, step: Step) -> Box:
        kind = step.kind if isinstance(step, Operator) else "prim::SetAttr" if step.uses() else "prim::GetAttr"
        box = Box("operator", key=kind.rpartition(":")[2], kind=kind, path=step.path)
        uses = self._uses[step]
        box.reads = self._reads(uses)
        box.makes = [self._signals[wire] for wire in step.outputs]
        if self._graph.failure is not None and self._graph.failure.step is step:
            box.badge, box.makes = "fails", [self._fault]
        if isinstance(step, State):
            box.touches = {step.name: step.value is not None}
        elif kind in ("prim::Print", "prim::RaiseException"):
            box.touches = {"": True}
        if uses.weights:
            box.weights = {
                weight.name: prod([size or 0 for size in weight.tensor.shape or ()])
                for weight in uses.weights
                if weight.role in ("parameter", "packed") and weight.tensor is not None
            }
            box.parameters = sum(box.weights.values())
        return box

    def _call(self, step: Call) -> Box:
        module, name = step.module, step.callee.name if step.callee is not None else step.kind
        if step.kind != "module" or module is None:
            role = step.kind if step.kind in ("hook", "fork") else "call"
            path = module.path if module is not None else step.path
            box = Box(role, name, key=name, kind="prim::fork" if role == "fork" else "", path=path)
            box.subtitle = "runs in parallel" if role == "fork" else step.kind
            if role == "hook" and module is not None and module.instance is not None:
                is_before = name in [hook.name for hook in module.instance.type.members.pre_hooks]
                box.subtitle = f"hook {'before' if is_before else 'after'} {module.path or 'forward'}"
            return box.enclose(self._body(step.steps, path))

        title = module_title(module.path, step.path)
        key = relative(module.path, step.path)
        children = self._body(step.steps, module.path)
        only = children[0]
        if len(children) == 1 and isinstance(only.source, Operator):
            # The module is just this operator. PyTorch's own classes name it better than `_convolution` does.
            if _is_stock(module) and not only.subtitle:
                only.title = module.class_name
            only.subtitle = module_title(only.path, step.path)
            only.key = relative(only.path, step.path) or only.key
            return only
        box = Box("module", title if name in ("forward", "module") else f"{title}.{name}()", key=key, path=module.path)
        box.subtitle = module.class_name
        if not module.children and _is_stock(module):
            box.category = "layer"
        return box.enclose(children)

    def _if(self, step: If) -> Box:
        branches = [self._branch(step, "then", step.then)]
        inner = step.otherwise.steps[0] if len(step.otherwise.steps) == 1 else None
        if isinstance(inner, If) and list(step.otherwise.results) == list(inner.outputs):
            branches += self._adopt_branches(step, inner)
        else:
            branches.append(self._branch(step, "else", step.otherwise))
        box = Box("if", kind="prim::If", path=step.path)
        box.reads = self._reads(_Uses([step.condition]))
        return box.enclose(branches)

    def _adopt_branches(self, step: If, inner: If) -> list[Box]:
        """An `else` that holds only an `if` is an `elif`."""
        outputs = [self._signals[wire] for wire in step.outputs]
        branches = self._boxes[inner].children or []
        for branch in branches:
            if branch.aliases is not None:
                branch.aliases = dict(zip(outputs, branch.aliases.values(), strict=True))
            branch.makes = outputs
        first = branches[0]
        first.key, first.source, first.node, first.describe = "elif", inner, inner.node, _describe
        first.reads = list(dict.fromkeys([*self._reads(_Uses([inner.condition])), *first.reads]))
        return branches

    def _branch(self, step: If, title: str, branch: Branch) -> Box:
        box = Box("branch", title, key=title, path=step.path)
        if step.taken is (title == "then"):
            box.badge = "first call"
        pairs = [(self._signals[wire], result) for wire, result in zip(step.outputs, branch.results, strict=False)]
        if not branch.steps:
            box.holds = 0
            box.reads = self._reads(_Uses(branch.results))
            box.makes = [self._signals[wire] for wire in step.outputs]
            box.rows = [
                row
                for signal, result in pairs
                if not _is_unset(result)
                for row in operand_rows(signal.name, result, step.path)
            ]
            box.subtitle = "" if box.rows else "unchanged" if box.reads else "does nothing"
            return box
        children = self._body(branch.steps, step.path)
        box.aliases = dict.fromkeys([self._signals[wire] for wire in step.outputs])
        passed = []
        for signal, result in pairs:
            if isinstance(result, Wire):
                box.aliases[signal] = self._signals[result]
                passed.append(self._signals[result])
            elif not _is_unset(result):
                inner = box.aliases[signal] = Signal(signal.name)
                children.append(self._result(signal.name or "result", result, step.path, [inner]))
        box.reads = passed
        return box.enclose(children)

    def _loop(self, step: Loop) -> Box:
        box = Box("loop", kind="prim::Loop", path=step.path)
        body = self._body(step.steps, step.path)
        starts, ends = [], []
        for item in step.carried:
            name = variable_name(item.inner.name) or variable_name(item.output.name) or str(item.inner)
            if isinstance(item.initial, Wire) and name.rstrip("0123456789") == item.initial.name:
                # Saving numbers each new value of a variable.
                name = self._signals[item.inner].name = item.initial.name
            start = terminal("input", name, self._reads(_Uses([item.initial])), [self._signals[item.inner]])
            start.subtitle = "carried"
            starts.append(_show_operand(start, item.initial, step.path, "carried, from"))
            ends.append(self._result(f"next {name}", item.following, step.path, [self._signals[item.output]]))
        if starts:
            box.rows = [Row("carries", ", ".join([start.title for start in starts]))]
        if not isinstance(step.again, Constant):
            ends.append(self._result("go on if", step.again, step.path))
        index = self._signals[step.index]
        read = {signal for other in body + ends for signal in other.reads}
        starts = [start for start in starts if start.reads or start.rows or start.makes[0] in read]
        if index in read:
            starts.insert(0, terminal("input", index.name or "index", makes=[index]))
            starts[0].subtitle = "counter"
        if step.trips is not None:
            box.badge = f"{TIMES} {step.trips}"
        box.reads = self._reads(_Uses([step.limit, step.condition]))
        return box.enclose(starts + body + ends)

    def _likeness(self, block: Box) -> list[object]:
        """A block's operators, wiring, constants and shapes, with nothing that names it."""
        numbers: dict[Wire, int] = {}
        likeness: list[object] = []
        pending: list[Step | Operand] = [block.source] if isinstance(block.source, Step) else []
        while pending:
            item = pending.pop()
            if type(item) is Wire:
                likeness += (numbers.setdefault(item, len(numbers)), self._signals[item].label)
            elif type(item) is Constant:
                likeness.append(item.value)
            elif type(item) is Operator:
                likeness.append(item.kind)
                pending += item.outputs
                pending += item.operands
            elif isinstance(item, Step):
                likeness.append(type(item))
                pending += item.outputs
                pending += item.uses()
                for body in item.bodies():
                    pending += body
            elif isinstance(item, Weight):
                likeness.append(item.tensor and (item.tensor.dtype, item.tensor.shape, item.tensor.values))
            elif isinstance(item, Updated):
                pending += [item.original, *item.writes]
            elif isinstance(item, Pack | Expression):
                likeness.append(item.kind)
                pending += item.items if isinstance(item, Pack) else item.operands
        return likeness


def _describe(box: Box) -> None:
    """Spans and source text read debug records, and rows format many constants, so they wait until a box is seen."""
    step = box.source
    assert isinstance(step, Step)
    box.span = step.span
    if isinstance(step, Operator):
        title, badge = box.title, box.badge
        name_operator(box, is_unknown=step.node is not None and step.node.is_unknown)
        box.title, box.badge = title or box.title, badge or box.badge
        box.rows = operator_rows(step)
        if step.error:
            box.badge = "fails"
    elif isinstance(step, State):
        box.title, box.category = "read" if step.value is None else "write", "state"
        box.subtitle = f"self.{relative(step.name, step.path)}"
        box.rows = [] if step.value is None else operand_rows("=", step.value, step.path)
    elif isinstance(step, If):
        box.title = f"{box.key} {step.text}"
    elif isinstance(step, Loop):
        box.title = step.text


def _show_operand(box: Box, operand: Operand, path: str, lead: str = "=") -> Box:
    rows = operand_rows("", operand, path)
    box.rows = [row for row in rows if row.tensor is not None]
    if len(box.rows) < len(rows):
        box.subtitle = f"{lead} {operand}"
    return box


def _is_stock(module: ModuleInfo) -> bool:
    """Whether it is one of PyTorch's own layers."""
    return module.qualified_class.startswith("torch.") and module.class_name not in _CONTAINERS


def _is_unset(operand: Operand) -> bool:
    return isinstance(operand, Constant) and isinstance(operand.value, Unset)


def _parts(name: str, operand: Operand) -> list[tuple[str, Operand]]:
    """The items of a short tuple, list or dict, each under its own name."""
    if not isinstance(operand, Pack) or not 0 < len(operand.items) <= _MOST_TERMINALS:
        return [(name, operand)]
    keys = operand.keys or range(len(operand.items))
    is_indexed = operand.kind == "dict" or not operand.keys
    return [
        (f"{name}[{key!r}]" if is_indexed else f"{name}.{key}", item)
        for key, item in zip(keys, operand.items, strict=False)
    ]
