"""The paper's heuristic for Q*: merge neighbouring blocks while the evidence rises."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.partitions.blocks import (
    Block,
    Classes,
    block_charge,
    block_score,
    classes_of,
    merge,
    partition_of_runs,
)
from jaxrel.kernels.partitions.evidence import PartitionResult
from jaxrel.records.spectrum import Spectrum


class Merges(NamedTuple):
    """The merges of a greedy run, in order. Entries from `n_merges` on are padding."""

    n_merges: jax.Array
    boundary: jax.Array
    """The boundary that each merge removed; boundary i lies just below the i-th rarest class, counting from 0."""
    gain: jax.Array
    """The rise in log evidence."""


class _Chain(NamedTuple):
    """Blocks as a linked list. Each sits in the slot of its first class, so a merge moves nothing."""

    blocks: Block
    before: jax.Array
    after: jax.Array
    gains: jax.Array  # of joining each block to the one before, leaving out the charge; -inf where there is none
    best: jax.Array
    merges: Merges


def _take(blocks: Block, index: jax.Array) -> Block:
    return Block(*(field[index] for field in blocks))


def _gains(left: Block, right: Block, prior: jax.Array) -> jax.Array:
    return block_score(merge(left, right, prior), prior) - block_score(left, prior) - block_score(right, prior)


def _first_max(x: jax.Array) -> jax.Array:
    """`argmax` as two plain reductions, which XLA vectorises."""
    return jnp.min(jnp.where(x == x.max(), jnp.arange(len(x), dtype=jnp.int32), len(x) - 1))


def _merge_all(classes: Classes) -> Merges:
    prior, n_classes = classes.prior, classes.n_classes
    slot = jnp.arange(len(classes.slot), dtype=jnp.int32)
    refund = -block_charge(jnp.maximum(n_classes - 1 - slot, 1), classes.sample_size, prior)  # by step

    def best_gain(chain: _Chain) -> jax.Array:
        return chain.gains[chain.best] + refund[chain.merges.n_merges]

    def step(chain: _Chain) -> _Chain:
        right = chain.best
        left, following = chain.before[right], chain.after[right]
        joined = merge(_take(chain.blocks, left), _take(chain.blocks, right), prior)
        blocks = Block(*(field.at[left].set(value) for field, value in zip(chain.blocks, joined, strict=True)))
        changed = jnp.stack([left, following])
        fresh = _gains(_take(blocks, jnp.stack([chain.before[left], left])), _take(blocks, changed), prior)
        fresh = jnp.where((changed > 0) & (changed < n_classes), fresh, -jnp.inf)
        gains = chain.gains.at[changed].set(fresh, mode="drop").at[right].set(-jnp.inf)
        n_merges, boundary, gain = chain.merges
        return _Chain(
            blocks,
            chain.before.at[following].set(left, mode="drop"),
            chain.after.at[left].set(following),
            gains,
            _first_max(gains),
            Merges(n_merges + 1, boundary.at[n_merges].set(right), gain.at[n_merges].set(best_gain(chain))),
        )

    gains = _gains(_take(classes.blocks, slot - 1), classes.blocks, prior)
    gains = jnp.where((slot > 0) & (slot < n_classes), gains, -jnp.inf)
    none = Merges(jnp.int32(0), jnp.zeros_like(slot), jnp.zeros_like(gains))
    start = _Chain(classes.blocks, slot - 1, slot + 1, gains, _first_max(gains), none)
    return lax.while_loop(lambda chain: best_gain(chain) > 0, step, start).merges


@jax.jit
def greedy_merges(spectrum: Spectrum, prior: ArrayLike = 1.0) -> Merges:
    """The history of `greedy_partition`: which boundary went at each step, and what that gained."""
    return _merge_all(classes_of(spectrum, prior))


@jax.jit
def greedy_partition(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PartitionResult:
    """The paper's approximation to Q* (Haimovici & Marsili 2015, section 4).

    From the frequency partition, take the best of all merges of two neighbouring blocks for as long as it raises
    the evidence. Blocks are numbered from the rarest states up. It often ends below `optimal_partition`.
    """
    classes = classes_of(spectrum, prior)
    slot = jnp.arange(len(classes.slot))
    opens = (slot < classes.n_classes).at[_merge_all(classes).boundary].set(False).at[0].set(True)
    return partition_of_runs(spectrum, classes, opens, prior)
