"""Operators that work element by element, with broadcasting and type promotion."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Final, TypeAlias

from jitscope.ir.abstract import Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, DType, chosen, promote, to_complex, to_float, to_real
from jitscope.operators.rules.element_functions import (
    Compute,
    clamped,
    floored,
    floored_remainder,
    raised,
    rectified,
    root,
    squared,
    subtracted_from,
    truncated,
    truncated_remainder,
)
from jitscope.operators.rules.elements import count_nonzero, expanded, filled, holding, mapped, only_value, small
from jitscope.operators.rules.extremes import combined
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.requirements import broadcast, fits, require
from jitscope.operators.rules.size_arithmetic import divided, either, equals, is_multiple
from jitscope.operators.rules.support import Maybe, Pair, Tensor, axis, known, like, resized, size_at
from jitscope.sizes import Context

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


def apply(
    context: Context, operands: Sequence[Tensor], result: Result = _same, compute: Compute | None = None
) -> Tensor:
    shape, common = broadcast(context, operands), promote(operands)
    dtype = result(common)
    if compute is None or not operands[0].counters:
        return Tensor(dtype, shape)
    if any([x.values is None for x in operands]) or (len(operands) > 1 and small(shape) is None):
        return combined(compute, operands, dtype, shape)
    return holding(dtype, shape, mapped(context, compute, operands, shape, common if result is _boolean else dtype))


def _bitwise(compute: Compute) -> Compute:
    return lambda a, b: compute(a, b) if isinstance(a, int) else None


_UNARY: Final[list[tuple[str, Result, Compute | None]]] = [
    ("neg negative", _same, operator.neg),
    ("floor", _same, math.floor),
    ("ceil", _same, math.ceil),
    ("trunc fix", _same, math.trunc),
    ("sign sgn", _same, lambda a: (a > 0) - (a < 0)),
    ("relu", _same, rectified),
    ("bitwise_not", _same, lambda a: not a if isinstance(a, bool) else ~a if isinstance(a, int) else None),
    ("abs absolute prim::abs", to_real, abs),
    ("real imag", to_real, None),
    ("angle", lambda dtype: to_real(to_float(dtype)), None),
    ("square", _not_boolean, squared),
    ("sqrt", to_float, root),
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
    ("floor_divide", _same, floored),
    ("remainder", _same, floored_remainder),
    ("fmod", _same, truncated_remainder),
    ("pow", _same, raised),
    ("maximum fmax", _same, max),
    ("minimum fmin", _same, min),
    ("clamp_min", _same, max),
    ("clamp_max", _same, min),
    ("bitwise_and __and__", _same, _bitwise(operator.and_)),
    ("bitwise_or __or__", _same, _bitwise(operator.or_)),
    ("bitwise_xor __xor__", _same, _bitwise(operator.xor)),
    ("bitwise_left_shift __lshift__", _same, lambda a, b: a << b if isinstance(a, int) and b in range(8) else None),
    ("bitwise_right_shift __rshift__", _same, lambda a, b: a >> b if isinstance(a, int) and b in range(8) else None),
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
    def unary(context: Context, x: Tensor, /) -> Tensor:
        if compute is None or not x.counters:
            return Tensor(result(x.dtype), x.shape)
        return apply(context, [x], result, compute)


def _binary(names: str, result: Result, compute: Compute | None) -> None:
    @rule(names)
    def binary(context: Context, a: Tensor, b: Tensor, /) -> Tensor:
        return apply(context, [a, b], result, compute)


def _scaled(names: str, compute: Compute) -> None:
    @rule(names)
    def scaled(context: Context, a: Tensor, b: Tensor, /, alpha: Maybe[float] = 1) -> Tensor:
        return apply(context, [a, b], _same, compute if alpha == 1 else None)


for _row in _UNARY:
    _unary(*_row)
for _row in _BINARY:
    _binary(*_row)
_scaled("add", operator.add)
_scaled("sub subtract", operator.sub)
_scaled("rsub", subtracted_from)


@rule("div divide")
def divide(context: Context, a: Tensor, b: Tensor, /, rounding_mode: Maybe[str | None] = None) -> Tensor:
    if isinstance(rounding_mode, Unknown):
        return apply(context, [a, b], lambda dtype: None if dtypes.is_integral(dtype) else dtype)
    if rounding_mode is None:
        return apply(context, [a, b], to_float, operator.truediv)
    return apply(context, [a, b], _same, floored if rounding_mode == "floor" else truncated)


@rule("round special_round")
def round_(context: Context, x: Tensor, /, decimals: Maybe[int] = 0) -> Tensor:
    return apply(context, [x], _same, round if decimals == 0 else None)


@rule("clamp clip")
def clamp(context: Context, x: Tensor, low: Tensor | None, high: Tensor | None, /) -> Tensor:
    if low is None or high is None:
        return apply(context, [x, low or high or x], _same, min if low is None else max)
    return apply(context, [x, low, high], _same, clamped)


@rule("addcmul addcdiv")
def ternary(context: Context, a: Tensor, b: Tensor, c: Tensor, /) -> Tensor:
    return apply(context, [a, b, c])


@rule("lerp")
def lerp(context: Context, a: Tensor, b: Tensor, weight: Tensor, /) -> Tensor:
    return Tensor(promote([a, b]), broadcast(context, [a, b, weight]))


@rule("where")
def where(context: Context, condition: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    shape = broadcast(context, [condition, a, b])
    columns = [expanded(x, shape) for x in (condition, a, b)]
    values = None
    if None not in columns:
        rows = zip(*[column or () for column in columns], strict=True)
        values = [(yes if test else no) if isinstance(test, int | float) else None for test, yes, no in rows]
    return holding(promote([a, b]), shape, values)


@rule("where nonzero_numpy")
def indices_of_nonzero(context: Context, condition: Tensor, /) -> object:
    rank = known(condition.rank)
    found = count_nonzero(context, condition)
    return [Tensor("int64", (found,)) for _ in range(rank or 1)]


@rule("masked_fill masked_scatter")
def masked(context: Context, x: Tensor, mask: Tensor, /) -> Tensor:
    return Tensor(x.dtype, broadcast(context, [x, mask]))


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
def prelu(context: Context, x: Tensor, weight: Tensor, /) -> Tensor:
    if weight.rank == 1 and x.shape is not None:
        slopes, channels = weight.numel, x.shape[1] if len(x.shape) > 1 else 1
        require(
            context,
            either(equals(slopes, 1), equals(slopes, channels)),
            "expects {} channels, got {}",
            slopes,
            channels,
        )
    return like(x)


@rule("glu", keeps_dtype=True)
def glu(context: Context, x: Tensor, /, dim: int) -> Tensor:
    size = size_at(x, dim)
    require(context, is_multiple(size, 2), "expects an even size in dimension {}, got {}", dim, size)
    return resized(x, dim, divided(size, 2))


@rule("fill")
def fill(x: Tensor, value: Tensor, /) -> Tensor:
    return filled(x.dtype, x.shape, only_value(value))


@rule("zero")
def zero(x: Tensor, /) -> Tensor:
    return filled(x.dtype, x.shape, 0)


@rule("copy")
def copy(context: Context, x: Tensor, source: Tensor, /) -> Tensor:
    fits(context, source, x.shape)
    return holding(x.dtype, x.shape, expanded(source, x.shape))
