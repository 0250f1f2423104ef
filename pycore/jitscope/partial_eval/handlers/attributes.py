"""The attributes of saved modules and of the objects that the code makes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.types import ClassType
from jitscope.model.modules import dotted
from jitscope.partial_eval.domain.facts import escape
from jitscope.partial_eval.domain.values import (
    Choice,
    Container,
    Contents,
    Dynamic,
    SavedObject,
    Slot,
    SlotState,
    is_static,
)
from jitscope.partial_eval.evaluator import Env, Evaluator, Handler, Read
from jitscope.partial_eval.handlers.collections import item_fact
from jitscope.partial_eval.handlers.edits import edit

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

_MOST_CHOICES: Final = 64


def forget_state(ev: Evaluator) -> None:
    """After code that was not followed, which may have written any attribute that can change."""
    ev.saved.is_forgotten = True
    for slot in ev.saved.slots:
        escape(ev.know.cell_fact(slot))
        ev.heap.write(slot, SlotState(UNKNOWN, False))


def get_attribute(ev: Evaluator, node: Node, env: Env) -> None:
    owner, output, name = env[node.inputs[0]], node.outputs[0], node.attributes["name"]
    if type(owner) is SavedObject:
        value = ev.saved.attribute(owner, name, output.type)
        env[output] = _read(ev, node, value, owner) if type(value) is Slot else value
        return
    fact: object = UNKNOWN
    items = ev.know.items(owner) if type(owner) is Container else None
    if items is not None and name in items:
        if ev.know.is_virtual(owner):
            env[output] = items[name]
            return
        fact = item_fact(owner, items[name])
    env[output] = fact if is_static(fact) else ev.output(ev.emit(node, [owner]), output, fact)


def _access(ev: Evaluator, node: Node, owner: SavedObject, args: list[object]) -> Node:
    """A read or a write of the module's state, named by its whole path from `self`."""
    if owner.route is None or ev.materialize.self_value is None:
        return ev.emit(node, [owner, *args])
    residual = ev.emit(node, args)
    residual.inputs.insert(0, ev.materialize.self_value)
    residual.attributes["name"] = dotted(owner.route, node.attributes["name"])
    return residual


def _read(ev: Evaluator, node: Node, slot: Slot, owner: SavedObject) -> object:
    content, is_value = slot.state
    if is_value or is_static(content):
        return content
    latest = ev.notes.reads.get(slot)
    if latest is None or latest.state is not slot.state or not latest.log.is_open:
        value = ev.output(_access(ev, node, owner, []), node.outputs[0], content)
        latest = ev.notes.reads[slot] = Read(slot.state, ev.residual.log, value)
    return latest.value


def set_attribute(ev: Evaluator, node: Node, env: Env) -> None:
    owner, value, name = env[node.inputs[0]], env[node.inputs[1]], node.attributes["name"]
    if type(owner) is SavedObject:
        slot = ev.saved.slot(owner, name, owner.instance.type.members.attributes.get(name, types.ANY))
        _access(ev, node, owner, [value]).role = "effect"
        ev.know.fact(value, is_stored=True)
        ev.heap.write(slot, SlotState(value, True))
    elif type(owner) is Container:
        edit(ev, node, [owner, name, value], "aten::_set_item")
    else:
        ev.emit(node, [owner, value], "effect")
        escape(ev.know.fact(value, is_stored=True))
        forget_state(ev)


def create_object(ev: Evaluator, node: Node, env: Env) -> None:
    output = node.outputs[0]
    if isinstance(output.type, ClassType) and output.type.is_native:
        env[output] = ev.output(ev.emit(node, []), output)
    else:
        storages = ev.heap.allocate()
        env[output] = Container("object", output.type, Contents({}, UNKNOWN, None), ev.heap.time, storages)


def index_modules(ev: Evaluator, node: Node, env: Env) -> None:
    container, key, output = env[node.inputs[0]], env[node.inputs[1]], node.outputs[0]
    if type(container) is not SavedObject or container.module is None:
        env[output] = ev.output(ev.emit(node, [container, key]), output)
        return
    names = [child.name for child in container.module.children]
    keys: list[int | str] = [*names] if node.inputs[1].type is types.STR else [*range(len(names))]
    if type(key) is not Dynamic:
        key = key + len(names) if type(key) is int and key < 0 else key
        if key not in keys:
            raise ev.reject(node, [container, key], f"asks for module {key!r}, which {container.path} does not have")
        env[output] = ev.saved.attribute(container, names[keys.index(key)], output.type)
        return
    chosen = env[output] = Dynamic(output.type, ev.compute(node, [container, key]))
    if 0 < len(names) <= _MOST_CHOICES:
        options = [ev.saved.attribute(container, name, output.type) for name in names]
        chosen.choice = Choice(key, [(k, m) for k, m in zip(keys, options, strict=True) if isinstance(m, SavedObject)])


HANDLERS: dict[str, Handler] = {
    "prim::GetAttr": get_attribute,
    "prim::SetAttr": set_attribute,
    "prim::CreateObject": create_object,
    "prim::ModuleContainerIndex": index_modules,
}
