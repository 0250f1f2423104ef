"""Add operators to jitscope's schema table, from the installed PyTorch or from files of printed schemas.

    python scripts/update_schemas.py [--import torchvision]     the installed PyTorch; its order of overloads wins
    python scripts/update_schemas.py --file NEW.txt             a file with one schema to a line
    python scripts/update_schemas.py --file OLD.txt --old       the same, from a release that only old archives need

Nothing is ever removed: files of every era must keep opening.
"""

from __future__ import annotations

import argparse
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jitscope.diagnostics import Error
from jitscope.operators import table
from jitscope.operators.schema_parser import parse_schema

TABLE = Path(table.__file__).with_name("schemas.txt")


@dataclass
class Entry:
    rest: str
    is_old: bool = False
    has_effects: bool = False


Table = dict[str, dict[object, Entry]]


def add(entries: Table, text: str, *, is_old: bool = False, has_effects: bool = False) -> None:
    """Overloads that take the same arguments are one overload, however a release prints them."""
    try:
        schema = parse_schema(text, table.native_class)
    except Error as error:
        print(f"skipped: {error}")
        return
    name, rest = schema.name, text.removeprefix(schema.name)
    if "::" not in name:
        name = f"{schema.arguments[0].type}::{name}"
    key = tuple((a.name, str(a.type), a.is_keyword_only, repr(a.default)) for a in schema.arguments)
    entries.setdefault(name, {}).setdefault(
        (key, schema.is_vararg, str(schema.result_type)), Entry(rest, is_old, has_effects)
    )


def read_table() -> Table:
    entries: Table = {}
    for line in TABLE.read_text(encoding="utf-8").splitlines() if TABLE.exists() else []:
        name, flags, rest = line.split("\t")
        add(entries, name + rest, is_old="o" in flags, has_effects="e" in flags)
    return entries


def survives_unused(torch: Any, schema: Any) -> bool:
    """PyTorch does not say which operators have effects, but its dead-code elimination keeps those."""
    graph = torch._C.Graph()
    inputs = []
    for argument in schema.arguments:
        inputs.append(graph.addInput())
        inputs[-1].setType(argument.type)
    node = graph.insertNode(graph.create(schema.name, inputs, 0))
    for result in schema.returns:
        node.addOutput().setType(result.type)
    try:
        torch._C._jit_pass_dce(graph)
    except (RuntimeError, IndexError):
        return False
    return not schema.is_mutable and any(True for _ in graph.nodes())


def read_pytorch(modules: list[str]) -> Table:
    torch = importlib.import_module("torch")
    for module in modules:
        importlib.import_module(module)
    entries: Table = {}
    for name in sorted({schema.name for schema in torch._C._jit_get_all_schemas()}):
        for schema in torch._C._jit_get_schemas_for_operator(name):
            is_internal = name.startswith("prim::") and "..." in str(schema) and name != "prim::Print"
            add(entries, str(schema), has_effects=not is_internal and survives_unused(torch, schema))
    for schema in torch._C._jit_get_custom_class_schemas():
        add(entries, str(schema))
    return entries


def merge(first: Table, second: Table) -> Table:
    """`first` sets the order; an overload that only `second` has stays behind the one it followed there."""
    merged: Table = {}
    for name in sorted(first | second):
        ours, theirs = first.get(name, {}), second.get(name, {})
        order, place = list(ours), 0
        for key, entry in theirs.items():
            if key in ours:
                ours[key].has_effects |= entry.has_effects
                place = order.index(key) + 1
            else:
                order.insert(len(order) if entry.is_old else place, key)
                place += not entry.is_old
        merged[name] = {key: ours.get(key) or theirs[key] for key in order}
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--file", type=Path)
    parser.add_argument("--old", action="store_true")
    parser.add_argument(
        "--import", dest="modules", action="append", default=[], help="a package that registers operators"
    )
    args = parser.parse_args()
    new: Table = {} if args.file else read_pytorch(args.modules)
    for line in args.file.read_text(encoding="utf-8").splitlines() if args.file else []:
        add(new, line, is_old=args.old)
    merged = merge(read_table(), new) if args.old else merge(new, read_table())
    lines = [
        f"{name}\t{'o' * entry.is_old}{'e' * entry.has_effects}\t{entry.rest}\n"
        for name, entries in merged.items()
        for entry in entries.values()
    ]
    TABLE.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"{len(lines)} schemas of {len(merged)} operators")


if __name__ == "__main__":
    main()
