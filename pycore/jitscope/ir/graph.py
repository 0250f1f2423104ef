"""Graphs, blocks, nodes and values.

Nodes sit in plain lists and values keep no list of uses: a pass walks forwards once, building a new
list and a map of replaced values. That is linear, and leaves no long chain of objects to be freed
recursively, which would overflow WebAssembly's stack.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from jitscope.ir.abstract import UNKNOWN, AbstractTensor

if TYPE_CHECKING:
    from jitscope.diagnostics import Span
    from jitscope.ir.abstract import Shape, Size
    from jitscope.ir.function import Function
    from jitscope.ir.schema import Schema
    from jitscope.ir.types import Type

StorageId: TypeAlias = int
"""Names the memory of a tensor, or the identity of a container. Values that may alias share one."""

Role: TypeAlias = Literal["operator", "effect", "bookkeeping", "guard"]
"""What partial evaluation found a node to be. An effect stays though nothing reads it, bookkeeping computes no
tensor worth the name (sizes, flags, packing), and a guard can only raise or warn."""

CallKind: TypeAlias = Literal["module", "method", "function", "hook", "fork", "helper"]
"""`module` is any method of another module, and `helper` is PyTorch's own code within a layer."""


class SavedItem(NamedTuple):
    """Something that the file holds."""

    name: str
    """Dotted, from the root module. Empty for a constant of the code."""
    role: str
    """`parameter`, `buffer`, `attribute`, `constant`, `packed` or `object`."""
    value: object


class Value:
    """`node` is None for an input of a block. `name` is the variable that held it, not yet unique."""

    __slots__ = ("known", "name", "node", "saved", "storages", "type")

    def __init__(self, type_: Type, node: Node | None = None, name: str = "") -> None:
        self.type = type_
        self.node = node
        self.name = name
        self.known: object = UNKNOWN
        """What holds of it where it is defined, in the forms of `ir.abstract`."""
        self.storages: tuple[StorageId, ...] = ()
        self.saved: SavedItem | None = None

    def __repr__(self) -> str:
        return f"<Value {self.name or '_'}: {self.type}>"

    @property
    def tensor(self) -> AbstractTensor | None:
        return self.known if type(self.known) is AbstractTensor else None

    @property
    def dtype(self) -> str | None:
        return self.known.dtype if type(self.known) is AbstractTensor else None

    @property
    def shape(self) -> Shape | None:
        return self.known.shape if type(self.known) is AbstractTensor else None


class Call:
    """One inlined call, linked to the call that it was made within."""

    __slots__ = ("caller", "function", "inputs", "kind", "outputs", "path", "results", "site")

    def __init__(
        self, function: Function, site: Node | None, caller: Call | None, kind: CallKind = "helper", path: str = ""
    ) -> None:
        self.function = function
        """The function whose code holds the nodes of this call."""
        self.site = site
        """The node of the caller's code that makes the call."""
        self.caller = caller
        self.kind = kind
        self.path = path
        """The dotted path of the module that is running. The root's is empty."""
        self.inputs: Sequence[Value] = ()
        self.outputs: Sequence[Value] = ()
        self.results: Sequence[AbstractTensor] = ()
        """The tensors that it returns, with containers flattened."""

    @property
    def span(self) -> Span | None:
        if self.site is None or self.site.span is None or self.caller is None:
            return None
        return self.caller.function.own_span(self.site.span)

    def chain(self) -> list[Call]:
        """The calls that this one lies in, outermost first, and then itself."""
        calls = [self]
        while (caller := calls[-1].caller) is not None:
            calls.append(caller)
        return calls[::-1]


class Node:
    """An operation.

    - `prim::Constant` holds a Python value in `attributes["value"]`, and has no attribute for None.
    - `prim::CallFunction` and `prim::CallMethod` know their `callee`, except on an interface or a C++ class.
    - `prim::fork` and `prim::awaitable` hold a `Graph` in `attributes["Subgraph"]`.
    - An operator has the `schema` that matched, with one input for each of its arguments, or `is_unknown`.

    docs/internals.md lists what partial evaluation adds.
    """

    __slots__ = (
        "attributes",
        "blocks",
        "call",
        "callee",
        "flops",
        "inputs",
        "is_unknown",
        "kind",
        "outputs",
        "role",
        "schema",
        "span",
        "template",
        "writes",
    )

    def __init__(self, kind: str, inputs: list[Value], span: Span | None = None) -> None:
        self.kind = kind
        self.inputs = inputs
        self.outputs: list[Value] = []
        self.attributes: dict[str, Any] = {}
        self.blocks: Sequence[Block] = ()
        self.span = span
        self.schema: Schema | None = None
        self.callee: Function | None = None
        self.call: Call | None = None
        self.is_unknown = False
        self.template: Node | None = None
        """The node of `call.function.shared_graph` that was evaluated to this one."""
        self.role: Role = "operator"
        self.flops: Size = 0
        """Its blocks included; None if unknown. In the body of a loop, those of one iteration."""
        self.writes: tuple[StorageId, ...] = ()

    @property
    def module(self) -> str:
        """The dotted path of the module that it runs in."""
        return "" if self.call is None else self.call.path

    @property
    def is_state_access(self) -> bool:
        """Whether it reads or writes an attribute of a saved module that some method changes."""
        is_access = self.kind in ("prim::GetAttr", "prim::SetAttr") and self.template is not None
        return is_access and self.inputs[0].saved is not None

    @property
    def own_span(self) -> Span | None:
        """`span`, moved from a twin's text to that of the function itself."""
        if self.span is None or self.template is None or self.call is None:
            return self.span
        return self.call.function.own_span(self.span)

    def __repr__(self) -> str:
        return f"<Node {self.kind}>"

    def add_output(self, type_: Type, name: str = "") -> Value:
        value = Value(type_, self, name)
        self.outputs.append(value)
        return value


class Block:
    __slots__ = ("inputs", "nodes", "outputs")

    def __init__(self) -> None:
        self.inputs: list[Value] = []
        self.nodes: list[Node] = []
        self.outputs: list[Value] = []

    def add_input(self, type_: Type, name: str = "") -> Value:
        value = Value(type_, None, name)
        self.inputs.append(value)
        return value

    def walk(self) -> Iterator[Node]:
        """Every node in the order of the text, those of inner blocks included."""
        pending = [iter(self.nodes)]
        while pending:
            for node in pending[-1]:
                yield node
                if node.blocks:
                    pending.extend([iter(block.nodes) for block in reversed(node.blocks)])
                    break
            else:
                pending.pop()


class Graph(Block):
    """The outermost block of a function."""

    __slots__ = ("is_evaluated",)

    def __init__(self, *, is_evaluated: bool = False) -> None:
        super().__init__()
        self.is_evaluated = is_evaluated
        """It came from partial evaluation, so its text shows shapes and modules, which PyTorch's does not."""

    def operators(self) -> Iterator[Node]:
        """The nodes that compute or change tensors, those in branches and loops included."""
        for node in self.walk():
            is_work = node.role in ("operator", "effect") and not node.blocks and not node.kind.startswith("prim::")
            if is_work and any(["Tensor" in value.type.text for value in (*node.outputs, *node.inputs)]):
                yield node

    def __str__(self) -> str:
        from jitscope.ir.printer import print_graph

        return print_graph(self).text


def constant(value: object, type_: Type, span: Span | None = None) -> Node:
    node = Node("prim::Constant", [], span)
    if value is not None:
        node.attributes["value"] = value
    node.outputs.append(Value(type_, node))
    return node


def is_constant(value: Value) -> bool:
    return value.node is not None and value.node.kind == "prim::Constant"


def constant_value(value: Value) -> Any:
    """The Python value of a constant; None for any other value."""
    node = value.node
    return node.attributes.get("value") if node is not None and node.kind == "prim::Constant" else None
