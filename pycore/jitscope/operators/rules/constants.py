"""A trace saves a Python number as a constant without dimensions. PyTorch turns it back, for some operators only."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.schema import Schema
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.elements import only_value, stored

_TURNING_BACK: Final = ("aten::add", "aten::sub", "aten::mul", "aten::div")
_PYTHON_DTYPES: Final[dict[int | None, str]] = {
    dtypes.BOOLEAN: "bool",
    dtypes.INTEGER: "int64",
    dtypes.FLOATING: "float64",
    dtypes.COMPLEX: "complex128",
}


def with_constant_operand(schema: Schema, arguments: Sequence[object]) -> list[object]:
    """The arguments as TorchScript's executor passes them, if the second is a `prim::Constant` of the graph."""
    result = list(arguments)
    if schema.name in _TURNING_BACK and schema.overload == "Tensor":
        constant = result[1]
        if isinstance(constant, AbstractTensor) and constant.shape == ():
            dtype = _PYTHON_DTYPES.get(dtypes.category(constant.dtype))
            result[1] = dtypes.Number(dtype, (), [stored(only_value(constant), dtype)])
    return result
