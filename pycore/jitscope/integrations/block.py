"""Cuts one module out of a stored graph, with the shapes that it has in the whole model."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import Box, GraphDocument, Group
    from jitscope.view.protocol.snapshot import StoredView


def block_of(view: StoredView, module: str) -> GraphDocument:
    """The module must be in the picture. One that runs several times is drawn as it first does."""
    graph, ids = view["drawing"]["graph"], _boxes_of(view, module)
    levels = zip(*[id_.split("/")[:-1] for id_ in ids], strict=False)
    prefix = "".join([f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, levels)])
    names = {id_.removeprefix(prefix).partition("/")[0] for id_ in ids}

    def is_kept(id_: str) -> bool:
        return bool(id_) and id_.startswith(prefix) and id_.removeprefix(prefix).partition("/")[0] in names

    def moved(group: Group) -> Group:
        boxes: list[Box] = [{**box, "id": box["id"].removeprefix(prefix)} for box in group["boxes"]]
        return {**group, "id": group["id"].removeprefix(prefix), "boxes": boxes}

    around = next(group for group in graph["groups"] if group["id"] == prefix[:-1])
    root = moved(_with_terminals(around, [box for box in around["boxes"] if is_kept(box["id"])]))
    groups = [moved(group) for group in graph["groups"] if is_kept(group["id"])]
    opened = [id_.removeprefix(prefix) for id_ in graph["open"] if is_kept(id_)]
    opened = list(dict.fromkeys([*(names if len(names) == 1 else ()), *opened]))
    return {**graph, "title": module, "groups": [{**root, "id": ""}, *groups], "open": opened}


def _boxes_of(view: StoredView, module: str) -> list[str]:
    """A list of modules has no box of its own, so those of its items stand for it."""
    first = view["modules"][module]["box"]
    if first["isOwn"]:
        return [first["id"]]
    return [id_ for id_, box in view["boxes"].items() if f"{box.get('module', '')}.".startswith(f"{module}.")]


def _with_terminals(around: Group, boxes: list[Box]) -> Group:
    made = dict.fromkeys([value for box in boxes for value in box["outputs"]])
    read = dict.fromkeys([value for box in boxes for value in box["inputs"]])
    wanted = {*around["outputs"], *[value for box in around["boxes"] if box not in boxes for value in box["inputs"]]}
    entering = [value for value in read if value not in made]
    titles = [around["values"][value].get("name", "input") if len(entering) > 1 else "input" for value in entering]
    inputs: list[Box] = [
        {"id": f"#input{value}", "role": "input", "title": title, "inputs": [], "outputs": [value]}
        for value, title in zip(entering, titles, strict=True)
    ]
    outputs: list[Box] = [
        {"id": f"#output{value}", "role": "output", "title": "output", "inputs": [value], "outputs": []}
        for value in made
        if value in wanted
    ]
    kept = [box.copy() for box in boxes]
    for box in kept:
        box.pop("after", None)  # It counts among neighbours that are left out.
    return {**around, "boxes": [*inputs, *kept, *outputs], "inputs": [], "outputs": []}
