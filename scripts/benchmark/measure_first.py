"""First visits, each with a new profile: to a file chosen at once, to one chosen once ready, and to an example."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

from tables import heading, row
from viewers import Site, Viewer, choose_when_ready, first_visit, jitscope_site, jitscope_viewer, netron_viewer, reach


def choose_at_once(site: Site, viewer: Viewer, file: Path) -> tuple[float, float]:
    """Seconds from navigation to the picture, and the megabytes asked for by then."""
    site.served.clear()
    with first_visit(viewer) as page:
        page.set_input_files("input[type=file]", file)
        seconds, clock = reach(page, "drawnAt")
    return seconds, sum(size for asked, size in site.served if asked < clock) / 1e6


def measure(args: Namespace) -> None:
    site = jitscope_site(args.mbit)
    ours, netron = jitscope_viewer(site), netron_viewer(args.mbit)
    figures: dict[tuple[object, str], list[float]] = defaultdict(list)
    for _ in range(args.runs):
        for file in args.files:
            seconds, size = choose_at_once(site, ours, file)
            ready, opening = choose_when_ready(netron, file, args.patience)
            taken = {"whole": seconds, "size": size, "their whole": ready + opening, "their opening": opening}
            if not args.mbit:
                taken["opening"] = choose_when_ready(ours, file, args.patience)[1]
            for name, figure in taken.items():
                figures[file, name].append(figure)
        for example in ("cnn", "playground"):
            with first_visit(ours._replace(url=f"{ours.url}?example={example}")) as page:
                figures[example, "whole"].append(reach(page, "drawnAt")[0])

    middle = {key: median(each) for key, each in figures.items()}
    for name, title in [("whole", "From navigation"), ("opening", "From the choice")][: 1 if args.mbit else 2]:
        heading(title, "jitscope, s", "Netron, s", "Ratio")
        pairs = [(middle[file, name], middle[file, f"their {name}"]) for file in args.files]
        for file, (own, theirs) in zip(args.files, pairs, strict=True):
            row(file.name, own, theirs, own / theirs)
        row("Geometric mean", "", "", geometric_mean([own / theirs for own, theirs in pairs]))
        print()
    heading("Also", "Figure")
    row("Asked for before the picture, MB gzipped", max(middle[file, "size"] for file in args.files))
    for example in ("cnn", "playground"):
        row(f"From navigation to the example {example}, s", middle[example, "whole"])
