"""Python source as people write it, read by the standard parser and never run."""

from __future__ import annotations

import ast
import re
import warnings

from jitscope.diagnostics import CompileError, Source, Span
from jitscope.nesting import MAX_NESTING

_NOT_CODE = re.compile(
    r"""\#.*|"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*"{3}|'{3}(?:[^'\\]|\\[\s\S]|'(?!''))*'{3}"""
    r"""|"(?:[^"\\\n]|\\[\s\S])*"|'(?:[^'\\\n]|\\[\s\S])*'"""
)
_STRUCTURE = re.compile(r"[(\[{]|[)\]}]|[,;\n]|\\\n|[-+*/%@&|^~.]|<<|>>|\b(?:not|if|elif|lambda|await|yield)\b")
_INDENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)


def parse_module(source: Source) -> ast.Module:
    """Type comments are kept. Text that is indented as a whole, as if cut from a class, is accepted."""
    _refuse_deep_nesting(source)
    first = _INDENT.search(source.text)
    is_indented = first is not None and first[1] != ""
    text = "if 1:\n" + source.text if is_indented else source.text
    try:
        tree = _parse(text)
    except SyntaxError as error:
        line = min(max((error.lineno or 1) - is_indented, 1), len(source.line_starts))
        start = source.line_starts[line - 1]
        start += min(max((error.offset or 1) - 1, 0), len(source.line_at(start)))
        raise CompileError(f"syntax error: {error.msg}", Span(source, start, start + 1)) from None
    except (ValueError, MemoryError, RecursionError) as error:
        raise CompileError(f"this is not Python source: {error or 'it is too complex'}", Span(source, 0, 0)) from None
    if is_indented and isinstance(wrapper := tree.body[0], ast.If):
        tree.body[:1] = wrapper.body
    _use_offsets(tree, source, int(is_indented))
    return tree


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text, type_comments=True)
        except SyntaxError:
            return ast.parse(text)  # A comment that starts with "type:" in another place is only a comment.


def parse_annotation(text: str, span: Span) -> ast.expr:
    """A type written in a string or a comment. All of it points at `span`."""
    return _parse_fragment(text, span, "eval").body  # type: ignore[attr-defined,no-any-return]


def parse_signature(text: str, span: Span) -> ast.FunctionType:
    """A function's type comment: `(Tensor, int) -> Tensor`."""
    return _parse_fragment(text, span, "func_type")  # type: ignore[return-value]


def _parse_fragment(text: str, span: Span, mode: str) -> ast.AST:
    try:
        _refuse_deep_nesting(Source("", text))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode=mode)
    except (SyntaxError, ValueError, CompileError):
        raise CompileError(f"{text[:80]!r} is not a type", span) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.col_offset, node.end_col_offset = span.start, span.end
    return tree


def _refuse_deep_nesting(source: Source) -> None:
    """Bound the tree's depth before it is built: the parser recurses in C, and WebAssembly does not survive that.

    Each operator, bracket and dot of an item can add one level, and each `elif` of a ladder does.
    """
    text = _NOT_CODE.sub(_blank, source.text)
    depths = [0]
    ladders: dict[int, int] = {}
    for match in _STRUCTURE.finditer(text):
        token, start = match[0], match.start()
        if token in ("(", "[", "{"):
            depths[-1] += 1
            depths.append(depths[-1])
        elif token in (")", "]", "}"):
            del depths[max(1, len(depths) - 1) :]
        elif token == "," or (token in (";", "\n") and len(depths) == 1):
            depths[-1] = depths[-2] if len(depths) > 1 else 0
        elif token in ("if", "elif") and len(depths) == 1 and _starts_line(text, start):
            indent = start - text.rfind("\n", 0, start)
            steps = ladders.get(indent, 0) + 1 if token == "elif" else 0
            ladders = {outer: count for outer, count in ladders.items() if outer < indent} | {indent: steps}
            depths[-1] = sum(ladders.values())
        elif token[-1] != "\n":
            depths[-1] += 1
        if depths[-1] > MAX_NESTING:
            raise CompileError(f"the code is nested more than {MAX_NESTING} deep", Span(source, start, match.end()))


def _starts_line(text: str, offset: int) -> bool:
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return not offset or text[offset - 1] == "\n"


def _blank(match: re.Match[str]) -> str:
    """Comments and strings hold no code, except for the fields of an f-string."""
    start = match.start()
    if "{" in match[0] and match[0][0] != "#" and "f" in match.string[max(0, start - 2) : start].lower():
        return match[0].replace("\n", " ")
    return " " * len(match[0])


def _use_offsets(tree: ast.AST, source: Source, added_lines: int) -> None:
    starts, text = source.line_starts, source.text
    is_ascii = text.isascii()

    def offset(line: int, byte_column: int) -> int:
        start = starts[min(max(line - 1 - added_lines, 0), len(starts) - 1)]
        if is_ascii:
            return start + byte_column
        return start + len(text[start : start + byte_column].encode()[:byte_column].decode(errors="ignore"))

    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.stmt | ast.arg):
            node.end_col_offset = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
            node.col_offset = offset(node.lineno, node.col_offset)
