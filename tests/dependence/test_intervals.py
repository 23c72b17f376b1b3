import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
from tests.dependence.cases import P, chain


def test_intervals_cover_on_slow_chains_and_lose_the_bias():
    tallies = [jr.count(chain(seed), "auto") for seed in range(60)]
    results = [jr.entropy_interval(tally) for tally in tallies]
    truth = stats.entropy(P)
    plain_bias = np.mean([jr.entropy_interval(tally.counts).estimate for tally in tallies]) - truth
    assert np.mean([x.low < truth < x.high for x in results]) >= 0.9
    assert abs(np.mean([x.estimate for x in results]) - truth) < -plain_bias / 2
    ideal_width = 2 * np.quantile([abs(x.estimate - truth) for x in results], 0.95)
    assert np.median([x.high - x.low for x in results]) < 2 * ideal_width
    assert jr.entropy(tallies[0]) == results[0].estimate


def test_a_faint_correlation_that_lasts_widens_the_interval():
    laws = np.stack([jr.populations.zipf(exponent, 50) for exponent in (1, 1.25)])
    truth = stats.entropy(laws.mean(axis=0))
    n_covered = 0
    for seed in range(40):
        regime = chain(seed, 0.997, 12_000, [0.5, 0.5])
        draws = [chain(100 + seed, 0, 12_000, p) for p in laws]
        interval = jr.entropy_interval(jr.count(np.choose(regime, draws), "auto"))
        n_covered += interval.low < truth < interval.high
    assert n_covered >= 36


def test_independent_rows_keep_the_plain_results():
    tallies = [jr.count(chain(seed, stay=0), "auto") for seed in range(100)]
    assert sum(tally.block_length > 1 for tally in tallies) <= 3
    assert jr.entropy_interval(tallies[0]).high == jr.entropy_interval(tallies[0].counts).high


def test_the_bootstrap_resamples_blocks():
    single = chain(0, stay=0, n=300)
    result = jr.bootstrap(jr.count(np.repeat(single, 10), 10), "resolution")
    assert result.estimate == pytest.approx(stats.entropy(np.bincount(single)))
    assert result.standard_error == pytest.approx(np.log(np.bincount(single)[single]).std() / np.sqrt(300), rel=0.25)


def test_the_bootstrap_resamples_whole_trials_wherever_their_rows_stand():
    tally = jr.count(list("acbdac"), trials=[1, 2, 1, 2, 1, 2])
    values, times = np.unique(jr.bootstrap(tally, "resolution").samples.round(9), return_counts=True)
    assert values == pytest.approx([stats.entropy([2, 1]), stats.entropy([2, 1, 2, 1])])
    assert stats.chisquare(times).pvalue > 1e-4


def test_unseen_mass_leaves_out_a_block_or_a_trial():
    x = chain(0, n=300, p=jr.populations.uniform(60))
    same = x[:, None] == x
    row = np.arange(300)
    far = abs(row[:, None] - row) >= 20
    elsewhere = row[:, None] // 100 != row // 100
    assert jr.unseen_mass(jr.count(x, 20)) == pytest.approx(1 - (same & far).any(1).mean())
    assert jr.unseen_mass(jr.count(x, trials=3)) == pytest.approx(1 - (same & elsewhere).any(1).mean())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"block_length": 7}, "block_length is 7, longer than the 6 observations"),
        ({"block_length": 4}, "two blocks"),
        ({"block_length": 0}, "whole number"),
        ({"block_length": "long"}, "'auto'"),
        ({"trials": [1, 2]}, "trials has 2 labels"),
        ({"trials": 4}, "4 equal trials"),
        ({"trials": 1}, "one trial"),
        ({"trials": [1, 1, None, 2, 2, 2]}, "observation 2 is missing"),
    ],
)
def test_bad_structure_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.entropy_interval(jr.count(list("aabbab"), **options))
