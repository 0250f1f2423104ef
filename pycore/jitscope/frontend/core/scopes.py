"""Variables. They are put into SSA form as the graph is built: an if or a loop gains its outputs when it ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.diagnostics import CompileError
from jitscope.ir.graph import Block, Value
from jitscope.ir.types import Type
from jitscope.passes.type_identity import TypeIdentities

if TYPE_CHECKING:
    from jitscope.frontend.core.sugar import Sugared


class Reference(Value):
    """A value as read from a variable. The finished graph has `target` in its place.

    It differs from the value in three ways. Its `type` is the variable's, which an annotation may have made
    wider than that of `stored`, what was assigned. It hides that the value is a constant. And inside a
    loop its target is not final until the loop's end shows whether the variable is carried.
    """

    __slots__ = ("stored", "target")

    def __init__(self, type_: Type, target: Value, stored: Value) -> None:
        super().__init__(type_, None, target.name)
        self.target = target
        self.stored = stored


def stored(value: Value) -> Value:
    return value.stored if isinstance(value, Reference) else value


def resolve(value: Value) -> Value:
    final = value
    while isinstance(final, Reference):
        final = final.target
    while isinstance(value, Reference):  # Path compression.
        value.target, value = final, value.target
    return final


class Scope:
    """The variables set in one block."""

    __slots__ = ("assigned", "block", "entries", "errors", "exits", "identities", "parent", "variables")

    def __init__(self, parent: Scope | None, block: Block, *, is_loop: bool = False) -> None:
        self.parent = parent
        self.block = block
        self.identities: TypeIdentities = TypeIdentities() if parent is None else parent.identities
        self.variables: dict[str, Sugared] = {}
        self.assigned: set[str] = set()
        """The variables that a statement assigned, not those that are only outputs of a loop or an expression."""
        self.entries: dict[str, Reference] | None = {} if is_loop else None
        """In a loop: the outer variables that its body reads, as they are at the start of an iteration."""
        self.errors: dict[str, CompileError] = {}
        """Why a variable that a branch set cannot be read after it."""
        self.exits = False
        """Every path through the block leaves it early."""

    def lookup(self, name: str) -> Sugared | None:
        scope: Scope | None = self
        loops: list[dict[str, Reference]] = []
        while scope is not None:
            found = scope.variables.get(name)
            if found is None and scope.entries is not None:
                found = scope.entries.get(name)
                if found is None:
                    loops.append(scope.entries)
            if found is not None:
                if loops and isinstance(found, Value):
                    for entries in reversed(loops):
                        entries[name] = Reference(found.type, found, stored(found))
                        self.identities.share(entries[name], found)
                        found = entries[name]
                return found
            scope = scope.parent
        return None

    def value(self, name: str) -> Value | None:
        found = self.lookup(name)
        return found if isinstance(found, Value) else None

    def chain(self) -> list[Scope]:
        """This scope and those around it, innermost first."""
        scopes = [self]
        while scopes[-1].parent is not None:
            scopes.append(scopes[-1].parent)
        return scopes

    def values_set(self) -> list[str]:
        return [name for name, found in self.variables.items() if isinstance(found, Value)]
