"""Operators on numbers, strings and containers. Python's own spelling is used only where it means the same."""

from __future__ import annotations

import ast
import re
from typing import Final

from jitscope.decompiler.operators.indexing import slice_of
from jitscope.decompiler.operators.tensors import SIGNS
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.printer import fits_in_f_string
from jitscope.decompiler.python.trees import call, code
from jitscope.decompiler.scope import Scope, known
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Node, Value


def _same(names: str, pattern: str) -> dict[str, str]:
    return {name: pattern.replace("NAME", name.partition("/")[0]) for name in names.split()}


def _signs(names: str) -> dict[str, str]:
    return {name: SIGNS[name] for name in names.split()}


# `name/2` is for two operands. A plain name is for as many as its pattern has.
_ANY: Final = {
    **_signs("eq ne"),
    "__is__": "_0 is _1",
    "__isnot__": "_0 is not _1",
    "Int": "int(_0)",
    "Float": "float(_0)",
    "Bool": "bool(_0)",
    "EnumName": "_0.name",
    "EnumValue": "_0.value",
    "wait": "_0.wait()",
    "awaitable_wait": "_0.wait()",
    "awaitable_nowait": "Await(None, _0)",
    "completed": "completed(_0)",
    "id": "id(_0)",
    "is_grad_enabled": "torch.is_grad_enabled()",
    "set_grad_enabled": "torch.set_grad_enabled(_0)",
    "is_autocast_enabled": "torch.is_autocast_enabled()",
    "is_autocast_cpu_enabled": "torch.is_autocast_enabled('cpu')",
    "is_scripting": "True",
    "manual_seed": "torch.manual_seed(_0)",
    "dict/0": "{}",
    "dict": "dict(_0)",
}
_SEQUENCE: Final = {"__getitem__": "_0[_1]", "len": "len(_0)", "__contains__": "_1 in _0"}
_BY_FAMILY: Final = {
    "number": {
        **_signs("add sub mul neg lt le gt ge __and__ __or__ __xor__"),
        **_same("floor ceil exp sin cos tan tanh atan erf fabs isnan isinf isfinite degrees radians", "math.NAME(_0)"),
        **_same("gcd copysign atan2", "math.NAME(_0, _1)"),
        **_same("abs chr", "NAME(_0)"),
        **_same("min max", "NAME(_0, _1)"),
        **_same("hex oct bin", "NAME(_0)"),
        "sqrt": "sqrt(_0)",
        "log": "log(_0)",
        "round": "round(float(_0), 0)",
        "Complex/2": "complex(_0, _1)",
        "NumToTensor": "torch.tensor(_0)",
        "__range_length": "len(range(_0, _1, _2))",
        "__derive_index": "_1 + _0 * _2",
        "rangelist": "list(range(_0))",
    },
    "List": {
        **_SEQUENCE,
        **_signs("add mul"),
        **_same("append extend remove index count pop", "_0.NAME(_1)"),
        **_same("clear reverse copy", "_0.NAME()"),
        **_same("list sorted any all sum min max", "NAME(_0)"),
        **_same("min/2 max/2", "NAME(_0, _1)"),
        "select": "_0[_1]",
        "add_": "_0.extend(_1)",
        "mul_": "_0.__imul__(_1)",
        "insert": "_0.insert(_1, _2)",
        "sort": "_0.sort(reverse=_1)",
        "Size": "list(_0)",
    },
    "Dict": {
        **_SEQUENCE,
        **_same("keys values items", "list(_0.NAME())"),
        **_same("clear copy", "_0.NAME()"),
        **_same("get pop update", "_0.NAME(_1)"),
        **_same("get/3 pop/3 setdefault/3", "_0.NAME(_1, _2)"),
    },
    "str": {
        **_signs("add mul lt le gt ge"),
        **_same("strip lstrip rstrip join", "_0.NAME(_1)"),
        # TorchScript's strings are bytes.
        **_same("lower upper", "_0.encode().NAME().decode()"),
        "len": "len(_0.encode())",
        "__contains__": "_1 in _0",
        "device": "torch.device(_0)",
        "device/2": "torch.device(_0, _1)",
    },
    "Device": _same("type index", "_0.NAME"),
    "Tensor": {
        **_same(
            "data device dtype grad layout requires_grad itemsize nbytes is_cpu is_cuda is_meta is_mkldnn is_mps "
            "is_nested is_quantized is_sparse is_sparse_csr is_vulkan is_xla is_xpu is_ipu is_mtia is_maia T mT H mH "
            "real imag is_leaf",
            "_0.NAME",
        ),
        "numpy_T": "_0.T",
        "matrix_H": "_0.H",
        "shape": "list(_0.shape)",
        "len": "len(_0)",
        "sym_numel": "_0.numel()",
        "IntImplicit": "int(_0)",
        "FloatImplicit": "float(_0)",
        "ScalarImplicit": "_0.item()",
        "ImplicitTensorToNum": "_0.item()",
        "tolist/3": "_0.tolist()",
    },
}
_NUMBERS: Final = (t.INT, t.FLOAT, t.BOOL, t.NUMBER)
_PRINTS_ALIKE: Final = (t.INT, t.BOOL, t.STR, t.NONE, t.DEVICE, t.INT_LIST)


def is_count(value: Value, depth: int = 8) -> bool:
    """Whether a number surely is not negative."""
    node = value.node
    if node is None or not depth:
        return False
    if node.kind in ("aten::add", "aten::mul", "aten::floordiv", "aten::Float"):
        return all([is_count(operand, depth - 1) for operand in node.inputs])
    if node.kind == "aten::__getitem__":
        return node.inputs[0].node is not None and node.inputs[0].node.kind == "aten::size"
    if node.kind == "prim::Constant":
        return isinstance(number := known(value), int | float) and number >= 0
    return node.kind in ("aten::size", "aten::len", "aten::numel", "aten::dim", "aten::sym_size")


def spell_primitive(scope: Scope, node: Node, name: str) -> ast.expr | ast.stmt | None:
    inputs = node.inputs
    first = inputs[0].type if inputs else t.NONE
    if name in ("eq", "ne", "__contains__") and (compared := _compare_enumerated(scope, name, inputs)):
        return compared
    if name in ("format", "percentFormat", "str"):
        return _text(scope, node, name)
    operands = [scope.operand(value) for value in inputs]
    if name in ("__is__", "__isnot__") and all([isinstance(operand, ast.Constant) for operand in operands]):
        return ast.Constant((trees.fingerprint(operands[0]) == trees.fingerprint(operands[1])) == (name == "__is__"))
    has_tensor = any([value.type is t.TENSOR for value in inputs[1:]]) and first.kind not in ("List", "Dict")
    if has_tensor or (first is t.TENSOR and name in ("eq", "ne")):
        return code(_ANY[name], *operands) if name in ("__is__", "__isnot__") else None
    family = "number" if first in _NUMBERS else first.kind
    if family == "number" and (tree := _arithmetic(node, name, operands)):
        return tree
    if family in ("List", "Dict"):
        if name == "_set_item":
            return trees.assign(trees.subscript(operands[0], operands[1]), operands[2])
        if name == "Delete":
            return ast.Delete([trees.subscript(*operands)])
        if name == "slice":
            tree = trees.subscript(operands[0], slice_of(*operands[1:]))
            return scope.sequence(node.outputs[0], tree) if inputs[0] in scope.tuples else tree
        if name in ("pop", "sort") and family == "List" and known(inputs[1]) == {"pop": -1, "sort": False}[name]:
            return call(trees.attribute(operands[0], name))
        if name == "sum" and first.args[0] is not t.INT:
            return None
    if family == "str" and name in ("startswith", "endswith") and [known(v) for v in inputs[2:]] == [0, -1]:
        return call(trees.attribute(operands[0], name), operands[1:2])
    if name == "__not__":
        return trees.negate(operands[0])
    patterns = _BY_FAMILY.get(family, {})
    for key in (f"{name}/{len(inputs)}", name):
        pattern = patterns.get(key) or _ANY.get(key)
        if pattern and ("/" in key or _arity(pattern) == len(inputs)):
            tree = code(pattern, *operands)
            is_widened = name in ("min", "max") and node.outputs[0].type is t.FLOAT
            return call("float", [tree]) if is_widened and any([v.type is t.INT for v in inputs]) else tree
    return None


def _arity(pattern: str) -> int:
    return sum([f"_{index}" in pattern for index in range(3)])


def _arithmetic(node: Node, name: str, operands: list[ast.expr]) -> ast.expr | None:
    inputs = node.inputs
    if any([value.type not in _NUMBERS for value in inputs]):
        return None
    are_ints = all([value.type is t.INT for value in inputs])
    last = known(inputs[-1])
    is_nonzero = isinstance(last, int | float) and last != 0
    match name:
        case "div":
            return code("_0 / _1" if is_nonzero else "divide(_0, _1)", *operands)
        case "floordiv" if are_ints:
            return code("_0 // _1", *operands)
        case "remainder" if are_ints or is_nonzero:
            return code("_0 % _1", *operands)
        case "__lshift__" | "__rshift__" if isinstance(last, int) and 0 <= last < 32:
            return code(SIGNS[name], *operands)
        case "hash" if inputs[0].type in (t.INT, t.BOOL):
            return call("int", operands)
        case "pow" if node.outputs[0].type is t.FLOAT and (isinstance(last, int) or is_count(inputs[0])):
            return code("_0 ** _1" if t.FLOAT in [value.type for value in inputs] else "float(_0) ** _1", *operands)
        case "sqrt" if is_count(inputs[0]):
            return code("math.sqrt(_0)", *operands)
        case "NumToTensor" if inputs[0].type is t.FLOAT:
            return code("torch.tensor(_0, dtype=torch.float64)", *operands)
        case "NumToTensor" if inputs[0].type is t.NUMBER:
            return code("torch.tensor(_0, dtype=torch.float64 if isinstance(_0, float) else None)", *operands)
    return None


def _compare_enumerated(scope: Scope, name: str, inputs: list[Value]) -> ast.expr | None:
    kind = next((scope.enumerated[value] for value in inputs if value in scope.enumerated), None)
    if kind is None:
        return None
    if name != "__contains__":
        is_plain = all([value in scope.enumerated or isinstance(known(value), int) for value in inputs])
        return code(SIGNS[name], *[scope.as_enumerated(value, kind) for value in inputs]) if is_plain else None
    listed = inputs[0].node
    if listed is None or listed.kind != "prim::ListConstruct" or len(scope.users[inputs[0]]) > 1:
        return None
    options = trees.tuple_of([scope.as_enumerated(value, kind) for value in listed.inputs])
    return code("_0 in _1", scope.values[inputs[1]], options)


def _text(scope: Scope, node: Node, name: str) -> ast.expr | None:
    """TorchScript prints floats and containers in its own way, which matters everywhere but in a message."""
    values = node.inputs[name != "str" :]
    packed = values[0].node if name == "percentFormat" and len(values) == 1 else None
    if packed is not None and packed.kind == "prim::TupleConstruct":
        values = packed.inputs
    users = scope.users.get(node.outputs[0], [])
    is_message = all([user is not None and user.kind in ("prim::RaiseException", "aten::warn") for user in users])
    if not is_message and any([_prints_otherwise(value.type) for value in values]):
        scope.unit.warn(
            f"{shorten(scope.place)} turns a tensor or an object into text, which Python lays out otherwise"
        )
    operands = [scope.values[value] if is_message else scope.operand(value) for value in values]
    texts = [
        operand if is_message or value.type in _PRINTS_ALIKE else call("to_text", [operand])
        for operand, value in zip(operands, values, strict=True)
    ]
    if name == "str":
        return texts[0] if texts[0] is not operands[0] else call("str", operands)
    pattern = known(node.inputs[0])
    if name == "percentFormat":
        letters = re.findall(r"%(.)", pattern, re.DOTALL) if isinstance(pattern, str) else []
        letters = [letter for letter in letters if letter != "%"]
        is_packed = any([value.type.kind == "Tuple" for value in values])
        if is_packed or len(letters) != len(values) or not set(letters) <= set("sdieEfF"):
            return None
        parts = [text if letter == "s" else plain for letter, text, plain in zip(letters, texts, operands, strict=True)]
        return code("_0 % _1", scope.operand(node.inputs[0]), trees.tuple_of(parts))
    if not isinstance(pattern, str) or pattern.count("{}") != len(values) or not all(map(fits_in_f_string, operands)):
        return call("fill", [scope.operand(node.inputs[0]), *operands])
    first, *pieces = pattern.split("{}")
    fields: list[ast.expr] = [ast.Constant(first)]
    for text, piece in zip(texts, pieces, strict=True):
        fields += [ast.FormattedValue(text, -1), ast.Constant(piece)]
    return ast.JoinedStr(fields) if values else fields[0]


def _prints_otherwise(type_: t.Type) -> bool:
    is_record = isinstance(type_, t.ClassType | t.EnumType | t.NamedTupleType)
    return is_record or type_ in (t.TENSOR, t.COMPLEX, t.ANY) or any([_prints_otherwise(arg) for arg in type_.args])
