"""Runs a residual graph with PyTorch's own operators, and checks each shape that the graph claims on the way.

If the result and the module's state equal those of the real model, partial evaluation dropped nothing that matters.
"""

import copy
import types

import torch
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
    "prim::TupleUnpack": tuple,
    "prim::ListConstruct": lambda *items: list(items),
    "prim::TupleConstruct": lambda *items: items,
    "prim::unchecked_cast": lambda value: value,
    "prim::Uninitialized": lambda: None,
    "aten::warn": lambda *_: None,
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

    def run(self, evaluation, args):
        graph = evaluation.graph
        (result,) = self.block(graph, [self.module] * (len(graph.inputs) - len(evaluation.parameters)) + args)
        return result

    def bind(self, declared, values):
        for value, actual in zip(declared, values, strict=True):
            self.values[value] = actual
            if value.tensor is not None and isinstance(actual, torch.Tensor):
                assert fits(value.tensor, actual), f"{value.tensor} is really {actual.dtype}{list(actual.shape)}"

    def block(self, block, inputs):
        self.bind(block.inputs, inputs)
        for node in block.nodes:
            results = self.node(node, [self.values[value] for value in node.inputs])
            is_several = node.blocks or len(node.outputs) > 1 or node.kind.endswith("Unpack")
            self.bind(node.outputs, results if is_several else [results] * len(node.outputs))
        return [self.values[value] for value in block.outputs]

    def node(self, node, args):
        attributes = node.attributes
        match node.kind:
            case "prim::If":
                return self.block(node.blocks[0 if args[0] else 1], [])
            case "prim::Loop":
                return self.loop(node, *args)
            case "prim::Constant":
                return real(attributes.get("value"))
            case "prim::TensorLiteral":
                return torch.tensor(attributes["number"], dtype=getattr(torch, attributes["dtype"]))
            case "prim::ObjectConstruct":
                return types.SimpleNamespace(**dict(zip(attributes["fields"], args, strict=True)))
            case "prim::GetAttr":
                return attribute(args[0], attributes["name"])
            case "prim::SetAttr":
                owner, _, name = attributes["name"].rpartition(".")
                return setattr(attribute(args[0], owner), name, args[1])
            case "prim::RaiseException":
                raise RuntimeError(attributes["raises"])
            case "prim::isinstance":
                return any(type(args[0]) is CLASSES.get(option.kind) for option in attributes["types"])
        return apply(node, args)

    def loop(self, node, limit, goes_on, *carried):
        trips = 0
        while goes_on and trips < limit:
            goes_on, *carried = self.block(node.blocks[0], [trips, *carried])
            trips += 1
        assert node.attributes.get("trips", trips) == trips
        return carried


def attribute(found, name):
    for part in name.split(".") if name else ():
        if isinstance(found, dict):
            found = found[part] if part in found else found[int(part)]
        else:
            found = found[int(part)] if isinstance(found, list | tuple) else getattr(found, part)
    return found


def apply(node, args):
    kind, schema = node.kind, node.schema
    if kind in PLAIN:
        return PLAIN[kind](*args)
    if kind in READS and isinstance(args[0], list | dict):
        return READS[kind](*args)
    if kind in EDITS and isinstance(args[0], list | dict):
        result = EDITS[kind](*args)
        return result if kind in ("aten::pop", "aten::popitem", "aten::setdefault") else args[0]
    operator = torch._C._get_operation_overload(schema.name, schema.overload)[0]
    if schema.is_vararg:
        return operator(*args)
    pairs = list(zip(schema.arguments, args, strict=True))
    named = {argument.name: arg for argument, arg in pairs if argument.is_keyword_only}
    return operator(*[arg for argument, arg in pairs if not argument.is_keyword_only], **named)


def real(value):
    if isinstance(value, Tensor):
        return torch.tensor(value.flat(), dtype=getattr(torch, value.dtype)).reshape(value.shape)
    if isinstance(value, list | tuple):
        return type(value)(real(item) for item in value)
    if isinstance(value, Device):
        return torch.device(str(value))
    return value.value if isinstance(value, EnumValue) else value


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
