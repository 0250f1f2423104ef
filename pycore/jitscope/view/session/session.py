"""The one object that the page talks to. Its requests and answers are typed in web/src/protocol/session.ts."""

from __future__ import annotations

import json
import os
from typing import Any, Final

from jitscope.diagnostics import Error
from jitscope.view.inspector import details, places, statistics
from jitscope.view.session import search
from jitscope.view.session.drawing import Json
from jitscope.view.session.opened import OpenModel

_MOST_TRACE_FRAMES: Final = 12


class Session:
    def __init__(self) -> None:
        self._opened: OpenModel | None = None
        self._text: str | None = None
        """What `_opened` was compiled from, if it is no file."""

    def handle(self, request: str) -> str:
        """Answers `{"op": …}` with `{"ok": …}` or `{"error": …}`. It never raises, so the page never hangs."""
        try:
            return json.dumps({"ok": self._answer(json.loads(request))}, separators=(",", ":"), allow_nan=False)
        except Error as error:
            failure = places.failure_json(error)
        except MemoryError:
            failure = {"kind": "input", "message": "The browser has too little memory for this."}
        except Exception as error:
            failure = _internal_failure(error)
        return json.dumps({"error": failure})

    def _answer(self, request: Json) -> Any:
        if request["op"] == "open":
            return self._open(request["path"], request["name"], request.get("member"))
        if request["op"] == "compile":
            return self._compile(request["text"])
        if self._opened is None:
            raise Error("no file is open")
        return answer(self._opened, request)

    def _open(self, path: str, name: str, member: str | None) -> Json:
        from jitscope.readers.open import SeveralModelsError, load

        self._opened = self._text = None
        try:
            model = load(path, member=member)
        except SeveralModelsError as several:
            return {"members": several.members}
        self._opened = OpenModel(model, f"{name}: {member}" if member else name, os.path.getsize(path))
        return {"overview": self._opened.overview()}

    def _compile(self, text: str) -> Json:
        from jitscope.readers.source import compile_source

        if self._opened is None or text != self._text:
            model = compile_source(text, "source")
            for function in model.functions.values():
                _ = function.graph
            if not model.functions:
                raise Error("there is no function here yet. Start one with def")
            self._opened, self._text = OpenModel(model, "Source"), text
        return self._opened.overview()


def answer(opened: OpenModel, request: Json) -> Any:
    """Answers any request that leaves the same model open."""
    if "view" in request:
        return _answer_about_view(opened, request)
    match request["op"]:
        case "file":
            return opened.file()
        case "audit":
            return opened.audit()
        case "extraFile":
            return opened.extra_file(request["name"], request["position"])
        case "contents":
            return opened.contents().as_json()
        case "functions":
            return opened.functions()
        case "signatures":
            return [opened.signature(name) for name in request["names"]]
        case "tensor":
            return statistics.describe(
                opened.tensor(request["key"]), None if request.get("whole") else statistics.QUICK
            )
        case "values":
            window = [request[name] for name in ("row", "column", "rows", "columns")]
            return statistics.values(opened.tensor(request["key"]), *window)
        case "npy":
            return opened.npy(request["key"], request["position"])
    raise ValueError(f"there is no request named {request['op']!r}")


def _answer_about_view(opened: OpenModel, request: Json) -> Any:
    view = opened.view(request["view"])
    match request["op"]:
        case "draw":
            return view.drawing()
        case "groups":
            return view.picture.groups(request["ids"])
        case "costs":
            return view.costs()
        case "prepare":
            return view.picture.prepare_more()
        case "index":
            return search.index(view)
        case "box":
            return details.of_box(view, view.box(request["id"]))
        case "module":
            return details.of_module(view, request["path"])
        case "locate":
            return view.places.locate(view.box(request["id"]))
        case "boxesAt":
            return view.places.boxes_at(request["language"], request["source"], request["line"])
    raise ValueError(f"there is no request named {request['op']!r}")


def _internal_failure(error: Exception) -> Json:
    from traceback import format_exception

    return {
        "kind": "internal",
        "message": f"jitscope met a fault of its own ({type(error).__name__}). Other files should still open.",
        "trace": "".join(format_exception(error, limit=-_MOST_TRACE_FRAMES)),
    }
