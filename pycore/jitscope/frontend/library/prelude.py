"""Operators that are themselves written in TorchScript. A call of one is replaced by its body.

Each is a line of saved code: a signature and, after ` => `, the statements of its body.
"""

from __future__ import annotations

from functools import cache

from jitscope.frontend.library.functional import FUNCTIONAL
from jitscope.ir.function import Function
from jitscope.ir.schema import Schema

_SCALARS = ("float", "int", "complex")
_MIRRORED = {"add": "+", "mul": "*", "ne": "!=", "eq": "==", "lt": ">", "le": ">=", "gt": "<", "ge": "<="}
_SCALAR_FIRST = {name: f"b {symbol} a" for name, symbol in _MIRRORED.items()} | {
    "sub": "torch.neg(b) + a",
    "div": "torch.reciprocal(b) * a",
}
_OPTIONS = (
    "dtype: Optional[int]=None, layout: Optional[int]=None, "
    "device: Optional[Device]=None, pin_memory: Optional[bool]=None"
)
_PASS_OPTIONS = "dtype=dtype, layout=layout, device=device, pin_memory=pin_memory"

_OPERATORS: dict[str, list[str]] = {
    **{
        f"aten::{name}": [
            f"(a: {scalar}, b: Tensor) -> Tensor => return {body}"
            for scalar in _SCALARS[: 2 if name in ("lt", "le", "gt", "ge") else 3]
        ]
        for name, body in _SCALAR_FIRST.items()
    },
    **{
        f"aten::_{name}": [f"(x: BroadcastingList{size}[{item}]) -> List[{item}] => return x" for item in _SCALARS[:2]]
        for size, name in enumerate(["single", "pair", "triple", "quadruple"], 1)
    },
    "aten::floordiv": [
        f"(self: Tensor, other: {other}) -> Tensor => return torch.floor_divide(self, other)"
        for other in ("number", "Tensor")
    ],
    "aten::__contains__": ["(self: str, key: str) -> bool => return self.find(key, 0, len(self)) != -1"],
    "aten::_assert": [
        "(condition: bool, message: str) -> None => assert condition, message",
        "(condition: Tensor, message: str) -> None => assert bool(condition), message",
    ],
    "aten::_assert_int_or_pair": ["(vals: List[int], name: str, message: str) -> None => pass"],
    "aten::list_with_default": [
        "(out_size: List[int], defaults: List[int]) -> List[int]"
        " => assert len(defaults) > len(out_size)\nreturn out_size"
    ],
    **{f"functional::{name}": texts for name, texts in FUNCTIONAL.items()},
}


def _old_division(name: str) -> dict[str, str]:
    """Up to version 3, dividing two integer tensors truncated."""
    suffix = name.removeprefix("div")

    def body(other_is_float: str, out: str = "") -> str:
        return (
            f"if self.is_floating_point() or {other_is_float}:\n  return self.true_divide{suffix}(other{out})\n"
            f'return self.divide{suffix}(other, rounding_mode="trunc"{out})'
        )

    with_out = body("other.is_floating_point() or out.is_floating_point()", ", out=out")
    return {
        "Tensor": f"(self: Tensor, other: Tensor) -> Tensor => {body('other.is_floating_point()')}",
        "Scalar": f"(self: Tensor, other: number) -> Tensor => {body('isinstance(other, float)')}",
        "out": f"(self: Tensor, other: Tensor, *, out: Tensor) -> Tensor => {with_out}",
    }


def _old_spacing(name: str, base: str) -> dict[str, str]:
    """`steps` used to default to 100."""
    passed = ", base=base" if base else ""
    return {
        overload: f"(start: number, end: number, steps: Optional[int]=None{base}, *, {options}) -> Tensor => "
        f"if steps is None:\n  return torch.{name}(start, end, 100{passed}, {given})\n"
        f"return torch.{name}(start, end, steps{passed}, {given})"
        for overload, options, given in (("", _OPTIONS, _PASS_OPTIONS), ("out", "out: Tensor", "out=out"))
    }


# For each operator: the last archive version with its old meaning, and that meaning, by overload, in today's terms.
_UPGRADERS: dict[str, tuple[int, dict[str, str]]] = {
    "aten::div": (3, _old_division("div")),
    "aten::div_": (3, _old_division("div_")),
    "aten::full": (
        4,
        {
            "": f"(size: List[int], fill_value: number, *, {_OPTIONS}) -> Tensor => "
            f"if dtype is None:\n  fill_value = float(fill_value)\nreturn torch.full(size, fill_value, {_PASS_OPTIONS})"
        },
    ),
    "aten::linspace": (7, _old_spacing("linspace", "")),
    "aten::logspace": (8, _old_spacing("logspace", ", base: float=10.")),
}

_functions: dict[Schema, Function] = {}
function_for = _functions.get


def overloads(kind: str) -> list[Schema]:
    return [_define(kind, text) for text in _OPERATORS.get(kind, ())]


def upgrader(schema: Schema, version: int) -> Schema | None:
    """What stands for an overload in an archive of this version, if its meaning has changed since.

    `gelu` gained an argument after version 9, but its default keeps the old meaning, so it needs no entry.
    """
    last_version, texts = _UPGRADERS.get(schema.name, (-1, {}))
    is_outdated = version <= last_version and schema.overload in texts
    return _define(schema.name, texts[schema.overload]) if is_outdated else None


@cache
def _define(kind: str, text: str) -> Schema:
    from jitscope.frontend.saved.definitions import (
        prelude_function,  # Imported late to break a cycle: the frontend imports this module.
    )

    signature, _, body = text.partition(" => ")
    lines = "".join([f"\n  {line}" for line in body.split("\n")])
    function = prelude_function(f"def {kind.partition('::')[2]}{signature}:{lines}\n")
    _functions[function.schema] = function
    return function.schema
