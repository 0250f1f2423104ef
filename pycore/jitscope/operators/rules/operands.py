"""The kinds of dtype and the ranks that operators take, where their results do not depend on that.

A search for a model's inputs goes by what the rules refuse, so these decide between `int64[N]` and `float32[N,C]`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple

from jitscope.ir.abstract import AbstractTensor, format_shape
from jitscope.ir.schema import Schema
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.support import RejectedError


class _Kind(NamedTuple):
    wanted: str
    refused: frozenset[str]


def _named(*categories: int) -> frozenset[str]:
    return frozenset([name for name in dtypes.NAMES if dtypes.category(name) in categories])


_WHOLE: Final = _named(dtypes.BOOLEAN, dtypes.INTEGER)
_FRACTIONAL: Final = _named(dtypes.FLOATING, dtypes.COMPLEX)
_FLOATS: Final = _Kind("float32 or another floating-point dtype", _WHOLE)
_PIXELS: Final = _Kind("float32, another floating-point dtype or uint8", _WHOLE - {"uint8"})
_INTEGERS: Final = _Kind("int64 or another integer dtype", _FRACTIONAL)
_MASK: Final = _Kind("bool", (_WHOLE | _FRACTIONAL) - {"bool", "uint8"})  # Old releases took uint8.


def _each(pattern: str, ranks: str = "123") -> str:
    return " ".join([pattern.format(rank) for rank in ranks])


_NLL: Final = "nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward"
_BITWISE: Final = "bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__ gcd lcm"
_DTYPES: Final[list[tuple[_Kind, int, str]]] = [
    (
        _FLOATS,
        0,
        f"""{_NLL} cross_entropy_loss binary_cross_entropy binary_cross_entropy_with_logits ctc_loss soft_margin_loss
        multi_margin_loss multilabel_margin_loss batch_norm instance_norm group_norm layer_norm rms_norm
        native_group_norm native_layer_norm grid_sampler grid_sampler_2d grid_sampler_3d scaled_dot_product_attention
        elu celu selu gelu silu mish glu leaky_relu prelu rrelu softplus log_sigmoid softmax log_softmax mean nanmean
        std var std_mean var_mean norm linalg_norm linalg_vector_norm frobenius_norm cdist pdist quantile renorm lerp
        polar complex view_as_complex embedding_bag {_each("adaptive_avg_pool{}d")} {_each("adaptive_max_pool{}d")}
        {_each("fractional_max_pool{}d", "23")}""",
    ),
    (
        _FLOATS,
        1,
        "binary_cross_entropy grid_sampler grid_sampler_2d grid_sampler_3d scaled_dot_product_attention cdist",
    ),
    (_FLOATS, 2, "scaled_dot_product_attention"),
    (
        _PIXELS,
        0,
        f"{_each('upsample_nearest{}d')} upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d",
    ),
    (_INTEGERS, 0, f"{_BITWISE} bitwise_not bincount"),
    (
        _INTEGERS,
        1,
        f"""{_NLL} {_BITWISE} multi_margin_loss multilabel_margin_loss max_unpool2d max_unpool3d take take_along_dim put
        repeat_interleave""",
    ),
    (_INTEGERS, 2, "scatter scatter_add scatter_reduce index_add index_copy index_fill index_reduce embedding_bag"),
    (_INTEGERS, 2, "ctc_loss"),
    (_INTEGERS, 3, "ctc_loss"),
    (_Kind("bool or a floating-point dtype", _WHOLE - {"bool"}), 3, "scaled_dot_product_attention"),
    (_MASK, 0, "where"),
    (_MASK, 1, "masked_fill masked_select masked_scatter"),
]
"""The kind of dtype, the position of the argument, and the operators."""

_ANY: Final = 64
_RANKS: Final[list[tuple[int, int, int, str]]] = [
    (1, 2, 0, "nll_loss nll_loss_forward"),
    (0, 1, 1, "nll_loss nll_loss_forward multi_margin_loss"),
    (0, 2, 0, "multi_margin_loss multilabel_margin_loss t t_copy"),
    (1, 2, 0, "cosine_embedding_loss"),
    (2, 3, 0, "ctc_loss"),
    (1, 2, 1, "ctc_loss"),
    (1, 1, 1, "embedding_bag _embedding_bag bucketize"),
    (1, 1, 2, "embedding_bag _embedding_bag"),
    (0, 1, 2, "index_select index_add index_copy index_fill index_reduce"),
    (0, 1, 1, "prelu repeat_interleave"),
    (0, 0, 2, "masked_fill"),
    (1, 1, 0, "bincount"),
    (2, 2, 0, "trace"),
    (2, _ANY, 0, "tril triu renorm fliplr vsplit linalg_matrix_norm"),
    (3, _ANY, 0, "channel_shuffle native_channel_shuffle dsplit"),
    (1, _ANY, 0, "chunk split unsafe_split unsafe_chunk hsplit flipud"),
]
"""The least and the most dimensions, the position of the argument, and the operators."""


class OperandCheck(NamedTuple):
    at: int
    name: str
    kind: _Kind | None
    least: int
    most: int
    unless_given: int | None
    """The position of a `dtype` argument, to which the operand is first cast."""


def operand_checks(name: str, schema: Schema) -> list[OperandCheck]:
    """Those for one overload of an operator, given by its plain name."""
    short = name.removeprefix("aten::")
    names = [argument.name for argument in schema.arguments]
    cast = names.index("dtype") if "dtype" in names else None
    rows: list[tuple[_Kind | None, int, int, int]]
    rows = [(kind, 0, _ANY, at) for kind, at, operators in _DTYPES if short in operators.split()]
    rows += [(None, least, most, at) for least, most, at, operators in _RANKS if short in operators.split()]
    if short == "where" and len(names) == 1:
        return []  # With one argument it is `nonzero`, which takes any dtype.
    return [
        OperandCheck(at, "input" if names[at] == "self" else names[at], kind, least, most, cast)
        for kind, least, most, at in rows
        if at < len(names) and not (schema.arguments[at].is_written and schema.arguments[at].is_keyword_only)
    ]


def check_operands(checks: list[OperandCheck], arguments: Sequence[object]) -> None:
    for at, name, kind, least, most, unless_given in checks:
        x = arguments[at]
        # Many kernels return before they look at a tensor that is empty, as one of unknown size may be.
        if type(x) is not AbstractTensor or x.shape is None or 0 in x.shape or None in x.shape:
            continue
        if kind is not None and x.dtype in kind.refused and (unless_given is None or arguments[unless_given] is None):
            raise RejectedError(f"expects {name} of {kind.wanted}, got {x.dtype}")
        if not least <= len(x.shape) <= most:
            allowed = f"at least {least}-D" if most == _ANY else " or ".join([f"{n}-D" for n in range(least, most + 1)])
            raise RejectedError(f"expects {allowed} {name}, got {format_shape(x.shape)}")
