"""Resolution and relevance of given subsets of columns."""

from collections.abc import Iterable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.statistics import NAMED, Settings, evaluate
from jaxrel.analysis.inputs.columns import as_columns
from jaxrel.analysis.inputs.containers import refuse_tracer, unmasked
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import PARTITIONS, check_prior, nats_per_unit, one_of
from jaxrel.kernels.counting.histograms import BLOCK, histogram_size
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.selection.subsets import Table, Widths, lane_size
from jaxrel.records.alignment import Alignment
from jaxrel.records.selection import SubsetScores
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_loops, width
from jaxrel.runtime.device import program, scope

TableData: TypeAlias = Alignment | ArrayLike | Iterable[Iterable[object]]

_BYTES_PER_ROW = 32  # labels, addresses and counts
_BYTES_PER_COUNT = 24  # of the block of a histogram that is being read
_SUBSETS_PER_CALL = 32  # on a CPU


def _tables(contents: list[tuple[jax.Array, jax.Array]], n_values: int, sample_size: int) -> tuple[Table, ...]:
    return tuple(kernels.table_of(rows, n_values, weights, sample_size) for rows, weights in contents)


_tables_program = program(_tables, "n_values", "sample_size")


def device_tables(each_codes: Iterable[np.ndarray]) -> tuple[Table, ...]:
    """Each `(columns, rows)` array of codes with equal rows joined, all at the same bucket's size."""
    tallies = [count(np.ascontiguousarray(codes.T), block_length=1) for codes in each_codes]
    most_rows = max(map(len, tallies))
    n_rows = bucket(most_rows, 512, per_octave=1 if most_rows <= 1024 else 4)
    n_values = bucket(max(int(tally.states.max()) for tally in tallies) + 1, 8, per_octave=2)
    sample_size = bucket(max(tally.counts.sum() for tally in tallies), 512)
    contents = []
    for tally in tallies:
        # Sorted rows would update the same counters one after another, which a CPU cannot overlap.
        order = np.random.default_rng(0).permutation(len(tally))
        rows = pad_to(pad_to(tally.states[order], n_rows, axis=0), bucket(tally.states.shape[1], 64))
        contents.append((rows, pad_to(tally.counts[order], n_rows)))
    with scope():
        return _tables_program(contents, n_values, sample_size)


def device_table(codes: np.ndarray) -> Table:
    """`device_tables` of one array."""
    return device_tables([codes])[0]


def stacked(tables: tuple[Table, ...]) -> Table:
    """Inside a program: `tables` along a new first axis."""
    return jax.tree.map(lambda *fields: jnp.stack(fields), *tables)


def one_of_tables(tables: tuple[Table, ...], which: jax.Array) -> Table:
    """Inside a program: `tables[which]`."""
    return tables[0] if len(tables) == 1 else jax.tree.map(lambda field: field[which], stacked(tables))


def counts_at_once(table: Table) -> int:
    """How many entries of a histogram of counts are read together."""
    # Room is left for the scratch array, which is the larger unless most rows are repeats.
    return width(table.sample_size + 1, 2 * _BYTES_PER_COUNT, on_a_cpu=BLOCK)


def columns_at_once(n: int) -> int:
    """The fixed length of the loop that labels rows, for subsets of up to `n` columns; 0 to leave it open."""
    return width(bucket(n - 1, 2, per_octave=4), item_bytes=1, on_a_cpu=0)


def working_bytes(table: Table) -> int:
    """Roughly the memory for the spectrum of one subset."""
    block = counts_at_once(table)
    entries = lane_size(table) + histogram_size(table.sample_size, block)
    return 4 * entries + _BYTES_PER_ROW * len(table.weights) + _BYTES_PER_COUNT * block


def _score(
    item: tuple[jax.Array, jax.Array], shared: tuple[tuple[Table, ...], Widths]
) -> tuple[kernels.Spectrum, jax.Array, jax.Array]:
    subset, which = item
    tables, widths = shared
    spectrum = kernels.subset_spectrum(one_of_tables(tables, which), subset, widths)
    return spectrum, kernels.resolution(spectrum), kernels.relevance(spectrum)


def scores_on(
    tables: tuple[Table, ...],
    which: np.ndarray,
    subsets: np.ndarray,
    prior: float | None,
    progress: bool | None = False,
) -> tuple[np.ndarray, np.ndarray]:
    """H[s] and H[K] of each row of the mask `subsets`, on its table in `which`; given a `prior`, H[Q*] for H[K]."""
    table = tables[0]
    widths = Widths(counts=counts_at_once(table), columns=columns_at_once(subsets.sum(axis=1).max()))
    spectra, resolution, relevance = map_loops(
        _score,
        items=(pad_to(subsets, len(table.digits)), which),
        shared=(tables, widths),
        item_bytes=working_bytes(table),
        label="subsets",
        progress=progress,
        per_call=_SUBSETS_PER_CALL,
    )
    if prior is not None:
        relevance = evaluate(as_batch(spectra, "optimal_partition"), NAMED["partition_relevance"], Settings(prior))
    return resolution, relevance


def scores_of(
    table: Table, subsets: np.ndarray, prior: float | None, progress: bool | None = False
) -> tuple[np.ndarray, np.ndarray]:
    """`scores_on` one table."""
    return scores_on((table,), np.zeros(len(subsets), int), subsets, prior, progress)


def prior_for(partition: str, prior: float) -> float | None:
    """The checked prior if `partition` is Q*, which needs one; None for K."""
    prior = check_prior(prior)
    return prior if one_of("partition", partition, PARTITIONS) == "optimal" else None


def score_subsets(
    data: TableData,
    subsets: ArrayLike,
    partition: str = "frequency",
    *,
    prior: float = 1.0,
    base: Base = None,
    missing: Missing = "raise",
    progress: bool | None = None,
) -> SubsetScores:
    """H[s] and H[K] of the rows of `data`, cut down to each of some subsets of its columns.

    Args:
        data: An alignment, or a table of discrete columns: a 2-D array, a DataFrame or a list of rows.
        subsets: A boolean mask `(..., columns)`.
        partition: "frequency" for H[K] as the relevance, or "optimal" for H[Q*].
        prior: The Dirichlet prior of Q*.
        base: Of the logarithm: 2 for bits, or "sample" to divide by log M. By default nats.
        missing: What to do with a missing value: "raise", "drop" its row, or count it as a "state".
        progress: Whether to show a bar; by default in a terminal or a notebook.

    >>> score_subsets(["AC", "AD", "BC", "BC"], [[True, False], [True, True]])
    SubsetScores(resolution=[0.6931, 1.0397], relevance=[0.    , 0.6931])
    """
    refuse_tracer(subsets, "subset_spectrum")
    columns = as_columns(data, missing)
    n_columns, n_rows = columns.codes.shape
    unit = nats_per_unit(base, np.array(n_rows)).item()
    masks = unmasked(subsets, "subsets")
    if masks.shape[-1:] != (n_columns,) or not masks.size or not np.isin(masks, (0, 1)).all():
        raise ValueError(
            f"subsets must be a boolean mask (subsets, {n_columns}), not {masks.dtype} of shape {masks.shape};"
            f" for column indices, use numpy.isin(range({n_columns}), indices)"
        )
    masks = masks.astype(bool)
    scores = scores_of(device_table(columns.codes), masks.reshape(-1, n_columns), prior_for(partition, prior), progress)
    resolution, relevance = (x.reshape(masks.shape[:-1]) / unit for x in scores)
    return SubsetScores(resolution, relevance, subsets=masks, names=columns.names, base=base)
