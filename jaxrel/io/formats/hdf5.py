"""HDF5, which BIOM, NWB and MATLAB's format 7.3 are stored in."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jaxrel._optional import require
from jaxrel.io.files import FilePath

if TYPE_CHECKING:
    import h5py

SIGNATURE = b"\x89HDF\r\n\x1a\n"


@contextmanager
def open_hdf5(file: io.BufferedIOBase, path: FilePath, kind: str) -> Iterator["h5py.File"]:
    """Open the `file` at `path`, which should be of a `kind` such as "a BIOM table"."""
    library = require("h5py", "hdf5", needed_by=f"reading {path}")
    try:
        with library.File(file, "r") as opened:
            yield opened
    except KeyError as error:
        raise ValueError(f"{path} is an HDF5 file, but not {kind} ({error.args[0]})") from None
    except OSError as error:
        raise ValueError(f"{path} is damaged or cut short ({error})") from None
