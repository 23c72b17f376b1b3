"""Fitting the maximum-entropy model with Gibbs chains, and finding its log Z with them."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.networks.equilibrium import (
    POTENTIAL_L2,
    IsingModel,
    IsingMoments,
    count_up,
    ising_step,
    log_weight,
    mirror_field,
)
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.records.spectrum import AnyArray

_MIRRORED_SPINS = 2  # at most so many of a learning chain are turned over in a step, on average
_LARGEST_MOVE = 1.0  # in a log odds, beyond which the curvature says little
_LONGEST_STEP = 4.0  # where the chains are nearly frozen they show no curvature, and would ask for any length


class MomentTarget(NamedTuple):
    """What a fit is to match."""

    data: IsingMoments
    n_observations: ArrayLike
    l2: ArrayLike
    varies: AnyArray
    """`(units,)`: the units that do not are left as they are, with their couplings."""
    between_walls: AnyArray
    """`(units + 1,)`: where the potential is fitted."""


def _local_fields(model: IsingModel, spins: jax.Array) -> jax.Array:
    """Half the log odds of each unit being up, given all the others."""
    local = model.fields[:, None] + model.couplings @ spins
    if model.potential is None:
        return local
    half_rises = jnp.pad(jnp.diff(model.potential), 1) / 2
    n_up = count_up(spins)
    return local + jnp.where(spins > 0, half_rises[n_up], half_rises[n_up + 1])


@full_precision
def chain_moments(model: IsingModel, spins: jax.Array, centre: jax.Array) -> IsingMoments:
    """An estimate of the model's moments from chains `(units, chains)` that have reached its distribution.

    One spin of each product is replaced by its mean given the others, which leaves far less noise for rare events.
    Any `centre` gives the same expectation, and the spins' means give the least noise.
    """
    n_units, n_chains = spins.shape
    offset = centre.astype(spins.dtype)[:, None]
    expected = jnp.tanh(_local_fields(model, spins)) - offset
    centred = (expected @ (spins - offset).T).astype(centre.dtype) / n_chains
    shifts = expected.mean(axis=1).astype(centre.dtype)
    products = centred + jnp.outer(2 * shifts + centre, centre)
    return IsingMoments(
        products=jnp.fill_diagonal((products + products.T) / 2, 1, inplace=False),
        means=centre + shifts,
        activity=jnp.bincount(count_up(spins), length=n_units + 1).astype(centre.dtype) / n_chains,
    )


def _pair_curvature(data: IsingMoments, floor: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """What each pair's 2 x 2 table says of a sweep: the curvature along their coupling, and where to centre it.

    `centres[i, j]` is the mean of spin j when unit i is undecided. A coupling that multiplies the spins less their
    centres leaves the rates alone.
    """
    products, means, _ = data

    def undecided(j: int) -> jax.Array:
        up, down = (jnp.maximum(1 + i * means[:, None] + j * means + i * j * products, 0) / 4 + floor for i in (1, -1))
        return up * down / (up + down)

    j_up, j_down = undecided(1), undecided(-1)
    return 32 * j_up * j_down / (j_up + j_down), (j_up - j_down) / (j_up + j_down)


def mirror_share(n_units: int) -> float:
    """The `mirror_share` of chains that are learning. With more, they would answer a step too sharply."""
    return min(_MIRRORED_SPINS / n_units, 1)


def _response(model: IsingModel, change: IsingModel, spins: jax.Array) -> jax.Array:
    """How far one `ising_step` moves the mean log weight of a small pairwise `change` that is added to the model."""
    model, change = jax.tree.map(lambda x: x.astype(spins.dtype), (model, change))

    def through(field: Callable[[IsingModel, jax.Array], jax.Array]) -> jax.Array:
        return jnp.sum((1 - jnp.tanh(field(model, spins)) ** 2) * field(change, spins) ** 2) / spins.shape[1]

    return through(_local_fields) + mirror_share(len(spins)) * through(mirror_field)


@full_precision
def moment_step(
    model: IsingModel, target: MomentTarget, found: IsingMoments, spins: jax.Array, gain: ArrayLike, floor: ArrayLike
) -> IsingModel:
    """The model after a step that closes about the share `gain` of the gap in moments within the next sweep.

    Args:
        model: The present model.
        target: The data's moments, and the penalty.
        found: The model's moments, as its chains estimate them.
        spins: `(units, chains)`, some of those chains. The step's length comes from how they would respond to it.
        gain: Below 1.
        floor: The least chance that the chains resolve, which is 1 over their number. Rarer events get shorter steps.
    """
    data = target.data
    curvature, centres = _pair_curvature(data, floor)
    field_gap = data.means - found.means
    through_fields = centres * field_gap[:, None]
    pair_gap = data.products - found.products - through_fields - through_fields.T
    penalty = target.l2 / target.n_observations
    pair_gap -= penalty * model.couplings
    above = jnp.triu(jnp.outer(target.varies, target.varies) * pair_gap / (curvature + penalty), 1)
    pair_move = above + above.T
    field_move = target.varies * field_gap / (1 - data.means**2 + 4 * floor)

    def change(length: ArrayLike, limit: float) -> IsingModel:
        couplings = jnp.clip(length * pair_move, -limit / 4, limit / 4)
        fields = jnp.clip(length * field_move, -limit / 2, limit / 2)
        return IsingModel(couplings, fields - jnp.sum(couplings * centres, axis=1))

    slope = jnp.vdot(above, pair_gap) + field_move @ field_gap
    response = _response(model, change(1, jnp.inf), spins) + penalty * jnp.sum(above**2)
    length = jnp.where(slope < _LONGEST_STEP * response, slope / response, _LONGEST_STEP)
    couplings, fields, _ = change(gain * length, _LARGEST_MOVE)
    potential = model.potential
    if potential is not None:  # its curvature is the chance of each number, so it needs no measured length
        gap = data.activity - found.activity - POTENTIAL_L2 * potential / target.n_observations
        potential += target.between_walls * jnp.clip(
            gain * gap / (data.activity + floor), -_LARGEST_MOVE, _LARGEST_MOVE
        )
    return IsingModel(model.couplings + couplings, model.fields + fields, potential)


@full_precision
def anneal_ising(
    key: jax.Array,
    model: IsingModel,
    free_fields: jax.Array,
    spins: jax.Array,
    shares: jax.Array,
    first_chain: ArrayLike = 0,
    units_at_once: int = 1,
) -> tuple[jax.Array, jax.Array]:
    """Annealed importance sampling, from independent units with `free_fields` to the model.

    The chains `(units, chains)` make an `ising_step` at each of `shares` but the last, with that share of the model in
    their log weight. If the shares run from 0 to 1, the mean of exp(work) is the model's Z over the independent one's.

    Returns:
        The chains, and each one's work.
    """
    added = model._replace(fields=model.fields - free_fields)

    def step(spins: jax.Array, stage: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        step_key, share = stage
        part = jax.tree.map(lambda x: share * x, added)
        between = part._replace(fields=free_fields + part.fields)
        spins = ising_step(step_key, between, spins, first_chain, units_at_once)
        return spins, log_weight(added, spins)

    spins, excess = lax.scan(step, spins, (jax.random.split(key, len(shares) - 1), shares[:-1]))
    return spins, jnp.diff(shares) @ excess
