"""Asks of a model all that a user would: its summary, and what the page requests as each box is opened and clicked."""

from __future__ import annotations

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import jitscope
from jitscope.formats.guard import expecting_damage
from jitscope.model.model import Model
from jitscope.view.session.session import Session

BEFORE_INPUT = "\n#input "
_MOST_FUNCTIONS = 3
_MOST_GROUPS = 16
_MOST_CLICKS = 3


class InternalError(Exception):
    """The session answered that the fault is its own."""


def ask(session: Session, op: str, **parameters: object) -> Any:
    """The answer, or `None` if the input is refused."""
    reply = json.loads(session.handle(json.dumps({"op": op, **parameters})))
    answer = reply.get("ok")
    failure = reply.get("error") or (answer.get("failure") if isinstance(answer, dict) else None)
    if failure and failure["kind"] == "internal":
        raise InternalError(f"{op} {parameters}\n{failure.get('trace', failure['message'])}")
    return answer


def source(text: str, inputs: list[str]) -> int:
    """Returns how many boxes were drawn."""
    session = Session()
    if not ask(session, "compile", text=text):
        return 0
    model = jitscope.compile(text)
    _summarize(model, inputs, "main" if "main" in model.functions else None)
    return _explore(session, inputs)


def source_and_inputs(data: bytes) -> int:
    text, *inputs = data.decode(errors="replace").split(BEFORE_INPUT)
    return source(text, inputs)


def file(data: bytes, inputs: list[str] | None) -> int:
    with tempfile.TemporaryDirectory() as folder, expecting_damage():
        path, session = Path(folder) / "model.pt", Session()
        path.write_bytes(data)
        if "overview" not in (ask(session, "open", path=str(path), name=path.name) or {}):
            return 0
        _summarize(jitscope.load(path), inputs, None)
        return _explore(session, inputs)


def _summarize(model: Model, inputs: list[str] | None, function: str | None) -> None:
    for given in (inputs, None):
        with suppress(jitscope.Error):
            summary = jitscope.summarize(model, given, function=function)
            json.dumps([summary.to_dict(), str(summary)], allow_nan=False)


def _explore(session: Session, inputs: list[str] | None) -> int:
    names = [entry["name"] for entry in ask(session, "functions") or []]
    names.sort(key=lambda name: not name.endswith("main"))
    views = [{"function": name, "exact": False, "inputs": None} for name in names[:_MOST_FUNCTIONS]]
    views += [{"function": name, "exact": exact, "inputs": inputs} for name in names[:1] for exact in (False, True)]
    return sum(_explore_view(session, view) for view in views)


def _explore_view(session: Session, view: dict[str, object]) -> int:
    drawing = ask(session, "draw", view=view)
    if not drawing or "failure" in drawing:
        return 0
    boxes, groups = [], [""]
    for group in groups:
        for found in ask(session, "groups", view=view, ids=[group]) or []:
            boxes += [box["id"] for box in found["boxes"]]
            groups += [box["id"] for box in found["boxes"] if "holds" in box][: _MOST_GROUPS - len(groups)]
    ask(session, "prepare", view=view)
    ask(session, "index", view=view)
    for module in (ask(session, "costs", view=view) or {"modules": []})["modules"][:_MOST_CLICKS]:
        ask(session, "module", view=view, path=module["path"])
    for box in boxes:
        for tensor in (ask(session, "box", view=view, id=box) or {"tensors": []})["tensors"][:1]:
            ask(session, "tensor", key=tensor["key"])
    for box in ["", *boxes[:: len(boxes) // _MOST_CLICKS + 1]]:
        for step in (ask(session, "locate", view=view, id=box) or [])[:1]:
            for language in ("python", "saved", "ir"):
                if "range" in (place := step.get(language, {})):
                    where = {"source": place["source"]["key"], "line": place["range"]["line"]}
                    ask(session, "boxesAt", view=view, language=language, **where)
    return len(boxes)
