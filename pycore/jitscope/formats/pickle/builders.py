"""Our own stand-ins for the calls that PyTorch's pickles make. Any other call becomes a `PickledObject`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from jitscope import dtypes
from jitscope.dtypes import DType
from jitscope.formats.guard import MalformedError, expect
from jitscope.formats.pickle.objects import Global, PickledObject
from jitscope.formats.tensors.tensor import Quantization, SparseTensor, Storage, Tensor, span_of
from jitscope.ir.values import Device

if TYPE_CHECKING:
    from jitscope.formats.pickle.unpickle import Unpickler

Builder = Callable[["Unpickler", tuple[Any, ...]], object]
"""Returns NotImplemented for arguments that it does not know."""

_LAYOUTS = ["strided", "sparse_coo", "sparse_csr", "_mkldnn", "sparse_csc", "sparse_bsr", "sparse_bsc"]


def dtype_of(value: object, room: tuple[int, int] | None = None) -> DType:
    """The type that `torch.float32` or `torch.FloatStorage` stands for.

    An unknown type is taken only with `room`: a number of bytes, and the number of its elements that they hold.
    """
    name = expect(value, Global).name.rpartition(".")[2]
    found = dtypes.BY_STORAGE.get(name) or dtypes.BY_NAME.get("uint8" if name == "UntypedStorage" else name)
    if found is None and room is not None:
        return dtypes.unknown(name.removesuffix("Storage"), *room)
    if found is None:
        raise MalformedError(f"{name} is not a dtype that jitscope knows")
    return found


def _view(reader: Unpickler, args: tuple[Any, ...], dtype: DType | None = None) -> Tensor:
    storage, offset, shape, strides = args[:4]
    return Tensor(expect(storage, Storage), shape, strides, offset, dtype)


def _flagged(tensor: Tensor, requires_grad: object, flags: tuple[Any, ...]) -> Tensor:
    tensor.requires_grad = requires_grad is True
    if flags and flags[0]:
        tensor.is_conjugate, tensor.is_negative = bool(flags[0].get("conj")), bool(flags[0].get("neg"))
    return tensor


def _tensor_v2(reader: Unpickler, args: tuple[Any, ...]) -> object:
    if isinstance(args[0], PickledObject):
        return NotImplemented
    return _flagged(_view(reader, args), args[4], args[6:])


def _tensor_v3(reader: Unpickler, args: tuple[Any, ...]) -> object:
    """The storage is plain bytes, and the dtype comes with the view."""
    as_bytes = _view(reader, args)
    data = as_bytes.storage.data
    room = (data.size if data else 0, as_bytes.offset + span_of(as_bytes.shape, as_bytes.strides))
    return _flagged(_view(reader, args, dtype_of(args[6], room)), args[4], args[7:])


def _quantized(reader: Unpickler, args: tuple[Any, ...]) -> object:
    tensor = _view(reader, args)
    scale, zero_point, *axis = args[4][1:4] if isinstance(args[4], tuple) else args[4:6]
    for factor in (scale, zero_point):
        is_plain = isinstance(factor, Tensor) and factor.quantization is None and factor.layout == "strided"
        is_list = isinstance(factor, list) and all([isinstance(item, int | float) for item in reader.spend(factor)])
        if not (is_plain or is_list or isinstance(factor, int | float)):
            raise MalformedError("a quantized tensor has no scale or zero point")
    # Copied, because `dismantle` does not look inside tensors and would empty these lists as unreachable.
    scale, zero_point = [factor[:] if isinstance(factor, list) else factor for factor in (scale, zero_point)]
    tensor.quantization = Quantization(scale, zero_point, expect(axis[0], int) if axis else None)
    return tensor


def _sparse(reader: Unpickler, args: tuple[Any, ...]) -> object:
    if isinstance(args[0], int):  # TorchScript: layout, size, requires_grad, the parts, hooks.
        layout, shape = _LAYOUTS[args[0]], args[1]
        parts = [part for part in args[3:7] if isinstance(part, Tensor)]
    else:
        layout = expect(args[0], Global).name.rpartition(".")[2]
        count = 2 if layout == "sparse_coo" else 3
        parts, shape = [expect(part, Tensor) for part in args[1][:count]], args[1][count]
    return SparseTensor(layout, shape, parts)


def _meta(reader: Unpickler, args: tuple[Any, ...]) -> object:
    return Tensor(Storage("a meta tensor", None, dtype_of(args[0], (0, 0)), "meta"), args[1], args[2])


def _parameter(reader: Unpickler, args: tuple[Any, ...]) -> object:
    if not args or not isinstance(args[0], Tensor):
        return NotImplemented
    args[0].is_parameter = True
    args[0].requires_grad = args[1:2] != (False,)
    return args[0]


def _subclass(reader: Unpickler, args: tuple[Any, ...]) -> object:
    """A tensor with a Python class or attributes of its own. A wrapper keeps its data in those attributes."""
    function, class_, inner = args[:3]
    name = expect(function, Global).name
    if name.startswith("torch._tensor."):
        return NotImplemented
    built = reader.call(function, inner)
    return built if isinstance(built, Tensor) else PickledObject(expect(class_, Global).name, (), args[3])


def _first(reader: Unpickler, args: tuple[Any, ...]) -> object:
    return args[0]


def _dict(reader: Unpickler, args: tuple[Any, ...]) -> object:
    made: dict[object, object] = reader.keep({})
    if args:
        pairs = reader.spend(list(args[0].items()) if isinstance(args[0], dict) else expect(args[0], list))
        reader.set_items(made, [part for key, value in pairs for part in (key, value)])
    return made


def _items(reader: Unpickler, value: object) -> Sequence[object]:
    if not isinstance(value, list | tuple):
        raise MalformedError(f"found {type(value).__name__} where a list belongs")
    return reader.spend(value)


def _set(reader: Unpickler, args: tuple[Any, ...]) -> object:
    return reader.keep(set(reader.checked_keys(_items(reader, args[0])) if args else ()))


def _device(reader: Unpickler, args: tuple[Any, ...]) -> object:
    return Device(expect(args[0], str)[:100] + (f":{expect(args[1], int)}" if len(args) > 1 else ""))


def _complex(reader: Unpickler, args: tuple[Any, ...]) -> object:
    return complex(*args) if all([isinstance(arg, int | float) for arg in args[:3]]) else NotImplemented


def _latin1(reader: Unpickler, args: tuple[Any, ...]) -> object:
    """Protocols 0 to 2 have no bytes, and write them as text to encode."""
    if len(args) != 2 or not isinstance(args[0], str) or args[1] != "latin1":
        return NotImplemented
    return reader.spend(args[0]).encode("latin-1")


def _bytes(reader: Unpickler, args: tuple[Any, ...]) -> object:
    if not args:
        return b""
    return args[0] if isinstance(args[0], bytes) else _latin1(reader, args)


def _reconstruct(reader: Unpickler, args: tuple[Any, ...]) -> object:
    """How protocols 0 and 1 make an instance of a class."""
    class_, _, value = args
    reader.note_call(expect(class_, Global))
    return PickledObject(class_.name, () if value is None else (value,))


BUILDERS: dict[str, Builder] = {
    "torch._utils._rebuild_tensor": _view,
    "torch._utils._rebuild_tensor_v2": _tensor_v2,
    "torch._utils._rebuild_tensor_v3": _tensor_v3,
    "torch._utils._rebuild_qtensor": _quantized,
    "torch._utils._rebuild_sparse_tensor": _sparse,
    "torch._utils._rebuild_sparse_csr_tensor": _sparse,
    "torch._utils._rebuild_meta_tensor_no_storage": _meta,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._utils._rebuild_device_tensor_from_cpu_tensor": _first,
    "torch._utils._rebuild_device_tensor_from_numpy": _first,
    "torch.nn.parameter.Parameter": _parameter,
    "torch._tensor._rebuild_from_type": _subclass,
    "torch._tensor._rebuild_from_type_v2": _subclass,
    "torch.serialization._get_layout": lambda reader, args: Global(expect(args[0], str)[:100]),
    "torch.Size": lambda reader, args: reader.keep(tuple(_items(reader, args[0]))),
    "torch.device": _device,
    "torch.jit._pickle.build_intlist": _first,
    "torch.jit._pickle.build_doublelist": _first,
    "torch.jit._pickle.build_boollist": _first,
    "torch.jit._pickle.build_tensorlist": _first,
    "torch.jit._pickle.restore_type_tag": _first,
    "torch.jit._pickle.build_tensor_from_id": lambda reader, args: reader.tensor_table[args[0]],
    "collections.OrderedDict": _dict,
    "builtins.set": _set,
    "builtins.complex": _complex,
    "builtins.bytes": _bytes,
    "builtins.bytearray": _bytes,
    "_codecs.encode": _latin1,
    "copyreg._reconstructor": _reconstruct,
}
