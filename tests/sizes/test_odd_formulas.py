"""A formula may arrive in any shape and as any integer. Rules may reject it, but never crash."""

import contextlib
import random
import sys
from pathlib import Path

from jitscope.ir.abstract import AbstractTensor, Ratio
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.operators.table import old_overloads, overloads
from jitscope.sizes import Context, parse, symbol

sys.path.append(str(Path(__file__).parents[1] / "shapes"))
from recorded_calls import all_rules
from test_odd_arguments import odd_value

CALLS_PER_OVERLOAD = 4
SIZES = [*map(parse, ["A", "A", "B", "A - 1", "B//2", "A*B", "A**16", "2**64*2**35*A"]), symbol("Z", 0)]
INTEGERS = [*SIZES, *map(parse, ["-A", "A - B", "A - 2"])]


def with_formulas(value, rng):
    if isinstance(value, list):
        return [with_formulas(item, rng) for item in value]
    if not isinstance(value, AbstractTensor):
        return rng.choice(INTEGERS) if type(value) is int and rng.random() < 0.3 else value
    if value.values and value.dtype != "bool" and rng.random() < 0.5:
        first = rng.choice(INTEGERS)
        first = first if value.dtype == "int64" else Ratio(first, rng.choice([1, 2, 3]))
        return AbstractTensor(value.dtype, value.shape, [first, *value.values[1:]])
    return AbstractTensor(value.dtype, value.shape and tuple(rng.choice([size, *SIZES]) for size in value.shape))


def test_rules_survive_odd_formulas():
    rng = random.Random(0)
    faults = {}
    for name in [spelling for plain in all_rules() for spelling in (plain, f"{plain}_")]:
        for schema in overloads(name) + old_overloads(name):
            rule = find_rule(name, schema)
            for _ in range(CALLS_PER_OVERLOAD if rule and rule.schema is schema else 0):
                arguments = [with_formulas(odd_value(argument.type, rng), rng) for argument in schema.arguments]
                try:
                    with contextlib.suppress(RejectedError):
                        repr(rule(arguments, rng.choice([Context(), Context(), None])))
                except Exception as error:
                    faults[name] = f"{arguments}: {error!r}"
    assert faults == {}
