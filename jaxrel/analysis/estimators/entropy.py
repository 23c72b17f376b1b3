"""The population's entropy."""

import warnings

import numpy as np

from jaxrel.analysis.dependence.intervals import isolated_share, series_interval
from jaxrel.analysis.engine.statistics import ESTIMATORS, INTERVAL, NAMED, Recipe, evaluate, settings_for
from jaxrel.analysis.estimators.unseen import filtered_together
from jaxrel.analysis.inputs.counts import Batch, Counts, as_batch
from jaxrel.analysis.inputs.options import Base, Seed, check_level, key_of, nats_per_unit, one_of
from jaxrel.kernels.estimators.unseen import looks_filtered
from jaxrel.records.estimators import EntropyInterval
from jaxrel.records.spectrum import AnyArray

DEFAULT_METHOD = "chao_wang_jost"

_MASS = Recipe(lambda x: (NAMED["unseen_mass"].compute(x), looks_filtered(x.spectrum)), floats_per_class=96)
_POPULATION = Recipe(lambda x: (INTERVAL.compute(x), *_MASS.compute(x)), floats_per_class=96)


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

    If no state repeats, the sample sets no upper limit: you get the formula's value, or NaN, and a warning. Only
    the default method allows for a tally's `block_length` or `trials`; the others take all observations as independent.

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
    if batch.series and method == DEFAULT_METHOD:
        return population_of(batch, 0.95, None, base)[0].estimate
    return batch.named(evaluate(batch, recipe, settings) / unit)


def _withheld(batch: Batch, filtered: np.ndarray, stacklevel: int) -> np.ndarray:
    """The rows that were `filtered`, with a warning. A dependent series lacks singletons for a reason of its own."""
    if batch.series and batch.series.spacing > 1:
        return np.zeros(1, bool)
    if (filtered := filtered | filtered_together(batch)).any():
        warnings.warn(
            f"{batch.called(filtered)} far too few singletons for a random sample, as when rare states were filtered"
            " out or observations were duplicated; the unseen mass and the entropy's interval rest on them, and are"
            " withheld",
            RuntimeWarning,
            stacklevel=stacklevel + 1,
        )
    return filtered


def filtered_rows(batch: Batch) -> np.ndarray:
    """Which samples have lost their rarest states, with a warning if any have."""
    return _withheld(batch, evaluate(batch, _MASS)[1], 4)


def unseen_mass(counts: Counts) -> AnyArray:
    """The Good-Turing estimate of the probability of all unseen states together: singletons over sample size.

    It is NaN, with a warning, if singletons are far too few for a random sample. In a tally with a `block_length` or
    `trials`, an observation is a singleton if its state does not occur outside its own block or trial.
    """
    batch = as_batch(counts, "unseen_mass")
    return batch.named(checked_mass(batch))


def checked_mass(batch: Batch) -> np.ndarray:
    """`unseen_mass` of checked input."""
    mass, filtered = evaluate(batch, _MASS)
    return mass_of(batch, mass, _withheld(batch, filtered, 3))


def mass_of(batch: Batch, mass: np.ndarray, filtered: np.ndarray) -> np.ndarray:
    """The unseen mass to report, from its value for independent observations."""
    return np.where(filtered, np.nan, isolated_share(batch.series) if batch.series else mass)


def population_of(
    batch: Batch, level: float, n_states: int | None = None, base: Base = None
) -> tuple[EntropyInterval, AnyArray]:
    """`entropy_interval` and `unseen_mass` of checked input, without the warning that no state repeats."""
    settings = settings_for({}, 1.0, n_states, int(batch.spectrum.n_states.max()))._replace(
        confidence=check_level(level)
    )
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    interval, mass, filtered = evaluate(batch, _POPULATION, settings)
    filtered = _withheld(batch, filtered, 3)
    estimate, low, high = series_interval(batch, interval, settings) if batch.series else interval
    most = np.log(settings.n_states)
    excess = np.fmax(estimate - most, 0)  # moving the low end down with the estimate keeps its sampling error
    ends = np.where(filtered, np.nan, [np.maximum(low - excess, 0), np.fmin(high, most)])
    estimate, low, high = (batch.unflatten(end / unit) for end in (estimate - excess, *ends))
    result = EntropyInterval(estimate, low, high, settings.confidence, batch.names, batch.unflatten(filtered))
    return result, batch.unflatten(mass_of(batch, mass, filtered))


def entropy_interval(
    counts: Counts, level: float = 0.95, seed: Seed = 0, *, n_states: int | None = None, base: Base = None
) -> EntropyInterval:
    """An interval for the population's entropy that allows for the states that the sample missed.

    Observations count as independent, unless they are a tally with a `block_length` or `trials`. If no state repeats,
    the interval is open above. If singletons are far too few for a random sample, its ends are NaN. Both warn.

    Args:
        counts: One sample or a batch.
        level: How often the interval should hold the truth.
        seed: It has no effect, as the interval is computed without random draws.
        n_states: The number of possible states, if known. Nothing in the result then exceeds its logarithm.
        base: The unit, as in `resolution`.
    """
    batch, _ = as_batch(counts, "entropy_interval"), key_of(seed)
    result = population_of(batch, level, n_states, base)[0]
    warn_if_unbounded(batch)
    return result
