"""Recurrent layers and cells, plain and quantized, and packed sequences."""

from __future__ import annotations

from jitscope.ir.abstract import MAX_VALUES, PackedParams, Size, Unknown
from jitscope.operators.rules.elements import holding, integers
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, fits, holds, positive, require, same_shape
from jitscope.operators.rules.size_arithmetic import divided, larger, reaches, times, total
from jitscope.operators.rules.support import (
    Costed,
    Maybe,
    Pair,
    RejectedError,
    Tensor,
    Tensors,
    known,
    ranked,
    ranked_from,
    same_dtype,
    size_at,
    some,
)
from jitscope.sizes import Context


def _run(
    context: Context,
    x: Tensor,
    states: Tensors,
    matrices: Tensors,
    num_layers: Size,
    bidirectional: bool,
    batch_first: bool | None,
) -> Costed:
    """Each step multiplies by every matrix once. `batch_first` is `None` for a packed sequence."""
    *steps, features = ranked(x, 2 if batch_first is None else 3)
    if matrices:
        agree(context, ranked(matrices[0], 2, what="weight")[1], features, "{} input features")
    shapes = [ranked(state, 3, what="state") for state in some(states, "state")]
    if len(matrices) > 1:
        agree(context, ranked(matrices[1], 2, what="weight")[1], shapes[0][2], "a state with {} features")
    agree(context, times(num_layers, 1 + bidirectional), shapes[0][0], "a state for each of {} layers and directions")
    for shape in shapes[1:]:
        same_shape(context, shapes[0][:2], shape[:2], "states with the same layers and batch")
        if len(matrices) > 1:
            agree(context, divided(size_at(matrices[1], 0), 4), shape[2], "a cell state with {} features")
    if batch_first is not None:
        at = 0 if batch_first else 1
        positive(context, steps[1 - at], "number of steps")
        steps[at] = batch = agree(context, steps[at], shapes[0][1], "a state with a batch of {}")
        shapes = [(shape[0], batch, shape[2]) for shape in shapes]
    output = Tensor(x.dtype, (*steps, times(shapes[0][2], 1 + bidirectional)))
    flops = times(2, *steps, total(*[matrix.numel for matrix in matrices])) if matrices else None
    return Costed((output, *[Tensor(x.dtype, shape) for shape in shapes]), flops)


@rule("lstm", has_cost=True, keeps_dtype=True)
def layers_with_cell(
    context: Context,
    x: Tensor,
    /,
    hx: Tensors,
    params: Tensors,
    num_layers: Size,
    bidirectional: bool,
    batch_first: bool | None = None,
) -> Costed:
    same_dtype(x, some(params, "weight")[0])
    is_known = all([weight.shape is not None for weight in params])
    return _run(
        context,
        x,
        hx,
        [weight for weight in params if is_known and weight.rank == 2],
        num_layers,
        bidirectional,
        batch_first,
    )


@rule("gru rnn_tanh rnn_relu", has_cost=True, keeps_dtype=True)
def layers(
    context: Context,
    x: Tensor,
    /,
    hx: Tensor,
    params: Tensors,
    num_layers: Size,
    bidirectional: bool,
    batch_first: bool | None = None,
) -> Costed:
    return layers_with_cell(context, x, [hx], params, num_layers, bidirectional, batch_first)


@rule("quantized_lstm", has_cost=True, keeps_dtype=True)
def quantized_layers_with_cell(
    context: Context,
    x: Tensor,
    /,
    hx: Tensors,
    params: Maybe[list[PackedParams]],
    num_layers: Size,
    bidirectional: bool,
    batch_first: bool | None = None,
) -> Costed:
    matrices = [] if isinstance(params, Unknown) else [weight for cell in params for weight in cell.weights]
    return _run(context, x, hx, matrices, num_layers, bidirectional, batch_first)


@rule("quantized_gru", has_cost=True, keeps_dtype=True)
def quantized_layers(
    context: Context,
    x: Tensor,
    /,
    hx: Tensor,
    params: Maybe[list[PackedParams]],
    num_layers: Size,
    bidirectional: bool,
    batch_first: bool | None = None,
) -> Costed:
    return quantized_layers_with_cell(context, x, [hx], params, num_layers, bidirectional, batch_first)


def _step(context: Context, x: Tensor, states: Tensors, matrices: Tensors) -> Costed:
    batch, features = ranked(x, 2)
    rows, hidden = ranked(some(states, "state")[0], 2, what="state")
    agree(context, ranked(matrices[0], 2, what="weight")[1], features, "{} input features")
    hidden = agree(context, ranked(matrices[1], 2, what="weight")[1], hidden, "a state with {} features")
    batch = agree(context, batch, rows, "a state with a batch of {}")
    for state in states[1:]:
        same_shape(context, (batch, hidden), state.shape, "states of the same shape")
    flops = times(2, batch, total(*[matrix.numel for matrix in matrices]))
    return Costed(tuple([Tensor(x.dtype, (batch, hidden)) for _ in states]), flops)


@rule("lstm_cell", has_cost=True, keeps_dtype=True)
def lstm_cell(context: Context, x: Tensor, /, hx: Tensors, w_ih: Tensor, w_hh: Tensor) -> Costed:
    return _step(context, x, hx, [w_ih, w_hh])


@rule("gru_cell rnn_tanh_cell rnn_relu_cell", has_cost=True, keeps_dtype=True)
def cell(context: Context, x: Tensor, /, hx: Tensor, w_ih: Tensor, w_hh: Tensor) -> Costed:
    return _step(context, x, [hx], [w_ih, w_hh])


@rule("quantized::quantized_lstm_cell_dynamic", has_cost=True, keeps_dtype=True)
def quantized_lstm_cell(context: Context, x: Tensor, /, hx: Tensors, w_ih: PackedParams, w_hh: PackedParams) -> Costed:
    return _step(context, x, hx, [w_ih.weights[0], w_hh.weights[0]])


@rule(
    " ".join([f"quantized::quantized_{name}_cell_dynamic" for name in ("gru", "rnn_tanh", "rnn_relu")]),
    has_cost=True,
    keeps_dtype=True,
)
def quantized_cell(context: Context, x: Tensor, /, hx: Tensor, w_ih: PackedParams, w_hh: PackedParams) -> Costed:
    return quantized_lstm_cell(context, x, [hx], w_ih, w_hh)


def _transposed_counts(context: Context, counts: Tensor) -> Tensor:
    """Sequence lengths give the batch size of each step, and the other way round."""
    numbers = integers(counts)
    if not numbers:
        return Tensor("int64", (context.fresh(1),))
    longest = max(numbers)
    if min(numbers) <= 0:
        raise RejectedError(f"expects lengths above 0, got {min(numbers)}")
    values = [sum([count > step for count in numbers]) for step in range(longest)] if longest <= MAX_VALUES else None
    return holding("int64", (longest,), values)


@rule("_pack_padded_sequence", keeps_dtype=True)
def pack(context: Context, x: Tensor, lengths: Tensor, /, batch_first: Maybe[bool]) -> Pair:
    counts, shape = integers(lengths), None
    if x.shape is not None:
        shape = (context.fresh(1) if counts is None else sum(counts), *ranked_from(x, 2)[2:])
        if not isinstance(batch_first, Unknown):
            agree(context, x.shape[0 if batch_first else 1], lengths.numel, "{} lengths, one for each sequence")
    return Tensor(x.dtype, shape), _transposed_counts(context, lengths)


@rule("_pad_packed_sequence", keeps_dtype=True)
def unpack(context: Context, data: Tensor, batch_sizes: Tensor, /, batch_first: bool, total_length: Size) -> Pair:
    lengths = _transposed_counts(context, batch_sizes)
    is_given = holds(context, reaches(total_length, 1))
    steps = None if is_given is None else total_length if is_given else batch_sizes.numel
    require(
        context,
        reaches(steps, batch_sizes.numel),
        "expects a total length of at least {}, got {}",
        batch_sizes.numel,
        steps,
    )
    front = (lengths.numel, steps) if batch_first else (steps, lengths.numel)
    return Tensor(data.dtype, None if data.shape is None else front + data.shape[1:]), lengths


@rule("pad_sequence")
def pad_sequences(context: Context, sequences: Tensors, /, batch_first: bool) -> Tensor:
    longest: Size = 0
    rest = known(some(sequences, "sequence")[0].shape)[1:]
    for x in sequences:
        longest = larger(longest, x.shape[0] if x.shape else None)
        fits(context, x, (size_at(x, 0), *rest))
    front = (len(sequences), longest) if batch_first else (longest, len(sequences))
    return Tensor(sequences[0].dtype, front + rest)
