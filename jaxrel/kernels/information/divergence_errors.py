"""How far an estimate of the divergence may be off: by chance, and by its extrapolation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.information.divergence import (
    MOST_DEPTHS,
    SampleCurve,
    log_missed,
    presence,
    presence_twice,
    reading,
)

# These were chosen for coverage on simulated populations.
_UNSEEN_COINCIDENCES = 1.5  # squared; for a kind of coincidence that is too rare to show in the samples' own scatter
_MILDER = 0.5  # rare states that differ a little, not all or none, add less than was extrapolated
_STRONGER = 0.1  # of what rare states could add beyond the estimate, if they differ more than those in reach


class Steps(NamedTuple):
    """How the curves change as each part of one sample is left out, with a row for each part."""

    own: jax.Array
    shared: jax.Array
    weight: jax.Array
    """Of the part in the jackknife's variance."""


class Errors(NamedTuple):
    """An estimate that is not clipped, with a standard error for each side."""

    estimate: jax.Array
    below: jax.Array
    above: jax.Array


def without_observations(counts: jax.Array, size: jax.Array, multiplicity: jax.Array, other: jax.Array) -> Steps:
    """The steps of independent observations. Each entry stands for some states, whose `other` presence is given."""
    missed = log_missed(size, MOST_DEPTHS)
    fewer = jnp.maximum(counts - 1, 0)
    own = presence_twice(fewer, size, MOST_DEPTHS) - presence_twice(counts, size, MOST_DEPTHS)
    shared = other * (presence(fewer[:, None], missed) - presence(counts[:, None], missed))
    return Steps(own, shared, multiplicity * counts.astype(float))


def without_stretches(table: jax.Array, sizes: jax.Array, other: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """A series' own curve, and its `own` and `shared` steps, as sums over the states of a `table` (states, stretches).

    `sizes` are those of the whole stretches, and 0 for padding. The square of a presence is too high by its variance,
    which the stretches tell even if observations come in bursts.
    """
    n_stretches = jnp.count_nonzero(sizes)
    counts = jnp.sum(table, axis=1, keepdims=True)
    whole = presence(counts, log_missed(jnp.sum(sizes), MOST_DEPTHS))
    step = presence((counts - table)[:, :, None], log_missed(jnp.sum(sizes) - sizes, MOST_DEPTHS)) - whole[:, None]
    scatter = jnp.sum(step**2, axis=0)
    own = jnp.sum(whole**2, axis=0) - (1 - 1 / n_stretches) * jnp.sum(scatter, axis=0)
    # A stretch takes its part of the variance away with it.
    own_step = jnp.sum(step * (step + 2 * whole[:, None]), axis=0) + scatter * n_stretches / (n_stretches - 1)
    return own, own_step, jnp.sum(step * other[:, None], axis=0)


def divergence_errors(first: SampleCurve, second: SampleCurve, shared: jax.Array, steps: tuple[Steps, Steps]) -> Errors:
    """The jackknife's error, widened on each side for the states that are too rare for the samples' reach."""
    found = reading(first, second, shared)

    def moved(own: jax.Array, also_shared: jax.Array) -> jax.Array:
        # Only the sum of the two own curves counts.
        return reading(first._replace(own=first.own + own), second, shared + also_shared).estimate - found.estimate

    def variance(of_sample: Steps) -> jax.Array:
        change = jax.vmap(moved)(of_sample.own, of_sample.shared)
        return jnp.sum(of_sample.weight * (change - jnp.average(change, weights=of_sample.weight)) ** 2)

    once = presence(1, log_missed(jnp.minimum(first.reach, second.reach), MOST_DEPTHS))
    coincidence = jnp.maximum(jnp.abs(moved(2 * once**2, 0 * once)), jnp.abs(moved(0 * once, once**2)))
    by_chance = jnp.sqrt(variance(steps[0]) + variance(steps[1]) + _UNSEEN_COINCIDENCES * coincidence**2)
    unshared = jnp.maximum(found.unshared, 0)
    room = (1 - unshared) * found.rare
    return Errors(found.estimate, jnp.hypot(by_chance, _MILDER * unshared * room), by_chance + _STRONGER * room)
