"""Works out the answers about a comparison ahead of time, for a page that needs neither Python nor the files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.view.comparing import sides
from jitscope.view.inspector import details
from jitscope.view.session import search
from jitscope.view.session.snapshot import FORMAT, VERSION

if TYPE_CHECKING:
    from jitscope.view.comparing.opened import OpenComparison
    from jitscope.view.protocol.snapshot import Snapshot, StoredView

COMPARISON_VERSION: Final = 1
_VALUES_READ: Final = 2_000_000
"""For the histograms of all tensors together."""
_SMALLEST_SAMPLE: Final = 1024


def snapshot(opened: OpenComparison) -> Snapshot:
    summary, entries = opened.summary(), opened.tree.by_path
    views: list[StoredView] = []
    boxes = []
    if opened.entry is not None:
        view = opened.merged
        boxes = list(view.picture.walk())
        drawing = view.drawing(whole=True)
        drawing.pop("rejection", None)  # It quotes the source line and its path.
        views.append(
            {
                "entry": opened.functions()[0],
                "drawing": drawing,
                "costs": view.costs(),
                "index": search.index(view),
                "boxes": {box.id: details.of_box(view, box) for box in boxes},
                "modules": {path: details.of_module(view, path) for path in view.modules},
            }
        )
    tensors = [entry for entry in entries.values() if entry.is_tensor]
    most = min(sides.SAMPLE, max(_SMALLEST_SAMPLE, _VALUES_READ // max(1, len(tensors))))
    return {
        "format": FORMAT,
        "version": VERSION,
        "overview": opened.overview(),
        "file": opened.file(),
        "audit": opened.audit(),
        "views": views,
        "tensors": {},
        "comparison": {
            "version": COMPARISON_VERSION,
            "summary": summary,
            "boxes": {box.id: opened.of_box(box.id) for box in boxes},
            "rows": {path: sides.of_entry(opened.comparison, entry) for path, entry in entries.items()},
            "tensors": {entry.path: sides.of_tensor(entry, most) for entry in tensors},
        },
    }
