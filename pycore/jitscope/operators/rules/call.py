"""Finds the rule of an operator, fits it to one overload, and applies it.

Arguments and results are None, numbers, formulas, strings, lists, `AbstractTensor`, `Several`, `PackedParams` and
`UNKNOWN`. In-place and `out=` overloads use the rule of the plain operator.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Final

from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Several, Size, UnknownValueError
from jitscope.ir.schema import Argument, Schema
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.arguments import Converter, converter
from jitscope.operators.rules.operands import check_operands, operand_checks
from jitscope.operators.rules.registry import ENTRIES, FAMILIES, Registration, prefixed
from jitscope.operators.rules.requirements import checked, same_shape
from jitscope.operators.rules.support import Costed, RejectedError
from jitscope.sizes import NO_CONTEXT, Context, Formula

_RESHAPING: Final = prefixed(
    "aten::", "squeeze_ unsqueeze_ t_ transpose_ swapaxes_ swapdims_ resize_ resize_as_ as_strided_ addbmm_"
).split()
"""In-place operators that change the shape of their operand."""

_ON_METADATA: Final = ("aten::Size", "aten::broadcast_shapes", "aten::_infer_size", "aten::promote_types")
"""The only operators with a rule that neither take nor return a tensor."""

_WITHOUT_SCHEMA: Final = {
    "prim::tolist": Schema("prim::tolist", [Argument("self", types.TENSOR)], [Argument("", types.ANY)]),
    "prim::ConstantChunk": Schema(
        "prim::ConstantChunk",
        [Argument("self", types.TENSOR), Argument("chunks", types.INT), Argument("dim", types.INT)],
        [Argument("", types.TENSOR_LIST)],
    ),
}
_MAX_CACHED: Final = 8192
_cache: dict[Schema, Rule | None] = {}


class Rule:
    """A rule fitted to one overload. Calling it gives a result for each of the schema's returns, and the FLOPs."""

    __slots__ = ("_checks", "_is_view", "_plan", "_takes_context", "_written", "entry", "schema")

    def __init__(self, entry: Registration, schema: Schema, plan: list[tuple[int, Converter]]) -> None:
        self.entry = entry
        self.schema = schema
        self._plan = plan
        self._checks = operand_checks(plain_name(schema.name), schema)
        self._takes_context = _takes_context(entry)
        self._written = [at for at, argument in enumerate(schema.arguments) if argument.is_written]
        self._is_view = entry.is_view or any([a.aliases and not a.is_written for a in schema.arguments])

    def __call__(self, arguments: Sequence[object], context: Context | None = None) -> tuple[list[object], Size]:
        """What the call requires of formulas is recorded in the context. A rejected call leaves nothing there."""
        if self._checks:
            check_operands(self._checks, arguments)
        context = context or NO_CONTEXT
        mark = len(context.requirements)
        flops: Size = 0
        try:
            given: list[object] = [context] if self._takes_context else []
            for at, convert in self._plan:
                given.append(convert(arguments[at]))
            outcome = self.entry.function(*given)
            if type(outcome) is Costed:
                outcome, flops = outcome
            results = list(outcome) if type(outcome) is tuple else [outcome]
            if len(results) != len(self.schema.returns):
                results = [*results, *self._unknown(arguments)[len(results) :]][: len(self.schema.returns)]
            for result in results:
                if type(result) is AbstractTensor and result.shape:
                    for size in result.shape:
                        if type(size) is not int or size < 0:
                            checked(context, result.shape)
                            break
        except RejectedError:
            context.rollback(mark)
            raise
        except UnknownValueError:
            results = self._unknown(arguments)
            flops = None if self.entry.has_cost else 0
        if self._written:
            try:
                self._write(context, arguments, results)
            except RejectedError:
                context.rollback(mark)
                raise
        elif self._is_view:
            viewed = [tensor for tensor in _tensors_in(arguments) if tensor.counters]
            if viewed:
                _share(viewed, results)
        if context.requirements:
            return [_simplified(context, result) for result in results], context.simplify(flops)
        return results, flops

    def _unknown(self, arguments: Sequence[object]) -> list[object]:
        results: list[object] = [AbstractTensor() if r.type is types.TENSOR else UNKNOWN for r in self.schema.returns]
        if self.entry.keeps_dtype and results and results[0] is not UNKNOWN and type(arguments[0]) is AbstractTensor:
            results[0] = AbstractTensor(arguments[0].dtype)
        return results

    def _write(self, context: Context, arguments: Sequence[object], results: list[object]) -> None:
        """Makes each result the state of the argument that it was written to."""
        outs = [at for at in self._written if self.schema.arguments[at].is_keyword_only]
        is_in_place = self._written[0] == 0 and not outs
        written = _tensors_in([arguments[at] for at in self._written])
        # Only a tensor that has values is sure to hear of later writes through its other views.
        tracked = [tensor for tensor in written if tensor.values is not None or tensor.extremes is not None]
        for tensor in written:
            tensor.forget_values()
        for position, at in enumerate([0] if is_in_place else outs):
            if position >= len(results) or not isinstance(result := results[position], AbstractTensor):
                break
            target = arguments[at]
            if not isinstance(target, AbstractTensor):
                target = AbstractTensor()
            shape = result.shape
            if is_in_place and self.schema.name not in _RESHAPING:
                shape = same_shape(context, target.shape, shape, "a result of the shape that it overwrites")
                if dtypes.is_integral(target.dtype) and dtypes.category(result.dtype) == dtypes.FLOATING:
                    raise RejectedError(f"cannot store a {result.dtype} result in a tensor of {target.dtype}")
            kept = result if target in tracked and result.dtype == target.dtype else AbstractTensor()
            results[position] = state = AbstractTensor(target.dtype, shape, kept.values, kept.extremes)
            state.share_memory(target)


def find_rule(kind: str, schema: Schema | None) -> Rule | None:
    """The rule for one overload of an operator, or `None` if there is none."""
    schema = _WITHOUT_SCHEMA.get(kind, schema)
    if schema is None:
        return None
    if schema not in _cache:
        if len(_cache) >= _MAX_CACHED:
            _cache.clear()
        _cache[schema] = _choose(kind, schema)
    return _cache[schema]


def _choose(kind: str, schema: Schema) -> Rule | None:
    declared = " ".join([a.type.text for a in (*schema.arguments, *schema.returns)])
    if "Tensor" not in declared and "Params" not in declared and kind not in _ON_METADATA:
        return None
    name = plain_name(kind)
    for family in FAMILIES:
        if name in ENTRIES:
            break
        import_module(f"{__package__}.{family}")
    for entry in ENTRIES.get(name, ()):
        plan = _plan(entry, schema)
        if plan is not None:
            return Rule(entry, schema, plan)
    return None


def plain_name(kind: str) -> str:
    """`aten::add` for `aten::add_`, and `aten::__and__` for `aten::__iand__`."""
    if kind.endswith("__"):
        return kind.replace("::__i", "::__")
    return kind.removesuffix("_")


def _takes_context(entry: Registration) -> bool:
    return entry.function.__code__.co_varnames[:1] == ("context",)


def _plan(entry: Registration, schema: Schema) -> list[tuple[int, Converter]] | None:
    """For each parameter of the rule, which argument it takes and how. `None` if the rule does not suit."""
    function = entry.function
    code = function.__code__
    skipped = int(_takes_context(entry))
    names = code.co_varnames[skipped : code.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    inputs = [a for a in schema.arguments if not (a.is_written and a.is_keyword_only)]
    positions = {argument.name: at for at, argument in enumerate(inputs)}
    plan: list[tuple[int, Converter]] = []
    for position, name in enumerate(names):
        at = position if position + skipped < code.co_posonlyargcount else positions.get(name, len(inputs))
        if at < len(inputs):
            convert = converter(function.__annotations__[name], inputs[at].type)
            if convert is None:
                return None
            plan.append((schema.arguments.index(inputs[at]), convert))
        elif name in defaults:
            plan.append((0, _always(defaults[name])))
        else:
            return None
    return plan


def _simplified(context: Context, result: object) -> object:
    if isinstance(result, Formula):
        return context.simplify(result)
    if isinstance(result, list):
        return [_simplified(context, item) for item in result]
    if isinstance(result, Several):
        return Several(_simplified_tensor(context, result.item))
    return _simplified_tensor(context, result) if type(result) is AbstractTensor else result


def _simplified_tensor(context: Context, x: AbstractTensor) -> AbstractTensor:
    shape = x.shape and tuple([context.simplify(size) for size in x.shape])
    values = x.values and tuple([context.simplify(v) if isinstance(v, Formula) else v for v in x.values])
    if shape == x.shape and values == x.values:
        return x
    simpler = AbstractTensor(x.dtype, shape, values, x.extremes)
    simpler.share_memory(x)
    return simpler


def _share(viewed: list[AbstractTensor], results: list[object]) -> None:
    for tensor in _tensors_in(results):
        tensor.share_memory(*viewed)
    if any([result is UNKNOWN for result in results]):
        # Views that nothing keeps track of could be written to later.
        for tensor in viewed:
            tensor.forget_values()


def _always(value: object) -> Converter:
    return lambda _: value


def _tensors_in(values: Sequence[object]) -> list[AbstractTensor]:
    found: list[AbstractTensor] = []
    for value in values:
        if type(value) is int:
            continue
        if isinstance(value, AbstractTensor):
            found.append(value)
        elif isinstance(value, Several):
            found.append(value.item)
        elif isinstance(value, list):
            found += [item for item in value if isinstance(item, AbstractTensor)]
    return found
