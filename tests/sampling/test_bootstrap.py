import functools
import itertools
from collections import Counter
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.sampling.shared_sizes import shared_sizes
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.sampling import bits as random_bits
from jaxrel.kernels.sampling.resample import draw_counts
from jaxrel.kernels.sampling.tables import alias
from jaxrel.kernels.sampling.tables import multinomial as plan
from jaxrel.kernels.sampling.tables.multinomial import plan_resampling
from jaxrel.kernels.sampling.tables.sampler import Sampler
from tests.oracles.spectra import classes, fits_law, zipf

LEVEL = 1e-4
SAMPLES = {
    "sparse": np.random.default_rng(0).multinomial(3000, zipf(1.2)),
    "singletons": np.ones(700, int),
    "flat": np.full(300, 2000),
    "above int32": np.array([1, 2, 2, 40, 900, 10**6, 10**9, 3 * 10**9]),
    "many huge": np.full(600, 10**10),
}


def keys(n):
    return jax.random.split(jax.random.key(1), n)


def sample_size(spectrum):
    return spectrum.sample_size


def largest(spectrum):
    return spectrum.frequency.max()


def singletons(spectrum):
    return jnp.sum(spectrum.multiplicity * (spectrum.frequency == 1))


def test_random_bits_are_threefry():
    words, counters = jnp.array([123, 2**32 - 5], jnp.uint32), jnp.arange(50, dtype=jnp.uint32)
    x, y = threefry_2x32(words, jnp.stack([jnp.full_like(counters, 7), counters]))
    np.testing.assert_array_equal(random_bits.random_bits(words, jnp.uint32(7), counters), x ^ y)


def test_scaling_bits_is_an_exact_product():
    x, n = np.random.default_rng(0).integers(0, 2**32, (2, 1000), np.uint64)
    np.testing.assert_array_equal(random_bits.scale(jnp.uint32(x), jnp.uint32(n)), x * n >> 32)


def test_alias_tables_hold_their_weights_to_32_bits():
    rng = np.random.default_rng(0)
    parts = [np.array([1.0, 0]), np.array([0.0, 1]), np.ones(8), np.array([0.0, 0, 1, 3]), np.r_[0, np.ones(63)]]
    parts += [rng.random(2**b) ** 20 * (rng.random(2**b) < 0.8) + np.eye(2**b)[1] for b in rng.integers(1, 9, 5000)]
    sizes = np.array([len(part) for part in parts])
    tables = np.split(alias.alias_tables(np.concatenate(parts), sizes).astype(np.int64), np.cumsum(sizes)[:-1])
    for weights, table in zip(parts, tables, strict=True):
        kept, other = np.divmod(table, len(table))
        share = kept + np.bincount(other, 2**32 // len(table) - kept, len(table))
        assert np.abs(share - weights / weights.sum() * 2**32).max() <= 1.01
        assert not share[weights == 0].any()


@pytest.mark.parametrize(
    ("n", "p"), [(7, 0.4), (25, 0.45), (1000, 0.99), (10**5, 0.3), (10**9, 3e-9), (2 * 10**9, 0.2)]
)
def test_binomial_splits_follow_their_law(n, p, bits):
    draws = np.asarray(many_multinomials(n, jnp.array([p, 1 - p])))
    assert (draws.sum(1) == n).all()
    assert fits_law(draws[:, 0], stats.binom(n, p)) > LEVEL


@jax.jit
def many_multinomials(n, weights):
    return jax.vmap(lambda key: kernels.multinomial(key, n, weights))(keys(200_000 if len(weights) == 2 else 300))


@pytest.mark.parametrize("weights", [[1.0, -0.5], [1.0, np.nan], [0.0, 0.0], [1.0, np.inf]])
def test_bad_weights_give_no_draws(weights):
    assert not kernels.multinomial(jax.random.key(0), 100, jnp.array(weights)).any()


def test_multinomial_over_many_states_has_its_chi_square(x64):
    weights = np.random.default_rng(0).random(1500) * (np.arange(1500) % 7 > 0)
    draws = np.asarray(many_multinomials(10**7, weights))
    assert not draws[:, weights == 0].any()
    statistic = stats.chisquare(draws[:, weights > 0], 10**7 * weights[weights > 0] / weights.sum(), axis=1).statistic
    assert stats.kstest(statistic, stats.chi2((weights > 0).sum() - 1).cdf).pvalue > LEVEL


@pytest.mark.parametrize("counts", [(2, 1, 1), (14, 9, 2)])
def test_tiny_resamples_follow_the_enumerated_law(counts, bits):
    total, n = sum(counts), 100_000
    law = Counter()
    for a, b in itertools.combinations_with_replacement(range(total + 1), 2):
        outcome = a, b - a, total - b
        law[tuple(sorted(filter(None, outcome)))] += n * stats.multinomial.pmf(outcome, total, np.divide(counts, total))
    sampler = kernels.resampler(jr.spectrum(counts))
    spectra = jax.lax.map(lambda key: kernels.resample(key, sampler), keys(n), batch_size=500)
    seen = Counter(tuple(np.repeat(k, m).tolist()) for k, m in zip(*map(np.asarray, spectra), strict=True))
    assert set(seen) <= set(law)
    common = [outcome for outcome in law if law[outcome] > 5]
    observed, expected = (np.array([table[outcome] for outcome in common]) for table in (seen, law))
    assert stats.chisquare(observed, expected * observed.sum() / expected.sum()).pvalue > LEVEL


@pytest.mark.parametrize("name", SAMPLES)
def test_resamples_sum_to_m_and_match_numpy(name):
    counts = SAMPLES[name][SAMPLES[name] > 0]
    results = jr.bootstrap(counts, [sample_size, largest, singletons, "n_states", "resolution"], 4000)
    assert (results["sample_size"].samples == counts.sum()).all()
    draws = np.random.default_rng(1).multinomial(counts.sum(), counts / counts.sum(), 4000)
    for statistic, expected in {
        "largest": draws.max(1),
        "singletons": (draws == 1).sum(1),
        "n_states": (draws > 0).sum(1),
        "resolution": stats.entropy(draws, axis=1),
    }.items():
        assert stats.ks_2samp(results[statistic].samples, expected, method="asymp").pvalue > LEVEL, statistic


@pytest.mark.parametrize("counts", [[3 * 10**9, 10**9, 10**5, 700, 700, 3, 1], [900, 60, 60, 60, 5, 1, 1]])
def test_every_state_and_every_sum_of_states_is_binomial(counts, x64):
    sampler = kernels.resampler(jr.spectrum(counts))
    heavy, light = jax.lax.map(lambda key: draw_counts(key, sampler), keys(60_000))
    n_heavy = 0 if sampler.heavy is None else np.count_nonzero(sampler.heavy[1:])
    draws = np.hstack([heavy[:, :n_heavy], light[:, : len(counts) - n_heavy]])
    total = sum(counts)
    for chosen in [*([i] for i in range(7)), [1, 2], [3, 4], [2, 3, 4, 5, 6]]:
        law = stats.binom(total, np.sum(np.take(counts, chosen)) / total)
        assert fits_law(draws[:, chosen].sum(1), law) > LEVEL, chosen


@pytest.mark.parametrize("narrowing", [{"n_classes": 32}, {"n_sorted": 1}])
def test_an_overflow_is_redone_wider_with_the_same_draws(narrowing, monkeypatch):
    counts = SAMPLES["sparse"]
    expected = jr.bootstrap(counts, "relevance", 300).samples
    planned = plan.plan_sampler
    monkeypatch.setattr(plan, "plan_sampler", lambda *given: replace(planned(*given), **narrowing))
    narrow = kernels.resampler(jr.spectrum(counts))
    assert not jax.vmap(kernels.resample, (0, None))(keys(300), narrow).valid.all()
    np.testing.assert_allclose(jr.bootstrap(counts, "relevance", 300).samples, expected, rtol=1e-13)


def test_a_replicate_depends_only_on_its_row_and_its_numbers():
    a, b = SAMPLES["sparse"][:700], SAMPLES["singletons"]
    twins = jr.bootstrap([a, a], "resolution", 500, seed=3).samples
    assert abs(np.corrcoef(twins)[0, 1]) < 0.15
    np.testing.assert_allclose(jr.bootstrap([b, a], "resolution", 500, seed=3).samples[1], twins[1], rtol=1e-13)
    for options in ({"seed": jax.random.key(3)}, {"seed": jax.random.PRNGKey(3)}, {"seed": 3, "chunk_size": 7}):
        np.testing.assert_allclose(jr.bootstrap(a, "resolution", 90, **options).samples, twins[0, :90], rtol=1e-13)
    assert not np.isin(jr.bootstrap(a, "resolution", 90, seed=2**32 + 3).samples, twins).any()


def test_brief_work_at_a_rounded_size_makes_the_same_draws():
    counts = np.random.default_rng(0).zipf(2, 150).clip(1, 300)
    brief, long = (jr.bootstrap(counts, "relevance", n).samples for n in (50, 1000))
    np.testing.assert_allclose(brief, long[:50], rtol=1e-12)


def test_named_statistics_are_those_of_the_drawn_counts():
    counts = np.random.default_rng(2).poisson(150, 300)  # flat, so that the first band is too narrow

    def evidence(spectrum, prior):
        return kernels.optimal_partition(spectrum, prior).log_evidence

    names = ["partition_entropy", "partition_relevance", "n_blocks", "log_evidence"]
    statistics = {name: name for name in names} | {"own_log_evidence": functools.partial(evidence, prior=0.5)}
    results = jr.bootstrap(counts, statistics, 6, seed=4, prior=0.5, base=2)
    with jax.enable_x64(True):
        sampler, row_key = kernels.resampler(jr.spectrum(counts)), jax.random.fold_in(jax.random.key(4), 0)
        spectra = [kernels.resample(jax.random.fold_in(row_key, i), sampler) for i in range(6)]
    batch = jr.Spectrum(*np.stack([*spectra, pad_to(np.stack(classes(counts)), sampler.n_classes)], axis=1))
    expected = jr.optimal_partition(batch, 0.5, base=2)
    for name, result in results.items():
        values = getattr(expected, name.removeprefix("partition_").removeprefix("own_"))
        np.testing.assert_allclose(np.append(result.samples, result.estimate), values, rtol=1e-12)


def test_standard_error_and_bias_match_theory():
    result = jr.bootstrap(np.full((2, 1, 50), 1), "n_states", 20_000)
    assert result.samples.shape == (2, 1, 20_000)
    missed, both = (49 / 50) ** 50, (48 / 50) ** 50
    np.testing.assert_allclose(result.bias, -50 * missed, atol=0.06)
    np.testing.assert_allclose(result.standard_error**2, 50 * missed + 2450 * both - 2500 * missed**2, rtol=0.04)


@pytest.mark.parametrize(("counts", "resolution"), [([1], 0), ([10**10], 0), ([1] * 10, np.log(10))])
def test_degenerate_samples_give_numbers(counts, resolution):
    result = jr.analyze(counts, n_resamples=20)
    assert (result.resolution, result.relevance) == pytest.approx((resolution, 0))
    assert (result.partition.n_blocks, result.partition.entropy) == pytest.approx((1, resolution))
    assert np.isfinite([spread.samples for spread in result.bootstrap.values()]).all()
    assert (result.bootstrap["resolution"].standard_error == 0) == (len(counts) == 1)


def test_uneven_rows_share_few_sizes_and_draw_as_they_would_at_their_own(monkeypatch):
    rng = np.random.default_rng(0)
    table = rng.multinomial(np.geomspace(1e3, 1e5, 100).astype(int), jr.populations.zipf(1.2, 20_000))
    spectra = jr.spectrum(table)
    sizes = shared_sizes(spectra, 1000)
    padded = [plan_resampling(jr.spectrum(row)).at_least(sizes[i]) for i, row in enumerate(table)]
    assert len({(sampler.n_slots, sampler.n_sorted, sampler.n_classes) for sampler in padded}) == 2

    shared = jr.bootstrap(table[[0, 99]], "n_classes", 8).samples
    monkeypatch.setattr(Sampler, "at_least", lambda sampler, _: sampler)
    np.testing.assert_array_equal(jr.bootstrap(table[[0, 99]], "n_classes", 8).samples, shared)
