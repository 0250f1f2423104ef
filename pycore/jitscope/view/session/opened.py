"""An open model, and the answers that do not depend on how a function of it is drawn."""

from __future__ import annotations

import json
from binascii import b2a_base64
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Final, Literal, cast

from jitscope.diagnostics import CompileError, Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.model.lookup import find_function
from jitscope.model.modules import module_tree
from jitscope.view.inspector.details import tensors_of
from jitscope.view.inspector.statistics import size_text
from jitscope.view.session.contents import ContentTree
from jitscope.view.session.drawing import View, label_of

if TYPE_CHECKING:
    from jitscope.analysis.signature import Signature
    from jitscope.ir.function import Function
    from jitscope.model.model import Model
    from jitscope.view.protocol.session import Audit, Chunk, FileDetails, Finding, FunctionEntry, Overview, ViewKey

_VIEWS_KEPT: Final = 3
_CHUNK_BYTES: Final = 4 << 20
_SECTIONS: Final = ("model", "module", "function")


class OpenModel:
    def __init__(self, model: Model, name: str, size: int | None = None) -> None:
        self.model = model
        self.name = name
        self._size = size
        self._signatures: dict[str, Signature] = {}
        self._views: dict[str, View] = {}
        self._contents: ContentTree | None = None
        self._download: tuple[str, bytes] | None = None
        self.entry = model.entry or next(iter(model.functions.values()), None)

    def overview(self) -> Overview:
        entry = self.entry.qualified_name if self.entry else None
        return {"name": self.name, "format": self.model.format, "entry": entry}

    def file(self) -> FileDetails:
        facts = [("Name", self.name), ("Format", self.model.format)]
        if self._size is not None:
            facts.append(("Size", size_text(self._size)))
        return {"facts": facts, "extraFiles": list(self.model.extra_files), "warnings": list(self.model.warnings)}

    def audit(self) -> Audit:
        from jitscope.readers.audit.findings import audit

        found = audit(self.model)
        findings: list[Finding] = [
            {
                "name": finding.name,
                "level": "danger" if finding.is_dangerous else "unknown" if finding.is_flagged else "expected",
                "reason": finding.reason if finding.is_flagged else "",
            }
            for finding in found.findings
        ]
        findings += [{"name": "not scanned", "level": "unknown", "reason": reason} for reason in found.unread]
        # Typed text is never loaded by PyTorch, so it has nothing to be said of it unless it reaches outside.
        is_moot = self.model.find_risks is None and not findings
        return {"summary": "" if is_moot else found.verdict, "findings": findings}

    def contents(self) -> ContentTree:
        if self._contents is None:
            self._contents = ContentTree(self.model)
        return self._contents

    def function(self, name: str) -> Function:
        return find_function(self.model, name).function

    def functions(self) -> list[FunctionEntry]:
        """The model's own methods, then those of its submodules in the order of the tree, then the rest."""
        tree = module_tree(self.model)
        first_uses = {}
        for position, module in enumerate(tree.walk() if tree else ()):
            if module.instance is not None and module.instance.type not in first_uses:
                first_uses[module.instance.type] = (position, module.path)
        entries = []
        for function in self.model.functions.values():
            position, path = first_uses.get(function.owner, (0, None)) if function.owner else (0, None)
            section: Literal["model", "module", "function"] = (
                "function" if path is None else "module" if path else "model"
            )
            entry: FunctionEntry = {"name": function.qualified_name, "label": label_of(function), "section": section}
            order = (_SECTIONS.index(section), position, function is not self.entry, function.name != "forward")
            if path:
                entry["module"] = path
            entries.append((order, entry))
        return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]

    def signature(self, name: str) -> str:
        function = self.function(name)
        try:
            return function.schema.signature
        except Error:
            return f"{function.name}(…) does not compile"

    def view(self, key: ViewKey) -> View:
        """Kept for a while, so that switching back and forth costs nothing."""
        name = json.dumps([key["function"], key["exact"], key["inputs"], key.get("sizes")])
        view = self._views.pop(name, None) or View(self.model, key, self._inputs(key))
        self._views[name] = view
        if len(self._views) > _VIEWS_KEPT:
            del self._views[next(iter(self._views))]
        return view

    def inferred(self, function: str) -> Signature:
        from jitscope.analysis.signature import infer_signature

        if function not in self._signatures:
            self._signatures[function] = infer_signature(self.model, function)
        return self._signatures[function]

    def _inputs(self, key: ViewKey) -> list[str] | None:
        if key["inputs"] is not None or "sizes" not in key:
            return key["inputs"]
        try:
            return self.inferred(key["function"]).drawn_inputs(key["sizes"])
        except CompileError:
            return None  # The picture shows it.

    def tensor(self, key: str) -> Tensor:
        """The tensor that a `TensorRow` names: by its place in a checkpoint, its dotted name, or the box it is on."""
        found: object = None
        match json.loads(key):
            case ["item", int(row)]:
                found = self.contents().tensors.get(row)
            case ["state", str(name)]:
                found = self._state.get(name)
            case ["box", dict(view_key), str(box), int(position)]:
                view = self.view(cast("ViewKey", view_key))
                found = tensors_of(view, view.box(box))[position].value
        if not isinstance(found, Tensor):
            raise Error("these values are packed in a form that jitscope cannot read")
        return found

    @cached_property
    def _state(self) -> dict[str, object]:
        tree = module_tree(self.model)
        return {info.name: info.value for module in (tree.walk() if tree else ()) for info in module.tensors}

    def chunk(self, name: str, read: Callable[[], bytes], position: int) -> Chunk:
        """A piece of the download `name`, which is read once and kept until its last piece."""
        if self._download is None or self._download[0] != name:
            self._download = (name, read())
        data, end = self._download[1], position + _CHUNK_BYTES
        if end >= len(data):
            self._download = None
        return {
            "data": b2a_base64(data[position:end], newline=False).decode(),
            "next": end if end < len(data) else None,
        }
