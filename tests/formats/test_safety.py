"""Nothing in a file runs, what PyTorch would run is flagged, and what asks too much is refused."""

import io
import pickle
import re
import sys
import zipfile

import hostile
import jitscope
import pytest
from jitscope import limits
from jitscope.readers.audit.findings import audit
from targets import FIXTURES, ROOT, records, tar_checkpoint_members, tarred, zipped


def load(data):
    return jitscope.load(io.BytesIO(data))


def flagged(model):
    return [finding.name for finding in audit(model).flagged]


class CreatesFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return exec, (f"open({str(self.path)!r}, 'w').close()",)


def old_checkpoint(payload):
    header = [0x1950A86A20F9469CFC6C, 1001, {}]
    return b"".join(pickle.dumps(part, 2) for part in header) + payload + pickle.dumps([], 2)


def pickled_storage(payload):
    return b"\x80\x03ctorch.storage\n_load_from_bytes\n" + pickle.dumps((old_checkpoint(payload),), 3)[2:-1] + b"R."


def zip_checkpoint(payload):
    return zipped({"c/data.pkl": payload, "c/version": b"3"})


CARRIERS = {
    "plain pickle": bytes,
    "zip checkpoint": zip_checkpoint,
    "old checkpoint": old_checkpoint,
    "tar checkpoint": lambda payload: tarred(tar_checkpoint_members() | {"pickle": payload}),
    "pickled storage": pickled_storage,
    "TorchScript": lambda payload: zipped(records("script.pt") | {"traced_inputs.pkl": payload}),
    "torch.package": lambda payload: zipped({".data/extern_modules": b"", "model/model.pkl": payload}),
    "pt2 inputs": lambda payload: zipped(records("net.pt2") | {"data/sample_inputs/model.pt": zip_checkpoint(payload)}),
}


@pytest.mark.parametrize("protocol", [0, 2, 4])
@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_pickle_that_would_create_a_file(tmp_path, carrier, protocol):
    path = tmp_path / "created"
    payload = pickle.dumps({"weight": CreatesFile(path)}, protocol)
    result = audit(load(CARRIERS[carrier](payload)))
    assert not path.exists()
    assert result.flagged[0].name == "builtins.exec"
    assert result.flagged[0].is_dangerous
    assert "builtins.exec" in result.verdict
    pickle.loads(payload)
    assert path.exists()


def test_a_named_module_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "named_by_pickle.py").write_text("class Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    model = load(hostile.checkpoint(b"cnamed_by_pickle\nThing\n)\x81"))
    assert flagged(model) == ["named_by_pickle.Thing"]
    assert "named_by_pickle.Thing" in model.warnings[0]
    assert "named_by_pickle" not in sys.modules


def test_no_advice_to_load_a_dangerous_file_unrestricted():
    assert "weights_only=False" in jitscope.load(FIXTURES / "whole_module.pt").export_code
    assert "weights_only=False" not in load(hostile.checkpoint(b"cos\ngetcwd\n)R")).export_code


def test_a_pickle_broken_after_its_call_still_names_it():
    with pytest.raises(jitscope.Error, match=r"(?s)damaged.*flagged.*os\.getcwd"):
        load(hostile.checkpoint(b"cos\ngetcwd\n)R\xff" + b"N" * 20))


@pytest.mark.parametrize("name", ["script.pt", "stateful.ff", "package.pt", "tensors.pt", "symbolic.pt2"])
def test_ordinary_files_are_neither_flagged_nor_called_safe(name):
    result = audit(jitscope.load(FIXTURES / name))
    assert result.flagged == result.unread == []
    assert "safe" not in result.verdict


def test_every_global_is_listed():
    findings = audit(jitscope.load(FIXTURES / "whole_module.pt")).findings
    assert [(finding.name, finding.is_dangerous) for finding in findings if finding.is_flagged] == [
        ("__main__.Net", False)
    ]
    assert {"collections.OrderedDict", "torch.nn.modules.conv.Conv2d"} < {finding.name for finding in findings}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('torch.save(x, "f")', ["aten::save"]),
        ('(x).save("f")', ["aten::save"]),
        ('(ops . aten . # why\n from_file)("f")', ["aten::from_file"]),
        ('getattr(torch, "save")(x, "f")', ["aten::save"]),
        ('ops.image.write_file("f", x)', ["image::write_file"]),
        ('print("torch.save(x)", self.save, saved)', []),
    ],
)
def test_operators_in_saved_code(line, expected):
    code = f"def extra(x: Tensor) -> None:\n  _0 = {line}\n".encode()
    assert flagged(load(zipped(records("script.pt") | {"code/__torch__/extra.py": code}))) == expected


def test_operators_in_source():
    assert flagged(jitscope.compile("def f(x):\n    torch.save(x, 'f')\n")) == ["aten::save"]


def test_code_in_an_exported_program():
    def change(graph):
        graph["nodes"][0]["target"] = "torch.os.getcwd"
        graph["tensor_values"]["x"]["sizes"] = [{"as_expr": {"expr_str": "print(1)"}}]

    assert flagged(load(hostile.program(change))) == ["print(1)", "torch.os.getcwd"]


def read_all(data):
    model = load(data)
    return model.entry and model.graph, [tensor.tolist() for tensor in model.state_dict().values()]


@pytest.mark.parametrize("name", hostile.QUICK)
def test_refused_past_a_limit(name):
    make, phrase = hostile.QUICK[name]
    with pytest.raises(jitscope.Error, match=phrase):
        read_all(make())


@pytest.mark.parametrize(
    ("limit", "value", "data", "phrase"),
    [
        ("PICKLE_STEPS", 20_000, hostile.checkpoint(b"N" * 30_000), "instructions"),
        ("PICKLE_CONTAINERS", 100, hostile.checkpoint(b"]" * 30_000), "containers"),
        ("PICKLE_MEMO", 100, hostile.checkpoint(b"N" + b"\x94" * 30_000), "remembers"),
        ("INFLATED_BYTES", 100, zipped({"a": b"\x80\x02N." + bytes(1 << 20)}, zipfile.ZIP_DEFLATED), "inflates"),
        ("BUNDLE_MEMBERS", 2, zipped({"a": b"", "b": b"", "c.pt": hostile.checkpoint(b"N")}), "members"),
        ("JSON_VALUES", 100, (FIXTURES / "net.pt2").read_bytes(), "commas"),
        ("EXPORTED_NODES", 10, (FIXTURES / "net.pt2").read_bytes(), "nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_large_limits_when_lowered(monkeypatch, limit, value, data, phrase):
    read_all(data)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(jitscope.Error, match=phrase):
        read_all(data)


def test_a_huge_memo_index_costs_nothing():
    assert load(hostile.checkpoint(b"K\x07r\xff\xff\xff\x7f")).tree.value == 7


def test_the_docs_state_every_limit():
    table = dict(re.findall(r"^\| `([A-Z_]+)` \| ([^|]+) \|", (ROOT / "docs/safety.md").read_text(), re.MULTILINE))
    for name, value in vars(limits).items():
        if name.isupper() and name != "MIB":
            assert table[name] == (f"{value // limits.MIB:,} MiB" if name.endswith("_BYTES") else f"{value:,}")
