"""What inference found, as data. `report.py` lays it out for people."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Final

from jitscope.analysis.cost import Flops, leading_terms
from jitscope.analysis.signature.forms import mapped
from jitscope.diagnostics import Error
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.describe import describe
from jitscope.model.inputs import format_input, parameters_of
from jitscope.model.modules import dotted
from jitscope.partial_eval.evaluation import place_of
from jitscope.sizes import Condition, Formula, UnknownValueError, substitute

if TYPE_CHECKING:
    from jitscope.analysis.signature.solution import Solution
    from jitscope.ir.abstract import Size
    from jitscope.model.lookup import Target
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

FORMAT_VERSION: Final = 1
_LARGEST_SIZE: Final = 2**40


class Call:
    """One form that the function takes. `run` is the evaluation of its example, where the formulas do not tell all."""

    def __init__(self, solution: Solution, sizes: dict[str, int], run: Evaluation | None) -> None:
        self.solution = solution
        self.sizes = sizes
        self.run = run
        self.evaluation = solution.attempt.evaluation
        self.inputs = [format_input(argument) for argument in solution.arguments]
        self.requires = [str(condition) for condition in solution.requires]
        self.example = self.inputs_at(sizes)

    def inputs_at(self, sizes: dict[str, int]) -> list[str]:
        try:
            return [format_input(argument) for argument in self.solution.at(sizes)]
        except UnknownValueError:
            raise Error("these sizes give no inputs") from None

    def with_sizes(self, chosen: dict[str, int]) -> dict[str, int]:
        """The example's sizes, but for those of `chosen` that name one and that a size can be."""
        usable = {name: size for name, size in chosen.items() if type(size) is int and 1 <= size <= _LARGEST_SIZE}
        return {name: usable.get(name, size) for name, size in self.sizes.items()}

    def broken_by(self, sizes: dict[str, int]) -> list[Condition]:
        return [condition for condition in self.solution.requires if value_at(condition, sizes) is not True]

    @cached_property
    def flops(self) -> Size:
        flops = Flops(self.evaluation)
        total = None if flops.has_gaps else self.solution.size(flops.exact.get("", 0))
        return None if isinstance(total, Formula) and total.depends_on_data else total

    @cached_property
    def example_flops(self) -> int | None:
        if self.run is not None:
            return None if (flops := Flops(self.run)).gaps else flops.total
        value = value_at(self.flops, self.sizes)
        return value if isinstance(value, int) else None

    @property
    def result(self) -> str:
        """With the keys of a dict or a named tuple."""
        (returned,) = self.evaluation.graph.outputs
        return describe(self.solution.renamed(self.evaluation.result), returned.type, is_whole=True)

    @property
    def example_result(self) -> object:
        """In the forms of `ir.abstract`."""
        if self.run is not None:
            return self.run.result

        def fill(item: object) -> object:
            if not isinstance(item, AbstractTensor) or item.shape is None:
                return value_at(item, self.sizes) if isinstance(item, Formula) else item
            return AbstractTensor(
                item.dtype, tuple([size if size is None else substitute(size, self.sizes) for size in item.shape])
            )

        return mapped(self.solution.renamed(self.evaluation.result), fill)

    @property
    def outputs(self) -> list[list[int | str | None] | None]:
        """Only what holds for all inputs that meet the requirements."""
        shapes = [self.solution.tensor(tensor).shape for tensor in self.evaluation.output_tensors]
        return [
            None if shape is None or self.solution.premises else [_for_json(size) for size in shape] for shape in shapes
        ]

    def to_dict(self, names: list[str]) -> dict[str, object]:
        flops = None if self.solution.premises else _for_json(self.flops)
        return {
            "inputs": [{"name": name, "value": value} for name, value in zip(names, self.inputs, strict=True)],
            "requires": self.requires,
            "sizes": self.sizes,
            "example": self.example,
            "outputs": self.outputs,
            "output_dtypes": [tensor.dtype for tensor in self.evaluation.output_tensors],
            "result": self.result,
            "flops": None if flops is None else str(flops),
            "example_flops": self.example_flops,
        }


class Signature:
    """What `jitscope signature` shows. `str()` gives one line, and `to_dict()` the JSON."""

    def __init__(self, model: Model, target: Target) -> None:
        self.model = model
        self.target = target
        self.names = [parameter.name for parameter in parameters_of(target.function)]
        self.usual: Call | None = None
        self.others: list[Call] = []
        self.assumed: list[str] = []
        self.gave_up = ""
        self.guessed: set[str] = set()
        """The parameters whose plain value is only one that works."""

    def drawn_inputs(self, chosen: dict[str, int]) -> list[str] | None:
        """The usual call with its guesses left open, so that a picture keeps the branches which they would decide."""
        if self.usual is None:
            return None
        inputs = self.usual.inputs_at(self.usual.with_sizes(chosen))
        return ["?" if name in self.guessed else text for name, text in zip(self.names, inputs, strict=True)]

    def __str__(self) -> str:
        from jitscope.analysis.signature.report import one_line

        return self.target.function.schema.signature if self.usual is None else one_line(self, self.usual)

    def __repr__(self) -> str:
        return f"<Signature {self}>"

    @property
    def example(self) -> list[str] | None:
        """Inputs that run, as `summarize` takes them. None if none were found."""
        return None if self.usual is None else self.usual.example

    @property
    def leading_flops(self) -> str:
        call = self.usual
        return leading_terms(call.flops, call.sizes) if call is not None and isinstance(call.flops, Formula) else ""

    @property
    def state(self) -> list[str]:
        """The attributes that a call changes, and so keeps for the next."""
        if self.usual is None:
            return []
        evaluation = self.usual.evaluation
        nodes, path = list(evaluation.graph.walk()), evaluation.module.path if evaluation.module else ""
        written = {storage for node in nodes for storage in node.writes}
        reads = [
            node for node in nodes if node.kind == "prim::GetAttr" and (node.is_state_access or node.outputs[0].saved)
        ]
        changed = [node for node in nodes if node.kind == "prim::SetAttr" and node.is_state_access]
        changed += [node for node in reads if not written.isdisjoint(node.outputs[0].storages)]
        return list(dict.fromkeys([dotted(path, node.attributes["name"]) for node in changed]))

    @property
    def sources(self) -> list[dict[str, str]]:
        """Where each requirement comes from. This reads debug records."""
        found = []
        for text, requirement in self.usual.solution.sources if self.usual else ():
            assert self.usual is not None
            module, place = place_of(requirement.place)
            reason = self.usual.solution.words(requirement.reason)
            found.append({"requires": text, "reason": reason, "module": module, "place": place})
        return found

    def to_dict(self) -> dict[str, object]:
        nothing: dict[str, object] = {
            "inputs": [{"name": name, "value": "?"} for name in self.names],
            "requires": [],
            "sizes": {},
        }
        nothing |= {"example": None, "outputs": [None], "flops": None}
        return {
            "version": FORMAT_VERSION,
            "function": self.target.function.qualified_name,
            "signature": str(self),
            **(nothing if self.usual is None else self.usual.to_dict(self.names)),
            "sources": self.sources,
            "state": self.state,
            "other_forms": [call.to_dict(self.names) for call in self.others],
            "assumed": self.assumed,
            "gave_up": self.gave_up or None,
        }


def value_at(formula: object, sizes: dict[str, int]) -> object:
    try:
        return substitute(formula, sizes)  # type: ignore[call-overload]
    except UnknownValueError:
        return None


def _for_json(size: Size) -> int | str | None:
    return size if not isinstance(size, Formula) else None if size.depends_on_data else str(size)
