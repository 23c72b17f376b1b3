"""Resamples of whole blocks or trials."""

from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp

from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.kernels.sampling.resample import spectrum_of_draw
from jaxrel.records.spectrum import AnyArray, Spectrum


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Units:
    """A sample cut into independent units: `state[i]` occurs `times[i]` times in `unit[i]`. Padded with zeros."""

    counts: AnyArray
    """Of each state in the whole sample, from the commonest down."""
    unit: AnyArray
    state: AnyArray
    times: AnyArray
    n_units: AnyArray
    n_slots: int = field(metadata={"static": True})
    """The padded number of units."""
    n_sorted: int = field(metadata={"static": True})
    n_classes: int = field(metadata={"static": True})

    def wider(self) -> "Units":
        """The same units with twice the room for a spectrum, like `Sampler.wider`."""
        return replace(self, n_sorted=2 * self.n_sorted, n_classes=2 * self.n_classes)


def resample_units(key: jax.Array, units: Units) -> Spectrum:
    """The spectrum of as many units as there are, drawn with replacement."""
    index = jnp.arange(units.n_slots, dtype=jnp.uint32)
    n_units = units.n_units.astype(jnp.uint32)
    chosen = scale(random_bits(key_words(key), jnp.uint32(0), index), n_units)
    copies = jnp.zeros(units.n_slots, jnp.int32).at[chosen].add((index < n_units).astype(jnp.int32))
    added = copies.at[units.unit].get(mode="promise_in_bounds") * units.times
    counts = jnp.zeros(len(units.counts), jnp.int32).at[units.state].add(added, mode="promise_in_bounds")
    return spectrum_of_draw(counts[:0], counts, units.n_sorted, units.n_classes)
