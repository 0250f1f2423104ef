"""Compare jitscope with the installed PyTorch, graph by graph: `python scripts/compare.py FILE...`

A file is a TorchScript archive or Python source. PyTorch loads the archive and runs the source, so name only
files that you trust. Exits 1 if any graph differs.
"""

from __future__ import annotations

import argparse
import importlib
import inspect
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jitscope
from graph_text import difference

INLINED = "(inlined)"


def _torch() -> Any:
    warnings.filterwarnings("ignore", message=".*deprecated.*")
    return importlib.import_module("torch")


def graphs_of_source(path: Path) -> dict[str, str | Exception]:
    """Each function at the top level of a file, as `torch.jit.script` compiles it, or its error."""
    torch = _torch()
    # PyTorch remembers classes by name, so each file is a module of its own.
    name = f"source_{len(sys.modules)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_text(encoding="utf-8"), str(path), "exec", dont_inherit=True), vars(module))
    graphs: dict[str, str | Exception] = {}
    for key, function in list(vars(module).items()):
        is_own = inspect.isfunction(function) and function.__module__ == name
        if isinstance(function, torch.jit.ScriptFunction) or (
            is_own and not hasattr(function, "_torchscript_modifier")
        ):
            try:
                text = str(torch.jit.script(function).graph)
                graphs[key] = text.replace(f"__torch__.{name}.", "__torch__.").replace(f'"{name}.', '"__main__.')
            except Exception as error:  # PyTorch refuses code with exceptions of many classes.
                graphs[key] = error
    return graphs


def _text(graph: Any) -> str:
    # A value is named after its attribute, and a space or a comma in that name would make the text ambiguous.
    for node in graph.findAllNodes("prim::GetAttr"):
        if not node.s("name").isidentifier():
            node.output().setDebugName("attribute")
    return str(graph)


def _methods(module: Any) -> Iterator[tuple[str, Any]]:
    for name in module._c._method_names():
        yield f"{module._c._type().qualified_name()}.{name}", module._c._get_method(name)
    for child in module.children():
        yield from _methods(child)


def graphs_of_archive(path: Path) -> dict[str, str | Exception]:
    torch = _torch()
    module = torch.jit.load(path, map_location="cpu")
    graphs: dict[str, str | Exception] = {name: _text(method.graph) for name, method in _methods(module)}
    if hasattr(module, "forward"):
        graph, size = module.graph.copy(), 0
        # `inlined_graph` also optimizes each callee. Without that, PyTorch inlines one level at a time.
        with torch.jit.optimized_execution(False):
            while size != (size := len(str(graph))):
                torch._C._jit_pass_inline(graph)
        graphs[INLINED] = _text(graph)
    return graphs


def differences(path: Path) -> Iterator[tuple[str, str]]:
    """For each function, what differs: nothing if the graphs are equal, or if both compilers refuse it."""
    expected = graphs_of_source(path) if path.suffix == ".py" else graphs_of_archive(path)
    model = jitscope.load(path)
    for name, wanted in expected.items():
        try:
            found = str(model.inlined_graph if name == INLINED else model.functions[name].graph)
        except jitscope.Error as error:
            yield name, "" if isinstance(wanted, Exception) else f"only jitscope refuses it:\n{error}"
        else:
            yield (
                name,
                f"only PyTorch refuses it:\n{wanted}" if isinstance(wanted, Exception) else difference(wanted, found),
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--import", dest="modules", action="append", default=[], help="a package that registers operators"
    )
    args = parser.parse_args()
    for module in args.modules:
        importlib.import_module(module)
    equal_files = 0
    for path in args.files:
        results = dict(differences(path))
        for name, problem in results.items():
            if problem:
                print(f"{path}: {name}\n" + "\n".join(problem.split("\n")[:30]))
        equal = list(results.values()).count("")
        equal_files += equal == len(results)
        print(f"{path}: {equal} of {len(results)} graphs are equal", flush=True)
    print(f"{equal_files} of {len(args.files)} files are equal in full")
    return int(equal_files != len(args.files))


if __name__ == "__main__":
    sys.exit(main())
