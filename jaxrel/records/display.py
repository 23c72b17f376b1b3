"""Results as short text and as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def show(value: object) -> str:
    """A number to six digits, or an array cut short."""
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array:.6g}" if array.dtype.kind == "f" else repr(value if array.dtype.kind in "OU" else array.item())
    return np.array2string(array, precision=4, threshold=8, edgeitems=3, separator=", ").replace("\n", "")


def describe(record: object, *names: str) -> str:
    """A `repr` made of the named attributes."""
    return f"{type(record).__name__}({', '.join(f'{name}={show(getattr(record, name))}' for name in names)})"


def sample_names(names: np.ndarray | None, n_samples: int) -> np.ndarray:
    """What a table calls the samples of a batch: their names, or else their flat positions."""
    return np.arange(n_samples) if names is None else names


def columns_of(record: Any, *fields: str) -> "pd.DataFrame":
    """A table of the named attributes."""
    import pandas as pd

    return pd.DataFrame({name: np.ravel(getattr(record, name)) for name in fields})


def per_sample(record: Any, *fields: str) -> "pd.DataFrame":
    """`columns_of`, with a row for each sample of the record's batch."""
    frame = columns_of(record, *fields)
    return frame.set_axis(sample_names(record.names, len(frame))).rename_axis("sample")
