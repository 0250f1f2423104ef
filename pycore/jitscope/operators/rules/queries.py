"""Operators that ask about a tensor, and those that turn tensors into numbers and back."""

from __future__ import annotations

import math
from collections.abc import Callable

from jitscope.ir.abstract import UNKNOWN, Element, Ratio, Shape, UnknownValueError
from jitscope.ir.values import Device
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast
from jitscope.operators.rules.element_functions import as_integer
from jitscope.operators.rules.elements import has_formula, holding, only_value, small, stored
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.requirements import broadcast_pair, decided, require, same_shape
from jitscope.operators.rules.size_arithmetic import both, differs, equals, times
from jitscope.operators.rules.support import Maybe, Tensor, known, or_unknown, ranked_from, size_at
from jitscope.sizes import Context, Formula


@rule("size sym_size")
def size_of_dimension(x: Tensor, /, dim: int) -> object:
    ranked_from(x, 1)
    return or_unknown(size_at(x, dim))


@rule("size sym_size")
def sizes(x: Tensor, /) -> object:
    return as_list(known(x.shape))


@rule("Size")
def as_list(shape: Shape, /) -> object:
    return [UNKNOWN if size is None else size for size in shape]


@rule("broadcast_shapes _infer_size")
def broadcast_shapes(context: Context, a: Shape, b: Shape, /) -> object:
    return as_list(broadcast_pair(context, a, b))


@rule("promote_types")
def promote_types(a: Cast, b: Cast, /) -> int:
    return dtypes.NAMES.index(known(dtypes.promote_pair(dtypes.chosen(a, None), dtypes.chosen(b, None))))


def _question(names: str, answer: Callable[[Tensor], object]) -> None:
    @rule(names)
    def ask(x: Tensor, /) -> object:
        return or_unknown(answer(x))


def _scalar(context: Context, x: Tensor) -> Element:
    require(context, equals(x.numel, 1), "expects a tensor with one element, got {}", x.shape)
    return only_value(x)


def _plain(value: Element) -> object:
    """Outside a tensor a formula is an integer."""
    return UNKNOWN if value is None or isinstance(value, Ratio) else value


def _truth(context: Context, value: Element) -> object:
    if isinstance(value, Formula | Ratio):
        return or_unknown(decided(context, differs(as_integer(value), 0), "tests a size"))
    return bool(known(value))


def _number(value: Element) -> float:
    if not isinstance(value, int | float):
        raise UnknownValueError
    return value


def _conversion(names: str, convert: Callable[[Context, Element], object]) -> None:
    @rule(names)
    def ask(context: Context, x: Tensor, /) -> object:
        return convert(context, _scalar(context, x))


def _nested_lists(x: Tensor) -> object:
    shape = known(small(x.shape))
    items = [_plain(value) for value in x.values or [None] * math.prod(shape)]
    for depth in reversed(range(len(shape))):
        width = shape[depth]
        items = [items[row * width : (row + 1) * width] for row in range(math.prod(shape[:depth]))]
    return items[0]


_question("dim", lambda x: x.rank)
_question("numel sym_numel", lambda x: x.numel)
_question("len", lambda x: ranked_from(x, 1)[0])
_question("_local_scalar_dense", lambda x: _plain(only_value(x)))
_conversion("item ScalarImplicit", lambda _, value: _plain(value))
_conversion("Int IntImplicit", lambda _, value: _plain(stored(value, "int64")))
_conversion("Bool is_nonzero", _truth)
_conversion("Float FloatImplicit", lambda _, value: float(_number(value)))
_conversion("ComplexImplicit", lambda _, value: complex(_number(value)))
_question("prim::tolist", _nested_lists)
_question("prim::dtype", lambda x: dtypes.NAMES.index(known(x.dtype)))
_question("is_floating_point", lambda x: "float" in known(x.dtype))
_question("is_complex", lambda x: known(x.dtype).startswith("complex"))
_question("is_signed", lambda x: not known(x.dtype).startswith(("uint", "bool")))
_question("prim::is_quantized", lambda x: known(x.dtype).startswith("q"))
_question("element_size prim::itemsize", lambda x: dtypes.ITEM_SIZES[known(x.dtype)])
_question("prim::nbytes", lambda x: times(x.numel, dtypes.ITEM_SIZES[known(x.dtype)]))
# Every rule leaves the rank of a nested tensor unknown.
_question("prim::is_nested", lambda x: None if x.shape is None else False)

# The analysis is of a run on the CPU.
_question("prim::device", lambda _: Device("cpu"))
_question("prim::is_cpu", lambda _: True)
_question("get_device", lambda _: -1)
_question(
    prefixed("prim::is_", "cuda ipu maia meta mps mtia vulkan xla xpu"),
    lambda _: False,
)

# Memory layout, autograd state and quantization parameters are not tracked.
_question(
    """is_contiguous stride sym_stride storage_offset sym_storage_offset is_conj is_neg is_leaf is_inference
    q_scale q_zero_point q_per_channel_axis qscheme allclose prim::layout prim::requires_grad prim::is_sparse
    prim::is_sparse_csr prim::is_mkldnn _nested_tensor_from_mask_left_aligned""",
    lambda _: None,
)


@rule("_assert_tensor_metadata _assert_async")
def assertion(context: Context, x: Tensor, /, size: Maybe[Shape | None] = None) -> tuple[()]:
    if isinstance(size, tuple):
        same_shape(context, size, x.shape, "the shape that was recorded")
    return ()


@rule("is_same_size")
def is_same_size(context: Context, a: Tensor, b: Tensor, /) -> object:
    first, second = known(a.shape), known(b.shape)
    if len(first) != len(second):
        return False
    return or_unknown(
        decided(context, both(*[equals(x, y) for x, y in zip(first, second, strict=True)]), "compares shapes")
    )


@rule("equal")
def equal(context: Context, a: Tensor, b: Tensor, /) -> object:
    if is_same_size(context, a, b) is False:
        return False
    first, second = known(a.values), known(b.values)
    if None in first + second or a.dtype != b.dtype or (first != second and has_formula(first + second)):
        return UNKNOWN
    return first == second


@rule("result_type")
def result_type(a: Tensor, b: Tensor, /) -> int:
    return dtypes.NAMES.index(known(dtypes.promote([a, b])))


@rule("prim::NumToTensor")
def number_to_tensor(number: Tensor, /) -> Tensor:
    return Tensor(number.dtype, (), number.values)


@rule("_shape_as_tensor")
def shape_as_tensor(x: Tensor, /) -> Tensor:
    return holding("int64", (x.rank,), x.shape)
