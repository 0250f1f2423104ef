"""Runs once before Python's memory is saved, so that no later visit pays for imports. The worker calls `handle`."""

import gc
import importlib
import pkgutil

import jitscope
from jitscope.view.session import Session

for module in pkgutil.walk_packages(jitscope.__path__, "jitscope."):
    importlib.import_module(module.name)

handle = Session().handle

# All that exists now lives for good, so the collector need not visit it again.
gc.collect()
gc.freeze()
