"""A first visit, with a file chosen at once, and repeat visits."""

from __future__ import annotations

import gzip
from argparse import Namespace
from contextlib import closing
from statistics import median

from tables import heading, row
from viewers import become_known, browser, jitscope_site, jitscope_viewer, netron_viewer, visit


def measure(args: Namespace) -> None:
    site = jitscope_site()
    ours = jitscope_viewer(site)
    viewers = {"jitscope": ours} if args.without_netron else {"jitscope": ours, "Netron": netron_viewer()}
    heading("Visit", "Figure")
    firsts, sizes = [], []
    for _ in range(args.runs):
        site.served.clear()
        with browser() as context, closing(context.new_page()) as page:
            page.goto(ours.url)
            page.set_input_files("input[type=file]", args.files[0])
            firsts.append(page.evaluate("(selector) => when(selector)", ours.drawn) / 1000)
            served = [path for path in site.served.copy() if path.is_file()]
        sizes.append(sum(len(gzip.compress(path.read_bytes(), 6)) for path in served) / 1e6)
    row("First: to the picture, s", median(firsts))
    row("First: downloaded by then, MB gzipped", median(sizes))

    times: dict[str, list[float]] = {name: [] for name in viewers}
    with browser() as context:
        for viewer in viewers.values():
            become_known(context, viewer)
        for _ in range(args.runs):
            for name, viewer in viewers.items():
                with visit(context, viewer) as (_, seconds):
                    times[name].append(seconds)
    repeats = {name: median(each) for name, each in times.items()}
    for name, seconds in repeats.items():
        row(f"Repeat: {name} ready, s", seconds)
    if "Netron" in repeats:
        row("Repeat: ratio", repeats["jitscope"] / repeats["Netron"])
