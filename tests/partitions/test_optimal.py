import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxrel as jr
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes, cubic_programme, exact_evidence, zipf
from tests.partitions.cases import PRIORS, REFERENCE, padded, small_counts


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
def test_partitions_match_the_reference(prior, method):
    samples = {name: np.repeat(case["frequency"], case["multiplicity"]) for name, case in REFERENCE.items()}
    result = jr.optimal_partition(samples, prior, method, progress=False)
    for row, name in enumerate(result.names):
        expected = REFERENCE[name][f"prior={prior}"][method]
        assert result.n_blocks[row] == expected["n_blocks"]
        assert np.bincount(result.labels[row].compressed()).tolist() == expected["block_sizes"]
        assert result.blocks(row).n_states.tolist() == expected["block_sizes"]
        for field in ("log_evidence", "relevance", "entropy"):
            assert getattr(result, field)[row] == pytest.approx(expected[field], rel=1e-14, abs=1e-13)


@pytest.mark.quick
@given(small_counts, st.sampled_from(PRIORS))
def test_exact_equals_brute_force(counts, prior):
    spectrum = classes(counts)
    best = max(oracles.plain_evidence(*spectrum, labels, prior) for labels in oracles.all_runs(len(spectrum[0])))
    assert jr.optimal_partition(counts, prior).log_evidence == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("seed", [0, 1])
def test_exact_equals_the_cubic_programme(seed):
    spectra = {name: classes(counts) for name, counts in hard_samples(seed).items()}
    for prior in PRIORS:
        result = jr.optimal_partition(padded(spectra.values(), 512), prior)
        for (name, spectrum), labels in zip(spectra.items(), result.labels, strict=True):
            found = labels.compressed()
            best = cubic_programme(*spectrum, prior)
            if not np.array_equal(found, best):  # 64 bits may not be enough for the oracle to tell them apart
                assert exact_evidence(*spectrum, found, prior) >= exact_evidence(*spectrum, best, prior) - 1e-9, name


def test_states_keep_their_order_and_unseen_ones_are_masked():
    result = jr.optimal_partition([[0, 100, 1, 104], [5, 0, 0, 5]])
    assert result.labels.tolist() == [[None, 1, 0, 1], [0, None, None, 0]]
    np.testing.assert_allclose(result.probabilities, [[0, 205 / 414, 2 / 207, 205 / 414], [0.5, 0, 0, 0.5]])


@pytest.mark.parametrize("sample_size", [10**4, 10**6, 10**12])
def test_two_states_split_at_the_papers_threshold(sample_size):
    gap = sample_size * np.sqrt(np.log(2 * sample_size / np.pi) / (4 * sample_size))
    counts = [[sample_size // 2 - d, sample_size // 2 + d] for d in (int(0.99 * gap), int(1.01 * gap) + 1)]
    assert jr.optimal_partition(counts).n_blocks.tolist() == [1, 2]


def test_a_batch_in_which_only_some_need_a_wider_band_is_exact():
    rng = np.random.default_rng(0)
    widest = []
    counts = np.where(rng.random((120, 1)) < 0.8, rng.poisson(2500, (120, 60)), rng.zipf(1.5, (120, 60)))
    for row, labels in zip(counts, jr.optimal_partition(counts).labels, strict=True):
        expected = cubic_programme(*classes(row), 1.0)
        np.testing.assert_array_equal(labels[np.unique(row, return_index=True)[1]], expected)
        widest.append(np.bincount(expected).max())
    assert 64 < np.sum(np.array(widest) > 16) < 110  # past the first band: more than one smaller chunk, and not all
