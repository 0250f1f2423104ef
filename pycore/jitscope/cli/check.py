"""`jitscope check`: hazards that make a model unfit to ship."""

from __future__ import annotations

import argparse
import json

from jitscope.analysis.findings.report import check
from jitscope.cli.progress import progress
from jitscope.cli.terminal import show
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--function", metavar="NAME", help="the one method to evaluate (default: every public one)")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON, with every place")
    parser.add_argument("--strict", action="store_true", help="exit with 3 if there is a finding")


def run(model: Model, args: argparse.Namespace) -> int:
    with progress("Checking") as report_progress:
        report = check(model, function=args.function, progress=report_progress)
    show(json.dumps(report.to_dict()) if args.json else str(report))
    return 3 if args.strict and report.findings else 0
