"""From choosing a file to its picture, on a page that is ready."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from tables import heading, row
from viewers import Viewer, become_known, browser, jitscope_site, jitscope_viewer, netron_viewer, open_file, visit


def measure(args: Namespace) -> None:
    ours = jitscope_viewer(jitscope_site())
    viewers = [ours] if args.without_netron else [ours, netron_viewer()]
    times: dict[tuple[Path, Viewer], list[float | None]] = defaultdict(list)
    heaps: dict[Path, int] = defaultdict(int)
    with browser() as context:
        for viewer in viewers:
            become_known(context, viewer)
        # Each round takes every file in every viewer, so that a slow spell of the machine falls on all alike.
        for file, viewer in list(product(args.files, viewers)) * args.runs:
            if None not in times[file, viewer]:
                with visit(context, viewer) as (page, _):
                    times[file, viewer].append(open_file(page, viewer, file, args.patience))
                    for worker in page.workers if viewer is ours else ():
                        heaps[file] = max(heaps[file], worker.evaluate("self.pythonHeapBytes?.() ?? 0"))

    ratios = []
    missing = f"no picture in {args.patience} s"
    heading("File", "jitscope, s", "Python heap, MB", "Netron, s", "Ratio")
    for file in args.files:
        own, *others = [_median(times[file, viewer]) for viewer in viewers]
        theirs = others[0] if others else None
        ratios += [own / theirs] if own and theirs else []
        ratio = ratios[-1] if own and theirs else ""
        row(file.name, own or missing, round(heaps[file] / 1e6), (theirs or missing) if others else "", ratio)
    if ratios:
        row(f"Geometric mean of {len(ratios)}", "", "", "", geometric_mean(ratios))


def _median(times: list[float | None]) -> float | None:
    return None if None in times else median([each or 0 for each in times])
