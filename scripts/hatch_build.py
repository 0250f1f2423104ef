"""Builds the page into the wheel, so that an installed jitscope needs no Node."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# hatchling loads this file by its path, which leaves its neighbours out of reach.
sys.path.insert(0, str(Path(__file__).parent))

from sitebuild import build
from sitebuild.tools import PACKAGE, BuildError


class SiteHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        try:
            if version != "editable":
                build(Path(self.folder.name))
                build_data["force_include"][self.folder.name] = "jitscope/_web"
            elif not os.environ.get("JITSCOPE_SKIP_PAGE"):
                build(PACKAGE / "_web")
        except BuildError as error:
            # Someone who works on the compiler alone can do without the page.
            if version != "editable":
                self.app.abort(str(error))
            self.app.display_warning(f"The page was not built. {error}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
