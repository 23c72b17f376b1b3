"""Fitting the kinetic Ising model."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.options import Seed, check_size, key_of, one_of, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, check_l2
from jaxrel.analysis.networks.hidden import HiddenFit, fit_by_sweeps, fit_exactly
from jaxrel.analysis.networks.history import by_lag
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.starts import common_inputs, starting_point, with_hidden
from jaxrel.analysis.networks.visible import VisibleFit, fit_visible, parameter_errors
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import scope

METHODS = "auto", "exact", "stochastic", "mean_field", "tap"
MAX_HIDDEN = 256
MAX_HIDDEN_VALUES = 2**27
MAX_ITERATIONS = 2000
_FEW_HIDDEN = 6  # up to here the exact method, whose cost grows as 4^H, is the default
_MOST_STARTS = 4
_SHORT_DESCENT = 60  # iterations; fits to simulated networks that ended on a lesser maximum all took more
_ASTRAY = 5  # nats below the fit without hidden units, which a fit with them could have equalled


class Plan(NamedTuple):
    """Checked options of one fit."""

    n_hidden: int
    method: str
    coupled: bool
    n_starts: int | None
    max_iterations: int


def make_plan(
    recording: Recording, n_hidden: int, *, method: str, coupled: bool | None, n_starts: int | None, max_iterations: int
) -> Plan:
    """Check the options, choose the method, and refuse a fit that is too large."""
    n_hidden = whole_number("n_hidden", n_hidden, 0)
    n_rows = len(recording.moves)
    if n_hidden > MAX_HIDDEN:
        raise ValueError(f"n_hidden is {n_hidden:,}; the limit is {MAX_HIDDEN}")
    if one_of("method", method, METHODS) == "tap" and coupled:
        raise ValueError("method 'tap' is unsound with couplings among hidden units; leave them out, or use 'exact'")
    if method == "auto" or not n_hidden:
        few = n_hidden <= _FEW_HIDDEN and n_rows * 2**n_hidden <= MAX_HIDDEN_VALUES
        method = "exact" if few or not n_hidden else "stochastic"
    if method == "exact" and n_hidden > MAX_EXACT_HIDDEN:
        raise ValueError(
            f"method 'exact' takes up to {MAX_EXACT_HIDDEN} hidden units, not {n_hidden}; use 'stochastic'"
        )
    size = n_rows * (2**n_hidden if n_hidden and method == "exact" else n_hidden)
    remedy = "Use fewer times or hidden units" + ", or method 'stochastic'" * (method == "exact")
    check_size(size, "hidden values", limit=MAX_HIDDEN_VALUES, n_bytes=64 * size, remedy=remedy)
    n_starts = None if n_starts is None else whole_number("n_starts", n_starts, 1)
    coupled = method != "tap" if coupled is None else bool(coupled)
    return Plan(n_hidden, method, coupled, n_starts, whole_number("max_iterations", max_iterations, 1))


def fit_hidden(
    recording: Recording, visible: VisibleFit, plan: Plan, l2: float, key: jax.Array, progress: bool | None
) -> HiddenFit:
    """The likeliest fit among the plan's starts."""
    if not plan.n_hidden:
        means = np.zeros((len(recording.moves), 0))
        return HiddenFit(visible.network, visible.log_likelihood, means, visible.minimum.ending)
    inputs, share = common_inputs(recording, visible, plan.n_hidden)
    share = share if plan.method == "exact" else 1  # EM steps as if the hidden units were seen
    coordinates = with_hidden(
        visible.coordinates, n_steps=recording.n_steps, n_hidden=plan.n_hidden, coupled=plan.coupled, l2=l2, share=share
    )

    def fit_from(number: int) -> HiddenFit:
        own_key = jax.random.fold_in(key, number)
        start = starting_point(visible, coordinates, inputs, own_key, number)
        if plan.method == "exact":
            return fit_exactly(recording, coordinates, start, max_iterations=plan.max_iterations, progress=progress)
        return fit_by_sweeps(
            recording,
            coordinates,
            start,
            own_key,
            method=plan.method,
            max_iterations=plan.max_iterations,
            progress=progress,
        )

    fit = fit_from(0)
    converged, n_iterations = fit.ending
    in_doubt = plan.method == "exact" and plan.n_hidden > 1 and converged and n_iterations > _SHORT_DESCENT
    for number in range(1, plan.n_starts or (_MOST_STARTS if in_doubt else 1)):
        other = fit_from(number)
        # A hidden unit with nothing to explain gains about one nat per observed unit, so less is no difference.
        agree = abs(other.log_likelihood - fit.log_likelihood) < recording.n_units
        fit = max(fit, other, key=lambda fit: np.nan_to_num(fit.log_likelihood, nan=-np.inf))
        if agree and plan.n_starts is None:
            break
    return fit._replace(ending=fit.ending._replace(converged=False)) if _went_astray(fit, visible, plan) else fit


def _went_astray(fit: HiddenFit, visible: VisibleFit, plan: Plan) -> bool:
    """Whether the fit is worse than one in which the hidden units do nothing, as far as that can be told."""
    return plan.n_hidden <= MAX_EXACT_HIDDEN and not fit.log_likelihood > visible.log_likelihood - _ASTRAY


def _record(recording: Recording, fit: HiddenFit, plan: Plan, l2: float) -> KineticIsingFit:
    """The fit in the covariates' own units, with an order and a sign for the hidden units, which the model lacks."""
    n = recording.n_units
    centre, spread = recording.covariate_scale
    couplings, fields, weights, offsets, past_weights = jax.device_get(fit.network)
    order = np.r_[np.arange(n), n + np.argsort(-np.square(couplings[:n, n:]).sum(axis=0), kind="stable")]
    sign = np.r_[np.ones(n), np.where(couplings[:n, order[n:]].sum(axis=0) < 0, -1, 1)]
    weights = weights[order] * sign[:, None] / spread
    return KineticIsingFit(
        couplings=couplings[np.ix_(order, order)] * np.outer(sign, sign) + 0.0,
        fields=fields[order] * sign - (weights * centre).sum(axis=1),
        log_likelihood=fit.log_likelihood,
        hidden_means=recording.spins.unpack(fit.means[: len(recording.moves), order[n:] - n] * sign[n:]),
        converged=fit.ending.converged,
        n_iterations=fit.ending.n_iterations,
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
        history_weights=None if past_weights is None else by_lag(past_weights, recording.history),
        history_centre=recording.history_centre,
    )


def fit_kinetic_ising(
    spins: Tables,
    n_hidden: int = 0,
    seed: Seed = 0,
    *,
    method: str = "auto",
    hidden_couplings: bool | None = None,
    covariates: Tables | None = None,
    field_window: int | None = None,
    history: int = 1,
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
        history: How many of its own last bins each observed unit depends on, up to 256. The first eight have a weight
            each. Bins 9 to 16 share one, as do 17 to 32, and so on.
        l2: The penalty is l2 / 2 times the sum of squares of the couplings, the field offsets, the history weights and
            the weights of the standardised covariates. The default is a normal prior of unit variance.
        standard_errors: Whether to compute them. They need `n_hidden=0`.
        n_starts: Fit hidden units from this many starts, and keep the likeliest. By default an exact fit that
            had far to go starts again until two agree, up to four times in all.
        max_iterations: The most passes over the data, for each start.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        A `KineticIsingFit`, whose `couplings[i, j]` is from j to i, with the observed units first.
    """
    recording = as_recording(spins, covariates, field_window, history)
    l2 = check_l2(l2)
    key = key_of(seed)
    plan = make_plan(
        recording, n_hidden, method=method, coupled=hidden_couplings, n_starts=n_starts, max_iterations=max_iterations
    )
    if standard_errors and plan.n_hidden:
        raise ValueError("standard errors are for fits with no hidden units; leave out one or the other")
    with scope():
        most = MAX_ITERATIONS if plan.n_hidden else plan.max_iterations
        visible = fit_visible(recording, l2, max_iterations=most, progress=progress)
        fit = fit_hidden(recording, visible, plan, l2, key, progress)
        result = _record(recording, fit, plan, l2)
        if standard_errors:
            couplings, weights, fields = parameter_errors(recording, visible, l2)
            result = replace(result, standard_errors=couplings, covariate_errors=weights, field_errors=fields)
    notes = list(visible.notes)
    if _went_astray(fit, visible, plan):
        remedy = "; TAP is unstable on sparse spikes, so use method 'exact' or 'stochastic'" * (plan.method == "tap")
        notes.append(f"this fit is less likely than one with no hidden units, so do not use it{remedy}")
    return replace(result, notes=announce(notes, fit.ending))
