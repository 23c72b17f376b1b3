"""Reading an alias table, with one gather per draw."""

import jax
import jax.numpy as jnp


def alias_draw(bits: jax.Array, tables: jax.Array, start: jax.Array | int, mask: jax.Array) -> jax.Array:
    """Turn 32 random bits into an outcome of the table at `start`, which has `mask + 1` slots."""
    slot = bits & mask
    entry = tables.at[start + slot].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jnp.where(bits < (entry & ~mask), slot, entry & mask).astype(jnp.int32)
