"""How far apart observations must be to count as independent."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.dependence.profile import lag_profile
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import program, scope

_MOST_ROWS = 3 * 2**16  # of a longer series, a stretch shows the short lags and evenly spread rows the long ones
_FEWEST_ROWS = 8
_N_WINDOWS = 32
# Normal deviates that show dependence. A false alarm at a long lag would cost far more width than one at lag 1.
_AT_LAG_ONE, _AT_ANY_LAG, _STILL_THERE = 2.8, 4.8, 1.0

_profile = program(lag_profile)


class Scan(NamedTuple):
    """A block length, and the evidence in each window of lags."""

    block_length: int
    spacing: int
    """The distance from which only slow modes still make states recur."""
    lingering: float
    """The excess of repeats beyond the spacing, summed over lags."""
    lag: np.ndarray
    effect: np.ndarray
    score: np.ndarray


def _measure(codes: np.ndarray) -> tuple[np.ndarray, Any]:
    """The edges of windows that reach a third of the way along `codes`, and the profile in them."""
    n = len(codes)
    edges = np.unique(np.minimum(np.ceil(1.4 ** np.arange(_N_WINDOWS + 1) * 1.6 - 1), n // 3 + 1)).astype(np.int32)
    codes = numbered(codes)[1]
    counts = np.bincount(codes)
    frequency, class_of, multiplicity = np.unique(counts, return_inverse=True, return_counts=True)
    # Sorted by class, state and time, a state's later occurrences follow each one; a second lap closes the ring.
    rank = np.argsort(np.argsort(class_of, kind="stable"))
    keys = np.sort(rank[codes] * 2 * n + np.arange(n))
    ring = np.sort(np.append(keys, (keys + n)[keys % (2 * n) < edges[-1]]))
    class_start = np.cumsum(frequency * multiplicity) - frequency * multiplicity
    before = np.stack([np.add.reduceat(np.searchsorted(ring, keys + edge), class_start) for edge in edges])
    width = 4 ** ((bucket(n + edges[-1], 4096) - 1).bit_length() + 1 >> 1)
    spectrum = Spectrum(*(pad_to(x, max_classes(width)) for x in (frequency, multiplicity)))
    # As floats, since the pairs of a long series can pass 2^31.
    repeats = pad_to(pad_to(np.diff(before, axis=0), max_classes(width)), _N_WINDOWS, axis=0, dtype=float)
    with scope():
        found = _profile(
            spectrum, repeats, pad_to(counts[codes], width), np.pad(edges, (0, _N_WINDOWS + 1 - len(edges)), "edge")
        )
        return edges, jax.tree.map(lambda x: np.asarray(x)[:, : len(edges) - 1], found)


def _fading(score: np.ndarray, large: np.ndarray) -> int:
    """The window in which an effect has faded; 0 if there is none to begin with."""
    shown = (score > np.where(np.arange(len(score)) == 0, _AT_LAG_ONE, _AT_ANY_LAG)) & large
    if not shown.any():
        return 0
    # Dependence makes later windows noisy too, so it is followed only until it first fades. The trough of a periodic
    # chain is no fading: a strong effect follows it.
    start = int(np.where(shown, score, 0).argmax())
    strong = np.pad(shown & (score > score[start] / 4), (0, 2))
    remains = ((score >= _STILL_THERE) & large) | strong[1:-1] | strong[2:]
    return start + int(np.append(remains, False)[start:].argmin())


def _scan(codes: np.ndarray) -> Scan:
    edges, found = _measure(codes)
    repeats, surprise = map(_fading, found.score, found.matters)
    clumps = min(_fading(found.score[0], found.clumps[0]), repeats) if repeats else 0
    length, lingering = int(edges[max(repeats, surprise)]), max(float(found.summed[0, clumps:repeats].sum()), 0)
    # The excess sums to zero over all lags, so these lags have given up their share of it.
    lingering /= max(1 - 2 * edges[repeats] / len(codes), 1 / 3)
    return Scan(length, int(edges[clumps]), lingering, edges[:-1], found.effect, found.score.max(axis=0))


def spaced_rows(n_rows: int, least: int) -> np.ndarray:
    """Positions from 0 whose gaps run from `least` to half as much again, without a period for the series to share."""
    step = np.arange(n_rows // least, dtype=np.uint32)
    fraction = step * step * np.uint32(0x9E3779B9) >> 16  # of squares times the golden ratio, in 2^-16ths
    ends = np.cumsum(least + (fraction.astype(np.int64) * (least // 2 + 1) >> 16))
    return np.append(0, ends[: max(np.searchsorted(ends, n_rows, "right") - 1, 0)])


def scan_lags(codes: np.ndarray) -> Scan:
    """Test the order of `codes` against a random one, in bounded time and memory."""
    if len(codes) < _FEWEST_ROWS:
        return Scan(1, 1, 0.0, np.zeros(0, np.int32), np.zeros((2, 0)), np.zeros(0))
    if len(codes) <= _MOST_ROWS:
        return _scan(codes)
    near = _scan(codes[(len(codes) - _MOST_ROWS) // 2 :][:_MOST_ROWS])
    stride = -(-len(codes) // _MOST_ROWS)
    rows = spaced_rows(len(codes), stride)
    far, gap = _scan(codes[rows]), len(codes) / len(rows)
    length, spacing = (max(x, round(y * gap) if y > 1 else 1) for x, y in zip(near[:2], far[:2], strict=True))
    beyond = far.lag * gap > near.lag[-1]
    return Scan(
        length,
        spacing,
        max(near.lingering, far.lingering * gap),
        np.append(near.lag, np.rint(far.lag[beyond] * gap).astype(int)),
        np.append(near.effect, far.effect[:, beyond], axis=1),
        np.append(near.score, far.score[beyond]),
    )
