"""Subsamples without replacement, from tables.

Keeping each observation with one fixed chance gives binomial counts, and given their total T these are a subsample
of size T. So we draw each state's count from a binomial table aimed a little short, redraw if T is too large, and
add the rest one by one. To keep more than half of a sample, we draw what to leave out.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.sampling.bits import random_bits, scale
from jaxrel.kernels.sampling.tables.alias import REACH, alias_draw, alias_tables, table_sizes, tabulate, upper_count
from jaxrel.records.spectrum import AnyArray, Spectrum

_BLOCK = 128  # single draws proposed per step


class Thinning(NamedTuple):
    """Tables for several samples. Each array but the first has a row per sample, with its commonest states first."""

    tables: AnyArray
    """Alias tables: for each sample one that picks a class, and for each class a binomial one."""
    targets: AnyArray
    """How many to draw, whether those are the ones left out, and the start and mask of the table of classes."""
    classes: AnyArray
    """Each class's first state, number of states, and count."""
    states: AnyArray
    """The start of each state's table, its mask, the count that its first slot stands for, and the state's count."""


class Aim(NamedTuple):
    """Where the tables of several samples lie."""

    n_draws: np.ndarray
    chance: np.ndarray
    lowest: np.ndarray
    sizes: np.ndarray
    """The slots of each class's table; 0 for padding."""
    class_size: np.ndarray


def aim(spectra: Spectrum, size: np.ndarray) -> Aim:
    """Lay out the tables for subsamples of `size`, each row by its own counts alone."""
    frequency, multiplicity = spectra
    sample_size = spectra.sample_size
    n_draws = np.minimum(size, sample_size - size)
    spread = np.sqrt(n_draws * (1 - n_draws / sample_size))
    # The more states, the more a redraw costs beside single draws, and the shorter we aim.
    margin = np.sqrt(2 * np.log1p(2 * spectra.n_states / (spread + 1)))
    chance = np.maximum(n_draws - margin * spread, 0) / sample_size
    mean = frequency * chance[:, None]
    lowest = np.maximum(mean - REACH * np.sqrt(mean), 0).astype(np.int64)
    sizes = table_sizes(np.minimum(upper_count(mean), frequency + 1) - lowest) * (multiplicity > 0)
    return Aim(n_draws, chance, lowest, sizes, table_sizes(spectra.n_classes))


def plan_thinning(spectra: Spectrum, size: np.ndarray, n_entries: int, n_slots: int, n_rows: int) -> Thinning:
    """Build the tables on the host. Frequencies must descend, and the spectra's width must be a power of two."""
    frequency, multiplicity = spectra
    n_draws, chance, lowest, sizes, class_size = aim(spectra, size)
    seen, in_table = multiplicity > 0, np.arange(frequency.shape[1]) < class_size[:, None]
    lowest, sizes, whole = lowest[seen], sizes[seen], frequency[seen]
    odds = np.repeat(chance / (1 - chance), spectra.n_classes)
    _, binomials = tabulate(lowest, sizes, lambda count: (np.repeat(whole + 1, sizes) - count) * np.repeat(odds, sizes))
    tables = alias_tables(np.append((frequency * multiplicity)[in_table], binomials), np.append(class_size, sizes))
    per_class = np.stack([class_size.sum() + np.cumsum(sizes) - sizes, sizes - 1, lowest, whole]).astype(np.uint32)
    states = np.zeros((n_rows, 4, n_slots), np.uint32)
    per_state = np.split(np.repeat(per_class, multiplicity[seen], axis=1), np.cumsum(spectra.n_states)[:-1], axis=1)
    for row, columns in zip(states, per_state, strict=False):
        row[:, : columns.shape[1]] = columns
    targets = np.stack([n_draws, n_draws < size, np.cumsum(class_size) - class_size, class_size - 1], axis=1)
    classes = np.stack([np.cumsum(multiplicity, axis=1) - multiplicity, multiplicity, frequency], axis=1)
    return Thinning(pad_to(tables, n_entries), *(pad_to(x, n_rows, 0, np.uint32) for x in (targets, classes)), states)  # type: ignore[call-arg]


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
