"""Calls of real operators with PyTorch's answers, as JSON, and the files in which they are kept."""

import json
import lzma
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.types import ClassType
from jitscope.ir.values import Device, Instance
from jitscope.operators.rules import find_rule
from jitscope.operators.rules.packed import read_packed
from jitscope.operators.rules.registry import ENTRIES, FAMILIES
from rule_schemas import schema_of

FOLDER = Path(__file__).parents[1] / "fixtures" / "shapes"
HOW_TO_RECORD = (
    "With PyTorch installed, run `python scripts/fixtures/shape_rules.py NAME...` for these operators. If PyTorch's"
    " OpInfo has no sample for one, first call it from a file in tests/shapes/samples/, which says how in __init__.py."
)


class Call(NamedTuple):
    name: str
    overload: str | None
    """`None` for a node that has no schema."""
    arguments: list
    results: list | None
    """`None` if PyTorch raised."""
    flops: int | None
    facts: list[int] | None = None
    """How much the rule said of each variant when the call was recorded. It may come to say more, but not less."""

    @property
    def rule(self):
        return find_rule(self.name, None if self.overload is None else schema_of(self.name, self.overload))


def all_rules():
    for family in FAMILIES:
        import_module(f"jitscope.operators.rules.{family}")
    return ENTRIES


def family_of(function):
    return function.__module__.rpartition(".")[2]


def recorded_families():
    return sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.jsonl.xz"))


def read_calls(family):
    lines = lzma.decompress((FOLDER / f"{family}.jsonl.xz").read_bytes()).splitlines()
    return [Call(*json.loads(line)) for line in lines]


def write_calls(family, calls):
    path = FOLDER / f"{family}.jsonl.xz"
    lines = sorted(json.dumps(call, separators=(",", ":")) + "\n" for call in calls)
    if lines:
        path.write_bytes(lzma.compress("".join(lines).encode()))
    else:
        path.unlink(missing_ok=True)


class SavedTensor(Tensor):
    def __init__(self, dtype, shape, values):
        self.dtype, self.shape, self.elements = dtype, tuple(shape), values

    def flat(self, count=None):
        return self.elements[:count]


def decode(value):
    """What a rule takes or gives. An object of a C++ class goes through `read_packed`, so that is tested too."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        dtype, shape, values = value["tensor"]
        return AbstractTensor(dtype, None if shape is None else tuple(shape), values)
    if "complex" in value:
        return complex(*value["complex"])
    if "device" in value:
        return Device(value["device"])
    return read_packed(decode_state(value)) if "object" in value else UNKNOWN


def decode_state(value):
    match value:
        case {"object": name, "state": state}:
            return Instance(ClassType(name, is_native=True), {}, decode_state(state))
        case {"tensor": fields}:
            return SavedTensor(*fields)
        case {"tuple": items}:
            return tuple(decode_state(items))
        case list():
            return [decode_state(item) for item in value]
    return value
