"""What the order of paired observations shows of the experiment, and the null that suits it."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.dependence.lags import scan_lags
from jaxrel.analysis.dependence.order import by_trial, order_of
from jaxrel.analysis.information.slow_pairs import spacing_of
from jaxrel.analysis.inputs.unique import numbered, pair_codes, runs
from jaxrel.records.dependence import Order

Null = Literal["auto", "shuffle", "shift", "trial_shift", "trial_swap"]
NULLS = get_args(Null)

_CONDITIONS_TESTED = 8  # each test may raise a false alarm, and the largest conditions have the most power
_SURE_RETURNS = 10  # slow series that should come back to a pair so often would have done so at least once
_FEWEST_FRAMES = 5  # fewer states often pass in turn by chance
_FEWEST_REPEATS = 1.5  # visits to a state, on average
_FEWEST_SWAPPED = 8  # trials; fewer have too few orders for a small p-value
_SPACINGS_IN_A_RING = 8  # the seam of a shorter ring would hide too much of its dependence


class Design(NamedTuple):
    """Pairs in the order of their trials. The null moves y."""

    x: np.ndarray
    y: np.ndarray
    null: Null
    starts: np.ndarray | None = None
    """Of the trials, if there are any."""
    spacing: int = 1
    """From which pairs count as independent."""
    planned: np.ndarray | None = None
    """The variable whose order the experimenter seems to have set, if there is one."""


def _order(codes: np.ndarray) -> Order:
    states, codes = numbered(codes)
    return order_of(codes, states, np.bincount(codes), is_series=False)[0]


def _is_grouped(codes: np.ndarray) -> bool:
    """Whether each state's observations stand together."""
    return len(runs(codes)[0]) == len(numbered(codes)[0])


def _same_state(codes: np.ndarray) -> float:
    """The chance that two random observations agree."""
    return np.sum((np.bincount(codes) / len(codes)) ** 2)


def _carries_over(codes: np.ndarray, starts: np.ndarray) -> bool:
    """Whether states last past these `starts` more nearly as they do elsewhere than as by chance."""
    stays = codes[1:] == codes[:-1]
    return bool(2 * stays[starts[1:] - 1].mean() > stays.mean() + _same_state(codes))


def _is_sorted_within(blocks: np.ndarray, other: np.ndarray) -> bool:
    """Whether sorting explains the order of `other`. A series goes up and down within blocks, and on across them."""
    steps = np.diff(other)[blocks[1:] == blocks[:-1]]
    is_series = np.any(steps > 0) and np.any(steps < 0) and _carries_over(other, runs(blocks)[0])
    return not is_series and _order(pair_codes(blocks, other)) == "sorted"


def _is_table(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the pairs are a table of counts, written out cell by cell."""
    pairs = pair_codes(x, y)
    if not _is_grouped(pairs) or _order(pairs) != "sorted":
        return False
    for blocks, other in ((x, y), (y, x)):
        if _is_grouped(blocks):
            return not np.ptp(blocks) or _is_sorted_within(blocks, other)
    n_returns = len(runs(pairs)[0]) ** 2 / 2 * _same_state(x) * _same_state(y)
    return n_returns > _SURE_RETURNS


def _period(codes: np.ndarray) -> int | None:
    """The shortest period that fits into the series at least twice."""
    # A series that has a period of up to half its length holds its own first half again, one period on.
    text = (codes + 1).astype(np.int64).tobytes()
    period = text.find(text[: 8 * (len(codes) // 2)], 8) // 8
    return period if 1 < period <= len(codes) // 2 and np.array_equal(codes[period:], codes[:-period]) else None


def _first_returns(codes: np.ndarray) -> np.ndarray:
    """From each position on, the first at which some state comes a second time; the length if none does."""
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    returns = codes[order[1:]] == codes[order[:-1]]
    next_time = np.full(len(codes), len(codes))
    next_time[order[:-1][returns]] = order[1:][returns]
    return np.minimum.accumulate(next_time[::-1])[::-1]


def _repeat_starts(codes: np.ndarray) -> np.ndarray | None:
    """Where each repeat starts, if the series is periodic, or passes through most of its states again and again."""
    if period := _period(codes):
        return np.arange(0, len(codes), period)
    arrivals = runs(codes)[0]
    n_states = int(codes.max()) + 1
    if len(arrivals) < _FEWEST_REPEATS * n_states:
        return None
    returns = _first_returns(codes[arrivals])
    # In random order, a state would return after about the square root of their number.
    if np.median(returns - np.arange(len(returns))) < max(n_states / 2, np.sqrt(_FEWEST_FRAMES * n_states)):
        return None
    starts = [0]
    while returns[starts[-1]] < len(returns):
        starts.append(returns[starts[-1]])
    return arrivals[starts]


def _is_slow_within(blocks: np.ndarray, series: np.ndarray) -> bool:
    """Whether a series stays a series within each of these blocks. Sorting would leave it in random order or sorted."""
    if _is_sorted_within(blocks, series):
        return False
    largest = np.argsort(np.bincount(blocks), kind="stable")[-_CONDITIONS_TESTED:]
    return spacing_of(blocks, series) > 1 or any(scan_lags(series[blocks == x]).block_length > 1 for x in largest)


def _detected(x: np.ndarray, y: np.ndarray) -> Design:
    """The design of one series of pairs. Shuffles are exact, and the most powerful, if either variable allows them."""
    shuffled = Design(x, y, "shuffle")
    if _is_table(x, y) or _period(pair_codes(x, y)):  # a list of pairs, copied over and over, is no recording either
        return shuffled
    for stimulus, response in ((x, y), (y, x)):
        if (starts := _repeat_starts(stimulus)) is not None:
            is_free = _order(response) == "independent"
            return shuffled if is_free else Design(stimulus, response, "trial_shift", starts, planned=stimulus)
    if (of_x := _order(x)) == "independent" or (of_y := _order(y)) == "independent" or of_x == of_y == "sorted":
        return shuffled
    if of_x == of_y:
        return Design(x, y, "shift")
    blocks, series = (x, y) if of_x == "sorted" else (y, x)
    return Design(x, y, "shift", planned=blocks) if _is_slow_within(blocks, series) else shuffled


def _labels_trials(codes: np.ndarray, starts: np.ndarray) -> bool:
    """Whether the variable never changes within a trial."""
    return np.array_equal(np.minimum.reduceat(codes, starts), np.maximum.reduceat(codes, starts))


def _of_trials(x: np.ndarray, y: np.ndarray, starts: np.ndarray, null: Null) -> Design:
    """The design of pairs whose trials begin at these `starts`."""
    spacing = spacing_of(x, y)
    for response, condition in ((x, y), (y, x)):
        if _labels_trials(condition, starts):
            if condition.max() + 1 == len(starts):
                raise ValueError(
                    "one variable has a state of its own in each trial, so its effect cannot be told from that of the"
                    " trial; a test needs several trials of a condition. If the rows are independent, leave trials out"
                )
            return Design(response, condition, "trial_swap", starts, spacing, planned=condition)
    for stimulus, response in ((x, y), (y, x)):
        if np.array_equal(stimulus[starts[1] :], stimulus[: -starts[1]]):
            if null == "trial_swap":
                raise ValueError("one variable is the same in every trial, so swaps change nothing; use trial_shift")
            return Design(stimulus, response, "trial_shift", starts, spacing, planned=stimulus)
    if null != "auto":
        return Design(x, y, null, starts, spacing)
    if _SPACINGS_IN_A_RING * (spacing - 1) <= len(x) / len(starts):
        return Design(x, y, "trial_shift", starts, spacing)
    if len(starts) < _FEWEST_SWAPPED or (_carries_over(x, starts) and _carries_over(y, starts)):
        return Design(x, y, "shift", None, spacing)
    return Design(x, y, "trial_swap", starts, spacing)


def design_of(x: np.ndarray, y: np.ndarray, trials: np.ndarray | None, null: Null) -> Design:
    """The design of these pairs of codes, given any trials and the `null` that was asked for."""
    if null == "shuffle":
        return Design(x, y, null)
    if trials is not None and np.ptp(trials):
        x, starts = by_trial(x, trials)
        y, _ = by_trial(y, trials)
        if null != "shift":
            return _of_trials(x, y, starts, null)
    if null in ("trial_shift", "trial_swap"):
        raise ValueError(f"the null {null!r} needs at least two trials; give {option('trials')}")
    design = _detected(x, y) if null == "auto" else Design(x, y, null)
    return design if design.null == "shuffle" else design._replace(spacing=spacing_of(x, y))
