"""The population's entropy."""

import warnings

import numpy as np

from jaxrel.analysis.dependence.intervals import interval_of
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import ESTIMATORS, INTERVAL, Recipe, evaluate, settings_for
from jaxrel.analysis.estimators.unseen import MASS, mass_of, withheld
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_level, key_of, nats_per_unit, one_of
from jaxrel.records.estimators import EntropyInterval
from jaxrel.records.types import Base, BySample, PerSample

DEFAULT_METHOD = "chao_wang_jost"
DEFAULT_LEVEL = 0.95

_POPULATION = Recipe(lambda x: (INTERVAL.compute(x), *MASS.compute(x)), floats_per_class=96)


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
    counts: Counts,
    method: str = DEFAULT_METHOD,
    n_states: int | None = None,
    *,
    prior: float = 1.0,
    base: Base = None,
    progress: bool | None = None,
) -> BySample:
    """Estimate the entropy of the population that the sample came from: one number per sample, as in `resolution`.

    If no state repeats, the sample sets no upper limit: you get the formula's value, or NaN, and a warning. Only
    the default method allows for dependence among a tally's observations; the others take them as independent.

    Args:
        counts: One sample or a batch.
        method: "plugin", "miller_madow", "jackknife", "grassberger", "zhang", "chao_shen", "chao_wang_jost",
            "shrinkage", "dirichlet", "nsb", "pitman_yor", "atomic_partition", "frequency_partition" or
            "optimal_partition".
        n_states: The number of possible states, seen or not. "dirichlet" and "nsb" need it; the rest do not use it.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        base: The unit, as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> round(float(entropy([4, 2, 1])), 4)
    1.1634
    """
    recipe = ESTIMATORS[one_of("method", method, ESTIMATORS)]
    batch = as_batch(counts, "resolution" if method == "plugin" else method)
    settings = settings_for({method: recipe}, prior, n_states, int(batch.spectrum.n_states.max()))
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    warn_if_unbounded(batch, method)
    estimates = np.array(evaluate(batch, recipe, settings, progress))
    if method == DEFAULT_METHOD:
        for row, series in series_of(batch).items():
            estimates[row] = interval_of(series, DEFAULT_LEVEL).estimate
    return batch.named(estimates / unit)


def population_of(
    batch: Batch, level: float, n_states: int | None = None, base: Base = None, progress: bool | None = None
) -> tuple[EntropyInterval, PerSample]:
    """`entropy_interval` and `unseen_mass` of checked input, without the warning that no state repeats."""
    settings = settings_for({}, prior=1.0, n_states=n_states, n_seen=int(batch.spectrum.n_states.max()))
    settings = settings._replace(confidence=check_level(level))
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    interval, mass, filtered = evaluate(batch, _POPULATION, settings, progress)
    filtered = withheld(batch, filtered, stacklevel=3)
    estimate, low, high = interval = np.array(interval)
    block_length = np.ones(batch.n_rows, int)
    for row, series in series_of(batch).items():
        interval[:, row] = interval_of(series, settings.confidence)
        block_length[row] = series.block_length
    most = np.log(settings.n_states)
    excess = np.fmax(estimate - most, 0)  # moving the low end down with the estimate keeps its sampling error
    ends = np.where(filtered, np.nan, [np.maximum(low - excess, 0), np.fmin(high, most)])
    estimate, low, high = (batch.unflatten(end / unit) for end in (estimate - excess, *ends))
    result = EntropyInterval(
        estimate,
        low,
        high,
        settings.confidence,
        names=batch.names,
        filtered=batch.unflatten(filtered),
        base=base,
        block_length=batch.unflatten(block_length),
    )
    return result, batch.unflatten(mass_of(batch, mass, filtered))


def entropy_interval(
    counts: Counts,
    level: float = DEFAULT_LEVEL,
    seed: Seed = 0,
    *,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
) -> EntropyInterval:
    """An `EntropyInterval` for the population's entropy, which allows for the states that the sample missed.

    A tally from `count` knows the order of its observations, and the interval allows for any dependence among them.
    Other counts are taken as independent. If no state repeats, the interval is open above. If singletons are far too
    few for a random sample, its ends are NaN. Both warn.

    Args:
        counts: One sample or a batch.
        level: How often the interval should hold the truth.
        seed: It has no effect, as the interval is computed without random draws.
        n_states: The number of possible states, if known. Nothing in the result then exceeds its logarithm.
        base: The unit, as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    batch = as_batch(counts, "entropy_interval")
    key_of(seed)  # refuses a bad one
    result = population_of(batch, level, n_states, base, progress)[0]
    warn_if_unbounded(batch)
    return result
