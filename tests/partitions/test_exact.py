import chex
import jax
import numpy as np
import pytest
from scipy.special import gammaln

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.partitions import exact
from jaxrel.kernels.partitions.scores import classes_of
from tests.oracles.spectra import classes, cubic_programme, exact_evidence, plain_evidence, zipf
from tests.partitions.cases import PRIORS, SCATTERED, padded


@jax.jit
def narrow_search(spectra, prior):
    return jax.vmap(lambda spectrum: exact._search(classes_of(spectrum, prior), 7))(spectra)


def test_a_search_in_pieces_equals_the_cubic_programme(x64):
    rng = np.random.default_rng(0)
    rows = [classes(rng.poisson(rng.choice(means, size))) for means, size in (([900], 60), ([500, 700], 80), ([3], 9))]
    in_pieces = jax.jit(jax.vmap(lambda spectrum: exact._search(classes_of(spectrum, 1.0), 128, table_entries=1)))
    certified, opens = in_pieces(padded(rows, 128))
    assert certified.all()
    for row, found in zip(rows, opens, strict=True):
        np.testing.assert_array_equal(np.cumsum(found)[: len(row[0])] - 1, cubic_programme(*row, 1.0))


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


@jax.jit
def handicaps(spectra, prior):
    return exact._scores(jax.vmap(classes_of, (1, None), -1)(spectra, prior), 0, 4, 3).handicap


@pytest.mark.parametrize("prior", PRIORS)
def test_a_start_never_gains_more_than_its_handicap_on_a_later_start(prior, x64):
    rng = np.random.default_rng(6)
    frequency = 1000 + np.cumsum(rng.integers(1, 3, (4, 500)), axis=0)
    multiplicity = np.exp(rng.uniform(0, 6, (4, 500))).astype(int)
    handicap = np.asarray(handicaps(jr.Spectrum(frequency, multiplicity), prior))[2]

    def lead(later, end):  # of the block from class 0 over the block from class `later`, both to class `end`
        totals, sizes = ([x[i : end + 1].sum(0) for i in (0, later)] for x in (frequency * multiplicity, multiplicity))
        return np.subtract(*(gammaln(np.add(totals, prior)) - totals * np.log(sizes)))

    recovery = np.maximum(*(lead(later, 3) - lead(later, 2) for later in (1, 2)))
    assert (recovery <= handicap).all()
    assert (recovery > 0.02).any() == (prior < 0.5)


def test_in_32_bits_the_partition_is_within_a_hundredth_of_a_nat():
    rng = np.random.default_rng(7)
    samples = [rng.multinomial(size, zipf(x)) for size in (10**5, 10**6, 10**7) for x in (1.2, 2, 3)]
    samples += [rng.poisson(10, 10**6), rng.poisson(10**4, 1000), 10**6 + rng.integers(0, 8000, 10)]
    samples += [np.array([5 * 10**6 - gap, 5 * 10**6 + gap]) for gap in (6245, 6265)]  # either side of the split
    spectra = [classes(counts) for counts in samples]
    search = jax.jit(jax.vmap(kernels.optimal_partition, (0, None)))
    for prior in (0.01, 1.0, 10.0):
        result = jax.device_get(search(padded(spectra, 1536), prior))
        assert result.entropy.dtype == np.float32
        for spectrum, labels, evidence in zip(spectra, result.labels, result.log_evidence, strict=True):
            best = plain_evidence(*spectrum, cubic_programme(*spectrum, prior), prior)
            assert evidence == pytest.approx(best, rel=1e-5)
            assert abs(plain_evidence(*spectrum, labels[: len(spectrum[0])], prior) - best) < 0.01


@pytest.mark.parametrize("kernel", [kernels.optimal_partition, kernels.greedy_partition])
def test_kernels_take_entries_in_any_order_with_padding_anywhere(kernel, x64):
    result = jax.device_get(kernel(SCATTERED, 1.0))
    assert isinstance(result, kernels.PartitionResult)
    chex.assert_shape(result, [(), (), (), (), (7,), (7,)])
    assert result.labels[[0, 2, 4, 5, 6]].tolist() == [2, 0, 2, 1, 0]
    expected = exact_evidence([90, 30, 2, 1], [2, 1, 3, 4], [2, 1, 0, 0], 1)
    assert result.log_evidence == pytest.approx(expected, abs=1e-11)
    assert result.probabilities @ SCATTERED.multiplicity == pytest.approx(1)


@pytest.mark.parametrize(
    "kernel", [kernels.optimal_partition, kernels.greedy_partition, jax.jit(kernels.atomic_partition)]
)
def test_a_bad_prior_or_an_empty_spectrum_gives_nan_in_a_kernel(kernel, x64):
    for prior in (0.0, -1.0, np.nan, np.inf):
        assert np.isnan(kernel(SCATTERED, prior).log_evidence)
    assert np.isnan(kernel(kernels.Spectrum(*np.zeros((2, 7), int)), 1.0).entropy)


def test_the_kernel_nests_in_vmap_and_passes_gradients_to_the_prior(x64):
    counts = np.array([[1, 4, 7, 10], [50, 52, 200, 1]])
    priors = np.array([0.1, 1.0, 5.0])

    def evidence(counts, prior):
        return kernels.optimal_partition(kernels.spectrum_of_counts(counts, 4), prior).log_evidence

    nested = jax.vmap(jax.vmap(jax.value_and_grad(evidence, 1), (None, 0)), (0, None))
    values, slopes = jax.device_get(jax.jit(nested)(counts, priors))
    for column, prior in enumerate(priors.tolist()):
        here, above, below = (jr.optimal_partition(counts, prior + h).log_evidence for h in (0, 1e-6, -1e-6))
        np.testing.assert_allclose(values[:, column], here, rtol=1e-13)
        np.testing.assert_allclose(slopes[:, column], (above - below) / 2e-6, rtol=1e-5)
