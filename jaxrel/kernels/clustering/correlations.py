"""Maximum-likelihood clustering of correlated series (Giada & Marsili 2001)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float, log1p


class Dendrogram(NamedTuple):
    """Merges, in order. As in SciPy, item i is cluster i, and merge j makes cluster `n_items + j`."""

    children: jax.Array
    """`(merges, 2)`."""
    size: jax.Array
    gain: jax.Array
    """Of the log-likelihood."""


def cluster_likelihood(size: ArrayLike, total: ArrayLike) -> jax.Array:
    """A cluster's log-likelihood per observation, from its size n and the sum c of its block of correlations.

    1/2 [log(n / c) + (n - 1) log((n^2 - n) / (n^2 - c))] if c > n > 1, and otherwise 0.
    """
    size, total = map(as_float, (size, total))
    others = jnp.maximum(size - 1, 1)
    mean = jnp.where(size > 1, jnp.maximum(total - size, 0), 0) / (jnp.maximum(size, 1) * others)
    return -(log1p(others * mean) + others * log1p(-mean)) / 2


class _Clusters(NamedTuple):
    """Slot i holds a cluster, or has size 0."""

    between: jax.Array
    """Sums of the correlations between two clusters."""
    size: jax.Array
    total: jax.Array
    name: jax.Array
    bound: jax.Array
    """At least the gain of a slot's best merge."""
    merges: Dendrogram
    n_merges: jax.Array


class _Lead(NamedTuple):
    """The slot whose bound was last made exact, and its best partner."""

    bound: jax.Array
    slot: jax.Array
    partner: jax.Array


def _gains(size: jax.Array, total: jax.Array, slot: jax.Array, between: jax.Array, groups: jax.Array) -> jax.Array:
    """Of merging `slot`, whose sums with the others are `between`, with each of them in its group."""
    joint = cluster_likelihood(size + size[slot], total + total[slot] + 2 * between)
    own = cluster_likelihood(size, total)
    gains = lax.optimization_barrier(joint - (own + own[slot]))
    allowed = (size > 0) & (size[slot] > 0) & (jnp.arange(len(size)) != slot) & (groups == groups[slot])
    return jnp.where(allowed, gains, -jnp.inf)


def _first_largest(x: jax.Array) -> jax.Array:
    return jnp.min(jnp.where(x == x.max(), jnp.arange(len(x)), len(x) - 1))


def _best_merge(x: _Clusters, groups: jax.Array) -> _Lead:
    """Make the highest bound exact, until it is still the highest."""

    def check(lead: _Lead) -> _Lead:
        slot = _first_largest(lead.bound)
        gains = _gains(x.size, x.total, slot, between=x.between[slot], groups=groups)
        return _Lead(lead.bound.at[slot].set(gains.max()), slot, partner=_first_largest(gains))

    start = _Lead(x.bound, slot=jnp.zeros((), int), partner=jnp.full((), -1))
    return lax.while_loop(lambda lead: (lead.partner < 0) | (lead.bound[lead.slot] < lead.bound.max()), check, start)


def merge_clusters(
    correlation: ArrayLike, groups: ArrayLike | None = None, n_items: ArrayLike | None = None
) -> Dendrogram:
    """The dendrogram from merging the pair of greatest gain until one is left. Rows from `n_items` on are padding.

    Given `groups`, with a label for each item, merges stay within them until each group is one cluster.

    A merge can only raise a slot's best gain through the new cluster, so bounds are kept and only the leading one is
    checked (as in Müllner 2011). That takes about N^2 steps in place of N^3.
    """
    correlation = as_float(correlation)
    slots = jnp.arange(len(correlation))
    n = len(slots) if n_items is None else jnp.asarray(n_items, int)
    own = jnp.zeros_like(slots) if groups is None else jnp.asarray(groups, int)
    n_within = jnp.sum((slots < n) & jnp.any((own[:, None] == own) & (slots < slots[:, None]), axis=1))

    def merge(x: _Clusters) -> _Clusters:
        groups = jnp.where(x.n_merges < n_within, own, 0)
        x = x._replace(bound=jnp.where(x.n_merges == n_within, jnp.inf, x.bound))
        bound, kept, gone = _best_merge(x, groups)
        row, link = lax.optimization_barrier((x.between[kept] + x.between[gone], x.between[kept, gone]))
        size = x.size.at[kept].add(x.size[gone]).at[gone].set(0)
        total = x.total.at[kept].add(x.total[gone] + 2 * link)
        gains = _gains(size, total, kept, between=row, groups=groups)
        entry = Dendrogram(jnp.sort(x.name[jnp.stack([kept, gone])]), size=size[kept], gain=bound[kept])
        between = lax.dynamic_update_index_in_dim(x.between, row, kept, 0)
        return _Clusters(
            between=lax.dynamic_update_index_in_dim(between, row, kept, 1),
            size=size,
            total=total,
            name=x.name.at[kept].set(n + x.n_merges),
            bound=jnp.maximum(bound, gains).at[kept].set(gains.max()).at[gone].set(-jnp.inf),
            merges=jax.tree.map(lambda all_, one: all_.at[x.n_merges].set(one), x.merges, entry),
            n_merges=x.n_merges + 1,
        )

    size = (slots < n).astype(int)
    bound = jnp.full(len(slots), jnp.inf)
    length = len(slots) - 1
    merges = Dendrogram(jnp.zeros((length, 2), int), jnp.zeros(length, int), jnp.zeros(length))
    start = _Clusters(correlation, size, as_float(size), slots, bound, merges=merges, n_merges=jnp.zeros((), int))
    return lax.while_loop(lambda x: x.n_merges < n - 1, merge, start).merges


class _Moves(NamedTuple):
    """Each item's label, each label's size and total, and the item whose turn it is."""

    labels: jax.Array
    size: jax.Array
    total: jax.Array
    item: jax.Array
    n_settled: jax.Array


def move_items(correlation: ArrayLike, labels: ArrayLike, n_items: ArrayLike | None = None) -> jax.Array:
    """Move each item in turn to the cluster, or the solitude, that adds most likelihood, until no move adds any.

    Labels lie in `range(len(labels))`. Rows from `n_items` on are padding. Returns the new labels.
    """
    correlation = as_float(correlation)
    labels = jnp.asarray(labels, int)
    n = len(labels) if n_items is None else jnp.asarray(n_items, int)
    real = jnp.arange(len(labels)) < n
    zeros = jnp.zeros(len(labels))

    def move(x: _Moves) -> _Moves:
        home = x.labels[x.item]
        others = real & (jnp.arange(len(x.labels)) != x.item)
        added = 1 + 2 * zeros.at[x.labels].add(jnp.where(others, correlation[x.item], 0))
        size = x.size.at[home].add(-1)
        total = x.total.at[home].add(-added[home])
        gains = lax.optimization_barrier(cluster_likelihood(size + 1, total + added) - cluster_likelihood(size, total))
        moves = gains.max() > gains[home] + jnp.sqrt(jnp.finfo(gains.dtype).eps)  # a smaller gain may be rounding
        best = jnp.where(moves, _first_largest(gains), home)
        return _Moves(
            size=size.at[best].add(1),
            total=total.at[best].add(added[best]),
            labels=x.labels.at[x.item].set(best),
            item=(x.item + 1) % n,
            n_settled=jnp.where(moves, 0, x.n_settled + 1),
        )

    with_own = jnp.sum(jnp.where(real[:, None] & real & (labels[:, None] == labels), correlation, 0), axis=1)
    size, total = (zeros.at[labels].add(x) for x in (real, with_own))
    start = _Moves(labels, size, total, item=jnp.zeros((), int), n_settled=jnp.zeros((), int))
    return lax.while_loop(lambda x: x.n_settled < n, move, start).labels
