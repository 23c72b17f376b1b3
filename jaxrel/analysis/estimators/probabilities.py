"""Each state's probability in the population."""

import numpy as np

from jaxrel import kernels
from jaxrel.analysis.dependence.blocks import FEWEST_STRETCHES, block_table
from jaxrel.analysis.dependence.intervals import isolated_share
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import Recipe, evaluate
from jaxrel.analysis.estimators.unseen import MASS, withheld
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.records.dependence import Series
from jaxrel.records.probabilities import Probabilities

# Each of two fits holds about four tables of 32 components.
_FIT = Recipe(lambda x: kernels.estimate_probabilities(x.spectrum), floats_per_class=256)


def _visits(table: np.ndarray) -> np.ndarray:
    """For each state of a table `(blocks, states)`, how many independent draws would land in as many blocks."""
    n_blocks = len(table)
    draws_to_fill = np.cumsum(n_blocks / np.arange(n_blocks, 0, -1)).round()
    draws_to_fill[-1] = np.inf  # a state in every block may have had any number
    return np.minimum(draws_to_fill[np.count_nonzero(table, axis=0) - 1], table.sum(axis=0)).astype(np.int64)


def _of_series(series: Series) -> tuple[np.ndarray, float, bool]:
    """The probability of a state in each class, the unseen mass, and whether the fit converged.

    A state that came in one burst is as rare as a singleton. So the fit is to the states' separate visits, and each
    share of the sample changes by the factor that the fit gives to the state's visits.
    """
    table = block_table(series)
    counts = table.sum(axis=0, dtype=np.int64)
    visits = _visits(table)[counts > 0]
    counts = counts[counts > 0]
    batch = as_batch(visits, "estimate_probabilities")
    found = evaluate(batch, _FIT)
    factor = batch.per_state(found.probabilities)[0][0] * visits.sum() / visits
    if len(table) < FEWEST_STRETCHES:  # visits cannot be told apart, so all states pay alike for the unseen
        factor = np.ones_like(factor)
    shares = counts / counts.sum()
    loss = shares * (1 - factor)
    unseen = min(isolated_share(series), 1 - shares.min())
    if loss.sum() > unseen:  # long blocks merge some separate visits, so the fit takes too much from the rare states
        loss *= unseen / loss.sum()
    kept = (shares - loss) * (1 - unseen) / (1 - loss.sum())
    _, index, multiplicity = np.unique(counts, return_inverse=True, return_counts=True)
    return np.bincount(index, kept) / multiplicity, unseen, found.converged[0]


def probabilities_of(batch: Batch, filtered: np.ndarray, progress: bool | None = None) -> Probabilities:
    """`estimate_probabilities` of checked input, without its warnings. `filtered` marks rows that lost rare states."""
    dependent = series_of(batch)
    if len(dependent) < batch.n_rows:
        per_class, unseen, _, converged = map(np.array, evaluate(batch, _FIT, progress=progress))
    else:
        per_class = np.zeros(batch.spectrum.frequency.shape)
        unseen, converged = np.zeros(batch.n_rows), np.zeros(batch.n_rows, bool)
    for row, series in dependent.items():
        of_series, unseen[row], converged[row] = _of_series(series)
        per_class[row, : len(of_series)] = of_series
    shares = batch.spectrum.frequency / batch.spectrum.sample_size[:, None]
    (probabilities,) = batch.per_state(np.where(filtered[:, None], shares, per_class[:, : shares.shape[1]]))
    return Probabilities(
        probabilities=batch.unflatten(probabilities),
        unseen_mass=batch.unflatten(np.where(filtered, np.nan, unseen)),
        converged=batch.unflatten(converged),
        filtered=batch.unflatten(filtered),
        counts=batch.unflatten(batch.counts).copy(),
        multiplicity=None if batch.multiplicity is None else batch.unflatten(batch.multiplicity).copy(),
        states=batch.states,
        names=batch.names,
    )


def estimate_probabilities(counts: Counts, *, progress: bool | None = None) -> Probabilities:
    """The `Probabilities` of the seen states, in input order, and the `unseen_mass`. Together they sum to 1.

    A state's count over the sample size is wrong for rare states, and leaves nothing for those that were missed. This
    fits the distribution of the states' expected counts, and gives each state its posterior mean under it. A state
    with a count of 0 gets 0, because its probability is part of `unseen_mass`.

    If no state repeats, the true probabilities may be any amount lower than these. If singletons are far too few for a
    random sample, they are plain shares of the counts, and `unseen_mass` is NaN. Both cases warn. Among dependent
    observations, a burst of one state counts as one visit to it.

    Args:
        counts: One sample or a batch. Each sample is fitted alone.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> result = estimate_probabilities([500, 40, 3, 2, 1, 1, 1, 1, 0])
    >>> print(result.probabilities.round(3), result.unseen_mass.round(3))
    [0.91  0.073 0.003 0.002 0.001 0.001 0.001 0.001 0.   ] 0.007
    """
    batch = as_batch(counts, "estimate_probabilities")
    batch.require_dense()
    filtered = withheld(batch, evaluate(batch, MASS)[1], stacklevel=2)
    result = probabilities_of(batch, filtered, progress)
    no_repeats = batch.spectrum.sample_size == batch.spectrum.n_states
    batch.warn(no_repeats, "no state that repeats, so the probabilities may be any amount too high", stacklevel=2)
    unconverged = ~np.ravel(result.converged)
    batch.warn(unconverged, "a fit that did not converge, so the probabilities are rough", stacklevel=2)
    return result
