"""The posterior over partitions, and draws from posteriors."""

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import (
    Seed,
    check_prior,
    check_size,
    check_values,
    key_of,
    nats_per_unit,
    whole_number,
)
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.analysis.partitions.optimal import state_classes
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.partitions.posterior import Paths
from jaxrel.records.partitions import Partition
from jaxrel.records.posterior import Draws, PartitionPosterior
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import map_replicates

MAX_POSTERIOR_CLASSES = 2048
_BYTES_PER_BLOCK = 80
_MANY_AT_ONCE = 1024  # short draws, of which a CPU's usual chunk is done before Python has handed over the next

_posterior = program(lambda spectra, prior: jax.vmap(kernels.partition_posterior, (0, None))(spectra, prior))


@program
def _draw(key: jax.Array, numbers: jax.Array, spectrum: Spectrum, paths: Paths | None, prior: float) -> kernels.Draw:
    """Each draw takes its own partition from `paths`. Without them, each entry of the spectrum is a block."""

    def one(key: jax.Array) -> kernels.Draw:
        if paths is None:
            return kernels.draw_probabilities(key, spectrum, np.arange(len(spectrum.frequency)), prior)
        for_labels, for_probabilities = jax.random.split(key)
        return kernels.draw_probabilities(for_probabilities, spectrum, kernels.draw_labels(for_labels, paths), prior)

    return map_replicates(one, key, 0, numbers, vectorise=True)


def _draws(
    spectrum: Spectrum,
    paths: Paths | None,
    group: np.ma.MaskedArray,
    *,
    states: np.ndarray | None,
    prior: float,
    n_draws: int,
    seed: Seed,
    base: Base,
    progress: bool | None,
) -> Draws:
    width = len(spectrum.frequency)
    numbers = np.arange(check_values("n_draws", n_draws, width))
    key = key_of(seed)
    unit = nats_per_unit(base, spectrum.sample_size)
    with scope():
        operands = jax.device_put((spectrum, paths, prior))
    on_a_cpu = _MANY_AT_ONCE if len(numbers) >= 8 * _MANY_AT_ONCE and width <= 128 else None
    drawn = map_rows(lambda chunk: _draw(key, chunk, *operands), numbers, 128 * width, "draws", progress, on_a_cpu)
    return Draws(
        n_blocks=drawn.n_blocks,
        relevance=drawn.relevance / unit,
        entropy=drawn.entropy / unit,
        group_probabilities=drawn.probabilities[:, : group.max() + 1],
        group=group,
        states=states,
        base=base,
    )


def partition_posterior(
    counts: Counts,
    prior: float = 1.0,
    n_draws: int = 0,
    seed: Seed = 0,
    *,
    base: Base = None,
    progress: bool | None = None,
) -> PartitionPosterior:
    """The `PartitionPosterior`: averages over every partition of the sorted counts into runs, of which Q* is the best.

    Time grows as the cube of the number of distinct counts, which may be up to 2,048.

    Args:
        counts: One sample or a batch.
        prior: The Dirichlet prior a on the blocks' probabilities. All partitions are equally likely beforehand.
        n_draws: For one sample: how many draws of a partition and then of its probabilities to put in `draws`.
        seed: An int or a JAX key, for the draws.
        base: The unit of `relevance` and `entropy`, as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> partition_posterior([39, 61]).boundary_probability.round(3)
    array([0.582])
    """
    batch = as_batch(counts, "partition_posterior")
    batch.require_dense()
    prior = check_prior(prior)
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    if n_draws := whole_number("n_draws", n_draws, 0):
        batch.require_one("partition_posterior with n_draws")
    n_classes = batch.spectrum.frequency.shape[1]
    remedy = "Time grows as their cube; use optimal_partition"
    n_bytes = _BYTES_PER_BLOCK * n_classes**2
    check_size(n_classes, "distinct counts", limit=MAX_POSTERIOR_CLASSES, n_bytes=n_bytes, remedy=remedy)
    width = bucket(n_classes, per_octave=1 if n_classes < 128 else 4)  # padding costs its cube
    spectra = Spectrum(*(pad_to(field, width) for field in batch.spectrum))

    def compute(chunk: Spectrum) -> kernels.PosteriorResult:
        result = _posterior(chunk, prior)
        return result if n_draws else result._replace(paths=None)

    found = map_rows(compute, spectra, _BYTES_PER_BLOCK * width**2, "samples", progress)
    draws = None
    if n_draws:
        spectrum, paths = jax.tree.map(lambda x: x[0], (spectra, found.paths))
        draws = _draws(
            spectrum,
            paths,
            state_classes(batch),
            states=batch.states,
            prior=prior,
            n_draws=n_draws,
            seed=seed,
            base=base,
            progress=progress,
        )
    return PartitionPosterior(
        log_evidence=batch.unflatten(found.log_evidence),
        relevance=batch.unflatten(found.relevance / unit),
        entropy=batch.unflatten(found.entropy / unit),
        probabilities=batch.unflatten(batch.per_state(found.probabilities)[0]),
        n_blocks_probability=batch.unflatten(np.pad(found.block_number[:, :n_classes], ((0, 0), (1, 0)))),
        boundary_probability=batch.unflatten(found.boundary[:, 1:n_classes]),
        spectrum=Spectrum(*map(batch.unflatten, batch.spectrum)),
        draws=draws,
        names=batch.names,
        states=batch.states,
        base=base,
    )


def draw_probabilities(
    partition: Partition, n_draws: int = 1000, seed: Seed = 0, *, base: Base = None, progress: bool | None = None
) -> Draws:
    """`Draws` from the Dirichlet posterior (eq. 12) of one sample's `Partition`, of any kind.

    The options are those of `partition_posterior`. Entropies are in `base`, whatever the partition's own unit.
    """
    if not isinstance(partition, Partition) or partition.labels.ndim != 1:
        raise ValueError("draw_probabilities takes the result of optimal_partition or given_partition for one sample")
    blocks = partition.blocks()
    width = bucket(len(blocks.n_states))
    spectrum = Spectrum(pad_to(blocks.n_observations / blocks.n_states, width), pad_to(blocks.n_states, width))
    group = partition.labels.copy()
    group[~np.ma.getmaskarray(group)] = numbered(group.compressed())[1]
    return _draws(
        spectrum,
        None,
        group,
        states=partition.states,
        prior=partition.prior,
        n_draws=n_draws,
        seed=seed,
        base=base,
        progress=progress,
    )
