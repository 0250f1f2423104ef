"""How an exported program is called: the nesting of its arguments, and guards like `L['x'].size()[0] % 2 == 0`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import count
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
            plain = re.sub(r"\b(math\.|torch\.sym_)", "", re.sub(_OPERAND, size, guard))
            condition = parse_condition(plain, symbols)
        except Error:
            warn(f"inputs are not held against this guard of the program: {shorten(guard)}")
            continue
        if isinstance(condition, Condition):
            conditions.append(condition)
    return conditions


def _paths(module: Json) -> list[list[str]]:
    """The ways in which a guard may spell each of the flattened inputs."""
    if not (layouts := _argument_layouts(module)):
        return []
    signature, (positional, named) = _signature(module), layouts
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


def read_layout(module: Json) -> tuple[list[object], dict[str, object]] | None:
    layouts, indices = _argument_layouts(module), count()

    def nested(layout: Json, depth: int) -> object:
        if layout["type"] is None or depth > limits.SUBGRAPH_DEPTH:
            return next(indices)
        items = [nested(child, depth + 1) for child in layout["children_spec"]]
        if len(keys := _keys(layout)) == len(items) > 0:
            return dict(zip(keys, items, strict=True))
        return items if layout["type"] == "builtins.list" else tuple(items)

    if not layouts:
        return None
    positional, named = [[nested(child, 0) for child in layout["children_spec"]] for layout in layouts]
    return positional, {str(key): item for key, item in zip(_keys(layouts[1]), named, strict=False)}


def _signature(module: Json) -> Json:
    return (module.get("module_call_graph") or [{}])[0].get("signature") or {}


def _argument_layouts(module: Json) -> list[Json]:
    """Of the positional and of the named arguments. Old files record none."""
    recorded = _signature(module).get("in_spec", "")
    found = (
        parse_json(recorded.encode(), "the layout of the inputs")[1]["children_spec"]
        if recorded.startswith("[")
        else []
    )
    return found if [layout["type"] for layout in found] == ["builtins.tuple", "builtins.dict"] else []


def _keys(layout: Json) -> list[object]:
    context = layout["context"]
    keys = (
        parse_json(context.encode(), "the keys of the inputs")
        if str(context).startswith("[") and isinstance(context, str)
        else []
    )
    return [key for key in keys if isinstance(key, str | int)]
