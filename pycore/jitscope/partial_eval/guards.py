"""The checks that an exported program makes of its inputs before it runs, as PyTorch makes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.describe import describe
from jitscope.partial_eval.domain.values import CONSTANT_TYPES
from jitscope.partial_eval.evaluator import RaisedError
from jitscope.sizes import Formula, Integer, Truth, UnknownValueError, at_least, equal, names_in, substitute, symbols_in
from jitscope.sizes.factoring import affine_parts

if TYPE_CHECKING:
    from jitscope.ir.abstract import Size
    from jitscope.ir.graph import Value
    from jitscope.partial_eval.evaluation import Evaluation
    from jitscope.partial_eval.evaluator import Evaluator


class _Checker:
    def __init__(self, ev: Evaluator, declared: Sequence[Value]) -> None:
        self._ev = ev
        self._declared = declared
        self.sizes: dict[str, Integer] = {}
        """What each of the file's symbols is in this call."""
        self.is_as_recorded = True

    def argument(self, declared: Value, given: Value) -> list[tuple[Formula, Size, Value]]:
        """Gives the symbolic sizes, which are checked once all are known."""
        recorded, known = declared.known, given.known
        if known is UNKNOWN or recorded is UNKNOWN:
            self.is_as_recorded = self.is_as_recorded and not isinstance(recorded, AbstractTensor)
            return []
        if type(recorded) in CONSTANT_TYPES:
            self.require(isinstance(known, Formula) or recorded == known, given, f"expects {describe(recorded)}")
            return []
        pairs: list[tuple[object, object]] = [(recorded, known)]
        if isinstance(recorded, AbstractTensor) and isinstance(known, AbstractTensor):
            self.is_as_recorded = self.is_as_recorded and known.dtype == recorded.dtype
            if known.shape is None or recorded.shape is None:
                return []
            self.require(len(known.shape) == len(recorded.shape), given, f"expects {len(recorded.shape)} dimensions")
            pairs = list(zip(recorded.shape, known.shape, strict=True))
        symbolic: list[tuple[Formula, Size, Value]] = []
        for wanted, size in pairs:
            if isinstance(size, int | Formula) and isinstance(wanted, int):
                self.require(equal(size, wanted), given, "was exported with this size fixed")
            elif isinstance(size, int | Formula) and isinstance(wanted, Formula):
                symbolic.append((wanted, size, given))
        return symbolic

    def size(self, wanted: Formula, size: Size, given: Value) -> None:
        assert size is not None
        scale, subject, offset = affine_parts(wanted)
        if subject.name is not None and subject.name not in self.sizes:
            self.require(equal((size - offset) % abs(scale), 0), given, f"expects a size of the form {wanted}")
            value, (only,) = (size - offset) // scale, symbols_in(subject)
            self.sizes[only.name] = value
            if only.lower is not None and only.lower > 1:
                self.require(at_least(value, only.lower), given, f"expects {only.name} >= {only.lower}")
            if only.upper is not None:
                self.require(at_least(only.upper, value), given, f"expects {only.name} <= {only.upper}")
        elif names_in(wanted) <= self.sizes.keys():
            self.require(
                equal(size, substitute(wanted, self.sizes)),
                given,
                f"expects the size {wanted} to agree with the others",
            )

    def require(self, holds: Truth, given: Value, reason: str) -> None:
        residual = self._ev.residual
        self._ev.sizes.place = None
        if self._ev.sizes.require(holds, f"the exported program {reason}"):
            return
        takes = ", ".join([f"{value.name}: {describe(value.known, value.type)}" for value in self._declared])
        sizes = [size for value in self._declared for size in (*(value.shape or ()), value.known)]
        symbols = sorted({each for size in sizes if isinstance(size, Formula) for each in symbols_in(size)})
        ranges = [f"{each.name} >= {each.lower}" for each in symbols if (each.lower or 1) > 1]
        ranges += [f"{each.name} <= {each.upper}" for each in symbols if each.upper is not None]
        takes += f", where {' and '.join(ranges)}" if ranges else ""
        message = (
            f"{given.name} is {describe(given.known, given.type)}, but the exported program {reason}. It takes {takes}"
        )
        node = residual.synthesize("prim::CheckInput", [given])
        node.role, node.attributes["raises"] = "operator", message
        raise RaisedError(message, node)


def check_inputs(ev: Evaluator, evaluation: Evaluation) -> None:
    """Inputs that pass make the recorded shapes hold, with the file's symbols replaced by their sizes."""
    function, parameters = evaluation.function, evaluation.parameters
    declared = function.graph.inputs[-len(parameters) :] if parameters else []
    checker = _Checker(ev, declared)
    symbolic = [each for pair in zip(declared, parameters, strict=True) for each in checker.argument(*pair)]
    try:
        for wanted, size, given in sorted(symbolic, key=lambda each: each[0].name is None):
            checker.size(wanted, size, given)
        for condition in function.input_conditions:
            if names_in(condition) <= checker.sizes.keys():
                checker.require(substitute(condition, checker.sizes), symbolic[0][2], f"expects {condition}")
    except UnknownValueError:
        return
    if checker.is_as_recorded:
        ev.inlined.recorded_sizes = checker.sizes
