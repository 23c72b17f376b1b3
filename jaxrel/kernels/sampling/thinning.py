"""Subsamples without replacement, from tables.

Keeping each observation with one fixed chance gives binomial counts, and given their total T these are a subsample
of size T. So we draw each state's count from a binomial table aimed a little short, redraw if T is too large, and
add the rest one by one. To keep more than half of a sample, we draw what to leave out.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.sampling.alias import alias_draw
from jaxrel.kernels.sampling.bits import random_bits, scale
from jaxrel.kernels.sampling.tables.hypergeometric import Thinning

_BLOCK = 128  # single draws proposed per step


def _add_in_turn(counts: jax.Array, missing: jax.Array, where: jax.Array, which: jax.Array) -> tuple[jax.Array, ...]:
    """For each subsample, add the proposed observations that it lacks, until none is `missing`. Arrays are flat."""

    def add(state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        # Reading one step ahead, after the write, lets XLA update the array in place.
        i, counts, left, held = state
        is_new = (which[i] >= held).astype(jnp.int32)
        counts = lax.dynamic_update_index_in_dim(counts, held + is_new, where[i], 0)
        return i + 1, counts, left - is_new, counts[where[i + 1]]

    def fill(lane: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        counts, still_missing = state
        start: tuple[jax.Array, ...] = lane * _BLOCK, counts, missing[lane], counts[where[lane * _BLOCK]]
        _, counts, left, _ = lax.while_loop(lambda x: (x[0] < (lane + 1) * _BLOCK) & (x[2] > 0), add, start)
        return counts, lax.dynamic_update_index_in_dim(still_missing, left, lane, 0)

    return lax.fori_loop(jnp.uint32(0), jnp.uint32(len(missing)), fill, (counts, jnp.zeros_like(missing)))


def thinned_counts(words: jax.Array, plan: Thinning, row: jax.Array) -> jax.Array:
    """The counts of a subsample of the plan's sample number `row`, for each row of `key_words` in `words`.

    Drawing a few together shares the cost of each step. A subsample does not depend on the others.
    """
    n_draws, leaves_out, class_start, class_mask = plan.targets[row]
    (start, mask, lowest, whole), n_lanes = plan.states[row], len(words)

    def bits(stream: jax.Array, size: int) -> jax.Array:
        return random_bits(words.T[:, :, None], stream, jnp.arange(size, dtype=jnp.uint32))

    def draw_binomials(state: Any) -> Any:
        step, counts, missing = state
        drawn = lowest.astype(jnp.int32) + alias_draw(bits(4 * step, len(start)), plan.tables, start, mask)
        counts = jnp.where(missing[:, None] < 0, drawn, counts)
        return step + 1, counts, n_draws.astype(jnp.int32) - jnp.sum(counts, axis=1, dtype=jnp.int32)

    def top_up(state: Any) -> Any:
        step, counts, missing = state
        for_class, for_state, for_observation = (bits(4 * step + i, _BLOCK) for i in (1, 2, 3))
        chosen = alias_draw(for_class, plan.tables, class_start, class_mask)
        first, n_states, count = (x.at[chosen].get(mode="promise_in_bounds") for x in plan.classes[row])
        # A state's observations are exchangeable, so those already drawn can be taken to be its first ones.
        where = first + scale(for_state, n_states) + len(start) * jnp.arange(n_lanes, dtype=jnp.uint32)[:, None]
        which = scale(for_observation, count).astype(jnp.int32)
        return step + 1, *_add_in_turn(counts, missing, where.ravel(), which.ravel())

    state: Any = jnp.uint32(0), jnp.zeros((n_lanes, len(start)), jnp.int32), jnp.full(n_lanes, -1, jnp.int32)
    _, counts, missing = lax.while_loop(lambda state: jnp.any(state[2] < 0), draw_binomials, state)
    state = jnp.uint32(0), counts.ravel(), missing
    counts = lax.while_loop(lambda state: jnp.any(state[2] > 0), top_up, state)[1].reshape(n_lanes, -1)
    return jnp.where(leaves_out > 0, whole.astype(jnp.int32) - counts, counts)
