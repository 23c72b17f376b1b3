"""Spike times to ticks, bins and words."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.options import real_number, whole_number
from jaxrel.analysis.inputs.spikes import as_spikes
from jaxrel.records.spikes import Spikes, SpikeWords

MAX_CELLS = 2**32


def window(spikes: Spikes, start: Any, stop: Any) -> tuple[float, float]:
    """The checked start and stop; by default the first and the last spike."""
    trains = [train for train in spikes.trains if len(train)]
    if not trains and (start is None or stop is None):
        raise ValueError("every spike train is empty")
    start = min(train.min() for train in trains) if start is None else real_number("start", start)
    stop = max(train.max() for train in trains) if stop is None else real_number("stop", stop)
    if stop <= start:
        raise ValueError(f"stop ({stop:g}) must come after start ({start:g})")
    return float(start), float(stop)


def rounding(start: float, stop: float, width: float, name: str) -> float:
    """How far below an edge, in bins, a time may lie through rounding alone: 0.03 / 0.01 is under 3."""
    if real_number(name, width) <= 0:
        raise ValueError(f"{name} must be above 0, not {width!r}")
    return 4 * np.finfo(float).eps * max(abs(start), abs(stop)) / width


def trial_windows(spikes: Spikes) -> np.ndarray | None:
    """Each trial's first and last spike, or None if each has a clock of its own.

    One clock shows as trials that never overlap, though they have too many spikes for that to be chance.
    """
    assert spikes.trials is not None
    times, trials = np.concatenate(spikes.trains), np.concatenate(spikes.trials)
    first, last = np.full(trials.max() + 1, np.inf), np.full(trials.max() + 1, -np.inf)
    np.minimum.at(first, trials, times)
    np.maximum.at(last, trials, times)
    order = np.argsort(first)
    overlap = np.any(first[order][1:] < last[order][:-1])
    return None if overlap or len(times) < 5 * len(first) else np.stack([first, last], axis=1)


def _ascending(train: np.ndarray) -> np.ndarray:
    return train if np.all(train[1:] >= train[:-1]) else np.sort(train)


def _binned(trains: list[np.ndarray], width: float, windows: list[tuple[float, float]]) -> list[np.ndarray]:
    """Counts in the whole bins of each window, from sorted trains."""
    slack = rounding(np.min(windows), np.max(windows), width, "width")
    sizes = [math.floor((stop - start) / width + slack) for start, stop in windows]
    if not any(sizes):
        raise ValueError(f"a bin of width {width:g} is longer than the recording, or than every trial")
    if (cells := sum(sizes) * len(trains)) > MAX_CELLS:
        raise ValueError(
            f"{sum(sizes):,} bins of {len(trains):,} units would need {4 * cells / 2**30:,.0f} GiB, past the limit of"
            f" {MAX_CELLS:,} counts; are the times and the width in the same unit?"
        )
    binned = [np.zeros((size, len(trains)), np.int32) for size in sizes]
    for (start, stop), counts in zip(windows, binned, strict=True):
        for unit, train in enumerate(trains):
            near = train[slice(*train.searchsorted([start - width, stop + width]))]
            position = (near - start) / width + slack
            inside = position[slice(*position.searchsorted([0, len(counts)]))]
            counts[:, unit] = np.bincount(inside.astype(np.intp), minlength=len(counts))
    return binned


def bin_spikes(
    spike_trains: Any, width: float, start: float | None = None, stop: float | None = None, *, trials: Any = None
) -> Any:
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
    if spikes.trials is not None:
        spans = trial_windows(spikes)
        if spans is None and trials is not None:
            raise ValueError("each of these trials has its own clock, so give start and stop in place of trials")
        if spans is None:
            span, n_trials = window(spikes, start, stop), max(x.max(initial=0) for x in spikes.trials) + 1
            pairs = list(zip(spikes.trains, spikes.trials, strict=True))
            return [_binned([_ascending(x[own == i]) for x, own in pairs], width, [span])[0] for i in range(n_trials)]
        if trials is None:
            return _binned(
                list(map(_ascending, spikes.trains)), width, np.clip(spans, *window(spikes, start, stop)).tolist()
            )
    trains = list(map(_ascending, spikes.trains))
    if trials is None:
        return _binned(trains, width, [window(spikes, start, stop)])[0]
    if np.ndim(trials) != 2 or np.shape(trials)[1] != 2 or not len(trials) or start is not None or stop is not None:
        raise ValueError("trials must be a list of (start, stop), and takes the place of start and stop")
    return _binned(trains, width, [window(spikes, *span) for span in unmasked(trials, "trials").tolist()])


def _are_counts(x: np.ndarray) -> bool:
    return bool(x.min(initial=0) >= 0 and (x.dtype.kind != "f" or (np.isfinite(x) & (x == np.floor(x))).all()))


def spike_words(binned: Any, length: int = 1, step: int | None = None, *, binary: bool = True) -> SpikeWords:
    """Cut binned spikes into words of `length` bins, none of which crosses a trial's edge.

    Args:
        binned: `(time, units)`; or trials, as `(trials, time, units)` or as a list of arrays.
        length: Bins per word.
        step: Bins from one word's start to the next; by default `length`, so that words do not overlap.
        binary: Whether a letter only tells if the unit fired, or else how often.

    >>> spike_words([np.array([[1], [0], [2]]), np.array([[0], [1]])], 2, binary=False)
    SpikeWords(words=array([[1, 0],
           [0, 1]]), trials=array([0, 1]))
    """
    length = whole_number("length", length, 1)
    step = length if step is None else whole_number("step", step, 1)
    trials = [unmasked(x, "binned") for x in (binned if len(binned) and np.ndim(next(iter(binned))) == 2 else [binned])]
    if any(x.ndim != 2 or x.shape[1] != trials[0].shape[-1] for x in trials):
        raise ValueError("binned spikes must be (time, units), or trials of that shape with the same units")
    if any(x.dtype.kind not in "biuf" or not _are_counts(x) for x in trials):
        raise ValueError("binned spikes must be counts; for times, use bin_spikes first")
    numbers, n_units = [len(range(0, len(x) - length + 1, step)) for x in trials], trials[0].shape[1]
    if not (n_words := sum(numbers)):
        raise ValueError(f"a word of {length:,} bins is longer than the recording, or than every trial")
    if n_words * length * n_units > MAX_CELLS:
        raise ValueError(f"{n_words:,} words of {length:,} bins are past the limit of {MAX_CELLS:,} letters")
    long_enough = (x for x in trials if len(x) >= length)
    windows = [sliding_window_view(x, (length, n_units))[::step, 0] for x in long_enough]
    words = np.concatenate(windows, dtype=bool if binary else None, casting="unsafe")
    return SpikeWords(words.reshape(n_words, -1), np.repeat(np.arange(len(trials)), numbers))
