"""A bug of ours in a reader is not reported as a damaged file."""

import io

import hostile
import jitscope
import pytest
from jitscope.faults import STRICT
from jitscope.formats.guard import expecting_damage
from jitscope.formats.tensors.tensor import Tensor
from targets import FIXTURES, safetensors, zipped

SOUND = {
    "checkpoint": (FIXTURES / "tensors.pt").read_bytes(),
    "TorchScript": (FIXTURES / "script.pt").read_bytes(),
    "flatbuffer": (FIXTURES / "script.ff").read_bytes(),
    "exported": (FIXTURES / "net.pt2").read_bytes(),
    "before zip": (FIXTURES / "training_before_zip.pt").read_bytes(),
    "safetensors": safetensors({"w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}, b"\1"),
    "bundle": zipped({"a.pt": (FIXTURES / "tensors.pt").read_bytes()}),
}


def load(data):
    return jitscope.load(io.BytesIO(data))


@pytest.fixture(params=[AttributeError, IndexError, KeyError, TypeError])
def bug(request, monkeypatch):
    def fail(self):
        raise request.param("planted")

    monkeypatch.setattr(Tensor, "check_storage", fail)
    return request.param


@pytest.mark.parametrize("name", SOUND)
def test_a_bug_fails_a_test_and_is_owned_up_to(name, bug, monkeypatch):
    with pytest.raises(bug, match="planted"):
        load(SOUND[name])
    monkeypatch.delenv(STRICT)
    with pytest.raises(jitscope.Error, match=r"or else jitscope is at fault \(.*planted"):
        load(SOUND[name])


def test_damage_that_a_check_finds_is_plainly_damage():
    with pytest.raises(jitscope.Error, match=r"header is damaged: found str where int belongs$"):
        load(safetensors({"w": {"dtype": "U8", "shape": [1], "data_offsets": ["0", 1]}}, b"\1"))


def test_damage_that_no_check_finds_is_refused_where_it_is_expected():
    data = hostile.checkpoint(b"ctorch._utils\n_rebuild_tensor_v2\n)R")
    with expecting_damage(), pytest.raises(jitscope.Error, match="is damaged, or else"):
        load(data)
    with pytest.raises(IndexError):
        load(data)
