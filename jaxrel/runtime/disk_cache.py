"""Compiled programs on disk, so that a later process neither traces nor compiles them.

The cache only ever saves time: if an entry or the folder cannot be used, the program is compiled.
"""

import hashlib
import math
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jax
import numpy as np
from jax._src import config
from jax._src.lax.linalg import initialize_lapack
from jax._src.lib import xla_client
from jax.experimental import serialize_executable
from jax.stages import Compiled

from jaxrel._atomic_write import whole_file
from jaxrel.runtime.descriptions import PACKAGE, ForeignError, describe

MOST_BYTES = 2**30

_SUFFIX = ".program"
_LIBRARIES = "jax", "jaxlib", "numpy", "optax", "scipy"
_COMPILER_VARIABLES = "XLA_FLAGS", "LIBTPU_INIT_ARGS"


def _source_digest() -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(PACKAGE.rglob("*.py")))).hexdigest()


_SOURCE = _source_digest()


def folder() -> Path | None:
    """Where programs are kept; None if the user wants none kept. JAX's two settings for its own cache decide."""
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if not jax.config.values["jax_enable_compilation_cache"] or chosen == "" or "://" in (chosen or ""):
        return None
    if chosen:
        return Path(chosen).expanduser() / "jaxrel-programs"
    from platformdirs import user_cache_path

    return user_cache_path("jaxrel") / "programs"


def _is_private(path: Path) -> bool:
    """Whether only this user can write here. Whoever can write a program can run code."""
    status = path.stat()
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


@cache
def _machine(device: jax.Device) -> object:
    """What an executable is tied to. Unlike machines often share a home folder."""
    return (
        sys.version,
        [version(name) for name in _LIBRARIES],
        [os.environ.get(name) for name in _COMPILER_VARIABLES],
        (device.id, device.device_kind, device.client.platform_version),
        xla_client.get_topology_for_devices([device]).fingerprint(),
        np.show_config(mode="dicts")["SIMD Extensions"],
    )


def _entry(identity: object, device: jax.Device) -> Path | None:
    """The file for this program, if it can have one."""
    with suppress(ForeignError, ImportError, OSError, RuntimeError):  # the last, if there is no home folder
        if place := folder():
            settings = sorted(item for item in jax.config.values.items() if item[0] != "jax_default_device")
            key = repr((_SOURCE, _machine(device), settings, describe(identity)))
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(place):
                return place / f"{hashlib.sha256(key.encode()).hexdigest()}{_SUFFIX}"
    return None


def _load(path: Path, device: jax.Device) -> Compiled | None:
    with suppress(Exception):
        content, in_tree, out_tree = pickle.loads(zlib.decompress(path.read_bytes()))  # zlib checks that it is whole
        if b"lapack_" in content:  # JAX links these routines while tracing, and a call without them is a crash
            initialize_lapack()
        compiled = serialize_executable.deserialize_and_load(content, in_tree, out_tree, device.client, [device])
        with suppress(OSError):
            path.touch()
        return compiled
    return None


def _store(path: Path, compiled: Compiled) -> None:
    if _source_digest() != _SOURCE:  # an upgrade under a running process, which now holds parts of both versions
        return
    content = zlib.compress(pickle.dumps(serialize_executable.serialize(compiled)), level=1)
    path.unlink(missing_ok=True)  # a damaged entry may not even be writable
    with whole_file(path) as draft:
        draft.chmod(0o600)
        draft.write_bytes(content)


def _evict(place: Path) -> None:
    """Delete the entries that were used longest ago, until the rest fit."""
    entries = [(path.stat(), path) for path in place.glob(f"*{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime, reverse=True):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def kept(build: Callable[[str], Compiled], identity: object, device: jax.Device) -> Compiled:
    """The stored program for `identity`, or else that of `build`, which is given a suffix for the program's name."""
    path = _entry(identity, device)
    if path is None:
        return build("")
    if stored := _load(path, device):
        return stored
    # A program that came from JAX's own cache would be stored without its machine code. So JAX must never hold these.
    with config.persistent_cache_min_compile_time_secs(math.inf):
        compiled = build("_kept")
    with suppress(Exception):  # a full disk, or a program that this device cannot serialise
        _store(path, compiled)
        _evict(path.parent)
    return compiled
