"""Matching a tensor in one step gives what its instructions give one by one."""

import collections
import io
import pickle
import zipfile

import jitscope
import pytest
from jitscope.formats.pickle.tensor_records import TensorRecords
from targets import zipped


class Storage:
    def __init__(self, key):
        self.key = key


class Saved:
    def __init__(self, storage, offset, shape):
        self.arguments = storage, offset, shape, (*[1 for _ in shape],), bool(offset), collections.OrderedDict()

    def __reduce__(self):
        return print, self.arguments


class Pickler(pickle.Pickler):
    """Writes as `torch.save` does, with two built-in names standing in for PyTorch's."""

    def persistent_id(self, value):
        return ("storage", float, value.key, "cpu", 70_000) if isinstance(value, Storage) else None


def checkpoint(tail=b""):
    shapes = [(), (3,), (2, 300), (1, 2, 3), (1, 1, 1, 66_000)]
    storages = [Storage(str(number)) for number in range(100)]
    saved = {f"t{n}": Saved(storage, n % 3 * 200, (*list(shapes[n % 5]),)) for n, storage in enumerate(storages)}
    saved |= {"tied": Saved(storages[98], 400, (1, 2, 3)), "shape": saved["t97"].arguments[2]}
    file = io.BytesIO()
    Pickler(file, 2).dump(saved)
    data = file.getvalue().replace(b"__builtin__\nprint", b"torch._utils\n_rebuild_tensor_v2")
    data = data.replace(b"__builtin__\nfloat", b"torch\nByteStorage")[:-1] + tail + b"."
    return io.BytesIO(zipped({"data.pkl": data, "version": b"3"} | {f"data/{n}": bytes(70_000) for n in range(100)}))


def described(model):
    state = model.state_dict()
    facts = {name: (t.storage.name, t.offset, t.shape, t.strides, t.requires_grad) for name, t in state.items()}
    return facts, model.tree.totals, model.tree.value["shape"]


def test_the_shortcut_changes_nothing(monkeypatch):
    match, matched = TensorRecords.read, []
    monkeypatch.setattr(TensorRecords, "read", lambda *args: matched.append(match(*args)) or matched[-1])
    quick = described(jitscope.load(checkpoint()))
    assert 40 < len(list(filter(None, matched))) < 100
    monkeypatch.setattr(TensorRecords, "read", lambda *args: None)
    assert described(jitscope.load(checkpoint())) == quick
    assert (quick[1].tensors, quick[2]) == (100, (2, 300))


@pytest.mark.parametrize("tail", [b"\x94", b"g1\n0"])
def test_instructions_that_would_see_the_gaps_in_the_memo_are_refused(tail):
    with pytest.raises(jitscope.Error, match="two protocols"):
        jitscope.load(checkpoint(tail))


def test_each_storage_is_still_checked():
    members = zipfile.ZipFile(checkpoint())
    cut = zipped({name: members.read(name) for name in members.namelist()} | {"data/94": bytes(5)})
    with pytest.raises(jitscope.Error, match=r"claims 66,200 bytes, but its storage \(data/94\) holds 5"):
        jitscope.load(io.BytesIO(cut))
