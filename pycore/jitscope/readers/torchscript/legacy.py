"""Archives with a `model.json`, as PyTorch 1.0 to 1.2 wrote them.

Modules had no classes then: the JSON describes each one, and names a file that holds just its methods.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from jitscope import dtypes, limits
from jitscope.diagnostics import Source, Span
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expect, reading
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.formats.torch.debug import DebugRecords
from jitscope.formats.torch.script import extra_files
from jitscope.formats.torch.storages import unpickle_attributes
from jitscope.frontend.saved.definitions import SavedFunction, SavedUnit
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from jitscope.model.model import Model
from jitscope.nesting import deep_recursion
from jitscope.readers.torchscript.model import Functions, ScriptModel
from jitscope.readers.torchscript.origins import Origins
from jitscope.readers.torchscript.state import StateReader
from jitscope.syntax import outline

_DTYPES = dtypes.BY_NAME | dtypes.BY_METHOD | {"1": dtypes.BY_NAME["float32"]}
"""By the name of a `dataType`, or by its number where JSON was written without names."""


def read_legacy(folder: Folder) -> Model:
    with reading("model.json"), deep_recursion():
        description = parse_json(folder.read("model.json", limits.RECORD_BYTES), "model.json")
        reader = _Reader(folder, description)
        root = reader.module(description["mainModule"])
        format_ = f"TorchScript v1 (model.json, protocol {int(description.get('protoVersion', 1))})"
    model = ScriptModel(format_, root)
    model.warnings = reader.unit.warnings
    model.functions = Functions(reader.files, reader.functions_in)
    model.extra_files = extra_files(folder)
    return model


class _Reader:
    def __init__(self, folder: Folder, description: Any) -> None:
        self._folder = folder
        self._storages: dict[str, Storage] = {}
        self._tensors = [self._tensor(entry) for entry in description.get("tensors", [])]
        self._classes: dict[str, ClassType] = {}
        self._sources: dict[str, Source] = {}
        self.unit = SavedUnit(self._library, lambda: self._tensors, version=1)
        self._state = StateReader(self.unit)

    def files(self) -> list[str]:
        names = [name for name in self._folder.within("libs/").names() if name.endswith(".py")]
        return ["", *[name[:-3].replace("/", ".") for name in names]]

    def functions_in(self, qualifier: str) -> Iterator[Function]:
        if qualifier:
            return self.unit.functions_in(qualifier)
        return iter([method for class_ in self._classes.values() for method in class_.members.methods.values()])

    def _library(self, qualifier: str) -> Source | None:
        name = f"libs/{qualifier.replace('.', '/')}.py"
        return self._source(name, None) if name in self._folder else None

    def _source(self, name: str, debug_name: str | None) -> Source:
        if name not in self._sources:
            code = self._folder.read(name, limits.CODE_BYTES).decode(errors="replace")
            source = self._sources[name] = Source(name, code)
            source.find_origin = Origins(partial(self._debug_records, debug_name, code), self.unit.warn).find
        return self._sources[name]

    def _debug_records(self, name: str | None, code: str) -> DebugRecords | None:
        if name is None or name not in self._folder:
            return None
        return DebugRecords(name, self._folder.read(name, limits.RECORD_BYTES), code)

    @cached_property
    def _attributes(self) -> list[object]:
        return [self._state.restore(value) for value in unpickle_attributes(self._folder, self._tensors)]

    def _tensor(self, entry: Any) -> Tensor:
        key, kind = expect(entry["data"]["key"], str), str(entry.get("dataType", "FLOAT"))
        if key not in self._storages:
            self._storages[key] = Storage(key, self._folder.blob(key), _DTYPES[kind.lower()])
        shape, strides = [tuple([int(size) for size in entry.get(field, [])]) for field in ("dims", "strides")]
        return Tensor(self._storages[key], shape, strides, int(entry.get("offset", 0)))

    def module(self, entry: Any, prefix: str = "__torch__") -> Instance:
        name = f"{prefix}.{expect(entry.get('name') or 'Module', str)}"
        class_ = ClassType(name if name not in self._classes else f"{name}_{len(self._classes)}", is_module=True)
        self._classes[class_.name] = class_
        members, instance = class_.members, Instance(class_, {})

        def add(attribute: Any, type_: t.Type) -> str:
            members.attributes[expect(attribute["name"], str)] = type_
            return str(attribute["name"])

        for parameter in entry.get("parameters", []):
            (members.buffers if parameter.get("isBuffer") else members.parameters).append(add(parameter, t.TENSOR))
            instance.attributes[parameter["name"]] = self._tensors[int(parameter.get("tensorId", 0))]
        for attribute in entry.get("attributes", []):
            text = expect(attribute["type"], str)
            add(
                attribute,
                self.unit.attribute_type(class_, attribute["name"], Span(Source("model.json", text), 0, len(text))),
            )
            if int(attribute.get("id", 0)) >= 0:
                value = instance.attributes[attribute["name"]] = self._attributes[int(attribute.get("id", 0))]
                if isinstance(value, Tensor) and attribute["name"] != "training":
                    members.buffers.append(attribute["name"])
        for child in entry.get("submodules", []):
            submodule = self.module(child, name)
            instance.attributes[add(child, submodule.type)] = submodule
        members.attributes.setdefault("training", t.BOOL)

        if "torchscriptArena" in entry:
            source = self._source(entry["torchscriptArena"]["key"], entry.get("torchscriptDebugArena", {}).get("key"))
            for method, definition in outline.definitions(source).items():
                members.methods[method] = SavedFunction(self.unit, f"{class_.name}.{method}", definition.span, class_)
        if "__setstate__" in members.methods and "getStateAttributeId" in entry:
            instance.state = self._attributes[int(entry["getStateAttributeId"])]
            self._state.initialize(instance)
        return instance
