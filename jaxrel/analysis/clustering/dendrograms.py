"""A SciPy linkage, checked; and the spectra of the cluster sizes at all of its cuts."""

from collections.abc import Iterator

import numpy as np

from jaxrel.records.spectrum import Spectrum

_SLAB = 8192  # cuts at a time; their numbers within a slab fit 16 bits, which NumPy sorts in linear time


def linkage_fault(linkage: np.ndarray) -> str | None:
    """Why these four columns are no linkage, or None if they are one."""
    n_points = len(linkage) + 1
    children = linkage[:, :2]

    def first(wrong: np.ndarray) -> int:
        return int(np.nonzero(wrong)[0][0])

    if (wrong := ~np.isfinite(linkage[:, [0, 1, 3]]) | np.isnan(linkage[:, 2:3])).any():
        return f"row {first(wrong)} is not finite"
    made = n_points + np.arange(len(linkage))
    if (wrong := (children % 1 != 0) | (children < 0) | (children >= made[:, None])).any():
        return f"row {first(wrong)} merges a cluster that does not exist by then"
    if (uses := np.bincount(children.astype(np.intp).ravel())).max() > 1:
        return f"cluster {uses.argmax()} is merged more than once"
    sizes = np.append(np.ones(n_points), linkage[:, 3])[children.astype(np.intp)].sum(axis=1)
    if (wrong := sizes != linkage[:, 3]).any():
        return f"row {first(wrong)} gives the size {linkage[first(wrong), 3]:g} to {sizes[first(wrong)]:g} points"
    return None


def _spans(linkage: np.ndarray) -> Iterator[np.ndarray]:
    """Four arrays: from the cut `begin` to just before `end`, there are `number` clusters of `size` points."""
    n_points = len(linkage) + 1
    size = np.append(np.ones(n_points), linkage[:, 3]).astype(np.int64)
    born = np.append(np.zeros(n_points, int), np.arange(1, n_points))
    merged = np.full(len(size), n_points)
    merged[linkage[:, :2].astype(np.intp)] = np.arange(1, n_points)[:, None]
    # For each size, the number of its clusters is a step function of the cut.
    steps = np.append(born, merged), np.tile(size, 2), np.repeat([1, -1], len(size))
    order = np.lexsort(steps[:2])
    begin, size, step = (x[order] for x in steps)
    end = np.roll(begin, -1)
    number = np.cumsum(step)
    return (x[(number > 0) & (end > begin)] for x in (begin, end, number, size))


def cut_spectra(linkage: np.ndarray) -> Iterator[Spectrum]:
    """The spectra after 0, 1, 2, ... merges, in slabs. The work follows the number of entries that they have."""
    n_points = len(linkage) + 1
    begin, end, number, size = _spans(linkage)
    for first in range(0, n_points, _SLAB):
        low, high = (np.clip(x - first, 0, min(_SLAB, n_points - first)) for x in (begin, end))
        # A span gives an entry to each cut that it covers.
        span = np.repeat(np.arange(len(low)), high - low)
        cut = (np.arange(len(span)) - (np.cumsum(high - low) - high)[span]).astype(np.uint16)
        span = span[np.argsort(cut, stable=True)]
        widths = np.bincount(cut)
        filled = np.arange(widths.max()) < widths[:, None]
        spectra = Spectrum(*np.zeros((2, *filled.shape), np.int64))
        spectra.frequency[filled] = size[span]
        spectra.multiplicity[filled] = number[span]
        yield spectra
