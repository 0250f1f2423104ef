"""Writes a file of each kind that docs/formats.md names, and prints what the command makes of each, as JSON.

The browser tests hold the page to these answers. Usage: python documented.py FOLDER
"""

import contextlib
import gzip
import io
import json
import os
import pickle
import sys
import zipfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "scripts/fuzz"))

import hostile
import jitscope
from jitscope.cli import main
from targets import FIXTURES, tar_checkpoint_members, tarred, zipped
from test_bundles import MODEL, PACKED, REFUSED, SAVED_AS
from test_weights import NOT_MODELS, WEIGHTS, before_zip

FOREIGN = {
    "annex": b"/annex/objects/SHA256E-s1--00.pt\n",
    "ggml": b"lmgg\0\0\0\1",
    "savedmodel": b"\x08\x01\x12\x80\x01\0",
    "tflite": b"\x1c\0\0\0TFL3\0",
    "executorch": b"\x1c\0\0\0ET12\0",
    "tensorrt": b"ptrt\0\0\0\1",
    "openvino": b'<?xml version="1.0"?><net name="a">',
    "ncnn": b"7767517\n1 1\n",
    "torch7": b"\x03\0\0\0\x01\0\0\0",
    "numpy": b"\x93NUMPY\1\0",
    "bzip2": b"BZh91AY\0\0",
    "xz": b"\xfd7zXZ\0",
    "zstd": b"\x28\xb5\x2f\xfd\0",
    "7z": b"7z\xbc\xaf\x27\x1c",
    "rar": b"Rar!\x1a\x07",
    "split": b"PK\x07\x08",
}
MEMBERS = {"two.zip": "old/a.pt"}


def encrypted(archive):
    flags = archive.rindex(b"PK\1\2") + 8
    return archive[:flags] + b"\1" + archive[flags + 1 :]


def files():
    found = {path.name: path.read_bytes() for path in sorted(FIXTURES.iterdir()) if "_of_two" not in path.name}
    found |= {f"{how}.bin": make() for how, make in PACKED.items()}
    found |= {f"{how}.py": data for how, data in SAVED_AS.items()}
    found |= {f"refused{number}.pt": data for number, data in enumerate(REFUSED.values())}
    found |= {f"{kind}.pt": data for kind, data in FOREIGN.items()}
    found |= {name: text.encode() for name, (text, _) in NOT_MODELS.items()}
    return found | {
        "tar_era.pt": tarred(tar_checkpoint_members()),
        "plain.pkl": pickle.dumps({"a": 1}, 0),
        "safetensors.bin": (FIXTURES.parent / "viewer/weights.safetensors").read_bytes(),
        "folder.tgz": gzip.compress(tarred({path.name: path.read_bytes() for path in (WEIGHTS / "sharded").iterdir()})),
        "shard.distcp": (WEIGHTS / "distributed/__1_0.distcp").read_bytes(),
        "one_broken.zip": zipped({"bad.pt": MODEL[:900], "a.pt": MODEL}),
        "encrypted.zip": encrypted(zipped({"a.pt": MODEL[:9]})),
        "bzip2.zip": zipped({"a.pt": MODEL}, zipfile.ZIP_BZIP2),
        "unknown_operator.pt2": hostile.program(
            lambda graph: graph["nodes"][0].update(target="torch.ops.my.op.default")
        ),
        "odd_dtype.pt": before_zip({"Odd": ("H", [1, 2]), "Float": ("f", [0.5])}),
        **{f"{kind}_weights.pt": (WEIGHTS / f"{kind}.pt").read_bytes() for kind in ("frozen", "mobile", "mkldnn")},
        "notebook.ipynb": b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}',
        "two.zip": zipped({"old/a.pt": MODEL, "b.pt": MODEL}),
    }


def answer(name):
    chosen = {"member": MEMBERS[name]} if name in MEMBERS else {}
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(["summary", name, "--json", *[f"--member={member}" for member in chosen.values()]])
    if status:
        return {"refusal": err.getvalue().removeprefix("jitscope: ").splitlines()[0]}
    summary, model = json.loads(out.getvalue()), jitscope.load(name, **chosen)
    found = {"format": summary["format"], "warnings": [*model.warnings], **chosen}
    found |= {"parameters": summary["parameters"]} if summary["function"] else {}
    if model.state_dict():
        jitscope.save_weights(model, f"{name}.safetensors")
        found["weights"] = f"{name}.safetensors"
    return found


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    made = files()
    for file_name, content in made.items():
        Path(file_name).write_bytes(content)
    print(json.dumps({file_name: answer(file_name) for file_name in made}))
