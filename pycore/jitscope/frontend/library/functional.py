"""The functions of `torch.nn.functional` whose arguments differ from those of their operator.

They are in the form that `prelude.py` describes. Any function that is not here is the operator of the same name.
"""

from __future__ import annotations

_REDUCTION = '(0 if reduction == "none" else 2 if reduction == "sum" else 1)'
_CHECK_REDUCTION = 'assert reduction == "mean" or reduction == "sum" or reduction == "none", "unknown reduction"\n'


def _function(arguments: str, body: str, result: str = "Tensor") -> str:
    return f"(input: Tensor{arguments and ', '}{arguments}) -> {result} => {body}"


def _with_in_place(name: str, arguments: str = "", passed: str = "") -> list[str]:
    call = f"(input{passed and ', '}{passed})"
    body = f"return torch.{name}_{call} if inplace else torch.{name}{call}"
    return [_function(f"{arguments}{arguments and ', '}inplace: bool=False", body)]


def _dropout(name: str, training: bool = True) -> list[str]:
    return _with_in_place(name, f"p: float=0.5, training: bool={training}", "p, training")


def _softmax(name: str, operand: str = "input") -> list[str]:
    arguments = "dim: int, _stacklevel: int=3, dtype: Optional[int]=None"
    return [_function(arguments, f"return torch.{name}({operand}, dim, dtype)")]


def _max_pool(rank: int) -> list[str]:
    sizes = f"BroadcastingList{rank}[int]"
    rest = f"padding: {sizes}=0, dilation: {sizes}=1, ceil_mode: bool=False"
    call = f"return torch.max_pool{rank}d(input, kernel_size, {{}}, padding, dilation, ceil_mode)"
    return [
        _function(f"kernel_size: {sizes}, stride: None=None, {rest}", call.format("annotate(List[int], [])")),
        _function(f"kernel_size: {sizes}, stride: {sizes}, {rest}", call.format("stride")),
    ]


def _loss(name: str, arguments: str = "", passed: str = "{}") -> list[str]:
    formals = f'target: Tensor, {arguments}{arguments and ", "}reduction: str="mean"'
    return [_function(formals, f"{_CHECK_REDUCTION}return torch.{name}(input, target, {passed.format(_REDUCTION)})")]


def _interpolate(size: str, scale: str) -> str:
    """The operator depends on the rank of the input, which is not known here, so this is PyTorch's rank-free one."""
    arguments = (
        f'size: {size}, scale_factor: {scale}, mode: str="nearest", align_corners: Optional[bool]=None, '
        "recompute_scale_factor: Optional[bool]=None, antialias: bool=False"
    )
    passed = "size, scale_factor, mode, align_corners, recompute_scale_factor, antialias"
    return _function(arguments, f"return torch.__interpolate(input, {passed})")


_AFFINE = "weight: Optional[Tensor]=None, bias: Optional[Tensor]=None"
_WEIGHTED = "weight: Optional[Tensor]=None, *"

FUNCTIONAL: dict[str, list[str]] = {
    **{name: _with_in_place(name) for name in "relu relu6 selu silu mish hardswish hardsigmoid".split()},
    **{name: _with_in_place(name, "alpha: float=1.", "alpha") for name in ("elu", "celu")},
    "leaky_relu": _with_in_place("leaky_relu", "negative_slope: float=0.01", "negative_slope"),
    "hardtanh": _with_in_place("hardtanh", "min_val: float=-1., max_val: float=1.", "min_val, max_val"),
    "threshold": _with_in_place("threshold", "threshold: float, value: float", "threshold, value"),
    "rrelu": _with_in_place(
        "rrelu", f"lower: float={1 / 8}, upper: float={1 / 3}, training: bool=False", "lower, upper, training"
    ),
    "logsigmoid": [_function("", "return torch.log_sigmoid(input)")],
    "softsign": [_function("", "return input / (input.abs() + 1)")],
    "tanhshrink": [_function("", "return input - input.tanh()")],
    "softmax": _softmax("softmax"),
    "log_softmax": _softmax("log_softmax"),
    "softmin": _softmax("softmax", "-input"),
    "dropout": _dropout("dropout"),
    **{f"dropout{rank}d": _dropout("feature_dropout") for rank in (1, 2, 3)},
    **{name: _dropout(name, False) for name in ("alpha_dropout", "feature_alpha_dropout")},
    **{f"max_pool{rank}d": _max_pool(rank) for rank in (1, 2, 3)},
    **{
        f"adaptive_max_pool{rank}d": [
            _function(
                f"output_size: BroadcastingList{rank}[int]",
                f"return torch.adaptive_max_pool{rank}d(input, output_size)[0]",
            )
        ]
        for rank in (1, 2, 3)
    },
    "batch_norm": [
        _function(
            f"running_mean: Optional[Tensor], running_var: Optional[Tensor], {_AFFINE}, training: bool=False, "
            "momentum: float=0.1, eps: float=1e-05",
            "return torch.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, True)",
        )
    ],
    "instance_norm": [
        _function(
            f"running_mean: Optional[Tensor]=None, running_var: Optional[Tensor]=None, {_AFFINE}, "
            "use_input_stats: bool=True, momentum: float=0.1, eps: float=1e-05",
            "return torch.instance_norm(input, weight, bias, running_mean, running_var, use_input_stats, momentum, "
            "eps, True)",
        )
    ],
    "normalize": [
        _function(
            "p: float=2., dim: int=1, eps: float=1e-12",
            "return input / torch.norm(input, p, [dim], True).clamp_min(eps).expand_as(input)",
        )
    ],
    "embedding": [
        _function(
            "weight: Tensor, padding_idx: Optional[int]=None, *, scale_grad_by_freq: bool=False, sparse: bool=False",
            "index = -1\nif padding_idx is not None:\n"
            "  index = padding_idx + weight.size(0) if padding_idx < 0 else padding_idx\n"
            "return torch.embedding(weight, input, index, scale_grad_by_freq, sparse)",
        )
    ],
    "interpolate": [
        _interpolate("Optional[int]=None", "Optional[float]=None"),
        _interpolate("List[int]", "None=None"),
        _interpolate("None=None", "List[float]"),
    ],
    "grid_sample": [
        _function(
            'grid: Tensor, mode: str="bilinear", padding_mode: str="zeros", align_corners: bool=False',
            'return torch.grid_sampler(input, grid, 0 if mode == "bilinear" else 1 if mode == "nearest" else 2, '
            '0 if padding_mode == "zeros" else 1 if padding_mode == "border" else 2, align_corners)',
        )
    ],
    "affine_grid": [
        "(theta: Tensor, size: List[int], align_corners: bool=False) -> Tensor"
        " => return torch.affine_grid_generator(theta, size, align_corners)"
    ],
    **{
        name: [
            _function(
                "".join([f"{formal}: BroadcastingList2[int], " for formal in formals])
                + "dilation: BroadcastingList2[int]=1, padding: BroadcastingList2[int]=0, "
                "stride: BroadcastingList2[int]=1",
                f"return torch.{operator}(input, {', '.join(formals)}, dilation, padding, stride)",
            )
        ]
        for name, operator, formals in [
            ("unfold", "im2col", ["kernel_size"]),
            ("fold", "col2im", ["output_size", "kernel_size"]),
        ]
    },
    **{name: _loss(name, "*") for name in ("mse_loss", "l1_loss", "soft_margin_loss")},
    "smooth_l1_loss": _loss("smooth_l1_loss", "*, beta: float=1.", "{}, beta"),
    "huber_loss": _loss("huber_loss", "*, delta: float=1.", "{}, delta"),
    "kl_div": [
        _function(
            'target: Tensor, *, reduction: str="mean", log_target: bool=False',
            'if reduction == "batchmean":\n'
            "  return torch.kl_div(input, target, 2, log_target=log_target) / input.size(0)\n"
            f"{_CHECK_REDUCTION}return torch.kl_div(input, target, {_REDUCTION}, log_target=log_target)",
        )
    ],
    "nll_loss": _loss("nll_loss_nd", f"{_WEIGHTED}, ignore_index: int=-100", "weight, {}, ignore_index"),
    "cross_entropy": _loss(
        "cross_entropy_loss",
        f"{_WEIGHTED}, ignore_index: int=-100, label_smoothing: float=0.",
        "weight, {}, ignore_index, label_smoothing",
    ),
    "binary_cross_entropy": _loss("binary_cross_entropy", _WEIGHTED, "weight, {}"),
    "binary_cross_entropy_with_logits": _loss(
        "binary_cross_entropy_with_logits", f"{_WEIGHTED}, pos_weight: Optional[Tensor]=None", "weight, pos_weight, {}"
    ),
}
