"""The posterior over partitions, and draws from posteriors."""

from typing import Any

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_prior, check_values, key_of, whole_number
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.partitions import Partition
from jaxrel.records.posterior import Draws, PartitionPosterior
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import replicate

MAX_POSTERIOR_CLASSES = 2048
_BYTES_PER_BLOCK = 80

_posterior = program(jax.vmap(kernels.partition_posterior, (0, None)))


def _draw_any(key: jax.Array, operand: tuple[Spectrum, Any, float]) -> kernels.Draw:
    (spectrum, paths, prior), (first, second) = operand, jax.random.split(key)
    return kernels.draw_probabilities(second, spectrum, kernels.draw_labels(first, paths), prior)


def _draw_fixed(key: jax.Array, operand: tuple[Spectrum, Any, float]) -> kernels.Draw:
    return kernels.draw_probabilities(key, *operand)


def _draws(draw: Any, operand: Any, n_draws: int, seed: Seed, group: np.ma.MaskedArray) -> Draws:
    width = len(operand[0].frequency)
    n, key = check_values("n_draws", n_draws, width), key_of(seed)
    with scope():
        operand = jax.device_put(operand)
    drawn = replicate(draw, key, operand, n, 128 * width)
    return Draws(drawn.n_blocks, drawn.relevance, drawn.entropy, drawn.probabilities[:, : group.max() + 1], group)


def partition_posterior(counts: Counts, prior: float = 1.0, n_draws: int = 0, seed: Seed = 0) -> PartitionPosterior:
    """Average over every partition of the sorted counts into runs, where Q* takes only the best.

    Time grows as the cube of the number of distinct counts, which may be up to 2,048.

    Args:
        counts: One sample or a batch.
        prior: The Dirichlet prior a on the blocks' probabilities. All partitions are equally likely beforehand.
        n_draws: For one sample: how many draws of a partition and then of its probabilities to put in `draws`.
        seed: An int or a JAX key, for the draws.

    >>> partition_posterior([39, 61]).boundary_probability.round(3)
    array([0.582])
    """
    batch, prior = as_batch(counts, "partition_posterior"), check_prior(prior)
    batch.require_dense()
    if n_draws := whole_number("n_draws", n_draws, 0):
        batch.require_one("n_draws")
    n_classes = batch.spectrum.frequency.shape[1]
    if n_classes > MAX_POSTERIOR_CLASSES:
        raise ValueError(
            f"the posterior of {n_classes:,} distinct counts would need {n_classes**3:.0e} steps and"
            f" {_BYTES_PER_BLOCK * n_classes**2 / 2**30:,.1f} GiB; the limit is {MAX_POSTERIOR_CLASSES:,}."
            " Use optimal_partition"
        )
    width = bucket(n_classes, per_octave=1 if n_classes < 128 else 4)  # padding costs its cube
    spectra = Spectrum(*(pad_to(field, width) for field in batch.spectrum))

    def compute(chunk: Spectrum) -> kernels.PosteriorResult:
        result = _posterior(chunk, prior)
        return result if n_draws else result._replace(paths=None)

    found = map_rows(compute, spectra, _BYTES_PER_BLOCK * width**2, "samples")
    probabilities, group = batch.per_state(found.probabilities, np.broadcast_to(np.arange(width), found.boundary.shape))
    draws = None
    if n_draws:
        spectrum, paths = jax.tree.map(lambda x: x[0], (spectra, found.paths))
        draws = _draws(
            _draw_any, (spectrum, paths, prior), n_draws, seed, np.ma.array(group[0], mask=batch.counts[0] == 0)
        )
    return PartitionPosterior(
        log_evidence=batch.unflatten(found.log_evidence),
        relevance=batch.unflatten(found.relevance),
        entropy=batch.unflatten(found.entropy),
        probabilities=batch.unflatten(probabilities),
        n_blocks_probability=batch.unflatten(np.pad(found.block_number[:, :n_classes], ((0, 0), (1, 0)))),
        boundary_probability=batch.unflatten(found.boundary[:, 1:n_classes]),
        spectrum=Spectrum(*map(batch.unflatten, batch.spectrum)),
        draws=draws,
        names=batch.names,
    )


def draw_probabilities(partition: Partition, n_draws: int = 1000, seed: Seed = 0) -> Draws:
    """Draws from the Dirichlet posterior (eq. 12) of one result of `optimal_partition` or `given_partition`."""
    if not isinstance(partition, Partition) or partition.labels.ndim != 1:
        raise ValueError("draw_probabilities takes the result of optimal_partition or given_partition for one sample")
    blocks = partition.blocks()
    width = bucket(len(blocks.n_states))
    spectrum = Spectrum(pad_to(blocks.n_observations / blocks.n_states, width), pad_to(blocks.n_states, width))
    group = partition.labels.copy()
    group[~np.ma.getmaskarray(group)] = numbered(group.compressed())[1]
    return _draws(_draw_fixed, (spectrum, np.arange(width), partition.prior), n_draws, seed, group)
