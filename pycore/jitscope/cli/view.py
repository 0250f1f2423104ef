"""`jitscope view`: the page, served to this machine alone."""

from __future__ import annotations

import argparse
import contextlib
import tempfile
import threading
import webbrowser
from pathlib import Path

import jitscope
from jitscope.cli.piped import copy_standard_input
from jitscope.cli.terminal import say, show
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import open_blob
from jitscope.formats.shards import set_kind
from jitscope.integrations.server import ViewServer
from jitscope.readers.checkpoint import Checkpoint

# A browser keeps a started Python for each port, so the same port makes the next start quick.
_USUAL_PORT = 8437


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the model to show")
    parser.add_argument("--port", type=_port, metavar="N", help=f"default: {_USUAL_PORT}, or else any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> None:
    if args.file != Path("-"):
        _serve(args, [] if args.file is None else _files(args.file))
        return
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "model")).open("wb") as copy:
            copy_standard_input(copy)
        _serve(args, [path])


def _serve(args: argparse.Namespace, files: list[Path]) -> None:
    with _listen(args.port, files) as server, contextlib.suppress(KeyboardInterrupt):
        show(server.address)
        say("Press Ctrl+C to stop.")
        if not args.no_browser:
            # Some browsers keep the caller waiting until they are closed.
            threading.Thread(target=_open_browser, args=(server.address,), daemon=True).start()
        server.serve_forever()


def _files(path: Path) -> list[Path]:
    """Of a folder or an index, only the files that the model is read from."""
    if not path.is_dir():
        if path.exists() and not path.is_file():
            raise Error(f"{path} is not a file")
        blob = open_blob(path)
        if set_kind(blob, blob.head(64)) is None:
            return [path]
    model = jitscope.load(path)
    if not isinstance(model, Checkpoint) or not model.paths:
        raise Error(f"{path} is not a folder of weights. Name the model's file.")
    return [Path(name) for name in model.paths]


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def _listen(port: int | None, files: list[Path]) -> ViewServer:
    file, others = files[0] if files else None, files[1:]
    try:
        return ViewServer(_USUAL_PORT if port is None else port, file, others)
    except OSError as error:
        if port is None:
            return ViewServer(0, file, others)
        raise Error(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error


def _open_browser(address: str) -> None:
    if not webbrowser.open(address):
        say("No browser was found. Open the address above in one.")
