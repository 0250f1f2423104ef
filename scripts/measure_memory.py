"""Holds jitscope's peak of live activations against a real run.

Needs PyTorch, which runs the file: name only one that you trust.

python scripts/measure_memory.py FILE 'float32[1,3,224,224]' ...
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator

import jitscope
import torch
from jitscope.analysis.memory import Memory
from jitscope.partial_eval.evaluate import evaluate
from torch._C._profiler import _ProfilerEvent
from torch.profiler import profile


def measured_peak(model: Callable[..., object], inputs: list[torch.Tensor]) -> int:
    """The inputs, what the allocator holds as an operator starts, and what that operator allocates and does not free.

    What it frees again is its scratch memory.
    """
    with torch.no_grad(), torch.jit.optimized_execution(False), profile(profile_memory=True) as profiler:
        model(*inputs)
    held: dict[int, int] = {}
    peak = 0
    for step in _steps(profiler.profiler.kineto_results.experimental_event_tree()):
        before, made = sum(held.values()), {}
        for event in _allocations(step):
            address, nbytes = event.extra_fields.ptr, event.extra_fields.alloc_size
            if nbytes > 0:
                made[address] = nbytes
            elif made.pop(address, None) is None:
                held.pop(address, None)
        held |= made
        peak = max(peak, before + sum(made.values()))
    return peak + sum([tensor.nbytes for tensor in inputs])


def _steps(events: list[_ProfilerEvent]) -> Iterator[_ProfilerEvent]:
    """The outermost operators, and the frees between them."""
    for event in events:
        yield from [event] if "::" in event.name or not event.children else _steps(event.children)


def _allocations(event: _ProfilerEvent) -> Iterator[_ProfilerEvent]:
    if event.name == "[memory]":
        yield event
    for child in event.children:
        yield from _allocations(child)


def compare(path: str, texts: list[str]) -> tuple[int, int]:
    """jitscope's peak, and the measured one. The inputs are all ones."""
    evaluation = evaluate(jitscope.load(path), None, texts)
    given = [value.tensor for value in evaluation.parameters if value.tensor is not None]
    inputs = [torch.ones(tensor.shape, dtype=getattr(torch, str(tensor.dtype))) for tensor in given]
    return Memory(evaluation).peak, measured_peak(torch.jit.load(path), inputs)


if __name__ == "__main__":
    ours, measured = compare(sys.argv[1], sys.argv[2:])
    print(f"jitscope {ours:,}, measured {measured:,}: {ours / measured - 1:+.1%}")
