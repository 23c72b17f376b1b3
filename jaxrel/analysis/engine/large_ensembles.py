"""An ensemble across hosts, with a checkpoint, or reduced as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine import running_moments
from jaxrel.analysis.engine.ensembles import Ensemble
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
        self, ensemble: Ensemble, recipes: Mapping[str, Recipe], settings: Settings, identity: Any
    ) -> tuple[list[Any], Any]:
        """`Ensemble.run`; with `reduce`, each recipe's `Totals` and no extras.

        `identity` holds all that the sources depend on.
        """
        listed = list(recipes.values())

        def compute(first: int, stop: int, progress: bool | None) -> Any:
            span = first, stop
            columns, extra = ensemble.run(listed, settings, chunk_size=self.chunk_size, progress=progress, span=span)
            return jax.tree.map(np.transpose, (columns, None if self.reduce else extra))

        digests = [recipe.digest for recipe in listed]
        in_segments = partial(
            run_replicates,
            compute,
            ensemble.n_columns,
            identity=(identity, list(recipes), digests, settings, ensemble.key, ensemble.first_row),
            label="samples",
            progress=self.progress,
            checkpoint=self.checkpoint,
        )
        if not self.reduce:
            return jax.tree.map(lambda x: np.ascontiguousarray(x.T), in_segments(sizes=(256, 2**62)))
        sizes = running_moments.FIRST_SEGMENT, max(_SEGMENT_VALUES // (ensemble.n_rows * len(listed)), 256)
        state = in_segments(fold=partial(running_moments.fold, n=ensemble.n), sizes=sizes)
        return running_moments.totals_of(state), None
