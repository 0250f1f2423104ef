"""Which handler takes each node."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.ir.abstract import UNKNOWN
from jitscope.partial_eval.domain.values import Container
from jitscope.partial_eval.evaluator import Env, Evaluator, Handlers
from jitscope.partial_eval.handlers import (
    attributes,
    branches,
    calls,
    collections,
    edits,
    loops,
    modes,
    operators,
    queries,
)
from jitscope.partial_eval.handlers.scalars import scalar

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

_QUESTIONS: Final = frozenset(["aten::len", "aten::__contains__", "aten::any", "aten::all", "aten::eq", "aten::ne"])


def operate(ev: Evaluator, node: Node, env: Env) -> None:
    """Any operator. Many kinds, such as `aten::add`, have overloads for both containers and tensors."""
    args = [env[value] for value in node.inputs]
    kind, schema = node.kind, node.schema
    if kind == "aten::mul" and type(args[-1]) is Container:
        env[node.outputs[0]] = collections.copy(ev, node, args)
        return
    if not args or type(args[0]) is not Container or schema is None or node.is_unknown:
        operators.apply(ev, node, args, env)
        return
    if schema.arguments and schema.arguments[0].is_written and (kind in edits.EDITS or kind == "aten::popitem"):
        result = edits.edit(ev, node, args, kind)
    elif kind in collections.FETCHES:
        result = collections.fetch(ev, node, args)
    elif kind in collections.COPIES and node.outputs[0].type.kind in ("List", "Dict"):
        result = collections.copy(ev, node, args)
    elif kind == "aten::items":
        result = collections.dict_items(ev, node, args)
    elif kind in _QUESTIONS and (answer := collections.ask(ev, node, args)) is not UNKNOWN:
        result = scalar(ev, node, args, answer, is_state=any([type(arg) is Container and arg.is_state for arg in args]))
    else:
        operators.apply(ev, node, args, env)
        return
    if node.outputs:
        env[node.outputs[0]] = result


HANDLERS: Final = Handlers(
    {
        **queries.HANDLERS,
        **collections.HANDLERS,
        **attributes.HANDLERS,
        **branches.HANDLERS,
        **loops.HANDLERS,
        **modes.HANDLERS,
        **calls.HANDLERS,
    },
    operate,
)
