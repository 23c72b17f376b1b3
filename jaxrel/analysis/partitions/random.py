"""The paper's variants of the greedy search, which take a random merge that gains."""

from typing import Literal

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Settings, evaluate
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_prior, check_values, key_of, nats_per_unit, one_of
from jaxrel.analysis.partitions.optimal import SEARCHES, state_classes
from jaxrel.records.posterior import RandomPartitions
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import map_replicates

_SPANS = {"pairs": 2, "triples": 3}


def _runs(
    key: jax.Array, numbers: jax.Array, spectrum: Spectrum, greedy: jax.Array, prior: float, span: int
) -> tuple[kernels.PartitionResult, jax.Array]:
    def one(key: jax.Array) -> tuple[kernels.PartitionResult, jax.Array]:
        found = kernels.random_partition(key, spectrum, prior, span)
        index = kernels.adjusted_rand_index(found.labels, greedy, spectrum.multiplicity)
        return found._replace(probabilities=found.probabilities[:0]), index

    return map_replicates(one, key, 0, numbers, vectorise=True)


_runs_program = program(_runs, "span")


def random_partitions(
    counts: Counts,
    n_runs: int = 1000,
    seed: Seed = 0,
    *,
    merge: Literal["pairs", "triples"] = "pairs",
    prior: float = 1.0,
    base: Base = None,
    progress: bool | None = None,
) -> RandomPartitions:
    """The `RandomPartitions` at which the variants of the greedy search in the paper's Appendix D end, for one sample.

    Each step takes, with equal chances, any merge of neighbouring "pairs" or "triples" that raises the evidence.
    The other options are those of `partition_posterior`.
    """
    batch = as_batch(counts, "random_partition")
    batch.require_one("random_partitions")
    prior = check_prior(prior)
    span = _SPANS[one_of("merge", merge, _SPANS)]
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    padded = Spectrum(*(field[0] for field in batch.padded()))
    width = len(padded.frequency)
    numbers = np.arange(check_values("n_runs", n_runs, width))
    key = key_of(seed)
    greedy = evaluate(batch, SEARCHES["greedy"], Settings(prior)).labels[0]
    found, rand_index = map_rows(
        lambda chunk: _runs_program(key, chunk, padded, greedy, prior, span), numbers, 512 * width, "runs", progress
    )
    return RandomPartitions(
        n_blocks=found.n_blocks,
        log_evidence=found.log_evidence,
        relevance=found.relevance / unit,
        entropy=found.entropy / unit,
        rand_index=rand_index,
        labels=found.labels[:, : padded.n_classes],
        spectrum=batch.sample(0),
        states=batch.states,
        classes=None if batch.states is None else state_classes(batch),
        base=base,
    )
