import re
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma

import jaxrel as jr
from jaxrel import kernels, populations
from jaxrel.analysis.sampling import sources
from tests.oracles.spectra import fits_law, zipf
from tests.sampling.test_bootstrap import LEVEL, largest, sample_size, singletons


def collisions(spectrum):
    return jnp.sum(spectrum.multiplicity * spectrum.frequency * (spectrum.frequency - 1.0))


@pytest.mark.parametrize(
    ("p", "size"),
    [
        (zipf(1.2, 30_000), 3000),  # a head, and a tail counted in a table
        (zipf(0.9), 200),  # a tail counted by hashing
        (np.full(5000, 1 / 5000), 300),  # no head at all
        (zipf(4, 5000), 10**11),  # heavy states, light ones and a tail
        (np.r_[0, 0.7, 0, 0.3], 1),
    ],
)
def test_samples_have_the_exact_means(p, size):
    results = jr.simulate(p, size, [sample_size, largest, singletons, collisions, "n_states"], 4000)
    assert (results["sample_size"].samples == size).all()
    for name, expected in {
        "n_states": stats.binom.sf(0, size, p).sum(),
        "singletons": stats.binom.pmf(1, size, p).sum(),
        "collisions": size * (size - 1.0) * np.sum(p**2),
    }.items():
        assert results[name].mean == pytest.approx(expected, abs=4 * stats.sem(results[name].samples) + 1e-9), name
    if size * p[0] > 100:
        assert fits_law(results["largest"].samples, stats.binom(size, p[0])) > LEVEL


def test_the_partition_of_samples_matches_that_of_numpys():
    p = zipf(1.2, 3000)
    expected = jr.optimal_partition(np.random.default_rng(0).multinomial(2000, p, 2000)).entropy
    assert (
        stats.ks_2samp(jr.simulate(p, 2000, "partition_entropy", 2000).samples, expected, method="asymp").pvalue > LEVEL
    )


def test_a_full_tail_is_redone_with_the_same_draws(monkeypatch):
    p = zipf(1.2, 3000)
    expected, planned = jr.simulate(p, 500, "resolution", 50).samples, sources.plan_population(p, 500)
    monkeypatch.setattr(sources, "plan_population", lambda *_: replace(planned, tail=replace(planned.tail, room=64)))
    np.testing.assert_allclose(jr.simulate(p, 500, "resolution", 50).samples, expected, rtol=1e-13)


def test_a_batch_of_populations_has_independent_rows():
    samples = jr.simulate([[0.5, 0.5], [0.5, 0.5]], 1000, "resolution", 300, base=2).samples
    np.testing.assert_array_equal(samples[0], jr.simulate([0.5, 0.5], 1000, "resolution", 300, base=2).samples)
    assert abs(np.corrcoef(samples)[0, 1]) < 0.2


def disordered_counts(key, sample_size):
    first, second = jax.random.split(key)
    p = jax.random.dirichlet(first, jnp.ones(20))
    return kernels.multinomial(second, sample_size, p), -p @ jnp.log(p)


def spins(key):
    return jax.random.bernoulli(key, 0.5, (64, 4))


def test_a_change_to_what_a_function_reads_is_never_missed():
    state = {}

    def sampler(key, n):
        return jax.random.bernoulli(key, state["p"], (n, 8))

    def statistic(spectrum):
        return state["scale"][0] * spectrum.n_states

    for p, scale, expected in ((0.5, 1, 256), (0.0, 1, 1), (0.0, 3, 3)):
        state.update(p=p, scale=jnp.full(500, scale))
        assert jr.simulate(sampler, 5000, statistic, 2).mean == expected


@pytest.mark.quick
def test_an_array_that_is_changed_in_place_is_read_anew():
    def mean_with(scale):
        return jr.simulate(np.ones(4) / 4, 5000, lambda spectrum: jnp.sum(spectrum.n_states * scale), 2).mean

    memory = np.ones(508)
    scale = memory[-memory.ctypes.data % 64 // 8 :][:500]  # JAX takes an array at such an address without a copy
    assert mean_with(scale) == 2000
    scale *= 3
    assert mean_with(scale) == 6000
    assert mean_with(np.ones(500)) == 2000  # the first program again, which must not have kept the changed array


def test_the_sample_size_goes_only_to_a_parameter_that_is_meant_for_it():
    def sampler(key, width=1, *, sample_size):
        return jax.random.bernoulli(key, 0.5, (sample_size, width))

    assert jr.simulate(sampler, 100, "n_states", 2).to_frame()["n_states"].tolist() == [2, 2]


def test_a_sampler_may_return_counts_or_rows():
    n_states = jr.simulate(lambda key: disordered_counts(key, 30)[0].astype(float), 30, "n_states", 3000).samples
    assert n_states.mean() == pytest.approx(20 * 30 / 49, abs=4 * stats.sem(n_states))
    n_states = jr.simulate(spins, 10, "n_states", 3000).samples
    assert n_states.mean() == pytest.approx(16 * (1 - (15 / 16) ** 10), abs=4 * stats.sem(n_states))


@pytest.mark.parametrize(
    ("population", "size", "cause"),
    [
        ([0.5, 0.6], 10, "sum to 1.1"),
        ([1.5, -0.5], 10, r"position \[1\]"),
        ([np.nan, 1], 10, "is nan"),
        ([1.0], 0, "sample_size"),
        ([1.0], 2.5, "sample_size"),
        ("zipf", 10, "probabilities or a sampler"),
        (spins, 100, "64 rows"),
        (lambda key, p: key, 10, "needs 'p'"),
        (lambda key: np.random.default_rng().multinomial(10, [0.5, 0.5]), 10, "never uses its key"),
        (lambda key: np.asarray(jax.random.bits(key, (2,))), 10, "pure JAX"),
        (lambda key: jax.random.randint(key, (10,), 0, 50), 10, "sum to sample_size"),
    ],
)
def test_bad_populations_are_refused(population, size, cause):
    with pytest.raises(ValueError, match=cause):
        jr.simulate(population, size, "resolution", 10)


def test_shipped_populations_have_their_known_entropies():
    assert stats.entropy(populations.uniform(7)) == pytest.approx(np.log(7))
    assert stats.entropy(populations.geometric(0.9)) == pytest.approx(stats.geom(0.1).entropy())
    assert stats.entropy(populations.zipf(1.5, 99)) == pytest.approx(stats.zipfian(1.5, 99).entropy())
    for draw, expected in (
        (lambda seed: populations.dirichlet(0.5, 40, seed), digamma(21) - digamma(1.5)),
        (lambda seed: populations.pitman_yor(0.3, 2, 3000, seed), digamma(3) - digamma(0.7)),
        (lambda seed: populations.lognormal(0.5, 10**4, seed), np.log(1e4) - 0.125),
    ):
        draws = np.array([draw(seed) for seed in range(300)])
        np.testing.assert_allclose(draws.sum(1), 1)
        entropies = stats.entropy(draws, axis=1)
        assert entropies.mean() == pytest.approx(expected, abs=4 * stats.sem(entropies))


def test_convergence_matches_the_enumerated_law_of_a_coin():
    def own(spectrum):
        estimate = kernels.resolution(spectrum)
        return estimate, estimate - 0.05, estimate + 0.1

    frame = jr.convergence([0.3, 0.7], [20], ["plugin", own], 20_000).to_frame().set_index("estimator")
    heads = np.arange(21)
    chance, error = stats.binom.pmf(heads, 20, 0.3), stats.entropy([heads, 20 - heads]) - stats.entropy([3, 7])
    spread = np.sqrt(chance @ error**2 - (chance @ error) ** 2)
    plugin, row = frame.loc["plugin"], frame.loc["own"]
    assert plugin["bias"] == row["bias"] == pytest.approx(chance @ error, abs=4 * row["bias_se"])
    assert row["bias_se"] == pytest.approx(spread / np.sqrt(20_000), rel=0.03)
    assert row["rmse"] == pytest.approx(np.sqrt(chance @ error**2), abs=4 * row["rmse_se"])
    assert row["coverage"] == pytest.approx(chance @ ((error > -0.1) & (error < 0.05)), abs=4 * row["coverage_se"])
    assert plugin["coverage"] == pytest.approx(chance @ (abs(error) < 1.96 * spread), abs=4 * plugin["coverage_se"])
    assert (row["width"], row["interval"], plugin["interval"]) == (pytest.approx(0.15), "own", "spread")


def test_convergence_in_bits_scales_its_errors_and_keeps_its_coverage():
    nats, bits = (jr.convergence([0.5, 0.5], 20, "plugin", 50, base=base) for base in (None, 2))
    assert bits.rows[0].truth == pytest.approx(1)
    assert bits.rows[0].rmse == pytest.approx(nats.rows[0].rmse / np.log(2))
    assert bits.rows[0].coverage == nats.rows[0].coverage
    assert re.search(rf"bits.*plugin +{bits.rows[0].bias:.4g}", repr(bits), re.S)


def test_each_sample_is_judged_against_its_own_population():
    # The posterior mean under the true prior is unbiased, and closer than the spread of the truths.
    (row,) = jr.convergence(disordered_counts, 2000, "dirichlet", 3000, n_states=20).rows
    assert row.truth == pytest.approx(digamma(21) - digamma(2), abs=0.01)
    assert abs(row.bias) < 4 * row.bias_se
    assert row.rmse < 0.025


def test_a_sampler_needs_a_truth_and_undefined_estimates_are_counted():
    with pytest.raises(ValueError, match="entropy of 'spins' is unknown"):
        jr.convergence(spins, [2])

    def needs_a_repeat(spectrum):
        return jnp.where(spectrum.frequency.max() > 1, 0.0, jnp.nan)

    (row,) = jr.convergence(spins, [2], needs_a_repeat, 4000, truth=np.log(16)).rows
    assert row.n_undefined == pytest.approx(4000 * 15 / 16, abs=60)
    assert (row.bias, row.coverage) == (pytest.approx(-np.log(16)), 0)


def test_the_number_of_classes_scales_as_the_paper_derives():
    result = jr.partition_scaling(zipf(2, 10**5), [10**4, 10**5, 10**6], 100, method="greedy")
    assert result.exponents["n_classes"] == pytest.approx(1 / 3, abs=0.02)
    assert result.exponents["n_blocks"] == pytest.approx(0.26, abs=0.02)
    assert np.all((result.overlap <= result.n_blocks) & (result.n_blocks <= result.n_classes))
