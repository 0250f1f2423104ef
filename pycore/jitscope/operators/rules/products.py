"""Matrix products, at two FLOPs for each multiply-add.

As in `torch.utils.flop_counter`, a product whose second factor is a vector is free, and so are outer products.
"""

from __future__ import annotations

from functools import reduce

from jitscope.ir.abstract import Shape, Size, UnknownValueError, format_shape, product
from jitscope.operators.rules.dtypes import Cast, accumulated, chosen, promote, promote_all, promote_pair
from jitscope.operators.rules.elements import has_formula
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import (
    agree,
    broadcast,
    broadcast_pair,
    fits,
    has_one_each,
    holds,
    require,
    same_shape,
)
from jitscope.operators.rules.size_arithmetic import (
    both,
    differs,
    either,
    equals,
    larger,
    minus,
    reaches,
    smaller,
    times,
    total,
)
from jitscope.operators.rules.support import (
    Costed,
    Ints,
    Maybe,
    RejectedError,
    Tensor,
    Tensors,
    axis,
    known,
    ranked,
    ranked_from,
    replaced,
    same_dtype,
    size_at,
    some,
)
from jitscope.sizes import Context


def multiplied(context: Context, a: Shape, b: Shape) -> tuple[Shape, Size]:
    """The shape and the FLOPs of `a @ b`."""
    rows, inner = a[-1], b[-2 if len(b) > 1 else 0]
    if rows != inner:
        complaint, reason = "cannot multiply {} by {}: {} is not {}", "expects factors whose inner sizes are equal"
        require(context, equals(rows, inner), complaint, a, b, rows, inner, reason=reason)
    if len(b) == 1:
        return a[:-1], 0
    shape = (*broadcast_pair(context, a[:-2], b[:-2]), *a[-2:-1], b[-1])
    return shape, times(2, inner if rows is None else rows, *shape)


def _product(
    context: Context, a: Tensor, b: Tensor, first: Shape, second: Shape, addend: Tensor | None = None
) -> Costed:
    shape, flops = multiplied(context, first, second)
    if addend is not None:
        fits(context, addend, shape)
    return Costed(Tensor(same_dtype(a, b), shape), flops)


@rule("matmul linalg_matmul", has_cost=True, keeps_dtype=True)
def matmul(context: Context, a: Tensor, b: Tensor, /) -> Costed:
    return _product(context, a, b, ranked_from(a, 1), ranked_from(b, 1))


def _fixed_ranks(plain: str, adding: str, first: int, second: int) -> None:
    @rule(plain, has_cost=True)
    def multiply(context: Context, a: Tensor, b: Tensor, /) -> Costed:
        return multiply_add(context, None, a, b)

    @rule(adding, has_cost=True)
    def multiply_add(context: Context, addend: Tensor | None, a: Tensor, b: Tensor, /) -> Costed:
        left, right = ranked(a, first), ranked(b, second)
        if first == 3:
            batch = agree(context, left[0], right[0], "a batch of {} in both factors")
            left, right = (batch, *left[1:]), (batch, *right[1:])
        return _product(context, a, b, left, right, addend)


_fixed_ranks("mm", "addmm _addmm_activation", 2, 2)
_fixed_ranks("bmm", "baddbmm", 3, 3)
_fixed_ranks("mv", "addmv", 2, 1)
_fixed_ranks("dot vdot", "", 1, 1)


def project(context: Context, x: Tensor, weight: Tensor) -> tuple[Shape, Size]:
    """The shape and the FLOPs of a linear layer."""
    *outputs, inputs = ranked(weight, 1, 2, what="weight")
    *batch, features = ranked_from(x, 1)
    features = agree(context, inputs, features, "{} input features")
    shape = (*batch, *outputs)
    return shape, times(2, features, *shape) if outputs else 0


@rule("linear", has_cost=True, keeps_dtype=True)
def linear(context: Context, x: Tensor, weight: Tensor, bias: Tensor | None, /) -> Costed:
    if x.shape is None:
        return Costed(Tensor(same_dtype(x, weight)), None)
    shape, flops = project(context, x, weight)
    if bias is not None and bias.shape != shape[-1:] and bias.rank == 1 and weight.rank == 2:
        fits(context, bias, shape)
    return Costed(Tensor(same_dtype(x, weight), shape), flops)


@rule("bilinear", keeps_dtype=True)
def bilinear(context: Context, a: Tensor, b: Tensor, weight: Tensor, bias: Tensor | None, /) -> Tensor:
    outputs, first, second = ranked(weight, 3, what="weight")
    agree(context, first, ranked_from(a, 1)[-1], "{} features in the first input")
    agree(context, second, b.shape[-1] if b.shape else None, "{} features in the second input")
    batch = known(same_shape(context, known(a.shape)[:-1], b.shape and b.shape[:-1], "inputs with the same batch"))
    if bias is not None and bias.rank == 1:
        fits(context, bias, (outputs,))
    return Tensor(same_dtype(a, weight), (*batch, outputs))


@rule("addbmm")
def sum_of_products(context: Context, addend: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    left, right = ranked(a, 3), ranked(b, 3)
    agree(context, left[0], right[0], "a batch of {} in both factors")
    shape = multiplied(context, left[1:], right[1:])[0]
    fits(context, addend, shape)
    return Tensor(same_dtype(a, b), shape)


@rule("_int_mm", has_cost=True)
def integer_product(context: Context, a: Tensor, b: Tensor, /) -> Costed:
    shape, flops = multiplied(context, ranked(a, 2), ranked(b, 2))
    return Costed(Tensor("int32", shape), flops)


@rule("_scaled_mm", has_cost=True)
def scaled_product(context: Context, a: Tensor, b: Tensor, /, bias: Tensor | None, out_dtype: Cast) -> Costed:
    shape, flops = multiplied(context, ranked(a, 2), ranked(b, 2))
    has_one_each(context, bias, shape[1], "a bias for each of {} columns")
    return Costed(Tensor(chosen(out_dtype, a.dtype), shape), flops)


@rule("_grouped_mm", has_cost=True)
def grouped_product(context: Context, a: Tensor, b: Tensor, /, offs: Tensor | None, out_dtype: Cast) -> Costed:
    """The offsets cut a 2-D factor into groups: its rows, its columns or, if both are 2-D, the inner dimension."""
    left, right = ranked(a, 2, 3), ranked(b, 2, 3)
    shape, flops = multiplied(context, left[-2:], right[-2:])
    groups = None if offs is None else offs.numel
    for factor in (left, right):
        if len(factor) == 3:
            groups = agree(context, groups, factor[0], "{} groups")
    if len(left) == len(right):
        shape, flops = (groups, *shape), times(flops, groups if len(left) == 3 else 1)
    return Costed(Tensor(chosen(out_dtype, a.dtype), shape), flops)


@rule("outer ger")
def outer(a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(promote_pair(a.dtype, b.dtype), (*ranked(a, 1), *ranked(b, 1)))


@rule("addr")
def add_outer(context: Context, addend: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    shape = outer(a, b).shape
    fits(context, addend, shape)
    return Tensor(promote_all([addend, a, b]), shape)


@rule("kron")
def kronecker(a: Tensor, b: Tensor, /) -> Tensor:
    rank = max(known(a.rank), known(b.rank))
    left, right = [(1,) * (rank - len(shape)) + shape for shape in (known(a.shape), known(b.shape))]
    return Tensor(promote_pair(a.dtype, b.dtype), tuple([times(*pair) for pair in zip(left, right, strict=True)]))


@rule("cross linalg_cross")
def cross(context: Context, a: Tensor, b: Tensor, /, dim: Maybe[int | None]) -> Tensor:
    shape = broadcast(context, [a, b])
    if isinstance(dim, int):
        for x in (a, b):
            agree(context, 3, size_at(x, dim), "vectors of {} elements")
    elif dim is None and a.shape is not None and b.shape is not None:
        pairs = list(zip(a.shape, b.shape, strict=False))
        # It takes the first dimension of size 3 in the first factor.
        choices = [
            both(equals(x, 3), equals(y, 3), *[differs(size, 3) for size in a.shape[:at]])
            for at, (x, y) in enumerate(pairs)
        ]
        require(context, either(*choices), "expects vectors of 3 elements, got {} and {}", a.shape, b.shape)
    return Tensor(same_dtype(a, b), shape)


@rule("linalg_vecdot", keeps_dtype=True)
def vector_dot(context: Context, a: Tensor, b: Tensor, /, dim: int) -> Tensor:
    shape = known(same_shape(context, a.shape, b.shape) if a.rank == b.rank == 1 else broadcast(context, [a, b]))
    return Tensor(a.dtype, replaced(shape, axis(dim, len(shape))))


def _unless_one(context: Context, size: Size) -> Size:
    """1 where the size is above 1, and 0 where it is not."""
    return context.simplify(smaller(1, larger(minus(size, 1), 0)))


@rule("tensordot", has_cost=True, keeps_dtype=True)
def tensordot(context: Context, a: Tensor, b: Tensor, dims_a: Ints, dims_b: Ints, /) -> Costed:
    left, right = known(a.shape), known(b.shape)
    agree(context, len(dims_a), len(dims_b), "{} dimensions of each factor")
    if dims_a and not (left and right):
        raise RejectedError("expects factors that have dimensions")
    axes_a, axes_b = [axis(dim, len(left)) for dim in dims_a], [axis(dim, len(right)) for dim in dims_b]
    inner: list[Size] = []
    for x, y in zip([left[at] for at in axes_a], [right[at] for at in axes_b], strict=True):
        if 1 not in (x, y):
            require(
                context,
                either(equals(x, y), equals(x, 1), equals(y, 1)),
                "expects a size of {} in both factors, got {}",
                x,
                y,
            )
            # A size of 1 is broadcast, and the other is then summed outside the product.
            inner.append(x if x == y else smaller(x, y) if holds(context, reaches(smaller(x, y), 1)) else None)
    shape = (
        *[size for at, size in enumerate(left) if at not in axes_a],
        *[size for at, size in enumerate(right) if at not in axes_b],
    )
    outer_size = product(shape)
    flops = None if outer_size is None else times(2, outer_size, _unless_one(context, outer_size), *inner)
    return Costed(Tensor(same_dtype(a, b), shape), flops)


@rule("inner", has_cost=True)
def inner_product(context: Context, a: Tensor, b: Tensor, /) -> Costed:
    if not known(a.rank) or not known(b.rank):
        return Costed(Tensor(promote([a, b]), broadcast(context, [a, b])), 0)
    agree(context, size_at(a, -1), size_at(b, -1), "a size of {} in both factors")
    return tensordot(context, a, b, (-1,), (-1,))


@rule("linalg_multi_dot chain_matmul", has_cost=True)
def chain(context: Context, tensors: Tensors, /) -> Costed:
    """PyTorch multiplies in the cheapest order."""
    shapes = [ranked(x, 1, 2) for x in some(tensors, "matrix")]
    shape = shapes[0]
    for other in shapes[1:]:
        shape = multiplied(context, ranked_from(Tensor(None, shape), 1), other)[0]
    result = Tensor(promote_all(tensors), shape)
    sizes = [product(shapes[0][:-1]), *[other[-1] for other in shapes[:-1]], product(shapes[-1][1:])]
    if None in sizes or len(tensors) > (4 if has_formula(sizes) else 32):
        return Costed(result, None)
    cost: dict[tuple[int, int], Size] = {(at, at + 1): 0 for at in range(len(tensors))}
    for span in range(2, len(sizes)):
        for i in range(len(sizes) - span):
            j = i + span
            orders = [total(cost[i, k], cost[k, j], times(2, sizes[i], sizes[k], sizes[j])) for k in range(i + 1, j)]
            cost[i, j] = reduce(smaller, orders)
    return Costed(result, cost[0, len(tensors)])


def _labels(term: str, dots: int) -> list[str]:
    """The labels of one term. Dimensions under `...` are numbered from the last, as broadcasting lines them up."""
    before, ellipsis, after = term.partition("...")
    return [*before, *[str(at) for at in range(-dots, 0) if ellipsis], *after]


@rule("einsum", has_cost=True, is_view=True)
def einsum(context: Context, equation: str, tensors: Tensors, /, path: Ints | None = None) -> Costed:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    agree(context, len(terms), len(tensors), "{} operands")
    sizes: dict[str, Size] = {}
    operands: list[dict[str, Size]] = []
    most_dots = 0
    for term, x in zip(terms, tensors, strict=True):
        named = len(term.replace("...", ""))
        shape = ranked_from(x, named) if "..." in term else ranked(x, named, what=f"input for '{term}'")
        most_dots = max(most_dots, len(shape) - named)
        operands.append({})
        for label, size in zip(_labels(term, len(shape) - named), shape, strict=True):
            operands[-1][label] = agree(
                context, operands[-1].get(label), size, "a size of {} for a label that is repeated"
            )
        for label, size in operands[-1].items():
            other = sizes.get(label, 1)
            test = either(equals(other, 1), equals(size, 1), equals(other, size))
            require(
                context, test, "expects a size of {} for '{}', got {}", other, label if label.isalpha() else "...", size
            )
            sizes[label] = broadcast_pair(context, (other,), (size,))[0]
    if not arrow:
        right = "..." + "".join(sorted([label for label in sizes if label.isalpha() and left.count(label) == 1]))
    kept = _labels(right, most_dots)
    if not sizes.keys() >= set(kept):
        raise RejectedError("has a label in its result that no operand has")
    dtype = promote_all(tensors)
    # Narrow integers widen if they are summed outside a matrix product.
    result = Tensor(dtype if accumulated(dtype) == dtype else None, tuple([sizes[label] for label in kept]))
    try:
        return Costed(result, _contraction_cost(context, operands, kept, path))
    except UnknownValueError:
        return Costed(result, None)


def _contraction_cost(context: Context, operands: list[dict[str, Size]], kept: list[str], path: Ints | None) -> Size:
    """Operands are contracted in pairs. A pair is a matrix product only if both have a dimension that is summed."""
    pending = [
        {label: context.simplify(size) for label, size in operand.items() if known(size) != 1} for operand in operands
    ]
    flops: Size = 0
    for step in range(len(pending) - 1):
        pair = sorted(path[2 * step : 2 * step + 2]) if path else [0, 1]
        if len(pair) < 2 or not 0 <= pair[0] < pair[1] < len(pending):
            raise RejectedError(f"cannot contract its operands in the order {format_shape(path or ())}")
        b, a = pending.pop(pair[1]), pending.pop(pair[0])
        needed = {*kept, *[label for operand in pending for label in operand]}
        summed = [
            a[label] if a[label] == b[label] else smaller(a[label], b[label])
            for label in a
            if label in b and label not in needed
        ]
        merged = {
            label: broadcast_pair(context, (a.get(label, 1),), (b.get(label, 1),))[0]
            for label in a | b
            if label in needed
        }
        if summed:
            flops = total(flops, times(2, *summed, _unless_one(context, product(summed)), *merged.values()))
        pending.insert(len(pending) if path else 0, merged)
    return flops
