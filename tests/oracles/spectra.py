"""Slow, plain ways to get the right answers."""

import itertools
import json
from pathlib import Path

import mpmath
import numpy as np
from scipy import stats
from scipy.special import gammaln

mpmath.mp.dps = 40


def reference(name):
    """Figures computed independently, in 40-digit arithmetic."""
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())


def zipf(exponent, n_states=10**6):
    weights = np.arange(1.0, n_states + 1) ** -exponent
    return weights / weights.sum()


def classes(counts):
    counts = np.asarray(counts)
    return np.unique(counts[counts > 0], return_counts=True)


def exact_posterior(frequency, multiplicity, labels, prior):
    """Equations 11, 16 and 14 as printed, in 40 digits."""
    a, frequency, multiplicity = mpmath.mpf(prior), np.asarray(frequency), np.asarray(multiplicity)
    members = [np.asarray(labels) == label for label in np.unique(labels)]
    blocks = [(int(frequency[i] @ multiplicity[i]), int(multiplicity[i].sum())) for i in members]
    top = sum(total for total, _ in blocks) + a * len(blocks)
    evidence = mpmath.loggamma(a * len(blocks)) - mpmath.loggamma(top)
    relevance = within = 0
    for total, size in blocks:
        evidence += mpmath.loggamma(total + a) - mpmath.loggamma(a) - total * mpmath.log(size)
        relevance += (total + a) / top * (mpmath.digamma(top + 1) - mpmath.digamma(total + a + 1))
        within += (total + a) / top * mpmath.log(size)
    return evidence, relevance, relevance + within


def exact_evidence(frequency, multiplicity, labels, prior):
    return exact_posterior(frequency, multiplicity, labels, prior)[0]


def all_runs(n_classes):
    """The labels of every partition into runs."""
    return [np.cumsum((0, *cuts)) for cuts in itertools.product((0, 1), repeat=n_classes - 1)]


def plain_evidence(frequency, multiplicity, labels, prior):
    total, size = np.bincount(labels, frequency * multiplicity), np.bincount(labels, multiplicity)
    n = len(total)
    blocks = gammaln(total + prior) - gammaln(prior) - total * np.log(size)
    return blocks.sum() + gammaln(prior * n) - gammaln(total.sum() + prior * n)


def exact_log_odds(frequency, multiplicity, labels):
    """The log of the evidence times the Chinese-restaurant prior, over that of one block, in 40 digits."""

    def log_joint(labels):
        sizes = np.bincount(labels, multiplicity)
        return exact_evidence(frequency, multiplicity, labels, 1) + sum(map(mpmath.loggamma, sizes))

    return float(log_joint(labels) - log_joint(np.zeros_like(labels)))


def plain_log_odds(frequency, multiplicity, labels):
    """The same in 64 bits. The frequencies need not be whole."""
    one_block = gammaln(multiplicity.sum()) - (frequency @ multiplicity) * np.log(multiplicity.sum())
    by_size = gammaln(np.bincount(labels, multiplicity)).sum()
    return plain_evidence(frequency, multiplicity, labels, 1) + by_size - one_block


def cubic_programme(frequency, multiplicity, prior, charged=False):
    """The best partition into runs, by a programme over (last class, number of blocks).

    If it is `charged` for its choice by the Chinese-restaurant prior, that is the supported partition.
    """
    n = len(frequency)
    total, size = (np.append(0, np.cumsum(x)).astype(float) for x in (frequency * multiplicity, multiplicity))
    start, end = np.triu_indices(n + 1, 1)
    score = np.full((n + 1, n + 1), -np.inf)
    mass = total[end] - total[start]
    score[end, start] = gammaln(mass + prior) - gammaln(prior) - mass * np.log(size[end] - size[start])
    if charged:
        score[end, start] += gammaln(size[end] - size[start])
    best = np.append(0, np.full(n, -np.inf))
    starts = np.zeros((n, n + 1), int)
    finals = []
    for before in range(n):  # blocks, which take at least as many classes
        starts[before, before:] = before + np.argmax(best[before:] + score[before:, before:], axis=1)
        best = best[starts[before]] + score[np.arange(n + 1), starts[before]]
        finals.append(best[n] + gammaln(prior * (before + 1)) - gammaln(total[n] + prior * (before + 1)))
    labels, end = np.zeros(n, int), n
    for block in range(np.argmax(finals), -1, -1):
        labels[starts[block][end] : end] = block
        end = starts[block][end]
    return labels


def plain_greedy(frequency, multiplicity, prior):
    """The paper's algorithm, scoring whole partitions. Gives the labels after each step."""
    path = [np.arange(len(frequency))]
    while (labels := path[-1])[-1] > 0:
        merged = [labels - (labels > block) for block in range(labels[-1])]
        scores = [plain_evidence(frequency, multiplicity, option, prior) for option in merged]
        if max(scores) <= plain_evidence(frequency, multiplicity, labels, prior):
            break
        path.append(merged[np.argmax(scores)])
    return path


def fits_law(draws, law):
    """The p-value of a chi-square test of whole numbers against a SciPy distribution, in up to 40 even bins."""
    edges = np.unique(law.ppf(np.linspace(0, 1, 41)[1:-1]))
    edges = edges[law.sf(edges) > 1e-3]
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(draws)
    return stats.chisquare(np.bincount(np.searchsorted(edges, draws), minlength=len(expected)), expected).pvalue
