"""An ensemble across hosts, with a checkpoint, or reduced as it goes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine import running_moments
from jaxrel.analysis.engine.ensembles import Source, run_ensemble
from jaxrel.analysis.engine.statistics import Recipe, Settings
from jaxrel.analysis.inputs.options import check_values, whole_number
from jaxrel.runtime.resumable import run_replicates

MAX_REPLICATES = 2**31 - 2**20  # a key is made from 32 bits of a replicate's number
_SEGMENT_VALUES = 2**22


@dataclass(frozen=True)
class RunOptions:
    """How to run an ensemble. None of it changes a draw."""

    chunk_size: int | None = None
    progress: bool | None = None
    checkpoint: FilePath | None = None
    reduce: bool = False

    def check_number(self, name: str, n: Any, n_columns: int) -> int:
        """The number of replicates as an int, if they can be run."""
        if not self.reduce:
            return check_values(name, n, n_columns, "pass reduce=True")
        if whole_number(name, n, 1) > MAX_REPLICATES:
            raise ValueError(f"{name} is {n:,}; the limit is {MAX_REPLICATES:,}")
        check_values(name, min(n, running_moments.FIRST_SEGMENT), n_columns)
        return int(n)

    def run(
        self,
        sources: Callable[[], Iterable[Source]],
        identity: Any,
        shape: tuple[int, int],
        recipes: Mapping[str, Recipe],
        settings: Settings,
        key: jax.Array,
        largest_bytes: int,
        has_observed: bool = False,
        first_row: int = 0,
    ) -> tuple[list[Any], Any]:
        """`run_ensemble` of `shape` (rows, replicates); with `reduce`, each recipe's `Totals` and no extras.

        `identity` holds all that the sources depend on.
        """
        (n_rows, n), listed = shape, list(recipes.values())

        def compute(first: int, stop: int, progress: bool | None) -> Any:
            arguments = largest_bytes, self.chunk_size, progress, first_row, (first, stop)
            columns, extra = run_ensemble(sources(), n_rows, listed, settings, n, key, *arguments)
            return jax.tree.map(np.transpose, (columns, None if self.reduce else extra))

        identity = identity, list(recipes), [recipe.digest for recipe in listed], settings, key, first_row
        job = compute, n + has_observed, identity, "samples", self.progress, self.checkpoint
        if not self.reduce:
            return jax.tree.map(lambda x: np.ascontiguousarray(x.T), run_replicates(*job, sizes=(256, 2**62)))
        sizes = running_moments.FIRST_SEGMENT, max(_SEGMENT_VALUES // (n_rows * len(listed)), 256)
        return running_moments.totals_of(run_replicates(*job, partial(running_moments.fold, n=n), sizes)), None
