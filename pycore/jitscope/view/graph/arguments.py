"""The rows on a box: its weights, and the constants that are worth a glance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.view.graph.boxes import Row
from jitscope.view.graph.captions import TIMES, dtype_name, relative, tensor_text
from jitscope.view.graph.lookups import written_sizes
from jitscope.view.graph.terms import Constant, Expression, Pack, Signal, Term, Updated, Uses, Weight

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

# These say nothing of what is computed. The inspector lists every argument.
_INCIDENTAL: Final = frozenset(
    """benchmark copy cudnn_enable cudnn_enabled deterministic device eps allow_tf32 has_biases implicit layout
    memory_format momentum non_blocking normalized_shape pin_memory requires_grad scale_grad_by_freq sparse""".split()
)
# What these mean when nothing special is going on, in schemas that give no default.
_NEUTRAL: Final[dict[str, object]] = {
    "stride": 1,
    "padding": 0,
    "dilation": 1,
    "output_padding": 0,
    "groups": 1,
    "transposed": False,
    "training": False,
    "train": False,
    "bidirectional": False,
    "batch_first": False,
    "num_layers": 1,
    "dropout": 0,
}
_WINDOWS: Final = frozenset(["kernel_size", "stride", "padding", "dilation", "output_size", "output_padding"])
_SHORT_NAMES: Final = {"kernel_size": "kernel", "self": "", "other": ""}
_SETTINGS: Final = ("name", "chunks", "dim")
"""Attributes of nodes that act as arguments."""
_TO_THE_END: Final = 1 << 62


def operator_rows(node: Node, operands: list[Term]) -> list[Row]:
    declared = node.schema.arguments if node.schema is not None else []
    weights: list[Row] = []
    constants: list[Row] = []
    for index, operand in enumerate(operands):
        if isinstance(operand, Signal):
            continue
        name, default = (declared[index].name, declared[index].default) if index < len(declared) else ("", None)
        if isinstance(operand, Constant):
            if not _goes_without_saying(name, operand.value, default, is_declared=index < len(declared)):
                # `1 - x` and `x - 1` must not look alike.
                label = name if index == 0 and name == "self" else _SHORT_NAMES.get(name, name)
                text = written_sizes(node, index, operand.value) or _constant_text(name, operand)
                constants.append(Row(label, text, None, operand.value))
        elif name not in _INCIDENTAL:
            for row in operand_rows(name, operand, node.module):
                (constants if row.tensor is None else weights).append(row)
    settings = [Row(name, str(Constant(node.attributes[name]))) for name in _SETTINGS if name in node.attributes]
    return weights + constants + settings


def exact_rows(names: list[str], operands: list[Term], path: str) -> list[Row]:
    """Every operand that is no edge, with nothing left out."""
    rows = []
    for index, operand in enumerate(operands):
        name = names[index] if index < len(names) else ""
        if isinstance(operand, Constant):
            rows.append(Row(name, str(operand), None, operand.value))
        elif isinstance(operand, Weight) and isinstance(tensor := operand.value, Tensor):
            shown = relative(operand.name, path) if operand.name else name or "constant"
            rows.append(Row(shown, tensor_text(tensor.dtype, tensor.shape), operand.name, tensor))
        elif isinstance(operand, Weight):
            text = "self" if operand.name == path else f"self.{relative(operand.name, path)}"
            rows.append(Row(name, "constant" if operand.role == "constant" else text, None, operand.value))
    return sorted(rows, key=lambda row: row.tensor is None)


def operand_rows(name: str, operand: Term, path: str) -> list[Row]:
    """Whatever of an operand its edges do not show."""
    rows = [_weight_row(name, leaf, path) for leaf in Uses([operand]).weights]
    if _has_text(operand):
        rows.append(Row(_SHORT_NAMES.get(name, name), str(operand)))
    return rows


def _has_text(operand: Term) -> bool:
    pending = [operand]
    while pending:
        item = pending.pop()
        if isinstance(item, Constant | Expression):
            return True
        if isinstance(item, Pack):
            pending += item.items
        elif isinstance(item, Updated):
            pending.append(item.original)
    return False


def _weight_row(argument: str, weight: Weight, path: str) -> Row:
    name = relative(weight.name, path) or _SHORT_NAMES.get(argument, argument) or "constant"
    if weight.tensor is None:
        return Row(argument, relative(weight.name, path) or "self", None, weight.value)
    text = tensor_text(weight.tensor.dtype, weight.tensor.shape)
    if weight.tensor.shape == () and weight.tensor.values and isinstance(weight.tensor.values[0], int | float):
        text = f"= {weight.tensor.values[0]:.6g}"
    return Row(name, text, weight.name, weight.value)


def _uniform(value: object) -> object:
    """`[2, 2]` says no more than 2."""
    return value[0] if isinstance(value, list | tuple) and value and value.count(value[0]) == len(value) else value


def _goes_without_saying(name: str, value: object, default: object, *, is_declared: bool) -> bool:
    if not is_declared:
        return False
    if name == "device" and value is not None:
        return str(value) == "cpu"
    if value is None or name in _INCIDENTAL or _uniform(value) == _uniform(default):
        return True
    if name == "end" and isinstance(value, int) and value >= _TO_THE_END:
        return True
    # A pooling's stride defaults to its kernel, so there a stride of 1 is news.
    return name in _NEUTRAL and _uniform(value) == _NEUTRAL[name] and default not in ([], ())


def _constant_text(name: str, constant: Constant) -> str:
    value = constant.value
    if name == "dtype" and type(value) is int:
        return dtype_name(value)
    if name == "device":
        return shorten(str(value))
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if name in _WINDOWS and isinstance(value, list | tuple) and 0 < len(value) <= 3:
        return TIMES.join([str(size) for size in value])
    return str(constant)
