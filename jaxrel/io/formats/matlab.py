"""MATLAB's files. A struct's fields become variables of their own, named as in `spikes.times`."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from jaxrel.io.files import FilePath, note
from jaxrel.io.formats.hdf5 import open_hdf5

if TYPE_CHECKING:
    import h5py
    from scipy.sparse import sparray

Matrix: TypeAlias = "np.ndarray | sparray"
Value: TypeAlias = "Matrix | dict[str, Value] | None"
"""A cell array is an array of objects, and a struct is a dict. None stands for an object, such as a table."""


def _cells(values: Iterator[Value], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(values, object).reshape(shape)


def _from_scipy(value: Matrix) -> Value:
    from scipy.io.matlab import MatlabFunction, MatlabOpaque

    if isinstance(value, MatlabOpaque | MatlabFunction):
        return None
    if fields := value.dtype.names:
        return {name: _from_scipy(value[name].item() if value.size == 1 else value[name]) for name in fields}
    return _cells(map(_from_scipy, value.flat), value.shape) if value.dtype == object else value


def _from_hdf5(node: "h5py.Group | h5py.Dataset") -> Value:
    from scipy.sparse import csc_array

    if "MATLAB_object_decode" in node.attrs:
        return None
    if "MATLAB_sparse" in node.attrs:
        values, rows = (node[name][()] if name in node else np.zeros(0, int) for name in ("data", "ir"))
        return csc_array((values, rows, node["jc"][()]), (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1))
    if hasattr(node, "items"):
        return {name: _from_hdf5(part) for name, part in node.items() if not name.startswith("#")}
    if node.attrs.get("MATLAB_empty"):  # it then holds its shape
        return np.zeros((0, 0))
    array = np.asarray(node[()]).T
    if np.asarray(node.attrs.get("MATLAB_class", "")).astype(str) == "char":
        return np.array(["".join(map(chr, row)) for row in array.reshape(len(array), -1).tolist()])
    return _cells((_from_hdf5(node.file[part]) for part in array.flat), array.shape) if array.dtype == object else array


def _variables(name: str, value: Value) -> Iterator[tuple[str, "Matrix | None"]]:
    if isinstance(value, np.ndarray) and value.size and all(isinstance(cell, dict) for cell in value.flat):
        value = _by_field(value)
    if isinstance(value, dict):
        for field, part in value.items():
            yield from _variables(f"{name}.{field}" if name else field, part)
    else:
        yield name, value


def _by_field(structs: np.ndarray) -> dict[str, Value]:
    """A cell array of structs as a cell array for each field."""
    fields = dict.fromkeys(field for struct in structs.flat for field in struct)
    return {field: _cells((x.get(field, np.zeros(0)) for x in structs.flat), structs.shape) for field in fields}


def read_variables(file: io.BufferedIOBase, path: FilePath) -> dict[str, Matrix]:
    """The variables of an open file, of any version, by name."""
    from scipy.io import loadmat

    is_hdf5 = file.read(10) == b"MATLAB 7.3"
    file.seek(0)
    if is_hdf5:
        with open_hdf5(file, path, "MATLAB's") as opened:
            whole = _from_hdf5(opened)
    else:
        whole = {name: _from_scipy(x) for name, x in loadmat(file).items() if not name.startswith("__")}
    found = dict(_variables("", whole))
    variables = {name: value for name, value in found.items() if value is not None}
    if len(variables) < len(found):
        cause = "objects such as tables, strings and dates are not read"
        if not variables:
            raise ValueError(f"MATLAB's {cause}; use table2struct or writetable")
        note(f"skipped a part of {path}, as {cause}")
    return variables
