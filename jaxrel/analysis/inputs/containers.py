"""Containers that `numpy.asarray` would misread: masked arrays, frames, sparse matrices and JAX's tracers."""

import math
import sys
from typing import TYPE_CHECKING, Any, TypeGuard

import jax
import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array


def has_masked(value: object) -> bool:
    """Whether `value` hides an entry behind a mask, also inside lists."""
    if not isinstance(value, list | tuple):
        return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)
    may_hide = any(issubclass(kind, list | tuple | np.ma.MaskedArray) for kind in set(map(type, value)))
    return may_hide and any(map(has_masked, value))


def unmasked(value: object, name: str, dtype: type | None = None) -> np.ndarray:
    """`value` as an array, for an argument in which a missing entry can have no meaning."""
    if has_masked(value):
        raise ValueError(f"{name} has masked values; fill them in, or leave them out")
    return np.asarray(value, dtype)


def masked_as_none(value: Any) -> Any:
    """`value`, as lists with None for each masked entry if it has any."""
    if not has_masked(value):
        return value
    return list(map(masked_as_none, value)) if isinstance(value, list | tuple) else value.tolist()


def from_polars(value: object) -> Any:
    """A polars frame or series as that of pandas, with each column in its own type. Anything else stays as it is."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(value, polars.DataFrame | polars.Series):
        return value
    import pandas as pd

    if isinstance(value, polars.DataFrame):
        return pd.DataFrame({column.name: from_polars(column) for column in value.get_columns()})
    # Beside a null, integers would become floats.
    return pd.Series(value.to_list(), dtype=object) if value.null_count() else pd.Series(value.to_numpy())


MAX_DENSE_BYTES = 2**32


def is_pandas(value: object, *kinds: str) -> TypeGuard[Any]:
    """Whether `value` is of one of the named pandas types, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, tuple(getattr(sys.modules["pandas"], kind) for kind in kinds))


def is_sparse(value: object) -> TypeGuard[Any]:
    """Whether `value` is one of SciPy's sparse arrays, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def dense(value: Any) -> Any:
    """`value`, with its zeros written out if it is sparse."""
    if not is_sparse(value):
        return value
    if (size := math.prod(value.shape) * value.dtype.itemsize) > MAX_DENSE_BYTES:
        raise ValueError(
            f"this needs the sparse matrix written out, in {size / 2**30:,.0f} GiB; the limit is 4. Pass fewer rows, or"
            " for counts pass jaxrel.spectrum(counts)"
        )
    return value.toarray()


def frame_values(frame: "pd.DataFrame") -> "np.ndarray | csr_array":
    """The values of a frame. If its columns are sparse and leave out zeros, so are they."""
    import pandas as pd

    if not frame.size or not all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes):
        return frame.to_numpy()
    from scipy.sparse import csr_array

    return csr_array(frame.sparse.to_coo())


def as_frame(values: "np.ndarray | csr_array", index: "pd.Index", columns: "pd.Index") -> "pd.DataFrame":
    """The reverse of `frame_values`, for integers."""
    import pandas as pd

    if is_sparse(values):
        return pd.DataFrame.sparse.from_spmatrix(values, index, columns)
    return pd.DataFrame(values, index, columns, copy=False)


def refuse_tracer(value: object, kernel: str) -> None:
    """Name the kernel to call if `value` comes from inside `jit`, `vmap` or `grad`."""
    parts = value[:2] if isinstance(value, tuple | list) else (value,)
    if any(isinstance(part, jax.core.Tracer) for part in parts):
        raise TypeError(f"this function needs concrete values; inside jit, vmap or grad call jaxrel.kernels.{kernel}")
