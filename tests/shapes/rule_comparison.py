"""Holds a rule against one real call: with everything known, and with parts of the arguments hidden."""

import functools
import json
import random

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several, join
from jitscope.operators.rules import RejectedError
from recorded_calls import decode

HIDING_CHANCES = [0.1, 0.2, 0.3] * 2


class WrongAnswerError(Exception):
    pass


def variants(call):
    """The arguments in full, and then with parts hidden. The same call always hides the same parts."""
    whole = decode(call.arguments)
    rng = random.Random(json.dumps(call.arguments))
    return [whole, *[[hide(item, chance, rng) for item in whole] for chance in HIDING_CHANCES]]


def judge(call, run=lambda rule, arguments: rule(arguments)):
    """How many facts the rule states for each variant, all of them true. Rejecting what PyTorch rejects is one fact."""
    rule, real, facts = call.rule, decode(call.results), []
    if rule is None:
        raise WrongAnswerError(f"{call.name}.{call.overload} has no rule")
    for at, arguments in enumerate(variants(call)):
        try:
            results, flops = run(rule, arguments)
        except RejectedError as error:
            fault, count = None if real is None else f"was rejected ({error}), but PyTorch gives {real}", 1
        except Exception as error:
            fault = f"raised {error!r}"
        else:
            if real is None:
                fault, count = None, 0
            elif contradicts(results, real):
                fault = f"gave {results}, not {real}"
            elif None not in (flops, call.flops) and flops != call.flops:
                fault = f"cost {flops}, not {call.flops}"
            else:
                fault, count = None, count_facts(results) + (flops is not None)
        if not fault and call.facts and count < call.facts[at]:
            fault = "was not rejected" if real is None else f"gave {results} at a cost of {flops}, and once knew more"
        if fault:
            # The rule may have written to its arguments.
            raise WrongAnswerError(f"{call.name}.{call.overload}{variants(call)[at]} {fault}")
        facts.append(count)
    return facts


def faults_in(calls):
    """The shortest complaint about each operator."""
    faults = {}
    for call in calls:
        try:
            judge(call)
        except WrongAnswerError as error:
            faults[call.name] = min(faults.get(call.name, str(error)), str(error), key=len)
    return list(faults.values())


def count_facts(said):
    if isinstance(said, list):
        return 1 + sum(map(count_facts, said))
    if isinstance(said, Several):
        return count_facts(said.item)
    if isinstance(said, PackedParams):
        return count_facts(list(said.weights))
    if isinstance(said, AbstractTensor):
        return sum(part is not None for part in (said.dtype, said.shape, *(said.shape or ()), *(said.values or ())))
    return int(said is not UNKNOWN)


def hide(value, chance, rng):
    if isinstance(value, AbstractTensor):
        shape = value.shape and tuple(None if rng.random() < 2 * chance else size for size in value.shape)
        shape = None if rng.random() < chance / 2 else shape
        dtype = None if rng.random() < chance / 2 else value.dtype
        values = None
        if value.values and (dtype, shape) == (value.dtype, value.shape) and rng.random() > chance:
            values = [None if rng.random() < chance else item for item in value.values]
        return AbstractTensor(dtype, shape, values)
    if rng.random() < chance / 2 and not isinstance(value, complex):  # An unknown number is taken to be real.
        return UNKNOWN
    if (
        isinstance(value, list)
        and value
        and all(isinstance(x, AbstractTensor) for x in value)
        and rng.random() < chance
    ):
        return Several(hide(functools.reduce(join, value), chance, rng))
    return [hide(item, chance, rng) for item in value] if isinstance(value, list) else value


def contradicts(said, real):
    if said is UNKNOWN:
        return False
    if isinstance(said, PackedParams):
        return contradicts(list(said.weights), list(real.weights)) if len(said.weights[0].shape or ()) != 3 else False
    if isinstance(said, Several):
        return any(contradicts(said.item, item) for item in real)
    if isinstance(said, list):
        return not isinstance(real, list) or len(said) != len(real) or any(map(contradicts, said, real))
    if not isinstance(said, AbstractTensor):
        return type(said) is not type(real) or (said != real and real == real)
    if not isinstance(real, AbstractTensor):
        return said.dtype is not None or said.shape is not None
    return said.dtype not in (None, real.dtype) or differ(said.shape, real.shape) or differ(said.values, real.values)


def differ(said, real):
    if said is None:
        return False
    if real is None or len(said) != len(real):
        return any(item is not None for item in said) or real is not None
    return any(
        a is not None and (type(a) is not type(b) or (a != b and b == b)) for a, b in zip(said, real, strict=True)
    )


def is_complete(said):
    if isinstance(said, list):
        return all(map(is_complete, said))
    if isinstance(said, AbstractTensor):
        return said.dtype is not None and said.shape is not None and None not in said.shape
    return said is not UNKNOWN and not isinstance(said, Several)
