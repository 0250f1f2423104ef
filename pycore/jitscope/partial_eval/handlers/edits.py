"""Changes to lists, dicts and objects. One to a private, virtual container leaves no node."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from jitscope.ir.abstract import UNKNOWN
from jitscope.partial_eval.domain.facts import TupleFact, any_item, escape, join, outline
from jitscope.partial_eval.domain.values import UNSET, Container, Contents
from jitscope.partial_eval.handlers.collections import (
    MOST_ITEMS,
    UndecidedError,
    constant_of,
    item_fact,
    missing_item,
    repeat,
)

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.partial_eval.evaluator import Evaluator

_SELF: Final = object()


def _all_known(items: list[Any]) -> list[Any]:
    return [constant_of(item) for item in items]


def _replace(items: list[Any], new: list[Any]) -> object:
    items[:] = new
    return _SELF


def _pop(items: Any, key: Any, *default: Any) -> Any:
    return items.pop(constant_of(key), *default)


# Each takes the items of its container, be they values or facts, and the other arguments.
EDITS: Final[dict[str, Callable[..., Any]]] = {
    "aten::append": lambda items, item: items.append(item) or _SELF,
    "aten::extend": lambda items, more: items.extend(more),
    "aten::add_": lambda items, more: items.extend(more) or _SELF,
    "aten::mul_": lambda items, count: _replace(items, repeat(items, count)),
    "aten::insert": lambda items, index, item: items.insert(constant_of(index), item),
    "aten::_set_item": lambda items, key, item: items.__setitem__(constant_of(key), item) or _SELF,
    "aten::Delete": lambda items, key: items.__delitem__(constant_of(key)),
    "aten::pop": _pop,
    "aten::clear": lambda items: items.clear(),
    "aten::reverse": lambda items: items.reverse(),
    "aten::remove": lambda items, item: items.__delitem__(_all_known(items).index(constant_of(item))),
    "aten::sort": lambda items, reverse: _replace(items, sorted(_all_known(items), reverse=constant_of(reverse))),
    "aten::update": lambda items, more: items.update(more),
    "aten::setdefault": lambda items, key, item: items.setdefault(constant_of(key), item),
}
_TAKES_CONTAINER: Final = frozenset(["aten::extend", "aten::add_", "aten::update", "aten::add"])
_ADDED_ITEM: Final = {"aten::append": 1, "aten::insert": 2, "aten::_set_item": 2, "aten::setdefault": 2}
_GIVES_ITEM: Final = frozenset(["aten::pop", "aten::setdefault", "aten::popitem"])


def edit(ev: Evaluator, node: Node, args: list[Any], kind: str) -> object:
    target: Container = args[0]
    other = args[1] if kind in _TAKES_CONTAINER and type(args[1]) is Container else None
    is_private = target.born >= ev.residual.log.region and not (target.is_shared or target.aliases)
    are_virtual = ev.know.is_virtual(target) and (other is None or ev.know.is_virtual(other))
    if is_private and are_virtual and kind in EDITS and len(target.state.items) < MOST_ITEMS:
        ev.heap.spend(len(target.state.items) // 32)
        items = target.state.items.copy()
        try:
            result = EDITS[kind](items, *([other.state.items] if other else args[1:]))
        except UndecidedError:
            pass
        except (LookupError, ValueError):
            raise missing_item(ev, node, args, items) from None
        else:
            ev.heap.write(target, Contents(items, UNKNOWN, None))
            target.changed = ev.heap.tick()
            return target if result is _SELF else result
    return _edit_in_graph(ev, node, args, kind, other)


def _edit_in_graph(ev: Evaluator, node: Node, args: list[Any], kind: str, other: Container | None) -> object:
    target: Container = args[0]
    old = ev.know.item_facts(target)
    if other is None:
        facts = [ev.know.fact(arg, is_stored=True) for arg in args[1:]]
        added = facts[_ADDED_ITEM[kind] - 1] if kind in _ADDED_ITEM else UNSET
    else:
        more = ev.know.item_facts(other)
        facts, added = [more.items], any_item(more)
    items, rest = None, old.rest
    result: object = UNKNOWN
    if old.items is not None and kind in EDITS and (other is None or facts[0] is not None):
        ev.heap.spend(len(old.items) // 32)
        items = old.items.copy()
        try:
            result = EDITS[kind](items, *facts)
        except UndecidedError:
            items = None
        except (LookupError, ValueError):
            raise missing_item(ev, node, args, old.items) from None
    if items is None or len(items) > MOST_ITEMS:
        items, rest = None, UNKNOWN if target.kind == "object" else join(any_item(old), added)
        if kind in ("aten::_set_item", "aten::sort", "aten::reverse") and isinstance(old.items, list):
            items = [rest] * len(old.items)
        result = join(rest, facts[1]) if kind == "aten::pop" and len(facts) > 1 else rest
        if target.kind == "object":
            escape(added)

    residual = ev.emit(node, [args[0], args[2]] if node.kind == "prim::SetAttr" else args, "effect")
    residual.writes = target.storages
    now = ev.heap.tick()
    for alias in ev.heap.live_aliases(target):
        _weak_update(ev, alias, added)
        alias.changed = now
    source = residual.inputs[0]
    returns_self = bool(node.outputs) and kind not in _GIVES_ITEM
    if returns_self:
        source = residual.add_output(source.type, target.name)
    ev.heap.write(target, Contents(items, rest, source))
    target.changed = now
    target.is_state = target.is_state or (other is not None and other.is_state)
    if returns_self:
        source.known, source.storages = outline(ev.know.fact(target)), target.storages
    if kind not in _GIVES_ITEM:
        return target
    result = TupleFact(node.outputs[0].type, [UNKNOWN, rest]) if kind == "aten::popitem" else result
    return ev.output(residual, node.outputs[0], item_fact(target, result))


def _weak_update(ev: Evaluator, alias: Container, added: object) -> None:
    """Forgets the length of a container that may be the one just changed."""
    rest = join(any_item(ev.know.item_facts(alias)), added)
    rest = join(rest, UNKNOWN) if alias.kind == "object" else rest
    ev.heap.write(alias, Contents(None, rest, ev.materialize.operand(alias)))
