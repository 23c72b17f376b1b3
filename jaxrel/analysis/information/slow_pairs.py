"""Pairs that depend on their neighbours in time. They repeat by lingering, which looks like information."""

import numpy as np

from jaxrel.analysis.dependence.blocks import MOST_STRETCHES, even_edges
from jaxrel.analysis.inputs.unique import numbered, pair_codes

_SHOWN = 2.8  # the normal deviate at lag 1 that shows lingering
_FADED = 0.02  # of the most excess of repeats that there could be
_LAG_GROWTH = 1.3
_FEWEST_ROWS = 8  # in each thinned series
_ROUNDS_PER_TURN = 16  # each turn puts a few neighbours into one group, so turns must be rare
_GOLDEN = (5**0.5 - 1) / 2
_STRETCH_COUNTS = MOST_STRETCHES, MOST_STRETCHES // 4  # many are precise, and few show what is slow


def _times_seen(codes: np.ndarray) -> np.ndarray:
    """How often each observation's state occurs."""
    codes = numbered(codes)[1]
    return np.bincount(codes)[codes]


def _lingering(x: np.ndarray, y: np.ndarray) -> int:
    """The lag from which a pair with the same x is no likelier to have the same y than one that is far away."""
    pairs = pair_codes(x, y)
    of_pair = _times_seen(pairs)
    of_x = _times_seen(x)

    def excess(lag: int, chance: np.ndarray) -> float:
        return np.sum(pairs[lag:] == pairs[:-lag]) - np.sum(chance[:-lag][x[lag:] == x[:-lag]])

    chance = (of_pair - 1) / np.maximum(of_x - 1, 1)
    variance = np.sum((chance * (1 - chance))[:-1][x[1:] == x[:-1]])
    if excess(1, chance) <= _SHOWN * np.sqrt(variance + 1):
        return 1
    # Lingering has raised that chance too, so take it from the other visits to a state, where there are any.
    visit = np.cumsum(np.append(0, x[1:] != x[:-1]))
    elsewhere = of_x - _times_seen(visit)
    np.divide(of_pair - _times_seen(pair_codes(visit, y)), elsewhere, out=chance, where=elsewhere > 0)
    faded = _FADED * np.sum((1 - chance)[of_x > 1])
    longest = max(len(x) // _FEWEST_ROWS, 1)
    lag = 1
    while lag < longest and excess(lag, chance) > faded:
        lag = int(np.ceil(lag * _LAG_GROWTH))
    return min(lag, longest)


def spacing_of(x: np.ndarray, y: np.ndarray) -> int:
    """The distance from which repeated pairs are coincidences. It is 1 if either variable is fresh, given the other."""
    spacing = _lingering(x, y) if len(x) >= 2 * _FEWEST_ROWS else 1
    return spacing if spacing == 1 else min(spacing, _lingering(y, x))


def interleaved(n_rows: int, spacing: int) -> np.ndarray:
    """Deal rows into `spacing` equal groups, in rounds, and leave out a last round that is not whole.

    The deal turns now and then, so that no group keeps to one phase of a periodic stimulus.
    """
    row = np.arange(n_rows // spacing * spacing)
    turn = row // (_ROUNDS_PER_TURN * spacing) * _GOLDEN % 1
    return (row + (turn * spacing).astype(int)) % spacing


def dispersion_of(x: np.ndarray, y: np.ndarray, starts: np.ndarray | None, planned: np.ndarray | None) -> float:
    """How much more the plug-in information varies between stretches or trials than it would in random order."""
    terms = np.log(_times_seen(pair_codes(x, y)) / _times_seen(x) / _times_seen(y))
    state = np.zeros(len(x), int) if planned is None else planned  # what was planned would be the same next time
    terms -= (np.bincount(state, terms) / np.bincount(state))[state]
    cuts = [even_edges(len(x), n)[:-1] for n in _STRETCH_COUNTS] + ([] if starts is None else [starts])
    variance = max(np.mean(terms**2), np.finfo(float).eps)
    between = (np.sum(np.add.reduceat(terms, at) ** 2) * len(at) / max(len(at) - 1, 1) for at in cuts)
    return max(max(between) / len(x) / variance, 1)
