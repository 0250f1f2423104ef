# mypy: ignore-errors
"""Recurrent layers and cells, plain and quantized, and packed sequences."""

from __future__ import annotations

from jitscope.ir.abstract import MAX_VALUES, PackedParams, Size, Unknown
from jitscope.operators.rules.elements import holding, integers
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Costed,
    Maybe,
    Pair,
    RejectedError,
    Tensor,
    Tensors,
    agree,
    at_least,
    known,
    ranked,
    same_dtype,
    times,
    total,
)


def _run(x: Tensor, states: Tensors, matrices: Tensors, bidirectional: bool, batch_first: bool | None) -> Costed:
    """Each step multiplies by every matrix once. `batch_first` is `None` for a packed sequence."""
    *steps, features = ranked(x, 2 if batch_first is None else 3)
    if matrices:
        agree(ranked(matrices[0], 2, what="weight")[1], features, "{} input features")
    shapes = [ranked(state, 3, what="state") for state in states]
    if batch_first is not None:
        at = 0 if batch_first else 1
        steps[at] = batch = agree(steps[at], shapes[0][1], "a state with a batch of {}")
        shapes = [(shape[0], batch, shape[2]) for shape in shapes]
    output = Tensor(x.dtype, (*steps, times(shapes[0][2], 1 + bidirectional)))
    flops = times(2, *steps, total(*[matrix.numel for matrix in matrices])) if matrices else None
    return Costed((output, *[Tensor(x.dtype, shape) for shape in shapes]), flops)


@rule("lstm", has_cost=True, keeps_dtype=True)
def layers_with_cell(
    x: Tensor, /, hx: Tensors, params: Tensors, bidirectional: bool, batch_first: bool | None = None
) -> Costed:
    same_dtype(x, params[0])
    is_known = all([weight.shape is not None for weight in params])
    return _run(x, hx, [weight for weight in params if is_known and weight.rank == 2], bidirectional, batch_first)


@rule("gru rnn_tanh rnn_relu", has_cost=True, keeps_dtype=True)
def layers(x: Tensor, /, hx: Tensor, params: Tensors, bidirectional: bool, batch_first: bool | None = None) -> Costed:
    return layers_with_cell(x, [hx], params, bidirectional, batch_first)


@rule("quantized_lstm", has_cost=True, keeps_dtype=True)
def quantized_layers_with_cell(
    x: Tensor, /, hx: Tensors, params: Maybe[list[PackedParams]], bidirectional: bool, batch_first: bool | None = None
) -> Costed:
    matrices = [] if isinstance(params, Unknown) else [weight for cell in params for weight in cell.weights]
    return _run(x, hx, matrices, bidirectional, batch_first)


@rule("quantized_gru", has_cost=True, keeps_dtype=True)
def quantized_layers(
    x: Tensor, /, hx: Tensor, params: Maybe[list[PackedParams]], bidirectional: bool, batch_first: bool | None = None
) -> Costed:
    return quantized_layers_with_cell(x, [hx], params, bidirectional, batch_first)


def _step(x: Tensor, states: Tensors, matrices: Tensors) -> Costed:
    batch, features = ranked(x, 2)
    rows, hidden = ranked(states[0], 2, what="state")
    agree(ranked(matrices[0], 2, what="weight")[1], features, "{} input features")
    hidden = agree(ranked(matrices[1], 2, what="weight")[1], hidden, "a state with {} features")
    batch = agree(batch, rows, "a state with a batch of {}")
    flops = times(2, batch, total(*[matrix.numel for matrix in matrices]))
    return Costed(tuple([Tensor(x.dtype, (batch, hidden)) for _ in states]), flops)


@rule("lstm_cell", has_cost=True, keeps_dtype=True)
def lstm_cell(x: Tensor, /, hx: Tensors, w_ih: Tensor, w_hh: Tensor) -> Costed:
    return _step(x, hx, [w_ih, w_hh])


@rule("gru_cell rnn_tanh_cell rnn_relu_cell", has_cost=True, keeps_dtype=True)
def cell(x: Tensor, /, hx: Tensor, w_ih: Tensor, w_hh: Tensor) -> Costed:
    return _step(x, [hx], [w_ih, w_hh])


@rule("quantized::quantized_lstm_cell_dynamic", has_cost=True, keeps_dtype=True)
def quantized_lstm_cell(x: Tensor, /, hx: Tensors, w_ih: PackedParams, w_hh: PackedParams) -> Costed:
    return _step(x, hx, [w_ih.weights[0], w_hh.weights[0]])


@rule(
    " ".join([f"quantized::quantized_{name}_cell_dynamic" for name in ("gru", "rnn_tanh", "rnn_relu")]),
    has_cost=True,
    keeps_dtype=True,
)
def quantized_cell(x: Tensor, /, hx: Tensor, w_ih: PackedParams, w_hh: PackedParams) -> Costed:
    return quantized_lstm_cell(x, [hx], w_ih, w_hh)


def _transposed_counts(counts: list[int] | None) -> Tensor:
    """Sequence lengths give the batch size of each step, and the other way round."""
    if not counts:
        return Tensor("int64", (None,))
    longest = max(counts)
    if min(counts) <= 0:
        raise RejectedError(f"expects lengths above 0, got {min(counts)}")
    values = [sum([count > step for count in counts]) for step in range(longest)] if longest <= MAX_VALUES else None
    return holding("int64", (longest,), values)


@rule("_pack_padded_sequence", keeps_dtype=True)
def pack(x: Tensor, lengths: Tensor, /) -> Pair:
    counts = integers(lengths)
    shape = None if x.shape is None else (None if counts is None else sum(counts), *at_least(x, 2)[2:])
    return Tensor(x.dtype, shape), _transposed_counts(counts)


@rule("_pad_packed_sequence", keeps_dtype=True)
def unpack(data: Tensor, batch_sizes: Tensor, /, batch_first: bool, total_length: Size) -> Pair:
    lengths = _transposed_counts(integers(batch_sizes))
    steps = total_length if total_length is None or total_length > 0 else batch_sizes.numel
    front = (lengths.numel, steps) if batch_first else (steps, lengths.numel)
    return Tensor(data.dtype, None if data.shape is None else front + data.shape[1:]), lengths


@rule("pad_sequence")
def pad_sequences(sequences: Tensors, /, batch_first: bool) -> Tensor:
    lengths = [x.shape[0] if x.shape else None for x in sequences]
    longest = None if None in lengths else max([length or 0 for length in lengths])
    front = (len(sequences), longest) if batch_first else (longest, len(sequences))
    return Tensor(sequences[0].dtype, front + known(sequences[0].shape)[1:])
