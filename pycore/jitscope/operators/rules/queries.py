# mypy: ignore-errors
"""Operators that ask about a tensor, and those that turn tensors into numbers and back."""

from __future__ import annotations

from collections.abc import Callable

from jitscope.ir.abstract import UNKNOWN, Element, Shape, format_shape
from jitscope.ir.values import Device
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast
from jitscope.operators.rules.elements import holding, only_value, small
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.support import (
    RejectedError,
    Tensor,
    at_least,
    broadcast_pair,
    known,
    or_unknown,
    size_at,
    times,
)


@rule("size sym_size")
def size_of_dimension(x: Tensor, /, dim: int) -> object:
    at_least(x, 1)
    return or_unknown(size_at(x, dim))


@rule("size sym_size")
def sizes(x: Tensor, /) -> object:
    return as_list(known(x.shape))


@rule("Size")
def as_list(shape: Shape, /) -> object:
    return [UNKNOWN if size is None else size for size in shape]


@rule("broadcast_shapes _infer_size")
def broadcast_shapes(a: Shape, b: Shape, /) -> object:
    return as_list(broadcast_pair(a, b))


@rule("promote_types")
def promote_types(a: Cast, b: Cast, /) -> int:
    return dtypes.NAMES.index(known(dtypes.promote_pair(dtypes.chosen(a, None), dtypes.chosen(b, None))))


def _question(names: str, answer: Callable[[Tensor], object]) -> None:
    @rule(names)
    def ask(x: Tensor, /) -> object:
        return or_unknown(answer(x))


def _scalar(x: Tensor) -> Element:
    if x.numel not in (1, None):
        raise RejectedError(f"expects a tensor with one element, got {format_shape(known(x.shape))}")
    return only_value(x)


def _nested_lists(x: Tensor) -> object:
    shape = known(small(x.shape))
    items: list[object] = [or_unknown(value) for value in x.values or [None] * known(x.numel)]
    for depth in reversed(range(len(shape))):
        width = shape[depth]
        items = [items[row * width : (row + 1) * width] for row in range(known(times(*shape[:depth])))]
    return items[0]


_question("dim", lambda x: x.rank)
_question("numel sym_numel", lambda x: x.numel)
_question("len", lambda x: at_least(x, 1)[0])
_question("item ScalarImplicit", _scalar)
_question("_local_scalar_dense", only_value)
_question("Int IntImplicit", lambda x: int(known(_scalar(x))))
_question("Float FloatImplicit", lambda x: float(known(_scalar(x))))
_question("ComplexImplicit", lambda x: complex(known(_scalar(x))))
_question("Bool is_nonzero", lambda x: bool(known(_scalar(x))))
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
def assertion(_: Tensor, /) -> tuple[()]:
    return ()


@rule("is_same_size")
def is_same_size(a: Tensor, b: Tensor, /) -> object:
    first, second = known(a.shape), known(b.shape)
    if len(first) != len(second):
        return False
    answers = [None if x is None or y is None else x == y for x, y in zip(first, second, strict=True)]
    return False not in answers and (UNKNOWN if None in answers else True)


@rule("equal")
def equal(a: Tensor, b: Tensor, /) -> object:
    if is_same_size(a, b) is False:
        return False
    first, second = known(a.values), known(b.values)
    return UNKNOWN if None in first + second or a.dtype != b.dtype else first == second


@rule("result_type")
def result_type(a: Tensor, b: Tensor, /) -> int:
    return dtypes.NAMES.index(known(dtypes.promote([a, b])))


@rule("prim::NumToTensor")
def number_to_tensor(number: Tensor, /) -> Tensor:
    return Tensor(number.dtype, (), number.values)


@rule("_shape_as_tensor")
def shape_as_tensor(x: Tensor, /) -> Tensor:
    return holding("int64", (x.rank,), x.shape)
