"""Element types and PyTorch's rules for promoting them. `None` is a dtype that is not known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Final, TypeAlias

from jitscope.dtypes import BOOLEAN as BOOLEAN
from jitscope.dtypes import BY_NUMBER, OTHER
from jitscope.dtypes import COMPLEX as COMPLEX
from jitscope.dtypes import FLOATING as FLOATING
from jitscope.dtypes import INTEGER as INTEGER
from jitscope.ir.abstract import AbstractTensor, Unknown
from jitscope.sizes import Formula

DType: TypeAlias = str | None
Cast: TypeAlias = str | Unknown | None
"""A `dtype=` argument: `None` if it was left out."""

NAMES: Final = tuple([row.name for row in BY_NUMBER])
"""In the order of the numbers that stand for them in TorchScript."""

DEFAULT: Final = "float32"
ITEM_SIZES: Final = {row.name: row.size for row in BY_NUMBER}
_CATEGORIES: Final = {row.name: row.category for row in BY_NUMBER}
_REAL: Final = {row.name: row.real for row in BY_NUMBER if row.real}
_COMPLEX: Final = {real: whole for whole, real in _REAL.items()}
_PROMOTABLE: Final = frozenset([*NAMES[:12], "bfloat16"])


class Number(AbstractTensor):
    """A plain number among an operator's operands: it has less say in the result's dtype than any tensor."""

    __slots__ = ()


def wrap(value: object) -> Number:
    if isinstance(value, bool):
        return Number("bool", (), (value,))
    if isinstance(value, int | float | Formula):
        return Number("float64" if isinstance(value, float) else "int64", (), (value,))
    return Number("complex128" if isinstance(value, complex) else None, ())


def category(dtype: DType) -> int | None:
    return None if dtype is None else _CATEGORIES.get(dtype, OTHER)


def is_integral(dtype: DType) -> bool:
    """Whether it is known to be an integer or bool."""
    return category(dtype) in (BOOLEAN, INTEGER)


def chosen(cast: Cast, otherwise: DType) -> DType:
    if cast is None:
        return otherwise
    return cast if isinstance(cast, str) else None


def to_float(dtype: DType) -> DType:
    return DEFAULT if is_integral(dtype) else dtype


def to_real(dtype: DType) -> DType:
    return None if dtype is None else _REAL.get(dtype, dtype)


def to_complex(dtype: DType) -> DType:
    """Releases differ on what bfloat16 becomes."""
    dtype = to_float(dtype)
    return None if dtype is None or dtype == "bfloat16" else _COMPLEX.get(dtype, dtype)


def accumulated(dtype: DType) -> DType:
    """The dtype of a sum or product."""
    return "int64" if is_integral(dtype) else dtype


def promote_pair(a: DType, b: DType) -> DType:
    if a == b:
        return a
    if a not in _PROMOTABLE or b not in _PROMOTABLE or a is None or b is None:
        return None
    low, high = sorted([a, b], key=lambda name: (_CATEGORIES[name], ITEM_SIZES[name]))
    if _CATEGORIES[high] == COMPLEX and _CATEGORIES[low] == FLOATING:
        return to_complex(promote_pair(low, to_real(high)))
    if _CATEGORIES[low] == _CATEGORIES[high] and ITEM_SIZES[low] == ITEM_SIZES[high]:
        return "int16" if _CATEGORIES[low] == INTEGER else "float32"
    return high


def promote_all(tensors: Sequence[AbstractTensor]) -> DType:
    """Promotion in which every tensor has the same say, as in `cat`."""
    result = tensors[0].dtype
    for tensor in tensors:
        result = promote_pair(result, tensor.dtype)
    return result


def promote(operands: Sequence[AbstractTensor]) -> DType:
    """The dtype of arithmetic: tensors with dimensions come before those without, and those before numbers."""
    first = operands[0].dtype
    for operand in operands:
        if operand.dtype != first or type(operand) is Number:
            break
    else:
        return first
    for at, operand in enumerate(operands):
        if operand.shape is None:
            if len(operands) > 4:
                return None
            either = [
                promote([*operands[:at], AbstractTensor(operand.dtype, shape), *operands[at + 1 :]])
                for shape in ((), (1,))
            ]
            return either[0] if either[0] == either[1] else None
    return _promote_ranked(operands)


def _promote_ranked(operands: Sequence[AbstractTensor]) -> DType:
    tiers: list[DType] = [None, None, None]
    has_unknown_number = False
    for operand in operands:
        dtype, tier = operand.dtype, 0 if operand.shape else 1
        if type(operand) is Number:
            if dtype is None:
                has_unknown_number = True
                continue
            dtype, tier = {"float64": DEFAULT, "complex128": "complex64"}.get(dtype, dtype), 2
        tiers[tier] = dtype if tiers[tier] is None else promote_pair(tiers[tier], dtype)
        if tiers[tier] is None:
            return None
    present: list[DType] = [dtype for dtype in tiers if dtype is not None]
    result = reduce(_outrank, present) if present else None
    return None if has_unknown_number and is_integral(result) else result


def _outrank(strong: DType, weak: DType) -> DType:
    if strong is None or weak is None:
        return None
    strong_kind, weak_kind = _CATEGORIES.get(strong, OTHER), _CATEGORIES.get(weak, OTHER)
    if weak_kind <= strong_kind:
        return strong
    return to_complex(strong) if (strong_kind, weak_kind) == (FLOATING, COMPLEX) else weak
