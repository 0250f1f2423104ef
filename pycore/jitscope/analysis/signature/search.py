"""The bounded search for the rank and dtype of each tensor. Each attempt is an evaluation with named sizes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.analysis.signature.forms import Form, Leaf, flattened, leaves_of, mapped
from jitscope.ir.abstract import AbstractTensor
from jitscope.partial_eval.evaluate import evaluate_with
from jitscope.sizes import Condition, Context, Formula, Truth, equal, substitute, symbol, symbols_in
from jitscope.sizes.conditions import Junction, Within
from jitscope.sizes.formula import of_atom

if TYPE_CHECKING:
    from jitscope.model.lookup import Target
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

MOST_ATTEMPTS: Final = 400
MOST_WORK: Final = 600_000
"""In the evaluator's steps, over all attempts."""
_RANKS: Final = (1, 2, 3, 4, 5)
_DTYPES: Final = ("float32", "int64", "bool", "float64", "float16", "bfloat16", "uint8", "int32", "complex64", "quint8")
_ABOUT_DTYPES: Final = r"float|int\d|integer|bool|dtype|complex|quantized"
_NAMES_OF_INDICES: Final = r"(^|_)(ids?|idx|index|indices|tokens?|labels?|lengths?|lens?)(\b|_)"


class OutOfBudgetError(Exception):
    pass


class Guess(NamedTuple):
    """None leaves it open."""

    rank: int | None = None
    dtype: str | None = None


class TyingContext(Context):
    """Where two sizes broadcast, takes them to be equal, as people mean them, and not one of them to be 1."""

    __slots__ = ("_recorded_sizes", "ties")

    def __init__(self, recorded: dict[str, int]) -> None:
        super().__init__()
        self._recorded_sizes = recorded
        self.ties: list[Condition] = []

    def require(self, condition: Truth, reason: str) -> bool:
        tie = _equality_in(condition) if "broadcast" in reason and self.decide(condition) is None else None
        if tie is not None and substitute(tie, self._recorded_sizes) is not False and super().require(tie, reason):
            self.ties.append(tie)
            return True
        return super().require(condition, reason)


def _equality_in(condition: Truth) -> Condition | None:
    """`a == b` of `a == b or a == 1 or b == 1`, if each is a name or a number."""
    tie: Truth = False
    if isinstance(condition, Within) and condition.subject.name is not None:
        (first, second), last = condition.values[0], condition.values[-1][1]
        is_pair = first == 1 and (last == 2 or (second == 1 and condition.values[1:] == ((last, last),)))
        tie = equal(condition.subject, int(last)) if is_pair else False
    elif isinstance(condition, Junction) and not condition.needs_all and len(names := symbols_in(condition)) == 2:
        tie = equal(of_atom(names[0]), of_atom(names[1]))
        tie = tie if tie in condition.parts and not condition.depends_on_data else False
    return tie if isinstance(tie, Condition) else None


class Attempt(NamedTuple):
    form: Form
    guesses: tuple[Guess, ...]
    arguments: list[object]
    evaluation: Evaluation
    recorded: dict[str, int]
    """The value of each name in the file's own example."""
    premises: tuple[Condition, ...]

    @property
    def ties(self) -> list[Condition] | None:
        context = self.evaluation.sizes
        return context.ties if isinstance(context, TyingContext) else None

    @property
    def works(self) -> bool:
        return bool(self.evaluation.graph.outputs)

    @property
    def tensors(self) -> list[tuple[Leaf, AbstractTensor]]:
        pairs = zip(flattened(self.form), flattened(self.arguments), strict=True)
        return [
            (leaf, tensor) for leaf, tensor in pairs if isinstance(leaf, Leaf) and isinstance(tensor, AbstractTensor)
        ]

    @property
    def has_known_outputs(self) -> bool:
        return all([tensor.shape is not None and None not in tensor.shape for tensor in self.evaluation.output_tensors])

    @property
    def is_batched(self) -> bool:
        """Whether the first tensor's first size is free, and not its only one."""
        shape = (self.tensors[0][1].shape or ()) if self.tensors else ()
        return len(shape) > 1 and isinstance(self.evaluation.sizes.simplify(shape[0]), Formula)


class Search:
    def __init__(self, model: Model, target: Target) -> None:
        self._model = model
        self._target = target
        self._attempts = self._work = 0
        self.is_exhausted = False
        self.furthest: Evaluation | None = None
        """The failed evaluation that got furthest, which best tells why nothing works."""

    def evaluate(self, arguments: Sequence[object], sizes: Context | None = None) -> Evaluation:
        if self._attempts >= MOST_ATTEMPTS or self._work > MOST_WORK:
            self.is_exhausted = True
            raise OutOfBudgetError
        evaluation = evaluate_with(self._model, self._target, arguments, sizes=sizes)
        self._attempts, self._work = self._attempts + 1, self._work + evaluation.work
        if not evaluation.graph.outputs and (self.furthest is None or _progress(evaluation) > _progress(self.furthest)):
            self.furthest = evaluation
        return evaluation

    def attempt(
        self,
        form: Form,
        guesses: Sequence[Guess],
        premises: Sequence[Condition] = (),
        *,
        ties: Sequence[Condition] | None = (),
    ) -> Attempt:
        """`ties` are equalities to begin with. None also keeps sizes that broadcast apart."""
        tensors: dict[Leaf, AbstractTensor] = {}
        recorded: dict[str, int] = {}
        count = 0
        for leaf, (rank, dtype) in zip(leaves_of(form), [*guesses, *[Guess()] * len(leaves_of(form))], strict=False):
            names = [f"d{count + axis:03}" for axis in range(rank or 0)]
            count += len(names)
            tensors[leaf] = AbstractTensor(dtype, None if rank is None else tuple([symbol(name) for name in names]))
            sizes = leaf.recorded.shape or () if leaf.recorded and leaf.recorded.rank == rank else ()
            recorded.update(
                {name: size for name, size in zip(names, sizes, strict=False) if isinstance(size, int) and size}
            )
        arguments = [mapped(value, lambda item: tensors[item] if isinstance(item, Leaf) else item) for value in form]
        context = Context() if ties is None else TyingContext(recorded)
        for premise in premises:
            context.require(premise, "")
        if isinstance(context, TyingContext):
            context.ties += [tie for tie in ties or () if context.require(tie, "")]
        attempt = Attempt(form, tuple(guesses), arguments, self.evaluate(arguments, context), recorded, tuple(premises))
        if not attempt.works and attempt.ties and not ties:
            return self.attempt(form, guesses, premises, ties=None)
        return attempt

    def working(self, form: Form) -> Iterator[Attempt]:
        """An attempt that works for each rank of the first tensor that can be made to, from the lowest up."""
        leaves = leaves_of(form)
        if all([leaf.recorded is not None for leaf in leaves]):
            attempt = self.attempt(
                form, [Guess(leaf.recorded.rank, leaf.recorded.dtype) for leaf in leaves if leaf.recorded]
            )
            if attempt.works:
                yield attempt
            if attempt.works or not leaves:
                return
        found = 0
        for rank in (*_RANKS, 0):
            if found == 3 or (rank == 0 and found):
                return
            alike = self.attempt(form, [Guess(rank, _usual_dtypes(leaf)[0]) for leaf in leaves])
            completed = alike if alike.works else self._complete(form, [], rank, alike if len(leaves) == 1 else None)
            if completed is not None:
                found += 1
                yield completed

    def _complete(self, form: Form, guesses: list[Guess], rank: int, tried: Attempt | None = None) -> Attempt | None:
        """Gives the next tensor this rank, and those after it whatever works. They are left open until their turn."""
        leaves = leaves_of(form)
        for dtype in _usual_dtypes(leaves[len(guesses)]):
            extended = [*guesses, Guess(rank, dtype)]
            attempt, tried = tried or self.attempt(form, extended), None
            if attempt.works and len(extended) == len(leaves):
                return attempt
            if attempt.works:
                ranks = sorted((*_RANKS, 0), key=lambda other: (other == 0, abs(other - rank), other))
                completed = next(filter(None, (self._complete(form, extended, other) for other in ranks)), None)
                if completed is not None or dtype != "float32":
                    return completed
                continue
            failure = attempt.evaluation.failure
            if failure is None or not re.search(_ABOUT_DTYPES, failure.message):
                return None
        return None


def _usual_dtypes(leaf: Leaf) -> list[str]:
    first = "int64" if re.search(_NAMES_OF_INDICES, leaf.label) else "float32"
    return list(dict.fromkeys([(leaf.recorded and leaf.recorded.dtype) or first, *_DTYPES]))


def _progress(evaluation: Evaluation) -> int:
    return len(evaluation.graph.nodes)


def usual(attempts: list[Attempt]) -> Attempt:
    """Of one or two ranks the higher is the batched one. Of any number, it is the lowest that has a batch."""
    attempts = [attempt for attempt in attempts if attempt.has_known_outputs] or attempts
    if len(attempts) < 3:
        return attempts[-1]
    return next((attempt for attempt in attempts if attempt.is_batched), attempts[0])
