import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.sampling.gamma import gamma
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes
from tests.partitions.cases import COUNTS, SCATTERED


def enumerated(counts, prior):
    """Every partition into runs, its posterior probability, and its evidence, relevance and entropy."""
    spectrum = classes(counts)
    runs = np.array(oracles.all_runs(len(spectrum[0])))
    figures = [oracles.exact_posterior(*spectrum, labels, prior) for labels in runs]
    weights = special.softmax([float(evidence - figures[0][0]) for evidence, *_ in figures])
    return runs, weights, np.array(figures, float)


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=7),
    st.sampled_from([0.01, 1.0, 10.0]),
    st.sampled_from([0, 10**8]),
)
def test_the_posterior_equals_enumeration(counts, prior, offset):
    counts = np.array(counts) * (3000 if offset else 1) + offset
    frequency, multiplicity = classes(counts)
    runs, weights, figures = enumerated(counts, prior)
    result = jr.partition_posterior(counts, prior)
    np.testing.assert_allclose(result.boundary_probability, weights @ np.diff(runs), atol=1e-9)
    np.testing.assert_allclose(result.n_blocks_probability, np.bincount(runs[:, -1] + 1, weights), atol=1e-9)
    np.testing.assert_allclose([result.relevance, result.entropy], weights @ figures[:, 1:], atol=1e-9)
    assert result.log_evidence == pytest.approx(special.logsumexp(figures[:, 0]) - np.log(len(runs)), rel=1e-12)
    each = [
        ((np.bincount(x, frequency * multiplicity) + prior) / np.bincount(x, multiplicity))[x]
        / (sum(counts) + prior * (x[-1] + 1))
        for x in runs
    ]
    np.testing.assert_allclose(result.probabilities, (weights @ each)[np.searchsorted(frequency, counts)], rtol=1e-9)


def test_a_large_posterior_is_consistent_and_the_same_in_32_bits():
    case = oracles.reference("partitions")["darwin"]
    spectrum = jr.Spectrum(np.array(case["frequency"]), np.array(case["multiplicity"]))
    result = jr.partition_posterior(spectrum)
    assert result.probabilities @ spectrum.multiplicity == pytest.approx(1, abs=1e-11)
    assert result.boundary_probability.sum() + 1 == pytest.approx(result.n_blocks)
    best = case["prior=1"]["exact"]["log_evidence"]
    assert best - 250 * np.log(2) < result.log_evidence < best

    in_32_bits = jax.device_get(kernels.partition_posterior(spectrum))
    assert isinstance(in_32_bits, kernels.PosteriorResult)
    np.testing.assert_allclose(in_32_bits.boundary[1:], result.boundary_probability, atol=2e-3)
    draw = jax.jit(
        lambda paths: jax.vmap(kernels.draw_labels, (0, None))(jax.random.split(jax.random.key(0), 300), paths)
    )
    cuts = np.diff(draw(in_32_bits.paths))
    np.testing.assert_allclose(cuts.mean(axis=0), result.boundary_probability, atol=4 * 0.5 / np.sqrt(300))


def test_a_batch_gives_each_samples_own_posterior():
    batch = jr.partition_posterior([COUNTS, [39, 61] + [0] * 7])
    np.testing.assert_allclose(batch.probabilities[0], jr.partition_posterior(COUNTS).probabilities)
    assert batch.to_frame().iloc[-1].tolist() == pytest.approx([1, 39, 61, enumerated([39, 61], 1)[1][1]])
    with pytest.raises(ValueError, match="2,048"):
        jr.partition_posterior(np.arange(1, 3000))
    with pytest.raises(ValueError, match="partition_posterior with n_draws takes one sample"):
        jr.partition_posterior([COUNTS, COUNTS], n_draws=5)


def test_draws_follow_the_posterior():
    result = jr.partition_posterior(COUNTS, n_draws=20_000)
    draws = result.draws
    weights = enumerated(COUNTS, 1)[1]
    cuts = np.diff(draws.group_probabilities) != 0
    assert stats.chisquare(np.bincount(cuts @ [8, 4, 2, 1], minlength=16), 20_000 * weights).pvalue > 1e-4
    np.testing.assert_allclose(draws.entropy, stats.entropy(draws.probabilities, axis=1))
    for name in ("probabilities", "entropy", "relevance", "n_blocks"):
        values = getattr(draws, name)
        assert np.all(np.abs(values.mean(0) - getattr(result, name)) <= 4 * stats.sem(values)), name


def test_draws_for_one_partition_are_dirichlet():
    draws = jr.draw_probabilities(jr.given_partition([5, 0, 2, 9], ["a", "a", "a", "b"], prior=0.5), 5000).probabilities
    assert stats.kstest(draws[:, 3], stats.beta(9.5, 7.5).cdf).pvalue > 1e-4
    np.testing.assert_allclose(draws[:, :3], (1 - draws[:, 3:]) * [0.5, 0, 0.5])


def test_the_kernel_draws_a_dirichlet_share_for_each_block():
    @jax.jit
    def draw(labels):
        keys = jax.random.split(jax.random.key(0), 2000)
        return jax.vmap(lambda key: kernels.draw_probabilities(key, SCATTERED, labels, 0.5))(keys)

    drawn = jax.device_get(draw(np.array([0, 0, 3, 0, 0, 0, 3])))
    assert isinstance(drawn, kernels.Draw)
    chex.assert_shape(drawn, [(2000,)] * 3 + [(2000, 7)])
    rare = 7 * drawn.probabilities[:, 2]
    assert stats.kstest(rare, stats.beta(10.5, 210.5).cdf).pvalue > 1e-4
    np.testing.assert_allclose(drawn.relevance, stats.entropy([rare, 1 - rare]), rtol=1e-4)


@pytest.mark.parametrize(("base", "unit"), [(2, np.log(2)), ("sample", np.log(48))])
def test_a_base_scales_only_the_entropies_and_states_keep_their_names(base, unit):
    counts = dict(zip("abcdefghi", COUNTS, strict=True))
    partition = jr.given_partition(counts, list("xxxxxyyyy"))

    def results(base):
        posterior = jr.partition_posterior(counts, n_draws=30, base=base, progress=False)
        return posterior, posterior.draws, jr.draw_probabilities(partition, 30, base=base, progress=False)

    for scaled, plain in zip(results(base), results(None), strict=True):
        np.testing.assert_allclose(
            np.multiply([scaled.entropy, scaled.relevance], unit), [plain.entropy, plain.relevance]
        )
        np.testing.assert_array_equal(scaled.probabilities, plain.probabilities)
        assert (scaled.base, scaled.states.tolist()) == (base, list(counts))
    assert scaled.to_frame()["entropy"].tolist() == scaled.entropy.tolist()
    assert repr(scaled).startswith("Draws(n_draws=30, mean_n_blocks=2.0, ")


@pytest.mark.parametrize("shape", [1.0, 2.5, 1e3, 1e7])
def test_gamma_draws_follow_their_law(shape, bits):
    drawn = np.asarray(jax.jit(gamma)(jax.random.key(0), np.full(100_000, shape)), float)
    assert stats.kstest(drawn, stats.gamma(shape).cdf).pvalue > 0.01
