"""Builds the IR of an exported program's graph, node for node."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.guard import MalformedError, expect
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.schema import NO_DEFAULT, Schema
from jitscope.ir.subtyping import is_subtype, join
from jitscope.operators.table import old_overloads, overloads
from jitscope.readers.exported import schema
from jitscope.readers.exported.arguments import read_conditions, read_layout
from jitscope.readers.exported.calls import find_inputs_and_outputs
from jitscope.readers.exported.metadata import module_stack, span_of
from jitscope.readers.exported.operands import Program, Scope, declared_type, is_list, items, literal, variable_name
from jitscope.readers.exported.schema import Json, union
from jitscope.readers.exported.symbols import Symbols

_STATE_ROLES = ("parameter", "buffer", "tensor_constant", "custom_obj")
_NO_TRIP_LIMIT = 2**63 - 1
_SYMBOLIC_OPERATORS = {
    "sym::truediv": "aten::div",
    "sym::mod": "aten::remainder",
    "sym::and": "aten::__and__",
    "sym::or": "aten::__or__",
    "sym::not": "aten::__not__",
    "sym::lshift": "aten::__lshift__",
    "sym::rshift": "aten::__rshift__",
    "sym::max": "prim::max",
    "sym::min": "prim::min",
    "sym::int": "aten::Int",
    "sym::trunc": "aten::Int",
    "sym::float": "aten::Float",
    "sym::bool": "aten::Bool",
}
"""The operators that Python's functions on symbolic numbers act as, where the names differ."""

Arguments = list[tuple[str, str, Json]]
"""The name, kind and content of each."""


class GraphBuilder:
    def __init__(self, function: Function, program: Json, root: t.ClassType, warn: Callable[[str], None]) -> None:
        self._module = module = program["graph_module"]
        self._function = function
        self._guards = [expect(guard, str) for guard in program.get("guards_code") or []]
        self._root = root
        self._warn = cache(warn)
        self._stack_of = cache(lambda text: tuple([call for call in module_stack(text) if call.path]))
        self._span_of = cache(span_of)
        self._program = Program(function, Symbols(program.get("range_constraints") or {}))
        stacks = {(node.get("metadata") or {}).get("nn_module_stack", "") for node in module["graph"]["nodes"]}
        self._has_root_stacks = any([not call.path for stack in stacks for call in module_stack(stack)])
        """The first releases record no stack for a node of the root itself."""

    def build(self) -> Graph:
        scope = Scope(self._program, self._module["graph"], self._program.graph)
        scope.block.add_input(self._root, "self")
        self._inputs(scope)
        self._function.input_conditions = read_conditions(
            self._guards, self._module, scope.block.inputs[1:], self._warn
        )
        self._function.input_layout = read_layout(self._module)
        self._nodes(scope)
        scope.span, scope.modules = None, ()
        scope.block.outputs = [self._result(scope)]
        find_inputs_and_outputs(self._program.graph)
        return self._program.graph

    def _inputs(self, scope: Scope) -> None:
        for argument, (role, path) in zip(scope.graph["inputs"], schema.input_specs(self._module), strict=True):
            kind, content = union(argument)
            name = variable_name(kind, content)
            if role in _STATE_ROLES and name is not None:
                scope.state[name] = path
            elif role == "token":
                scope.names[name or ""] = scope.constant(None)
            else:
                label = name or path or f"arg{len(scope.block.inputs) - 1}"
                value = scope.block.add_input(declared_type(kind, content), label)
                if name is None:
                    value.known = literal(kind, content)
                else:
                    scope.define(name, value)

    def _result(self, scope: Scope) -> Value:
        """Writes back the state that the program updates, and packs what it returns."""
        results = []
        for argument, (role, target) in zip(scope.graph["outputs"], schema.output_specs(self._module), strict=True):
            value = scope.operand(*union(argument))
            if role in ("buffer_mutation", "parameter_mutation"):
                *owner, name = target.split(".")
                scope.emit("prim::SetAttr", [scope.attribute(owner), value]).attributes["name"] = name
            elif role == "user_input_mutation":
                node = scope.emit("sym::write_input", [scope.lookup(target), value, scope.constant(False)])
                node.schema = next(found for found in overloads("aten::copy_") if not found.overload)
                node.add_output(t.TENSOR)
            elif role != "token":
                results.append(value)
        calls = self._module.get("module_call_graph") or [{}]
        recorded = (calls[0].get("signature") or self._module.get("call_spec") or {}).get("out_spec", "")
        if recorded.startswith("["):
            layout = parse_json(recorded.encode(), "the layout of the outputs")[1]
            if _count_leaves(layout, 0) == len(results):
                return _pack(scope, layout, iter(results))
        return results[0] if len(results) == 1 else _tuple(scope, results)

    def _nodes(self, scope: Scope) -> None:
        around = scope.modules
        for entry in scope.graph["nodes"]:
            metadata = entry.get("metadata") or {}
            scope.span = self._span_of(metadata.get("stack_trace", ""))
            recorded = metadata.get("nn_module_stack", "")
            # A node that the exporter added itself has no stack, and stays with the node before it.
            if not recorded.startswith("_empty") and (recorded or not self._has_root_stacks):
                stack = self._stack_of(recorded)
                scope.modules = stack if stack[: len(around)] == around else around
            kind, overload = schema.operator_name(expect(entry["target"], str))
            arguments = [(expect(item["name"], str), *union(item["arg"])) for item in entry["inputs"]]
            outputs = [union(output) for output in entry["outputs"]]
            if kind.startswith("higher_order::") or any([given == "as_graph" for _, given, _ in arguments]):
                outputs = [item for output in outputs for item in items(*output)]
                node = self._higher_order(scope, kind, arguments)
            elif kind.startswith("sym::"):
                node = _symbolic(scope, kind, [scope.operand(given, content) for _, given, content in arguments])
            else:
                node = self._operator(scope, kind, overload, arguments)
            _define_outputs(scope, node, outputs)

    def _operator(self, scope: Scope, kind: str, overload: str, arguments: Arguments) -> Node:
        given = {name: (how, content) for name, how, content in arguments}
        known = [*overloads(kind), *old_overloads(kind)]
        found = next((each for each in known if each.overload == overload and _takes(each, given)), None)
        if found is None:
            self._warn(f"{kind}{'.' if overload else ''}{overload} is not an operator that jitscope knows")
            node = scope.emit(kind, [scope.operand(how, content) for _, how, content in arguments])
            node.is_unknown = True
            return node
        inputs = []
        for formal in found.arguments:
            if formal.name in given:
                inputs.append(scope.operand(*given[formal.name], formal.type))
            else:
                declared = formal.type.args[0] if formal.type.kind == "Optional" else formal.type
                inputs.append(scope.constant(formal.default, declared if type(formal.default) is list else None))
            if formal.size and inputs[-1].type is t.INT:
                inputs[-1] = scope.emit("prim::ListConstruct", inputs[-1:] * formal.size).add_output(t.INT_LIST)
        node = scope.emit(kind, inputs)
        # The file names `add.Tensor` even where the operand is a number.
        alike = [each for each in known if [a.name for a in each.arguments] == [a.name for a in found.arguments]]
        node.schema = next((each for each in [found, *alike] if _fits(each, inputs)), found)
        return node

    def _higher_order(self, scope: Scope, kind: str, arguments: Arguments) -> Node:
        graphs = [content["graph"] for _, how, content in arguments if how == "as_graph"]
        groups = [scope.operands(how, content) for _, how, content in arguments if how != "as_graph"]
        operands = [value for group in groups for value in group]
        if kind == "higher_order::cond" and len(graphs) == 2:
            condition = _as_bool(scope, operands[0])
            node = scope.emit("prim::If", [condition])
            node.blocks = [Block(), Block()]
            for block, graph in zip(node.blocks, graphs, strict=True):
                block.outputs = self._subgraph(scope, graph, block, operands[1:])
        elif kind == "higher_order::while_loop" and len(graphs) == 2:
            node = self._while_loop(scope, graphs, groups[0], operands[len(groups[0]) :])
        else:
            node = scope.emit(kind, operands)
            node.blocks = [Block() for _ in graphs]
            for block, graph in zip(node.blocks, graphs, strict=True):
                for how, content in [union(argument) for argument in graph["inputs"]]:
                    block.add_input(declared_type(how, content), variable_name(how, content) or "")
                block.outputs = self._subgraph(scope, graph, block, block.inputs)
        return node

    def _while_loop(self, scope: Scope, graphs: list[Json], carried: list[Value], others: list[Value]) -> Node:
        """`loop: test; if it holds, the body`. Testing before the loop as well would repeat the test's nodes."""
        loop = scope.emit("prim::Loop", [scope.constant(_NO_TRIP_LIMIT), scope.constant(True), *carried])
        body = Block()
        loop.blocks = [body]
        body.add_input(t.INT)
        current = [body.add_input(value.type, value.name) for value in carried]
        inside = Scope(self._program, scope.graph, body, scope)
        (test,) = self._subgraph(scope, graphs[0], body, current + others)
        holds = _as_bool(inside, test)
        branch = inside.emit("prim::If", [holds])
        then, otherwise = branch.blocks = [Block(), Block()]
        then.outputs = self._subgraph(scope, graphs[1], then, current + others)
        otherwise.outputs = current
        body.outputs = [holds]
        for value, _ in zip(current, then.outputs, strict=True):
            body.outputs.append(branch.add_output(value.type))
        return loop

    def _subgraph(self, outer: Scope, graph: Json, block: Block, inputs: list[Value]) -> list[Value]:
        scope = Scope(self._program, graph, block, outer)
        if scope.depth > limits.SUBGRAPH_DEPTH:
            raise Error(f"subgraphs are nested deeper than the limit of {limits.SUBGRAPH_DEPTH}")
        for argument, value in zip(graph["inputs"], inputs, strict=True):
            if (name := variable_name(*union(argument))) is not None:
                scope.define(name, value)
        self._nodes(scope)
        return [value for output in graph["outputs"] for value in scope.operands(*union(output))]


def _takes(candidate: Schema, given: dict[str, tuple[str, Json]]) -> bool:
    formals = {formal.name: formal for formal in candidate.arguments}
    needed = {name for name, formal in formals.items() if formal.default is NO_DEFAULT}
    return needed <= given.keys() <= formals.keys()


def _fits(candidate: Schema, inputs: list[Value]) -> bool:
    return len(candidate.arguments) == len(inputs) and all(
        [is_subtype(value.type, formal.type) for value, formal in zip(inputs, candidate.arguments, strict=True)]
    )


def _symbolic(scope: Scope, kind: str, inputs: list[Value]) -> Node:
    """It keeps Python's name, and takes the schema of the operator that computes the same."""
    node = scope.emit(kind, inputs)
    known = overloads(_SYMBOLIC_OPERATORS.get(kind) or kind.replace("sym::", "aten::"))
    node.schema = next((candidate for candidate in known if _fits(candidate, inputs)), None)
    return node


def _as_bool(scope: Scope, value: Value) -> Value:
    return value if value.type is t.BOOL else _symbolic(scope, "sym::bool", [value]).add_output(t.BOOL)


def _define_outputs(scope: Scope, node: Node, outputs: list[tuple[str, Json]]) -> None:
    returns = [] if node.schema is None else node.schema.returns
    if node.schema is not None and not node.schema.is_varret and len(outputs) != len(returns):
        if len(outputs) == 1 and is_list(outputs[0][0]):
            outputs = items(*outputs[0])
        elif not returns:
            outputs = []
        # Results that nothing uses may go unnamed.
        outputs += [("as_none", True)] * (len(returns) - len(outputs))
    if node.kind in ("prim::If", "prim::Loop"):
        count = len(node.blocks[0].outputs) - (node.kind == "prim::Loop")
        if len(outputs) != count or len(node.blocks[-1].outputs) != len(node.blocks[0].outputs):
            raise MalformedError("a subgraph returns another number of values than its node")
    for index, (kind, content) in enumerate(outputs):
        type_ = declared_type(kind, content)
        if kind == "as_none" and index < len(returns) and not returns[index].type.is_generic:
            type_ = returns[index].type
        value = _add_output(scope, node, kind, content, type_)
        if is_list(kind) and content:
            unpack = scope.emit("prim::ListUnpack", [value])
            for item in items(kind, content):
                _add_output(scope, unpack, *item, declared_type(*item))


def _add_output(scope: Scope, node: Node, kind: str, content: Json, type_: t.Type) -> Value:
    name = variable_name(kind, content)
    value = node.add_output(type_, name or "")
    if name is not None:
        scope.define(name, value)
    return value


def _count_leaves(layout: Json, depth: int) -> int:
    if depth > limits.SUBGRAPH_DEPTH:
        raise Error(f"the outputs are nested deeper than the limit of {limits.SUBGRAPH_DEPTH}")
    if layout["type"] is None:
        return 1
    return sum([_count_leaves(child, depth + 1) for child in layout["children_spec"]])


def _pack(scope: Scope, layout: Json, leaves: Iterator[Value]) -> Value:
    if layout["type"] is None:
        return next(leaves)
    parts = [_pack(scope, child, leaves) for child in layout["children_spec"]]
    if layout["type"] == "builtins.list":
        return scope.emit("prim::ListConstruct", parts).add_output(
            t.list_of(join([p.type for p in parts] or [t.TENSOR]))
        )
    keys = layout["context"]
    if isinstance(keys, str) and keys.startswith("["):
        keys = parse_json(keys.encode(), "the keys of the outputs")
    if isinstance(keys, list) and all([isinstance(key, str | int) for key in keys]) and len(keys) == len(parts) > 0:
        return scope.dictionary(dict(zip(keys, parts, strict=True)))
    return _tuple(scope, parts)


def _tuple(scope: Scope, parts: list[Value]) -> Value:
    return scope.emit("prim::TupleConstruct", parts).add_output(t.tuple_of([part.type for part in parts]))
