"""Critical Variable Selection (Grigolon, Franz & Marsili 2016; Battistin, Dunn & Roudi 2016)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.inputs.columns import Columns, as_columns
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import (
    PARTITIONS,
    Seed,
    check_size,
    host_generator,
    key_of,
    nats_per_unit,
    whole_number,
)
from jaxrel.analysis.selection.scores import TableData, device_table, prior_for
from jaxrel.analysis.selection.search import SHUFFLE, SUBSAMPLE, Runs, Search, reference_tables
from jaxrel.analysis.selection.verdict import RUNS_PER_TABLE, with_verdict
from jaxrel.records.selection import Selection, SelectionSweep
from jaxrel.records.types import Base
from jaxrel.runtime.resumable import Job

MAX_RUN_CELLS = 2**28

_Goal = tuple[int, float | None]
"""How many columns to choose; and the prior of Q*, or None to maximise H[K]."""
_Variant = tuple[int, ...]
"""Which table to search: () for the user's own, or else `SHUFFLE` or `SUBSAMPLE` and a number."""


class _Sweep:
    """The checked settings of a selection for each of some goals."""

    def __init__(
        self,
        columns: Columns,
        goals: list[_Goal],
        n_runs: int,
        *,
        n_shuffles: int | None,
        beyond_null: bool,
        seed: Seed,
        base: Base,
        progress: bool | None,
    ) -> None:
        self.columns = columns
        self.goals = [(whole_number("n", n, 1), prior) for n, prior in goals]
        self.n_runs = whole_number("n_runs", n_runs, 1)
        self.n_shuffles = None if n_shuffles is None else whole_number("n_shuffles", n_shuffles, 0)
        self.beyond_null = beyond_null
        self.key = key_of(seed)
        self.base = base
        self.progress = progress
        n_columns, n_rows = columns.codes.shape
        nats_per_unit(base, np.array(n_rows))  # refuses a bad base before the work, not after
        if (n := max(n for n, _ in self.goals)) > n_columns:
            raise ValueError(f"n is {n:,}, but there are only {n_columns:,} columns to choose from")
        for option, n_wanted in ("n_runs", self.n_runs), ("n_shuffles", (self.n_shuffles or 0) * RUNS_PER_TABLE):
            n_cells = n_wanted * n_columns
            check_size(n_cells, "runs x columns", limit=MAX_RUN_CELLS, n_bytes=16 * n_cells, remedy=f"Lower {option}")

    def _searches(self, variant: _Variant) -> list[Search]:
        """The search of one table for each goal."""
        generator = partial(host_generator, self.key, *variant)
        codes = self.columns.codes
        if variant[:1] == (SHUFFLE,):
            codes = generator().permuted(codes, axis=1)
        elif variant:  # half of the rows; drawing with replacement would make duplicates, which distort H[K]
            codes = codes[:, generator().permutation(codes.shape[1])[::2]]
        table = device_table(codes)
        columns = replace(self.columns, codes=codes)
        references = reference_tables(codes, generator) if self.beyond_null else ()
        return [Search(columns, table, n, prior, generator, references) for n, prior in self.goals]

    def _together(self, variants: list[_Variant], checkpoint: FilePath | None = None) -> list[Selection]:
        """The selection for each variant and then each goal. Replicate i is run i of them all."""
        searches = lru_cache(1)(self._searches)  # one table at a time is in memory

        def each() -> Iterator[Search]:
            return (search for variant in variants for search in searches(variant))

        def compute(first: int, stop: int, show: bool | None) -> list[Runs]:
            return [search.runs(first, stop, show) for search in each()]

        # A table forgets the order of its rows, on which the other variants depend.
        rows = self.columns.codes if len(variants) > 1 else ()
        own = searches(variants[0])[0]
        identity = own.table, len(self.columns.names), self.goals, self.key, variants, rows, own.references
        found = Job(self.n_runs, identity, "runs", self.progress, checkpoint, first_segment=4).run(compute)
        return [search.selection(runs, self.base, self.progress) for search, runs in zip(each(), found, strict=True)]

    def run(self, n_null: int, n_subsamples: int, checkpoint: FilePath | None, *, saves_all: bool) -> list[Selection]:
        """Each goal's selection, with its nulls and subsamples. The checkpoint holds their runs too if `saves_all`."""
        nulls = [(SHUFFLE, i) for i in range(whole_number("n_null", n_null, 0))]
        halves = [(SUBSAMPLE, i) for i in range(whole_number("n_subsamples", n_subsamples, 0))]
        variants: list[_Variant] = [(), *nulls, *halves]
        n_together = len(variants) if saves_all and checkpoint is not None else 1
        found = self._together(variants[:n_together], checkpoint)
        for variant in variants[n_together:]:
            found += self._together([variant])
        for goal, search in enumerate(self._searches(()) if self.n_shuffles != 0 else ()):
            found[goal] = with_verdict(found[goal], search, self.n_shuffles, self.progress)
        return [
            replace(whole, nulls=tuple(others[: len(nulls)]), subsamples=tuple(others[len(nulls) :]))
            for whole, *others in (found[goal :: len(self.goals)] for goal in range(len(self.goals)))
        ]


def select_variables(
    data: TableData,
    n: int,
    n_runs: int = 100,
    partition: str = "frequency",
    seed: Seed = 0,
    *,
    n_shuffles: int | None = None,
    beyond_null: bool = False,
    n_null: int = 0,
    n_subsamples: int = 0,
    prior: float = 1.0,
    base: Base = None,
    missing: Missing = "raise",
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> Selection:
    """Find the `n` columns whose rows have the greatest relevance, and rank columns by how often runs choose them.

    The result's `p_value` and `verdict` tell whether the choice reflects more than each column's own frequencies.
    Rows are taken as given, and as independent. Near-duplicate sequences raise H[K] by themselves, and make columns
    look dependent: see `filter_alignment`.

    Args:
        data: An alignment, or a table of discrete columns: a 2-D array, a DataFrame or a list of rows.
        n: Columns in a subset.
        n_runs: Searches from random starts. Each ends where no swap of one column gains.
        partition: "frequency" to maximise H[K], or "optimal" for H[Q*].
        seed: Of the starts, the shuffles and the subsamples.
        n_shuffles: Tables with each column shuffled by itself, which get two runs each and give the verdict. By
            default from 24 to 99, growing with `n_runs`. With 0 there is no verdict.
        beyond_null: Whether to maximise the relevance less that of the same columns when shuffled.
        n_null: How often to repeat the whole selection with each column shuffled by itself.
        n_subsamples: How often to repeat it on half of the rows, drawn without replacement.
        checkpoint: A file in which to save the runs on the whole table, from which to resume or to add more runs.
        prior: See `score_subsets`, also for `base`, `missing` and `progress`.

    Returns:
        The best subset that was found, and where each run ended.
    """
    goals = [(n, prior_for(partition, prior))]
    sweep = _Sweep(
        as_columns(data, missing),
        goals,
        n_runs,
        n_shuffles=n_shuffles,
        beyond_null=beyond_null,
        seed=seed,
        base=base,
        progress=progress,
    )
    return sweep.run(n_null, n_subsamples, checkpoint, saves_all=False)[0]


def selection_sweep(
    data: TableData,
    sizes: Iterable[int] | int,
    n_runs: int = 100,
    partitions: Sequence[str] | str = PARTITIONS,
    seed: Seed = 0,
    *,
    n_shuffles: int | None = None,
    beyond_null: bool = False,
    n_null: int = 0,
    n_subsamples: int = 0,
    prior: float = 1.0,
    base: Base = None,
    missing: Missing = "raise",
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> SelectionSweep:
    """The result of `select_variables` for each n in `sizes` and each of the `partitions`.

    This is figure 7 of Haimovici & Marsili. One `checkpoint` also holds the runs for `n_null` and `n_subsamples`.
    """
    partitions = [partitions] if isinstance(partitions, str) else partitions
    sizes = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    priors = {name: prior_for(name, prior) for name in partitions}
    goals = [(n, priors[name]) for name in priors for n in sizes]
    if not goals:
        raise ValueError("a sweep needs at least one size and one partition")
    sweep = _Sweep(
        as_columns(data, missing),
        goals,
        n_runs,
        n_shuffles=n_shuffles,
        beyond_null=beyond_null,
        seed=seed,
        base=base,
        progress=progress,
    )
    found = sweep.run(n_null, n_subsamples, checkpoint, saves_all=True)
    return SelectionSweep({name: tuple(x for x in found if x.partition == name) for name in priors})
