"""What a graph may already carry when it comes in, as an exported program's does: calls, and shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Size
from jitscope.ir.graph import Call, Value
from jitscope.partial_eval.domain.values import Container, Dynamic, TensorValue
from jitscope.partial_eval.residual import ModuleCall
from jitscope.sizes import Formula, Integer, UnknownValueError, substitute, symbols_in

if TYPE_CHECKING:
    from jitscope.partial_eval.evaluator import Env, Evaluator


class InlinedCalls:
    def __init__(self, ev: Evaluator) -> None:
        self._ev = ev
        self.current: Call | None = None
        """The call of the incoming graph whose nodes are being evaluated."""
        self.recorded_sizes: dict[str, Integer] | None = None
        """The value of each symbol of the recorded shapes. None unless the inputs are such that those shapes hold."""

    def move_to(self, target: Call | None, env: Env) -> Call | None:
        """Ends the calls that `target` does not lie in, and starts those that it does."""
        wanted = target.chain() if target is not None else []
        while self.current is not None and self.current not in wanted:
            self._finish(self.current, env)
        for call in wanted[0 if self.current is None else wanted.index(self.current) + 1 :]:
            self._start(call, env)
        return target

    def unwind_to(self, target: Call | None) -> None:
        residual = self._ev.residual
        while self.current is not target and self.current is not None:
            self.current, residual.call = self.current.caller, residual.call.caller or residual.call

    def apply_shapes(self, declared: Sequence[Value], env: Env) -> None:
        """Fills in what no rule could tell."""
        for output in declared:
            value, recorded = env[output], output.known
            if type(value) is Dynamic and value.formula is UNKNOWN and isinstance(recorded, Formula):
                size = self._size(recorded)
                value.formula = value.source.known = size if isinstance(size, Formula) else UNKNOWN
            elif type(value) is TensorValue and isinstance(recorded, AbstractTensor):
                info, source, _ = value.state
                if not isinstance(source, Value) or source.saved is not None or recorded.shape is None:
                    continue
                found = (
                    info.shape
                    if info.shape and len(info.shape) == len(recorded.shape)
                    else (None,) * len(recorded.shape)
                )
                shape = tuple(
                    [
                        self._size(other) if size is None else size
                        for size, other in zip(found, recorded.shape, strict=True)
                    ]
                )
                if (info.dtype, info.shape) != (recorded.dtype, shape):
                    source.known = corrected = AbstractTensor(recorded.dtype, shape)
                    corrected.share_memory(info)
                    value.state = value.state._replace(info=corrected)

    def _size(self, recorded: Size) -> Size:
        sizes = self.recorded_sizes or {}
        if any([not each.depends_on_data and each.name not in sizes for each in symbols_in(recorded)]):
            return None
        try:
            return None if recorded is None else self._ev.sizes.simplify(substitute(recorded, sizes))
        except UnknownValueError:
            return None

    def _start(self, recorded: Call, env: Env) -> None:
        ev = self._ev
        call = Call(recorded.function, recorded.site, ev.residual.call, recorded.kind, recorded.path)
        call.inputs = formals(ev, recorded.inputs, [env[value] for value in recorded.inputs])
        self.current, ev.residual.call = recorded, call

    def _finish(self, recorded: Call, env: Env) -> None:
        ev = self._ev
        call = ev.residual.call
        results: list[AbstractTensor] = []
        for output in recorded.outputs:
            if type(env[output]) in (TensorValue, Container):
                ev.know.tensors_in(env[output], results)
        call.results = results
        if call.kind == "module":
            ev.residual.log.calls.append(ModuleCall(call.path, "forward", results, True))
        self.unwind_to(recorded.caller)


def formals(ev: Evaluator, declared: Sequence[Value], args: Sequence[object]) -> list[Value]:
    """The parameters of a call, each with what is known of its argument. They are in no block."""
    values = [Value(parameter.type, None, parameter.name) for parameter in declared]
    for value, known in zip(values, ev.know.all_known(args).value, strict=False):
        value.known = known
    return values
