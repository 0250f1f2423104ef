"""Holds every shape rule against PyTorch. It takes about a minute, and is skipped without PyTorch."""

import re
import warnings
from importlib import import_module
from pathlib import Path

import pytest
from jitscope.operators.rules.registry import ENTRIES, FAMILIES

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")
pytest.importorskip("expecttest", reason="PyTorch's OpInfo samples need expecttest")

NEVER_FULLY_KNOWN = """
    _unique _unique2 unique_dim unique_consecutive unique_dim_consecutive bincount tril_indices triu_indices nms
    allclose is_contiguous stride sym_stride storage_offset sym_storage_offset is_conj is_neg is_leaf is_inference
    layout requires_grad is_sparse is_sparse_csr is_mkldnn q_scale q_zero_point qscheme q_per_channel_axis
    _nested_tensor_from_mask _nested_tensor_from_mask_left_aligned
"""


@pytest.fixture(scope="module")
def examiner():
    from rule_comparison import Examiner
    from rule_samples import SOURCES

    for family in FAMILIES:
        import_module(f"jitscope.operators.rules.{family}")
    found = Examiner()
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The samples are tiny, and threads that wait for a busy core make them far slower.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for source in SOURCES:
            source(found)
    print(f"{len(ENTRIES)} operators, {found.calls.total():,} calls")
    return found


def test_no_rule_is_wrong_or_rejects_what_runs(examiner):
    assert {overload: min(faults, key=len) for overload, faults in examiner.faults.items()} == {}


def test_every_rule_has_a_sample(examiner):
    rules = {(name, entry.function) for name, entries in ENTRIES.items() for entry in entries}
    assert sorted(f"{name} ({function.__name__})" for name, function in rules - examiner.functions) == []


def test_rules_do_not_pass_by_knowing_nothing(examiner):
    assert {name.partition("::")[2] for name in set(examiner.calls) - examiner.complete} == set(
        NEVER_FULLY_KNOWN.split()
    )


def test_the_docs_give_the_number_of_operators(examiner):
    text = (Path(__file__).parents[2] / "docs" / "shape-rules.md").read_text()
    assert re.search(r"rules cover (\d+) operators", text)[1] == str(len(ENTRIES))
