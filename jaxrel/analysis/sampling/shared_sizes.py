"""Sizes that the rows of an uneven batch share, so that its bootstrap compiles few programs."""

import numpy as np

from jaxrel.kernels.numerics.sizes import bucket, fine_bucket
from jaxrel.kernels.sampling.tables.alias import table_sizes, upper_count
from jaxrel.kernels.sampling.tables.multinomial import states_to_sort
from jaxrel.kernels.sampling.tables.sampler import Sizes
from jaxrel.records.spectrum import Spectrum

# Costs on a CPU, in the time of drawing one state once.
_CLASS_COST = 200
_COMPILING_COST = 1.2e9  # of the programs for one more set of sizes, which later runs find on disk
_LEAST_SAVING = 0.1  # of the whole job's cost
_MOST_SHARED_ENTRIES = 2**21  # larger tables are seldom built, as their states are drawn by binomials


def _groups(costs: np.ndarray, n_resamples: int) -> list[np.ndarray]:
    """Cut the rows by their costs, wherever the padding that a cut saves is worth its programs."""
    enough = max(_COMPILING_COST / n_resamples, _LEAST_SAVING * costs.sum())
    groups = []
    waiting = [np.argsort(costs)]
    while waiting:
        rows = waiting.pop()
        saved = np.arange(1, len(rows) + 1) * (costs[rows[-1]] - costs[rows])
        if saved.max() > enough:
            waiting += np.split(rows, [saved.argmax() + 1])
        else:
            groups.append(rows)
    return groups


def shared_sizes(spectra: Spectrum, n_resamples: int) -> dict[int, Sizes]:
    """For each row, sizes that nearly always hold the resamples of all the rows of its group."""
    n_states, n_classes = spectra.n_states, spectra.n_classes
    sizes: dict[int, Sizes] = {}
    for rows in _groups(n_states + _CLASS_COST * n_classes.astype(float), n_resamples):
        most_classes = n_classes[rows].max()
        frequency, multiplicity = (field[rows, :most_classes] for field in spectra)
        n_entries = np.sum(table_sizes(2 * (upper_count(frequency) - frequency)) * (multiplicity > 0), axis=1).max()
        shared = Sizes(
            n_slots=fine_bucket(max(n_states[rows].max(), 256), coarse_below=4096),
            n_sorted=states_to_sort(upper_count(frequency), multiplicity),
            n_classes=fine_bucket(most_classes + 3 * np.sqrt(most_classes) + 8, coarse_below=128),
            n_entries=min(int(n_entries), _MOST_SHARED_ENTRIES),
            n_light_classes=bucket(most_classes),
        )
        sizes |= dict.fromkeys(rows.tolist(), shared)
    return sizes
