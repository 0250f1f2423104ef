"""Recognizes the functions of `torch.nn.functional` that are more than an operator, by their code."""

from __future__ import annotations

from typing import Any

from jitscope.decompiler.reduction import Irreducible, Term, reduce
from jitscope.decompiler.stock import is_stock
from jitscope.ir import types as t
from jitscope.ir.function import Function

_INTERPOLATE = ["input", "size", "scale_factor", "mode", "align_corners", "recompute_scale_factor", "antialias"]
_RANKS = {"nearest": (3, 4, 5), "linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}


def public_name(function: Function, args: list[Any]) -> str | None:
    """The function of PyTorch that does the same with the same arguments, which are as `reduce` takes them."""
    if function.name in ("interpolate", "_interpolate"):
        return "interpolate" if is_stock(function) or _interpolates(function, args) else None
    is_public = function.qualified_name.startswith("__torch__.torch.nn.functional.") and function.name[0] != "_"
    return function.name if is_public and is_stock(function) else None


def _interpolates(function: Function, args: list[Any]) -> bool:
    names = [formal.name for formal in function.schema.arguments]
    if len(names) < 5 or names != _INTERPOLATE[: len(names)] or any([arg not in (None, False) for arg in args[5:]]):
        return False
    _, size, scale, mode, aligned = args[:5]
    ranks = _RANKS.get(mode, ()) if isinstance(mode, str) else ()
    listed = [len(value) + 2 for value in (size, scale) if isinstance(value, list)]
    ranks = tuple([rank for rank in ranks if listed in ([], [rank])])
    for rank in ranks:
        x = Term(t.TENSOR, rank=rank)
        try:
            result, effects = reduce(function, [x, *args[1:]])
        except Irreducible:
            return False
        sizes = [v if v is None or isinstance(v, list) or _is_list(v) else [v] * (rank - 2) for v in (size, scale)]
        wanted = [x, sizes[0], *[bool(aligned)] * (mode != "nearest"), sizes[1]]
        is_same = isinstance(result, Term) and result.kind == f"aten::upsample_{mode}{rank - 2}d"
        if effects or isinstance(aligned, Term) or not is_same or list(result.args) != wanted:
            return False
    return bool(ranks)


def _is_list(value: object) -> bool:
    return isinstance(value, Term) and value.type.kind == "List"
