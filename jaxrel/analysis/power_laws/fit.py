"""The fit of a power law, with its test."""

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.sources import Source
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_values, key_of, whole_number
from jaxrel.records.power_laws import PowerLaw
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import width
from jaxrel.runtime.device import program, scope

MAX_DISTINCT_VALUES = 2**15  # time grows as their square
_MOST_MINIMA = 128  # tried side by side, each with a float for every value


def _fit(context: SpectrumContext) -> kernels.PowerLawResult:
    n_values = len(context.spectrum.frequency)
    at_once = width(min(n_values, _MOST_MINIMA), 8 * n_values, on_a_cpu=0)
    return kernels.fit_power_law(context.spectrum, context.settings.minimum, at_once)


_FIT = Recipe(_fit, floats_per_class=2 * _MOST_MINIMA)
_DISTANCE = Recipe(lambda x: _fit(x).distance, floats_per_class=2 * _MOST_MINIMA)
_tail = program(kernels.power_law_tail)


def _synthetic(key: jax.Array, sampler: kernels.PowerLawSampler) -> tuple[Spectrum, None]:
    return kernels.draw_power_law(key, sampler), None


def _check_fittable(batch: Batch, minimum: int | None) -> None:
    """Refuse too many distinct values, and a sample that has no tail."""
    value = batch.spectrum.frequency
    if value.shape[1] > MAX_DISTINCT_VALUES:
        raise ValueError(f"there are {value.shape[1]:,} distinct values; the limit is {MAX_DISTINCT_VALUES:,}")
    if (is_flat := value.max(axis=1) <= (minimum or value[:, 0])).any():
        problem = f"no value above the minimum of {minimum:,}" if minimum else "only one distinct value"
        raise ValueError(f"{batch.called(is_flat)} {problem}, so there is no exponent to fit")


def fit_power_law(
    values: Counts,
    minimum: int | None = None,
    n_resamples: int = 1000,
    seed: Seed = 0,
    *,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> PowerLaw:
    """Fit a discrete power law by maximum likelihood, and test it (Clauset, Shalizi & Newman 2009).

    Args:
        values: Whole numbers, such as sizes or the counts of states, in any form of counts. Zeros are ignored.
        minimum: Where the law starts. By default every value is tried, and the best fit by Kolmogorov-Smirnov wins.
        n_resamples: Synthetic data sets for `p_value`, each fitted as the data were; 0 for none.
        seed: An int or a JAX key.
        checkpoint: A file in which to save the finished data sets, and from which to resume or go on to more of them.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        The `exponent` with its `standard_error`, the `minimum`, and the test's `distance` and `p_value`.

    >>> round(float(fit_power_law([1] * 8 + [2, 2, 3, 7], minimum=1, n_resamples=0).exponent), 3)
    2.305
    """
    batch = as_batch(values, "fit_power_law", limit_sum=False)
    key = key_of(seed)
    minimum = None if minimum is None else whole_number("minimum", minimum, 1)
    if n := whole_number("n_resamples", n_resamples, 0):
        check_values("n_resamples", n, batch.n_rows)
    _check_fittable(batch, minimum)
    settings = Settings(minimum=float(minimum or 0))
    fit = evaluate(batch, _FIT, settings, progress)

    def source_of(row: int) -> Source:
        sampler = kernels.power_law_sampler(batch.sample(row), fit.exponent[row], fit.minimum[row])
        return Source(_synthetic, sampler, sampler.n_classes, 16 * (sampler.n_near + sampler.room))

    distances = np.zeros((batch.n_rows, 0))
    if n:
        draws = SourceDraws(source_of, batch.n_rows, n, key, draw_bytes=2**24, identity=batch.spectrum)
        ensemble = Ensemble(draws, {"distance": _DISTANCE}, settings, RunOptions(progress, checkpoint))
        distances = ensemble.run()["distance"]
    fit = fit._replace(minimum=fit.minimum.astype(np.int64), n_tail=fit.n_tail.astype(np.int64))
    fields = {name: batch.unflatten(field) for name, field in fit._asdict().items()}
    spectrum = Spectrum(*map(batch.unflatten, batch.spectrum))
    return PowerLaw(**fields, synthetic_distances=batch.unflatten(distances), values=spectrum, names=batch.names)


def fitted_survival(exponent: float, minimum: float, values: np.ndarray) -> np.ndarray:
    """The probability, under a fit, of each value or any above it."""
    with scope():
        return np.sum(_tail(float(exponent), float(minimum), values), axis=0)
