"""Writes the page's TypeScript types from `jitscope/view/protocol/` and the handlers in `jitscope/view/requests/`."""

from __future__ import annotations

import ast
import builtins
import json
import posixpath
from pathlib import Path

from jitscope.view.requests import REQUESTS, handler_name

ROOT = Path(__file__).resolve().parents[1]

_PROTOCOL = "jitscope.view.protocol"
_MARK = "// biome-ignore-all format: scripts/write_protocol.py writes this file"
_SCALARS = {"str": "string", "int": "number", "float": "number", "bool": "boolean"}


class ProtocolError(Exception):
    """A Python type that has no sure counterpart in the page."""


def _comment(text: str | None, indent: str = "") -> list[str]:
    lines = text.splitlines() if text else []
    if len(lines) < 2:
        return [f"{indent}/** {line} */" for line in lines]
    return [f"{indent}/**", *[f"{indent} * {line}".rstrip() for line in lines], f"{indent} */"]


def _documented(body: list[ast.stmt]) -> list[tuple[ast.stmt, str | None]]:
    """Each statement with its docstring, which for an assignment is the string that follows it."""
    return [
        (node, ast.get_docstring(node if isinstance(node, ast.ClassDef) else ast.Module(body[at + 1 : at + 2], [])))
        for at, node in enumerate(body)
    ]


class _Module:
    """Parsed and not imported, since only the syntax tree keeps the names of aliases and the docstrings of fields."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        path = root.joinpath("pycore", *name.split("."))
        self.tree = ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes())
        self.imports = {
            alias.asname or alias.name: (node.module, alias.name)
            for node in ast.walk(self.tree)
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }
        self.types: dict[str, tuple[ast.ClassDef | ast.expr, str | None]] = {}
        for node, doc in _documented(self.tree.body):
            match node:
                case ast.ClassDef():
                    self.types[node.name] = node, doc
                case ast.AnnAssign(ast.Name(alias), ast.Name("TypeAlias"), ast.expr() as value):
                    self.types[alias] = value, doc

    def error(self, node: ast.stmt | ast.expr, problem: str) -> ProtocolError:
        return ProtocolError(f"{self.name}, line {node.lineno}: `{ast.unparse(node).splitlines()[0]}` {problem}")


class _File:
    """One TypeScript file. It imports the types of other protocol modules, and declares all others that it names."""

    def __init__(self, root: Path, module: str, path: str) -> None:
        self._root, self._path = root, path
        self.module = _Module(root, module)
        self._origins: dict[str, str] = {}
        self._imports: dict[str, list[str]] = {}
        self._blocks: list[list[str]] = []

    def text(self) -> str:
        header = [_MARK, *_comment(ast.get_docstring(self.module.tree))]
        imports = [
            f'import type {{ {", ".join(sorted(names))} }} from "{self._relative(file)}";'
            for file, names in sorted(self._imports.items())
        ]
        return "\n\n".join(["\n".join(block) for block in [header, imports, *self._blocks] if block]) + "\n"

    def add_type(self, module: _Module, name: str) -> str:
        while name not in module.types and name in module.imports and module.imports[name][0].startswith("jitscope"):
            source, name = module.imports[name]
            module = _Module(self._root, source)
        if name not in module.types:
            raise ProtocolError(f"{module.name}: `{name}` is not a TypedDict or a TypeAlias of jitscope")
        if name in self._origins:
            if self._origins[name] != module.name:
                raise ProtocolError(f"{self.module.name} uses two types named `{name}`")
            return name
        self._origins[name] = module.name
        package, _, stem = module.name.rpartition(".")
        if package == _PROTOCOL and module.name != self.module.name:
            self._imports.setdefault(f"{stem}.ts", []).append(name)
            return name
        node, doc = module.types[name]
        if isinstance(node, ast.ClassDef):
            lines = self._interface(module, node)
        else:
            lines = [f"export type {name} = {self._type(module, node)};"]
        self._blocks.append(_comment(doc) + lines)
        return name

    def add_requests(self, ops: tuple[str, ...]) -> None:
        functions = {node.name: node for node in self.module.tree.body if isinstance(node, ast.FunctionDef)}
        if odd := {name for name in functions if name.startswith("answer_")} ^ {handler_name(op) for op in ops}:
            raise ProtocolError(f"{self.module.name} and its line in REQUESTS differ in {', '.join(sorted(odd))}")
        lines = []
        for op in ops:
            function = functions[handler_name(op)]
            lines += _comment(ast.get_docstring(function), "    ")
            lines.append(f"    {op}: {self._request(function)};")
        opening = f'declare module "{self._relative("backend.ts")}" {{'
        self._blocks += [[opening, "  interface Requests {", *lines, "  }", "}"]]
        if len(self._origins) == 0:
            # TypeScript merges declarations only from a file that imports or exports something.
            self._blocks.append(["export {};"])

    def _relative(self, file: str) -> str:
        return posixpath.join("../" * self._path.count("/") or "./", file)

    def _request(self, function: ast.FunctionDef) -> str:
        module, args = self.module, function.args
        if len(args.posonlyargs + args.args) != 1 or args.vararg or args.kwarg or function.returns is None:
            raise module.error(function, "must take the session and then keyword-only parameters, and name its answer")
        fields = []
        for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
            if arg.annotation is None or arg.arg == "op":
                raise module.error(function, "needs a type for each parameter, and none may be named op")
            fields.append(f"{arg.arg}{'' if default is None else '?'}: {self._type(module, arg.annotation)}")
        params = f"{{ {'; '.join(fields)} }}" if fields else "Record<string, never>"
        return f"{{ params: {params}; answer: {self._type(module, function.returns)} }}"

    def _interface(self, module: _Module, node: ast.ClassDef) -> list[str]:
        if node.keywords or not node.bases:
            raise module.error(node, "must be a TypedDict, with NotRequired on each optional field")
        bases = [self._type(module, base) for base in node.bases if ast.unparse(base) != "TypedDict"]
        lines = [f"export interface {node.name}{' extends ' if bases else ''}{', '.join(bases)} {{"]
        for field, doc in _documented(node.body):
            match field:
                case ast.AnnAssign(ast.Name(name), ast.Subscript(ast.Name("NotRequired"), inner)):
                    lines += [*_comment(doc, "  "), f"  {name}?: {self._type(module, inner)};"]
                case ast.AnnAssign(ast.Name(name), annotation):
                    lines += [*_comment(doc, "  "), f"  {name}: {self._type(module, annotation)};"]
        return [*lines, "}"]

    def _type(self, module: _Module, node: ast.expr) -> str:
        match node:
            case ast.Constant(None):
                return "null"
            case ast.Constant(str(quoted)):
                return self._type(module, ast.parse(quoted, mode="eval").body)
            case ast.Name(name):
                return _SCALARS.get(name) or self.add_type(module, name)
            case ast.BinOp(left, ast.BitOr(), right):
                return f"{self._type(module, left)} | {self._type(module, right)}"
            case ast.Subscript(ast.Name("Literal"), values):
                choices = values.elts if isinstance(values, ast.Tuple) else [values]
                return " | ".join([json.dumps(ast.literal_eval(choice)) for choice in choices])
            case ast.Subscript(ast.Name("list"), item) | ast.Subscript(
                ast.Name("tuple"), ast.Tuple([item, ast.Constant(builtins.Ellipsis)])
            ):
                text = self._type(module, item)
                return f"({text})[]" if " | " in text else f"{text}[]"
            case ast.Subscript(ast.Name("tuple"), ast.Tuple(items)):
                return f"[{', '.join([self._type(module, item) for item in items])}]"
            case ast.Subscript(ast.Name("dict"), ast.Tuple([key, value])):
                record = f"Record<{self._type(module, key)}, {self._type(module, value)}>"
                # A dict need not hold every choice of a Literal, as a Record must.
                return record if ast.unparse(key) in ("str", "BoxId") else f"Partial<{record}>"
        raise module.error(node, "is not a type that JSON can hold")


def generate(root: Path = ROOT) -> dict[str, str]:
    """The text of each file, by its path under `web/src/protocol`."""
    texts = {}
    for source in sorted(root.glob("pycore/jitscope/view/protocol/[!_]*.py")):
        path = f"{source.stem}.ts"
        file = _File(root, f"{_PROTOCOL}.{source.stem}", path)
        for name in file.module.types:
            file.add_type(file.module, name)
        texts[path] = file.text()
    for source in sorted(root.glob("pycore/jitscope/view/requests/[!_]*.py")):
        path = f"requests/{source.stem}.ts"
        file = _File(root, f"jitscope.view.requests.{source.stem}", path)
        file.add_requests(REQUESTS.get(source.stem, ()))
        texts[path] = file.text()
    return texts


def written() -> dict[str, str]:
    """The files that an earlier run left."""
    folder = ROOT / "web/src/protocol"
    texts = {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in folder.rglob("*.ts")}
    return {path: text for path, text in texts.items() if text.startswith(_MARK)}


def main() -> None:
    try:
        texts = generate()
    except ProtocolError as error:
        raise SystemExit(str(error)) from None
    for path in written().keys() - texts.keys():
        (ROOT / "web/src/protocol" / path).unlink()
    for path, text in texts.items():
        (ROOT / "web/src/protocol" / path).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
