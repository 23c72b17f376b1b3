"""Observations to states and counts."""

import numbers
from collections import Counter
from collections.abc import Hashable, Iterable, Sized
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, check_length, is_declared, with_order
from jaxrel.analysis.inputs.containers import is_pandas
from jaxrel.analysis.inputs.frames import check_observations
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
from jaxrel.analysis.inputs.unique import counted, numbered, numbers_of, runs
from jaxrel.records.arrivals import MOST_ARRIVALS, Piece
from jaxrel.records.tally import Tally

_AT_ONCE = 2**16  # labels that are numbered together, so that an iterator is never held whole


class Counted(NamedTuple):
    """A tally, and what there is to know about the order of its observations."""

    tally: Tally
    piece: Piece | None
    kept: np.ndarray | None
    """Which of the given observations they are, if some may have been dropped."""


def _count_objects(samples: Iterable[Hashable], width: int | None, missing: Missing, recorder: Recorder) -> Counted:
    """Count by Python's equality, so that no label is ever converted."""
    labels = iter(samples)
    with hashing_labels():
        while len(codes := numbers_of(islice(labels, _AT_ONCE), recorder.number)):
            recorder.take(codes)
    columns = None if width is None else tuple(range(width))
    piece = recorder.in_order()
    if not (absent := missing_among(recorder.number)):
        return Counted(recorder.tally(columns), piece, None)
    if missing == "raise":
        listed = enumerate(samples) if isinstance(samples, list | tuple) else ()
        where = next((f"observation {i}" for i, other in listed if other is absent[0]), "an observation")
        raise refuse_missing(f"{where} has a missing value ({absent[0]!r:.60})")
    counts = Counter(dict(zip(recorder.number, recorder.counts.tolist(), strict=False)))
    for label in absent:
        n = counts.pop(label)
        if missing == "state":
            counts[marked(label)] += n
    tally = Tally.from_mapping(counts, columns)
    if piece is None:
        return Counted(tally, None, None)
    position = {state: i for i, state in enumerate(counts)}
    positions = [position.get(marked(label), len(counts)) for label in recorder.number]  # past the end if dropped
    codes = np.array(positions, np.min_scalar_type(len(counts)))[piece.values]
    kept = codes < len(counts)
    return Counted(tally, Piece(codes[kept]), kept)


def _count_array(samples: np.ndarray, missing: Missing, keeps_order: bool) -> Counted:
    samples, incomplete = canonical(samples)
    kept = None
    if incomplete.any() and missing != "state":
        if missing == "raise":
            raise refuse_missing(f"observation {incomplete.argmax()} has a missing value")
        kept = ~incomplete
        samples = samples[kept]
    if len(samples) == 0:
        return Counted(Tally(*counted(samples)), Piece(np.zeros(0, np.uint8)), kept)
    if samples.ndim == 1 and samples.itemsize <= 8:  # copying these is far quicker than numbering them
        states, counts = counted(samples)
        dtype = _narrowest(states)
        piece = Piece(samples.astype(dtype), states.astype(dtype)) if keeps_order else None
        return Counted(Tally(states, counts), piece, kept)
    keys = samples if samples.ndim == 1 else row_keys(samples)
    order = np.argsort(keys)
    first, counts = runs(keys.take(order))
    tally = Tally(samples[order[first]], counts)
    if not keeps_order:
        return Counted(tally, None, kept)
    codes = np.empty(len(order), np.min_scalar_type(len(counts)))
    codes[order] = np.repeat(np.arange(len(counts), dtype=codes.dtype), counts)
    return Counted(tally, Piece(codes), kept)


def _narrowest(states: np.ndarray) -> np.dtype:
    """The smallest type that holds these sorted values."""
    if states.dtype.kind not in "biu":
        return states.dtype
    low, high = int(states[0]), int(states[-1])
    return np.min_scalar_type(high if low >= 0 else min(low, -high - 1))


def counted_in_order(
    samples: Observations, block_length: BlockLength, missing: Missing, has_trials: bool = False
) -> Counted:
    """Count `samples`, and keep their order as far as `count` needs it."""
    one_of("missing", missing, MISSING)
    samples, columns = as_observations(samples)
    needs_order = is_declared(block_length, has_trials)
    if needs_order and isinstance(samples, Sized):
        check_length(len(samples))
    if is_plain(samples):
        found = _count_array(samples, missing, needs_order or (block_length is None and len(samples) <= MOST_ARRIVALS))
    else:
        width = samples.shape[1] if isinstance(samples, np.ndarray) and samples.ndim == 2 else None
        found = _count_objects(as_labels(samples), width, missing, Recorder(block_length, has_trials))
    return found._replace(tally=replace(found.tally, columns=columns))


def count(
    samples: Observations,
    block_length: BlockLength = None,
    trials: int | Observations | None = None,
    *,
    missing: Missing = "raise",
) -> Tally:
    """Count how often each state occurs, and return the states with their counts as a `Tally`.

    The tally keeps the order of up to 2**26 observations, in at most 8 bytes each. The first interval or error that
    is asked of it tests that order, and then allows for any dependence. Sorted or grouped rows count as independent.

    Args:
        samples: Labels of any hashable type in any iterable, or a 2-D array or DataFrame with a row per observation.
            Labels are never converted, so "01", "1" and 1 are three states.
        block_length: The distance from which observations are independent. With 1, their order is neither kept nor
            tested. "detect" runs the default test at once, on up to 2**30. "auto" also says that they are a time
            series, even if each state's observations stand together.
        trials: For independent repeats of a recording, each observation's trial, or the number of equal trials.
        missing: What to do with an observation that holds None, NaN, NaT or a masked value: "raise" an error,
            "drop" it, or count the missing value as a "state".

    >>> count(["to", "be", "or", "not", "to", "be"]).to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    block_length = check_block_length(block_length)
    if is_pandas(samples, "DataFrame"):
        check_observations(samples)
    tally, piece, kept = counted_in_order(samples, block_length, missing, has_trials=trials is not None)
    if trials is None:
        return with_order(tally, piece, block_length)
    if kept is None:
        return with_order(tally, piece, block_length, trial_numbers(trials, int(tally.counts.sum())))
    return with_order(tally, piece, block_length, trial_numbers(trials, len(kept))[kept])


def trial_numbers(trials: int | Observations, n_rows: int) -> np.ndarray:
    """Each observation's trial as an integer from 0, given its label or the number of equal trials."""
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
