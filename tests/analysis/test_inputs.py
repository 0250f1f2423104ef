"""Reading the descriptions of inputs."""

import jitscope
import pytest
from jitscope.ir import types
from jitscope.model.inputs import format_input, input_fields, parse_input


@pytest.mark.parametrize(
    "text",
    [
        "float32[1,3,?,?]",
        "int64[]",
        "bool[...]",
        "Tensor",
        "Tensor[2]",
        "-16000",
        "1e-05",
        "true",
        "None",
        "?",
        "'it, [too]'",
        "[float32[2], float32[3]]",
        "(1, [2.5, None])",
        "{'a': uint8[4], 'b': ?}",
    ],
)
def test_an_input_reads_back_as_written(text):
    assert format_input(parse_input(text)) == text


@pytest.mark.parametrize(
    ("text", "type_", "expected"),
    [
        ("1", types.FLOAT, "1.0"),
        ("mean", types.STR, "'mean'"),
        ("None", types.optional_of(types.STR), "None"),
        (" torch.long [ 1 , 2 ] ", types.TENSOR, "int64[1,2]"),
        ("[1, 2]", types.tuple_of([types.INT, types.FLOAT]), "(1, 2.0)"),
    ],
)
def test_an_input_takes_the_type_of_its_parameter(text, type_, expected):
    assert format_input(parse_input(text, type_)) == expected


@pytest.mark.parametrize(
    ("text", "type_", "says"),
    [
        ("flaot32[1]", None, "Did you mean 'float32'"),
        ("float32[1,3", None, "expected ',' or ']'"),
        ("float32[-1]", None, "not a size"),
        ("1 2", None, "unexpected '2'"),
        ("{[1]: 2}", None, "a dict is written"),
        ("[" * 1000, None, "nested too deeply"),
        ("9" * 30, None, "64 bits"),
        ("[1,3,8,8]", types.TENSOR, r"such as float32\[1,3,8,8\]"),
        ("true", types.INT, "expected int"),
        ("None", types.TENSOR, "expected Tensor"),
    ],
)
def test_a_bad_input_says_what_is_wrong(text, type_, says):
    with pytest.raises(jitscope.Error, match=says):
        parse_input(text, type_)


UNIT = jitscope.compile("def f(x, rate: int = 8000, mask: Optional[Tensor] = None):\n    return x\n")


def test_too_many_inputs_show_the_signature():
    with pytest.raises(jitscope.Error, match=r"f\(x: Tensor.* takes 3 inputs, but got 4"):
        jitscope.summarize(UNIT, ["?"] * 4)


def test_a_form_gets_each_default():
    fields = input_fields(UNIT, UNIT.functions["f"])
    assert [(field.name, field.default) for field in fields] == [("x", None), ("rate", "8000"), ("mask", "None")]
