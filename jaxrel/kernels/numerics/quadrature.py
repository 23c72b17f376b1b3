"""Integrals over one peak of unknown place and width."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float

_NEGLIGIBLE = 24  # nats below the peak
_N_PROBES = 24


def average(
    log_weight_and_value: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    low: ArrayLike,
    high: ArrayLike,
    n_zooms: int,
    n_nodes: int,
) -> tuple[jax.Array, jax.Array]:
    """The log of a weight's integral from `low` to `high`, and the weighted mean of a value.

    The peak may be of any width, so coarse grids first close in on it, by a factor of up to 12 each.
    """
    from scipy.special import roots_legendre  # slow to import, and most runs integrate nothing

    def evaluate(points: jax.Array) -> tuple[jax.Array, jax.Array]:
        # Fused into the sums below, a long formula takes a GPU's compiler minutes.
        log_weight, value = map(lax.optimization_barrier, jax.vmap(log_weight_and_value)(points))
        return log_weight, value

    def zoom(_: int, ends: jax.Array) -> jax.Array:
        step = (ends[1] - ends[0]) / _N_PROBES
        probes = ends[0] + step * (jnp.arange(_N_PROBES) + 0.5)
        log_weight = evaluate(probes)[0]
        matters = log_weight >= log_weight.max() - _NEGLIGIBLE
        inner = jnp.stack([probes.min(where=matters, initial=jnp.inf), probes.max(where=matters, initial=-jnp.inf)])
        return jnp.clip(inner + step * jnp.array([-1, 1]), ends[0], ends[1])

    start, end = lax.fori_loop(0, n_zooms, zoom, jnp.stack([as_float(low), as_float(high)]))
    nodes, node_weights = (as_float(x.tolist()) for x in roots_legendre(n_nodes))
    log_weight, value = evaluate(start + (end - start) * (nodes + 1) / 2)
    log_weight += jnp.log(node_weights * (end - start) / 2)
    return jax.nn.logsumexp(log_weight), jnp.sum(jax.nn.softmax(log_weight) * value)
