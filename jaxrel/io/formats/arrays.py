"""NumPy's and MATLAB's files."""

import io
from pathlib import Path

import numpy as np

from jaxrel.io.files import FilePath, open_bytes, suffix_of


def read_arrays(path: FilePath) -> dict[str, np.ndarray]:
    """The arrays of an .npy, .npz or .mat file, by name. Pickled objects are never loaded."""
    with open_bytes(path) as file:
        content = io.BytesIO(file.read())
    try:
        if suffix_of(path) == ".mat":
            from scipy.io import loadmat

            return {name: np.asarray(x) for name, x in loadmat(content).items() if not name.startswith("__")}
        loaded = np.load(content)
        return {Path(path).stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except NotImplementedError:
        raise ValueError(f"{path} is in MATLAB's format 7.3; save it with -v7") from None
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise ValueError(f"{path} does not hold plain arrays ({error})") from None
