"""What counts as a parameter, how a checkpoint is laid out, its whole values, and saving its weights."""

import base64
import collections
import datetime
import decimal
import io
import json
import pathlib
import pickle
import re
import shutil
import struct
import uuid

import hostile
import jitscope
import pytest
from jitscope.cli import main
from jitscope.view.requests import weights as requests
from jitscope.view.session.session import Session
from targets import FIXTURES, records, safetensors, zipped

WEIGHTS = FIXTURES.parent / "weights"


def summary_of(source):
    return jitscope.summarize(jitscope.load(io.BytesIO(source) if isinstance(source, bytes) else source)).to_dict()


def named(shapes, dtype="U8"):
    header = {name: {"dtype": dtype, "shape": [size], "data_offsets": [0, size]} for name, size in shapes.items()}
    return safetensors(header, bytes(max(shapes.values())))


def asker(path):
    session = Session()

    def ask(op, **params):
        answer = json.loads(session.handle(json.dumps({"op": op, **params})))
        return answer.get("ok") or answer["error"]

    return ask("open", path=str(path), name=path.name), ask


def table(capsys, *words):
    assert main(["summary", *map(str, words)]) == 0
    lines = capsys.readouterr().out.split("\n\n")[1].splitlines()[2:]
    return [re.split(r"  +", line.strip()) for line in lines]


@pytest.mark.parametrize("name", ["mobile", "mkldnn", "frozen"])
def test_the_weights_of_optimized_models_count_once_and_are_saved(name, tmp_path):
    summary = summary_of(WEIGHTS / f"{name}.pt")
    assert (summary["parameters"], summary["constants"]) == (135, 0)
    assert ("is frozen" in str(jitscope.summarize(jitscope.load(WEIGHTS / f"{name}.pt")))) == (name != "mkldnn")
    assert main(["check", str(WEIGHTS / f"{name}.pt"), "--strict"]) == 0
    jitscope.save_weights(jitscope.load(WEIGHTS / f"{name}.pt"), tmp_path / "w.safetensors")
    assert summary_of(tmp_path / "w.safetensors")["parameters"] == 135


def test_optimizer_state_is_no_parameter():
    summary = summary_of(WEIGHTS / "training.pt")
    assert [summary[key] for key in ("parameters", "buffers", "optimizer_state")] == [16, 7, 34]
    flat = {"fc.weight": 5, "optimizer.state.0.step": 1, "opt.0.exp_avg": 5, "optimizer_state_dict.fp32_groups.0": 5}
    assert summary_of(named(flat | {"optimizer_head.weight": 2}))["parameters"] == 7
    slots = {f"optimizer.fc.weight.{slot}": 5 for slot in ("step", "square_avg", "sum", "row_var")}
    assert summary_of(named(slots | {"fc.weight": 5, "opt.decoder.fc.weight": 2, "opt.scale": 1}))["parameters"] == 8


def test_a_pickled_quantized_module_has_its_own_state_dict():
    whole, saved = [jitscope.load(WEIGHTS / f"quantized_{name}.pt").state_dict() for name in ("module", "state")]
    assert list(whole) == list(saved)
    assert {"fused.weight", "linear._packed_params._packed_params.0", "table._packed_params._packed_weight"} < {*whole}
    for name, tensor in saved.items():
        assert (whole[name].dtype, repr(whole[name].tolist())) == (tensor.dtype, repr(tensor.tolist())), name


def test_a_compiled_module_has_its_own_state_dict():
    members = dict(records("whole_module.pt"))
    members["data.pkl"] = (
        b"\x80\x02ctorch._dynamo.eval_frame\nOptimizedModule\n" + members["data.pkl"][2:-1] + b"N\x86R."
    )
    plain = jitscope.load(FIXTURES / "whole_module.pt").state_dict()
    assert list(jitscope.load(io.BytesIO(zipped(members))).state_dict()) == [f"_orig_mod.{name}" for name in plain]


@pytest.mark.parametrize(
    ("known", "unknown"), [(b"\nuint16\n", b"\nuint17\n"), (b"\nShortStorage\n", b"\nOddStorage\n")]
)
def test_an_unknown_dtype_costs_only_its_own_tensors(known, unknown, tmp_path):
    members = records("tensors.pt")
    before = jitscope.load(FIXTURES / "tensors.pt").state_dict()
    model = jitscope.load(io.BytesIO(zipped(members | {"data.pkl": members["data.pkl"].replace(known, unknown)})))
    after, name = model.state_dict(), unknown.decode().strip().removesuffix("Storage")
    changed = [key for key in before if after[key].dtype != before[key].dtype]
    assert changed
    assert list(after) == list(before)
    for key in changed:
        assert (after[key].dtype, after[key].flat()) == (name, [value & 0xFFFF for value in before[key].flat()])
    assert name in model.warnings[0]
    assert f"{name}[" in str(jitscope.summarize(model))
    jitscope.save_weights(model, tmp_path / "w.safetensors")


def before_zip(storages):
    """A list of vectors. `storages` maps the `Float` of each one's `FloatStorage` to a `struct` code and values."""
    head = b"".join(pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}))
    body, data = "(", b""
    for kind, (code, values) in storages.items():
        storage = f"(Vstorage\nctorch\n{kind}Storage\nV{kind}\nVcpu\nI{len(values)}\nNtQ"
        body += f"ctorch._utils\n_rebuild_tensor\n({storage}I0\n(I{len(values)}\nt(I1\nttR"
        data += struct.pack(f"<q{len(values)}{code}", len(values), *values)
    return head + b"\x80\x02" + f"{body}l.".encode() + pickle.dumps(list(storages), 2) + data


@pytest.mark.parametrize(("first", "second"), ["BQ", "QB", "HI", "IH", "BB"])
def test_before_zip_the_width_of_an_unknown_dtype_follows_from_the_length(first, second):
    storages = {"Odd": (first, [1, 2, 255]), "Float": ("f", [0.5, 1.5]), "Even": (second, [4, 5, 6]), "No": ("H", [])}
    model = jitscope.load(io.BytesIO(before_zip(storages)))
    found = [(tensor.dtype, tensor.tolist()) for tensor in model.state_dict().values()]
    assert found == [("Odd", [1, 2, 255]), ("float32", [0.5, 1.5]), ("Even", [4, 5, 6]), ("No", [])]
    assert "does not know the dtype Even, No, Odd" in model.warnings[0]


def test_before_zip_a_cut_file_does_not_pass_for_a_narrower_dtype():
    data = before_zip({"Odd": ("I", [1, 2]), "Float": ("f", [0.5, 1.5])})
    with pytest.raises(jitscope.Error, match=r"does not know the dtype Odd.*does not settle its width"):
        jitscope.load(io.BytesIO(data[:-4]))


def test_equal_blocks_fold_and_depth_counts_dotted_names(capsys):
    fold = "model.layers.0 … 11 \N{MULTIPLICATION SIGN} 12"
    rows = table(capsys, WEIGHTS / "sharded")
    assert [fold, "each 52", "624", "1.3 KiB"] in rows
    assert [row[0] for row in rows if "q_proj" in row[0]] == ["model.layers.0.self_attn.q_proj.weight"]
    names = [[row[0] for row in table(capsys, WEIGHTS / "sharded", "--depth", depth)] for depth in (1, 2, 3)]
    assert names[0] == ["__metadata__", "model", "lm_head", "config.json"]
    assert [[name for name in level if ".layers" in name] for level in names[1:]] == [
        ["model.layers"],
        [fold],
    ]
    assert summary_of(WEIGHTS / "sharded")["dtypes"] == {
        "bfloat16": {"tensors": 38, "values": 656, "bytes": 1312},
        "float32": {"tensors": 13, "values": 52, "bytes": 208},
    }


def test_the_json_of_many_modules_is_that_of_python(tmp_path, capsys):
    (tmp_path / "w").write_bytes(named({f"m{number}.w": 1 for number in range(2500)}))
    assert main(["summary", str(tmp_path / "w"), "--json"]) == 0
    assert capsys.readouterr().out == json.dumps(summary_of(tmp_path / "w")) + "\n"


def test_a_block_that_differs_is_not_folded_and_a_module_is_listed_once(tmp_path):
    shapes = {f"h.{n}.{part}": 3 if n == 2 else 2 for part in ("w", "b") for n in sorted(range(12), key=str)}
    (tmp_path / "w").write_bytes(named(shapes))
    rows = asker(tmp_path / "w")[1]("contents")["rows"]
    blocks = [(row["path"], row.get("fold", "")[:5], row["elements"]) for row in rows if row["depth"] == 1]
    assert blocks == [("h.0", " … 1 ", 8), ("h.2", "", 6), ("h.3", " … 11", 36)]
    assert sorted(row["path"] for row in rows if "tensor" in row) == sorted(shapes)


def test_every_value_can_be_read_whole(capsys, monkeypatch):
    values = summary_of(WEIGHTS / "training.pt")["values"]
    assert (len(values["losses"]), values["notes"], values["best"]) == (1500, "word " * 200 + "end", 0.1)
    assert ["best", "float32[] = 0.1", "1", "4 B"] in table(capsys, WEIGHTS / "training.pt")
    _, ask = asker(WEIGHTS / "training.pt")
    rows = {row["path"]: {**row, "at": place} for place, row in enumerate(ask("contents")["rows"])}
    assert rows["losses.1499"]["text"] == repr(values["losses"][-1])
    assert ["Value", "0.1"] in ask("tensor", key=rows["best"]["tensor"]["key"])["facts"]
    losses = ask("wholeValue", row=rows["losses"]["at"], position=0)
    assert losses["text"].splitlines() == [f"{place}: {loss}" for place, loss in enumerate(values["losses"])]
    plotted = [number for _, number in losses["plot"]["points"]]
    assert (min(plotted), max(plotted)) == (min(values["losses"]), max(values["losses"]))
    monkeypatch.setattr(requests, "_PAGE_CHARACTERS", 600)
    first, second = [ask("wholeValue", row=rows["notes"]["at"], position=position) for position in (0, 600)]
    assert (first["text"] + second["text"], first["next"], second["next"]) == (values["notes"], 600, None)


@pytest.mark.parametrize("protocol", [2, 5])
def test_dates_and_their_like_read_as_python_prints_them(protocol):
    zone = datetime.timezone(-datetime.timedelta(hours=3, minutes=30))
    values = [datetime.date(2024, 2, 29), datetime.datetime(1999, 12, 31, 23, 59, 1, 50, zone, fold=1)]
    values += [datetime.time(7, 5), datetime.timedelta(-2, 3700, 5), datetime.timedelta(seconds=1), range(1, 9, 2)]
    values += [pathlib.PurePosixPath("/data/run 1"), pathlib.PureWindowsPath("C:/a/b"), decimal.Decimal("1.10")]
    values += [uuid.UUID(int=77)]
    summary = summary_of(pickle.dumps(dict(enumerate(values)), protocol))
    assert list(summary["values"].values()) == [str(value) for value in values]
    assert summary["safety"]["flagged"] == []


def test_series_with_gaps_and_things_that_are_no_series(tmp_path):
    saved = {"a": collections.deque([1, float("nan"), 3, 2], 9), "b": [1, "x", 3], "c": [True, False, True]}
    (tmp_path / "w").write_bytes(pickle.dumps(saved))
    _, ask = asker(tmp_path / "w")
    tops = [place for place, row in enumerate(ask("contents")["rows"]) if row["depth"] == 0]
    plots = [ask("wholeValue", row=place, position=0).get("plot") for place in tops]
    assert plots == [{"count": 4, "points": [[0, 1], [2, 3], [3, 2]], "skipped": 1}, None, None]
    json.dumps(summary_of(pickle.dumps({"x": [float("inf")], "y": 1j})), allow_nan=False)


@pytest.mark.parametrize("name", ["script.pt", "stateful.ff", "net.pt2", "whole_module.pt", "../weights/distributed"])
def test_export_saves_the_state_dict_and_the_page_the_same_bytes(name, tmp_path, monkeypatch):
    output = tmp_path / "w.safetensors"
    assert main(["export", str(FIXTURES / name), "-o", str(output)]) == 0
    before, after = [jitscope.load(path).state_dict() for path in (FIXTURES / name, output)]
    assert after
    assert {key: after[key].tolist() for key in before} == {key: tensor.tolist() for key, tensor in before.items()}
    monkeypatch.setattr(requests, "_CHUNK_BYTES", 10)
    _, ask = asker(FIXTURES / name)
    data, position = b"", 0
    while position is not None:
        chunk = ask("weights", position=position)
        assert ask("weights", position=position) == chunk
        data, position = data + base64.b64decode(chunk["data"]), chunk["next"]
    assert data == output.read_bytes()


def test_export_loses_nothing(tmp_path, capsys):
    folder = shutil.copytree(WEIGHTS / "sharded", tmp_path / "llama")
    (tmp_path / "none.pt").write_bytes(hostile.checkpoint(b"K\x07"))
    assert main(["export", str(folder), "-o", str(folder / "model-00001-of-00002.safetensors")]) == 1
    assert main(["export", str(tmp_path / "none.pt"), "-o", str(tmp_path / "w.safetensors")]) == 1
    assert re.search(r"(?s)the model itself.*no weights", capsys.readouterr().err)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["llama", "none.pt"]
    assert main(["export", str(FIXTURES / "tensors.pt"), "-o", str(tmp_path / "w.safetensors")]) == 0
    assert "written as float32 real values" in capsys.readouterr().err


def test_numpy_takes_a_tensor():
    numpy = pytest.importorskip("numpy")
    for name, tensor in jitscope.load(FIXTURES / "tensors.pt").state_dict().items():
        if tensor.has_data:
            array = numpy.asarray(tensor)
            assert (array.shape, array.flags.writeable) == (tensor.shape, True), name
            assert array.ravel().tolist() == pytest.approx(tensor.flat(), rel=1e-6, nan_ok=True), name
    weight = jitscope.load(WEIGHTS / "sharded").state_dict()["lm_head.weight"]
    assert (numpy.asarray(weight).dtype, numpy.array(weight, "int8").dtype) == ("float32", "int8")


NOT_MODELS = {
    "README.md": ("# Net\n\nA model.\n\n```python\nimport torch\nfrom net import Net\n```\n", "plain text"),
    "CARD.md": ("---\nlicense: mit\n---\nimport it\n", "plain text"),
    "README": ("Weights trained\nfrom scratch, for each\nclass of image.\n\n    import torch\n", "plain text"),
    "README.rst": ("Net\n===\n\nUse::\n\n    import torch\n", "plain text"),
    "error.json": ('{"error":"Invalid username or password."}', "server's error.*Invalid username"),
    "config.json": ((WEIGHTS / "sharded/config.json").read_text(), "settings.*Open its folder"),
    "index.json": ((WEIGHTS / "sharded/model.safetensors.index.json").read_text(), "index of a sharded checkpoint"),
    "bad.py": ("def f(:\n", r'"?bad\.py'),
}


@pytest.mark.parametrize("name", NOT_MODELS)
def test_the_page_says_what_the_command_says(name, tmp_path, monkeypatch, capsys):
    text, says = NOT_MODELS[name]
    (tmp_path / name).write_text(text)
    failure, _ = asker(tmp_path / name)
    assert str(tmp_path) not in json.dumps(failure)
    monkeypatch.chdir(tmp_path)
    assert main(["summary", name]) == 1
    printed = capsys.readouterr().err
    assert re.search(says, printed)
    assert failure["message"].splitlines()[0] in printed
