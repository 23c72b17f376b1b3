"""Differences between groups of samples. `labels` number the groups from 0; a label of `n_groups` is padding."""

from typing import NamedTuple

import jax
import jax.numpy as jnp


class Differences(NamedTuple):
    """The groups' means, and for each pair in the order of `itertools.combinations`, the second less the first."""

    means: jax.Array
    difference: jax.Array
    standard_error: jax.Array
    degrees_of_freedom: jax.Array


def _means(values: jax.Array, members: jax.Array) -> jax.Array:
    return jnp.sum(members * values, axis=-1) / jnp.sum(members, axis=-1)


def welch(values: jax.Array, labels: jax.Array, n_groups: int) -> Differences:
    """Differences of means with errors that allow each group its own variance (Welch 1947)."""
    members = labels == jnp.arange(n_groups)[:, None]
    means = _means(values, members)
    freedom = jnp.sum(members, axis=1) - 1
    variance = _means((values - means[:, None]) ** 2, members) / freedom
    first, second = jnp.triu_indices(n_groups, 1)
    total = variance[first] + variance[second]
    spread = variance**2 / freedom
    degrees = jnp.where(total > 0, total**2 / (spread[first] + spread[second]), 1)
    return Differences(means, means[second] - means[first], jnp.sqrt(total), degrees)


def separations(values: jax.Array, labels: jax.Array, n_groups: int) -> jax.Array:
    """|t| for each pair of groups. It stays finite where groups have no spread, and is 0 if all values are equal."""
    found = welch(values, labels, n_groups)
    rounding = 64 * jnp.finfo(values.dtype).eps * jnp.max(jnp.abs(values))
    gap = jnp.abs(found.difference)
    return jnp.where(gap > rounding, gap / jnp.maximum(found.standard_error, rounding), 0)


def equally_noisy(subsampled: jax.Array, labels: jax.Array, n_groups: int) -> jax.Array:
    """One value per row of `subsampled`, such that samples of one population vary alike in every group.

    Single subsamples of one size do, but are noisy. Averaging them takes away the variance between subsamples, which
    is more for a deep sample than for a shallow one. So each group is averaged only as far as the shallowest can be.
    """
    mean = jnp.mean(subsampled, axis=1)
    removed = _means(jnp.var(subsampled, axis=1), labels == jnp.arange(n_groups)[:, None])
    kept = jnp.sqrt(1 - jnp.where(removed > jnp.min(removed), jnp.min(removed) / removed, 1))
    return mean + jnp.append(kept, 0)[labels] * (subsampled[:, 0] - mean)
