"""Finds the built page inside the package, and writes files so that a failure loses nothing."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from jitscope.diagnostics import Error

_BUILT = Path(__file__).resolve().parents[1] / "_web"


def built(name: str) -> Path:
    """A file or folder that the build put into the package."""
    if not _BUILT.is_dir():
        raise Error("this copy of jitscope has no built page. In a checkout, run `python scripts/build_site.py`.")
    return _BUILT / name


def site_files() -> dict[str, Path]:
    site = built("site")
    return {path.relative_to(site).as_posix(): path for path in sorted(site.rglob("*")) if path.is_file()}


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".jitscope-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()
