import itertools
from collections import Counter

import numpy as np
from hypothesis import strategies as st

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to
from tests.oracles import spectra as oracles

REFERENCE = oracles.reference("partitions")
PRIORS = [0.01, 0.1, 0.45, 1.0, 3.0, 10.0]
COUNTS = [1, 1, 1, 3, 0, 6, 6, 11, 19]
SCATTERED = kernels.Spectrum(np.array([90, 7, 2, 0, 90, 30, 1]), np.array([1, 0, 3, 0, 1, 1, 4]))
"""Entries out of order, with a repeat and with padding among them."""
small_counts = st.lists(st.integers(1, 60), min_size=1, max_size=9)


def padded(spectra, width):
    return jr.Spectrum(*np.stack([pad_to(np.stack(spectrum), width) for spectrum in spectra], axis=1))


def rand_by_pairs(first, second):
    pairs = Counter((a == b, c == d) for (a, c), (b, d) in itertools.combinations(zip(first, second, strict=True), 2))
    both, only_first, only_second, neither = (pairs[key] for key in itertools.product((True, False), repeat=2))
    room = (both + only_first) * (only_first + neither) + (both + only_second) * (only_second + neither)
    return 2 * (both * neither - only_first * only_second) / room if room else 1.0
