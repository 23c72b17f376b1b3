"""Critical Variable Selection (Grigolon, Franz & Marsili 2016; Battistin, Dunn & Roudi 2016)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.statistics import NAMED, bytes_per_spectrum
from jaxrel.analysis.inputs.columns import Columns, as_columns
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import PARTITIONS, Seed, host_generator, key_of, whole_number
from jaxrel.analysis.selection.scores import counts_at_once, device_table, prior_for, scores_of, working_bytes
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.selection.subsets import MAX_ADDRESSES, Table, Widths, lane_size
from jaxrel.records.selection import Selection, SelectionSweep
from jaxrel.runtime.chunks import map_loops, width
from jaxrel.runtime.resumable import run_replicates

MAX_RUN_CELLS = 2**28
_ENUMERATE = 2000  # up to this many subsets, scoring all is no slower than searching
_RUNS, _RESTARTS, _SHUFFLE, _SUBSAMPLE = range(4)  # streams of random numbers

Runs = tuple[np.ndarray, np.ndarray]
"""The mask of each run's subset, and its objective."""


class _Shared(NamedTuple):
    """What all runs have in common."""

    table: Table
    n_columns: int
    prior: float | None
    widths: Widths


def _climb(start: tuple[jax.Array, jax.Array], shared: _Shared) -> tuple[jax.Array, jax.Array]:
    order, n = start
    table, n_columns, prior, widths = shared
    objective = kernels.relevance if prior is None else lambda x: kernels.optimal_partition(x, prior).relevance
    run = kernels.search_subset(table, order, n, objective, n_columns, widths)
    return run.order, run.value


def _masks(indices: np.ndarray, n_columns: int) -> np.ndarray:
    masks = np.zeros((len(indices), n_columns), bool)
    np.put_along_axis(masks, indices, True, axis=1)
    return masks


def _near(subset: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A start that shares about two thirds of its columns with `subset`."""
    inside, outside = (generator.permutation(np.flatnonzero(x)) for x in (subset, ~subset))
    n_new = min(max(2, round(len(inside) / 3)), len(inside), len(outside))
    # The columns that stay come first, where the search tries to replace them before it undoes the change.
    return np.concatenate([inside[n_new:], outside, inside[:n_new]])


@dataclass(frozen=True)
class _Search:
    """Checked settings."""

    columns: Columns
    n: int
    n_runs: int
    prior: float | None
    key: jax.Array
    progress: bool | None
    checkpoint: FilePath | None = None

    def candidate_bytes(self, table: Table) -> int:
        """Roughly the memory for scoring one column in one run."""
        recipe = NAMED["relevance" if self.prior is None else "partition_relevance"]
        return working_bytes(table) + bytes_per_spectrum([recipe], kernels.max_classes(table.sample_size))

    def widths(self, table: Table) -> Widths:
        """How much of a step is done at once."""
        most = min(bucket(len(self.columns.names), 8, per_octave=4), MAX_ADDRESSES // lane_size(table))
        return Widths(
            candidates=width(most, self.candidate_bytes(table)),
            counts=counts_at_once(table),
            columns=width(bucket(self.n - 1, 2, per_octave=4), 1, on_a_cpu=0),
        )

    def climbs(self, table: Table, starts: Iterable[np.ndarray], progress: bool | None) -> Runs:
        """The subset that each start leads to, and its objective."""
        n_columns, widths = len(self.columns.names), self.widths(table)
        # A step has no loop over the candidates if an order is no longer than they are wide.
        length = widths.candidates if widths.candidates >= n_columns else len(table.digits)
        orders = pad_to(np.array(list(starts), np.int32), length)
        orders, values = map_loops(
            _climb,
            items=(orders, np.full(len(orders), self.n)),
            shared=_Shared(table, n_columns, self.prior, widths),
            item_bytes=widths.candidates * self.candidate_bytes(table),
            label="runs",
            progress=progress,
        )
        return _masks(orders[:, : self.n], n_columns), values

    def best(self, table: Table, runs: Runs, generator: Callable[..., np.random.Generator]) -> np.ndarray:
        """The best of all subsets if they are few; or else of the runs, and of restarts near their leaders."""
        subsets, values = runs
        n_columns = subsets.shape[1]
        if math.comb(n_columns, self.n) <= _ENUMERATE:
            subsets = _masks(np.array(list(combinations(range(n_columns), self.n))), n_columns)
            return subsets[scores_of(table, subsets, self.prior)[1].argmax()]
        for stage in range(2):
            distinct = np.unique(subsets, axis=0, return_index=True)[1]
            leaders = subsets[distinct[np.argsort(-values[distinct], stable=True)[:4]]]
            numbers = range(min(-(-self.n_runs // 2), 32))
            starts = (_near(leaders[i % len(leaders)], generator(stage, i)) for i in numbers)
            more = self.climbs(table, starts, self.progress)
            subsets, values = np.concatenate([subsets, more[0]]), np.concatenate([values, more[1]])
        return subsets[values.argmax()]

    def run(self, table: Table, *replicate: int) -> Selection:
        """The selection on one table."""
        names, generator = self.columns.names, partial(host_generator, self.key, *replicate)

        def compute(first: int, stop: int, show: bool | None) -> Runs:
            return self.climbs(table, (generator(_RUNS, i).permutation(len(names)) for i in range(first, stop)), show)

        identity = table, len(names), self.n, self.prior, self.key, replicate
        checkpoint = None if replicate else self.checkpoint
        runs = run_replicates(compute, self.n_runs, identity, "runs", self.progress, checkpoint, sizes=(4, 2**62))
        best = self.best(table, runs, partial(generator, _RESTARTS))
        resolution, relevance = scores_of(table, best[None], self.prior)
        return Selection(
            best=np.flatnonzero(best),
            relevance=relevance[0],
            resolution=resolution[0],
            subsets=runs[0],
            run_relevance=runs[1],
            names=names,
            sample_size=self.columns.codes.shape[1],
            partition=PARTITIONS[self.prior is not None],
            gap_share=self.columns.gap_share,
        )

    def shuffled(self, number: int) -> Selection:
        """The selection after each column is shuffled by itself."""
        codes = host_generator(self.key, _SHUFFLE, number).permuted(self.columns.codes, axis=1)
        return self.run(device_table(codes), _SHUFFLE, number)

    def subsampled(self, number: int) -> Selection:
        """The selection on half of the rows. Drawing with replacement would make duplicates, which distort H[K]."""
        rows = host_generator(self.key, _SUBSAMPLE, number).permutation(self.columns.codes.shape[1])[::2]
        return replace(self.run(device_table(self.columns.codes[:, rows]), _SUBSAMPLE, number), sample_size=len(rows))

    def whole(self, n_null: int, n_subsamples: int) -> Selection:
        """The selection on the table itself, with its nulls and subsamples."""
        nulls = map(self.shuffled, range(whole_number("n_null", n_null, 0)))
        halves = map(self.subsampled, range(whole_number("n_subsamples", n_subsamples, 0)))
        return replace(self.run(device_table(self.columns.codes)), nulls=tuple(nulls), subsamples=tuple(halves))


def _checked(columns: Columns, n: int, n_runs: int, prior: float | None, seed: Seed, progress: bool | None) -> _Search:
    n, n_runs, n_columns = whole_number("n", n, 1), whole_number("n_runs", n_runs, 1), len(columns.names)
    if n > n_columns:
        raise ValueError(f"n is {n:,}, but there are only {n_columns:,} columns to choose from")
    if n_runs * n_columns > MAX_RUN_CELLS:
        need = 16 * n_runs * n_columns / 2**30
        raise ValueError(f"{n_runs:,} runs would need {need:,.0f} GiB; the limit is {MAX_RUN_CELLS:,} runs x columns")
    return _Search(columns, n, n_runs, prior, key_of(seed), progress)


def select_variables(
    data: Any,
    n: int,
    n_runs: int = 100,
    partition: str = "frequency",
    seed: Seed = 0,
    *,
    n_null: int = 0,
    n_subsamples: int = 0,
    prior: float = 1.0,
    missing: Missing = "raise",
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> Selection:
    """Find the `n` columns whose rows have the greatest relevance, and rank columns by how often runs choose them.

    Rows are taken as given. Near-duplicate sequences raise H[K] by themselves: see `filter_alignment`.

    Args:
        data: An alignment, or a table of discrete columns: a 2-D array, a DataFrame or a list of rows.
        n: Columns in a subset.
        n_runs: Searches from random starts. Each ends where no swap of one column gains.
        partition: "frequency" to maximise H[K], or "optimal" for H[Q*].
        seed: Of the starts, the shuffles and the subsamples.
        n_null: How often to repeat the selection with each column shuffled by itself.
        n_subsamples: How often to repeat it on half of the rows, drawn without replacement.
        checkpoint: A file in which to save the finished runs on the whole table, and from which to resume.
        prior: See `score_subsets`, also for `missing` and `progress`.
    """
    search = _checked(as_columns(data, missing), n, n_runs, prior_for(partition, prior), seed, progress)
    return replace(search, checkpoint=checkpoint).whole(n_null, n_subsamples)


def selection_sweep(
    data: Any,
    sizes: Iterable[int],
    n_runs: int = 100,
    partitions: Sequence[str] | str = PARTITIONS,
    seed: Seed = 0,
    *,
    n_null: int = 0,
    n_subsamples: int = 0,
    prior: float = 1.0,
    missing: Missing = "raise",
    progress: bool | None = None,
) -> SelectionSweep:
    """`select_variables` for each n in `sizes` and each of the `partitions`, as in figure 7 of Haimovici & Marsili."""
    columns, partitions = as_columns(data, missing), [partitions] if isinstance(partitions, str) else partitions
    sizes = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not sizes or not partitions:
        raise ValueError("a sweep needs at least one size and one partition")
    searches = {
        name: [_checked(columns, n, n_runs, prior_for(name, prior), seed, progress) for n in sizes]
        for name in partitions
    }
    return SelectionSweep({name: tuple(x.whole(n_null, n_subsamples) for x in row) for name, row in searches.items()})
