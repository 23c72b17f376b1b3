import warnings

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from matplotlib.figure import Figure
from scipy.special import gammaln

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.partitions import exact
from jaxrel.kernels.partitions.supported import log_odds, supported_classes
from tests.oracles.equality import assert_identical
from tests.oracles.spectra import (
    all_runs,
    classes,
    cubic_programme,
    exact_evidence,
    exact_log_odds,
    plain_log_odds,
    zipf,
)
from tests.partitions.cases import SCATTERED, padded, small_counts

pytestmark = pytest.mark.usefixtures("unoptimised")

TWO_LEVELS = [12, 7, 15, 9, 0, 48, 55]
BROAD = np.random.default_rng(1).multinomial(30_000, zipf(1.2, 10_000))


def draws(ratios, n_states, sample_size, n_samples):
    weights = np.repeat(ratios, n_states)
    return np.random.default_rng(sample_size).multinomial(sample_size, weights / weights.sum(), n_samples)


def set_partitions(n_items):
    found = [[0]]
    for _ in range(n_items - 1):
        found = [[*labels, new] for labels in found for new in range(max(labels) + 2)]
    return np.array(found)


@pytest.mark.quick
@given(small_counts)
def test_the_search_equals_enumeration(counts):
    frequency, multiplicity = classes(counts)
    best = max(plain_log_odds(frequency, multiplicity, labels) for labels in all_runs(len(frequency)))
    found = jr.supported_partition(jr.Spectrum(frequency, multiplicity))
    assert plain_log_odds(frequency, multiplicity, found.labels.data) == pytest.approx(best, abs=1e-9)
    assert found.log_odds == pytest.approx(best, abs=1e-9)


def test_no_partition_of_six_states_beats_the_best_runs():
    rng = np.random.default_rng(0)
    everything = set_partitions(6)
    for counts in 1 + rng.poisson(rng.lognormal(1, 1, (25, 6))):
        best = max(plain_log_odds(counts, np.ones(6), labels) for labels in everything)
        assert jr.supported_partition(counts).log_odds == pytest.approx(best, abs=1e-9)


def test_broad_flat_and_planted_spectra_match_the_cubic_programme():
    samples = [
        BROAD,
        draws([1], 3000, 600_000, 1)[0],  # one block of more classes than the first band holds
        draws([1, 2], 500, 100_000, 1)[0],
        draws([1, 4, 16], 100, 20_000, 1)[0],
    ]
    spectra = [classes(counts) for counts in samples]
    found = jr.supported_partition(padded(spectra, 128))
    for spectrum, labels in zip(spectra, found.labels, strict=True):
        assert len(spectrum[0]) > 64
        np.testing.assert_array_equal(labels.compressed(), cubic_programme(*spectrum, 1, charged=True))


@jax.jit
def narrow_search(spectra, dispersion):
    return jax.vmap(lambda spectrum: exact._search(supported_classes(spectrum, dispersion), 7))(spectra)


@pytest.mark.parametrize("dispersion", [1.0, 7.5])
def test_a_narrow_band_is_either_right_or_says_so(dispersion, x64):
    rng = np.random.default_rng(5)
    frequency = np.cumsum(rng.geometric(rng.uniform(0.02, 0.6, (400, 1)) / dispersion, (400, 20)), axis=1)
    multiplicity = rng.zipf(rng.uniform(1.6, 4, (400, 1)), (400, 20)).clip(1, 300)
    certified, opens = jax.device_get(narrow_search(jr.Spectrum(frequency, multiplicity), dispersion))
    assert 10 < certified.sum() < 390
    for row in np.flatnonzero(certified):
        expected = cubic_programme(frequency[row] / dispersion, multiplicity[row], 1, charged=True)
        np.testing.assert_array_equal(np.cumsum(opens[row]) - 1, expected)


def test_a_start_never_gains_more_than_its_handicap_on_a_later_start(x64):
    rng = np.random.default_rng(6)
    frequency = 1000 + np.cumsum(rng.integers(1, 3, (6, 500)), axis=0)
    multiplicity = np.exp(rng.uniform(0, 6, (6, 500))).astype(int)
    prepare = jax.vmap(supported_classes, (1, None), -1)
    handicaps = jax.jit(lambda spectra: exact._scores(prepare(spectra, 1.0), 0, 6, 3).handicap)
    handicap = np.asarray(handicaps(jr.Spectrum(frequency, multiplicity)))[2]

    def score(first, last):
        total, size = (x[first : last + 1].sum(0) for x in (frequency * multiplicity, multiplicity))
        return gammaln(total + 1) - total * np.log(size) + gammaln(size)

    lead = np.array([[score(0, last) - score(later, last) for later in (1, 2)] for last in range(2, 6)])
    recovery = (lead - lead[0]).max(axis=(0, 1))
    assert (recovery <= handicap).all()
    assert (recovery > 0.95 * handicap).any()


@jax.jit
@chex.assert_max_traces(n=1)
def in_32_bits(spectrum, dispersion):
    result = kernels.supported_partition(spectrum, dispersion)
    return result, log_odds(spectrum, result.labels, dispersion)


def by_kernel(spectrum, dispersion=1.0):
    return jax.device_get(in_32_bits(kernels.Spectrum(*(pad_to(field, 64) for field in spectrum)), dispersion))


def test_in_32_bits_the_kernel_loses_under_a_millionth_of_a_nat_for_each_state():
    rng = np.random.default_rng(7)
    samples = [rng.multinomial(5000, zipf(1.2)), rng.multinomial(10**6, zipf(3)), rng.poisson(10, 10**6)]
    samples += [rng.poisson(np.repeat([2, 8], 10**5)), 10**6 + rng.integers(0, 8000, 10)]
    samples += [np.array([5 * 10**6 - gap, 5 * 10**6 + gap]) for gap in (6245, 6265)]  # either side of the split
    for spectrum in map(classes, samples):
        result, odds = by_kernel(spectrum)
        best = exact_log_odds(*spectrum, cubic_programme(*spectrum, 1, charged=True))
        assert exact_log_odds(*spectrum, result.labels[: len(spectrum[0])]) >= best - 1e-6 * spectrum[1].sum()
        assert odds.dtype == np.float32
        assert odds == pytest.approx(best, rel=1e-5, abs=0.01)


def test_the_kernel_takes_entries_in_any_order_and_any_dispersion():
    frequency, multiplicity = np.array([[1, 2, 30, 90], [4, 3, 1, 2]])
    for dispersion in 1.0, 12.0, 1e4:
        result, _ = by_kernel(SCATTERED, dispersion)
        chex.assert_shape(result, [(), (), (), (), (64,), (64,)])
        expected = cubic_programme(frequency / dispersion, multiplicity, 1, charged=True)
        np.testing.assert_array_equal(result.labels[[6, 2, 5, 0]], expected)
        assert result.log_evidence == pytest.approx(exact_evidence(frequency, multiplicity, expected, 1), rel=1e-5)
    for dispersion in 0.0, -1.0, np.nan, np.inf:
        assert np.isnan(by_kernel(SCATTERED, dispersion)[0].log_evidence)
    assert np.isnan(by_kernel(np.zeros((2, 7), int))[0].entropy)


@pytest.mark.parametrize(
    ("ratios", "n_states", "sample_size", "most_wrong"),
    [([1], 5, 200, 0.1), ([1], 20, 100, 0.05), ([1], 1000, 5000, 0.05), ([1, 2], 200, 6000, 0.1)],
)
def test_levels_are_counted_right(ratios, n_states, sample_size, most_wrong):
    n_levels = [jr.supported_partition(counts).n_blocks for counts in draws(ratios, n_states, sample_size, 100)]
    assert np.mean(np.array(n_levels) != len(ratios)) <= most_wrong


@pytest.mark.quick
def test_the_record_says_what_it_is(tmp_path):
    found = jr.supported_partition(dict(zip("abcdefg", TWO_LEVELS, strict=True)), base=2)
    assert repr(found) == "Partition(kind='supported', n_blocks=2, log_odds=36.7353, dispersion=1, unit='bits')"
    assert found.to_frame().set_index("state").block.dropna().to_dict() == dict.fromkeys("abcd", 0) | {"f": 1, "g": 1}
    same_blocks = jr.given_partition(TWO_LEVELS, found.labels, base=2)
    assert same_blocks.kind == "given"
    for name in "log_evidence", "relevance", "entropy", "probabilities":
        np.testing.assert_allclose(getattr(found, name), getattr(same_blocks, name))
    legend = jr.plot.partition(found, Figure().subplots()).get_legend()
    assert legend.get_texts()[-1].get_text() == "supported levels (2)"
    jr.save(found, tmp_path / "levels")
    assert_identical(jr.load(tmp_path / "levels"), found)


@pytest.mark.quick
def test_one_state_no_repeats_filtered_and_huge_counts():
    flat = draws([1], 1000, 5000, 1)[0]
    for counts in [7], [1] * 50, flat[flat > 3], [2**51 - 10**7, 2**51, 2**51 + 10**7]:
        found = jr.supported_partition(counts)
        assert (found.n_blocks, found.log_odds) == (1, 0)
    huge = np.array([1, 2**51, 2**51 + 10**9]), np.array([3, 1, 1])
    found = jr.supported_partition(jr.Spectrum(*huge))
    assert found.log_odds == pytest.approx(exact_log_odds(*huge, np.arange(3)), rel=1e-12)
    assert found.n_blocks == 3


def sticky(p, stay, n, rng):
    return rng.choice(len(p), n, p=p)[np.cumsum(np.append(0, rng.random(n - 1) >= stay))]


@pytest.mark.parametrize("states_per_room", [1, 10])
def test_equal_states_of_a_slow_series_stay_together(states_per_room):
    """With ten to a room, states rise and fall in two groups, which their own dispersion would understate."""
    rng = np.random.default_rng(2)
    n_rooms = 20 // states_per_room
    split = []
    for _ in range(40):
        room = sticky(np.full(n_rooms, 1 / n_rooms), 0.98, 3000, rng)
        tally = jr.count(room * states_per_room + rng.integers(states_per_room, size=3000), block_length=150)
        split.append([jr.supported_partition(counts).n_blocks > 1 for counts in (tally.counts, tally)])
    as_independent, tempered = np.mean(split, axis=0)
    assert as_independent > 0.5
    assert tempered <= 0.15


@pytest.fixture(scope="module")
def slow():
    """Two levels, whose counts vary (1 + 0.8) / (1 - 0.8) = 9 times as much as independent ones."""
    return jr.count(sticky(np.repeat([1, 5], 10) / 60, 0.8, 10_000, np.random.default_rng(3)), block_length=30)


def test_a_series_has_the_best_partition_of_its_counts_over_their_dispersion(slow):
    found = jr.supported_partition(slow)
    assert 7 < found.dispersion < 16
    np.testing.assert_array_equal(found.labels, slow.states >= 10)
    assert found.log_odds == pytest.approx(plain_log_odds(slow.counts / found.dispersion, np.ones(20), found.labels))


def test_each_sample_of_a_batch_has_its_own_dispersion(slow):
    together = jr.supported_partition({"counts": dict(enumerate(BROAD, 20)), "in order": slow})
    alone = jr.supported_partition(slow)
    assert together.names.tolist() == ["counts", "in order"]
    assert together.dispersion.tolist() == [1, alone.dispersion]
    assert together.log_odds[1] == pytest.approx(alone.log_odds)
    np.testing.assert_array_equal(together.labels[1].compressed(), alone.labels)
    np.testing.assert_allclose(together.probabilities[1, -20:], alone.probabilities)


def test_a_bootstrap_tempers_a_series_and_other_ensembles_say_that_they_do_not(slow):
    own = jr.supported_partition(slow)
    assert jr.supported_partition(slow.counts).n_blocks > own.n_blocks
    found = jr.bootstrap(slow, ["n_levels", "supported_relevance"], 8)
    assert found["n_levels"].estimate == own.n_blocks
    assert found["supported_relevance"].estimate == pytest.approx(own.relevance)
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="finds too many levels"):
        jr.rarefy(slow, "n_levels", 5000)
