"""Tensors of every dtype and layout read as PyTorch read them when the fixture was made."""

import ast
import io
import json
import struct

import hostile
import jitscope
import pytest
from targets import FIXTURES, records, zipped

EXPECTED = json.loads((FIXTURES / "tensors.json").read_text())


@pytest.fixture(scope="module")
def tensors():
    return jitscope.load(FIXTURES / "tensors.pt").state_dict()


@pytest.mark.parametrize("name", EXPECTED)
def test_values_equal_pytorchs(tensors, name):
    tensor = tensors[name]
    assert [tensor.dtype, list(tensor.shape), repr(tensor.tolist())] == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_first_values_are_the_start_of_all(tensors, name):
    for count in (0, 1, 5, 13):
        assert repr(tensors[name].flat(count)) == repr(tensors[name].flat()[:count])


@pytest.mark.parametrize("name", ["permuted", "sliced", "per_channel", "four_bits", "csr", "expanded"])
def test_a_sample_holds_only_the_tensors_values(tensors, name):
    sample = tensors[name].sample(3)
    assert sample
    assert set(sample) <= set(tensors[name].flat())


@pytest.mark.parametrize(
    ("name", "descr", "code"),
    [
        ("permuted", "<f4", "f"),
        ("bfloat16", "<f4", "f"),
        ("uint16", "<u2", "H"),
        ("bool", "<b1", "?"),
        ("coo", "<f4", "f"),
    ],
)
def test_npy(tensors, name, descr, code):
    tensor, data = tensors[name], tensors[name].npy()
    start = 10 + int.from_bytes(data[8:10], "little")
    assert start % 64 == 0
    assert ast.literal_eval(data[10:start].decode()) == {"descr": descr, "fortran_order": False, "shape": tensor.shape}
    assert list(struct.unpack(f"<{tensor.numel}{code}", data[start:])) == tensor.flat()


def test_sizes_in_bytes(tensors):
    assert [tensors[name].nbytes for name in ("float16", "four_bits", "coo", "empty")] == [24, 6, 100, 0]


def test_big_endian():
    members = {
        "data.pkl": hostile.tensor([2], [2]) + b".",
        "data/0": struct.pack(">4f", 1, 2, 3, 4),
        "byteorder": b"big",
    }
    assert jitscope.load(io.BytesIO(zipped(members))).tree.value.tolist() == [1, 3]


def test_a_missing_storage_is_named():
    members = {name: data for name, data in records("tensors.pt").items() if name != "data/3"}
    with pytest.raises(jitscope.Error, match="no record data/3"):
        jitscope.load(io.BytesIO(zipped(members)))
