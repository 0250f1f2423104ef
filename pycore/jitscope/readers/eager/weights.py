"""Joins the tensors of a checkpoint to a model that was built from source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from jitscope.diagnostics import Error, shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import AbstractTensor
from jitscope.readers.eager.python.values import Traced

_WRAPPERS = ("_orig_mod.", "_checkpoint_wrapped_module.", "_fsdp_wrapped_module.")
"""These may stand anywhere in a name."""
_RENAMED = {".parametrizations.weight.original0": ".weight_g", ".parametrizations.weight.original1": ".weight_v"}
_MOST_LISTED = 8
_MOST_PARTS = 16


def _canonical(name: str) -> str:
    for wrapper in _WRAPPERS:
        name = name.replace(wrapper, "")
    for new, old in _RENAMED.items():
        name = name.replace(new, old)
    return name


def _splits(name: str) -> list[tuple[str, str]]:
    parts = name.split(".", _MOST_PARTS)
    return [("".join([f"{part}." for part in parts[:cut]]), ".".join(parts[cut:])) for cut in range(len(parts))]


def find_prefixes(state: Mapping[str, Traced], saved: Mapping[str, Tensor]) -> list[tuple[str, str]]:
    """The prefix in the file and the prefix in the model under which most tensors agree. There may be a tie."""
    votes: Counter[tuple[str, str]] = Counter()
    for name, tensor in saved.items():
        for prefix, rest in _splits(name):
            if rest in state:
                votes[prefix, ""] += 1 + 2 * (state[rest].info.shape == tensor.shape)
    for name, term in state.items():
        for prefix, rest in _splits(name)[1:]:
            if rest in saved:
                votes["", prefix] += 1 + 2 * (term.info.shape == saved[rest].shape)
    most = max(votes.values(), default=0)
    return sorted([pair for pair, count in votes.items() if count == most], key=lambda pair: "ema" in pair[0].lower())


def _fits(term: Traced, tensor: Tensor) -> bool:
    shape = term.info.shape or ()
    pairs = zip(shape, tensor.shape, strict=False)
    return len(shape) == len(tensor.shape) and all([a == b or (term.is_lazy and a == 0) for a, b in pairs])


def join(state: Mapping[str, Traced], saved: Mapping[str, Tensor], taken: set[str], warnings: list[str]) -> list[str]:
    """Gives each tensor of the model its saved values. Returns the report, whose faults are warnings too.

    `taken` names the saved tensors that the build has read itself.
    """
    saved = {name: tensor for name, tensor in saved.items() if name in state or name not in taken}
    if taken and not (state or saved):
        return [f"{len(taken):,} tensors read by the build"]
    state = {_canonical(name): term for name, term in state.items()}
    saved = {_canonical(name): tensor for name, tensor in saved.items()}
    prefixes = find_prefixes(state, saved)
    if not prefixes:
        raise Error(
            f"no tensor in the weights has a name that the model has. The model has {listed(list(state)) or 'none'}; "
            f"the file has {listed(list(saved)) or 'none'}"
        )
    outer, inner = prefixes[0]
    if len(prefixes) > 1:
        rivals = listed([repr("".join(pair)) for pair in prefixes[1:]])
        warnings.append(f"The weights under {outer + inner!r} are used. Those under {rivals} fit as well.")
    given = {inner + name[len(outer) :]: tensor for name, tensor in saved.items() if name.startswith(outer)}
    misshapen = []
    for name, tensor in given.items():
        if name not in state:
            continue
        if _fits(term := state[name], tensor):
            term.saved = term.saved or tensor
            term.info, term.is_lazy = AbstractTensor(term.info.dtype, tensor.shape), False
        else:
            misshapen.append(
                f"{name} is {list(tensor.shape)} in the file and {list(term.info.shape or ())} in the model"
            )
    retyped = [name for name, term in state.items() if term.saved and term.saved.dtype != term.info.dtype]
    for name in retyped:
        state[name].info = AbstractTensor(given.get(name, state[name].saved).dtype, state[name].info.shape)  # type: ignore[union-attr]
    # PyTorch fills in this counter for a checkpoint that is older than it.
    missing = [
        n for n, term in state.items() if n not in given and not term.saved and not n.endswith("num_batches_tracked")
    ]
    faults = {"Missing": missing, "Unexpected": [name for name in given if name not in state], "Misshapen": misshapen}
    joined = sum([term.saved is not None for term in state.values()])
    place = f", from under '{outer}'" * bool(outer) + f", into '{inner}'" * bool(inner)
    place += f"; {len(taken - state.keys()):,} more read by the build" * bool(taken - state.keys())
    report = [f"{joined:,} of {len(state):,} tensors joined{place}"]
    for label, names in faults.items():
        if names:
            report.append(f"{label} in the weights ({len(names):,}): {listed(names)}")
    warnings += report[1:]
    if retyped:
        warnings.append(f"{len(retyped):,} tensors keep the dtype that the file gives them, such as {retyped[0]}")
    return report


def listed(names: list[str], most: int = _MOST_LISTED) -> str:
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return ", ".join([shorten(name, 200) for name in names[:most]]) + more
