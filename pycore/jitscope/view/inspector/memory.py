"""What the Overview says of live activations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.analysis.memory import LEFT_OUT

if TYPE_CHECKING:
    from jitscope.analysis.memory import Memory
    from jitscope.view.protocol.memory import MemoryUse


def describe_memory(memory: Memory) -> MemoryUse:
    use: MemoryUse = {
        "peak": memory.peak,
        "peakModule": memory.peak_module,
        "inputBytes": memory.input_bytes,
        "gaps": memory.gaps,
        "leftOut": LEFT_OUT,
    }
    if (largest := memory.largest) is not None:
        module = largest.node.module if largest.node else ""
        use["largest"] = {
            "bytes": largest.nbytes,
            "tensor": str(largest.tensor),
            "maker": largest.maker,
            "module": module,
        }
    return use
