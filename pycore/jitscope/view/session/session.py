"""The one object that the page talks to. It holds the open model, and hands each request to `view/requests/`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.view.inspector.places import failure_json
from jitscope.view.requests import find_handler

if TYPE_CHECKING:
    from jitscope.view.protocol.session import Failure
    from jitscope.view.session.opened import OpenModel

_MOST_TRACE_FRAMES: Final = 12


class Session:
    def __init__(self) -> None:
        self._opened: OpenModel | None = None
        self.text: str | None = None
        """What the open model was compiled from, if it is no file."""

    @property
    def opened(self) -> OpenModel:
        if self._opened is None:
            raise Error("no file is open")
        return self._opened

    def open(self, opened: OpenModel, text: str | None = None) -> None:
        self._opened, self.text = opened, text

    def close(self) -> None:
        self._opened = self.text = None

    def handle(self, request: str) -> str:
        """Answers `{"op": …}` with `{"ok": …}` or `{"error": …}`. It never raises, so the page never hangs."""
        failure: Failure
        try:
            params = json.loads(request)
            answer = find_handler(params.pop("op"))(self, **params)
            return json.dumps({"ok": answer}, separators=(",", ":"), allow_nan=False)
        except Error as error:
            failure = failure_json(error)
        except MemoryError:
            failure = {"kind": "input", "message": "The browser has too little memory for this."}
        except Exception as error:
            failure = _internal_failure(error)
        return json.dumps({"error": failure})


def _internal_failure(error: Exception) -> Failure:
    from traceback import format_exception

    return {
        "kind": "internal",
        "message": f"jitscope met a fault of its own ({type(error).__name__}). Other files should still open.",
        "trace": "".join(format_exception(error, limit=-_MOST_TRACE_FRAMES)),
    }
