"""Turns a model into each of the formats that `jitscope export` writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error, did_you_mean
from jitscope.integrations.browser import take_picture
from jitscope.integrations.dot import to_dot
from jitscope.integrations.pages import graph_page
from jitscope.model.model import Model
from jitscope.view.session.snapshot import snapshot

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import GraphDocument
    from jitscope.view.protocol.snapshot import StoredView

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
) -> bytes:
    """Raises `Error` rather than write a graph that is not the one asked for. `module` is only checked to be in it."""
    stored = snapshot(model, name=name, method=function, inputs=inputs, include_source=include_source)
    view = next(iter(stored["views"]), None)
    if view is not None:
        _check_module(view, module)
        if depth is not None:
            view["drawing"]["graph"]["open"] = _groups_within(view["drawing"]["graph"], depth)
    elif suffix not in (".html", ".json") or module or inputs:
        raise Error(f"this file ({model.format}) holds no graph. Only its contents export, as .html or .json.")

    if view is not None and suffix == ".dot":
        return to_dot(view["drawing"]["graph"]).encode()
    data = json.dumps(stored, separators=(",", ":"), allow_nan=False).encode()
    if suffix == ".json":
        return data
    page = graph_page(data, title=name)
    return page.encode(errors="replace") if suffix == ".html" else take_picture(page, suffix)


def _check_module(view: StoredView, module: str | None) -> None:
    drawn = [path for path, details in view["modules"].items() if "box" in details]
    if module and module not in drawn:
        raise Error(f"this method runs no module '{module}'{did_you_mean(module, drawn)}")


def _groups_within(document: GraphDocument, depth: float) -> list[str]:
    boxes = {group["id"]: group["boxes"] for group in document["groups"]}
    levels = [[""]]
    while len(levels) <= depth and levels[-1]:
        levels.append([box["id"] for outer in levels[-1] for box in boxes[outer] if box["id"] in boxes])
    return [group for level in levels[1:] for group in level]
