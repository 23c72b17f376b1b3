"""Minimally complex models, by listing every partition."""

import math
from collections import Counter
from functools import cache

import numpy as np
from scipy.special import softmax


def evidence(data, group):
    """The chance of each row given those before it, with the number of patterns as a whole number."""
    n_patterns = math.prod(len(set(data[:, column].tolist())) for column in group)
    seen = Counter()
    total = 0.0
    for n_before, row in enumerate(map(tuple, data[:, list(group)].tolist())):
        total += math.log(2 * seen[row] + 1) - math.log(2 * n_before + n_patterns)
        seen[row] += 1
    return total


def evidence_of_labels(data, labels):
    return sum(evidence(data, np.flatnonzero(labels == label)) for label in set(labels.tolist()))


def partitions(n):
    """Each as labels, numbered in the order of first appearance."""
    found = [[0]]
    for _ in range(n - 1):
        found = [[*labels, label] for labels in found for label in range(max(labels) + 2)]
    return np.array(found)


def enumerated(data):
    """The best labels, their log evidence, and each pair's posterior chance of sharing a group."""
    score = cache(lambda group: evidence(data, group))
    every = partitions(data.shape[1])
    totals = [sum(score(tuple(np.flatnonzero(x == label))) for label in range(x.max() + 1)) for x in every]
    together = np.tensordot(softmax(totals), every[:, :, None] == every[:, None, :], 1)
    return every[np.argmax(totals)], max(totals), together


def sectors(sizes, n_letters, n_rows, fidelity, seed=0):
    """Columns that each show their sector's hidden letter with this chance, or else a random one; and their sectors."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    hidden = rng.integers(0, n_letters, (n_rows, len(sizes)))[:, labels]
    return np.where(rng.random(hidden.shape) < fidelity, hidden, rng.integers(0, n_letters, hidden.shape)), labels
