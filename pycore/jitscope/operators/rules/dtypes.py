"""Element types and PyTorch's rules for promoting them. `None` is a dtype that is not known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Final, TypeAlias

from jitscope.ir.abstract import AbstractTensor, Unknown

DType: TypeAlias = str | None
Cast: TypeAlias = str | Unknown | None
"""A `dtype=` argument: `None` if it was left out."""

_NAMES = """
    uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool qint8 quint8 qint32
    bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 float8_e5m2 float8_e4m3fn float8_e5m2fnuz
    float8_e4m3fnuz uint16 uint32 uint64
"""
NAMES: Final = tuple(_NAMES.split())
"""In the order of the numbers that stand for them in TorchScript."""

DEFAULT: Final = "float32"
BOOLEAN, INTEGER, FLOATING, COMPLEX, OTHER = range(5)
_CATEGORIES: Final = {
    "bool": BOOLEAN,
    **{name: INTEGER for name in NAMES if name.startswith(("int", "uint"))},
    **{name: FLOATING for name in NAMES if "float" in name},
    **{name: COMPLEX for name in NAMES if name.startswith("complex")},
}
ITEM_SIZES: Final = {
    **dict.fromkeys(["bool", "uint8", "int8", "qint8", "quint8", *[n for n in NAMES if n.startswith("float8")]], 1),
    **dict.fromkeys(["int16", "uint16", "float16", "bfloat16"], 2),
    **dict.fromkeys(["int32", "uint32", "float32", "complex32", "qint32"], 4),
    **dict.fromkeys(["int64", "uint64", "float64", "complex64"], 8),
    "complex128": 16,
}
_REAL: Final = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_COMPLEX: Final = {real: whole for whole, real in _REAL.items()}
_PROMOTABLE: Final = frozenset([*NAMES[:12], "bfloat16"])


class Number(AbstractTensor):
    """A plain number among an operator's operands: it has less say in the result's dtype than any tensor."""

    __slots__ = ()


def wrap(value: object) -> Number:
    if isinstance(value, bool):
        return Number("bool", (), (value,))
    if isinstance(value, int | float):
        return Number("int64" if isinstance(value, int) else "float64", (), (value,))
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
