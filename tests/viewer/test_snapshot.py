"""What a precompiled graph holds, and what it leaves out."""

import json
from pathlib import Path

import jitscope
import pytest
from jitscope.view.session.snapshot import snapshot

ROOT = Path(__file__).resolve().parents[2]


def stored(path="web/src/examples/decoder.pt", **options):
    return json.loads(json.dumps(snapshot(jitscope.load(ROOT / path), name="model.pt", **options), allow_nan=False))


def test_every_group_box_and_tensor_has_its_answer():
    graph = stored(inputs=["int64[1]", "float32[1,32]"])
    assert [view["entry"]["label"] for view in graph["views"]] == ["Decoder.forward", "Decoder.step"]
    for view in graph["views"]:
        groups = {group["id"]: group for group in view["drawing"]["graph"]["groups"]}
        boxes = [box for group in groups.values() for box in group["boxes"]]
        assert {box["id"] for box in boxes if "holds" in box} == set(groups) - {""}
        assert {box["id"] for box in boxes} == set(view["boxes"])
        keys = {row["key"] for details in view["boxes"].values() for row in details["tensors"]}
        assert keys
        assert all("histogram" in graph["tensors"][key] for key in keys)


@pytest.mark.parametrize("path", ["web/src/examples/decoder.pt", "tests/fixtures/viewer/marked.pt"])
def test_source_and_paths_are_held_only_if_asked(path):
    plain, full = json.dumps(stored(path)), json.dumps(stored(path, include_source=True))
    for text in ("def forward", "torch/nn/modules/linear.py"):
        assert text not in plain
        assert text in full
    assert ".py" not in plain


def test_a_method_can_be_chosen_by_its_short_name():
    assert [view["entry"]["label"] for view in stored(method="step")["views"]] == ["Decoder.step"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "stop"}, "no function 'stop'"),
        ({"inputs": ["banana"]}, "banana"),
        ({"inputs": ["int64[1]", "float32[1,5]"]}, "cell"),
        ({"path": "tests/fixtures/viewer/broken.pt"}, "missing"),
    ],
)
def test_a_picture_of_an_error_is_never_stored(options, cause):
    with pytest.raises(jitscope.Error, match=cause):
        stored(**options)


def test_a_checkpoint_is_stored_as_its_tree():
    graph = stored("tests/fixtures/viewer/checkpoint.pt")
    assert graph["overview"]["entry"] is None
    assert graph["contents"]["tensors"] == len(graph["tensors"]) == 3
