# mypy: ignore-errors
"""Fourier transforms."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import to_complex, to_float, to_real
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Ints,
    Maybe,
    RejectedError,
    Tensor,
    at_least,
    axis,
    known,
    ranked,
    resized,
    size_at,
    times,
    total,
)


def _half(size: Size) -> Size:
    """How many frequencies a real signal has."""
    return None if size is None else size // 2 + 1


def _transforms(stems: str, *, from_real: bool = False, to_signal: bool = False) -> None:
    @rule(" ".join([f"fft_{stem}2 fft_{stem}n" for stem in stems.split()]))
    def over_dimensions(x: Tensor, /, s: Shape | None, dim: Ints | None) -> Tensor:
        dtype = to_real(to_float(x.dtype)) if to_signal else to_complex(x.dtype)
        if x.shape is None:
            return Tensor(dtype)
        shape = list(x.shape)
        axes = [axis(one, len(shape)) for one in (range(-len(s or shape), 0) if dim is None else dim)]
        for at, size in zip(axes, s or (-1,) * len(axes), strict=True):
            if size != -1:
                shape[at] = size
            elif to_signal and at == axes[-1]:
                shape[at] = times(2, total(shape[at], -1))
        if from_real:
            shape[axes[-1]] = _half(shape[axes[-1]])
        return Tensor(dtype, tuple(shape))

    @rule(" ".join([f"fft_{stem}" for stem in stems.split()]))
    def over_one(x: Tensor, /, n: Maybe[int | None], dim: int) -> Tensor:
        return over_dimensions(x, None if n is None else (None if isinstance(n, Unknown) else n,), (dim,))


_transforms("fft ifft")
_transforms("rfft ihfft", from_real=True)
_transforms("irfft hfft", to_signal=True)


@rule("_fft_c2c")
def complex_to_complex(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.shape)


@rule("_fft_r2c")
def real_to_complex(x: Tensor, /, dim: Ints, onesided: bool) -> Tensor:
    size = size_at(x, dim[-1])
    return Tensor(to_complex(x.dtype), resized(x, dim[-1], _half(size) if onesided else size).shape)


@rule("_fft_c2r")
def complex_to_real(x: Tensor, /, dim: Ints, last_dim_size: Size) -> Tensor:
    return Tensor(to_real(x.dtype), resized(x, dim[-1], last_dim_size).shape)


def _is_complex(x: Tensor) -> bool:
    return dtypes.category(known(x.dtype)) == dtypes.COMPLEX


@rule("stft")
def short_time(
    x: Tensor,
    /,
    n_fft: int,
    hop_length: int | None,
    window: Tensor | None,
    onesided: bool | None,
    center: bool = False,
    return_complex: bool | None = None,
) -> Tensor:
    *batch, samples = ranked(x, 1, 2)
    frames = None
    if samples is not None:
        padded = samples + n_fft // 2 * 2 * center
        if padded < n_fft:
            raise RejectedError(f"expects at least {n_fft} samples, got {padded}")
        frames = 1 + (padded - n_fft) // (n_fft // 4 if hop_length is None else hop_length)
    if onesided is None or return_complex is None:
        is_complex = _is_complex(x) or (window is not None and _is_complex(window))
        onesided = not is_complex if onesided is None else onesided
        return_complex = is_complex if return_complex is None else return_complex
    shape = (*batch, _half(n_fft) if onesided else n_fft, frames)
    dtype = x.dtype if window is None else dtypes.promote_pair(x.dtype, window.dtype)
    return Tensor(to_complex(dtype), shape) if return_complex else Tensor(to_real(dtype), (*shape, 2))


@rule("istft")
def inverse_short_time(
    x: Tensor,
    /,
    n_fft: int,
    hop_length: int | None,
    window: Tensor | None,
    center: bool,
    length: Maybe[int | None],
    return_complex: bool = False,
) -> Tensor:
    # Old releases took the real and imaginary parts in a last dimension.
    *batch, _, frames = ranked(x, 2, 3) if _is_complex(x) else ranked(x, 3, 4)[:-1]
    samples = length if isinstance(length, int) else None
    if length is None:
        hop = n_fft // 4 if hop_length is None else hop_length
        samples = total(times(hop, total(frames, -1)), n_fft % 2 if center else n_fft)
    dtype = x.dtype if window is None else dtypes.promote_pair(x.dtype, window.dtype)
    return Tensor(dtype if return_complex else to_real(dtype), (*batch, samples))


# Before PyTorch 1.8, real and imaginary parts lay in a last dimension of size 2.


@rule("fft ifft")
def on_pairs(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.shape)


@rule("rfft", keeps_dtype=True)
def to_pairs(x: Tensor, /, onesided: bool) -> Tensor:
    *front, size = at_least(x, 1)
    return Tensor(x.dtype, (*front, _half(size) if onesided else size, 2))


@rule("irfft", keeps_dtype=True)
def from_pairs(x: Tensor, /, onesided: bool, signal_sizes: Shape) -> Tensor:
    *front, size, _ = at_least(x, 2)
    if onesided:
        size = signal_sizes[-1] if signal_sizes else times(2, total(size, -1))
    return Tensor(x.dtype, (*front, size))
