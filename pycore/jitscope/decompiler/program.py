"""A model to the text of `model.py` and the tensors of its weights file."""

from __future__ import annotations

import ast
import re
from typing import Final, NamedTuple

from jitscope.decompiler.classes.loading import WEIGHTS_FILE, Loader
from jitscope.decompiler.classes.modules import Modules
from jitscope.decompiler.classes.records import write_type
from jitscope.decompiler.functions.translate import translate
from jitscope.decompiler.helpers import HELPERS, IMPORTS
from jitscope.decompiler.outline import outline
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.printer import Line, print_body
from jitscope.decompiler.python.trees import Body
from jitscope.decompiler.signature import restore_parameters
from jitscope.decompiler.unit import Mark, Unit
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.model.model import Model
from jitscope.nesting import deep_recursion
from jitscope.readers.exported.package import ExportedModel

HEADING: Final = (
    '"""Decompiled by jitscope. `load()` gives the model with its weights. The model\'s licence still applies."""'
)


class Program(NamedTuple):
    lines: list[Line]
    marks: list[Mark]
    """By the numbers that the lines have."""
    tensors: dict[str, Tensor]
    alike: list[tuple[Function, Function]]
    """A method, and the one of the same structure whose code stands for it."""
    warnings: list[str]
    """All in which the code differs from the file."""

    @property
    def source(self) -> str:
        return "".join([f"{line.text}\n" for line in self.lines])


def write_program(model: Model) -> Program:
    if model.root is None:
        what = "is source already" if model.functions else "holds weights but no code"
        raise Error(f"this file ({model.format}) {what}. Only TorchScript and torch.export files can be decompiled")
    entry = model.entry
    is_exported = entry is not None and entry.has_recorded_shapes
    unit = Unit(knows_frozen=not is_exported and "model.json" not in model.format)
    with deep_recursion():
        root = outline(model.root) if is_exported else model.root
        if isinstance(model, ExportedModel):
            forward = root.type.members.methods["forward"].graph
            if not restore_parameters(forward, model.call_signature):
                unit.warn("forward takes each tensor by itself: the file does not describe the class that held them")
        modules = Modules(unit, root)
        modules.write()
        loader = Loader(unit, modules)
        constructor = modules.classes[-1].body[0]
        assert isinstance(constructor, ast.FunctionDef)
        constructor.body += loader.register()
        loader.restore()
        body = [*_write_rest(unit, loader), *modules.classes, loader.definition()]
        lines = [*_preamble(unit, body), Line(""), Line(""), *print_body(body)]
    return Program(lines, unit.marks, unit.weights.tensors, unit.alike, list(unit.warnings))


def _write_rest(unit: Unit, loader: Loader) -> Body:
    """The functions, classes and constants that code has named, each of which may name more."""
    functions: Body = []
    types: Body = []
    constants = 0
    while len(functions) < len(unit.functions) or len(types) < len(unit.types) or constants < len(unit.constants):
        for name, graph, function in unit.functions[len(functions) :]:
            functions.append(translate(unit, name, function or graph).definition)
        types += [write_type(unit, name, type_) for name, type_ in unit.types[len(types) :]]
        for value, name in list(unit.constants.items())[constants:]:
            loader.constant(value, name)
            constants += 1
    # A default value may be a member of an enum, or a named tuple.
    ranks = [
        (not isinstance(type_, t.EnumType), isinstance(type_, t.ClassType), type_.depth) for _, type_ in unit.types
    ]
    order = sorted(range(len(types)), key=ranks.__getitem__)
    records, classes = [[types[at] for at in order if ranks[at][1] is is_class] for is_class in (False, True)]
    defaults = [trees.assign(trees.name(name), value) for name, value in unit.defaults.values()]
    return [*records, *defaults, *classes, *functions]


def _preamble(unit: Unit, body: Body) -> list[Line]:
    used = set(trees.names_in(*body))
    helpers = []
    for name, text in reversed(HELPERS.items()):
        if name in used:
            helpers.append(text)
            used.update([node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)])
    sections: list[list[str]] = [[], []]
    for name, (section, line) in IMPORTS.items():
        sections[section] += [line] * (name in used or name == "Path")
    sections[1] += [
        f"import {library}  # noqa: F401 (it registers its operators)" for library in sorted(unit.libraries)
    ]
    parts = [HEADING, *["from __future__ import annotations"] * bool(unit.types), *map(_imports, sections)]
    text = "\n\n".join([*parts, f'WEIGHTS = Path(__file__).with_name("{WEIGHTS_FILE}")'])
    return [Line(line) for line in "\n\n\n".join([text, *helpers[::-1]]).split("\n")]


def _imports(lines: list[str]) -> str:
    ordered = "\n".join(sorted(lines, key=lambda line: (line.startswith("from"), line)))
    return re.sub(r"(?m)^(from (\S+) import .*)\nfrom \2 import (.*)", r"\1, \3", ordered)
