"""An attempt that works, put in the names that people use, with only the requirements that say something."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from jitscope.analysis.signature.example import solve, usual_size
from jitscope.analysis.signature.forms import mapped
from jitscope.ir.abstract import AbstractTensor, Several
from jitscope.ir.graph import constant_value
from jitscope.model.size_names import unused, usual_names
from jitscope.sizes import (
    Condition,
    Context,
    Formula,
    Integer,
    Requirement,
    Truth,
    UnknownValueError,
    all_of,
    at_least,
    equal,
    names_in,
    substitute,
    symbol,
)
from jitscope.sizes.conditions import Junction

if TYPE_CHECKING:
    from jitscope.analysis.signature.search import Attempt
    from jitscope.ir.abstract import Size
    from jitscope.ir.graph import Graph

_AUDIO = ("aten::stft", "aten::fft_rfft", "aten::rfft")


class Source(NamedTuple):
    """Why something is required: `x.size(1) == 3`, and the check that says so."""

    text: str
    requirement: Requirement


class Solution:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self._context = attempt.evaluation.sizes
        self._values: dict[str, Integer] = {}
        """Each provisional name, in terms of the final ones."""
        self._places: dict[str, str] = {}
        """Each provisional name in words: its final name, or `x.size(1)` if it is not free."""
        self.names: list[str] = []
        self._name_sizes()
        self.arguments = [self.renamed(argument) for argument in attempt.arguments]
        recorded = [each for each in self._context.requirements if each.reason and not each.condition.depends_on_data]
        self.premises = self._conditions(list(attempt.premises))
        positive = [at_least(value, 1) for value in self._values.values()]
        self.requires = _essential(self._conditions([*[each.condition for each in recorded], *positive]))
        self.sources = self._sources(recorded)

    def _name_sizes(self) -> None:
        free: dict[str, Integer] = {}
        solved: dict[str, Integer] = {}
        steps = {self._context.simplify(size) for size in _sequence_lengths(self.attempt.evaluation.graph)}
        for leaf, tensor in self.attempt.tensors:
            own = [size for size in tensor.shape or () if isinstance(size, Formula)]
            shape = [self._context.simplify(size) for size in own]
            letters = usual_names(tensor.dtype, [isinstance(size, int) for size in shape])
            if len(shape) in (2, 3) and shape[0] in steps and shape[1] not in steps:
                letters = "TB" + letters[2:]
            for axis, (size, value, letter) in enumerate(zip(own, shape, letters, strict=True)):
                assert size.name is not None
                solved[size.name] = size if size.name in names_in(value) else value
                if solved[size.name] == size:
                    self.names.append(unused(letter, self.names))
                    free[size.name] = symbol(self.names[-1])
                self._places[size.name] = str(free.get(size.name, f"{leaf.label}.size({axis})"))
        self._values = {name: substitute(value, free) for name, value in solved.items()}

    def size(self, size: Size) -> Size:
        try:
            return None if size is None else substitute(self._context.simplify(size), self._values)
        except UnknownValueError:
            return None

    def provisional(self, sizes: dict[str, int]) -> dict[str, int]:
        """The values that the evaluation's own names have at these sizes."""
        values = {name: substitute(value, sizes) for name, value in self._values.items()}
        return {name: value for name, value in values.items() if isinstance(value, int)}

    def renamed(self, known: object) -> object:
        def rename(item: object) -> object:
            if isinstance(item, Several):
                return Several(self.tensor(item.item))
            return (
                self.tensor(item)
                if isinstance(item, AbstractTensor)
                else self.size(item)
                if isinstance(item, Formula)
                else item
            )

        return mapped(known, rename)

    def tensor(self, tensor: AbstractTensor) -> AbstractTensor:
        return AbstractTensor(
            tensor.dtype, None if tensor.shape is None else tuple([self.size(size) for size in tensor.shape])
        )

    def words(self, text: str) -> str:
        """A message of the evaluator, with the final names."""
        return re.sub(r"\bd\d{3}\b", lambda name: self._places.get(name[0], name[0]), text)

    def _conditions(self, conditions: list[Truth]) -> list[Condition]:
        found = []
        for condition in conditions:
            with suppress(UnknownValueError):
                found.append(substitute(condition, self._values))
        return [condition for condition in found if isinstance(condition, Condition)]

    def _sources(self, recorded: list[Requirement]) -> list[Source]:
        """Later requirements are stricter, so going backwards leaves out those that they imply."""
        context = Context()
        kept = [
            each
            for each in reversed(recorded)
            if context.decide(each.condition) is None and context.require(each.condition, "")
        ]
        return [Source(self.words(str(each.condition)), each) for each in reversed(kept)]

    def related_sizes(self) -> list[Condition]:
        """Equalities between like sizes of two tensors that some requirement mentions together."""
        shapes = [tensor.shape or () for _, tensor in self.attempt.tensors]
        pairs = [
            pair
            for first, second in combinations(shapes, 2)
            if len(first) == len(second)
            for pair in zip(first, second, strict=True)
        ]
        found = []
        for a, b in pairs:
            names = names_in(self.size(a)) | names_in(self.size(b))
            if (
                a is not None
                and b is not None
                and len(names) == 2
                and any([names <= names_in(each) for each in self.requires])
            ):
                found.append(equal(a, b))
        return [tie for tie in found if isinstance(tie, Condition)]

    def example(self, *, batch: int = 1) -> dict[str, int] | None:
        evaluation, conditions = self.attempt.evaluation, [*self.requires, *self.premises]
        is_audio = any([node.kind in _AUDIO for node in evaluation.graph.operators()])
        preferred = {
            name: batch if name in ("N", "B") else usual_size(name, self.names, is_audio=is_audio)
            for name in self.names
        }
        recorded = {
            value.name: self.attempt.recorded[name]
            for name, value in self._values.items()
            if name in self.attempt.recorded and isinstance(value, Formula) and value.name
        }
        return solve({**preferred, **recorded}, conditions, [] if recorded else self._wishes())

    def _wishes(self) -> list[Truth]:
        """One result for each sample, where `view(-1, k)` would make other numbers of them, and a square image."""
        wishes: list[Truth] = []
        batch = next((symbol(name) for name in self.names[:1] if name in ("N", "B")), None)
        outputs = self.attempt.evaluation.output_tensors
        rows = self.size(outputs[0].shape[0]) if outputs and outputs[0].shape else None
        if (
            batch is not None
            and isinstance(rows, Formula)
            and not rows.depends_on_data
            and "N" in names_in(rows)
            and "//" in str(rows)
        ):
            wishes.append(equal(rows, batch))
        if "H" in self.names and "W" in self.names:
            wishes.append(equal(symbol("H"), symbol("W")))
        return wishes

    def at(self, sizes: dict[str, int]) -> list[object]:
        """The arguments with a value for each name."""

        def fill(item: object) -> object:
            if not isinstance(item, AbstractTensor) or item.shape is None:
                return item
            return AbstractTensor(
                item.dtype, tuple([substitute(size, sizes) if size is not None else None for size in item.shape])
            )

        return [mapped(argument, fill) for argument in self.arguments]


def _sequence_lengths(graph: Graph) -> list[Size]:
    """The sizes that recurrent layers and attention run along, which tell a sequence from a batch."""
    found = []
    for node in graph.operators():
        shape = node.inputs[0].shape if node.inputs else None
        if shape is None or len(shape) < 3 or node.schema is None:
            continue
        named = {argument.name: value for argument, value in zip(node.schema.arguments, node.inputs, strict=False)}
        if "batch_first" in named:
            found.append(shape[1 if constant_value(named["batch_first"]) else 0])
        elif "attention" in node.kind or (node.kind == "aten::softmax" and constant_value(named["dim"]) == -1):
            found.append(shape[-2])
    return found


def _essential(conditions: list[Condition]) -> list[Condition]:
    """The same conditions, with ranges merged and without those that the simpler ones imply."""
    with suppress(UnknownValueError):
        merged = all_of(*conditions)
        if isinstance(merged, Condition):
            conditions = list(merged.parts) if isinstance(merged, Junction) and merged.needs_all else [merged]
    context = Context()
    for condition in sorted(dict.fromkeys(conditions), key=lambda each: (each.depth, len(each.symbols), len(each.key))):
        if not context.require(condition, ""):
            return conditions
    return [each.condition for each in context.requirements]
