"""Python and the page agree on the protocol, and what Python really sends fits it."""

import base64
import gzip
import json
import re
import shutil
import subprocess
import sys
import types
import typing
from pathlib import Path

import jitscope
import pytest
import write_protocol
from jitscope.view.protocol import graph, session
from jitscope.view.protocol.snapshot import Snapshot
from jitscope.view.requests import REQUESTS, find_handler
from jitscope.view.session.session import Session
from jitscope.view.session.snapshot import snapshot

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "web/src/examples"
FIXTURES = ROOT / "tests/fixtures"
MODELS = [
    EXAMPLES / "decoder.pt",
    FIXTURES / "viewer/marked.pt",
    FIXTURES / "viewer/checkpoint.pt",
    FIXTURES / "formats/control.pt2",
]


def test_the_pages_types_are_those_of_python():
    assert write_protocol.written() == write_protocol.generate(), "run python scripts/write_protocol.py"


def test_each_request_has_one_handler():
    ops = [op for each in REQUESTS.values() for op in each]
    assert len({find_handler(op) for op in ops}) == len(ops)


def test_a_session_imports_no_types_and_no_feature_before_it_is_asked():
    program = f"""
import json, sys
from jitscope.view.session.session import Session
ask = lambda handle=Session().handle, **request: json.loads(handle(json.dumps(request)))["ok"]
entry = ask(op="open", path={str(MODELS[0])!r}, name="")["overview"]["entry"]
ask(op="draw", view=dict(function=entry, exact=False, inputs=None))
print(*sorted(name for name in sys.modules if name.startswith(("jitscope.view.protocol", "jitscope.view.requests."))))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["jitscope.view.requests.files", "jitscope.view.requests.views"]


@pytest.fixture
def generate_with(tmp_path):
    """Generates from a copy of the package in which one text is replaced, or one file added."""
    package = tmp_path / "pycore/jitscope"
    shutil.copytree(ROOT / "pycore/jitscope", package, ignore=shutil.ignore_patterns("_web", "__pycache__"))

    def generate(file, old, new):
        path = package / file
        path.write_text(path.read_text("utf-8").replace(old, new, 1) if old else new, "utf-8")
        return write_protocol.generate(tmp_path)

    return generate


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("protocol/graph", "badge:", "mark:", "  mark?: string;"),
        ("protocol/graph", "holds: NotRequired[int]", "holds: int", "  holds: number;"),
        ("protocol/graph", "after: NotRequired[list[int]]", "after: list[int | None]", "after: (number | null)[];"),
        ("protocol/session", "tuple[str, str]", "tuple[str, ...]", "type Fact = string[];"),
        ("protocol/session", '"saved", "ir"]', '"saved"]', 'type Language = "python" | "saved";'),
        ("protocol/snapshot", "dict[str, Details]", "dict[str, Audit]", "modules: Record<string, Audit>;"),
        ("requests/tensors", "whole: bool = False", "whole: bool", "{ key: string; whole: boolean }"),
        ("requests/tensors", "-> Chunk", "-> list[Chunk]", "answer: Chunk[] }"),
    ],
)
def test_a_change_in_python_reaches_the_page(generate_with, file, old, new, expected):
    path = f"{file.removeprefix('protocol/')}.ts"
    assert expected not in write_protocol.written()[path]
    assert expected in generate_with(f"view/{file}.py", old, new)[path]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("protocol/graph", "title: str", "title: Any", "`Any` is not a TypedDict"),
        ("protocol/graph", "list[Box]", "set[Box]", "not a type that JSON can hold"),
        ("protocol/graph", "Row(TypedDict)", "Row(TypedDict, total=False)", "NotRequired on each"),
        ("requests/tensors", "answer_npy", "answer_array", "differ in answer_array, answer_npy"),
        ("requests/tensors", "*, key", "key", "keyword-only"),
        ("requests/extra", "", "def answer_more(session) -> int: ...", "differ in answer_more"),
    ],
)
def test_what_the_page_could_not_rely_on_is_refused(generate_with, file, old, new, message):
    with pytest.raises(write_protocol.ProtocolError, match=message):
        generate_with(f"view/{file}.py", old, new)


def test_a_type_from_another_layer_is_declared_where_it_is_used(generate_with):
    generate_with("report.py", "", "class Line(TypedDict):\n    text: str")
    text = "from jitscope.report import Line\nclass Report(TypedDict):\n    lines: list[Line]"
    assert (
        "export interface Line {\n  text: string;\n}" in generate_with("view/protocol/extra.py", "", text)["extra.ts"]
    )


def fits(value, type_):
    """Whether parsed JSON has a type. mypy cannot tell where a value has passed through `Any`."""
    origin, args = typing.get_origin(type_), typing.get_args(type_)
    if typing.is_typeddict(type_):
        fields = typing.get_type_hints(type_)
        has_keys = isinstance(value, dict) and type_.__required_keys__ <= value.keys() <= fields.keys()
        return has_keys and all(fits(item, fields[key]) for key, item in value.items())
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, each) for each in args)
    if origin is typing.Literal:
        return value in args
    if origin is list:
        return isinstance(value, list) and all(fits(item, args[0]) for item in value)
    if origin is tuple:
        return isinstance(value, list) and len(value) == len(args) and all(map(fits, value, args))
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, args[1]) for item in value.values())
    return type(value) in ((int, float) if type_ is float else (type_,))


@pytest.mark.parametrize("row", [{"name": "a"}, {"name": "a", "text": 1}, {"name": "a", "text": "", "more": ""}])
def test_a_missing_mistyped_or_extra_field_does_not_fit(row):
    assert fits([{"name": "a", "text": ""}], list[graph.Row])
    assert not fits([row], list[graph.Row])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_live_answers_fit_their_types(path, exact):
    handle = Session().handle

    def ask(op, **params):
        answer = json.loads(handle(json.dumps({"op": op, **params})))["ok"]
        assert fits(answer, eval(find_handler(op).__annotations__["return"], vars(graph) | vars(session))), op
        return answer

    entry = ask("open", path=str(path), name=path.name)["overview"]["entry"]
    for op in ("file", "audit", "functions"):
        ask(op)
    if entry is None:
        tensors = [row["tensor"] for row in ask("contents")["rows"] if "tensor" in row]
    else:
        view, tensors = {"function": entry, "exact": exact, "inputs": None}, []
        ask("groups", view=view, ids=ask("draw", view=view)["graph"]["open"])
        for module in ask("costs", view=view)["modules"]:
            tensors += ask("module", view=view, path=module["path"])["tensors"]
        for box in [each["box"] for each in ask("index", view=view) if "box" in each][:60]:
            ask("box", view=view, id=box)
            ask("locate", view=view, id=box)
    for tensor in tensors[:3]:
        ask("tensor", key=tensor["key"])
        ask("values", key=tensor["key"], row=0, column=0, rows=2, columns=2)
        ask("npy", key=tensor["key"], position=0)


def test_a_failure_fits_its_type():
    failure = json.loads(Session().handle(json.dumps({"op": "compile", "text": "def f(x):\n    return y\n"})))["error"]
    assert "place" in failure
    assert fits(failure, session.Failure)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_a_snapshot_fits_its_type(path):
    assert fits(json.loads(json.dumps(snapshot(jitscope.load(path), name="model", include_source=True))), Snapshot)


def test_a_released_snapshot_still_fits():
    page = (FIXTURES / "exports/version-1.html").read_text("utf-8")
    packed = re.search(r'data-name="graph.json"[^>]*>([^<]*)', page)[1]
    assert fits(json.loads(gzip.decompress(base64.b64decode(packed))), Snapshot)
