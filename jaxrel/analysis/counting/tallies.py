"""Observations to states and counts."""

import numbers
from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from jaxrel.analysis.dependence.order import BlockLength, check_block_length, check_length, with_series
from jaxrel.analysis.inputs.labels import hashing_labels, marked, missing_among
from jaxrel.analysis.inputs.observations import (
    MISSING,
    Missing,
    Observations,
    as_labels,
    as_observations,
    canonical,
    is_plain,
    refuse_missing,
    row_keys,
    state_codes,
)
from jaxrel.analysis.inputs.options import one_of, whole_number
from jaxrel.analysis.inputs.unique import counted, numbered, runs
from jaxrel.records.tally import Tally, state_labels


def _count_objects(samples: Iterable[Hashable], missing: Missing) -> Counter[Hashable]:
    """Count by Python's equality, so that no label is ever converted."""
    with hashing_labels():
        counts = Counter(samples)
    for label in missing_among(counts):
        if missing == "raise":
            listed = enumerate(samples) if isinstance(samples, list | tuple) else ()
            where = next((f"observation {i}" for i, other in listed if other is label), "an observation")
            raise refuse_missing(f"{where} has a missing value ({label!r:.60})")
        n = counts.pop(label)
        if missing == "state":
            counts[marked(label)] += n
    return counts


def _count_array(samples: np.ndarray, missing: Missing) -> tuple[np.ndarray, np.ndarray]:
    samples, incomplete = canonical(samples)
    if incomplete.any() and missing != "state":
        if missing == "raise":
            raise refuse_missing(f"observation {incomplete.argmax()} has a missing value")
        samples = samples[~incomplete]
    if samples.ndim == 1 or len(samples) == 0:
        return counted(samples)
    keys = row_keys(samples)
    order = np.argsort(keys)
    first, counts = runs(keys[order])
    return samples[order[first]], counts


def count(
    samples: Observations,
    block_length: BlockLength = None,
    trials: int | Observations | None = None,
    *,
    missing: Missing = "raise",
) -> Tally:
    """Count how often each state occurs, and return the states with their counts as a `Tally`.

    Args:
        samples: Labels of any hashable type in any iterable, or a 2-D array or DataFrame with a row per observation.
            Labels are never converted, so "01", "1" and 1 are three states.
        block_length: For a time series, the distance from which observations are independent, or "auto" to find it.
            `bootstrap`, `entropy_interval` and `unseen_mass` then allow for the dependence. "detect" is like "auto",
            for observations that may not be a time series: if each state's stand together, they count as sorted.
        trials: For independent repeats of a recording, each observation's trial, or the number of equal trials.
        missing: What to do with an observation that holds None, NaN, NaT or a masked value: "raise" an error,
            "drop" it, or count the missing value as a "state".

    >>> count(["to", "be", "or", "not", "to", "be"]).to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    one_of("missing", missing, MISSING)
    block_length = check_block_length(block_length)
    samples, columns = as_observations(samples)
    if block_length is None and trials is None:
        return _tally(samples, columns, missing)
    samples = samples if isinstance(samples, np.ndarray) else list(samples)
    check_length(len(samples))
    tally = _tally(samples, columns, missing)
    codes, incomplete = state_codes(samples)
    kept = ~incomplete if missing == "drop" and incomplete.any() else slice(None)
    trial = None if trials is None else _trial_numbers(trials, len(codes))[kept]
    if not is_plain(samples):
        codes = _positions(codes, list(as_labels(samples)), tally)[kept]
    elif not isinstance(kept, slice):  # codes and states are both in sorted order, but dropped states leave gaps
        codes = numbered(codes[kept])[1]
    return with_series(tally, codes, block_length, trial)


def _positions(codes: np.ndarray, labels: list[Hashable], tally: Tally) -> np.ndarray:
    """The position among the tally's states of each label, or 0 if it was dropped. Equal labels have equal `codes`."""
    example = np.zeros(codes.max(initial=-1) + 1, np.intp)
    example[codes] = np.arange(len(codes))
    position = {state: i for i, state in enumerate(state_labels(tally.states))}
    return np.array([position.get(marked(labels[i]), 0) for i in example], np.intp)[codes]


def _trial_numbers(trials: int | Observations, n_rows: int) -> np.ndarray:
    if isinstance(trials, int | numbers.Number):
        n_trials = whole_number("trials", trials, 1)
        if n_rows % n_trials or n_trials > n_rows:
            raise ValueError(f"{n_rows:,} observations do not make {n_trials:,} equal trials; give each one's trial")
        return np.repeat(np.arange(n_trials), n_rows // n_trials)
    codes, incomplete = state_codes(trials)
    if len(codes) != n_rows:
        raise ValueError(f"trials has {len(codes):,} labels, but there are {n_rows:,} observations; give one for each")
    if incomplete.any():
        raise ValueError(f"the trial of observation {incomplete.argmax()} is missing")
    return codes


def _tally(samples: Observations, columns: tuple[Hashable, ...] | None, missing: Missing) -> Tally:
    if is_plain(samples):
        return Tally(*_count_array(samples, missing), columns)
    if not isinstance(samples, np.ndarray):
        return Tally.from_mapping(_count_objects(samples, missing))
    width = None if samples.ndim == 1 else tuple(range(samples.shape[1]))
    tally = Tally.from_mapping(_count_objects(as_labels(samples), missing), width)
    return Tally(tally.states, tally.counts, columns)


def paired_codes(
    first: Observations, second: Observations, missing: Missing
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two paired series of observations as integers from 0, and which pairs were kept."""
    x, x_absent = state_codes(first)
    y, y_absent = state_codes(second)
    if len(x) != len(y):
        raise ValueError(f"one series has {len(x):,} observations and the other {len(y):,}; they must be paired")
    absent = x_absent | y_absent
    if one_of("missing", missing, MISSING) == "raise" and absent.any():
        raise refuse_missing(f"observation {absent.argmax()} has a missing value")
    kept = ~absent | (missing == "state")
    if not kept.any():
        raise ValueError("there are no complete pairs of observations")
    return (x, y, kept) if kept.all() else (numbered(x[kept])[1], numbered(y[kept])[1], kept)
