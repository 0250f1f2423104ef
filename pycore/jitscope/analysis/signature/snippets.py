"""An example call as lines of Python, and a signature as Triton's `config.pbtxt`. Text from the file stays text."""

from __future__ import annotations

import json
import keyword
import math
from typing import TYPE_CHECKING, Final

from jitscope.analysis.signature.forms import flattened, mapped
from jitscope.diagnostics import Error
from jitscope.dtypes import BY_NAME, INTEGER
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.schema import NO_DEFAULT
from jitscope.ir.values import Device, EnumValue
from jitscope.model.inputs import parameters_of

if TYPE_CHECKING:
    from jitscope.analysis.signature.signature import Signature
    from jitscope.ir.function import Function

_TRITON_TYPES: Final = {
    "bool": "BOOL",
    "float16": "FP16",
    "bfloat16": "BF16",
    "float32": "FP32",
    "float64": "FP64",
    **{name: name.upper() for name in ("uint8", "int8", "int16", "int32", "int64")},
}


class _Variable:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name


def python_lines(signature: Signature, sizes: dict[str, int], file: str) -> list[str]:
    assert signature.usual is not None
    function, module = signature.target
    lines = ["import torch"]
    names: list[str] = []
    if function.has_recorded_shapes:
        lines.append(f"model = torch.export.load({file!r}).module()")
    elif signature.model.format.startswith("TorchScript") and signature.model.root is not None:
        lines.append(f"model = torch.jit.load({file!r})")
    pairs = list(zip(parameters_of(function), signature.usual.solution.at(sizes), strict=True))
    while (
        pairs
        and pairs[-1][0].default is not NO_DEFAULT
        and not any([isinstance(item, AbstractTensor) for item in flattened(pairs[-1][1])])
    ):
        pairs.pop()
    for index, (parameter, value) in enumerate(pairs):
        name = (
            parameter.name
            if _is_name(parameter.name) and parameter.name not in ("torch", "model", *names)
            else f"argument{index}"
        )
        lines.append(f"{name} = {_expression(value)}")
        names.append(name)
    callee = function.name if function.owner is None and _is_name(function.name) else "model"
    path = module.path.split(".") if module is not None and module.path else []
    for part in [*path, function.name][: len(path) + (function.name != "forward")] if callee == "model" else ():
        callee = f"{callee}.{part}" if _is_name(part) else f"getattr({callee}, {part!r})"
    return [*lines, f"result = {callee}({', '.join(_arguments(function, names))})"]


def _arguments(function: Function, names: list[str]) -> list[str]:
    layout = function.input_layout
    if layout is None or len(flattened(layout)) != len(names):
        return names
    variables = [_Variable(name) for name in names]
    positional, named = [
        mapped(part, lambda index: variables[index] if isinstance(index, int) else None) for part in layout
    ]
    assert isinstance(positional, list) and isinstance(named, dict)
    texts = [
        f"{key}={_expression(item)}" if _is_name(key) else f"**{_expression({key: item})}"
        for key, item in named.items()
    ]
    return [*[_expression(item) for item in positional], *texts]


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def _expression(value: object) -> str:
    if isinstance(value, AbstractTensor):
        dtype = value.dtype if value.dtype in BY_NAME else "float32"
        sizes = ", ".join([str(size) for size in value.shape or ()]) or "()"
        if dtype.startswith("q"):
            return f"torch.quantize_per_tensor(torch.rand({sizes}), 0.1, 0, torch.{dtype})"
        maker = "ones" if BY_NAME[dtype].category <= INTEGER else "rand"
        return f"torch.{maker}({sizes}{'' if dtype == 'float32' else f', dtype=torch.{dtype}'})"
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_expression(key)}: {_expression(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        text = ", ".join([_expression(item) for item in value])
        return f"[{text}]" if isinstance(value, list) else f"({text}{',' * (len(value) == 1)})"
    if isinstance(value, Device):
        return f"torch.device({str(value)!r})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return "..." if value is UNKNOWN else repr(value.value if isinstance(value, EnumValue) else value)


def triton_config(signature: Signature, name: str) -> str:
    """Raises `Error` where Triton's PyTorch backend cannot serve the function as it is."""
    call = signature.usual
    if call is None:
        raise Error(signature.gave_up)
    if signature.target.function.name != "forward" or signature.target.function.has_recorded_shapes:
        raise Error("Triton's pytorch_libtorch platform serves only the forward method of a TorchScript file")
    inputs: list[tuple[str, object]] = []
    for parameter, value in zip(parameters_of(signature.target.function), call.solution.arguments, strict=True):
        if isinstance(value, dict) and len(call.inputs) == 1:
            inputs += [(str(key), item) for key, item in value.items()]
        elif isinstance(value, AbstractTensor):
            inputs.append((f"{parameter.name}__{len(inputs)}", value))
        elif parameter.default is NO_DEFAULT:
            inputs.append((parameter.name, value))
    result = call.solution.renamed(call.evaluation.result)
    outputs = [
        (f"output__{index}", item) for index, item in enumerate(result if isinstance(result, tuple) else [result])
    ]
    lines = [f"name: {json.dumps(name)}", 'platform: "pytorch_libtorch"', "max_batch_size: 0"]
    lines += [f"# Requires {condition}" for condition in call.requires]
    for section, entries in (("input", inputs), ("output", outputs)):
        lines += [f"{section} [", ",\n".join([_triton_entry(*entry) for entry in entries]), "]"]
    return "\n".join(lines) + "\n"


def _triton_entry(name: str, tensor: object) -> str:
    if not isinstance(tensor, AbstractTensor) or tensor.shape is None or tensor.dtype not in _TRITON_TYPES:
        raise Error(
            f"Triton passes only tensors of a known rank and a plain dtype, which {name} is not. Wrap the model"
        )
    dims = ", ".join([str(size) if isinstance(size, int) else "-1" for size in tensor.shape])
    shape = f"dims: [ {dims} ]" if dims else "dims: [ 1 ] reshape: { shape: [ ] }"
    return f"  {{ name: {json.dumps(name)} data_type: TYPE_{_TRITON_TYPES[tensor.dtype]} {shape} }}"
