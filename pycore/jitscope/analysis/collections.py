"""Tuples, lists and dicts, whose items may be known only in part.

A container that plain code builds and reads leaves no step behind: its items go straight to their users. One
that is shared, or is changed under a branch or in a loop, gets a wire, and each change becomes a step.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis import operators
from jitscope.analysis.evaluator import Env, Evaluator, Handler
from jitscope.analysis.facts import TupleFact, any_item, join, lose, members
from jitscope.analysis.heap import after, is_static
from jitscope.analysis.operands import UNSET
from jitscope.analysis.values import CONSTANT_TYPES, Container, Contents, Record
from jitscope.ir.abstract import UNKNOWN

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value

MOST_ITEMS: Final = 2048
"""A list that grows longer than this has an unknown length."""
_SELF: Final = object()


class UndecidedError(Exception):
    """An operation on a container needs an index, a key or an item that is not known."""


def _known(value: Any) -> Any:
    if type(value) not in CONSTANT_TYPES or value is UNSET:
        raise UndecidedError
    return value


def _all_known(items: list[Any]) -> list[Any]:
    return [_known(item) for item in items]


def _repeat(items: list[Any], count: Any) -> list[Any]:
    if len(items) * _known(count) > MOST_ITEMS:
        raise UndecidedError
    repeated: list[Any] = items * count
    return repeated


def _replace(items: list[Any], new: list[Any]) -> object:
    items[:] = new
    return _SELF


def _pop(items: Any, key: Any, *default: Any) -> Any:
    return items.pop(_known(key), *default)


def _slice(items: list[Any], start: Any, end: Any, step: Any) -> list[Any]:
    return items[_known(start) : _known(end) : _known(step)]


# Each takes the items of its container, be they values or facts, and the other arguments.
_EDITS: Final[dict[str, Callable[..., Any]]] = {
    "aten::append": lambda items, item: items.append(item) or _SELF,
    "aten::extend": lambda items, more: items.extend(more),
    "aten::add_": lambda items, more: items.extend(more) or _SELF,
    "aten::mul_": lambda items, count: _replace(items, _repeat(items, count)),
    "aten::insert": lambda items, index, item: items.insert(_known(index), item),
    "aten::_set_item": lambda items, key, item: items.__setitem__(_known(key), item) or _SELF,
    "aten::Delete": lambda items, key: items.__delitem__(_known(key)),
    "aten::pop": _pop,
    "aten::clear": lambda items: items.clear(),
    "aten::reverse": lambda items: items.reverse(),
    "aten::remove": lambda items, item: items.__delitem__(_all_known(items).index(_known(item))),
    "aten::sort": lambda items, reverse: _replace(items, sorted(_all_known(items), reverse=_known(reverse))),
    "aten::update": lambda items, more: items.update(more),
    "aten::setdefault": lambda items, key, item: items.setdefault(_known(key), item),
}
_TAKES_CONTAINER: Final = frozenset(["aten::extend", "aten::add_", "aten::update", "aten::add"])
_ADDED_ITEM: Final = {"aten::append": 1, "aten::insert": 2, "aten::_set_item": 2, "aten::setdefault": 2}
_GIVES_ITEM: Final = frozenset(["aten::pop", "aten::setdefault"])
_FETCHES: Final[dict[str, Callable[..., Any]]] = {
    "aten::__getitem__": lambda items, key: items[_known(key)],
    "aten::select": lambda items, key: items[_known(key)],
    "aten::get": lambda items, key, *default: items.get(_known(key), *default),
}
_COPIES: Final[dict[str, Callable[..., Any]]] = {
    "aten::slice": _slice,
    "aten::add": lambda items, more: items + more,
    "aten::mul": lambda a, b: _repeat(a, b) if isinstance(a, list) else _repeat(b, a),
    "aten::list": list,
    "aten::copy": lambda items: items.copy(),
    "aten::keys": list,
    "aten::values": members,
}


def _new(ev: Evaluator, output: Value, items: Any) -> Container:
    container = Container(
        "dict" if isinstance(items, dict) else "list", output.type, Contents(items, UNKNOWN, None), ev.time
    )
    container.name = output.name
    return container


def _fails(ev: Evaluator, node: Node, args: list[Any], items: Any) -> Exception:
    if isinstance(items, dict) and len(args) > 1:
        return ev.reject(node, args, f"needs the key {ev.operand(args[1])}, which the dict lacks")
    wanted = f"item {ev.operand(args[1])}" if len(args) > 1 else "an item"
    return ev.reject(node, args, f"needs {wanted} of a list that has {len(items)} item{'' if len(items) == 1 else 's'}")


def _as_facts(ev: Evaluator, container: Container) -> tuple[Any, object]:
    items, rest, source = ev.contents(container)
    return ev.facts(items, is_stored=True) if source is None else items, rest


def _result(ev: Evaluator, node: Node, args: list[Any], fact: object) -> Any:
    """The result of reading a container that has a source."""
    output = node.outputs[0]
    if is_static(fact):
        return fact
    if operators.is_scalar_type(output.type):
        return ev.value(fact, output.type, ev.source(node, args))
    return ev.output(ev.emit(node, args), output, fact)


def fetch(ev: Evaluator, node: Node, args: list[Any]) -> Any:
    item = _find(ev, node, args)
    if type(item) is Container and args[0].state.source is not None:
        item.holder = args[0]
    return item


def _find(ev: Evaluator, node: Node, args: list[Any]) -> Any:
    container = args[0]
    items, _, source = ev.contents(container)
    try:
        if items is not None and source is None:
            return _FETCHES[node.kind](items, *args[1:])
        if items is not None:
            fact = _FETCHES[node.kind](items, *[ev.fact(arg) for arg in args[1:]])
            return _result(ev, node, args, ev.item_fact(container, fact))
    except UndecidedError:
        pass
    except LookupError:
        raise _fails(ev, node, args, items) from None
    fact = any_item(*_as_facts(ev, container))
    if node.kind == "aten::get":
        fact = join(fact, ev.fact(args[2], is_stored=True) if len(args) > 2 else None)
    return _result(ev, node, args, ev.item_fact(container, fact))


def copy(ev: Evaluator, node: Node, args: list[Any]) -> Any:
    """Makes a new container from the items of others."""
    output = node.outputs[0]
    sources = [arg for arg in args if type(arg) is Container]
    try:
        if all([ev.contents(source).source is None for source in sources]):
            items = _COPIES[node.kind](*[arg.state.items if type(arg) is Container else arg for arg in args])
            ev.spend(len(items) // 32)
            return _new(ev, output, items)
    except (UndecidedError, ValueError):
        pass
    known = {source: _as_facts(ev, source) for source in sources}
    items = None
    rest: object = UNSET
    try:
        if all([items is not None for items, _ in known.values()]):
            items = _COPIES[node.kind](*[known[arg][0] if type(arg) is Container else arg for arg in args])
    except (UndecidedError, ValueError):
        pass
    if items is None or len(items) > MOST_ITEMS:
        items = None
        for source in sources:
            rest = UNKNOWN if node.kind == "aten::keys" else join(rest, any_item(*known[source]))
    return _fresh(ev, node, args, items, rest)


def _fresh(ev: Evaluator, node: Node, args: list[Any], items: Any, rest: object) -> Any:
    """The new container that a node makes, given facts about its items."""
    container = _result(ev, node, args, UNKNOWN)
    if isinstance(container, Container):
        container.state = container.state._replace(items=items, rest=rest)
        container.is_state = any([type(arg) is Container and arg.is_state for arg in args])
        operators.label(ev, container)
    return container


def dict_items(ev: Evaluator, node: Node, args: list[Any]) -> Any:
    items, _, source = ev.contents(args[0])
    pair = node.outputs[0].type.args[0]
    if source is None:
        return _new(ev, node.outputs[0], [Record(pair, [key, item]) for key, item in items.items()])
    items, rest = _as_facts(ev, args[0])
    if items is None:
        return _fresh(ev, node, args, None, TupleFact(pair, [UNKNOWN, rest]))
    return _fresh(ev, node, args, [TupleFact(pair, [key, item]) for key, item in items.items()], UNKNOWN)


def edit(ev: Evaluator, node: Node, args: list[Any], kind: str) -> Any:
    """Changes a container in place."""
    target: Container = args[0]
    other = args[1] if kind in _TAKES_CONTAINER and type(args[1]) is Container else None
    items, _, source = target.state
    is_private = (
        source is None and target.born >= ev.region and not (target.is_shared or target.is_lost or target.family)
    )
    if (
        is_private
        and (other is None or ev.contents(other).source is None)
        and kind in _EDITS
        and len(items) < MOST_ITEMS
    ):
        ev.spend(len(items) // 32)
        items = items.copy()
        try:
            result = _EDITS[kind](items, *([other.state.items] if other else args[1:]))
        except (UndecidedError, TypeError):
            pass
        except (LookupError, ValueError):
            raise _fails(ev, node, args, items) from None
        else:
            ev.write(target, Contents(items, UNKNOWN, None))
            target.changed = ev.tick()
            return target if result is _SELF else result
    return _edit_in_graph(ev, node, args, kind, other)


def _edit_in_graph(ev: Evaluator, node: Node, args: list[Any], kind: str, other: Container | None) -> Any:
    target: Container = args[0]
    old, rest = _as_facts(ev, target)
    facts = [ev.fact(arg, is_stored=True) for arg in args[1:]] if other is None else [_as_facts(ev, other)[0]]
    added = any_item(*_as_facts(ev, other)) if other else facts[_ADDED_ITEM[kind] - 1] if kind in _ADDED_ITEM else UNSET
    items = None
    result: object = UNKNOWN
    if old is not None and kind in _EDITS and (other is None or facts[0] is not None):
        ev.spend(len(old) // 32)
        items = old.copy()
        try:
            result = _EDITS[kind](items, *facts)
        except (UndecidedError, TypeError):
            items = None
        except (LookupError, ValueError):
            raise _fails(ev, node, args, old) from None
    if items is None or len(items) > MOST_ITEMS:
        items, rest = None, UNKNOWN if target.kind == "object" else join(any_item(old, rest), added)
        if kind in ("aten::_set_item", "aten::sort", "aten::reverse") and isinstance(old, list):
            items = [rest] * len(old)
        result = join(rest, facts[1]) if kind == "aten::pop" and len(facts) > 1 else rest
        if target.kind == "object":
            lose(added)

    step = ev.emit(node, args, has_effect=True)
    wire = ev.wire(target.name, target.type)
    step.outputs.append(wire)
    now = ev.tick()
    for member in ev.living_kin(target):
        _blur(ev, member, added, wire)
        member.changed = now
    holder = target.holder
    while holder is not None:
        updated = after(ev.operand(holder), [wire])
        ev.spend(len(updated.writes) // 32)
        ev.write(holder, holder.state._replace(source=updated))
        holder = holder.holder
    ev.write(target, Contents(items, rest, wire))
    target.changed = now
    target.is_state = target.is_state or (other is not None and other.is_state)
    operators.label(ev, target)
    if kind in _GIVES_ITEM or kind == "aten::popitem":
        fact = ev.item_fact(target, result if kind in _GIVES_ITEM else TupleFact(node.outputs[0].type, [UNKNOWN, rest]))
        return ev.output(step, node.outputs[0], fact)
    return target


def _blur(ev: Evaluator, member: Container, added: object, write: Any) -> None:
    """Forgets the length of a container that may be the one just changed."""
    rest = join(any_item(*_as_facts(ev, member)), added)
    rest = join(rest, UNKNOWN) if member.kind == "object" else rest
    ev.write(member, Contents(None, rest, after(ev.operand(member), [write])))


def _ask(ev: Evaluator, node: Node, args: list[Any]) -> Any:
    """Answers what can be told about a container without knowing all of its items."""
    items = ev.contents(args[0]).items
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
    others = ev.contents(args[1]).items if type(args[1]) is Container else None
    if isinstance(items, list) and isinstance(others, list):
        pairs = [(a, b) for a, b in zip(items, others, strict=False) if {type(a), type(b)} <= CONSTANT_TYPES]
        if len(items) != len(others) or any([a != b for a, b in pairs]):
            return name == "ne"
    return UNKNOWN


def operate(ev: Evaluator, node: Node, env: Env) -> None:
    """Any operator. Those whose first argument is a list or a dict are dealt with here."""
    args = [env[value] for value in node.inputs]
    kind, schema = node.kind, node.schema
    if kind == "aten::mul" and type(args[-1]) is Container:
        env[node.outputs[0]] = copy(ev, node, args)
        return
    if not args or type(args[0]) is not Container or schema is None or node.is_unknown:
        operators.apply(ev, node, args, env)
        return
    if schema.arguments and schema.arguments[0].is_written and (kind in _EDITS or kind == "aten::popitem"):
        result = edit(ev, node, args, kind)
    elif kind in _FETCHES:
        result = fetch(ev, node, args)
    elif kind in _COPIES and node.outputs[0].type.kind in ("List", "Dict"):
        result = copy(ev, node, args)
    elif kind == "aten::items":
        result = dict_items(ev, node, args)
    elif kind in _QUESTIONS and (answer := _ask(ev, node, args)) is not UNKNOWN:
        result = operators.scalar(ev, node, args, answer, args[0].is_state or getattr(args[-1], "is_state", False))
    else:
        operators.apply(ev, node, args, env)
        return
    if node.outputs:
        env[node.outputs[0]] = result


_QUESTIONS: Final = frozenset(["aten::len", "aten::__contains__", "aten::any", "aten::all", "aten::eq", "aten::ne"])


def make_list(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = _new(ev, node.outputs[0], [env[value] for value in node.inputs])


def make_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = Record(node.outputs[0].type, [env[value] for value in node.inputs])


def make_dict(ev: Evaluator, node: Node, env: Env) -> None:
    """`{k: v}`, `dict()`, `dict(pairs)` and `dict(other)`."""
    args = [env[value] for value in node.inputs]
    pairs: list[Any] | None = list(zip(args[::2], args[1::2], strict=False))
    if node.kind == "aten::dict" and args:
        pairs = None
        if type(args[0]) is Container and ev.contents(args[0]).source is None:
            items = args[0].state.items
            pairs = list(items.items()) if isinstance(items, dict) else [pair.items for pair in items]
    if pairs is not None and all([type(key) in CONSTANT_TYPES for key, _ in pairs]):
        env[node.outputs[0]] = _new(ev, node.outputs[0], dict(pairs))
        return
    rest: object = UNSET
    for value in args if pairs is None else [value for _, value in pairs]:
        rest = join(rest, ev.fact(value, is_stored=True))
    env[node.outputs[0]] = _fresh(ev, node, args, None, join(rest, UNKNOWN) if pairs is None else rest)


def unpack(ev: Evaluator, node: Node, env: Env) -> None:
    whole = env[node.inputs[0]]
    items = source = None
    rest: object = UNKNOWN
    if type(whole) is Record:
        items = whole.items
    elif type(whole) is Container:
        items, rest, source = ev.contents(whole)
    elif whole is UNSET:
        items = [UNSET] * len(node.outputs)
    if items is not None and len(items) != len(node.outputs):
        raise ev.reject(node, [whole], f"expects {len(node.outputs)} values to unpack, got {len(items)}")
    if items is not None and source is None:
        env.update(zip(node.outputs, items, strict=True))
        return
    facts = [rest] * len(node.outputs) if items is None else items
    facts = [ev.item_fact(whole, fact) for fact in facts] if type(whole) is Container else facts
    if all([operators.is_scalar_type(output.type) for output in node.outputs]):
        operand = ev.operand(whole)
        parts = [operators.item_of(operand, index) for index in range(len(facts))]
        if all(parts):
            for output, fact, part in zip(node.outputs, facts, parts, strict=True):
                env[output] = ev.value(fact, output.type, part or operand)
            return
    step = ev.emit(node, [whole])
    for output, fact in zip(node.outputs, facts, strict=True):
        env[output] = ev.output(step, output, fact)


def index_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    whole, index = env[node.inputs[0]], env[node.inputs[1]]
    if type(whole) is not Record:
        env[node.outputs[0]] = UNSET if whole is UNSET else _result(ev, node, [whole, index], UNKNOWN)
    elif type(index) is not int:
        fact = any_item(ev.facts(whole.items, is_stored=True), UNKNOWN)
        env[node.outputs[0]] = _result(ev, node, [whole, index], fact)
    elif -len(whole.items) <= index < len(whole.items):
        env[node.outputs[0]] = whole.items[index]
    else:
        raise ev.reject(node, [whole, index], f"needs item {index} of a tuple of {len(whole.items)}")


def slice_tuple(ev: Evaluator, node: Node, env: Env) -> None:
    whole, output = env[node.inputs[0]], node.outputs[0]
    if type(whole) is Record and {"beg", "end"} <= node.attributes.keys():
        env[output] = Record(output.type, whole.items[node.attributes["beg"] : node.attributes["end"]])
    else:
        operators.apply(ev, node, [env[value] for value in node.inputs], env)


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
