"""Which files of a folder make one model: Hugging Face's shards and index, or a distributed checkpoint."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error, shorten
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.bytes.directory import is_inside
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder

CONFIGS: Final = ("config.json", "adapter_config.json")
_USUAL_NAMES: Final = [
    name + index
    for name in (
        "model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.safetensors",
        "diffusion_pytorch_model.bin", "adapter_model.safetensors", "adapter_model.bin",
    )
    for index in ("", ".index.json")
]  # fmt: skip
"""In the order in which Hugging Face's libraries look for them."""
_INDEX_NAME: Final = r".*\.index(\.\w+)?\.json"
_METADATA_NAME: Final = r"(__\d+)?\.metadata"
_NUMBERED: Final = r"(.*-)(\d{1,6})-of-(\d{1,6})(\.[\w.]+)"

SetKind = Literal["sharded", "distributed"]


class FileSet(NamedTuple):
    kind: SetKind
    main: str
    """The index or the metadata. Shards that have neither go by the first of them."""
    files: list[str]
    """All that it accounts for."""


def set_kind(file: Blob, head: bytes) -> SetKind | None:
    """Of a file that lists the others of its set."""
    if head[:1] == b"\x80":
        return "distributed" if b"torch.distributed.checkpoint.metadata" in head[:64] else None
    is_json = head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" and file.size <= limits.RECORD_BYTES
    return "sharded" if is_json and re.search(rb'"weight_map"\s*:\s*\{', file.head(limits.MIB)) else None


def weight_map(index: Blob, name: str) -> dict[str, str]:
    """The shard of each tensor."""
    parsed = parse_json(index.whole(name, limits.RECORD_BYTES), name)
    found = parsed.get("weight_map")
    if not isinstance(found, dict) or not found or not all([isinstance(shard, str) for shard in found.values()]):
        raise Error(f"{name} is a damaged index of a sharded checkpoint: it does not name a file for each tensor")
    for shard in set(found.values()):
        if not is_inside(shard):
            raise Error(f"{name} names a file outside its folder, which jitscope does not open: {shorten(shard)!r}")
    return found


def shard_number(name: str) -> tuple[int, int] | None:
    """The 2 and the 4 of `model-00002-of-00004.safetensors`."""
    parts = re.fullmatch(_NUMBERED, name[-300:])
    return (int(parts[2]), int(parts[3])) if parts else None


def numbered_like(name: str, names: Iterable[str]) -> list[str]:
    pattern = _without_number(name)
    return sorted([other for other in names if _without_number(other) == pattern])


def _without_number(name: str) -> str:
    return re.sub(r"-\d{1,6}(-of-\d{1,6}\.)", r"-*\1", name)


def metadata_files(main: str, folder: Folder) -> list[str]:
    """Saved without collectives, each rank writes its own."""
    if not re.fullmatch(r"__\d+\.metadata", main):
        return [main]
    return sorted([name for name in folder.names() if re.fullmatch(r"__\d+\.metadata", name)])


def find_sets(folder: Folder, names: list[str]) -> list[FileSet]:
    sets: list[FileSet] = []
    taken: set[str] = set()
    numbered: dict[str, list[str]] = {}
    for name in names:
        base = name.rpartition("/")[2]
        prefix = name.removesuffix(base)
        if shard_number(base):
            numbered.setdefault(_without_number(name), []).append(name)
        elif name not in taken and re.fullmatch(f"{_INDEX_NAME}|{_METADATA_NAME}", base):
            blob = folder.blob(name)
            kind = set_kind(blob, blob.head(64))
            if kind == "sharded":
                files = [prefix + shard for shard in set(weight_map(blob, name).values())]
            elif kind == "distributed":
                own = re.compile(rf"{re.escape(prefix)}([^/]*\.distcp|{_METADATA_NAME})").fullmatch
                files = list(filter(own, names))
            else:
                continue
            sets.append(FileSet(kind, name, [name, *files]))
            taken.update(files)
    for files in numbered.values():
        if len(files) == (shard_number(files[0]) or (0, 0))[1] > 1 and taken.isdisjoint(files):
            sets.append(FileSet("sharded", min(files), files))
    return sets


def main_name(names: Iterable[str], folder: Folder, prefix: str = "") -> str | None:
    """Which of these a library would load from the folder, where a trainer leaves other files beside it."""
    present = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    is_described = any([prefix + config in folder for config in CONFIGS])
    usual = [name for name in _USUAL_NAMES if name in present and (is_described or name.endswith(".json"))]
    # A repository may keep the index of a format whose shards were not downloaded.
    for name in usual:
        if not name.endswith(".json") or _has_shards(folder, prefix, name):
            return prefix + name
    return prefix + usual[0] if usual else prefix + ".metadata" if ".metadata" in present else None


def _has_shards(folder: Folder, prefix: str, index: str) -> bool:
    blob = folder.blob(prefix + index)
    if set_kind(blob, blob.head(64)) != "sharded":
        return False
    return all([prefix + shard in folder for shard in set(weight_map(blob, index).values())])


def require(folder: Folder, shards: list[str], what: str) -> None:
    lacking = [shorten(shard) for shard in shards if shard not in folder]
    if len(lacking) == len(shards):
        raise Error(
            f"this is {what}, and its shards ({len(shards):,}, such as {lacking[0]}) are not with it. "
            "Open the whole folder"
        )
    if lacking:
        named = ", ".join(lacking[:3]) + (f" and {len(lacking) - 3:,} more" if len(lacking) > 3 else "")
        raise Error(f"the checkpoint is incomplete: of its {len(shards):,} shards it lacks {named}")
