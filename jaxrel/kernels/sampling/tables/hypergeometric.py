"""The tables for subsamples without replacement."""

from typing import NamedTuple

import numpy as np

from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.sampling.tables.alias import REACH, alias_tables, table_sizes, tabulate, upper_count
from jaxrel.records.spectrum import AnyArray, Spectrum


class Thinning(NamedTuple):
    """Tables for several samples. Each array but the first has a row per sample, with its commonest states first."""

    tables: AnyArray
    """Alias tables: for each sample one that picks a class, and for each class a binomial one."""
    targets: AnyArray
    """How many to draw, whether those are the ones left out, and the start and mask of the table of classes."""
    classes: AnyArray
    """Each class's first state, number of states, and count."""
    states: AnyArray
    """The start of each state's table, its mask, the count that its first slot stands for, and the state's count."""


class Aim(NamedTuple):
    """Where the tables of several samples lie."""

    n_draws: np.ndarray
    chance: np.ndarray
    lowest: np.ndarray
    sizes: np.ndarray
    """The slots of each class's table; 0 for padding."""
    class_size: np.ndarray


def aim(spectra: Spectrum, size: np.ndarray) -> Aim:
    """Lay out the tables for subsamples of `size`, each row by its own counts alone."""
    frequency, multiplicity = spectra
    sample_size = spectra.sample_size
    n_draws = np.minimum(size, sample_size - size)
    spread = np.sqrt(n_draws * (1 - n_draws / sample_size))
    # The more states, the more a redraw costs beside single draws, and the shorter we aim.
    margin = np.sqrt(2 * np.log1p(2 * spectra.n_states / (spread + 1)))
    chance = np.maximum(n_draws - margin * spread, 0) / sample_size
    mean = frequency * chance[:, None]
    lowest = np.maximum(mean - REACH * np.sqrt(mean), 0).astype(np.int64)
    sizes = table_sizes(np.minimum(upper_count(mean), frequency + 1) - lowest) * (multiplicity > 0)
    return Aim(n_draws, chance, lowest, sizes, table_sizes(spectra.n_classes))


def plan_thinning(spectra: Spectrum, size: np.ndarray, n_entries: int, n_slots: int, n_rows: int) -> Thinning:
    """Build the tables on the host. Frequencies must descend, and the spectra's width must be a power of two."""
    frequency, multiplicity = spectra
    n_draws, chance, lowest, sizes, class_size = aim(spectra, size)
    seen = multiplicity > 0
    in_table = np.arange(frequency.shape[1]) < class_size[:, None]
    lowest, sizes, whole = lowest[seen], sizes[seen], frequency[seen]
    odds = np.repeat(chance / (1 - chance), spectra.n_classes)
    _, binomials = tabulate(lowest, sizes, lambda count: (np.repeat(whole + 1, sizes) - count) * np.repeat(odds, sizes))
    tables = alias_tables(np.append((frequency * multiplicity)[in_table], binomials), np.append(class_size, sizes))
    per_class = np.stack([class_size.sum() + np.cumsum(sizes) - sizes, sizes - 1, lowest, whole]).astype(np.uint32)
    states = np.zeros((n_rows, 4, n_slots), np.uint32)
    per_state = np.split(np.repeat(per_class, multiplicity[seen], axis=1), np.cumsum(spectra.n_states)[:-1], axis=1)
    for row, columns in zip(states, per_state, strict=False):
        row[:, : columns.shape[1]] = columns
    targets = np.stack([n_draws, n_draws < size, np.cumsum(class_size) - class_size, class_size - 1], axis=1)
    classes = np.stack([np.cumsum(multiplicity, axis=1) - multiplicity, multiplicity, frequency], axis=1)
    return Thinning(pad_to(tables, n_entries), *(pad_to(x, n_rows, 0, np.uint32) for x in (targets, classes)), states)  # type: ignore[call-arg]
