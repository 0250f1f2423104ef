"""`jitscope signature`: what a model takes and returns."""

from __future__ import annotations

import argparse
import json
from pathlib import PurePath

from jitscope.analysis.report import as_text
from jitscope.analysis.signature import infer_signature
from jitscope.analysis.signature.report import build_report
from jitscope.analysis.signature.snippets import python_lines, triton_config
from jitscope.cli.options import add_function_option
from jitscope.cli.terminal import show
from jitscope.diagnostics import Error
from jitscope.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_function_option(parser)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print everything as JSON")
    forms.add_argument("--python", action="store_true", help="print only lines of Python that call the model")
    forms.add_argument("--triton", action="store_true", help="print a config.pbtxt for Triton Inference Server")


def run(model: Model, args: argparse.Namespace) -> None:
    signature = infer_signature(model, args.function)
    if args.json:
        show(json.dumps(signature.to_dict()))
    elif args.triton:
        show(triton_config(signature, PurePath(args.file).stem))
    elif args.python:
        if signature.usual is None:
            raise Error(signature.gave_up)
        show("\n".join(python_lines(signature, signature.usual.sizes, args.file)))
    else:
        show(as_text(build_report(signature, args.file)))
    if signature.usual is not None:
        model.warnings += signature.usual.evaluation.warnings
