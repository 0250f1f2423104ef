"""Holds a model that was read from source against the real one: its weights, its cost, and what its graph computes."""

import jitscope
import torch
from jitscope.ir.values import Device
from jitscope.ir.verifier import verify
from jitscope.model.inputs import bind_inputs
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

PLAIN = {
    "prim::ListConstruct": lambda *items: [list(items)],
    "prim::TupleConstruct": lambda *items: [items],
    "prim::DictConstruct": lambda *parts: [dict(zip(parts[::2], parts[1::2], strict=True))],
    "prim::ListUnpack": list,
    "prim::TupleUnpack": list,
    "prim::Uninitialized": lambda: [None],
    "prim::unchecked_cast": lambda value: [value],
    "aten::append": lambda items, item: [items.append(item) or items],
    "aten::__getitem__": lambda items, key: [items[key]],
    "aten::__is__": lambda a, b: [a is b],
}
ON_LISTS = {
    "aten::len": len,
    "aten::add": lambda a, b: a + b,
    "aten::slice": lambda items, *bounds: items[slice(*bounds)],
    "aten::tensor": lambda data, dtype, *_: torch.tensor(data),
}


def execute(block, env):
    for node in block.nodes:
        args = [env[value] for value in node.inputs]
        if node.kind == "prim::Constant":
            value = node.attributes.get("value")
            results = [torch.device(value) if isinstance(value, Device) else value]
        elif node.kind == "prim::GetAttr":
            results = [getattr(args[0], node.attributes["name"])]
        elif node.kind == "prim::If":
            results = execute(node.blocks[0 if args[0] else 1], env)
        elif node.kind == "prim::Loop":
            trips, goes_on, *results = args
            for index in range(trips):
                if not goes_on:
                    break
                env.update(zip(node.blocks[0].inputs, [index, *results], strict=True))
                goes_on, *results = execute(node.blocks[0], env)
        elif node.kind == "prim::RaiseException":
            raise RuntimeError(args[0])
        elif node.kind in ON_LISTS and isinstance(args[0], list):
            results = [ON_LISTS[node.kind](*args)]
        elif node.kind in PLAIN:
            results = PLAIN[node.kind](*args)
        else:
            namespace, name = node.kind.split("::")
            operator = getattr(getattr(getattr(torch.ops, namespace), name), node.schema.overload or "default")
            named = {a.name: arg for a, arg in zip(node.schema.arguments, args, strict=True) if a.is_keyword_only}
            result = operator(*args[: len(args) - len(named)], **named)
            results = [result] if len(node.outputs) == 1 else result or []
        env.update(zip(node.outputs, results, strict=True))
    return [env[value] for value in block.outputs]


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def spelled(value):
    if isinstance(value, torch.Tensor):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    return f"({', '.join(map(spelled, value))})" if isinstance(value, tuple) else repr(value)


def assert_same_weights(model, real):
    ours = [(name, tensor.dtype, tensor.shape) for name, tensor in model.state_dict().items()]
    assert ours == [(n, str(t.dtype).removeprefix("torch."), tuple(t.shape)) for n, t in real.state_dict().items()]


def assert_same_values(model, real, *inputs, described=None):
    function = model.entry.specialized(
        bind_inputs(model.entry, [*map(spelled, inputs)]) if described is None else described
    )
    graph = function.graph
    verify(graph)
    with torch.no_grad():
        torch.manual_seed(0)
        expected = real(*inputs)
        torch.manual_seed(0)
        (got,) = execute(graph, dict(zip(graph.inputs, [real, *inputs], strict=False)))
    torch.testing.assert_close(leaves(got), leaves(expected), atol=1e-4, rtol=1e-3, equal_nan=True)
    return expected


def assert_same_summary(model, real, *inputs):
    torch.backends.mha.set_fastpath_enabled(False)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        expected = real(*inputs)
    torch.backends.mha.set_fastpath_enabled(True)
    summary = jitscope.summarize(model, [*map(spelled, inputs)])
    assert summary.parameters == sum(parameter.numel() for parameter in real.parameters())
    assert summary.outputs == [list(leaf.shape) for leaf in leaves(expected) if isinstance(leaf, torch.Tensor)]
    assert (summary.flops, summary.flops_gaps) == (counter.get_total_flops(), [])
