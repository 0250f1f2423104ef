"""Formulas and requirements against PyTorch's recorded answers, and against the same rule on plain integers."""

import re

import pytest
from symbolic_calls import FAMILIES, SymbolicCall, at_sizes, decode, is_complete, on_numbers, samples

CALLS_PER_OPERATOR = 3
POINTS = 4


@pytest.mark.parametrize("family", FAMILIES)
def test_formulas_agree_with_numbers(family):
    faults = {}
    for call in samples(family, CALLS_PER_OPERATOR):
        for is_shared in (True, False):
            symbolic = SymbolicCall(call, is_shared)
            recorded, *others = symbolic.points(POINTS)
            if fault := symbolic.fault(recorded, decode(call.results), call.flops):
                faults[call.name] = symbolic.describe(recorded, fault)
            for sizes in others:
                truth, flops = on_numbers(call, at_sizes(symbolic.arguments, sizes))
                if (truth is None or is_complete(truth)) and (fault := symbolic.fault(sizes, truth, flops)):
                    faults[call.name] = symbolic.describe(sizes, fault)
    assert not faults, "\n".join(faults.values())


def test_no_rule_passes_by_knowing_nothing_of_formulas():
    with_numbers, with_formulas = set(), set()
    for call in [call for family in FAMILIES for call in samples(family, CALLS_PER_OPERATOR)]:
        if call.name not in with_formulas:
            symbolic = SymbolicCall(call, is_shared=True)
            results, flops = on_numbers(call, at_sizes(symbolic.arguments, symbolic.sizes))
            if results and is_complete(results[:1]) and flops is not None:
                with_numbers.add(call.name)
                if is_complete(symbolic.results[:1]) and symbolic.flops is not None:
                    with_formulas.add(call.name)
    # How many pieces a split gives, and how many dimensions a squeeze leaves, depend on the sizes.
    assert {name for name in with_numbers - with_formulas if not re.search("split|chunk|unbind|squeeze", name)} == set()
