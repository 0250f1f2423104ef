"""Type annotations."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from jitscope.diagnostics import CompileError, did_you_mean
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Sugar, Unusable
from jitscope.ir import types as t
from jitscope.ir.subtyping import union_of
from jitscope.ir.types import Type

_TENSOR_CLASSES = (
    "Tensor LongTensor DoubleTensor FloatTensor IntTensor ShortTensor HalfTensor CharTensor ByteTensor BoolTensor"
)
_PLAIN: dict[str, Type] = {
    **dict.fromkeys(_TENSOR_CLASSES.split(), t.TENSOR),
    **dict.fromkeys(["int", "dtype", "layout", "qscheme", "memory_format", "SymInt"], t.INT),
    **dict.fromkeys(["Device", "device"], t.DEVICE),
    **dict.fromkeys(["number", "Number"], t.NUMBER),
    **dict.fromkeys(["None", "NoneType"], t.NONE),
    **{type_.text: type_ for type_ in (t.FLOAT, t.COMPLEX, t.BOOL, t.STR, t.ANY, t.GENERATOR, t.STREAM, t.CAPSULE)},
    **{type_.text: type_ for type_ in (t.ANY_LIST, t.ANY_TUPLE, t.STORAGE, t.QSCHEME)},
    "Size": t.INT_LIST,
}
_WRAPPERS: dict[str, Callable[[Type], Type]] = {
    "List": t.list_of,
    "list": t.list_of,
    "Optional": t.optional_of,
    "Future": t.future_of,
    "Await": t.await_of,
    "_Await": t.await_of,
    "RRef": t.rref_of,
    "Final": lambda type_: type_,
}
_GENERICS = [*_WRAPPERS, "Dict", "dict", "OrderedDict", "Tuple", "tuple", "Union"]
_KEY_KINDS = ("str", "int", "float", "complex", "bool", "Tensor", "Device", "Any")
_BROADCASTING = re.compile(r"BroadcastingList([1-6])")


def parse_type(b: Builder, node: ast.expr) -> Type:
    match node:
        case ast.Constant(value=None):
            return t.NONE
        case ast.Constant(value=str(text)):
            return parse_type(b, _quoted(b, node, text))
        case ast.BinOp(op=ast.BitOr()):
            return union_of([parse_type(b, node.left), parse_type(b, node.right)])
        case ast.Subscript():
            return _generic(b, node)
        case ast.Name() | ast.Attribute():
            found = _meaning(b, node)
            type_ = _PLAIN.get(found) if isinstance(found, str) else found
            if type_ is not None:
                return type_
            if found in _GENERICS:
                raise b.error(f"{found} needs to say what it holds, as in {found}[int]", node)
            raise _unknown(b, node, str(found))
    raise b.error("this is not a type", node)


def parse_formal_type(b: Builder, node: ast.expr) -> tuple[Type, int | None]:
    """An argument's type, and the N of `BroadcastingListN[int]`, which also takes a single number."""
    if isinstance(node, ast.Subscript) and not (b.unit.is_saved and "Broad" not in b.span(node).text):
        name = _meaning(b, node.value)
        if name == "Optional":
            inner, size = parse_formal_type(b, node.slice)
            return t.optional_of(inner), size
        if isinstance(name, str) and (match := _BROADCASTING.fullmatch(name)):
            return t.list_of(parse_type(b, node.slice)), int(match[1])
    return parse_type(b, node), None


def dict_type(b: Builder, key: Type, value: Type, node: ast.expr) -> Type:
    if key.kind not in _KEY_KINDS:
        raise b.error(f"a dict's keys cannot be {key.annotation}, only {', '.join(_KEY_KINDS[:-1])}", node)
    return t.dict_of(key, value)


def _quoted(b: Builder, node: ast.expr, text: str) -> ast.expr:
    from jitscope.syntax.python import parse_annotation  # Imported late: saved code has no quoted types.

    return parse_annotation(text, b.span(node))


def _meaning(b: Builder, node: ast.expr) -> Type | str:
    """A user's type, or the last part of the name of one that TorchScript has built in."""
    names = []
    root = node
    while isinstance(root, ast.Attribute):
        names.append(root.attr)
        root = root.value
    if not isinstance(root, ast.Name):
        raise b.error("this is not a type", node)
    found = None if b.unit.is_saved and root.id in _PLAIN else b.unit.lookup(root.id)
    if found is None or (found.path() and names):
        return names[0] if names else root.id
    for name in reversed(names):
        inner = found.attribute(b, name, b.span(node))
        found = inner if isinstance(inner, Sugar) else Sugar()
    if isinstance(found, Unusable):
        raise b.error(found.reason, node)
    return found.as_type() or found.path().rpartition(".")[2] or b.span(node).text


def _unknown(b: Builder, node: ast.expr, name: str) -> CompileError:
    return b.error(f"unknown type '{name}'{did_you_mean(name, [*_PLAIN, *_GENERICS, *b.unit.names()])}", node)


def _generic(b: Builder, node: ast.Subscript) -> Type:
    name = _meaning(b, node.value)
    if not isinstance(name, str) or name not in _GENERICS:
        raise _unknown(b, node.value, str(name))
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if any([isinstance(item, ast.Constant) and item.value is ... for item in items]):
        raise b.error("a tuple's length is part of its type: list its items, or use a List", node)
    args = [parse_type(b, item) for item in items]
    if name in ("Tuple", "tuple"):
        return t.tuple_of(args)
    if name == "Union" and args:
        return union_of(args)
    count = 1 if name in _WRAPPERS else 2
    if len(args) != count:
        raise b.error(f"{name} takes {count} type{'s' * (count > 1)}, not {len(args)}", node)
    return _WRAPPERS[name](args[0]) if name in _WRAPPERS else dict_type(b, args[0], args[1], node)
