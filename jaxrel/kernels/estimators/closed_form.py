"""Estimators with a closed form. Below, M is the sample size, k a state's count, and f1 and f2 the numbers of
states seen once and twice."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, entropy_sum, resolution, states_seen
from jaxrel.kernels.numerics.special import as_float, digamma, digamma_gap, log1p
from jaxrel.records.spectrum import Spectrum


def shares(spectrum: Spectrum) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Each class's count and its share of the observations, and the sample size."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    return frequency, frequency * multiplicity / sample_size, sample_size


def miller_madow(spectrum: Spectrum) -> jax.Array:
    """The plug-in estimate plus (states seen - 1) / 2M (Miller 1955)."""
    frequency, multiplicity = as_floats(spectrum)
    return resolution(spectrum) + (jnp.sum(multiplicity) - 1) / (2 * jnp.sum(frequency * multiplicity))


def jackknife(spectrum: Spectrum) -> jax.Array:
    """M times the plug-in estimate, less M - 1 times its mean with one observation left out (Zahl 1977)."""
    frequency, share, sample_size = shares(spectrum)

    def rest(k: jax.Array) -> jax.Array:
        return (k - 1) * log1p(1 / jnp.maximum(k - 1, 1))  # k log k - (k - 1) log(k - 1), less log k

    return resolution(spectrum) + jnp.sum(share * (rest(sample_size) - rest(frequency)))


def grassberger(spectrum: Spectrum) -> jax.Array:
    """log M - sum (k / M) G(k), with G(k) = log 2 + digamma(floor(k / 2) + 1/2) (Grassberger 2003)."""
    _, share, sample_size = shares(spectrum)
    half = as_float(jnp.maximum(jnp.asarray(spectrum[0]), 0) // 2)
    return jnp.sum(share * (jnp.log(sample_size / 2) - digamma(half + 0.5)))


def zhang(spectrum: Spectrum) -> jax.Array:
    """sum (k / M) (digamma(M) - digamma(k)): every term of the entropy's series that M draws estimate without bias
    (Zhang 2012)."""
    frequency, share, sample_size = shares(spectrum)
    return jnp.sum(share * digamma_gap(frequency, sample_size - frequency, sample_size))


def chao_shen(spectrum: Spectrum) -> jax.Array:
    """-sum p log p / (1 - (1 - p)^M), with p = (k / M) (1 - f1 / M) and f1 at most M - 1 (Chao & Shen 2003)."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    p = frequency / sample_size * jnp.maximum(sample_size - states_seen(spectrum, 1), 1) / sample_size
    return entropy_sum(multiplicity * p / -jnp.expm1(sample_size * jnp.log1p(-p)), p)


def unseen_tail(singletons: jax.Array, doubletons: jax.Array, sample_size: jax.Array) -> jax.Array:
    """Chao, Wang and Jost's addition to `zhang`: (f1 / M) sum over j >= 1 of (1 - A)^j / (M - 1 + j).

    The published form cancels catastrophically, and this sum can need M^2 terms. It equals an integral of
    exp(-u) / (exp(decay) - exp(-u / M)) / M, for which the trapezoid rule in log u converges geometrically.
    """
    pairs = jnp.where(doubletons > 0, doubletons, 1)
    lone = (sample_size - 1) * jnp.where(doubletons > 0, singletons, singletons - 1)
    odds = 2 * pairs / jnp.where(lone > 0, lone, 1)  # A / (1 - A)
    nodes, step = jnp.linspace(jnp.log(jnp.minimum(sample_size * odds, 1)) - 28, 3.6, 192, retstep=True)
    u = jnp.exp(nodes)
    integral = step * jnp.sum(u * jnp.exp(-u) / (sample_size * (odds - jnp.expm1(-u / sample_size))))
    return jnp.where(lone > 0, singletons / sample_size * integral, 0)


def chao_wang_jost(spectrum: Spectrum) -> jax.Array:
    """`zhang`, plus the rest of its series extrapolated from f1 and f2 (Chao, Wang & Jost 2013)."""
    return zhang(spectrum) + unseen_tail(states_seen(spectrum, 1), states_seen(spectrum, 2), shares(spectrum)[2])


def shrinkage(spectrum: Spectrum) -> jax.Array:
    """The entropy of the frequencies shrunk toward a uniform law on the seen states (Hausser & Strimmer 2009)."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    uniform = 1 / jnp.sum(multiplicity)
    p = frequency / sample_size
    noise = jnp.sum(multiplicity * p * (1 - p))
    distance = (sample_size - 1) * jnp.sum(multiplicity * (p - uniform) ** 2)
    weight = jnp.where(noise < distance, noise / jnp.where(distance > 0, distance, 1), 1)
    shrunk = weight * uniform + (1 - weight) * p
    return entropy_sum(multiplicity * shrunk, shrunk)


def dirichlet(spectrum: Spectrum, n_states: ArrayLike, prior: ArrayLike = 1.0) -> jax.Array:
    """The posterior mean under a Dirichlet prior on `n_states` possible states (Wolpert & Wolf 1995).

    It is NaN if more states than that were seen.
    """
    frequency, multiplicity = as_floats(spectrum)
    n_states, prior = map(as_float, (n_states, prior))
    sample_size = jnp.sum(frequency * multiplicity)
    n_unseen = n_states - jnp.sum(multiplicity)
    frequency = jnp.append(frequency, 0)
    multiplicity = jnp.append(multiplicity, n_unseen)
    total = sample_size + prior * n_states
    others = sample_size - frequency + prior * (n_states - 1)
    value = jnp.sum(multiplicity * (frequency + prior) / total * digamma_gap(frequency + prior + 1, others, total + 1))
    return jnp.where((n_unseen >= 0) & (sample_size > 0), value, jnp.nan)


def unseen_mass(spectrum: Spectrum) -> jax.Array:
    """f1 / M: the estimated chance that the next observation is a new state (Good 1953)."""
    return states_seen(spectrum, 1) / shares(spectrum)[2]
