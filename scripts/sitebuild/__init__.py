"""Builds the page and the Python that runs in it."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from sitebuild.bundles import build_service_worker, build_site, build_templates
from sitebuild.runtime import build_runtime
from sitebuild.tools import BuildError, install_web_packages


def build(folder: Path, *, site_only: bool = False) -> None:
    """Replaces a folder with all that the package ships in `_web`, or with the site alone."""
    marker = "sw.js" if site_only else "site/sw.js"
    if folder.exists() and any(folder.iterdir()) and not (folder / marker).exists():
        raise BuildError(f"{folder} holds something other than an earlier build, so it will not be replaced.")
    install_web_packages()
    with tempfile.TemporaryDirectory() as temporary:
        runtime = Path(temporary).resolve()
        build_runtime(runtime)
        files, release = build_site(runtime)
        templates = {} if site_only else build_templates(runtime, files)
        # The page packs the viewer itself when it saves a comparison.
        files |= {name: content for name, content in templates.items() if name.startswith("export/")}
        files |= build_service_worker(runtime, files, release)
        if not site_only:
            files = {f"site/{name}": content for name, content in files.items()} | templates
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
