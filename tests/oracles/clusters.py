"""Series in planted clusters, and the likelihood of Giada & Marsili as printed."""

import math

import numpy as np


def likelihood(correlation, labels):
    total = 0.0
    for label in set(labels):
        members = np.flatnonzero(np.equal(labels, label))
        n = len(members)
        c = correlation[np.ix_(members, members)].sum()
        if c > n > 1:
            total += math.log(n / c) + (n - 1) * math.log((n * n - n) / (n * n - c))
    return total / 2


def series(seed, n=24, signal=0.6):
    rng = np.random.default_rng(seed)
    return signal * rng.normal(size=(200, 4))[:, np.arange(n) % 4] + rng.normal(size=(200, n))
