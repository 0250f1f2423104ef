"""Builds the page into the package, where `jitscope view`, `site` and `export` find it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from sitebuild import build
from sitebuild.tools import PACKAGE, BuildError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, metavar="DIR", help="build only the site, into this folder instead")
    parser.add_argument("--quick", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    try:
        build(args.out or PACKAGE / "_web", site_only=args.out is not None)
    except BuildError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
