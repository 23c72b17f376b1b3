"""Three laws for how much more often two states coincide than chance would have it.

Take one observation. Of its two states, the rarer occurs n more times, and k of those come with the commoner, whose
share of all observations is q. Then k is binomial with some chance p, and the observation's information is log(p / q).
A channel is a law of p. It has one parameter, the noise c: at 0 the rarer state fixes the other, and at infinity p = q.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.special import as_float, digamma, log1p, rising_rest

N_CHANNELS = 3
_EVENNESS = 8  # the partners of a state in the even channel vary as gamma variables of this shape; Dirichlet's is 1
_LEAST_PSEUDOCOUNT = 1e-4  # less would change no likelihood, and would be lost in float32
_HALF_TRUST = 4  # with so many expected repeats, their count and the noisy function's own chance weigh alike


class Repeats(NamedTuple):
    """What the other observations show of one observation's states."""

    of_pair: jax.Array
    """k."""
    of_rarer: jax.Array
    """n."""
    chance: jax.Array
    """q, as the share of the other observations."""
    baseline: jax.Array
    """q, such that its logarithm is right on average."""


class Fit(NamedTuple):
    """What a channel makes of an observation."""

    log_ratio: jax.Array
    """The likelihood of k, against that under independence."""
    n_cells: jax.Array
    """The mean of (n + 1) / (k + 1), which turns a likelihood of observations into one of occupied cells."""
    information: jax.Array
    """The posterior mean of log(p / q)."""


def log(x: jax.Array) -> jax.Array:
    """The logarithm, by the quick `log1p` and without its loss of digits near 0."""
    return jnp.sign(x - 1) * log1p(jnp.maximum(x, 1 / x) - 1)


def _rest(start: jax.Array, steps: jax.Array) -> jax.Array:
    return jnp.where(steps > 0, rising_rest(start, jnp.maximum(steps, 1)), 0)


def _beta(repeats: Repeats, noise: jax.Array, evenness: jax.Array) -> Fit:
    """p is Beta(c q + 1, c (1 - q)), as when each row of the table is Dirichlet. `evenness` narrows that law."""
    k, n, q, baseline = repeats
    # Only a state with few partners can have even ones. With many, a narrower law would not sum to 1.
    narrowing = lax.optimization_barrier(1 + (evenness - 1) * (1 - baseline) / (1 + noise * baseline) ** 2)
    hits = jnp.maximum(narrowing * (noise * q + 1) - 1, _LEAST_PSEUDOCOUNT)
    misses = narrowing * noise * (1 - q)
    total = hits + 1 + misses + n
    leading = k * log((hits + 1 + k) / (total * q)) + (n - k) * log((misses + (n - k)) / (total * (1 - q)))
    log_ratio = leading + _rest(hits + 1, k) + _rest(misses, n - k) - _rest(hits + 1 + misses, n)

    # The chance that the cell is empty is symmetric in `hits` and n, and keeps its digits with the smaller as the step.
    step = jnp.minimum(hits, n)
    leap = jnp.maximum(hits, n)
    start = misses + 1
    log_odds = step * log1p(leap / (start + step)) + rising_rest(start + leap, step) - rising_rest(start, step)
    occupied = -jnp.expm1(-log1p(hits / misses) - log_odds)

    log_chance = digamma(narrowing * (noise * baseline + 1) + k) - digamma(narrowing * (noise + 1) + n)
    return _computed(Fit(log_ratio, occupied * (hits + misses) / hits, log_chance - log(baseline)))


def _computed(fit: Fit) -> Fit:
    """Fused into the caller's sums, these formulas would run one element at a time."""
    return Fit(*map(lax.optimization_barrier, fit))


def _cells_per_state(n: jax.Array, p: jax.Array) -> jax.Array:
    """`Fit.n_cells`, if p is known."""
    return -jnp.expm1((n + 1) * log1p(-p)) / p


def _noisy_function(repeats: Repeats, noise: jax.Array) -> Fit:
    """The rarer state names one partner, and with odds of c to 1 a random one takes its place."""
    k, n, q, baseline = repeats
    lost = noise / (1 + noise)
    # The first axis is for an observation with the named partner, and for one with any other.
    kept = jnp.stack([1 / (1 + noise), jnp.zeros_like(noise)])
    p = kept + lost * q
    miss = kept[::-1] + lost * (1 - q)
    share = jnp.stack([p[0], miss[0]])
    # This is 0 on average if the law is right, and otherwise lets a well-sampled cell speak for itself.
    surplus = (k - n * p) / (_HALF_TRUST + n * p)
    either = Fit(
        log_ratio=log(share) + k * log(p / q) + (n - k) * log(miss / (1 - q)),
        n_cells=share * _cells_per_state(n, p),
        information=log(kept / baseline + lost) + surplus,
    )
    (as_named, as_other), n_cells, (if_named, if_other) = _computed(either)
    is_named = jax.nn.sigmoid(as_named - as_other)
    return Fit(
        log_ratio=jnp.maximum(as_named, as_other) - log(jnp.maximum(is_named, 1 - is_named)),
        n_cells=n_cells[0] + n_cells[1],
        information=is_named * if_named + (1 - is_named) * if_other,
    )


def fit_channels(repeats: Repeats, noise: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A cell's log likelihood against independence, and the information of each of its observations.

    `noise` and both results are `(channels, cells, models)`. The channels are Dirichlet, even, and noisy function.
    """
    betas = _beta(repeats, noise[:2], as_float(jnp.array([1, _EVENNESS]))[:, None, None])
    fit = jax.tree.map(lambda two, one: jnp.concatenate([two, one[None]]), betas, _noisy_function(repeats, noise[2]))
    log_ratio, n_cells, information = _computed(fit)
    by_chance = lax.optimization_barrier(_cells_per_state(repeats.of_rarer, repeats.chance))
    return lax.optimization_barrier(log_ratio - log(n_cells / by_chance)), information
