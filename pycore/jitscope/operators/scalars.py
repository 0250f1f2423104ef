"""The values of pure operators on known numbers, strings, tuples and lists, as PyTorch's C++ computes them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from jitscope.ir import types as t
from jitscope.ir.schema import Schema
from jitscope.ir.values import Device, RandomGenerator
from jitscope.operators.arithmetic import ARITHMETIC, wrap
from jitscope.operators.strings import STRING_METHODS, index_of, slice_of, to_text

MAX_LENGTH = 1 << 20
"""The longest computed string or list: `s + s`, thirty times over, must not fill the memory."""

_DEFAULT_SEED = 67280421310721


class NotEvaluable(Exception):
    """There is no rule for the operator, or it would fail on these arguments."""


def _add(a: Any, b: Any) -> Any:
    if isinstance(a, str | list) and len(a) + len(b) > MAX_LENGTH:
        raise NotEvaluable
    return a + b


def _multiply(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, list):
        a, b = b, a
    if isinstance(a, list) and len(a) * b > MAX_LENGTH:
        raise NotEvaluable
    return a * b


def _is(a: object, b: object) -> bool:
    if a is None or b is None or (isinstance(a, bool) and isinstance(b, bool)):
        return a is b
    if isinstance(a, int | float) or isinstance(b, int | float):
        return False
    raise NotEvaluable


def _device(name: str, index: int | None = None) -> Device:
    kind, _, number = name.partition(":")
    kinds = "cpu cuda ipu xpu mkldnn opengl opencl ideep hip ve fpga maia xla lazy vulkan mps meta hpu mtia"
    if kind not in [*kinds.split(), "privateuseone"] or (":" in name and not number.isdigit()):
        raise NotEvaluable
    return Device(name if index is None else f"{name}:{index}")


def _unwrap(value: object) -> object:
    if value is None:
        raise NotEvaluable
    return value


def _hash(value: object) -> int:
    if not isinstance(value, int):
        raise NotEvaluable  # Other hashes depend on the C++ standard library.
    return int(value)


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b=None: pick(a) if b is None else pick(a, b)


_RULES: dict[str, Callable[..., Any]] = {
    **{f"aten::{name}": rule for name, rule in (ARITHMETIC | STRING_METHODS).items()},
    **{f"aten::{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "aten::add": _add,
    "aten::mul": _multiply,
    "aten::__is__": _is,
    "aten::__isnot__": lambda a, b: not _is(a, b),
    "aten::__not__": operator.not_,
    "aten::Bool": bool,
    "aten::str": to_text,
    "aten::hash": _hash,
    "aten::device": _device,
    "aten::Generator": lambda device, seed: RandomGenerator(device or "cpu", _DEFAULT_SEED if seed is None else seed),
    "aten::is_scripting": lambda: True,
    "aten::_get_tracing_state": lambda: False,
    # PyTorch folds these to facts of its own build. They are those of its usual build for CPUs.
    "aten::_nnpack_available": lambda: True,
    "aten::is_vulkan_available": lambda: False,
    "aten::_use_cudnn_rnn_flatten_weight": lambda: False,
    "aten::_unwrap_optional": _unwrap,
    "aten::len": lambda items: len(items.encode(errors="surrogateescape") if isinstance(items, str) else items),
    "aten::__getitem__": index_of,
    "aten::slice": slice_of,
    "aten::__contains__": operator.contains,
    "aten::list": list,
    "aten::copy": lambda items: items.copy(),
    "aten::sorted": sorted,
    "aten::sum": sum,
    "aten::any": any,
    "aten::all": all,
    "prim::min": _extreme(min),
    "prim::max": _extreme(max),
    "prim::abs": abs,
    "prim::type": lambda device: str(device).partition(":")[0],
    "prim::index": lambda device: int(device.partition(":")[2]) if ":" in device else None,
    "prim::rangelist": lambda count: list(range(min(count, MAX_LENGTH + 1))),
    "prim::StringIndex": index_of,
    "prim::TupleIndex": operator.getitem,
    "prim::EnumName": lambda member: member.name,
    "prim::EnumValue": lambda member: member.value,
    "prim::unchecked_cast": lambda value: value,
}


def evaluate(kind: str, schema: Schema | None, args: Sequence[object]) -> object:
    """The result of an operator none of whose arguments is a tensor; a tuple if it has several results."""
    rule = _RULES.get(kind)
    if rule is None:
        raise NotEvaluable
    try:
        result = rule(*args)
        declared = schema.returns[0].type if schema is not None and len(schema.returns) == 1 else None
        if declared is t.FLOAT:
            return float(result)
        if declared is t.COMPLEX:
            return complex(result)
        if declared is t.INT:
            return wrap(int(result))
    except (ArithmeticError, LookupError, ValueError, TypeError, AttributeError):
        raise NotEvaluable from None
    if isinstance(result, str | list) and len(result) > MAX_LENGTH:
        raise NotEvaluable
    return wrap(result) if type(result) is int else result
