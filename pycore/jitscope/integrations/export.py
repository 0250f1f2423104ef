"""Turns a model into each of the formats that `jitscope export` writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error, did_you_mean
from jitscope.integrations.block import block_of
from jitscope.integrations.browser import Look, take_picture
from jitscope.integrations.dot import to_dot
from jitscope.integrations.pages import graph_page
from jitscope.model.model import Model
from jitscope.view.session.snapshot import snapshot

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import GraphDocument
    from jitscope.view.protocol.snapshot import Snapshot, StoredView

SUFFIXES = (".html", ".json", ".svg", ".png", ".dot")


def export(
    model: Model,
    suffix: str,
    *,
    name: str,
    function: str | None = None,
    module: str | None = None,
    inputs: Sequence[str] = (),
    depth: float | None = None,
    include_source: bool = False,
    look: Look | None = None,
) -> bytes:
    """Raises `Error` rather than write a graph that is not the one asked for.

    A picture holds `module` alone. A page holds the whole model, and opens on `module`.
    """
    is_page = suffix in (".html", ".json")
    if look and suffix not in (".svg", ".png"):
        raise Error(f"only .svg and .png have a {next(iter(look))}")
    stored = prepare(
        model, name=name, function=function, module=module, inputs=inputs, depth=depth, include_source=include_source
    )
    if not is_page and not stored["views"]:
        raise _no_graph(model)
    if not is_page and module:
        stored["views"][0]["drawing"]["graph"] = block_of(stored["views"][0], stored.pop("module"))
    if suffix == ".dot":
        return to_dot(stored["views"][0]["drawing"]["graph"]).encode()
    if suffix == ".json":
        return _json_of(stored)
    return page_of(stored) if is_page else take_picture(page_of(stored).decode(), suffix, look or {})


def prepare(
    model: Model,
    *,
    name: str,
    function: str | None = None,
    module: str | None = None,
    inputs: Sequence[str] = (),
    depth: float | None = None,
    include_source: bool = False,
) -> Snapshot:
    stored = snapshot(model, name=name, method=function, inputs=inputs, include_source=include_source)
    if not stored["views"]:
        if module or inputs:
            raise _no_graph(model)
        return stored
    view, outermost = stored["views"][0], ""
    if module:
        _check_module(view, module)
        stored["module"], box = module, view["modules"][module]["box"]
        outermost = box["id"] if box["isOwn"] else box["id"].rpartition("/")[0]
    if depth is not None:
        view["drawing"]["graph"]["open"] = _groups_within(view["drawing"]["graph"], outermost, depth)
    return stored


def page_of(stored: Snapshot) -> bytes:
    return graph_page(_json_of(stored), title=stored["overview"]["name"]).encode(errors="replace")


def _json_of(stored: Snapshot) -> bytes:
    return json.dumps(stored, separators=(",", ":"), allow_nan=False).encode()


def _no_graph(model: Model) -> Error:
    return Error(f"this file ({model.format}) holds no graph. Only its contents export, as .html or .json.")


def _check_module(view: StoredView, module: str) -> None:
    drawn = [path for path, details in view["modules"].items() if "box" in details]
    if module not in drawn:
        raise Error(f"this method runs no module '{module}'{did_you_mean(module, drawn)}")


def _groups_within(document: GraphDocument, outermost: str, depth: float) -> list[str]:
    boxes = {group["id"]: group["boxes"] for group in document["groups"]}
    levels = [[outermost] if outermost in boxes else []]
    while len(levels) <= depth and levels[-1]:
        levels.append([box["id"] for outer in levels[-1] for box in boxes[outer] if box["id"] in boxes])
    return [group for level in levels[1:] for group in level]
