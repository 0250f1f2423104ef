"""The name under which `readers/torchscript/state.py` imports `PickledObject`."""

from jitscope.formats.pickle.objects import PickledObject

Record = PickledObject
