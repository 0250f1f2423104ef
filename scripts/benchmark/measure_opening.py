"""From choosing a file to its picture, on a page that is ready."""

from __future__ import annotations

from argparse import Namespace
from statistics import geometric_mean, median

from tables import heading, row
from viewers import become_known, browser, jitscope_site, jitscope_viewer, netron_viewer, open_file, visit


def measure(args: Namespace) -> None:
    ours = jitscope_viewer(jitscope_site())
    viewers = [ours] if args.without_netron else [ours, netron_viewer()]
    ratios = []
    heading("File", "jitscope, s", "Python heap, MB", "Netron, s", "Ratio")
    with browser() as context:
        for viewer in viewers:
            become_known(context, viewer)
        for file in args.files:
            times: dict[object, list[float | None]] = {viewer: [] for viewer in viewers}
            heap = 0
            for _ in range(args.runs):
                for viewer in [viewer for viewer in viewers if None not in times[viewer]]:
                    with visit(context, viewer) as (page, _):
                        times[viewer].append(open_file(page, viewer, file, args.patience))
                        for worker in page.workers:
                            heap = max(heap, worker.evaluate("self.pythonHeapBytes?.() ?? 0") if viewer is ours else 0)
            own, *others = [_median(each) for each in times.values()]
            theirs = others[0] if others else None
            ratios += [own / theirs] if own and theirs else []
            missing = f"no picture in {args.patience} s"
            ratio = ratios[-1] if own and theirs else ""
            row(file.name, own or missing, round(heap / 1e6), (theirs or missing) if others else "", ratio)
    if ratios:
        row(f"Geometric mean of {len(ratios)}", "", "", "", geometric_mean(ratios))


def _median(times: list[float | None]) -> float | None:
    return None if None in times else median([each or 0 for each in times])
