"""Fitting the kinetic Ising model."""

from dataclasses import replace
from typing import Literal

import jax
import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.options import Seed, key_of
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, check_l2
from jaxrel.analysis.networks.errors import parameter_errors
from jaxrel.analysis.networks.history import by_lag
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.maxima import Maxima, find_maxima, went_astray
from jaxrel.analysis.networks.notes import announce, not_converged
from jaxrel.analysis.networks.plans import MAX_ITERATIONS, Plan, make_plan
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.sparse import check_l1, fit_sparsely
from jaxrel.analysis.networks.visible import fit_visible
from jaxrel.records.display import show
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import scope


def _record(recording: Recording, maxima: Maxima, plan: Plan, l2: float) -> KineticIsingFit:
    """The fit in the covariates' own units, with an order and a sign for the hidden units, which the model lacks."""
    n = recording.n_units
    fit = maxima.likeliest[0]
    compared = len(maxima.likeliest) > 1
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
        n_iterations=maxima.n_iterations,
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
        start_likelihoods=np.array(maxima.likelihoods) if plan.n_hidden else None,
        reproducibility=maxima.reproducibility(recording.moves)[order[n:] - n] if compared else None,
        settled=maxima.agree(recording, plan) if plan.n_hidden else None,
    )


def _doubts(result: KineticIsingFit, astray: bool) -> list[str]:
    """Why a fit does not pass as converged; nothing if it does."""
    if astray:
        remedy = "; TAP is unstable on sparse spikes, so use another method" * (result.method == "tap")
        return [f"this fit is less likely than one with no hidden units, so do not use it{remedy}"]
    if not result.converged:
        return [not_converged(result.n_iterations)]
    if result.settled or result.start_likelihoods is None or result.reproducibility is None:
        return []
    best, second = -np.sort(-result.start_likelihoods)[:2]
    return [
        f"the fit is not settled: only one of {len(result.start_likelihoods)} starts found this maximum, so there may"
        f" be a better one. The next best is {best - second:.1f} nats lower, and reproduces the hidden units with"
        f" correlations {show(result.reproducibility.round(2))}. Raise n_starts or {option('history')}, or lower"
        " n_hidden"
    ]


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
    l1: float | Literal["auto"] = 0,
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
        method: "exact", "stochastic" (EM), "belief_propagation", "mean_field" (a lower bound) or "tap". By default the
            first up to 6 hidden units, and the second beyond.
        hidden_couplings: Whether hidden units drive one another. By default they do, except with "belief_propagation"
            and "tap".
        covariates: Known inputs, with a row for each row of `spins`. Row t acts on the spins at t + 1.
        field_window: Let the fields vary over a trial, alike in every trial, with one value for this many steps.
        history: How many of its own last bins each observed unit depends on, up to 256. The first eight have a weight
            each. Bins 9 to 16 share one, as do 17 to 32, and so on.
        l1: Keep only the couplings between units that an L1 penalty of this many standard errors leaves, and fit them
            without it. "auto" chooses the penalty on held-out steps. It needs `n_hidden=0`.
        l2: The penalty is l2 / 2 times the sum of squares of the couplings, the field offsets, the history weights and
            the weights of the standardised covariates. The default is a normal prior of unit variance.
        standard_errors: Whether to compute them. They allow for serial dependence, and need `n_hidden=0` and no `l1`.
        n_starts: Fit hidden units from this many starts, and keep the likeliest. By default there are two, and an
            exact fit takes six more if they disagree.
        max_iterations: The most passes over the data, for each start.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        A `KineticIsingFit`, whose `couplings[i, j]` is from j to i, with the observed units first. It is `settled` if
        two starts found its maximum; if several were tried and only one did, it has not `converged` either.
    """
    recording = as_recording(spins, covariates, field_window, history)
    l2 = check_l2(l2)
    key = key_of(seed)
    plan = make_plan(
        recording, n_hidden, method=method, coupled=hidden_couplings, n_starts=n_starts, max_iterations=max_iterations
    )
    if standard_errors and plan.n_hidden:
        raise ValueError("standard errors are for fits with no hidden units; leave out one or the other")
    if (l1 := check_l1(l1)) and (plan.n_hidden or standard_errors):
        raise ValueError("l1 is for fits with no hidden units and no standard errors; leave out one or the other")
    with scope():
        most = MAX_ITERATIONS if plan.n_hidden else plan.max_iterations
        visible = fit_visible(recording, l2, max_iterations=most, progress=progress)
        if l1:
            sparse, l1 = fit_sparsely(recording, l1, l2, max_iterations=most, progress=progress)
            visible = sparse._replace(notes=visible.notes)
        maxima = find_maxima(recording, visible, plan, l2, key, progress)
        result = replace(_record(recording, maxima, plan, l2), l1=float(l1))
        if standard_errors:
            couplings, weights, fields = parameter_errors(recording, visible, l2)
            result = replace(result, standard_errors=couplings, covariate_errors=weights, field_errors=fields)
    doubts = _doubts(result, astray=went_astray(maxima.likeliest[0], visible, plan))
    return replace(result, converged=not doubts, notes=announce(visible.notes + doubts))
