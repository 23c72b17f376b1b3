"""Each unit's own past, as an input to that unit alone.

Lag 1 is the present row, whose effect is the diagonal of the couplings. Later lags come in spans that share a weight.
"""

import numpy as np

from jaxrel.analysis.inputs.options import check_size, whole_number
from jaxrel.analysis.inputs.spins import Trials, times_in_trials

MAX_HISTORY = 256
MAX_PAST_VALUES = 2**30
_SINGLE_LAGS = 8  # refractoriness and bursts change from one bin to the next; what comes later is smooth


def check_history(history: int, spins: Trials) -> int:
    """The number of bins as an int, if the past that it needs fits in memory."""
    history = whole_number("history", history, 1)
    if history > MAX_HISTORY:
        raise ValueError(f"history is {history:,} bins; the limit is {MAX_HISTORY}. Use wider bins")
    size = spins.rows.size * len(span_lengths(history))
    check_size(size, "past values", limit=MAX_PAST_VALUES, n_bytes=8 * size, remedy="Lower history")
    return history


def span_lengths(history: int) -> np.ndarray:
    """How many of the lags from 2 to `history` each span holds: one at first, and then as many as came before."""
    ends = np.r_[1:_SINGLE_LAGS, _SINGLE_LAGS * 2 ** np.arange(history.bit_length())]
    return np.diff(np.r_[ends[ends < history], history])


def own_past(spins: Trials, history: int, centre: np.ndarray) -> np.ndarray:
    """As [row, span, unit]: the sum over a span of the spins less `centre`, over the root of the span's length.

    That scale gives the spans' weights the same sum of squares as the lags'. Times before a trial add nothing.
    """
    lengths = span_lengths(history)
    before = np.zeros((len(spins.rows) + 1, len(centre)))
    np.cumsum(spins.rows - centre, axis=0, out=before[1:])
    past = np.empty((len(spins.rows), len(lengths), len(centre)), np.float32)
    end = np.arange(len(spins.rows))
    trial_start = end - times_in_trials(spins.lengths)
    for span, length in enumerate(lengths):
        start = np.maximum(end - length, trial_start)
        past[:, span] = (before[end] - before[start]) / np.sqrt(length)
        end = start
    return past


def by_lag(span_weights: np.ndarray, history: int) -> np.ndarray:
    """The weight of each lag from 2 on, as [unit, lag], from the weights of `own_past`."""
    lengths = span_lengths(history)
    return np.repeat(span_weights / np.sqrt(lengths), lengths, axis=1)


def by_span(lag_weights: np.ndarray) -> np.ndarray:
    """The inverse of `by_lag`."""
    lengths = span_lengths(lag_weights.shape[1] + 1)
    return lag_weights[:, np.cumsum(lengths) - 1] * np.sqrt(lengths)
