"""Sources of modules for the interpreter: real ones with expressions replaced, and calls of its library with junk."""

from __future__ import annotations

import ast
import json
import random
from contextlib import suppress
from pathlib import Path

import jitscope
from jitscope.diagnostics import Error
from jitscope.ir.verifier import verify
from jitscope.readers.eager.python import files, methods
from jitscope.readers.source import read_source

FIXTURES = Path(__file__).parents[2] / "tests/fixtures/eager"
CASES = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))
JUNK = """x; x.size(0); x.shape; x.sum() > 0; x.sum().item(); x.dtype; x.device; x.unbind(0); x[0]; None; True; -1; 0; 2
    1.5; 1j; 2**70; 'a'; b'a'; ...; []; (); {}; [1, 2]; (x, x); {'a': x}; {1}; range(3); range(len(x)); slice(1); self
    nn.Linear; nn.ReLU(); torch; torch.ones(2); torch.tensor([1.0]); torch.int64; int; len; iter([1]); (lambda *a: a)
    unknown; unknown(); [[]]; float('nan'); nn.Parameter(torch.ones(2)); (None if x.sum() > 0 else x)"""
VALUES = [value.strip() for value in JUNK.replace("\n", ";").split(";")]
FORMS = [
    *[f"{{}} {symbol} {{}}" for symbol in "+ - * / // % ** @ << & | < == != in is and or".split()],
    *["({})[{}]", "({})[{}:{}]", "({})({})", "[*({}), {}]", "{{({}): {}}}", "-({})", "f'{{({})}}'", "[{} for i in {}]"],
]
STATEMENTS = [
    *["y = {}"] * 8,
    *["a, *y = {}", "y = {}; y += {}", "y = {}; y[{}] = {}", "y = {}; y.data = {}", "y = {}; del y[{}]"],
    *["for y in {}: x = {}", "while x.sum() > 0: y = {}; x = {}", "y = {}\n  if x.sum() > 0: y = {}", "with {}: pass"],
]
IMPORTS = (
    "import torch, math, numpy, einops, itertools, unknown\nfrom torch import nn\nimport torch.nn.functional as F\n"
)


def _callees() -> list[str]:
    stems = {"builtins": "", "torch": "torch.", "nn": "nn.", "functional": "F.", "numpy": "numpy."}
    stems |= {"standard": "itertools.", "einops": "einops."}
    names = [prefix + name for stem, prefix in stems.items() for name in files._library_outline(stem).names]
    names += (
        "len round zip enumerate reversed next getattr setattr isinstance format super math.sqrt math.log".split() * 5
    )
    names += [f"({{}}).{name}" for table in methods._METHODS.values() for name in table] * 3
    return names + [f"x.{name}" for name in "view size to sum expand split max new tolist type add_".split()] * 5


def program(data: bytes) -> tuple[str, str, list[str]]:
    """A source, its build and its inputs."""
    rng = random.Random(data)
    if rng.random() < 0.3:
        name = rng.choice(list(CASES))
        return _edited(rng, (FIXTURES / f"{name}.txt").read_text("utf-8")), CASES[name]["build"], CASES[name]["inputs"]
    callees = _callees()

    def expression(depth: int) -> str:
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(VALUES)
        call = f"{rng.choice(callees)}({', '.join(['{}'] * rng.randrange(4))})"
        form = call if rng.random() < 0.7 else rng.choice(FORMS)
        return f"({form.format(*[expression(depth - 1) for _ in range(4)])})"

    statement = rng.choice(STATEMENTS).format(*[expression(rng.choice([1, 1, 2])) for _ in range(3)])
    built = "self.y = self.forward(torch.ones(2, 3))" if rng.random() < 0.4 else "pass"
    methods_ = f" def __init__(self): {built}\n def forward(self, x):\n  y = 0\n  {statement}\n  return y"
    return f"{IMPORTS}class Net(nn.Module):\n{methods_}", "Net()", ["float32[2,3]"]


def _edited(rng: random.Random, text: str) -> str:
    tree = ast.parse(text)
    loads = [
        n for n in ast.walk(tree) if isinstance(n, ast.expr) and not isinstance(getattr(n, "ctx", None), ast.Store)
    ]
    targets = rng.sample(loads, 2)

    class Editor(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.JoinedStr):
                return node
            if node not in targets:
                return self.generic_visit(node)
            return ast.Name(f"({rng.choice(VALUES) if rng.random() < 0.5 else rng.choice(texts)})")

    texts = [ast.unparse(node) for node in rng.sample(loads, 8)]
    return ast.unparse(Editor().visit(tree))


def read(data: bytes) -> None:
    text, build, inputs = program(data)
    with suppress(Error):
        model = read_source(text, build=build)
        with suppress(Error):
            verify(model.graph)
        verify(jitscope.simplify(model, inputs))


def seeds() -> list[bytes]:
    return [bytes([number]) for number in range(8)]
