"""Which function handles each kind of syntax."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError
from jitscope.frontend.constructs import assignments, containers, expressions, loops, statements, subscripts
from jitscope.frontend.core.builder import Builder, Dispatch

_MISSING = {
    "Lambda": "lambdas: define a function at the top level",
    "Set": "sets: use a list or a dict",
    "SetComp": "sets: use a list or a dict",
    "Try": "`try`: an exception always ends the call",
    "TryStar": "`try`: an exception always ends the call",
    "Import": "imports inside a function: move it to the top of the file",
    "ImportFrom": "imports inside a function: move it to the top of the file",
    "ClassDef": "nested classes: move it to the top level",
    "NamedExpr": "`:=`: assign on a line of its own",
    "Match": "`match`: use `if` and `elif`",
    "Global": "global variables: pass the value as an argument",
    "Nonlocal": "`nonlocal`",
    "Yield": "generators: build a list",
    "YieldFrom": "generators: build a list",
    "Starred": "`*` in this place",
    "Slice": "slices in this place",
}


def _unsupported(b: Builder, node: ast.expr | ast.stmt) -> CompileError:
    kind = type(node).__name__
    return b.error(f"TorchScript has no {_MISSING.get(kind, f'such construct ({kind})')}", node)


DISPATCH = Dispatch(
    {
        ast.Name: expressions.name,
        ast.Constant: expressions.literal,
        ast.Attribute: expressions.attribute,
        ast.Call: expressions.call_expression,
        ast.BinOp: expressions.binary,
        ast.Compare: expressions.comparison,
        ast.BoolOp: expressions.boolean,
        ast.UnaryOp: expressions.unary,
        ast.IfExp: expressions.conditional,
        ast.JoinedStr: expressions.formatted_string,
        ast.Subscript: subscripts.subscript,
        ast.Tuple: containers.tuple_literal,
        ast.List: containers.list_literal,
        ast.Dict: containers.dict_literal,
        ast.ListComp: containers.comprehension,
        ast.GeneratorExp: containers.comprehension,
        ast.DictComp: containers.comprehension,
    },
    {
        ast.Assign: assignments.assignment,
        ast.AnnAssign: assignments.annotated_assignment,
        ast.AugAssign: assignments.augmented_assignment,
        ast.Delete: assignments.deletion,
        ast.For: loops.for_statement,
        ast.While: loops.while_statement,
        ast.Break: loops.jump_statement,
        ast.Continue: loops.jump_statement,
        ast.If: statements.if_statement,
        ast.Return: statements.return_statement,
        ast.Raise: statements.raise_statement,
        ast.Assert: statements.assert_statement,
        ast.With: statements.with_statement,
        ast.Expr: statements.expression_statement,
        ast.Pass: statements.pass_statement,
        ast.FunctionDef: statements.nested_function,
    },
    _unsupported,
)
