"""Giving a tally the order of its observations."""

from dataclasses import replace
from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from jaxrel.analysis.dependence.lags import LAPS, Scan, scan_lags
from jaxrel.analysis.dependence.sorted_rows import could_be_series, is_sorted, unsorted
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import check_size, whole_number
from jaxrel.records.arrivals import MOST_ARRIVALS, Arrivals, Piece
from jaxrel.records.dependence import STALE_ORDER, Order, Series, counts_of
from jaxrel.records.tally import Tally

BlockLength: TypeAlias = int | Literal["auto", "detect"] | None

MAX_SERIES_LENGTH = 2**30

_tested: WeakKeyDictionary[Arrivals, Series] = WeakKeyDictionary()


def check_block_length(block_length: BlockLength) -> BlockLength:
    """`block_length`, if it is None, "auto", "detect" or a whole number."""
    if block_length is None or (isinstance(block_length, str) and block_length in ("auto", "detect")):
        return block_length
    if isinstance(block_length, str):
        raise ValueError(f"block_length must be a whole number, 'auto' or 'detect', not {block_length!r}")
    return whole_number("block_length", block_length, 1)


def is_declared(block_length: BlockLength, has_trials: bool) -> bool:
    """Whether the user says that the observations are, or may be, a series."""
    return has_trials or block_length not in (None, 1)


def check_length(n_rows: int) -> None:
    """Refuse a series too long to keep in order."""
    remedy = "If they are independent, give a block length of 1"
    check_size(n_rows, "observations in order", limit=MAX_SERIES_LENGTH, n_bytes=4 * n_rows, remedy=remedy)


def order_of(codes: np.ndarray, states: np.ndarray, counts: np.ndarray, is_series: bool) -> tuple[Order, Scan]:
    """What kind of order `codes` are in, with the scan behind that."""
    scan = scan_lags(codes) if 1 < len(counts) < len(codes) else Scan()  # else every order is alike
    longest = len(codes) // LAPS
    if is_series and len(counts) == 1 and longest > 1:  # it may be stuck, for all that it shows
        return "dependent", Scan(block_length=longest)
    if scan.block_length == 1:
        return "independent", scan
    if is_sorted(codes, states, counts, is_series):
        return "sorted", scan._replace(block_length=1)
    return "dependent", scan


def by_trial(codes: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`codes` with each trial's observations together, in their order; and where each trial starts."""
    starts = np.append(0, 1 + np.flatnonzero(trials[1:] != trials[:-1]))
    if len(np.unique(trials[starts])) == len(starts):
        return codes, starts
    order = np.argsort(trials, kind="stable")
    return by_trial(codes[order], trials[order])


def _series(tally: Tally, codes: np.ndarray, block_length: BlockLength, trials: np.ndarray | None = None) -> Series:
    """The series of a tally's observations, from their `codes` among its states and the number of each one's trial."""
    check_length(len(codes))
    codes = codes.astype(np.min_scalar_type(len(tally) - 1), copy=False)
    starts = order = None
    if trials is not None:
        codes, starts = by_trial(codes, trials)
    if isinstance(block_length, int):
        if block_length > len(codes):
            raise ValueError(f"block_length is {block_length:,}, longer than the {len(codes):,} observations")
        length = block_length
    elif starts is not None and len(starts) > 1:
        length = min(scan_lags(codes).block_length, int(np.diff(starts, append=len(codes)).max()))
    else:
        is_series = block_length == "auto" or starts is not None
        order, scan = order_of(codes, tally.states, tally.counts, is_series)
        length = scan.block_length
    is_ambiguous = order == "sorted" and could_be_series(codes, tally.states, tally.counts)
    return Series(codes, length, starts, is_sorted=order == "sorted", is_ambiguous=is_ambiguous)


def with_order(tally: Tally, piece: Piece | None, block_length: BlockLength, trials: np.ndarray | None = None) -> Tally:
    """`tally` with the order of its observations, as `count` describes. `piece` is None if that was not kept."""
    if is_declared(block_length, trials is not None):
        if piece is None or not len(tally):
            raise ValueError("there are no observations to put in blocks or trials")
        return replace(tally, series=_series(tally, piece.codes(), block_length, trials))
    if block_length == 1:
        return replace(tally, series=Series(np.zeros(0, np.uint8), 1))
    return replace(tally, arrivals=Arrivals(() if piece is None else (piece,)))


def _detected(tally: Tally, arrivals: Arrivals) -> Series:
    """The default test of a tally's order. Where tallies were added, each may have been sorted in its own way."""
    series = _series(tally, arrivals.codes(), "detect")
    if series.is_dependent and len(arrivals.pieces) > 1:
        rng = np.random.default_rng(0)
        codes = np.concatenate([unsorted(piece.codes(), tally.states, rng) for piece in arrivals.pieces])
        if not np.array_equal(codes, series.codes):
            series = _series(tally, codes, "detect")
    return series if series.is_dependent else replace(series, codes=np.zeros(0, np.uint8))


def _tested_series(tally: Tally) -> Series | None:
    """The tally's series, after testing an order that has not been tested yet."""
    arrivals = tally.arrivals
    if arrivals is None or not len(arrivals):
        return tally.series
    if arrivals not in _tested:
        counts = counts_of(arrivals.codes())  # the tally's own may have been changed since
        states = tally.states if len(tally) == len(counts) else np.arange(len(counts))
        _tested[arrivals] = _detected(Tally(states, counts), arrivals)
    return _tested[arrivals]


def _dependent_series(tally: Tally) -> Series | None:
    """The tally's series if it is dependent."""
    series = _tested_series(tally)
    if series is None or not series.is_dependent:
        return None
    if not np.array_equal(series.counts, tally.counts):
        raise ValueError(STALE_ORDER)
    return replace(series, trial_starts=None) if series.n_trials == 1 else series  # one trial is just one series


def series_of(batch: Batch) -> dict[int, Series]:
    """The series of each sample whose observations depend on each other, by row."""
    batch.warn(
        [row for row, tally in batch.tallies if tally.arrivals is not None and not tally.arrivals.pieces],
        f"more than {MOST_ARRIVALS:,} observations, so their order was not kept, and they count as independent; count"
        ' them with block_length="detect" to test that, or with block_length=1 if they are',
        stacklevel=1,
    )
    batch.warn(
        [row for row, tally in batch.tallies if (series := _tested_series(tally)) and series.is_ambiguous],
        "all the observations of each state together, in no known order, and they count as independent; count them with"
        ' block_length="auto" if they are a time series, or with block_length=1 if they were only grouped',
        stacklevel=1,
    )
    return {row: series for row, tally in batch.tallies if (series := _dependent_series(tally))}
