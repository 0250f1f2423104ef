"""Holds a rule against one real call: with everything known, and with parts of the arguments hidden."""

import functools
import random
from collections import Counter

import torch
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import MAX_VALUES, UNKNOWN, AbstractTensor, PackedParams, Several, join
from jitscope.ir.types import ClassType
from jitscope.ir.values import Device, Instance
from jitscope.operators.rules import RejectedError, dtypes, find_rule
from jitscope.operators.rules.call import plain_name
from jitscope.operators.rules.packed import read_packed
from rule_schemas import schema_of
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from torch.utils.flop_counter import FlopCounterMode

HIDDEN_VARIANTS = 6
UNFUSED = {
    "aten::_addmm_activation": lambda bias, a, b, **_: torch.addmm(bias, a, b),
    "aten::_scaled_dot_product_flash_attention_for_cpu": lambda q, k, v, *_, **__: (
        torch.nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
    ),
}


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


def abstract(value):
    if isinstance(value, torch.Tensor):
        if value.is_nested:
            return AbstractTensor(dtype_name(value.dtype))
        has_values = value.numel() <= MAX_VALUES and not (value.is_complex() or value.is_quantized or value.is_meta)
        values = value.reshape(-1).tolist() if has_values else None
        return AbstractTensor(dtype_name(value.dtype), tuple(value.shape), values)
    if isinstance(value, list | tuple):
        return [abstract(item) for item in value]
    if isinstance(value, torch.dtype):
        return dtypes.NAMES.index(dtype_name(value))
    if isinstance(value, torch.device):
        return Device(value)
    if isinstance(value, torch.ScriptObject | Instance):
        return read_packed(saved(value))
    return value if value is None or isinstance(value, int | float | complex | str) else UNKNOWN


class SavedTensor(Tensor):
    def __init__(self, real):
        self.real, self.dtype, self.shape = real, dtype_name(real.dtype), tuple(real.shape)

    def flat(self, count=None):
        return self.real.reshape(-1).tolist()[:count]


def saved(value):
    """An object of a C++ class as a reader gives it, so that reading its state is tested too."""
    if isinstance(value, torch.ScriptObject):
        state = value._get_method("__getstate__")()
        return Instance(ClassType(value._type().qualified_name(), is_native=True), {}, saved(state))
    if isinstance(value, Instance):
        return Instance(value.type, {}, saved(value.state))
    if isinstance(value, list | tuple):
        return type(value)(map(saved, value))
    return SavedTensor(value) if isinstance(value, torch.Tensor) else value


def hide(value, chance, rng):
    if isinstance(value, AbstractTensor):
        shape = value.shape and tuple(None if rng.random() < 2 * chance else size for size in value.shape)
        shape = None if rng.random() < chance / 2 else shape
        dtype = None if rng.random() < chance / 2 else value.dtype
        values = None
        if value.values and (dtype, shape) == (value.dtype, value.shape) and rng.random() > chance:
            values = [None if rng.random() < chance else item for item in value.values]
        return AbstractTensor(dtype, shape, values)
    if rng.random() < chance / 2 and not isinstance(value, complex):  # An unknown number is taken to be real.
        return UNKNOWN
    if (
        isinstance(value, list)
        and value
        and all(isinstance(x, AbstractTensor) for x in value)
        and rng.random() < chance
    ):
        return Several(hide(functools.reduce(join, value), chance, rng))
    return [hide(item, chance, rng) for item in value] if isinstance(value, list) else value


def contradicts(said, real):
    if said is UNKNOWN:
        return False
    if isinstance(said, PackedParams):
        return contradicts(list(said.weights), list(real.weights)) if len(said.weights[0].shape or ()) != 3 else False
    if isinstance(said, Several):
        return any(contradicts(said.item, item) for item in real)
    if isinstance(said, list):
        return not isinstance(real, list) or len(said) != len(real) or any(map(contradicts, said, real))
    if not isinstance(said, AbstractTensor):
        return type(said) is not type(real) or (said != real and real == real)
    if not isinstance(real, AbstractTensor):
        return said.dtype is not None or said.shape is not None
    return said.dtype not in (None, real.dtype) or differ(said.shape, real.shape) or differ(said.values, real.values)


def differ(said, real):
    if said is None:
        return False
    if real is None or len(said) != len(real):
        return any(item is not None for item in said) or real is not None
    return any(
        a is not None and (type(a) is not type(b) or (a != b and b == b)) for a, b in zip(said, real, strict=True)
    )


def is_complete(said):
    if isinstance(said, list):
        return all(map(is_complete, said))
    if isinstance(said, AbstractTensor):
        return said.dtype is not None and said.shape is not None and None not in said.shape
    return said is not UNKNOWN and not isinstance(said, Several)


def counted_flops(function, *args, **kwargs):
    """Fused kernels are switched off, since they hide their matrix products from the counter."""
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        function(*args, **kwargs)
    return counter.get_total_flops()


def rule_of(overload):
    name = overload._schema.name
    schema = schema_of(name, overload._schema.overload_name)
    return schema and find_rule(name, schema)


def outs_of(overload):
    return [a.name for a in overload._schema.arguments if a.kwarg_only and a.alias_info and a.alias_info.is_write]


def copied(value):
    return tree_map_only(torch.Tensor, torch.clone, value)


class Examiner:
    def __init__(self):
        self.calls = Counter()
        self.complete = set()
        """The operators whose first result was fully known for some call."""
        self.functions = set()
        self.faults = {}
        self.rng = random.Random(0)
        self.seen = {}
        """Some calls of each rule function, to be tried on the other operators that share it."""

    def call(self, overload, args, kwargs, flops=None):
        """Runs the operator and checks its rule. `flops` stands in for the counter where that is blind."""
        real_schema = overload._schema
        rule = rule_of(overload)
        given = [*args, *[kwargs.get(a.name, a.default_value) for a in real_schema.arguments[len(args) :]]]
        flat = [x for item in given for x in (item if isinstance(item, list | tuple) else [item])]
        if rule is None or any(isinstance(x, torch.Tensor) and x.layout != torch.strided for x in flat):
            return None
        schema, variants = rule.schema, self.variants(given)
        outcome = overload(*args, **kwargs)
        if isinstance(outcome, torch.Tensor) and outcome.layout != torch.strided:
            return outcome
        real = abstract(outcome if len(schema.returns) > 1 else [outcome][: len(schema.returns)])
        flops_given = flops
        if not rule.entry.has_cost:
            flops = 0
        elif flops is None and not schema.is_mutating:
            flops = counted_flops(UNFUSED.get(real_schema.name, overload), *args, **kwargs)
        self.check(rule, variants, real, flops)
        if not schema.is_mutating:
            self.seen.setdefault(rule.entry.function, []).append(
                (real_schema.name, args, {**kwargs, "flops": flops_given})
            )
        return outcome

    def attempt(self, name, *args, flops=None, **kwargs):
        """Checks every overload of the operator that accepts the arguments, and then its `out=` form."""
        namespace, _, short = (name if "::" in name else f"aten::{name}").partition("::")
        packet = getattr(getattr(torch.ops, namespace), short, None)
        overloads = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
        outcome = None
        for overload in sorted(filter(rule_of, overloads), key=lambda overload: len(outs_of(overload))):
            outs = outs_of(overload)
            results = outcome if isinstance(outcome, tuple) else (outcome,)
            if outs and not (len(outs) == len(results) and all(isinstance(x, torch.Tensor) for x in results)):
                continue
            copy = copied if overload._schema.is_mutable else lambda value: value
            try:
                empty = {out: result.clone() for out, result in zip(outs, results, strict=False)}
                overload(*copy(args), **kwargs, **copy(empty))
            except (RuntimeError, TypeError, ValueError, IndexError, AssertionError):
                continue
            outcome = self.call(overload, copy(args), kwargs | empty, flops)
        return outcome

    def watch(self, function, /, *args, flops=None, **kwargs):
        """Checks every operator that the function calls."""
        with torch.inference_mode(), Watching() as watching:
            function(*args, **kwargs)
        for call in watching.calls:
            self.call(*copied(call), flops)

    def compare(self, name, overload, given, outcome, flops=0):
        """Checks a rule against a result that was got by other means."""
        rule = find_rule(name, None if overload is None else schema_of(name, overload))
        self.check(rule, self.variants(given), abstract([outcome]), flops)

    def variants(self, given):
        chances = [0.1 + 0.1 * (at % 3) for at in range(HIDDEN_VARIANTS)]
        return [abstract(given), *[[hide(item, chance, self.rng) for item in abstract(given)] for chance in chances]]

    def check(self, rule, variants, real, flops):
        name = plain_name(rule.schema.name)
        self.calls[name] += 1
        self.functions.add((name, rule.entry.function))
        for at, arguments in enumerate(variants):
            text = repr(arguments)
            try:
                results, said_flops = rule(arguments)
            except (RejectedError, TypeError, AttributeError) as error:
                self.fault(rule, f"{text} raised {error!r}")
                continue
            if contradicts(results, real):
                self.fault(rule, f"{text} gave {results}, not {real}")
            elif None not in (flops, said_flops) and said_flops != flops:
                self.fault(rule, f"{text} cost {said_flops}, not {flops}")
            elif at == 0 and said_flops is not None and is_complete(results[:1]):
                self.complete.add(name)

    def fault(self, rule, text):
        self.faults.setdefault(f"{rule.schema.name}.{rule.schema.overload}", []).append(text)


class Watching(TorchDispatchMode):
    """Under `torch.inference_mode`, sees each operator before PyTorch decomposes it."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        call = (overload, args, kwargs or {})
        if overload._schema.is_mutable:
            call = copied(call)
        outcome = overload(*args, **(kwargs or {}))
        self.calls.append(call)
        return outcome
