"""Signs that a recording repeats itself."""

import jax
import jax.numpy as jnp

_BAND = 128  # frequencies: enough for a steady mean, and so few that a rhythm such as theta spans several bands


def whitened_power(spins: jax.Array, n_times: jax.Array) -> jax.Array:
    """A unit's power at each frequency but the highest, over the mean in its band, less 1.

    That removes the unit's own dynamics, and leaves the sharp lines of a stimulus that repeats. `spins` has `n_times`
    of -1 and +1, then at least as many zeros, up to a multiple of 256.
    """
    mean = spins.sum() / n_times
    waves = jnp.fft.rfft(jnp.where(spins == 0, 0, spins - mean))[:-1].reshape(-1, _BAND)
    power = waves.real**2 + waves.imag**2
    level = power.mean(axis=1, keepdims=True)
    # Any two spikes recur at their own distance, so a unit with under sqrt(n_times) of them counts for less.
    weight = jnp.minimum(jnp.sqrt(n_times) * (1 - jnp.abs(mean)) / 2, 1)
    return weight * (power / jnp.where(level > 0, level, 1) - 1).ravel()
