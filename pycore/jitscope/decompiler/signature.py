"""Gives an exported program's `forward` its own parameters again. Its graph has one for each tensor inside them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.guard import reading
from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Node, Value, constant
from jitscope.ir.subtyping import join
from jitscope.ir.values import type_of

_SEQUENCES = ("builtins.tuple", "builtins.list", "collections.namedtuple")
_TABLES = ("builtins.dict", "collections.OrderedDict")


class _Packed(NamedTuple):
    value: Value
    unpacking: list[Node]


def restore_parameters(graph: Graph, signature: Any) -> bool:
    """False if they stay flat, as one is of a class that the file does not describe."""
    with reading("the layout of the inputs"):
        recorded = signature.get("in_spec", "")
        if not recorded.startswith("["):
            return True
        args = parse_json(recorded.encode(), "the layout of the inputs")[1]
        kwargs: Any = {"children_spec": [], "context": []}
        # PyTorch 2.1 leaves out the keywords if there are none.
        if [layout["type"] for layout in args["children_spec"]] == ["builtins.tuple", "builtins.dict"]:
            args, kwargs = args["children_spec"]
        layouts = [*args["children_spec"], *kwargs["children_spec"]]
        kinds, pending = [], list(layouts)
        for layout in pending:
            kinds.append(layout["type"])
            pending += layout["children_spec"]
        if kinds.count(None) != len(graph.inputs) - 1 or not set(kinds) <= {None, *_SEQUENCES, *_TABLES}:
            return False
        leaves = iter(graph.inputs[1:])
        parameters = [_pack(layout, leaves) for layout in layouts]
        positional = (signature.get("forward_arg_names") or [])[: len(args["children_spec"])]
        names = [*positional, *[""] * (len(args["children_spec"]) - len(positional)), *_keys(kwargs)]
        for (value, _), name in zip(parameters, names, strict=True):
            value.name = str(name) or value.name or "inputs"
    graph.inputs[1:] = [value for value, _ in parameters]
    graph.nodes[:0] = [node for _, unpacking in parameters for node in unpacking]
    return True


def _keys(layout: Any) -> list[object]:
    keys = layout["context"]
    return list(parse_json(keys.encode(), "the keys of the inputs") if isinstance(keys, str) else keys)


def _pack(layout: Any, leaves: Iterator[Value]) -> _Packed:
    if layout["type"] is None:
        return _Packed(next(leaves), [])
    parts = [_pack(child, leaves) for child in layout["children_spec"]]
    items = [value for value, _ in parts]
    common = join([item.type for item in items] or [t.TENSOR])
    nodes = []
    if layout["type"] in _TABLES:
        keys = _keys(layout)
        whole = Value(t.dict_of(join([type_of(key) for key in keys] or [t.STR]), common))
        for key, item in zip(keys, items, strict=True):
            label = constant(key, type_of(key))
            nodes += [label, _making(Node("aten::__getitem__", [whole, label.outputs[0]]), [item])]
    else:
        is_list = layout["type"] == "builtins.list"
        whole = Value(t.list_of(common) if is_list else t.tuple_of([item.type for item in items]))
        nodes = [_making(Node("prim::ListUnpack" if is_list else "prim::TupleUnpack", [whole]), items)] * bool(items)
    return _Packed(whole, [*nodes, *[node for _, unpacking in parts for node in unpacking]])


def _making(node: Node, outputs: list[Value]) -> Node:
    node.outputs = outputs
    for value in outputs:
        value.node = node
    return node
