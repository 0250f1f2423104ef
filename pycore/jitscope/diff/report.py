"""Lays a comparison out as text that is short enough to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import shorten
from jitscope.diff.weights import WeightPair, largest, movement

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.inventory import Module, Weight

MARKS: Final = {"added": "+", "removed": "-", "changed": "~", "renamed": ">"}
_MOST_LINES: Final = 24
_MOST_ROWS: Final = 16
_TIMES: Final = "\N{MULTIPLICATION SIGN}"
_MOST_EDITS: Final = 6
_ROLES: Final = ("parameter", "tensor", "buffer", "attribute")


def as_text(comparison: Comparison, *, is_whole: bool = False) -> str:
    """`is_whole` lists every difference, and each tensor by itself."""
    most = None if is_whole else _MOST_LINES
    lines = _columns([[label, text] for label, text in facts(comparison)])
    values = [
        f"{_value_mark(old, new)} {name}: {_both(old or new, new or old)}" for name, old, new in comparison.values
    ]
    for title, body in (
        ("Modules", _modules(comparison, most)),
        ("Weights", _weights(comparison, most)),
        ("Values", _few(values, most)),
    ):
        if body:
            lines += ["", title, *[f"  {line}" for line in body]]
    lines += ["", verdict(comparison)]
    return "\n".join([line if line.isprintable() else repr(line)[1:-1] for line in lines])


def facts(comparison: Comparison) -> list[tuple[str, str]]:
    """Each says `old → new`, or one thing if that is the same."""
    old, new = comparison.interfaces
    found = [("Format", _both(*[model.format for model in comparison.models]))]
    if old is not None and new is not None:
        is_same = old.signature == new.signature
        found += (
            [("Signature", old.signature)] if is_same else [("Old call", old.signature), ("New call", new.signature)]
        )
    has_modules = all([model.root is not None for model in comparison.models])
    if has_modules:
        found.append(("Parameters", _counts(*comparison.parameters)))
    elif any([side.weights for side in comparison.inventories]):
        sizes = [sum([weight.tensor.numel for weight in side.tied.values()]) for side in comparison.inventories]
        found.append(("Elements", _counts(*sizes)))
    if old is not None and new is not None and (old.flops is not None or new.flops is not None):
        found.append(
            ("FLOPs", f"{_counts(old.flops, new.flops)} for {_both(', '.join(old.inputs), ', '.join(new.inputs))}")
        )
    return found


def verdict(comparison: Comparison) -> str:
    """The equal parts, in one line."""
    pairs = comparison.weights.pairs
    equal = sum([not (pair.is_changed or pair.problem) for pair in pairs])
    tensors = len(pairs) + len(comparison.weights.added)
    parts = [f"{equal:,} of {_count(tensors, 'tensor')}"] if tensors else []
    has_code = bool(comparison.programs and comparison.programs.compared)
    if has_code:
        modules = len(list(comparison.inventories[1].root.walk()))
        added = sum([len(list(module.walk())) for module in comparison.added_modules])
        parts.append(f"{modules - added - len(comparison.changed_modules):,} of {_count(modules, 'module')}")
    text = f"{'No differences. ' if comparison.is_same else ''}Equal: {', '.join(parts) or 'nothing'}."
    graphs = [model.entry is not None for model in comparison.models]
    if graphs[0] != graphs[1]:
        text += f" The {'new' if graphs[0] else 'old'} file has no graph, so only weights are compared."
    has_steps = any([edit.old or edit.new for edits in comparison.structure.edits.values() for edit in edits])
    if has_steps and comparison.programs and comparison.programs.compared[0].across_forms:
        text += " The two were saved in different ways, which can spell the same computation differently."
    return text


def measures(pairs: Sequence[WeightPair]) -> list[str]:
    """The largest and the relative difference, and what they leave out."""
    most, moved = largest(pairs), movement(pairs)
    not_finite = sum([pair.difference.not_finite for pair in pairs if pair.difference])
    texts = [f"max {most:.3g}" if most else "", "" if moved is None else f"relative {percent(moved)}"]
    return [*texts, f"{not_finite:,} not finite"] if not_finite else texts


def percent(share: float) -> str:
    return f"{share:,.0%}" if share >= 1 else f"{100 * share:.2g}%".replace("1e+02", "100")


def _value_mark(old: str | None, new: str | None) -> str:
    return MARKS["added" if old is None else "removed" if new is None else "changed"]


def _both(old: str | None, new: str | None) -> str:
    return f"{old}" if old == new else f"{old} → {new}"


def _counts(old: int | None, new: int | None) -> str:
    text = _both(*["unknown" if count is None else f"{count:,}" for count in (old, new)])
    return text if old is None or new is None or old == new else f"{text} ({new - old:+,})"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _few(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most + 1:
        return lines
    return [*lines[:most], _more(len(lines) - most)]


def _more(count: int) -> str:
    return f"  and {count:,} more (--all lists them)"


def _columns(rows: list[list[str]]) -> list[str]:
    count = max([len(row) for row in rows], default=0)
    widths = [min(60, max([len(row[at]) for row in rows if at < len(row) - 1], default=0)) for at in range(count)]
    return [
        "  ".join([cell.ljust(w) for cell, w in zip(row, widths, strict=False) if cell or w]).rstrip() for row in rows
    ]


def _name(path: str) -> str:
    return shorten(path, 200) or "(root)"


def _pattern(path: str) -> tuple[str | None, ...]:
    return tuple([None if part.isdecimal() else part for part in path.split(".")])


def _folded(paths: list[str]) -> str:
    return _braced(paths) if len(paths) == 1 else f"{_braced(paths)} {_TIMES} {len(paths)}"


def _braced(paths: list[str]) -> str:
    """Paths that differ only in their numbers, as one: `layers.{0…31}.mlp`."""
    parts = []
    for column in zip(*[path.split(".") for path in paths], strict=True):
        names = sorted(set(column), key=lambda name: (len(name), name))
        is_run = len(names) > 2 and len(names[-1]) < 10 and int(names[-1]) - int(names[0]) == len(names) - 1
        listed = f"{names[0]}…{names[-1]}" if is_run else shorten(",".join(names), 40)
        parts.append(names[0] if len(names) == 1 else f"{{{listed}}}")
    return _name(".".join(parts))


def _modules(comparison: Comparison, most: int | None) -> list[str]:
    """Modules that had the same done to them share a line."""
    groups: dict[tuple[str, str, tuple[str, ...], object], list[str]] = {}
    for status, modules in (("removed", comparison.removed_modules), ("added", comparison.added_modules)):
        for module in modules:
            size = sum([weight.tensor.numel for weight in module.below.values()])
            held = f"{_count(len(module.below), 'tensor')} of {_count(size, 'element')}" if module.below else ""
            text = ", ".join([part for part in (module.class_name, held) if part])
            groups.setdefault((MARKS[status], text, (), _pattern(module.path)), []).append(module.path)
    olds = {new: old for old, new in comparison.matching.modules.items()}
    for module in comparison.changed_modules:
        counted = Counter([f"{MARKS[edit.status]} {edit.text}" for edit in comparison.structure.edits[module]])
        edits = [text if count == 1 else f"{text} {_TIMES} {count}" for text, count in counted.items()]
        classes = _both(olds[module].class_name or module.class_name, module.class_name or olds[module].class_name)
        key = MARKS["changed"], classes, tuple(_few(edits, most and _MOST_EDITS)), _pattern(module.path)
        groups.setdefault(key, []).append(module.path)
    entries = [
        [f"{key[0]} {_folded(paths)}  {key[1]}".rstrip(), *[f"    {edit}" for edit in key[2]]]
        for key, paths in groups.items()
    ]
    lines = [line for entry in entries[:most] for line in entry]
    if most is not None and len(entries) > most:
        lines.append(_more(sum([len(paths) for paths in list(groups.values())[most:]])))
    return lines + _few(renamings(comparison), most)


def renamings(comparison: Comparison) -> list[str]:
    """A prefix is one renaming, and so are neighbours in a list that moved along together."""

    def shift(pair: tuple[Module, Module]) -> object:
        old, new = pair
        is_listed = all([side.name.isdecimal() and len(side.name) < 10 for side in pair])
        return (old.parent, new.parent, int(new.name) - int(old.name)) if is_listed else pair

    lines = []
    for _, run in groupby(comparison.renamed_modules, shift):
        olds, news = [[module.path for module in side] for side in zip(*run, strict=True)]
        if olds[0] and news[0]:
            lines.append(f"{_braced(olds)} → {_braced(news)}")
        else:
            lines.append(f"every name {'loses' if olds[0] else 'gains'} the prefix {_name(olds[0] or news[0])}.")
    return [f"{MARKS['renamed']} {line}" for line in lines]


def _weights(comparison: Comparison, most: int | None) -> list[str]:
    """What the lines about modules have said is not said again."""
    weights, lines = comparison.weights, []
    told: set[Weight] = set()
    for module in [*comparison.added_modules, *comparison.removed_modules]:
        told.update(module.below.values())
    for old, new in comparison.matching.modules.items():
        told.update([weight for side in (old, new) for weight in side.weights.values()])
    for status, listed in (("removed", weights.removed), ("added", weights.added)):
        lines += _few([f"{MARKS[status]} {_name(w.name)}  {w.text}" for w in listed if w not in told or not most], most)
    moved = {
        weight
        for old, new in comparison.matching.modules.items()
        for name, weight in old.weights.items()
        if name in new.weights and comparison.matching.weights.get(weight) is new.weights[name]
    }
    renamed = [pair for pair in weights.pairs if pair.is_renamed and (pair.old not in moved or not most)]
    lines += _few([f"{MARKS['renamed']} {_name(pair.old.name)} → {_name(pair.new.name)}" for pair in renamed], most)
    retyped: dict[str, list[str]] = {}
    for pair in weights.pairs:
        if pair.is_retyped:
            retyped.setdefault(f"{pair.old.tensor.dtype} → {pair.new.tensor.dtype}", []).append(pair.new.name)
    for change, names in retyped.items():
        lines.append(f"~ {change}: {', '.join(names) if len(names) < 3 or not most else _count(len(names), 'tensor')}")
    return lines + _columns(_rolled_up([pair for pair in weights.pairs if pair.difference], weights.pairs, most))


def _rolled_up(changed: list[WeightPair], pairs: list[WeightPair], most: int | None) -> list[list[str]]:
    """By module and role, as deep in the tree as fits. Blocks of a list share a row before a level is given up."""

    def group(among: list[WeightPair], depth: int, is_folded: bool) -> dict[object, list[WeightPair]]:
        groups: dict[object, list[WeightPair]] = {}
        for pair in among:
            path = _leading(pair.new.name, depth)
            groups.setdefault((_pattern(path) if is_folded else path, pair.role), []).append(pair)
        return groups

    deepest = min(12, max([pair.new.name.count(".") + 1 for pair in changed], default=1))
    levels = [(depth, is_folded) for depth in range(deepest, 0, -1) for is_folded in (False, True)]
    if most is None:
        level = max([pair.new.name.count(".") + 1 for pair in changed], default=1), False
    else:
        level = next((level for level in levels if len(group(changed, *level)) <= _MOST_ROWS), levels[-1])
    everything, rows = group(pairs, *level), []
    for key, members in group(changed, *level).items():
        paths = list(dict.fromkeys([_leading(pair.new.name, level[0]) for pair in members]))
        role, total = members[0].role, len(everything[key])
        if len(members) == 1:
            paths, counted = [members[0].new.name], role
        else:
            counted = f"{len(members):,}{'' if len(members) == total else f' of {total:,}'} {role}s"
        rows.append((_ROLES.index(role), [f"~ {_folded(paths)}", counted, *measures(members)]))
    found = [row for _, row in sorted(rows, key=lambda row: row[0])]
    return found if most is None or len(found) <= most else [*found[:most], [_more(len(found) - most)]]


def _leading(name: str, depth: int) -> str:
    return ".".join(name.split(".", depth)[:depth])
