"""A benchmark of entropy estimators on known populations."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import entr

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions, run_parts
from jaxrel.analysis.engine.statistics import ESTIMATORS, INTERVAL, Statistics, recipes_of
from jaxrel.analysis.engine.user_functions import name_of
from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD
from jaxrel.analysis.inputs.options import (
    Seed,
    check_level,
    check_sample_size,
    check_values,
    nats_per_unit,
    real_number,
)
from jaxrel.analysis.sampling.simulate import check_states_sufficed, fresh_samples
from jaxrel.analysis.sampling.sources import Checked, Population, gives_truth, one_population
from jaxrel.records.studies import Convergence, Performance
from jaxrel.records.types import Base

DEFAULT_SIZES = 100, 1000, 10_000
DEFAULT_ESTIMATORS = "plugin", "miller_madow", "grassberger", "chao_shen", DEFAULT_METHOD, "optimal_partition"
_ROUNDING = 1e-12  # an interval that is exactly right must not miss by it


class _Setting(NamedTuple):
    population: str
    sample_size: int


def _mean_and_error(values: np.ndarray) -> tuple[float, float]:
    n = len(values)
    return (float(values.mean()) if n else np.nan), (float(values.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan)


def _performance(
    setting: _Setting, estimator: str, values: np.ndarray | tuple[np.ndarray, ...], truth: np.ndarray, level: float
) -> Performance:
    """`values` are one estimator's estimates, or its estimates with the ends of their intervals."""
    has_own = isinstance(values, tuple)
    estimate = values[0] if isinstance(values, tuple) else values
    defined = np.isfinite(estimate)
    error = (estimate - truth)[defined]
    bias, bias_se = _mean_and_error(error)
    square, square_se = _mean_and_error(error**2)
    rmse = np.sqrt(square).item()
    reach = NormalDist().inv_cdf((1 + level) / 2) * bias_se * np.sqrt(len(error))
    low, high = values[1:] if has_own else (estimate - reach, estimate + reach)
    covered = (low - _ROUNDING <= truth) & (truth <= high + _ROUNDING)
    has_interval = has_own or len(error) != 1  # one sample shows no spread
    coverage, coverage_se = _mean_and_error(covered) if has_interval else (np.nan, np.nan)
    return Performance(
        *setting,
        estimator=estimator,
        truth=float(np.mean(truth)),
        bias=bias,
        bias_se=bias_se,
        rmse=rmse,
        rmse_se=square_se / (2 * rmse) if rmse else 0.0,
        coverage=coverage,
        coverage_se=coverage_se,
        width=float(np.median(high[defined] - low[defined])) if defined.any() else np.nan,
        interval="own" if has_own else "spread",
        n_undefined=int(np.sum(~defined)),
    )


def _named(populations: Mapping[str, Population] | Sequence[Population] | Population) -> dict[str, Checked]:
    if isinstance(populations, Mapping):
        named = {name: one_population(population) for name, population in populations.items()}
    elif isinstance(populations, list | tuple) and all(callable(p) or np.ndim(p) for p in populations):
        names = [name_of(p) if callable(p) else "population" for p in populations]
        names = [name if names.count(name) == 1 else f"{name} {i}" for i, name in enumerate(names, 1)]
        named = dict(zip(names, map(one_population, populations), strict=True))
    else:
        return _named([populations] if callable(populations) else {"population": np.asanyarray(populations)})
    if not named:
        raise ValueError("no population was given")
    return named


def _truth(name: str, population: Checked, given: Mapping[str, float] | float | None, size: int) -> float | None:
    """The entropy to judge against; None if it comes with each sample."""
    given = given.get(name) if isinstance(given, Mapping) else given
    if given is not None:
        return real_number("truth", given)
    if not callable(population):
        return entr(population).sum()
    if not gives_truth(population, size):
        raise ValueError(f"the entropy of {name!r} is unknown; pass truth=, or have it return (sample, entropy)")
    return None


def convergence(
    populations: Mapping[str, Population] | Sequence[Population] | Population,
    sample_sizes: Iterable[int] = DEFAULT_SIZES,
    estimators: Statistics = DEFAULT_ESTIMATORS,
    n_samples: int = 1000,
    seed: Seed = 0,
    *,
    level: float = 0.95,
    truth: Mapping[str, float] | float | None = None,
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Convergence:
    """Bias, RMSE and coverage for each population, sample size and estimator. All estimators see the same samples.

    Coverage is that of the estimator's own interval if it has one, as "chao_wang_jost" has in `entropy_interval`.
    Otherwise it is that of the estimate plus or minus z times its true standard deviation: the best that any
    standard error could do.

    Args:
        populations: One population as in `simulate`, or a list or a dict by name. A sampler may return
            `(sample, entropy)`, so that each sample has a population of its own.
        sample_sizes: The values of M.
        estimators: Methods of `entropy`, or your own JAX functions from a padded `Spectrum` to an estimate in nats or
            to `(estimate, low, high)`; as a list or a dict by name.
        n_samples: Samples for each population and size.
        seed: An int or a JAX key.
        level: The nominal level of the intervals.
        truth: The entropy, in nats, to judge against: one number, or a dict by name. It is needed for
            samplers that do not return it.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        n_states: For "dirichlet" and "nsb"; by default the length of each population's probabilities.
        base: The unit of the result, as in `resolution`. Your estimators and `truth` stay in nats.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, as in `bootstrap`.
    """
    named = _named(populations)
    level = check_level(level)
    sizes = list(map(check_sample_size, sample_sizes if isinstance(sample_sizes, Iterable) else [sample_sizes]))
    if not sizes:
        raise ValueError("no sample size was given")
    settings = list(itertools.starmap(_Setting, itertools.product(named, sizes)))
    nats = nats_per_unit(base, np.array([setting.sample_size for setting in settings]))
    recipes = recipes_of(estimators, ESTIMATORS | {DEFAULT_METHOD: INTERVAL}, intervals=True)
    n = check_values("n_samples", n_samples, (len(recipes) + 3) * len(settings))
    truths = {name: _truth(name, population, truth, sizes[0]) for name, population in named.items()}

    def part(row: int) -> Ensemble:
        name, size = settings[row]
        return fresh_samples(
            named[name], size, recipes, n, seed, prior=prior, n_states=n_states, level=level, first_row=row
        )

    parts = run_parts(part, len(settings), n, RunOptions(progress, checkpoint))
    rows = []
    for setting, unit, (columns, own_truth) in zip(settings, nats, parts, strict=True):
        known = truths[setting.population]
        entropy = np.asarray(own_truth if known is None else known).ravel() / unit
        for (estimator, recipe), values in zip(recipes.items(), columns, strict=True):
            check_states_sufficed(recipe, np.isnan(values), n_states)
            values = jax.tree.map(lambda x, unit=unit: x.ravel() / unit, values)
            rows.append(_performance(setting, estimator, values, entropy, level))
    return Convergence(rows, n, level, base)
