"""Telling observations that were sorted from a time series. In both, neighbours are alike."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from jaxrel.analysis.dependence.lags import scan_lags
from jaxrel.analysis.inputs.observations import state_codes
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.records.tally import state_labels

_PIECE = 2**20
_MOST_RUNS = 2**18  # beyond one for each state
_GROUPS_TESTED = 4
_GLANCE = 512  # observations that rule most series out before all states are ranked
_MOST_STEPS_BACK = 0.4  # of the steps in such a glance. Without an order, half of them go back

# Fewer states than these could stand in order by chance.
_FEWEST_BY_NAME = 4
_FEWEST_BY_COUNT = 6

_TOO_LONG_A_STAY = 1e-6  # its chance in a Markov chain. So low, as the stays of real series vary more than a chain's

# Sorted parts are told from a chain's laps by a chi-square test, which needs enough states and parts to tell.
_FEWEST_RUNS_PER_PART = 3
_FEWEST_DEGREES = 4
_EXCESS_OF_MEAN = 1.2  # random parts stay below so many times the statistic's mean, plus so many standard deviations
_EXCESS_DEVIATIONS = 4


def _run_starts(codes: np.ndarray, most: int, value_of: np.ndarray | None = None) -> np.ndarray | None:
    """Where each run of equal states, or of equal `value_of` them, starts; None if there are more than `most`."""
    starts = [np.zeros(1, np.intp)]
    n_runs = 1
    for first in range(0, len(codes), _PIECE):
        piece = codes[first : first + _PIECE + 1]
        piece = piece if value_of is None else value_of[piece]
        starts.append(first + 1 + np.flatnonzero(piece[1:] != piece[:-1]))
        if (n_runs := n_runs + len(starts[-1])) > most:
            return None
    return np.concatenate(starts)


def _rankings(states: np.ndarray) -> Iterator[np.ndarray]:
    """The states' ranks in each order that people sort by: as labels, as text in any case, as numbers."""

    def numbers(label: str | float | tuple[str | float, ...]) -> float | tuple[float, ...]:
        return tuple(map(float, label)) if isinstance(label, tuple) else float(label)

    labels = state_labels(states).tolist()
    for key in (lambda label: label, lambda label: str(label).casefold(), numbers):
        with suppress(TypeError, ValueError):
            keys = list(map(key, labels))
            yield np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def _in_like_parts(codes: np.ndarray, starts: np.ndarray, falls: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the order starts afresh where `falls`, in parts that differ no more than random parts of a sample do.

    A chain that goes round its states in order also has such parts, but the time that it stays varies far more.
    """
    part = np.append(0, np.cumsum(falls))
    n_parts = int(part[-1]) + 1
    degrees = (n_parts - 1) * (len(counts) - 1)
    if len(starts) < _FEWEST_RUNS_PER_PART * n_parts or degrees < _FEWEST_DEGREES:
        return False
    lengths = np.diff(starts, append=len(codes))
    expected = np.bincount(part, lengths)[part] * counts[codes[starts]] / len(codes)
    chi_square = np.sum(lengths**2 / expected) - len(codes)
    return bool(chi_square < _EXCESS_OF_MEAN * degrees + _EXCESS_DEVIATIONS * np.sqrt(2 * degrees))


def _mostly_in_order(codes: np.ndarray, states: np.ndarray) -> bool:
    """Whether successive states seldom fall, or seldom rise, in some ranking."""
    seen, codes = np.unique(codes, return_inverse=True)
    steps = (np.diff(rank[codes]) for rank in _rankings(states[seen]))
    return any(min(np.sum(x < 0), np.sum(x > 0)) <= _MOST_STEPS_BACK * len(x) for x in steps)


def _sorted_by_name(codes: np.ndarray, starts: np.ndarray, states: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the runs at `starts` go up or down some ranking of the states, throughout or within like parts."""
    visited = codes[starts]
    for rank in _rankings(states) if _mostly_in_order(visited[:_GLANCE], states) else ():
        steps = np.diff(rank[visited])
        for falls in (steps < 0, steps > 0):
            if (len(counts) >= _FEWEST_BY_NAME and not falls.any()) or _in_like_parts(codes, starts, falls, counts):
                return True
    return False


def _sorted_by_count(counts: np.ndarray) -> bool:
    """Whether states with these counts, in this order, stand with the commonest first."""
    return len(counts) >= _FEWEST_BY_COUNT and counts[0] > counts[-1] and bool(np.all(np.diff(counts) <= 0))


def _group_starts(codes: np.ndarray, column: np.ndarray) -> np.ndarray | None:
    """Where each value of a column starts, if its rows stand together."""
    value_of = state_codes(column)[0]
    return _run_starts(codes, len(np.unique(value_of)), value_of)


def _sorted_by_a_column(codes: np.ndarray, states: np.ndarray) -> bool:
    """Whether rows are grouped by one of their columns, and independent within the largest groups."""
    glance = codes[:: max(1, len(codes) // (8 * _GLANCE))]
    for column in states.T if states.ndim == 2 else ():
        if _group_starts(np.arange(len(glance)), column[glance]) is None:
            continue
        if (starts := _group_starts(codes, column)) is not None and len(starts) > 1:
            groups = sorted(np.split(codes, starts[1:]), key=len)[-_GROUPS_TESTED:]
            # One constant stretch is no evidence of independence.
            if all(np.ptp(group) for group in groups) and all(scan_lags(x).block_length == 1 for x in groups):
                return True
    return False


def is_sorted(codes: np.ndarray, states: np.ndarray, counts: np.ndarray, is_series: bool) -> bool:
    """Whether sorting explains why neighbours are alike.

    Observations that are only grouped, in no particular order, could as well be a chain that never returned. That is
    what they are taken for if the user says that this `is_series`.
    """
    starts = _run_starts(codes, len(counts) + _MOST_RUNS)
    if starts is not None:
        grouped = len(starts) == len(counts)
        if grouped and (not is_series or _sorted_by_count(counts[codes[starts]])):
            return True
        if _sorted_by_name(codes, starts, states, counts):
            return True
    return _sorted_by_a_column(codes, states)


def could_be_series(codes: np.ndarray, states: np.ndarray, counts: np.ndarray) -> bool:
    """Whether rows that count as sorted could as well be a chain that never returned to a state.

    They could if they stand in no known order, and no count is too large for the time that such a chain stays.
    """
    longest_stay = counts.mean() * np.log(len(counts) / _TOO_LONG_A_STAY)
    return bool(counts.max() <= longest_stay) and not is_sorted(codes, states, counts, is_series=True)


def unsorted(codes: np.ndarray, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some of a tally's observations as they are, or in random order if they are sorted."""
    seen, own = numbered(codes)
    return rng.permutation(codes) if is_sorted(own, states[seen], np.bincount(own), is_series=False) else codes
