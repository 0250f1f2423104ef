"""Fourier transforms."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import to_complex, to_float, to_real
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, has_one_each, positive, requested, require
from jitscope.operators.rules.size_arithmetic import divided, either, equals, exceeds, minus, reaches, times, total
from jitscope.operators.rules.support import (
    Ints,
    Maybe,
    Tensor,
    axis,
    known,
    ranked,
    ranked_from,
    resized,
    size_at,
    some,
)
from jitscope.sizes import Context, Integer


def _half(size: Size) -> Size:
    """How many frequencies a real signal has."""
    return total(divided(size, 2), 1)


def _transforms(stems: str, *, from_real: bool = False, to_signal: bool = False) -> None:
    @rule(" ".join([f"fft_{stem}2 fft_{stem}n" for stem in stems.split()]))
    def over_dimensions(context: Context, x: Tensor, /, s: Shape | None, dim: Ints | None) -> Tensor:
        dtype = to_real(to_float(x.dtype)) if to_signal else to_complex(x.dtype)
        if x.shape is None:
            return Tensor(dtype)
        shape = list(ranked_from(x, 1) if dim or s else x.shape)
        axes = [axis(one, len(shape)) for one in (range(-len(s or shape), 0) if dim is None else dim)]
        if from_real or to_signal:
            some(axes, "dimension")
        if s:
            agree(context, len(axes), len(s), "{} sizes, one for each dimension")
        for at, size in zip(axes, [requested(context, size) for size in s or (-1,) * len(axes)], strict=True):
            if size != -1:
                shape[at] = size
            elif to_signal and at == axes[-1]:
                shape[at] = times(2, total(shape[at], -1))
            positive(context, shape[at], "number of points")
        if from_real:
            shape[axes[-1]] = _half(shape[axes[-1]])
        return Tensor(dtype, tuple(shape))

    @rule(" ".join([f"fft_{stem}" for stem in stems.split()]))
    def over_one(context: Context, x: Tensor, /, n: Maybe[Integer | None], dim: int) -> Tensor:
        return over_dimensions(context, x, None if n is None else (None if isinstance(n, Unknown) else n,), (dim,))


_transforms("fft ifft")
_transforms("rfft ihfft", from_real=True)
_transforms("irfft hfft", to_signal=True)


@rule("_fft_c2c")
def complex_to_complex(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.shape)


@rule("_fft_r2c")
def real_to_complex(x: Tensor, /, dim: Ints, onesided: bool) -> Tensor:
    size = size_at(x, some(dim, "dimension")[-1])
    return Tensor(to_complex(x.dtype), resized(x, dim[-1], _half(size) if onesided else size).shape)


@rule("_fft_c2r")
def complex_to_real(x: Tensor, /, dim: Ints, last_dim_size: Size) -> Tensor:
    return Tensor(to_real(x.dtype), resized(x, some(dim, "dimension")[-1], last_dim_size).shape)


def _is_complex(x: Tensor) -> bool:
    return dtypes.category(known(x.dtype)) == dtypes.COMPLEX


def _check_window(context: Context, window: Tensor | None, n_fft: Integer, length: Maybe[Integer | None]) -> None:
    if not isinstance(length, Unknown):
        has_one_each(context, window, n_fft if length is None else length, "a window of {} samples")


@rule("stft")
def short_time(
    context: Context,
    x: Tensor,
    /,
    n_fft: Integer,
    hop_length: Integer | None,
    window: Tensor | None,
    onesided: bool | None,
    win_length: Maybe[Integer | None],
    center: bool = False,
    pad_mode: Maybe[str] = "",
    return_complex: bool | None = None,
) -> Tensor:
    *batch, samples = ranked(x, 1, 2)
    padded = total(samples, n_fft // 2 * 2 * center)
    require(context, reaches(padded, n_fft), "expects at least {} samples, got {}", n_fft, padded)
    if center and pad_mode == "reflect":
        require(
            context,
            exceeds(samples, n_fft // 2),
            "expects more than {} samples to reflect, got {}",
            n_fft // 2,
            samples,
        )
    _check_window(context, window, n_fft, win_length)
    frames = total(
        divided(minus(padded, n_fft), positive(context, n_fft // 4 if hop_length is None else hop_length, "hop")), 1
    )
    if onesided is None or return_complex is None:
        is_complex = _is_complex(x) or (window is not None and _is_complex(window))
        onesided = not is_complex if onesided is None else onesided
        return_complex = is_complex if return_complex is None else return_complex
    shape = (*batch, _half(n_fft) if onesided else n_fft, frames)
    dtype = x.dtype if window is None else dtypes.promote_pair(x.dtype, window.dtype)
    return Tensor(to_complex(dtype), shape) if return_complex else Tensor(to_real(dtype), (*shape, 2))


@rule("istft")
def inverse_short_time(
    context: Context,
    x: Tensor,
    /,
    n_fft: Integer,
    hop_length: Integer | None,
    window: Tensor | None,
    center: bool,
    length: Maybe[Integer | None],
    win_length: Maybe[Integer | None],
    return_complex: bool = False,
) -> Tensor:
    # Old releases took the real and imaginary parts in a last dimension.
    *batch, frequencies, frames = ranked(x, 2, 3) if _is_complex(x) else ranked(x, 3, 4)[:-1]
    test = either(equals(frequencies, n_fft), equals(frequencies, _half(n_fft)))
    require(context, test, "expects {} or {} frequencies, got {}", _half(n_fft), n_fft, frequencies)
    _check_window(context, window, n_fft, win_length)
    samples = None if isinstance(length, Unknown) else length
    if length is None:
        hop = n_fft // 4 if hop_length is None else hop_length
        samples = positive(
            context, total(times(hop, total(frames, -1)), n_fft % 2 if center else n_fft), "number of samples"
        )
    dtype = x.dtype if window is None else dtypes.promote_pair(x.dtype, window.dtype)
    return Tensor(dtype if return_complex else to_real(dtype), (*batch, samples))


# Before PyTorch 1.8, real and imaginary parts lay in a last dimension of size 2.


@rule("fft ifft")
def on_pairs(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.shape)


@rule("rfft", keeps_dtype=True)
def to_pairs(x: Tensor, /, onesided: bool) -> Tensor:
    *front, size = ranked_from(x, 1)
    return Tensor(x.dtype, (*front, _half(size) if onesided else size, 2))


@rule("irfft", keeps_dtype=True)
def from_pairs(x: Tensor, /, onesided: bool, signal_sizes: Shape) -> Tensor:
    *front, size, _ = ranked_from(x, 2)
    if onesided:
        size = signal_sizes[-1] if signal_sizes else times(2, total(size, -1))
    return Tensor(x.dtype, (*front, size))
