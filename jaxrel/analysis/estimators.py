"""The population's entropy."""

import warnings

import numpy as np

from jaxrel.analysis.inputs import Batch, Counts, as_batch
from jaxrel.analysis.options import Base, Seed, check_level, key_of, nats_per_unit, one_of
from jaxrel.analysis.statistics import ESTIMATORS, INTERVAL, NAMED, evaluate, settings_for
from jaxrel.records.estimators import EntropyInterval
from jaxrel.records.spectrum import AnyArray

DEFAULT_METHOD = "chao_wang_jost"


def warn_if_unbounded(batch: Batch, method: str = DEFAULT_METHOD, what: str = "state") -> None:
    """Warn the caller's caller of samples that have too few repeats to limit the entropy."""
    repeats = batch.spectrum.sample_size - batch.spectrum.n_states
    for rows, problem in (
        (repeats == 0, f"no {what} repeats{{}}, so the data set no upper limit on the entropy"),
        ((repeats == 1) & (method == "pitman_yor"), "pitman_yor diverges with one repeat{}, and gives NaN"),
    ):
        if rows.any():
            where = f" in {rows.sum():,} of {len(rows):,} samples" if batch.shape else ""
            warnings.warn(problem.format(where), RuntimeWarning, stacklevel=3)


def entropy(
    counts: Counts, method: str = DEFAULT_METHOD, n_states: int | None = None, *, prior: float = 1.0, base: Base = None
) -> AnyArray:
    """Estimate the entropy of the population that the sample came from.

    If no state repeats, the sample sets no upper limit: you get the formula's value, or NaN, and a warning.

    Args:
        counts: One sample or a batch.
        method: "plugin", "miller_madow", "jackknife", "grassberger", "zhang", "chao_shen", "chao_wang_jost",
            "shrinkage", "dirichlet", "nsb", "pitman_yor", "atomic_partition", "frequency_partition" or
            "optimal_partition".
        n_states: The number of possible states, seen or not. "dirichlet" and "nsb" need it; the rest do not use it.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        base: The unit, as in `resolution`.

    >>> round(float(entropy([4, 2, 1])), 4)
    1.1634
    """
    recipe = ESTIMATORS[one_of("method", method, ESTIMATORS)]
    batch = as_batch(counts, "resolution" if method == "plugin" else method)
    settings = settings_for({method: recipe}, prior, n_states, int(batch.spectrum.n_states.max()))
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    warn_if_unbounded(batch, method)
    return batch.named(evaluate(batch, recipe, settings) / unit)


def unseen_mass(counts: Counts) -> AnyArray:
    """The Good-Turing estimate of the probability of all unseen states together: singletons over sample size."""
    batch = as_batch(counts, "unseen_mass")
    return batch.named(evaluate(batch, NAMED["unseen_mass"]))


def interval_of(batch: Batch, level: float, n_states: int | None = None, base: Base = None) -> EntropyInterval:
    """`entropy_interval` of checked input, without the warning."""
    settings = settings_for({}, 1.0, n_states, int(batch.spectrum.n_states.max()))._replace(
        confidence=check_level(level)
    )
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    estimate, low, high = evaluate(batch, INTERVAL, settings)
    most = np.log(settings.n_states)
    excess = np.fmax(estimate - most, 0)  # moving the low end down with the estimate keeps its sampling error
    ends = estimate - excess, np.maximum(low - excess, 0), np.fmin(high, most)
    estimate, low, high = (batch.unflatten(end / unit) for end in ends)
    return EntropyInterval(estimate, low, high, settings.confidence, batch.names)


def entropy_interval(
    counts: Counts, level: float = 0.95, seed: Seed = 0, *, n_states: int | None = None, base: Base = None
) -> EntropyInterval:
    """An interval for the population's entropy that allows for the states that the sample missed.

    It assumes independent observations, and that rare states were not filtered out. If no state repeats, it is
    open above and you get a warning.

    Args:
        counts: One sample or a batch.
        level: How often the interval should hold the truth.
        seed: It has no effect, as the interval is computed without random draws.
        n_states: The number of possible states, if known. Nothing in the result then exceeds its logarithm.
        base: The unit, as in `resolution`.
    """
    batch, _ = as_batch(counts, "entropy_interval"), key_of(seed)
    result = interval_of(batch, level, n_states, base)
    warn_if_unbounded(batch)
    return result
