"""Writes a program into a folder: whole or not at all, and never over a file that is not our own."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, NamedTuple

from jitscope.decompiler.classes.loading import WEIGHTS_FILE
from jitscope.decompiler.program import Program, write_program
from jitscope.diagnostics import Error
from jitscope.formats.safetensors_writer import SafetensorsWriter
from jitscope.model.model import Model

SOURCE_FILE: Final = "model.py"


class Decompiled(NamedTuple):
    source: str
    """The text of `model.py`."""
    warnings: list[str]
    """All in which it differs from the file."""


def files_of(program: Program) -> dict[str, Iterable[bytes]]:
    """Each file's bytes, in pieces. They can be read more than once."""
    return {WEIGHTS_FILE: SafetensorsWriter(program.tensors), SOURCE_FILE: [program.source.encode()]}


def decompile(model: Model, directory: str | os.PathLike[str] | None = None) -> Decompiled:
    program = write_program(model)
    if directory is not None:
        _save(files_of(program), Path(directory))
    return Decompiled(program.source, program.warnings)


def _save(files: dict[str, Iterable[bytes]], directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise Error(f"{directory} is a file. Name a folder to write {SOURCE_FILE} and {WEIGHTS_FILE} into")
    # An earlier result may have been edited or trained since, so only a file that would not change may exist.
    for name in reversed(files):
        if os.path.lexists(directory / name) and not _holds(directory / name, files[name]):
            raise Error(f"{directory / name} exists and has other contents. Remove it, or name another folder")
    created = [folder for folder in (directory, *directory.parents) if not folder.exists()]
    placed: list[Path] = []
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".jitscope-", dir=directory) as scratch:
            lacking = [name for name in files if not (directory / name).exists()]
            for name in lacking:
                with Path(scratch, name).open("wb") as file:
                    file.writelines(files[name])
            for name in lacking:
                placed.append(Path(scratch, name).rename(directory / name))
    except BaseException:
        with suppress(OSError):
            for path in placed:
                path.unlink()
            for folder in created:
                folder.rmdir()
        raise


def _holds(path: Path, pieces: Iterable[bytes]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)
