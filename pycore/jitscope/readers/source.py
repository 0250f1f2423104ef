"""Python source, read as `torch.jit.script` would read it."""

from __future__ import annotations

from jitscope.diagnostics import CompileError, Error, Source
from jitscope.frontend.python.module import PythonUnit
from jitscope.ir.function import Function
from jitscope.model.model import Model

MAX_SOURCE_LENGTH = 8 << 20


class SourceModel(Model):
    def __init__(self, source: Source) -> None:
        super().__init__("TorchScript source")
        unit = PythonUnit(source)
        self.warnings = unit.warnings
        self.functions = self._functions = unit.functions
        refused = [function for function in unit.functions.values() if function.refusal]
        if refused and len(refused) == len(unit.functions):
            raise CompileError(refused[0].refusal, refused[0].span)
        for function in refused:
            unit.warn(f"{function.qualified_name}: {function.refusal}")

    @property
    def entry(self) -> Function | None:
        """`forward` if there is one, or else the last function: helpers come before what uses them."""
        usable = [function for function in self._functions.values() if not function.refusal]
        free = [function for function in usable if "." not in function.qualified_name]
        return self._functions.get("forward") or next(reversed(free or usable), None)

    def _main(self) -> Function:
        if self.entry is None:
            raise Error("the source defines no function")
        return self.entry


def compile_source(text: str, name: str = "<source>") -> Model:
    if len(text) > MAX_SOURCE_LENGTH:
        raise Error(f"the source is longer than the limit of {MAX_SOURCE_LENGTH:,} characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return SourceModel(Source(name, text))
