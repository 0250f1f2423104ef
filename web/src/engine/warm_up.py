"""Runs once before Python's memory is saved, so that no later visit pays for imports.

The worker calls `handle` with each request, and `rehearse` while it has none.
"""

import gc
import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import jitscope
from jitscope.view.session.session import Session

_SAMPLE = "/tmp/sample.pt"
_REHEARSALS = 3

# Opening a model needs none of these, so no visit pays for them until it asks.
_ON_FIRST_USE = ("view/protocol/", "view/requests/", "decompiler/", "diff/", "readers/eager/")
_PACKAGE = Path(jitscope.__path__[0])

for file in sorted(_PACKAGE.rglob("*.pyc")):
    place = file.relative_to(_PACKAGE).with_suffix("")
    if not place.as_posix().startswith(_ON_FIRST_USE):
        importlib.import_module(".".join(["jitscope", *place.parts]).removesuffix(".__init__"))


def _open_sample(times: int) -> Iterator[bool]:
    """It pauses after each request, so that a real file never waits for more than one."""
    for _ in range(times):
        ask = Session().handle
        overview = json.loads(ask(json.dumps({"op": "open", "path": _SAMPLE, "name": ""})))["ok"]["overview"]
        view = {"function": overview["entry"], "exact": False, "inputs": None}
        for op in ("draw", "costs", "audit", "index"):
            yield True
            ask(json.dumps({"op": op, "view": view} if op != "audit" else {"op": op}))


def settle() -> None:
    """Fills the caches of schemas and patterns. All that exists then lives for good, and the collector may skip it."""
    list(_open_sample(1))
    gc.collect()
    gc.freeze()


def imported_files() -> str:
    """As JSON. The saved memory holds these modules, so their files need not be saved with it."""
    return json.dumps([getattr(module, "__file__", None) for module in sys.modules.values()])


def handle(request: str) -> str:
    """Nearly all that a request allocates is part of its result, so collecting meanwhile would find nothing."""
    gc.disable()
    try:
        return _session.handle(request)
    finally:
        gc.enable()


def rehearse() -> bool:
    return next(_steps, False)


_steps = _open_sample(_REHEARSALS)
_session = Session()
# What survives a request lives until the next file is opened, so collections between requests can be rare.
gc.set_threshold(500_000)
