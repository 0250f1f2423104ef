"""Each way in which a file holds packed weights gives the same settings."""

import pytest
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from jitscope.operators.rules.packed import read_packed


class Saved(Tensor):
    def __init__(self, dtype, shape, values=()):
        self.dtype, self.shape, self.values = dtype, shape, list(values)

    def flat(self, count=None):
        return self.values[:count]


def native(name, state, *arguments):
    return Instance(
        ClassType(f"__torch__.torch.classes.{name}"), {f"_{at}": a for at, a in enumerate(arguments)}, state
    )


def ints(*values):
    return [Saved("int64", (1,), [value]) for value in values]


CONV, LINEAR = "quantized.Conv2dPackedParamsBase", "quantized.LinearPackedParamsBase"
WEIGHT, BIAS = Saved("qint8", (8, 2, 3, 3)), Saved("float32", (8,))
SETTINGS = [2, 2, 1, 3, 4, 5, 6, 0, 0, 7, 0]
ARGUMENTS = (WEIGHT, BIAS, [2, 1], [3, 4], [5, 6], 7)


@pytest.mark.parametrize(
    "instance",
    [
        native(CONV, (WEIGHT, BIAS, ints(2, 1), ints(3, 4), ints(5, 6), *ints(7))),
        native(CONV, ("2", [Saved("int16", (11,), SETTINGS), WEIGHT], [BIAS])),
        native(CONV, (3, SETTINGS, [None, WEIGHT, BIAS])),
        native(CONV, "quantized::conv2d_prepack", *ARGUMENTS),
        native("xnnpack.Conv2dOpContext", (*ARGUMENTS, 0.0, 6.0)),
        native("xnnpack.Conv2dOpContext", "prepacked::conv2d_clamp_prepack", *ARGUMENTS, None, None),
    ],
)
def test_convolutions(instance):
    packed = read_packed(instance)
    assert (str(packed.weights[0]), str(packed.bias)) == ("qint8[8,2,3,3]", "float32[8]")
    assert (packed.stride, packed.padding, packed.dilation, packed.groups) == ((2, 1), (3, 4), (5, 6), 7)
    assert not packed.is_transposed


def test_a_transposed_convolution_made_at_load():
    made = native(CONV, "quantized::conv_transpose2d_prepack", WEIGHT, None, [2, 2], [0, 0], [1, 0], [3, 3], 1)
    packed = read_packed(made)
    assert (packed.is_transposed, packed.output_padding, packed.dilation) == (True, (1, 0), (3, 3))


def test_a_recurrent_cell_holds_two_layers():
    first = native(LINEAR, (Saved("qint8", (8, 5)), BIAS))
    second = native(LINEAR, "quantized::linear_prepack", Saved("qint8", (8, 2)), BIAS)
    packed = read_packed(native("rnn.CellParamsBase", ("quantized_dynamic", [BIAS, BIAS], [], [0], [first, second])))
    assert [str(tensor) for tensor in (*packed.weights, packed.bias)] == ["qint8[8,5]", "qint8[8,2]", "float32[16]"]


@pytest.mark.parametrize("state", [None, "other::make", (4, SETTINGS, []), (3, SETTINGS[:5], [None, WEIGHT, BIAS])])
def test_other_layouts_are_unknown(state):
    assert read_packed(native(CONV, state)) is None
