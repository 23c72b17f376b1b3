"""The own curve of a sample whose counts below some least one were set to zero.

Two such samples share fewer states than their own curves promise, which would pass for a divergence. So the own curve
becomes the sum of the squares of each state's mean presence after the filter. That has no stable unbiased estimate.
Instead each low count stands for states on a grid of Poisson rates, with weights that make the bias least.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.information.divergence import MOST_DEPTHS, log_missed, presence, presence_twice
from jaxrel.kernels.numerics.precision import full_precision

N_LOW_COUNTS = 96  # no filter that is looked for touches a state with a higher count
_N_RATES = 48  # even in the square root, up to half of those counts
_RIDGE = 1e-3  # trades the last of the bias for variance


def poisson_table() -> tuple[np.ndarray, np.ndarray]:
    """On the host: the rates, and the chance of each low count at each."""
    rates = np.linspace(0, 1, _N_RATES + 1)[1:] ** 2 * N_LOW_COUNTS / 2
    ratios = np.column_stack([np.exp(-rates), rates[:, None] / np.arange(1, N_LOW_COUNTS)])
    return rates, np.cumprod(ratios, axis=1)


def rate_weights(least_count: int) -> np.ndarray:
    """On the host: how many states at each rate one state of each low count stands for, by ridge regression."""
    rates, chances = poisson_table()
    counts = np.arange(N_LOW_COUNTS)
    # What is fitted grows as the square of a low rate, so the errors are taken relative to that.
    per_rate = np.minimum(rates, least_count) ** -2.0
    per_count = (counts >= least_count) * least_count**2
    design = per_rate[:, None] * chances * per_count
    gram = np.einsum("ra,rb->ab", design, design) + _RIDGE * np.eye(N_LOW_COUNTS)
    return per_count[:, None] * np.linalg.solve(gram, design.T * per_rate)


@full_precision
def filter_correction(n_states: jax.Array, size: jax.Array, least_count: jax.Array, chances: jax.Array) -> jax.Array:
    """What to add to the own curve of a sample that stands for `n_states` at each rate of the `poisson_table`."""
    counts = jnp.arange(N_LOW_COUNTS)
    kept = chances * (counts >= least_count)
    wanted = (kept @ presence(counts[:, None], log_missed(size, MOST_DEPTHS))) ** 2
    return n_states @ (wanted - kept @ presence_twice(counts, size, MOST_DEPTHS))
