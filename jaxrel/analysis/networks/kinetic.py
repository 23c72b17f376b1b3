"""Fitting the kinetic Ising model."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.options import Seed, key_of, one_of, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, check_l2
from jaxrel.analysis.networks.hidden import HiddenFit, fit_by_sweeps, fit_exactly
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.starts import common_inputs, starting_point, with_hidden
from jaxrel.analysis.networks.visible import VisibleFit, covariances, fit_visible
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import scope

METHODS = "auto", "exact", "stochastic", "mean_field", "tap"
MAX_HIDDEN = 256
MAX_HIDDEN_VALUES = 2**27
MAX_ITERATIONS = 2000
_FEW_HIDDEN = 6
_MOST_STARTS = 4
_SHORT_DESCENT = 60  # iterations; fits to simulated networks that ended on a lesser maximum all took more


class Plan(NamedTuple):
    """Checked options of one fit."""

    n_hidden: int
    method: str
    coupled: bool
    n_starts: int | None
    max_iterations: int


def make_plan(
    recording: Recording, n_hidden: int, method: str, coupled: bool | None, n_starts: int | None, max_iterations: int
) -> Plan:
    """Check the options, choose the method, and refuse a fit that is too large."""
    n_hidden, method = whole_number("n_hidden", n_hidden, 0), one_of("method", method, METHODS)
    n_rows = len(recording.moves)
    if n_hidden > MAX_HIDDEN:
        raise ValueError(f"n_hidden is {n_hidden:,}; the limit is {MAX_HIDDEN}")
    if method == "tap" and coupled:
        raise ValueError("method 'tap' is unsound with couplings among hidden units; leave them out, or use 'exact'")
    if method == "auto" or not n_hidden:
        few = n_hidden <= _FEW_HIDDEN and n_rows * 2**n_hidden <= MAX_HIDDEN_VALUES
        method = "exact" if few or not n_hidden else "stochastic"
    if method == "exact" and n_hidden > MAX_EXACT_HIDDEN:
        raise ValueError(
            f"method 'exact' takes up to {MAX_EXACT_HIDDEN} hidden units, not {n_hidden}; use 'stochastic'"
        )
    if n_hidden and (size := n_rows * (2**n_hidden if method == "exact" else n_hidden)) > MAX_HIDDEN_VALUES:
        raise ValueError(
            f"method {method!r} with {n_hidden} hidden units and {n_rows:,} times would need about"
            f" {64 * size / 2**30:,.0f} GiB; use fewer of either{', or method stochastic' * (method == 'exact')}"
        )
    n_starts = None if n_starts is None else whole_number("n_starts", n_starts, 1)
    coupled = method != "tap" if coupled is None else bool(coupled)
    return Plan(n_hidden, method, coupled, n_starts, whole_number("max_iterations", max_iterations, 1))


def fit_hidden(
    recording: Recording, visible: VisibleFit, plan: Plan, l2: float, key: jax.Array, progress: bool | None
) -> HiddenFit:
    """The likeliest fit among the plan's starts."""
    if not plan.n_hidden:
        means = np.zeros((len(recording.moves), 0))
        return HiddenFit(visible.network, visible.log_likelihood, means, *visible.minimum[2:])
    inputs, share = common_inputs(recording, visible, plan.n_hidden)
    share = share if plan.method == "exact" else 1  # EM steps as if the hidden units were seen
    coordinates = with_hidden(visible.coordinates, recording.n_steps, plan.n_hidden, plan.coupled, l2, share)

    def fit_from(number: int) -> HiddenFit:
        own_key = jax.random.fold_in(key, number)
        start = starting_point(visible, coordinates, inputs, own_key, number)
        if plan.method == "exact":
            return fit_exactly(recording, coordinates, start, plan.max_iterations, progress)
        return fit_by_sweeps(recording, coordinates, start, plan.method, plan.max_iterations, own_key, progress)

    fit = fit_from(0)
    in_doubt = plan.method == "exact" and plan.n_hidden > 1 and fit.converged and fit.n_iterations > _SHORT_DESCENT
    for number in range(1, plan.n_starts or (_MOST_STARTS if in_doubt else 1)):
        other = fit_from(number)
        # A hidden unit with nothing to explain gains about one nat per observed unit, so less is no difference.
        agree = abs(other.log_likelihood - fit.log_likelihood) < recording.n_units
        fit = max(fit, other, key=lambda fit: np.nan_to_num(fit.log_likelihood, nan=-np.inf))
        if agree and plan.n_starts is None:
            break
    return fit._replace(converged=False) if _went_astray(fit, visible, plan) else fit


def _went_astray(fit: HiddenFit, visible: VisibleFit, plan: Plan) -> bool:
    """Whether the fit is worse than one in which the hidden units do nothing, as far as that can be told."""
    return plan.n_hidden <= MAX_EXACT_HIDDEN and not fit.log_likelihood > visible.log_likelihood - 5


def _record(recording: Recording, fit: HiddenFit, plan: Plan, l2: float) -> KineticIsingFit:
    """The fit in the covariates' own units, with an order and a sign for the hidden units, which the model lacks."""
    n, (centre, spread) = recording.n_units, recording.covariate_scale
    couplings, fields, weights, offsets = map(np.asarray, fit.network)
    order = np.r_[np.arange(n), n + np.argsort(-np.square(couplings[:n, n:]).sum(axis=0), kind="stable")]
    sign = np.r_[np.ones(n), np.where(couplings[:n, order[n:]].sum(axis=0) < 0, -1, 1)]
    weights = weights[order] * sign[:, None] / spread
    return KineticIsingFit(
        couplings=couplings[np.ix_(order, order)] * np.outer(sign, sign) + 0.0,
        fields=fields[order] * sign - (weights * centre).sum(axis=1),
        log_likelihood=fit.log_likelihood,
        hidden_means=recording.spins.unpack(fit.means[: len(recording.moves), order[n:] - n] * sign[n:]),
        converged=fit.converged,
        n_iterations=fit.n_iterations,
        method=plan.method,
        n_hidden=plan.n_hidden,
        n_steps=recording.n_steps,
        l2=l2,
        likelihood_is_exact=plan.n_hidden <= MAX_EXACT_HIDDEN,
        covariate_weights=weights,
        field_offsets=offsets[:, order] * sign,
        field_window=recording.field_window,
        names=recording.spins.names,
        covariate_names=recording.covariates.names,
    )


def _standard_errors(recording: Recording, visible: VisibleFit, l2: float) -> dict[str, Any]:
    n, (centre, spread) = recording.n_units, recording.covariate_scale
    # An input that never varies has its weight held at 0, so its part of the drive belongs to the field.
    spins, covariates = recording.spins.rows[recording.moves], recording.covariates.rows[recording.moves]
    fixed = np.where(np.ptp(spins, axis=0) == 0, spins[0], 0)
    field, variances = np.r_[fixed, np.where(np.ptp(covariates, axis=0) > 0, -centre / spread, 0), 1], []
    for unit in range(n):
        covariance = covariances(recording, visible, l2, unit)
        variances.append(np.r_[np.diag(covariance)[:-1], np.einsum("i,ij,j", field, covariance, field)])
    errors = np.sqrt(np.abs(variances))
    return {
        "standard_errors": errors[:, :n],
        "covariate_errors": errors[:, n:-1] / spread,
        "field_errors": errors[:, -1],
    }


def fit_kinetic_ising(
    spins: Any,
    n_hidden: int = 0,
    seed: Seed = 0,
    *,
    method: str = "auto",
    hidden_couplings: bool | None = None,
    covariates: Any = None,
    field_window: int | None = None,
    l2: float = DEFAULT_L2,
    standard_errors: bool = False,
    n_starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    progress: bool | None = None,
) -> KineticIsingFit:
    """Learn how each unit drives every other one step later, allowing for units that were not observed.

    A spin is +1 at time t + 1 with probability (1 + tanh theta) / 2, where theta = fields + couplings x_t.

    Args:
        spins: `(time, units)` of 0 and 1, -1 and +1, or booleans; or a list or a stack of such trials.
        n_hidden: The number of hidden units. `choose_hidden_units` helps to choose it.
        seed: An int or a JAX key, for the hidden units.
        method: "exact", "stochastic" (EM), "mean_field" (a lower bound) or "tap". By default the first up to 6
            hidden units, and the second beyond.
        hidden_couplings: Whether hidden units drive one another. By default they do, except with "tap".
        covariates: Known inputs, with a row for each row of `spins`. Row t acts on the spins at t + 1.
        field_window: Let the fields vary over a trial, alike in every trial, with one value for this many steps.
        l2: The penalty is l2 / 2 times the sum of squares of the couplings, the field offsets and the weights of the
            standardised covariates. The default is a normal prior of unit variance.
        standard_errors: Whether to compute them. They need `n_hidden=0`.
        n_starts: Fit hidden units from this many starts, and keep the likeliest. By default an exact fit that
            had far to go starts again until two agree, up to four times in all.
        max_iterations: The most passes over the data, for each start.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    recording, l2, key = as_recording(spins, covariates, field_window), check_l2(l2), key_of(seed)
    plan = make_plan(recording, n_hidden, method, hidden_couplings, n_starts, max_iterations)
    if standard_errors and plan.n_hidden:
        raise ValueError("standard errors are for fits with no hidden units; leave out one or the other")
    with scope():
        visible = fit_visible(recording, l2, MAX_ITERATIONS if plan.n_hidden else plan.max_iterations, progress)
        fit = fit_hidden(recording, visible, plan, l2, key, progress)
        errors = _standard_errors(recording, visible, l2) if standard_errors else {}
    notes = list(visible.notes)
    if _went_astray(fit, visible, plan):
        remedy = "; TAP is unstable on sparse spikes, so use method 'exact' or 'stochastic'" * (plan.method == "tap")
        notes.append(f"this fit is less likely than one with no hidden units, so do not use it{remedy}")
    return replace(_record(recording, fit, plan, l2), notes=announce(notes, fit.converged, fit.n_iterations), **errors)
