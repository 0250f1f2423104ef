"""The vocabulary of the JSON that `torch.export.save` writes, across its versions."""

from __future__ import annotations

from typing import Any

from jitscope import dtypes
from jitscope.formats.guard import expect
from jitscope.ir.abstract import AbstractTensor, Size
from jitscope.model.size_names import usual_names
from jitscope.readers.exported.symbols import Symbols

Json = Any

OPERATOR_ENUMS = {
    "as_scalar_type": {number: dtype.number for number, dtype in dtypes.BY_PT2.items()},
    "as_layout": {7: 0, 1: 1, 2: 2, 6: 3, 3: 4, 4: 5, 5: 6},
    "as_memory_format": {1: 0, 4: 1, 2: 2, 3: 3},
}
"""From the file's numbering to the one that operators take."""


def union(value: Json) -> tuple[str, Json]:
    """Which member a union holds, and its content.

    PyTorch 2.1 writes every member, the unused ones as null; 2.2 writes `$type` and `$value`; later ones write one.
    """
    if len(value) == 1:
        (member,) = value.items()
    elif "$type" in value:
        member = value["$type"], value["$value"]
    else:
        (member,) = [pair for pair in value.items() if pair[1] is not None]
    return expect(member[0], str), member[1]


def dtype_name(number: int) -> str:
    return dtypes.BY_PT2[number].name if number in dtypes.BY_PT2 else f"dtype{expect(number, int)}"


def size(value: Json, symbols: Symbols, letter: str = "K") -> Size:
    kind, content = union(value)
    return symbols.size(expect(content["expr_str"], str), letter) if kind == "as_expr" else expect(content, int)


def tensor_of(meta: Json, symbols: Symbols) -> AbstractTensor:
    meta = meta.get("meta", meta)
    dtype, sizes = dtype_name(meta["dtype"]), meta["sizes"]
    letters = usual_names(dtype, [union(item)[0] != "as_expr" for item in sizes])
    return AbstractTensor(
        dtype, tuple([size(item, symbols, letter) for item, letter in zip(sizes, letters, strict=True)])
    )


def device_name(device: Json) -> str:
    index = device.get("index")
    return expect(device["type"], str) + ("" if index is None else f":{expect(index, int)}")


def input_specs(module: Json) -> list[tuple[str, str]]:
    """For each input of the graph, its role and, if it is state, its dotted name."""
    signature, inputs = module["signature"], module["graph"]["inputs"]
    if "input_specs" not in signature:  # PyTorch 2.1
        roles = {name: ("parameter", path) for name, path in signature["inputs_to_parameters"].items()}
        roles |= {name: ("buffer", path) for name, path in signature["inputs_to_buffers"].items()}
        return [roles.get(_tensor_name(argument), ("user_input", "")) for argument in inputs]
    specs = []
    for spec in signature["input_specs"]:
        role, content = union(spec)
        name = expect(content.get(f"{role}_name", ""), str)
        specs.append((role, name) if role != "constant_input" else ("constant_input", expect(content["name"], str)))
    return specs


def output_specs(module: Json) -> list[tuple[str, str]]:
    """For each output of the graph, its role and the state or input that it updates, if any."""
    signature, outputs = module["signature"], module["graph"]["outputs"]
    if "output_specs" not in signature:
        roles = {name: ("buffer_mutation", path) for name, path in signature["buffers_to_mutate"].items()}
        # A buffer's new value may be returned as well, and then comes twice.
        return [roles.pop(_tensor_name(argument), ("user_output", "")) for argument in outputs]
    return [
        (role, expect(content.get(role.replace("_mutation", "_name"), ""), str))
        for role, content in [union(spec) for spec in signature["output_specs"]]
    ]


def _tensor_name(argument: Json) -> str:
    kind, content = union(argument)
    return expect(content["name"], str) if kind == "as_tensor" else ""


def subgraphs(node: Json) -> list[Json]:
    return [content["graph"] for kind, content in [union(i["arg"]) for i in node["inputs"]] if kind == "as_graph"]


def all_graphs(graph: Json) -> list[Json]:
    graphs = [graph]
    for each in graphs:
        for node in each["nodes"]:
            if not node["target"].startswith("torch.ops.aten."):
                graphs += subgraphs(node)
    return graphs


def operator_name(target: str) -> tuple[str, str]:
    """The node's kind and overload. Python's own functions, which work on symbolic numbers, are in `sym`."""
    parts = target.split(".")
    if parts[:2] == ["torch", "ops"] and len(parts) > 3:
        overload = ".".join(parts[4:])
        return f"{parts[2]}::{parts[3]}", "" if overload == "default" else overload
    if (len(parts) > 1 and parts[0] in ("_operator", "math")) or (parts[0] == "torch" and "sym_" in parts[-1][:5]):
        return f"sym::{parts[-1].strip('_').removeprefix('sym_')}", ""
    return f"python::{target}", ""
