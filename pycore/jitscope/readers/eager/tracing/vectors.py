"""Computes the short vectors from which `__init__` takes its widths and drop rates."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from itertools import accumulate
from struct import pack, unpack
from typing import Final

from jitscope.readers.eager.python.values import Term, Traced, is_tensor
from jitscope.readers.eager.tracing import numbers

LONGEST: Final = 1024

_ELEMENTWISE: Final[dict[str, Callable[..., Term]]] = {
    "add": lambda a, b, alpha: a + alpha * b,
    "sub": lambda a, b, alpha: a - alpha * b,
    "rsub": lambda a, b, alpha: b - alpha * a,
    **dict.fromkeys(["mul", "multiply"], operator.mul),
    **dict.fromkeys(["div", "divide", "true_divide"], operator.truediv),
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "reciprocal": lambda a: 1 / a,
    "neg": operator.neg,
    "abs": abs,
    **{test.__name__: test for test in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)},
    "maximum": max,
    "minimum": min,
    "pow": math.pow,
    "round": round,
    **{function.__name__: function for function in (math.floor, math.ceil, math.log, math.log2, math.exp, math.sqrt)},
    "clamp": lambda a, low, high: min(max(a, a if low is None else low), math.inf if high is None else high),
    **dict.fromkeys(["to", "clone", "detach"], lambda a, *_: a),
}
_REDUCTIONS: Final[dict[str, Callable[..., Term]]] = {
    function.__name__: function for function in (sum, math.prod, min, max, any, all)
}
_CODES: Final = {"float32": "f", "float64": "d", "int32": "q", "int64": "q", "bool": "?"}


def _values(name: str, operands: list[Term], count: int) -> list[Term] | None:
    columns = [numbers.elements(each) if type(each) is Traced else [each] for each in operands]
    known = [column for column in columns if column]
    if len(known) != len(columns) or any([type(each) is Traced and not is_tensor(each) for each in operands]):
        return None
    if name == "linspace":
        return [known[0][0] + (known[1][0] - known[0][0]) * i / max(count - 1, 1) for i in range(count)]
    if name == "arange":
        bounds = operands[:-4]  # The rest are the dtype and the place.
        start, _, step = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
        return [start + i * step for i in range(count)]
    if name in ("cumsum", "flip"):
        return list(accumulate(known[0])) if name == "cumsum" else known[0][::-1]
    if name in _REDUCTIONS and count == 1 and all([each is None for each in operands[1:]]):
        return [_REDUCTIONS[name](known[0])]
    if name in ("view", "reshape", "flatten", "unsqueeze", "squeeze", "atleast_1d"):
        return known[0]
    if name not in _ELEMENTWISE:
        return None
    return [_ELEMENTWISE[name](*[column[i % len(column)] for column in known]) for i in range(count)]


def compute(name: str, operands: list[Term], result: Traced) -> list[Term] | None:
    """None where the values are not known, or the overload takes other arguments than those above."""
    count, dtype = result.info.numel, result.info.dtype or ""
    if result.info.rank not in (0, 1) or type(count) is not int or count > LONGEST:
        return None
    try:
        values = _values(name, operands, count)
        if values is None or dtype not in _CODES:
            return None
        code = f"{count}{_CODES[dtype]}"
        return list(unpack(f"<{code}", pack(f"<{code}", *[_as(dtype, value) for value in values])))
    except (ArithmeticError, TypeError, ValueError):
        return None


def _as(dtype: str, value: Term) -> float:
    if "int" in dtype and abs(value) >= 1 << (31 if dtype == "int32" else 63):
        raise OverflowError
    return int(value) if "int" in dtype else float(value)
