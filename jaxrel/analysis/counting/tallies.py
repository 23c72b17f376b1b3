"""Observations to states and counts."""

import numbers
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from jaxrel.analysis.dependence.order import BlockLength, check_block_length, check_length, with_series
from jaxrel.analysis.inputs.observations import (
    MISSING,
    Missing,
    as_labels,
    as_observations,
    canonical,
    count_labels,
    is_plain,
    mark_missing,
    refuse_missing,
    row_keys,
    state_codes,
)
from jaxrel.analysis.inputs.options import one_of, whole_number
from jaxrel.analysis.inputs.unique import counted, numbered, runs
from jaxrel.records.tally import Tally, state_labels


def _count_objects(samples: Iterable[Any], missing: Missing) -> Counter[Any]:
    counts = count_labels(samples)
    for label in [label for label in counts if type(label) not in (str, int)]:
        marked, found = mark_missing(label)
        if not found:
            continue
        if missing == "raise":
            listed = enumerate(samples) if isinstance(samples, list | tuple) else ()
            where = next((f"observation {i}" for i, other in listed if other is label), "an observation")
            raise refuse_missing(f"{where} has a missing value ({label!r:.60})")
        n = counts.pop(label)
        if missing == "state":
            counts[marked] += n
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


def count(samples: Any, block_length: BlockLength = None, trials: Any = None, *, missing: Missing = "raise") -> Tally:
    """Count how often each state occurs.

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
    tally, (codes, incomplete) = _tally(samples, columns, missing), state_codes(samples)
    trials = None if trials is None else _trial_numbers(trials, len(codes))
    if missing == "drop":
        codes, trials = codes[~incomplete], None if trials is None else trials[~incomplete]
    return with_series(
        tally, _renumbered(codes, tally, samples, incomplete & (missing == "drop")), block_length, trials
    )


def _renumbered(codes: np.ndarray, tally: Tally, samples: Any, dropped: np.ndarray) -> np.ndarray:
    """`codes` as positions among the tally's states."""
    if is_plain(samples):  # both are in sorted order, but dropped states leave gaps
        return numbered(codes)[1] if dropped.any() else codes
    example = np.zeros(codes.max(initial=-1) + 1, np.intp)
    example[codes] = np.flatnonzero(~dropped)
    labels, number = as_labels(samples), {state: i for i, state in enumerate(state_labels(tally.states))}
    return np.array([number.get(mark_missing(labels[i])[0], 0) for i in example], np.intp)[codes]  # type: ignore[index]


def _trial_numbers(trials: Any, n_rows: int) -> np.ndarray:
    if isinstance(trials, numbers.Number):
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


def _tally(samples: Any, columns: tuple[Hashable, ...] | None, missing: Missing) -> Tally:
    if is_plain(samples):
        return Tally(*_count_array(samples, missing), columns)
    if not isinstance(samples, np.ndarray):
        return Tally.from_mapping(_count_objects(samples, missing))
    width = None if samples.ndim == 1 else tuple(range(samples.shape[1]))
    tally = Tally.from_mapping(_count_objects(as_labels(samples), missing), width)
    return Tally(tally.states, tally.counts, columns)


def paired_codes(x: Any, y: Any, missing: Missing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two paired series of observations as integers from 0, and which pairs were kept."""
    (x, x_absent), (y, y_absent) = state_codes(x), state_codes(y)
    if len(x) != len(y):
        raise ValueError(f"one series has {len(x):,} observations and the other {len(y):,}; they must be paired")
    absent = x_absent | y_absent
    if one_of("missing", missing, MISSING) == "raise" and absent.any():
        raise refuse_missing(f"observation {absent.argmax()} has a missing value")
    kept = ~absent | (missing == "state")
    if not kept.any():
        raise ValueError("there are no complete pairs of observations")
    return (x, y, kept) if kept.all() else (numbered(x[kept])[1], numbered(y[kept])[1], kept)
