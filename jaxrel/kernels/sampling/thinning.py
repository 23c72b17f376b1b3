"""Subsamples without replacement, from tables.

Keeping each observation with one fixed chance gives binomial counts, and given their total T these are a subsample
of size T. So we draw each state's count from a binomial table aimed a little short, redraw if T is too large, and
add the rest in blocks. To keep more than half of a sample, we draw what to leave out.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.scans import running
from jaxrel.kernels.sampling.alias import alias_draw
from jaxrel.kernels.sampling.bits import random_bits, scale
from jaxrel.kernels.sampling.tables.hypergeometric import Thinning

_BLOCK = 32  # single draws proposed per step; each is compared with all the others


def _added(counts: jax.Array, missing: jax.Array, state: jax.Array, which: jax.Array) -> tuple[jax.Array, jax.Array]:
    """One subsample's counts with the first proposed observations that it lacks, and how many are then `missing`.

    A state's observations are exchangeable, so those already drawn can be taken to be its first ones.
    """
    place = jnp.arange(_BLOCK, dtype=jnp.int32)
    is_same = (state[:, None] == state) & (which[:, None] == which)
    first_proposal = jnp.min(jnp.where(is_same, place[:, None], _BLOCK), axis=0)
    is_new = (first_proposal == place) & (which >= counts.at[state].get(mode="promise_in_bounds"))
    n_new = running(jnp.add, is_new.astype(jnp.int32))
    taken = is_new & (n_new <= missing)
    return counts.at[state].add(taken.astype(jnp.int32), mode="promise_in_bounds"), jnp.maximum(missing - n_new[-1], 0)


class _Progress(NamedTuple):
    step: jax.Array
    counts: jax.Array
    missing: jax.Array
    """Negative where too many were drawn."""


def thinned_counts(words: jax.Array, plan: Thinning, row: jax.Array) -> jax.Array:
    """The counts of a subsample of the plan's sample number `row`, for each row of `key_words` in `words`.

    Drawing a few together shares the cost of each step. A subsample does not depend on the others.
    """
    n_draws, leaves_out, class_start, class_mask = plan.targets[row]
    start, mask, lowest, whole = plan.states[row]

    def bits(stream: jax.Array, size: int) -> jax.Array:
        return random_bits(words.T[:, :, None], stream, jnp.arange(size, dtype=jnp.uint32))

    def draw_binomials(now: _Progress) -> _Progress:
        drawn = lowest.astype(jnp.int32) + alias_draw(bits(4 * now.step, len(start)), plan.tables, start, mask)
        counts = jnp.where(now.missing[:, None] < 0, drawn, now.counts)
        return _Progress(now.step + 1, counts, n_draws.astype(jnp.int32) - jnp.sum(counts, axis=1, dtype=jnp.int32))

    def top_up(now: _Progress) -> _Progress:
        for_class, for_state, for_observation = (bits(4 * now.step + i, _BLOCK) for i in (1, 2, 3))
        chosen = alias_draw(for_class, plan.tables, class_start, class_mask)
        first, n_states, count = (x.at[chosen].get(mode="promise_in_bounds") for x in plan.classes[row])
        proposed = first + scale(for_state, n_states), scale(for_observation, count).astype(jnp.int32)
        return _Progress(now.step + 1, *jax.vmap(_added)(now.counts, now.missing, *lax.optimization_barrier(proposed)))

    nothing = jnp.zeros((len(words), len(start)), jnp.int32)
    now = _Progress(jnp.uint32(0), nothing, jnp.full(len(words), -1, jnp.int32))
    now = lax.while_loop(lambda now: jnp.any(now.missing < 0), draw_binomials, now)
    now = lax.while_loop(lambda now: jnp.any(now.missing > 0), top_up, now._replace(step=jnp.uint32(0)))
    return jnp.where(leaves_out > 0, whole.astype(jnp.int32) - now.counts, now.counts)
