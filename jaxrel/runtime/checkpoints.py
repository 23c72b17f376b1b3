"""Progress on disk, as an .npz file with no pickle in it.

Version 1 has the arrays `version`, `identity` (a digest of the inputs and settings), `n_done` (how many of the first
replicates are done) and `state_0`, `state_1`, ... (their results, or what those were reduced to).
It may also have `n`, the number of replicates that were asked for.
"""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from jaxrel._atomic_write import FilePath, whole_file

VERSION = 1

Arrays: TypeAlias = list[np.ndarray]


class Progress(NamedTuple):
    """How far a job has come."""

    n_done: int
    state: Arrays


def digest(identity: object) -> str:
    """A digest of a tree of arrays, keys, numbers and text."""
    hashed = hashlib.sha256()
    for leaf in jax.tree.leaves(identity, lambda x: x is None):
        if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
        array = np.asarray("" if leaf is None else leaf, order="C")
        hashed.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return hashed.hexdigest()


def packed(state: Sequence[np.ndarray], **labels: Any) -> bytes:
    """Arrays as the bytes of an .npz file."""
    content = io.BytesIO()
    labels.update({f"state_{index}": array for index, array in enumerate(state)})
    np.savez(content, **labels)
    return content.getvalue()


def unpacked(content: bytes) -> tuple[Arrays, dict[str, Any]]:
    """The inverse of `packed`."""
    arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(content)))
    state = [arrays.pop(f"state_{index}") for index in range(sum(name.startswith("state_") for name in arrays))]
    return state, {name: value.item() for name, value in arrays.items()}


def save(path: FilePath, identity: str, progress: Progress, n: int) -> None:
    """Replace the checkpoint, whole or not at all."""
    with whole_file(path) as draft:
        draft.write_bytes(packed(progress.state, version=VERSION, identity=identity, n_done=progress.n_done, n=n))


def read(content: bytes, path: FilePath) -> tuple[str, Progress, int]:
    """What `save` was given, from a checkpoint's bytes. Without `n`, it is taken to be finished."""
    try:
        state, labels = unpacked(content)
        version = int(labels["version"])
        stored = labels["identity"], Progress(labels["n_done"], state), labels.get("n", labels["n_done"])
    except (zipfile.BadZipFile, ValueError, KeyError, AttributeError, EOFError):
        raise ValueError(f"{path} is no jaxrel checkpoint, or is damaged; delete it or name another file") from None
    if version > VERSION:
        raise ValueError(f"{path} is a checkpoint of version {version}; this jaxrel reads up to {VERSION}")
    return stored
