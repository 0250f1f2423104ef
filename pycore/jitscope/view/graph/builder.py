"""Makes boxes of a graph: a residual one for the simplified picture, or a function's own for the exact one.

`wiring.py` has decided which nodes get a box and what each reads. Control flow is in `control.py`, and calls in
`calls.py`. In the exact picture a call is compiled and drawn only when it is opened.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, Final

from jitscope.formats.tensors.tensor import Tensor
from jitscope.nesting import deep_recursion
from jitscope.view.graph import calls, control
from jitscope.view.graph.arguments import exact_rows, operand_rows, operator_rows
from jitscope.view.graph.boxes import Box, Row, error_box, terminal
from jitscope.view.graph.captions import name_operator, relative, tensor_text, type_text
from jitscope.view.graph.folding import fold_preamble, fold_runs
from jitscope.view.graph.terms import Constant, Expression, Pack, Signal, Term, Updated, Uses, Weight
from jitscope.view.graph.wiring import Wiring

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Block, Call, Node
    from jitscope.model.modules import ModuleInfo
    from jitscope.partial_eval.evaluation import Evaluation, Failure

_MOST_TERMINALS: Final = 8

# In the exact picture, the edges alone would let a box drift out of its `with` block, or effects change places.
_UNORDERED: Final = {"with": False}
_ORDERS: Final = {
    **{kind: {"with": True} for kind in ("prim::Enter", "prim::Exit")},
    **{kind: {**_UNORDERED, "effects": True} for kind in ("prim::SetAttr", "prim::Print", "prim::RaiseException")},
}


def simplified_boxes(evaluation: Evaluation) -> tuple[Box, Term | None]:
    """The outermost box, and what the function returns."""
    graph, failure = evaluation.graph, evaluation.failure
    with deep_recursion():
        wiring = Wiring.simplified(graph)
        builder = Builder(wiring, _modules(evaluation.tree), evaluation.module, failure)
        path = builder.root_path
        parameters = [(value.name, wiring.inputs[value]) for value in evaluation.parameters]
        boxes = [_input(builder, *part) for parameter in parameters for part in _parts(*parameter)]
        body = builder.body(graph, None, path)
    boxes += body
    if failure is not None:
        stop = error_box("Stops here", failure.message)
        stop.reads = [builder.fault] if any([builder.fault in box.makes for box in body]) else []
        stop.node, stop.path = failure.node, failure.node.module
        boxes.append(stop)
    elif wiring.results:
        boxes += [_output(builder, *part, path) for part in _parts("output", wiring.results[0])]
    else:
        reason = evaluation.warnings[-1] if evaluation.warnings else "The rest could not be worked out."
        boxes.append(error_box("Not complete", f"{reason}\nThe exact view shows all of the function."))
    return Box("call", path=path).enclose(boxes), wiring.results[0] if wiring.results else None


def exact_boxes(function: Function, module: ModuleInfo | None) -> Box:
    graph, path = function.graph, module.path if module is not None else ""
    has_self = function.owner is not None and module is not None and module.instance is not None
    given: list[Term] = [Weight(path, "object", module.instance)] if has_self and module else []
    boxes = []
    for value in graph.inputs[len(given) :]:
        signal = Signal(value.name)
        given.append(signal)
        boxes.append(terminal("input", value.name or "input", makes=[signal]))
        boxes[-1].subtitle = type_text(value.type.annotation)
    with deep_recursion():
        builder = Builder(Wiring.exact(graph, given), _modules(module), module)
        boxes += builder.body(graph, None, path)
    for value, term in zip(graph.outputs, builder.wiring.results, strict=True):
        boxes.append(builder.result("output", term, path))
        boxes[-1].subtitle = boxes[-1].subtitle or type_text(value.type.annotation)
    root = Box("call", path=path).enclose(boxes)
    root.holds = 0
    return root


def _modules(tree: ModuleInfo | None) -> dict[str, ModuleInfo]:
    return {module.path: module for module in tree.walk()} if tree else {}


class Builder:
    def __init__(
        self, wiring: Wiring, modules: dict[str, ModuleInfo], root: ModuleInfo | None, failure: Failure | None = None
    ) -> None:
        self.wiring = wiring
        self.is_exact = wiring.is_exact
        self.modules = modules
        self.root_path = root.path if root else ""
        self.fault = Signal()
        """Leads from the operator that fails to the message."""
        self._counts: dict[Weight, list[tuple[object, int]]] = {}
        self._failing = failure.node if failure else None

    def for_callee(self, wiring: Wiring) -> Builder:
        return Builder(wiring, self.modules, None)

    def body(self, block: Block, around: Call | None, path: str) -> list[Box]:
        """`around` is the inlined call that the whole block lies in."""
        nodes = [node for node in block.nodes if node in self.wiring.wired]
        if self.is_exact:
            return [self.box(node, path) for node in nodes]
        return self.sequence(calls.nest(nodes, around), path)

    def sequence(self, items: list[Node | calls.Group], path: str) -> list[Box]:
        boxes = [
            calls.group_box(self, item) if isinstance(item, calls.Group) else self.box(item, item.module)
            for item in calls.without_lone_helpers(items)
        ]
        return fold_preamble(fold_runs(boxes, path, _likeness), path)

    def box(self, node: Node, path: str) -> Box:
        wired = self.wiring.wired[node]
        if node.blocks:
            box = control.control_box(self, node, wired, path)
        else:
            call = calls.closed_call(self, node, wired.operands, path) if self.is_exact else None
            box = call or self._operator(node, wired.uses.weights, path)
            box.reads = self.edges(wired.uses, node)
            box.makes = [self.fault] if node is self._failing else wired.results
        box.node, box.wired = node, wired
        if self.is_exact:
            box.touches, box.flops = _ORDERS.get(node.kind, _UNORDERED), None
        else:
            box.flops = node.flops if isinstance(node.flops, int) else None
        return box

    def edges(self, uses: Uses, node: Node | None = None) -> list[Signal]:
        """A size is written on the box and needs no edge, unless the box or the tensor would be left with none.

        Even then, an export reads each size once from its inputs, and that is no reason for an edge to every block.
        """
        if not uses.glanced:
            return uses.signals if len(uses.signals) < 2 else list(dict.fromkeys(uses.signals))
        call = node.call if node is not None else None
        is_exported = call is not None and call.caller is not None and call.function is call.caller.function
        needs_edge = not uses.signals and not is_exported
        glanced = [signal for signal in uses.glanced if needs_edge or signal not in self.wiring.read]
        return list(dict.fromkeys(uses.signals + glanced))

    def reads(self, terms: Sequence[Term]) -> list[Signal]:
        return self.edges(Uses(terms))

    def rows(self, name: str, term: Term, path: str) -> list[Row]:
        return exact_rows([name], [term], path) if self.is_exact else operand_rows(name, term, path)

    def result(self, title: str, term: Term, path: str, makes: Iterable[Signal] = ()) -> Box:
        return self.show(terminal("output", title, self.reads([term]), makes), term, path)

    def show(self, box: Box, term: Term, path: str, lead: str = "=") -> Box:
        """Writes on an input or an output whatever of its value is no edge."""
        rows = self.rows("", term, path)
        box.rows = [row for row in rows if row.tensor is not None]
        if len(box.rows) < len(rows):
            box.subtitle = f"{lead} {rows[0].text if self.is_exact else term}"
        return box

    def _operator(self, node: Node, weights: list[Weight], path: str) -> Box:
        box = Box("operator", key=node.kind.rpartition(":")[2], kind=node.kind, path=path)
        if weights:
            for weight in weights:
                if weight not in self._counts:
                    self._counts[weight] = [_count(weight)] if _is_parameter(weight) else []
            box.weights = dict([count for weight in weights for count in self._counts[weight]])
            box.parameters = sum(box.weights.values())
        if self.is_exact:
            box.describe = _describe_exactly
        elif node.is_state_access:
            box.describe, box.touches = self._describe_state, {node.attributes["name"]: node.kind == "prim::SetAttr"}
        else:
            box.describe = _describe
            if node.kind in ("prim::Print", "prim::RaiseException"):
                box.touches = {"": True}
        return box

    def _describe_state(self, box: Box) -> None:
        assert box.node is not None and box.wired is not None
        is_write = box.kind == "prim::SetAttr"
        name = box.node.attributes["name"]
        box.title, box.category = "write" if is_write else "read", "state"
        box.subtitle = f"self.{relative(f'{self.root_path}.{name}' if self.root_path else name, box.path)}"
        box.rows = operand_rows("=", box.wired.operands[1], box.path) if is_write else []


def _is_parameter(weight: Weight) -> bool:
    if weight.role == "object":
        return isinstance(weight.value, Tensor) and weight.value.is_parameter
    return weight.role in ("parameter", "packed") and weight.tensor is not None


def _count(weight: Weight) -> tuple[object, int]:
    """A tied weight has one key under all its names."""
    if isinstance(weight.value, Tensor):
        return weight.value.key, weight.value.numel
    shape = weight.tensor.shape if weight.tensor else None
    return id(weight.value), prod([size if isinstance(size, int) else 0 for size in shape or ()])


def _describe(box: Box) -> None:
    """Rows format many constants, so they wait until a box is seen."""
    node = box.node
    assert node is not None and box.wired is not None
    title = box.title
    name_operator(box, is_unknown=node.is_unknown)
    box.title, box.rows = title or box.title, operator_rows(node, box.wired.operands)
    if "raises" in node.attributes:
        box.badge = "fails"


def _describe_exactly(box: Box) -> None:
    node = box.node
    assert node is not None and box.wired is not None
    name_operator(box, is_unknown=node.is_unknown)
    box.title, box.subtitle = node.kind, str(node.attributes.get("name", ""))
    names = [argument.name for argument in node.schema.arguments] if node.schema is not None else []
    box.rows = exact_rows(names, box.wired.operands, box.path)
    if node.kind == "prim::ListConstruct" and not box.reads and all([row.tensor is None for row in box.rows]):
        box.rows = [Row("", f"[{', '.join([row.text for row in box.rows])}]")]


def _input(builder: Builder, name: str, term: Term) -> Box:
    box = terminal("input", name, makes=builder.reads([term]))
    if isinstance(term, Signal) and term.value is not None:
        box.subtitle = term.value.dtype or type_text(term.value.type.annotation)
        term.name, term.label = name, tensor_text(None, term.value.shape)
    elif isinstance(term, Constant):
        box.subtitle = f"= {term}"
    return box


def _output(builder: Builder, name: str, term: Term, path: str) -> Box:
    box = builder.result(name, term, path)
    if isinstance(term, Signal) and term.value is not None and term.value.tensor is not None:
        box.subtitle = term.value.dtype or ""
    elif isinstance(term, Pack):
        box.subtitle = f"{term.kind} of {len(term.items)}" if term.items else f"= {term}"
    return box


def _likeness(block: Box) -> list[object]:
    """A block's operators, wiring, constants and shapes, with nothing that names it."""
    numbers: dict[Signal, int] = {}
    likeness: list[object] = []
    pending: list[Box | Term] = [block]
    while pending:
        item = pending.pop()
        if type(item) is Signal:
            likeness += (numbers.setdefault(item, len(numbers)), item.label)
        elif type(item) is Constant:
            likeness.append(item.value)
        elif type(item) is Box:
            likeness.append(item.kind)
            pending += item.children or ()
            if item.wired is not None:
                pending += item.wired.results
                pending += item.wired.terms
        elif isinstance(item, Weight):
            likeness.append(item.tensor and (item.tensor.dtype, item.tensor.shape, item.tensor.values))
        elif isinstance(item, Updated):
            pending += [item.original, *item.writes]
        elif isinstance(item, Pack | Expression):
            likeness.append(item.kind)
            pending += item.items if isinstance(item, Pack) else item.operands
    return likeness


def _parts(name: str, term: Term) -> list[tuple[str, Term]]:
    """The items of a short tuple, list or dict, each under its own name."""
    if not isinstance(term, Pack) or not 0 < len(term.items) <= _MOST_TERMINALS:
        return [(name, term)]
    keys = term.keys or range(len(term.items))
    is_indexed = term.kind == "dict" or not term.keys
    return [
        (f"{name}[{key!r}]" if is_indexed else f"{name}.{key}", item)
        for key, item in zip(keys, term.items, strict=False)
    ]
