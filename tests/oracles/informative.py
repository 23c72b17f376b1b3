"""Plain ways to list and score the samples of one size. A sample is a tuple of counts, largest first."""

import math
from collections import Counter
from functools import cache

import numpy as np
from scipy.special import digamma

from tests.oracles.spectra import classes, cubic_programme


@cache
def integer_partitions(total, largest=None):
    if total == 0:
        return [()]
    return [(k, *rest) for k in range(min(largest or total, total), 0, -1) for rest in integer_partitions(total - k, k)]


def entropy(counts):
    size = sum(counts)
    return math.fsum(count / size * math.log(size / count) for count in counts)


@cache
def measures(counts):
    """H[K] and H[s]."""
    return entropy([k * m for k, m in Counter(counts).items()]), entropy(counts)


def plain_objective(counts, mu):
    relevance, resolution = measures(counts)
    return relevance + mu * resolution


def enumerated_frontier(size, mu):
    table = np.array([measures(counts) for counts in integer_partitions(size)])
    return np.max(table[:, :1] + np.asarray(mu) * table[:, 1:], axis=0)


def optimal_relevance(counts, prior=1):
    """Equation 16 on the exact Q*."""
    frequency, multiplicity = classes(counts)
    blocks = np.bincount(cubic_programme(frequency, multiplicity, prior), frequency * multiplicity) + prior
    return blocks @ (digamma(blocks.sum() + 1) - digamma(blocks + 1)) / blocks.sum()


def optimal_objective(counts, mu):
    return optimal_relevance(counts) + mu * entropy(counts)


def counts_of(frequency, multiplicity):
    return tuple(np.repeat(frequency, multiplicity)[::-1].tolist())


def paper_moves(counts):
    """Section 5, step (ii), on the sorted counts."""
    k = [*counts, 0, 0]
    for i in range(len(counts)):
        for j in range(len(counts) + 1):
            for n in range(1, k[i] + 1):
                if i != j and k[i] - n >= k[i + 1] and (j == 0 or k[j - 1] >= k[j] + n):
                    after = [x + n * ((index == j) - (index == i)) for index, x in enumerate(k)]
                    yield tuple(sorted(filter(None, after), reverse=True))
