"""Every box id of the released pictures still leads to the same box, and every residual graph is well formed."""

import json
import lzma

import jitscope
import pytest
from fixtures.released_boxes import CORPUS, RECORD, ROOT, SUITES, identity
from jitscope.ir.verifier import verify
from jitscope.view.requests.boxes import answer_resolve
from jitscope.view.session.opened import OpenModel
from jitscope.view.session.session import Session

RELEASED = json.loads(lzma.decompress(RECORD.read_bytes()))
FOLDERS = ["tests/", "web/"] + [f"{CORPUS}/{suite}/" for suite in SUITES if (ROOT / CORPUS).is_dir()]
MAY_GO = ("if ", "operator prim::GetAttr ", "repeat ", "piece ")
"""Knowing more of a value decides a branch, spares a read of state, or tells the blocks of a run apart."""


def misled(session, key, released):
    """The ids that lead elsewhere. One whose box is rightly gone must lead to the box around it."""
    picture = session.opened.view(key).picture
    answers = dict(zip(released, answer_resolve(session, view=key, ids=list(released)), strict=True))
    today = set() if all(each["isSame"] for each in answers.values()) else set(map(identity, picture.walk()))
    decided = set()
    for id_, answer in answers.items():
        if answer["isSame"]:
            is_right = identity(picture.find(answer["id"])) == released[id_]
        else:
            around = id_.rpartition("/")[0]
            is_gone = released[id_].startswith(MAY_GO) and released[id_] not in today
            if (is_gone and released[id_].startswith("if ")) or around in decided:
                # An id does not say which side was taken, so all that was in the `if` leads to where it stood.
                decided.add(id_)
                is_gone = True
            is_right = is_gone and around != "" and answer["id"] == answers[around]["id"]
        if not is_right:
            yield id_, released[id_], answer, identity(picture.find(answer["id"]))


@pytest.mark.parametrize("folder", FOLDERS)
def test_released_ids_lead_to_the_same_boxes(folder):
    names = [name for name in RELEASED if name.startswith(folder)]
    assert names
    lost = []
    for name in names:
        session = Session()
        session.open(OpenModel(jitscope.load(ROOT / name), name))
        for exact, released in zip((False, True), RELEASED[name], strict=True):
            key = {"function": session.opened.entry.qualified_name, "exact": exact, "inputs": None}
            lost += [(name, exact, *each) for each in misled(session, key, released)][:3]
            if not exact and (evaluation := session.opened.view(key).evaluation) is not None:
                verify(evaluation.graph)
    assert lost == []
