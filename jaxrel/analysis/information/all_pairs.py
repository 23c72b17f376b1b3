"""The divergence of every pair of samples, a square tile of pairs at a time."""

from functools import partial
from itertools import combinations_with_replacement

import jax
import numpy as np

from jaxrel.analysis.information.sample_curves import samples_of
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import check_size
from jaxrel.kernels.information.divergence import SampleCurve, depths_needed, reading
from jaxrel.kernels.information.shared_states import Columns, SingleCounts, add_cells, add_columns
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.runtime.chunks import run_tasks, width
from jaxrel.runtime.data_passes import split_rows
from jaxrel.runtime.device import program

MAX_SAMPLES = 2**14

# What a CPU takes at once. Its tiles are wide enough for the matrix products to outweigh the exponentials.
_CPU_SIDE = 128
_CPU_COUNTS = 2**14
_RARE = 1 / 64  # the share of a tile's pairs up to which a CPU is quicker to list those that have a state
_RARE_AT_ONCE = 2**12  # states whose pairs are listed together, in at most 50 MB

_add_columns = program(add_columns, "depths_at_once")
_add_cells = program(add_cells)


@program
def _estimates(first: SampleCurve, second: SampleCurve, shared: jax.Array) -> jax.Array:
    of_row = jax.vmap(reading, (None, 0, 0))
    return jax.vmap(of_row, (0, None, 0))(first, second, shared).estimate


def _cells_of_same_state(first: np.ndarray, second: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """All pairs of positive counts of one state in two tables `(states, samples)`: each side's counts and samples."""
    state, sample = np.nonzero(first)
    other_state, other_sample = np.nonzero(second)
    start, stop = (np.searchsorted(other_state, state, side) for side in ("left", "right"))
    mine = np.repeat(np.arange(len(state)), stop - start)
    theirs = np.arange(len(mine)) + (stop - np.cumsum(stop - start))[mine]
    return [
        (first[state, sample][mine], sample[mine]),
        (second[other_state, other_sample][theirs], other_sample[theirs]),
    ]


def _tile(tables: list[np.ndarray], first: SampleCurve, second: SampleCurve) -> np.ndarray:
    """The estimates between the samples of two tables `(states, samples)` of one shape."""
    n_states, side = tables[0].shape
    n_depths = first.own.shape[1]
    n_pairs = np.count_nonzero(tables[0], axis=1) * np.count_nonzero(tables[1], axis=1)
    depths_at_once = width(n_depths, 32 * side * max(side, 256))
    is_common = n_pairs > (_RARE * side**2 if depths_at_once == 1 else 0)  # a wide device multiplies them all
    rare = np.flatnonzero((n_pairs > 0) & ~is_common)
    shared = np.zeros((side, side, n_depths))
    if is_common.any():
        step = width(bucket(n_states, 256), 32 * side * n_depths, on_a_cpu=_CPU_COUNTS // side)
        for mine, theirs in split_rows([table[is_common] for table in tables], step):
            shared = _add_columns(shared, Columns(mine.T, first.size), Columns(theirs.T, second.size), depths_at_once)
    for start in range(0, len(rare), _RARE_AT_ONCE):
        cells = _cells_of_same_state(*(table[rare[start : start + _RARE_AT_ONCE]] for table in tables))
        for mine, theirs in split_rows(cells, _CPU_COUNTS):
            shared = _add_cells(shared, SingleCounts(*mine, first.size), SingleCounts(*theirs, second.size))
    return np.asarray(_estimates(first, second, shared))


def pairwise_divergences(batch: Batch, progress: bool | None = None, most_reach: float = np.inf) -> np.ndarray:
    """The Jensen-Shannon divergence in nats of each pair of samples, with 0 on the diagonal.

    Estimates are not clipped at 0, so that those of one population average 0 whatever the samples' sizes.
    No sample is read deeper than `most_reach`.
    """
    n = batch.n_rows
    check_size(n, "samples in all pairs", limit=MAX_SAMPLES, n_bytes=8 * n**2, remedy="Pass fewer samples")
    counts = batch.counts
    curves = samples_of(batch).curves
    curves = curves._replace(reach=np.minimum(curves.reach, most_reach))
    n_depths = depths_needed(float(curves.reach.max()))
    curves = curves._replace(own=curves.own[:, : n_depths + n_depths % 2])  # which halves the number of programs
    pair_bytes = 32 * n_depths
    side = min(bucket(n, 8), width(bucket(n, 8), n * pair_bytes, on_a_cpu=_CPU_SIDE))
    groups = [np.arange(start, min(start + side, n)) for start in range(0, n, side)]
    matrix = np.zeros((n, n))

    def fill(rows: np.ndarray, columns: np.ndarray) -> int:
        sides = np.resize(rows, side), np.resize(columns, side)
        first, second = (SampleCurve(*(field[samples] for field in curves)) for samples in sides)
        found = _tile([counts[samples].T for samples in sides], first, second)[: len(rows), : len(columns)]
        if rows is columns:
            found = np.triu(found, 1) + np.triu(found, 1).T
        matrix[np.ix_(rows, columns)] = found
        matrix[np.ix_(columns, rows)] = found.T
        return 1

    tasks = [partial(fill, *sides) for sides in combinations_with_replacement(groups, 2)]
    run_tasks(tasks, len(tasks), side**2 * pair_bytes, "pairs of samples", progress)
    return matrix
