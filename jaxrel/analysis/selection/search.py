"""The search of one table for its most relevant columns: runs from random starts, then restarts near the best."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import NAMED, bytes_per_spectrum
from jaxrel.analysis.inputs.columns import Columns
from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.analysis.selection.scores import (
    columns_at_once,
    counts_at_once,
    device_tables,
    one_of_tables,
    scores_of,
    stacked,
    working_bytes,
)
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.selection.subsets import MAX_ADDRESSES, Table, Widths, lane_size
from jaxrel.records.selection import Selection
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_loops, width

RUNS, RESTARTS, SHUFFLE, SUBSAMPLE, REFERENCE = range(5)  # streams of random numbers
_ENUMERATE = 2000  # up to this many subsets, scoring all is no slower than searching
_N_REFERENCES = 4  # their mean adds a quarter to the variance that the table itself brings
_N_STAGES = 2  # of restarts; the second starts from what the first has found
_N_LEADERS = 4  # the best different subsets so far, near which a stage starts
_MOST_RESTARTS = 32  # in a stage, which otherwise has half as many as there are runs


class Runs(NamedTuple):
    """Where each run ended, as a mask, and its objective there."""

    subsets: np.ndarray
    values: np.ndarray


class _Shared(NamedTuple):
    tables: tuple[Table, ...]
    references: tuple[Table, ...]
    n_columns: int
    prior: float | None
    widths: Widths


def _climb(start: tuple[jax.Array, jax.Array, jax.Array], shared: _Shared) -> list[jax.Array]:
    order, n, which = start
    prior = shared.prior
    run = kernels.search_subset(
        one_of_tables(shared.tables, which),
        order,
        n,
        objective=kernels.relevance if prior is None else lambda x: kernels.optimal_partition(x, prior).relevance,
        n_columns=shared.n_columns,
        widths=shared.widths,
        shuffled=stacked(shared.references) if shared.references else None,
    )
    return [run.order, run.value]


def reference_tables(codes: np.ndarray, generator: Callable[..., np.random.Generator]) -> tuple[Table, ...]:
    """A few shuffles that are never searched. They tell what a subset would score if its columns were independent."""
    return device_tables(generator(REFERENCE, i).permuted(codes, axis=1) for i in range(_N_REFERENCES))


def is_enumerated(n_columns: int, n: int) -> bool:
    """Whether all subsets are scored, in place of the restarts."""
    return math.comb(n_columns, n) <= _ENUMERATE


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
class Search:
    """The search for `n` of the `columns`, which `table` holds on the device."""

    columns: Columns
    table: Table
    n: int
    prior: float | None
    """Of Q*; None to maximise H[K]."""
    generator: Callable[..., np.random.Generator]
    """From a stream and a number within it."""
    references: tuple[Table, ...] = ()
    """If there are any, the search maximises relevance less its mean on these."""

    def _candidate_bytes(self, table: Table) -> int:
        recipe = NAMED["relevance" if self.prior is None else "partition_relevance"]
        spectrum_bytes = bytes_per_spectrum([recipe], kernels.max_classes(table.sample_size))
        return sum(working_bytes(one) + spectrum_bytes for one in (table, *self.references))

    def _widths(self, table: Table) -> Widths:
        addressable = MAX_ADDRESSES // max(map(lane_size, (table, *self.references)))
        most = min(bucket(len(self.columns.names), 8, per_octave=4), addressable)
        return Widths(
            candidates=width(most, self._candidate_bytes(table)),
            counts=counts_at_once(table),
            columns=columns_at_once(self.n),
        )

    def run_bytes(self, table: Table) -> int:
        """Roughly the memory for one run."""
        return self._widths(table).candidates * self._candidate_bytes(table)

    def climbs(
        self, tables: tuple[Table, ...], which: np.ndarray, starts: Iterable[np.ndarray], progress: bool | None
    ) -> Runs:
        """The run from each start, which is an order of the columns, on the table that `which` names."""
        n_columns = len(self.columns.names)
        widths = self._widths(tables[0])
        # A step has no loop over the candidates if an order is no longer than they are wide.
        length = widths.candidates if widths.candidates >= n_columns else len(self.table.digits)
        orders = pad_to(np.array(list(starts), np.int32), length)
        orders, values = map_loops(
            _climb,
            items=(orders, np.full(len(orders), self.n), which),
            shared=_Shared(tables, self.references, n_columns, self.prior, widths),
            item_bytes=self.run_bytes(tables[0]),
            label="runs",
            progress=progress,
        )
        return Runs(_masks(orders[:, : self.n], n_columns), values)

    def _own_climbs(self, starts: list[np.ndarray], progress: bool | None) -> Runs:
        return self.climbs((self.table,), np.zeros(len(starts), int), starts, progress)

    def runs(self, first: int, stop: int, progress: bool | None) -> Runs:
        """The runs with these numbers, each from its own random start."""
        starts = [self.generator(RUNS, i).permutation(len(self.columns.names)) for i in range(first, stop)]
        return self._own_climbs(starts, progress)

    def _finalists(self, runs: Runs, progress: bool | None) -> np.ndarray:
        """All subsets if they are few; or else the best of the runs, and of restarts near their leaders."""
        n_runs, n_columns = runs.subsets.shape
        if is_enumerated(n_columns, self.n):
            return _masks(np.array(list(combinations(range(n_columns), self.n))), n_columns)
        numbers = range(min(math.ceil(n_runs / 2), _MOST_RESTARTS))
        for stage in range(_N_STAGES):
            distinct, first = np.unique(runs.subsets, axis=0, return_index=True)
            leaders = distinct[np.argsort(-runs.values[first], stable=True)[:_N_LEADERS]]
            starts = [_near(leaders[i % len(leaders)], self.generator(RESTARTS, stage, i)) for i in numbers]
            runs = Runs(*map(np.concatenate, zip(runs, self._own_climbs(starts, progress), strict=True)))
        return runs.subsets[[runs.values.argmax()]]

    def selection(self, runs: Runs, base: Base, progress: bool | None) -> Selection:
        """The result, once all `runs` are done."""
        finalists = self._finalists(runs, progress)
        resolution, relevance = scores_of(self.table, finalists, self.prior)
        objective, run_relevance = relevance, runs.values
        if self.references:
            objective = relevance - np.mean([scores_of(x, finalists, self.prior)[1] for x in self.references], axis=0)
            _, run_relevance = scores_of(self.table, runs.subsets, self.prior)
        best = objective.argmax()
        unit = nats_per_unit(base, np.array(self.columns.codes.shape[1])).item()
        return Selection(
            best=np.flatnonzero(finalists[best]),
            relevance=relevance[best] / unit,
            resolution=resolution[best] / unit,
            subsets=runs.subsets,
            run_relevance=run_relevance / unit,
            names=self.columns.names,
            sample_size=self.columns.codes.shape[1],
            partition="frequency" if self.prior is None else "optimal",
            gap_share=self.columns.gap_share,
            base=base,
            excess_relevance=objective[best] / unit if self.references else None,
        )
