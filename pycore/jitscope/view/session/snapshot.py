"""Works out a model's answers ahead of time, so that the viewer needs neither Python nor the file.

The format is `Snapshot` of `view/protocol/snapshot.py`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.model.inputs import bind_inputs
from jitscope.model.lookup import AmbiguousNameError, find_function
from jitscope.view.inspector import details, signature, statistics
from jitscope.view.session import search
from jitscope.view.session.opened import OpenModel

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.view.protocol.session import (
        CallStep,
        FunctionEntry,
        Language,
        SourceText,
        TensorDetails,
    )
    from jitscope.view.protocol.signature import SignatureDetails
    from jitscope.view.protocol.snapshot import Snapshot, StoredStep, StoredView
    from jitscope.view.session.drawing import View

FORMAT: Final = "jitscope-graph"
VERSION: Final = 1
_VALUES_READ: Final = 16_000_000
"""For the statistics of all tensors together. The largest tensors are sampled to stay near it."""
_SMALLEST_SAMPLE: Final = 1024
_MOST_METHODS: Final = 16
_LANGUAGES: Final[tuple[Language, ...]] = ("python", "saved", "ir")


def snapshot(
    model: Model, *, name: str, method: str | None = None, inputs: Sequence[str] = (), include_source: bool = False
) -> Snapshot:
    """Holds `method` alone if one is named, and otherwise the model's own methods. `inputs` are for the first."""
    opened = OpenModel(model, name)
    overview, contents = opened.overview(), None
    views: list[StoredView] = []
    sources: dict[str, SourceText] | None = {} if include_source else None
    if opened.entry is None and method is None:
        contents = opened.contents().as_json()
        rows = [row["tensor"] for row in contents["rows"] if "tensor" in row]
    else:
        chosen = _own_methods(opened) if method is None else [_named(opened, method)]
        for position, (function, entry) in enumerate(chosen):
            view = _view(opened, function, list(inputs) if position == 0 else [], is_main=position == 0)
            if view.error is None or include_source:
                views.append(_store_view(view, entry, sources))
                if view.error is None:
                    views[-1]["signature"] = _signature(opened, function, has_source=include_source)
        overview["entry"] = views[0]["entry"]["name"]
        described = [each for view in views for each in [*view["boxes"].values(), *view["modules"].values()]]
        rows = [row for each in described for row in each["tensors"]]
    stored: Snapshot = {
        "format": FORMAT,
        "version": VERSION,
        "overview": overview,
        "views": views,
        "file": opened.file(),
        "audit": opened.audit(),
        "tensors": _statistics(opened, [row["key"] for row in rows]),
    }
    if contents is not None:
        stored["contents"] = contents
    if sources is not None:
        stored["sources"] = sources
    return stored


def _own_methods(opened: OpenModel) -> list[tuple[str, FunctionEntry]]:
    entries = opened.functions()
    main = [entry for entry in entries if opened.entry and entry["name"] == opened.entry.qualified_name]
    section = "model" if opened.model.root is not None else "function"
    others = [entry for entry in entries if entry["section"] == section and entry not in main]
    return [(entry["name"], entry) for entry in main + others[:_MOST_METHODS]]


def _named(opened: OpenModel, name: str) -> tuple[str, FunctionEntry]:
    """A name that finds the function and its `self`, with the function's row in the viewer's list."""
    model = opened.model
    entries = {entry["name"]: entry for entry in opened.functions()}
    try:
        function, module = find_function(model, name)
    except AmbiguousNameError as error:
        # Documentation that names a method by an ambiguous ending must keep building.
        matches = {function.qualified_name for function in error.matches}
        first = next(each for each in entries if each in matches)
        model.warnings.append(f"'{name}' is the end of {len(matches)} names. The first is drawn: {first}")
        return first, entries[first]
    entry = entries[function.qualified_name]
    if module is None or module is find_function(model, function).module:
        return function.qualified_name, entry
    return name, {**entry, "module": module.path}


def _view(opened: OpenModel, name: str, inputs: list[str], *, is_main: bool) -> View:
    """A build of documentation must fail rather than publish a picture of an error."""
    if inputs:
        bind_inputs(find_function(opened.model, name).function, inputs)
    view = opened.view({"function": name, "exact": False, "inputs": inputs or None})
    if view.error is None and view.lacks_inputs():
        view = opened.view({**view.key, "sizes": {}})
    if is_main and view.error is not None:
        raise view.error
    if inputs and view.evaluation is not None and view.evaluation.failure is not None:
        raise Error(str(view.evaluation.failure))
    return view


def _store_view(view: View, entry: FunctionEntry, sources: dict[str, SourceText] | None) -> StoredView:
    boxes = list(view.picture.walk())
    stored: StoredView = {
        "entry": entry,
        "drawing": view.drawing(whole=True),
        "costs": view.costs(),
        "index": search.index(view),
        "boxes": {box.id: details.of_box(view, box) for box in boxes},
        "modules": {path: details.of_module(view, path) for path in view.modules},
    }
    if sources is not None:
        stored["places"] = {box.id: _store_steps(view.places.locate(box), sources) for box in [view.box(""), *boxes]}
    elif view.evaluation is not None and view.evaluation.failure is not None:
        # The full message quotes the source line and its path.
        stored["drawing"]["rejection"] = {"message": view.evaluation.failure.message}
    return stored


def _signature(opened: OpenModel, function: str, *, has_source: bool) -> SignatureDetails:
    """Its reasons name the files of the source."""
    found = signature.describe(opened.inferred(function), {}, opened.name)
    return found if has_source else {**found, "because": [], "gaveUp": found["gaveUp"].partition("\n")[0]}


def _store_steps(steps: list[CallStep], sources: dict[str, SourceText]) -> list[StoredStep]:
    """Moves each text into `sources`, where it is stored once."""
    stored: list[StoredStep] = []
    for step in steps:
        kept: StoredStep = {
            "function": step["function"],
            "file": step["file"],
            "line": step["line"],
            "code": step["code"],
            "isLibrary": step["isLibrary"],
        }
        for language in _LANGUAGES:
            if (place := step.get(language)) is not None:
                key = place["source"]["key"]
                sources[key] = place["source"]
                kept[language] = {"source": key, "range": place["range"]} if "range" in place else {"source": key}
        stored.append(kept)
    return stored


def _statistics(opened: OpenModel, keys: list[str]) -> dict[str, TensorDetails]:
    found: dict[str, TensorDetails] = {}
    tensors = {}
    for key in dict.fromkeys(keys):
        try:
            tensors[key] = opened.tensor(key)
        except Error as error:
            found[key] = {"facts": [], "note": str(error)}
    room = _VALUES_READ
    for position, (key, tensor) in enumerate(sorted(tensors.items(), key=lambda pair: pair[1].numel)):
        share = max(_SMALLEST_SAMPLE, room // (len(tensors) - position))
        room -= min(share, tensor.numel)
        try:
            found[key] = statistics.describe(tensor, share)
        except Error as error:
            found[key] = {"facts": [], "note": str(error)}
    return found
