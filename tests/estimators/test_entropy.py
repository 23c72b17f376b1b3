import warnings
from functools import partial

import chex
import jax
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import digamma, log, loggamma, mpf
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.engine.statistics import ESTIMATORS
from jaxrel.analysis.inputs.spectra import joined
from jaxrel.kernels.numerics.sizes import pad_to
from tests.oracles.spectra import classes, reference, zipf

REFERENCE = reference("entropies")
METHODS = [name for name in REFERENCE["tiny"] if name in ESTIMATORS]
HUGE = jr.Spectrum([1, 2, 3, 40, 10**4, 10**8, 850_000_000], [30_000_000, 5_000_000, 2_000_000, 75_000, 100, 1, 1])


def quiet_entropy(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return jr.entropy(*arguments, **options)


@pytest.mark.parametrize("method", METHODS)
def test_estimators_match_the_reference(method):
    for name, case in REFERENCE.items():
        value = quiet_entropy(case["counts"], method, case["n_states"])
        assert value == pytest.approx(case[method], abs=1e-9 if method == "nsb" else 1e-11), name


def test_the_default_is_chao_wang_jost_and_takes_a_batch():
    counts = [pad_to(np.array(REFERENCE[name]["counts"]), 40) for name in ("tiny", "ordinary")]
    expected = [REFERENCE[name]["chao_wang_jost"] / np.log(2) for name in ("tiny", "ordinary")]
    assert jr.entropy(counts, base=2) == pytest.approx(expected)


@pytest.mark.quick
@given(st.lists(st.integers(1, 12), min_size=2, max_size=10))
def test_jackknife_leaves_out_each_observation(counts):
    size = sum(counts)
    left_out = sum(k * stats.entropy(np.subtract(counts, np.eye(len(counts))[i])) for i, k in enumerate(counts))
    expected = size * stats.entropy(counts) - (size - 1) / size * left_out
    assert quiet_entropy(counts, "jackknife") == pytest.approx(expected, abs=1e-11)


def by_definition(method, spectrum, n_states):
    """Each closed form as published, in 40 digits."""
    rows = [(mpf(k), mpf(m)) for k, m in zip(*spectrum, strict=True)]
    size, seen = sum(k * m for k, m in rows), sum(m for _, m in rows)
    f1, f2 = (sum(m for k, m in rows if k == times) for times in (1, 2))

    def total(term):
        return sum(m * term(k) for k, m in rows)

    def h(p):
        return -p * log(p) if p else 0

    def chao_wang_jost():
        q = 1 - 2 * f2 / ((size - 1) * f1 + 2 * f2)
        tail = mpmath.quad(lambda u: q * mpmath.exp(-u) / (1 - q * mpmath.exp(-u / size)), [0, 1e-6, 1e-3, 1, 99])
        return zhang + f1 / size**2 * tail

    def shrinkage():
        weight = (1 - total(lambda k: (k / size) ** 2)) / ((size - 1) * total(lambda k: (1 / seen - k / size) ** 2))
        return total(lambda k: h(weight / seen + (1 - weight) * k / size))

    def without(one):
        return total(lambda k: h(k / (size - 1))) - h(one / (size - 1)) + h((one - 1) / (size - 1))

    plugin, zhang = total(lambda k: h(k / size)), total(lambda k: k / size * (digamma(size) - digamma(k)))
    coverage = 1 - f1 / size
    return {
        "plugin": lambda: plugin,
        "miller_madow": lambda: plugin + (seen - 1) / (2 * size),
        "jackknife": lambda: size * plugin - (size - 1) / size * total(lambda k: k * without(k)),
        "grassberger": lambda: (
            log(size)
            - total(lambda k: k / size * (digamma(k) + (-1) ** int(k) / 2 * (digamma((k + 1) / 2) - digamma(k / 2))))
        ),
        "zhang": lambda: zhang,
        "chao_shen": lambda: total(lambda k: h(coverage * k / size) / (1 - (1 - coverage * k / size) ** size)),
        "chao_wang_jost": chao_wang_jost,
        "shrinkage": shrinkage,
        "dirichlet": lambda: dirichlet_mean(rows, mpf(n_states), 1),
    }[method]()


def dirichlet_mean(rows, n_states, prior):
    total = sum(k * m for k, m in rows) + prior * n_states
    rows = [*rows, (0, n_states - sum(m for _, m in rows))]
    return digamma(total + 1) - sum(m * (k + prior) / total * digamma(k + prior + 1) for k, m in rows)


@pytest.mark.quick
@pytest.mark.parametrize("method", list(ESTIMATORS)[:9])
def test_closed_forms_are_right_at_a_billion_observations(method):
    assert jr.spectrum(HUGE).sample_size == 10**9
    assert jr.entropy(HUGE, method, 2**100) == pytest.approx(by_definition(method, HUGE, 2**100), abs=1e-10)


@pytest.mark.parametrize(
    ("spectrum", "n_states"),
    [
        (HUGE, 2**100),
        (jr.Spectrum([1, 2, 5], [40, 3, 1]), 2**100),
        (jr.Spectrum([1], [10]), 2**100),
        (jr.Spectrum([1, 2], [10**9 - 4, 2]), 2**100),
        (jr.Spectrum([10**6], [1000]), 1000),
    ],
)
def test_nsb_is_right_at_extreme_sizes(spectrum, n_states):
    rows = [(mpf(k), mpf(m)) for k, m in zip(*spectrum, strict=True)]
    size = sum(k * m for k, m in rows)

    def log_evidence(t):
        total, prior = mpmath.exp(t), mpmath.exp(t) / n_states
        return (
            loggamma(total) - loggamma(size + total) + sum(m * (loggamma(k + prior) - loggamma(prior)) for k, m in rows)
        )

    def weight(t):
        total, prior = mpmath.exp(t), mpmath.exp(t) / n_states
        return mpmath.exp(log_evidence(t) - top) * (total * mpmath.psi(1, total + 1) - prior * mpmath.psi(1, prior + 1))

    with mpmath.workdps(70):
        grid = mpmath.linspace(-15, log(n_states) + 30, 400)
        while True:  # narrow an even grid until it resolves the peak
            values = list(map(log_evidence, grid))
            top = max(values)
            kept = [i for i, value in enumerate(values) if value > top - 40]
            if len(kept) > 40:
                break
            grid = mpmath.linspace(grid[kept[0] - 1], grid[kept[-1] + 1], 100)
        weights = {grid[i]: weight(grid[i]) for i in kept}
        mean = sum(w * dirichlet_mean(rows, n_states, mpmath.exp(t) / n_states) for t, w in weights.items())
        assert quiet_entropy(spectrum, "nsb", n_states) == pytest.approx(mean / sum(weights.values()), abs=1e-6)


@pytest.mark.parametrize(
    "counts", [[4, 2, 1], [10], REFERENCE["ordinary"]["counts"], [1] * 300 + [2] * 40 + [3] * 9 + [50]]
)
def test_pitman_yor_equals_a_plain_grid(counts):
    counts = np.array(counts)
    size, seen = counts.sum(), len(counts)
    nodes, weights = special.roots_legendre(200)
    d = (nodes[:, None] + 1) / 2
    alpha = np.exp(np.arange(-15, 22, 0.04))
    log_weight = np.log(weights[:, None] * alpha) + sum(np.log(alpha + i * d) for i in range(1, seen))
    log_weight -= sum(np.log(alpha + i) for i in range(1, size))
    log_weight += (special.gammaln(counts - d) - special.gammaln(1 - d)).sum(1, keepdims=True)
    gamma = (special.digamma(1) - special.digamma(1 - d)) / (special.digamma(alpha + 1) - special.digamma(1 - d))
    log_weight -= 10 / (1 - gamma)
    within = ((counts - d) * special.digamma(counts - d + 1)).sum(1, keepdims=True)
    mean = special.digamma(alpha + size + 1) - ((alpha + seen * d) * special.digamma(1 - d) + within) / (alpha + size)
    assert jr.entropy(counts, "pitman_yor") == pytest.approx(np.sum(special.softmax(log_weight) * mean), abs=1e-5)


def test_pitman_yor_at_a_billion_is_its_mean_at_the_best_parameters():
    from scipy.optimize import minimize

    k, m = map(np.array, HUGE)

    def cost(x):
        alpha, d = np.exp(x[0]), x[1]
        new = (m.sum() - 1) * np.log(d) + special.gammaln(alpha / d + m.sum()) - special.gammaln(alpha / d + 1)
        old = np.sum(m * (special.gammaln(k - d) - special.gammaln(1 - d)))
        return -(new + old + special.betaln(alpha + 1, 1e9 - 1)) / 1e6

    log_alpha, d = minimize(cost, [5, 0.7], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-10}).x
    alpha = np.exp(log_alpha)
    rest = (alpha + m.sum() * d) * special.digamma(1 - d) + np.sum(m * (k - d) * special.digamma(k - d + 1))
    assert jr.entropy(HUGE, "pitman_yor") == pytest.approx(
        special.digamma(alpha + 1e9 + 1) - rest / (alpha + 1e9), abs=1e-5
    )


@pytest.fixture(scope="module")
def spectra():
    """Three samples and an empty one."""
    rng = np.random.default_rng(0)
    samples = [rng.multinomial(size, zipf(exponent, 3000)) for size, exponent in ((30, 1.2), (1000, 1.2), (30_000, 2))]
    return [jr.Spectrum(*pad_to(np.stack(classes(counts)), 64)) for counts in (*samples, np.zeros(1, int))]


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.miller_madow,
        kernels.jackknife,
        kernels.grassberger,
        kernels.zhang,
        kernels.chao_shen,
        kernels.chao_wang_jost,
        kernels.shrinkage,
        kernels.dirichlet,
        kernels.nsb,
        kernels.pitman_yor,
    ],
)
def test_kernels_work_in_32_bits(kernel, spectra):
    options = {"n_states": 2**100} if ESTIMATORS[kernel.__name__].needs_states else {}
    values = np.asarray(jax.jit(jax.vmap(partial(kernel, **options)))(jr.Spectrum(*np.stack(spectra, axis=1))))
    chex.assert_shape(values, (4,))
    assert values.dtype == np.float32
    np.testing.assert_allclose(
        values[:-1], [jr.entropy(x, kernel.__name__, **options) for x in spectra[:-1]], rtol=1e-4
    )
    assert np.isnan(values[-1])


def test_without_repeats_there_is_a_warning_and_no_upper_limit():
    with pytest.warns(RuntimeWarning, match="no state repeats in 1 of 2 samples"):
        result = jr.entropy_interval([[1, 1, 1], [5, 1, 1]])
    assert np.isinf(result.high).tolist() == [True, False]
    with pytest.warns(RuntimeWarning, match="no upper limit"):
        assert np.isnan(jr.entropy([1, 1, 1], "pitman_yor"))
    with pytest.warns(RuntimeWarning, match="one repeat"):
        assert np.isnan(jr.entropy([2, 1, 1], "pitman_yor"))
    with pytest.warns(RuntimeWarning, match="no upper limit"):
        capped = jr.entropy_interval([1] * 8, n_states=8, base=2)
    assert capped.low < capped.estimate == pytest.approx(capped.high) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.entropy([2, 1], "nsb"), "n_states"),
        (lambda: jr.entropy([2, 1, 1], "dirichlet", 2), "3 different states"),
        (lambda: jr.entropy([2, 1], "nsb", 2**2000), "limit"),
        (lambda: jr.entropy([2, 1], "best"), "unknown method"),
        (lambda: jr.entropy_interval([2, 1], 95), "level"),
    ],
)
def test_bad_options_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@given(st.lists(st.integers(1, 10**9) | st.integers(1, 4), min_size=1, max_size=40).filter(lambda c: max(c) > 1))
def test_intervals_are_finite_and_nested(counts):
    narrow, wide = (jr.entropy_interval(counts, level) for level in (0.6, 0.99))
    assert 0 <= wide.low <= narrow.low <= narrow.estimate <= narrow.high < wide.high < np.inf
    assert narrow.estimate == pytest.approx(jr.entropy(counts))


def test_on_a_well_sampled_population_the_interval_is_the_normal_one():
    counts = np.array([5e6, 3e6, 2e6])
    p = counts / counts.sum()
    error = np.sqrt((p @ np.log(p) ** 2 - stats.entropy(p) ** 2) / counts.sum())
    result = jr.entropy_interval(counts)
    assert (result.low, result.high) == pytest.approx(
        stats.norm.interval(0.95, result.estimate, error), abs=0.02 * error
    )
    in_32_bits = jax.jit(kernels.entropy_interval)(jr.spectrum(counts))
    assert isinstance(in_32_bits, kernels.Interval)
    np.testing.assert_allclose(in_32_bits, [stats.entropy(p), result.low, result.high], atol=0.02 * error)


def test_intervals_cover_on_samples_drawn_by_numpy():
    rng = np.random.default_rng(1)
    words = reference("partitions")["darwin"]
    weights = [zipf(1.1, 20_000), zipf(1.7, 20_000), np.ones(2000), 0.97 ** np.arange(900), rng.lognormal(0, 1.5, 4000)]
    weights += [rng.gamma(0.5, size=2000), np.repeat(words["frequency"], words["multiplicity"])]
    laws = [w / w.sum() for w in weights]
    settings = [jr.spectrum(rng.multinomial(size, p, 150)) for p in laws for size in (100, 300, 1000, 10_000)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        result = jr.entropy_interval(jr.Spectrum(*(x.reshape(7, 4, 150, -1) for x in joined(settings))), progress=False)
    truth = np.reshape([stats.entropy(p) for p in laws], (7, 1, 1))
    coverage = np.mean((result.low <= truth) & (truth <= result.high), axis=-1)
    width = np.median(result.high - result.low, axis=-1)[:, 1:]
    assert np.mean(coverage) > 0.93
    assert np.min(coverage) > 0.8
    assert np.median(width) < 0.6
