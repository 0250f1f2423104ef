"""Which top-level statements of a file each name depends on, told from the syntax alone."""

from __future__ import annotations

import ast
from bisect import bisect_left
from typing import Final

_MUTATORS: Final = frozenset(
    "append extend insert update add setdefault pop remove sort reverse add_module add_argument set_defaults".split()
)
_REGISTERING: Final = ("add_", "register")
_MOST_REGISTRIES: Final = 16
_COMPOUND: Final = (ast.If, ast.For, ast.While, ast.Try, ast.With)


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


class Outline:
    def __init__(self, body: list[ast.stmt]) -> None:
        self.body = body
        self.star_imports: list[int] = []
        self._touching: dict[str, list[int]] = {}
        self._replacing: set[tuple[str, int]] = set()
        self._imported: set[str] = set()
        self._filled: dict[str, list[str]] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        for index, statement in enumerate(body):
            self._scan(statement, index)

    @property
    def names(self) -> list[str]:
        return list(self._touching)

    def statements_for(self, name: str, before: int) -> list[int]:
        """From the last statement that is sure to bind the name anew."""
        touching = self._touching.get(name, [])
        start = end = bisect_left(touching, before)
        while start and (start == end or (name, touching[start]) not in self._replacing):
            start -= 1
        return touching[start:end]

    def _note(self, name: str, index: int, *, replaces: bool = False) -> None:
        touching = self._touching.setdefault(name, [])
        if index not in touching[-1:]:
            touching.append(index)
        if replaces:
            self._replacing.add((name, index))

    def _scan(self, top: ast.stmt, index: int) -> None:
        is_sure = not isinstance(top, (*_COMPOUND, ast.AugAssign))
        pending: list[ast.AST] = [top]
        while pending:
            match node := pending.pop():
                case ast.FunctionDef() | ast.ClassDef() | ast.AsyncFunctionDef():
                    self._note(node.name, index, replaces=is_sure)
                    for decorator in node.decorator_list:
                        self._registered(decorator, index)
                    if isinstance(node, ast.FunctionDef):
                        self._functions[node.name] = node
                case ast.Import() | ast.ImportFrom():
                    for alias in node.names:
                        if alias.name == "*":
                            self.star_imports.append(index)
                        else:
                            self._imported.add(name := alias.asname or alias.name.partition(".")[0])
                            self._note(name, index, replaces=is_sure)
                case ast.Name(ctx=ast.Store()):
                    self._note(node.id, index, replaces=is_sure)
                case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                    self._changed(node, index)
                case ast.Expr(value=ast.Call(func=ast.Attribute() as method)) if method.attr in _MUTATORS:
                    self._changed(method, index)
                case ast.Expr(value=ast.Call() as call) if _last_name(call.func).lstrip("_").startswith(_REGISTERING):
                    self._registered(call, index)
                case ast.Assign():
                    pending += node.targets
                case ast.AugAssign() | ast.AnnAssign() if node.value is not None:
                    pending.append(node.target)
                case ast.Tuple() | ast.List() | ast.Starred() | ast.withitem() | ast.ExceptHandler():
                    pending += ast.iter_child_nodes(node)
                case _ if isinstance(node, _COMPOUND):
                    pending += ast.iter_child_nodes(node)

    def _registered(self, call: ast.expr, index: int) -> None:
        """A registry is filled through its own methods, or by a function of this file that assigns to it."""
        callee = call.func if isinstance(call, ast.Call) else call
        if isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name):
            if callee.value.id not in self._imported:
                self._changed(callee, index)
        elif isinstance(callee, ast.Name) and callee.id in self._functions:
            if callee.id not in self._filled:
                self._filled[callee.id] = self._containers_changed_by(self._functions[callee.id])
            for name in self._filled[callee.id]:
                self._note(name, index)

    def _containers_changed_by(self, function: ast.FunctionDef) -> list[str]:
        found: dict[str, None] = {}
        for node in ast.walk(function):
            match node:
                case ast.Subscript(ctx=ast.Store(), value=ast.Name(id=name)):
                    found[name] = None
                case ast.Attribute(value=ast.Name(id=name)) if node.attr in _MUTATORS:
                    found[name] = None
        return [name for name in found if name in self._touching and name not in self._imported][:_MOST_REGISTRIES]

    def _changed(self, node: ast.expr, index: int) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        # Settings such as `torch.backends.cudnn.benchmark` are no part of a model.
        if isinstance(node, ast.Name) and node.id not in ("torch", "os", "sys"):
            self._note(node.id, index)
