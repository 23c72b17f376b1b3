"""The paper's heuristics for Q*: merge neighbouring blocks while the evidence rises.

Inside the loop every array has a batch of spectra on its last axis.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import batch_last, checked_jit, unwrapped
from jaxrel.kernels.partitions.evidence import PartitionResult
from jaxrel.kernels.partitions.scores import (
    Block,
    Classes,
    block_charge,
    block_score,
    classes_of,
    merge,
    partition_of_runs,
)
from jaxrel.kernels.sampling.bits import key_words, random_bits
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
    opens: jax.Array
    gains: jax.Array  # of the merge that starts at each block, leaving out the charge; -inf where there is none
    active: jax.Array
    merges: Merges


def _at(x: jax.Array, index: jax.Array) -> jax.Array:
    return x.at[index, jnp.arange(x.shape[1], dtype=jnp.int32)].get(mode="clip", wrap_negative_indices=False)


def _put(x: jax.Array, index: jax.Array, value: ArrayLike, where: jax.Array) -> jax.Array:
    place = x.at[jnp.where(where, index, -1), jnp.arange(x.shape[1], dtype=jnp.int32)]
    return place.set(value, mode="drop", wrap_negative_indices=False)


def _merge_all(operand: tuple[Classes, jax.Array | None], span: int) -> tuple[jax.Array, Merges]:
    """Merge `span` neighbours at a time: the best, or with random words any that gain."""
    classes, words = operand
    prior = classes.prior
    n_classes = classes.n_classes
    slot = jnp.broadcast_to(jnp.arange(len(classes.slot), dtype=jnp.int32)[:, None], classes.slot.shape)
    n_before = n_classes - (span - 1) * slot
    fewer = jnp.maximum(n_before - jnp.arange(1, span)[:, None, None], 1)
    refund = -block_charge(fewer, classes.sample_size, prior).sum(axis=0)  # by step

    def members(after: jax.Array, first: jax.Array) -> list[jax.Array]:
        found = [first]
        for _ in range(span - 1):
            found.append(jnp.where(found[-1] < n_classes, _at(after, found[-1]), n_classes))
        return found

    def join(blocks: Block, slots: list[jax.Array]) -> tuple[Block, jax.Array]:
        joined, *others = parts = [Block(*(_at(field, index) for field in blocks)) for index in slots]
        for part in others:
            joined = merge(joined, part, prior)
        gain = block_score(joined, prior) - sum(block_score(part, prior) for part in parts)
        return joined, jnp.where((slots[0] >= 0) & (slots[-1] < n_classes), gain, -jnp.inf)

    def step(chain: _Chain) -> _Chain:
        n_merges, boundary, gain = chain.merges
        needed = -_at(refund, n_merges)
        merit = chain.gains
        if words is not None:
            merit = jnp.where(merit > needed, random_bits(words, n_merges, slot) | 1, 0)
        first = jnp.min(jnp.where(merit == merit.max(axis=0), slot, len(slot) - 1), axis=0)  # a quicker argmax
        rise = _at(chain.gains, first) - needed
        active = chain.active & (rise > 0)
        put = partial(_put, where=active)

        slots = members(chain.after, first)
        removed = jnp.stack(slots[1:])
        following = _at(chain.after, slots[-1])
        blocks = Block(*map(put, chain.blocks, [first] * 3, join(chain.blocks, slots)[0]))
        after = put(chain.after, first, following)
        changed = [first]
        for _ in range(span - 1):
            changed.append(jnp.where(changed[-1] >= 0, _at(chain.before, changed[-1]), -1))
        fresh = join(blocks, members(after, jnp.stack(changed)))[1]
        return _Chain(
            blocks=blocks,
            before=put(chain.before, following, first),
            after=after,
            opens=put(chain.opens, removed, False),
            gains=put(put(chain.gains, jnp.stack(changed), fresh), removed, -jnp.inf),
            active=active,
            merges=Merges(n_merges + active, put(boundary, n_merges, slots[1]), put(gain, n_merges, rise)),
        )

    gains = join(classes.blocks, [slot + n for n in range(span)])[1]
    none = Merges(jnp.zeros_like(n_classes), jnp.zeros_like(slot), jnp.zeros_like(gains))
    start = _Chain(
        classes.blocks,
        before=slot - 1,
        after=slot + 1,
        opens=slot < n_classes,
        gains=gains,
        active=n_classes >= span,
        merges=none,
    )
    end = lax.while_loop(lambda chain: chain.active.any(), step, start)
    return end.opens, end.merges


@checked_jit
def greedy_merges(spectrum: Spectrum, prior: ArrayLike = 1.0) -> Merges:
    """The history of `greedy_partition`: which boundary went at each step, and what that gained."""
    return batch_last(partial(_merge_all, span=2))((classes_of(spectrum, prior), None))[1]


def _partition(spectrum: Spectrum, prior: ArrayLike, words: jax.Array | None, span: int) -> PartitionResult:
    classes = classes_of(spectrum, prior)
    return partition_of_runs(spectrum, classes, batch_last(partial(_merge_all, span=span))((classes, words))[0], prior)


@checked_jit
def greedy_partition(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PartitionResult:
    """The paper's approximation to Q* (Haimovici & Marsili 2015, section 4).

    From the frequency partition, take the best of all merges of two neighbouring blocks for as long as it raises
    the evidence. Blocks are numbered from the rarest states up. It often ends below `optimal_partition`.
    """
    return _partition(spectrum, prior, words=None, span=2)


def random_partition(key: jax.Array, spectrum: Spectrum, prior: ArrayLike = 1.0, span: int = 2) -> PartitionResult:
    """The variants of Appendix D: each step takes, with equal chances, any merge of `span` neighbours that gains."""
    return _partition(unwrapped(spectrum), prior, key_words(key), span)
