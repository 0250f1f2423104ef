"""`unused-weights`: parameters that no public method reads.

This follows the code and not a residual graph, so a weight that is read only in training, or only for some inputs,
counts as used. Wherever a module goes out of sight, all that it holds counts as used too.
"""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from jitscope.analysis.findings.finding import Finding, Place, counted
from jitscope.analysis.findings.runs import is_public, public_methods
from jitscope.diagnostics import Error
from jitscope.ir.graph import Graph
from jitscope.ir.values import Instance
from jitscope.model.attribute_uses import uses_of
from jitscope.model.modules import ModuleInfo, TensorInfo, dotted, module_tree

if TYPE_CHECKING:
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Node, Value
    from jitscope.model.lookup import Target
    from jitscope.model.model import Model

_Modules: TypeAlias = frozenset[ModuleInfo]
"""Those that a value may be."""
_NONE: _Modules = frozenset()


@runtime_checkable
class _KnowsReach(Protocol):
    """A model read from source, whose graphs each show only one mode and one form of input."""

    def reachable_tensors(self) -> set[Tensor]: ...


def find_unused(model: Model, skipped: list[str]) -> list[Finding]:
    tree = module_tree(model) if model.root is not None else None
    targets = public_methods(model)
    if tree is None or not targets:
        return []
    if isinstance(model, _KnowsReach):
        try:
            unread = _unreached(tree, model.reachable_tensors())
        except Error as error:
            skipped.append(f"Unused weights: {str(error).splitlines()[0]}")
            return []
        advice = "Use them in forward, or delete them."
    else:
        unread = _unread(tree, targets)
        advice = "If they belong to a branch that the trace did not take, script the model. Otherwise delete them."
    count = sum([prod(tensor.shape) for _, tensor in unread])
    if not count:
        return []
    share = min(100, 100 * count / max(count, tree.parameters))
    percent = f"{share:.0f}%" if 1 <= share <= 99 or share == 100 else "under 1%" if share < 1 else "over 99%"
    unread.sort(key=lambda pair: -pair[1].nbytes)
    return [
        Finding(
            "unused-weights",
            f"No public method reads {counted(count, 'parameter')} ({percent}) in {counted(len(unread), 'tensor')}.",
            advice,
            [Place(module.path, tensor=tensor.name) for module, tensor in unread],
        )
    ]


def _unread(tree: ModuleInfo, targets: list[Target]) -> list[tuple[ModuleInfo, TensorInfo]]:
    reader = _Reader(tree)
    for function, module in targets:
        reader.follow(function, module or tree)
    for module in {module: None for module, _ in reader.unread()}:
        for owner in reader.lineage(module):
            for function in _exported_methods(owner):
                reader.follow(function, owner)
    return reader.unread()


def _unreached(tree: ModuleInfo, reached: set[Tensor]) -> list[tuple[ModuleInfo, TensorInfo]]:
    tensors = [(module, info) for module in tree.walk() for info in module.tensors if info.role == "parameter"]
    used = {info.tied_to or info.name for _, info in tensors if info.value in reached}
    return [(module, info) for module, info in tensors if info.tied_to is None and info.name not in used]


def _exported_methods(module: ModuleInfo) -> list[Function]:
    """A method that none of its class calls is in the file because `torch.jit.export` put it there."""
    if module.instance is None or module.qualified_class.startswith("torch."):
        return []
    methods = module.instance.type.members.methods
    candidates = [name for name in methods if name != "forward" and is_public(name)]
    try:
        called = {name for method in methods.values() for _, name in uses_of(method).read} if candidates else set()
    except Error:
        called = set()
    return [methods[name] for name in candidates if name not in called]


class _Reader:
    def __init__(self, tree: ModuleInfo) -> None:
        self._tree = tree
        self._modules = {module.instance: module for module in tree.walk() if module.same_as is None}
        self._parents = {child: module for module in tree.walk() for child in module.children}
        self._read: set[str] = set()
        self._escaped: set[ModuleInfo] = set()
        self._seen: set[object] = set()
        self._pending: list[tuple[Function | Graph, tuple[_Modules, ...]]] = []

    def lineage(self, module: ModuleInfo) -> list[ModuleInfo]:
        modules = [module]
        while modules[-1] in self._parents:
            modules.append(self._parents[modules[-1]])
        return modules

    def follow(self, function: Function, module: ModuleInfo) -> None:
        self._call_method(module, function.name, ())
        while self._pending:
            code, arguments = self._pending.pop()
            try:
                graph = code if isinstance(code, Graph) else code.shared_graph
            except Error:
                self._escape(_NONE.union(*arguments))
                continue
            held = {value: modules for value, modules in zip(graph.inputs, arguments, strict=False) if modules}
            for node in graph.walk():
                self._visit(node, held)
            self._escape(_NONE.union(*[held.get(value, _NONE) for value in graph.outputs]))
            for node in graph.walk():
                for block in node.blocks:
                    self._escape(_NONE.union(*[held.get(value, _NONE) for value in block.outputs]))

    def unread(self) -> list[tuple[ModuleInfo, TensorInfo]]:
        tensors = [(module, tensor) for module in self._tree.walk() for tensor in module.tensors]
        used = set()
        for module, tensor in tensors:
            parts = tensor.name.removeprefix(module.path).lstrip(".").split(".")
            holders = [dotted(module.path, ".".join(parts[:end])) for end in range(1, len(parts) + 1)]
            if tensor.is_in_code or module in self._escaped or not self._read.isdisjoint(holders):
                used.add(tensor.tied_to or tensor.name)
        return [
            (module, tensor)
            for module, tensor in tensors
            if tensor.role in ("parameter", "packed") and tensor.tied_to is None and tensor.name not in used
        ]

    def _visit(self, node: Node, held: dict[Value, _Modules]) -> None:
        if held.keys().isdisjoint(node.inputs):
            return
        arguments = tuple([held.get(value, _NONE) for value in node.inputs])
        match node.kind:
            case "prim::GetAttr":
                name = node.attributes["name"]
                self._read.update([dotted(module.path, name) for module in arguments[0]])
                values = [module.instance.attributes.get(name) for module in arguments[0] if module.instance]
                if found := self._modules_among(values):
                    held[node.outputs[0]] = found
            case "prim::ModuleContainerIndex":
                children = [child.instance for module in arguments[0] for child in module.children]
                held[node.outputs[0]] = self._modules_among(children)
            case "prim::unchecked_cast":
                held[node.outputs[0]] = arguments[0]
            case "prim::CallMethod" if arguments[0]:
                for module in arguments[0]:
                    self._call_method(module, node.attributes["name"], arguments[1:])
            case "prim::CallFunction" if node.callee is not None:
                self._call(node.callee, arguments[1:])
            case "prim::fork" | "prim::awaitable":
                self._call(node.attributes["Subgraph"], arguments)
            case "prim::SetAttr":
                self._escape(arguments[1])
            case _:
                self._escape(_NONE.union(*arguments))

    def _modules_among(self, values: list[object] | list[Instance | None]) -> _Modules:
        return frozenset([self._modules[v] for v in values if isinstance(v, Instance) and v in self._modules])

    def _call_method(self, module: ModuleInfo, name: str, arguments: tuple[_Modules, ...]) -> None:
        assert module.instance is not None
        members, receiver = module.instance.type.members, frozenset([module])
        if name not in members.methods:
            self._escape(receiver)
            return
        self._call(members.methods[name], (receiver, *arguments))
        for hook in (*members.pre_hooks, *members.hooks) if name == "forward" else ():
            self._call(hook, (receiver,))

    def _call(self, code: Function | Graph, arguments: tuple[_Modules, ...]) -> None:
        if (code, arguments) not in self._seen:
            self._seen.add((code, arguments))
            self._pending.append((code, arguments))

    def _escape(self, modules: _Modules) -> None:
        pending = list(modules)
        for module in pending:
            if module not in self._escaped:
                self._escaped.add(module)
                pending += self._modules_among([child.instance for child in module.children])
