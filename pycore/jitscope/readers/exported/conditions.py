"""The guards that an exported program stores as Python text, such as `L['x'].size()[0] % 2 == 0`, as conditions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from jitscope import limits
from jitscope.diagnostics import Error, shorten
from jitscope.formats.bytes.json_text import parse_json
from jitscope.sizes import Condition, Formula, parse_condition, symbols_in
from jitscope.sizes.formula import of_atom

if TYPE_CHECKING:
    from jitscope.ir.graph import Value
    from jitscope.readers.exported.schema import Json

_OPERAND = r"""(L(?:\[[^\]]*\]|\.(?!size\()\w+)+)(?:\.size\(\)\[(\d{1,2})\])?"""


def read_conditions(
    guards: Sequence[str], module: Json, inputs: Sequence[Value], warn: Callable[[str], None]
) -> list[Condition]:
    by_path = (
        {path: value for paths, value in zip(_paths(module), inputs, strict=False) for path in paths} if guards else {}
    )
    symbols: dict[str, Formula] = {}

    def size(match: re.Match[str]) -> str:
        value = by_path.get(match[1])
        found = None if value is None else value.known
        if match[2] is not None:
            found = dict(enumerate(value.shape or ())).get(int(match[2])) if value else None
        if not isinstance(found, int | Formula):
            raise Error("it is not about a size")
        symbols.update({each.name: of_atom(each) for each in symbols_in(found)})
        return f"({found})"

    conditions = []
    for guard in guards:
        try:
            condition = parse_condition(re.sub(_OPERAND, size, guard), symbols)
        except Error:
            warn(f"inputs are not held against this guard of the program: {shorten(guard)}")
            continue
        if isinstance(condition, Condition):
            conditions.append(condition)
    return conditions


def _paths(module: Json) -> list[list[str]]:
    """The ways in which a guard may spell each of the flattened inputs."""
    signature = (module.get("module_call_graph") or [{}])[0].get("signature") or {}
    if not signature.get("in_spec", "").startswith("["):
        return []
    positional, named = parse_json(signature["in_spec"].encode(), "the layout of the inputs")[1]["children_spec"]
    fields = module.get("treespec_namedtuple_fields") or {}
    names = [*(signature.get("forward_arg_names") or [])[: len(positional["children_spec"])], *_keys(named)]
    found: list[list[str]] = []

    def visit(layout: Json, paths: list[str], depth: int) -> None:
        if layout["type"] is None or depth > limits.SUBGRAPH_DEPTH:
            found.append(paths)
            return
        keys = _keys(layout) or (fields.get(str(layout["context"])) or {}).get("field_names", [])
        for index, child in enumerate(layout["children_spec"]):
            steps = [f"[{index}]", *([f"[{keys[index]!r}]", f".{keys[index]}"] if index < len(keys) else [])]
            visit(child, [path + step for path in paths for step in steps][: limits.SUBGRAPH_DEPTH * 3], depth + 1)

    for name, layout in zip(names, [*positional["children_spec"], *named["children_spec"]], strict=False):
        stem, _, position = str(name).rpartition("_")  # How the items of `*args` are named.
        visit(layout, [f"L[{name!r}]", f"L[{stem!r}][{position}]"], 0)
    return found


def _keys(layout: Json) -> list[object]:
    context = layout["context"]
    keys = (
        parse_json(context.encode(), "the keys of the inputs")
        if str(context).startswith("[") and isinstance(context, str)
        else []
    )
    return [key for key in keys if isinstance(key, str | int)]
