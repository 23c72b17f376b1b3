"""From checked counts to their spectra, on the host."""

from collections.abc import Sequence

import numpy as np

from jaxrel.analysis.inputs.unique import runs, sorted_copy
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.records.spectrum import Spectrum

_PIECE = 2**18  # counts that are sorted at once, so that they stay in the cache


def _merged(counts: np.ndarray, multiplicity: np.ndarray | None, largest: int) -> Spectrum:
    """Sort each row and merge its runs of equal counts."""
    if multiplicity is not None and counts[:, -1].any():
        before, after = counts[:, :-1], counts[:, 1:]
        if np.all((after == 0) | ((before > 0) & (before < after))):  # as `spectrum` gives them
            return Spectrum(counts, multiplicity * (counts > 0))
    if multiplicity is None:
        ordered = sorted_copy(counts, largest)
    else:
        order = np.argsort(counts)
        ordered = np.take_along_axis(counts, order, 1)
        multiplicity = np.take_along_axis(multiplicity, order, 1)
    first, lengths = runs(ordered)
    size = lengths if multiplicity is None else np.add.reduceat(multiplicity.ravel(), first)
    frequency = ordered.ravel()[first]
    seen = frequency > 0
    if len(counts) == 1 and seen[-1]:
        return Spectrum(frequency[None, seen].astype(np.int64), size[None, seen])
    n_classes = np.bincount(first[seen] // ordered.shape[1], minlength=len(counts))
    filled = np.arange(max(n_classes.max(), 1)) < n_classes[:, None]
    spectrum = Spectrum(np.zeros(filled.shape, np.int64), np.zeros(filled.shape, np.int64))
    spectrum.frequency[filled] = frequency[seen]
    spectrum.multiplicity[filled] = size[seen]
    return spectrum


def spectra_of(counts: np.ndarray, multiplicity: np.ndarray | None, largest: int) -> Spectrum:
    """The spectrum of each row, padded to the widest. No count is above `largest`."""
    n_pieces = -(-counts.size // _PIECE)
    if multiplicity is not None or n_pieces == 1:
        return _merged(counts, multiplicity, largest)
    if len(counts) == 1:
        parts = [_merged(piece, None, largest) for piece in np.array_split(counts, n_pieces, axis=1)]
        frequency, multiplicity = map(np.hstack, zip(*parts, strict=True))
        return _merged(frequency, multiplicity, largest)
    return joined([spectra_of(rows, None, largest) for rows in np.array_split(counts, min(n_pieces, len(counts)))])


def joined(batches: Sequence[Sequence[np.ndarray]]) -> Spectrum:
    """One batch from pairs of frequencies and multiplicities, each of any width and of one sample or several."""
    width = max(frequency.shape[-1] for frequency, _ in batches)
    return Spectrum(*(np.vstack([pad_to(x, width) for x in field]) for field in zip(*batches, strict=True)))
