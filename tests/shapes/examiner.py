"""Runs real operators that have a rule, and notes each call with PyTorch's answer."""

from collections import Counter
from pathlib import Path

import torch
from jitscope.ir.abstract import MAX_VALUES
from jitscope.ir.values import Instance
from jitscope.operators.rules import dtypes, find_rule
from jitscope.operators.rules.call import plain_name
from recorded_calls import Call
from rule_schemas import schema_of
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from torch.utils.flop_counter import FlopCounterMode

REFUSALS = (RuntimeError, TypeError, ValueError, IndexError, AssertionError)
UNFUSED = {
    "aten::_addmm_activation": lambda bias, a, b, **_: torch.addmm(bias, a, b),
    "aten::_scaled_dot_product_flash_attention_for_cpu": lambda q, k, v, *_, **__: (
        torch.nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
    ),
}


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


def encode(value):
    """The JSON that `recorded_calls.decode` reads."""
    if isinstance(value, torch.Tensor):
        if value.is_nested:
            return {"tensor": [dtype_name(value.dtype), None, None]}
        has_values = value.numel() <= MAX_VALUES and not (value.is_complex() or value.is_quantized or value.is_meta)
        values = value.reshape(-1).tolist() if has_values else None
        return {"tensor": [dtype_name(value.dtype), list(value.shape), values]}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, torch.dtype):
        return dtypes.NAMES.index(dtype_name(value))
    if isinstance(value, torch.device):
        return {"device": str(value)}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, torch.ScriptObject | Instance):
        return encode_state(value)
    if isinstance(value, str) and Path(value).is_absolute():
        return Path(value).name
    return value if value is None or isinstance(value, int | float | str) else {}


def encode_state(value):
    if isinstance(value, torch.ScriptObject):
        return {"object": value._type().qualified_name(), "state": encode_state(value._get_method("__getstate__")())}
    if isinstance(value, Instance):
        return {"object": value.type.name, "state": encode_state(value.state)}
    if isinstance(value, tuple):
        return {"tuple": encode_state(list(value))}
    return [encode_state(item) for item in value] if isinstance(value, list) else encode(value)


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


def positional(overload, args, kwargs):
    return [*args, *[kwargs.get(a.name, a.default_value) for a in overload._schema.arguments[len(args) :]]]


class Examiner:
    def __init__(self):
        self.calls = []
        self.counts = Counter()
        self.seen = {}
        """The calls of each rule function, as `attempt` takes them, to be tried on the operators that share it."""
        self.originals = {}
        """The overload and the real arguments of each call, by its position in `calls`."""

    def call(self, overload, args, kwargs, flops=None):
        """Runs the operator and notes its answer. `flops` stands in for the counter where that is blind."""
        real_schema = overload._schema
        rule = rule_of(overload)
        given = positional(overload, args, kwargs)
        flat = [x for item in given for x in (item if isinstance(item, list | tuple) else [item])]
        if rule is None or any(isinstance(x, torch.Tensor) and x.layout != torch.strided for x in flat):
            return None
        schema, arguments = rule.schema, encode(given)
        original = (overload, *(copied((args, kwargs)) if real_schema.is_mutable else (args, kwargs)), flops)
        outcome = overload(*args, **kwargs)
        if isinstance(outcome, torch.Tensor) and outcome.layout != torch.strided:
            return outcome
        results = encode(outcome if len(schema.returns) > 1 else [outcome][: len(schema.returns)])
        if not schema.is_mutating:
            self.seen.setdefault(rule.entry.function, []).append((real_schema.name, args, {**kwargs, "flops": flops}))
        if not rule.entry.has_cost:
            flops = 0
        elif flops is None and not schema.is_mutating:
            flops = counted_flops(UNFUSED.get(real_schema.name, overload), *args, **kwargs)
        self.originals[len(self.calls)] = original
        self.note(Call(real_schema.name, real_schema.overload_name, arguments, results, flops))
        return outcome

    def attempt(self, name, *args, flops=None, **kwargs):
        """Calls every overload of the operator that accepts the arguments, and then its `out=` form."""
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
            except REFUSALS:
                continue
            outcome = self.call(overload, copy(args), kwargs | empty, flops)
        return outcome

    def watch(self, function, /, *args, flops=None, **kwargs):
        """Notes every operator that the function calls."""
        with torch.inference_mode(), Watching() as watching:
            function(*args, **kwargs)
        for call in watching.calls:
            self.call(*copied(call), flops)

    def compare(self, name, overload, given, outcome, flops=0):
        """Notes a result that was got by other means."""
        self.note(Call(name, overload, encode(given), encode([outcome]), flops))

    def note(self, call):
        self.calls.append(call)
        self.counts[plain_name(call.name)] += 1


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
