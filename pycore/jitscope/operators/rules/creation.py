# mypy: ignore-errors
"""Operators that make a tensor from sizes and numbers, or in the image of another."""

from __future__ import annotations

import math

from jitscope.ir.abstract import MAX_VALUES, UNKNOWN, Element, Shape, Size, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import DEFAULT, Cast, DType, chosen
from jitscope.operators.rules.elements import filled, holding, only_value
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Maybe, RejectedError, Tensor, broadcast, checked, like, ranked, size_at
from jitscope.operators.rules.views import cast


def _shape(size: Maybe[Shape]) -> Shape | None:
    return None if isinstance(size, Unknown) else checked(size)


def _inferred(number: Tensor) -> DType:
    return {"float64": DEFAULT, "complex128": "complex64"}.get(number.dtype or "", number.dtype)


def _constant(new: str, alike: str, method: str, value: Element) -> None:
    @rule(new)
    def from_sizes(size: Maybe[Shape], dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, DEFAULT), _shape(size), value)

    @rule(alike)
    def from_tensor(x: Tensor, /, dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, x.dtype), x.shape, value)

    @rule(method)
    def from_both(x: Tensor, /, size: Maybe[Shape], dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, x.dtype), _shape(size), value)


_constant("zeros", "zeros_like", "new_zeros", 0)
_constant("ones", "ones_like", "new_ones", 1)
_constant(
    "empty empty_strided empty_permuted rand randn normal _empty_affine_quantized",
    "empty_like rand_like randn_like randint_like",
    "new_empty new_empty_strided",
    None,
)


@rule("full")
def full(size: Maybe[Shape], fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, _inferred(fill_value)), _shape(size), only_value(fill_value))


@rule("full_like")
def full_like(x: Tensor, /, fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, x.dtype), x.shape, only_value(fill_value))


@rule("new_full")
def new_full(x: Tensor, /, size: Maybe[Shape], fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, x.dtype), _shape(size), only_value(fill_value))


@rule("scalar_tensor")
def scalar_tensor(value: Tensor, /, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, DEFAULT), (), only_value(value))


@rule("tensor as_tensor")
def from_number(data: Tensor, /, dtype: Cast = None) -> Tensor:
    if type(data) is not dtypes.Number:
        return cast(data, dtype)
    return filled(chosen(dtype, _inferred(data)), (), only_value(data))


@rule("tensor as_tensor")
def from_lists(data: object, /, dtype: Cast = None) -> Tensor:
    shape: list[Size] = []
    level = [data]
    while level and all([isinstance(item, list | tuple) for item in level]):
        rows = [item for item in level if isinstance(item, list | tuple)]
        if len({len(row) for row in rows}) > 1:
            raise RejectedError("expects lists of equal length")
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
    numbers = [dtypes.wrap(item) for item in level if isinstance(item, int | float | complex)]
    numbers += [item for item in level if isinstance(item, dtypes.Number)]
    if not numbers:
        # An unknown item may be a number or a further list, and an empty list does not tell its type.
        return Tensor(chosen(dtype, None), None if level else tuple(shape))
    values = [item if isinstance(item, int | float) else None for item in level]
    return holding(chosen(dtype, _inferred(numbers[0])), tuple(shape), values)


@rule("arange")
def arange(end: Tensor, start: Tensor | None = None, step: Tensor | None = None, dtype: Cast = None) -> Tensor:
    bounds = [start or dtypes.wrap(0), end, step or dtypes.wrap(1)]
    kinds = [dtypes.category(bound.dtype) for bound in bounds]
    goal = chosen(dtype, DEFAULT if dtypes.FLOATING in kinds else None if None in kinds else "int64")
    first, last, stride = [only_value(bound) for bound in bounds]
    if first is None or last is None or stride is None:
        return Tensor(goal, (None,))
    if stride == 0 or (last - first) * stride < 0:
        raise RejectedError(f"cannot count from {first} to {last} in steps of {stride}")
    if isinstance(first, int) and isinstance(last, int) and isinstance(stride, int):
        length = -((first - last) // stride)
        return holding(goal, (length,), range(first, last, stride) if length <= MAX_VALUES else None)
    length = math.ceil((last - first) / stride)
    # Releases differ on whether fractional bounds are first cast to int64.
    is_ambiguous = goal in ("int64", None) and any([number != int(number) for number in (first, last, stride)])
    return Tensor(goal, (None if is_ambiguous else length,))


@rule("range")
def inclusive_range(start: Maybe[float], end: Maybe[float], step: Maybe[float] = 1, dtype: Cast = None) -> Tensor:
    goal = chosen(dtype, DEFAULT)
    if isinstance(start, Unknown) or isinstance(end, Unknown) or isinstance(step, Unknown):
        return Tensor(goal, (None,))
    return Tensor(goal, checked((int((end - start) / step + 1),)))


@rule("linspace logspace")
def linspace(start: Tensor, end: Tensor, steps: Maybe[int | None], dtype: Cast = None) -> Tensor:
    is_complex = dtypes.COMPLEX in (dtypes.category(start.dtype), dtypes.category(end.dtype))
    length = 100 if steps is None else None if isinstance(steps, Unknown) else steps
    return Tensor(chosen(dtype, "complex64" if is_complex else DEFAULT), checked((length,)))


@rule("eye")
def eye(n: Size, m: Maybe[int | None] = None, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, DEFAULT), checked((n, n if m is None else None if isinstance(m, Unknown) else m)))


@rule("hann_window hamming_window bartlett_window blackman_window kaiser_window fft_fftfreq")
def window(length: Size, /, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, DEFAULT), checked((length,)))


@rule("fft_rfftfreq")
def half_window(length: Size, /, dtype: Cast = None) -> Tensor:
    return window(None if length is None else length // 2 + 1, dtype)


@rule("randperm")
def random_permutation(length: Size, /, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, "int64"), checked((length,)))


@rule("randint")
def random_integers(size: Maybe[Shape], dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, "int64"), _shape(size))


@rule("normal")
def normal(mean: Tensor, std: Tensor, /) -> Tensor:
    tensors = [x for x in (mean, std) if type(x) is not dtypes.Number]
    return Tensor(tensors[0].dtype, broadcast(tensors))


@rule("bernoulli poisson uniform random exponential geometric cauchy log_normal normal_functional fill_diagonal")
def random_like(x: Tensor, /) -> Tensor:
    return like(x)


@rule("multinomial")
def multinomial(x: Tensor, samples: Size, /) -> Tensor:
    return Tensor("int64", None if x.shape is None else (*ranked(x, 1, 2)[:-1], samples))


@rule("_dim_arange")
def dimension_range(x: Tensor, dim: int, /) -> Tensor:
    size = size_at(x, dim)
    return arange(dtypes.wrap(UNKNOWN if size is None else size), dtype="int64")


@rule("tril_indices triu_indices")
def triangle_indices(dtype: Cast) -> Tensor:
    return Tensor(chosen(dtype, "int64"), (2, None))


@rule("from_file")
def from_file(size: Maybe[int | None], dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, DEFAULT), (size if isinstance(size, int) and size > 0 else None,))
