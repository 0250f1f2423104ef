"""Puts the search together: picks the usual form, finds an example that runs, and notes what was assumed."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Final

from jitscope.analysis.signature.forms import Forms, flattened, leaves_of
from jitscope.analysis.signature.search import (
    MOST_ATTEMPTS,
    Attempt,
    Guess,
    OutOfBudgetError,
    Search,
    usual,
)
from jitscope.analysis.signature.signature import Call, Signature
from jitscope.analysis.signature.solution import Solution
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.schema import NO_DEFAULT
from jitscope.model.inputs import recorded_inputs
from jitscope.model.lookup import find_function
from jitscope.nesting import deep_recursion
from jitscope.sizes import Condition, UnknownValueError, negate, substitute

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

_MOST_FORMS: Final = 8
_MOST_ROUNDS: Final = 3


def infer_signature(model: Model, function: Function | str | None = None) -> Signature:
    target = find_function(model, function)
    search, recorded = Search(model, target), recorded_inputs(model, target.function) or []
    signature = Signature(model, target)
    with suppress(OutOfBudgetError), deep_recursion():
        _infer(signature, search, Forms(target.function, recorded, lambda: search.evaluate([]).graph), len(recorded))
    if search.is_exhausted:
        signature.gave_up = (
            f"The search stopped at its limit of {MOST_ATTEMPTS} attempts or their work, so there may be other forms."
        )
    if signature.usual is None:
        furthest = search.furthest
        reason = "" if furthest is None else str(furthest.failure or furthest.warnings[-1])
        signature.gave_up = f"No inputs were found that it takes. {signature.gave_up}".strip()
        signature.gave_up += f" The attempt that got furthest ended so: {reason}" if reason else ""
    return signature


def _infer(signature: Signature, search: Search, forms: Forms, recorded: int) -> None:
    for form in forms.candidates():
        attempts: list[Attempt] = []
        with suppress(OutOfBudgetError):
            for attempt in search.working(form):
                attempts.append(attempt)  # Those found before the budget ends are kept.
        while attempts and signature.usual is None:
            attempts.remove(chosen := usual(attempts))
            signature.usual = _call(search, chosen)
        if signature.usual is not None:
            break
    if signature.usual is None:
        return
    best = signature.usual.solution.attempt
    signature.assumed = _assumptions(signature.usual, forms, recorded, has_other_ranks=bool(attempts))
    signature.guessed = {
        parameter.name
        for parameter, value in list(zip(forms.parameters, best.form, strict=True))[recorded:]
        if parameter.default is NO_DEFAULT
        and parameter.name not in forms.tested
        and isinstance(value, int | float | str)
    }
    for form in islice(forms.alternatives(best.form), _MOST_FORMS):
        attempt = search.attempt(form, best.guesses)
        signature.others += filter(None, [_call(search, attempt)] if attempt.works else [])
    signature.others += filter(None, [_call(search, attempt) for attempt in attempts])
    signature.assumed += _open_dtypes(search, best)


def _call(search: Search, attempt: Attempt) -> Call | None:
    """None unless an example is found that the function takes."""
    solution = Solution(attempt)
    if (ties := solution.related_sizes()) and (tied := search.attempt(attempt.form, attempt.guesses, ties=ties)).works:
        solution = Solution(tied)
    solution = _with_questions_answered(search, solution)
    for batch in (1, 2):
        sizes = solution.example(batch=batch)
        if sizes is None:
            return None
        if is_complete(solution.attempt.evaluation):
            return Call(solution, sizes, None)
        run = search.evaluate(solution.at(sizes))
        if run.graph.outputs:
            return Call(solution, sizes, run)
    return None


def is_complete(evaluation: Evaluation) -> bool:
    """Whether every size was followed, so that the requirements are all there are."""
    for node in evaluation.graph.walk():
        if node.role == "guard" and node.kind == "prim::If" and not _is_required(evaluation, node.template):
            return False
        if node.role != "bookkeeping" and not node.blocks:
            tensors = [value.tensor for value in node.outputs if value.tensor is not None]
            if any([tensor.shape is None or None in tensor.shape for tensor in tensors]):
                return False
    return True


def _is_required(evaluation: Evaluation, template: object) -> bool:
    return any([isinstance(each.place, tuple) and each.place[0] is template for each in evaluation.sizes.requirements])


def _with_questions_answered(search: Search, solution: Solution) -> Solution:
    """Where a size decides the rank of a result, as in `squeeze`, follows the case of a batch of two."""
    best = solution
    for _ in range(_MOST_ROUNDS):
        attempt = solution.attempt
        questions = [question for question in attempt.evaluation.sizes.questions if not question.depends_on_data]
        sizes = solution.example(batch=2) if questions and not attempt.has_known_outputs else None
        if sizes is None:
            break
        pairs = zip(flattened(attempt.arguments), flattened(solution.at(sizes)), strict=True)
        shapes = [
            (a.shape or (), b.shape or ())
            for a, b in pairs
            if isinstance(a, AbstractTensor) and isinstance(b, AbstractTensor)
        ]
        values = {
            str(name): size
            for names, shape in shapes
            for name, size in zip(names, shape, strict=True)
            if size is not None
        }
        try:
            answers = [question if substitute(question, values) is True else negate(question) for question in questions]
        except UnknownValueError:
            break
        premises = [*attempt.premises, *[answer for answer in answers if isinstance(answer, Condition)]]
        again = search.attempt(attempt.form, attempt.guesses, premises, ties=attempt.ties)
        if not again.works:
            break
        solution = Solution(again)
        if again.has_known_outputs:
            best = solution
    return best


def _assumptions(call: Call, forms: Forms, recorded: int, *, has_other_ranks: bool) -> list[str]:
    solution = call.solution
    attempt = solution.attempt
    notes = []
    for parameter, value in list(zip(forms.parameters, attempt.form, strict=True))[recorded:]:
        if parameter.default is not NO_DEFAULT or parameter.name in forms.tested:
            continue
        if UNKNOWN in flattened(value):
            notes.append(f"No value was found for {parameter.name}.")
        elif isinstance(value, list | dict):
            notes.append(f"The number of items in {parameter.name} is one that works; others may too.")
        elif len(leaves_of([value])) < len(flattened(value)):
            notes.append(f"The value of {parameter.name} is one that works; others may too.")
    if has_other_ranks:
        notes.append("Tensors of other ranks work too. The form with a batch is taken to be the usual one.")
    if attempt.ties:
        ties = ", ".join([solution.words(str(tie)) for tie in dict.fromkeys(attempt.ties)])
        notes.append(
            f"Some sizes are taken to be equal ({ties}), though others may work too, such as 1 by broadcasting."
        )
    if solution.premises:
        notes.append(
            f"What is said of the results holds where {' and '.join([f'({each})' for each in solution.premises])}."
        )
    if call.run is not None:
        notes.append("Not every size or check could be followed, so there may be more requirements.")
    return notes


def _open_dtypes(search: Search, best: Attempt) -> list[str]:
    """A dtype is derived only if its nearest rival is refused."""
    notes = []
    for index, (leaf, guess) in enumerate(zip(leaves_of(best.form), best.guesses, strict=True)):
        rival = Guess(guess.rank, "float64" if guess.dtype == "float32" else "float32")
        others = [Guess(each.rank, rival.dtype) if each.dtype == guess.dtype else each for each in best.guesses]
        is_first = guess.dtype not in [each.dtype for each in best.guesses[:index]]
        if leaf.recorded is None and is_first and search.attempt(best.form, others).works:
            notes.append(f"The dtype {guess.dtype} is one that works: nothing was found that rules out {rival.dtype}.")
    return notes
