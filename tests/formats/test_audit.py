"""The audit raises no alarm over ordinary files, and misses none of the places where PyTorch runs code."""

import io
import json
import warnings
import zipfile

import hostile
import jitscope
import pytest
from jitscope.readers.audit.findings import audit
from jitscope.view.session.opened import OpenModel
from targets import FIXTURES, records, zipped

WEIGHTS = FIXTURES.parent / "weights"
PAYLOAD = b"\x80\x02cos\ngetcwd\n)R."


def flagged(data, **options):
    return [finding.name for finding in audit(jitscope.load(io.BytesIO(data), **options)).flagged]


def program(change, name="../weights/structured.pt2"):
    members = records(name)
    parsed = json.loads(members["models/model.json"])
    change(parsed)
    return zipped(members | {"models/model.json": json.dumps(parsed).encode()})


@pytest.mark.parametrize("name", ["pathlib._local\nPosixPath", "pathlib._local\nWindowsPath", "__builtin__\nxrange"])
def test_plain_values(name):
    assert flagged(hostile.checkpoint(f"c{name}\n)R".encode())) == []


def test_what_training_leaves_in_a_checkpoint():
    torch, numpy = pytest.importorskip("torch"), pytest.importorskip("numpy")
    model = torch.nn.DataParallel(torch.nn.TransformerEncoderLayer(4, 2, 8))
    optimizer = torch.optim.AdamW(model.parameters())
    saved = [model, torch.optim.lr_scheduler.StepLR(optimizer, 1), torch.Generator(), numpy.random.RandomState(0)]
    torch.save([*saved, numpy.float32, ..., torch.ones(2, 2).max(0)], file := io.BytesIO())
    assert flagged(file.getvalue()) == []


def test_a_method_of_a_path_is_still_dangerous():
    assert flagged(hostile.checkpoint(b"cpathlib._local\nPath.unlink\n)R")) == ["pathlib._local.Path.unlink"]


@pytest.mark.parametrize("name", ["structured.pt2", "quantized_module.pt", "quantized_state.pt"])
def test_containers_guards_vmap_and_quantized_layers(name):
    assert flagged((WEIGHTS / name).read_bytes()) == []


GUARDS = {
    "L['a'].b.size()[0] == L['c']['d.e-f g'][1].x.size()[0]": True,
    "max(1, L['x'].size()[1] // 2) != 3 and not (L['n'] > 1e-05) and L['mode'] == 'a b'": True,
    "L['a'].b()": False,
    "L['a'].b (1)": False,
    "(L['a']['f'])(1)": False,
    "L['a'].__class__": False,
    "L['a'].size().run(1)": False,
    "f'{print(1)}'": False,
    "''' ' ''' + print(1) + ''' ' '''": False,
    "1\nimport os": False,
}


@pytest.mark.parametrize("guard", GUARDS)
def test_guards(guard):
    members = records("../weights/structured.pt2")
    parsed = json.loads(members["models/model.json"]) | {"guards_code": [guard]}
    found = flagged(zipped(members | {"models/model.json": json.dumps(parsed).encode()}))
    assert found == ([] if GUARDS[guard] else [guard])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"cpkg\nPair\n)R", ["pkg.Pair"]),
        (b"csubprocess\nPopen\n)\x81", ["subprocess.Popen"]),
        (b"(ca\nA\n)\x81cb\nB\n)\x81cc\nC\n)\x81t", ["a.A", "b.B", "c.C"]),
    ],
)
def test_only_the_declared_containers_pass_among_the_inputs(body, expected):
    members = records("../weights/structured.pt2") | {"data/sample_inputs/model.pt": hostile.checkpoint(body)}
    assert flagged(zipped(members)) == expected


@pytest.mark.parametrize("key", ["in_spec", "out_spec"])
def test_modules_that_a_structure_names(key):
    def change(parsed):
        signature = parsed["graph_module"]["module_call_graph"][0]["signature"]
        context = {"default_factory_module": "this", "default_factory_name": "s", "dict_context": []}
        spec = json.loads(signature[key])
        spec[1]["children_spec"].append({"type": "collections.defaultdict", "context": context, "children_spec": []})
        signature[key] = json.dumps(spec).replace("default_factory", r"\u0064efault_factory")

    assert flagged(program(change)) == ["this.s"]
    assert flagged((WEIGHTS / "enum_keys.pt2").read_bytes()) == ["__main__.Side"]


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("tensors.pt", "a/DATA.PKL"),
        ("tensors.pt", "A/data.pkl"),
        ("tensors.pt", "a/data.pkl"),
        ("script.pt", "a/Constants.pkl"),
        ("net.pt2", "a/data/sample_inputs/MODEL.pt"),
    ],
)
def test_records_that_pytorch_takes_for_one(name, twin):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive, warnings.catch_warnings(action="ignore"):
        for record, content in [(twin, PAYLOAD), *[(f"a/{key}", value) for key, value in records(name).items()]]:
            archive.writestr(record, content)
    found = flagged(data.getvalue())
    assert found[0] == "os.getcwd"
    assert twin[2:] in found


def test_a_program_that_is_a_checkpoint_too():
    assert flagged(zipped(records("net.pt2") | {"data.pkl": PAYLOAD})) == ["os.getcwd"]


@pytest.mark.parametrize(("name", "record"), [("tensors.pt", "DATA.PKL"), ("net.pt2", "data/weights/model.pt")])
def test_a_refusal_names_what_pytorch_would_have_run(name, record):
    members = {key: value for key, value in records(name).items() if key != "data.pkl"}
    content = hostile.checkpoint(PAYLOAD[2:-1]) if record.endswith(".pt") else PAYLOAD
    with pytest.raises(jitscope.Error, match=r"flagged: .*os\.getcwd"):
        jitscope.load(io.BytesIO(zipped(members | {record: content})))


def test_an_archive_with_no_constants_goes_to_pythons_unpickler():
    members = dict(records("script.pt"))
    assert flagged(zipped(members)) == []
    del members["constants.pkl"]
    assert any(name.startswith("__torch__.") for name in flagged(zipped(members)))


@pytest.mark.parametrize(
    ("extern", "expected"), [(b"torch\n", ["pkg/net.py"]), (b"pkg\n", ["pkg.net.Net", "pkg/net.py"])]
)
def test_a_class_whose_source_is_in_the_package(extern, expected):
    members = {
        ".data/extern_modules": extern,
        "pkg/net.py": b"class Net: ...",
        "m/m.pkl": b"\x80\x02cpkg.net\nNet\n)\x81.",
    }
    assert flagged(zipped(members)) == expected


def test_python_that_does_not_compile_is_no_alarm():
    model = jitscope.compile("import numpy\ndef f(x):\n    return numpy.sort(x)\ndef g(x):\n    return x\n")
    assert OpenModel(model, "a.py").audit()["findings"] == []
    assert "Python source" in audit(model).verdict
