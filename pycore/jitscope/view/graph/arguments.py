"""The rows on a box of the simplified graph: its weights, and the constants that are worth a glance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.analysis.operands import Constant, Expression, Operand, Pack, Updated, Weight, Wire, leaves
from jitscope.view.graph.boxes import Row
from jitscope.view.graph.captions import TIMES, dtype_name, relative, tensor_text

if TYPE_CHECKING:
    from jitscope.analysis.graph import Operator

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
_TO_THE_END: Final = 1 << 62


def operator_rows(step: Operator) -> list[Row]:
    schema = step.node.schema if step.node is not None else None
    declared = schema.arguments if schema is not None else []
    weights: list[Row] = []
    constants: list[Row] = []
    for index, operand in enumerate(step.operands):
        if isinstance(operand, Wire):
            continue
        name, default = (declared[index].name, declared[index].default) if index < len(declared) else ("", None)
        if isinstance(operand, Constant):
            if not _goes_without_saying(name, operand.value, default, is_declared=index < len(declared)):
                # `1 - x` and `x - 1` must not look alike.
                label = name if index == 0 and name == "self" else _SHORT_NAMES.get(name, name)
                constants.append(Row(label, _constant_text(name, operand), None, operand.value))
        elif name not in _INCIDENTAL:
            for row in operand_rows(name, operand, step.path):
                (constants if row.tensor is None else weights).append(row)
    return weights + constants


def operand_rows(name: str, operand: Operand, path: str) -> list[Row]:
    """Whatever of an operand its edges do not show."""
    rows = [_weight_row(name, leaf, path) for leaf in leaves(operand) if isinstance(leaf, Weight)]
    if _has_text(operand):
        rows.append(Row(_SHORT_NAMES.get(name, name), str(operand)))
    return rows


def _has_text(operand: Operand) -> bool:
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
    if weight.tensor.shape == () and weight.tensor.values and weight.tensor.values[0] is not None:
        text = f"= {weight.tensor.values[0]:.6g}"
    return Row(name, text, weight.name, weight.value)


def _uniform(value: object) -> object:
    """`[2, 2]` says no more than 2."""
    return value[0] if isinstance(value, list | tuple) and value and value.count(value[0]) == len(value) else value


def _goes_without_saying(name: str, value: object, default: object, *, is_declared: bool) -> bool:
    if not is_declared:
        return False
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
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if name in _WINDOWS and isinstance(value, list | tuple) and 0 < len(value) <= 3:
        return TIMES.join([str(size) for size in value])
    return str(constant)
