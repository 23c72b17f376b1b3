"""The divergence of every pair of samples, a square tile of pairs at a time."""

from functools import partial
from itertools import combinations_with_replacement

import jax
import numpy as np

from jaxrel.analysis.information.sample_curves import sample_curves
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import check_size
from jaxrel.kernels.information.divergence import SampleCurve, depths_needed, reading, shared_states
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.chunks import run_tasks, width
from jaxrel.runtime.device import program

MAX_SAMPLES = 2**14
_CPU_TILE = 128  # samples on a side: enough for the matrix products to outweigh the exponentials
_CPU_CELLS = 2**15  # of a table, taken at once; at all depths they still fit a CPU's cache
_DEPTHS_STEP = 4  # each number of depths is a program to compile


@program
def _add_shared(shared: jax.Array, counts: tuple[jax.Array, ...], sizes: tuple[jax.Array, ...]) -> jax.Array:
    return shared + shared_states(counts[0], counts[1], sizes[0], sizes[1], n_depths=len(shared))


@program
def _estimates(first: SampleCurve, second: SampleCurve, shared: jax.Array) -> jax.Array:
    of_row = jax.vmap(reading, (None, 0, 1))
    return jax.vmap(of_row, (0, None, 1))(first, second, shared).estimate


def _tile(counts: np.ndarray, curves: SampleCurve, sides: tuple[np.ndarray, ...], n_depths: int) -> np.ndarray:
    """The estimates between two equally long lists of samples."""
    side = len(sides[0])
    tables = [counts[rows] for rows in sides]
    on_both_sides = np.flatnonzero(tables[0].any(axis=0) & tables[1].any(axis=0))  # no other state is shared
    step = width(bucket(counts.shape[1], 256), 32 * side * n_depths, on_a_cpu=_CPU_CELLS // side)
    first, second = (SampleCurve(curves.size[i], curves.reach[i], curves.own[i, :n_depths]) for i in sides)
    shared = np.zeros((n_depths, side, side))
    for start in range(0, len(on_both_sides), step):
        chunks = tuple(pad_to(table[:, on_both_sides[start : start + step]], step, dtype=float) for table in tables)
        shared = _add_shared(shared, chunks, (first.size, second.size))
    return np.asarray(_estimates(first, second, shared))


def pairwise_divergences(batch: Batch, progress: bool | None = None, most_reach: float = np.inf) -> np.ndarray:
    """The Jensen-Shannon divergence in nats of each pair of samples, with 0 on the diagonal.

    Estimates are not clipped at 0, so that those of one population average 0 whatever the samples' sizes.
    No sample is read deeper than `most_reach`.
    """
    n = batch.n_rows
    check_size(n, "samples in all pairs", limit=MAX_SAMPLES, n_bytes=8 * n**2, remedy="Pass fewer samples")
    if batch.multiplicity is not None:
        raise ValueError("a spectrum does not say which state is which, and a divergence needs that; pass the counts")
    counts = batch.counts
    curves = sample_curves(batch)
    curves = curves._replace(reach=np.minimum(curves.reach, most_reach))
    pair_bytes = 32 * depths_needed(curves.reach.max())
    side = min(bucket(n, 8), width(bucket(n, 8), n * pair_bytes, on_a_cpu=_CPU_TILE))
    order = np.argsort(curves.reach)  # so that tiles of shallow samples need few depths
    groups = [order[start : start + side] for start in range(0, n, side)]
    matrix = np.zeros((n, n))

    def fill(rows: np.ndarray, columns: np.ndarray) -> int:
        n_depths = -(-depths_needed(curves.reach[rows[-1]]) // _DEPTHS_STEP) * _DEPTHS_STEP
        sides = np.resize(rows, side), np.resize(columns, side)
        found = _tile(counts, curves, sides, n_depths)[: len(rows), : len(columns)]
        if rows is columns:
            found = np.triu(found, 1) + np.triu(found, 1).T
        matrix[np.ix_(rows, columns)] = found
        matrix[np.ix_(columns, rows)] = found.T
        return 1

    tasks = [partial(fill, *sides) for sides in combinations_with_replacement(groups, 2)]
    run_tasks(tasks, len(tasks), side**2 * pair_bytes, "pairs of samples", progress)
    return matrix
