"""A source file, opened in an interpreter of its own: what it can build, and the building of it."""

from __future__ import annotations

import ast
import re
from functools import cached_property

from jitscope.diagnostics import CompileError, Error, Source, shorten
from jitscope.readers.choices import Candidate
from jitscope.readers.eager.package import Package
from jitscope.readers.eager.python import calls, expressions, text
from jitscope.readers.eager.python.files import File, Importer
from jitscope.readers.eager.python.machine import LimitError, Machine, Raised
from jitscope.readers.eager.python.outline import Outline
from jitscope.readers.eager.python.values import Class, Closure, Frame, Namespace, Object, Opaque, find, is_module
from jitscope.readers.eager.running import interpreting
from jitscope.syntax.python import parse_module

_MOST_LISTED = 30


class ChooseBuildError(Error):
    """The source does not say what to build. Pass an expression to `load` as `build`."""

    def __init__(self, problem: str, candidates: list[Candidate]) -> None:
        self.problem, self.candidates = problem, candidates
        listed = [f"\n  {shorten(each.signature, 200)}" for each in candidates[:_MOST_LISTED]]
        more = f"\n  and {len(candidates) - _MOST_LISTED} more" * (len(candidates) > _MOST_LISTED)
        advice = f". Say what to build, as in --build {candidates[0].build!r}. The file defines:" if candidates else ""
        super().__init__(f"{problem}{advice}{''.join(listed)}{more}")


class Program:
    def __init__(self, source: Source, path: str | None = None, tree: ast.Module | None = None) -> None:
        package = Package(path)
        self.source = source
        self.vm = Machine(Importer(package.find))
        self.file = File(package.main, Outline((tree or parse_module(source)).body), source)
        self.vm.importer.modules[package.main] = Namespace(package.main, self.file)

    def build(self, expression: str) -> Object:
        """The model is put in eval mode, unless the expression ends by choosing a mode."""
        source = Source("build", expression.strip())
        body = parse_module(source).body
        if len(body) != 1 or not isinstance(body[0], ast.Expr):
            raise Error(f"the build must be one expression, such as Net(num_classes=10), not {shorten(expression)!r}")
        vm, node = self.vm, body[0].value
        for each in ast.walk(node):
            if isinstance(each, ast.keyword) and isinstance(each.value, ast.Constant) and each.value.value is ...:
                raise Error(f"the build needs a value in place of the dots in {each.arg}=...")
        with interpreting(vm):
            frame = vm.user = Frame({}, None, self.file, source, node)
            try:
                frame.variables.update(self._conveniences())
                made = expressions.evaluate(vm, frame, node)
                frame.at = node
                made = calls.call(vm, made, []) if type(made) in (Class, Closure) else made
                if type(made) is Opaque:
                    raise vm.unsupported(f"this comes from {made.name}, whose package is not read")
                if not is_module(made):
                    raise vm.unsupported(f"this gives a {text.type_name(made)}, not an nn.Module")
                if not any([isinstance(each, ast.Attribute) and each.attr == "train" for each in ast.walk(node)]):
                    calls.method(vm, made, "eval")
            finally:
                vm.user = None
        module: Object = made
        return module

    def _conveniences(self) -> dict[str, object]:
        """A build may name a layer or a dtype though the file imports them in another way."""
        modules = {"torch": "torch", "nn": "torch.nn"}
        return {
            name: self.vm.importer.stock(full) for name, full in modules.items() if name not in self.file.outline.names
        }

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The likeliest first."""
        body = self.file.outline.body
        definitions = {node.name: node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
        with interpreting(self.vm):
            classes = {name: cls for name, node in definitions.items() if (cls := self._module_class(node))}
        mentions = {name: _names_in(node) & definitions.keys() - {name} for name, node in definitions.items()}
        makers = self._makers(definitions, set(classes))
        inner: set[str] = set()
        pending = [name for owner in classes for name in mentions[owner]]
        while pending:
            if (name := pending.pop()) not in inner:
                inner.add(name)
                pending += mentions[name] if name not in classes else ()
        # A block that a function hands to a model, as in `ResNet(Bottleneck, ...)`, is a part too.
        calls_ = [node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Call)]
        for call in calls_:
            is_model = isinstance(call.func, ast.Name) and (call.func.id in classes or call.func.id in makers)
            inner.update([a.id for a in call.args if isinstance(a, ast.Name) and a.id in classes] if is_model else [])
        examples = {_callee(call): call for call in reversed(calls_) if _is_literal(call, self.file.outline)}
        found = []
        for name, node in definitions.items():
            if name in classes or (name in makers and not name.startswith("_")):
                initializer = find(classes[name], "__init__") if name in classes else None
                function = initializer.node if type(initializer) is Closure and initializer.file.source else None
                found.append(
                    self._candidate(name, function if name in classes else node, examples.get(name), name not in inner)
                )
        found += [
            Candidate(name, name, name, False, True, True) for name in sequential_names(body) if name not in definitions
        ]
        order = {each.name: position for position, each in enumerate(found)}
        return sorted(
            found,
            key=lambda c: (not c.is_outermost, c.needs_arguments, -order[c.name] if c.is_class else order[c.name]),
        )

    def _module_class(self, node: ast.stmt) -> Class | None:
        if not isinstance(node, ast.ClassDef) or not node.bases:
            return None
        try:
            cls = self.file.lookup(self.vm, node.name)
        except LimitError:
            raise
        except (Raised, CompileError):
            # It is listed all the same, so that choosing it shows the error.
            has_forward = any([isinstance(each, ast.FunctionDef) and each.name == "forward" for each in node.body])
            return Class(node.name, "", {}) if has_forward else None
        return cls if type(cls) is Class and cls.is_module and not node.name.endswith("Loss") else None

    def _makers(self, definitions: dict[str, ast.ClassDef | ast.FunctionDef], classes: set[str]) -> set[str]:
        """The functions that return a call of a model's class, or of another such function."""
        returned = {
            name: _returned_calls(node) for name, node in definitions.items() if isinstance(node, ast.FunctionDef)
        }
        makers: set[str] = set()
        for _ in range(8):
            known = classes | makers | {"Sequential"}
            makers = {name for name, callees in returned.items() if not callees.isdisjoint(known)}
        return makers

    def _candidate(
        self, name: str, function: ast.AST | None, example: ast.Call | None, is_outermost: bool
    ) -> Candidate:
        is_class = not (isinstance(function, ast.FunctionDef) and function.name == name)
        parts, required = [], []
        if isinstance(function, ast.FunctionDef):
            formals = function.args
            positional = formals.posonlyargs + formals.args
            defaults = [None] * (len(positional) - len(formals.defaults)) + [*formals.defaults, *formals.kw_defaults]
            for formal, default in list(zip(positional + formals.kwonlyargs, defaults, strict=True))[is_class:]:
                parts.append(formal.arg if default is None else f"{formal.arg}={shorten(ast.unparse(default), 40)}")
                required += [f"{formal.arg}=..."] if default is None else []
            parts += [f"**{formals.kwarg.arg}"] if formals.kwarg else []
        build = f"{name}({', '.join(required)})"
        if required and example is not None:
            build = re.sub(r"\s*\n\s*", " ", ast.unparse(example))
        return Candidate(name, f"{name}({', '.join(parts)})", build, bool(required), is_outermost, is_class)


def default_build(candidates: list[Candidate]) -> str:
    outermost = [each for each in candidates if each.is_outermost]
    classes = [each for each in outermost if each.is_class]
    choices = classes if len(classes) == 1 and not classes[0].needs_arguments else outermost
    ready = [each for each in choices if not each.needs_arguments]
    if len(ready) == 1 and (len(classes) <= 1 or not ready[0].is_class):
        return ready[0].build
    if not candidates:
        raise ChooseBuildError("this source defines no nn.Module", [])
    if len(outermost) == 1:
        raise ChooseBuildError(f"{outermost[0].name} needs arguments", candidates)
    raise ChooseBuildError("this source defines several models", candidates)


def sequential_names(body: list[ast.stmt]) -> list[str]:
    """Those of a top-level `model = nn.Sequential(...)`."""
    assigned = [node for node in body if isinstance(node, ast.Assign) and _callee(node.value) == "Sequential"]
    return [*{node.targets[0].id: None for node in assigned if isinstance(node.targets[0], ast.Name)}]


def _callee(node: ast.expr | None) -> str:
    """Of `Net(3).to(device)`, `Net`."""
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call):
        node = node.func.value
    function = node.func if isinstance(node, ast.Call) else None
    return (
        function.id if isinstance(function, ast.Name) else function.attr if isinstance(function, ast.Attribute) else ""
    )


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _returned_calls(function: ast.FunctionDef) -> set[str]:
    nodes = list(ast.walk(function))
    assigned = {
        n.targets[0].id: _callee(n.value)
        for n in nodes
        if isinstance(n, ast.Assign) and isinstance(n.targets[0], ast.Name)
    }
    values = [node.value for node in nodes if isinstance(node, ast.Return)]
    return {assigned.get(value.id, "") if isinstance(value, ast.Name) else _callee(value) for value in values}


def _is_literal(call: ast.Call, outline: Outline) -> bool:
    """Whether a call reads no local variable, and so can stand as a build."""
    is_small = (call.end_col_offset or 0) - call.col_offset < 400
    return (
        is_small
        and isinstance(call.func, ast.Name)
        and all([outline.statements_for(n, 1 << 30) for n in _names_in(call)])
    )
