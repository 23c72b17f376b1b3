"""The parts of a page about a network."""

from functools import partial

import numpy as np

from jaxrel.records.couplings import CouplingSignificance
from jaxrel.records.display import draw
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import HiddenUnitSweep, KineticIsingFit
from jaxrel.report.page import Page, printable

_COUPLING = "Turning the first unit on, with all others held, multiplies the second's odds by exp(4 x coupling)."
_EFFECT = (
    "The effect is what the first unit being on adds to the probability that the second is on next, beyond the"
    " surrogates. The coupling also includes what a shared stimulus adds. q is p corrected for the number of couplings."
)
_ACTIVITY = "Without a potential this is a prediction, and where it fails, pairs do not explain the data."
_COLOURS = "Red excites and blue inhibits."


def _largest(sizes: np.ndarray, among: np.ndarray, top: int) -> np.ndarray:
    """The `top` [target, source] of a mask, by their absolute `sizes`."""
    pairs = np.argwhere(among)
    return pairs[np.argsort(-np.abs(sizes[tuple(pairs.T)]), stable=True)[:top]]


def _pair_cells(fit: IsingFit | KineticIsingFit, target: int, source: int) -> list[str]:
    """The names of a pair, and its coupling."""
    link = "->" if isinstance(fit, KineticIsingFit) else "--"
    errors = getattr(fit, "standard_errors", None)
    error = "" if errors is None else f" ± {errors[target, source]:.4f}"
    first, second = map(printable, fit.labels[[source, target]])
    return [f"{first} {link} {second}", f"{fit.couplings[target, source]:.4f}{error}"]


def _ending(fit: IsingFit | KineticIsingFit) -> str:
    return f"The fit has {'' if fit.converged else 'NOT '}converged."


def show_equilibrium(page: Page, fit: IsingFit, top: int) -> None:
    """Add an equilibrium model, and its strongest couplings."""
    score = fit.method if fit.method == "pseudolikelihood" else "likelihood"
    per_row = fit.log_likelihood / fit.sample_size
    page.say(
        f"Equilibrium model of {len(fit.fields):,} units, for spins of -1 and +1, from {fit.sample_size:,} rows (method"
        f" {fit.method}).{f' Log {score} {per_row:.5f} nats per row.' if np.isfinite(per_row) else ''} {_ending(fit)}"
    )
    if np.isfinite(fit.entropy):
        error = f" ± {fit.entropy_error:.3f}" if fit.entropy_error else ""
        page.say(
            f"Its entropy is {fit.entropy:.3f}{error} nats. Its rates and covariances differ from the data's by"
            f" {fit.mismatch:.2f} standard errors (root mean square)."
        )
    pairs = _largest(fit.couplings, np.tri(len(fit.fields), k=-1), top)
    page.table(["Strongest pairs", "Coupling"], [_pair_cells(fit, *pair) for pair in pairs], _COUPLING)
    page.figure(fit.plot, _COLOURS)
    if fit.covariances:
        page.figure(partial(draw, "moments", fit), "The model has a pair's covariance if its dot is in the band.")
        page.figure(partial(draw, "activity", fit), _ACTIVITY)


def show_kinetic(page: Page, fit: KineticIsingFit, test: CouplingSignificance | None, top: int) -> None:
    """Add a kinetic model, and the couplings that survive its `test`; without one, the strongest."""
    n = fit.n_observed
    page.say(
        f"Kinetic model of {n:,} observed and {fit.n_hidden} hidden units, for spins of -1 and +1, from {fit.n_steps:,}"
        f" steps (method {fit.method}). Log likelihood {fit.log_likelihood / fit.n_steps:.5f} nats per step."
        f" {_ending(fit)}"
    )
    between = ~np.eye(n, dtype=bool)
    if fit.history > 1:
        page.say(f"Each observed unit also depends on its own last {fit.history} bins.")
    if fit.l1:
        n_kept = np.count_nonzero(fit.observed_couplings[between])
        page.say(
            f"An L1 penalty of {fit.l1:g} standard errors keeps {n_kept:,} of {between.sum():,} couplings. That is no"
            " test: it keeps whatever helps to predict, a shared stimulus included."
        )
    if fit.start_likelihoods is not None and fit.reproducibility is not None:
        gaps = ", ".join(f"{gap:.1f}" for gap in np.sort(fit.start_likelihoods.max() - fit.start_likelihoods)[1:])
        page.say(
            f"The fit is {'' if fit.settled else 'NOT '}settled. After the best of {len(fit.start_likelihoods)} starts,"
            f" the rest end {gaps} nats lower. The second best reproduces the hidden units with correlations"
            f" {', '.join(f'{value:.2f}' for value in fit.reproducibility)}."
        )
    if test:
        _show_test(page, test, top)
    else:
        page.say("These couplings were not tested, so they may be noise or a shared stimulus.")
        pairs = _largest(fit.couplings, between, top)
        page.table(["Strongest pairs", "Coupling"], [_pair_cells(fit, *pair) for pair in pairs], _COUPLING)
    page.figure(fit.plot, f"All couplings, significant or not. {_COLOURS} Any hidden units come last.")


def _show_test(page: Page, test: CouplingSignificance, top: int) -> None:
    if test.surrogates == "trials":
        how = "taken from other trials"
    elif test.period:
        how = f"shifted by multiples of {test.period:,} steps, after which the activity repeats itself"
    else:
        how = "shifted in time"
    page.say(
        f"Significant at a false discovery rate of {100 * test.false_discovery_rate:g}%: {test.n_significant:,} of the"
        f" {test.n_tested:,} couplings between observed units. Each was tested against its source {how}."
    )
    if test.n_significant:
        page.say("An input that two units share, and that is neither repeated nor in the model, can also give one.")
        rows = [
            [
                *_pair_cells(test.fit, i, j),
                f"{test.effects[i, j]:+.4f}",
                f"{test.p_values[i, j]:.1e}",
                f"{test.q_values[i, j]:.1e}",
            ]
            for i, j in _largest(test.scores, test.significant, top)
        ]
        page.table(["Clearest pairs", "Coupling", "Effect", "p", "q"], rows, f"{_COUPLING} {_EFFECT}")
    page.figure(test.plot, f"The effects of the significant couplings. {_COLOURS}")


def show_sweep(page: Page, sweep: HiddenUnitSweep) -> None:
    """Add the choice of the number of hidden units."""
    scores = sweep.to_frame()[["training", "held_out", "standard_error", "surrogate"]].to_numpy()
    rows = [
        [str(n), *(f"{score:.5f}" for score in row), "chosen" if n == sweep.best else ""]
        for n, row in zip(sweep.n_hidden, scores, strict=True)
    ]
    meaning = "The surrogate keeps each unit's own dynamics and its locking to a repeated stimulus."
    page.say(
        f"Hidden units that the data support: {sweep.best}. They must clearly gain on held-out steps, and lose that"
        " gain in a surrogate whose units are rolled apart in time. Log likelihoods, in nats per step:"
    )
    page.table(["Hidden units", "Fitted", "Held out", "Error of gap", "Surrogate", ""], rows, meaning, text_column=5)
    page.figure(sweep.plot, "A real hidden unit raises the held-out score, and lowers the surrogate's.")
