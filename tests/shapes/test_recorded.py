"""Holds every shape rule against answers that were recorded from PyTorch. It needs no PyTorch."""

import re
from pathlib import Path

import pytest
from jitscope.operators.rules.call import plain_name
from recorded_calls import HOW_TO_RECORD, all_rules, decode, read_calls, recorded_families
from rule_comparison import faults_in, is_complete

NEVER_FULLY_KNOWN = """
    _unique _unique2 unique_dim unique_consecutive unique_dim_consecutive bincount tril_indices triu_indices nms
    allclose is_contiguous stride sym_stride storage_offset sym_storage_offset is_conj is_neg is_leaf is_inference
    layout requires_grad is_sparse is_sparse_csr is_mkldnn q_scale q_zero_point qscheme q_per_channel_axis
    _nested_tensor_from_mask _nested_tensor_from_mask_left_aligned grad
"""
"""Their results depend on data, or on state that is not tracked."""


@pytest.fixture(scope="module")
def accepted():
    calls = [call for family in recorded_families() for call in read_calls(family)]
    return [call for call in calls if call.results is not None and call.rule]


@pytest.mark.parametrize("family", recorded_families())
def test_rules_agree_with_pytorch(family):
    faults = faults_in(read_calls(family))
    assert not faults, "\n".join(faults)


def test_every_rule_of_every_operator_has_a_recorded_call(accepted):
    rules = {(name, entry.function) for name, entries in all_rules().items() for entry in entries}
    missing = rules - {(plain_name(call.name), call.rule.entry.function) for call in accepted}
    assert not missing, f"No call is recorded for {' '.join(sorted({name for name, _ in missing}))}. {HOW_TO_RECORD}"


def test_rules_do_not_pass_by_knowing_nothing(accepted):
    incomplete = {plain_name(call.name) for call in accepted}
    for call in accepted:
        if plain_name(call.name) in incomplete:
            results, flops = call.rule(decode(call.arguments))
            if flops is not None and is_complete(results[:1]):
                incomplete.remove(plain_name(call.name))
    assert {name.partition("::")[2] for name in incomplete} == set(NEVER_FULLY_KNOWN.split())


def test_the_docs_give_the_number_of_operators():
    text = (Path(__file__).parents[2] / "docs" / "shape-rules.md").read_text(encoding="utf-8")
    assert re.search(r"rules cover ([\d,]+) operators", text)[1].replace(",", "") == str(len(all_rules()))
