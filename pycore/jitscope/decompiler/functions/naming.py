"""Names the variables. Those that are never live together may share a name, as they did in the author's code."""

from __future__ import annotations

import ast
from collections import defaultdict
from itertools import chain, count
from typing import Final

from jitscope.decompiler.functions.liveness import Liveness, variables_in
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import Body
from jitscope.decompiler.scope import Variable
from jitscope.ir import types as t

_BY_TYPE: Final = {"int": "n", "bool": "flag", "str": "text", "List": "items", "Tuple": "parts", "Dict": "table"}
_AMBIGUOUS: Final = ("l", "O", "I", "_")


class _Groups:
    """Sets of variables that will have one name."""

    def __init__(self, variables: dict[str, Variable]) -> None:
        self.variables = dict(variables)
        self.conflicts: dict[str, set[str]] = defaultdict(set)
        self._leaders: dict[str, str] = {}

    def leader(self, key: str) -> str:
        while key in self._leaders:
            key = self._leaders[key]
        return key

    def separate(self, key: str, others: set[str]) -> None:
        self.conflicts[key] |= others
        for other in others:
            self.conflicts[other].add(key)

    def join(self, first: str, second: str) -> bool:
        first, second = sorted([self.leader(first), self.leader(second)], key=lambda key: int(key[1:]))
        if first != second:
            if second in self.conflicts[first]:
                return False
            self._leaders[second] = first
            self.separate(first, self.conflicts[second] - {second})
            a, b = self.variables[first], self.variables[second]
            self.variables[first] = Variable(a.name or b.name, a.hint or b.hint * (a.type is not t.TENSOR), a.type)
        return True


def name_variables(body: Body, parameters: list[str], variables: dict[str, Variable]) -> dict[str, ast.expr]:
    groups = _Groups(variables)
    copies: list[tuple[str, str]] = []
    updates: list[tuple[str, str]] = []

    def visit(statement: ast.stmt, defined: list[str], live: set[str]) -> ast.stmt:
        for key in defined:
            others = (live | set(defined)) - {key}
            match statement:
                case ast.Assign([ast.Name()], ast.Name(source)) if source in variables:
                    copies.append((key, source))
                    others.discard(source)
                case ast.Assign(_, value) if variables[key].type is t.TENSOR and [key] == defined:
                    sources = [name for name in variables_in(value) if variables[name].type is t.TENSOR]
                    updates.extend([(key, source) for source in sources[:1]])
            groups.separate(key, others)
        return statement

    live = Liveness(visit).run(body)
    for key in parameters:
        groups.separate(key, (live | set(parameters)) - {key})
    for key, source in reversed(copies):
        names = {groups.variables[groups.leader(each)].name for each in (key, source)} - {""}
        if len(names) < 2 or groups.leader(source) not in parameters:
            groups.join(key, source)
    for key, source in reversed(updates):
        # The name of a parameter, such as `tokens`, tells what it is on entry.
        is_telling = groups.leader(source) in parameters and variables[groups.leader(source)].name not in ("", "x")
        if not groups.variables[groups.leader(key)].name and not is_telling:
            groups.join(key, source)

    used = trees.names_in(*body)
    keys = list(dict.fromkeys([*parameters, *[name for name in used if name[0] == "%"]]))
    space = Namespace([name for name in used if name[0] != "%"])
    holders: dict[str, list[str]] = defaultdict(list)
    chosen: dict[str, str] = {}
    leaders = list(dict.fromkeys([groups.leader(key) for key in keys]))
    for leader in sorted(leaders, key=lambda key: not groups.variables[key].name):
        variable = groups.variables[leader]
        for candidate in _candidates(variable, is_parameter=leader in parameters):
            is_free = groups.conflicts[leader].isdisjoint(holders[candidate]) and candidate not in space.taken
            is_own = not holders[candidate] or (
                variable.hint != "running" and not _misleads(groups, holders[candidate][0], variable)
            )
            if is_free and is_own:
                holders[candidate].append(leader)
                chosen[leader] = candidate
                break
    return {key: trees.name(chosen[groups.leader(key)]) for key in keys}


def _misleads(groups: _Groups, holder: str, variable: Variable) -> bool:
    return not variable.name and groups.variables[holder].type is not variable.type


def _candidates(variable: Variable, *, is_parameter: bool) -> chain[str]:
    stem = variable.name or (variable.hint and identifier(variable.hint)) or _BY_TYPE.get(variable.type.kind, "")
    if stem in _AMBIGUOUS and not is_parameter:
        stem = f"{stem}_".replace("__", "value")
    if not stem:
        first = ["x", "y", "z"] if variable.type is t.TENSOR else ["value"]
    else:
        first = ["i", "j", "k"] if stem == "i" else [stem]
    separator = "_" * first[0][-1].isdigit()
    return chain(first, (f"{first[0]}{separator}{number}" for number in count(2)))
