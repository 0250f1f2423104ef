"""Decompiles a file, imports the result, and holds it against PyTorch's own run of the file."""

import copy
import enum
import importlib.util
import io
import math
import sys
import zipfile

import jitscope


def import_file(path):
    name = f"imported_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def rebuild(file, folder):
    result = jitscope.decompile(jitscope.load(file), folder)
    return import_file(folder / "model.py").load(), result


def saved(scripted):
    import torch

    file = io.BytesIO()
    torch.jit.save(scripted, file)
    return file.getvalue()


def outcome(function, args):
    """The result and the arguments afterwards, or how it failed and None."""
    import torch

    args = copy.deepcopy(args)
    torch.manual_seed(0)
    try:
        with torch.no_grad(), torch.jit.optimized_execution(False):
            return function(*args), args
    except NameError:
        raise
    except Exception as error:
        return "PyTorch fails an assertion of its own" if "INTERNAL ASSERT" in str(error) else "raises", None


def assert_same(want, got):
    import torch

    if isinstance(want, torch.Tensor):
        torch.testing.assert_close(got, want, equal_nan=True)
    elif isinstance(want, dict):
        assert_same(list(want.items()), list(got.items()))
    elif isinstance(want, list | tuple):
        assert isinstance(got, list if isinstance(want, list) else tuple)
        for pair in zip(want, got, strict=True):
            assert_same(*pair)
    elif isinstance(want, float):
        assert isinstance(got, float)
        assert math.isclose(want, got) or (math.isnan(want) and math.isnan(got))
    elif isinstance(want, enum.Enum):
        assert want.value == got.value
    elif want is None or isinstance(want, int | str | complex | torch.device):
        assert (type(got), got) == (type(want), want)
    else:
        assert type(got).__name__ == type(want).__name__.lstrip("_")


def archive(code, state=b""):
    """A model whose root is the class `Net` of some saved code. `state` is the pickled items of its attributes."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("net/version", "10\n")
        zipped.writestr("net/constants.pkl", b"\x80\x02).")
        zipped.writestr("net/data.pkl", b"\x80\x02c__torch__\nNet\n)\x81}(" + state + b"ub.")
        zipped.writestr("net/code/__torch__.py", code)
    file.seek(0)
    return file


def pickled(text):
    data = text.encode()
    return b"X" + len(data).to_bytes(4, "little") + data
