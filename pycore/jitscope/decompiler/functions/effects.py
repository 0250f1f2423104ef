"""Whether evaluating an expression does more than give its value, judged by the nodes that it stands for."""

from __future__ import annotations

import ast
import re
from typing import Final

from jitscope.decompiler.python import trees
from jitscope.decompiler.unit import Unit
from jitscope.ir.graph import Node

_RANDOM: Final = re.compile(
    "rand|drop|normal|bernoulli|multinomial|poisson|rrelu|gamma|binomial|dirichlet|lstm|gru|rnn|attention"
)
_HARMLESS: Final = ("prim::GetAttr", "prim::Setting", "prim::If", "prim::NumToTensor", "prim::isinstance")


def is_pure(unit: Unit, tree: ast.AST) -> bool:
    return not any([_has_effect(unit.marks[trees.mark_of(part)].node) for part in trees.walk(tree)])


def _has_effect(node: Node | None) -> bool:
    if node is None or node.kind in _HARMLESS or node.kind.endswith(("Construct", "Index")):
        return False
    schema = node.schema
    return schema is None or schema.is_mutating or schema.has_effects or bool(_RANDOM.search(node.kind))
