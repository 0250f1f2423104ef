"""A tied tensor counts once, whichever of its names comes first."""

import io
from itertools import permutations

import hostile
import jitscope
import pytest
from jitscope.formats.tensors.ties import count_once, first_tied
from jitscope.model.model import Model
from jitscope.model.modules import module_tree
from targets import FIXTURES


def test_only_the_same_view_is_tied():
    views = [([2, 2], [2, 1]), ([2, 2], [1, 2]), ([2], [1]), ([2, 2], [2, 1])]
    model = jitscope.load(io.BytesIO(hostile.checkpoint(b"(" + b"".join(hostile.tensor(*v) for v in views) + b"l")))
    tensors = list(model.state_dict().values())
    assert first_tied(tensors) == [0, 1, 2, 0]
    assert count_once(tensors) == model.tree.totals == (3, 10, 40)
    assert (module_tree(model).parameters, module_tree(model).parameter_bytes) == (10, 40)


@pytest.mark.parametrize("order", list(permutations(["weight", "running_mean", "alias"])), ids=" ".join)
def test_a_parameter_keeps_its_count(order):
    model = jitscope.load(FIXTURES / "script.pt")
    norm = next(module.instance for module in module_tree(model).walk() if module.class_name.startswith("BatchNorm"))
    model = Model("a test")
    model.root = norm
    weight = norm.attributes["weight"]
    norm.attributes = dict.fromkeys(order, weight)
    tree = module_tree(model)
    assert (tree.parameters, tree.buffers, tree.attributes) == (weight.numel, 0, 0)
    assert {info.name: info.tied_to for info in tree.tensors} == {
        "weight": None,
        "running_mean": "weight",
        "alias": "weight",
    }
