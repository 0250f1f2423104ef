"""A parser for the expressions of saved TorchScript. A keyword is a name wherever a name can stand."""

from __future__ import annotations

import ast
from typing import TypeVar

from jitscope.diagnostics import CompileError, Source, Span
from jitscope.nesting import MAX_NESTING
from jitscope.syntax.lexer import END, string_value, tokenize

N = TypeVar("N", ast.expr, ast.stmt)

LOAD = ast.Load()
_TERNARY, _OR, _AND, _NOT, _COMPARE, _UNARY, _POWER = 1, 2, 3, 4, 5, 12, 13
ARITHMETIC: dict[str, tuple[int, ast.operator]] = {
    "|": (6, ast.BitOr()),
    "^": (7, ast.BitXor()),
    "&": (8, ast.BitAnd()),
    "<<": (9, ast.LShift()),
    ">>": (9, ast.RShift()),
    "+": (10, ast.Add()),
    "-": (10, ast.Sub()),
    "*": (11, ast.Mult()),
    "/": (11, ast.Div()),
    "//": (11, ast.FloorDiv()),
    "%": (11, ast.Mod()),
    "@": (11, ast.MatMult()),
    "**": (_POWER, ast.Pow()),
}
_COMPARISONS: dict[str, ast.cmpop] = {
    "<": ast.Lt(),
    "<=": ast.LtE(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
    "==": ast.Eq(),
    "!=": ast.NotEq(),
    "in": ast.In(),
    "not": ast.NotIn(),
    "is": ast.Is(),
}
_PRECEDENCE = {
    **{symbol: entry[0] for symbol, entry in ARITHMETIC.items()},
    **dict.fromkeys(_COMPARISONS, _COMPARE),
    "if": _TERNARY,
    "or": _OR,
    "and": _AND,
}
_LITERALS = {"True": True, "False": False, "None": None}
_TRAILERS = frozenset(".([")


class ExpressionParser:
    def __init__(self, source: Source, start: int, end: int) -> None:
        self.source = source
        self.tokens, self.offsets = tokenize(source.text, start, end)
        self.index = 0
        self.depth = 0

    def error(self, message: str) -> CompileError:
        start = self.offsets[self.index]
        return CompileError(message, Span(self.source, start, start + len(self.tokens[self.index])))

    def unexpected(self, wanted: str) -> CompileError:
        token = self.tokens[self.index]
        found = "the end of the line" if token[0] in (END, "\n") else repr(token[:40])
        return self.error(f"expected {wanted}, found {found}")

    def accept(self, token: str) -> bool:
        if self.tokens[self.index] != token:
            return False
        self.index += 1
        return True

    def expect(self, token: str) -> None:
        if self.tokens[self.index] != token:
            raise self.unexpected(repr(token))
        self.index += 1

    def skip_line_break(self) -> None:
        if self.tokens[self.index][0] == "\n":
            self.index += 1

    def name(self) -> str:
        token = self.tokens[self.index]
        if not (token[0].isalpha() or token[0] == "_"):
            raise self.unexpected("a name")
        self.index += 1
        return token

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"the code is nested more than {MAX_NESTING} deep")

    def place(self, node: N, start: int) -> N:
        """Mark `node` as running from `start` to the end of the last token taken."""
        last = self.index - 1
        node.col_offset = start
        node.end_col_offset = self.offsets[last] + len(self.tokens[last])
        return node

    def expression(self, weakest: int = 0) -> ast.expr:
        depth = self.depth
        self.descend()
        left = self._operand()
        while (precedence := _PRECEDENCE.get(self.tokens[self.index], -1)) > weakest:
            self.descend()
            left = self.place(self._binary(left, precedence), left.col_offset)
        self.depth = depth
        return left

    def _binary(self, left: ast.expr, precedence: int) -> ast.expr:
        symbol = self.tokens[self.index]
        self.index += 1
        if precedence == _TERNARY:
            test = self.expression(_TERNARY)
            self.expect("else")
            return ast.IfExp(test, left, self.expression())
        if precedence <= _AND:
            return ast.BoolOp(ast.Or() if symbol == "or" else ast.And(), [left, self.expression(precedence)])
        if precedence == _COMPARE:
            if symbol == "not":
                self.expect("in")
            operator = ast.IsNot() if symbol == "is" and self.accept("not") else _COMPARISONS[symbol]
            return ast.Compare(left, [operator], [self.expression(_COMPARE)])
        return ast.BinOp(left, ARITHMETIC[symbol][1], self.expression(precedence - (precedence == _POWER)))

    def _operand(self) -> ast.expr:
        tokens, index = self.tokens, self.index
        token, start = tokens[index], self.offsets[index]
        first = token[0]
        self.index = index + 1
        node: ast.expr
        if first.isalpha() or first == "_":
            if token == "not":
                return self.place(ast.UnaryOp(ast.Not(), self.expression(_NOT)), start)
            node = ast.Constant(_LITERALS[token]) if token in _LITERALS else ast.Name(token, LOAD)
            node.col_offset, node.end_col_offset = start, start + len(token)
        elif first.isdigit() or (first == "." and token[1:2].isdigit()):
            node = self.place(ast.Constant(self._number(token)), start)
        elif first == "(":
            node = self._parenthesized(start)
        elif first == "[":
            node = self.place(ast.List(self._items("]"), LOAD), start)
        elif first in "\"'" and len(token) > 1:
            node = self.place(ast.Constant(string_value(token)), start)
        else:
            return self._prefixed(token, start)
        return self._trailers(node) if tokens[self.index] in _TRAILERS else node

    def _prefixed(self, token: str, start: int) -> ast.expr:
        node: ast.expr
        if token == "-":
            operand = self.expression(_UNARY - 1)
            if isinstance(operand, ast.Constant) and type(operand.value) in (int, float):
                node = ast.Constant(-operand.value)  # type: ignore[operator]
            else:
                node = ast.UnaryOp(ast.USub(), operand)
        elif token == "~":
            node = ast.UnaryOp(ast.Invert(), self.expression(_UNARY - 1))
        elif token == "*":
            node = ast.Starred(self.expression(_COMPARE), LOAD)
        elif token == "...":
            node = ast.Constant(...)
        elif token == "{":
            return self._trailers(self.place(self._dict(), start))
        else:
            self.index -= 1
            raise self.unexpected("an expression")
        return self.place(node, start)

    def _number(self, token: str) -> int | float | complex:
        try:
            if token.isdigit():
                return int(token)
            if token[:2] in ("0x", "0X"):
                return int(token, 16)
            return complex(0, float(token[:-1])) if token[-1] == "j" else float(token)
        except ValueError:
            self.index -= 1
            raise self.unexpected("a number") from None

    def _parenthesized(self, start: int) -> ast.expr:
        items = self._items(")")
        if len(items) == 1 and self.tokens[self.index - 2] != ",":
            return items[0]
        return self.place(ast.Tuple(items, LOAD), start)

    def more_items(self, closer: str, is_first: bool) -> bool:
        """Step over what separates the items of a bracketed list, and over its end."""
        tokens, index = self.tokens, self.index
        if not is_first and tokens[index] == ",":
            index += 1
            is_first = True
        if tokens[index][0] == "\n":
            index += 1
        if tokens[index] == closer:
            self.index = index + 1
            return False
        if not is_first:
            raise self.unexpected(f"',' or '{closer}'")
        self.index = index
        return True

    def _items(self, closer: str) -> list[ast.expr]:
        items: list[ast.expr] = []
        while self.more_items(closer, not items):
            items.append(self.expression())
        return items

    def _dict(self) -> ast.expr:
        node = ast.Dict([], [])
        while self.more_items("}", not node.keys):
            node.keys.append(self.expression())
            self.expect(":")
            node.values.append(self.expression())
        return node

    def _trailers(self, node: ast.expr) -> ast.expr:
        tokens, offsets, start = self.tokens, self.offsets, node.col_offset
        while (token := tokens[self.index]) in _TRAILERS:
            self.descend()
            self.index += 1
            if token == ".":
                node = ast.Attribute(node, self.name(), LOAD)
            elif token == "(":
                node = self._call(node)
            else:
                node = ast.Subscript(node, self._index(), LOAD)
            last = self.index - 1
            node.col_offset, node.end_col_offset = start, offsets[last] + len(tokens[last])
        return node

    def _call(self, callee: ast.expr) -> ast.expr:
        arguments: list[ast.expr] = []
        keywords: list[ast.keyword] = []
        while self.more_items(")", not (arguments or keywords)):
            if self.tokens[self.index + 1] == "=":
                name = self.name()
                self.index += 1
                keywords.append(ast.keyword(name, self.expression()))
            else:
                arguments.append(self.expression())
        return ast.Call(callee, arguments, keywords)

    def _index(self) -> ast.expr:
        start = self.offsets[self.index]
        items: list[ast.expr] = []
        while self.more_items("]", not items):
            items.append(self._slice())
        return items[0] if len(items) == 1 else self.place(ast.Tuple(items, LOAD), start)

    def _slice(self) -> ast.expr:
        start = self.offsets[self.index]
        bounds = [self._bound()]
        while len(bounds) < 3 and self.accept(":"):
            bounds.append(self._bound())
        if len(bounds) > 1:
            return self.place(ast.Slice(*[*bounds, None][:3]), start)
        if bounds[0] is None:
            raise self.unexpected("an index")
        return bounds[0]

    def _bound(self) -> ast.expr | None:
        return None if self.tokens[self.index] in (":", ",", "]") else self.expression()

    def expression_list(self, weakest: int = 0) -> ast.expr:
        """`a`, or a tuple without brackets: `a, b,`."""
        first = self.expression(weakest)
        if self.tokens[self.index] != ",":
            return first
        items = [first]
        while self.accept(",") and self.tokens[self.index] not in ("=", "in") and self.tokens[self.index][0] != "\n":
            items.append(self.expression(weakest))
        return self.place(ast.Tuple(items, LOAD), first.col_offset)

    def targets(self) -> ast.expr:
        """What stands between `for` and `in`."""
        return self.expression_list(_COMPARE)
