"""Whether Markov chains have mixed: rank-normalised R-hat and effective sample sizes.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), with the conventions of ArviZ.
"""

import math
from typing import NamedTuple

import numpy as np

LEAST_DRAWS = 4
_TAILS = 0.05, 0.95


class Mixing(NamedTuple):
    """How well some chains have explored one quantity. All are NaN if there are too few draws to tell."""

    r_hat: float = math.nan
    """1 if every half of every chain has the same distribution, and more if not. NaN if all draws are equal."""
    ess_bulk: float = math.nan
    """How many independent draws would give the centre of the distribution as precisely."""
    ess_tail: float = math.nan
    """The same for its 5% and 95% quantiles, whichever is worse."""


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    _, index, n_tied = np.unique(draws.ravel(), return_inverse=True, return_counts=True)
    mean_rank = np.cumsum(n_tied) - (n_tied - 1) / 2
    return ndtri((mean_rank - 3 / 8) / (draws.size + 1 / 4))[index].reshape(draws.shape)


def _variances(chains: np.ndarray) -> tuple[float, float]:
    """That within the chains, and an estimate of the whole variance which is larger unless they have mixed."""
    n_draws = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (n_draws - 1) / n_draws + chains.mean(axis=1).var(ddof=1)


def _r_hat(chains: np.ndarray) -> float:
    within, whole = _variances(chains)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(whole / within)


def _effective_size(chains: np.ndarray) -> float:
    """By Geyer's rule: sum the autocorrelations in pairs, while those are positive, and never let them rise."""
    if chains.min() == chains.max():
        return float(chains.size)
    n_draws = chains.shape[1]
    power = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * n_draws)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[:n_draws] / n_draws
    within, whole = _variances(chains)
    correlation = np.append(1, 1 - (within - covariance[1:]) / whole)
    n_pairs = max((n_draws - 1) // 2, 1)
    pairs = correlation[: 2 * n_pairs].reshape(-1, 2).sum(axis=1)
    last = np.argmax(np.append(pairs[:-1] <= 0, True))
    remainder = correlation[2 * last] if pairs[last] >= 0 else max(correlation[2 * last], 0)
    memory = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + remainder
    return float(chains.size / max(memory, 1 / math.log10(chains.size)))


def mixing_of(draws: np.ndarray) -> Mixing:
    """The mixing of `draws` of shape `(chains, draws)`, which must not include the warm-up."""
    if draws.shape[1] < LEAST_DRAWS or np.isnan(draws).any():
        return Mixing()
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    scores = _normal_scores(halves)
    spread_scores = _normal_scores(np.abs(halves - np.median(halves)))
    return Mixing(
        r_hat=float(np.fmax(_r_hat(scores), _r_hat(spread_scores))),
        ess_bulk=_effective_size(scores),
        ess_tail=min(_effective_size((halves <= edge).astype(float)) for edge in np.quantile(draws, _TAILS)),
    )
