"""One spelling for what scripting, tracing and exporting each write in their own way."""

from __future__ import annotations

from typing import Final

from jitscope.diff.steps import Items, Result, Step, Term, live, sources
from jitscope.ir.abstract import AbstractTensor

_BACKEND_FLAGS: Final = ("cudnn_enabled", "cudnn_enable", "benchmark", "deterministic", "allow_tf32")
_PLACEMENT: Final = ("device", "layout", "pin_memory", "non_blocking", "copy", "memory_format", "implicit")
_SYNONYMS: Final = {
    "__and__": "bitwise_and",
    "__or__": "bitwise_or",
    "__xor__": "bitwise_xor",
    "__iand__": "bitwise_and",
    "__ior__": "bitwise_or",
    "view": "reshape",
    "_unsafe_view": "reshape",
    "_to_copy": "to",
    "type_as": "to",
    "floor_divide": "floordiv",
    "split_with_sizes": "split",
}
_COPIES: Final = ("contiguous", "clone", "detach", "alias", "lift_fresh", "lift_fresh_copy")
_DROPOUTS: Final = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
_COMMUTATIVE: Final = ("add", "mul", "eq", "ne")
_FACTORIES: Final = ("zeros", "ones", "empty", "full", "arange", "rand", "randn", "eye", "linspace")
_SELECTORS: Final = ("prim::ListUnpack", "prim::TupleUnpack", "prim::TupleIndex", "__getitem__")
_INDEXING: Final = ("slice", "select", "unsqueeze")
_END: Final = (1 << 63) - 1


def respell(steps: list[Step], *, across_forms: bool) -> list[Step]:
    """Between two forms, what changes no result goes too: copies, working in place, the device."""
    replaced: dict[Result, Term] = {}
    kept = []
    for step in steps:
        if replaced:
            step.arguments = {name: _substitute(term, replaced) for name, term in step.arguments.items()}
        _name_convolution(step)
        for name in _BACKEND_FLAGS:
            step.arguments.pop(name, None)
        if across_forms:
            _loosen(step)
            if _forward(step, replaced):
                continue
        kept.append(step)
    for step in kept:
        # The results of a block are read after its step was passed.
        if replaced and step.node is not None and step.node.blocks:
            step.arguments = {name: _substitute(term, replaced) for name, term in step.arguments.items()}
    kept = live(kept)
    if not across_forms:
        return kept
    # A trace drops the parameters that it was not given.
    read = {result.step for step in kept for result in sources(step)}
    kept = [step for step in kept if step.value is None or step in read]
    for position, step in enumerate([step for step in kept if step.value is not None]):
        step.arguments["position"] = position
    return kept


def _substitute(term: Term, replaced: dict[Result, Term]) -> Term:
    if type(term) is Items:
        return Items(tuple([_substitute(item, replaced) for item in term.items]))
    return replaced.get(term, term) if type(term) is Result else term


def _name_convolution(step: Step) -> None:
    """A trace records the kernel that `conv2d` calls."""
    arguments = step.arguments
    stride = arguments.get("stride")
    if step.kind in ("_convolution", "convolution", "_convolution_mode") and isinstance(stride, Items):
        is_transposed = arguments.pop("transposed", False)
        step.kind = f"conv{'_transpose' if is_transposed else ''}{len(stride.items)}d"
        if not is_transposed:
            arguments.pop("output_padding", None)


def _tensor(step: Step, *, is_input: bool = False) -> AbstractTensor:
    values = [] if step.node is None else step.node.inputs if is_input else step.node.outputs
    return (values[0].tensor if values else None) or AbstractTensor()


def _loosen(step: Step) -> None:
    step.arguments = {"self" if name == "input" else name: term for name, term in step.arguments.items()}
    arguments, result = step.arguments, _tensor(step)
    # A trace computes `2 / x` as `(1 / x) * 2`, which may differ in the last bit.
    arguments.update({name: float(f"{term:.12g}") for name, term in arguments.items() if type(term) is float})
    rank = max(result.rank or 0, _tensor(step, is_input=True).rank or 0)
    if step.kind in _INDEXING and isinstance(dim := arguments.get("dim"), int) and dim < 0:
        arguments["dim"] = dim + rank
    kind = step.kind if step.kind.endswith("__") else step.kind.removesuffix("_")
    step.kind = kind = _SYNONYMS.get(kind, kind)
    for name in _PLACEMENT:
        arguments.pop(name, None)
    if (kind in _FACTORIES or kind == "to" or kind.endswith("_like") or kind.startswith("new_")) and result.dtype:
        arguments["dtype"] = result.dtype
        if kind == "to":
            step.arguments = {name: term for name, term in arguments.items() if name not in ("other",)}
    if kind == "slice":
        arguments["start"] = arguments.get("start") or 0
        arguments["end"] = None if arguments.get("end") == _END else arguments.get("end")
    elif kind == "arange":
        step.arguments = {"start": 0, "step": 1, **arguments}
    elif kind in ("reshape", "expand") and result.shape is not None and None not in result.shape:
        arguments.pop("shape", None)
        arguments["size"] = Items(tuple([size if isinstance(size, int) else str(size) for size in result.shape]))
    elif kind == "hardtanh" and (arguments.get("min_val"), arguments.get("max_val")) == (0, 6):
        step.kind = "relu6"
        del arguments["min_val"], arguments["max_val"]
    elif kind in _COMMUTATIVE and isinstance(arguments.get("self"), int | float) and arguments.get("alpha", 1) == 1:
        arguments["self"], arguments["other"] = arguments["other"], arguments["self"]
    elif kind == "add" and (negated := _negated(arguments.get("self"))) and type(arguments["other"]) in (int, float):
        # A script computes `1 - x` as `-x + 1`.
        step.kind, arguments["self"], arguments["other"] = "sub", arguments["other"], negated
    elif kind == "copy" and isinstance(arguments.get("src"), int | float):
        # A script assigns a number to a slice by copying a tensor of it.
        step.kind, arguments["value"] = "fill", arguments.pop("src")
    elif kind == "split" and "split_sizes" in arguments:
        arguments["split_size"] = arguments.pop("split_sizes")
    elif kind in ("norm", "linalg_vector_norm"):
        # Python's `norm` calls the second, where a script has the first.
        order = arguments.pop("p" if kind == "norm" else "ord", None)
        step.kind = "norm"
        step.arguments = {"dim": None, "keepdim": False, "dtype": None, **arguments, "p": 2 if order is None else order}
    elif kind == "rsub":
        step.kind, arguments["self"], arguments["other"] = "sub", arguments["other"], arguments["self"]


def _negated(term: Term) -> Term:
    return term.step.arguments.get("self") if type(term) is Result and term.step.kind == "neg" else None


def _forward(step: Step, replaced: dict[Result, Term]) -> bool:
    """Whether the step only hands on a value, which its readers then take instead."""
    if step.node is None or not step.arguments:
        return False
    first, *rest = step.arguments.values()
    if step.kind in _SELECTORS and type(first) is Result and first.position == 0 and _gives_a_list(first.step):
        # An exported `chunk` has an output for each piece, where the others have one list.
        count = _gives_a_list(first.step)
        if step.kind.endswith("Unpack"):
            replaced.update({Result(step, index): Result(first.step, index) for index in range(count)})
            return True
        if isinstance(rest[0], int):
            replaced[Result(step, 0)] = Result(first.step, rest[0] % count)
            return True
    given, result = _tensor(step, is_input=True), _tensor(step)
    is_same_shape = result.shape is not None and None not in result.shape and given.shape == result.shape
    if (
        step.kind in _COPIES
        or (step.kind == "to" and result.dtype is not None and given.dtype == result.dtype)
        or (step.kind in ("slice", "reshape", "expand") and is_same_shape and given.dtype == result.dtype)
        or (step.kind in _DROPOUTS and step.arguments.get("train") is False)
    ):
        replaced[Result(step, 0)] = first
        return True
    return False


def _gives_a_list(step: Step) -> int:
    """The length of the list that is an operator's one result, or 0."""
    node = step.node
    known = node.outputs[0].known if node is not None and node.schema and len(node.outputs) == 1 else None
    return len(known) if isinstance(known, list | tuple) else 0
