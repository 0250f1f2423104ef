"""What each trick of the start is worth: the snapshot of Python's memory, and the rehearsal."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from statistics import median

from tables import heading, row
from viewers import become_known, browser, choose_when_ready, jitscope_site, jitscope_viewer, open_file, visit

_FORGET_SNAPSHOT = "caches.delete(`jitscope-python-${location.href}`)"


def measure(args: Namespace) -> None:
    site = jitscope_site()
    ours, file = jitscope_viewer(site), args.files[0]
    times: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for is_used in [True, False] * args.runs:
        # The page rehearses with an example, and does without if it cannot have one.
        site.refused = "" if is_used else ".pt"
        ready, opening = choose_when_ready(ours, file, args.patience)
        times["Rehearsal: first visit, to ready", is_used].append(ready)
        times["Rehearsal: from then to the picture", is_used].append(opening)
    site.refused = ""
    with browser() as context:
        become_known(context, ours)
        for is_used in [True, False] * args.runs:
            # A file that is chosen at once ends the rehearsal.
            with visit(context, ours, rests=is_used) as (page, _):
                opening = open_file(page, ours, file, args.patience) or float("inf")
                times["Rehearsal: later visit, from the choice to the picture", is_used].append(opening)
        for is_used in [True, False] * args.runs:
            with visit(context, ours) as (page, seconds):
                times["Snapshot: later visit, to ready", is_used].append(seconds)
                page.evaluate(_FORGET_SNAPSHOT if is_used else "stored()")
    heading("Trick", "With it, s", "Without, s")
    for name in dict.fromkeys(name for name, _ in times):
        row(name, median(times[name, True]), median(times[name, False]))
