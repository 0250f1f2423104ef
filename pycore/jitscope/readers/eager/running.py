"""The border of the interpreter: only `jitscope.Error` crosses it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from jitscope.diagnostics import CompileError, Error
from jitscope.faults import own_fault
from jitscope.nesting import deep_recursion
from jitscope.readers.eager.python.machine import LimitError, Machine, Raised


@contextmanager
def interpreting(vm: Machine) -> Iterator[None]:
    vm.steps = 0
    try:
        with deep_recursion():
            yield
    except Raised as raised:
        raise raised.as_error() from None
    except RecursionError:
        raise LimitError("calls and expressions are nested too deeply together", vm.span()) from None
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise CompileError(own_fault(error, "This could not be read"), vm.span()) from None
