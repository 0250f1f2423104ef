"""Finds the models in a file by its content, looking inside zip, gzip and tar."""

from __future__ import annotations

from typing import Literal, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, InMemory
from jitscope.formats.bytes.directory import Directory
from jitscope.formats.bytes.inflate import GZIP, Inflated
from jitscope.formats.bytes.zip import Folder, Zip, ZipMember
from jitscope.formats.guard import size_text
from jitscope.formats.shards import find_sets, main_name

Kind = Literal[
    "script", "model.json", "checkpoint", "package", "exported",
    "flatbuffer", "safetensors", "old checkpoint", "tar checkpoint", "pickle", "sharded", "distributed", "other",
]  # fmt: skip

HEAD = 2048
_OLD_MAGIC = (b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", b"119547037146038801333356")
_MARKERS = (
    "data.pkl", "constants.pkl", "version", "model.json", "archive_format",
    "serialized_exported_program.json", ".data/extern_modules",
)  # fmt: skip


class Found(NamedTuple):
    """A model: the records under one folder of an archive, or else a whole file."""

    kind: Kind
    blob: Blob
    folder: Folder
    part: str = ""
    """Which of its models, where one archive holds several. Of a set of files, the one that lists the others."""
    home: Folder | None = None
    """The folder that it lies in, if it was opened as a part of one."""
    is_main: bool = False
    """It is what a library would load from that folder."""
    wrappers: tuple[tuple[str, str], ...] = ()
    """What lies around it, outermost first: "folder", "zip", "tar" or "gzip", and its name in that."""
    member: str = ""
    path: str = ""
    """The file or folder that was opened."""

    def inside(self, kind: str, name: str) -> Found:
        return self._replace(wrappers=((kind, name), *self.wrappers))


class LimitError(Error):
    """Ends the whole search, where any other fault costs only the member that has it."""


def find_models(file: Blob) -> dict[str, Found]:
    """By member name, which is "" for a file that is itself the model. It is "other" if nothing is recognised."""
    return _Search(file.size).in_file(file, 0)


def find_in_directory(directory: Directory, only: str | None) -> dict[str, Found]:
    return _Search(0).in_folder(InMemory(b""), directory, 0, only)


def _file_kind(head: bytes) -> Kind:
    if any([magic in head[:32] for magic in _OLD_MAGIC]):
        return "old checkpoint"
    if head[4:8] == b"PTMF":
        return "flatbuffer"
    if head[8:9] == b"{" and head[5:8] == b"\0\0\0" and head[9:].lstrip()[:1] in b'"}':
        return "safetensors"
    if head[:1] == b"\x80" and head[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        return "pickle"
    return "other"


def _folder_kind(folder: Folder) -> Kind:
    if ".data/extern_modules" in folder:
        return "package"
    if "serialized_exported_program.json" in folder or (
        "archive_format" in folder and folder.blob("archive_format").head(3) == b"pt2"
    ):
        return "exported"
    has_version = "version" in folder or ".data/version" in folder
    if "model.json" in folder and has_version and "data.pkl" not in folder:
        return "model.json"
    if "code/__torch__.py" in folder or ("constants.pkl" in folder and (has_version or "data.pkl" in folder)):
        return "script"
    if has_version + ("data.pkl" in folder) + ("data/0" in folder or "byteorder" in folder) >= 2:
        return "checkpoint"
    return "other"


def _is_tar(head: bytes) -> bool:
    from jitscope.formats.bytes.tar import is_tar  # Opening a zip need not wait for `tarfile` to be imported.

    return is_tar(head)


def _is_litter(name: str) -> bool:
    return name.startswith(("__MACOSX/", "._")) or "/._" in name


class _Search:
    def __init__(self, size: int) -> None:
        self._allowance = self._room = limits.INFLATED_BYTES + limits.INFLATED_RATIO * size
        self._members_left = limits.BUNDLE_MEMBERS

    def in_file(self, file: Blob, depth: int) -> dict[str, Found]:
        head = file.head(HEAD)
        kind = _file_kind(head)
        is_gzip, is_zip = head.startswith(b"\x1f\x8b\x08"), head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        is_bundle = is_gzip or is_zip or (kind == "other" and _is_tar(head))
        if (is_bundle or kind != "other") and isinstance(file, ZipMember) and file.packed_size is not None:
            self._spend(file.size)
        if not is_bundle:
            return {"": Found(kind, file, Folder())}
        if depth > limits.BUNDLE_DEPTH:
            raise LimitError(f"archives are nested deeper than the limit of {limits.BUNDLE_DEPTH}")
        if is_gzip:
            inflated = Inflated(file, 0, "the gzip file", GZIP)
            inflated.measure(self._spend)
            return {name: model.inside("gzip", "") for name, model in self.in_file(inflated, depth + 1).items()}
        if is_zip:
            return self.in_folder(file, Zip(file), depth)
        from jitscope.formats.bytes.tar import Tar

        folder = Tar(file)
        if all([name in folder for name in ("pickle", "storages", "tensors")]):
            return {"": Found("tar checkpoint", file, folder)}
        return self.in_folder(file, folder, depth)

    def in_folder(self, file: Blob, folder: Folder, depth: int, only: str | None = None) -> dict[str, Found]:
        """With `only`, no other file is looked at."""
        found: dict[str, Found] = {}
        container = "folder" if isinstance(folder, Directory) else "zip" if isinstance(folder, Zip) else "tar"
        names = [only] if only else list(folder.names())
        roots = {} if only else self._roots(file, folder)
        for root, model in roots.items():
            if container != "zip" or root.count("/") != 1 or not all([name.startswith(root) for name in names]):
                model = model.inside("unpacked", root)  # PyTorch reads only a zip that holds one folder.
            parts = _parts(model)
            for part in parts:
                found[f"{root}{part}" if len(parts) > 1 else root.rstrip("/")] = model._replace(part=part)
        prefixes = tuple(roots)
        others = [name for name in names if not name.startswith(prefixes) and not _is_litter(name)]
        if roots and not others and len(found) == 1:
            return {"": found.popitem()[1]}
        self._count(len(others))
        problems: list[str] = []
        taken: set[str] = set()
        for kind, name, files in find_sets(folder, others):
            home = _home(folder, name)
            found[name] = Found(kind, folder.blob(name), home, name.rpartition("/")[2], home).inside(container, name)
            taken.update(files)
        for name in folder.in_stored_order([name for name in others if name not in taken]):
            try:
                blob = folder.blob(name)
                if container == "folder":
                    if blob.head(2) == b"\x1f\x8b":
                        continue  # A data set, more likely than not, and slow to look into.
                    self._room += limits.INFLATED_RATIO * blob.size
                inner = self.in_file(blob, depth + 1)
            except LimitError:
                raise
            except Error as error:
                problems.append(f"{name}: {error}")
                continue
            for key, model in inner.items():
                if model.kind != "other":
                    placed = model if key else model._replace(home=_home(folder, name))
                    found[f"{name}/{key}" if key else name] = placed.inside(container, name)
        # Labels and settings are often pickled beside a model.
        found = {name: model for name, model in found.items() if model.kind != "pickle"} or found
        if not found:
            raise Error(problems[0] if problems else _no_model(folder, others))
        homes: dict[str, list[str]] = {}
        for name in found:
            homes.setdefault(name[: name.rfind("/") + 1], []).append(name)
        mains = {main_name(beside, folder, prefix) for prefix, beside in homes.items()}
        for name, model in found.items():
            found[name] = model._replace(member=name, is_main=model.is_main or name in mains)
            model.folder.warnings.extend([f"skipped {problem}" for problem in problems[:10]])
        return found

    def _roots(self, file: Blob, folder: Folder) -> dict[str, Found]:
        """The folders that hold an archive as PyTorch lays it out, without those inside another."""
        marked = [name for name in folder.names() if name.endswith(_MARKERS) and not _is_litter(name)]
        self._count(len(marked))
        candidates = {name[: name.rfind("/") + 1].removesuffix(".data/") for name in marked}
        roots: dict[str, Found] = {}
        last = None
        for root in sorted(candidates):
            if last is None or not root.startswith(last):
                inner = folder.within(root)
                if (kind := _folder_kind(inner)) != "other":
                    roots[root], last = Found(kind, file, inner), root
        if len(roots) > limits.BUNDLE_MODELS:
            raise LimitError(f"the archive holds more than the limit of {limits.BUNDLE_MODELS} unpacked models")
        return roots

    def _count(self, members: int) -> None:
        self._members_left -= members
        if self._members_left < 0:
            raise LimitError(f"the archive has more than the limit of {limits.BUNDLE_MEMBERS:,} members")

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise LimitError(
                f"the file inflates to more than {size_text(self._allowance)}, the limit for a file of its size. "
                "If you trust it, unpack it first"
            )


def _home(folder: Folder, name: str) -> Folder:
    return folder.within(name[: name.rfind("/") + 1])


def _parts(model: Found) -> list[str]:
    if model.kind == "exported":
        return [name[:-5] for name in model.folder.within("models/").names() if name.endswith(".json")] or [""]
    if model.kind == "package":
        from jitscope.formats.torch.package import package_parts

        return package_parts(model.folder)
    return [""]


def _no_model(folder: Folder, names: list[str]) -> str:
    from jitscope.formats import foreign

    if known := foreign.describe_folder(folder):
        return foreign.refusal(*known)
    listed = []
    for name in names[:5]:
        known = foreign.describe(folder.blob(name).head(HEAD))
        listed.append(f"{name[:200]} ({known[0]})" if known else name[:200])
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    what = "folder" if isinstance(folder, Directory) else "archive"
    return f"this {what} holds no PyTorch model: " + (f"it has {', '.join(listed)}{more}" if names else "it is empty")
