"""The posterior over all 2^(F - 1) partitions of F classes into runs, all equally likely beforehand.

A forward and a backward sum over (classes used, blocks used) take O(F^3) time and O(F^2) memory.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.nn import logsumexp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, entropy_sum
from jaxrel.kernels.numerics.control import checked_jit
from jaxrel.kernels.numerics.special import as_float, digamma
from jaxrel.kernels.partitions.evidence import block_sums, frequency_partition
from jaxrel.kernels.partitions.scores import Block, Classes, block_charge, block_score, classes_of, merge
from jaxrel.kernels.sampling.gamma import gamma
from jaxrel.records.spectrum import Spectrum

_Sums = tuple[jax.Array, jax.Array, jax.Array]


class Paths(NamedTuple):
    """Log weights of partitions into runs, up to one constant. Classes are in ascending order."""

    scores: jax.Array
    """`scores[i, j]` is for the block of classes i to j."""
    forward: jax.Array
    """`forward[n, i]` sums over the ways to put the first i classes in n blocks."""
    by_number: jax.Array
    """`by_number[n]` sums over whole partitions into n + 1 blocks."""
    slot: jax.Array
    n_classes: jax.Array


class PosteriorResult(NamedTuple):
    """Averages over all partitions into runs."""

    log_evidence: jax.Array
    """The log of their mean evidence."""
    relevance: jax.Array
    entropy: jax.Array
    block_number: jax.Array
    """Entry n is the probability of n + 1 blocks."""
    boundary: jax.Array
    """For each entry of the spectrum, the probability that it is the rarest class of its block."""
    probabilities: jax.Array
    """For each entry, the posterior mean probability of one of its states."""
    paths: Paths
    """What `draw_labels` needs."""


class Draw(NamedTuple):
    """One draw of the probabilities, with their entropies."""

    n_blocks: jax.Array
    relevance: jax.Array
    entropy: jax.Array
    probabilities: jax.Array


def _all_blocks(classes: Classes) -> Block:
    """Entry [i, j] is the block of classes i to j, where i <= j."""
    start = jnp.arange(len(classes.slot))

    def extend(blocks: Block, last: tuple[jax.Array, Block]) -> tuple[Block, Block]:
        end, block = last
        blocks = jax.tree.map(
            lambda new, own: jnp.where(start < end, new, own), merge(blocks, block, classes.prior), block
        )
        return blocks, blocks

    return Block(*(field.T for field in lax.scan(extend, classes.blocks, (start, classes.blocks))[1]))


def _paths(classes: Classes, blocks: Block) -> Paths:
    """The forward sums."""
    n_classes = classes.n_classes
    index = jnp.arange(len(classes.slot))
    charge = block_charge(index + 1, classes.sample_size, classes.prior)
    # Moving a typical charge from g into each block keeps the sums small.
    typical = charge[n_classes // 4]
    g = jnp.cumsum(charge - typical) - (charge - typical)
    is_block = (index[:, None] <= index) & (index < n_classes)
    scores = jnp.where(is_block, block_score(blocks, classes.prior) + typical, -jnp.inf)

    def advance(before: jax.Array, _: None) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
        ends = logsumexp(before[:, None] + scores, axis=0)
        return jnp.append(-jnp.inf, ends[:-1]), (before, ends[n_classes - 1])

    forward, whole = lax.scan(advance, jnp.where(index == 0, 0.0, -jnp.inf), length=len(index))[1]
    return Paths(scores, forward, whole + g, classes.slot, n_classes)


def _backward(paths: Paths, block_number: jax.Array, weight: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The probability that each class opens a block; and for each block, the mean of 1 / A times its presence."""
    index = jnp.arange(len(paths.slot))

    def retreat(state: _Sums, n: jax.Array) -> tuple[_Sums, None]:
        # `later[0, i]` is the probability that block n + 1 starts at class i, and `later[1, i]` is the mean of 1 / A
        # times that event. Given where a block ends, where it starts depends on the forward sums alone.
        later, opening, share = state
        last = block_number[n] * jnp.stack([1.0, 1 / weight[n]])
        ending = jnp.where(index == paths.n_classes - 1, last[:, None], jnp.roll(later, -1, axis=1))
        joint = paths.forward[n][:, None] + paths.scores
        peak = joint.max(axis=0)
        start = jnp.exp(joint - jnp.where(jnp.isfinite(peak), peak, 0))
        mass = start * (ending / jnp.maximum(start.sum(axis=0), 1))[:, None]
        here = mass.sum(axis=2)
        return (here, opening + here[0], share + mass[1]), None

    start = jnp.zeros((2, len(index))), jnp.zeros(len(index)), jnp.zeros_like(paths.scores)
    _, opening, share = lax.scan(retreat, start, index, reverse=True)[0]
    return opening, share


@checked_jit
def partition_posterior(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PosteriorResult:
    """Equations 13 to 16 averaged over partitions, with the probability of each boundary and number of blocks."""
    classes = classes_of(spectrum, prior)
    prior = classes.prior
    index = jnp.arange(len(classes.slot))
    blocks = _all_blocks(classes)
    paths = _paths(classes, blocks)
    log_total = logsumexp(paths.by_number)
    block_number = jnp.exp(paths.by_number - log_total)
    weight = classes.sample_size + prior * (index + 1)
    opening, share = _backward(paths, block_number, weight)
    mass = share * (blocks.total + prior)  # the mean probability of a block, times its chance to exist
    relevance = jnp.sum(block_number * digamma(weight + 1)) - jnp.sum(mass * digamma(blocks.total + prior + 1))
    holding = jnp.cumsum(mass / blocks.size, axis=0)  # blocks that start at or before each class
    probability = jnp.sum(jnp.where(index[:, None] <= index, holding, 0), axis=1)
    apart = frequency_partition(spectrum, prior).log_evidence
    n_boundaries = classes.n_classes - 1
    seen = as_floats(spectrum)[1] > 0
    relevance = jnp.maximum(relevance, 0) + jnp.where(jnp.isnan(apart), jnp.nan, 0)
    return PosteriorResult(
        log_evidence=apart + log_total - paths.by_number[n_boundaries] - n_boundaries * jnp.log(2.0),
        relevance=relevance,
        entropy=relevance + jnp.sum(mass * jnp.log(blocks.size)),
        block_number=block_number,
        boundary=jnp.where(seen, jnp.minimum(opening, 1)[classes.slot], 0),
        probabilities=jnp.where(seen, probability[classes.slot], 0),
        paths=paths,
    )


def draw_labels(key: jax.Array, paths: Paths) -> jax.Array:
    """A partition from the posterior, as a label for each entry of the spectrum."""

    def choose(step: jax.Array | int, log_weights: jax.Array) -> jax.Array:
        cumulative = jnp.cumsum(jax.nn.softmax(log_weights))
        return jnp.sum(cumulative <= jax.random.uniform(jax.random.fold_in(key, step)) * cumulative[-1])

    def step(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        block, end, labels = state
        start = choose(block + 1, paths.forward[block] + paths.scores[:, end - 1])
        return block - 1, start, jnp.where(paths.slot < end, block, labels)

    state = choose(0, paths.by_number), paths.n_classes.astype(int), jnp.zeros(len(paths.slot), int)
    return lax.while_loop(lambda state: state[0] >= 0, step, state)[2]


def draw_probabilities(key: jax.Array, spectrum: Spectrum, labels: ArrayLike, prior: ArrayLike = 1.0) -> Draw:
    """State probabilities from the Dirichlet posterior of a partition (eq. 12); `labels` as in `given_partition`."""
    total, size = block_sums(spectrum, jnp.asarray(labels))
    # Padding gets a large shape, at which the first attempt is as good as certain.
    mass = jnp.where(size > 0, gamma(key, jnp.where(size > 0, total, 1e6) + as_float(prior)), 0)
    mass /= jnp.sum(mass)
    probability = mass / jnp.maximum(size, 1)
    per_entry = jnp.where(as_floats(spectrum)[1] > 0, probability[jnp.asarray(labels)], 0)
    relevance = entropy_sum(mass, mass)
    return Draw(jnp.sum(size > 0), relevance, relevance + jnp.sum(mass * jnp.log(jnp.maximum(size, 1))), per_entry)
