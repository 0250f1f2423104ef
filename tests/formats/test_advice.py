"""The Python that is printed for a checkpoint is run, and must leave the saved weights in `model`."""

import argparse
import collections
import gzip
import json
import os
import pickle
import tarfile
import zipfile
from pathlib import Path

import jitscope
import pytest

torch = pytest.importorskip("torch")
library = pytest.importorskip("safetensors.torch")
numpy = pytest.importorskip("numpy")
pytestmark = pytest.mark.filterwarnings("ignore")


class Net(torch.nn.Sequential):
    """A class of the user's own, without which a pickled module cannot be drawn."""


def build():
    return Net(torch.nn.Conv2d(3, 2, 1), torch.nn.BatchNorm2d(2))


class Settings(dict):
    """As Lightning's AttributeDict."""


class Harmful:
    def __reduce__(self):
        return os.mkdir, ("harm",)


def prefixed(prefix, model):
    return {prefix + name: value for name, value in model.state_dict().items()}


def saved(value, **options):
    torch.save(value, "it's.pt", **options)
    return "it's.pt"


def optimizer(model):
    adam = torch.optim.Adam(model.parameters())
    sum(parameter.sum() for parameter in model.parameters()).backward()
    adam.param_groups[0]["lr"] = 0
    adam.step()
    return adam.state_dict()


def plain_pickle(model):
    Path("w.pkl").write_bytes(pickle.dumps({"weights": model.state_dict()}))
    return "w.pkl"


def package(model):
    with torch.package.PackageExporter("p.pt") as exporter:
        exporter.extern("**")
        exporter.save_pickle("a.b", "model.pkl", model)
        exporter.save_pickle("a", "state.pkl", model.state_dict())
    return "p.pt"


def bundle(model, name):
    library.save_file(model.state_dict(), "w.safetensors")
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.write(saved(model.state_dict()), "x/a.pt")
        archive.write("w.safetensors")
        with zipfile.ZipFile(saved(model.state_dict())) as inner:
            for record in inner.namelist():
                archive.writestr(f"loose/{record.partition('/')[2]}", inner.read(record))
    with tarfile.open("b.tgz", "w:gz") as archive:
        archive.add("b.zip", "./b.zip")
    return name


def gzipped(model):
    Path("w.gz").write_bytes(gzip.compress(Path(saved(model)).read_bytes()))
    return "w.gz"


def sharded(model, save, name):
    Path("hf").mkdir()
    state = model.state_dict()
    for part in "01":
        save({key: value for key, value in state.items() if key[0] == part}, f"hf/{part}.shard")
    Path("hf/model.index.json").write_text(json.dumps({"weight_map": {key: f"{key[0]}.shard" for key in state}}))
    Path("hf/config.json").write_text('{"model_type": "net"}')
    return name


def single(model):
    Path("hf").mkdir()
    torch.save(model.state_dict(), "hf/pytorch_model.bin")
    Path("hf/config.json").write_text('{"model_type": "net"}')
    return "hf"


def distributed(model):
    import torch.distributed.checkpoint as dcp

    dcp.save({"app": {"model": model.state_dict(), "optim": optimizer(model)}}, checkpoint_id="step")
    return "step"


SAFE = {
    "state dict": lambda m: saved(m.state_dict()),
    "before zip": lambda m: saved(m.state_dict(), _use_new_zipfile_serialization=False),
    "namespace": lambda m: saved({"args": argparse.Namespace(lr=1), "model": m.state_dict(), "opt": optimizer(m)}),
    "data parallel": lambda m: saved({"state_dict": prefixed("module.", m), "loss": torch.tensor(1.0)}),
    "compiled and parallel": lambda m: saved(prefixed("_orig_mod.module.", m)),
    "another key": lambda m: saved({"optimizer": optimizer(m), 'G"\n': {"ema": m.state_dict()}, "rng": torch.ones(99)}),
    "a list": lambda m: saved([3, m.state_dict()]),
    "among plain values": lambda m: saved({"epoch": 3, **m.state_dict(), "optimizer": optimizer(m)}),
    "harmful": lambda m: saved({"x": Harmful(), "model": prefixed("module.", m)}),
    "safetensors": lambda m: library.save_file(prefixed("module.", m), "w.safetensors") or "w.safetensors",
    "member": lambda m: (bundle(m, "b.zip"), "a.pt"),
    "safetensors member": lambda m: (bundle(m, "b.zip"), "w.safetensors"),
    "nested member": lambda m: (bundle(m, "b.tgz"), "a.pt"),
    "unzipped member": lambda m: (bundle(m, "b.zip"), "loose"),
    "safetensors shards": lambda m: sharded(m, library.save_file, "hf"),
    "pickled shards": lambda m: sharded(m, torch.save, "hf/model.index.json"),
    "folder": single,
    "inside lightning": lambda m: saved({"pytorch-lightning_version": "2.5", "state_dict": prefixed("net.", m)}),
    "misnamed": lambda m: torch.save(m.state_dict(), "w.safetensors") or "w.safetensors",
}
TRUSTING = {
    "lightning": lambda m: saved({"hyper_parameters": Settings(a=1), "state_dict": m.state_dict()}),
    "numpy": lambda m: saved({"best": numpy.float64(1), "net": m.state_dict(), "n": collections.defaultdict(int)}),
    "module": saved,
    "module under a key": lambda m: saved({"epoch": 1, "model": torch.nn.DataParallel(m).double()}),
    "in an object": lambda m: saved(argparse.Namespace(weights=m.state_dict(), where=Path("a"))),
    "protocol 4": lambda m: saved(m.state_dict(), pickle_protocol=4),
    "protocol 5": lambda m: saved(m.state_dict(), pickle_protocol=5),
    "plain pickle": plain_pickle,
    "packaged module": lambda m: (package(m), "model.pkl"),
    "packaged state": lambda m: (package(m), "state.pkl"),
    "gzip": gzipped,
    "distributed": distributed,
}


@pytest.mark.parametrize("kind", [*SAFE, *TRUSTING])
def test_the_printed_lines_run(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.serialization.clear_safe_globals()
    original = build()
    made = (SAFE | TRUSTING)[kind](original)
    path, member = made if isinstance(made, tuple) else (made, None)
    with pytest.raises(jitscope.Error) as raised:
        _ = jitscope.load(path, member=member).graph
    code = str(raised.value).partition("\n\n")[2]
    assert ("only if you trust it" in code) == (kind in TRUSTING)
    names = {"MyModel": build}
    exec(code, names)
    torch.testing.assert_close(names["model"].state_dict(), original.state_dict(), check_dtype=False)
    assert "0.weight" in jitscope.load("model.pt2").state_dict()
    assert not Path("harm").exists()


@pytest.mark.parametrize("value", [torch.ones(3), [torch.ones(1), torch.ones(2)], {"epoch": 3}])
def test_no_lines_where_there_is_no_model(value, tmp_path):
    torch.save(value, tmp_path / "x.pt")
    printed = str(jitscope.summarize(jitscope.load(tmp_path / "x.pt")))
    assert "import torch" not in printed
    assert "run this" not in printed


def test_a_compiled_module_as_this_pytorch_pickles_it(tmp_path):
    compiled = torch.compile(build())
    torch.save(compiled, tmp_path / "x.pt")
    assert list(jitscope.load(tmp_path / "x.pt").state_dict()) == list(compiled.state_dict())
