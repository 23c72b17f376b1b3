"""Programs on disk. JAX keeps the compiled ones, but finds one only after tracing it, so we keep the traces too."""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import jax

from jaxrel._atomic_write import whole_file

Output = TypeVar("Output")

_folder: Path | None = None


@contextmanager
def programs_kept_in(folder: Path) -> Iterator[None]:
    """Keep programs in `folder`, unless the user has chosen another for JAX. This changes JAX's global settings.

    A trace is known by its function's name and jaxrel's source, so no function of the user's may run meanwhile.
    """
    global _folder
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if jax.config.values["jax_enable_compilation_cache"] and chosen and "://" not in chosen:
        _folder = Path(chosen)
    try:
        yield
    finally:
        _folder = None


@cache
def _source_digest() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _name(*call: object) -> str:
    import cloudpickle

    settings = {name: value for name, value in jax.config.values.items() if name != "jax_default_device"}
    versions = [sys.modules[name].__version__ for name in ("jax", "jaxlib", "numpy", "optax") if name in sys.modules]
    description = _source_digest(), versions, repr(settings), call
    return f"{hashlib.sha256(cloudpickle.dumps(description)).hexdigest()}.trace"


def traced(function: Callable[..., Output], platform: str | None, *arguments: object) -> Output:
    """Inside `jit`: `function(*arguments)`, from its stored trace if there is one. No `platform` is JAX's default."""
    if _folder is None:
        return function(*arguments)
    leaves, tree = jax.tree.flatten(arguments)
    inputs = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}
    types = [repr(jax.typeof(leaf)) if i in inputs else leaf for i, leaf in enumerate(leaves)]
    path = _folder / _name(function, tree, list(inputs), types, platform or jax.default_backend())
    out_tree = None

    def flat(*values: jax.Array) -> list[jax.Array]:
        nonlocal out_tree
        given = dict(zip(inputs, values, strict=True))
        outputs, out_tree = jax.tree.flatten(function(*jax.tree.unflatten(tree, map(given.get, count(), leaves))))
        return outputs

    try:
        module, out_tree = pickle.loads(zlib.decompress(path.read_bytes()))  # which checks that it is whole
    except (OSError, zlib.error):
        export = jax.export.export(jax.jit(flat), platforms=[platform] if platform else None)
        module = export(*inputs.values()).serialize()
        with suppress(OSError), whole_file(path) as draft:
            draft.write_bytes(zlib.compress(pickle.dumps((module, out_tree))))
    return jax.tree.unflatten(out_tree, jax.export.deserialize(module).call(*inputs.values()))
