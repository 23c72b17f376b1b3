"""Raw observations in any accepted form: their missing values, and when two are the same state."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeGuard, get_args

import numpy as np

from jaxrel.analysis.inputs.containers import dense, from_polars, is_pandas, refuse_tracer
from jaxrel.analysis.inputs.labels import label_codes
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.records.spikes import SpikeWords

if TYPE_CHECKING:
    import pandas as pd

Observations: TypeAlias = Iterable[object]
"""Labels of any hashable type, or a 2-D array or a frame with a row for each observation."""
Missing = Literal["raise", "drop", "state"]
MISSING = get_args(Missing)


def refuse_missing(where: str) -> ValueError:
    return ValueError(f'{where}; pass missing="drop" to leave such observations out, or missing="state" to count them')


def as_labels(samples: Observations) -> Iterable[Hashable]:
    """`samples` with rows as tuples."""
    samples = samples.tolist() if isinstance(samples, np.ndarray) else samples
    if isinstance(samples, list | tuple) and samples and isinstance(samples[0], list):
        return [tuple(row) if isinstance(row, list) else row for row in samples]
    return samples


def _objects(column: Iterable[object]) -> "pd.Series":
    """A pandas column as a Series of its own values. `to_numpy` would make floats of integers beside a gap."""
    return sys.modules["pandas"].Series(list(column), dtype=object)


def row_keys(rows: np.ndarray) -> np.ndarray:
    """One value per row, equal exactly where the rows are."""
    if rows.dtype.kind in "biu":
        low = int(rows.min())
        if (span := int(rows.max()) - low) <= 1:
            rows = np.packbits(rows > low if rows.dtype.kind != "b" else rows, axis=1)
        elif span < 256:
            rows = rows.astype(np.uint8)  # wraps, but keeps fewer than 256 consecutive values apart
    raw = np.ascontiguousarray(rows).view(np.uint8)
    if raw.shape[1] > 8:
        return raw.view(f"V{raw.shape[1]}").ravel()
    packed = np.zeros((len(raw), 8), np.uint8)
    packed[:, 8 - raw.shape[1] :] = raw
    return packed.view(">u8").ravel().astype(np.uint64)


def canonical(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`samples` with one bit pattern for zero and one for NaN; and which observations have a missing value."""
    incomplete = np.zeros(len(samples), bool)
    if samples.dtype.kind in "fmM" and (absent := np.isnan(samples)).any():
        samples = np.where(absent, samples[absent][0], samples)
        incomplete = absent.reshape(len(samples), -1).any(axis=1)
    return (samples + 0.0 if samples.dtype.kind == "f" else samples), incomplete


def as_observations(samples: Observations) -> tuple[Observations, tuple[Hashable, ...] | None]:
    """`samples` as a 1-D or 2-D array, or as an iterable of labels; and the names of its columns."""
    refuse_tracer(samples, "spectrum_of_rows")
    samples = samples.words if isinstance(samples, SpikeWords) else from_polars(dense(samples))
    if isinstance(samples, str | bytes) or not isinstance(samples, Iterable):
        raise ValueError("samples must be a collection of observations; for text pass text.split() or list(text)")
    if isinstance(samples, Mapping):
        raise ValueError("a mapping holds counts already; pass it straight to the function that needs counts")
    columns: tuple[Hashable, ...] | None = None
    if is_pandas(samples, "DataFrame"):
        columns = tuple(samples.columns)
        # One common dtype could round large integers, and so join different rows.
        plain = samples.dtypes.nunique() == 1 and isinstance(samples.dtypes.iloc[0], np.dtype)
        samples = (samples if plain else samples.apply(_objects)).to_numpy()
    elif "pandas" in type(samples).__module__ and not isinstance(getattr(samples, "dtype", None), np.dtype):
        samples = _objects(samples).to_numpy()
    if isinstance(samples, np.ma.MaskedArray) and samples.mask.any():
        samples = np.where(samples.mask, np.array(None), samples.data.astype(object))
    if isinstance(samples, list | tuple) and samples and hasattr(samples[0], "__array__") and np.ndim(samples[0]):
        samples = [tuple(np.ravel(row).tolist()) for row in samples]
    if not hasattr(samples, "__array__"):
        return as_labels(samples), columns
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"samples must be labels (1-D) or rows (2-D), not shape {array.shape}; reshape them")
    return array, columns


def is_plain(samples: Observations) -> TypeGuard[np.ndarray]:
    """Whether `samples` is an array whose values are equal exactly where their bytes are."""
    return isinstance(samples, np.ndarray) and samples.dtype.kind in "biufmMSU" and samples.dtype != np.longdouble


def state_codes(samples: Observations) -> tuple[np.ndarray, np.ndarray]:
    """An integer from 0 for each observation, equal where `count` finds one state; and which have a missing value."""
    samples, _ = as_observations(samples)
    if is_plain(samples) and len(samples):
        samples, incomplete = canonical(samples)
        return numbered(samples if samples.ndim == 1 else row_keys(samples))[1], incomplete
    return label_codes(np.fromiter(as_labels(samples), object))
