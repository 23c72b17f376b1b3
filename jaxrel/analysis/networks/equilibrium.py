"""Fitting the pairwise maximum-entropy model."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.minimize import Objective, minimize
from jaxrel.analysis.inputs.options import one_of, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, as_spins, check_l2, check_layout
from jaxrel.analysis.networks.notes import announce, describe_gaps, unseen_pairs
from jaxrel.kernels.networks.equilibrium import IsingCoordinates, ising_at, log_partition, log_pseudolikelihood
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.spectrum import AnyArray
from jaxrel.runtime.data_passes import in_chunks, rows_per_chunk, split_rows, sum_over_chunks, to_device
from jaxrel.runtime.device import program, scope

FEW_UNITS = 20  # up to here, listing all states is the default
MAX_EXACT_UNITS = 24
_TOLERANCE = 1e-7  # nats

Array = TypeVar("Array", np.ndarray, jax.Array)


class _Moments(NamedTuple):
    """Sums over the rows: of each pair's product, of each spin, and of 1."""

    products: AnyArray
    sums: AnyArray
    n: AnyArray


@program
def _moments(chunk: tuple[jax.Array, jax.Array]) -> _Moments:
    spins, counts = (x.astype(float) for x in chunk)
    return _Moments((spins.T * counts) @ spins, counts @ spins, counts.sum())


def _exact(point: jax.Array, coordinates: IsingCoordinates, seen: _Moments) -> jax.Array:
    couplings, fields = ising_at(point, coordinates)
    return fields @ seen.sums + jnp.vdot(couplings, seen.products) / 2 - seen.n * log_partition(couplings, fields)


def _pseudo(point: jax.Array, coordinates: IsingCoordinates, chunk: tuple[jax.Array, jax.Array]) -> jax.Array:
    return log_pseudolikelihood(*ising_at(point, coordinates), *chunk)


def _penalty_less(point: Array, stiffness: Array, value: Array, gradient: Array) -> tuple[Array, Array]:
    """The cost and its gradient from the log likelihood and its gradient, or the other way round."""
    return (stiffness * point**2).sum() / 2 - value, stiffness * point - gradient


def _exact_cost(coordinates: IsingCoordinates, seen: _Moments, point: jax.Array) -> tuple[jax.Array, jax.Array]:
    return _penalty_less(point, coordinates.stiffness, *jax.value_and_grad(_exact)(point, coordinates, seen))


_cost_program = program(_penalty_less)
_pseudo_program = program(jax.value_and_grad(_pseudo))
_model_program = program(ising_at)


def _chunks(spins: np.ndarray, method: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows of spins, and how often each was seen."""
    row_bytes = 64 * spins.shape[1]
    if method == "exact":  # which reads the rows once, so merging equal ones would not pay
        size = rows_per_chunk(len(spins), row_bytes, cpu_rows=2**15)
        return split_rows((spins, np.ones(len(spins), np.int8)), size)
    tally = count(spins, block_length=1)
    return in_chunks((tally.states, tally.counts.astype(float)), row_bytes)


def _coordinates(seen: _Moments, l2: float, method: str) -> IsingCoordinates:
    """Coordinates in which the curvature would be 1 for independent units. A constant unit has no couplings."""
    mean = seen.sums / seen.n
    constant = np.abs(mean) == 1
    variance = 1 - mean**2
    # The pseudolikelihood counts each pair twice, so its penalty does too.
    pair_uses = np.triu(np.outer(~constant, ~constant), 1) * (1 if method == "exact" else 2)
    precision = l2 * pair_uses + np.diag(constant)  # or a constant unit's field would be infinite
    curvature = seen.n * (pair_uses * np.outer(variance, variance) + np.diag(variance)) + precision
    scale = np.divide(1, np.sqrt(curvature), out=np.zeros(curvature.shape), where=curvature > 0)
    return IsingCoordinates(scale, mean, stiffness=(precision * scale**2).ravel())


def _objective(method: str, coordinates: IsingCoordinates, seen: _Moments, chunks: Sequence[object]) -> Objective:
    frame = to_device(coordinates)

    def pseudo_cost(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        return _cost_program(point, frame.stiffness, *sum_over_chunks(partial(_pseudo_program, point, frame), chunks))

    return Partial(_exact_cost, frame, to_device(seen)) if method == "exact" else pseudo_cost


def choose_method(method: str, other: str, n_units: int) -> str:
    """The exact method or the `other` one, as asked or by the number of units."""
    if one_of("method", method, ("auto", "exact", other)) == "auto":
        return "exact" if n_units <= FEW_UNITS else other
    if method == "exact" and n_units > MAX_EXACT_UNITS:
        raise ValueError(
            f"method 'exact' lists all 2^{n_units} states, and takes up to {MAX_EXACT_UNITS} units; use {other!r}"
        )
    return method


def fit_ising(
    spins: Tables,
    method: str = "auto",
    *,
    l2: float = DEFAULT_L2,
    max_iterations: int = 2000,
    progress: bool | None = None,
) -> IsingFit:
    """Fit p(s) proportional to exp(fields.s + s.couplings.s / 2), taking each row as one observation.

    Args:
        spins: `(observations, units)` of 0 and 1, -1 and +1, or booleans. Trials are pooled.
        method: "exact" matches every mean and pairwise correlation by listing all states. "pseudolikelihood" fits each
            unit given the others. By default the first up to 20 units, and the second beyond.
        l2: The penalty is l2 / 2 times the sum over pairs of the squared couplings. It moves a correlation by
            l2 * coupling / observations.
        max_iterations: The most passes over the data.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        An `IsingFit`, with `couplings`, `fields` and `log_likelihood`.

    >>> fit = fit_ising([[1, 1]] * 30 + [[0, 0]] * 30 + [[0, 1]] * 10 + [[1, 0]] * 10, l2=0)
    >>> print(f"{fit.couplings[0, 1]:.3f}")  # artanh(1 / 2)
    0.549
    """
    trials = as_spins(spins)
    l2 = check_l2(l2)
    max_iterations = whole_number("max_iterations", max_iterations, 1)
    n, n_units = trials.rows.shape
    method = choose_method(method, "pseudolikelihood", n_units)
    notes = check_layout(trials)
    with scope():
        chunks = _chunks(trials.rows, method)
        seen = jax.device_get(sum_over_chunks(_moments, chunks))
        coordinates = _coordinates(seen, l2, method)
        minimum = minimize(
            _objective(method, coordinates, seen, chunks),
            start=np.diag(np.arctanh(seen.sums / (n + 1)) / np.diag(coordinates.scale)).ravel(),
            tolerance=_TOLERANCE,
            max_iterations=max_iterations,
            progress=progress,
            memory_size=50 if n_units <= 300 else 10,
        )
        couplings, fields = map(np.array, _model_program(minimum.point, coordinates))
    value, gradient = _penalty_less(minimum.point, coordinates.stiffness, minimum.value, np.asarray(minimum.gradient))
    unseen = np.tril(unseen_pairs(seen.products, seen.sums, seen.sums, n), -1)
    notes += describe_gaps(np.abs(seen.sums) == n, unseen, link="--", names=trials.names, l2=l2)
    return IsingFit(
        couplings=couplings,
        fields=fields,
        log_likelihood=float(value),
        # log Z less the model's mean log weight. The gradient is how far the model's moments are from the data's.
        entropy=float(np.sum(minimum.point * gradient) - value) / n if method == "exact" else np.nan,
        converged=minimum.ending.converged,
        n_iterations=minimum.ending.n_iterations,
        method=method,
        sample_size=n,
        l2=l2,
        names=trials.names,
        notes=announce(notes, minimum.ending),
    )
