"""Bayesian estimators that average over their prior's parameters."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats
from jaxrel.kernels.estimators.closed_form import dirichlet
from jaxrel.kernels.numerics.quadrature import average
from jaxrel.kernels.numerics.special import as_float, digamma, digamma_gap, log_beta, rising_rest, trigamma_rest
from jaxrel.records.spectrum import Spectrum


def nsb(spectrum: Spectrum, n_states: ArrayLike) -> jax.Array:
    """`dirichlet` averaged over its prior, weighted so that every entropy is about equally likely beforehand
    (Nemenman, Shafee & Bialek 2002)."""
    frequency, multiplicity = as_floats(spectrum)
    n_states = as_float(n_states)
    sample_size = jnp.sum(frequency * multiplicity)

    def at(log_total: jax.Array) -> tuple[jax.Array, jax.Array]:
        total = jnp.exp(log_total)
        prior = jnp.exp(log_total - jnp.log(n_states))
        # The prior mean entropy has slope x trigamma(x + 1) between x = prior and x = total, written not to cancel.
        slope = total / (total + 1) * (1 - 1 / n_states) / (prior + 1)
        slope += total * trigamma_rest(total + 1) - prior * trigamma_rest(prior + 1)
        log_evidence = log_beta(total, sample_size) - jnp.sum(multiplicity * log_beta(prior, frequency))
        log_weight = log_evidence + jnp.log(slope)
        return jnp.where(jnp.isnan(log_weight), -jnp.inf, log_weight), dirichlet(spectrum, n_states, prior)

    high = jnp.minimum(jnp.log(n_states) + jnp.log(sample_size) + 30, jnp.log(jnp.finfo(sample_size.dtype).max) - 3)
    return jnp.where(n_states == 1, dirichlet(spectrum, 1), average(at, -30.0, high, n_zooms=6, n_nodes=256)[1])


def pitman_yor(spectrum: Spectrum) -> jax.Array:
    """The posterior mean under a mixture of Pitman-Yor processes (Archer, Park & Pillow 2014), with their default
    prior exp(-10 / (1 - gamma)) on discount and concentration. It diverges, to NaN, with fewer than two repeats."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    n_seen = jnp.sum(multiplicity)

    def at_discount(discount: jax.Array) -> tuple[jax.Array, jax.Array]:
        # Up to a constant, the product over states of gamma(k - d) / gamma(1 - d).
        repeats = jnp.where(frequency > 1, -log_beta(1 - discount, jnp.maximum(frequency - 1, 1)), 0)
        within = jnp.sum(
            multiplicity
            * (frequency - discount)
            * digamma_gap(frequency - discount + 1, sample_size - frequency + discount, sample_size + 1)
        )
        tail = digamma(1 - discount)

        def at(log_concentration: jax.Array) -> tuple[jax.Array, jax.Array]:
            concentration = jnp.exp(log_concentration)
            # The product of (concentration + l d) for l from 1 to n_seen - 1, over a rising factorial of M - 1 terms
            new_states = (n_seen - 1) * (jnp.log(concentration + n_seen * discount) - 1)
            new_states += rising_rest(concentration / discount + 1, n_seen - 1)
            log_evidence = new_states + log_beta(concentration + 1, jnp.maximum(sample_size - 1, 1))
            harmonic = digamma_gap(jnp.ones_like(tail), concentration, concentration + 1)
            log_prior = -10 * (digamma(concentration + 1) - tail) / harmonic
            total = concentration + sample_size
            value = digamma_gap(sample_size + 1, concentration, total + 1)
            value += (within + (concentration + n_seen * discount) * (digamma(sample_size + 1) - tail)) / total
            return log_evidence + log_prior + log_concentration, value

        log_weight, value = average(at, -18.0, 2 * jnp.log(sample_size) + 26, n_zooms=5, n_nodes=64)
        return log_weight + jnp.sum(multiplicity * repeats), value

    return jnp.where(sample_size - n_seen >= 2, average(at_discount, 0.0, 1.0, n_zooms=4, n_nodes=48)[1], jnp.nan)
