"""Mixtures of Poisson rates by plain means, and how estimated probabilities are scored."""

import mpmath
import numpy as np


def truncated_negative_binomial(count, mean, shape):
    """The log probability of a count above 0, for a Poisson rate with a gamma law."""
    with mpmath.workdps(50):
        count, mean, shape = (mpmath.mpf(float(x)) for x in (count, mean, shape))
        log_unseen = -shape * mpmath.log1p(mean / shape)
        ways = mpmath.loggamma(count + shape) - mpmath.loggamma(shape) - mpmath.loggamma(count + 1)
        return float(
            ways + log_unseen + count * mpmath.log(mean / (shape + mean)) - mpmath.log(-mpmath.expm1(log_unseen))
        )


def weights_by_em(likelihood, multiplicity, pseudocount, n_steps):
    """The expected number of items in each component."""
    n_items = np.ones(likelihood.shape[1])
    for _ in range(n_steps):
        n_items = n_items * (multiplicity / (likelihood @ n_items) @ likelihood) + pseudocount
    return n_items


def divergence_on_seen(truth, estimate, counts):
    """The KL divergence of `estimate` from `truth`, with both scaled to sum to 1 over the seen states."""
    p, q = (x[counts > 0] / x[counts > 0].sum() for x in (truth, estimate))
    return np.sum(p * np.log(p / q))


def best_from_counts(truth, counts):
    """Each state's mean true probability among the states that share its count."""
    _, index, size = np.unique(counts, return_inverse=True, return_counts=True)
    return (np.bincount(index, truth) / size)[index]
