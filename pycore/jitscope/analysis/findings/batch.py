"""`fixed-batch`: code that holds the batch size of its example.

The function is evaluated again at two other batch sizes. It is reported only if both go wrong, and if a node can be
named that holds the size: an input that has no batch axis also fails at other sizes, but against a weight.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final

from jitscope.analysis.findings.finding import Finding, Place, place_of
from jitscope.analysis.findings.runs import argument, known
from jitscope.analysis.signature import infer_signature
from jitscope.ir.abstract import AbstractTensor
from jitscope.model.inputs import bind_inputs, recorded_inputs
from jitscope.model.lookup import Target
from jitscope.partial_eval.evaluate import evaluate_with

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

_RESHAPES: Final = ("aten::view", "aten::reshape", "aten::_unsafe_view", "aten::unflatten", "aten::expand")
_SPLITS: Final = ("prim::ListUnpack", "aten::split_with_sizes", "aten::split", "aten::unbind")
_WEIGHTS: Final = ("weight", "bias", "mat2", "params", "running_mean", "running_var")
_JOINS: Final = ("aten::cat", "aten::stack", "aten::lstm", "aten::gru", "aten::rnn_tanh", "aten::rnn_relu", "aten::bmm")
"""These do not broadcast, so they can be held to a batch of one."""
_CHANNELS: Final = 3
"""An input such as float32[3,H,W] to a model with 2-D convolutions is taken for one image."""


def find_fixed_batch(model: Model, run: Evaluation) -> list[Finding]:
    """Freezing a trace, or saving it again, drops its recorded inputs. The inferred example then stands in."""
    if inputs := recorded_inputs(model, run.function):
        return _compare_batches(model, run, inputs)
    is_traced = run.is_traced
    # Scripted code follows its sizes, unless its author wrote one down.
    suspects = {node.template for node in run.graph.operators() if is_traced or _has_literal_rows(node)}
    example = infer_signature(model, run.function).example if suspects else None
    if not example:
        return []
    inputs = bind_inputs(run.function, example)
    findings = _compare_batches(model, evaluate_with(model, Target(run.function, run.module), inputs), inputs)
    return [
        finding._replace(message=f"{finding.message} The file records no inputs, so these were inferred.")
        for finding in findings
        if any([place.node and place.node.template in suspects for place in finding.places])
    ]


def _has_literal_rows(node: Node) -> bool:
    sizes = argument(node.template, "size", "shape") if node.template and node.kind in _RESHAPES[:2] else None
    if sizes is None:
        return False
    listed = known(sizes)
    rows = listed[0] if isinstance(listed, list) and listed else known(next(iter(_items(sizes)), None))
    return isinstance(rows, int) and rows > 0


def _compare_batches(model: Model, run: Evaluation, inputs: Sequence[object]) -> list[Finding]:
    """`run` is the evaluation for `inputs`, whose first tensor is taken to have the batch as its first axis."""
    first = next((tensor for tensor in _tensors(list(inputs)) if tensor.shape), None)
    if first is None or not first.shape or not isinstance(batch := first.shape[0], int) or run.failure is not None:
        return []
    may_be_unbatched = first.rank == 1 or (batch == first.rank == _CHANNELS and _has_images(run))
    if run.function.has_recorded_shapes:
        if may_be_unbatched:
            return []
        message = f"The program was exported for a batch of {batch} (the first axis of {first}), and refuses any other."
        advice = "Export it with dynamic_shapes, and a torch.export.Dim for that axis."
        return [Finding("fixed-batch", message, advice, [Place()])]

    found: list[tuple[int, Evaluation, Node]] = []
    for other in (batch - 1, 2 * batch) if batch > 2 else (batch + 1, 2 * batch + 2):
        trials = []
        for varied in _variations(list(inputs), first, batch, other):
            trials.append(evaluate_with(model, Target(run.function, run.module), varied))
            if trials[-1].failure is None:
                break
        holder = _Comparison(run, trials[-1], batch, may_be_unbatched).holder()
        if holder is None:
            return []
        found.append((other, trials[-1], holder))
    other, trial, holder = found[0]
    outcome = f"it fails: {trial.failure.message}" if trial.failure else "it runs, but gives wrong rows"
    return [
        Finding(
            "fixed-batch",
            f"{holder.kind.partition('::')[2]} holds the batch size. The model takes {first}, "
            f"but with a batch of {other} {outcome.rstrip('.')}.",
            "Write x.size(0) for the batch size. A trace keeps that, but records int(), len() and loops as constants.",
            [place_of(holder)],
        )
    ]


def _has_images(run: Evaluation) -> bool:
    return any(
        [
            "conv" in node.kind and len(node.inputs[1].shape or ()) == 4
            for node in run.graph.operators()
            if node.inputs[1:]
        ]
    )


def _tensors(value: object) -> list[AbstractTensor]:
    if isinstance(value, AbstractTensor):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [tensor for item in items for tensor in _tensors(item)]


def _variations(inputs: list[object], first: AbstractTensor, batch: int, other: int) -> Iterator[list[object]]:
    """The inputs at another batch size. That of a later input may be its first axis, its second (a state) or none."""

    def varied(value: object, axes: tuple[int, ...]) -> object:
        if isinstance(value, AbstractTensor) and value.shape:
            fitting = [axis for axis in ((0,) if value is first else axes) if value.shape[axis : axis + 1] == (batch,)]
            sizes = [other if [axis] == fitting[:1] else size for axis, size in enumerate(value.shape)]
            return AbstractTensor(value.dtype, tuple(sizes)) if fitting else value
        if isinstance(value, dict):
            return {key: varied(item, axes) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [varied(item, axes) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return value

    def by_rank(value: object) -> object:
        is_state = isinstance(value, tuple) or (isinstance(value, AbstractTensor) and value.rank == 3)
        return varied(value, (1, 0) if is_state else (0,))

    seen = []
    for candidate in (
        [varied(value, (0, 1)) for value in inputs],
        [by_rank(value) for value in inputs],
        [varied(value, (0,)) for value in inputs],
        [varied(value, ()) for value in inputs],
    ):
        if (shapes := [tensor.shape for tensor in _tensors(candidate)]) not in seen:
            seen.append(shapes)
            yield candidate


def _by_site(run: Evaluation) -> dict[object, Node]:
    nodes: dict[object, Node] = {}
    counts: dict[object, int] = {}
    for node in run.graph.walk():
        if node.template is not None:
            site = node.template, node.module
            counts[site] = counts.get(site, 0) + 1
            nodes[site, counts[site]] = node
    return nodes


class _Comparison:
    """Two evaluations of one function, node by node."""

    def __init__(self, run: Evaluation, trial: Evaluation, batch: int, may_be_unbatched: bool) -> None:
        self._batch = batch
        self._may_be_unbatched = may_be_unbatched
        self._failing = trial.failure.node if trial.failure else None
        before = _by_site(run)
        self._pairs = [(before.get(site), node) for site, node in _by_site(trial).items()]
        self._written = {storage for node in before.values() for storage in node.writes}
        self._keeps_rows = any(
            [
                old.shape and new.shape and old.shape[0] == new.shape[0] == batch
                for old, new in zip(run.output_tensors, trial.output_tensors, strict=False)
            ]
        )

    def holder(self) -> Node | None:
        """The first node that holds the batch size, if the trial went wrong."""
        goes_wrong = self._failing is not None or self._keeps_rows
        rows: dict[object, dict[int, Node]] = {}
        for old, new in self._pairs:
            if new is self._failing and new.kind != "aten::select":
                return (old or new) if self._fails_on_batch(old, new) else None
            if old is None or not old.inputs or not self._is_batched(old.inputs[0], new.inputs[0]):
                continue
            result = new.outputs[0].shape if new.outputs else None
            if (row := _row_taken_by(old)) is not None:
                taken = rows.setdefault(old.inputs[0].storages, {})
                taken[row] = old
                is_filled = self._batch > 1 and not self._written.isdisjoint(old.inputs[0].storages)
                is_whole = len(taken) >= self._batch and all([each in taken for each in range(self._batch)])
                if is_whole and (goes_wrong or is_filled):
                    return taken[0]
            elif self._failing and not self._may_be_unbatched and _has_literal_rows(old):
                return old
            elif result and result[0] == self._batch and old.outputs[0].shape:
                # Folding more rows into as many as before mixes samples, whatever shape comes out in the end.
                if old.kind in _RESHAPES and (goes_wrong or self._batch > 1):
                    return old
                if old.kind in ("aten::slice", "aten::narrow", "aten::index", "aten::index_select") and goes_wrong:
                    return old
        return None

    def _is_batched(self, old: Value, new: Value) -> bool:
        return bool(old.shape and new.shape and old.shape[0] == self._batch and new.shape[0] not in (None, self._batch))

    def _fails_on_batch(self, old: Node | None, new: Node) -> bool:
        if new.kind in _SPLITS:
            return not self._may_be_unbatched
        if old is None or old.schema is None:
            return False
        if new.kind in _RESHAPES:
            shape, result = old.inputs[0].shape or (), old.outputs[0].shape or ()
            adds_batch = result[:1] == (1,) and self._batch > 1
            return not adds_batch and (len(shape) > 1 or self._batch in result)
        if self._may_be_unbatched or new.kind in ("aten::matmul", "aten::mm", "aten::linear"):
            return False
        for formal, before, after in zip(old.schema.arguments, old.inputs, new.inputs, strict=False):
            if formal.name in _WEIGHTS:
                continue
            for one, two in zip(_items(before), _items(after), strict=False):
                is_weight = one.saved is not None and one.saved.role in ("parameter", "buffer")
                is_input = one.node is None
                if not is_weight and not is_input and one.shape == two.shape and self._batch in (one.shape or ())[:2]:
                    return self._batch > 1 or new.kind in _JOINS
        return False


def _row_taken_by(node: Node) -> int | None:
    """The `i` of `x[i]` or `x[i : i + 1]`."""
    if node.kind not in ("aten::select", "aten::slice") or known(argument(node, "dim")) != 0:
        return None
    row = known(argument(node, "index", "start"))
    if not isinstance(row, int):
        return None
    return row if node.kind == "aten::select" or known(argument(node, "end")) == row + 1 else None


def _items(value: Value) -> list[Value]:
    return value.node.inputs if value.node and value.node.kind == "prim::ListConstruct" else [value]
