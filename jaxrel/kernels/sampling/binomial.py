"""Binomial and multinomial draws at any count. `jax.random`'s lose their law in float32 from n = 1e6."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import checked_jit
from jaxrel.kernels.numerics.special import as_float, log1p, rising_rest

_TILE = 256  # splits drawn side by side


def _by_inversion(key: jax.Array, n: jax.Array, p: jax.Array) -> jax.Array:
    """Walk up the distribution function; for n p < 10."""
    n = as_float(n)

    def walking(state: tuple[jax.Array, jax.Array, jax.Array]) -> jax.Array:
        _, left, mass = state
        return (left >= mass) & (mass > 0.01 * jnp.finfo(mass.dtype).eps)

    def step(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        k, left, mass = state
        onward = (k + 1, left - mass, mass * (n - k) * p / ((k + 1) * (1 - p)))
        return jax.tree.map(lambda new, old: jnp.where(walking(state), new, old), onward, state)

    start = jnp.zeros_like(p), jax.random.uniform(key, p.shape), jnp.exp(n * log1p(-p))
    return jnp.minimum(lax.while_loop(lambda state: walking(state).any(), step, start)[0], n).astype(int)


def _by_rejection(key: jax.Array, n: jax.Array, p: jax.Array, wanted: jax.Array) -> jax.Array:
    """Hoermann's BTRS (1993), for n p >= 10, as an offset from the mode so that no digit is lost."""
    size = as_float(n)
    q = 1 - p
    spread = jnp.sqrt(size * p * q)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    mode = jnp.floor((size + 1) * p)
    rest = size - mode
    tilt = (size + 1) * p - mode - q  # (rest + 1) p - (mode + 1) q

    def attempt(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        number, waiting, offset = state
        u, v = jax.random.uniform(jax.random.fold_in(key, number), (2, *p.shape))
        edge = 0.5 - jnp.abs(u - 0.5)
        step = jnp.floor((2 * a / edge + b) * (u - 0.5) + (size * p - mode + 0.5))
        log_odds = step * log1p((tilt - step) / ((mode + step + 1) * q))
        log_odds -= rising_rest(mode + 1, step) + rising_rest(rest + 1, -step)
        below = v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b) <= jnp.exp(log_odds)
        accept = waiting & (step >= -mode) & (step <= rest) & below
        return number + 1, waiting & ~accept, jnp.where(accept, step, offset)

    offset = lax.while_loop(lambda state: state[1].any(), attempt, (jnp.int32(0), wanted, jnp.zeros_like(p)))[2]
    return mode.astype(int) + offset.astype(int)


def _split(key: jax.Array, n: jax.Array, left: jax.Array, right: jax.Array) -> jax.Array:
    """How many of `n` draws fall on the weight `left` and not on `right`."""
    p = jnp.where(left + right > 0, jnp.minimum(left, right) / (left + right), 0)
    large = n * p >= 10
    first, second = jax.random.split(key)
    fewer = jnp.where(large, _by_rejection(first, n, p, large), _by_inversion(second, n, jnp.where(large, 0, p)))
    return jnp.where(left <= right, fewer, n - fewer)


@checked_jit
def multinomial(key: jax.Array, sample_size: ArrayLike, weights: ArrayLike) -> jax.Array:
    """Integer counts of `sample_size` draws from the vector `weights`, which need not be normalised.

    It splits the draws down a binary tree, so its time does not depend on `sample_size`, and all of its
    arguments may be traced. For many resamples of one sample, `resample` is faster. Weights that are
    negative, not finite or all zero give no draws at all.
    """
    weights = as_float(weights)
    n_leaves = max(2, 1 << (len(weights) - 1).bit_length())
    levels = [jnp.pad(weights, (0, n_leaves - len(weights)))]
    while len(levels[-1]) > 1:
        levels.append(levels[-1][0::2] + levels[-1][1::2])
    tree = jnp.concatenate([jnp.zeros(1), *levels[::-1]])  # a heap: node i has children 2i and 2i + 1
    tile = min(_TILE, n_leaves // 2)

    def split_nodes(counts: jax.Array, first: jax.Array) -> tuple[jax.Array, None]:
        # Near the root a tile runs on into the next level. What it writes for those nodes is overwritten later.
        n = lax.dynamic_slice(counts, (first,), (tile,))
        children = lax.dynamic_slice(tree, (2 * first,), (2 * tile,))
        left = _split(jax.random.fold_in(key, first), n, children[0::2], children[1::2])
        return lax.dynamic_update_slice(counts, jnp.stack([left, n - left], axis=1).ravel(), (2 * first,)), None

    firsts = [1 << level for level in range(tile.bit_length() - 1)] + list(range(tile, n_leaves, tile))
    sound = jnp.all(weights >= 0) & (tree[1] > 0) & jnp.isfinite(tree[1])
    counts = jnp.zeros(2 * n_leaves, int).at[1].set(jnp.where(sound, jnp.asarray(sample_size, int), 0))
    return lax.scan(split_nodes, counts, jnp.array(firsts, jnp.int32))[0][n_leaves : n_leaves + len(weights)]
