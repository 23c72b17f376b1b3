"""A Metropolis chain on the spectra of size M, with moves large enough to leave the ascent's local maxima."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, spectrum_of_small_counts
from jaxrel.kernels.numerics.special import as_float
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.records.spectrum import AnyArray, Spectrum


class ChainState(NamedTuple):
    """A sample, in ascending order with its padding last, and its objective."""

    spectrum: Spectrum
    objective: AnyArray


class StepInfo(NamedTuple):
    """What a step did."""

    accepted: jax.Array


def random_start(key: jax.Array, sample_size: ArrayLike, n_states: ArrayLike, capacity: int) -> Spectrum:
    """One observation of each of `n_states` states, and the rest spread evenly at random; for M up to `capacity`."""
    index = jnp.arange(capacity, dtype=jnp.uint32)
    drawn = scale(random_bits(key_words(key), jnp.uint32(0), index), jnp.asarray(n_states, jnp.uint32))
    counts = jnp.zeros(capacity, jnp.int32).at[jnp.where(index < n_states, index, drawn)].add(index < sample_size)
    return spectrum_of_small_counts(counts, capacity, max_classes(capacity) + 2)


def _add_states(spectrum: Spectrum, count: jax.Array, change: jax.Array) -> Spectrum:
    """An ordered spectrum with `change` more states of this `count`. It needs a free slot if the count is new."""
    frequency, multiplicity = spectrum
    below, is_class = (multiplicity > 0) & (frequency < count), (multiplicity > 0) & (frequency == count)
    old = jnp.sum(jnp.where(is_class, multiplicity, 0))
    new = jnp.where(count > 0, old + change, 0)
    here = ~below & jnp.append(True, below[:-1]) & (new > 0)

    def moved(field: jax.Array, value: jax.Array) -> jax.Array:
        opened, closed = jnp.pad(field[:-1], (1, 0)), jnp.pad(field[1:], (0, 1))
        above = jnp.where((old > 0) == (new > 0), field, jnp.where(new > 0, opened, closed))
        return jnp.where(here, value.astype(field.dtype), jnp.where(below, field, above))

    return Spectrum(moved(frequency, count), moved(multiplicity, new))


def passing(source: jax.Array, target: jax.Array, n: jax.Array) -> jax.Array:
    """The move that passes `n` observations from a state of count `source` to one of count `target`."""
    return jnp.array([[source, -1], [target, -1], [source - n, 1], [target + n, 1]])


def apply_move(spectrum: Spectrum, move: jax.Array) -> Spectrum:
    """Make a move: rows of a count, and a change in its number of states. Count 0 stands for no state."""
    for count, change in move:
        spectrum = jax.lax.optimization_barrier(_add_states(spectrum, count, change))
    return spectrum


def _propose(u: jax.Array, spectrum: Spectrum) -> tuple[Spectrum, jax.Array]:
    """A move made from four uniform numbers, and the chance of its reverse over its own chance (0 if impossible).

    A third of the moves pass any number of observations from one state to another, or to a new one. The other four
    kinds are equally likely: join two states or split one; dissolve a state into singletons or build one from them.
    """
    frequency, multiplicity = spectrum
    size, n_classes = spectrum.sample_size, spectrum.n_classes

    def log_uniform(u: jax.Array, top: jax.Array) -> jax.Array:
        return jnp.clip((top + 1.0) ** u, 1, top).astype(frequency.dtype)

    def chance(n: jax.Array, top: jax.Array) -> jax.Array:
        return jnp.log1p(1 / n) / jnp.log1p(as_float(top))

    def held(count: jax.Array) -> jax.Array:
        return jnp.sum(jnp.where(frequency == count, multiplicity, 0))

    source, other = frequency[(u[1:3] * n_classes).astype(int)]
    target = jnp.append(0, frequency)[(u[2] * (n_classes + 1)).astype(int)]
    n, built = log_uniform(u[3], source), log_uniform(u[3], size)
    part = 1 + (u[3] * (source - 1)).astype(source.dtype)
    kind = jnp.maximum((6 * u[0]).astype(jnp.int32) - 1, 0)
    moves, possible = zip(
        (passing(source, target, n), (source != target) | (held(source) > 1)),
        (passing(source, other, source), (source != other) | (held(source) > 1)),
        (passing(source, 0 * source, part), source > 1),
        (jnp.array([[source, -1], [0, 0], [0, 0], [1, source]]), source > 0),
        (jnp.array([[1, -built], [0, 0], [0, 0], [built, 1]]), held(jnp.array(1)) >= built),
        strict=True,
    )
    allowed = jax.lax.select_n(kind, *possible)
    proposal = apply_move(spectrum, jax.lax.select_n(kind, *moves) * allowed)
    before, after = as_float(n_classes), as_float(proposal.n_classes)
    odds = jax.lax.select_n(
        kind,
        before * (before + 1) / (after * (after + 1)) * chance(n, target + n) / chance(n, source),
        before**2 / (after * (source + other - 1)),
        before * (source - 1) / after**2,
        before * chance(source, size),
        1 / (after * chance(built, size)),
    )
    return proposal, odds * allowed


def metropolis_step(
    key: jax.Array, state: ChainState, objective: Callable[[Spectrum], jax.Array], temperature: ArrayLike
) -> tuple[ChainState, StepInfo]:
    """One step. At a fixed temperature, a spectrum's stationary weight is exp(objective / temperature).

    The spectrum needs `max_classes(M) + 2` slots, as `random_start` gives it.
    """
    u = (as_float(random_bits(key_words(key), jnp.uint32(0), jnp.arange(5)) >> 9) + 0.5) / 2**23
    spectrum, odds = _propose(u[:4], state.spectrum)
    proposal = ChainState(spectrum, objective(spectrum))
    accepted = (odds > 0) & (proposal.objective - state.objective >= temperature * jnp.log(u[4] / odds))
    changed = jnp.any(
        (spectrum.frequency != state.spectrum.frequency) | (spectrum.multiplicity != state.spectrum.multiplicity)
    )
    return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), proposal, state), StepInfo(accepted & changed)
