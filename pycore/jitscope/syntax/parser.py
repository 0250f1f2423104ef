"""A parser for the statements and functions of saved TorchScript."""

from __future__ import annotations

import ast

from jitscope.diagnostics import Span
from jitscope.nesting import deep_recursion
from jitscope.syntax.expressions import ARITHMETIC, ExpressionParser
from jitscope.syntax.lexer import END

_KEYWORDS = frozenset("if for while with def return pass break continue raise assert del".split())


def parse_function(span: Span, *, header_only: bool = False) -> ast.FunctionDef:
    """The function whose `def` is at the start of `span`."""
    parser = _Parser(*span)
    with deep_recursion():
        function = parser.function(span.column if not header_only else None)
    if not header_only:
        parser.skip_line_break()
        parser.finish()
    return function


def parse_expression(span: Span) -> ast.expr:
    parser = _Parser(*span)
    with deep_recursion():
        node = parser.expression()
    parser.skip_line_break()
    parser.finish()
    return node


class _Parser(ExpressionParser):
    def finish(self) -> None:
        if self.index != len(self.tokens) - 2:
            raise self.unexpected("nothing more")

    def _next_indent(self) -> int:
        """The indent of the next line, which must start here; -1 at the end of the text."""
        token = self.tokens[self.index]
        if token[0] != "\n":
            raise self.unexpected("the end of the line")
        return -1 if self.tokens[self.index + 1] == END else len(token) - token.rfind("\n") - 1

    def _block(self, outer: int) -> list[ast.stmt]:
        self.expect(":")
        self.descend()
        indent = self._next_indent()
        if indent <= outer:
            raise self.unexpected("an indented block")
        body = []
        while (following := self._next_indent()) == indent:
            self.index += 1
            start = self.offsets[self.index]
            body.append(self.place(self._statement(indent), start))
        if following > outer:
            self.index += 1
            raise self.error("this line's indent matches no block")
        self.depth -= 1
        return body

    def function(self, indent: int | None) -> ast.FunctionDef:
        start = self.offsets[self.index]
        self.expect("def")
        name = self.name()
        self.expect("(")
        arguments = self._parameters()
        returns = self.expression() if self.accept("->") else None
        body = [] if indent is None else self._block(indent)
        node = ast.FunctionDef(name=name, args=arguments, body=body, decorator_list=[], returns=returns)
        self.place(node, start)
        return node

    def _parameters(self) -> ast.arguments:
        found = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        is_first, is_keyword_only = True, False
        defaults: list[ast.expr | None] = []
        while self.more_items(")", is_first):
            is_first = False
            if self.accept("*"):
                is_keyword_only = True
                continue
            start = self.offsets[self.index]
            name = self.name()
            argument = ast.arg(name, self.expression() if self.accept(":") else None)
            argument.col_offset, argument.end_col_offset = start, start + len(name)
            (found.kwonlyargs if is_keyword_only else found.args).append(argument)
            (found.kw_defaults if is_keyword_only else defaults).append(self.expression() if self.accept("=") else None)
        # Saved code drops the `*`, so an argument with no default may follow one that has it.
        found.defaults = defaults  # type: ignore[assignment]
        return found

    def _statement(self, indent: int) -> ast.stmt:
        word = self.tokens[self.index]
        if word not in _KEYWORDS or self.tokens[self.index + 1] in ("=", ",", ":", "."):
            return self._assignment()
        if word == "def":
            return self.function(indent)
        self.index += 1
        match word:
            case "if":
                return self._if(indent)
            case "for":
                target = self.targets()
                self.expect("in")
                return ast.For(target, self.expression_list(), self._block(indent), [])
            case "while":
                return ast.While(self.expression(), self._block(indent), [])
            case "with":
                items = [self._with_item()]
                while self.accept(","):
                    items.append(self._with_item())
                return ast.With(items, self._block(indent))
            case "return":
                return ast.Return(None if self.tokens[self.index][0] == "\n" else self.expression_list())
            case "raise":
                return ast.Raise(self.expression(), None)
            case "assert":
                return ast.Assert(self.expression(), self.expression() if self.accept(",") else None)
            case "del":
                return ast.Delete([self.expression_list()])
        return ast.Pass() if word == "pass" else ast.Break() if word == "break" else ast.Continue()

    def _if(self, indent: int) -> ast.stmt:
        node = ast.If(self.expression(), self._block(indent), [])
        follower = self.tokens[self.index + 1] if self._next_indent() == indent else ""
        if follower in ("else", "elif"):
            start = self.offsets[self.index + 1]
            self.index += 2
            if follower == "else":
                node.orelse = self._block(indent)
            else:
                self.descend()
                node.orelse = [self.place(self._if(indent), start)]
                self.depth -= 1
        return node

    def _with_item(self) -> ast.withitem:
        return ast.withitem(self.expression(), self.expression() if self.accept("as") else None)

    def _assignment(self) -> ast.stmt:
        first = self.expression_list()
        token = self.tokens[self.index]
        if token == "=":
            parts = [first]
            while self.accept("="):
                parts.append(self.expression_list())
            return ast.Assign(parts[:-1], parts[-1])
        if isinstance(first, ast.Name | ast.Attribute | ast.Subscript):
            if self.accept(":"):
                annotation = self.expression()
                return ast.AnnAssign(first, annotation, self.expression_list() if self.accept("=") else None, 1)
            if token[-1] == "=" and token[:-1] in ARITHMETIC:
                self.index += 1
                return ast.AugAssign(first, ARITHMETIC[token[:-1]][1], self.expression_list())
        return ast.Expr(first)
