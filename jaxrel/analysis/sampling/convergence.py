"""A benchmark of entropy estimators on known populations."""

import itertools
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.special import entr

from jaxrel.analysis.engine.large_ensembles import RunOptions
from jaxrel.analysis.engine.statistics import ESTIMATORS, INTERVAL, Statistics, recipes_of
from jaxrel.analysis.engine.user_functions import name_of
from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD
from jaxrel.analysis.inputs.options import Seed, check_level, check_sample_size, check_values, real_number
from jaxrel.analysis.sampling.simulate import one_population, simulate_recipes
from jaxrel.analysis.sampling.sources import Population, gives_truth
from jaxrel.records.studies import Convergence, Performance
from jaxrel.runtime.progress import progress_bar

DEFAULT_SIZES = 100, 1000, 10_000
DEFAULT_ESTIMATORS = "plugin", "miller_madow", "grassberger", "chao_shen", DEFAULT_METHOD, "optimal_partition"


def _mean_and_error(values: np.ndarray) -> tuple[float, float]:
    n = len(values)
    return (float(values.mean()) if n else np.nan), (float(values.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan)


def _performance(setting: tuple[str, int, str], values: Any, truth: Any, level: float) -> Performance:
    """`values` are one estimator's estimates, or its estimates with the ends of their intervals."""
    has_own = isinstance(values, tuple)
    estimate = (values[0] if has_own else values).ravel()
    defined = np.isfinite(estimate)
    error = (estimate - truth)[defined]
    bias, bias_se = _mean_and_error(error)
    square, square_se = _mean_and_error(error**2)
    rmse = np.sqrt(square).item()
    reach = NormalDist().inv_cdf((1 + level) / 2) * bias_se * np.sqrt(len(error))
    low, high = (values[1].ravel(), values[2].ravel()) if has_own else (estimate - reach, estimate + reach)
    covered = (low - 1e-12 <= truth) & (truth <= high + 1e-12)  # an exact answer must not fail by rounding
    width = float(np.median(high[defined] - low[defined])) if defined.any() else np.nan
    return Performance(
        *setting,
        float(np.mean(truth)),
        bias,
        bias_se,
        rmse,
        square_se / (2 * rmse) if rmse else 0.0,
        *_mean_and_error(covered if has_own or len(error) != 1 else covered[:0]),
        width,
        "own" if has_own else "spread",
        int(np.sum(~defined)),
    )


def _named(populations: Any) -> dict[str, Population]:
    if not isinstance(populations, Mapping):
        several = isinstance(populations, list | tuple) and all(callable(p) or np.ndim(p) for p in populations)
        listed = populations if several else [populations]
        names = [name_of(p) if callable(p) else "population" for p in listed]
        populations = {x if names.count(x) == 1 else f"{x} {i + 1}": listed[i] for i, x in enumerate(names)}
    if not populations:
        raise ValueError("no population was given")
    return {name: one_population(population) for name, population in populations.items()}


def convergence(
    populations: Mapping[str, Population] | Population,
    sample_sizes: Iterable[int] = DEFAULT_SIZES,
    estimators: Statistics = DEFAULT_ESTIMATORS,
    n_samples: int = 1000,
    seed: Seed = 0,
    *,
    level: float = 0.95,
    truth: Mapping[str, float] | float | None = None,
    prior: float = 1.0,
    n_states: int | None = None,
    progress: bool | None = None,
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
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    named, level = _named(populations), check_level(level)
    sizes = [
        check_sample_size(size) for size in (sample_sizes if isinstance(sample_sizes, Iterable) else [sample_sizes])
    ]
    if not sizes:
        raise ValueError("no sample size was given")
    recipes = recipes_of(estimators, ESTIMATORS | {DEFAULT_METHOD: INTERVAL}, intervals=True)
    n, truths = check_values("n_samples", n_samples, 3 * len(recipes)), {}
    for name, population in named.items():
        given = truth.get(name) if isinstance(truth, Mapping) else truth
        truths[name] = None if given is None else real_number("truth", given)
        if given is None and not callable(population):
            truths[name] = entr(population).sum()
        if truths[name] is None and not gives_truth(population, sizes[0]):
            raise ValueError(f"the entropy of {name!r} is unknown; pass truth=, or have it return (sample, entropy)")
    rows = []
    with progress_bar(len(named) * len(sizes), "settings", progress) as advance:
        for row, (name, size) in enumerate(itertools.product(named, sizes)):
            columns, own = simulate_recipes(
                named[name],
                size,
                recipes,
                n,
                seed,
                prior=prior,
                n_states=n_states,
                level=level,
                row=row,
                running=RunOptions(progress=progress),
            )
            for estimator, values in zip(recipes, columns, strict=True):
                rows.append(
                    _performance(
                        (name, size, estimator), values, own[0] if truths[name] is None else truths[name], level
                    )
                )
            advance(1)
    return Convergence(rows, n, level)
