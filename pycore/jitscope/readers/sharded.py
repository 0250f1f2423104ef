"""Reads several files as one checkpoint, and the `config.json` that lies with them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from jitscope.diagnostics import Error, shorten
from jitscope.formats import foreign, shards
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.detect import HEAD, Found, find_models
from jitscope.formats.tensors.tensor import Tensor

_SETTINGS: Final = {
    "layers": ("num_hidden_layers", "n_layer", "num_layers", "n_layers"),
    "hidden size": ("hidden_size", "n_embd", "d_model", "dim"),
    "heads": ("num_attention_heads", "n_head", "num_heads", "n_heads"),
    "key-value heads": ("num_key_value_heads",),
    "experts": ("num_local_experts", "n_routed_experts", "num_experts"),
    "vocabulary": ("vocab_size",),
    "positions": ("max_position_embeddings", "n_positions"),
    "rank": ("r",),
    "base model": ("base_model_name_or_path",),
}


def only_model(file: Blob) -> Found:
    found, *others = find_models(file).values()
    if others or found.kind == "other":
        known = foreign.describe(file.head(HEAD))
        raise Error(foreign.refusal(*known) if known else "it holds no checkpoint" if file.size else "it is empty")
    return found


def shard_names(found: Found) -> tuple[list[str], dict[str, str]]:
    """The shards, and the one for each tensor if there is an index."""
    if shards.set_kind(found.blob, found.blob.head(HEAD)) is None:
        return shards.numbered_like(found.part, found.folder.names()), {}
    listed = shards.weight_map(found.blob, found.part)
    return sorted(set(listed.values())), listed


def read_shards(found: Found, read: Callable[[Found], object]) -> tuple[dict[object, object], dict[str, Found]]:
    """All that the shards hold, and each shard."""
    folder, (names, listed) = found.folder, shard_names(found)
    shards.require(folder, names, "the JSON index of a sharded checkpoint")
    merged: dict[object, object] = {}
    opened: dict[str, Found] = {}
    repeated = []
    for name in names:
        try:
            shard = opened[name] = only_model(folder.blob(name))
            held = read(shard)
        except Error as error:
            raise Error(f"{name}: {error}") from error
        if not isinstance(held, dict):
            raise Error(f"{name} is no shard: it does not hold a state dict")
        folder.warnings.extend([f"{name}: {warning}" for warning in shard.folder.warnings])
        for key, value in held.items():
            if key in merged and isinstance(value, Tensor):
                repeated.append(key)
            if key not in merged or listed.get(key) == name:
                merged[key] = value
    if lacking := [key for key in listed if key not in merged]:
        folder.warnings.append(f"no shard holds {len(lacking):,} of the index's tensors, such as {shorten(lacking[0])}")
    if repeated:
        folder.warnings.append(
            f"{len(repeated):,} tensors are in several shards, such as {shorten(str(repeated[0]))}: "
            f"each is read from {'the one that the index names' if listed else 'the first'}"
        )
    return merged, opened


def read_config(home: Folder, warnings: list[str]) -> tuple[str, dict[str, object]] | None:
    """Its name and its content."""
    for name in shards.CONFIGS:
        if name in home:
            try:
                config = parse_json(home.read(name), name)
            except Error as error:
                warnings.append(f"skipped: {error}")
                continue
            if isinstance(config, dict):
                return name, config
    return None


def describe_config(config: dict[str, object]) -> str:
    """The architecture and its main settings, in a line."""
    inner, quantization = config.get("text_config"), config.get("quantization_config")
    settings = {**inner, **config} if isinstance(inner, dict) else config
    classes = config.get("architectures")
    names = [classes[0] if isinstance(classes, list) and classes else None]
    names += [config.get(key) for key in ("_class_name", "model_type", "peft_type")]
    parts = [shorten(name) for name in names if isinstance(name, str)][:1]
    for label, keys in _SETTINGS.items():
        value = next((settings[key] for key in keys if type(settings.get(key)) in (int, str)), None)
        if value is not None:
            parts.append(f"{label} {value:,}" if isinstance(value, int) else f"{label} {shorten(str(value))}")
    if isinstance(quantization, dict) and isinstance(method := quantization.get("quant_method"), str):
        parts.append(f"quantized by {shorten(method)} (the counts are of stored values, which may be packed)")
    return ", ".join(parts)


def companions(file: Blob, name: str) -> list[str]:
    """The other files that a model needs, by their names from its folder. A single file needs none."""
    kind = shards.set_kind(file, file.head(HEAD))
    if kind == "distributed":
        from jitscope.formats.torch.distributed import Metadata

        return Metadata([file], {}).shards
    return sorted(set(shards.weight_map(file, name).values())) if kind else []
