"""Tensor statistics and windows, against plain arithmetic on all the values."""

import io
import math
import random
import statistics as reference
import struct

import pytest
from jitscope.dtypes import BY_NAME
from jitscope.formats.bytes.blobs import open_blob
from jitscope.formats.tensors.tensor import Quantization, Storage, Tensor
from jitscope.view.inspector import statistics


def tensor_of(values, shape, strides=None, dtype="float64", offset=0):
    data = struct.pack(f"<{len(values)}{BY_NAME[dtype].code}", *values)
    return Tensor(Storage("0", open_blob(io.BytesIO(data)), BY_NAME[dtype]), shape, strides, offset)


@pytest.mark.parametrize(
    ("shape", "strides"), [((30, 20), None), ((20, 30), (1, 20)), ((10, 7), (40, 2)), ((5, 9), (0, 1))]
)
def test_figures_and_windows_hold_for_any_layout(shape, strides, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK", 64)
    chance = random.Random(1)
    tensor = tensor_of([1e4 + chance.gauss(0, 1e-4) for _ in range(603)], shape, strides, offset=3)
    found = statistics.describe(tensor, None)
    facts = dict(found["facts"])
    assert float(facts["Mean"]) == pytest.approx(reference.fmean(tensor.flat()), rel=1e-5)
    assert float(facts["Deviation"]) == pytest.approx(reference.pstdev(tensor.flat()), rel=1e-5)
    assert sum(found["histogram"]["counts"]) == tensor.numel

    counted = tensor_of(range(603), shape, strides, "int64", offset=3)
    window = statistics.values(counted, 2, 3, 2, 100)
    assert [row["values"] for row in window["rows"]] == [list(map(str, row[3:])) for row in counted.tolist()[2:4]]


def test_nan_and_infinity_are_counted_apart():
    facts = dict(statistics.describe(tensor_of([math.nan, math.inf, -math.inf, 0, 4], (5,)), None)["facts"])
    assert [facts[name] for name in ("NaN", "Infinite", "Zeros", "Mean", "Maximum")] == ["1", "2", "20%", "2", "4"]
    assert "Mean" not in dict(statistics.describe(tensor_of([math.nan], ()), None)["facts"])


def test_the_largest_floats_do_not_overflow():
    facts = dict(statistics.describe(tensor_of([1e308, 1e308, 1e308, 0.0], (4,)), None)["facts"])
    assert facts["Mean"] == "7.5e+307"


def test_a_sample_says_that_it_is_one():
    tensor = tensor_of([1.0] * 50 + [math.nan] + [1.0] * 9949, (10000,))
    sampled = statistics.describe(tensor, 320)
    assert sampled["isSampled"]
    assert "sample of 320" in sampled["note"]
    assert dict(statistics.describe(tensor, None)["facts"])["NaN"] == "1"


def test_a_window_on_channels_uses_each_ones_scale():
    tensor = tensor_of([1, 2, 3, 4], (2, 2), dtype="qint8")
    tensor.quantization = Quantization([1.0, 10.0], [0, 0], 0)
    assert statistics.values(tensor, 1, 0, 1, 2)["rows"] == [{"index": "1", "values": ["30", "40"]}]
