"""Writes the table of where PyTorch's Python API offers each `aten` operator. It needs PyTorch.

A line is an operator's name, the namespaces that bind it with its schema's own arguments (`Tensor` for a method), and
after a tab the overloads that have no binding. A function that PyTorch wraps in Python is not listed.
"""

from pathlib import Path

import torch
from jitscope.operators import table

TABLE = Path(__file__).resolve().parents[1] / "pycore/jitscope/decompiler/operators/spellings.txt"


def namespaces(name: str) -> list[str]:
    found = []
    builtin = getattr(torch._C._VariableFunctions, name, None)
    method = getattr(torch._C.TensorBase, name, None)
    functional = getattr(torch.nn.functional, name, None)
    if callable(method) and getattr(torch.Tensor, name) is method:
        found.append("Tensor")
    if builtin is not None and vars(torch).get(name) is builtin:
        found.append("torch")
    if functional is not None and functional in (builtin, getattr(torch._C._nn, name, None)):
        found.append("F")
    family, _, rest = name.partition("_")
    if family in ("linalg", "fft", "special"):
        bound = getattr(getattr(torch._C, f"_{family}"), name, None)
        if bound is not None and getattr(getattr(torch, family), rest, None) is bound:
            found.append(f"torch.{family}")
    return found


def is_bound(name: str, overload: str) -> bool:
    if not torch._C._dispatch_has_kernel(f"aten::{name}.{overload}".rstrip(".")):
        return False
    return torch.Tag.generated not in getattr(getattr(torch.ops.aten, name), overload or "default").tags


def main() -> None:
    lines = []
    for name in sorted(table.names_in("aten")):
        if not name.startswith("_") and (found := namespaces(name)):
            overloads = [schema.overload for schema in table.overloads(f"aten::{name}")]
            unbound = [overload or "default" for overload in overloads if not is_bound(name, overload)]
            lines.append(f"{name} {' '.join(found)}\t{' '.join(unbound)}".rstrip())
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
