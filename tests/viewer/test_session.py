"""The session's answers, as the page gets them."""

import base64
import json
from pathlib import Path

import pytest
from jitscope.view.session import search
from jitscope.view.session.session import Session

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "web/src/examples"
FIXTURES = ROOT / "tests/fixtures/viewer"


class Client:
    def __init__(self, path=None, *, exact=False, inputs=None):
        self.session = Session()
        if path is not None:
            entry = self.ask("open", path=str(path), name=path.name)["overview"]["entry"]
            self.view = {"function": entry, "exact": exact, "inputs": inputs}

    def reply(self, op, **params):
        return json.loads(self.session.handle(json.dumps({"op": op, **params})))

    def ask(self, op, **params):
        reply = self.reply(op, **params)
        assert "ok" in reply, reply
        return reply["ok"]

    def about(self, op, **params):
        return self.ask(op, view=self.view, **params)


def line_of(place):
    return place["source"]["text"].split("\n")[place["range"]["line"] - place["source"]["firstLine"]]


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"op": "nothing"}', '{"op": "open"}'])
def test_a_malformed_request_is_answered(text):
    assert json.loads(Session().handle(text))["error"]["message"]


def test_a_fault_of_ours_is_reported_and_the_session_goes_on(monkeypatch):
    client = Client(EXAMPLES / "cnn.pt")
    monkeypatch.setattr(search, "index", lambda view: 1 / 0)
    failure = client.reply("index", view=client.view)["error"]
    assert failure["kind"] == "internal"
    assert "ZeroDivisionError" in failure["trace"]
    assert client.about("draw")["signature"] == "forward(self, image: Tensor) -> Tensor"


def test_preparing_ends_and_changes_no_answer():
    text = "def f(x):\n" + "    x = x.relu()\n" * 700 + "    return x\n"
    plain, prepared = Client(), Client()
    for client in (plain, prepared):
        client.view = {"function": client.ask("compile", text=text)["entry"], "exact": False, "inputs": None}
    assert [prepared.about("prepare") for _ in range(4)] == [True, True, True, False]
    assert prepared.about("index") == plain.about("index")


def test_a_text_that_fails_leaves_the_last_one_open():
    client = Client()
    entry = client.ask("compile", text="def g(x):\n    return x\ndef f(x):\n    return g(x) + 1\n")["entry"]
    failure = client.reply("compile", text="def f(x):\n    return oops\n")["error"]
    assert failure["place"]["range"] == {"line": 2, "column": 11, "endLine": 2, "endColumn": 15}
    assert client.ask("signatures", names=[entry]) == ["f(x: Tensor) -> Tensor"]


def test_the_first_picture_reads_no_debug_records_or_tensor_data(monkeypatch):
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.formats.torch.debug import DebugRecords

    monkeypatch.setattr(DebugRecords, "__init__", None)
    monkeypatch.setattr(Tensor, "flat", None)
    assert Client(EXAMPLES / "transformer.pt", inputs=["int64[1,16]"]).about("draw")["result"] == "float32[1,16,100]"


def test_a_bad_input_is_pinned_to_its_field_and_the_picture_stays():
    drawing = Client(EXAMPLES / "decoder.pt", inputs=["int64[1]", "", "many"]).about("draw")
    assert drawing["rejection"]["parameter"] == 2
    assert [parameter["text"] for parameter in drawing["parameters"]] == ["int64[1]", "", "many"]
    assert any(box["role"] == "loop" for box in drawing["graph"]["groups"][0]["boxes"])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "path",
    [EXAMPLES / "decoder.pt", EXAMPLES / "cnn.pt", FIXTURES / "marked.pt", FIXTURES.parent / "formats/control.pt2"],
)
def test_every_box_has_details_and_its_lines_lead_back_to_it(path, exact):
    client = Client(path, exact=exact)
    ids = {entry["box"] for entry in client.about("index") if "box" in entry}
    assert ids
    for id_ in sorted(ids)[:60]:
        for tensor in client.about("box", id=id_)["tensors"]:
            assert ["Type", tensor["dtype"]] in client.ask("tensor", key=tensor["key"])["facts"]
        step = client.about("locate", id=id_)[0]
        if "range" in step["ir"]:
            line = {"language": "ir", "source": step["ir"]["source"]["key"], "line": step["ir"]["range"]["line"]}
            assert any(f"{id_}/".startswith(f"{found}/") for found in client.about("boxesAt", **line))


@pytest.mark.parametrize("exact", [False, True])
def test_the_call_chain_reaches_the_users_line(exact):
    client = Client(EXAMPLES / "cnn.pt", exact=exact)
    entries = client.about("index")
    box = next(e["box"] for e in entries if e.get("kind") == "aten::conv2d" and e["path"] == "block2.conv2")
    steps = client.about("locate", id=box)
    assert [step["isLibrary"] for step in steps] == [True, True, False, False]
    assert "torch.conv2d(" in line_of(steps[0]["saved"])
    assert "aten::conv2d(" in line_of(steps[0]["ir"])
    assert line_of(steps[2]["python"]).strip() == "y = self.norm2(self.conv2(y))"
    assert line_of(steps[3]["python"]).strip() == "x = self.block2(self.reduce(x))"


def test_a_trace_gives_the_recorded_stack():
    client = Client(FIXTURES / "marked.pt")
    box = next(entry["box"] for entry in client.about("index") if entry.get("kind") == "aten::tanh")
    files = [step["file"].rpartition("/")[2] for step in client.about("locate", id=box)]
    assert files == ["activation.py", "container.py", "viewer.py"]


def test_a_tensor_is_found_again_after_a_restart():
    client = Client(FIXTURES / "marked.pt")
    box = next(entry["box"] for entry in client.about("index") if entry["detail"] == "constant 2")
    key = client.about("box", id=box)["tensors"][0]["key"]
    table = Client(FIXTURES / "marked.pt").ask("values", key=key, row=0, column=0, rows=9, columns=9)
    assert [row["values"] for row in table["rows"]] == [["2"], ["4"]]


def test_a_download_comes_in_chunks(monkeypatch):
    monkeypatch.setattr("jitscope.view.session.opened._CHUNK_BYTES", 5)
    client = Client(FIXTURES / "marked.pt")
    data, position = b"", 0
    while position is not None:
        chunk = client.ask("extraFile", name="labels.txt", position=position)
        data, position = data + base64.b64decode(chunk["data"]), chunk["next"]
    assert data == b"cat\ndog\n<img src=x onerror=alert(1)>"


def test_dotted_names_of_a_checkpoint_become_a_tree():
    rows = Client(FIXTURES / "checkpoint.pt").ask("contents")["rows"]
    assert [(row["depth"], row["name"], row["bytes"]) for row in rows[2:]] == [
        (0, "model", 424),
        (1, "encoder", 264),
        (2, "layers", 264),
        (3, "0", 264),
        (4, "weight", 24),
        (4, "bias", 240),
        (1, "head", 160),
        (2, "weight", 160),
    ]
