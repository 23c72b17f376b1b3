import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest

from jaxrel.kernels.numerics import special
from jaxrel.kernels.numerics.scans import running_count
from jaxrel.kernels.numerics.sizes import bucket


def exactly(function, *arguments):
    return np.array([float(function(*(mpmath.mpf(float(x)) for x in row))) for row in zip(*arguments, strict=True)])


def test_log1p_is_good_to_a_few_units_in_the_last_place(bits):
    scales = np.logspace(-20, 18, 400)
    x = jnp.asarray(np.r_[scales, -scales[scales < 1], -1 + np.logspace(-6, 0, 50), np.linspace(-0.4, 1.1, 300)])
    np.testing.assert_allclose(special.log1p(x), exactly(mpmath.log1p, x), rtol=4 * jnp.finfo(x.dtype).eps)


def test_log_is_good_to_a_few_units_in_the_last_place(bits):
    x = jnp.asarray(np.r_[np.logspace(-37, 37, 400), 1 + np.logspace(-15, 0, 50), np.linspace(0.6, 1.5, 300), 1])
    np.testing.assert_allclose(special.log(x), exactly(mpmath.log, x), rtol=4 * jnp.finfo(x.dtype).eps)


@pytest.mark.parametrize("size", [1, 32, 1100])
def test_running_counts_equal_numpys(size):
    flags = np.random.default_rng(0).random((3, size)) < [[0.3], [0], [1]]
    np.testing.assert_array_equal(jax.jit(jax.vmap(running_count))(flags), flags.cumsum(axis=1))


def test_the_logarithms_have_their_gradients():
    assert jax.grad(special.log)(4.0) == pytest.approx(0.25)
    assert jax.grad(special.log1p)(3.0) == pytest.approx(0.25)


def test_rising_factorial_and_digamma_match_high_precision(bits):
    start, steps = (jnp.asarray(x.ravel()) for x in np.meshgrid(np.logspace(-3, 12, 46), np.logspace(0, 12, 25)))
    tolerance = dict.fromkeys(("rtol", "atol"), 30 * jnp.finfo(start.dtype).eps)
    expected = exactly(lambda x, n: mpmath.loggamma(x + n) - mpmath.loggamma(x), start, steps)
    np.testing.assert_allclose(special.log_rising(start, steps), expected, **tolerance)
    expected = exactly(lambda x, n: mpmath.digamma(x + n) - mpmath.digamma(x), start + 2, steps)
    np.testing.assert_allclose(special.digamma_gap(start + 2, steps, start + 2 + steps), expected, **tolerance)


@pytest.mark.parametrize("per_octave", [1, 4])
def test_buckets_hold_their_size_and_are_few(per_octave):
    sizes = np.arange(32, 4097)
    buckets = np.array([bucket(size, per_octave=per_octave) for size in sizes])
    assert np.all((sizes <= buckets) & (buckets < sizes * (1 + 1 / per_octave)))
    assert len(set(buckets)) == 1 + 7 * per_octave
