"""What the tests, the examples in the docs and the notebooks share."""

import gc
import importlib
import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

# The older generator of machine code, which JAX 0.11 drops, compiles the same programs in half the time.
QUICK_COMPILATION = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"


def pytest_configure(config):
    """One new cache for the whole run: commands must not touch the user's, and no program need compile twice."""
    if hasattr(config, "workerinput"):
        return
    folder = tempfile.mkdtemp(prefix="jaxrel-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ.update(
        XLA_PYTHON_CLIENT_PREALLOCATE="false",  # or the first worker would take three quarters of a GPU
        XDG_CACHE_HOME=folder,
        JAX_COMPILATION_CACHE_DIR=os.environ.get("JAX_COMPILATION_CACHE_DIR", folder),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.1",
    )
    if os.environ.get("JAXREL_QUICK") and version("jaxlib").startswith("0.10."):
        os.environ.setdefault("XLA_FLAGS", QUICK_COMPILATION)


def pytest_collection_modifyitems(items):
    """Tests never download, so a notebook or a page of the manual that uses real data needs a local copy."""
    if os.environ.get("JAXREL_DATA"):
        return
    for item in items:
        if item.path.suffix == ".ipynb":
            code = item.path.read_text("utf-8")
        elif isinstance(item, pytest.DoctestItem):
            code = "".join(example.source for example in item.dtest.examples)
        else:
            continue
        if "jr.datasets." in code:
            item.add_marker(pytest.mark.skip(reason="needs the example data under JAXREL_DATA"))


def pytest_runtest_teardown(item, nextitem):
    """Each compiled program maps memory, and Linux by default ends a process at 65,530 maps. So forget them in time."""
    maps = Path("/proc/self/maps")
    is_last_of_file = nextitem is not None and nextitem.path != item.path
    if is_last_of_file and "jax" in sys.modules and maps.exists() and maps.read_bytes().count(b"\n") > 35_000:
        sys.modules["jax"].clear_caches()
        importlib.import_module("jaxrel.runtime.executables").forget()
        gc.collect()
