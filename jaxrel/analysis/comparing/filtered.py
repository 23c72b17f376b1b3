"""The sizes of subsamples that are filtered as their table was.

A shallow sample lost its singletons, but a subsample of a deep one has new ones. Once those are taken out, the two have
one law if they were drawn at one depth. That depth is unknown, so the sizes after the filter are matched.
"""

import numpy as np

from jaxrel.records.spectrum import Spectrum

_SAFE = 40  # a state whose mean count is this far above twice the filter is never lost


def filtered_size(spectra: Spectrum, least_count: int) -> np.ndarray:
    """Each sample's observations of the states that it holds at least `least_count` times."""
    frequency, multiplicity = spectra
    return np.sum(frequency * multiplicity * (frequency >= least_count), axis=-1)


def size_to_draw(spectra: Spectrum, size: np.ndarray, least_count: int) -> np.ndarray:
    """How many observations to draw from each sample, so that `size` of them pass the filter on average."""
    if least_count == 1:
        return size
    from scipy.special import betainc

    frequency, multiplicity = spectra
    whole = spectra.sample_size
    passing = filtered_size(spectra, least_count)
    row, column = np.nonzero(
        (frequency >= least_count) & (frequency * (size / whole)[:, None] < 2 * least_count + _SAFE)
    )
    count = frequency[row, column]
    at_risk = count * multiplicity[row, column]

    def mean_size(drawn: np.ndarray) -> np.ndarray:
        # A drawn observation passes if enough others of its state are drawn too, which is a binomial tail.
        share = drawn / whole
        passes = betainc(least_count - 1, count - least_count + 1, share[row])
        return share * (passing - np.bincount(row, at_risk * (1 - passes), len(whole)))

    short = size - 1
    enough = whole
    while np.any(enough - short > 1):
        middle = (short + enough + 1) // 2
        reaches = mean_size(middle) >= size - 0.5
        short = np.where(reaches, short, middle)
        enough = np.where(reaches, middle, enough)
    return enough
