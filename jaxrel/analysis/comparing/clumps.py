"""A dependent series as a sample of clumps, each of which counts as one independent draw.

A rare state that turns up in a series tends to recur at once, so its count says less than the number of blocks that
hold it. The series is cut into long blocks, and its errors come from leaving out each in turn.
"""

from typing import NamedTuple

import numpy as np

from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.dependence.blocks import FEWEST_STRETCHES, block_table
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.records.dependence import Series
from jaxrel.records.extrapolation import REACH

_SHORTEST_RUN = 0.5  # of the series; in a shorter run, how the clumps lie within a block starts to matter
_RARE_SHARE = 0.25  # of the blocks; a state that is in more may have several clumps in one


class Clumps(NamedTuple):
    """The whole series, and then the series without each block."""

    observations: Batch
    clumps: Batch
    repeat_chance: np.ndarray
    """That two observations from different blocks are of the same state."""

    @property
    def clump_size(self) -> np.ndarray:
        """The observations in a clump."""
        return self.observations.spectrum.sample_size / self.clumps.spectrum.sample_size

    @property
    def n_blocks(self) -> int:
        """The number of blocks, or 0 if there is none to leave out."""
        return self.clumps.n_rows - 1

    @property
    def has_enough_blocks(self) -> bool:
        """Whether clumps can be counted. In too few blocks, even independent draws of a rare state mostly share one."""
        return self.n_blocks >= FEWEST_STRETCHES

    def supports(self, sizes: np.ndarray) -> np.ndarray:
        """Whether an interval at each size can be trusted. With few blocks that holds only near the series' length."""
        length = self.observations.spectrum.sample_size[0]
        is_near = (sizes >= np.floor(_SHORTEST_RUN * length)) & (np.minimum(sizes / length, REACH) <= self.n_blocks / 2)
        return is_near & self.has_enough_blocks


def _clump_counts(counts: np.ndarray, n_holding: np.ndarray, n_blocks: int) -> np.ndarray:
    """Each state's clumps: the blocks that hold a rare one, and for a common one its count over a clump's size.

    The common states must keep their shares, for H[s]. To infer their visits from the blocks alone would distort these.
    """
    is_rare = n_holding <= np.clip(_RARE_SHARE * n_blocks, 2, max(n_blocks - 1, 1))
    # Some of the states that lie in one block are two clumps, and those that lie in two blocks tell how many.
    n_lone_clumps = np.sum(n_holding == 1) + np.sum(n_holding == 2) / max(n_blocks - 1, 1)
    clump_size = max(counts[n_holding == 1].sum() / max(n_lone_clumps, 1), 1)
    return np.where(is_rare, n_holding, np.maximum(n_holding, np.rint(counts / clump_size))).astype(np.int64)


def _pairs_across_blocks(table: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The ordered pairs of one state that lie in two blocks, once each row of `left_out` is taken from `table`."""
    totals = table.sum(axis=0, dtype=float)
    pairs = np.sum(totals**2) - sum(np.sum(np.square(block, dtype=float)) for block in table)
    return np.array([pairs - 2 * np.sum(block * (totals - block)) for block in left_out])


def clumps_of(series: Series) -> Clumps:
    """The counts of observations and of clumps in a series, with and without each of its blocks."""
    table = block_table(series)
    counts = table.sum(axis=0)
    n_holding = np.count_nonzero(table, axis=0)
    left_out = np.vstack([np.zeros_like(table[0]), table if len(table) > 1 else table[:0]])
    clumps = [_clump_counts(counts - block, n_holding - (block > 0), len(table)) for block in left_out]
    all_pairs = _pairs_across_blocks(table.sum(axis=1, keepdims=True), left_out.sum(axis=1, keepdims=True))
    return Clumps(
        observations=as_batch(counts - left_out, "extrapolate"),
        clumps=as_batch(np.stack(clumps), "extrapolate"),
        repeat_chance=_pairs_across_blocks(table, left_out) / np.where(all_pairs > 0, all_pairs, np.nan),
    )


def block_margin(estimates: np.ndarray, level: float) -> np.ndarray:
    """The jackknife's half-width, from an estimate for each row of `Clumps`; NaN if the blocks are too few."""
    n_blocks = len(estimates) - 1
    if n_blocks < FEWEST_STRETCHES:
        return np.full_like(estimates[0], np.nan)
    return student_quantile(level, n_blocks - 1) * np.sqrt((n_blocks - 1) * estimates[1:].var(axis=0))
