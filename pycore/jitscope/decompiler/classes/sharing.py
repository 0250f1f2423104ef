"""Finds what differs between the constructors of modules of one kind, and makes that their class's parameters."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Final, NamedTuple, TypeAlias

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import code, fingerprint

Signature: TypeAlias = dict[str, ast.expr | None]
"""The parameters of a constructor, with their defaults."""

_MOST_FOR_A_CHILD: Final = 6
_MOST_BY_POSITION: Final = 3
_SHORTEST_RUN: Final = 3


class Parameter(NamedTuple):
    name: str
    values: Sequence[ast.expr]
    """One for each module."""
    default: ast.expr | None

    @property
    def annotation(self) -> ast.expr:
        first, *others = [code(kind) for kind in sorted({_kind(value) for value in self.values}, key=_none_last)]
        for other in others:
            first = code("_0 | _1", first, other)
        return first


def _none_last(kind: str) -> tuple[bool, str]:
    return kind == "None", kind


def _kind(value: ast.expr) -> str:
    match value:
        case ast.Constant(held):
            return "None" if held is None else type(held).__name__
        case ast.Tuple() | ast.List() | ast.Dict():
            return type(value).__name__.lower()
        case ast.Call(ast.Attribute(ast.Name("nn"), name)) if name != "Parameter":
            return "nn.Module"
        case ast.Call(ast.Name()) if not value.args:
            return "nn.Module"
    return "Any"


def _is_immutable(value: ast.expr) -> bool:
    return all([isinstance(node, ast.Constant | ast.Tuple) for node in trees.walk(value)])


class Generalizer:
    """Anti-unification: the most specific expression of which each module's is an instance."""

    def __init__(self, signatures: dict[object, Signature], taken: set[str]) -> None:
        self.parameters: list[Parameter] = []
        self._signatures = signatures
        self._taken = taken

    def member(self, name: str, values: Sequence[ast.expr]) -> ast.expr:
        count = len(self.parameters)
        general = self._generalize(values, name, name, None)
        if len(self.parameters) - count > _MOST_FOR_A_CHILD:
            del self.parameters[count:]
            return self._parameter(values, name, name, None)
        return general

    def _generalize(self, values: Sequence[ast.expr], label: str, member: str, default: ast.expr | None) -> ast.expr:
        first = values[0]
        if len(values) == 1 or len({fingerprint(value) for value in values}) == 1:
            return first
        calls = [value for value in values if isinstance(value, ast.Call)]
        if len(calls) == len(values) and len({_outline(each) for each in calls}) == 1:
            function = calls[0].func
            signature = self._signatures.get(fingerprint(function), {})
            inner = f"{member}_size" if getattr(function, "attr", "") == "zeros" else label
            args = [self._generalize(each, inner, member, None) for each in zip(*[c.args for c in calls], strict=True)]
            named = {
                str(each[0].arg): self._generalize(
                    [k.value for k in each], str(each[0].arg), member, signature.get(str(each[0].arg))
                )
                for each in zip(*[c.keywords for c in calls], strict=True)
            }
            return trees.call(function, args, named)
        lists = [value.elts for value in values if isinstance(value, ast.List)]
        is_modules = all([_kind(item) == "nn.Module" for items in lists for item in items])
        if len(lists) == len(values) and is_modules and len({len(items) for items in lists}) == 1:
            return trees.list_of([self._generalize(each, label, member, None) for each in zip(*lists, strict=True)])
        return self._parameter(values, label, member, default)

    def _parameter(self, values: Sequence[ast.expr], label: str, member: str, default: ast.expr | None) -> ast.expr:
        prints = [fingerprint(value) for value in values]
        if all([_is_immutable(value) for value in values]):
            for parameter in self.parameters:
                if [fingerprint(value) for value in parameter.values] == prints:
                    return trees.name(parameter.name)
            for parameter in self.parameters if default is None else ():
                if scaled := _multiple(parameter, values):
                    return scaled
        used = {*self._taken, *[parameter.name for parameter in self.parameters]}
        name = identifier(label, "layer")
        name = Namespace(used).claim(
            identifier(f"{member}_{label}", "layer") if name in used and not label.startswith(member) else name
        )
        has_default = default is not None and fingerprint(default) in prints
        self.parameters.append(Parameter(name, values, default if has_default else None))
        return trees.name(name)


def _outline(call: ast.Call) -> object:
    return fingerprint(call.func), len(call.args), tuple([keyword.arg for keyword in call.keywords])


def _multiple(parameter: Parameter, values: Sequence[ast.expr]) -> ast.expr | None:
    """`4 * width`, if that is what each value is."""
    bases, numbers = [[getattr(each, "value", None) for each in side] for side in (parameter.values, values)]
    pairs = [(a, b) for a, b in zip(bases, numbers, strict=True) if type(a) is int and type(b) is int and min(a, b) > 0]
    if len(pairs) == len(values) and parameter.default is None:
        for pattern, sides in (("_1 * _0", pairs), ("_0 // _1", [pair[::-1] for pair in pairs])):
            factor = sides[0][1] // sides[0][0]
            if 1 < factor <= 8 and all([small * factor == large for small, large in sides]):
                return code(pattern, trees.name(parameter.name), ast.Constant(factor))
    return None


def shorten_calls(tree: ast.stmt, signatures: dict[object, Signature]) -> ast.stmt:
    """Until now a constructor has all its arguments, by name. This drops the defaults, and writes runs as loops."""

    def change(node: ast.AST) -> ast.AST:
        match node:
            case ast.Call(function, [], keywords) if (signature := signatures.get(fingerprint(function))) is not None:
                given = {str(keyword.arg): keyword.value for keyword in keywords}
                required = [name for name, default in signature.items() if default is None]
                leading = list(takewhile(lambda name: _is_clear(given[name]), required[:_MOST_BY_POSITION]))
                named = {
                    name: value
                    for name, value in given.items()
                    if name not in leading and ((default := signature.get(name)) is None or not _equal(default, value))
                }
                return trees.marked(trees.call(function, [given[name] for name in leading], named), trees.mark_of(node))
            case ast.Call(ast.Attribute(_, "Sequential" | "__init__") as function, args):
                return trees.marked(trees.call(function, _runs(args)), trees.mark_of(node))
            case ast.List(items) if items and all([isinstance(item, ast.Call) for item in items]):
                runs = _runs(items)
                return runs[0].value if len(runs) == 1 and isinstance(runs[0], ast.Starred) else trees.list_of(runs)
        return node

    return trees.rewrite(tree, change)


def _is_clear(argument: ast.expr) -> bool:
    """Whether it needs no name beside it."""
    return not isinstance(argument, ast.Call) and not isinstance(getattr(argument, "value", 0), bool | None)


def _equal(a: ast.expr, b: ast.expr) -> bool:
    return (
        a.value == b.value
        if isinstance(a, ast.Constant) and isinstance(b, ast.Constant)
        else fingerprint(a) == fingerprint(b)
    )


def _runs(items: list[ast.expr]) -> list[ast.expr]:
    found: list[ast.expr] = []
    for _, group in groupby(items, fingerprint):
        run = list(group)
        is_repeated = len(run) >= _SHORTEST_RUN and isinstance(run[0], ast.Call)
        found += [ast.Starred(code("[_0 for _ in range(_1)]", run[0], ast.Constant(len(run))))] if is_repeated else run
    return found
