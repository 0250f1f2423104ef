"""A Python source file as a unit. Its top level is read for what it defines, and never run."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from jitscope.diagnostics import CompileError, Source
from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.callables import FunctionName, TypeName
from jitscope.frontend.constructs.forms import BUILTINS, SCRIPT_FORMS
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.functions import new_builder
from jitscope.frontend.core.sugar import Sugar
from jitscope.frontend.core.unit import Unit
from jitscope.frontend.python.classes import define_class, named_tuple_from_call
from jitscope.frontend.python.constants import GlobalVariable, rebound_globals
from jitscope.frontend.python.functions import LeftToPython, PythonFunction
from jitscope.frontend.python.names import Imported, builtin_exception, resolve_path
from jitscope.ir.types import ClassType
from jitscope.nesting import deep_recursion
from jitscope.syntax.python import parse_module

# So that bare functions need no imports.
_IMPLIED = {"torch": "torch", "math": "math", "F": "torch.nn.functional", "ops": "torch.ops"}


class PythonUnit(Unit):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.functions: dict[str, PythonFunction] = {}
        self.builder: Builder = new_builder(self, source)
        self._globals: dict[str, Sugar] = {}
        self._starred: list[str] = []
        with deep_recursion():
            module = parse_module(source)
            self._rebound = rebound_globals(module)
            self._read(module.body)

    def lookup(self, name: str) -> Sugar | None:
        found = self._globals.get(name)
        if found is not None or name in BUILTINS:
            return found
        if name in _IMPLIED:
            return resolve_path(_IMPLIED[name])
        for module in self._starred:
            if not isinstance(found := resolve_path(f"{module}.{name}"), Imported):
                return found
        return SCRIPT_FORMS.get(name) or builtin_exception(name)

    def names(self) -> Iterable[str]:
        return self._globals

    def meaning_of(self, node: ast.expr) -> Sugar | None:
        """Of a plain or dotted name."""
        if isinstance(node, ast.Attribute):
            outer = self.meaning_of(node.value)
            found = (
                outer.attribute(self.builder, node.attr, self.builder.span(node)) if outer and outer.path() else None
            )
            return found if isinstance(found, Sugar) else None
        return self.lookup(node.id) if isinstance(node, ast.Name) else None

    def path_of(self, node: ast.expr) -> str:
        """The full name of what a base class or a decorator names, or else its text."""
        meaning = self.meaning_of(node)
        return (meaning.path() if meaning else "") or self.builder.span(node).text

    def decorators(self, node: ast.FunctionDef | ast.ClassDef) -> list[str]:
        return [self.path_of(item.func if isinstance(item, ast.Call) else item) for item in node.decorator_list]

    def add_function(
        self, name: str, node: ast.FunctionDef, owner: ClassType | None = None, *, is_listed: bool = True
    ) -> PythonFunction:
        function = PythonFunction(self, name, node, self.builder.span(node), owner)
        if is_listed:
            self.functions[name] = function
        return function

    def _read(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            match node:
                case ast.Import():
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        self._globals[alias.asname or top] = resolve_path(alias.name if alias.asname else top)
                case ast.ImportFrom():
                    self._import_from(node)
                case ast.FunctionDef():
                    self._globals[node.name] = self._function(node)
                case ast.ClassDef():
                    self._globals[node.name] = define_class(self, node)
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if node.value:
                    self._globals[name] = self._global(name, node.value)
                case ast.If() | ast.Try():
                    self._read([inner for inner in node.body if isinstance(inner, ast.Import | ast.ImportFrom)])

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name == "*":
                self._starred.append(module)
            else:
                self._globals[alias.asname or alias.name] = resolve_path(f"{module}.{alias.name}")

    def _function(self, node: ast.FunctionDef) -> Sugar:
        marks = self.decorators(node)
        is_left = "torch.jit.ignore" in marks or "torch.jit.unused" in marks
        function = self.add_function(node.name, node, is_listed=not is_left)
        return LeftToPython(function, "torch.jit.unused" in marks) if is_left else FunctionName(function)

    def _global(self, name: str, node: ast.expr) -> Sugar:
        """Another name for a function, a module or a type. TorchScript sees no other global."""
        try:
            if isinstance(node, ast.Call):
                if node.args and self.path_of(node.func) == "torch.jit.script":
                    return self._global(name, node.args[0])
                found = named_tuple_from_call(self, node)
            else:
                found = self.meaning_of(node)
            if found is None and isinstance(node, ast.Name | ast.Subscript | ast.BinOp):
                found = TypeName(parse_type(self.builder, node))
        except CompileError:
            found = None
        if found is None or isinstance(found, GlobalVariable):
            return GlobalVariable(name, None if name in self._rebound else node)
        return found
