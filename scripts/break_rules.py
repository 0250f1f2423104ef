"""Breaks shape rules picked at random, one at a time, and counts how many the tests notice. It needs no PyTorch.

    python scripts/break_rules.py --count 10 --seed 1

Each rule gets one small edit, in a copy of the package. An edit that survives shows a gap in the recorded calls,
unless it changes nothing that the rule does.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
RULES = Path("jitscope/operators/rules")
_SECONDS = 300
_OPERATORS: dict[type[ast.operator], type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
}
_WORDS = {"int64": "int32", "int32": "int64", "float32": "float64", "float64": "float32", "bool": "uint8"}
_NAMES = {"min": "max", "max": "min", "any": "all", "all": "any", "total": "times", "times": "total"}


class Edit(NamedTuple):
    old: ast.expr | ast.stmt
    new: str


def reversing(shape: ast.expr) -> Edit:
    return Edit(shape, f"({ast.unparse(shape)} and {ast.unparse(shape)}[::-1])")


def edits_of(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.Constant(value=bool(value)):
            yield Edit(node, repr(not value))
        case ast.Constant(value=int(value)):
            yield Edit(node, repr(value + 1))
        case ast.Constant(value=str(value)) if value in _WORDS:
            yield Edit(node, repr(_WORDS[value]))
        case ast.Name(id=name, ctx=ast.Load()) if name in _NAMES:
            yield Edit(node, _NAMES[name])
        case ast.Attribute(attr="dtype", ctx=ast.Load()):
            yield Edit(node, "'float64'")
        case ast.Subscript(value=ast.Attribute(attr="shape") as shape):
            yield reversing(shape)
        case ast.Call(args=arguments):
            yield from [reversing(x) for x in arguments if isinstance(x, ast.Attribute) and x.attr == "shape"]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            yield Edit(node, f"({ast.unparse(ast.BinOp(left, _OPERATORS[type(op)](), right))})")
        case ast.BoolOp(op, values):
            yield Edit(node, f"({ast.unparse(ast.BoolOp(ast.Or() if type(op) is ast.And else ast.And(), values))})")
        case ast.If(test=test) | ast.IfExp(test=test):
            yield Edit(test, f"(not ({ast.unparse(test)}))")
        case ast.Expr(value=ast.Call()) | ast.Raise():
            yield Edit(node, "pass")


def edits_in(node: ast.AST) -> list[Edit]:
    """Leaves out what bears on no result: annotations, the wording of messages, and `zip`'s own check."""
    if isinstance(node, ast.keyword) and node.arg == "strict":
        return []
    found = list(edits_of(node))
    if not isinstance(node, ast.Raise | ast.JoinedStr | ast.arguments):
        for child in ast.iter_child_nodes(node):
            if child not in (getattr(node, "annotation", None), getattr(node, "returns", None)):
                found += edits_in(child)
    return found


def rules_in(path: Path) -> Iterator[ast.FunctionDef]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef) and any(ast.unparse(d).startswith("rule(") for d in node.decorator_list):
            yield node


def choose_edit(rule: ast.FunctionDef, rng: random.Random) -> Edit:
    """A rule that only hands its arguments to a helper is made to give up."""
    edits = [edit for statement in rule.body for edit in edits_in(statement)]
    giving_up = "from jitscope.operators.rules.support import known; known(None)"
    return rng.choice(edits or [Edit(rule.body[-1], giving_up)])


def edited(source: bytes, edit: Edit) -> bytes:
    lines, old = source.splitlines(keepends=True), edit.old
    assert old.end_lineno is not None and old.end_col_offset is not None
    start = len(b"".join(lines[: old.lineno - 1])) + old.col_offset
    end = len(b"".join(lines[: old.end_lineno - 1])) + old.end_col_offset
    return source[:start] + edit.new.encode() + source[end:]


def passes(copy: Path, *arguments: str) -> bool:
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    command += ["--ignore=tests/shapes/test_against_torch.py", "--ignore=tests/sizes/test_formulas_in_torch.py"]
    command += arguments
    environment = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=_SECONDS)
    if done.returncode > 1:
        sys.exit(f"The tests did not run:\n{done.stdout}{done.stderr}")
    return done.returncode == 0


def survives(copy: Path, path: Path, edit: Edit) -> bool:
    source, compiled = path.read_bytes(), Path(cache_from_source(str(path)))
    try:
        path.write_bytes(edited(source, edit))
        compiled.unlink(missing_ok=True)
        # The rule's own family notices most edits, in a fraction of the time.
        own_family = f"tests/shapes/test_recorded.py::test_rules_agree_with_pytorch[{path.stem}]"
        return passes(copy, own_family) and passes(copy, "tests/shapes", "tests/sizes")
    finally:
        path.write_bytes(source)
        compiled.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / "pycore/jitscope", copy / "jitscope", ignore=shutil.ignore_patterns("_web"))
        if not passes(copy, "tests/shapes", "tests/sizes"):
            sys.exit("The tests fail before any rule is broken.")
        rules = [(path, rule) for path in sorted((copy / RULES).rglob("*.py")) for rule in rules_in(path)]
        picked = rng.sample(rules, min(options.count, len(rules)))
        survivors = 0
        for path, rule in picked:
            edit = choose_edit(rule, rng)
            survived = survives(copy, path, edit)
            survivors += survived
            change = f"{path.name}:{edit.old.lineno} {rule.name}: {ast.unparse(edit.old)[:80]} -> {edit.new[:80]}"
            print("SURVIVED" if survived else "caught  ", change, flush=True)
    print(f"The tests caught {len(picked) - survivors} of {len(picked)} broken rules, picked from {len(rules)}.")
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
