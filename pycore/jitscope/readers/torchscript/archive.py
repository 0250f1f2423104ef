"""Archives with `code/` and `data.pkl`, which PyTorch has written since 1.3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial

from jitscope.diagnostics import Error, Source
from jitscope.formats.torch.script import ScriptArchive
from jitscope.frontend.saved.definitions import SavedUnit
from jitscope.ir.function import Function
from jitscope.ir.values import Instance
from jitscope.model.model import Model
from jitscope.readers.torchscript.model import Functions, ScriptModel
from jitscope.readers.torchscript.origins import Origins
from jitscope.readers.torchscript.state import StateReader

NEWEST_VERSION = 10


def read(archive: ScriptArchive) -> Model:
    def read_source(qualifier: str) -> Source | None:
        code = archive.code(qualifier)
        if code is None:
            return None
        source = Source(archive.code_name(qualifier), code)
        source.find_origin = Origins(partial(archive.debug_records, qualifier, code), unit.warn).find
        return source

    @cache
    def read_constants() -> Sequence[object]:
        return [state.restore(value) for value in archive.constants]

    def read_functions(qualifier: str) -> Iterator[Function]:
        try:
            yield from unit.functions_in(qualifier)
        except Error as error:
            unit.warn(f"the rest of {archive.code_name(qualifier)} was skipped: {error}")

    unit = SavedUnit(read_source, read_constants, archive.version)
    state = StateReader(unit)
    root = state.restore(archive.root)
    if not isinstance(root, Instance) or unit.type_named(root.type.name) is None:
        raise Error(f"the archive has no code for its root module, {archive.root.name}")
    if archive.version > NEWEST_VERSION:
        unit.warn(f"archive version {archive.version} is newer than any known: it is read as {NEWEST_VERSION}")

    notes = [note for note in ("mobile" * archive.is_mobile, archive.container) if note]
    format_ = f"TorchScript v{archive.version}" + (f" ({', '.join(notes)})" if notes else "")
    model = ScriptModel(format_, root, lambda: archive.traced_inputs)
    model.warnings = unit.warnings
    model.functions = Functions(lambda: archive.qualifiers, read_functions)
    model.read_constants = read_constants
    model.extra_files = archive.extra_files
    return model
