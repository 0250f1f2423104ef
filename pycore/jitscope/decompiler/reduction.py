"""Runs a function on what is known of its arguments, to learn whether it comes down to a few operators.

Checks of the arguments are passed over: a branch that only raises is taken not to run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Node, Value
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.values import Instance, type_of
from jitscope.operators.scalars import NotEvaluable, evaluate

_MOST_STEPS: Final = 4000
_DEEPEST_CALL: Final = 16


class Irreducible(Exception):
    """What the function does depends on more than is known."""


class _Raises(Exception):
    pass


class Term:
    """A value that only the real run knows: an argument if `node` is None, or else an output of `node` on `args`."""

    __slots__ = ("args", "index", "node", "rank", "type")

    def __init__(
        self, type_: t.Type, node: Node | None = None, args: Sequence[Any] = (), index: int = 0, rank: int | None = None
    ) -> None:
        self.type, self.node, self.args, self.index, self.rank = type_, node, args, index, rank

    @property
    def kind(self) -> str:
        return self.node.kind if self.node else ""


UNDECIDED: Final = Term(t.ANY)
"""The result of a branch or a loop that could not be decided."""


def reduce(function: Function, args: Sequence[object], *, training: bool | None = None) -> tuple[Any, list[Term]]:
    """The result, and the operators that change something on the way. `training` overrides the saved flag."""
    run = _Run(training)
    try:
        return run.call(function, args), run.effects
    except (_Raises, Error, LookupError):
        raise Irreducible from None


def _is_known(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all([not isinstance(item, Term | Tensor | Instance | list | tuple) for item in value])
    return not isinstance(value, Term | Tensor | Instance)


class _Run:
    def __init__(self, training: bool | None) -> None:
        self.effects: list[Term] = []
        self._training = training
        self._steps = self._depth = self._undecided = 0
        self._own_lists: dict[int, tuple[list[Any], int]] = {}
        """The lists built here, each with the number of undecided branches around its birth."""

    def call(self, function: Function, args: Sequence[object]) -> Any:
        graph = function.shared_graph
        if self._depth > _DEEPEST_CALL or len(args) != len(graph.inputs):
            raise Irreducible
        self._depth += 1
        try:
            return self._block(graph, dict(zip(graph.inputs, args, strict=True)))[0]
        finally:
            self._depth -= 1

    def _block(self, block: Block, values: dict[Value, Any]) -> list[Any]:
        self._steps += len(block.nodes) + 1
        if self._steps > _MOST_STEPS:
            raise Irreducible
        for node in block.nodes:
            args = [values[value] for value in node.inputs]
            results: Sequence[Any]
            if node.kind == "prim::If":
                results = self._branch(node, args[0], values)
            elif node.kind == "prim::Loop":
                results = self._loop(node, args, values)
            else:
                results = self._node(node, args)
            values.update(zip(node.outputs, results, strict=False))
        return [values[value] for value in block.outputs]

    def _maybe(self, block: Block, values: dict[Value, Any]) -> list[Any] | None:
        """Runs a block that may not run. None if it raises."""
        count = len(self.effects)
        self._undecided += 1
        try:
            return self._block(block, values)
        except _Raises:
            del self.effects[count:]
            return None
        finally:
            self._undecided -= 1

    def _branch(self, node: Node, test: object, values: dict[Value, Any]) -> list[Any]:
        if not isinstance(test, Term):
            return self._block(node.blocks[not test], values)
        count = len(self.effects)
        then, otherwise = [self._maybe(block, values) for block in node.blocks]
        if then is None or otherwise is None:
            if then is otherwise:
                raise _Raises
            return then or otherwise or []
        if len(self.effects) > count:
            raise Irreducible
        same = [a is b or (_is_known(a) and repr(a) == repr(b)) for a, b in zip(then, otherwise, strict=True)]
        return [value if is_same else UNDECIDED for value, is_same in zip(then, same, strict=True)]

    def _loop(self, node: Node, args: list[Any], values: dict[Value, Any]) -> list[Any]:
        body, (count, runs, *carried), trip = node.blocks[0], args, 0
        while isinstance(count, int) and isinstance(runs, bool):
            if trip >= count or not runs:
                return list(carried)
            values.update(zip(body.inputs, [trip, *carried], strict=True))
            runs, *carried = self._block(body, values)
            trip += 1
        effects = len(self.effects)
        values.update(dict.fromkeys(body.inputs, UNDECIDED))
        self._maybe(body, values)
        if len(self.effects) > effects:
            raise Irreducible
        return [UNDECIDED] * len(carried)

    def _node(self, node: Node, args: list[Any]) -> Sequence[Any]:
        first = args[0] if args else None
        match node.kind:
            case "prim::Constant":
                return [node.attributes.get("value")]
            case "prim::RaiseException":
                raise _Raises
            case "aten::warn":
                return []
            case "prim::Uninitialized":
                return [UNDECIDED]
            case "prim::ListConstruct":
                self._own_lists[id(args)] = args, self._undecided
                return [args]
            case "prim::TupleConstruct":
                return [tuple(args)]
            case "prim::TupleUnpack" | "prim::ListUnpack" if isinstance(first, list | tuple):
                if len(first) != len(node.outputs):
                    raise _Raises
                return first
            case "prim::TupleIndex" | "aten::__getitem__" if isinstance(first, list | tuple) and type(args[1]) is int:
                return [first[args[1]]]
            case "aten::len" if isinstance(first, list | tuple):
                return [len(first)]
            case "aten::append" if self._own_lists.get(id(first), (None, -1))[1] == self._undecided:
                args[0].append(args[1])
                return [first]
            case "prim::unchecked_cast" | "prim::unchecked_unwrap_optional":
                return [first]
            case "aten::dim" if isinstance(first, Term) and first.rank is not None:
                return [first.rank]
            case "aten::__is__" | "aten::__isnot__" if args[1] is None and not _may_be_none(first):
                return [node.kind == "aten::__isnot__"]
            case "prim::isinstance" if not isinstance(first, Term) or first.type is t.TENSOR:
                actual = first.type if isinstance(first, Term) else type_of(first)
                return [any([is_subtype(actual, tested) for tested in node.attributes["types"]])]
            case "prim::GetAttr" if isinstance(first, Instance):
                is_overridden = node.attributes["name"] == "training" and self._training is not None
                return [self._training if is_overridden else first.attributes[node.attributes["name"]]]
            case "prim::CallFunction" if node.callee is not None:
                return [self.call(node.callee, args[1:])]
            case "prim::CallMethod" if isinstance(first, Instance):
                return [self.call(first.type.members.methods[node.attributes["name"]], args)]
        return self._operator(node, args)

    def _operator(self, node: Node, args: list[Any]) -> Sequence[Any]:
        is_write = node.kind == "prim::SetAttr" or (node.schema is not None and node.schema.is_mutating)
        is_selection = node.kind in ("prim::TupleUnpack", "prim::ListUnpack", "prim::TupleIndex", "prim::isinstance")
        if not is_write and not is_selection and (node.schema is None or node.schema.has_effects):
            raise Irreducible
        if not is_write and len(node.outputs) == 1 and all([_is_known(arg) for arg in args]):
            try:
                return [evaluate(node.kind, node.schema, args)]
            except NotEvaluable:
                pass
        if is_write and isinstance(args[0], list):
            raise Irreducible
        held = [list(arg) if isinstance(arg, list) else arg for arg in args]
        terms = [Term(value.type, node, held, index) for index, value in enumerate(node.outputs)]
        if is_write:
            self.effects.append(terms[0] if terms else Term(t.NONE, node, held))
        return terms


def _may_be_none(value: object) -> bool:
    return value is None or (isinstance(value, Term) and value.type.kind in ("Optional", "Union", "Any", "NoneType"))
