"""Finds the models at a path, which may be a file, a folder, or the index of the files beside it."""

from __future__ import annotations

import os
from typing import IO

from jitscope.formats.bytes.blobs import open_blob
from jitscope.formats.bytes.directory import Directory
from jitscope.formats.detect import HEAD, Found, find_in_directory, find_models
from jitscope.formats.shards import main_name, set_kind


def locate(source: str | os.PathLike[str] | IO[bytes], member: str | None) -> dict[str, Found]:
    """As `find_models`. Of a Hugging Face folder it gives the weights alone, unless `member` asks for another file."""
    named = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    path = os.fsdecode(named) if isinstance(named, str | bytes | os.PathLike) else ""
    if named is source and os.path.isdir(path):
        directory = Directory(path)
        main = None if member else main_name(directory.top_names(), directory)
        models = find_in_directory(directory, main)
    else:
        file = open_blob(source)
        if os.path.isfile(path) and (kind := set_kind(file, file.head(HEAD))):
            home = Directory(os.path.dirname(path))
            return {"": Found(kind, file, home, os.path.basename(path), home=home, path=os.path.dirname(path) or ".")}
        models = find_models(file)
    return {name: found._replace(path=path) for name, found in _preferred(models, member).items()}


def _preferred(models: dict[str, Found], member: str | None) -> dict[str, Found]:
    mains = {name.rpartition("/")[0]: name for name, found in models.items() if found.is_main}
    if member is not None:
        name = mains.get(member.rstrip("/"))
        return models if name is None or member in models else {member: models[name]}
    top = min(mains, key=len, default=None)
    if top is not None and all([name.startswith(f"{top}/") for name in models if top]):
        return {mains[top]: models[mains[top]]}
    return models
