"""Resolution and relevance of given subsets of columns."""

from typing import Any

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.statistics import NAMED, Settings, evaluate
from jaxrel.analysis.inputs.columns import as_columns
from jaxrel.analysis.inputs.counts import as_batch, refuse_tracer
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import PARTITIONS, check_prior, one_of
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.selection.subsets import Table
from jaxrel.records.selection import SubsetScores
from jaxrel.runtime.chunks import map_loops
from jaxrel.runtime.device import program, scope

_table_program = program(kernels.table_of, "n_values", "sample_size")


def device_table(codes: np.ndarray) -> Table:
    """`(columns, rows)` codes with equal rows joined, at a bucket's size."""
    tally = count(np.ascontiguousarray(codes.T))
    # Sorted rows would update the same counters one after another, which a CPU cannot overlap.
    order = np.random.default_rng(0).permutation(len(tally))
    n_rows = bucket(len(order), 512, 1 if len(order) <= 1024 else 4)
    rows = pad_to(pad_to(tally.states[order], n_rows, axis=0), bucket(len(codes), 64))
    with scope():
        n_values, sample_size = bucket(int(codes.max()) + 1, 8, 2), bucket(codes.shape[1], 512)
        return _table_program(rows, n_values, pad_to(tally.counts[order], n_rows), sample_size)


def working_bytes(table: Table) -> int:
    """Roughly the memory for one subset."""
    return 4 * (len(table.weights) * (table.base + 8) + table.sample_size)


def _score(subset: jax.Array, table: Table) -> tuple[kernels.Spectrum, jax.Array, jax.Array]:
    spectrum = kernels.subset_spectrum(table, subset)
    return spectrum, kernels.resolution(spectrum), kernels.relevance(spectrum)


def scores_of(
    table: Table, subsets: np.ndarray, prior: float | None, progress: bool | None = False
) -> tuple[np.ndarray, np.ndarray]:
    """H[s] and H[K] of each row of the mask `subsets`; given a `prior`, H[Q*] in place of H[K]."""
    masks = pad_to(subsets, len(table.digits))
    spectra, resolution, relevance = map_loops(_score, masks, table, working_bytes(table), "subsets", progress, 32)
    if prior is not None:
        relevance = evaluate(as_batch(spectra, "optimal_partition"), NAMED["partition_relevance"], Settings(prior))
    return resolution, relevance


def prior_for(partition: str, prior: float) -> float | None:
    """The checked prior if `partition` is Q*, which needs one; None for K."""
    prior = check_prior(prior)
    return prior if one_of("partition", partition, PARTITIONS) == "optimal" else None


def score_subsets(
    data: Any,
    subsets: Any,
    partition: str = "frequency",
    *,
    prior: float = 1.0,
    missing: Missing = "raise",
    progress: bool | None = None,
) -> SubsetScores:
    """H[s] and H[K] of the rows of `data`, cut down to each of some subsets of its columns.

    Args:
        data: An alignment, or a table of discrete columns: a 2-D array, a DataFrame or a list of rows.
        subsets: A boolean mask `(..., columns)`.
        partition: "frequency" for H[K] as the relevance, or "optimal" for H[Q*].
        prior: The Dirichlet prior of Q*.
        missing: What to do with a missing value: "raise", "drop" its row, or count it as a "state".
        progress: Whether to show a bar; by default in a terminal or a notebook.

    >>> score_subsets(["AC", "AD", "BC", "BC"], [[True, False], [True, True]])
    SubsetScores(resolution=[0.6931, 1.0397], relevance=[0.    , 0.6931])
    """
    refuse_tracer(subsets, "subset_spectrum")
    columns, masks, prior_of_q = as_columns(data, missing), np.asarray(subsets), prior_for(partition, prior)
    n_columns = len(columns.names)
    if masks.shape[-1:] != (n_columns,) or not masks.size or not np.isin(masks, (0, 1)).all():
        raise ValueError(
            f"subsets must be a boolean mask (subsets, {n_columns}), not {masks.dtype} of shape {masks.shape};"
            f" for column indices, use numpy.isin(range({n_columns}), indices)"
        )
    masks = masks.astype(bool)
    scores = scores_of(device_table(columns.codes), masks.reshape(-1, n_columns), prior_of_q, progress)
    resolution, relevance = (x.reshape(masks.shape[:-1])[()] for x in scores)
    return SubsetScores(resolution, relevance, masks, columns.names)
