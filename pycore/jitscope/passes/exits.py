"""Turns `break`, `continue` and `return` into plain data flow.

The frontend leaves a `prim::LoopContinuation` or a `prim::ReturnStmt` wherever control leaves a block early.
Each becomes a flag and some values that are passed outwards, and whatever follows runs only if the flag is false.
"""

from __future__ import annotations

from typing import NamedTuple

from jitscope.diagnostics import CompileError
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Graph, Node, Value, constant
from jitscope.ir.subtyping import join
from jitscope.nesting import MAX_NESTING
from jitscope.passes.type_identity import TypeIdentities

_CONTINUE, _RETURN, _RAISE = "prim::LoopContinuation", "prim::ReturnStmt", "prim::RaiseException"
_LEAVING = frozenset([_CONTINUE, _RETURN, _RAISE])


def remove_exits(graph: Graph, identities: TypeIdentities) -> None:
    exits = [node for node in graph.walk() if node.kind in _LEAVING]
    if len(exits) == 1 and exits[0].kind == _RETURN and exits == graph.nodes[-2:-1]:
        graph.outputs = exits[0].inputs
        del graph.nodes[-2:]  # The return, and the placeholder for the result.
        return
    for kind in (_CONTINUE, _RETURN):
        _Remover(kind, identities).run(graph)


class _Exit(NamedTuple):
    flag: Value
    """Whether the exit was taken: `_always`, `_never`, `_raises`, or a bool computed at run time."""
    values: list[Value]


class _Remover:
    def __init__(self, kind: str, identities: TypeIdentities) -> None:
        self._kind = kind
        self._identities = identities
        self._placeholders: dict[object, Value] = {}
        self._always = constant(True, t.BOOL).outputs[0]
        self._never = constant(False, t.BOOL).outputs[0]
        self._raises = self._placeholder(self._never)
        self._depth = 0

    def run(self, graph: Graph) -> None:
        self._block(graph, is_target=self._kind == _RETURN)
        first = [*reversed(self._placeholders.values()), self._always, self._never]
        graph.nodes[:0] = [value.node for value in first if value.node]

    def _placeholder(self, like: Value) -> Value:
        """A `prim::Uninitialized`, for a path on which nothing reads the value."""
        identity = self._identities.of(like)
        if identity not in self._placeholders:
            value = self._placeholders[identity] = Node("prim::Uninitialized", []).add_output(like.type)
            self._identities.share(value, like)
        return self._placeholders[identity]

    def _block(self, block: Block, *, is_target: bool = False) -> _Exit:
        self._depth += 1
        exit_ = _Exit(self._never, [])
        for index, node in enumerate(block.nodes):
            if not node.blocks and node.kind not in _LEAVING:
                continue
            if self._depth > MAX_NESTING:
                raise CompileError(f"with its early exits, the code is nested more than {MAX_NESTING} deep", node.span)
            exit_ = self._node(node)
            if exit_.flag is not self._never:
                rest = block.nodes[index + 1 :]
                del block.nodes[index + (node.kind != self._kind) :]
                if exit_.flag in (self._always, self._raises):
                    self._drop(block, rest)
                elif rest:
                    exit_ = self._guard(block, rest, exit_, node)
                break
        self._depth -= 1
        if not is_target:
            return exit_
        if exit_.flag is self._always:
            block.outputs = list(exit_.values)
        elif exit_.flag not in (self._never, self._raises):
            block.outputs = self._select(block, exit_.flag, exit_.values, block.outputs)
        return _Exit(self._never, [])

    def _node(self, node: Node) -> _Exit:
        if node.kind == self._kind:
            return _Exit(self._always, node.inputs)
        match node.kind:
            case "prim::RaiseException":
                return _Exit(self._raises, [])
            case "prim::If":
                return self._if(node)
            case "prim::Loop":
                return self._loop(node)
            case "prim::With":
                return self._block(node.blocks[0])
            case "prim::Closure":
                self._block(node.blocks[0], is_target=self._kind == _RETURN)
        return _Exit(self._never, [])

    def _drop(self, block: Block, unreachable: list[Node]) -> None:
        results = set(block.outputs)
        replaced: dict[Value, Value] = {}
        for node in reversed(unreachable):
            replaced |= {value: self._placeholder(value) for value in node.outputs if value in results}
        block.outputs = [replaced.get(value, value) for value in block.outputs]

    def _guard(self, block: Block, rest: list[Node], exit_: _Exit, cause: Node) -> _Exit:
        """Run `rest` only if the exit was not taken."""
        node = Node("prim::If", [exit_.flag], cause.span)
        node.blocks = left, stayed = Block(), Block()
        left.nodes, left.outputs = [Node(self._kind, exit_.values)], [self._placeholder(v) for v in block.outputs]
        stayed.nodes, stayed.outputs = rest, block.outputs
        block.nodes.append(node)
        block.outputs = [node.add_output(value.type, value.name) for value in stayed.outputs]
        for output, value in zip(block.outputs, stayed.outputs, strict=True):
            self._identities.share(output, value)
        return self._if(node)

    def _if(self, node: Node) -> _Exit:
        then, else_ = self._block(node.blocks[0]), self._block(node.blocks[1])
        flags = {then.flag, else_.flag} - {self._raises}
        if flags <= {self._never}:
            return _Exit(self._never if flags else self._raises, [])
        if then.flag in (self._never, self._raises):
            then = _Exit(then.flag, [self._placeholder(value) for value in else_.values])
        elif else_.flag in (self._never, self._raises):
            else_ = _Exit(else_.flag, [self._placeholder(value) for value in then.values])
        flag = self._always if flags == {self._always} else self._add_outputs(node, [then.flag], [else_.flag])[0]
        return _Exit(flag, self._add_outputs(node, then.values, else_.values))

    def _loop(self, node: Node) -> _Exit:
        body = node.blocks[0]
        exit_ = self._block(body, is_target=self._kind == _CONTINUE)
        if exit_.flag in (self._never, self._raises):
            return _Exit(
                self._never, []
            )  # A loop may run zero times, so a body that always raises does not make the loop raise.
        body.outputs[0] = self._select(body, exit_.flag, [self._never], body.outputs[:1])[0]
        node.inputs += [self._never, *[self._placeholder(value) for value in exit_.values]]
        passed_out = []
        for value in (exit_.flag, *exit_.values):
            body.add_input(value.type)
            body.outputs.append(value)
            passed_out.append(node.add_output(value.type))
            self._identities.share(passed_out[-1], value)
        return _Exit(passed_out[0], passed_out[1:])

    def _add_outputs(self, node: Node, then_values: list[Value], else_values: list[Value]) -> list[Value]:
        node.blocks[0].outputs += then_values
        node.blocks[1].outputs += else_values
        added = []
        for first, second in zip(then_values, else_values, strict=True):
            added.append(node.add_output(join([first.type, second.type])))
            self._identities.merge(added[-1], first, second)
        return added

    def _select(self, block: Block, flag: Value, if_set: list[Value], if_clear: list[Value]) -> list[Value]:
        node = Node("prim::If", [flag])
        node.blocks = Block(), Block()
        block.nodes.append(node)
        return self._add_outputs(node, if_set, if_clear)
