"""Tables to select from, and the entropies of their rows by counting tuples."""

from collections import Counter

import numpy as np
from scipy.special import entr

import jaxrel as jr
from tests.oracles.spectra import classes, cubic_programme, exact_posterior


def row_counts(rows):
    return list(Counter(map(tuple, np.asarray(rows).tolist())).values())


def entropies(rows):
    """H[s] and H[K]."""
    frequency, multiplicity = classes(row_counts(rows))
    return entr(frequency.repeat(multiplicity) / len(rows)).sum(), entr(frequency * multiplicity / len(rows)).sum()


def partition_relevance(counts):
    """H[Q*]."""
    spectrum = classes(counts)
    return float(exact_posterior(*spectrum, cubic_programme(*spectrum, 1.0), 1.0)[1])


def table(seed, n_columns=18):
    """Columns of up to 8 values, more or less skewed."""
    rng = np.random.default_rng(seed)
    return np.minimum(rng.geometric(rng.uniform(0.4, 0.9, n_columns), (400, n_columns)), 8) - 1


def sector(seed, share=0.7, n_rows=500):
    """24 columns with the same frequencies. In a `share` of the rows, each of the first six copies a hidden letter."""
    rng = np.random.default_rng(seed)
    letters = rng.choice(4, (n_rows, 25), p=jr.populations.zipf(1.5, 4))
    copies = (rng.random((n_rows, 24)) < share) & (np.arange(24) < 6)
    return np.where(copies, letters[:, 24:], letters[:, :24])


def planted():
    """Five columns that spell out a state with Zipf's law, after 30 columns of noise."""
    rng = np.random.default_rng(0)
    state = rng.choice(243, 500, p=jr.populations.zipf(1.0, 243))
    return np.column_stack([rng.integers(0, 8, (500, 30)), state[:, None] // 3 ** np.arange(5) % 3])
