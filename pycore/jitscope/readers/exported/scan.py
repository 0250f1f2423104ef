"""The safety audit of a .pt2 archive, which PyTorch loads with `torch.load`, `eval` and `dlopen`."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expecting_damage, reading
from jitscope.model.audit import Finding
from jitscope.readers.exported import schema
from jitscope.readers.exported.files import OLD_PROGRAM
from jitscope.readers.exported.schema import Json
from jitscope.readers.exported.symbols import is_plain

if TYPE_CHECKING:
    from jitscope.readers.audit.findings import Scan

_NATIVE = (".so", ".dll", ".pyd", ".dylib", ".cubin", ".cpp")
_HARMLESS = (
    r"_operator\.(?!attrgetter|methodcaller|call)[a-z_]+|math\.[a-z]+|torch\._?sym_[a-z]+|(builtins\.)?round"
    r"|torch\.(_C\._|autograd\.grad_mode\.)set_grad_enabled|torch\.amp\.autocast_mode\._(enter|exit)_autocast"
    r"|torch\.fx\.experimental\.symbolic_shapes\.cast_symbool_to_symint_guardless"
    r"|torch\._functorch\.(predispatch|vmap)\.(_(add|remove)_batch_dim|_(vmap|jvp|grad)_(in|de)crement_nesting"
    r"|lazy_load_decompositions|_(make|unpack)_dual|_(un)?wrap_for_grad|_(enter|exit)_dual_level)"
)
"""The functions that `torch.export` itself writes as targets: arithmetic, modes and `torch.func`'s bookkeeping."""
_GUARD_STEPS = (
    (r"'[^'\"\\{}\n]*'", "0"),
    (r"\.(size|stride|storage_offset|item|dim|numel)\((-?\d+)?\)", "[0]"),
    (r"\bL(\[-?\d+\]|\.(?!__)[^\W\d]\w*+)++", "0"),
    (r"\b\d+(\.\d*)?(e[-+]?\d+)?|\b(True|False|None|inf|nan|math\.(inf|nan))\b", "0"),
    (r"\b(math\.(floor|ceil|trunc|sqrt|isnan|log2)|torch\._?sym_[a-z]+|min|max|abs|round|int|float|len)\(", "+("),
    (r"\b(and|or|not|is|if|else)\b", "+"),
)
"""In turn, they leave of a harmless guard only zeros, brackets and operators."""
_BUILT_IN_CONTAINERS = ("builtins.", "collections.OrderedDict", "collections.defaultdict", "collections.deque")


def scan_package(folder: Folder, scan: Scan) -> None:
    """PyTorch finds a record whatever the case of its name."""
    containers: set[str] = set()
    for name in folder.names():
        lower = name.lower()
        if lower == OLD_PROGRAM or (lower.startswith("models/") and lower.endswith(".json")):
            with reading(name):
                program = parse_json(scan.read(folder, name), name)
                _scan_program(program, name, scan)
                containers |= _scan_specs(program, name, scan)
    for name in folder.names():
        lower = name.lower()
        if lower.startswith("data/") and lower.endswith("_config.json"):
            with reading(name):
                for entry in parse_json(scan.read(folder, name), name).get("config", {}).values():
                    if entry["use_pickle"] or entry["path_name"].startswith("opaque_obj_"):
                        payload = f"{name.rpartition('/')[0]}/{entry['path_name']}"
                        scan.add_nested(folder.blob(payload), payload)
        elif lower.startswith("serialized_") or (lower.startswith("data/") and lower.endswith(".pt")):
            if lower != OLD_PROGRAM and folder.blob(name).size:
                is_inputs = lower.startswith(("data/sample_inputs/", "serialized_example_inputs"))
                scan.add_nested(folder.blob(name), name, len(containers) * is_inputs)
        elif lower == "data.pkl":  # No program has one, but `torch.load` would unpickle it.
            scan.add_nested(folder.blob(name), name)
        elif lower.endswith(_NATIVE):
            scan.add(Finding("code", name, (name,), True, "machine code, or its source, that PyTorch would load", True))


def _scan_specs(program: Json, where: str, scan: Scan) -> set[str]:
    """Loading imports the factory of a `defaultdict` and the class of an enum key. Returns the user's containers."""
    pending: list[object] = []
    for entry in program["graph_module"].get("module_call_graph", []):
        pending += [(entry.get("signature") or {}).get(key) for key in ("in_spec", "out_spec")]
    if isinstance(old := program["graph_module"].get("call_spec"), dict):
        pending += old.values()
    containers = set()
    while pending:
        value = pending.pop()
        if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
            with suppress(Error), expecting_damage():  # A context is JSON within a string, unless it is a mere key.
                pending.append(parse_json(value.encode(), where))
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
            if isinstance(module := value.get("default_factory_module"), str):
                scan.add_globals({f"{module}.{str(value.get('default_factory_name'))[:200]}": False}, where)
            if "__enum__" in value and isinstance(name := value.get("fqn"), str):
                scan.add_globals({name.replace(":", "."): False}, where)
            if isinstance(kind := value.get("type"), str) and not kind.startswith(_BUILT_IN_CONTAINERS):
                containers.add(f"{kind} {value.get('context')}")
    return containers


def _is_arithmetic(guard: str) -> bool:
    """It reads sizes along paths into the inputs, and calls nothing but the functions of arithmetic."""
    if "'''" in guard:
        return False
    for pattern, stand_in in _GUARD_STEPS:
        guard = re.sub(pattern, stand_in, guard)
    return not re.search(r"[^0 ()\[\],=<>!&|^%*/+-]|[0)\]] *\(", guard)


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
            elif not re.fullmatch(_HARMLESS, target):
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
        if not _is_arithmetic(guard):
            flag(guard, "a guard that is more than arithmetic on sizes; PyTorch would run it as Python")
