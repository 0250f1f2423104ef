"""Every box id of the released pictures still leads to a box, and every residual graph is well formed."""

import json
import lzma

import jitscope
import pytest
from fixtures.box_ids import CORPUS, RECORD, ROOT, SUITES
from jitscope.ir.verifier import verify
from jitscope.view.session.opened import OpenModel

RELEASED = json.loads(lzma.decompress(RECORD.read_bytes()))
FOLDERS = ["tests/", "web/"] + [f"{CORPUS}/{suite}/" for suite in SUITES if (ROOT / CORPUS).is_dir()]
MOVED = {
    "shape_functions.cat.pt": "loop/if/then/if",
    "shape_functions.legacy_cat_wrap_dim.pt": "loop/if/then/if",
    "shape_functions.stack.pt": "loop~2/if/then/if",
    "maskrcnn_resnet50_fpn_scripted.pt": "transform/batch_images/max_by_axis/loop/loop/",
}
"""Arithmetic that is now written on the box around it, and a carried list that now has a name."""


def is_found(view, name, id_):
    moved = MOVED.get(name.rpartition("/")[2])
    if moved and id_.startswith(moved):
        id_ = moved.rpartition("/")[0]
    return view.picture.find(id_) is not None


@pytest.mark.parametrize("folder", FOLDERS)
def test_released_ids_lead_to_boxes(folder):
    names = [name for name in RELEASED if name.startswith(folder)]
    assert names
    lost = []
    for name in names:
        opened = OpenModel(jitscope.load(ROOT / name), name)
        for exact, ids in zip((False, True), RELEASED[name], strict=True):
            view = opened.view({"function": opened.entry.qualified_name, "exact": exact, "inputs": None})
            lost += [(name, exact, id_) for id_ in ids if not is_found(view, name, id_)][:3]
            if not exact and view.evaluation is not None:
                verify(view.evaluation.graph)
    assert lost == []
