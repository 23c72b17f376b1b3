"""Fitting the pairwise maximum-entropy model."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.minimize import minimize
from jaxrel.analysis.inputs.options import one_of, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, as_spins, check_l2, check_layout
from jaxrel.analysis.networks.notes import announce, describe_gaps, unseen_pairs
from jaxrel.kernels.networks.equilibrium import ising_at, log_partition, log_pseudolikelihood
from jaxrel.records.networks import IsingFit
from jaxrel.runtime.data_passes import in_chunks, rows_per_chunk, split_rows, sum_over_chunks, to_device
from jaxrel.runtime.device import program, scope

FEW_UNITS = 20
MAX_EXACT_UNITS = 24
_TOLERANCE = 1e-7  # nats


def _moments(chunk: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
    spins, counts = (x.astype(float) for x in chunk)
    return (spins.T * counts) @ spins, counts @ spins


def _exact(point: jax.Array, frame: tuple, products: jax.Array, sums: jax.Array, n: float) -> jax.Array:
    couplings, fields = ising_at(point, *frame)
    return fields @ sums + jnp.vdot(couplings, products) / 2 - n * log_partition(couplings, fields)


def _pseudo(point: jax.Array, frame: tuple, chunk: tuple) -> jax.Array:
    return log_pseudolikelihood(*ising_at(point, *frame), *chunk)


def _cost(point: jax.Array, stiffness: jax.Array, value: jax.Array, gradient: jax.Array) -> tuple[jax.Array, ...]:
    return jnp.sum(stiffness * point**2) / 2 - value, stiffness * point - gradient


def _exact_cost(stiffness: jax.Array, given: tuple, point: jax.Array) -> tuple[jax.Array, ...]:
    return _cost(point, stiffness, *jax.value_and_grad(_exact)(point, *given))


_cost_program = program(_cost)
_moments_program, _model = program(_moments), program(ising_at)
_exact_program, _pseudo_program = program(jax.value_and_grad(_exact)), program(jax.value_and_grad(_pseudo))


def choose_method(method: str, other: str, n_units: int) -> str:
    """ "exact" or the `other` method, as asked or by the number of units."""
    if one_of("method", method, ("auto", "exact", other)) == "auto":
        return "exact" if n_units <= FEW_UNITS else other
    if method == "exact" and n_units > MAX_EXACT_UNITS:
        raise ValueError(
            f"method 'exact' lists all 2^{n_units} states, and takes up to {MAX_EXACT_UNITS} units; use {other!r}"
        )
    return method


def fit_ising(
    spins: Any,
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

    >>> fit = fit_ising([[1, 1]] * 30 + [[0, 0]] * 30 + [[0, 1]] * 10 + [[1, 0]] * 10, l2=0)
    >>> print(f"{fit.couplings[0, 1]:.3f}")  # artanh(1 / 2)
    0.549
    """
    trials, l2, max_iterations = as_spins(spins), check_l2(l2), whole_number("max_iterations", max_iterations, 1)
    n, n_units = trials.rows.shape
    method, layout = choose_method(method, "pseudolikelihood", n_units), check_layout(trials)
    with scope():
        if method == "exact":  # which reads the rows once, so merging equal ones would not pay
            chunks = split_rows((trials.rows, np.ones(n, np.int8)), rows_per_chunk(n, 64 * n_units, cpu_rows=2**15))
        else:
            tally = count(trials.rows)
            chunks = in_chunks((tally.states, tally.counts.astype(float)), 64 * n_units)
        products, sums = jax.device_get(sum_over_chunks(_moments_program, chunks))
        constant, variance = np.abs(sums) == n, 1 - (sums / n) ** 2
        # The pseudolikelihood counts each pair twice, so its penalty does too.
        n_uses, above = 1 if method == "exact" else 2, np.triu(np.outer(~constant, ~constant), 1)
        precision = n_uses * l2 * above + np.diag(constant)  # or a constant unit's field would be infinite
        curvature = n * (n_uses * np.outer(variance, variance) * above + np.diag(variance)) + precision
        scale = np.divide(1, np.sqrt(curvature), out=np.zeros(above.shape), where=curvature > 0)
        frame, stiffness, seen = to_device(
            ((scale, sums / n), (precision * scale**2).ravel(), (products, sums, float(n)))
        )

        def likelihood(point: Any) -> Any:
            if method == "exact":
                return _exact_program(point, frame, *seen)
            return sum_over_chunks(partial(_pseudo_program, point, frame), chunks)

        def pseudo_cost(point: jax.Array) -> Any:
            return _cost_program(point, stiffness, *likelihood(point))

        objective = Partial(_exact_cost, stiffness, (frame, *seen)) if method == "exact" else pseudo_cost
        start = np.diag(np.arctanh(sums / (n + 1)) / np.diag(scale)).ravel()
        minimum = minimize(objective, start, _TOLERANCE, max_iterations, progress, 50 if n_units <= 300 else 10)
        couplings, fields = map(np.array, _model(minimum.point, *frame))
        value, gradient = map(np.asarray, likelihood(minimum.point))
    # Entropy is log Z less the model's mean log weight, and the gradient is how far its moments are from the data's.
    entropy = (np.sum(minimum.point * gradient) - value) / n if method == "exact" else np.nan
    unseen = np.tril(unseen_pairs(products, sums, sums, n), -1)
    notes = announce(layout + describe_gaps(constant, unseen, "--", trials.names, l2), *minimum[2:])
    return IsingFit(couplings, fields, float(value), float(entropy), *minimum[2:], method, n, l2, trials.names, notes)
