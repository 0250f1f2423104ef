"""The difference of two tensors, however each is stored."""

import math
import random
import struct

import pytest
from jitscope import dtypes
from jitscope.diagnostics import Error
from jitscope.diff import values
from jitscope.diff.values import difference
from jitscope.formats.bytes.blobs import InMemory
from jitscope.formats.tensors.tensor import Quantization, Storage, Tensor


def tensor(numbers, shape=None, strides=None, dtype="float32", offset=0):
    kind = dtypes.BY_NAME[dtype]
    storage = Storage("t", InMemory(struct.pack(f"<{len(numbers)}{kind.code}", *numbers)), kind)
    return Tensor(storage, (len(numbers) // kind.halves,) if shape is None else shape, strides, offset)


def test_the_largest_and_the_relative_difference():
    found = difference(tensor([3, 4, 0]), tensor([3, 3, 0.5]))
    assert found.largest == 1
    assert found.relative == pytest.approx(math.hypot(1, 0.5) / 5)
    assert difference(tensor([0, 0]), tensor([0, 1])).relative is None


def test_equal_numbers_are_equal_in_any_dtype_or_layout():
    assert difference(tensor([1, 2.5, 0.0]), tensor([1, 2.5, -0.0], dtype="float16")) is None
    assert difference(tensor([1, 2, 3, 4], (2, 2)), tensor([9, 1, 3, 2, 4], (2, 2), (1, 2), offset=1)) is None
    assert difference(tensor([1, 7, 2], (2,), (2,)), tensor([1, 8, 2], (2,), (2,))) is None
    assert difference(tensor([], (0, 3)), tensor([], (0, 3), dtype="int8")) is None


def test_values_that_are_not_finite_are_counted_apart():
    nan, inf = math.nan, math.inf
    assert difference(tensor([nan, inf, 1]), tensor([nan, inf, 1], dtype="float64")) is None
    found = difference(tensor([nan, 1, 1, inf]), tensor([nan, nan, 3, -inf]))
    assert (found.largest, found.not_finite) == (2, 2)


def test_large_integers_and_complex_numbers():
    assert difference(tensor([2**60], dtype="int64"), tensor([2**60 + 1], dtype="int64")).largest == 1
    assert difference(tensor([0, 0], dtype="complex64"), tensor([3, 4], dtype="complex64")).largest == 5


def test_quantized_weights_are_compared_by_their_real_values():
    def quantized(numbers, scale):
        made = tensor(numbers, dtype="qint8")
        made.quantization = Quantization(scale, 0)
        return made

    assert difference(quantized([2, 4], 0.5), quantized([1, 2], 1.0)) is None
    assert difference(quantized([2, 4], 0.5), quantized([2, 4], 1.0)).largest == 2
    assert difference(tensor([1, 2.25]), quantized([2, 4], 0.5)).largest == 0.25


@pytest.mark.parametrize("seed", range(20))
def test_tiles_give_what_the_whole_tensors_give(seed, monkeypatch):
    monkeypatch.setattr(values, "_TILE_VALUES", 5)
    monkeypatch.setattr(values, "_TILE_SPAN", 16)
    chance = random.Random(seed)
    shape = [chance.randint(1, 5) for _ in range(3)]

    def scattered():
        strides, step = [0] * 3, chance.randint(1, 2)
        for axis in chance.sample(range(3), 3):
            strides[axis], step = step, step * shape[axis]
        made = tensor([chance.randint(-99, 99) for _ in range(step)], shape, strides, "qint8")
        axis = chance.randrange(3)
        made.quantization = Quantization([chance.random() for _ in range(shape[axis])], [1] * shape[axis], axis)
        return made

    old, new = scattered(), scattered()
    found = difference(old, new)
    assert found.largest == max(abs(a - b) for a, b in zip(old.flat(), new.flat(), strict=True))
    assert found.relative == pytest.approx(math.dist(old.flat(), new.flat()) / math.hypot(*old.flat()))


def test_a_value_repeated_without_end_is_refused_unless_it_is_stored_alike():
    assert difference(tensor([1], (2**50,), (0,)), tensor([1], (2**50,), (0,))) is None
    with pytest.raises(Error, match="limit"):
        difference(tensor([1], (2**50,), (0,)), tensor([2], (2**50,), (0,)))
