"""The page's requests: links between boxes and lines, and the download."""

import base64
import io
import json
import zipfile
from pathlib import Path

import jitscope
import pytest
from jitscope.view.session import decompilation
from jitscope.view.session.opened import OpenModel
from jitscope.view.session.session import Session

FIXTURES = Path(__file__).parents[1] / "fixtures"


def opened(name):
    session, model = Session(), jitscope.load(FIXTURES / name)
    session.open(OpenModel(model, name))

    def ask(op, **params):
        return json.loads(session.handle(json.dumps({"op": op, **params})))["ok"]

    view = {"function": model.entry.qualified_name, "exact": False, "inputs": None}
    return ask, view, session.opened.view(view).picture


@pytest.mark.parametrize("name", ["analysis/net.pt", "analysis/net_traced.pt"])
def test_a_line_of_a_shared_class_leads_to_each_module(name):
    ask, view, picture = opened(name)
    lines = ask("pytorch")["text"].split("\n")
    sums = [box.id for box in picture.walk() if box.kind == "aten::add_" and box.path in ("blocks.0", "blocks.1")]
    (number,) = {ask("pytorchLine", view=view, id=id_) for id_ in sums}
    assert "+=" in lines[number - 1]
    constructed = next(at for at, line in enumerate(lines, 1) if "self.conv = " in line)
    assert [picture.find(id_).path for id_ in ask("pytorchBoxes", view=view, line=constructed)] == [
        "blocks.0.conv",
        "blocks.1.conv",
    ]
    assert (len(sums), ask("pytorchBoxes", view=view, line=number)) == (2, sums)


@pytest.mark.parametrize("name", ["picture/transformer.pt2", "picture/transformer_traced.pt", "picture/flow.pt"])
def test_every_box_has_a_line_that_leads_back_to_it_or_around_it(name):
    ask, view, picture = opened(name)
    boxes = [box.id for box in picture.walk() if box.kind.startswith("aten::")]
    lines = {id_: ask("pytorchLine", view=view, id=id_) for id_ in boxes}
    found = {line: ask("pytorchBoxes", view=view, line=line) for line in set(lines.values())}
    assert len(found) > 3
    assert [id_ for id_ in boxes if not any(f"{id_}/".startswith(f"{other}/") for other in found[lines[id_]])] == []


def test_the_download_holds_what_the_command_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(decompilation, "_CHUNK_BYTES", 500)
    ask, _, _ = opened("analysis/net.pt")
    chunks = [ask("pytorchZip", position=0)]
    while (position := chunks[-1]["next"]) is not None:
        chunks.append(ask("pytorchZip", position=position))
    assert ask("pytorchZip", position=chunks[1]["next"]) == chunks[2]
    jitscope.decompile(jitscope.load(FIXTURES / "analysis/net.pt"), tmp_path)
    with zipfile.ZipFile(io.BytesIO(b"".join(base64.b64decode(chunk["data"]) for chunk in chunks))) as zipped:
        assert {name: zipped.read(name) for name in zipped.namelist()} == {
            p.name: p.read_bytes() for p in tmp_path.iterdir()
        }
