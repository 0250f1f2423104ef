"""`jitscope check`. `scripts/fixtures/hazards.py` makes the models, and names each after its hazard."""

import io
import json
import math
import struct
import zipfile
from pathlib import Path

import jitscope
import pytest
from jitscope.analysis.findings.report import Report
from jitscope.analysis.findings.support import REMOVED_LATELY
from jitscope.cli import main
from jitscope.operators import table

FIXTURES = Path(__file__).parent.parent / "fixtures"
HAZARDS = FIXTURES / "hazards"
MODELS = sorted(path.name for path in HAZARDS.iterdir())


def findings(file):
    return jitscope.check(jitscope.load(file)).to_dict()["findings"]


def archive(*lines, fields=""):
    body = "".join(f"    {line}\n" for line in lines)
    code = f"class Net(Module):\n  __parameters__ = []\n  __buffers__ = []\n{fields}"
    code += f"  def forward(self: __torch__.Net, x: Tensor) -> Tensor:\n{body}"
    records = {"version": "10", "data.pkl": b"\x80\x02c__torch__\nNet\n)\x81}b.", "constants.pkl": b"\x80\x02)."}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as written:
        for name, content in {**records, "code/__torch__.py": code}.items():
            written.writestr(f"model/{name}", content)
    return file


def safetensors(name, dtype, shape, data):
    header = json.dumps({name: {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}).encode()
    return io.BytesIO(struct.pack("<Q", len(header)) + header + data)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_its_one_hazard_or_none(name):
    code = name.partition(".")[0]
    assert [finding["code"] for finding in findings(HAZARDS / name)] == [code] * (code != "sound")


@pytest.mark.parametrize(
    ("name", "operator", "text"),
    [
        ("fixed-batch.view.traced.pt", "aten::view", None),
        ("fixed-batch.rows.traced.pt", "aten::select", None),
        ("fixed-device.call.scripted.pt", "aten::cuda", "return x.cuda()"),
        ("training-mode.functional.scripted.pt", "aten::dropout", "return F.dropout(x, 0.5)"),
        ("not-finite.nan.frozen.pt", None, None),
    ],
)
def test_a_finding_points_at_the_users_own_line(name, operator, text):
    ((place,),) = [finding["places"] for finding in findings(HAZARDS / name)]
    if operator:
        assert (place["operator"], place["file"], place["text"]) == (operator, "hazards.py", text)
    else:
        assert "constant" in place["tensor"]
        assert place["line"]


def test_eval_is_advised_only_where_it_helps():
    forms = ("dropout.scripted", "dropout.traced", "functional.scripted")
    advice = [findings(HAZARDS / f"training-mode.{form}.pt")[0]["advice"] for form in forms]
    assert [text.startswith("Call eval()") for text in advice] == [True, False, False]


def test_unused_weights_are_counted_and_named():
    (finding,) = findings(HAZARDS / "unused-weights.head.scripted.pt")
    assert "15 parameters (50%)" in finding["message"]
    assert [place["tensor"] for place in finding["places"]] == ["spare.weight", "spare.bias"]


@pytest.mark.parametrize(
    ("dtype", "largest", "spoiled"),
    [
        ("F16", "ff7b", "007c"),
        ("BF16", "7f7f", "80ff"),
        ("F32", "ffff7f7f", "0000807f"),
        ("F64", "ffffffffffffef7f", "000000000000f8ff"),
        ("F8_E4M3", "7e", "7f"),
        ("F8_E5M2", "7b", "7c"),
        ("C64", "ffff7f7fffff7f7f", "0000c07f00000000"),
    ],
)
def test_each_type_is_read_to_its_last_value(dtype, largest, spoiled):
    count = 300_000
    assert findings(safetensors("weight", dtype, [count], bytes.fromhex(largest * count))) == []
    (finding,) = findings(safetensors("weight", dtype, [count], bytes.fromhex(largest * (count - 1) + spoiled)))
    assert (finding["code"], finding["where"]) == ("not-finite", "weight")


@pytest.mark.parametrize(
    ("name", "values", "is_found"),
    [
        ("mask", [0, -math.inf], False),
        ("mask", [0, math.nan], True),
        ("observer.min_val", [math.inf, math.inf], False),
        ("norm.running_var", [1, math.inf], True),
        ("table", [0.3, -math.inf], True),
    ],
)
def test_an_infinity_that_is_meant_is_no_finding(name, values, is_found):
    assert bool(findings(safetensors(name, "F32", [2], struct.pack("<2f", *values)))) == is_found


def test_weights_are_read_only_as_far_as_asked():
    data = bytes(4 * 999_999) + struct.pack("<f", math.nan)
    report = Report(jitscope.load(safetensors("weight", "F32", [1_000_000], data)))
    report.scan.advance(1)
    assert 0 < report.scan.done < report.scan.total
    assert report.findings == []
    report.scan.advance(len(data))
    assert (report.scan.is_finished, len(report.findings)) == (True, 1)


@pytest.mark.parametrize(
    ("file", "code", "says"),
    [
        (archive("a, b = torch.symeig(x)", "return a"), "unsupported", "torch.linalg.eigh"),
        (archive("return torch.cholesky(x)"), "unsupported", "torch.linalg.cholesky"),
        (archive("return torch.brand_new(x)"), "unsupported", "aten::brand_new"),
        (archive("return torch.istft(torch.zeros([3, 4, 2]), 4)"), "unsupported", "complex"),
        (FIXTURES / "formats/era_2.3.pt2", "unsupported", "schema 5"),
        (archive("return ops.mine.warp(x)"), "custom-operator", "mine::warp"),
        (archive("return ops.torchvision.nms(x, x, 0.5)"), "custom-operator", "Import torchvision"),
        (
            archive("return x", fields="  a : List[__torch__.torch.classes.mine.Index]\n"),
            "custom-operator",
            "mine.Index",
        ),
        (archive("return torch.add(torch.zeros([2]), torch.zeros([3]))"), "always-fails", "broadcast"),
    ],
)
def test_what_current_pytorch_cannot_load_or_run_alone(file, code, says):
    first = findings(file)[0]
    assert first["code"] == code
    assert says in first["message"] + first["advice"]


def test_code_that_does_not_compile_is_said_to_be_unchecked():
    report = jitscope.check(jitscope.load(archive("return x $ x")))
    assert "Not checked: __torch__.Net.forward does not compile" in str(report)


def test_strict_exits_with_3_on_a_finding(capsys):
    hazard, sound = str(HAZARDS / "fixed-device.call.scripted.pt"), str(HAZARDS / "sound.asks.scripted.pt")
    assert [main(["check", *words]) for words in ([hazard], [hazard, "--strict"], [sound, "--strict"])] == [0, 3, 0]
    assert capsys.readouterr().out.endswith("1 finding.\nNo findings.\n")
    assert main(["check", hazard, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["version"] == 1


def test_the_operators_that_pytorch_has_lost_are_listed():
    torch = pytest.importorskip("torch")
    present = {schema.name for schema in torch._C._jit_get_all_schemas()}
    assert {f"aten::{name}" for name in table.names_in("aten")} - present <= set(REMOVED_LATELY)


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("training-mode") or "sound.rate" in name])
def test_in_pytorch_training_mode_changes_results_or_state(name):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    model = torch.export.load(HAZARDS / name).module() if name.endswith("2") else torch.jit.load(HAZARDS / name)
    x = torch.rand(32, 4) if ".norm." in name or ".dropout." in name or ".functional." in name else torch.rand(32, 3, 4)
    before = [model(x), *[value.clone() for value in model.state_dict().values()]]
    after = [model(x), *model.state_dict().values()]
    assert all(map(torch.equal, before, after)) == name.startswith("sound")


def test_the_source_of_a_module_is_checked_as_it_would_run_in_eval_mode(tmp_path):
    path = tmp_path / "net.py"
    path.write_text(
        "import torch.nn as nn\nimport torch.nn.functional as F\nclass Net(nn.Module):\n"
        "    def __init__(self):\n        super().__init__()\n        self.aux = nn.Linear(4, 4)\n"
        "    def forward(self, x):\n        x = self.aux(x) if self.training else x\n"
        "        return F.dropout(x).cuda()\n"
    )
    found = [(finding["code"], finding["places"][0]["line"]) for finding in findings(path)]
    assert found == [("training-mode", 9), ("fixed-device", 9)]
