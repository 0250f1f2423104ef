"""What the inspector says of a box or of a module."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.diagnostics import Error, shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.describe import describe
from jitscope.ir.graph import Node, Value, constant_value, is_constant
from jitscope.ir.values import EnumValue
from jitscope.model.modules import dotted
from jitscope.view.graph.captions import dtype_name, variable_name
from jitscope.view.graph.control import header
from jitscope.view.graph.terms import Constant, Signal, Term, term_text
from jitscope.view.inspector.statistics import size_text

if TYPE_CHECKING:
    from jitscope.ir.graph import Call
    from jitscope.model.modules import ModuleInfo, TensorInfo
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.wiring import Wired
    from jitscope.view.protocol.session import Argument, Details, Fact, TensorRow
    from jitscope.view.session.drawing import View

_FEW_TENSORS: Final = 24
"""A module lists the weights of its submodules too, if that makes no more than this."""
_MOST_LISTED: Final = 200
_PLAIN: Final = (type(None), bool, int, float, complex, str, EnumValue)
_ROLES: Final = {"repeat": "equal blocks", "piece": "part of a long group", "fold": "operators drawn as one"}


class Held(NamedTuple):
    """A tensor on a box. `is_state` says that the module tree knows it by this name."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    value: object
    is_state: bool


def of_box(view: View, box: Box) -> Details:
    details = _blank(box.title, box.subtitle or _ROLES.get(box.role, box.role if box.role != "operator" else ""))
    facts = details["facts"]
    module = view.modules.get(box.path)
    if module is not None and box.role not in ("input", "output"):
        details["module"] = box.path
    if box.kind:
        facts.append(("Operator", box.kind))
    if module is not None and box.role == "module":
        _describe_module(view, module, details, box.flops)
    else:
        if module is not None and module.path and box.role == "operator":
            facts.append(("Class", module.class_name))
        facts += _counts(box.parameters, box.flops)
        details["tensors"] = [
            _tensor_row(held, ["box", view.key, box.id, position])
            for position, held in enumerate(tensors_of(view, box))
        ]
    view.add_memory()
    if box.memory:
        facts.append(("Peak memory", size_text(box.memory)))
    if box.children is not None and box.holds:
        facts.append(("Operators inside", f"{box.holds:,}"))

    if box.call is not None:
        _describe_call(box.call, details)
    elif box.node is not None and box.wired is not None:
        if box.node.template is None:
            _describe_node(box.node, box, details)
        else:
            _describe_residual(view, box, box.node, box.wired, details)
    elif box.role == "error":
        details["message"] = "\n".join([row.text for row in box.rows])
    else:
        details["inputs"] = [_argument(s.name or "value", "", s.label) for s in box.reads[:_MOST_LISTED]]
        details["outputs"] = [_argument(s.name or "value", "", s.label) for s in box.makes[:_MOST_LISTED]]
    if box.node is not None and box.node.is_unknown:
        details["message"] = (
            "jitscope does not know this operator. The types of its results are inferred from their use."
        )
    elif box.role == "operator" and box.node is not None and box.node.schema is not None:
        details["schema"] = str(box.node.schema)
    return details


def of_module(view: View, path: str) -> Details:
    module = view.modules.get(path)
    if module is None:
        raise Error(f"there is no module named {path}")
    details = _blank(module.name or module.class_name, module.class_name if module.name else "")
    details["module"] = path
    _describe_module(view, module, details, view.flops.by_module.get(path) if view.flops else None)
    box = _first_box_in(view, path) if path else None
    if box is not None:
        details["box"] = {"id": box.id, "isOwn": box.path == path}
    elif path:
        details["facts"].append(("In the picture", "no"))
    return details


def tensors_of(view: View, box: Box) -> list[Held]:
    """The weights and tensor constants that a box itself uses."""
    found: list[tuple[str, object, str]] = [
        (row.tensor, row.value, row.name) for row in box.rows if row.tensor is not None
    ]
    if box.role == "operator" and box.wired is not None and box.node is not None and box.node.template is not None:
        # Rows leave out incidental arguments, and packed weights that could not be read.
        weights = box.wired.uses.weights
        shown = {id(value) for _, value, _ in found}
        found += [(weight.name, weight.value, "constant") for weight in weights if id(weight.value) not in shown]
    held: dict[object, Held] = {}
    for name, value, label in found:
        infos = _state_named(view, name)
        for info in infos:
            held[info.name] = _held(info)
        if not infos and isinstance(value, Tensor):
            held[id(value)] = Held(name or label, value.dtype, value.shape, value, is_state=False)
    return list(held.values())


def _state_named(view: View, name: str) -> list[TensorInfo]:
    """The tensor of this name, or the tensors inside the list or the packed object of this name."""
    owner = name.rpartition(".")[0]
    while owner and owner not in view.modules:
        owner = owner.rpartition(".")[0]
    tensors = view.modules[owner].tensors if name and owner in view.modules else []
    return [info for info in tensors if info.name == name or info.name.startswith(f"{name}.")]


def _held(info: TensorInfo) -> Held:
    return Held(info.name, info.dtype, info.shape, info.value, is_state=True)


def _tensor_row(held: Held, place: Sequence[object] = ()) -> TensorRow:
    key = json.dumps(["state", held.name] if held.is_state else place)
    return {"key": key, "name": held.name, "dtype": held.dtype, "shape": list(held.shape)}


def _blank(title: str, subtitle: str) -> Details:
    return {
        "title": title,
        "subtitle": subtitle,
        "facts": [],
        "inputs": [],
        "outputs": [],
        "tensors": [],
        "attributes": [],
    }


def _counts(parameters: int, flops: int | None) -> list[Fact]:
    return [(label, f"{count:,}") for label, count in [("Parameters", parameters), ("FLOPs", flops)] if count]


def _describe_module(view: View, module: ModuleInfo, details: Details, flops: int | None) -> None:
    facts = details["facts"]
    facts.append(("Class", module.qualified_class))
    if module.same_as is not None:
        facts.append(("Same module as", module.same_as or "the root"))
    facts += _counts(module.parameters, flops)
    if flops and view.flops is not None and module.path in view.flops.incomplete:
        facts[-1] = ("FLOPs", f"at least {flops:,}")
    for label, size in [("Size of parameters", module.parameter_bytes), ("Size of buffers", module.buffer_bytes)]:
        if size:
            facts.append((label, size_text(size)))

    tensors: list[TensorInfo] = []
    for inner in module.walk():
        tensors += inner.tensors
        if len(tensors) > _FEW_TENSORS:
            tensors = module.tensors
            break
    details["tensors"] = [_tensor_row(_held(info)) for info in tensors]
    if module.instance is not None:
        values = {**module.instance.type.members.constants, **module.instance.attributes}
        details["attributes"] = [
            (name, str(Constant(value)))
            for name, value in values.items()
            if _is_plain(value) and name != "_is_full_backward_hook"
        ][:_MOST_LISTED]


def _is_plain(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all([isinstance(item, _PLAIN) for item in items])


def _argument(name: str, type_: str, value: str) -> Argument:
    return {"name": name, "type": type_, "value": value}


def _term(name: str, term: Term, type_: str = "") -> Argument:
    text = term_text(term)
    if name == "dtype" and isinstance(term, Constant) and type(term.value) is int:
        text = dtype_name(term.value)
    if isinstance(term, Signal) and term.value is not None:
        type_ = term.value.type.annotation
        text = variable_name(term.value.name) if text == type_ and variable_name(term.value.name) != name else text
    return _argument(name, type_, "" if text == type_ else text)


def _describe_call(call: Call, details: Details) -> None:
    for value in call.inputs[:_MOST_LISTED]:
        type_, text = value.type.annotation, describe(value.known, value.type)
        details["inputs"].append(_argument(value.name, shorten(type_), "" if text == type_ else text))
    results = [str(tensor) for tensor in call.results[:_MOST_LISTED]]
    details["outputs"] = [_argument("result", "Tensor", "" if text == "Tensor" else text) for text in results]


def _describe_residual(view: View, box: Box, node: Node, wired: Wired, details: Details) -> None:
    evaluation = view.evaluation
    if node.is_state_access:
        path = evaluation.module.path if evaluation and evaluation.module else ""
        details["facts"].append(("Attribute", dotted(path, node.attributes["name"])))
        details["inputs"] = [_term("value", term) for term in wired.operands[1:]]
    elif node.kind == "prim::If":
        details["inputs"] = [_argument("condition", "bool", shorten(header(box), 400))]
    elif node.kind == "prim::Loop":
        trips = node.attributes.get("trips")
        count = "not known" if trips is None else f"{trips:,}" if isinstance(trips, int) else str(trips)
        details["facts"].append(("Iterations", count))
        details["inputs"] = [
            _term((port.inner and port.inner.name) or "carried", port.sides[0]) for port in wired.ports
        ]
    else:
        declared = node.schema.arguments if node.schema is not None else []
        details["inputs"] = [
            _term(declared[index].name, term, str(declared[index].type))
            if index < len(declared)
            else _term(str(index), term)
            for index, term in enumerate(wired.operands[:_MOST_LISTED])
        ]
    details["outputs"] = [_term(signal.name or "result", signal) for signal in wired.results[:_MOST_LISTED]]
    if evaluation is not None and evaluation.failure is not None and evaluation.failure.node is node:
        details["message"] = evaluation.failure.message


def _describe_node(node: Node, box: Box, details: Details) -> None:
    names = [argument.name for argument in node.schema.arguments] if node.schema is not None else []
    if box.callee is not None:
        skipped = ["function"] if node.kind == "prim::CallFunction" else []
        details["facts"].append(("Calls", box.callee.qualified_name))
        names = skipped + _parameter_names(box)
    details["inputs"] = [
        _argument(names[index] if index < len(names) else str(index), str(value.type)[:80], _value_text(value))
        for index, value in enumerate(node.inputs[:_MOST_LISTED])
    ]
    details["outputs"] = [_argument(value.name or "result", "", str(value.type)[:400]) for value in node.outputs]
    details["attributes"] = [
        (name, str(Constant(value))) for name, value in node.attributes.items() if _is_plain(value)
    ]


def _parameter_names(box: Box) -> list[str]:
    try:
        return [argument.name for argument in box.callee.schema.arguments] if box.callee is not None else []
    except Error:
        return []


def _value_text(value: Value) -> str:
    node = value.node
    if node is not None and (node.kind == "prim::GetAttr" or "name" in node.attributes) and not node.callee:
        return f".{node.attributes['name']}" if node.kind == "prim::GetAttr" else str(node.attributes["name"])
    if is_constant(value):
        return str(Constant(constant_value(value)))
    return f"%{value.name}" if value.name else ""


def _first_box_in(view: View, path: str) -> Box | None:
    """The box of a module, or the first one inside it. Only the groups that could hold it are worked out."""
    pending = [view.box("")]
    while pending:
        box = pending.pop()
        if box.id and f"{box.path}.".startswith(f"{path}.") and box.role not in ("input", "output"):
            return box
        if box.children is not None and (not box.id or not box.path or path.startswith(f"{box.path}.")):
            pending += reversed(view.picture.children(box))
    return None
