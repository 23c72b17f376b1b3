"""Each state's probability, as its posterior mean under a mixture of Poisson rates that is fitted to the spectrum."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.counting.spectrum import as_floats, in_order, states_seen
from jaxrel.kernels.estimators.rate_grid import Components, components_for, log_likelihood
from jaxrel.kernels.numerics.mixture_weights import fit_weights, membership
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.records.spectrum import Spectrum

_SMOOTH_WIDTH = 0.7  # the least width in the smooth fit; most populations have no finer structure
_SHARP_CHARGE = 4.0  # nats by which the sharp fit must lead for an equal say, since it also fits noise
_COMMON = 10  # states seen more often than this give little to the unseen ones, so they can go uncorrected
_SIGNAL_TO_NOISE = 3.0  # the ratio up to which their corrections are dropped
_GOOD_TURING_ERRORS = 2.0  # standard errors from that estimate of the unseen mass, beyond which the grid is to blame


class ProbabilityResult(NamedTuple):
    """sum(multiplicity * probabilities) + unseen_mass is 1. Both are NaN for a spectrum that is not valid."""

    probabilities: jax.Array
    """Of one state in each class of the spectrum; 0 for padding."""
    unseen_mass: jax.Array
    n_steps: jax.Array
    converged: jax.Array


class RateFit(NamedTuple):
    """One fitted mixture."""

    components: Components
    membership: jax.Array
    """The chance that a state of each class has its rate from each component."""
    n_unseen: jax.Array
    """The number of unseen states in each component."""
    rate: jax.Array
    """The estimated rate of a state in each class."""
    log_likelihood: jax.Array
    """Up to a term that all fits of the sample share."""
    n_steps: jax.Array
    converged: jax.Array


def _trusted(rate: jax.Array, variance: jax.Array, frequency: jax.Array, multiplicity: jax.Array) -> jax.Array:
    """`rate`, with common states moved back to their counts unless the corrections stand out from the fit's noise."""
    is_common = frequency > _COMMON
    weight = is_common * multiplicity / frequency
    signal = jnp.sum(weight * (rate - frequency) ** 2)
    noise = _SIGNAL_TO_NOISE * jnp.sum(weight * variance)
    trust = jnp.where(signal > noise, 1 - (noise / signal) ** 2, 0)
    return jnp.where(is_common, frequency + trust * (rate - frequency), rate)


def _fit(components: Components, frequency: jax.Array, multiplicity: jax.Array) -> RateFit:
    logs = lax.optimization_barrier(log_likelihood(components, frequency))
    peak = jnp.max(logs, axis=1)
    likelihood = jnp.exp(logs - peak[:, None])
    weights = fit_weights(likelihood, multiplicity)
    share = membership(likelihood, weights.n_items)
    rates = components.rate_given(frequency[:, None])
    rate = jnp.sum(share * rates, axis=1)
    slope = share * (rates - rate[:, None]) / weights.n_items  # of each rate in each weight
    variance = jnp.sum(slope @ weights.covariance * slope, axis=1)
    chance = likelihood @ weights.n_items / jnp.sum(weights.n_items)
    return RateFit(
        components=components,
        membership=share,
        n_unseen=multiplicity @ share / jnp.expm1(-components.log_chance_unseen),
        rate=_trusted(rate, variance, frequency, multiplicity),
        log_likelihood=multiplicity @ (peak + jnp.log(chance)),
        n_steps=weights.n_steps,
        converged=weights.converged,
    )


def fit_rates(frequency: jax.Array, multiplicity: jax.Array) -> tuple[RateFit, jax.Array]:
    """A sharp and a smooth fit to ascending counts, stacked; and the say that each has in an average."""
    sharp = components_for(frequency, multiplicity)
    widths = jnp.stack([sharp.width, jnp.maximum(sharp.width, _SMOOTH_WIDTH)])
    fits = jax.vmap(lambda width: _fit(Components(sharp.mean, width), frequency, multiplicity))(widths)
    lead = fits.log_likelihood[0] - fits.log_likelihood[1] - _SHARP_CHARGE
    return fits, jax.nn.sigmoid(jnp.stack([lead, -lead]))


@full_precision
def estimate_probabilities(spectrum: Spectrum) -> ProbabilityResult:
    """Each class's posterior mean rate, and the total rate of the unseen states, as shares of their sum.

    Counts are taken as Poisson, with rates drawn from a mixture of gamma laws. Its weights maximise the likelihood of
    the counts, given that each is above 0.
    """
    ordered, slot = in_order(spectrum)
    frequency, multiplicity = as_floats(ordered)
    fits, say = fit_rates(frequency, multiplicity)
    rate = say @ fits.rate
    unseen = say @ jnp.sum(fits.n_unseen * fits.components.rate_given(0.0), axis=1)
    singletons = states_seen(ordered, 1)
    leeway = _GOOD_TURING_ERRORS * jnp.sqrt(singletons + 1)
    unseen = jnp.clip(unseen, singletons - leeway, singletons + leeway)
    total = multiplicity @ rate + unseen
    is_seen = as_floats(spectrum)[1] > 0
    return ProbabilityResult(
        probabilities=jnp.where(is_seen, rate[slot], 0) / total,
        unseen_mass=unseen / total,
        n_steps=jnp.max(fits.n_steps),
        converged=jnp.all(fits.converged) & (total > 0),
    )
