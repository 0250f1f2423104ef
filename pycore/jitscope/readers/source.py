"""Python source: read as `torch.jit.script` would read it, or as an ordinary `nn.Module` if it defines one."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from jitscope.diagnostics import CompileError, Error, Source
from jitscope.frontend.python.module import PythonUnit
from jitscope.ir.function import Function
from jitscope.model.model import Model
from jitscope.readers.choices import Offer
from jitscope.syntax.python import parse_module

MAX_SOURCE_LENGTH = 8 << 20


class SourceModel(Model):
    def __init__(self, source: Source) -> None:
        super().__init__("TorchScript source")
        unit = PythonUnit(source)
        self.warnings = unit.warnings
        self.functions = self._functions = unit.functions
        refused = [function for function in unit.functions.values() if function.refusal]
        if refused and len(refused) == len(unit.functions):
            raise CompileError(refused[0].refusal, refused[0].span)
        for function in refused:
            unit.warn(f"{function.qualified_name}: {function.refusal}")

    @property
    def entry(self) -> Function | None:
        """`forward` if there is one, or else the last function: helpers come before what uses them."""
        usable = [function for function in self._functions.values() if not function.refusal]
        free = [function for function in usable if "." not in function.qualified_name]
        return self._functions.get("forward") or next(reversed(free or usable), None)

    def _main(self) -> Function:
        if self.entry is None:
            raise Error("the source defines no function")
        return self.entry


def as_source(text: str, name: str) -> Source:
    if len(text) > MAX_SOURCE_LENGTH:
        raise Error(f"the source is longer than the limit of {MAX_SOURCE_LENGTH:,} characters")
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def compile_source(text: str, name: str = "<source>") -> Model:
    return SourceModel(as_source(text, name))


def read_source(
    text: str,
    name: str = "<source>",
    *,
    path: str | None = None,
    build: str | None = None,
    weights: Model | None = None,
    offer: Offer | None = None,
) -> Model:
    """`path` is the file that the text came from, beside which its imports are looked for."""
    source = as_source(text, name)
    is_asked_for = bool(build) or weights is not None
    if not is_asked_for and not re.search(r"\bnn\b|Module|def forward\b", source.text):
        return SourceModel(source)
    tree = parse_module(source)
    if not is_asked_for and not any([_may_define_a_model(node) for node in tree.body]):
        return SourceModel(source)
    from jitscope.readers.eager.program import Program
    from jitscope.readers.eager.read import read_program

    program = Program(source, path, tree)
    if offer is not None:
        offer.candidates = program.candidates
    if not is_asked_for:
        if not program.candidates:
            return SourceModel(source)
        if (scripted := _as_torchscript(source, tree)) is not None:
            scripted.warnings.append(
                f"This is read as TorchScript. For its module, give --build {program.candidates[0].build!r}"
            )
            return scripted
    model = read_program(program, build, weights, offer or Offer())
    model.functions = {**model.functions, **_free_functions(source, tree)}
    return model


def _may_define_a_model(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return bool(node.bases)
    return any([isinstance(each, ast.Attribute) and each.attr == "Sequential" for each in ast.walk(node)])


def _is_typed(node: ast.FunctionDef) -> bool:
    """Whether it looks written for TorchScript."""
    is_decorated = any(["script" in ast.unparse(decorator) for decorator in node.decorator_list])
    return is_decorated or bool(node.type_comment) or any([formal.annotation for formal in node.args.args])


def _as_torchscript(source: Source, tree: ast.Module) -> Model | None:
    """A file whose main function is TorchScript, and no part of its module, is about that function."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    last = next((node for node in functions if node.name == "forward"), functions[-1] if functions else None)
    if last is None or not _is_typed(last):
        return None
    if any(
        [isinstance(n, ast.Name) and n.id == last.name for top in tree.body if top is not last for n in ast.walk(top)]
    ):
        return None
    try:
        model = SourceModel(source)
        _ = model.graph
    except Error:
        return None
    return model


def _free_functions(source: Source, tree: ast.Module) -> dict[str, Function]:
    """Beside a module, `--function` still reaches the functions that compile as TorchScript."""
    if not any([isinstance(node, ast.FunctionDef) for node in tree.body]):
        return {}
    found = {}
    with suppress(Error):
        for name, function in SourceModel(source).functions.items():
            with suppress(Error):
                if "." not in name and function.graph:
                    found[name] = function
    return found
