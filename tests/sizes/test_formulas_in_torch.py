"""Runs each operator in PyTorch at several sizes: it runs if and only if the requirements hold, with those shapes."""

import re
import warnings

import pytest
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.operators.rules.call import plain_name
from symbolic_calls import FAMILIES, SymbolicCall, at_sizes, decode, samples, tensors_in

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from examiner import REFUSALS, encode  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

CALLS_PER_OPERATOR = 8
POINTS = 12
UNCHECKED = """
    _scaled_dot_product_flash_attention_for_cpu _native_multi_head_attention _transformer_encoder_layer_fwd
    native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_functional _native_batch_norm_legit_no_training
    _batch_norm_no_update _batch_norm_with_update _fused_rms_norm _prelu_kernel _reshape_alias _pack_padded_sequence
    lstm gru rnn_tanh rnn_relu roi_pool ps_roi_pool from_file _grouped_mm
""".split()
"""PyTorch does not check all their sizes, and reads past the end of a tensor that is too short.
`from_file` would make the file that it names."""
PARTLY_REQUIRED = """
    as_strided as_strided_copy as_strided_scatter masked_scatter embedding_renorm _pad_packed_sequence
    ctc_loss multi_margin_loss _masked_softmax _fft_c2r rrelu_with_noise lu_solve _weight_norm _batch_norm_impl_index
    native_group_norm quantize_per_channel fake_quantize_per_channel_affine fused_moving_avg_obs_fake_quant
    _fake_quantize_learnable_per_channel_affine fractional_max_pool2d fractional_max_pool3d lstm_cell gru_cell
    rnn_tanh_cell rnn_relu_cell embedding_bag_byte_rowwise_offsets box_iou_rotated deform_conv2d
    max_unpool2d max_unpool3d embedding_bag _embedding_bag_forward_only instance_norm
""".split()
"""Their requirements are necessary but not sufficient. docs/shape-rules.md says what is left out."""


def real(value):
    if isinstance(value, list):
        return [real(item) for item in value]
    if not isinstance(value, AbstractTensor):
        return None if value is UNKNOWN else value
    dtype = getattr(torch, value.dtype)
    if value.values is not None:
        return torch.tensor(value.values, dtype=dtype).reshape(value.shape)
    if value.dtype.startswith("q"):
        return torch.quantize_per_tensor(torch.rand(value.shape), 0.1, 0, dtype)
    # Zero is an index into anything.
    return (torch.rand(value.shape) * (dtype.is_floating_point or dtype.is_complex)).to(dtype)


def run(overload, arguments):
    """The results, `None` if the call is refused, or `UNKNOWN` if that is for the values that were made up."""
    declared = overload._schema.arguments
    values = real(arguments)
    named = {argument.name: value for argument, value in zip(declared, values, strict=True) if argument.kwarg_only}
    try:
        with sdpa_kernel(SDPBackend.MATH):  # The fused kernel does not check that there is a value for each key.
            outcome = overload(*values[: len(values) - len(named)], **named)
    except (torch.linalg.LinAlgError, ZeroDivisionError):
        return UNKNOWN
    except REFUSALS as error:
        # Kernels that are chosen by size differ in the dtypes that they take.
        return UNKNOWN if re.search(r"not implemented for|Bool|dtype|data type", str(error)) else None
    return decode(encode(outcome if len(overload._schema.returns) > 1 else [outcome][: len(overload._schema.returns)]))


def overload_of(call):
    namespace, _, name = call.name.partition("::")
    overload = getattr(getattr(getattr(torch.ops, namespace), name, None), call.overload or "default", None)
    given = decode(call.arguments)
    is_runnable = (
        plain_name(name) not in UNCHECKED
        and call.name != "quantized::prelu"
        and "PackedParams" not in repr([given, decode(call.results)])
    )
    # The prim:: operators of oneDNN read their settings from a node, and crash without one.
    is_runnable = (
        is_runnable and "mkldnn" not in call.name.lower() and all(x.shape is not None for x in tensors_in(given))
    )
    return overload if overload and is_runnable and len(overload._schema.arguments) == len(call.arguments) else None


def is_excused(symbolic, sizes):
    """Whether PyTorch may refuse more than the rule does."""
    name = plain_name(symbolic.call.name).partition("::")[2]
    if "conv" in name and symbolic.is_allowed(sizes) and 0 in at_sizes(symbolic.results[0], sizes).shape:
        return True  # Whether a transposed convolution may give nothing depends on the kernel that is chosen.
    return name in PARTLY_REQUIRED


def faults_of(call):
    overload = overload_of(call)
    for is_shared in (True, False) if overload else ():
        symbolic = SymbolicCall(call, is_shared)
        for sizes in symbolic.points(POINTS):
            truth = run(overload, at_sizes(symbolic.arguments, sizes))
            if truth is None and sizes is symbolic.sizes:
                break  # The call needs values that are not kept, or another device.
            if truth is not UNKNOWN and not (truth is None and is_excused(symbolic, sizes)):
                fault = symbolic.fault(sizes, truth)
                yield fault and symbolic.describe(sizes, fault)


# The operators of `backends` need a GPU, or tensors in the layout of oneDNN.
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "backends"])
def test_a_call_runs_if_and_only_if_its_requirements_hold(family):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    faults, runs = {}, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for call in samples(family, CALLS_PER_OPERATOR):
            for fault in faults_of(call):
                runs += 1
                if fault:
                    faults[call.name] = min(fault, faults.get(call.name, fault), key=len)
    print(f"{runs:,} runs")
    assert not faults, "\n".join(faults.values())
    assert runs > 50
