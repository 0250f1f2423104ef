"""The merged picture and the tree that the page gets of two models."""

import itertools
import json
from pathlib import Path

import pytest
from jitscope.view.session.session import Session

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Asker:
    def __init__(self, old, new):
        self.session = Session()
        paths = [str(FIXTURES / "diff" / name) for name in (old, new)]
        self.overview = self("compare", paths=paths, names=["a", "b"], members=["", ""])

    def __call__(self, op, **params):
        reply = json.loads(self.session.handle(json.dumps({"op": op, **params})))
        assert "ok" in reply, reply
        return reply["ok"]

    def stored(self):
        return json.loads(self("storedComparison"))

    def groups(self):
        return {group["id"]: group for group in self.stored()["views"][0]["drawing"]["graph"]["groups"]}


def check_wiring(groups):
    """Each box reads what was made before it, and a group's ends match those of its box."""
    assert groups[""]["inputs"] == []
    for group in groups.values():
        made = set(group["inputs"])
        for box in group["boxes"]:
            assert made.issuperset(box["inputs"]), box["id"]
            made.update(box["outputs"])
            if "holds" in box:
                inner = groups[box["id"]]
                assert (len(inner["inputs"]), len(inner["outputs"])) == (len(box["inputs"]), len(box["outputs"]))
        assert made.issuperset(set(group["outputs"]) - {-1}), group["id"]


def stops(ask):
    return [(stop["status"], stop["name"], stop["text"]) for stop in ask("comparison")["stops"]]


def test_the_stops_of_an_edited_model_in_running_order():
    assert stops(Asker("base.pt", "edited.pt")) == [
        ("removed", "blocks.0.act", "ReLU"),
        ("added", "blocks.0.act", "GELU"),
        ("changed", "blocks.1.norm", "batch_norm: eps 1e-05 → 0.001"),
        ("added", "blocks.2", "Block"),
        ("changed", "blocks.4", "add reads norm's batch_norm instead of blocks.3's add"),
    ]


def test_a_removed_block_is_wired_where_it_stood_and_groups_count_what_is_inside():
    groups = Asker("edited.pt", "base.pt").groups()
    assert next(box["badge"] for box in groups[""]["boxes"] if box["id"] == "blocks") == "+1 \N{MINUS SIGN}2 ~2"
    blocks = groups["blocks"]["boxes"]
    assert [box["change"] for box in blocks] == ["inside", "inside", "removed", "none", "inside"]
    assert blocks[2]["inputs"] == blocks[1]["outputs"]
    assert set(blocks[3]["inputs"]) == {*blocks[1]["outputs"], *blocks[2]["outputs"]}


def test_equal_blocks_still_fold_and_weights_say_how_far_they_moved():
    ask = Asker("base.pt", "base_traced.pt")
    assert stops(ask) == []
    assert [box["role"] for box in ask.groups()["blocks"]["boxes"]] == ["repeat"]
    boxes = {box["id"]: box for group in Asker("base.pt", "tuned.pt").groups().values() for box in group["boxes"]}
    assert (boxes["blocks/3/conv"]["moved"], boxes["blocks/3"]["moved"]) == (0.25, 0.25)
    assert "moved" not in boxes["blocks/1"]


def test_both_sides_of_a_box_and_of_its_weights():
    ask = Asker("base.pt", "tuned.pt")
    details = ask("boxChange", id="head")
    assert ["weight", "3\N{MULTIPLICATION SIGN}4", "5\N{MULTIPLICATION SIGN}4"] in details["sides"]
    histograms = ask("tensorChange", path=details["tensors"][0]["path"])["histograms"]
    assert (sum(histograms["old"]), sum(histograms["new"])) == (12, 20)


def test_two_checkpoints_are_a_tree():
    ask = Asker("base.pth", "tuned.pth")
    assert ask.overview["entry"] is None
    assert ask("compareMore") > 0
    rows = {row["path"]: row for row in ask("comparison")["rows"]}
    assert (rows["model"]["counts"], rows["model.blocks.3"]["moved"], rows["epoch"]["text"]) == ("~4", 0.25, "1 → 2")
    assert "status" not in rows["model.stem.weight"]
    assert len(stops(ask)) == 5
    assert ask.stored()["comparison"]["version"] == 1


GRAPHS = ["base.pt", "base_traced.pt", "base.pt2", "edited.pt", "../picture/flow.pt", "../analysis/stream.pt"]


@pytest.mark.parametrize(("old", "new"), [*itertools.permutations(GRAPHS, 2)])
def test_any_two_graphs_merge_into_a_picture_that_is_wired_soundly(old, new):
    ask = Asker(old, new)
    check_wiring(ask.groups())
    assert bool(stops(ask)) != ask("comparison")["verdict"].startswith("No differences")
