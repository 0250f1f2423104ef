"""Matrix products, at two FLOPs for each multiply-add.

As in `torch.utils.flop_counter`, a product whose second factor is a vector is free, and so are outer products.
"""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, UnknownValueError, format_shape, product
from jitscope.operators.rules.dtypes import accumulated, promote, promote_all, promote_pair
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Costed,
    Ints,
    RejectedError,
    Tensor,
    Tensors,
    agree,
    at_least,
    axis,
    broadcast,
    broadcast_pair,
    fits,
    known,
    ranked,
    replaced,
    same_dtype,
    times,
    total,
)


def multiplied(a: Shape, b: Shape) -> tuple[Shape, Size]:
    """The shape and the FLOPs of `a @ b`."""
    rows, inner = a[-1], b[-2 if len(b) > 1 else 0]
    if rows != inner and rows is not None and inner is not None:
        raise RejectedError(f"cannot multiply {format_shape(a)} by {format_shape(b)}: {rows} is not {inner}")
    if len(b) == 1:
        return a[:-1], 0
    shape = (*broadcast_pair(a[:-2], b[:-2]), *a[-2:-1], b[-1])
    return shape, times(2, inner if rows is None else rows, *shape)


def _product(a: Tensor, b: Tensor, first: Shape, second: Shape, addend: Tensor | None = None) -> Costed:
    shape, flops = multiplied(first, second)
    if addend is not None:
        fits(addend, shape)
    return Costed(Tensor(same_dtype(a, b), shape), flops)


@rule("matmul linalg_matmul", has_cost=True, keeps_dtype=True)
def matmul(a: Tensor, b: Tensor, /) -> Costed:
    return _product(a, b, at_least(a, 1), at_least(b, 1))


def _fixed_ranks(plain: str, adding: str, first: int, second: int) -> None:
    @rule(plain, has_cost=True)
    def multiply(a: Tensor, b: Tensor, /) -> Costed:
        return multiply_add(None, a, b)

    @rule(adding, has_cost=True)
    def multiply_add(addend: Tensor | None, a: Tensor, b: Tensor, /) -> Costed:
        left, right = ranked(a, first), ranked(b, second)
        if first == 3:
            batch = agree(left[0], right[0], "a batch of {} in both factors")
            left, right = (batch, *left[1:]), (batch, *right[1:])
        return _product(a, b, left, right, addend)


_fixed_ranks("mm", "addmm _addmm_activation", 2, 2)
_fixed_ranks("bmm", "baddbmm", 3, 3)
_fixed_ranks("mv", "addmv", 2, 1)
_fixed_ranks("dot vdot", "", 1, 1)


def project(x: Tensor, weight: Tensor) -> tuple[Shape, Size]:
    """The shape and the FLOPs of a linear layer."""
    *outputs, inputs = ranked(weight, 1, 2, what="weight")
    *batch, features = at_least(x, 1)
    features = agree(inputs, features, "{} input features")
    shape = (*batch, *outputs)
    return shape, times(2, features, *shape) if outputs else 0


@rule("linear", has_cost=True, keeps_dtype=True)
def linear(x: Tensor, weight: Tensor, /) -> Costed:
    if x.shape is None:
        return Costed(Tensor(same_dtype(x, weight)), None)
    shape, flops = project(x, weight)
    return Costed(Tensor(same_dtype(x, weight), shape), flops)


@rule("bilinear", keeps_dtype=True)
def bilinear(a: Tensor, b: Tensor, weight: Tensor, /) -> Tensor:
    outputs, first, second = ranked(weight, 3, what="weight")
    agree(first, at_least(a, 1)[-1], "{} features in the first input")
    agree(second, b.shape[-1] if b.shape else None, "{} features in the second input")
    return Tensor(same_dtype(a, weight), (*known(a.shape)[:-1], outputs))


@rule("addbmm")
def sum_of_products(_: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(same_dtype(a, b), multiplied(ranked(a, 3), ranked(b, 3))[0][1:])


@rule("_int_mm", has_cost=True)
def integer_product(a: Tensor, b: Tensor, /) -> Costed:
    shape, flops = multiplied(ranked(a, 2), ranked(b, 2))
    return Costed(Tensor("int32", shape), flops)


@rule("outer ger")
def outer(a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(promote_pair(a.dtype, b.dtype), (*ranked(a, 1), *ranked(b, 1)))


@rule("addr")
def add_outer(addend: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(promote_all([addend, a, b]), outer(a, b).shape)


@rule("kron")
def kronecker(a: Tensor, b: Tensor, /) -> Tensor:
    rank = max(known(a.rank), known(b.rank))
    left, right = [(1,) * (rank - len(shape)) + shape for shape in (known(a.shape), known(b.shape))]
    return Tensor(promote_pair(a.dtype, b.dtype), tuple([times(*pair) for pair in zip(left, right, strict=True)]))


@rule("cross linalg_cross")
def cross(a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(same_dtype(a, b), broadcast([a, b]))


@rule("linalg_vecdot", keeps_dtype=True)
def vector_dot(a: Tensor, b: Tensor, /, dim: int) -> Tensor:
    shape = known(broadcast([a, b]))
    return Tensor(a.dtype, replaced(shape, axis(dim, len(shape))))


@rule("tensordot", has_cost=True, keeps_dtype=True)
def tensordot(a: Tensor, b: Tensor, dims_a: Ints, dims_b: Ints, /) -> Costed:
    left, right = known(a.shape), known(b.shape)
    axes_a, axes_b = [axis(dim, len(left)) for dim in dims_a], [axis(dim, len(right)) for dim in dims_b]
    inner: list[Size] = []
    for x, y in zip([left[at] for at in axes_a], [right[at] for at in axes_b], strict=True):
        if 1 not in (x, y):
            agree(x, y, "a size of {} in both factors")
            inner.append(None if None in (x, y) else x)
    shape = (
        *[size for at, size in enumerate(left) if at not in axes_a],
        *[size for at, size in enumerate(right) if at not in axes_b],
    )
    outer_size = product(shape)
    flops = None if outer_size is None else 0 if outer_size == 1 else times(2, outer_size, *inner)
    return Costed(Tensor(same_dtype(a, b), shape), flops)


@rule("inner", has_cost=True)
def inner_product(a: Tensor, b: Tensor, /) -> Costed:
    if not known(a.rank) or not known(b.rank):
        return Costed(Tensor(promote([a, b]), broadcast([a, b])), 0)
    return tensordot(a, b, (-1,), (-1,))


@rule("linalg_multi_dot chain_matmul", has_cost=True)
def chain(tensors: Tensors, /) -> Costed:
    """PyTorch multiplies in the cheapest order."""
    shapes = [ranked(x, 1, 2) for x in tensors]
    shape = shapes[0]
    for other in shapes[1:]:
        shape = multiplied(shape, other)[0]
    result = Tensor(promote_all(tensors), shape)
    edges = [product(shapes[0][:-1]), *[other[-1] for other in shapes[:-1]], product(shapes[-1][1:])]
    if None in edges or len(tensors) > 32:
        return Costed(result, None)
    sizes = [size or 0 for size in edges]
    cost = {(at, at + 1): 0 for at in range(len(tensors))}
    for span in range(2, len(sizes)):
        for i in range(len(sizes) - span):
            j = i + span
            cost[i, j] = min([cost[i, k] + cost[k, j] + 2 * sizes[i] * sizes[k] * sizes[j] for k in range(i + 1, j)])
    return Costed(result, cost[0, len(tensors)])


def _labels(term: str, dots: int) -> list[str]:
    """The labels of one term. Dimensions under `...` are numbered from the last, as broadcasting lines them up."""
    before, ellipsis, after = term.partition("...")
    return [*before, *[str(at) for at in range(-dots, 0) if ellipsis], *after]


@rule("einsum", has_cost=True, is_view=True)
def einsum(equation: str, tensors: Tensors, /, path: Ints | None = None) -> Costed:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    agree(len(terms), len(tensors), "{} operands")
    sizes: dict[str, Size] = {}
    operands: list[dict[str, Size]] = []
    most_dots = 0
    for term, x in zip(terms, tensors, strict=True):
        named = len(term.replace("...", ""))
        shape = at_least(x, named) if "..." in term else ranked(x, named, what=f"input for '{term}'")
        most_dots = max(most_dots, len(shape) - named)
        operands.append(dict(zip(_labels(term, len(shape) - named), shape, strict=True)))
        for label, size in operands[-1].items():
            if 1 not in (size, sizes.get(label)):
                agree(sizes.get(label), size, f"a size of {{}} for '{label if label.isalpha() else '...'}'")
            sizes[label] = broadcast_pair((sizes.get(label, 1),), (size,))[0]
    if not arrow:
        right = "..." + "".join(sorted([label for label in sizes if label.isalpha() and left.count(label) == 1]))
    kept = _labels(right, most_dots)
    dtype = promote_all(tensors)
    # Narrow integers widen if they are summed outside a matrix product.
    result = Tensor(dtype if accumulated(dtype) == dtype else None, tuple([sizes[label] for label in kept]))
    try:
        return Costed(result, _contraction_cost(operands, kept, path))
    except UnknownValueError:
        return Costed(result, None)


def _contraction_cost(operands: list[dict[str, Size]], kept: list[str], path: Ints | None) -> Size:
    """Operands are contracted in pairs. A pair is a matrix product only if both have a dimension that is summed."""
    pending = [{label: size for label, size in operand.items() if known(size) != 1} for operand in operands]
    flops: Size = 0
    for step in range(len(pending) - 1):
        i, j = sorted(path[2 * step : 2 * step + 2]) if path else (0, 1)
        b, a = pending.pop(j), pending.pop(i)
        needed = {*kept, *[label for operand in pending for label in operand]}
        summed = [a[label] for label in a if label in b and label not in needed]
        merged = {label: size for label, size in (a | b).items() if label in needed}
        if summed:
            flops = total(flops, times(2, *summed, *merged.values()))
        pending.insert(len(pending) if path else 0, merged)
    return flops
