import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.partitions import exact
from jaxrel.kernels.partitions import scores as blocks
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes, cubic_programme, exact_evidence, zipf

REFERENCE = oracles.reference("partitions")
PRIORS = [0.01, 0.1, 0.45, 1.0, 3.0, 10.0]
small_counts = st.lists(st.integers(1, 60), min_size=1, max_size=9)


def hard_samples(seed):
    rng = np.random.default_rng(seed)
    return {
        "flat": rng.multinomial(200_000, np.full(500, 1 / 500)),
        "poisson": rng.poisson(12, 20_000),
        "poisson mixture": rng.poisson(rng.choice([3, 40, 55, 900], 400)),
        "zipf 0.8": rng.multinomial(200_000, zipf(0.8, 10**4)),
        "zipf 1.2": rng.multinomial(100_000, zipf(1.2)),
        "zipf 3": rng.multinomial(10**7, zipf(3)),
        "1..300": np.arange(1, 301),
        "1000..1029": np.arange(1000, 1030),
        "run near 1e6": np.arange(10**6, 10**6 + 200),
        "spread near 1e6": 10**6 + rng.integers(0, 20_000, 150),
        "uneven classes": np.repeat(rng.choice(400, 100, replace=False) + 1, rng.zipf(1.7, 100).clip(1, 3000)),
    }


@pytest.mark.parametrize("method", ["exact", "greedy"])
@pytest.mark.parametrize("prior", [1, 0.1])
@pytest.mark.parametrize("name", REFERENCE)
def test_partitions_match_the_reference(name, prior, method):
    case = REFERENCE[name]
    expected = case[f"prior={prior}"][method]
    result = jr.optimal_partition(np.repeat(case["frequency"], case["multiplicity"]), prior, method)
    assert result.n_blocks == expected["n_blocks"]
    assert np.bincount(result.labels).tolist() == result.blocks().n_states.tolist() == expected["block_sizes"]
    for field in ("log_evidence", "relevance", "entropy"):
        assert getattr(result, field) == pytest.approx(expected[field], rel=1e-14, abs=1e-13)


@given(small_counts, st.sampled_from(PRIORS))
def test_exact_equals_brute_force(counts, prior):
    spectrum = classes(counts)
    best = max(oracles.plain_evidence(*spectrum, labels, prior) for labels in oracles.all_runs(len(spectrum[0])))
    assert jr.optimal_partition(counts, prior).log_evidence == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("seed", [0, 1])
def test_exact_equals_the_cubic_programme(seed, prior):
    samples = hard_samples(seed)
    spectra = [classes(counts) for counts in samples.values()]
    batch = jr.Spectrum(*np.stack([pad_to(np.stack(spectrum), 512) for spectrum in spectra], axis=1))
    for name, spectrum, labels in zip(samples, spectra, jr.optimal_partition(batch, prior).labels, strict=True):
        found = exact_evidence(*spectrum, labels.compressed(), prior)
        assert found >= exact_evidence(*spectrum, cubic_programme(*spectrum, prior), prior) - 1e-9, name


@pytest.mark.parametrize("prior", PRIORS)
def test_a_narrow_band_is_either_right_or_says_so(prior, x64):
    rng = np.random.default_rng(5)
    frequency = np.cumsum(rng.geometric(rng.uniform(0.03, 0.6, (400, 1)), (400, 20)), axis=1)
    multiplicity = rng.zipf(rng.uniform(1.6, 4, (400, 1)), (400, 20)).clip(1, 300)
    certified, opens = narrow_search(jr.Spectrum(frequency, multiplicity), prior)
    assert 10 < certified.sum() < 390
    for row in np.flatnonzero(certified):
        np.testing.assert_array_equal(
            np.cumsum(opens[row]) - 1, cubic_programme(frequency[row], multiplicity[row], prior)
        )


@pytest.mark.parametrize("prior", PRIORS)
def test_a_start_never_gains_more_than_its_handicap_on_a_later_start(prior, x64):
    rng = np.random.default_rng(6)
    frequency = 1000 + np.cumsum(rng.integers(1, 3, (4, 500)), axis=0)
    multiplicity = np.exp(rng.uniform(0, 6, (4, 500))).astype(int)
    prepared = jax.vmap(blocks.classes_of, (1, None), -1)(jr.Spectrum(frequency, multiplicity), prior)
    handicap = exact._scores(prepared, 0, 4, 3).handicap[2]

    def lead(later, end):  # of the block from class 0 over the block from class `later`, both to class `end`
        totals, sizes = ([x[i : end + 1].sum(0) for i in (0, later)] for x in (frequency * multiplicity, multiplicity))
        return np.subtract(*(gammaln(np.add(totals, prior)) - totals * np.log(sizes)))

    recovery = np.maximum(*(lead(later, 3) - lead(later, 2) for later in (1, 2)))
    assert (recovery <= handicap).all()
    assert (recovery > 0.02).any() == (prior < 0.5)


@jax.jit
def narrow_search(spectra, prior):
    return jax.vmap(lambda spectrum: exact._search(blocks.classes_of(spectrum, prior), 7))(spectra)


def test_in_32_bits_the_partition_is_within_a_hundredth_of_a_nat():
    rng = np.random.default_rng(7)
    samples = [rng.multinomial(size, zipf(x)) for size in (10**5, 10**6, 10**7) for x in (1.2, 2, 3)]
    samples += [rng.poisson(10, 10**6), rng.poisson(10**4, 1000), 10**6 + rng.integers(0, 8000, 10)]
    samples += [np.array([5 * 10**6 - gap, 5 * 10**6 + gap]) for gap in (6245, 6265)]  # either side of the split
    spectra = [classes(counts) for counts in samples]
    padded = jr.Spectrum(*np.stack([pad_to(np.stack(spectrum), 1536) for spectrum in spectra], axis=1))
    for prior in (0.01, 1.0, 10.0):
        result, best = (
            jax.vmap(kernels.optimal_partition, (0, None))(padded, prior),
            jr.optimal_partition(padded, prior),
        )
        assert result.entropy.dtype == np.float32
        np.testing.assert_allclose(result.log_evidence, best.log_evidence, rtol=1e-5)
        for spectrum, labels, evidence in zip(spectra, np.asarray(result.labels), best.log_evidence, strict=True):
            assert abs(exact_evidence(*spectrum, labels[: len(spectrum[0])], prior) - evidence) < 0.01


@pytest.mark.parametrize("name", ["darwin", "zipf_1e6"])
def test_in_32_bits_greedy_takes_the_same_path(name):
    spectrum = kernels.Spectrum(jnp.array(REFERENCE[name]["frequency"]), jnp.array(REFERENCE[name]["multiplicity"]))
    sizes = np.bincount(kernels.greedy_partition(spectrum).labels, spectrum.multiplicity)
    assert sizes.tolist() == REFERENCE[name]["prior=1"]["greedy"]["block_sizes"]


@pytest.mark.parametrize("kernel", [kernels.optimal_partition, kernels.greedy_partition])
def test_kernels_take_entries_in_any_order_with_padding_anywhere(kernel, x64):
    spectrum = kernels.Spectrum(jnp.array([90, 7, 2, 0, 90, 30, 1]), jnp.array([1, 0, 3, 0, 1, 1, 4]))
    result = kernel(spectrum)
    assert np.asarray(result.labels)[[0, 2, 4, 5, 6]].tolist() == [2, 0, 2, 1, 0]
    assert result.log_evidence == pytest.approx(
        exact_evidence([90, 30, 2, 1], [2, 1, 3, 4], [2, 1, 0, 0], 1), abs=1e-11
    )
    assert result.probabilities @ spectrum.multiplicity == pytest.approx(1)


def test_the_kernel_nests_in_vmap_and_passes_gradients_to_the_prior(x64):
    counts, priors = jnp.array([[1, 4, 7, 10], [50, 52, 200, 1]]), jnp.array([0.1, 1.0, 5.0])

    def evidence(counts, prior):
        return kernels.optimal_partition(kernels.spectrum_of_counts(counts, 4), prior).log_evidence

    values, slopes = jax.jit(jax.vmap(jax.vmap(jax.value_and_grad(evidence, 1), (None, 0)), (0, None)))(counts, priors)
    for column, prior in enumerate(priors.tolist()):
        here, above, below = (jr.optimal_partition(counts, prior + h).log_evidence for h in (0, 1e-6, -1e-6))
        np.testing.assert_allclose(values[:, column], here, rtol=1e-13)
        np.testing.assert_allclose(slopes[:, column], (above - below) / 2e-6, rtol=1e-5)


@pytest.mark.parametrize("prior", [0.0, -1.0, np.nan, np.inf])
@pytest.mark.parametrize("kernel", [kernels.optimal_partition, kernels.greedy_partition, kernels.atomic_partition])
def test_a_bad_prior_gives_nan_in_a_kernel(kernel, prior):
    assert np.isnan(kernel(kernels.Spectrum(jnp.array([1, 5, 9]), jnp.array([2, 1, 1])), prior).log_evidence)


@given(small_counts, st.sampled_from(PRIORS))
def test_greedy_and_its_history_follow_the_paper(counts, prior):
    spectrum = classes(counts)
    path = oracles.plain_greedy(*spectrum, prior)
    history = jr.merge_history(counts, prior)
    np.testing.assert_array_equal([history.labels(step) for step in range(history.n_merges + 1)], path)
    np.testing.assert_allclose(
        history.log_evidence, [oracles.plain_evidence(*spectrum, x, prior) for x in path], atol=1e-9
    )
    np.testing.assert_array_equal(jr.optimal_partition(jr.Spectrum(*spectrum), prior, "greedy").labels, path[-1])


@given(st.lists(st.tuples(st.integers(1, 10**13), st.integers(0, 3)), min_size=1, max_size=8), st.sampled_from(PRIORS))
def test_any_given_partition_matches_the_equations(states, prior):
    counts, labels = np.array(states).T
    result = jr.given_partition(counts, labels, prior)
    expected = oracles.exact_posterior(counts, np.ones_like(counts), labels, prior)
    assert [result.log_evidence, result.relevance, result.entropy] == pytest.approx(expected, rel=1e-13, abs=1e-13)
    total, size = np.bincount(labels, counts)[labels], np.bincount(labels)[labels]
    np.testing.assert_allclose(result.probabilities, (total + prior) / (counts.sum() + prior * result.n_blocks) / size)


def test_atomic_and_frequency_kernels_match_the_equations(bits):
    counts = np.array([1, 1, 1, 2, 2, 9])
    spectrum = kernels.spectrum_of_counts(counts, 5)
    for kernel, labels in ((kernels.atomic_partition, np.arange(6)), (kernels.frequency_partition, counts)):
        result = jax.jit(kernel)(spectrum, 0.5)
        expected = oracles.exact_posterior(counts, np.ones(6, int), labels, 0.5)
        assert np.array(result[1:4]) == pytest.approx(expected, rel=1e-5 if bits == 32 else 1e-14)
        assert result.n_blocks == len(set(labels))
    assert np.isnan(kernels.log_evidence(spectrum, jnp.array([0, 1, 5, 0, 0])))


def test_labels_of_any_type_follow_their_states():
    expected = float(exact_evidence([9, 8, 1], [1, 1, 1], [0, 0, 1], 1))
    counts = {"a": 9, "b": 8, "unseen": 0, "c": 1}
    for labels in (
        ["1", "1", "1", 1],
        {"c": "rare", "a": "common", "b": "common"},
        pd.Series([5, 7, 7], index=["c", "b", "a"]),
        jr.optimal_partition(counts).labels,
    ):
        assert jr.log_evidence(counts, labels) == pytest.approx(expected)
    table = pd.DataFrame([[9, 8, 1]], columns=list("abc"))
    assert jr.log_evidence(table, pd.DataFrame([[1, 0, 0]], columns=list("cab"))) == pytest.approx([expected])
    assert jr.log_evidence([[9, 8, 1], [8, 9, 1]], [3, 3, 4]) == pytest.approx([expected] * 2)


def test_states_keep_their_order_and_unseen_ones_are_masked():
    result = jr.optimal_partition([[0, 100, 1, 104], [5, 0, 0, 5]])
    assert result.labels.tolist() == [[None, 1, 0, 1], [0, None, None, 0]]
    np.testing.assert_allclose(result.probabilities, [[0, 205 / 414, 2 / 207, 205 / 414], [0.5, 0, 0, 0.5]])


@pytest.mark.parametrize("sample_size", [10**4, 10**6, 10**12])
def test_two_states_split_at_the_papers_threshold(sample_size):
    gap = sample_size * np.sqrt(np.log(2 * sample_size / np.pi) / (4 * sample_size))
    counts = [[sample_size // 2 - d, sample_size // 2 + d] for d in (int(0.99 * gap), int(1.01 * gap) + 1)]
    assert jr.optimal_partition(counts).n_blocks.tolist() == [1, 2]


@given(st.lists(st.integers(1, 8), min_size=2, max_size=40).filter(lambda counts: len(set(counts)) < len(counts)))
def test_at_a_flat_prior_frequency_beats_atomic(counts):
    assert jr.log_evidence(counts, "frequency") > jr.log_evidence(counts, "atomic")


@pytest.mark.parametrize(("n_equal", "ratio"), [(2, 1.419), (3, 1.755), (10, 3.507)])
def test_at_a_huge_prior_atomic_wins_below_the_papers_ratio(n_equal, ratio):
    counts = [[1000] * n_equal + [round(1000 * ratio) + step] for step in (-1, 1)]
    advantage = jr.log_evidence(counts, "atomic", 1e9) - jr.log_evidence(counts, "frequency", 1e9)
    assert advantage[0] > 0 > advantage[1]


def test_a_batch_in_which_only_some_need_a_wider_band_is_exact():
    rng, widest = np.random.default_rng(0), []
    counts = np.where(rng.random((120, 1)) < 0.8, rng.poisson(2500, (120, 60)), rng.zipf(1.5, (120, 60)))
    for row, labels in zip(counts, jr.optimal_partition(counts).labels, strict=True):
        expected = cubic_programme(*classes(row), 1.0)
        np.testing.assert_array_equal(labels[np.unique(row, return_index=True)[1]], expected)
        widest.append(np.bincount(expected).max())
    assert 64 < np.sum(np.array(widest) > 16) < 110  # past the first band: more than one smaller chunk, and not all
