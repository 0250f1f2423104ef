"""Hugging Face folders, shard indexes and distributed checkpoints open as one model."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import hostile
import jitscope
import pytest
from jitscope.formats.bytes import directory
from jitscope.formats.tensors import streaming
from jitscope.readers.audit.findings import audit
from jitscope.readers.open import SeveralModelsError
from targets import tarred, zipped

WEIGHTS = Path(__file__).parents[1] / "fixtures/weights"
INDEX = "model.safetensors.index.json"
FIRST, SECOND = [f"model-0000{number}-of-00002.safetensors" for number in (1, 2)]


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(WEIGHTS / "sharded", tmp_path / "llama"))


@pytest.fixture
def distributed(tmp_path):
    return Path(shutil.copytree(WEIGHTS / "distributed", tmp_path / "step"))


def files_of(folder, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


def edit_index(folder, change):
    index = json.loads((folder / INDEX).read_text())
    change(index["weight_map"])
    (folder / INDEX).write_text(json.dumps(index), encoding="utf-8-sig")


WAYS = {
    "folder": lambda folder: folder,
    "index": lambda folder: folder / INDEX,
    "renamed index": lambda folder: (folder / INDEX).rename(folder / "anything"),
    "no index": lambda folder: (folder / INDEX).unlink() or folder,
    "folder above": lambda folder: folder.parent,
    "zip": lambda folder: io.BytesIO(zipped(files_of(folder, "llama/"), zipfile.ZIP_DEFLATED)),
    "tar": lambda folder: io.BytesIO(tarred(files_of(folder))),
}


@pytest.mark.parametrize("way", WAYS)
def test_shards_are_one_model(folder, way):
    model = jitscope.load(WAYS[way](folder))
    state = model.state_dict()
    assert (model.format, len(state), model.warnings) == ("safetensors (2 shards)", 51, [])
    assert state["model.layers.11.mlp.up_proj.weight"].tolist()[0] == [11, 12, 13, 14]
    summary = jitscope.summarize(model)
    assert summary.parameters == 708
    assert summary.to_dict()["config"]["num_hidden_layers"] == 12
    assert "LlamaForCausalLM, layers 12, hidden size 4" in str(summary)


def test_what_a_trainer_leaves_beside_the_weights(folder):
    (folder / "training_args.bin").write_bytes(hostile.checkpoint(b"K\x07"))
    (folder / "pytorch_model.bin.index.json").write_text('{"weight_map": {"a": "absent.bin"}}')
    shutil.copytree(WEIGHTS / "sharded", folder / "checkpoint-500")
    assert len(jitscope.load(folder).state_dict()) == 51
    assert jitscope.load(folder, member="training_args.bin").tree.value == 7
    assert len(jitscope.load(folder, member="checkpoint-500").state_dict()) == 51


def test_a_single_file_with_its_config_and_a_choice_of_folders(tmp_path):
    for name in ("unet", "vae"):
        (tmp_path / name).mkdir()
        shutil.copy(WEIGHTS / "sharded" / FIRST, tmp_path / name / "diffusion_pytorch_model.safetensors")
        (tmp_path / name / "config.json").write_text(json.dumps({"_class_name": name.upper()}))
    with pytest.raises(SeveralModelsError, match=r"(?s)unet/.*vae/"):
        jitscope.load(tmp_path)
    assert "UNET" in str(jitscope.summarize(jitscope.load(tmp_path / "unet")))
    assert "VAE" in str(jitscope.summarize(jitscope.load(tmp_path, member="vae")))


def test_pickled_shards_are_all_audited(tmp_path):
    (tmp_path / "pytorch_model.bin.index.json").write_text('{"weight_map": {"a": "1.bin", "b": "2.bin"}}')
    (tmp_path / "1.bin").write_bytes(hostile.checkpoint(b"}X\1\0\0\0aK\1s"))
    (tmp_path / "2.bin").write_bytes(hostile.checkpoint(b"}X\1\0\0\0bcos\ngetcwd\n)Rs"))
    assert [finding.name for finding in audit(jitscope.load(tmp_path)).flagged] == ["os.getcwd"]


def test_one_shard_says_that_it_is_a_part(folder):
    model = jitscope.load(folder / SECOND)
    assert "only a part: shard 2 of 2" in model.warnings[0]
    assert model.export_code == ""


LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5000000000\n"
BROKEN = {
    f"incomplete.*lacks {SECOND}": lambda folder: (folder / SECOND).unlink(),
    "index of a sharded checkpoint.*not with it": lambda folder: [(folder / n).unlink() for n in (FIRST, SECOND)],
    f"{SECOND}.*Git LFS pointer": lambda folder: (folder / SECOND).write_text(LFS),
    f"{FIRST}.*truncated": lambda folder: (folder / FIRST).write_bytes((folder / FIRST).read_bytes()[:-1]),
    "outside its folder.*/secret": lambda folder: edit_index(folder, lambda names: names.update(x="../secret")),
    "outside its folder.*/abs": lambda folder: edit_index(folder, lambda names: names.update(x=str(folder / "abs"))),
    "does not name a file": lambda folder: edit_index(folder, lambda names: names.update(x=3)),
}


@pytest.mark.parametrize("says", BROKEN)
def test_a_broken_folder_names_the_cause(folder, says):
    BROKEN[says](folder)
    for path in (folder, folder / INDEX):
        with pytest.raises(jitscope.Error, match=says):
            jitscope.load(path)


def test_what_does_not_fit_the_index_is_a_warning(folder):
    edit_index(folder, lambda names: names.update({"extra.weight": FIRST}))
    (folder / "config.json").write_text("{")
    missing, config = jitscope.load(folder).warnings
    assert "extra.weight" in missing
    assert "config.json is damaged" in config


def test_a_shard_that_changes_while_closed_is_noticed(folder, monkeypatch):
    monkeypatch.setattr(directory, "_KEPT_OPEN", 1)
    state = jitscope.load(folder).state_dict()
    (folder / FIRST).write_bytes((folder / FIRST).read_bytes() + b"\0")
    assert state["model.norm.weight"].tolist() == [1] * 4
    with pytest.raises(jitscope.Error, match="has changed"):
        state["model.embed_tokens.weight"].tolist()


@pytest.mark.parametrize("name", ["", ".metadata"])
def test_a_distributed_checkpoint(name, monkeypatch):
    model = jitscope.load(WEIGHTS / "distributed" / name)
    state, summary = model.state_dict(), jitscope.summarize(model).to_dict()
    monkeypatch.setattr(streaming, "_PIECE", 7)
    for axis in range(3):
        tensor = state[f"model.cut{axis}.weight"]
        assert (tensor.shape, tensor.flat()) == ((3, 5, 4), list(range(60)))
        assert memoryview(b"".join(streaming.value_bytes(tensor))).cast("f").tolist() == list(range(60))
    assert state["model.whole.weight"].tolist() == [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]
    assert summary["values"] == {"model.whole.count": 7, "optimizer.param_groups.0.lr": 0.5, "epoch": 3}
    assert (summary["parameters"], summary["optimizer_state"], summary["safety"]["flagged"]) == (193, 12, [])


def test_a_distributed_shard_is_named(distributed):
    one = hostile.checkpoint(b"K\x07")
    for source in (distributed / "__0_0.distcp", distributed / "__1_0.distcp", io.BytesIO(one * 4)):
        with pytest.raises(jitscope.Error, match=r"one shard .* torch\.distributed\.checkpoint"):
            jitscope.load(source)
    (distributed / "__0_0.distcp").write_bytes(one)
    assert "only a part" in jitscope.load(distributed / "__0_0.distcp").warnings[0]
    with pytest.raises(jitscope.Error, match=r"__0_0\.distcp.*truncated"):
        jitscope.load(distributed)
    (distributed / "__0_0.distcp").unlink()
    with pytest.raises(jitscope.Error, match=r"lacks __0_0\.distcp"):
        jitscope.load(distributed)
