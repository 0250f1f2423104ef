"""Operators that make a tensor from sizes and numbers, or in the image of another."""

from __future__ import annotations

import math

from jitscope.ir.abstract import MAX_VALUES, UNKNOWN, Element, Extremes, Several, Shape, Size, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import DEFAULT, Cast, DType, chosen
from jitscope.operators.rules.element_functions import as_integer
from jitscope.operators.rules.elements import filled, has_formula, holding, only_value
from jitscope.operators.rules.extremes import progression, ranged
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import broadcast, checked, holds, positive, require
from jitscope.operators.rules.size_arithmetic import both, divided, divided_up, minus, reaches, times, total
from jitscope.operators.rules.support import Costed, Maybe, RejectedError, Tensor, Tensors, like, ranked, size_at, some
from jitscope.operators.rules.views import cast
from jitscope.sizes import Context, Formula, Integer


def _shape(context: Context, size: Maybe[Shape]) -> Shape | None:
    return None if isinstance(size, Unknown) else checked(context, size)


def _inferred(number: Tensor) -> DType:
    return {"float64": DEFAULT, "complex128": "complex64"}.get(number.dtype or "", number.dtype)


def _constant(new: str, alike: str, method: str, value: Element) -> None:
    @rule(new)
    def from_sizes(context: Context, size: Maybe[Shape], dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, DEFAULT), _shape(context, size), value)

    @rule(alike)
    def from_tensor(x: Tensor, /, dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, x.dtype), x.shape, value)

    @rule(method)
    def from_both(context: Context, x: Tensor, /, size: Maybe[Shape], dtype: Cast = None) -> Tensor:
        return filled(chosen(dtype, x.dtype), _shape(context, size), value)


_constant("zeros", "zeros_like", "new_zeros", 0)
_constant("ones", "ones_like", "new_ones", 1)
_constant(
    "empty empty_strided empty_permuted rand randn normal _empty_affine_quantized",
    "empty_like rand_like randn_like randint_like",
    "new_empty new_empty_strided",
    None,
)


@rule("full")
def full(context: Context, size: Maybe[Shape], fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, _inferred(fill_value)), _shape(context, size), only_value(fill_value))


@rule("full_like")
def full_like(x: Tensor, /, fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, x.dtype), x.shape, only_value(fill_value))


@rule("new_full")
def new_full(context: Context, x: Tensor, /, size: Maybe[Shape], fill_value: Tensor, dtype: Cast = None) -> Tensor:
    return filled(chosen(dtype, x.dtype), _shape(context, size), only_value(fill_value))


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
    numbers = [dtypes.wrap(item) for item in level if isinstance(item, int | float | complex | Formula)]
    numbers += [item for item in level if isinstance(item, dtypes.Number)]
    if not numbers:
        # An unknown item may be a number or a further list, and an empty list does not tell its type.
        return Tensor(chosen(dtype, None), None if level else tuple(shape))
    values = [item if isinstance(item, int | float | Formula) else None for item in level]
    return holding(chosen(dtype, _inferred(numbers[0])), tuple(shape), values)


def _counted(context: Context, dtype: DType, first: Size, last: Size, stride: Size) -> Tensor:
    """`arange` over whole numbers."""
    is_rising = holds(context, reaches(stride, 0))
    if is_rising is None:
        return Tensor(dtype, (None,))
    span, step = (minus(last, first), stride) if is_rising else (minus(first, last), minus(0, stride))
    complaint, reason = "cannot count from {} to {} in steps of {}", "expects an end that its steps lead to"
    require(context, both(reaches(step, 1), reaches(span, 0)), complaint, first, last, stride, reason=reason)
    length = context.simplify(divided_up(span, step))
    if isinstance(length, int) and length <= MAX_VALUES:
        return holding(dtype, (length,), [total(first, times(at, stride)) for at in range(length)])
    return progression(dtype, (length,), -1, first, stride)


@rule("arange")
def arange(
    context: Context, end: Tensor, start: Tensor | None = None, step: Tensor | None = None, dtype: Cast = None
) -> Tensor:
    bounds = [start or dtypes.wrap(0), end, step or dtypes.wrap(1)]
    kinds = [dtypes.category(bound.dtype) for bound in bounds]
    goal = chosen(dtype, DEFAULT if dtypes.FLOATING in kinds else None if None in kinds else "int64")
    values = first, last, stride = [only_value(bound) for bound in bounds]
    if has_formula(values) or all([isinstance(value, int) for value in values]):
        return _counted(context, goal, as_integer(first), as_integer(last), as_integer(stride))
    if not (isinstance(first, int | float) and isinstance(last, int | float) and isinstance(stride, int | float)):
        return Tensor(goal, (None,))
    if stride == 0 or not 0 <= (last - first) / stride < math.inf or math.isinf(stride):
        raise RejectedError(f"cannot count from {first} to {last} in steps of {stride}")
    length = math.ceil((last - first) / stride)
    # Releases differ on whether fractional bounds are first cast to int64.
    is_ambiguous = goal in ("int64", None) and any([number != int(number) for number in (first, last, stride)])
    return Tensor(goal, (None if is_ambiguous else length,))


@rule("range")
def inclusive_range(
    context: Context, start: Tensor, end: Tensor, step: Tensor | None = None, dtype: Cast = None
) -> Tensor:
    goal = chosen(dtype, DEFAULT)
    first, last, stride = only_value(start), only_value(end), 1 if step is None else only_value(step)
    if isinstance(first, int | float) and isinstance(last, int | float) and isinstance(stride, int | float):
        if stride == 0 or not 0 <= (last - first) / stride < math.inf:
            raise RejectedError(f"cannot count from {first} to {last} in steps of {stride}")
        return Tensor(goal, (int((last - first) / stride + 1),))
    first, last, stride = as_integer(first), as_integer(last), as_integer(stride)
    if _counted(context, goal, first, last, stride).numel is None:
        return Tensor(goal, (None,))
    return Tensor(goal, (total(divided(minus(last, first), stride), 1),))


@rule("linspace logspace")
def linspace(context: Context, start: Tensor, end: Tensor, steps: Maybe[Integer | None], dtype: Cast = None) -> Tensor:
    is_complex = dtypes.COMPLEX in (dtypes.category(start.dtype), dtypes.category(end.dtype))
    length = 100 if steps is None else None if isinstance(steps, Unknown) else steps
    return Tensor(chosen(dtype, "complex64" if is_complex else DEFAULT), checked(context, (length,)))


@rule("eye")
def eye(context: Context, n: Size, m: Maybe[Integer | None] = None, dtype: Cast = None) -> Tensor:
    return Tensor(
        chosen(dtype, DEFAULT), checked(context, (n, n if m is None else None if isinstance(m, Unknown) else m))
    )


@rule("hann_window hamming_window bartlett_window blackman_window kaiser_window fft_fftfreq")
def window(context: Context, length: Size, /, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, DEFAULT), checked(context, (length,)))


@rule("fft_rfftfreq")
def half_window(context: Context, length: Size, /, dtype: Cast = None) -> Tensor:
    return window(context, total(divided(length, 2), 1), dtype)


@rule("randperm")
def random_permutation(context: Context, length: Size, /, dtype: Cast = None) -> Tensor:
    return ranged(chosen(dtype, "int64"), checked(context, (length,)), Extremes(0, minus(length, 1)))


@rule("randint")
def random_integers(context: Context, size: Maybe[Shape], dtype: Cast = None) -> Tensor:
    """The schema's default is int64, but `None` means the default dtype."""
    return Tensor(chosen(dtype, DEFAULT), _shape(context, size))


@rule("normal")
def normal(context: Context, mean: Tensor, std: Tensor, /) -> Tensor:
    tensors = [x for x in (mean, std) if type(x) is not dtypes.Number]
    return Tensor(some(tensors, "tensor")[0].dtype, broadcast(context, tensors))


@rule("bernoulli poisson uniform random exponential geometric cauchy log_normal normal_functional fill_diagonal")
def random_like(x: Tensor, /) -> Tensor:
    return like(x)


@rule("multinomial")
def multinomial(context: Context, x: Tensor, samples: Size, /, replacement: Maybe[bool]) -> Tensor:
    positive(context, samples, "number of samples")
    if replacement is False:
        require(
            context, reaches(size_at(x, -1), samples), "expects at least {} categories, got {}", samples, size_at(x, -1)
        )
    return Tensor("int64", None if x.shape is None else (*ranked(x, 1, 2)[:-1], samples))


@rule("_dim_arange")
def dimension_range(context: Context, x: Tensor, dim: int, /) -> Tensor:
    size = size_at(x, dim)
    return arange(context, dtypes.wrap(UNKNOWN if size is None else size), dtype="int64")


@rule("tril_indices triu_indices")
def triangle_indices(dtype: Cast) -> Tensor:
    return Tensor(chosen(dtype, "int64"), (2, None))


@rule("from_file")
def from_file(context: Context, size: Maybe[Integer | None], dtype: Cast = None) -> Tensor:
    length = None if isinstance(size, Unknown) else size
    return Tensor(chosen(dtype, DEFAULT), (length if holds(context, reaches(length, 1)) else None,))


@rule("grad", has_cost=True)
def gradients(inputs: Tensors | Several, allow_unused: Maybe[bool]) -> Costed:
    """The cost of the backward pass is not followed. An input that may be unused may have no gradient."""
    if isinstance(inputs, Several):
        return Costed(Several(like(inputs.item)) if allow_unused is False else UNKNOWN, None)
    return Costed([like(x) if allow_unused is False else UNKNOWN for x in inputs], None)
