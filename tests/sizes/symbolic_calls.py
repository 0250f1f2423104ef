"""Puts symbols for the sizes in a recorded call, and holds what its rule then says against another source of truth."""

import random
import sys
from pathlib import Path

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Ratio, Several
from jitscope.operators.rules import RejectedError
from jitscope.operators.rules.elements import stored
from jitscope.sizes import Context, Formula, substitute, symbol

sys.path.append(str(Path(__file__).parents[1] / "shapes"))
from recorded_calls import decode, read_calls, recorded_families
from rule_comparison import contradicts, is_complete

FAMILIES = recorded_families()
SIZE_ARGUMENTS = """
    size sizes shape output_size normalized_shape start end length index k n s steps repeats pad padding
    kernel_size split_size split_sizes indices offset num_samples window_length a
""".split()
LARGEST = 200


def samples(family, per_operator):
    """Calls that ran, of each operator in its plain and in-place forms. Those with larger tensors come first."""
    by_name = {}
    for call in read_calls(family):
        if call.results is not None and call.overload is not None:
            schema = call.rule.schema
            if not any(argument.is_written and argument.is_keyword_only for argument in schema.arguments):
                by_name.setdefault(call.name, []).append(call)
    for name, calls in by_name.items():
        random.Random(name).shuffle(calls)
        calls.sort(key=lambda call: not any(x.shape and 0 not in x.shape for x in tensors_in(decode(call.arguments))))
        yield from calls[:per_operator]


def tensors_in(value):
    if isinstance(value, list):
        return [x for item in value for x in tensors_in(item)]
    return [value] if isinstance(value, AbstractTensor) else []


class SymbolicCall:
    """With `is_shared`, equal sizes get one symbol and indices keep their values. Without, each size has its own."""

    def __init__(self, call, is_shared):
        self.call, self.is_shared, self.sizes = call, is_shared, {}
        self.context = Context()
        self.arguments = [
            self.named(value, argument.name in SIZE_ARGUMENTS)
            for value, argument in zip(decode(call.arguments), call.rule.schema.arguments, strict=False)
        ]
        self.results, self.flops = call.rule(at_sizes(self.arguments, {}), self.context)

    def name(self, size):
        if not 1 + self.is_shared <= size <= LARGEST:
            return size
        name = f"s{size if self.is_shared else len(self.sizes)}"
        self.sizes[name] = size
        return symbol(name)

    def named(self, value, is_size):
        if isinstance(value, list):
            return [self.named(item, is_size) for item in value]
        if isinstance(value, AbstractTensor) and value.shape:
            if self.is_shared and value.dtype == "int64" and value.values:
                return value
            return AbstractTensor(value.dtype, tuple(map(self.name, value.shape)))
        return self.name(value) if is_size and type(value) is int else value

    def points(self, count):
        """The recorded sizes, and then others that differ from them in one."""
        changes = {(name, new) for name, size in self.sizes.items() for new in (1, size - 1, size + 1, 2 * size) if new}
        chosen = random.Random(0).sample(sorted(changes), min(count, len(changes)))
        return [self.sizes, *[self.sizes | {name: size} for name, size in chosen]]

    def is_allowed(self, sizes):
        conditions = [one.condition for one in self.context.requirements if not one.condition.depends_on_data]
        return all(substitute(condition, sizes) for condition in conditions)

    def fault(self, sizes, truth, flops=None):
        """What is wrong, given the true results at these sizes, or `None` for a call that is refused."""
        if truth is None:
            is_sure = is_complete(self.results[:1]) and self.flops is not None and not self.context.questions
            return "allows a call that is refused" if is_sure and self.is_allowed(sizes) else None
        if not self.is_allowed(sizes):
            return "forbids a call that runs"
        if contradicts(said := at_sizes(self.results, sizes), truth):
            return f"gives {said}, not {truth}"
        cost = at_sizes(self.flops, sizes)
        return f"costs {cost}, not {flops}" if None not in (cost, flops) and cost != flops else None

    def describe(self, sizes, fault):
        required = [one.condition for one in self.context.requirements]
        return f"{self.call.name}.{self.call.overload}{at_sizes(self.arguments, sizes)}: {fault} (requires {required})"


def at_sizes(value, sizes):
    """With numbers for the symbols. What depends on data becomes unknown."""
    if isinstance(value, list):
        return [UNKNOWN if (new := at_sizes(item, sizes)) is None and item is not None else new for item in value]
    if isinstance(value, PackedParams):
        return value._replace(weights=tuple(at_sizes(list(value.weights), sizes)), bias=at_sizes(value.bias, sizes))
    if isinstance(value, Several):
        return Several(at_sizes(value.item, sizes))
    if isinstance(value, AbstractTensor):
        shape = value.shape and tuple(at_sizes(size, sizes) for size in value.shape)
        return AbstractTensor(
            value.dtype, shape, value.values and [element(x, value.dtype, sizes) for x in value.values]
        )
    if isinstance(value, Formula):
        return None if value.depends_on_data else substitute(value, sizes)
    return value


def element(value, dtype, sizes):
    if isinstance(value, Ratio):
        return stored(substitute(value.numerator, sizes) / value.denominator, dtype)
    return at_sizes(value, sizes)


def on_numbers(call, arguments):
    """The results and the FLOPs that the rule gives for plain integers."""
    try:
        return call.rule(arguments)
    except RejectedError:
        return None, None
