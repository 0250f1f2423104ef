"""A file can call any operator with any arguments of the right types. Rules may reject them, but never crash."""

import contextlib
import random
from importlib import import_module

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.operators.rules.registry import ENTRIES, FAMILIES
from jitscope.operators.table import old_overloads, overloads

CALLS_PER_OVERLOAD = 12
INTS = [0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 7, 2**40, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.5, 2.0, -1.5, 1e300, float("inf"), float("nan")]


def odd_tensor(rng):
    dtype = rng.choice(["float32", "float32", "float32", "int64", "int64", "bool", "complex64", "quint8", None])
    shape = tuple(rng.choice([0, 1, 1, 2, 2, 2, 3, 2**40, None]) for _ in range(rng.randrange(5)))
    tensor = AbstractTensor(dtype, None if rng.random() < 0.1 else shape)
    choices = {"float32": FLOATS, "int64": INTS, "bool": [True, False]}.get(dtype)
    if choices and tensor.numel is not None and tensor.numel < 20 and None not in shape:
        return AbstractTensor(dtype, shape, [rng.choice([*choices, None]) for _ in range(tensor.numel)])
    return tensor


def odd_value(type_, rng):
    if rng.random() < 0.04:
        return UNKNOWN
    match type_.kind:
        case "Tensor":
            return odd_tensor(rng)
        case "Optional":
            return None if rng.random() < 0.5 else odd_value(type_.args[0], rng)
        case "List" if type_.text == "Tensor[]" and rng.random() < 0.1:
            return Several(odd_tensor(rng))
        case "List":
            return [odd_value(type_.args[0], rng) for _ in range(rng.randrange(4))]
        case "Class":
            return PackedParams((odd_tensor(rng),), None, *[(rng.choice(INTS),) * rng.randrange(3)] * 4)
    choices = {"int": INTS, "float": FLOATS, "bool": [True, False], "str": ["", "same", "ij,jk", "...->"]}
    return rng.choice(choices.get(type_.kind, INTS + FLOATS))


def is_well_formed(result):
    if isinstance(result, list):
        return all(map(is_well_formed, result))
    if not isinstance(result, AbstractTensor):
        return True
    sizes_are_counts = all(size is None or (type(size) is int and size >= 0) for size in result.shape or ())
    return sizes_are_counts and (result.values is None or len(result.values) == result.numel)


def test_rules_give_well_formed_results_or_reject():
    for family in FAMILIES:
        import_module(f"jitscope.operators.rules.{family}")
    rng = random.Random(0)
    faults = {}
    for name in [spelling for plain in ENTRIES for spelling in (plain, f"{plain}_")]:
        for schema in overloads(name) + old_overloads(name):
            rule = find_rule(name, schema)
            for _ in range(CALLS_PER_OVERLOAD if rule and rule.schema is schema else 0):
                arguments = [odd_value(argument.type, rng) for argument in schema.arguments]
                try:
                    with contextlib.suppress(RejectedError):
                        results, flops = rule(arguments)
                        assert len(results) == len(schema.returns) and is_well_formed(results), results
                        assert flops is None or flops >= 0, flops
                except Exception as error:
                    faults[name] = f"{arguments}: {error!r}"
    assert faults == {}
