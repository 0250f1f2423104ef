"""Making and reading tuples, lists and dicts, whose items may be known only in part."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.describe import literal
from jitscope.partial_eval.domain.facts import TupleFact, any_item, as_state, join, outline
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    UNSET,
    Container,
    Contents,
    Items,
    TupleValue,
    is_static,
    members,
)
from jitscope.partial_eval.handlers.scalars import is_scalar_type

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.partial_eval.evaluator import Env, Evaluator, Handler, RaisedError

MOST_ITEMS: Final = 2048
"""A list that grows longer than this has an unknown length."""


class UndecidedError(Exception):
    """An operation on a container needs an index, a key or an item that is not known."""


def constant_of(value: Any) -> Any:
    if type(value) not in CONSTANT_TYPES or value is UNSET:
        raise UndecidedError
    return value


def repeat(items: list[Any], count: Any) -> list[Any]:
    if len(items) * constant_of(count) > MOST_ITEMS:
        raise UndecidedError
    repeated: list[Any] = items * count
    return repeated


def _slice(items: list[Any], start: Any, end: Any, step: Any) -> list[Any]:
    return items[constant_of(start) : constant_of(end) : constant_of(step)]


# Each takes the items of its container, be they values or facts, and the other arguments.
FETCHES: Final[dict[str, Callable[..., Any]]] = {
    "aten::__getitem__": lambda items, key: items[constant_of(key)],
    "aten::select": lambda items, key: items[constant_of(key)],
    "aten::get": lambda items, key, *default: items.get(constant_of(key), *default),
}
COPIES: Final[dict[str, Callable[..., Any]]] = {
    "aten::slice": _slice,
    "aten::add": lambda items, more: items + more,
    "aten::mul": lambda a, b: repeat(a, b) if isinstance(a, list) else repeat(b, a),
    "aten::list": list,
    "aten::copy": lambda items: items.copy(),
    "aten::keys": list,
    "aten::values": members,
}


def _new(ev: Evaluator, output: Value, items: Items) -> Container:
    kind, storages = "dict" if isinstance(items, dict) else "list", ev.heap.allocate()
    container = Container(kind, output.type, Contents(items, UNKNOWN, None), ev.heap.time, storages)
    container.name = output.name
    return container


def missing_item(ev: Evaluator, node: Node, args: list[Any], items: Items) -> RaisedError:
    key = literal(ev.know.known(args[1]).value) if len(args) > 1 else ""
    if isinstance(items, dict) and key:
        return ev.reject(node, args, f"needs the key {key}, which the dict lacks")
    wanted = f"item {key}" if key else "an item"
    return ev.reject(node, args, f"needs {wanted} of a list that has {len(items)} item{'' if len(items) == 1 else 's'}")


def item_fact(container: Container, fact: object) -> object:
    """The fact of an item that is fetched from a container that is not virtual."""
    fact = UNKNOWN if fact is UNSET else fact
    return as_state(fact) if container.is_state else fact


def _result(ev: Evaluator, node: Node, args: list[Any], fact: object) -> object:
    """The result of reading a container that is not virtual."""
    output = node.outputs[0]
    if is_static(fact):
        return fact
    return ev.output(ev.emit(node, args, "bookkeeping" if is_scalar_type(output.type) else "operator"), output, fact)


def fetch(ev: Evaluator, node: Node, args: list[Any]) -> object:
    container = args[0]
    items = ev.know.items(container)
    try:
        if ev.know.is_virtual(container):
            return FETCHES[node.kind](items, *args[1:])
        if items is not None:
            fact = FETCHES[node.kind](items, *[ev.know.fact(arg) for arg in args[1:]])
            return _result(ev, node, args, item_fact(container, fact))
    except UndecidedError:
        pass
    except LookupError:
        raise missing_item(ev, node, args, items) from None
    fact = any_item(ev.know.item_facts(container))
    if node.kind == "aten::get":
        fact = join(fact, ev.know.fact(args[2], is_stored=True) if len(args) > 2 else None)
    return _result(ev, node, args, item_fact(container, fact))


def copy(ev: Evaluator, node: Node, args: list[Any]) -> object:
    """Makes a new container from the items of others."""
    output = node.outputs[0]
    sources = [arg for arg in args if type(arg) is Container]
    try:
        if all([ev.know.is_virtual(source) for source in sources]):
            items = COPIES[node.kind](*[arg.state.items if type(arg) is Container else arg for arg in args])
            ev.heap.spend(len(items) // 32)
            return _new(ev, output, items)
    except (UndecidedError, ValueError):
        pass
    known = {source: ev.know.item_facts(source) for source in sources}
    items = None
    rest: object = UNSET
    try:
        if all([facts.items is not None for facts in known.values()]):
            items = COPIES[node.kind](*[known[arg].items if type(arg) is Container else arg for arg in args])
    except (UndecidedError, ValueError):
        pass
    if items is None or len(items) > MOST_ITEMS:
        items = None
        for source in sources:
            rest = UNKNOWN if node.kind == "aten::keys" else join(rest, any_item(known[source]))
    return _fresh(ev, node, args, items, rest)


def _fresh(ev: Evaluator, node: Node, args: list[Any], items: Items, rest: object) -> object:
    """The new container that a node makes, given facts about its items."""
    container = _result(ev, node, args, UNKNOWN)
    if isinstance(container, Container) and container.definition is not None:
        container.state = Contents(items, rest, container.definition)
        container.is_state = any([type(arg) is Container and arg.is_state for arg in args])
        container.definition.known = outline(ev.know.fact(container))
    return container


def dict_items(ev: Evaluator, node: Node, args: list[Any]) -> object:
    pair = node.outputs[0].type.args[0]
    if ev.know.is_virtual(args[0]):
        return _new(ev, node.outputs[0], [TupleValue(pair, [key, item]) for key, item in args[0].state.items.items()])
    items, rest, _ = ev.know.item_facts(args[0])
    if items is None:
        return _fresh(ev, node, args, None, TupleFact(pair, [UNKNOWN, rest]))
    return _fresh(ev, node, args, [TupleFact(pair, [key, item]) for key, item in items.items()], UNKNOWN)


def ask(ev: Evaluator, node: Node, args: list[Any]) -> object:
    """Answers what can be told about a container without knowing all of its items."""
    items = ev.know.items(args[0])
    name = node.kind.removeprefix("aten::")
    if items is None:
        return UNKNOWN
    if name == "len":
        return len(items)
    if name == "__contains__":
        if type(args[1]) not in CONSTANT_TYPES:
            return UNKNOWN if items else False
        if isinstance(items, dict) or all([type(item) in CONSTANT_TYPES for item in items]):
            return args[1] in items
        return True if args[1] in [item for item in items if type(item) in CONSTANT_TYPES] else UNKNOWN
    if name in ("any", "all"):
        is_settled = any([type(item) in CONSTANT_TYPES and bool(item) == (name == "any") for item in items])
        return name == "any" if is_settled else UNKNOWN
    others = ev.know.items(args[1]) if type(args[1]) is Container else None
    if isinstance(items, list) and isinstance(others, list):
        pairs = [(a, b) for a, b in zip(items, others, strict=False) if {type(a), type(b)} <= CONSTANT_TYPES]
        if len(items) != len(others) or any([a != b for a, b in pairs]):
            return name == "ne"
    return UNKNOWN


def make_list(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = _new(ev, node.outputs[0], [env[value] for value in node.inputs])


def make_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = TupleValue(node.outputs[0].type, [env[value] for value in node.inputs])


def make_dict(ev: Evaluator, node: Node, env: Env) -> None:
    """`{k: v}`, `dict()`, `dict(pairs)` and `dict(other)`."""
    args = [env[value] for value in node.inputs]
    pairs: list[Any] | None = list(zip(args[::2], args[1::2], strict=False))
    if node.kind == "aten::dict" and args:
        pairs = None
        if type(args[0]) is Container and ev.know.is_virtual(args[0]):
            items = args[0].state.items
            pairs = list(items.items()) if isinstance(items, dict) else [pair.items for pair in items]
    if pairs is not None and all([type(key) in CONSTANT_TYPES for key, _ in pairs]):
        env[node.outputs[0]] = _new(ev, node.outputs[0], dict(pairs))
        return
    rest: object = UNSET
    for value in args if pairs is None else [value for _, value in pairs]:
        rest = join(rest, ev.know.fact(value, is_stored=True))
    env[node.outputs[0]] = _fresh(ev, node, args, None, join(rest, UNKNOWN) if pairs is None else rest)


def unpack(ev: Evaluator, node: Node, env: Env) -> None:
    whole = env[node.inputs[0]]
    is_real = type(whole) is Container and not ev.know.is_virtual(whole)
    items = ev.know.items(whole) if type(whole) is Container else whole.items if type(whole) is TupleValue else None
    if whole is UNSET:
        items = [UNSET] * len(node.outputs)
    if items is not None and len(items) != len(node.outputs):
        raise ev.reject(node, [whole], f"expects {len(node.outputs)} values to unpack, got {len(items)}")
    if items is not None and not is_real:
        env.update(zip(node.outputs, items, strict=True))
        return
    facts: list[object] = [UNKNOWN] * len(node.outputs)
    if is_real:
        rest = ev.know.item_facts(whole).rest
        facts = [item_fact(whole, fact) for fact in ([rest] * len(node.outputs) if items is None else items)]
    are_scalars = all([is_scalar_type(output.type) for output in node.outputs])
    residual = ev.emit(node, [whole], "bookkeeping" if are_scalars else "operator")
    for output, fact in zip(node.outputs, facts, strict=True):
        env[output] = ev.output(residual, output, fact)


def index_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    whole, index = env[node.inputs[0]], env[node.inputs[1]]
    if type(whole) is not TupleValue:
        env[node.outputs[0]] = UNSET if whole is UNSET else _result(ev, node, [whole, index], UNKNOWN)
    elif type(index) is not int:
        fact = any_item(Contents(ev.know.facts(whole.items, is_stored=True), UNKNOWN, None))
        env[node.outputs[0]] = _result(ev, node, [whole, index], fact)
    elif -len(whole.items) <= index < len(whole.items):
        env[node.outputs[0]] = whole.items[index]
    else:
        raise ev.reject(node, [whole, index], f"needs item {index} of a tuple of {len(whole.items)}")


def slice_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    whole, output = env[node.inputs[0]], node.outputs[0]
    if type(whole) is TupleValue and {"beg", "end"} <= node.attributes.keys():
        env[output] = TupleValue(output.type, whole.items[node.attributes["beg"] : node.attributes["end"]])
    else:
        ev.handlers.default(ev, node, env)


HANDLERS: dict[str, Handler] = {
    "prim::ListConstruct": make_list,
    "prim::TupleConstruct": make_tuple,
    "prim::DictConstruct": make_dict,
    "aten::dict": make_dict,
    "prim::ListUnpack": unpack,
    "prim::TupleUnpack": unpack,
    "prim::TupleIndex": index_tuple,
    "prim::TupleSlice": slice_tuple,
}
