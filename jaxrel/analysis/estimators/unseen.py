"""A filter on a whole table, which leaves each sample the singletons that other samples share."""

import numpy as np

from jaxrel.analysis.engine.statistics import Recipe, evaluate
from jaxrel.analysis.inputs.counts import Batch, as_batch
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.kernels.estimators.unseen import looks_filtered, states_cut

_POOLED = Recipe(lambda x: (looks_filtered(x.spectrum), states_cut(x.spectrum)), floats_per_class=96)
_TOLERATED = 0.35  # standard errors of a sample's number of singletons


def filtered_together(batch: Batch) -> np.ndarray:
    """Which samples of a table lost a telling share of their singletons when its rarest columns were removed.

    Only a DataFrame says that its rows share their states. The sum of random samples is a random sample too.
    """
    counts, none = batch.given, np.zeros(batch.n_rows, bool)
    if batch.names is None or batch.states is None or len(counts) < 2:
        return none
    pooled = counts.sum(axis=0, dtype=float)
    if (pooled == 1).any() or not 0 < pooled.sum() <= MAX_SAMPLE_SIZE:
        return none
    filtered, n_cut = evaluate(as_batch(pooled, "looks_filtered"), _POOLED)
    # Columns of ranks, and copies of a sample, leave no singletons in the sum either.
    if not filtered[0] or np.all(counts[:, 1:] <= counts[:, :-1]) or _copies_explain(counts):
        return none
    rarest = counts[:, pooled < pooled[pooled > 0].min() + 3].sum(axis=1)
    return n_cut[0] * rarest / rarest.sum() > _TOLERATED * np.sqrt(np.sum(counts == 1, axis=1) + 1)


def _copies_explain(counts: np.ndarray) -> bool:
    distinct = list({row.tobytes(): row for row in counts}.values())
    return len(distinct) < 2 or bool(np.any(np.sum(distinct, axis=0) == 1))
