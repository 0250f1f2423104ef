"""Holds every shape rule against all the samples, run in the installed PyTorch. It takes about a minute."""

import pytest
from recorded_calls import all_rules
from rule_comparison import faults_in

pytest.importorskip("torch")
pytest.importorskip("torchvision")
pytest.importorskip("expecttest", reason="PyTorch's OpInfo samples need expecttest")


@pytest.fixture(scope="module")
def examiner():
    from samples import examine

    found = examine()
    print(f"{len(found.counts)} operators, {len(found.calls):,} calls")
    return found


def test_no_rule_is_wrong_or_rejects_what_runs(examiner):
    assert faults_in(examiner.calls) == []


def test_every_operator_has_a_sample(examiner):
    assert sorted(set(all_rules()) - set(examiner.counts)) == []
