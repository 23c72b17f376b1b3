"""A result's file: an .npz archive with no pickle in it.

Version 1 has the entry `manifest`, the bytes of a JSON object with `format`, `version` and `result`. That is the tree
of `encode.py`, in which `{"@": "array", "name": ...}` or `{"@": "scalar", "name": ...}` stands for another entry.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from jaxrel._atomic_write import FilePath, check_output, whole_file
from jaxrel.io.saved.decode import decode
from jaxrel.io.saved.encode import Tree, encode
from jaxrel.io.saved.kinds import Unsupported

FORMAT = "jaxrel result"
VERSION = 1


def _without_arrays(tree: Tree, name: str, arrays: dict[str, np.ndarray]) -> Tree:
    """Move the arrays of `tree` to `arrays`, each named by its place."""
    if isinstance(tree, np.ndarray | np.generic):
        arrays[name] = np.asarray(tree)
        return {"@": "array" if isinstance(tree, np.ndarray) else "scalar", "name": name}
    if isinstance(tree, Mapping):
        return {key: _without_arrays(branch, f"{name}/{key}", arrays) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [_without_arrays(branch, f"{name}/{index}", arrays) for index, branch in enumerate(tree)]
    return tree


def save(result: object, path: FilePath) -> None:
    """Write a result to one file of plain arrays and JSON, whole or not at all. `load` reads it back.

    The file is an .npz archive with no pickle in it. `numpy.load` opens it, too: `manifest` is JSON that describes
    the result, and its arrays have names such as `result/samples`.

    Args:
        result: One of jaxrel's records, a number, an array, a Series or a DataFrame; or dicts, lists and tuples of
            these. Labels may be text, bytes, numbers, None, dates, times, intervals, paths, UUIDs, and tuples or
            frozensets of these. Other labels are refused. A JAX array comes back as a NumPy array.
        path: The file, to which no suffix is added.
    """
    check_output(path)
    try:
        tree = encode(result)
    except Unsupported as error:
        raise ValueError(f"cannot save {path}, as the result holds {error}; use text or numbers instead") from None
    arrays: dict[str, np.ndarray] = {}
    manifest = {"format": FORMAT, "version": VERSION, "result": _without_arrays(tree, "result", arrays)}
    arrays = {"manifest": np.array(json.dumps(manifest).encode()), **arrays}
    with whole_file(path) as draft, ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, array, allow_pickle=False)


def _read_array(archive: ZipFile, name: str) -> np.ndarray:
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as file:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        # Nothing is allocated for a wrong shape, and the checksum is tested only once an entry is read to its end.
        if file.tell() + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"{name} is not a whole array of plain values")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _manifest(archive: ZipFile) -> dict[str, object]:
    """Empty if the archive has none of our kind."""
    if "manifest.npy" not in archive.namelist():
        return {}
    text = _read_array(archive, "manifest")
    manifest = json.loads(text.item()) if text.dtype.kind in "SU" and text.size == 1 else {}
    return manifest if isinstance(manifest, dict) else {}


@contextmanager
def _refusing_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise ValueError(f"{path} holds {error}, which this jaxrel does not know; a newer one may read it") from None
    except MemoryError:
        raise
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise ValueError(f"{path} is damaged or cut short ({error!s:.200})") from None


def load(path: FilePath) -> Any:
    """Read a file that `save` wrote. No code in a file is ever run.

    Returns:
        The result, equal to the saved one in every value, dtype and shape.

    Raises:
        ValueError: If the file is damaged, was not written by `save`, or needs a newer jaxrel.
    """
    foreign = ValueError(f"{path} is not a result that jaxrel.save wrote")
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise foreign
        with _refusing_damage(path):
            archive = ZipFile(file)
            manifest = _manifest(archive)
        if manifest.get("format") != FORMAT:
            raise foreign
        if (version := manifest.get("version")) != VERSION:
            raise ValueError(
                f"{path} is in version {version!r:.20} of the format, and this jaxrel reads {VERSION}; upgrade jaxrel"
            )
        with _refusing_damage(path):
            return decode(manifest["result"], partial(_read_array, archive))
