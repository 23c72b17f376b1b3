"""Observations to states and counts."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, get_args

import numpy as np

from jaxrel.analysis.inputs import is_pandas, refuse_tracer
from jaxrel.analysis.options import one_of
from jaxrel.records.tally import Tally

Missing = Literal["raise", "drop", "state"]
MISSING = get_args(Missing)


def _refuse_missing(where: str) -> ValueError:
    return ValueError(f'{where}; pass missing="drop" to leave such observations out, or missing="state" to count them')


def is_missing(label: Any) -> bool:
    """Whether `label` is None, masked, NaN, NaT or pandas.NA."""
    if label is None or label is np.ma.masked:
        return True
    same = label == label  # false for NaN and NaT; for pandas.NA it is NA again
    return not (isinstance(same, bool | np.bool_) and same)


def _mark_missing(label: Any) -> tuple[Any, bool]:
    """`label` with None for each missing value in it, and whether there was one."""
    if isinstance(label, tuple):
        parts = [_mark_missing(part) for part in label]
        found = any(found for _, found in parts)
        return (tuple(part for part, _ in parts) if found else label), found
    return (None, True) if is_missing(label) else (label, False)


def _labels(samples: Any) -> Iterable[Any]:
    """`samples` with rows as tuples."""
    samples = samples.tolist() if isinstance(samples, np.ndarray) else samples
    if isinstance(samples, list | tuple) and samples and isinstance(samples[0], list):
        return [tuple(row) if isinstance(row, list) else row for row in samples]
    return samples


def _count_labels(labels: Iterable[Any]) -> Counter[Any]:
    """Count by Python's equality, so that no label is ever converted."""
    try:
        return Counter(labels)
    except TypeError as error:
        raise ValueError(f"observations must be hashable labels, or rows of a 2-D array ({error})") from None


def _count_objects(samples: Iterable[Any], missing: Missing) -> Counter[Any]:
    counts = _count_labels(samples)
    for label in [label for label in counts if type(label) not in (str, int)]:
        marked, found = _mark_missing(label)
        if not found:
            continue
        if missing == "raise":
            listed = enumerate(samples) if isinstance(samples, list | tuple) else ()
            where = next((f"observation {i}" for i, other in listed if other is label), "an observation")
            raise _refuse_missing(f"{where} has a missing value ({label!r:.60})")
        n = counts.pop(label)
        if missing == "state":
            counts[marked] += n
    return counts


def _objects(column: Any) -> Any:
    """A pandas column as a Series of its own values. `to_numpy` would make floats of integers beside a gap."""
    return sys.modules["pandas"].Series(list(column), dtype=object)


def _row_keys(rows: np.ndarray) -> np.ndarray:
    """One value per row, equal exactly where the rows are."""
    if rows.dtype.kind in "biu":
        low, high = int(rows.min()), int(rows.max())
        if high - low <= 1:
            rows = np.packbits(rows > low if rows.dtype.kind != "b" else rows, axis=1)
        elif high - low < 256:
            rows = rows.astype(np.uint8)  # wraps, but keeps fewer than 256 consecutive values apart
    raw = np.ascontiguousarray(rows).view(np.uint8)
    if raw.shape[1] > 8:
        return raw.view(f"V{raw.shape[1]}").ravel()
    packed = np.zeros((len(raw), 8), np.uint8)
    packed[:, 8 - raw.shape[1] :] = raw
    return packed.view(">u8").ravel().astype(np.uint64)


def _canonical(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`samples` with one bit pattern for zero and one for NaN; and which observations have a missing value."""
    incomplete = np.zeros(len(samples), bool)
    if samples.dtype.kind in "fmM" and (absent := np.isnan(samples)).any():
        samples, incomplete = (
            np.where(absent, samples[absent][0], samples),
            absent.reshape(len(samples), -1).any(axis=1),
        )
    return (samples + 0.0 if samples.dtype.kind == "f" else samples), incomplete


def _count_array(samples: np.ndarray, missing: Missing) -> tuple[np.ndarray, np.ndarray]:
    samples, incomplete = _canonical(samples)
    if incomplete.any() and missing != "state":
        if missing == "raise":
            raise _refuse_missing(f"observation {incomplete.argmax()} has a missing value")
        samples = samples[~incomplete]
    if samples.ndim == 1 or len(samples) == 0:
        return np.unique(samples, return_counts=True)
    keys = _row_keys(samples)
    order = np.argsort(keys)
    keys = keys[order]
    first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return samples[order[first]], np.diff(first, append=len(keys))


def _observations(samples: Any) -> tuple[Any, tuple[Hashable, ...] | None]:
    """`samples` as a 1-D or 2-D array, or as an iterable of labels; and the names of its columns."""
    refuse_tracer(samples, "spectrum_of_rows")
    if isinstance(samples, str | bytes) or not isinstance(samples, Iterable):
        raise ValueError("samples must be a collection of observations; for text pass text.split() or list(text)")
    if isinstance(samples, Mapping):
        raise ValueError("a mapping holds counts already; pass it straight to the function that needs counts")
    columns: tuple[Hashable, ...] | None = None
    if is_pandas(samples, "DataFrame"):
        frame: Any = samples
        columns = tuple(frame.columns)
        # One common dtype could round large integers, and so join different rows.
        plain = frame.dtypes.nunique() == 1 and isinstance(frame.dtypes.iloc[0], np.dtype)
        samples = (frame if plain else frame.apply(_objects)).to_numpy()
    elif "pandas" in type(samples).__module__ and not isinstance(getattr(samples, "dtype", None), np.dtype):
        samples = _objects(samples).to_numpy()
    if isinstance(samples, np.ma.MaskedArray) and samples.mask.any():
        samples = np.where(samples.mask, None, samples.data.astype(object))  # type: ignore[call-overload]
    if isinstance(samples, list | tuple) and samples and hasattr(samples[0], "__array__") and np.ndim(samples[0]):
        samples = [tuple(np.ravel(row).tolist()) for row in samples]
    if not hasattr(samples, "__array__"):
        return _labels(samples), columns
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"samples must be labels (1-D) or rows (2-D), not shape {array.shape}; reshape them")
    return array, columns


def _is_plain(samples: Any) -> bool:
    """Whether `samples` is an array whose values are equal exactly where their bytes are."""
    return isinstance(samples, np.ndarray) and samples.dtype.kind in "biufmMSU" and samples.dtype != np.longdouble


def count(samples: Any, *, missing: Missing = "raise") -> Tally:
    """Count how often each state occurs.

    Args:
        samples: Labels of any hashable type in any iterable, or a 2-D array or DataFrame with a row per observation.
            Labels are never converted, so "01", "1" and 1 are three states.
        missing: What to do with an observation that holds None, NaN, NaT or a masked value: "raise" an error,
            "drop" it, or count the missing value as a "state".

    >>> count(["to", "be", "or", "not", "to", "be"]).to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    one_of("missing", missing, MISSING)
    samples, columns = _observations(samples)
    if _is_plain(samples):
        return Tally(*_count_array(samples, missing), columns)
    if not isinstance(samples, np.ndarray):
        return Tally.from_mapping(_count_objects(samples, missing))
    width = None if samples.ndim == 1 else tuple(range(samples.shape[1]))
    tally = Tally.from_mapping(_count_objects(_labels(samples), missing), width)
    return Tally(tally.states, tally.counts, columns)


def _state_codes(samples: Any) -> tuple[np.ndarray, np.ndarray]:
    """An integer for each observation, equal where `count` finds one state; and which have a missing value."""
    samples, _ = _observations(samples)
    if _is_plain(samples) and len(samples):
        samples, incomplete = _canonical(samples)
        return np.unique(samples if samples.ndim == 1 else _row_keys(samples), return_inverse=True)[1], incomplete
    labels = list(_labels(samples))
    marked = {label: _mark_missing(label) for label in _count_labels(labels)}
    number: dict[Any, int] = {}
    code = {label: 2 * number.setdefault(state, len(number)) + absent for label, (state, absent) in marked.items()}
    codes, incomplete = np.divmod(np.fromiter(map(code.__getitem__, labels), np.intp, len(labels)), 2)
    return codes, incomplete.astype(bool)


def paired_codes(x: Any, y: Any, missing: Missing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two paired series of observations as integers from 0, and which pairs were kept."""
    (x, x_absent), (y, y_absent) = _state_codes(x), _state_codes(y)
    if len(x) != len(y):
        raise ValueError(f"one series has {len(x):,} observations and the other {len(y):,}; they must be paired")
    absent = x_absent | y_absent
    if one_of("missing", missing, MISSING) == "raise" and absent.any():
        raise _refuse_missing(f"observation {absent.argmax()} has a missing value")
    kept = ~absent | (missing == "state")
    if not kept.any():
        raise ValueError("there are no complete pairs of observations")
    return np.unique(x[kept], return_inverse=True)[1], np.unique(y[kept], return_inverse=True)[1], kept
