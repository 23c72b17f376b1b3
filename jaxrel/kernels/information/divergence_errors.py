"""How far an estimate of the divergence may be off: by chance, and by its extrapolation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.information.divergence import (
    MOST_DEPTHS,
    Reading,
    SampleCurve,
    log_missed,
    presence,
    presence_twice,
    reading,
)

# These were chosen for coverage on simulated populations.
_UNSEEN_COINCIDENCES = 1.5  # squared; for a kind of coincidence that is too rare to show in the samples' own scatter
_MILDER = 0.5  # rare states that differ a little, not all or none, add less than was extrapolated
_STRONGER = 0.12  # of what rare states could add beyond the estimate, if they differ more than those in reach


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

    `sizes` are those of the whole stretches, followed by zeros. The square of a presence is too high by its variance,
    which the stretches tell even if observations come in bursts. A burst may span two of them, so where there are
    enough, the covariance of neighbours on a ring counts too.
    """
    n = jnp.count_nonzero(sizes)
    n_neighbours = jnp.where(n > 3, 2, 0)
    counts = jnp.sum(table, axis=1, keepdims=True)
    whole = presence(counts, log_missed(jnp.sum(sizes), MOST_DEPTHS))
    step = presence((counts - table)[:, :, None], log_missed(jnp.sum(sizes) - sizes, MOST_DEPTHS)) - whole[:, None]
    step = lax.optimization_barrier(step)
    place = jnp.arange(len(sizes))
    alone = jnp.sum(step**2, axis=0)
    with_next = n_neighbours * jnp.sum(step * step[:, (place + 1) % n], axis=0)
    scale = (n - 1) ** 2 / (n * (n - 1 - n_neighbours))
    own = jnp.sum(whole**2, axis=0) - scale * jnp.sum(alone + with_next, axis=0)
    # A stretch takes its part of the variance away with it.
    its_variance = (alone + with_next + with_next[(place - 1) % n]) * n / (n - 1)
    own_step = jnp.sum(step * (step + 2 * whole[:, None]), axis=0) + its_variance
    return own, own_step, jnp.sum(step * other[:, None], axis=0)


def divergence_errors(
    first: SampleCurve, second: SampleCurve, shared: jax.Array, steps: tuple[Steps, Steps], near_filter: jax.Array
) -> Errors:
    """The jackknife's error, widened on each side for the states that are too rare for the samples' reach.

    A filter distorts the states just above it, which hold the share `near_filter` of a sample. They count as rare.
    """
    once = presence(1, log_missed(jnp.minimum(first.reach, second.reach), MOST_DEPTHS))
    none = jnp.zeros_like(once)
    # The samples as they are, with a state that is new twice in one, with one that is new in both, and each step.
    own = jnp.vstack([none, 2 * once**2, none, steps[0].own, steps[1].own])
    also_shared = jnp.vstack([none, none, once**2, steps[0].shared, steps[1].shared])

    def read(own: jax.Array, also_shared: jax.Array) -> Reading:
        return reading(first._replace(own=first.own + own), second, shared + also_shared)  # only their sum counts

    readings = jax.vmap(read)(*lax.optimization_barrier((own, also_shared)))
    estimate, unshared, rare = (field[0] for field in readings)
    coincidences, *changes = jnp.split(readings.estimate - estimate, [3, 3 + len(steps[0].weight)])
    variance = _UNSEEN_COINCIDENCES * jnp.max(coincidences**2)
    for change, (_, _, weight) in zip(changes, steps, strict=True):
        variance += jnp.sum(weight * (change - jnp.average(change, weights=weight)) ** 2)
    by_chance = jnp.sqrt(variance)
    unshared = jnp.maximum(unshared, 0)
    room = (1 - unshared) * (rare + near_filter)
    return Errors(estimate, jnp.hypot(by_chance, _MILDER * unshared * room), jnp.hypot(by_chance, _STRONGER * room))
