"""Zipf's law without criticality: independent spins in a field that is not observed (Schwab, Nemenman & Mehta 2014)."""

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.quadrature import average
from jaxrel.kernels.numerics.special import as_float
from jaxrel.kernels.sampling.bits import key_words, random_shares

N_NODES = 1024  # of each integral over the field


def hidden_field_spins(
    key: jax.Array, sample_size: int, n_spins: int, mean: ArrayLike = 0.0, scale: ArrayLike = 1.0
) -> tuple[jax.Array, jax.Array]:
    """Rows of spins, and each row's field h: a normal draw, given which each spin is +1 with odds exp(2h)."""
    field_key, spin_key = jax.random.split(key)
    field = as_float(mean) + as_float(scale) * jax.random.normal(field_key, (sample_size,))
    shares = random_shares(key_words(spin_key), *jnp.indices((sample_size, n_spins), jnp.uint32, sparse=True))
    return jnp.where(shares <= jax.nn.sigmoid(2 * field)[:, None], jnp.int8(1), jnp.int8(-1)), field


def hidden_field_log_probability(
    n_spins: int, mean: ArrayLike = 0.0, scale: ArrayLike = 1.0, width: int = 1
) -> jax.Array:
    """The log probability of any one row with 0, 1, ... `n_spins` spins up, the field averaged out.

    `width` of the integrals are taken side by side.
    """
    reach = 9 + jnp.sqrt(2 * n_spins * (1 + 2 * jnp.abs(as_float(mean))))  # rare rows come from far-off fields

    def of_row(up: jax.Array) -> jax.Array:
        def at(z: jax.Array) -> tuple[jax.Array, jax.Array]:
            odds = 2 * (mean + scale * z)
            return up * jax.nn.log_sigmoid(odds) + (n_spins - up) * jax.nn.log_sigmoid(-odds) + norm.logpdf(z), z

        return average(at, -reach, reach, n_zooms=8, n_nodes=N_NODES)[0]

    return jax.lax.map(of_row, jnp.arange(n_spins + 1), batch_size=width if width > 1 else None)


def explained_share(values: jax.Array, group: jax.Array, present: jax.Array, n_groups: int | None = None) -> jax.Array:
    """One less the variance of the `present` values within groups over their whole variance, both unbiased.

    Groups lie in `range(n_groups)`, by default `range(len(values))`. Where a group tells nothing, the share is 0 on
    average and can be negative.
    """
    present = jnp.asarray(present, bool)
    n_groups = n_groups or len(values)
    size = jnp.zeros(n_groups, jnp.int32).at[group].add(present.astype(jnp.int32))
    n = jnp.sum(size)

    def group_means(x: jax.Array) -> jax.Array:
        return jnp.zeros(n_groups).at[group].add(jnp.where(present, x, 0)) / jnp.maximum(size, 1)

    mean = group_means(values)
    if mean.dtype != jnp.float64:  # a sum of a million terms, added one at a time, keeps only two digits
        for _ in range(2):
            mean += group_means(values - mean[group])
    within = jnp.sum(jnp.where(present, values - mean[group], 0) ** 2)
    between = jnp.sum(size * (mean - jnp.sum(size * mean) / n) ** 2)
    return 1 - within / (n - jnp.sum(size > 0)) * (n - 1) / (within + between)
