"""What is known about the globals and operators that a file may name."""

from __future__ import annotations

import re

from jitscope.model.audit import Finding

_DATA_BUILDERS = (
    r"torch\._utils\._rebuild_[a-z0-9_]+|torch\._tensor\._rebuild_from_type(_v2)?|torch\.serialization\._get_layout"
    r"|torch\.jit\._script\.unpackage_script_module"
    r"|torch\.jit\._pickle\.(build_[a-z_]+|restore_type_tag)|torch\.nn\.parameter\.(Parameter|Buffer)"
    r"|torch\.(cuda\.|storage\.)?([A-Z][A-Za-z0-9_]*)?(Storage|Tensor)|torch\.(Size|device|(_C\.)?ScriptObject)"
    r"|torch\.((b?float|u?int|qu?int|complex|bits)\d[a-z0-9_]*|bool|strided|sparse_(coo|[cb]s[rc])|per_(tensor|channel)_[a-z_]+)"
    r"|collections\.(OrderedDict|defaultdict|Counter|deque)|argparse\.Namespace|types\.SimpleNamespace"
    r"|builtins\.(set|frozenset|complex|bytes|bytearray|list|dict|tuple|int|long|float|bool|str|object|slice|x?range|unicode)"
    r"|copyreg\._reconstructor|_codecs\.encode|datetime\.(date|datetime|time|timedelta|timezone)"
    r"|pathlib\.(_local\.)?(Pure)?(Posix|Windows)?Path|decimal\.Decimal|fractions\.Fraction|uuid\.UUID"
    r"|torch\.torch_version\.TorchVersion|torch\.distributed\.checkpoint\.(filesystem\._StorageInfo"
    r"|metadata\.(Metadata(Index)?|(Tensor|Bytes|Chunk)StorageMetadata|TensorProperties|StorageMeta|_MEM_FORMAT_ENCODING))"
    r"|builtins\.(Ellipsis|NotImplemented)|collections\.(ChainMap|UserDict)|UserDict\.IterableUserDict|re\._compile"
    r"|array\.(array|_array_reconstructor)|torch\._C\.Generator|torch\.nn\.parameter\.Uninitialized(Parameter|Buffer)"
    r"|torch\.(_utils\.torch\.)?(channels_last(_3d)?|(contiguous|preserve)_format)|torch\.return_types\.[a-z]+"
    r"|torch\.nn\.utils\.rnn\.PackedSequence|numpy\.((float|u?int|complex)\d+|bool_?)"
    r"|numpy\.random\.(_pickle\.__(bit_generator|randomstate|generator)_ctor|_mt19937\.MT19937|_pcg64\.PCG64)"
    r"|numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct)|_?core\.numeric\._frombuffer)"
)
_LAYERS = (
    r"torch\.nn\.modules\.[a-z_]+\.[A-Z]\w*|torch\.nn\.backends\.thnn\._get_thnn_function_backend"
    r"|torch\.(ao\.)?nn\.(intrinsic\.)?(quantized\.|qat\.)?(dynamic\.)?modules\.([a-z_]+\.)?[A-Z]\w*"
    r"|torch\.nn\.parallel\.data_parallel\.DataParallel|torch\.(nn\.functional|_C\._nn)\.(relu|gelu|silu)"
)
_OPTIMIZERS = (
    r"torch\.optim\.(_?[a-z]+\.(Ada(delta|factor|grad|m|mW|max)|[NR]Adam|A?SGD|LBFGS|Muon|RMSprop|Rprop)"
    r"|lr_scheduler\.([A-Z][A-Za-z]*LR|ReduceLROnPlateau|CosineAnnealingWarmRestarts))"
)

_DANGERS = {
    "can run programs or change files": "os posix nt subprocess _posixsubprocess commands pty platform webbrowser "
    "multiprocessing asyncio pip venv ensurepip ctypes _ctypes signal",
    "can read or change files": "shutil io _io tempfile pathlib tarfile zipfile gzip bz2 lzma sqlite3 shelve logging "
    "linecache fileinput builtins.open builtins.file codecs.open torch.save torch.serialization.save torch.from_file "
    "numpy.save numpy.savetxt",
    "can reach the network": "socket _socket ssl http httplib urllib urllib2 urllib3 requests httpx aiohttp ftplib "
    "smtplib telnetlib torch.hub",
    "can run any Python code": "builtins.eval builtins.exec builtins.execfile builtins.compile builtins.__import__ "
    "builtins.apply builtins.breakpoint importlib imp runpy code codeop pdb bdb timeit cProfile profile trace pydoc "
    "pkgutil marshal sys types.FunctionType types.CodeType dill cloudpickle numpy.testing torch.utils.collect_env",
    "can reach any Python function": "builtins.getattr builtins.setattr builtins.globals builtins.vars "
    "operator.attrgetter operator.methodcaller _operator.attrgetter _operator.methodcaller",
    "loads another pickle, which can run code": "pickle _pickle cPickle joblib torch.load torch.serialization.load "
    "numpy.load",
}
_DANGER_OF = {name: danger for danger, names in _DANGERS.items() for name in names.split()}

OUTSIDE_OPERATORS = {
    "aten::save": "writes a file",
    "aten::from_file": "reads a file, and can create or change one",
    "image::read_file": "reads a file",
    "image::write_file": "writes a file",
    "video_reader::read_video_from_file": "reads a file",
    "video_reader::probe_video_from_file": "reads a file",
    "torchaudio::sox_io_load_audio_file": "reads a file",
    "torchaudio::sox_io_save_audio_file": "writes a file",
    "debugprims::load_tensor": "reads a file",
    "prim::PythonOp": "calls Python code",
    "prim::rpc_async": "calls another process over the network",
    "prim::rpc_sync": "calls another process over the network",
    "prim::rpc_remote": "calls another process over the network",
}
_COLLECTIVES = ("c10d", "c10d_functional", "_c10d_functional", "_c10d_functional_autograd", "symm_mem")
_BUILT_IN = ("aten", "prim", "prims", "quantized", "_quantized", "prepacked", "mkldnn", "sparse", "higher_order")


def judge_global(name: str, is_called: bool, where: tuple[str, ...] = (), *, is_script: bool = False) -> Finding:
    if re.fullmatch(_DATA_BUILDERS, name):
        return Finding("global", name, where, False, "rebuilds a tensor or a plain value")
    if is_script and name.startswith(("__torch__.", "torch.jit.")):
        return Finding("global", name, where, False, "a TorchScript class, which Python does not import")
    if re.fullmatch(_LAYERS, name):
        return Finding("global", name, where, False, "one of PyTorch's own layers")
    if re.fullmatch(_OPTIMIZERS, name):
        return Finding("global", name, where, False, "one of PyTorch's own optimizers or schedulers")
    action = "import and call" if is_called else "import"
    parts = name.split(".")
    # A dotted name can reach one module through another: `torch.serialization.os.system`.
    prefixes = [".".join(parts[:length]) for length in (3, 2, 1)]
    for known in [*prefixes, *[part for part in parts if part in ("os", "sys", "subprocess")]]:
        if known in _DANGER_OF:
            return Finding("global", name, where, True, f"{_DANGER_OF[known]}; loading would {action} it", True)
    return Finding("global", name, where, True, f"code that is not in the file; loading would {action} it")


def judge_operator(kind: str, where: tuple[str, ...]) -> Finding | None:
    """None for PyTorch's own operators that stay inside the model."""
    namespace = kind.partition("::")[0]
    effect = "talks to other processes" if namespace in _COLLECTIVES else OUTSIDE_OPERATORS.get(kind)
    if effect:
        return Finding("operator", kind, where, True, f"{effect} when PyTorch runs this code", True)
    if namespace in _BUILT_IN:
        return None
    return Finding("operator", kind, where, False, "an operator of another library, whose code is not in the file")


def imports_warning(globals_: dict[str, bool]) -> str:
    """A sentence on the flagged globals of a pickle, the worst first. Empty if there are none."""
    findings = [judge_global(name, is_called, is_script=False) for name, is_called in globals_.items()]
    flagged = sorted([finding for finding in findings if finding.is_flagged], key=lambda f: not f.is_dangerous)
    if not flagged:
        return ""
    names = [f"{f.name} ({f.reason.partition(';')[0]})" if f.is_dangerous else f.name for f in flagged[:5]]
    more = f" and {len(flagged) - 5:,} more" if len(flagged) > 5 else ""
    return f"flagged: unpickling this file would run {', '.join(names)}{more}. jitscope ran none of it"
