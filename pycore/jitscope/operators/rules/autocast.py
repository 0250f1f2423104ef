"""What `torch.autocast` does to an operator's arguments, and the casts that freezing puts in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from jitscope.ir.abstract import UNKNOWN, Several, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, DType, chosen
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Maybe, Tensor, Tensors
from jitscope.operators.rules.views import cast

_LOWER = """
    conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d prelu addmm addbmm baddbmm bmm mm
    matmul linalg_matmul linalg_vecdot linear scaled_dot_product_attention
"""
_FULL = """
    binary_cross_entropy_with_logits cdist cosine_embedding_loss hinge_embedding_loss huber_loss kl_div l1_loss
    margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss nll_loss nll_loss2d poisson_nll_loss prod
    smooth_l1_loss soft_margin_loss triplet_margin_loss nll_loss_nd
"""
_POLICIES: Final = {
    "cpu": {
        "lower": _LOWER + "_addmm_activation _native_multi_head_attention mkldnn_rnn_layer",
        "full": _FULL
        + """_lu_with_info adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d binary_cross_entropy cholesky
        cholesky_inverse cholesky_solve cross_entropy_loss ctc_loss fake_quantize_per_tensor_affine fft_fft fft_fft2
        fft_fftn fft_hfft fft_ifft fft_ifft2 fft_ifftn fft_ihfft fft_irfft fft_irfft2 fft_irfftn fft_rfft fft_rfft2
        fft_rfftn fractional_max_pool2d fractional_max_pool3d geqrf grid_sampler grid_sampler_2d grid_sampler_3d
        inverse linalg_cholesky linalg_cholesky_ex linalg_cond linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh
        linalg_householder_product linalg_inv linalg_inv_ex linalg_lstsq linalg_matrix_rank linalg_qr linalg_solve
        linalg_svd linalg_svdvals linalg_tensorinv linalg_tensorsolve lu_solve max_pool3d max_unpool2d max_unpool3d
        nanquantile orgqr ormqr pinverse polar quantile reflection_pad1d reflection_pad2d replication_pad1d
        replication_pad2d replication_pad3d stft svd trace triangular_solve view_as_complex""",
        "widest": "cat concat concatenate stack index_copy",
        "mixed": """einsum tensordot inner lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell
        matrix_power linalg_matrix_power linalg_pinv chain_matmul linalg_multi_dot affine_grid_generator""",
    },
    "cuda": {
        "lower": _LOWER
        + """_convolution convolution cudnn_convolution cudnn_convolution_transpose addmv addr mv einsum chain_matmul
        linalg_multi_dot lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell _scaled_dot_product_flash_attention""",
        "full": _FULL
        + """acos asin cosh sinh tan erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt pow softplus layer_norm
        native_layer_norm rms_norm group_norm norm frobenius_norm nuclear_norm linalg_vector_norm linalg_matrix_norm
        cosine_similarity dist pdist renorm logsumexp softmax log_softmax cumprod cumsum sum cross_entropy_loss
        upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
        _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
        _upsample_bilinear2d_aa _upsample_bicubic2d_aa""",
        "widest": "addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put scatter_add",
        "mixed": """tensordot inner lstm gru rnn_tanh rnn_relu matrix_power linalg_matrix_power linalg_pinv
        affine_grid_generator""",
    },
}
"""A `mixed` operator is made of others, and which of those are cast depends on its arguments and on the kernel."""
_POLICY_OF: Final = {
    (device, f"aten::{name}"): policy
    for device, policies in _POLICIES.items()
    for policy, names in policies.items()
    for name in names.split()
}
_SCRIPT_LOWER: Final = """
    _convolution addbmm addmm addmv addr baddbmm bmm conv1d conv2d conv3d conv_tbc conv_transpose1d convolution
    cudnn_convolution cudnn_convolution_transpose gru_cell linear lstm_cell matmul mm mv prelu rnn_relu_cell
    rnn_tanh_cell _thnn_fused_gru_cell _thnn_fused_lstm_cell
"""
_SCRIPT_FULL: Final = """
    acos add addcdiv addcmul asin atan2 bilinear binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss
    cosine_similarity cross cumprod cumsum dist div dot equal erfinv exp expm1 frobenius_norm gelu group_norm
    hinge_embedding_loss index_put kl_div l1_loss layer_norm log log10 log1p log2 log_softmax logsumexp
    margin_ranking_loss mse_loss mul multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss nll_loss2d
    nuclear_norm pdist pow prod reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss softplus sub sum tan
    tensordot triplet_margin_loss
"""
SCRIPT_POLICIES: Final = {
    **{f"aten::{name}": "lower" for name in _SCRIPT_LOWER.split()},
    **{f"aten::{name}": "full" for name in _SCRIPT_FULL.split()},
}
"""TorchScript does not switch autocast on. Its executor inserts casts, by lists of its own."""
_CASTABLE: Final = ("float32", "float16", "bfloat16")


def autocast_arguments(kind: str, arguments: Sequence[object], device: str, dtype: str) -> list[object]:
    """The arguments as the operator gets them, if they are on `device` and autocast to `dtype` is on for it.

    In-place operators are not cast. Nor are `out=` forms, for which this must not be called.
    """
    policy = _POLICY_OF.get((device, kind))
    if kind == "aten::pad" and device == "cpu":
        policy = _padding_policy(arguments)
    if policy is None:
        return list(arguments)
    goal: DType = {"lower": dtype, "full": "float32"}.get(policy)
    if policy == "widest":
        found = {x.dtype for argument in arguments for x in _tensors(argument)}
        goal = "float32" if "float32" in found else None if None in found else dtype
    return [_converted(argument, goal) for argument in arguments]


def script_arguments(kind: str, arguments: Sequence[object], dtype: str) -> list[object]:
    """As `autocast_arguments`, for a block of TorchScript on the CPU. It lowers only float32, and no list."""
    policy = SCRIPT_POLICIES.get(kind)
    sources, goal = {"lower": (("float32",), dtype), "full": (_CASTABLE, "float32")}.get(policy or "", ((), None))
    return [_cast_if_eligible(x, goal) if isinstance(x, Tensor) and x.dtype in sources else x for x in arguments]


def _padding_policy(arguments: Sequence[object]) -> str | None:
    """`pad` stands for the operator of its mode and rank, and all of those are listed but `reflection_pad3d`."""
    _, padding, mode, *_ = arguments
    if not isinstance(mode, str) or (mode == "reflect" and not isinstance(padding, list)):
        return "mixed"
    is_listed = mode == "replicate" or (mode == "reflect" and isinstance(padding, list) and len(padding) < 6)
    return "full" if is_listed else None


def _tensors(value: object) -> Tensors:
    items = value if isinstance(value, list) else [value.item if isinstance(value, Several) else value]
    return [item for item in items if isinstance(item, Tensor)]


def _converted(value: object, goal: DType) -> object:
    if isinstance(value, list):
        return [_converted(item, goal) for item in value]
    if isinstance(value, Several):
        return Several(_cast_if_eligible(value.item, goal))
    return _cast_if_eligible(value, goal) if isinstance(value, Tensor) else value


def _cast_if_eligible(x: Tensor, goal: DType) -> Tensor:
    if x.dtype == goal or x.dtype not in _CASTABLE or type(x) is dtypes.Number:
        return x
    return cast(x, UNKNOWN if goal is None else goal)


@rule("_autocast_to_reduced_precision")
def to_reduced(x: Tensor, /, cpu_enabled: Maybe[bool], cpu_dtype: Cast) -> Tensor:
    if x.dtype != "float32" or cpu_enabled is False:
        return cast(x)
    return cast(x, UNKNOWN if isinstance(cpu_enabled, Unknown) else chosen(cpu_dtype, None) or UNKNOWN)


@rule("_autocast_to_full_precision")
def to_full(x: Tensor, /, cpu_enabled: Maybe[bool]) -> Tensor:
    if x.dtype not in ("float16", "bfloat16") or cpu_enabled is False:
        return cast(x)
    return cast(x, UNKNOWN if isinstance(cpu_enabled, Unknown) else "float32")
