"""How far apart observations must be to count as independent."""

import math
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.dependence.profile import LagProfile, lag_profile
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import program, scope

LAPS = 3  # the longest lag that is tested fits into the series this many times
_MOST_ROWS = 3 * 2**16  # of a longer series, a stretch shows the short lags and evenly spread rows the long ones
_FEWEST_ROWS = 8
_N_WINDOWS = 32
_FIRST_LAGS = np.ceil(1.4 ** np.arange(_N_WINDOWS + 1) * 1.6 - 1)  # 1, 2, 3, 4, 6, 8, 12, ... past _MOST_ROWS / LAPS

# Normal deviates that show dependence. A false alarm at a long lag would cost far more width than one at lag 1.
_AT_LAG_ONE = 2.8
_AT_ANY_LAG = 4.8
_STILL_THERE = 1.0  # once dependence is shown, it is followed for as long as it keeps this score
_STRONG = 1 / 4  # of the highest score. The trough of a periodic chain is no fading: so strong an effect follows it

_GOLDEN_TURN = np.uint32(0x9E3779B9)  # the fractional part of the golden ratio, where 2^32 is a whole turn

_profile = program(lag_profile)


class Scan(NamedTuple):
    """A block length, and the evidence in each window of lags. The defaults are those of a series too short to test."""

    block_length: int = 1
    lag: np.ndarray = np.zeros(0, np.int32)
    effect: np.ndarray = np.zeros((2, 0))
    score: np.ndarray = np.zeros(0)


def _repeats(codes: np.ndarray, counts: np.ndarray, spectrum: Spectrum, edges: np.ndarray) -> np.ndarray:
    """The pairs of equal states in each window of lags, by class of the spectrum, with the series joined in a ring."""
    n = len(codes)
    # Each state has two laps of a time line to itself, so sorting puts its later occurrences right after each one.
    rank = np.argsort(np.argsort(counts, kind="stable"))
    times = np.sort(rank[codes] * 2 * n + np.arange(n))
    second_lap = times[times % (2 * n) < edges[-1]] + n
    ring = np.sort(np.append(times, second_lap))
    in_class = spectrum.frequency * spectrum.multiplicity
    class_start = np.cumsum(in_class) - in_class
    return np.diff([np.add.reduceat(np.searchsorted(ring, times + edge), class_start) for edge in edges], axis=0)


def _measure(codes: np.ndarray, edges: np.ndarray) -> LagProfile:
    """The profile of `codes` in the windows of lags between these `edges`."""
    codes = numbered(codes)[1]
    counts = np.bincount(codes)
    spectrum = Spectrum(*np.unique(counts, return_counts=True))
    width = 4096
    while width < len(codes) + edges[-1]:
        width *= 4  # each width is a program to compile
    n_classes = max_classes(width)
    repeats = pad_to(_repeats(codes, counts, spectrum, edges), n_classes, dtype=float)  # the pairs can pass 2^31
    with scope():
        found = _profile(
            Spectrum(*(pad_to(field, n_classes) for field in spectrum)),
            pad_to(repeats, _N_WINDOWS, axis=0),
            pad_to(counts[codes], width),
            np.pad(edges, (0, _N_WINDOWS + 1 - len(edges)), "edge"),
        )
        return jax.tree.map(lambda x: np.asarray(x)[:, : len(edges) - 1], found)


def _fading(score: np.ndarray, large: np.ndarray) -> int:
    """The window in which an effect has faded; 0 if there is none to begin with."""
    shown = large & (score > np.where(np.arange(len(score)) == 0, _AT_LAG_ONE, _AT_ANY_LAG))
    if not shown.any():
        return 0
    # Dependence makes later windows noisy too, so it is followed from its peak only until it first fades.
    peak = int(np.where(shown, score, 0).argmax())
    strong = shown & (score > _STRONG * score[peak])
    for window in range(peak, len(score)):
        still_there = large[window] and score[window] >= _STILL_THERE
        if not still_there and not strong[window + 1 : window + 3].any():
            return window
    return len(score)


def _scan(codes: np.ndarray) -> Scan:
    edges = np.unique(np.minimum(_FIRST_LAGS, len(codes) // LAPS + 1)).astype(np.int32)
    effect, score, matters = map(np.asarray, _measure(codes, edges))
    faded = max(map(_fading, score, matters))
    return Scan(
        block_length=int(edges[faded]),
        lag=edges[:-1],
        effect=effect,
        score=score.max(axis=0),
    )


def spaced_rows(n_rows: int, least: int) -> np.ndarray:
    """Positions from 0 whose gaps run from `least` to half as much again, without a period for the series to share."""
    turns = np.arange(n_rows // least, dtype=np.uint32) ** 2 * _GOLDEN_TURN  # whole turns drop out as it wraps
    fraction = turns // 2**16 / 2**16  # from 0 to 1, cut to 16 bits
    ends = np.cumsum(least + (fraction * (least // 2 + 1)).astype(np.int64))
    return np.append(0, ends[ends <= n_rows][:-1])


def scan_lags(codes: np.ndarray) -> Scan:
    """Test the order of `codes` against a random one, in bounded time and memory."""
    if len(codes) < _FEWEST_ROWS:
        return Scan()
    if len(codes) <= _MOST_ROWS:
        return _scan(codes)
    near = _scan(codes[(len(codes) - _MOST_ROWS) // 2 :][:_MOST_ROWS])
    rows = spaced_rows(len(codes), math.ceil(len(codes) / _MOST_ROWS))
    far = _scan(codes[rows])
    gap = len(codes) / len(rows)
    far_length = round(far.block_length * gap) if far.block_length > 1 else 1  # 1 means that there is no dependence
    beyond = far.lag * gap > near.lag[-1]
    return Scan(
        block_length=max(near.block_length, far_length),
        lag=np.append(near.lag, np.rint(far.lag[beyond] * gap).astype(int)),
        effect=np.append(near.effect, far.effect[:, beyond], axis=1),
        score=np.append(near.score, far.score[beyond]),
    )
