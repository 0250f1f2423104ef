"""Matrix factorizations, inverses and solvers. Like `torch.utils.flop_counter`, these count no FLOPs."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules.dtypes import to_complex, to_real
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, broadcast, broadcast_pair, decided, holds, require, same_shape
from jitscope.operators.rules.size_arithmetic import both, either, equals, is_empty, smaller, times
from jitscope.operators.rules.support import (
    Costed,
    Maybe,
    Pair,
    Tensor,
    Triple,
    known,
    like,
    ranked_from,
    size_at,
)
from jitscope.sizes import Context


def _matrices(x: Tensor) -> tuple[Shape, Size, Size]:
    shape = ranked_from(x, 2)
    return shape[:-2], shape[-2], shape[-1]


def _square(context: Context, x: Tensor) -> tuple[Shape, Size]:
    batch, rows, columns = _matrices(x)
    return batch, agree(context, rows, columns, "square matrices, with {} columns")


@rule(
    """inverse linalg_inv linalg_inv_ex cholesky linalg_cholesky linalg_cholesky_ex cholesky_inverse matrix_exp
    linalg_matrix_exp""",
    keeps_dtype=True,
)
def same_square(context: Context, x: Tensor, /) -> Pair:
    batch, size = _square(context, x)
    return Tensor(x.dtype, (*batch, size, size)), Tensor("int32", batch)


@rule("matrix_power linalg_matrix_power", has_cost=True, keeps_dtype=True)
def power(context: Context, x: Tensor, exponent: Maybe[int], /) -> Costed:
    batch, size = _square(context, x)
    products = None
    if not isinstance(exponent, Unknown):
        products = max(0, exponent.bit_length() + exponent.bit_count() - 2)
    return Costed(same_square(context, x)[0], times(2, products, size, size, size, *batch))


@rule("det linalg_det logdet", keeps_dtype=True)
def determinant(context: Context, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, _square(context, x)[0])


@rule("slogdet linalg_slogdet", keeps_dtype=True)
def signed_determinant(context: Context, x: Tensor, /) -> Pair:
    return determinant(context, x), Tensor(to_real(x.dtype), _square(context, x)[0])


def _batch_with(context: Context, x: Tensor, hermitian: Maybe[bool], *tolerances: Tensor | None) -> Shape | None:
    """Tolerances are broadcast into the batch, unless the matrices are empty."""
    batch, rows, columns = _matrices(x)
    is_void = is_empty((*batch, rows, columns))
    if hermitian is True:
        require(context, either(equals(rows, columns), is_void), "expects square matrices, got {}", x.shape)
    given = [tolerance for tolerance in tolerances if tolerance is not None and tolerance.shape != ()]
    is_trivial = not given or holds(context, is_void)
    return None if is_trivial is None else batch if is_trivial else broadcast(context, [Tensor(None, batch), *given])


@rule("linalg_matrix_rank")
def rank(
    context: Context,
    x: Tensor,
    /,
    atol: Tensor | None = None,
    rtol: Tensor | None = None,
    tol: Tensor | None = None,
    hermitian: Maybe[bool] = False,
) -> Tensor:
    return Tensor("int64", _batch_with(context, x, hermitian, atol, rtol, tol))


@rule("linalg_cond")
def condition(x: Tensor, /) -> Tensor:
    return Tensor(to_real(x.dtype), _matrices(x)[0])


@rule("pinverse linalg_pinv", keeps_dtype=True)
def pseudo_inverse(
    context: Context,
    x: Tensor,
    /,
    atol: Tensor | None = None,
    rtol: Tensor | None = None,
    rcond: Tensor | None = None,
    hermitian: Maybe[bool] = False,
) -> Tensor:
    _, rows, columns = _matrices(x)
    return Tensor(x.dtype, (*known(_batch_with(context, x, hermitian, atol, rtol, rcond)), columns, rows))


@rule("linalg_eigh linalg_eigvalsh _linalg_eigh")
def symmetric_eigen(context: Context, x: Tensor, /, compute_v: bool = True) -> Pair:
    batch, size = _square(context, x)
    return Tensor(to_real(x.dtype), (*batch, size)), Tensor(x.dtype, (*batch, size, size) if compute_v else None)


@rule("linalg_eig linalg_eigvals")
def eigen(context: Context, x: Tensor, /) -> Pair:
    batch, size = _square(context, x)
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
def svd_untransposed(context: Context, x: Tensor, /, some: bool, compute_uv: bool) -> Triple:
    u, s, vh = svd(x, not (some and compute_uv))
    return u, s, pseudo_inverse(context, vh)


@rule("linalg_qr", keeps_dtype=True)
def qr(x: Tensor, /, mode: str) -> Pair:
    batch, rows, columns = _matrices(x)
    inner = rows if mode == "complete" else smaller(rows, columns)
    return Tensor(x.dtype, (0,) if mode == "r" else (*batch, rows, inner)), Tensor(x.dtype, (*batch, inner, columns))


@rule("linalg_lu_factor linalg_lu_factor_ex _lu_with_info", keeps_dtype=True)
def lu_factor(x: Tensor, /) -> Triple:
    return like(x), Tensor("int32", singular_values(x).shape), Tensor("int32", _matrices(x)[0])


def _solution(context: Context, a: Tensor, b: Tensor, left: Maybe[bool] = True) -> Tensor:
    batch, rows, columns = _matrices(b)
    if not isinstance(left, Unknown):
        agree(context, _square(context, a)[1], rows if left else columns, "a right-hand side of size {}")
    return Tensor(b.dtype, (*broadcast_pair(context, _matrices(a)[0], batch), rows, columns))


@rule("linalg_solve linalg_solve_ex", keeps_dtype=True)
def solve(context: Context, a: Tensor, b: Tensor, /, left: Maybe[bool] = True) -> Pair:
    """The right-hand side is a vector if it has one dimension, or the very shape of a column of each matrix."""
    batch, size = _square(context, a)
    shape = ranked_from(b, 1)
    is_vector = len(shape) == 1
    if is_vector:
        agree(context, size, shape[0], "a right-hand side of size {}")
    elif len(shape) == len(batch) + 1:
        test = both(*[equals(x, y) for x, y in zip(shape, (*batch, size), strict=True)])
        is_vector = known(decided(context, test, "takes its right-hand side as vectors"))
    return Tensor(b.dtype, (*batch, size)) if is_vector else _solution(context, a, b, left), Tensor("int32", batch)


@rule("linalg_solve_triangular", keeps_dtype=True)
def solve_triangular(context: Context, a: Tensor, b: Tensor, /, left: Maybe[bool]) -> Tensor:
    return _solution(context, a, b, left)


@rule("cholesky_solve lu_solve", keeps_dtype=True)
def solve_factored(context: Context, b: Tensor, a: Tensor, /) -> Tensor:
    return _solution(context, a, b)


@rule("triangular_solve", keeps_dtype=True)
def solve_triangular_and_copy(context: Context, b: Tensor, a: Tensor, /) -> Pair:
    solution = _solution(context, a, b)
    return solution, Tensor(a.dtype, (*_matrices(solution)[0], *_matrices(a)[1:]))


@rule("linalg_lstsq", keeps_dtype=True)
def least_squares(context: Context, a: Tensor, b: Tensor, /) -> Tensor:
    """The sizes of the further results depend on the driver and on the rank of the matrix."""
    batch, equations, unknowns = _matrices(a)
    if b.rank in (1, len(batch) + 2):
        agree(context, equations, size_at(b, 0 if b.rank == 1 else -2), "a right-hand side of size {}")
    if known(b.rank) != len(batch) + 2:
        return Tensor(a.dtype, (unknowns,) if not batch else None)
    return Tensor(a.dtype, (*broadcast_pair(context, batch, _matrices(b)[0]), unknowns, _matrices(b)[2]))


@rule("linalg_lu", keeps_dtype=True)
def lu(x: Tensor, /, pivot: bool) -> Triple:
    batch, rows, columns = _matrices(x)
    inner = smaller(rows, columns)
    permutation = Tensor(x.dtype, (*batch, rows, rows) if pivot else (0,))
    return permutation, Tensor(x.dtype, (*batch, rows, inner)), Tensor(x.dtype, (*batch, inner, columns))


@rule("linalg_lu_solve", keeps_dtype=True)
def solve_with_pivots(context: Context, a: Tensor, pivots: Tensor, b: Tensor, /, left: Maybe[bool]) -> Tensor:
    same_shape(context, a.shape and a.shape[:-1], pivots.shape, "a pivot for each row")
    return _solution(context, a, b, left)
