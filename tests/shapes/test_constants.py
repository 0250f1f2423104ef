"""A constant without dimensions has less say in a dtype than a tensor, where PyTorch runs it as a number."""

import pytest
from jitscope.ir.abstract import AbstractTensor
from jitscope.operators.rules import find_rule
from jitscope.operators.rules.constants import with_constant_operand
from rule_schemas import schema_of


def dtype_of(operator, x, constant, *rest):
    name, _, overload = operator.partition(".")
    schema = schema_of(f"aten::{name}", overload)
    arguments = [x, AbstractTensor(constant, (), [2]), *rest]
    arguments += [argument.default for argument in schema.arguments[len(arguments) :]]
    return find_rule(schema.name, schema)(with_constant_operand(schema, arguments))[0][0].dtype


def test_an_integer_image_times_a_float_is_float32():
    image = AbstractTensor("uint8", (3, 8, 8))
    assert dtype_of("mul.Tensor", image, "float64") == "float32"
    assert dtype_of("maximum", image, "float64") == "float64"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "operator",
    "add.Tensor sub.Tensor mul.Tensor div.Tensor div.Tensor_mode floor_divide remainder.Tensor rsub.Tensor".split(),
)
def test_pytorch_agrees(operator):
    torch = pytest.importorskip("torch")
    mode = {"rounding_mode": "floor"} if "mode" in operator else {}
    for dtype, shape in [("uint8", (2,)), ("uint8", ()), ("float16", ())]:
        for constant in ("float64", "float32", "int64"):
            x, c = torch.ones(shape, dtype=getattr(torch, dtype)), torch.tensor(2, dtype=getattr(torch, constant))
            function = getattr(torch, operator.partition(".")[0])
            traced = torch.jit.trace(lambda x: function(x, c, **mode), x, check_trace=False)  # noqa: B023
            assert f"torch.{dtype_of(operator, AbstractTensor(dtype, shape), constant, *mode.values())}" == str(
                traced(x).dtype
            )
