"""The three archives that Pyodide loads: the standard library, micropip, and the compiler's wheel."""

from __future__ import annotations

import base64
import hashlib
import tempfile
import tomllib
from pathlib import Path

from sitebuild.bytecode import PYTHON, compile_files, pack, unpack
from sitebuild.tools import CACHE, PACKAGE, ROOT, WEB, find_uv, read_folder, run

_MICROPIP = "0.11.1"

OUTSIDE_THE_BROWSER = ("cli", "integrations", "_web", "__main__.py")

# Neither Pyodide, micropip nor the compiler imports these. They would add half to the library's download.
UNUSED_MODULES = frozenset(
    """
    _pydatetime _pydecimal _pyio _pyrepl antigravity argparse bdb cProfile cmd compileall configparser ctypes dbm
    doctest filecmp fileinput ftplib getopt getpass gettext graphlib http imaplib mailbox mimetypes modulefinder
    multiprocessing netrc optparse pdb plistlib poplib profile pstats pyclbr pydoc pydoc_data rlcompleter sched shelve
    smtplib socketserver sqlite3 symtable tabnanny this timeit tomllib trace tracemalloc turtle unittest uuid wave
    wsgiref xml xmlrpc zipapp zoneinfo
    """.split()
)


def build_runtime(folder: Path) -> None:
    """Writes the archives, and the one licence that is in no npm package, for Vite to pick up."""
    micropip = _micropip()
    (folder / "stdlib.zip").write_bytes(pack(_standard_library()))
    (folder / "micropip.zip").write_bytes(pack(compile_files(micropip)))
    (folder / "micropip-LICENSE").write_bytes(micropip[f"micropip-{_MICROPIP}.dist-info/licenses/LICENSE"])
    (folder / "jitscope.whl").write_bytes(pack(_wheel()))
    (folder / "wheel-name.txt").write_text(f"jitscope-{_version()}-{_tag()}.whl", encoding="utf-8")


def _standard_library() -> dict[str, bytes]:
    files = unpack(WEB / "node_modules" / "pyodide" / "python_stdlib.zip")
    used = {name: data for name, data in files.items() if name.split("/")[0].removesuffix(".py") not in UNUSED_MODULES}
    # Pyodide reads its own docstrings as it starts. The others are a fifth of the download.
    pyodide = {name: used.pop(name) for name in list(used) if name.startswith(("pyodide/", "_pyodide/"))}
    return compile_files(pyodide) | compile_files(used, optimize=2)


def _micropip() -> dict[str, bytes]:
    """Pyodide's npm package comes without micropip, so it is taken from PyPI."""
    cached = CACHE / f"micropip-{_MICROPIP}.zip"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            install = [find_uv(), "pip", "install", "--python-version", PYTHON, "--no-deps", "--target", folder]
            run(*install, f"micropip=={_MICROPIP}")
            cached.write_bytes(pack(read_folder(Path(folder))))
    return unpack(cached)


def _version() -> str:
    return str(tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"])


def _tag() -> str:
    return f"cp{PYTHON.replace('.', '')}-none-any"


def _wheel() -> dict[str, bytes]:
    """The compiler alone. The wheel that pip installs contains this one, so hatchling cannot build it."""
    sources = {
        f"jitscope/{name}": data
        for name, data in read_folder(PACKAGE).items()
        if name.split("/")[0] not in OUTSIDE_THE_BROWSER
    }
    files = compile_files(sources)
    info = f"jitscope-{_version()}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: jitscope\nVersion: {_version()}\n".encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: jitscope\nRoot-Is-Purelib: true\nTag: {_tag()}\n".encode()
    records = [f"{name},sha256={_record_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*records, f"{info}/RECORD,,\n"]).encode()
    return files


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
