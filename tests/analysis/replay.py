"""Runs a simplified graph with PyTorch's own operators, and checks each shape that the graph claims on the way.

If the result and the module's state equal those of the real model, simplification dropped nothing that matters.
"""

import copy
import types

import torch
from jitscope.analysis.graph import Call, If, Loop, State
from jitscope.analysis.operands import UNSET, Constant, Expression, Pack, Updated, Weight, Wire
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.values import Device, EnumValue

EDITS = {
    "aten::append": lambda items, item: items.append(item),
    "aten::extend": lambda items, more: items.extend(more),
    "aten::add_": lambda items, more: items.extend(more),
    "aten::mul_": lambda items, count: items.__imul__(count),
    "aten::insert": lambda items, index, item: items.insert(index, item),
    "aten::_set_item": lambda items, key, item: items.__setitem__(key, item),
    "aten::Delete": lambda items, key: items.__delitem__(key),
    "aten::pop": lambda items, *key: items.pop(*key),
    "aten::popitem": lambda items: items.popitem(),
    "aten::clear": lambda items: items.clear(),
    "aten::reverse": lambda items: items.reverse(),
    "aten::remove": lambda items, item: items.remove(item),
    "aten::sort": lambda items, reverse: items.sort(reverse=reverse),
    "aten::update": lambda items, more: items.update(more),
    "aten::setdefault": lambda items, key, item: items.setdefault(key, item),
}
READS = {
    "aten::__getitem__": lambda items, key: items[key],
    "aten::get": lambda items, *key: items.get(*key),
    "aten::len": len,
    "aten::slice": lambda items, start, end, step: items[start:end:step],
    "aten::add": lambda a, b: a + b,
    "aten::mul": lambda a, b: a * b,
    "aten::list": list,
    "aten::copy": copy.copy,
    "aten::keys": list,
    "aten::values": lambda items: list(items.values()),
    "aten::items": lambda items: list(items.items()),
    "aten::__contains__": lambda items, item: item in items,
}
PLAIN = {
    "prim::TupleIndex": lambda items, index: items[index],
    "prim::ListUnpack": tuple,
    "prim::DictConstruct": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "prim::GetAttr": getattr,
    "prim::SetAttr": lambda owner, name, value: setattr(owner, name, value) or owner,
    "prim::tolist": lambda tensor, *_: tensor.tolist(),
    "prim::Print": lambda *_: None,
    "aten::dict": dict,
    "aten::tensor": lambda data, dtype, *_: torch.tensor(data, dtype=None if dtype is None else dtype_numbered(dtype)),
    "aten::as_tensor": lambda data, dtype, _: torch.as_tensor(
        data, dtype=None if dtype is None else dtype_numbered(dtype)
    ),
    "aten::__is__": lambda a, b: a is b,
    "aten::__isnot__": lambda a, b: a is not b,
    "aten::format": lambda text, *parts: text.format(*parts),
}
CLASSES = {"int": int, "float": float, "bool": bool, "str": str, "Tensor": torch.Tensor, "List": list, "Tuple": tuple}


class Replay:
    def __init__(self, module=None):
        self.module = module
        self.values = {}
        self.as_made = {}
        """A formula reads a wire as it was when it was made, whatever is done to it in place later."""
        self.claims = 0

    def run(self, graph, args):
        for (_, operand), arg in zip(graph.inputs, args, strict=False):
            self.bind(operand, arg)
        self.steps(graph.steps)
        return self.value(graph.result)

    def bind(self, operand, value):
        if isinstance(operand, Pack):
            for item, part in zip(operand.items, value.values() if operand.kind == "dict" else value, strict=True):
                self.bind(item, part)
        elif isinstance(operand, Wire):
            self.values[operand] = value
            self.as_made[operand] = snapshot(value)
            claim = operand.tensor
            if claim is not None and isinstance(value, torch.Tensor):
                self.claims += claim.shape is not None
                assert fits(claim, value), f"{operand!r} is really {value.dtype}{list(value.shape)}"

    def attribute(self, name):
        found = self.module
        for part in name.split(".") if name else ():
            if isinstance(found, dict):
                found = found[part] if part in found else found[int(part)]
            else:
                found = found[int(part)] if isinstance(found, list | tuple) else getattr(found, part)
        return found

    def value(self, operand):
        if isinstance(operand, Wire):
            return self.values[operand]
        if isinstance(operand, Updated):
            assert all(write in self.values for write in operand.writes)
            return self.value(operand.original)
        if isinstance(operand, Constant):
            if operand.dtype:
                return torch.tensor(operand.value, dtype=getattr(torch, operand.dtype))
            return real(operand.value)
        if isinstance(operand, Weight):
            return self.attribute(operand.name) if operand.name else real(operand.value)
        if isinstance(operand, Expression):
            if operand.kind == "prim::If":
                return self.value(operand.operands[1 if self.value(operand.operands[0]) else 2])
            frozen = {} if operand.kind in ("prim::TupleIndex", "aten::__is__", "aten::__isnot__") else self.as_made
            args = [frozen[item] if item in frozen else self.value(item) for item in operand.operands]
            return self.apply(operand.kind, operand.node, args)
        items = [self.value(item) for item in operand.items]
        if operand.kind in ("list", "tuple"):
            return items if operand.kind == "list" else tuple(items)
        named = dict(zip(operand.keys, items, strict=True))
        return named if operand.kind == "dict" else types.SimpleNamespace(**named)

    def apply(self, kind, node, args):
        if kind in PLAIN:
            return PLAIN[kind](*args)
        if kind in READS and isinstance(args[0], list | dict):
            return READS[kind](*args)
        if kind == "prim::isinstance":
            return any(type(args[0]) is CLASSES.get(option.kind) for option in node.attributes["types"])
        schema = node.schema
        operator = torch._C._get_operation_overload(schema.name, schema.overload)[0]
        if schema.is_vararg:
            return operator(*args)
        pairs = list(zip(schema.arguments, args, strict=True))
        named = {argument.name: arg for argument, arg in pairs if argument.is_keyword_only}
        return operator(*[arg for argument, arg in pairs if not argument.is_keyword_only], **named)

    def steps(self, steps):
        for step in steps:
            if isinstance(step, Call):
                self.steps(step.steps)
                continue
            if isinstance(step, If):
                branch = step.then if self.value(step.condition) else step.otherwise
                self.steps(branch.steps)
                results = [self.value(result) for result in branch.results]
            elif isinstance(step, Loop):
                results = self.loop(step)
            elif isinstance(step, State):
                results = self.state(step)
            else:
                results = self.operator(step)
            for wire, result in zip(step.outputs, results, strict=False):
                self.bind(wire, result)

    def loop(self, step):
        carried = [self.value(item.initial) for item in step.carried]
        goes_on, limit, trips = self.value(step.condition), self.value(step.limit), 0
        while goes_on and trips < limit:
            self.bind(step.index, trips)
            for item, value in zip(step.carried, carried, strict=True):
                self.bind(item.inner, value)
            self.steps(step.steps)
            goes_on, trips = self.value(step.again), trips + 1
            carried = [self.value(item.following) for item in step.carried]
        assert step.trips in (None, trips)
        return carried

    def state(self, step):
        if step.value is None:
            return [self.attribute(step.name)]
        owner, _, name = step.name.rpartition(".")
        setattr(self.attribute(owner), name, self.value(step.value))
        return []

    def operator(self, step):
        args = [self.value(operand) for operand in step.operands]
        if step.kind == "prim::RaiseException":
            raise RuntimeError(step.error)
        if step.kind in EDITS and isinstance(args[0], list | dict):
            return [args[0], EDITS[step.kind](*args)]
        result = self.apply(step.kind, step.node, args)
        declared = step.node.outputs
        is_spread = len(declared) == 1 and declared[0].type.kind == "List" and step.outputs[0].type.kind == "Tensor"
        if len(declared) > 1 or is_spread or step.kind == "prim::ListUnpack":
            assert len(result) == len(step.outputs)
            return result
        return [result]


def real(value):
    if isinstance(value, Tensor):
        return torch.tensor(value.flat(), dtype=getattr(torch, value.dtype)).reshape(value.shape)
    if isinstance(value, list | tuple):
        return type(value)(real(item) for item in value)
    if isinstance(value, Device):
        return torch.device(str(value))
    return None if value is UNSET else value.value if isinstance(value, EnumValue) else value


def snapshot(value):
    if isinstance(value, torch.Tensor):
        return value.clone() if value.numel() <= 64 else value.detach()
    return copy.copy(value) if isinstance(value, list | dict) else value


def dtype_numbered(number):
    return torch.ops.aten.empty([0], dtype=number).dtype


def fits(claim, tensor):
    if claim.dtype not in (None, str(tensor.dtype).removeprefix("torch.")):
        return False
    if claim.shape is None:
        return True
    sizes = zip(claim.shape, tensor.shape, strict=False)
    return len(claim.shape) == tensor.dim() and all(size in (None, actual) for size, actual in sizes)


def describe(value):
    """A real argument as `--input` takes it."""
    if isinstance(value, torch.Tensor):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {describe(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(describe(item) for item in value) + "]"
    return repr(value)


def assert_same(got, expected):
    if isinstance(expected, torch.Tensor):
        if expected.is_quantized:
            got, expected = got.dequantize(), expected.dequantize()
        torch.testing.assert_close(got, expected, equal_nan=True, rtol=1e-3, atol=1e-4)
    elif isinstance(expected, dict):
        assert list(got) == list(expected)
        assert_same(list(got.values()), list(expected.values()))
    elif isinstance(expected, list | tuple):
        assert len(got) == len(expected), f"{got} is not {expected}"
        for a, b in zip(got, expected, strict=True):
            assert_same(a, b)
    elif isinstance(expected, float):
        torch.testing.assert_close(float(got), expected, equal_nan=True)
    elif expected is None or isinstance(expected, int | str):
        assert got == expected, f"{got!r} is not {expected!r}"
