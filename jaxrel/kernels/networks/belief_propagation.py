"""Belief propagation for hidden spins with no couplings among them (after Battistin, Hertz, Tyrcha & Roudi 2015).

Their posterior then factorises over time. At time t, the observed spins at t - 1 give each hidden spin a field, and
each observed spin at t + 1 is a factor on the hidden spins, which it sees through one sum.

A message from a factor to a hidden spin averages over the other spins' part of that sum. It does so at two points,
which have that part's mean, variance and skewness. A Gaussian would give far too much weight to the tail, and the tail
is where a sparse unit fires.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.kernels.networks.kinetic import Network, Steps, drive, log_two_cosh, pull_back, tanh
from jaxrel.kernels.networks.variational import DAMPING, shifted
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import log1p


def _two_points(weights: jax.Array, cavity: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The middle of the two points, half of their distance, and the probability of the upper one.

    They stand for the sum along the first axis of `weights` times spins with means `cavity`, less each term in turn.
    """
    first = weights * cavity
    second = weights**2 - first**2
    mean, variance, third = (sum(terms) - terms for terms in (first, second, -2 * first * second))
    variance = jnp.maximum(variance, 0) + jnp.finfo(cavity.dtype).eps ** 0.75  # above the subtraction's rounding
    shift = third / (2 * variance)
    half = jnp.sqrt(variance + shift**2)
    return mean + shift, half, (1 - shift / half) / 2


def _factors(weights: jax.Array, theta: jax.Array, spin: jax.Array, fields: jax.Array) -> list[jax.Array]:
    """Each factor's message; and its belief in its residual, and in that times the hidden spin.

    Those three and the cavity `fields` are [hidden unit, observed unit, time]. `theta` lacks the hidden spins' part.
    """
    cavity = lax.optimization_barrier(tanh(fields))
    middle, half, upper = lax.optimization_barrier(_two_points(weights, cavity))
    limit = 0.2 * jnp.log(jnp.finfo(theta.dtype).max)  # so that a product of three of the odds stays finite

    def odds(x: jax.Array) -> jax.Array:
        return jnp.exp(jnp.clip(2 * x, -limit, limit))

    against, spread, own = lax.optimization_barrier((odds(-spin * (theta + middle)), odds(-spin * half), odds(weights)))

    def given(against: jax.Array) -> tuple[jax.Array, jax.Array]:
        """For one state of the hidden spin: the observed spin's probability, and that times its residual."""
        above, below = 1 / (1 + against * spread), spread / (spread + against)
        missed = upper * above * (1 - above) + (1 - upper) * below * (1 - below)
        return upper * above + (1 - upper) * below, 2 * spin * missed

    own = jnp.where(spin > 0, 1 / own, own)
    (up, up_residual), (down, down_residual) = given(against * own), given(against / own)
    total = (1 + cavity) * up + (1 - cavity) * down
    up_residual, down_residual = (1 + cavity) * up_residual / total, (1 - cavity) * down_residual / total
    message = jnp.where(up > down, 0.5, -0.5) * log1p(jnp.abs(up - down) / jnp.minimum(up, down))
    return lax.optimization_barrier([message, up_residual + down_residual, up_residual - down_residual])


def _short_loops(weights: jax.Array, theta: jax.Array, means: jax.Array, moves: jax.Array) -> jax.Array:
    """What the loops through two hidden and two observed spins add to the log likelihood.

    Each observed spin couples each pair of hidden ones. Belief propagation counts the square of each such coupling,
    where the likelihood has the square of their sum. This is right to leading order, and levels off beyond it.
    Without it, weak hidden units run away to large couplings on the same few observed ones.
    """
    first, second = np.triu_indices(weights.shape[1], 1)
    variance = 1 - tanh(theta + means @ weights.T) ** 2
    pairs = tanh(weights)[:, first] * tanh(weights)[:, second]
    doubt = jnp.where(moves[:, None], (1 - means**2)[:, first] * (1 - means**2)[:, second], 0)
    together = jnp.sqrt(doubt) * (variance @ pairs)
    apart = jnp.sqrt(doubt * (variance**2 @ pairs**2) + jnp.finfo(means.dtype).eps)  # the floor keeps the slope finite
    return jnp.sum(log_two_cosh(together) - log_two_cosh(apart))


@full_precision
def belief_sweep(network: Network, tiles: Steps, messages: jax.Array) -> tuple[jax.Array, Network, jax.Array]:
    """One damped update of the messages, with the gradient in the parameters and the hidden means before it.

    `tiles` holds the whole recording, cut along a leading axis into parts that fit the cache. `messages` is
    `(tiles, hidden units, observed units, rows)`, and zero at first. Couplings among hidden units must be zero.
    """
    n = tiles.spins.shape[-1]
    weights = network.couplings[:n, n:].T[:, :, None]
    of_hidden = lax.map(lambda steps: drive(network.rows(slice(n, None)), steps), tiles)
    fields = shifted(jnp.where(tiles.moves[..., None], of_hidden, 0), 1) + messages.sum(axis=2).swapaxes(1, 2)
    means = tanh(fields)

    def add_tile(total: Network, tile: tuple[Steps, jax.Array, jax.Array, jax.Array]) -> tuple[Network, jax.Array]:
        steps, messages, fields, hidden_residual = lax.optimization_barrier(tile)
        theta, spin = lax.optimization_barrier((drive(network, steps)[:, :n].T, steps.following.T.astype(fields.dtype)))
        sent, residual, by_hidden = _factors(weights, theta, spin, fields.T[:, None] - messages)
        loops = jax.grad(_short_loops, (0, 1))(network.couplings[:n, n:], theta.T, tanh(fields), steps.moves)
        residual = jnp.concatenate([jnp.transpose(sum(residual)) / len(residual) + loops[1], hidden_residual], axis=1)
        gradient = pull_back(network, steps, jnp.where(steps.moves[:, None], residual, 0))
        from_hidden = jnp.pad((by_hidden @ steps.moves.astype(fields.dtype)).T + loops[0], ((0, len(weights)), (0, 0)))
        gradient = gradient._replace(couplings=jnp.concatenate([gradient.couplings, from_hidden], axis=1))
        return jax.tree.map(jnp.add, total, gradient), messages + DAMPING * (steps.moves * sent - messages)

    zero = jax.tree.map(jnp.zeros_like, network)
    gradient, messages = lax.scan(add_tile, zero, (tiles, messages, fields, shifted(means, -1) - tanh(of_hidden)))
    return messages, gradient, means
