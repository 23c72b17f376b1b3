"""Fitting the kinetic Ising model."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.options import Seed, check_size, key_of, one_of, whole_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, check_l2
from jaxrel.analysis.networks.errors import parameter_errors
from jaxrel.analysis.networks.hidden import NOISE, HiddenFit, fit_by_sweeps, fit_exactly
from jaxrel.analysis.networks.history import by_lag
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.maxima import Maxima
from jaxrel.analysis.networks.notes import announce, not_converged
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.sparse import check_l1, fit_sparsely
from jaxrel.analysis.networks.starts import common_inputs, starting_point, with_hidden
from jaxrel.analysis.networks.visible import VisibleFit, fit_visible
from jaxrel.records.display import show
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.chunks import width
from jaxrel.runtime.device import scope

METHODS = "auto", "exact", "stochastic", "belief_propagation", "mean_field", "tap"
_UNCOUPLED = "belief_propagation", "tap"
MAX_HIDDEN = 256
MAX_HIDDEN_VALUES = 2**27
MAX_ITERATIONS = 2000
_FEW_HIDDEN = 6  # up to here the exact method, whose cost grows as 4^H, is the default
_FIRST_STARTS = 2  # one of each kind
_MOST_STARTS = 8  # of the exact method. The others take many times as long for each, and stop at the first
_SAME_LIKELIHOOD = 1  # nats
_ASTRAY = 5  # nats below the fit without hidden units, which a fit with them could have equalled


class Plan(NamedTuple):
    """Checked options of one fit."""

    n_hidden: int
    method: str
    coupled: bool
    n_starts: tuple[int, ...]
    """How many starts there are at first, and how many in all if those disagree."""
    max_iterations: int

    def values_per_row(self, recording: Recording) -> int:
        """How many numbers about the hidden units a start keeps for each time."""
        if self.method == "exact":
            return 2**self.n_hidden if self.n_hidden else 0
        return self.n_hidden * (recording.n_units if self.method == "belief_propagation" else 1)


def make_plan(
    recording: Recording, n_hidden: int, *, method: str, coupled: bool | None, n_starts: int | None, max_iterations: int
) -> Plan:
    """Check the options, choose the method, and refuse a fit that is too large."""
    n_hidden = whole_number("n_hidden", n_hidden, 0)
    n_rows = len(recording.moves)
    if n_hidden > MAX_HIDDEN:
        raise ValueError(f"n_hidden is {n_hidden:,}; the limit is {MAX_HIDDEN}")
    if one_of("method", method, METHODS) in _UNCOUPLED and coupled:
        raise ValueError(
            f"method {method!r} is unsound with couplings among hidden units; leave them out, or use 'exact'"
        )
    if method == "auto" or not n_hidden:
        few = n_hidden <= _FEW_HIDDEN and n_rows * 2**n_hidden <= MAX_HIDDEN_VALUES
        method = "exact" if few or not n_hidden else "stochastic"
    if method == "exact" and n_hidden > MAX_EXACT_HIDDEN:
        raise ValueError(
            f"method 'exact' takes up to {MAX_EXACT_HIDDEN} hidden units, not {n_hidden}; use 'stochastic'"
        )
    starts = (_FIRST_STARTS, _MOST_STARTS) if method == "exact" else (_FIRST_STARTS,)
    plan = Plan(
        n_hidden=n_hidden,
        method=method,
        coupled=method not in _UNCOUPLED if coupled is None else bool(coupled),
        n_starts=starts if n_starts is None else (whole_number("n_starts", n_starts, 1),),
        max_iterations=whole_number("max_iterations", max_iterations, 1),
    )
    size = n_rows * plan.values_per_row(recording)
    remedy = "Use fewer times or hidden units" + ", or method 'stochastic'" * (size > n_rows * n_hidden)
    check_size(size, "hidden values", limit=MAX_HIDDEN_VALUES, n_bytes=64 * size, remedy=remedy)
    return plan


def _margin(recording: Recording, plan: Plan) -> float:
    """How far apart, in nats, two starts may end on one maximum."""
    if plan.n_hidden > MAX_EXACT_HIDDEN:
        return np.inf  # the particle filter's error can be of any size
    n_couplings = (recording.n_units + plan.n_hidden) ** 2
    return _SAME_LIKELIHOOD + (plan.method == "stochastic") * NOISE * n_couplings


def find_maxima(
    recording: Recording, visible: VisibleFit, plan: Plan, l2: float, key: jax.Array, progress: bool | None
) -> Maxima:
    """Fit from the plan's starts. Further ones are tried only if the first converge and disagree."""
    maxima = Maxima([], [], 0)
    if not plan.n_hidden:
        means = np.zeros((len(recording.moves), 0))
        return maxima.after([HiddenFit(visible.network, visible.log_likelihood, means, visible.minimum.ending)])
    inputs = common_inputs(recording, visible, plan.n_hidden)
    coordinates = with_hidden(
        visible.coordinates, n_steps=recording.n_steps, n_hidden=plan.n_hidden, coupled=plan.coupled, l2=l2
    )

    def fit_from(numbers: range) -> list[HiddenFit]:
        keys = [jax.random.fold_in(key, number) for number in numbers]
        starts = np.array([*map(partial(starting_point, visible, coordinates, inputs), keys, numbers)])
        if plan.method == "exact":
            return fit_exactly(recording, coordinates, starts, max_iterations=plan.max_iterations, progress=progress)
        return fit_by_sweeps(
            recording,
            coordinates,
            starts,
            keys,
            method=plan.method,
            max_iterations=plan.max_iterations,
            progress=progress,
        )

    start_bytes = len(recording.moves) * (recording.row_bytes(plan.n_hidden) + 64 * plan.values_per_row(recording))
    for n_starts in plan.n_starts:
        numbers = range(len(maxima.likelihoods), n_starts)
        at_once = width(len(numbers), start_bytes)
        for first in range(0, len(numbers), at_once):
            maxima = maxima.after(fit_from(numbers[first : first + at_once]))
        if not maxima.likeliest[0].ending.converged or maxima.agree(recording.moves, _margin(recording, plan)):
            break
    return maxima


def fit_hidden(
    recording: Recording, visible: VisibleFit, plan: Plan, l2: float, key: jax.Array, progress: bool | None
) -> HiddenFit:
    """The likeliest fit among the plan's starts."""
    fit = find_maxima(recording, visible, plan, l2, key, progress).likeliest[0]
    return fit._replace(ending=fit.ending._replace(converged=False)) if _went_astray(fit, visible, plan) else fit


def _went_astray(fit: HiddenFit, visible: VisibleFit, plan: Plan) -> bool:
    """Whether the fit is worse than one in which the hidden units do nothing, as far as that can be told."""
    return plan.n_hidden <= MAX_EXACT_HIDDEN and not fit.log_likelihood > visible.log_likelihood - _ASTRAY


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
        settled=maxima.agree(recording.moves, _margin(recording, plan)) if plan.n_hidden else None,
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
        f" correlations {show(result.reproducibility.round(2))}. Raise n_starts or history, or lower n_hidden"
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
    doubts = _doubts(result, astray=_went_astray(maxima.likeliest[0], visible, plan))
    return replace(result, converged=not doubts, notes=announce(visible.notes + doubts))
