"""Synthetic data for the goodness of a fit: the data's own values below the minimum, and the power law from there."""

from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.counting.spectrum import pack_classes, void_unless
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.numerics.special import as_float
from jaxrel.kernels.power_laws.fit import power_law_tail
from jaxrel.kernels.sampling.binomial import multinomial
from jaxrel.records.spectrum import AnyArray, Spectrum


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PowerLawSampler:
    """Values up to some point are drawn as a histogram, and the few beyond it one by one."""

    n_values: AnyArray
    exponent: AnyArray
    minimum: AnyArray
    body: Spectrum
    """The data below the minimum."""
    n_near: int = field(metadata={"static": True})
    room: int = field(metadata={"static": True})
    n_classes: int = field(metadata={"static": True})

    def wider(self) -> "PowerLawSampler":
        """The same sampler with twice the room. It makes the same draws from the same keys."""
        return replace(self, room=2 * self.room, n_classes=2 * self.n_classes)


def power_law_sampler(spectrum: Spectrum, exponent: float, minimum: float) -> PowerLawSampler:
    """Prepare to draw data sets like the unpadded `spectrum`, under its fit. This runs on the host."""
    below = spectrum.frequency < minimum
    n_tail = spectrum.multiplicity[~below].sum()

    def n_beyond(n_near: np.ndarray) -> np.ndarray:  # roughly, by the continuous law
        return n_tail * (1 + n_near / (minimum - 0.5)) ** (1 - exponent)

    options = 2 ** np.arange(6, 21)
    n_near = int(options[np.argmin(options + 2 * n_beyond(options))])
    n_far = float(n_beyond(np.array(n_near)))
    occupied = below.sum() + n_far - np.expm1(np.diff(n_beyond(np.arange(n_near + 1)))).sum()
    return PowerLawSampler(
        n_values=spectrum.multiplicity.sum(),
        exponent=exponent,
        minimum=minimum,
        body=Spectrum(*(pad_to(x[below], bucket(below.sum()), dtype=float) for x in spectrum)),
        n_near=n_near,
        # Several standard deviations to spare, so that a draw seldom has to be made again.
        room=bucket(n_far + 7 * n_far**0.5 + 9),
        n_classes=fine_bucket(occupied + 4 * occupied**0.5, coarse_below=512),
    )


def draw_power_law(key: jax.Array, sampler: PowerLawSampler) -> Spectrum:
    """One synthetic data set, with its values as floats. If it is not `valid`, call again with `sampler.wider()`."""
    exponent = as_float(sampler.exponent)
    minimum = as_float(sampler.minimum)
    near_key, far_key = jax.random.split(key)
    near = minimum + jnp.arange(sampler.n_near)
    n_tail = sampler.n_values - jnp.sum(sampler.body.multiplicity)
    at, beyond = power_law_tail(exponent, minimum, near)
    weights = jnp.concatenate([sampler.body.multiplicity, n_tail * at, n_tail * beyond[-1:]])
    counts = multinomial(near_key, sampler.n_values, weights)

    # Invert the continuous law, which out here is right to within one; then settle that with the exact one.
    start = near[-1] + 1
    u = 1 - jax.random.uniform(far_key, (sampler.room,))
    far = jnp.floor(jnp.minimum((start - 0.5) * u ** (1 / (1 - exponent)), jnp.finfo(u.dtype).max / 1e9) + 0.5)
    at, beyond = power_law_tail(exponent, start, far)
    far = jnp.maximum(far + (beyond >= u) - (at + beyond < u), start)
    far = jnp.sort(jnp.where(jnp.arange(sampler.room) < counts[-1], far, 0))
    multiplicity = jnp.concatenate([counts[:-1], far > 0], dtype=int)
    frequency = jnp.where(multiplicity > 0, jnp.concatenate([sampler.body.frequency, near, far]), 0)
    return void_unless(counts[-1] <= sampler.room, pack_classes(frequency, multiplicity, sampler.n_classes)[0])
