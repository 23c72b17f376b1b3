"""Subsamples without replacement, from tables.

Keeping each observation with one fixed chance gives binomial counts, and given their total T these are a subsample
of size T. So we draw each state's count from a binomial table aimed a little short, redraw if T is too large, and
add the rest one by one. To keep more than half of a sample, we draw what to leave out.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.kernels.sampling.alias import REACH, alias_draw, alias_tables, table_sizes, tabulate, upper_count
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.kernels.sizes import pad_to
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
    margin = np.sqrt(2 * np.log1p(0.3 * spectra.n_states / (spread + 1)))
    chance = np.maximum(n_draws - margin * spread, 0) / sample_size
    mean = frequency * chance[:, None]
    lowest = np.maximum(mean - REACH * np.sqrt(mean), 0).astype(np.int64)
    sizes = table_sizes(np.minimum(upper_count(mean), frequency + 1) - lowest) * (multiplicity > 0)
    return Aim(n_draws, chance, lowest, sizes, table_sizes(spectra.n_classes))


def plan_thinning(spectra: Spectrum, size: np.ndarray, n_entries: int, n_slots: int) -> Thinning:
    """Build the tables on the host. Frequencies must descend, and the spectra's width must be a power of two."""
    frequency, multiplicity = spectra
    n_draws, chance, lowest, sizes, class_size = aim(spectra, size)
    seen, in_table = multiplicity > 0, np.arange(frequency.shape[1]) < class_size[:, None]
    lowest, sizes, whole = lowest[seen], sizes[seen], frequency[seen]
    odds = np.repeat(chance / (1 - chance), spectra.n_classes)
    _, binomials = tabulate(lowest, sizes, lambda count: (np.repeat(whole + 1, sizes) - count) * np.repeat(odds, sizes))
    tables = alias_tables(np.append((frequency * multiplicity)[in_table], binomials), np.append(class_size, sizes))
    per_class = np.stack([class_size.sum() + np.cumsum(sizes) - sizes, sizes - 1, lowest, whole]).astype(np.uint32)
    states = np.zeros((len(frequency), 4, n_slots), np.uint32)
    per_state = np.split(np.repeat(per_class, multiplicity[seen], axis=1), np.cumsum(spectra.n_states)[:-1], axis=1)
    for row, columns in zip(states, per_state, strict=True):
        row[:, : columns.shape[1]] = columns
    targets = np.stack([n_draws, n_draws < size, np.cumsum(class_size) - class_size, class_size - 1], axis=1)
    classes = np.stack([np.cumsum(multiplicity, axis=1) - multiplicity, multiplicity, frequency], axis=1)
    return Thinning(pad_to(tables, n_entries), targets.astype(np.uint32), classes.astype(np.uint32), states)


def thinned_counts(key: jax.Array, plan: Thinning, row: jax.Array) -> jax.Array:
    """The counts of one subsample of the plan's sample number `row`."""
    n_draws, leaves_out, class_start, class_mask = plan.targets[row]
    n_slots, words = plan.states.shape[-1], key_words(key)

    def draw_binomials(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        step, (start, mask, lowest, _) = state[0], plan.states[row]
        bits = random_bits(words, step, jnp.arange(n_slots, dtype=jnp.uint32))
        counts = lowest.astype(jnp.int32) + alias_draw(bits, plan.tables, start, mask)
        return step + 1, counts, n_draws.astype(jnp.int32) - jnp.sum(counts, dtype=jnp.int32)

    def top_up(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        step, counts, missing = state
        bits = random_bits(words, step, jnp.arange(3 * _BLOCK, dtype=jnp.uint32)).reshape(3, _BLOCK)
        chosen = alias_draw(bits[0], plan.tables, class_start, class_mask)
        first, n_states, whole = (x.at[chosen].get(mode="promise_in_bounds") for x in plan.classes[row])
        # A state's observations are exchangeable, so those already drawn can be taken to be its first ones.
        where, which = first + scale(bits[1], n_states), scale(bits[2], whole).astype(jnp.int32)

        def add(state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            # Reading one step ahead, after the write, lets XLA update the array in place.
            i, counts, missing, held = state
            is_new = (which[i] >= held).astype(jnp.int32)
            counts = lax.dynamic_update_index_in_dim(counts, held + is_new, where[i], 0)
            return i + 1, counts, missing - is_new, counts[where[i + 1]]

        start: tuple[jax.Array, ...] = jnp.uint32(0), counts, missing, counts[where[0]]
        _, counts, missing, _ = lax.while_loop(lambda state: (state[0] < _BLOCK) & (state[2] > 0), add, start)
        return step + 1, counts, missing

    state = jnp.uint32(0), jnp.zeros(n_slots, jnp.int32), jnp.int32(-1)
    state = lax.while_loop(lambda state: state[2] < 0, draw_binomials, state)
    counts = lax.while_loop(lambda state: state[2] > 0, top_up, state)[1]
    return jnp.where(leaves_out > 0, plan.states[row, 3].astype(jnp.int32) - counts, counts)
