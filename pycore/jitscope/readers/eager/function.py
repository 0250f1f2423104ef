"""A method of a built module. Python is dynamically typed, so its graph is written anew for each form of input.

A form is the structure of the arguments, their plain values, and the dtype and rank of each tensor. Sizes stay in the
graph as `aten::size`, so that one graph serves all of them. Only code that cannot be followed that way is given them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from jitscope.diagnostics import CompileError
from jitscope.ir import types as t
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph, Value
from jitscope.ir.schema import NO_DEFAULT, Argument, Schema
from jitscope.ir.subtyping import join
from jitscope.ir.values import Device, type_of
from jitscope.readers.eager.parameters import parameters_of
from jitscope.readers.eager.python import calls, objects
from jitscope.readers.eager.python.machine import LimitError, Machine, NotFollowedError, Raised, Region, refill
from jitscope.readers.eager.python.values import SCALARS, Closure, Frame, Object, Term, Traced
from jitscope.readers.eager.running import interpreting
from jitscope.readers.eager.tracing import control
from jitscope.readers.eager.tracing.cleaning import clean
from jitscope.readers.eager.tracing.inlined import span_of
from jitscope.readers.eager.tracing.trace import Trace, lift
from jitscope.readers.eager.tree import Tree

_MOST_FORMS = 32


class EagerFunction(Function):
    is_dynamically_typed = True

    def __init__(self, vm: Machine, tree: Tree, module: Object, name: str, closure: Closure, prefix: str) -> None:
        super().__init__(f"{prefix}.{name}", tree.instances[module].type, span_of(closure) or module.made_at)
        self.vm, self.tree, self.module, self.closure = vm, tree, module, closure
        self._forms: dict[str, Form | CompileError] = {}

    @cached_property
    def schema(self) -> Schema:
        assert self.owner is not None
        return Schema(self.name, [Argument("self", self.owner), *parameters_of(self.closure)], [Argument("", t.ANY)])

    @property
    def graph(self) -> Graph:
        return self.specialized([]).graph

    @property
    def inlined_graph(self) -> Graph:
        return self.graph

    def specialized(self, described: Sequence[object]) -> Function:
        form = self._form([_outline(value, with_sizes=False) for value in described])
        if not isinstance(form, LimitError) and (isinstance(form, CompileError) or form.stopped_by is not None):
            sized = [_outline(value, with_sizes=True) for value in described]
            form = self._form(sized)
            if isinstance(form, Form) and form.stopped_by is not None and sized and _is_complete(sized):
                raise form.stopped_by
        if isinstance(form, CompileError):
            raise form
        return form

    def _form(self, described: list[Term]) -> Form | CompileError:
        key = repr(described)
        if key not in self._forms:
            if len(self._forms) >= _MOST_FORMS:
                del self._forms[next(iter(self._forms))]
            try:
                with interpreting(self.vm):
                    self._forms[key] = Form(self, described)
            except CompileError as error:
                self._forms[key] = error
        return self._forms[key]


def _outline(value: object, *, with_sizes: bool) -> Term:
    """An int that is a formula becomes its type."""
    if isinstance(value, AbstractTensor):
        sizes = value.shape and tuple([size if with_sizes and type(size) is int else None for size in value.shape])
        return AbstractTensor(value.dtype, sizes)
    if isinstance(value, dict):
        return {key: _outline(item, with_sizes=with_sizes) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_outline(item, with_sizes=with_sizes) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value if value is UNKNOWN or type(value) in (*SCALARS, Device) else t.INT


def _is_complete(value: Term) -> bool:
    if isinstance(value, list | tuple | dict):
        return all([_is_complete(item) for item in (value.values() if isinstance(value, dict) else value)])
    if isinstance(value, AbstractTensor):
        return value.dtype is not None and value.numel is not None
    return value is not UNKNOWN and not isinstance(value, t.Type)


def _type_of(value: Term, declared: t.Type = t.TENSOR) -> t.Type:
    if isinstance(value, dict):
        return t.dict_of(*[join([_type_of(part) for part in parts] or [t.STR]) for parts in (value, value.values())])
    if isinstance(value, list | tuple):
        types = [_type_of(item) for item in value]
        return t.tuple_of(types) if isinstance(value, tuple) else t.list_of(join(types or [t.TENSOR]))
    return declared if value is UNKNOWN else value if isinstance(value, t.Type) else type_of(value)


class Form(Function):
    """The graph of a method for one form of input."""

    def __init__(self, method: EagerFunction, described: list[Term]) -> None:
        super().__init__(method.qualified_name, method.owner, method.span)
        self.stopped_by: CompileError | None = None
        vm = method.vm
        trace = vm.trace = Trace(vm, method.tree, method.module, self)
        vm.regions = [region := Region({}, {})]
        made_at = method.module.made_at
        vm.user = Frame({}, None, method.closure.file, made_at.source if made_at else None)
        self._graph, self._arguments = trace.graph, method.schema.arguments[:1]
        try:
            self._trace(method, trace, described)
        finally:
            vm.trace, vm.regions, vm.user = None, [], None
            for container, before in region.before.values():
                refill(container, before)
        self._graph.nodes[:0] = trace.prologue
        clean(self._graph)
        self.assumptions = list(trace.warnings)
        if trace.assigned:
            names = ", ".join(list(trace.assigned)[:5])
            self.assumptions.append(f"This is the first call after building: {self.name} assigns {names}.")

    def _trace(self, method: EagerFunction, trace: Trace, described: list[Term]) -> None:
        vm, args, keywords, assumed = method.vm, [], {}, []
        positional = [formal.arg for formal in method.closure.node.args.posonlyargs + method.closure.node.args.args]
        for position, formal in enumerate(method.schema.arguments[1:]):
            value = described[position] if position < len(described) else UNKNOWN
            is_default = value is UNKNOWN and formal.default is not NO_DEFAULT
            if is_default and (position < len(described) or not described):
                assumed.append(f"{formal.name}={formal.default!r}")
            type_ = formal.type if is_default or value is None else _type_of(value, formal.type)
            self._arguments.append(Argument(formal.name, type_, formal.default, is_keyword_only=formal.is_keyword_only))
            term = _input(trace, formal.default if is_default else value, trace.graph.add_input(type_, formal.name))
            if formal.is_keyword_only or positional[position + 1 : position + 2] not in ([], [formal.name]):
                keywords[formal.name] = term
            else:
                args.append(term)
        if assumed:
            trace.warnings[
                f"The graph is that of the defaults {', '.join(assumed)}. Give other inputs to see another."
            ] = None
        try:
            callee = method.module if self.name == "forward" else objects.get(vm, method.module, self.name)
            result = calls.call(vm, callee, args, keywords)
            if vm.user is not None and method.closure.file.source is not None:
                vm.user.source, vm.user.at = method.closure.file.source, method.closure.node
            trace.graph.outputs = [trace.lower(result)]
        except Raised as raised:
            if described:
                control.emit_failure(vm, raised.text, raised.span)  # It may be these inputs that are wrong.
            else:
                control.emit_raise(vm, raised)
            trace.graph.outputs = [trace.constant(None)]
        except NotFollowedError as error:
            self.stopped_by = error
            reached = [v for node in trace.nodes if node.schema for v in node.outputs if v.type is t.TENSOR]
            rest = trace.emit("python::not_followed", reached[-1:] or trace.graph.inputs[1:], t.TENSOR)
            rest.is_unknown, rest.span, trace.graph.outputs = True, error.span, list(rest.outputs)
            place = f"{error.span.source.name}:{error.line}: " if error.span else ""
            trace.warnings[
                f"{place}{error.message}. The rest is one unknown box; whole shapes for the inputs may help."
            ] = None

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def inlined_graph(self) -> Graph:
        return self._graph

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.name, self._arguments, [Argument("", self._graph.outputs[0].type)])


def _input(trace: Trace, described: Term, value: Value) -> Term:
    if described is UNKNOWN and value.type.kind == "Tuple":
        described = (UNKNOWN,) * len(value.type.args)
    if isinstance(described, AbstractTensor):
        return Traced(t.TENSOR, value, described)
    if described is UNKNOWN or isinstance(described, t.Type):
        return lift(trace.vm, value, value.type)
    if not isinstance(described, list | tuple | dict):
        return described
    if isinstance(described, dict):
        overload = f"Dict_{value.type.args[0].text}" if value.type.args[0] in (t.INT, t.FLOAT, t.BOOL) else "Dict_str"
        parts = [
            trace.operator("aten::__getitem__", overload, [value, trace.constant(key)], t.ANY) for key in described
        ]
    else:
        kind = "prim::TupleUnpack" if isinstance(described, tuple) else "prim::ListUnpack"
        parts = trace.emit(kind, [value], *[t.ANY] * len(described)).outputs
    items = {}
    pairs = described.items() if isinstance(described, dict) else enumerate(described)
    for (key, item), part in zip(pairs, parts, strict=True):
        part.type = value.type.args[key] if value.type.kind == "Tuple" else _type_of(item)
        items[key] = _input(trace, item, part)
    return trace.vm.new(items if isinstance(described, dict) else type(described)(items.values()))
