"""Sizes that the rows of an uneven batch share, so that its bootstrap compiles few programs."""

import numpy as np

from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.kernels.sampling.tables.alias import upper_count
from jaxrel.kernels.sampling.tables.multinomial import states_to_sort
from jaxrel.kernels.sampling.tables.sampler import Sizes
from jaxrel.records.spectrum import Spectrum

# Costs on a CPU, in the time of drawing one state once.
_CLASS_COST = 200
_COMPILING_COST = 3e9  # of the programs for one more set of sizes


def _groups(costs: np.ndarray, n_resamples: int) -> list[np.ndarray]:
    """Cut the rows by their costs, wherever the padding that a cut saves is worth its programs."""
    groups = []
    waiting = [np.argsort(costs)]
    while waiting:
        rows = waiting.pop()
        saved = np.arange(1, len(rows) + 1) * (costs[rows[-1]] - costs[rows]) * n_resamples
        if saved.max() > _COMPILING_COST:
            waiting += np.split(rows, [saved.argmax() + 1])
        else:
            groups.append(rows)
    return groups


def shared_sizes(spectra: Spectrum, n_resamples: int) -> dict[int, Sizes]:
    """For each row, sizes that nearly always hold the resamples of all the rows of its group."""
    n_states, n_classes = spectra.n_states, spectra.n_classes
    sizes = {}
    for rows in _groups(n_states + _CLASS_COST * n_classes.astype(float), n_resamples):
        most_classes = n_classes[rows].max()
        frequency, multiplicity = (field[rows, :most_classes] for field in spectra)
        shared = Sizes(
            n_slots=bucket(n_states[rows].max(), 256, per_octave=2),
            n_sorted=states_to_sort(upper_count(frequency), multiplicity),
            n_classes=bucket(most_classes + 3 * np.sqrt(most_classes) + 8, per_octave=4),
        )
        sizes |= dict.fromkeys(rows.tolist(), shared)
    return sizes
