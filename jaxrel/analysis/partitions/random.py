"""The paper's variants of the greedy search, which take a random merge that gains."""

from functools import partial

import jax

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Settings, evaluate
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_prior, check_values, key_of, one_of
from jaxrel.analysis.partitions.optimal import SEARCHES
from jaxrel.records.posterior import RandomPartitions
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.keys import replicate


def _run(span: int, key: jax.Array, operand: tuple[Spectrum, jax.Array, float]) -> tuple[jax.Array, ...]:
    spectrum, greedy, prior = operand
    found = kernels.random_partition(key, spectrum, prior, span)
    return *found[:4], kernels.adjusted_rand_index(found.labels, greedy, spectrum.multiplicity), found.labels


_RUNS = {"pairs": partial(_run, 2), "triples": partial(_run, 3)}


def random_partitions(
    counts: Counts, n_runs: int = 1000, seed: Seed = 0, *, merge: str = "pairs", prior: float = 1.0
) -> RandomPartitions:
    """The variants of the greedy search in the paper's Appendix D, for one sample.

    Each step takes, with equal chances, any merge of neighbouring "pairs" or "triples" that raises the evidence.
    """
    batch, prior = as_batch(counts, "random_partition"), check_prior(prior)
    batch.require_one("random_partitions")
    run, spectrum = _RUNS[one_of("merge", merge, _RUNS)], Spectrum(*(field[0] for field in batch.padded()))
    n, key, width = check_values("n_runs", n_runs, len(spectrum.frequency)), key_of(seed), len(spectrum.frequency)
    greedy = evaluate(batch, SEARCHES["greedy"], Settings(prior)).labels[0]
    n_blocks, evidence, relevance, entropy, index, labels = replicate(
        run, key, (spectrum, greedy, prior), n, 512 * width
    )
    sample = batch.sample(0)
    return RandomPartitions(n_blocks, evidence, relevance, entropy, index, labels[:, : len(sample.frequency)], sample)
