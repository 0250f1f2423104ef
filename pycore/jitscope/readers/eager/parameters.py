"""The parameters of a method, each with its annotated type, or else one guessed from its default and its uses."""

from __future__ import annotations

import ast
import re
from typing import Final

from jitscope.ir import types as t
from jitscope.ir.schema import NO_DEFAULT, Argument
from jitscope.ir.values import type_of
from jitscope.readers.eager.python.values import SCALARS, Closure

_PLAIN: Final = {"int": t.INT, "float": t.FLOAT, "bool": t.BOOL, "str": t.STR, "None": t.NONE}


def parameters_of(function: Closure) -> list[Argument]:
    formals = function.node.args
    found = []
    for formal in (formals.posonlyargs + formals.args)[1:] + formals.kwonlyargs:
        default = function.defaults.get(formal.arg, NO_DEFAULT)
        is_plain = default is NO_DEFAULT or (
            type(default) in SCALARS and not (type(default) is int and abs(default) >> 63)
        )
        if not is_plain:
            continue
        type_ = _annotated(formal.annotation) if formal.annotation else None
        if type_ is None:
            type_ = _used_as(function, formal.arg) if default in (None, NO_DEFAULT) else type_of(default)
        type_ = t.optional_of(type_) if default is None else type_
        found.append(Argument(formal.arg, type_, default, is_keyword_only=formal in formals.kwonlyargs))
    if formals.vararg and not (formals.posonlyargs + formals.args)[1:]:
        found.insert(0, Argument("input", t.TENSOR))
    return found


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value).rpartition(".")[2]
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _annotated(node: ast.expr, depth: int = 0) -> t.Type | None:
    if depth > 8:
        return None
    if isinstance(node, ast.BinOp):
        family, inner = "union", [node.left, node.right]
    elif isinstance(node, ast.Subscript):
        family = _last_name(node.value).lower()
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    else:
        return t.TENSOR if re.fullmatch(r"\w*Tensor", _last_name(node)) else _PLAIN.get(_last_name(node))
    parts = [type_ for part in inner[:16] if (type_ := _annotated(part, depth + 1)) is not None]
    options = [part for part in parts if part is not t.NONE]
    if not options or (family in ("tuple", "dict") and len(parts) != len(inner)):
        return None
    if family in ("optional", "union"):
        return t.optional_of(options[0]) if family == "optional" or t.NONE in parts else options[0]
    if family == "dict" and len(parts) == 2:
        return t.dict_of(*parts)
    return t.tuple_of(parts) if family == "tuple" else t.list_of(parts[0]) if family in ("list", "sequence") else None


def _used_as(function: Closure, name: str) -> t.Type:
    """Only uses before the name is assigned again count."""
    nodes = [node for node in ast.walk(function.node) if isinstance(node, ast.expr | ast.stmt)]
    stores = [n.col_offset for n in nodes if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Store)]
    end = min(stores, default=1 << 62)
    for node in nodes:
        match node:
            case ast.Subscript(value=ast.Name(id=used), slice=ast.Constant(value=str())):
                type_ = t.dict_of(t.STR, t.TENSOR)
            case ast.Call(func=ast.Name(id="range"), args=[ast.Name(id=used)]):
                type_ = t.INT
            case ast.Assign(targets=[ast.Tuple(elts=parts)], value=ast.Name(id=used)) if len(parts) <= 16:
                type_ = t.tuple_of([t.TENSOR] * len(parts))
            case _:
                continue
        if used == name and node.col_offset <= end:
            return type_
    return t.TENSOR
