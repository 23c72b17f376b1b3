"""The entropies of draws from a distribution, by simulation and by a sum over every count."""

import numpy as np
from scipy.special import entr
from scipy.stats import binom


def simulated_entropies(probabilities, sample_size, n_samples):
    """`(samples, 2)`: H[s] and H[K]."""
    found = []
    for counts in np.random.default_rng(0).multinomial(sample_size, probabilities[probabilities > 0], n_samples):
        frequency, multiplicity = np.unique(counts, return_counts=True)
        found.append([multiplicity @ entr(frequency / sample_size), entr(frequency * multiplicity / sample_size).sum()])
    return np.array(found)


def mean_resolution(probabilities, sample_size):
    counts = np.arange(sample_size + 1)[:, None]
    return np.sum(binom.pmf(counts, sample_size, probabilities) * entr(counts / sample_size))
