"""Syntax trees as text, in the usual style and the same on every version of Python, which `ast.unparse` is not.

This is the only place where a name or a string becomes source, and it refuses a name that is no identifier.
"""

from __future__ import annotations

import ast
import re
from typing import NamedTuple, TypeAlias

from jitscope.decompiler.python.names import is_identifier
from jitscope.decompiler.python.trees import Body, children, mark_of, walk
from jitscope.diagnostics import Error

WIDTH = 120
_DEEPEST_BRACKETS = 150
"""Python's parser stops at 200."""
_LOWEST, _TEST, _OR, _AND, _NOT, _COMPARISON, _SIGN, _POWER, _ATOM = 0, 1, 2, 3, 4, 5, 12, 13, 14
_OPERATORS: dict[type, tuple[str, int]] = {
    ast.BitOr: ("|", 6),
    ast.BitXor: ("^", 7),
    ast.BitAnd: ("&", 8),
    ast.LShift: ("<<", 9),
    ast.RShift: (">>", 9),
    ast.Add: ("+", 10),
    ast.Sub: ("-", 10),
    ast.Mult: ("*", 11),
    ast.MatMult: ("@", 11),
    ast.Div: ("/", 11),
    ast.FloorDiv: ("//", 11),
    ast.Mod: ("%", 11),
    ast.Pow: ("**", _POWER),
    ast.Or: ("or", _OR),
    ast.And: ("and", _AND),
    ast.Not: ("not ", _NOT),
    ast.USub: ("-", _SIGN),
    ast.Invert: ("~", _SIGN),
}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


class Line(NamedTuple):
    text: str
    marks: tuple[int, ...] = ()


class _String(str):
    """A literal, which can break between its words."""

    words: list[str]

    def __new__(cls, prefix: str, words: list[str]) -> _String:
        literal = super().__new__(cls, f'{prefix}"{"".join(words)}"')
        literal.words = words
        return literal

    def pieces(self, room: int) -> list[str]:
        rows = [""]
        for word in self.words:
            if rows[-1] and len(rows[-1]) + len(word) > room:
                rows.append("")
            rows[-1] += word
        # In a plain literal a brace is not doubled.
        return [f'{"f" * (self[0] == "f" and ("{" in row or "}" in row))}"{row}"' for row in rows]


class _Brackets:
    """Items between brackets, which is where a line can break."""

    def __init__(self, opening: str, items: list[Text], closing: str, separator: str = ",") -> None:
        self.opening, self.items, self.closing, self.separator = opening, items, closing, separator
        self.inside = f"{separator} ".join([_flat(item) for item in items])
        self.depth: int = 1 + max([p.depth for item in items for p in item if isinstance(p, _Brackets)], default=0)
        if self.depth > _DEEPEST_BRACKETS:
            raise Error("the model holds a value that is nested too deeply for Python to read")


Text: TypeAlias = list["str | _Brackets | int"]
"""A number is a mark, which belongs to the line that it falls on."""


def _flat(text: Text) -> str:
    return "".join(
        [p.opening + p.inside + p.closing if isinstance(p, _Brackets) else p for p in text if not isinstance(p, int)]
    )


def _marks(text: Text) -> tuple[int, ...]:
    pending = list(text)
    for part in pending:
        if isinstance(part, _Brackets):
            pending += [inner for item in part.items for inner in item]
    return tuple([part for part in pending if isinstance(part, int) and part])


def _lines(text: Text, indent: str) -> list[Line]:
    flat = _flat(text)
    groups = [(len(p.inside), at, p) for at, p in enumerate(text) if isinstance(p, _Brackets) and p.items]
    match [part for part in text if part and not isinstance(part, int)]:
        case [_String() as literal, *after] if len(indent) + len(flat) > WIDTH and after in ([], [","]):
            *rows, last = literal.pieces(WIDTH - len(indent) - len('f"",'))
            return [Line(indent + row, _marks(text)) for row in [*rows, last + "," * len(after)]]
    if len(indent) + len(flat) <= WIDTH or not groups:
        return [Line(indent + flat, _marks(text))]
    _, at, group = max(groups, key=lambda found: found[:2])
    inner = indent + "    "
    lines = _lines([*text[:at], group.opening], indent)
    if len(inner) + len(group.inside) <= WIDTH and (group.opening == "(" or len(group.items) == 1):
        lines.append(Line(inner + group.inside, _marks([group])))
    else:
        for item in group.items:
            lines += _lines([*item, group.separator * (len(group.items) > 1)], inner)
    return lines + _lines([group.closing, *text[at + 1 :]], indent)


def _checked(identifier: str) -> str:
    if not is_identifier(identifier):
        raise ValueError(f"{identifier!r} is no identifier")
    return identifier


def _escaped(value: str) -> str:
    return "".join(['\\"' if char == '"' else char if char == "'" else repr(char)[1:-1] for char in value])


def _joined(parts: list[Text], separator: str) -> Text:
    return [piece for index, part in enumerate(parts) for piece in [separator * bool(index), *part]]


def _items(trees: list[ast.expr]) -> list[Text]:
    return [_expression(tree, _TEST) for tree in trees]


def _expression(tree: ast.expr, least: int = _TEST) -> Text:
    text, precedence = _bare(tree)
    return [mark_of(tree), *text] if precedence >= least else [mark_of(tree), _Brackets("(", [text], ")", "")]


def _breakable(tree: ast.expr, room: int, least: int = _TEST) -> Text:
    """A whole value or condition, in parentheses if only they would let it fit."""
    text = _expression(tree, least)
    if len(_flat(text)) <= room:
        return text
    if isinstance(tree, ast.BoolOp):
        word, own = _OPERATORS[type(tree.op)]
        parts = [[f"{word} " * bool(at), *_expression(value, own + 1)] for at, value in enumerate(tree.values)]
        return [mark_of(tree), _Brackets("(", parts, ")", "")]
    if isinstance(tree, ast.Tuple):
        return _expression(tree)
    is_open = isinstance(tree, ast.BinOp | ast.IfExp | ast.Compare)
    return [_Brackets("(", [text], ")", "")] if is_open else text


def _bare(tree: ast.expr) -> tuple[Text, int]:
    match tree:
        case ast.Name(identifier):
            return [_checked(identifier)], _ATOM
        case ast.Constant(str(value)):
            return [_String("", _words(_escaped(value)))], _ATOM
        case ast.Constant(value):
            spelled = "..." if value is ... else repr(value).replace("e-0", "e-").replace("e+", "e")
            return [spelled], _SIGN if spelled[0] == "-" else _ATOM
        case ast.Attribute(owner, field):
            least = _ATOM + (isinstance(owner, ast.Constant) and not isinstance(owner.value, str))
            return [*_expression(owner, least), f".{_checked(field)}"], _ATOM
        case ast.Call(function, args, keywords):
            named = [[f"{_checked(k.arg)}=" if k.arg else "**", *_expression(k.value)] for k in keywords]
            return [*_expression(function, _ATOM), _Brackets("(", _items(args) + named, ")")], _ATOM
        case ast.Subscript(owner, index):
            parts = index.elts if isinstance(index, ast.Tuple) and len(index.elts) > 1 else [index]
            return [*_expression(owner, _ATOM), _Brackets("[", _items(parts), "]")], _ATOM
        case ast.Slice(lower, upper, step):
            bounds = [lower, upper, step] if step else [lower, upper]
            parts_text = [_expression(bound, _OR) if bound else [] for bound in bounds]
            if not all([bound is None or _is_simple(bound) for bound in bounds]):
                last = len(bounds) - 1
                parts_text = [p and [" " * (at > 0), *p, " " * (at < last)] for at, p in enumerate(parts_text)]
            return _joined(parts_text, ":"), _ATOM
        case ast.List(items):
            return [_Brackets("[", _items(items), "]")], _ATOM
        case ast.Tuple([item]):
            return [_Brackets("(", [[*_expression(item), ","]], ")")], _ATOM
        case ast.Tuple(items):
            return [_Brackets("(", _items(items), ")")], _ATOM
        case ast.Dict(keys, values):
            pairs = [[*_expression(k), ": ", *_expression(v)] for k, v in zip(keys, values, strict=True) if k]
            return [_Brackets("{", pairs, "}")], _ATOM
        case ast.Starred(value):
            return ["*", *_expression(value, _ATOM)], _ATOM
        case ast.BinOp(left, operator, right):
            sign, own = _OPERATORS[type(operator)]
            sides = (_ATOM, _SIGN) if own == _POWER else (own, own + 1)
            is_tight = own == _POWER and _is_simple(left) and _is_simple(right)
            return [*_expression(left, sides[0]), sign if is_tight else f" {sign} ", *_expression(right, sides[1])], own
        case ast.UnaryOp(operator, operand):
            sign, own = _OPERATORS[type(operator)]
            return [sign, *_expression(operand, own + 1)], own
        case ast.BoolOp(operator, values):
            word, own = _OPERATORS[type(operator)]
            return _joined([_expression(value, _NOT) for value in values], f" {word} "), own
        case ast.Compare(left, [operator], [right]):
            sides_text = [_expression(side, _COMPARISON + 1) for side in (left, right)]
            return _joined(sides_text, f" {_COMPARISONS[type(operator)]} "), _COMPARISON
        case ast.IfExp(test, then, otherwise):
            return [*_expression(then, _OR), " if ", *_expression(test, _OR), " else ", *_expression(otherwise)], _TEST
        case ast.ListComp(item, [loop]):
            clauses = [_expression(item), ["for ", *_unbracketed(loop.target), " in ", *_expression(loop.iter, _OR)]]
            return [_Brackets("[", clauses, "]", "")], _ATOM
        case ast.JoinedStr(values):
            return [_String("f", [word for value in values for word in _formatted(value)])], _ATOM
    raise ValueError(f"cannot print {type(tree).__name__}")


def _is_simple(tree: ast.expr) -> bool:
    return isinstance(tree.operand if isinstance(tree, ast.UnaryOp) else tree, ast.Name | ast.Constant)


def fits_in_f_string(tree: ast.expr) -> bool:
    """Before Python 3.12, a field cannot hold quotes or backslashes."""
    return not any(
        [
            isinstance(node, ast.Dict | ast.JoinedStr) or (isinstance(node, ast.Constant) and type(node.value) is str)
            for node in walk(tree)
        ]
    )


def _formatted(part: ast.expr) -> list[str]:
    if isinstance(part, ast.FormattedValue):
        return [f"{{{_flat(_expression(part.value, _OR))}}}"]
    assert isinstance(part, ast.Constant)
    return _words(_escaped(str(part.value)).replace("{", "{{").replace("}", "}}"))


def _words(text: str) -> list[str]:
    return re.findall("[^ ]+ ?| ", text)


def _unbracketed(tree: ast.expr, room: int = WIDTH // 2) -> Text:
    if isinstance(tree, ast.Tuple) and len(tree.elts) > 1:
        text = _joined(_items(tree.elts), ", ")
        if len(_flat(text)) <= room:
            return [mark_of(tree), *text]
    return _breakable(tree, room) if room != WIDTH // 2 else _expression(tree)


def _parameters(arguments: ast.arguments) -> list[Text]:
    def parameter(arg: ast.arg, default: ast.expr | None) -> Text:
        annotation: Text = [": ", *_expression(arg.annotation)] if arg.annotation else []
        value: Text = [" = " if annotation else "=", *_expression(default)] if default else []
        return [_checked(arg.arg), *annotation, *value]

    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + list(arguments.defaults)
    found = [parameter(arg, default) for arg, default in zip(arguments.args, defaults, strict=True)]
    return [*found, ["*", *parameter(arguments.vararg, None)]] if arguments.vararg else found


def _head(statement: ast.stmt, room: int) -> Text:
    """All of a simple statement, or the first line of a compound one."""
    match statement:
        case ast.Expr(ast.Constant(str(words))):
            return [f'"""{_escaped(words)}"""']
        case ast.Expr(value):
            return _expression(value)
        case ast.Assign([target], value):
            left: Text = [*_unbracketed(target), " = "]
            return [*left, *_unbracketed(value, room - len(_flat(left)))]
        case ast.AugAssign(target, operator, value):
            left = [*_expression(target), f" {_OPERATORS[type(operator)][0]}= "]
            return [*left, *_breakable(value, room - len(_flat(left)))]
        case ast.AnnAssign(target, annotation, value):
            return [
                *_expression(target),
                ": ",
                *_expression(annotation),
                *([" = ", *_expression(value)] if value else []),
            ]
        case ast.Return(value):
            return ["return ", *_unbracketed(value, room - len("return "))] if value else ["return"]
        case ast.Raise(ast.expr() as error):
            return ["raise ", *_expression(error)]
        case ast.Assert(test, message):
            return [
                "assert ",
                *_breakable(test, room - len("assert ")),
                *([", ", *_expression(message)] if message else []),
            ]
        case ast.Delete([target]):
            return ["del ", *_expression(target)]
        case ast.Break() | ast.Continue() | ast.Pass():
            return [type(statement).__name__.lower()]
        case ast.If(test) | ast.While(test):
            return [f"{type(statement).__name__.lower()} ", *_breakable(test, room - len("while :")), ":"]
        case ast.For(target, items):
            return ["for ", *_unbracketed(target), " in ", *_expression(items), ":"]
        case ast.With([item]):
            alias: Text = [" as ", *_expression(item.optional_vars)] if item.optional_vars else []
            return ["with ", *_expression(item.context_expr), *alias, ":"]
        case ast.FunctionDef():
            result: Text = [" -> ", *_expression(statement.returns)] if statement.returns else []
            if len(_flat(result)) < room - len("):"):  # The parameters break first.
                result = [_flat(result)]
            return [f"def {_checked(statement.name)}", _Brackets("(", _parameters(statement.args), ")"), *result, ":"]
        case ast.ClassDef():
            bases: Text = [_Brackets("(", _items(statement.bases), ")")] if statement.bases else []
            return [f"class {_checked(statement.name)}", *bases, ":"]
    raise ValueError(f"cannot print {type(statement).__name__}")


def print_body(body: Body, indent: str = "") -> list[Line]:
    lines: list[Line] = []
    inner = indent + "    "
    for index, statement in enumerate(body or [ast.Pass()]):
        if index and {type(statement), type(body[index - 1])} & {ast.FunctionDef, ast.ClassDef}:
            lines += [Line("")] * (1 if indent else 2)
        for decorator in statement.decorator_list if isinstance(statement, ast.FunctionDef) else ():
            lines += _lines(["@", *_expression(decorator)], indent)
        lines += _lines([mark_of(statement), *_head(statement, WIDTH - len(indent))], indent)
        if isinstance(statement, ast.If | ast.While | ast.For | ast.With | ast.FunctionDef | ast.ClassDef):
            lines += print_body(statement.body, inner)
        while isinstance(statement, ast.If) and statement.orelse:
            match statement.orelse:
                case [ast.If() as statement]:
                    lines += _lines([mark_of(statement), "el", *_head(statement, WIDTH - len(indent))], indent)
                    lines += print_body(statement.body, inner)
                case otherwise:
                    lines += [Line(f"{indent}else:"), *print_body(otherwise, inner)]
                    break
    return lines


def width_of(tree: ast.expr) -> int:
    """About that of its text, before its variables have their names."""
    width, pending = 0, list[ast.AST]([tree])
    for node in pending:
        if isinstance(node, ast.Constant):
            width += len(repr(node.value))
        else:
            word = getattr(node, "attr", None) or getattr(node, "arg", None) or getattr(node, "id", "")
            width += 8 if word.startswith("%") else len(word) + 1 + isinstance(node, ast.Call)
            pending += children(node)
    return width
