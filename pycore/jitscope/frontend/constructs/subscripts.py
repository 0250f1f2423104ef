"""Reading and writing `value[index]`."""

from __future__ import annotations

import ast
from typing import NamedTuple

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.invocation import call_method, call_operator, has_method, operator, unknown
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Sugar, Sugared
from jitscope.ir import types as t
from jitscope.ir.graph import Value, constant_value, is_constant
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import ClassType, Type

_INT64 = 4


class Bounds(NamedTuple):
    start: Value | None
    stop: Value | None
    step: Value | None


class SliceObject(Sugar):
    description = "a slice"

    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds


def indices_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def subscript(b: Builder, node: ast.Subscript, hint: Type | None) -> Sugared:
    owner, indices, span = b.value(node.value), indices_of(node), b.span(node)
    if len(indices) != 1 or (owner.type is t.TENSOR and _is_ellipsis(indices[0])):
        return _index_tensor(b, owner, indices, span)
    if isinstance(indices[0], ast.Slice):
        return _slice(b, owner, _bounds(b, indices[0]), 0, span)
    if owner.type is t.TENSOR:
        b.rehearse(indices[0])
        return _index_tensor(b, owner, indices, span)
    index = b.sugared(indices[0])
    if isinstance(index, SliceObject):
        return _slice(b, owner, index.bounds, 0, span)
    return get_item(b, owner, b.as_value(index, span), span, hint)


def get_item(b: Builder, owner: Value, index: Value, span: Span, hint: Type | None = None) -> Value:
    type_ = owner.type
    if type_.kind == "Tuple":
        return _tuple_item(b, owner, index, span)
    if type_ is t.TENSOR:
        return operator(b, "aten::select", span, owner, b.constant(0), index)
    if type_ is t.UNKNOWN:
        return unknown(b, "aten::__getitem__", [owner, index], "an item of a value of unknown type", span)
    if isinstance(type_, ClassType) and type_.is_module and hint is not None:
        return b.emit("prim::ModuleContainerIndex", [owner, index], hint, span)
    if has_method(type_, "__getitem__"):
        return call_method(b, owner, "__getitem__", Arguments([index]), span)
    if type_.kind not in ("List", "Dict", "str"):
        raise CompileError(f"a value of type {type_.annotation} cannot be indexed", span)
    return operator(b, "aten::__getitem__", span, owner, index)


def _tuple_item(b: Builder, owner: Value, index: Value, span: Span) -> Value:
    items = owner.type.args
    if index.type is not t.INT:
        raise CompileError(f"a tuple's index must be int, not {index.type.annotation}", span)
    position = constant_value(index)
    if position is None:
        if not items or not all([is_subtype(item, items[0]) for item in items]):
            raise CompileError(f"the items of {owner.type.annotation} differ, so its index must be a constant", span)
    elif not -len(items) <= position < len(items):
        raise CompileError(f"index {position} is out of range for a tuple of {len(items)} items", span)
    return b.emit("prim::TupleIndex", [owner, index], items[position or 0], span)


def _bounds(b: Builder, node: ast.Slice) -> Bounds:
    return Bounds(*[None if part is None else b.value(part) for part in (node.lower, node.upper, node.step)])


def _slice(b: Builder, owner: Value, bounds: Bounds, dim: int, span: Span) -> Value:
    if owner.type.kind == "Tuple":
        if not all([part is None or (is_constant(part) and part.type in (t.INT, t.NONE)) for part in bounds]):
            raise CompileError("a tuple can only be sliced by constant ints", span)
        start, stop, step = [None if part is None else constant_value(part) for part in bounds]
        if step == 0:
            raise CompileError("a slice's step cannot be zero", span)
        positions = range(len(owner.type.args))[start:stop:step]
        return b.make_tuple([_tuple_item(b, owner, b.constant(i), span) for i in positions], span)
    dims = [b.constant(dim, span)] if owner.type is t.TENSOR else []
    named = {"start": bounds.start, "end": bounds.stop, "step": bounds.step}
    given = {name: value for name, value in named.items() if value is not None}
    return call_operator(b, "aten::slice", Arguments([owner, *dims], given), span)


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def _one_index(b: Builder, node: ast.expr) -> Value | SliceObject | ast.Slice:
    if isinstance(node, ast.Slice):
        return node
    if isinstance(b.rehearse(node), SliceObject) and isinstance(found := b.sugared(node), SliceObject):
        return found
    index = b.value(node)
    if index.type is t.UNKNOWN:
        b.infer_type(index, t.TENSOR)
    if index.type.kind == "List":
        return call_operator(b, "aten::tensor", Arguments([index], {"dtype": b.constant(_INT64)}), b.span(node))
    if index.type is not t.INT and not is_subtype(index.type, t.OPTIONAL_TENSOR):
        raise b.error(
            f"a tensor is indexed by ints, slices, lists, tensors and None, not {index.type.annotation}", node
        )
    return index


def narrow(b: Builder, tensor: Value, nodes: list[ast.expr], span: Span) -> tuple[Value, list[Value]]:
    """Apply the ints, slices and Nones among the indices. Also gives the tensor indices, one for each leading axis."""
    if tensor.type is not t.TENSOR:
        raise CompileError(f"only a tensor takes several indices, not {tensor.type.annotation}", span)
    gaps = [i for i, node in enumerate(nodes) if _is_ellipsis(node)]
    if len(gaps) > 1:
        raise b.error("an index can hold only one '...'", nodes[gaps[1]])
    gap = gaps[0] if gaps else len(nodes)
    steps: dict[int, tuple[int, Value | SliceObject | ast.Slice]] = {}
    dim = 0
    for i in range(gap):
        steps[i] = dim, (index := _one_index(b, nodes[i]))
        dim += not (isinstance(index, Value) and index.type is t.INT)
    dim = -1
    for i in reversed(range(gap + 1, len(nodes))):  # After the ellipsis, axes count from the end.
        steps[i] = dim, (index := _one_index(b, nodes[i]))
        if isinstance(index, Value) and index.type not in (t.INT, t.NONE):
            raise b.error("TorchScript cannot index with a tensor after '...'", nodes[i])
        dim -= not (isinstance(index, Value) and index.type is t.NONE)

    gathered: dict[int, Value] = {}
    for i in sorted(steps):
        dim, index = steps[i]
        if not isinstance(index, Value):
            bounds = index.bounds if isinstance(index, SliceObject) else _bounds(b, index)
            tensor = _slice(b, tensor, bounds, dim, span)
        elif index.type is t.NONE:
            tensor = operator(b, "aten::unsqueeze", span, tensor, b.constant(dim, span))
        elif index.type is t.INT:
            tensor = operator(b, "aten::select", span, tensor, b.constant(dim, span), index)
        else:
            gathered[dim] = index
    return tensor, [gathered.get(axis) or b.constant(None) for axis in range(max(gathered, default=-1) + 1)]


def _index_tensor(b: Builder, tensor: Value, nodes: list[ast.expr], span: Span) -> Value:
    tensor, gathered = narrow(b, tensor, nodes, span)
    if not gathered:
        return tensor
    return operator(b, "aten::index", span, tensor, b.make_list(t.OPTIONAL_TENSOR, gathered, span))


def single_index(b: Builder, node: ast.Subscript) -> Value:
    """The index of a write to a list, a dict or an object."""
    if isinstance(node.slice, ast.Slice | ast.Tuple):
        raise b.error("only a tensor can be written through a slice or several indices", node)
    return b.value(node.slice)


def set_item(b: Builder, node: ast.Subscript, value: Value) -> None:
    owner, span = b.value(node.value), b.span(node)
    if owner.type is t.TENSOR:
        view, gathered = narrow(b, owner, indices_of(node), span)
        if value.type in (*t.NUMBERS, t.NUMBER, t.BOOL):
            like = {"dtype": operator(b, "prim::dtype", span, view), "device": operator(b, "prim::device", span, view)}
            value = call_operator(b, "aten::tensor", Arguments([value], like), span)
        if gathered:
            operator(b, "aten::index_put_", span, view, b.make_list(t.OPTIONAL_TENSOR, gathered, span), value)
        else:
            operator(b, "aten::copy_", span, view, value)
    elif has_method(owner.type, "__setitem__"):
        call_method(b, owner, "__setitem__", Arguments([single_index(b, node), value]), span)
    elif owner.type.kind in ("List", "Dict", "Unknown"):
        operator(b, "aten::_set_item", span, owner, single_index(b, node), value)
    else:
        raise CompileError(f"an item of {owner.type.annotation} cannot be set", span)
