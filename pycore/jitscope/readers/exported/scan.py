"""The safety audit of a .pt2 archive, which PyTorch loads with `torch.load`, `eval` and `dlopen`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import reading
from jitscope.model.audit import Finding
from jitscope.readers.exported import schema
from jitscope.readers.exported.files import OLD_PROGRAM
from jitscope.readers.exported.schema import Json
from jitscope.readers.exported.symbols import is_plain

if TYPE_CHECKING:
    from jitscope.readers.audit.findings import Scan

_NATIVE = (".so", ".dll", ".pyd", ".dylib", ".cubin", ".cpp")
_SYMBOLIC = r"_operator\.(?!attrgetter|methodcaller|call)[a-z_]+|math\.[a-z]+|torch\._?sym_[a-z]+"
_GUARD_PARTS = (
    r"\bL\['\w+'\]|\['\w+'\]|\.(size|stride|storage_offset|item|dim)\(|\b\d+\.\d*(e-?\d+)?|'\w*'"
    r"|\b(math\.(floor|ceil|trunc|sqrt|isnan)|torch\._?sym_[a-z]+|min|max|abs|round|int|float|and|or|not|is|if|else"
    r"|True|False|None)\b"
)


def scan_package(folder: Folder, scan: Scan) -> None:
    for name in folder.names():
        if name == OLD_PROGRAM or (name.startswith("models/") and name.endswith(".json")):
            with reading(name):
                _scan_program(parse_json(scan.read(folder, name), name), name, scan)
        elif name.startswith("data/") and name.endswith("_config.json"):
            with reading(name):
                for entry in parse_json(scan.read(folder, name), name).get("config", {}).values():
                    if entry["use_pickle"] or entry["path_name"].startswith("opaque_obj_"):
                        payload = f"{name.rpartition('/')[0]}/{entry['path_name']}"
                        scan.add_nested(folder.blob(payload), payload)
        elif name.startswith("serialized_") or (name.startswith("data/") and name.endswith(".pt")):
            if folder.blob(name).size:
                scan.add_nested(folder.blob(name), name)
        elif name.endswith(_NATIVE):
            scan.add(Finding("code", name, (name,), True, "machine code, or its source, that PyTorch would load", True))


def _scan_program(program: Json, where: str, scan: Scan) -> None:
    def flag(text: str, reason: str) -> None:
        scan.add(Finding("code", text[:200], (where,), True, reason, True))

    for graph in schema.all_graphs(program["graph_module"]["graph"]):
        targets = {node["target"] for node in graph["nodes"]}
        for node in graph["nodes"]:
            arguments = [schema.union(item["arg"]) for item in node["inputs"]]
            targets |= {content for kind, content in arguments if kind == "as_operator"}
        for target in targets:
            if re.fullmatch(r"torch\.ops(\.\w+){2,3}", target) and "__" not in target.split(".")[2]:
                scan.add_operators([schema.operator_name(target)[0]], where)
            elif not re.fullmatch(_SYMBOLIC, target):
                flag(target, "a Python function, not an operator, that running the program would call")
    pending = [program]
    while pending:
        value = pending.pop()
        if isinstance(value, dict) and "expr_str" in value and not is_plain(value["expr_str"]):
            flag(value["expr_str"], "a size that is more than arithmetic; loading would run it with eval")
        pending += [
            part for part in (value.values() if isinstance(value, dict) else value) if type(part) in (dict, list)
        ]
    for guard in program.get("guards_code", []):
        if re.search(r"[^\d\s()\[\],=<>!&|%*/+-]", re.sub(_GUARD_PARTS, "", guard)):
            flag(guard, "a guard that is more than arithmetic on sizes; PyTorch would run it as Python")
