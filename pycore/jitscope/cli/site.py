"""`jitscope site`: the page, for a static host or as one file."""

from __future__ import annotations

import argparse
from pathlib import Path

from jitscope.cli.terminal import say
from jitscope.integrations.files import write_atomically
from jitscope.integrations.pages import application_page
from jitscope.integrations.site import write_site


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the folder to write the site into")
    target.add_argument("--single-file", type=Path, metavar="OUT.html", help="write one file that works from disk")


def run(args: argparse.Namespace) -> None:
    if args.single_file:
        write_atomically(args.single_file, application_page().encode())
        say(f"Wrote {args.single_file}. Open it in a browser.")
    else:
        write_site(args.folder)
        say(f"Wrote the site to {args.folder}. Serve that folder from any static host.")
