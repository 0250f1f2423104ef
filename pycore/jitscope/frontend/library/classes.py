"""The classes and functions of PyTorch that user code calls as compiled Python. As there, they are not inlined."""

from __future__ import annotations

from typing import Final

_EXIT: Final = "def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:"
_STREAM: Final = "__torch__.torch.classes.cuda.Stream"


def _autocast(module: str, formals: str, device: str, dtype: str) -> str:
    """Its methods do nothing: PyTorch's executor acts on the object's attributes."""
    return f"""\
class autocast:
  device : str
  fast_dtype : int
  _enabled : bool
  def __init__(self, {formals}) -> None:
    self.device = {device}
    self.fast_dtype = {dtype}
    self._enabled = enabled
  def __enter__(self) -> __torch__.torch.{module}.autocast_mode.autocast:
    return self
  {_EXIT}
    pass
"""


LIBRARY: Final = {
    "torch.autograd.grad_mode": f"""\
class no_grad:
  prev : bool
  def __init__(self) -> None:
    self.prev = False
  def __enter__(self) -> None:
    self.prev = torch.is_grad_enabled()
    torch.set_grad_enabled(False)
  {_EXIT}
    torch.set_grad_enabled(self.prev)
""",
    "torch.autograd.profiler": f"""\
class record_function:
  name : str
  args : Optional[str]
  def __init__(self, name: str, args: Optional[str]=None) -> None:
    self.name = name
    self.args = args
  def __enter__(self) -> __torch__.torch.autograd.profiler.record_function:
    return self
  {_EXIT}
    pass
""",
    "torch.jit": f"""\
class strict_fusion:
  def __init__(self) -> None:
    pass
  def __enter__(self) -> None:
    pass
  {_EXIT}
    pass
""",
    "torch.jit._trace": "def is_tracing() -> bool:\n  return False\n",
    "torch.amp.autocast_mode": _autocast(
        "amp",
        "device_type: str, dtype: Optional[int]=None, enabled: bool=True, cache_enabled: Optional[bool]=None",
        "device_type",
        "torch.get_autocast_dtype(device_type) if dtype is None else dtype",
    ),
    **{
        f"torch.{device}.amp.autocast_mode": _autocast(
            f"{device}.amp", f"enabled: bool=True, dtype: int={dtype}, cache_enabled: bool=True", f'"{device}"', "dtype"
        )
        for device, dtype in (("cpu", 15), ("cuda", 5))
    },
    "torch.cuda": f"""\
class device:
  index : int
  def __init__(self, device: Any) -> None:
    self.index = -1
    if isinstance(device, int):
      self.index = device
    if isinstance(device, Device):
      self.index = ops.cuda.device_index(device)
  def __enter__(self) -> None:
    self.index = ops.cuda._exchange_device(self.index)
  {_EXIT}
    self.index = ops.cuda._maybe_exchange_device(self.index)
class StreamContext:
  other : Optional[{_STREAM}]
  def __init__(self, stream: Optional[{_STREAM}]) -> None:
    self.other = stream
  def swap(self) -> None:
    other = self.other
    if other is not None:
      self.other = ops.cuda.current_stream(other.device_index())
      ops.cuda.set_stream(other)
  def __enter__(self) -> None:
    self.swap()
  {_EXIT}
    self.swap()
def stream(stream: Optional[{_STREAM}]) -> __torch__.torch.cuda.StreamContext:
  return __torch__.torch.cuda.StreamContext(stream)
""",
}
"""Saved code, by the module that holds it."""

PUBLIC_NAMES: Final = {
    "torch.no_grad": "torch.autograd.grad_mode.no_grad",
    "torch.autograd.no_grad": "torch.autograd.grad_mode.no_grad",
    "torch.jit.is_tracing": "torch.jit._trace.is_tracing",
    "torch.profiler.record_function": "torch.autograd.profiler.record_function",
    "torch.autocast": "torch.amp.autocast_mode.autocast",
    **{f"torch.{part}.autocast": f"torch.{part}.autocast_mode.autocast" for part in ("amp", "cpu.amp", "cuda.amp")},
    **{f"torch.cuda.{name}": f"torch.classes.cuda.{name}" for name in ("Stream", "Event")},
    **{
        name: name
        for name in "torch.autograd.profiler.record_function torch.jit.strict_fusion torch.cuda.device "
        "torch.cuda.stream torch.cuda.StreamContext".split()
    },
}
"""From the name that people write to the one that PyTorch compiles it under."""
