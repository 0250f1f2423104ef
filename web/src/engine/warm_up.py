"""The Python side of the worker. It calls `handle` with each request, and `rehearse` while it has had none."""

import gc
import importlib.util
import json
import site
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

_SAMPLE = "/tmp/sample.pt"
_USUAL = ("costs", "signature", "audit", "index")
_REHEARSALS = 3
"""After a snapshot. The browser optimizes only WebAssembly that has run often, and a restored Python has run none."""
_INSTALLED = Path(site.getsitepackages()[0])


class PartFinder:
    """The last resort of `import`: it fetches the archive that holds a module, and unpacks it beside the wheel's."""

    parts: dict[str, str] = json.loads(Path("/tmp/parts.json").read_text())
    fetch: Callable[[str], str]
    """Set by the worker once Python runs, as a snapshot can hold nothing of JavaScript. It gives the archive's path."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.parts:
            return None
        stem = _INSTALLED.joinpath(*name.split("."))
        places = [stem / "__init__.pyc", stem.with_suffix(".pyc")]
        if not any(place.exists() for place in places):
            path = self.fetch(self.parts[name])
            with zipfile.ZipFile(path) as archive:
                archive.extractall(_INSTALLED)
            Path(path).unlink()
        return importlib.util.spec_from_file_location(name, next(filter(Path.exists, places)))


def _open_sample(*later: str) -> Iterator[bool]:
    """It pauses after each request, so that a real file never waits for more than one."""
    ask = Session().handle
    overview = json.loads(ask(json.dumps({"op": "open", "path": _SAMPLE, "name": ""})))["ok"]["overview"]
    view = {"function": overview["entry"], "exact": False, "inputs": None}
    for op in ("draw", *later):
        yield True
        ask(json.dumps({"op": op, "view": view} if op != "audit" else {"op": op}))


def settle() -> None:
    """Imports what most visits use, and fills its caches. All that lives for good, so the collector may skip it."""
    global _steps
    list(_open_sample(*_USUAL))
    _steps = (step for _ in range(_REHEARSALS) for step in _open_sample(*_USUAL))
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


# What survives a request lives until the next file is opened, so collections between requests can be rare.
gc.set_threshold(500_000)
finder = PartFinder()
sys.meta_path.append(finder)

from jitscope.view.session.session import Session  # noqa: E402

_steps = _open_sample()
_session = Session()
