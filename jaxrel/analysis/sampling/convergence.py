"""A benchmark of estimators of entropy, information and divergence on known populations."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias, cast

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions, run_parts
from jaxrel.analysis.engine.statistics import ESTIMATORS, INTERVAL, Statistics, by_name, recipes_of
from jaxrel.analysis.engine.user_functions import name_of
from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD
from jaxrel.analysis.information.benchmark import MAX_PAIRS, QUANTITIES, PairEstimator, Quantity, Study
from jaxrel.analysis.inputs.options import (
    Seed,
    check_level,
    check_prior,
    check_sample_size,
    check_values,
    key_of,
    nats_per_unit,
    one_of,
    real_number,
    whole_number,
)
from jaxrel.analysis.sampling.simulate import check_states_sufficed, fresh_samples
from jaxrel.analysis.sampling.sources import Checked, Population, gives_truth, one_population
from jaxrel.records.studies import Convergence, Performance
from jaxrel.records.types import Base
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.resumable import Job

Populations: TypeAlias = Mapping[str, Population] | Sequence[Population] | Population
Estimators: TypeAlias = Statistics | PairEstimator | Sequence[str | PairEstimator] | Mapping[str, str | PairEstimator]

DEFAULT_SIZES = 100, 1000, 10_000
DEFAULT_ESTIMATORS = "plugin", "miller_madow", "grassberger", "chao_shen", DEFAULT_METHOD, "optimal_partition"
_ROUNDING = 1e-12  # an interval that is exactly right must not miss by it


class _Setting(NamedTuple):
    population: str
    sample_size: int


class _Request(NamedTuple):
    """The arguments of `convergence` that every quantity takes."""

    populations: Populations
    sizes: list[int]
    estimators: Estimators | None
    n: int
    seed: Seed
    level: float
    truth: Mapping[str, float] | float | None
    options: RunOptions


class _Outcome(NamedTuple):
    """One estimator's values in one setting, in nats."""

    setting: _Setting
    estimator: str
    values: np.ndarray | tuple[np.ndarray, ...]
    truth: np.ndarray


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


def _named(populations: Populations) -> dict[str, Checked]:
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


def _given_truth(name: str, given: Mapping[str, float] | float | None) -> float | None:
    given = given.get(name) if isinstance(given, Mapping) else given
    return None if given is None else real_number("truth", given)


def _truth(name: str, population: Checked, given: Mapping[str, float] | float | None, size: int) -> float | None:
    """The entropy to judge against; None if it comes with each sample."""
    if (known := _given_truth(name, given)) is not None:
        return known
    if not callable(population):
        return entr(population).sum()
    if not gives_truth(population, size):
        raise ValueError(f"the entropy of {name!r} is unknown; pass truth=, or have it return (sample, entropy)")
    return None


def _of_entropy(request: _Request, prior: float, n_states: int | None) -> Iterator[_Outcome]:
    named = _named(request.populations)
    estimators = DEFAULT_ESTIMATORS if request.estimators is None else request.estimators
    recipes = recipes_of(cast(Statistics, estimators), ESTIMATORS | {DEFAULT_METHOD: INTERVAL}, intervals=True)
    settings = list(itertools.starmap(_Setting, itertools.product(named, request.sizes)))
    n = check_values("n_samples", request.n, (len(recipes) + 3) * len(settings))
    truths = {name: _truth(name, population, request.truth, request.sizes[0]) for name, population in named.items()}

    def part(row: int) -> Ensemble:
        name, size = settings[row]
        return fresh_samples(
            named[name],
            size,
            recipes,
            n,
            request.seed,
            prior=prior,
            n_states=n_states,
            level=request.level,
            first_row=row,
        )

    for setting, (columns, own_truth) in zip(settings, run_parts(part, len(settings), n, request.options), strict=True):
        known = truths[setting.population]
        for (estimator, recipe), values in zip(recipes.items(), columns, strict=True):
            check_states_sufficed(recipe, np.isnan(values), n_states)
            yield _Outcome(setting, estimator, values, np.asarray(own_truth if known is None else known))


def _of_pairs(request: _Request, quantity: Quantity, prior: float, size_ratio: float) -> Iterator[_Outcome]:
    given = request.populations if isinstance(request.populations, Mapping) else {"population": request.populations}
    tables = {name: quantity.checked(cast(ArrayLike, population)) for name, population in given.items()}
    if not tables:
        raise ValueError("no population was given")
    named = by_name(quantity.defaults if request.estimators is None else request.estimators)
    estimators = [quantity.estimator(cast(PairEstimator, estimator)) for estimator in named.values()]
    settings = list(itertools.starmap(_Setting, itertools.product(tables, request.sizes)))
    n = check_values("n_samples", request.n, 3 * len(named) * len(settings))
    check_sample_size(max(request.sizes), MAX_PAIRS)
    parts = [
        Study(quantity, tables[name], size, size_ratio, request.level, prior, key_of(request.seed), row)
        for row, (name, size) in enumerate(settings)
    ]

    def compute(first: int, stop: int, progress: bool | None) -> list[list[np.ndarray]]:
        values = []
        with progress_bar(len(parts), "settings", progress) as advance:
            for part in parts:
                values.append(part.compute(estimators, first, stop))
                advance(1)
        return values

    @cache
    def identity() -> object:
        """A plain Python function has no program to compare, so what it gives for the first samples stands for it."""
        first_values = [[np.round(values, 9) for values in part.compute(estimators, 0, 1)] for part in parts]
        return list(tables.values()), request.sizes, size_ratio, key_of(request.seed), list(named), first_values

    job = Job(n, lambda _: identity(), "samples", request.options.progress, request.options.checkpoint)
    for setting, part, columns in zip(settings, parts, job.run(compute), strict=True):
        known = _given_truth(setting.population, request.truth)
        truth = np.asarray(part.truth if known is None else known)
        for estimator, values in zip(named, columns, strict=True):
            yield _Outcome(setting, estimator, tuple(values.T) if values.ndim > 1 else values, truth)


def convergence(
    populations: Populations,
    sample_sizes: Iterable[int] = DEFAULT_SIZES,
    estimators: Estimators | None = None,
    n_samples: int | None = None,
    seed: Seed = 0,
    *,
    quantity: Literal["entropy", "information", "divergence"] = "entropy",
    level: float = 0.95,
    truth: Mapping[str, float] | float | None = None,
    prior: float = 1.0,
    n_states: int | None = None,
    size_ratio: float = 1.0,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Convergence:
    """Bias, RMSE and coverage for each population, sample size and estimator. All estimators see the same samples.

    Coverage is that of the estimator's own interval if it has one, as "chao_wang_jost" has in `entropy_interval`.
    Otherwise it is that of the estimate plus or minus z times its true standard deviation: the best that any
    standard error could do.

    Args:
        populations: One population, or a dict of them by name. For entropy it is as in `simulate`, and a list will do;
            a sampler may return `(sample, entropy)`, so that each sample has a population of its own. For information
            it is a table of joint probabilities, and for divergence a pair of vectors of probabilities.
        sample_sizes: The values of M.
        estimators: Names or your own functions, as a list or a dict by name; by default a few usual ones. A function
            returns an estimate in nats, or `(estimate, low, high)`. For entropy, the names are the methods of `entropy`
            and a function is a JAX function of a padded `Spectrum`. For information, they are the methods of
            `mutual_information`, and any function of the arrays x and y. For divergence, they are "shared_states" and
            "plugin", and any function of two vectors of counts.
        n_samples: Samples for each population and size; by default 1,000 for entropy, and otherwise 100.
        seed: An int or a JAX key.
        quantity: What the estimators estimate: "entropy", mutual "information", or Jensen-Shannon "divergence".
        level: The nominal level of the intervals.
        truth: The value, in nats, to judge against: one number, or a dict by name. It is needed for
            samplers that do not return it.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        n_states: For the entropy by "dirichlet" and "nsb"; by default the length of each population's probabilities.
        size_ratio: For divergence, the size of the second sample over M.
        base: The unit of the result, as in `resolution`. Your estimators and `truth` stay in nats.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, as in `bootstrap`.
    """
    is_entropy = one_of("quantity", quantity, ("entropy", *QUANTITIES)) == "entropy"
    level = check_level(level)
    sizes = list(map(check_sample_size, sample_sizes if isinstance(sample_sizes, Iterable) else [sample_sizes]))
    if not sizes:
        raise ValueError("no sample size was given")
    nats = dict(zip(sizes, nats_per_unit(base, np.array(sizes)), strict=True))
    if real_number("size_ratio", size_ratio) <= 0 or (size_ratio != 1 and quantity != "divergence"):
        raise ValueError(f"size_ratio must be above 0, and is only for divergence; it is {size_ratio!r}")
    n = whole_number("n_samples", (1000 if is_entropy else 100) if n_samples is None else n_samples, 1)
    request = _Request(populations, sizes, estimators, n, seed, level, truth, RunOptions(progress, checkpoint))
    if is_entropy:
        outcomes = _of_entropy(request, prior, n_states)
    else:
        outcomes = _of_pairs(request, QUANTITIES[quantity], check_prior(prior), size_ratio)
    rows = []
    for setting, estimator, *in_nats in outcomes:
        values, known = jax.tree.map(lambda x, unit=nats[setting.sample_size]: x.ravel() / unit, in_nats)
        rows.append(_performance(setting, estimator, values, known, level))
    return Convergence(rows, n, level, base, quantity)
