"""The shape rules, on cases whose right answers are written down here. These need no PyTorch."""

import pytest
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several, join
from jitscope.ir.schema import NO_DEFAULT
from jitscope.operators.rules import RejectedError, find_rule
from rule_schemas import schema_of


def t(text, values=None):
    dtype, _, sizes = text.rstrip("]").partition("[")
    shape = None if sizes == "..." else tuple(None if s == "?" else int(s) for s in sizes.split(",") if s)
    return AbstractTensor(None if dtype == "Tensor" else dtype, shape, values)


def f(sizes):
    return t(f"float32[{sizes}]")


def apply(operator, *args, **kwargs):
    name, _, overload = (operator if "::" in operator else f"aten::{operator}").partition(".")
    schema = schema_of(name, overload)
    rest = [kwargs.get(argument.name, argument.default) for argument in schema.arguments[len(args) :]]
    assert not any(value is NO_DEFAULT for value in rest)
    return find_rule(name, schema)([*args, *rest])


def result(operator, *args, **kwargs):
    return apply(operator, *args, **kwargs)[0][0]


CONV = PackedParams((t("qint8[8,3,3,3]"),), None, (2, 2), (1, 1), (1, 1))


@pytest.mark.parametrize(
    ("operator", "args", "expected", "flops"),
    [
        ("conv2d", [f("1,3,224,224"), f("64,3,7,7"), None, [2, 2], [3, 3]], "float32[1,64,112,112]", 236_027_904),
        ("conv2d", [f("?,3,224,?"), f("64,3,7,7"), None, [2, 2], [3, 3]], "float32[?,64,112,?]", None),
        ("conv2d", [UNKNOWN, f("64,3,7,7")], "Tensor", None),
        ("conv_transpose1d", [f("1,4,5"), f("4,8,3"), None, [2]], "float32[1,8,11]", 960),
        ("quantized::conv2d.new", [t("quint8[1,3,8,8]"), CONV, 0.1, 0], "quint8[1,8,4,4]", 6912),
        ("linear", [f("2,16,?"), f("10,64")], "float32[2,16,10]", 40_960),
        ("matmul", [f("5,1,2,3"), f("4,3,6")], "float32[5,4,2,6]", 1440),
        ("einsum", ["bij,bjk->bik", [f("2,3,4"), f("2,4,5")]], "float32[2,3,5]", 240),
        ("scaled_dot_product_attention", [f("1,2,5,8"), f("1,2,7,8"), f("1,2,7,4")], "float32[1,2,5,4]", 1680),
        ("max_pool2d", [f("1,8,7,7"), [2, 2], [], [0, 0], [1, 1], True], "float32[1,8,4,4]", 0),
        ("add.Tensor", [f("?,1,4"), f("3,?")], "float32[?,3,4]", 0),
        ("mul.Tensor", [t("int32[2]"), t("float64[]")], "float64[2]", 0),
        ("mul.Tensor", [t("float16[2]"), t("float64[]")], "float16[2]", 0),
        ("mul.Scalar", [t("int64[2]"), UNKNOWN], "Tensor[2]", 0),
        ("view", [f("2,3,4"), [UNKNOWN, 6]], "float32[4,6]", 0),
        ("view", [f("?,3,4"), [UNKNOWN, -1]], "float32[?,?]", 0),
        ("squeeze", [f("?,1,4")], "float32[...]", 0),
        ("unsqueeze_", [f("3"), 0], "float32[1,3]", 0),
        ("slice.Tensor", [f("10"), 0, -3, 2**63 - 1, 2], "float32[2]", 0),
        ("cat", [[f("0"), f("2,?"), f("3,4")]], "float32[5,4]", 0),
        ("cat", [Several(f("2,4"))], "float32[?,4]", 0),
        ("index.Tensor", [f("2,3,4,5"), [None, t("int64[7]"), None, t("int64[6,1]")]], "float32[6,7,2,4]", 0),
        ("index.Tensor", [f("2,3,4"), [t("bool[2,3]")]], "float32[?,4]", 0),
        ("sum", [t("bool[...]")], "int64[]", 0),
        ("upsample_nearest2d.vec", [f("1,2,5,?"), None, [1.5, 2.0]], "float32[1,2,7,?]", 0),
        ("torchvision::nms", [f("9,4"), f("9"), 0.5], "int64[?]", 0),
    ],
)
def test_shapes_and_flops(operator, args, expected, flops):
    results, cost = apply(operator, *args)
    assert (str(results[0]), cost) == (expected, flops)


@pytest.mark.parametrize(
    ("operator", "args", "reason"),
    [
        ("conv2d", [f("1,32,8,8"), f("64,64,3,3")], "expects 64 channels, got 32"),
        ("conv2d", [f("8,8"), f("4,4,3,3")], "expects 3-D or 4-D input, got [8,8]"),
        ("conv2d", [f("1,4,2,8"), f("4,4,3,3")], "expects a size of at least 3 for its window, got 2"),
        ("conv2d", [t("uint8[1,4,8,8]"), f("4,4,3,3")], "expects float32 input, got uint8"),
        ("linear", [f("?,100"), f("10,64")], "expects 64 input features, got 100"),
        ("embedding", [f("10,4"), f("2")], "expects integer indices, got float32"),
        ("add.Tensor", [f("2,3"), f("4")], "cannot broadcast [2,3] with [4]: 3 is not 4"),
        ("view", [f("2,3"), [4, -1]], "cannot reshape [2,3] to [4,-1]"),
        ("cat", [[f("2,3"), f("2,4")]], "expects shapes that differ only in dimension 0, got [2,3] and [2,4]"),
        ("div_.Scalar", [t("int64[2]"), 2], "cannot store a float32 result in a tensor of int64"),
        ("nll_loss", [f("2,3"), f("2")], "expects target of int64 or another integer dtype, got float32"),
        ("nll_loss_nd", [f("2,3"), t("int64[2,3]")], "expects 1-D target, got [2,3]"),
        ("softmax.int", [t("int64[2]"), 0], "expects input of float32 or another floating-point dtype, got int64"),
        ("masked_fill.Scalar", [f("2"), f("2"), 0], "expects mask of bool, got float32"),
        (
            "scaled_dot_product_attention",
            [f("1,2,3"), f("1,2,3"), f("1,2,3"), t("int64[2,2]")],
            "expects attn_mask of bool or a floating-point dtype, got int64",
        ),
        ("pad", [f("4,4"), [1, 1, 1, 1], "replicate"], "expects 3-D or 4-D input, got [4,4]"),
        ("tril", [f("4")], "expects at least 2-D input, got [4]"),
        ("size.int", [f("2"), 1], "uses dimension 1 of a tensor with 1 dimension"),
    ],
)
def test_rejections_give_the_reason(operator, args, reason):
    with pytest.raises(RejectedError) as caught:
        apply(operator, *args)
    assert str(caught.value) == reason


def test_no_rule_differs_from_an_unknown_result():
    assert find_rule("aten::hspmm", schema_of("aten::hspmm", "")) is None
    assert find_rule("aten::add", schema_of("aten::add", "int")) is None
    assert result("is_contiguous", f("2")) is UNKNOWN


def test_size_arithmetic_of_a_trace():
    size = result("prim::NumToTensor.Scalar", result("size.int", f("1,3,225"), 2))
    assert result("Int.Tensor", result("floor_divide", size, t("int64[]", [2]))) == 112
    assert result("size", f("?,3")) == [UNKNOWN, 3]


def test_float32_values_are_rounded_as_float32():
    assert result("item", result("div.Scalar", t("int64[]", [1]), 3)) == 0.3333333432674408


def test_a_write_through_a_view_forgets_values():
    whole = t("int64[2]", [3, 4])
    copy = result("clone", whole)
    assert result("add_.Scalar", result("select.int", whole, 0, 1), 1).values == (5,)
    assert (whole.values, copy.values) == (None, (3, 4))


def test_a_write_to_a_join_forgets_the_values_of_both_sides():
    a, b = t("int64[1]", [1]), t("int64[2]", [2, 3])
    either = join(a, b)
    assert str(either) == "int64[?]"
    result("zero_", either)
    assert (a.values, b.values) == (None, None)


def test_huge_sizes_take_no_memory():
    huge = f(f"{2**40}")
    assert result("split.Tensor", huge, 1) is UNKNOWN
    assert str(result("unbind.int", huge).item) == "float32[]"
    assert str(result("arange", 2**40)) == f"int64[{2**40}]"
    assert str(result("expand", t("int64[1]", [1]), [0, 2**40])) == f"int64[0,{2**40}]"


def test_narrowing_keeps_the_values_that_it_takes():
    assert result("narrow", t("int64[5]", [3, 4, 5, 6, 7]), 0, -4, 3).values == (4, 5, 6)
