"""Lists what a file would make PyTorch import or reach. It reads pickles and saved code, and compiles nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.detect import Found, find_models
from jitscope.formats.pickle.unpickle import Unpickler
from jitscope.formats.torch.streams import allow_pickled_storages
from jitscope.model.audit import Audit, Finding
from jitscope.model.model import Model
from jitscope.readers.audit.risks import OUTSIDE_OPERATORS, judge_global, judge_operator

_BY_LAST_NAME = {kind.partition("::")[2]: kind for kind in OUTSIDE_OPERATORS if kind.startswith(("aten", "prim"))}
_WORDS = "|".join(_BY_LAST_NAME)
_TEXT_OR_COMMENT = r"""\"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|#[^\n]*"""
_MOST_PLACES = 20


def audit(model: Model) -> Audit:
    if model.find_risks is not None:
        return model.find_risks()
    scan = Scan()
    for name, function in model.functions.items():
        try:
            scan.add_operators([node.kind for node in function.graph.walk() if node.kind != "prim::PythonOp"], name)
        except Error:
            continue  # It is plain Python then, which the verdict speaks for.
    return scan.result()._replace(is_source=True)


def audit_file(found: Found) -> Audit:
    scan = Scan()
    try:
        scan.add_file(found)
    except Error as error:
        scan.unread.append(str(error))
    return scan.result()


def audit_checkpoint(found: Found, shards: dict[str, Found], globals_: dict[str, bool]) -> Audit:
    """`globals_` are those that reading the checkpoint met, so its main pickle need not be read again."""
    if found.kind == "package":
        return audit_file(found)
    scan = Scan()
    scan.add_globals(globals_, "the shards" if shards else "data.pkl" if found.kind == "checkpoint" else "the file")
    try:
        for part in shards.values() or [found]:
            if part.kind == "checkpoint":
                scan.add_lookalikes(part.folder)
                scan.add_records(part, but="data.pkl")
    except Error as error:
        scan.unread.append(str(error))
    return scan.result()


class Scan:
    def __init__(self) -> None:
        self.unread: list[str] = []
        self._findings: dict[tuple[str, str], Finding] = {}
        self._room = limits.ARCHIVE_TEXT_BYTES + limits.RECORD_BYTES
        self._steps_left = limits.ARCHIVE_STEPS
        self._packaged: set[str] = set()
        """The modules that a `torch.package` takes from its own source."""

    def result(self) -> Audit:
        order = sorted(self._findings.values(), key=lambda f: (not f.is_dangerous, not f.is_flagged, f.name))
        return Audit(order, self.unread)

    def add(self, finding: Finding | None) -> None:
        if finding is None:
            return
        known = self._findings.get((finding.kind, finding.name), finding)
        places = tuple(dict.fromkeys(known.where + finding.where))[:_MOST_PLACES]
        worst = finding if finding.is_flagged > known.is_flagged else known
        self._findings[finding.kind, finding.name] = worst._replace(where=places)

    def add_operators(self, kinds: Iterable[str], where: str) -> None:
        for kind in set(kinds):
            self.add(judge_operator(kind, (where,)))

    def add_file(self, found: Found) -> None:
        self.add_lookalikes(found.folder)
        if found.kind == "flatbuffer":
            self._add_flatbuffer(found.blob)
        elif found.kind == "exported":
            from jitscope.readers.exported.scan import scan_package

            scan_package(found.folder, self)
        elif found.kind in ("script", "model.json", "package", "checkpoint"):
            self.add_records(found)
        else:
            self._add_stream(found, "the file")

    def add_lookalikes(self, folder: Folder) -> None:
        """All code is scanned whatever its name, and an extra file is never run."""
        for name, blob in folder.lookalikes():
            if not name.lower().endswith((".py", ".debug_pkl")) and not name.startswith("extra/"):
                reason = "one of several records with this name but for its case; PyTorch may read any of them"
                self.add(Finding("code", name, (name,), True, reason))
                if name.lower().endswith((".pkl", ".pt")):
                    self.add_nested(blob, name)

    def add_nested(self, blob: Blob, where: str, containers: int = 0) -> None:
        """A record that PyTorch hands to `torch.load` or to `pickle.loads`.

        It may hold instances of so many classes as `containers`, which the program declares for its inputs.
        """
        try:
            self._spend(min(blob.size, limits.MIB // 64))
            for inner in find_models(blob).values():
                if inner.kind in ("checkpoint", "script"):
                    self.add_lookalikes(inner.folder)
                    is_script = "constants.pkl" in inner.folder
                    self._add_pickle(inner.folder, "data.pkl", where, is_script=is_script, containers=containers)
                else:
                    self._add_stream(inner._replace(kind="pickle") if inner.kind == "other" else inner, where)
        except Error as error:
            self.unread.append(f"{where}: {error}")

    def read(self, folder: Folder, name: str) -> bytes:
        self._spend(folder.blob(name).size)
        return folder.read(name)

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0 or self._steps_left < 0:
            raise Error("the file holds more code and pickles than the limit allows")

    def add_globals(self, globals_: dict[str, bool], where: str, *, is_script: bool = False) -> None:
        for name, is_called in globals_.items():
            finding = judge_global(name, is_called, (where,), is_script=is_script)
            if finding.is_flagged and name.rpartition(".")[0] in self._packaged:
                finding = Finding("global", name, (where,), False, "its source is in the package")
            self.add(finding)

    def _add_stream(self, found: Found, where: str) -> None:
        from jitscope.readers.checkpoint import read_value

        globals_: dict[str, bool] = {}
        try:
            read_value(found, globals_)
        finally:
            self.add_globals(globals_, where)

    def add_records(self, found: Found, but: str = "") -> None:
        folder, is_package = found.folder, found.kind == "package"
        resources = set()
        if is_package:
            from jitscope.formats.torch.package import pickle_names

            resources = set(pickle_names(folder))
            extern = set(self.read(folder, ".data/extern_modules").decode(errors="replace").split())
            for name in folder.names():
                parts = name.removesuffix(".py").removesuffix("/__init__").split("/")
                is_own = extern.isdisjoint([".".join(parts[: end + 1]) for end in range(min(len(parts), 50))])
                if name.endswith(".py") and is_own:
                    self._packaged.add(".".join(parts))
        # `torch.load` takes an archive with no constants.pkl for a checkpoint, and gives it to Python's unpickler.
        is_unpickled = found.kind == "checkpoint" or (found.kind == "script" and "constants.pkl" not in folder)
        for name in folder.names():
            lower = name.lower()
            if not (lower.endswith((".pkl", ".py")) or name in resources) or name == but:
                continue
            is_script = name.startswith(".data/ts_code/") if is_package else found.kind != "checkpoint"
            if name.startswith(("extra/", "debug/")) and not is_package:
                continue
            if not lower.endswith(".py"):
                self._add_pickle(folder, name, name, is_script=is_script and not is_unpickled)
            elif is_script:
                self._add_code(self.read(folder, name).decode(errors="replace"), name)
            elif is_package:
                self.add(Finding("code", name, (name,), True, "Python source that runs when the package is loaded"))

    def _add_pickle(self, folder: Folder, name: str, where: str, *, is_script: bool, containers: int = 0) -> None:
        data = self.read(folder, name)
        if name == "bytecode.pkl":
            self.add_operators([kind for kind in OUTSIDE_OPERATORS if kind.encode() in data], where)
        reader = Unpickler(where)
        reader.builders = {"_codecs.encode": reader.builders["_codecs.encode"]}
        allow_pickled_storages(reader)
        try:
            reader.load(data, check_sharing=False)
        except Error as error:
            self.unread.append(str(error))
        self._steps_left -= reader.steps
        made = [name for name, is_called in reader.globals.items() if is_called and name not in reader.invoked]
        findings = [judge_global(name, True, (where,)) for name in made if containers]
        classes = [finding for finding in findings if finding.is_flagged and not finding.is_dangerous]
        for finding in classes if len(classes) <= containers else ():
            del reader.globals[finding.name]
            self.add(finding._replace(is_flagged=False, reason="a container that the program takes its inputs in"))
        self.add_globals(reader.globals, where, is_script=is_script)

    def _add_flatbuffer(self, blob: Blob) -> None:
        from jitscope.formats.torch.flatbuffer import FlatbufferArchive

        archive = FlatbufferArchive(blob)
        for qualifier in archive.qualifiers:
            self._add_code(archive.code(qualifier) or "", archive.code_name(qualifier))
        self.add_operators(archive.bytecode_operators(), "bytecode")

    def _add_code(self, text: str, where: str) -> None:
        """Errs towards flagging: `x.save(…)` is `aten::save` if `x` is a tensor, and only compiling would tell."""
        if "ops" not in text and not any([word in text for word in _BY_LAST_NAME]):
            return
        kinds = []
        if "getattr" in text:
            kinds += [_BY_LAST_NAME[word] for word in re.findall(rf""",\s*["']({_WORDS})["']\s*[,)]""", text)]
        bare = re.sub(r"\s*+\.[\s\\]*+|(\s)\s*+", lambda gap: gap[1] or ".", re.sub(_TEXT_OR_COMMENT, "", text))
        kinds += [f"{space}::{name}" for space, name in re.findall(r"(?<![\w.])ops\.(\w+)\.(\w+)", bare)]
        kinds += [_BY_LAST_NAME[word] for word in re.findall(rf"(?<!\bself)\.({_WORDS})\b", bare)]
        kinds += [_BY_LAST_NAME[word] for word in re.findall(rf"\bself\.({_WORDS})\s*\(", bare)]
        self.add_operators(kinds, where)
