"""Random bits that fuse into the kernel that uses them."""

import jax
import jax.numpy as jnp
from jax import lax

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def key_words(key: jax.Array) -> jax.Array:
    """Two uint32 that stand for `key`, whatever its generator. The key must not be used again."""
    words = jax.random.key_data(key)
    return words if words.shape == (2,) else jax.random.bits(key, (2,), jnp.uint32)


def random_bits(words: jax.Array, stream: jax.Array, index: jax.Array) -> jax.Array:
    """The uint32 at each `index` of a numbered stream, by Threefry-2x32 (Salmon et al. 2011).

    This is JAX's own generator, written out. On a CPU, JAX runs its rounds as a loop that cannot be fused.
    """
    keys = words[0], words[1], words[0] ^ words[1] ^ jnp.uint32(0x1BD11BDA)
    x, y = stream.astype(jnp.uint32) + keys[0], index.astype(jnp.uint32) + keys[1]
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return lax.optimization_barrier(x ^ y)  # or XLA computes them again for each use


def random_shares(words: jax.Array, stream: jax.Array, index: jax.Array) -> jax.Array:
    """`random_bits` as uniform floats above 0. In 32 bits one may round to 1."""
    return (random_bits(words, stream, index).astype(float) + 0.5) / 2.0**32


def scale(bits: jax.Array, n: jax.Array) -> jax.Array:
    """Random bits as a whole number below `n`: floor(bits * n / 2^32), without 64-bit integers."""
    low, high = bits & 0xFFFF, bits >> 16
    n_low, n_high = n & 0xFFFF, n >> 16
    middle = high * n_low + ((low * n_low) >> 16)
    return high * n_high + (middle >> 16) + ((low * n_high + (middle & 0xFFFF)) >> 16)
