"""The pairwise maximum-entropy model, p(s) proportional to exp(h.s + s.J s / 2 + V(K)).

J is symmetric with no diagonal. The potential V on K, the number of units that are up, may be absent.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.networks.exact import all_states
from jaxrel.kernels.networks.kinetic import flip_thresholds, log_two_cosh
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.sampling.bits import key_words, random_shares
from jaxrel.records.spectrum import AnyArray

POTENTIAL_L2 = 0.01  # keeps the potential finite at a number that never occurs, and moves others by under one count
_MIRROR_STREAM = 2**30  # a sweep numbers its random streams by the units, so this one and the next are free


class IsingModel(NamedTuple):
    """The parameters of the model."""

    couplings: AnyArray
    fields: AnyArray
    potential: AnyArray | None = None
    """`(units + 1,)`: what is added to the log weight of a state with that many units up."""


class IsingMoments(NamedTuple):
    """The means of what the parameters multiply."""

    products: AnyArray
    """`(units, units)`: of each pair of spins."""
    means: AnyArray
    activity: AnyArray
    """`(units + 1,)`: the chance of each number of units being up."""


def count_up(spins: jax.Array) -> jax.Array:
    """How many units are up in each column of `(units, chains)`."""
    return jnp.sum(spins > 0, axis=0, dtype=jnp.int32)


def log_weight(model: IsingModel, spins: jax.Array) -> jax.Array:
    """log p of each column of `spins`, up to a constant."""
    pairwise = jnp.sum(spins * (model.fields[:, None] + model.couplings @ spins / 2), axis=0)
    return pairwise if model.potential is None else pairwise + jnp.asarray(model.potential)[count_up(spins)]


def mean_log_weight(model: IsingModel, moments: IsingMoments) -> AnyArray:
    """The mean of `log_weight` over any distribution with these moments."""
    pairwise = (model.couplings * moments.products).sum() / 2 + (model.fields * moments.means).sum()
    return pairwise if model.potential is None else pairwise + (model.potential * moments.activity).sum()


def all_log_weights(couplings: jax.Array, fields: jax.Array, potential: jax.Array | None) -> jax.Array:
    """`log_weight` of every state, flat in the order of `all_states`.

    The states of two halves of the units form a table, so the work is one matrix product.
    """
    n = len(fields) // 2
    low = all_states(n, fields.dtype)
    high = all_states(len(fields) - n, fields.dtype)

    def within(half: slice, states: jax.Array) -> jax.Array:
        # Not by `log_weight`: with the states as columns, JAX 0.10 compiles the table wrongly for a CPU.
        return jnp.sum(states * (fields[half] + states @ couplings[half, half] / 2), axis=-1)

    table = within(slice(n, None), high)[:, None] + within(slice(n), low)
    table += high @ ((couplings[n:, :n] + couplings[:n, n:].T) / 2) @ low.T
    if potential is not None:
        table += jnp.asarray(potential)[count_up(high.T)[:, None] + count_up(low.T)]
    return table.ravel()


@full_precision
def log_partition(couplings: jax.Array, fields: jax.Array, potential: jax.Array | None = None) -> jax.Array:
    """log Z, by summing over every state. Its gradient is the model's moments."""
    return jax.nn.logsumexp(all_log_weights(couplings, fields, potential))


@full_precision
def log_pseudolikelihood(couplings: jax.Array, fields: jax.Array, spins: jax.Array, counts: jax.Array) -> jax.Array:
    """The sum over rows and units of log p(unit | all others), with each row seen `counts` times."""
    spins = spins.astype(fields.dtype)
    theta = fields + spins @ couplings
    return jnp.sum(counts[:, None] * (spins * theta - log_two_cosh(theta)))


class IsingCoordinates(NamedTuple):
    """A point times `scale` is a flat square, and then what is added to the `walls` of a potential, if it has any.

    The square has the couplings above its diagonal, and on it the fields at the `mean` spins.
    """

    scale: AnyArray
    mean: AnyArray
    stiffness: AnyArray
    """The penalty's curvature along each coordinate."""
    walls: AnyArray | None


def ising_at(point: jax.Array, coordinates: IsingCoordinates) -> IsingModel:
    """The model at `point`."""
    n_units = len(coordinates.mean)
    scaled = point * coordinates.scale
    square = scaled[: n_units**2].reshape(n_units, n_units)
    couplings = jnp.triu(square, 1) + jnp.triu(square, 1).T
    potential = None if coordinates.walls is None else coordinates.walls + scaled[n_units**2 :]
    return IsingModel(couplings, jnp.diag(square) - couplings @ coordinates.mean, potential)


@full_precision
def ising_sweep(
    key: jax.Array,
    couplings: jax.Array,
    fields: jax.Array,
    spins: jax.Array,
    first_chain: ArrayLike = 0,
    units_at_once: int = 1,
    potential: jax.Array | None = None,
) -> jax.Array:
    """One Gibbs update of each unit in turn. `spins` is `(units,)`, or `(units, chains)` for independent chains.

    A chain's draws depend on the key and its number, counted from `first_chain`, so chains can be run in parts.
    `units_at_once` is static and changes no draw: that many units share a product, which spares a GPU launches.
    """
    n_units = len(fields)
    n_blocks = -(-n_units // units_at_once)
    size = -(-n_units // n_blocks)
    padding = 0, n_blocks * size - n_units  # of units that have no couplings, and stay down
    weights = jnp.pad(couplings, padding).reshape(n_blocks, size, -1)
    outside = jnp.pad(fields, padding, constant_values=-jnp.inf).reshape(n_blocks, size, 1)
    columns = spins.reshape(n_units, -1)
    start = jnp.pad(columns, (padding, (0, 0))).reshape(n_blocks, size, -1)
    units, chains = jnp.indices((n_blocks * size, start.shape[-1]), jnp.int32)
    thresholds = flip_thresholds(key, units, chains + first_chain, fields.dtype).reshape(start.shape)

    def update(block: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        state, n_up = carry
        margins = weights[block] @ state.reshape(n_blocks * size, -1) + outside[block] - thresholds[block]
        within = weights[block].reshape(size, n_blocks, size)[:, block]
        old = state[block]
        new: list[jax.Array] = []
        for unit in range(size):
            margin = margins[unit] + sum(within[unit, j] * (new[j] - old[j]) for j in range(unit))
            if potential is not None:
                n_others = n_up - (old[unit] > 0)
                margin += jnp.diff(potential)[n_others] / 2
                n_up = n_others + (margin > 0)
            new.append(jnp.where(margin > 0, 1, -1).astype(state.dtype))
        return state.at[block].set(jnp.stack(new)), n_up

    end, _ = lax.fori_loop(0, n_blocks, update, (start, count_up(columns)))
    return end.reshape(n_blocks * size, -1)[:n_units].reshape(spins.shape)


def mirror_field(model: IsingModel, spins: jax.Array) -> jax.Array:
    """Half the log odds of each column's opposite, against the column itself."""
    field = -model.fields @ spins
    if model.potential is None:
        return field
    return field + (jnp.flip(model.potential) - model.potential)[count_up(spins)] / 2


@full_precision
def ising_step(
    key: jax.Array,
    model: IsingModel,
    spins: jax.Array,
    first_chain: ArrayLike = 0,
    units_at_once: int = 1,
    mirror_share: ArrayLike = 1.0,
) -> jax.Array:
    """An `ising_sweep` of `(units, chains)`. Then a share of the chains choose between their state and its opposite.

    That choice is a Gibbs update too. It joins the two modes of strongly coupled units, which single flips cannot.
    """
    couplings, fields, potential = model
    spins = ising_sweep(key, couplings, fields, spins, first_chain, units_at_once, potential)
    margin = mirror_field(model, spins)
    chains = jnp.arange(spins.shape[1], dtype=jnp.int32) + first_chain
    stream = jnp.full_like(chains, _MIRROR_STREAM)
    chooses = random_shares(key_words(key), stream + 1, chains) <= mirror_share
    return jnp.where(chooses & (margin > flip_thresholds(key, stream, chains, margin.dtype)), -spins, spins)


@full_precision
def draw_ising(
    key: jax.Array, couplings: jax.Array, fields: jax.Array, sample_size: int, potential: jax.Array | None = None
) -> jax.Array:
    """Independent rows of int8 spins, drawn from the list of all states."""
    total = jnp.cumsum(jax.nn.softmax(all_log_weights(couplings, fields, potential)))
    index = jnp.searchsorted(total, total[-1] * (1 - jax.random.uniform(key, (sample_size,), total.dtype)))
    return (2 * (index[:, None] >> jnp.arange(len(fields), dtype=index.dtype) & 1) - 1).astype(jnp.int8)
