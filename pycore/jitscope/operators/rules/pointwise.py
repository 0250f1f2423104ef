"""Operators that work element by element, with broadcasting and type promotion."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Final, TypeAlias

from jitscope.ir.abstract import Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, DType, chosen, promote, to_complex, to_float, to_real
from jitscope.operators.rules.elements import Compute, count_nonzero, expanded, filled, holding, mapped, only_value
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.support import (
    Maybe,
    Pair,
    RejectedError,
    Tensor,
    agree,
    axis,
    broadcast,
    divided,
    fits,
    known,
    like,
    resized,
    size_at,
)

Result: TypeAlias = Callable[[DType], DType]
"""From the promoted dtype of the operands to the dtype of the result."""


def _same(dtype: DType) -> DType:
    return dtype


def _boolean(_: DType) -> DType:
    return "bool"


def _not_boolean(dtype: DType) -> DType:
    return "int64" if dtype == "bool" else dtype


def _widest(dtype: DType) -> DType:
    return dtype and ("complex128" if dtype.startswith("complex") else "float64")


def apply(operands: Sequence[Tensor], result: Result = _same, compute: Compute | None = None) -> Tensor:
    shape, common = broadcast(operands), promote(operands)
    dtype = result(common)
    if compute is None or operands[0].values is None:
        return Tensor(dtype, shape)
    return holding(dtype, shape, mapped(compute, operands, shape, common if result is _boolean else dtype))


def _truncated(a: float, b: float) -> float:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return math.trunc(_whole(a) / _whole(b))


def _whole(value: float) -> float:
    """For results that are exact only on small whole numbers."""
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 2**22):
        raise ValueError(value)
    return value


def _floored(a: float, b: float) -> float:
    return _whole(a) // _whole(b)


def _power(base: float, exponent: float) -> float | None:
    if exponent == 0.5:
        return _root(base)
    return _whole(_whole(base) ** int(exponent)) if exponent in range(64) else None


def _root(value: float) -> float | None:
    """PyTorch's square root may be off in its last bit, but not for a perfect square."""
    return _whole(math.sqrt(_whole(value)))


_UNARY: Final[list[tuple[str, Result, Compute | None]]] = [
    ("neg negative", _same, operator.neg),
    ("floor", _same, math.floor),
    ("ceil", _same, math.ceil),
    ("trunc fix", _same, math.trunc),
    ("sign sgn", _same, lambda a: (a > 0) - (a < 0)),
    ("relu", _same, lambda a: max(a, 0)),
    ("bitwise_not", _same, lambda a: not a if isinstance(a, bool) else ~a),
    ("abs absolute prim::abs", to_real, abs),
    ("real imag", to_real, None),
    ("angle", lambda dtype: to_real(to_float(dtype)), None),
    ("square", _not_boolean, lambda a: a * a),
    ("sqrt", to_float, _root),
    ("reciprocal", to_float, lambda a: 1 / a),
    ("logical_not", _boolean, operator.not_),
    ("isnan isinf isfinite isposinf isneginf isreal signbit", _boolean, None),
    (
        """relu6 gelu silu mish elu selu celu leaky_relu rrelu rrelu_with_noise hardtanh hardsigmoid hardswish
        hardshrink softshrink softplus log_sigmoid threshold frac nan_to_num tril triu renorm logcumsumexp
        fake_quantize_per_tensor_affine fake_quantize_per_channel_affine _fake_quantize_learnable_per_tensor_affine
        _fake_quantize_learnable_per_channel_affine fused_moving_avg_obs_fake_quant""",
        _same,
        None,
    ),
    (
        """sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh
        exp exp2 expm1 log log2 log10 log1p rsqrt sigmoid logit erf erfc erfinv lgamma digamma mvlgamma i0 sinc
        deg2rad rad2deg""",
        to_float,
        None,
    ),
    (
        prefixed(
            "special_",
            """airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 digamma entr erf erfc erfcx erfinv exp2 expit expm1
            gammaln i0 i0e i1 i1e log1p log_ndtr logit modified_bessel_i0 modified_bessel_i1 modified_bessel_k0
            modified_bessel_k1 multigammaln ndtr ndtri psi scaled_modified_bessel_k0 scaled_modified_bessel_k1
            sinc spherical_bessel_j0""",
        ),
        to_float,
        None,
    ),
]

_BINARY: Final[list[tuple[str, Result, Compute | None]]] = [
    ("mul multiply", _same, operator.mul),
    ("true_divide", to_float, operator.truediv),
    ("floor_divide", _same, _floored),
    ("remainder", _same, lambda a, b: _whole(a) % _whole(b)),
    ("fmod", _same, lambda a, b: a - b * _truncated(a, b)),
    ("pow", _same, _power),
    ("maximum fmax", _same, max),
    ("minimum fmin", _same, min),
    ("clamp_min", _same, max),
    ("clamp_max", _same, min),
    ("bitwise_and __and__", _same, operator.and_),
    ("bitwise_or __or__", _same, operator.or_),
    ("bitwise_xor __xor__", _same, operator.xor),
    ("bitwise_left_shift __lshift__", _same, lambda a, b: a << b if b < 8 else None),
    ("bitwise_right_shift __rshift__", _same, lambda a, b: a >> b if b < 8 else None),
    ("gcd lcm heaviside hypot nextafter logaddexp logaddexp2 _add_relu", _same, None),
    ("eq", _boolean, operator.eq),
    ("ne not_equal", _boolean, operator.ne),
    ("lt less", _boolean, operator.lt),
    ("le less_equal", _boolean, operator.le),
    ("gt greater", _boolean, operator.gt),
    ("ge greater_equal", _boolean, operator.ge),
    ("logical_and", _boolean, lambda a, b: bool(a and b)),
    ("logical_or", _boolean, lambda a, b: bool(a or b)),
    ("logical_xor", _boolean, lambda a, b: bool(a) != bool(b)),
    ("isclose", _boolean, None),
    ("complex polar", to_complex, None),
    ("float_power", _widest, None),
    (
        """atan2 arctan2 copysign xlogy igamma igammac ldexp special_xlogy special_xlog1py special_zeta
        special_gammainc special_gammaincc special_hermite_polynomial_h special_hermite_polynomial_he
        special_laguerre_polynomial_l special_legendre_polynomial_p """
        + " ".join([f"special_{s}chebyshev_polynomial_{kind}" for s in ("", "shifted_") for kind in "tuvw"]),
        to_float,
        None,
    ),
]


def _unary(names: str, result: Result, compute: Compute | None) -> None:
    @rule(names)
    def unary(x: Tensor, /) -> Tensor:
        if compute is None or x.values is None:
            return Tensor(result(x.dtype), x.shape)
        return apply([x], result, compute)


def _binary(names: str, result: Result, compute: Compute | None) -> None:
    @rule(names)
    def binary(a: Tensor, b: Tensor, /) -> Tensor:
        return apply([a, b], result, compute)


def _scaled(names: str, compute: Compute) -> None:
    @rule(names)
    def scaled(a: Tensor, b: Tensor, /, alpha: Maybe[float] = 1) -> Tensor:
        return apply([a, b], _same, compute if alpha == 1 else None)


for _row in _UNARY:
    _unary(*_row)
for _row in _BINARY:
    _binary(*_row)
_scaled("add", operator.add)
_scaled("sub subtract", operator.sub)
_scaled("rsub", lambda a, b: b - a)


@rule("div divide")
def divide(a: Tensor, b: Tensor, /, rounding_mode: Maybe[str | None] = None) -> Tensor:
    if isinstance(rounding_mode, Unknown):
        return apply([a, b], lambda dtype: None if dtypes.is_integral(dtype) else dtype)
    if rounding_mode is None:
        return apply([a, b], to_float, operator.truediv)
    return apply([a, b], _same, _floored if rounding_mode == "floor" else _truncated)


@rule("round special_round")
def round_(x: Tensor, /, decimals: Maybe[int] = 0) -> Tensor:
    return apply([x], _same, round if decimals == 0 else None)


@rule("clamp clip")
def clamp(x: Tensor, low: Tensor | None, high: Tensor | None, /) -> Tensor:
    if low is None or high is None:
        return apply([x, low or high or x], _same, min if low is None else max)
    return apply([x, low, high], _same, lambda a, b, c: min(max(a, b), c))


@rule("addcmul addcdiv")
def ternary(a: Tensor, b: Tensor, c: Tensor, /) -> Tensor:
    return apply([a, b, c])


@rule("lerp")
def lerp(a: Tensor, b: Tensor, weight: Tensor, /) -> Tensor:
    return Tensor(promote([a, b]), broadcast([a, b, weight]))


@rule("where")
def where(condition: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    shape = broadcast([condition, a, b])
    columns = [expanded(x, shape) for x in (condition, a, b)]
    values = None
    if None not in columns:
        rows = zip(*[column or () for column in columns], strict=True)
        values = [None if test is None else yes if test else no for test, yes, no in rows]
    return holding(promote([a, b]), shape, values)


@rule("where nonzero_numpy")
def indices_of_nonzero(condition: Tensor, /) -> object:
    found = count_nonzero(condition)
    return [Tensor("int64", (found,)) for _ in range(known(condition.rank) or 1)]


@rule("masked_fill masked_scatter")
def masked(x: Tensor, mask: Tensor, /) -> Tensor:
    return Tensor(x.dtype, broadcast([x, mask]))


@rule("polygamma special_polygamma")
def polygamma(n: Maybe[int], self: Tensor) -> Tensor:
    return Tensor(to_float(self.dtype), self.shape)


@rule("frexp")
def frexp(x: Tensor, /) -> Pair:
    return like(x), Tensor("int32", x.shape)


@rule("dropout feature_dropout alpha_dropout feature_alpha_dropout", is_view=True)
def dropout(x: Tensor, /) -> Tensor:
    return like(x)


@rule("native_dropout")
def dropout_with_mask(x: Tensor, /) -> Pair:
    return like(x), Tensor("bool", x.shape)


@rule("softmax log_softmax special_softmax special_log_softmax _softmax _log_softmax _safe_softmax")
def softmax(x: Tensor, /, dim: Maybe[int], dtype: Cast = None, half_to_float: bool = False) -> Tensor:
    if x.shape is not None and not isinstance(dim, Unknown):
        axis(dim, len(x.shape))
    return Tensor("float32" if half_to_float else chosen(dtype, x.dtype), x.shape)


@rule("prelu _prelu_kernel")
def prelu(x: Tensor, weight: Tensor, /) -> Tensor:
    if weight.rank == 1 and weight.numel != 1 and x.shape is not None and len(x.shape) > 1:
        agree(weight.numel, x.shape[1], "{} channels")
    return like(x)


@rule("glu", keeps_dtype=True)
def glu(x: Tensor, /, dim: int) -> Tensor:
    size = size_at(x, dim)
    if size is not None and size % 2:
        raise RejectedError(f"expects an even size in dimension {dim}, got {size}")
    return resized(x, dim, divided(size, 2))


@rule("fill")
def fill(x: Tensor, value: Tensor, /) -> Tensor:
    return filled(x.dtype, x.shape, only_value(value))


@rule("zero")
def zero(x: Tensor, /) -> Tensor:
    return filled(x.dtype, x.shape, 0)


@rule("copy")
def copy(x: Tensor, source: Tensor, /) -> Tensor:
    fits(source, x.shape)
    return holding(x.dtype, x.shape, expanded(source, x.shape))
