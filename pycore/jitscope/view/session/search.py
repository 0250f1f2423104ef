"""Everything in a picture that can be searched for. The page does the matching, as the user types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from jitscope.diagnostics import shorten
from jitscope.view.graph.captions import tensor_text

if TYPE_CHECKING:
    from jitscope.view.protocol.session import SearchEntry
    from jitscope.view.session.drawing import View

_UNSEARCHED = ("repeat", "piece", "branch", "fold")
_LONGEST_DETAIL = 200


def index(view: View) -> list[SearchEntry]:
    """In running order. Modules and weights that the picture lacks come last, with no box."""
    entries: list[SearchEntry] = []
    weights: set[str] = set()
    modules: set[str] = {""}
    for box in view.picture.walk():
        if box.role in _UNSEARCHED:
            continue
        module = view.modules.get(box.path)
        if module is not None and box.path not in modules:
            modules.add(box.path)
            entries.append({**_entry("module", box.path, module.class_name, box.path), "box": box.id})
        rows = [row for row in box.rows if row.tensor is not None]
        if box.role != "module":
            texts = [f"{row.name} {row.text}" for row in rows[:4]]
            texts = texts or ([] if box.path.endswith(box.subtitle) else [box.subtitle])
            if box.role == "operator":
                settings = [row for row in box.rows if row.tensor is None and row.name.isidentifier()]
                texts += [f"{row.name}={row.text}" for row in settings if not rows or row.name == "device"]
            detail = shorten(", ".join(texts), _LONGEST_DETAIL)
            entries.append({**_entry("operator", box.title, detail, box.path), "kind": box.kind, "box": box.id})
        for row in rows:
            if row.tensor and row.tensor not in weights:
                weights.add(row.tensor)
                entries.append({**_entry("weight", row.tensor, row.text, box.path), "box": box.id})

    for path, module in view.modules.items():
        if path not in modules:
            entries.append(_entry("module", path, module.class_name, path))
        entries += [
            _entry("weight", info.name, tensor_text(info.dtype, info.shape), path)
            for info in module.tensors
            if info.name not in weights
        ]
    return entries


def _entry(type_: Literal["operator", "module", "weight"], title: str, detail: str, path: str) -> SearchEntry:
    return {"type": type_, "title": title, "detail": detail, "path": path}
