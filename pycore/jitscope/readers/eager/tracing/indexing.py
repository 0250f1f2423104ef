"""The sizes, rows and subscripts of tensors."""

from __future__ import annotations

from collections.abc import Iterator

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.readers.eager.python import calls, containers
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import Counted, Term, Traced, is_tensor, plain
from jitscope.readers.eager.tracing import numbers, operators
from jitscope.readers.eager.tracing.trace import lift, tracing


def size(vm: Machine, tensor: Traced, dim: Term = None) -> Term:
    shape = tensor.info.shape
    if dim is None:
        if shape is None:
            return operators.apply(vm, "aten::size", [tensor])
        return tuple([size(vm, tensor, axis) for axis in range(len(shape))])
    if shape and type(dim) is int and -len(shape) <= dim < len(shape) and type(shape[dim]) is int:
        return shape[dim]
    return operators.apply(vm, "aten::size", [tensor, dim])


def rows(vm: Machine, tensor: Traced) -> Iterator[Term] | Counted:
    count = size(vm, tensor, 0)
    if type(count) is Traced:
        return Counted(count, lambda index: get_item(vm, tensor, index))
    return iter([get_item(vm, tensor, index) for index in range(count)])


def unbind(vm: Machine, tensor: Traced, count: int) -> list[Term]:
    return containers.unpack(vm, operators.apply(vm, "aten::unbind", [tensor]), count, None)


def _narrow(vm: Machine, tensor: Traced, index: Term) -> tuple[Traced, list[Term]]:
    """Applies the ints, slices and Nones. Also gives the tensor indices, with one entry for each leading axis."""
    is_sequence = type(index) is list and any([type(part) is slice for part in index])
    parts = containers.items(vm, index) if type(plain(index)) is tuple or is_sequence else [index]
    parts = [_as_index(vm, part) for part in parts]
    gaps = [position for position, part in enumerate(parts) if part is ...]
    if len(gaps) > 1:
        raise vm.error("IndexError", "an index can hold only one '...'")
    dim = 0
    gathered: dict[int, Traced] = {}
    for position, part in enumerate(parts):
        after = sum([_axes_taken(later) for later in parts[position + 1 :]]) if gaps and position >= gaps[0] else None
        if after is not None:
            dim = -after - (1 if part is None else _axes_taken(part))
            if is_tensor(part):
                if tensor.info.rank is None:
                    raise vm.unsupported("indexing by a tensor after '...' needs the number of dimensions")
                dim += tensor.info.rank
        if part is None:
            tensor, dim = operators.apply(vm, "aten::unsqueeze", [tensor, dim]), dim + 1
        elif type(part) is slice:
            bounds = [numbers.known(vm, bound) for bound in (part.start, part.stop, part.step)]
            step = 1 if bounds[2] is None else bounds[2]
            tensor = operators.apply(vm, "aten::slice", [tensor, dim, *bounds[:2], step])
            dim += 1
        elif is_tensor(part):
            gathered[dim], dim = part, dim + _axes_taken(part)
        elif part is not ...:
            tensor = operators.apply(vm, "aten::select", [tensor, dim, part])
    indices, axis = [], 0
    while axis <= max(gathered, default=-1):
        indices.append(gathered.get(axis))
        axis += _axes_taken(gathered[axis]) if axis in gathered else 1
    return tensor, indices


def _as_index(vm: Machine, part: Term) -> Term:
    if type(part) in (list, tuple, range, Counted):
        return calls.call(vm, vm.library("torch", "tensor"), [containers.spread(vm, part)])
    return part


def _axes_taken(part: Term) -> int:
    if is_tensor(part) and part.info.dtype == "bool":
        return int(part.info.rank or 1)
    return int(part is not None and part is not ...)


def get_item(vm: Machine, tensor: Traced, index: Term) -> Term:
    if tensor.type.kind == "Dict" and tensor.type.args[0] is t.STR and type(index) is str:
        trace, type_ = tracing(vm), tensor.type.args[1]
        item = trace.operator("aten::__getitem__", "Dict_str", [trace.lower(tensor), trace.constant(index)], type_)
        return lift(vm, item, type_)
    if tensor.type.kind in ("Dict", "Optional", "Tuple") and tensor.type is not t.OPTIONAL_TENSOR:
        raise vm.unsupported("the items of this input are not known")
    if tensor.type not in (t.TENSOR, t.OPTIONAL_TENSOR):
        raise vm.error("TypeError", f"'{tensor.type.annotation}' object is not subscriptable")
    view, indices = _narrow(vm, tensor, index)
    if indices:
        values, picks = numbers.elements(view), numbers.elements(indices[-1])
        result = operators.apply(vm, "aten::index", [view, indices])
        if vm.trace is None and values and picks and view.info.rank == indices[0].info.rank == 1:
            is_mask = indices[0].info.dtype == "bool"
            places = [place for place, is_kept in enumerate(picks) if is_kept] if is_mask else picks
            result.numbers = [containers.get_item(vm, values, place) for place in places]
            result.info = AbstractTensor(view.info.dtype, (len(places),))
        return result
    if tensor.numbers is not None and view is not tensor and type(index) in (int, slice) and vm.trace is None:
        picked = containers.get_item(vm, tensor.numbers, index)
        view.numbers = picked if type(index) is slice else [picked]
    return view


def set_item(vm: Machine, tensor: Traced, index: Term, value: Term) -> None:
    view, indices = _narrow(vm, tensor, index)
    tensor.numbers = None
    if type(value) in (list, tuple) or (indices and not is_tensor(value)):
        dtype = operators.element_type(view.info.dtype) if view.info.dtype else None
        value = calls.call(vm, vm.library("torch", "tensor"), [value], {"dtype": dtype})
    if indices:
        operators.apply(vm, "aten::index_put_", [view, indices, value])
    else:
        operators.apply(vm, "aten::copy_" if is_tensor(value) else "aten::fill_", [view, value])
