"""The tests that go with a divergence: of the two samples as wholes, and of each state."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.subsample_methods import methods
from jaxrel.analysis.engine.subsamples import descending
from jaxrel.analysis.information.pair_errors import PairEstimate, share_kept
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.kernels.information.two_samples import fisher_score, likelihood_ratio
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.hypergeometric import marginal_counts
from jaxrel.kernels.sampling.tables.hypergeometric import Thinning
from jaxrel.kernels.sampling.thinning import thinned_counts
from jaxrel.records.p_values import monte_carlo_p_value, q_values
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import replicate_keys

_TESTABLE = 2.576  # the score of p = 0.01. States too rare ever to reach it would only raise the bar for the others

_likelihood_ratio = program(likelihood_ratio)
_fisher_scores = program(fisher_score)


def _dealt_again(
    key: jax.Array, plan: Thinning | tuple[jax.Array, jax.Array], share: jax.Array, in_turn: bool, numbers: jax.Array
) -> jax.Array:
    words = jax.vmap(key_words)(replicate_keys(key, 0, numbers))
    if isinstance(plan, Thinning):
        return likelihood_ratio(thinned_counts(words, plan, jnp.int32(0)), plan.states[0, -1], share)
    whole, size = (x.repeat(len(numbers), axis=0) for x in plan)
    return likelihood_ratio(marginal_counts(words.T, size, whole.T, in_turn).T, whole, share)


_deal = program(_dealt_again, "in_turn")


def permutation_p_value(counts: np.ndarray, n_permutations: int, key: jax.Array, progress: bool | None) -> float:
    """The p-value of the G statistic of two rows of `counts`, when all observations are dealt out again at random."""
    part = counts[np.argmin(counts.sum(axis=1))]
    whole = counts.sum(axis=0)
    share = part.sum() / whole.sum()
    pooled = descending(as_batch(whole, "multivariate_hypergeometric").spectrum)
    size = part.sum(keepdims=True)
    (method,) = methods(pooled, size, is_brief=True)
    in_turn = width(2, method.bytes_side_by_side) == 1
    with scope():
        observed = np.asarray(_likelihood_ratio(*(pad_to(x, bucket(len(x), 256)) for x in (part, whole)), share))
        deal = partial(_deal, key, jax.device_put(method.plan(pooled, size, 1)), share, in_turn)
    null = map_rows(deal, np.arange(n_permutations), method.bytes_side_by_side, "permutations", progress)
    return float(monte_carlo_p_value(observed, null))


def jackknife_p_value(found: PairEstimate, adjusted: np.ndarray) -> float:
    """For observations that cannot be dealt out again: the better of the estimate's test and the states' own."""
    from scipy.special import stdtr

    # If the populations are equal, the estimate is a square of the noise, whose variance the jackknife doubles.
    of_estimate = stdtr(found.degrees_of_freedom, -np.sqrt(2) * found.least / found.below)
    return float(min(2 * of_estimate, 2 * adjusted.min(), 1))


def _dispersions(stretches: np.ndarray) -> np.ndarray:
    """Each state's variance between stretches, over that of independent observations."""
    shares = stretches.sum(axis=0) / stretches.sum()
    scatter = sum((row - row.sum() * shares) ** 2 / row.sum() for row in stretches) / (len(stretches) - 1)
    variance = shares * (1 - shares)
    return scatter / np.where(variance > 0, variance, 1)


def state_p_values(batch: Batch, least_count: int, stretches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each state's two-sided p-value for equal shares in two samples, and that adjusted for false discoveries.

    `stretches` has a table (stretches, states) for each of the two whose observations depend on each other.
    """
    from scipy.special import stdtr

    counts = batch.counts
    sizes = counts.sum(axis=1, keepdims=True, dtype=float)
    sizes[sizes.argmin()] /= share_kept(batch, least_count)  # which restores the ratio that they had before the filter
    dispersion = np.max([np.ones(counts.shape[1]), *map(_dispersions, stretches)], axis=0)

    def scores(greater: np.ndarray, less: np.ndarray, dispersion: np.ndarray | float) -> np.ndarray:
        """For a greater share in either sample. A 0 in the other may be the highest count that was filtered out."""
        less = np.maximum(less, least_count - 1)
        table = np.broadcast_arrays(*(x / dispersion for x in (greater, less, sizes, sizes[::-1])))
        with scope():
            found = _fisher_scores(*(pad_to(x, bucket(counts.shape[1], 256)) for x in table))
        return np.asarray(found)[:, : counts.shape[1]].max(axis=0)

    degrees_of_freedom = sum(len(table) - 1 for table in stretches) or np.inf
    p_values = 2 * stdtr(degrees_of_freedom, -scores(counts, counts[::-1], dispersion))
    most = np.minimum(counts.sum(axis=0), sizes)
    testable = scores(most, counts.sum(axis=0) - most, 1.0) >= _TESTABLE
    adjusted = np.ones_like(p_values)
    adjusted[testable] = q_values(p_values[testable])
    return p_values, adjusted
