"""Fitting the pairwise maximum-entropy model."""

from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.minimize import Minimum, Objective, minimize
from jaxrel.analysis.inputs.options import Seed, key_of, one_of, real_number, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, as_spins, check_l2, check_layout
from jaxrel.analysis.networks.ising_moments import Observed, Solution, compare_moments, without_trend
from jaxrel.analysis.networks.moment_matching import match_moments
from jaxrel.analysis.networks.notes import announce, describe_gaps, unseen_pairs
from jaxrel.kernels.networks.equilibrium import (
    POTENTIAL_L2,
    IsingCoordinates,
    IsingModel,
    IsingMoments,
    ising_at,
    log_partition,
    log_pseudolikelihood,
    mean_log_weight,
)
from jaxrel.records.equilibrium import IsingFit
from jaxrel.runtime.data_passes import in_chunks, rows_per_chunk, split_rows, sum_over_chunks, to_device
from jaxrel.runtime.device import program, scope

FEW_UNITS = 20  # up to here, listing all states is the default
MAX_EXACT_UNITS = 24
_STRONGER_L2 = 8.0, 64.0  # tried if chains are trapped; the last moves a pair's count by about one observation
_GAIN_LEFT = 1e-7  # nats, at which L-BFGS stops
_SPIN_BYTES = 64  # of the work on one spin of a row

Array = TypeVar("Array", np.ndarray, jax.Array)


@program
def _sums(spins: jax.Array) -> IsingMoments:
    """`IsingMoments` summed over the rows, of which any of zeros are padding."""
    spins = spins.astype(float)
    activity = jnp.bincount((spins > 0).sum(axis=1), jnp.abs(spins[:, 0]), length=spins.shape[1] + 1)
    return IsingMoments(spins.T @ spins, spins.sum(axis=0), activity)


def _exact(point: jax.Array, coordinates: IsingCoordinates, observed: Observed) -> jax.Array:
    model = ising_at(point, coordinates)
    return observed.n * (mean_log_weight(model, observed.moments) - log_partition(*model))


def _pseudo(point: jax.Array, coordinates: IsingCoordinates, chunk: tuple[jax.Array, jax.Array]) -> jax.Array:
    couplings, fields, _ = ising_at(point, coordinates)
    return log_pseudolikelihood(couplings, fields, *chunk)


def _penalty_less(point: Array, stiffness: Array, value: Array, gradient: Array) -> tuple[Array, Array]:
    """The cost and its gradient from the log likelihood and its gradient, or the other way round."""
    return (stiffness * point**2).sum() / 2 - value, stiffness * point - gradient


def _exact_cost(coordinates: IsingCoordinates, observed: Observed, point: jax.Array) -> tuple[jax.Array, jax.Array]:
    return _penalty_less(point, coordinates.stiffness, *jax.value_and_grad(_exact)(point, coordinates, observed))


@program
def _exact_moments(model: IsingModel) -> tuple[jax.Array, IsingMoments]:
    """log Z, and the moments from its gradient."""
    potential = jnp.zeros(len(model.fields) + 1) if model.potential is None else model.potential
    log_z, (halves, means, activity) = jax.value_and_grad(log_partition, (0, 1, 2))(*model[:2], potential)
    return log_z, IsingMoments(halves + halves.T, means, activity)


_cost_program = program(_penalty_less)
_pseudo_program = program(lambda point, frame, chunk: jax.value_and_grad(_pseudo)(point, frame, chunk))
_model_program = program(ising_at)


def _coordinates(observed: Observed, l2: float, pair_uses: int, potential: bool = False) -> IsingCoordinates:
    """Coordinates in which the curvature would be 1 for independent units. A constant unit has no couplings."""
    (_, mean, activity), n = observed
    variance = 1 - mean**2
    uses = pair_uses * np.triu(np.outer(observed.varies, observed.varies), 1)
    precision = l2 * uses + np.diag(~observed.varies)  # or a constant unit's field would be infinite
    curvature = n * (uses * np.outer(variance, variance) + np.diag(variance)) + precision
    if potential:
        free = observed.walls == 0
        precision = np.append(precision, POTENTIAL_L2 * free)
        curvature = np.append(curvature, (n * activity + 1) * free)
    scale = np.divide(1, np.sqrt(curvature), out=np.zeros(curvature.shape), where=curvature > 0)
    return IsingCoordinates(scale.ravel(), mean, (precision * scale**2).ravel(), observed.walls if potential else None)


def _descend(
    objective: Objective, coordinates: IsingCoordinates, observed: Observed, max_iterations: int, progress: bool | None
) -> tuple[IsingModel, Minimum]:
    """L-BFGS from independent units."""
    n_units = len(coordinates.mean)
    diagonal = np.arange(n_units) * (n_units + 1)
    start = np.zeros(len(coordinates.scale))
    start[diagonal] = observed.free_fields / coordinates.scale[diagonal]
    minimum = minimize(
        objective,
        start=start,
        tolerance=_GAIN_LEFT,
        max_iterations=max_iterations,
        progress=progress,
        memory_size=50 if n_units <= 300 else 10,
    )
    return jax.tree.map(np.array, _model_program(minimum.point, coordinates)), minimum


def _fit_exactly(
    observed: Observed, potential: bool, l2: float, max_iterations: int, progress: bool | None
) -> Solution:
    coordinates = _coordinates(observed, l2, pair_uses=1, potential=potential)
    objective = Partial(_exact_cost, *to_device((coordinates, observed)))
    model, minimum = _descend(objective, coordinates, observed, max_iterations, progress)
    log_z, moments = jax.device_get(_exact_moments(model))
    return Solution(
        model,
        minimum.ending,
        log_likelihood=float(observed.n * (mean_log_weight(model, observed.moments) - log_z)),
        moments=moments,
        entropy=float(log_z - mean_log_weight(model, moments)),
        entropy_error=0.0,
    )


def _fit_pseudolikelihood(
    rows: np.ndarray, observed: Observed, l2: float, max_iterations: int, progress: bool | None
) -> Solution:
    tally = count(rows, block_length=1)
    chunks = in_chunks((tally.states, tally.counts.astype(float)), _SPIN_BYTES * rows.shape[1])
    coordinates = _coordinates(observed, l2, pair_uses=2)  # each pair counts twice, so its penalty does too
    frame = to_device(coordinates)

    def cost(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        return _cost_program(point, frame.stiffness, *sum_over_chunks(partial(_pseudo_program, point, frame), chunks))

    model, minimum = _descend(cost, coordinates, observed, max_iterations, progress)
    value, _ = _penalty_less(minimum.point, coordinates.stiffness, minimum.value, np.asarray(minimum.gradient))
    return Solution(model, minimum.ending, float(value))


def _trap_note(l2: float, potential: bool) -> str:
    return (
        f"the fit has not converged: with l2={l2:g} its chains remember their start, so the weights of the model's"
        " modes are unknown, and its moments may hold only for chains that start from the data;"
        f" {'' if potential else 'try potential=True, '}raise l2, or fit fewer units"
    )


def choose_method(method: str, n_units: int, *others: str) -> str:
    """The method asked for. "auto" is the exact one for few units, and else the first of the `others`."""
    if one_of("method", method, ("auto", "exact", *others)) == "auto":
        return "exact" if n_units <= FEW_UNITS else others[0]
    if method == "exact" and n_units > MAX_EXACT_UNITS:
        raise ValueError(
            f"method 'exact' lists all 2^{n_units} states, and takes up to {MAX_EXACT_UNITS} units; use {others[0]!r}"
        )
    return method


def fit_ising(
    spins: Tables,
    method: str = "auto",
    *,
    potential: bool = False,
    l2: float | None = None,
    tolerance: float = 0.8,
    max_iterations: int = 2000,
    seed: Seed = 0,
    progress: bool | None = None,
) -> IsingFit:
    """Fit the distribution of greatest entropy that has the data's rates and pairwise covariances.

    It is p(s) proportional to exp(fields.s + s.couplings.s / 2). Each row is one observation.

    Args:
        spins: `(observations, units)` of 0 and 1, -1 and +1, or booleans. Trials are pooled.
        method: "exact" lists all states, and "chains" estimates the moments with thousands of Gibbs chains. By default
            the first up to 20 units, and the second beyond. "pseudolikelihood" fits each unit given the others, and
            does not match the moments.
        potential: Also match how often each number of units is up, by a term for that number.
        l2: The penalty is l2 / 2 times the sum over pairs of the squared couplings. It moves a correlation by
            l2 * coupling / observations. By default it is 1; but if that model traps the chains, 8 and then 64.
        tolerance: The chains stop at this `mismatch`, in standard errors of the data. Half of it takes four times as
            long.
        max_iterations: The most steps that the parameters may take.
        seed: An int or a JAX key, for the chains.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        An `IsingFit`, with `couplings`, `fields`, `entropy`, and the `mismatch` of its moments.

    >>> fit = fit_ising([[1, 1]] * 30 + [[0, 0]] * 30 + [[0, 1]] * 10 + [[1, 0]] * 10, l2=0)
    >>> print(f"{fit.couplings[0, 1]:.3f}")  # artanh(1 / 2)
    0.549
    """
    trials = as_spins(spins)
    penalties = (DEFAULT_L2, *_STRONGER_L2) if l2 is None else (check_l2(l2),)
    l2 = penalties[0]
    if (tolerance := real_number("tolerance", tolerance)) <= 0:
        raise ValueError(f"tolerance must be above 0, not {tolerance}")
    max_iterations = whole_number("max_iterations", max_iterations, 1)
    key = key_of(seed)
    rows = trials.rows
    n, n_units = rows.shape
    method = choose_method(method, n_units, "chains", "pseudolikelihood")
    if potential and method == "pseudolikelihood":
        raise ValueError("a potential needs the method 'exact' or 'chains'")
    notes = check_layout(trials)
    with scope():
        chunks = split_rows(rows, rows_per_chunk(n, _SPIN_BYTES * n_units, cpu_rows=2**13))
        sums = jax.device_get(sum_over_chunks(_sums, chunks))
        observed = Observed(jax.tree.map(lambda x: x.astype(float) / n, sums), n)
        if method == "exact":
            solution = _fit_exactly(observed, potential, l2, max_iterations, progress)
        elif method == "pseudolikelihood":
            solution = _fit_pseudolikelihood(rows, observed, l2, max_iterations, progress)
        else:
            match = partial(match_moments, key, rows, observed, max_iterations=max_iterations, progress=progress)
            for l2 in penalties:
                solution = match(potential=potential, l2=l2, tolerance=tolerance)
                if not solution.is_trapped:
                    break
    unseen = np.tril(unseen_pairs(sums.products, sums.means, sums.means, n), -1)
    notes += describe_gaps(~observed.varies, unseen, link="--", names=trials.names, l2=l2)
    if solution.is_trapped:
        notes.append(_trap_note(l2, potential))
    elif l2 > penalties[0]:
        notes.append(f"l2 was raised to {l2:g}, as a weaker penalty left modes that trapped the chains")
    matches = compare_moments(observed, solution.moments) if solution.moments else {}
    return IsingFit(
        **without_trend(solution.model, observed)._asdict(),
        rates=matches.get("rates"),
        covariances=matches.get("covariances"),
        activity=matches.get("activity"),
        log_likelihood=solution.log_likelihood,
        entropy=solution.entropy,
        entropy_error=solution.entropy_error,
        converged=solution.ending.converged,
        n_iterations=solution.ending.n_iterations,
        method=method,
        sample_size=n,
        l2=l2,
        names=trials.names,
        notes=announce(notes, None if solution.is_trapped else solution.ending),
    )
