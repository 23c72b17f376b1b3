"""The permutation test of a design's contrasts, and the intervals that invert it."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.comparing.arrangements import all_orders
from jaxrel.analysis.comparing.design import Design, Fit, fit_of
from jaxrel.kernels.comparing.groups import Contrasts, LinearModel, distance_contrasts, linear_contrasts, ratio_at_score
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.permutations import shuffle
from jaxrel.records.p_values import monte_carlo_p_value
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import map_replicates

_SHUFFLES_ROW = 2**32 - 1  # keys of a row that no sample has
_LEVEL_ROUNDING = 1e-13  # 1 - 0.9 is just below 0.1
_FEW_DEGREES = 3  # of freedom; a group of two has fewer, and one of three has more
_FEW_ARRANGEMENTS = 128  # those of seven pairs; with fewer, permutations lose a quarter or more of the t-test's power
_LEAST_SPARE = 0.05  # degrees of freedom; points that span all of theirs would imply endless dimensions
_NO_SPREAD = 1e4  # a t this large comes from equal differences, which whole numbers often have by chance


class Plan(NamedTuple):
    """How to test."""

    level: float
    n_permutations: int
    key: jax.Array
    progress: bool | None


class Outcome(NamedTuple):
    """An entry for each contrast: each pair of groups in the order of `itertools.combinations`, or else the slope."""

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray
    clearest: int
    n_permutations: int
    exact: bool


def student_quantile(level: np.ndarray | float, degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """The standard errors on each side of an interval of this `level`, if the error is itself estimated."""
    from scipy.special import stdtrit

    return -stdtrit(degrees_of_freedom, (1 - level) / 2)


class _Problem(NamedTuple):
    """What the kernels take, padded."""

    response: np.ndarray
    """A value for each unit, or their inner products."""
    model: LinearModel
    related: np.ndarray | None


def _problem(response: np.ndarray, model: LinearModel) -> _Problem:
    n_units = len(response)
    n_slots = fine_bucket(n_units + 1, coarse_below=128)  # one spare row, for the padding of `related`
    basis, weights, error_weights = (pad_to(field, n_slots, axis=0) for field in model[:3])
    cluster = None if model.cluster is None else pad_to(model.cluster, n_slots, dtype=np.int32)
    padded = LinearModel(basis, weights, error_weights, model.freedom, cluster)
    related = None
    if response.ndim == 2:
        pairs = np.diag_indices(n_units)
        if model.cluster is not None:
            pairs = np.nonzero(np.triu(model.cluster[:, None] == model.cluster))
        related = np.full((2, max(n_slots, bucket(len(pairs[0]), per_octave=4))), n_units, np.int32)
        related[:, : len(pairs[0])] = pairs
    return _Problem(np.pad(response, (0, n_slots - n_units)), padded, related)


def _contrasts(order: jax.Array, problem: _Problem) -> Contrasts:
    if problem.related is None:
        return linear_contrasts(jnp.asarray(problem.response)[order], problem.model)
    return distance_contrasts(jnp.asarray(problem.response), order, problem.model, jnp.asarray(problem.related))


def _largest(orders: jax.Array, problem: _Problem) -> jax.Array:
    return jax.vmap(lambda order: _contrasts(order, problem).score.max())(orders)


def _shuffled(numbers: jax.Array, key: jax.Array, start: jax.Array, n_units: jax.Array, in_turn: bool) -> jax.Array:
    places = jnp.arange(len(start), dtype=jnp.int32)
    draw = partial(shuffle, values=places, length=n_units, in_turn=in_turn, start=start)
    return map_replicates(draw, key, _SHUFFLES_ROW, numbers, vectorise=not in_turn)


_contrasts_program = program(_contrasts)
_largest_program = program(_largest)
_shuffled_program = program(_shuffled, "in_turn")
_ratio_program = program(ratio_at_score)


class _Permuted(NamedTuple):
    """The observed contrasts, each held against the largest score of all contrasts in every arrangement."""

    estimate: np.ndarray
    error: np.ndarray
    score: np.ndarray
    p_value: np.ndarray
    critical: np.ndarray
    """The number of errors past which a contrast is significant."""
    n_permutations: int
    exact: bool


def _permuted(response: np.ndarray, fit: Fit, plan: Plan) -> _Permuted:
    problem = _problem(response, fit.model)
    n_slots, n_contrasts = problem.model.weights.shape
    if problem.related is None:
        item_bytes = 32 * (n_slots + n_contrasts * (1 if fit.model.cluster is None else n_slots))
    else:
        item_bytes = 16 * (problem.model.basis.size + problem.related.shape[1])
    largest = partial(map_rows, item_bytes=item_bytes, label="permutations", progress=plan.progress)
    orders = all_orders(fit.design, n_slots, plan.n_permutations + 1)
    if orders is not None:
        null = largest(lambda chunk: _largest_program(chunk, problem), orders[1:])
    else:
        sizes = fit.design.stratum_sizes
        start = pad_to(np.repeat(np.cumsum(sizes) - sizes, sizes), n_slots, dtype=np.int32)
        in_turn = width(plan.n_permutations, item_bytes) == 1

        def shuffled(numbers: np.ndarray) -> jax.Array:
            return _largest_program(_shuffled_program(numbers, plan.key, start, len(response), in_turn), problem)

        null = largest(shuffled, np.arange(plan.n_permutations))
    with scope():
        estimate, variance, score = map(np.asarray, _contrasts_program(np.arange(n_slots, dtype=np.int32), problem))
        # The observed arrangement is one of them too, so p is small enough only if a score tops all but a few others.
        n_allowed = int((1 - plan.level + _LEVEL_ROUNDING) * (len(null) + 1))
        threshold = np.sort(null)[-n_allowed] if n_allowed else max(null.max(), score.max())
        critical = np.asarray(_ratio_program(np.float64(threshold), fit.model.freedom))
    p_value = np.array([monte_carlo_p_value(one, null) for one in score])
    exact = orders is not None
    return _Permuted(estimate, np.sqrt(variance), score, p_value, critical, len(null) + exact, exact)


def _margin(found: _Permuted, level: float) -> np.ndarray:
    """Half of an interval. Where a score is tied with the threshold, rounding must not leave 0 out."""
    margin = found.critical * found.error
    return np.where(found.p_value > 1 - level + _LEVEL_ROUNDING, np.fmax(margin, np.abs(found.estimate)), margin)


def _clearest(found: _Permuted) -> int:
    return int(np.lexsort([-found.score, found.p_value])[0])


def _welch_freedom(squares: np.ndarray, fit: Fit, variance: np.ndarray) -> np.ndarray:
    """The degrees of freedom, lowered to Welch's where the lone units of one group carry most of the variance.

    `squares` are the units' squared residuals.
    """
    design, model = fit.design, fit.model
    if not design.n_groups:
        return model.freedom
    members = design.is_lone & (design.variable == np.arange(design.n_groups)[:, None])
    shares = members @ (squares[:, None] * model.error_weights**2) / np.where(variance > 0, variance, 1)
    spread = np.sum(shares**2 / np.maximum(members.sum(axis=1) - 1, 1)[:, None], axis=0)
    return 1 / np.maximum(spread, 1 / model.freedom)


def _dimensions(residual_gram: np.ndarray, fit: Fit, freedom: np.ndarray) -> np.ndarray:
    """In how many directions each contrast of independent points varies, by Huynh and Feldt's estimate."""
    weights = fit.model.error_weights**2
    squared_variance = (residual_gram.diagonal() @ weights) ** 2
    seen = squared_variance / np.maximum(np.sum(weights * (residual_gram**2 @ weights), axis=0), np.finfo(float).tiny)
    return np.maximum(((freedom + 1) * seen - 2) / np.maximum(freedom - seen, _LEAST_SPARE), 1)


def _shares(freedom: np.ndarray) -> np.ndarray:
    """Each contrast's share of the error rate, in Sidak's allowance. One that can show little takes little."""
    weights = 1 / (1 + (_FEW_DEGREES / freedom) ** 4)
    return weights / weights.sum()


def _also_by_f(
    found: _Permuted, dimensions: np.ndarray | int, freedom: np.ndarray, fit: Fit, level: float
) -> _Permuted:
    """Make each contrast pass an F-test too, which needs no equal variances. In one dimension it is Student's."""
    from scipy.special import fdtrc, fdtri

    ratio = found.estimate / np.where(found.error > 0, found.error, 1)
    share = _shares(dimensions * fit.model.freedom)
    p_value = 1 - (1 - fdtrc(dimensions, dimensions * freedom, ratio**2)) ** (1 / share)
    critical = np.sqrt(fdtri(dimensions, dimensions * freedom, level**share))
    return found._replace(p_value=np.maximum(found.p_value, p_value), critical=np.maximum(found.critical, critical))


def _prepared(values: np.ndarray, design: Design) -> tuple[np.ndarray, Fit]:
    """What is left of the samples' `values` for the tested variable to explain, unit by unit."""
    centred = design.centred(design.averaged(values[:, None]))
    fit = fit_of(design, design.scale(centred[:, 0] ** 2))
    response = fit.adjusted(centred)[:, 0]
    is_rounding = np.abs(response).max() <= 1e-12 * np.abs(values).max()
    return np.zeros_like(response) if is_rounding else response, fit


def noise_share(subsampled: np.ndarray, design: Design) -> float:
    """What single subsamples in place of their means would add to a contrast's variance, as a share of it. The most."""
    response, fit = _prepared(subsampled.mean(axis=1), design)
    problem = _problem(response, fit.model)
    with scope():
        variance = np.asarray(_contrasts_program(np.arange(len(problem.response), dtype=np.int32), problem).variance)
    noise = design.averaged(subsampled.var(axis=1)[:, None])[:, 0] / design.unit_sizes * fit.scale**2
    return float(np.max(noise @ fit.model.weights**2 / variance)) if response.any() else 0


def compare_values(values: np.ndarray, design: Design, plan: Plan) -> Outcome:
    """Test a value of each sample. A contrast must pass both the permutation test and Student's.

    The first needs no normal law, and the second no equal variances. The interval takes the larger critical value.
    Six pairs or fewer take Student's test alone, unless their differences are all equal.
    """
    response, fit = _prepared(values, design)
    found = _permuted(response, fit, plan)
    are_few_pairs = not design.is_lone.all() and found.exact and found.n_permutations < _FEW_ARRANGEMENTS
    if are_few_pairs and np.all(np.abs(found.estimate) <= _NO_SPREAD * found.error):
        zeros = np.zeros(len(found.estimate))
        found = found._replace(p_value=zeros, critical=zeros, n_permutations=0, exact=False)
    residuals = response - fit.model.basis @ (response @ fit.model.basis)
    found = _also_by_f(found, 1, _welch_freedom(residuals**2, fit, found.error**2), fit, plan.level)
    margin = _margin(found, plan.level)
    low, high = found.estimate - margin, found.estimate + margin
    return Outcome(found.estimate, low, high, found.p_value, _clearest(found), found.n_permutations, found.exact)


def compare_divergences(divergences: np.ndarray, design: Design, plan: Plan) -> Outcome:
    """Test the samples as points whose squared distances are these `divergences`.

    A difference is the squared length of a contrast, less what the scatter of the samples adds to it. A contrast of
    independent units must pass an F-test too, as permutations are not exact if the groups scatter unequally.
    """
    gram = -divergences / 2
    for _ in range(2):
        gram = design.centred(design.averaged(gram)).T
    fit = fit_of(design, design.scale(gram.diagonal()))
    gram = fit.adjusted(fit.adjusted(gram).T)
    is_rounding = gram.trace() <= 1e-12 * len(gram)
    found = _permuted(np.zeros_like(gram) if is_rounding else gram, fit, plan)
    if design.is_lone.all():
        for _ in range(2):
            gram = (gram - fit.model.basis @ (fit.model.basis.T @ gram)).T
        freedom = _welch_freedom(gram.diagonal(), fit, found.error**2)
        found = _also_by_f(found, _dimensions(gram, fit, freedom), freedom, fit, plan.level)
    margin = _margin(found, plan.level)
    low = np.maximum(found.estimate - margin, 0) ** 2
    difference = np.maximum(found.estimate**2 - found.error**2, low)
    high = (found.estimate + margin) ** 2
    return Outcome(difference, low, high, found.p_value, _clearest(found), found.n_permutations, found.exact)
