"""Listing every arrangement of the units that a small design allows."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from jaxrel.analysis.comparing.design import Design


def _alike(design: Design) -> list[list[int]]:
    """For each stratum, the lengths of its runs of units that the design cannot tell apart."""
    rows = np.c_[design.stratum, design.variable, design.covariates]
    starts = np.flatnonzero(np.r_[True, np.any(rows[1:] != rows[:-1], axis=1)])
    runs = zip(design.stratum[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), strict=True)
    return [[length for _, length in stratum] for _, stratum in itertools.groupby(runs, lambda run: run[0])]


def _arrangements(units: tuple[int, ...], lengths: list[int]) -> Iterator[tuple[int, ...]]:
    """Every way to deal `units` into runs of these `lengths`, starting with the way in which they come."""
    if len(lengths) == 1:
        yield units
        return
    for chosen in itertools.combinations(units, lengths[0]):
        for rest in _arrangements(tuple(unit for unit in units if unit not in chosen), lengths[1:]):
            yield chosen + rest


def all_orders(design: Design, n_slots: int, most: int) -> np.ndarray | None:
    """Every distinct arrangement of the units, the observed one first; None if there are over `most`."""
    strata = _alike(design)
    factors = (map(math.comb, itertools.accumulate(lengths), lengths) for lengths in strata)
    if any(n_ways > most for n_ways in itertools.accumulate(itertools.chain(*factors), int.__mul__)):
        return None
    ends = itertools.pairwise([0, *np.cumsum(design.stratum_sizes).tolist()])
    ways = [_arrangements(tuple(range(*span)), lengths) for span, lengths in zip(ends, strata, strict=True)]
    padding = tuple(range(len(design.stratum), n_slots))
    return np.array([sum(way, ()) + padding for way in itertools.product(*ways)], np.int32)
