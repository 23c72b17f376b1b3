"""The divergences on which groups are compared, taken so that their means cannot depend on the samples' depths."""

import jax
import numpy as np

from jaxrel.analysis.comparing.common_size import Choice
from jaxrel.analysis.comparing.filtered import size_to_draw
from jaxrel.analysis.information.all_pairs import pairwise_divergences
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.options import check_values, key_of
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.hypergeometric import ATTEMPTS, marginal_counts
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys

MAX_GROUPS = 30  # the test's memory grows as the cube of their number

# By default a filtered table is subsampled as often as keeps the pairs of samples within this number, but no more than
# makes a difference.
_PAIRS = 2**21
_MOST_RESAMPLES = 8


def _draw(items: tuple[jax.Array, jax.Array, jax.Array], key: jax.Array, number: jax.Array, in_turn: bool) -> jax.Array:
    counts, size, row = items
    words = jax.vmap(lambda row: key_words(replicate_keys(key, row, number[None])[0]))(row)
    return marginal_counts(words.T, size, counts.T, in_turn).T


_draw_program = program(_draw, "in_turn")


def _filtered_subsample(counts: np.ndarray, size: np.ndarray, choice: Choice, key: jax.Array, number: int) -> Batch:
    """One subsample of each row, filtered as the table was. Only the states that a row has go to the device."""
    n_seen = np.count_nonzero(counts, axis=1)
    is_filled = np.arange(bucket(n_seen.max())) < n_seen[:, None]
    packed = np.zeros(is_filled.shape, int)
    packed[is_filled] = counts[counts > 0]
    item_bytes = 80 * ATTEMPTS * packed.shape[1]
    in_turn = width(2, item_bytes) == 1
    drawn = map_rows(
        lambda items: _draw_program(items, key, np.int32(number), in_turn),
        (packed, size, choice.rows),
        item_bytes,
        "subsamples",
        progress=False,
    )
    least = np.minimum(choice.least_count, drawn.max(axis=1, keepdims=True))  # the commonest states always stay
    table = np.zeros_like(counts)
    table[counts > 0] = (drawn * (drawn >= least))[is_filled]
    return as_batch(table, "jensen_shannon")


def divergences_at_size(
    batch: Batch, choice: Choice, n_resamples: int | None, key: jax.Array, progress: bool | None
) -> tuple[np.ndarray, int | None]:
    """Between all pairs of the chosen samples, read no deeper than their common size; and the subsamples that took."""
    if choice.coverage is not None:
        raise ValueError("compositions are compared at a common size, so give no coverage")
    if batch.multiplicity is not None:
        raise ValueError("a spectrum does not say which state is which, and a composition needs that; pass the counts")
    rows = choice.rows
    size = int(choice.size)
    if choice.least_count == 1:
        is_whole = len(rows) == batch.n_rows and not batch.tallies
        chosen = batch if is_whole else as_batch(batch.counts[rows], "jensen_shannon")
        return pairwise_divergences(chosen, progress, most_reach=size), None
    if n_resamples is None:
        n_resamples = int(np.clip(_PAIRS // len(rows) ** 2, 1, _MOST_RESAMPLES))
        key = key_of(0)
    n_resamples = check_values("n_resamples", n_resamples, 1)
    spectra = Spectrum(*(field[rows] for field in batch.spectrum))
    to_draw = size_to_draw(spectra, np.full(len(rows), size), choice.least_count)
    counts = batch.counts[rows]
    tables = (_filtered_subsample(counts, to_draw, choice, key, number) for number in range(n_resamples))
    total = sum((pairwise_divergences(table, progress) for table in tables), np.zeros((len(rows), len(rows))))
    return total / n_resamples, n_resamples


def with_noise(divergences: np.ndarray, batch: Batch, choice: Choice) -> np.ndarray:
    """`divergences` with about the bias of the plug-in estimate put back, as a term for each sample.

    The estimates of one population average 0, which would leave the test nothing to divide by. These terms add equally
    to a contrast's squared length and to its variance, and so leave their difference as it is.
    """
    noise = (batch.spectrum.n_states[choice.rows] - 1) / (8 * batch.spectrum.sample_size[choice.rows])
    noisy = divergences + noise[:, None] + noise
    np.fill_diagonal(noisy, 0)
    return noisy
