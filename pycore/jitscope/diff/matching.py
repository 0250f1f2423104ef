"""Decides which module and which weight of the new model is which of the old, by name and by content."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import dist, hypot
from typing import Final, TypeVar

from jitscope.diff.inventory import Inventory, Module, Weight

T = TypeVar("T")

_MOST_SCORES: Final = 40_000
_DEEPEST_WRAPPER: Final = 3
_ALIKE: Final = 0.5
_FEW: Final = 4
"""So many names in common are chance: every layer has a weight and a bias."""


class Matching:
    def __init__(self, old: Inventory, new: Inventory) -> None:
        self.modules: dict[Module, Module] = {}
        """From old to new."""
        self.wrapped: dict[Module, Module] = {}
        """From a module that one side has put around another, as `DataParallel` does, to that other."""
        self.weights: dict[Weight, Weight] = {}
        self._taken: set[Module] = set()
        self._descend(old.root, new.root)
        self._match_moved(old, new)
        self._match_weights(old, new)

    def _descend(self, old: Module, new: Module) -> None:
        pending = [(old, new)]
        while pending:
            outer = pending.pop()
            if outer[0] in self._taken or outer[1] in self._taken:
                continue
            old, new = _unwrap(*outer)
            for inner, wrapper in zip((old, new), outer, strict=True):
                for around in inner.lineage()[1 : inner.lineage().index(wrapper) + 1]:
                    self.wrapped[around] = inner
                    self._taken.add(around)
            self.modules[old] = new
            self._taken.update((old, new))
            pending += reversed(_match_children(old, new))

    def _match_moved(self, old: Inventory, new: Inventory) -> None:
        """Modules that have another parent now, outer ones first."""
        left = [[module for module in side.root.walk() if module not in self._taken] for side in (old, new)]
        if left[0] and left[1]:
            for before, after in _unique_pairs(left[0], left[1], _content):
                self._descend(before, after)

    def _match_weights(self, old: Inventory, new: Inventory) -> None:
        for before, after in self.modules.items():
            listed = [[weight for name, weight in side.weights.items() if name.isdigit()] for side in (before, after)]
            found = dict(_unique_pairs(listed[0], listed[1], _fingerprint))
            taken = set(found.values())
            for name, weight in before.weights.items():
                if weight not in found and name in after.weights and after.weights[name] not in taken:
                    found[weight] = after.weights[name]
            rest = _unmatched(before.weights.values(), after.weights.values(), found)
            alike = _unique_pairs(*rest, lambda weight: weight.tensor.shape)
            self.weights.update([*found.items(), *[pair for pair in alike if _closeness(*pair) > _ALIKE]])
        rest = _unmatched(old.weights.values(), new.weights.values(), self.weights)
        if rest[0] and rest[1]:
            self.weights.update(_unique_pairs(*rest, _fingerprint))


def _unmatched(old: Iterable[T], new: Iterable[T], pairs: dict[T, T]) -> tuple[list[T], list[T]]:
    taken = set(pairs.values())
    return [item for item in old if item not in pairs], [item for item in new if item not in taken]


def _unique_pairs(old: Sequence[T], new: Sequence[T], key: Callable[[T], Hashable]) -> list[tuple[T, T]]:
    """Those whose key is found once on each side. None is no key."""
    groups: dict[Hashable, tuple[list[T], list[T]]] = {}
    for side, items in enumerate((old, new)):
        for item in items:
            groups.setdefault(key(item), ([], []))[side].append(item)
    groups.pop(None, None)
    return [(before[0], after[0]) for before, after in groups.values() if len(before) == len(after) == 1]


def _fingerprint(weight: Weight) -> Hashable:
    return (weight.tensor.shape, weight.sample) if weight.is_distinctive else None


def _content(module: Module) -> Hashable:
    prints = [(name, _fingerprint(module.below[name])) for name in module.largest]
    return tuple(prints) if any([found for _, found in prints]) else None


def _closeness(old: Weight, new: Weight) -> float:
    """1 for equal values, nearly 1 after fine-tuning or rounding, and 0 for two random draws."""
    if old.tensor.shape != new.tensor.shape or not old.sample or not new.sample:
        return 0.0
    if old.sample == new.sample:
        return 1.0
    return max(0.0, 1 - dist(old.sample, new.sample) / max(hypot(*old.sample), hypot(*new.sample)))


def _kinship(old: Module, new: Module) -> float:
    """The mean closeness of those of the old module's largest weights that are distinctive."""
    names = [name for name in old.largest if old.below[name].is_distinctive]
    return sum([_closeness(old.below[name], new.below[name]) for name in names if name in new.below]) / (
        len(names) or 1
    )


def _shared(old: Module, new: Module) -> int:
    """How many weights have the same name and shape in both."""
    names = old.below.keys() & new.below.keys()
    return sum([old.below[name].tensor.shape == new.below[name].tensor.shape for name in names])


def _is_same(old: Module, new: Module) -> bool:
    """Whether there is reason to take two modules of different names for one."""
    shared = _shared(old, new)
    is_most = 2 * shared >= max(len(old.below), len(new.below), 1)
    is_whole = shared == len(old.below) == len(new.below) and not _content(old) and not _content(new)
    return is_most and (shared > _FEW or is_whole or _kinship(old, new) > _ALIKE)


def _unwrap(old: Module, new: Module) -> tuple[Module, Module]:
    """One of the two may have become a submodule of the other: `module.`, `_orig_mod.`, `state_dict.`."""
    if old.children.keys() == new.children.keys() or not old.below or not new.below:
        return old, new
    direct = len(old.below.keys() & new.below.keys())
    if 2 * direct >= min(len(old.below), len(new.below)):
        return old, new
    pairs = [(old, inner) for inner in _inside(new, len(old.below))]
    pairs += [(inner, new) for inner in _inside(old, len(new.below))]
    pairs = [pair for pair in pairs if _shared(*pair) > direct and _is_same(*pair)]
    return max(pairs, key=lambda pair: (_shared(*pair), _kinship(*pair)), default=(old, new))


def _inside(module: Module, weights: int) -> list[Module]:
    found, level = [], [module]
    for _ in range(_DEEPEST_WRAPPER):
        level = [child for each in level for child in each.children.values() if 2 * len(child.below) >= weights]
        found += level
    return found


def _match_children(old: Module, new: Module) -> list[tuple[Module, Module]]:
    """A number is only a place in a list, so it counts for less than a name."""
    numbered = [[child for child in side.children.values() if child.name.isdecimal()] for side in (old, new)]
    for children in numbered:
        children.sort(key=lambda child: (len(child.name), child.name))
    pairs = dict(_match_lists(*numbered))
    for name, child in old.children.items():
        if name in new.children and not name.isdecimal():
            pairs[child] = new.children[name]
    before, after = _unmatched(old.children.values(), new.children.values(), pairs)
    pairs.update(_unique_pairs(before, after, _content))
    before, after = _unmatched(before, after, pairs)
    if len(before) * len(after) <= _MOST_SCORES:
        candidates = [(a, b) for a in before for b in after if _is_renamed(a, b)]
        taken = set()
        for a, b in sorted(candidates, key=lambda pair: -_kinship(*pair)):
            if a not in pairs and b not in taken:
                pairs[a] = b
                taken.add(b)
    return list(pairs.items())


def _is_renamed(old: Module, new: Module) -> bool:
    if old.name.isdecimal() and new.name.isdecimal():
        return False
    if not old.below and not new.below:
        return old.class_name == new.class_name != ""
    return _is_same(*_unwrap(old, new))


def _match_lists(old: list[Module], new: list[Module]) -> list[tuple[Module, Module]]:
    """Blocks with the very same weights are anchors, wherever they stand. The stretches between are aligned."""
    if not old or not new:
        return []
    pairs = _unique_pairs(old, new, _content)
    anchors = {module for pair in pairs for module in pair}
    stretches: list[list[list[Module]]] = [[[]], [[]]]
    for side, modules in zip(stretches, (old, new), strict=True):
        for module in modules:
            if module in anchors:
                side.append([])
            else:
                side[-1].append(module)
    for before, after in zip(*stretches, strict=True):
        pairs += _align(before, after)
    return pairs


def _align(old: list[Module], new: list[Module]) -> list[tuple[Module, Module]]:
    """The pairing that keeps the order and has the highest sum of scores (Needleman-Wunsch)."""
    if len(old) * len(new) > _MOST_SCORES or (len(old) == len(new) and all(map(_is_in_place, old, new))):
        return list(zip(old, new, strict=False))
    best = [[0.0] * (len(new) + 1)]
    for module in old:
        above, row = best[-1], [0.0]
        for index, other in enumerate(new):
            row.append(max(row[-1], above[index + 1], above[index] + _score(module, other)))
        best.append(row)
    pairs, i, j = [], len(old), len(new)
    while i and j:
        if best[i][j] == best[i][j - 1]:
            j -= 1
        elif best[i][j] == best[i - 1][j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((old[i], new[j]))
    return pairs[::-1]


def _is_in_place(old: Module, new: Module) -> bool:
    if old.class_name != new.class_name or old.below.keys() != new.below.keys():
        return False
    return all([_closeness(old.below[name], new.below[name]) > _ALIKE for name in old.largest[:1]])


def _score(old: Module, new: Module) -> float:
    """Values count most, then shapes and the class. Anything is better paired than not."""
    named = [(old.below[name], new.below[name]) for name in old.largest if name in new.below]
    shapes = sum([1.0 if a.tensor.shape == b.tensor.shape else 0.4 for a, b in named]) / (len(old.largest) or 1)
    is_same_class = old.class_name == new.class_name != ""
    return 0.01 + 4 * _kinship(old, new) + shapes + 0.5 * is_same_class + 0.02 * (old.name == new.name)
