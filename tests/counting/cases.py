import numpy as np
from scipy.stats import entropy

from tests.oracles.spectra import classes


def pairs(spectrum):
    return {int(k): int(m) for k, m in zip(*map(np.asarray, spectrum), strict=True) if m}


def relevance_by_hand(counts):
    return entropy(np.prod(classes(counts), axis=0))
