"""Operators on tensors, as a person would write them. `torch.ops` is for those that PyTorch spells in no other way."""

from __future__ import annotations

import ast
import os
from functools import cache
from typing import Final, NamedTuple

from jitscope.decompiler.helpers import LIBRARIES
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import is_identifier
from jitscope.decompiler.python.trees import call, code, is_literal
from jitscope.decompiler.scope import Scope, known
from jitscope.decompiler.unit import Unsupported
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Node, Value
from jitscope.ir.schema import NO_DEFAULT, Argument
from jitscope.nn.layers import REQUIRED, parse_parameters
from jitscope.operators import table

SIGNS: Final = {
    "add": "_0 + _1",
    "sub": "_0 - _1",
    "rsub": "_1 - _0",
    "mul": "_0 * _1",
    "div": "_0 / _1",
    "floor_divide": "_0 // _1",
    "remainder": "_0 % _1",
    "pow": "_0 ** _1",
    "matmul": "_0 @ _1",
    "eq": "_0 == _1",
    "ne": "_0 != _1",
    "lt": "_0 < _1",
    "le": "_0 <= _1",
    "gt": "_0 > _1",
    "ge": "_0 >= _1",
    "__and__": "_0 & _1",
    "__or__": "_0 | _1",
    "__xor__": "_0 ^ _1",
    "__lshift__": "_0 << _1",
    "__rshift__": "_0 >> _1",
    "neg": "-_0",
    "bitwise_not": "~_0",
}
_IDIOMS: Final = {"alias": "_0[...]", "lift_fresh": "_0[...]", "lift_fresh_copy": "_0.clone()"}
_ENUMERATED_ARGUMENTS: Final = {
    **dict.fromkeys(["dtype", "out_dtype", "input_dtype", "output_dtype", "type1", "type2"], "dtype"),
    "layout": "layout",
    "memory_format": "memory_format",
}
_VARIADIC: Final = frozenset("view reshape permute expand repeat zeros ones empty rand randn".split())
_AS_FUNCTION: Final = frozenset(
    "addmm baddbmm bmm mm cos sin exp log log1p sqrt rsqrt sigmoid tanh erf flatten maximum minimum where div add sub "
    "roll tril triu isnan isinf topk sort gather".split()
)
_ANY_OVERLOAD: Final = frozenset(
    "tensor as_tensor cpu cuda dim numel item stride element_size is_contiguous is_floating_point is_complex "
    "storage_offset copy_ dequantize".split()
)
"""TorchScript's own overloads of these take what the Python function takes."""
_POOL = "input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False"
_DROPOUT = "input, p, training:train=True"
_WRAPPED: Final = {
    **{name: f"F.{name}(input)" for name in "relu relu6 silu mish selu hardswish hardsigmoid".split()},
    **{f"max_pool{n}d": f"F.max_pool{n}d({_POOL})" for n in (1, 2, 3)},
    **{f"adaptive_avg_pool{n}d": f"F.adaptive_avg_pool{n}d(input, output_size)" for n in (2, 3)},
    "leaky_relu": "F.leaky_relu(input, negative_slope=0.01)",
    "hardtanh": "F.hardtanh(input, min_val=-1.0, max_val=1.0)",
    "celu": "F.celu(input, alpha=1.0)",
    "elu": "F.elu(input, alpha=1.0, :scale=1, :input_scale=1)",
    "threshold": "F.threshold(input, threshold, value)",
    "glu": "F.glu(input, dim=-1)",
    "log_sigmoid": "F.logsigmoid(input)",
    "softmax": "F.softmax(input, dim=None, dtype=None)",
    "log_softmax": "F.log_softmax(input, dim=None, dtype=None)",
    "dropout": f"F.dropout({_DROPOUT})",
    "alpha_dropout": "F.alpha_dropout(input, p, training:train=False)",
    "batch_norm": "F.batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, "
    "momentum=0.1, eps=1e-5, :cudnn_enabled)",
    "layer_norm": "F.layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5, :cudnn_enable)",
    "group_norm": "F.group_norm(input, num_groups, weight=None, bias=None, eps=1e-5, :cudnn_enabled)",
    "embedding": "F.embedding(input:indices, weight, :padding_idx=-1, scale_grad_by_freq=False, sparse=False)",
    "pad": "F.pad(input, pad, mode='constant', value=None)",
    "constant_pad_nd": "F.pad(input, pad, value=0)",
    "im2col": "F.unfold(input, kernel_size, dilation=1, padding=0, stride=1)",
    "col2im": "F.fold(input, output_size, kernel_size, dilation=1, padding=0, stride=1)",
    "norm": "torch.norm(input, p, dim, keepdim=False)",
    "einsum": "torch.einsum(equation, tensors, :path=None)",
    "broadcast_tensors": "torch.broadcast_tensors(tensors)",
    "meshgrid": "torch.meshgrid(tensors, indexing='')",
    "split": "Tensor.split(input, split_size, dim=0)",
    "split_with_sizes": "Tensor.split(input, split_sizes, dim=0)",
    "unflatten": "Tensor.unflatten(input, dim, sizes)",
}
"""Functions whose parameters are not those of the schema. `a:b` is the parameter `a`, for the schema's `b`. `:b` has no
parameter: it must have the value given, or does not matter."""
_IN_PLACE: Final = frozenset(
    "relu relu6 silu mish selu hardswish hardsigmoid leaky_relu hardtanh celu elu threshold dropout".split()
)
_INTERPOLATIONS: Final = {
    f"upsample_{mode}{n}d": mode
    for mode, ranks in {"nearest": "123", "linear": "1", "bilinear": "2", "bicubic": "2", "trilinear": "3"}.items()
    for n in ranks
}
_PADDINGS: Final = {
    f"{word}_pad{n}d": mode for word, mode in (("reflection", "reflect"), ("replication", "replicate")) for n in "123"
}
_NOT_NAMESPACES: Final = frozenset(["load_library", "import_module", "loaded_libraries", "prim", "higher_order", "sym"])


class _Operand(NamedTuple):
    formal: Argument
    value: Value
    tree: ast.expr


@cache
def _spellings() -> dict[str, tuple[list[str], list[str]]]:
    path = os.path.join(os.path.dirname(__file__), "spellings.txt")
    text: str = __spec__.loader.get_data(path).decode()  # type: ignore[union-attr]
    rows = [line.partition("\t") for line in text.splitlines()]
    return {left.split()[0]: (left.split()[1:], right.split()) for left, _, right in rows}


def _operands(scope: Scope, node: Node, *, shortens: bool) -> list[_Operand]:
    """The Python bindings take `2` for `[2, 2]`, and `torch.ops` does not."""
    assert node.schema is not None
    found = []
    for formal, value in zip(node.schema.arguments, node.inputs, strict=False):
        kind = _ENUMERATED_ARGUMENTS.get(formal.name) if formal.type.text in ("int", "int?") else None
        tree = scope.as_enumerated(value, kind) if kind else scope.operand(value)
        if shortens and formal.size and isinstance(tree, ast.List) and len(tree.elts) == formal.size:
            is_uniform = all([isinstance(item, ast.Constant) for item in tree.elts])
            is_uniform = is_uniform and len({trees.fingerprint(item) for item in tree.elts}) == 1
            tree = tree.elts[0] if is_uniform and value.type is t.INT_LIST else tree
        found.append(_Operand(formal, value, tree))
    return found


def _has_value(operand: _Operand, wanted: object) -> bool:
    if isinstance(operand.tree, ast.Name):  # A list in a variable may have changed since it was built.
        return False
    held = operand.tree.value if isinstance(operand.tree, ast.Constant) else known(operand.value)
    if isinstance(held, list) and isinstance(wanted, int) and operand.formal.size:
        return bool(held) and all([item == wanted for item in held])
    if isinstance(wanted, list) and isinstance(held, int):
        return bool(wanted) and all([item == held for item in wanted])
    is_number = operand.formal.type is t.NUMBER and operand.formal.name in ("start", "step", "fill_value")
    return held == wanted and not (is_number and type(held) is not type(wanted))


def _is_default(operand: _Operand) -> bool:
    if operand.formal.name == "reduction":  # The default of the Python binding is not that of the schema.
        return False
    return operand.formal.default is not NO_DEFAULT and _has_value(operand, operand.formal.default)


def _arguments(operands: list[_Operand]) -> tuple[list[ast.expr], dict[str, ast.expr]]:
    """Required arguments by position, and the others by name unless they have their defaults."""

    def needs_position(operand: _Operand) -> bool:
        formal = operand.formal
        if formal.is_keyword_only:
            return False
        is_data = formal.name in ("bias", "self") or not is_identifier(formal.name)
        return formal.default is NO_DEFAULT or (is_data and not _is_default(operand))

    count = max([at + 1 for at, operand in enumerate(operands) if needs_position(operand)], default=0)
    named = {operand.formal.name: operand.tree for operand in operands[count:] if not _is_default(operand)}
    return [operand.tree for operand in operands[:count]], named


def spell_tensor_operator(scope: Scope, node: Node, kind: str) -> ast.expr:
    name = kind.removeprefix("aten::")
    if node.schema is None or name == kind:
        return spell_by_ops(scope, node, kind)
    operands = _operands(scope, node, shortens="_pad" not in name)
    has_out = any([operand.formal.is_written and operand.formal.is_keyword_only for operand in operands])
    tree = None if has_out else _special(name, operands) or _wrapped(name, operands)
    tree = tree or _bound(name, node.schema.overload, operands)
    if tree is None:
        return spell_by_ops(scope, node, kind)
    if len(node.outputs) == 1 and node.outputs[0].type.kind == "List":
        return scope.sequence(node.outputs[0], tree)
    return tree


def spell_by_ops(scope: Scope, node: Node, kind: str) -> ast.expr:
    namespace, _, name = kind.partition("::")
    schema = node.schema
    is_special = namespace.startswith("__") or (schema is None and name.startswith("__"))
    if not is_identifier(namespace) or not name.isidentifier() or is_special or namespace in _NOT_NAMESPACES:
        raise Unsupported(f"the operator {shorten(kind)} has no equal in Python")
    if schema is not None and namespace == "aten" and not table.overloads(kind):
        raise Unsupported(f"PyTorch has removed {kind}")
    if namespace in LIBRARIES:
        scope.unit.libraries.add(LIBRARIES[namespace])
    elif schema is None or not table.overloads(kind):
        scope.unit.warn(f"{shorten(kind)} is not an operator of PyTorch: load its library before the model runs")
    function = trees.attribute(trees.attribute(code("torch.ops"), namespace), name)
    if schema is not None and (schema.is_vararg or any([formal.type.is_generic for formal in schema.arguments])):
        raise Unsupported(f"{kind} cannot be called from Python on a {shorten(node.inputs[0].type.annotation)}")
    if schema is None:
        return call(function, [scope.operand(value) for value in node.inputs])
    if any([formal.is_written and "Tensor" not in formal.type.text for formal in schema.arguments]):
        raise Unsupported(f"{kind} changes a {node.inputs[0].type.annotation} in a way that Python does not")
    is_scalar = not any(["Tensor" in formal.type.text for formal in schema.arguments + schema.returns])
    if is_scalar and schema.overload and schema in table.overloads(kind):
        function = trees.attribute(function, schema.overload)
    return call(function, *_arguments(_operands(scope, node, shortens=False)))


def _special(name: str, operands: list[_Operand]) -> ast.expr | None:
    given = [operand.tree for operand in operands if not _is_default(operand)]
    by_name = {operand.formal.name: operand for operand in operands}
    if name in SIGNS and len(given) == SIGNS[name].count("_"):
        return code(SIGNS[name], *given)
    if name in ("size", "sym_size"):
        return code("_0.size(_1)" if len(given) == 2 else "_0.shape", *given)
    if name in _PADDINGS:
        return call("F.pad", given, {"mode": ast.Constant(_PADDINGS[name])})
    if name in _IDIOMS:
        return code(_IDIOMS[name], *given)
    if name == "to":
        return _conversion(operands)
    if name in ("_convolution", "convolution"):
        return _convolution(by_name)
    scales = [operand.tree for operand in operands if operand.formal.name.startswith("scales")]
    if name in _INTERPOLATIONS and all([is_literal(tree, None) for tree in scales]):
        sizes = {"size": by_name["output_size"], "scale_factor": by_name.get("scale_factors")}
        named = {key: each.tree for key, each in sizes.items() if each and not is_literal(each.tree, None)}
        named["mode"] = ast.Constant(_INTERPOLATIONS[name])
        if "align_corners" in by_name:
            named["align_corners"] = by_name["align_corners"].tree
        return call("F.interpolate", given[:1], named)
    return None


def _conversion(operands: list[_Operand]) -> ast.expr | None:
    tensor, *others = operands
    named = {o.formal.name: o.tree for o in others if not is_literal(o.tree, None) and not is_literal(o.tree, False)}
    if getattr(named.get("layout"), "attr", "") == "strided":
        del named["layout"]
    if named.keys() & {"layout", "pin_memory"}:
        return None
    if len(named) == 1 and named.keys() <= {"dtype", "device"}:
        (target,) = named.values()
        return code("_0.to(_1)", tensor.tree, target)
    leading = [named.pop("other")] if "other" in named else []
    return call(trees.attribute(tensor.tree, "to"), leading, named)


def _convolution(by_name: dict[str, _Operand]) -> ast.expr | None:
    stride, transposed = by_name["stride"].tree, by_name["transposed"].tree
    if (
        not isinstance(stride, ast.List)
        or len(stride.elts) not in (1, 2, 3)
        or not isinstance(transposed, ast.Constant)
    ):
        return None
    if len(stride.elts) == 1 and "benchmark" not in by_name:
        return None  # An exported program may give one number for several dimensions.
    name = f"conv{'_transpose' * bool(transposed.value)}{len(stride.elts)}d"
    operands = []
    for formal in table.overloads(f"aten::{name}")[0].arguments:
        _, value, tree = by_name[formal.name]
        if isinstance(tree, ast.List) and len({trees.fingerprint(item) for item in tree.elts}) == 1:
            tree = tree.elts[0]
        operands.append(_Operand(formal, value, tree))
    return call(f"F.{name}", *_arguments(operands))


def _wrapped(name: str, operands: list[_Operand]) -> ast.expr | None:
    is_in_place = name.endswith("_") and name[:-1] in _IN_PLACE
    function, _, signature = _WRAPPED.get(name[:-1] if is_in_place else name, "").removesuffix(")").partition("(")
    if not function:
        return None
    left = {{"self": "input"}.get(o.formal.name, o.formal.name): o for o in operands}
    args, named = [], {}
    for label, default in parse_parameters(signature).items():
        parameter, _, source = label.partition(":")
        operand = left.pop(source or parameter, None) or left.pop(f"{parameter}s", None)
        if operand is None:
            if default is REQUIRED and parameter:
                return None
            named.update({"indexing": code("'ij'")} if parameter == "indexing" else {})
        elif default is REQUIRED:
            args += [operand.tree] * bool(parameter)
        elif not _has_value(operand, default) and not (parameter == "stride" and _has_value(operand, [])):
            if not parameter:
                return None
            named[parameter] = operand.tree
    if left:
        return None
    named.update({"inplace": code("True")} if is_in_place else {})
    if name in ("einsum", "broadcast_tensors"):
        args[-1:] = args[-1].elts if isinstance(args[-1], ast.List) else [ast.Starred(args[-1])]
    if function.startswith("Tensor."):
        return call(trees.attribute(args[0], function.removeprefix("Tensor.")), args[1:], named)
    return call(function, args, named)


def _bound(name: str, overload: str, operands: list[_Operand]) -> ast.expr | None:
    namespaces, unbound = _spellings().get(name, ([], []))
    outs = [operand for operand in operands if operand.formal.is_written and operand.formal.is_keyword_only]
    if (overload or "default") in unbound and (outs or name not in _ANY_OVERLOAD):
        return None
    args, named = _arguments([operand for operand in operands if operand not in outs])
    if outs:
        named["out"] = outs[0].tree if len(outs) == 1 else trees.tuple_of([operand.tree for operand in outs])
    if is_literal(named.get("dtype"), None):  # To the binding, None means the default that it is not.
        return None
    if is_literal(named.get("pin_memory"), False):
        del named["pin_memory"]
    if operands and operands[0].formal.type is not t.TENSOR and getattr(named.get("layout"), "attr", "") == "strided":
        del named["layout"]
    is_method = "Tensor" in namespaces and operands[0].formal.name == "self" and operands[0].value.type is t.TENSOR
    is_method = (
        is_method and not outs and not (name in _AS_FUNCTION and "torch" in namespaces) and "F" not in namespaces
    )
    if name in _VARIADIC and len(args) == 1 + is_method and isinstance(args[-1], ast.List) and args[-1].elts:
        args[-1:] = args[-1].elts
    if is_method:
        return call(trees.attribute(args[0], name), args[1:], named)
    family = next(
        (found for found in ("F", "torch", "torch.linalg", "torch.fft", "torch.special") if found in namespaces), ""
    )
    if not family:
        return None
    return call(trees.attribute(code(family), name.partition("_")[2] if "." in family else name), args, named)
