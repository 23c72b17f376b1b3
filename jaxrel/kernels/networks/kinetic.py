"""The kinetic Ising model: all spins update at once, and log p(x'|x) = x'.theta - log 2cosh theta."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import log1p
from jaxrel.kernels.sampling.bits import key_words, random_bits
from jaxrel.records.spectrum import AnyArray


class Network(NamedTuple):
    """The parameters of theta = fields + couplings x + covariate_weights c + field_offsets[window].

    An observed unit's theta also gets its row of `past_weights` times its own column of `Steps.past`.
    """

    couplings: AnyArray
    """`(units, units)`; [i, j] is from j to i. Observed units come first."""
    fields: AnyArray
    covariate_weights: AnyArray
    """`(units, covariates)`, perhaps with no column."""
    field_offsets: AnyArray
    """`(windows, units)`, perhaps with no row."""
    past_weights: AnyArray | None = None
    """`(observed units, spans)`, or None if units depend on the present alone."""

    def rows(self, units: slice | jax.Array) -> "Network":
        """The parameters of some units' theta, without the weights of their own past."""
        return Network(
            self.couplings[units], self.fields[units], self.covariate_weights[units], self.field_offsets[:, units]
        )


class Steps(NamedTuple):
    """Part of a recording. Each row is one step, from time t to t + 1, of the observed units."""

    spins: AnyArray
    following: AnyArray
    covariates: AnyArray
    window: AnyArray
    moves: AnyArray
    """False where there is no step: at the end of a trial, and in padding."""
    past: AnyArray | None = None
    """`(rows, spans, observed units)`: what each unit did in some spans of time before t. See `Network`."""


@jax.custom_jvp
def log_two_cosh(x: jax.Array) -> jax.Array:
    """log 2cosh x, without overflow."""
    return jnp.abs(x) + log1p(jnp.exp(-2 * jnp.abs(x)))


def tanh(x: jax.Array) -> jax.Array:
    """tanh x, from the same exponential as `log_two_cosh`."""
    decay = jnp.exp(-2 * jnp.abs(x))
    return jnp.where(x < 0, decay - 1, 1 - decay) / (1 + decay)


log_two_cosh.defjvps(lambda tangent, _, x: tangent * tanh(x))


def outside_drive(network: Network, covariates: jax.Array, window: jax.Array) -> jax.Array:
    """The part of theta that owes nothing to the spins."""
    theta = network.fields
    if covariates.shape[-1]:
        theta = theta + covariates @ network.covariate_weights.T
    return theta + network.field_offsets[window] if len(network.field_offsets) else theta


def drive(network: Network, steps: Steps, hidden: jax.Array | None = None) -> jax.Array:
    """theta for each step and unit; without `hidden`, less what the hidden units add."""
    state = _state(network, steps.spins, hidden)
    theta = state @ network.couplings[:, : state.shape[1]].T + outside_drive(network, steps.covariates, steps.window)
    if network.past_weights is None or steps.past is None:
        return theta
    own = sum(steps.past[:, span] * weights for span, weights in enumerate(network.past_weights.T))
    return theta + jnp.pad(own, ((0, 0), (0, theta.shape[1] - steps.spins.shape[1])))


def _state(network: Network, spins: jax.Array, hidden: jax.Array | None) -> jax.Array:
    spins = spins.astype(network.couplings.dtype)
    return spins if hidden is None else jnp.concatenate([spins, hidden], axis=1)


def pull_back(network: Network, steps: Steps, residual: jax.Array, hidden: jax.Array | None = None) -> Network:
    """The gradient in the parameters, from that in `drive`. Without `hidden` it lacks the hidden units' columns."""
    offsets = jnp.zeros_like(network.field_offsets)
    return Network(
        residual.T @ _state(network, steps.spins, hidden),
        jnp.ones(len(residual), residual.dtype) @ residual,
        residual.T @ steps.covariates,
        offsets.at[steps.window].add(residual) if len(offsets) else offsets,
        None if steps.past is None else _times_past(residual, steps.past),
    )


def _times_past(residual: jax.Array, past: AnyArray) -> jax.Array:
    """The sum over steps of each observed unit's residual times its own past, as [unit, span]."""
    n_rows, n_spans, n_observed = past.shape
    products = lax.optimization_barrier(past * residual[:, None, :n_observed])
    return (jnp.ones(n_rows, residual.dtype) @ products.reshape(n_rows, -1)).reshape(n_spans, n_observed).T


def _by_spin(network: Network, steps: Steps, *formulas: Callable[[jax.Array, jax.Array], jax.Array]) -> list[jax.Array]:
    """With no hidden units: each of `formulas` of each following spin and its theta."""
    theta = drive(network, steps)
    # Flat arrays fill the CPU's vectors whatever the number of units.
    flat = lax.optimization_barrier((steps.following.ravel(), theta.ravel()))
    return [x.reshape(theta.shape) for x in lax.optimization_barrier([formula(*flat) for formula in formulas])]


def _log_p(spin: jax.Array, theta: jax.Array) -> jax.Array:
    return spin * theta - log_two_cosh(theta)


@full_precision
def visible_likelihood(network: Network, steps: Steps) -> tuple[jax.Array, Network]:
    """With no hidden units: the log likelihood of each unit, and the gradient of their sum."""
    terms, residual = _by_spin(network, steps, _log_p, lambda spin, theta: spin - tanh(theta))
    moves = steps.moves.astype(terms.dtype)
    return moves @ terms, pull_back(network, steps, moves[:, None] * residual)


def visible_step_likelihoods(network: Network, steps: Steps) -> jax.Array:
    """With no hidden units: the log probability of each step."""
    (terms,) = _by_spin(network, steps, _log_p)
    return jnp.where(steps.moves, terms @ jnp.ones(terms.shape[1], terms.dtype), 0)


def complete_gradient(network: Network, steps: Steps, hidden: jax.Array, following: jax.Array) -> Network:
    """The gradient of the log likelihood if the hidden units were seen, as `hidden` and then `following`."""
    residual = _state(network, steps.following, following) - tanh(drive(network, steps, hidden))
    return pull_back(network, steps, lax.optimization_barrier(jnp.where(steps.moves[:, None], residual, 0)), hidden)


def inputs(steps: Steps) -> jax.Array:
    """The spins, the covariates and a 1 for each step; zeros where there is none."""
    ones = jnp.ones((len(steps.moves), 1), steps.covariates.dtype)
    return jnp.where(steps.moves[:, None], jnp.concatenate([steps.spins, steps.covariates, ones], axis=1), 0)


def step_moments(steps: Steps) -> tuple[jax.Array, jax.Array]:
    """The sums over steps of `inputs` times `inputs`, and of the following spins times `inputs`."""
    x = inputs(steps)
    return x.T @ x, steps.following.astype(x.dtype).T @ x


def past_moments(steps: Steps) -> jax.Array:
    """The sum over steps of the products of each unit's spans of `past`, as [unit, span, span]."""
    past = jnp.where(steps.moves[:, None, None], jnp.asarray(steps.past, steps.covariates.dtype), 0)
    return jnp.einsum("tau,tbu->uab", past, past)


def residual_moments(network: Network, steps: Steps) -> jax.Array:
    """With no hidden units: the sum over steps of the products of what the model leaves unexplained."""
    residual = jnp.where(steps.moves[:, None], steps.following - tanh(drive(network, steps)), 0)
    return residual.T @ residual


def wrong_predictions(network: Network, steps: Steps) -> jax.Array:
    """With no hidden units: how often each unit took the state that the model finds less likely."""
    return jnp.sum((steps.following * drive(network, steps) <= 0) & steps.moves[:, None], axis=0)


def flip_thresholds(key: jax.Array, stream: jax.Array, index: jax.Array, dtype: jnp.dtype) -> jax.Array:
    """Noise that theta exceeds with probability (1 + tanh theta) / 2, at each `index` of a numbered stream.

    In float64 that probability is right to 2^-33.
    """
    bits = random_bits(key_words(key), stream, index)
    # One bit chooses the side, so that both tails come from numbers near 0, which float32 resolves too.
    tail = ((bits >> 1).astype(jnp.int32).astype(dtype) + 0.5) / 2.0**31
    return lax.optimization_barrier(jnp.where(bits & 1, 0.5, -0.5).astype(dtype) * log1p(2 * (1 - tail) / tail))


@full_precision
def run_network(
    key: jax.Array, couplings: jax.Array, outside: jax.Array, start: jax.Array, history_weights: jax.Array | None = None
) -> jax.Array:
    """The spins that follow `start`, as int8, for each row of `outside`: the `outside_drive` of each step.

    `history_weights[i, k]` is the effect on unit i of its own spin k + 2 steps earlier. With them, `start` has a row
    for each step that they reach, the latest first.
    """

    def step(recent: jax.Array, rest: jax.Array) -> tuple[jax.Array, jax.Array]:
        if history_weights is not None:
            rest = rest + jnp.sum(history_weights.T * recent[1:], axis=0)
        spins = jnp.where(couplings @ recent[0] + rest > 0, 1, -1).astype(couplings.dtype)
        return jnp.concatenate([spins[None], recent[:-1]]), spins.astype(jnp.int8)

    place = jnp.arange(outside.size)
    rests = outside - flip_thresholds(key, place >> 16, place & 0xFFFF, couplings.dtype).reshape(outside.shape)
    return lax.scan(step, jnp.atleast_2d(start).astype(couplings.dtype), rests)[1]
