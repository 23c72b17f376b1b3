"""Spike times to ticks, bins and words."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from jaxrel._options import option
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.options import check_size, real_number, whole_number
from jaxrel.analysis.inputs.spikes import SpikeTrains, as_spikes
from jaxrel.records.spikes import Spikes, SpikeWords

MAX_CELLS = 2**32
_FEWEST_SPIKES = 5  # in an average trial; with fewer, trials on their own clocks may fail to overlap by chance


def window(spikes: Spikes, start: float | None, stop: float | None) -> tuple[float, float]:
    """The checked start and stop; by default the first and the last spike."""
    trains = [train for train in spikes.trains if len(train)]
    if not trains and (start is None or stop is None):
        raise ValueError("every spike train is empty")
    start = min(train.min() for train in trains) if start is None else real_number("start", start)
    stop = max(train.max() for train in trains) if stop is None else real_number("stop", stop)
    if stop <= start:
        raise ValueError(f"{option('stop')} ({stop:g}) must come after {option('start')} ({start:g})")
    return float(start), float(stop)


def rounding(start: float, stop: float, width: float, name: str) -> float:
    """How far below an edge, in bins, a time may lie through rounding alone: 0.03 / 0.01 is under 3."""
    if real_number(name, width) <= 0:
        raise ValueError(f"{name} must be above 0, not {width!r}")
    return 4 * np.finfo(float).eps * max(abs(start), abs(stop)) / width


def trial_windows(trains: Sequence[np.ndarray], trials: Sequence[np.ndarray]) -> np.ndarray | None:
    """Each trial's first and last spike, or None if each has a clock of its own: one clock shows as no overlap."""
    times, trial = map(np.concatenate, (trains, trials))
    first = np.full(trial.max() + 1, np.inf)
    last = -first
    np.minimum.at(first, trial, times)
    np.maximum.at(last, trial, times)
    order = np.argsort(first)
    overlap = np.any(first[order][1:] < last[order][:-1])
    return None if overlap or len(times) < _FEWEST_SPIKES * len(first) else np.stack([first, last], axis=1)


def _binned(trains: list[list[np.ndarray]], windows: list[tuple[float, float]], width: float) -> list[np.ndarray]:
    """Counts in the whole bins of each window, from that window's sorted trains."""
    slack = rounding(np.min(windows), np.max(windows), width, "width")
    sizes = [math.floor((stop - start) / width + slack) for start, stop in windows]
    if not any(sizes):
        raise ValueError(f"a bin of width {width:g} is longer than the recording, or than every trial")
    n_cells = sum(sizes) * len(trains[0])
    remedy = "Are the times and the width in the same unit?"
    check_size(n_cells, "bins x units", limit=MAX_CELLS, n_bytes=4 * n_cells, remedy=remedy)
    binned = [np.zeros((size, len(trains[0])), np.int32) for size in sizes]
    for (start, stop), own_trains, counts in zip(windows, trains, binned, strict=True):
        for unit, train in enumerate(own_trains):
            near = train[slice(*train.searchsorted([start - width, stop + width]))]
            position = (near - start) / width + slack
            inside = position[slice(*position.searchsorted([0, len(counts)]))]
            counts[:, unit] = np.bincount(inside.astype(np.intp), minlength=len(counts))
    return binned


def _ascending(train: np.ndarray) -> np.ndarray:
    return train if np.all(train[1:] >= train[:-1]) else np.sort(train)


def bin_spikes(
    spike_trains: SpikeTrains,
    width: float,
    start: float | None = None,
    stop: float | None = None,
    *,
    trials: ArrayLike | None = None,
) -> np.ndarray | list[np.ndarray]:
    """Count spikes in bins: an array `(time, units)`, or a list of them if there are trials.

    A bin holds its left edge and not its right. What is left after the last whole bin is dropped, so no bin is short
    or crosses a trial's edge.

    Args:
        spike_trains: From `read_spikes`; or a list of arrays of times, or a mapping to such. Order does not matter.
        width: Of a bin, in the unit of the times.
        start: Where the first bin begins; by default at the first spike.
        stop: Where the recording ends; by default at the last spike.
        trials: A (start, stop) for each trial. Without it, trials from a file's trial column each run from `start`
            to `stop` if each has its own clock, and otherwise from their first spike to their last.

    >>> bin_spikes([[0.0, 0.01, 0.03], [0.025]], 0.02, stop=0.05)
    array([[2, 0],
           [1, 1]], dtype=int32)
    """
    spikes = as_spikes(spike_trains)
    spans = None if spikes.trials is None else trial_windows(spikes.trains, spikes.trials)
    if spikes.trials is not None and spans is None:
        if trials is not None:
            raise ValueError("each of these trials has its own clock, so give start and stop in place of trials")
        n_trials = max(trial.max(initial=0) for trial in spikes.trials) + 1
        pairs = list(zip(spikes.trains, spikes.trials, strict=True))
        by_trial = [[_ascending(train[trial == i]) for train, trial in pairs] for i in range(n_trials)]
        return _binned(by_trial, [window(spikes, start, stop)] * n_trials, width)
    trains = list(map(_ascending, spikes.trains))
    if trials is not None:
        spans = unmasked(trials, "trials")
        if spans.shape[1:] != (2,) or not len(spans) or start is not None or stop is not None:
            raise ValueError("trials must be a list of (start, stop), and takes the place of start and stop")
        windows = [window(spikes, *span) for span in spans.tolist()]
    elif spans is not None:
        windows = np.clip(spans, *window(spikes, start, stop)).tolist()
    else:
        return _binned([trains], [window(spikes, start, stop)], width)[0]
    return _binned([trains] * len(windows), windows, width)


def _are_counts(x: np.ndarray) -> bool:
    return bool(x.min(initial=0) >= 0 and (x.dtype.kind != "f" or (np.isfinite(x) & (x == np.floor(x))).all()))


def spike_words(
    binned: np.ndarray | Sequence[ArrayLike], length: int = 1, step: int | None = None, *, binary: bool = True
) -> SpikeWords:
    """Cut binned spikes into words of `length` bins, none of which crosses a trial's edge.

    Args:
        binned: `(time, units)`; or trials, as `(trials, time, units)` or as a list of arrays.
        length: Bins per word.
        step: Bins from one word's start to the next; by default `length`, so that words do not overlap.
        binary: Whether a letter only tells if the unit fired, or else how often.

    Returns:
        A row for each word, and the trial that it came from.

    >>> spike_words([np.array([[1], [0], [2]]), np.array([[0], [1]])], 2, binary=False).words.tolist()
    [[1, 0], [0, 1]]
    """
    length = whole_number("length", length, 1)
    step = length if step is None else whole_number("step", step, 1)
    trials = [unmasked(x, "binned") for x in (binned if len(binned) and np.ndim(next(iter(binned))) == 2 else [binned])]
    if any(x.ndim != 2 or x.shape[1] != trials[0].shape[-1] for x in trials):
        raise ValueError("binned spikes must be (time, units), or trials of that shape with the same units")
    if any(x.dtype.kind not in "biuf" or not _are_counts(x) for x in trials):
        raise ValueError("binned spikes must be counts; for times, use bin_spikes first")
    shape = length, trials[0].shape[1]
    views = {i: sliding_window_view(x, shape)[::step, 0] for i, x in enumerate(trials) if len(x) >= length}
    if not views:
        raise ValueError(f"a word of {length:,} bins is longer than the recording, or than every trial")
    n_letters = sum(view.size for view in views.values())
    n_bytes = n_letters * (1 if binary else trials[0].itemsize)
    check_size(n_letters, "letters", limit=MAX_CELLS, n_bytes=n_bytes, remedy="Lower length or raise step")
    words = np.concatenate(list(views.values()), dtype=bool if binary else None, casting="unsafe")
    return SpikeWords(words.reshape(len(words), -1), np.repeat(list(views), list(map(len, views.values()))))
