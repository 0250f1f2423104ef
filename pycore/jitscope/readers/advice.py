"""The Python that loads one particular checkpoint and exports a graph. Text from the file enters it only by `repr`."""

from __future__ import annotations

import os
import re
from typing import Final, NamedTuple

from jitscope import dtypes
from jitscope.formats.detect import Found
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.shards import CONFIGS
from jitscope.readers.audit.risks import judge_global
from jitscope.readers.tree import Entry, Tree

_BUILD: Final = "model = MyModel()  # the class that these weights belong to"
_EXAMPLE: Final = "example = torch.randn(1, 3, 224, 224)  # an input that the model takes"
_EXPORT: Final = 'torch.export.save(torch.export.export(model.eval(), (example,)), "model.pt2")'
_TRACE: Final = 'torch.jit.trace(model.eval(), example).save("traced.pt")'
_TRUST: Final = "  # runs code from the file: only if you trust it"
_USUAL_KEYS: Final = ("state_dict", "model_state_dict", "model", "module", "net")
_WRAPPERS: Final = {"DataParallel": "module", "DistributedDataParallel": "module", "OptimizedModule": "_orig_mod"}
_WEIGHTS_ONLY: Final = (
    r"collections\.(OrderedDict|Counter)|builtins\.(set|complex|bytearray)|_codecs\.encode"
    r"|torch\.(Size|device|Tensor|\w+Storage|storage\.(Unt|T)ypedStorage|per_(tensor|channel)_\w+)"
    r"|torch\.(nn\.parameter\.Parameter|serialization\._get_layout|_tensor\._rebuild_from_type_v2)"
    r"|torch\._utils\._rebuild_(tensor(_v[23])?|parameter(_with_state)?|qtensor|sparse_tensor|meta_tensor_no_storage)"
)
"""What `torch.load(weights_only=True)` takes, besides dtypes. It reads only protocol 2."""
_HARMLESS: Final = ("argparse.Namespace", "types.SimpleNamespace")
_SEARCHED_LEVELS: Final = 6
_SEARCHED_ENTRIES: Final = 1000


class Saved(NamedTuple):
    """How a checkpoint was stored."""

    found: Found
    globals: dict[str, bool]
    protocol: int
    shards: dict[str, Found]
    config: dict[str, object]


class Recipe:
    def __init__(self, saved: Saved, tree: Tree, path: str) -> None:
        self._saved, self._tree, self._path = saved, tree, path
        self._imports = {"torch"}
        self._lines: list[str] = []
        self._comment = ""

    def write(self) -> str:
        """Empty if the file holds neither a module nor a state dict."""
        target = _find_weights(self._tree.root)
        if target is None:
            return ""
        saved, tensors = self._saved, target.tensors()
        is_dangerous = any([judge_global(name, called).is_dangerous for name, called in saved.globals.items()])
        is_set = saved.found.kind in ("sharded", "distributed")
        is_out_of_reach = any([kind == "unpacked" or (is_set and kind != "folder") for kind, _ in saved.found.wrappers])
        access = _access(target)
        if is_dangerous or is_out_of_reach or access is None:
            self._convert(target, is_dangerous)
        elif saved.found.kind == "distributed":
            self._load_distributed(target)
        elif target.is_module:
            self._load_module(target, access)
        else:
            self._load_state(target, access)
        is_quantized = any([tensor.quantization for tensor in tensors])
        last = [_TRACE] if is_quantized else [_EXPORT, f"# or: {_TRACE}"]
        return "\n".join([*[f"import {name}" for name in sorted(self._imports)], *self._lines, _EXAMPLE, *last])

    def _convert(self, target: Entry, is_dangerous: bool) -> None:
        self._imports |= {"jitscope", "safetensors.torch"}
        member = self._saved.found.member
        opened = f"jitscope.load({self._path!r}{f', member={member!r}' if member else ''})"
        reason = "  # torch.load could run harmful code from this file" * is_dangerous
        self._lines += [f'jitscope.save_weights({opened}, "converted.safetensors"){reason}', _BUILD]
        self._lines.append('state = safetensors.torch.load_file("converted.safetensors")')
        prefix = (f"{target.path}." if target.parent else "") + _wrapper_prefix(target.tensor_names())
        self._lines.append(
            f"model.load_state_dict({{name: state[{_plus(prefix)}name] for name in model.state_dict()}})"
        )

    def _load_distributed(self, target: Entry) -> None:
        self._imports.add("torch.distributed.checkpoint")
        prefix = (f"{target.path}." if target.parent else "") + _wrapper_prefix(target.tensor_names())
        self._lines += [_BUILD, f"state = {{{_plus(prefix)}name: value for name, value in model.state_dict().items()}}"]
        self._lines.append(f"torch.distributed.checkpoint.load(state, checkpoint_id={self._folder()!r}){_TRUST}")

    def _load_module(self, target: Entry, access: str) -> None:
        while isinstance(target.value, PickledObject):
            inner = _WRAPPERS.get(target.value.name.rpartition(".")[2])
            child = next((child for child in target.children() if child.name == inner), None)
            if child is None:
                break
            target, access = child, f"{access}.{inner}"
        floats = {tensor.dtype for tensor in target.tensors() if tensor.element_type.category == dtypes.FLOATING}
        self._assign("model", self._saved.found, access + ".float()" * bool(floats - {"float32"}))

    def _load_state(self, target: Entry, access: str) -> None:
        saved, names = self._saved, target.tensor_names()
        self._lines.append(_BUILD)
        if saved.shards:
            self._imports.add("os")
            listed = repr(list(saved.shards))
            if saved.found.part not in saved.shards:
                self._imports.add("json")
                listed = f'set(json.load(open(os.path.join(folder, {saved.found.part!r})))["weight_map"].values())'
            call, comment = self._load(next(iter(saved.shards.values())), "os.path.join(folder, shard)")
            self._lines += [f"folder, state = {self._folder()!r}, {{}}", f"for shard in {listed}:"]
            self._lines.append(f"    state.update({call}){comment}")
        else:
            self._assign("state", saved.found, access)
        changes = len(self._lines)
        is_safetensors = (next(iter(saved.shards.values())) if saved.shards else saved.found).kind == "safetensors"
        strays = [] if is_safetensors else [child.key for child in target.non_tensors() if _is_stray(child)]
        strays = [key for key in strays if not (saved.config and key in CONFIGS)]
        if strays:
            self._lines.append(f"state = {{name: value for name, value in state.items() if name not in {strays!r}}}")
        renamed = '.replace("_orig_mod.", "")' * any(["_orig_mod." in name for name in names])
        if prefix := _wrapper_prefix([name.replace("_orig_mod.", "") for name in names]):
            renamed += f".removeprefix({prefix!r})"
        if renamed:
            self._lines.append(f"state = {{name{renamed}: value for name, value in state.items()}}")
        if prefix := _lightning_prefix(target, names):
            self._lines.append("if set(model.state_dict()).isdisjoint(state):  # the network, not its Lightning module")
            self._lines.append(f"    state = {{name.removeprefix({prefix!r}): value for name, value in state.items()}}")
        is_tied = is_safetensors and saved.config and saved.config.get("tie_word_embeddings", True) is True
        if is_tied and any([re.search("embed|wte|shared", name) for name in names]):
            self._lines.append("model.load_state_dict(state, strict=False)  # tied weights are saved under one name")
        elif changes == len(self._lines) and not saved.shards:
            call, comment = self._lines.pop().removeprefix("state = ").removesuffix(_TRUST), self._comment
            self._lines.append(f"model.load_state_dict({call}){comment}")
        else:
            self._lines.append("model.load_state_dict(state)")

    def _assign(self, variable: str, found: Found, access: str) -> None:
        call, self._comment = self._load(found, self._source())
        self._lines.append(f"{variable} = {call}{access}{self._comment}")

    def _folder(self) -> str:
        inside = [name.rpartition("/")[0] for _, name in self._saved.found.wrappers]
        return os.path.normpath(os.path.join(self._path, *inside))

    def _source(self) -> str:
        """An expression for the file: its path, or what the lines that this adds unpack from a bundle."""
        path, wrappers = self._path, self._saved.found.wrappers
        if wrappers and wrappers[0][0] == "folder":
            path, wrappers = os.path.join(path, wrappers[0][1]), wrappers[1:]
        if not wrappers:
            # `torch.load` goes by this ending.
            is_misnamed = path.endswith(".safetensors") and self._saved.found.kind.endswith("checkpoint")
            return f"open({path!r}, 'rb')" if is_misnamed else repr(path)
        self._imports.add("io")
        self._lines.append(f"file = open({path!r}, 'rb')")
        for kind, name in wrappers:
            self._imports.add({"zip": "zipfile", "tar": "tarfile"}.get(kind, kind))
            unpack = {
                "gzip": "gzip.decompress(file.read())",
                "zip": f"zipfile.ZipFile(file).read({name!r})",
                "tar": f"next(tar.extractfile(m) for m in tar if m.name.removeprefix('./') == {name!r}).read()",
            }
            self._lines += ["tar = tarfile.open(fileobj=file)"] * (kind == "tar")
            self._lines.append(f"file = io.BytesIO({unpack[kind]})")
        return "file"

    def _load(self, found: Found, source: str) -> tuple[str, str]:
        """The call that reads a file, and the comment for its line."""
        saved, is_open = self._saved, source == "file"
        if found.kind == "safetensors":
            self._imports.add("safetensors.torch")
            return f"safetensors.torch.{'load(file.read())' if is_open else f'load_file({source})'}", ""
        if found.kind == "pickle":
            self._imports.add("pickle")
            return "pickle.load(file)" if is_open else f"pickle.load(open({source}, 'rb'))", _TRUST
        is_elsewhere = any([tensor.device not in ("cpu", "meta") for tensor in self._tree.root.tensors()])
        where = ', map_location="cpu"' * is_elsewhere
        if found.kind == "package":
            self._imports.add("torch.package")
            package, _, resource = found.part.rpartition("/")
            names = f"{package.replace('/', '.')!r}, {resource!r}"
            return f"torch.package.PackageImporter({source}).load_pickle({names}{where})", _TRUST
        beyond = [name for name in saved.globals if not _is_weights_only(name)]
        if saved.protocol != 2 or found.kind == "tar checkpoint" or set(beyond) - set(_HARMLESS):
            return f"torch.load({source}{where}, weights_only=False)", _TRUST
        if beyond:
            self._imports |= {name.partition(".")[0] for name in beyond}
            self._lines.append(f"torch.serialization.add_safe_globals([{', '.join(beyond)}])")
        return f"torch.load({source}{where}, weights_only=True)", ""


def _is_weights_only(name: str) -> bool:
    return bool(re.fullmatch(_WEIGHTS_ONLY, name)) or name.removeprefix("torch.") in dtypes.BY_NAME


def _plus(prefix: str) -> str:
    return f"{prefix!r} + " if prefix else ""


def _wrapper_prefix(names: list[str]) -> str:
    """What `DataParallel` and `torch.compile` put before every name."""
    prefix = ""
    while names:
        step = next((step for step in ("module.", "_orig_mod.") if names[0].startswith(prefix + step)), None)
        if step is None or len(prefix) > 100 or not all([name.startswith(prefix + step) for name in names]):
            break
        prefix += step
    return prefix


def _lightning_prefix(target: Entry, names: list[str]) -> str:
    """The attribute under which a Lightning module holds all its weights."""
    siblings = target.parent.value if target.parent else None
    firsts = {name.partition(".")[0] if name.count(".") > 1 else None for name in names}
    is_lightning = isinstance(siblings, dict) and "pytorch-lightning_version" in siblings
    return f"{firsts.pop()}." if is_lightning and len(firsts) == 1 and None not in firsts else ""


def _is_stray(entry: Entry) -> bool:
    """An epoch or an optimizer that was put among the weights. A module's own plain values have dotted names."""
    is_own = "." in entry.name or entry.name in ("_extra_state", "_packed_params", "dtype")
    return not is_own and type(entry.key) in (str, int)


def _find_weights(root: Entry) -> Entry | None:
    """The module or state dict with a usual key, or else the largest. Single tensors beside one do not compete."""
    candidates: list[tuple[tuple[bool, bool, int, int, int], Entry]] = []
    level = [root]
    for _ in range(_SEARCHED_LEVELS):
        below: list[Entry] = []
        for entry in level[:_SEARCHED_ENTRIES]:
            if entry.is_optimizer:
                continue
            if entry.is_module:
                size, is_named = entry.totals.elements, True
            else:
                own = entry.own_tensors()
                size = sum([tensor.numel for tensor in own.values()]) if own else -1
                is_named = any(["." in name or name in ("weight", "bias") for name in own])
                below += entry.containers()
            if size >= 0:
                rank = _USUAL_KEYS.index(entry.name) if entry.name in _USUAL_KEYS else len(_USUAL_KEYS)
                is_usual = rank < len(_USUAL_KEYS) and size > 0
                candidates.append(((is_named or is_usual, is_usual, size, -rank, -len(candidates)), entry))
        level = below
    return max(candidates, key=lambda pair: pair[0])[1] if candidates else None


def _access(entry: Entry) -> str | None:
    """The subscripts and attributes that lead from the loaded value to an entry."""
    steps = []
    while (parent := entry.parent) is not None:
        key, holder = entry.key, parent.value
        if type(key) not in (str, int, bool, type(None)) or isinstance(holder, set):
            return None
        if isinstance(holder, PickledObject) and key not in (holder.entries or ()) and isinstance(key, str):
            if not isinstance(holder.state, dict) or key not in holder.state:
                return None
            steps.append(f".__dict__[{key!r}]")
        else:
            steps.append(f'["{key}"]' if isinstance(key, str) and re.fullmatch(r"\w+", key, re.ASCII) else f"[{key!r}]")
        entry = parent
    return "".join(reversed(steps))
