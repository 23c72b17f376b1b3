"""NumPy's, SciPy's and MATLAB's files."""

import io
from pathlib import Path

import numpy as np

from jaxrel.analysis.inputs.containers import dense
from jaxrel.io.files import FilePath, naming, open_bytes, suffix_of
from jaxrel.io.formats import matlab
from jaxrel.io.formats.matlab import Matrix

_PARTS_OF_SPARSE = {"format", "shape", "data"}  # among the arrays that scipy.sparse.save_npz writes


def _from_numpy(file: io.BytesIO, name: str) -> dict[str, Matrix]:
    loaded = np.load(file)
    if isinstance(loaded, np.ndarray):
        return {name: loaded}
    if not _PARTS_OF_SPARSE.issubset(loaded):
        return dict(loaded)
    from scipy.sparse import load_npz

    file.seek(0)
    return {name: load_npz(file)}


def read_matrices(path: FilePath) -> dict[str, Matrix]:
    """The arrays of an .npy, .npz or .mat file by name, some perhaps sparse. Pickled objects are never loaded."""
    with open_bytes(path) as file:
        content = io.BytesIO(file.read())
    try:
        if suffix_of(path) == ".mat":
            return matlab.read_variables(content, path)
        return _from_numpy(content, Path(path).stem)
    except (ModuleNotFoundError, MemoryError):
        raise
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise ValueError(f"{path} does not hold plain arrays ({error})") from None


def read_arrays(path: FilePath) -> dict[str, np.ndarray]:
    """`read_matrices`, with the zeros of a sparse one written out."""
    matrices = read_matrices(path)
    with naming(path):
        return {name: dense(matrix) for name, matrix in matrices.items()}
