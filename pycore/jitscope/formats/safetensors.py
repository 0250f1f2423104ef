"""safetensors: the length of a JSON header, the header, then each tensor's bytes."""

from __future__ import annotations

from jitscope import dtypes, limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, Part
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.guard import expect, reading
from jitscope.formats.tensors.tensor import Storage, Tensor

_WHAT = "the safetensors header"


def read_safetensors(file: Blob, warnings: list[str]) -> dict[str, object]:
    """The tensors by name, and any `__metadata__`."""
    start = 8 + int.from_bytes(file.read(0, 8), "little")
    header = parse_json(Part(file, 8, start - 8).whole(_WHAT, limits.RECORD_BYTES), _WHAT)
    values: dict[str, object] = {}
    with reading(_WHAT):
        for name, facts in header.items():
            if name == "__metadata__":
                values[name] = facts
                continue
            begin, end = [expect(offset, int) for offset in facts["data_offsets"]]
            if not 0 <= begin <= end:
                raise Error(f"{_WHAT} is damaged: {name[:200]} ends before it begins")
            data, shape = Part(file, start + begin, end - begin), list(expect(facts["shape"], list))
            dtype = dtypes.BY_SAFETENSORS.get(facts["dtype"])
            if dtype is None:
                warnings.append(f"{name} has the unknown dtype {facts['dtype']:.20}, and is shown as its bytes")
                dtype, shape = dtypes.BY_NAME["uint8"], [data.size]
            elif facts["dtype"] == "F4":
                shape[-1] //= 2  # PyTorch counts pairs.
            values[name] = Tensor(Storage(name[:200], data, dtype), shape)
    return values
