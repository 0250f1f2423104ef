"""Matrix factorizations, inverses and solvers. Like `torch.utils.flop_counter`, these count no FLOPs."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules.dtypes import to_complex, to_real
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Costed,
    Maybe,
    Pair,
    Tensor,
    Triple,
    agree,
    at_least,
    broadcast_pair,
    known,
    like,
    smaller,
    times,
)


def _matrices(x: Tensor) -> tuple[Shape, Size, Size]:
    shape = at_least(x, 2)
    return shape[:-2], shape[-2], shape[-1]


def _square(x: Tensor) -> tuple[Shape, Size]:
    batch, rows, columns = _matrices(x)
    return batch, agree(rows, columns, "square matrices, with {} columns")


@rule(
    """inverse linalg_inv linalg_inv_ex cholesky linalg_cholesky linalg_cholesky_ex cholesky_inverse matrix_exp
    linalg_matrix_exp""",
    keeps_dtype=True,
)
def same_square(x: Tensor, /) -> Pair:
    batch, size = _square(x)
    return Tensor(x.dtype, (*batch, size, size)), Tensor("int32", batch)


@rule("matrix_power linalg_matrix_power", has_cost=True, keeps_dtype=True)
def power(x: Tensor, exponent: Maybe[int], /) -> Costed:
    batch, size = _square(x)
    products = None
    if not isinstance(exponent, Unknown):
        products = max(0, exponent.bit_length() + exponent.bit_count() - 2)
    return Costed(same_square(x)[0], times(2, products, size, size, size, *batch))


@rule("det linalg_det logdet", keeps_dtype=True)
def determinant(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, _square(x)[0])


@rule("slogdet linalg_slogdet", keeps_dtype=True)
def signed_determinant(x: Tensor, /) -> Pair:
    return determinant(x), Tensor(to_real(x.dtype), _square(x)[0])


@rule("linalg_matrix_rank")
def rank(x: Tensor, /) -> Tensor:
    return Tensor("int64", _matrices(x)[0])


@rule("linalg_cond")
def condition(x: Tensor, /) -> Tensor:
    return Tensor(to_real(x.dtype), _matrices(x)[0])


@rule("pinverse linalg_pinv", keeps_dtype=True)
def pseudo_inverse(x: Tensor, /) -> Tensor:
    batch, rows, columns = _matrices(x)
    return Tensor(x.dtype, (*batch, columns, rows))


@rule("linalg_eigh linalg_eigvalsh _linalg_eigh")
def symmetric_eigen(x: Tensor, /, compute_v: bool = True) -> Pair:
    batch, size = _square(x)
    return Tensor(to_real(x.dtype), (*batch, size)), Tensor(x.dtype, (*batch, size, size) if compute_v else None)


@rule("linalg_eig linalg_eigvals")
def eigen(x: Tensor, /) -> Pair:
    batch, size = _square(x)
    return Tensor(to_complex(x.dtype), (*batch, size)), Tensor(to_complex(x.dtype), (*batch, size, size))


@rule("linalg_svdvals")
def singular_values(x: Tensor, /) -> Tensor:
    batch, rows, columns = _matrices(x)
    return Tensor(to_real(x.dtype), (*batch, smaller(rows, columns)))


@rule("linalg_svd _linalg_svd", keeps_dtype=True)
def svd(x: Tensor, /, full_matrices: bool, compute_uv: bool = True) -> Triple:
    batch, rows, columns = _matrices(x)
    if not compute_uv:
        return Tensor(x.dtype), singular_values(x), Tensor(x.dtype)
    left, right = (rows, columns) if full_matrices else (smaller(rows, columns),) * 2
    return Tensor(x.dtype, (*batch, rows, left)), singular_values(x), Tensor(x.dtype, (*batch, right, columns))


@rule("svd", keeps_dtype=True)
def svd_untransposed(x: Tensor, /, some: bool, compute_uv: bool) -> Triple:
    u, s, vh = svd(x, not (some and compute_uv))
    return u, s, pseudo_inverse(vh)


@rule("linalg_qr", keeps_dtype=True)
def qr(x: Tensor, /, mode: str) -> Pair:
    batch, rows, columns = _matrices(x)
    inner = rows if mode == "complete" else smaller(rows, columns)
    return Tensor(x.dtype, (0,) if mode == "r" else (*batch, rows, inner)), Tensor(x.dtype, (*batch, inner, columns))


@rule("linalg_lu_factor linalg_lu_factor_ex _lu_with_info", keeps_dtype=True)
def lu_factor(x: Tensor, /) -> Triple:
    return like(x), Tensor("int32", singular_values(x).shape), Tensor("int32", _matrices(x)[0])


def _solution(a: Tensor, b: Tensor) -> Tensor:
    batch, rows, columns = _matrices(b)
    return Tensor(b.dtype, (*broadcast_pair(_matrices(a)[0], batch), rows, columns))


@rule("linalg_solve linalg_solve_ex", keeps_dtype=True)
def solve(a: Tensor, b: Tensor, /) -> Pair:
    """The right-hand side is a vector if it has one dimension, or the very shape of a column of each matrix."""
    batch, size = _square(a)
    shape = at_least(b, 1)
    is_vector = len(shape) == 1 or (
        len(shape) == len(batch) + 1 and all([known(x) == known(y) for x, y in zip(shape, (*batch, size), strict=True)])
    )
    return Tensor(b.dtype, (*batch, size)) if is_vector else _solution(a, b), Tensor("int32", batch)


@rule("linalg_solve_triangular", keeps_dtype=True)
def solve_triangular(a: Tensor, b: Tensor, /) -> Tensor:
    return _solution(a, b)


@rule("cholesky_solve lu_solve", keeps_dtype=True)
def solve_factored(b: Tensor, a: Tensor, /) -> Tensor:
    return _solution(a, b)


@rule("triangular_solve", keeps_dtype=True)
def solve_triangular_and_copy(b: Tensor, a: Tensor, /) -> Pair:
    solution = _solution(a, b)
    return solution, Tensor(a.dtype, (*_matrices(solution)[0], *_matrices(a)[1:]))


@rule("linalg_lstsq", keeps_dtype=True)
def least_squares(a: Tensor, b: Tensor, /) -> Tensor:
    """The sizes of the further results depend on the driver and on the rank of the matrix."""
    batch, _, unknowns = _matrices(a)
    if known(b.rank) != len(batch) + 2:
        return Tensor(a.dtype, (unknowns,) if not batch else None)
    return Tensor(a.dtype, (*broadcast_pair(batch, _matrices(b)[0]), unknowns, _matrices(b)[2]))


@rule("linalg_lu", keeps_dtype=True)
def lu(x: Tensor, /, pivot: bool) -> Triple:
    batch, rows, columns = _matrices(x)
    inner = smaller(rows, columns)
    permutation = Tensor(x.dtype, (*batch, rows, rows) if pivot else (0,))
    return permutation, Tensor(x.dtype, (*batch, rows, inner)), Tensor(x.dtype, (*batch, inner, columns))


@rule("linalg_lu_solve", keeps_dtype=True)
def solve_with_pivots(a: Tensor, _: Tensor, b: Tensor, /) -> Tensor:
    return _solution(a, b)
