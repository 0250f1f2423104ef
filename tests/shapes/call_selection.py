"""Chooses, from many calls of one rule, a few that take every branch that any of them takes."""

import json
import sys
from collections import Counter
from pathlib import Path

from jitscope.operators import rules
from rule_comparison import WrongAnswerError, judge

_FOLDER = str(Path(rules.__file__).parent)
_TIMES = 4
"""How many calls take each branch with everything known. One call can hide a mistake by a coincidence of sizes."""


def without_noise(value):
    """Drops the elements of tensors of random floats, which no compression shrinks."""
    match value:
        case {"tensor": [dtype, shape, [float(), *_] as values]} if len(set(values)) > 2:
            return {"tensor": [dtype, shape, None]}
        case dict():
            return {key: without_noise(item) for key, item in value.items()}
        case list():
            return [without_noise(item) for item in value]
    return value


def shrunk(call):
    small = call._replace(arguments=without_noise(call.arguments), results=without_noise(call.results))
    try:
        return small if small == call or judge(small)[0] == judge(call)[0] else call
    except WrongAnswerError:
        return call


def traced(call):
    """The call with its facts, and the steps from one instruction to the next that each variant takes in the rules."""
    steps = []

    def enter(frame, event, argument):
        code, last = frame.f_code, None
        if not code.co_filename.startswith(_FOLDER) or code.co_filename.endswith(("call.py", "arguments.py")):
            return None
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        add, place = steps[-1].add, id(code)

        def step(frame, event, argument):
            nonlocal last
            add((place, last, last := frame.f_lasti))
            return step

        return step

    def run(rule, arguments):
        steps.append(set())
        sys.settrace(enter)
        try:
            return rule(arguments)
        finally:
            sys.settrace(None)

    return call._replace(facts=judge(call, run)), steps


def choose(calls):
    """The calls to keep, and what the rule gets wrong in the others. Earlier calls are preferred."""
    chosen, faults, taken, seen = [], [], Counter(), set()
    for call in map(shrunk, calls):
        key = json.dumps(call[:3])
        if key in seen:
            continue
        seen.add(key)
        try:
            call, (whole, *hidden) = traced(call)
        except WrongAnswerError as error:
            faults.append((call, str(error)))
            continue
        is_refused = call.results is None
        if is_refused and not call.facts[0]:
            continue
        often = [(is_refused, step) for step in whole]
        once = [] if is_refused else [*set().union(*hidden), *traits(call)]
        if any(taken[mark] < _TIMES for mark in often) or any(not taken[mark] for mark in once):
            chosen.append(call)
            taken.update(often + once)
    return chosen, faults


def traits(call):
    """What tables in a rule may tell apart without a branch: the overload, dtypes, and the values of settings."""
    found = [(call.name, call.overload), (call.name.rstrip("_"), call.facts[0] > 0, *dtypes_in(call.results))]
    found.append((call.name.rstrip("_"), *dtypes_in(call.arguments[:1])))
    for at, value in enumerate(call.arguments):
        if isinstance(value, bool | str) or (isinstance(value, int) and abs(value) < 4):
            found.append((at, value))
        elif isinstance(value, dict) and "tensor" in value:
            dtype, shape, _ = value["tensor"]
            # OpInfo favours square tensors, on which a rule may confuse dimensions unnoticed.
            sizes = shape or ()
            found += [(at, "dtype", dtype), (at, "rank", len(sizes), len(set(sizes)) == len(sizes))]
    return found


def dtypes_in(values):
    return [value["tensor"][0] for value in values if isinstance(value, dict) and "tensor" in value]
