"""Checkpoints of each era, plain pickles and safetensors."""

import collections
import io
import pickle
import struct

import hostile
import jitscope
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jitscope.formats.pickle.unpickle import Unpickler
from targets import FIXTURES, safetensors, tar_checkpoint_members, tarred

BATCH_NORM = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"]
NAMES = ["body.0.weight", "body.0.bias", *[f"body.1.{name}" for name in BATCH_NORM], "head.weight", "head.bias"]


def load(data):
    return jitscope.load(io.BytesIO(data))


@pytest.mark.parametrize("name", ["protocol1", "protocol2", "protocol5", "before_zip"])
def test_training_checkpoint(name):
    model = jitscope.load(FIXTURES / f"training_{name}.pt")
    state, entries = model.state_dict(), {entry.path: entry for entry in model.tree.walk()}
    assert list(state) == [*[f"model.{key}" for key in NAMES], "tied.0", "tied.1", "meta"]
    assert state["model.body.1.running_var"].tolist() == [1, 1]
    assert state["tied.0"].key == state["model.head.weight"].key
    assert entries["tied"].totals == (1, 4, 16)
    plain = {"epoch": "3", "args.name": "'é<b>'", "args.blob": r"b'\xff\x00'", "best": "0.25", "dtype": "torch.float16"}
    assert {path: entries[path].text for path in plain} == plain
    assert entries["history"].value.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert entries["counts.(1, 2)"].text == "[3]"
    assert model.warnings == []
    with pytest.raises(jitscope.Error, match="no values"):
        state["meta"].tolist()


def test_says_how_to_get_a_graph():
    model = jitscope.load(FIXTURES / "training_protocol2.pt")
    with pytest.raises(jitscope.Error, match=r"(?s)holds no graph.*torch\.export\.save"):
        _ = model.graph
    assert """torch.load('training_protocol2.pt', weights_only=False)["model"]""" in model.export_code
    compile(model.export_code, "advice", "exec")


def test_whole_module_has_pytorchs_state_dict():
    model = jitscope.load(FIXTURES / "whole_module.pt")
    assert list(model.state_dict()) == NAMES
    assert [entry.name for entry in model.tree.children()] == ["body", "head", "shift", "training", "scale"]
    assert model.tree.children(1, 2)[0].text == "torch.nn.modules.linear.Linear"


def test_tar_era():
    state = load(tarred(tar_checkpoint_members())).state_dict()
    assert {name: tensor.tolist() for name, tensor in state.items()} == {"w": [[1, 3], [2, 4]], "v": [3, 4]}


def test_protocol_0_writes_storages_as_text():
    storage = b"P('storage', <class 'torch.FloatStorage'>, '0', 'cpu', 4)\n"
    body = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"I1\n(I2\nt(I1\nttR"
    assert load(hostile.checkpoint(body)).tree.value.tolist() == [2, 3]


@pytest.mark.parametrize("cut", [1, 300, 2000])
def test_truncated_old_checkpoint(cut):
    with pytest.raises(jitscope.Error, match="truncated"):
        load((FIXTURES / "training_before_zip.pt").read_bytes()[:-cut])


def test_a_cycle_is_shown_once():
    value = {"items": [1]}
    value["items"].append(value)
    assert [entry.path for entry in load(pickle.dumps(value)).tree.walk()] == ["", "items", "items.0", "items.1"]


def test_safetensors():
    header = {
        "__metadata__": {"format": "pt"},
        "a.weight": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [0, 4]},
        "b": {"dtype": "I64", "shape": [], "data_offsets": [4, 12]},
        "new": {"dtype": "F3", "shape": [8], "data_offsets": [0, 3]},
    }
    data = safetensors(header, b"\x80\x3f\x00\xc0" + struct.pack("<q", -5))
    model = load(data)
    assert {name: tensor.tolist() for name, tensor in model.state_dict().items()} == {
        "a.weight": [[1, -2]],
        "b": -5,
        "new": [128, 63, 0],
    }
    assert "unknown dtype F3" in model.warnings[0]
    assert "load_file" in model.export_code
    with pytest.raises(jitscope.Error, match="truncated"):
        load(data[:-1])


KEYS = st.text() | st.integers() | st.tuples(st.integers(), st.text())
PLAIN = st.none() | st.booleans() | st.binary() | st.floats(allow_nan=False) | st.sets(KEYS, max_size=3) | KEYS
VALUES = st.recursive(
    PLAIN,
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner).map(collections.OrderedDict)
    ),
    max_leaves=12,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(VALUES)
def test_plain_values_survive_every_protocol(value):
    for protocol in range(6):
        assert Unpickler("a pickle").load(pickle.dumps(value, protocol)) == value
