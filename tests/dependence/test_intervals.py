import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel.analysis.dependence.blocks import block_table, overdispersion
from jaxrel.analysis.dependence.repeats import Blocks, repeats_of
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.runtime.device import Accelerator, emulating
from tests.dependence.cases import P, chain


def test_intervals_cover_on_slow_chains_and_lose_the_bias():
    tallies = [jr.count(chain(seed)) for seed in range(60)]
    results = [jr.entropy_interval(tally) for tally in tallies]
    truth = stats.entropy(P)
    plain_bias = np.mean([jr.entropy_interval(tally.counts).estimate for tally in tallies]) - truth
    assert np.mean([x.low < truth < x.high for x in results]) >= 0.9
    assert abs(np.mean([x.estimate for x in results]) - truth) < -plain_bias / 2
    ideal_width = 2 * np.quantile([abs(x.estimate - truth) for x in results], 0.95)
    assert np.median([x.high - x.low for x in results]) < 2 * ideal_width
    assert jr.entropy(tallies[0]) == results[0].estimate


@pytest.mark.quick
@pytest.mark.parametrize("are_trials", [False, True])
def test_the_repeats_are_those_of_each_observation_in_turn(are_trials):
    x = chain(0, 0.7, 160)
    block = np.arange(160) // 20
    table = np.stack([np.bincount(part, minlength=50) for part in x.reshape(8, 20)])
    repeats, _ = repeats_of(Blocks(table, 2, are_trials))
    for row, kept in ((0, block >= 0), (2, block // 2 != 1)):
        states, place = x[kept], np.unique(block[kept], return_inverse=True)[1]
        same = (states[:, None] == states) & ~np.eye(len(states), dtype=bool)
        back = (place[:, None] - place) % (place.max() + 1)
        previous, following = ((back == step) & (not are_trials) for step in (1, place.max()))
        far = (back > 0) & ~previous & ~following
        earlier = previous | ((back == 0) & np.tri(len(states), dtype=bool))
        for density, others in zip(repeats.density[row], (True, far, far | earlier), strict=True):
            histogram = np.repeat(density.astype(int), np.diff(repeats.edges))
            found = np.repeat(np.arange(repeats.edges[0], repeats.edges[-1]), histogram)
            np.testing.assert_array_equal(found, np.sort(np.sum(same & others, axis=1)))
        assert repeats.n_isolated[row] == np.sum(~np.any(same & far, axis=1))


@pytest.mark.parametrize("p", [P, jr.populations.uniform(400)])
def test_holding_each_draw_does_not_change_the_estimate(p):
    draws = [chain(seed, 0, 640, p) for seed in range(10)]
    held = jr.entropy([jr.count(np.repeat(x, 10), 10) for x in draws])
    assert held.mean() == pytest.approx(jr.entropy([np.bincount(x) for x in draws]).mean(), abs=0.015)


@pytest.mark.parametrize(
    "order", [{"block_length": 20_000}, {"trials": np.repeat([0, 1, 2], [160_000, 30_000, 10_000])}]
)
def test_long_or_uneven_blocks_add_no_bias_to_independent_rows(order):
    tally = jr.count(chain(0, 0, 200_000), **order)
    assert jr.entropy(tally) == pytest.approx(jr.entropy(tally.counts), abs=2e-4)


@pytest.mark.parametrize("stay", [0, 0.9])
def test_a_cycle_gets_a_narrow_interval(stay):
    phase = np.cumsum(np.random.default_rng(0).random(5000) >= stay)
    interval = jr.entropy_interval(jr.count(5 * phase % 12))
    assert np.log(12) - 0.03 < interval.low < np.log(12) < interval.high < np.log(12) + 0.03


def test_a_series_that_stays_or_never_returns_is_not_taken_as_known():
    stuck = jr.entropy_interval(jr.count([0] * 300, "auto"))
    assert (stuck.estimate, stuck.low) == pytest.approx((0, 0), abs=0.01)
    assert stuck.high > 0.5
    assert jr.entropy_interval(jr.count(np.arange(300) // 3, 3)).high == np.inf


@pytest.mark.parametrize("order", [{"block_length": 2}, {"trials": 2}, {"trials": 4}, {"trials": [0, 0, 0, 1]}])
@pytest.mark.parametrize("letters", ["aaaa", "abab", "aabb", "abca"])
def test_the_shortest_series_give_an_ordered_interval(letters, order):
    interval = jr.entropy_interval(jr.count(list(letters), **order))
    assert 0 <= interval.low <= interval.estimate < interval.high


def test_only_bursts_excuse_a_lack_of_singletons():
    x = chain(0, 0, 1000, jr.populations.zipf(1, 2000))
    assert not jr.entropy_interval(jr.count(np.repeat(x, 2))).filtered
    with pytest.warns(RuntimeWarning, match="too few singletons"):
        assert jr.entropy_interval(jr.count(x[np.bincount(x)[x] > 1], 20)).filtered


@pytest.mark.parametrize(("stay", "held", "least"), [(0.5, 1, 5), (0.8, 1, 5), (0.5, 1, 2), (0, 4, 8)])
def test_bursts_do_not_excuse_a_filter(stay, held, least):
    x = np.repeat(chain(0, stay, 8000 // held, jr.populations.zipf(1, 3000)), held)
    assert not jr.entropy_interval(jr.count(x)).filtered
    with pytest.warns(RuntimeWarning, match="too few singletons"):
        assert jr.entropy_interval(jr.count(x[np.bincount(x)[x] >= least])).filtered


def test_sparse_trials_allow_for_chance_in_their_few_repeats():
    draws = np.random.default_rng(0).integers(10_000, size=(30, 200))
    with pytest.warns(RuntimeWarning, match="no state repeats in 4 of 30"):
        found = jr.entropy_interval([jr.count(x, trials=10) for x in draws])
    assert np.mean((found.low < np.log(10_000)) & (np.log(10_000) < found.high)) >= 0.9
    with pytest.warns(RuntimeWarning, match="no state repeats"):
        in_trials, plain = (jr.entropy_interval(jr.count(range(200), trials=n)).low for n in (10, None))
    assert in_trials == pytest.approx(plain, abs=0.15)


def test_32_bits_give_the_same_interval():
    tally = jr.count(chain(0), 64)
    with emulating(Accelerator("tpu", 2**34)):
        rough = jr.entropy_interval(tally)
    np.testing.assert_allclose(rough.to_frame(), jr.entropy_interval(tally).to_frame(), atol=1e-3)


def test_overdispersion_is_that_of_the_chain():
    batch = as_batch([jr.count(chain(0, 0.8, 50_000), 30), [3, 1]], "resolution")
    assert overdispersion(batch) == pytest.approx([1.8 / 0.2, 1], rel=0.15)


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
    assert jr.unseen_mass(jr.count(x, 100, trials=3)) == pytest.approx(1 - (same & elsewhere).any(1).mean())


@pytest.mark.parametrize("stay", [0, 0.8])
def test_one_trial_is_one_series(stay):
    x = chain(0, stay, 1000)
    for function in jr.unseen_mass, jr.entropy:
        assert function(jr.count(x, trials=1)) == function(jr.count(x, "auto"))


@pytest.mark.parametrize("n_trials", [2, 3, 5])
def test_few_trials_of_independent_rows_have_the_plain_unseen_mass(n_trials):
    tally = jr.count(chain(0, 0, 1200, jr.populations.zipf(1, 1000)), trials=n_trials)
    assert jr.unseen_mass(tally) == pytest.approx(np.sum(tally.counts == 1) / 1200)
    table = block_table(tally.series)
    assert 5 <= len(table) <= 32
    np.testing.assert_array_equal(table.sum(axis=0), tally.counts)


def test_two_trials_that_differ_faintly_stay_whole():
    x = np.concatenate([chain(seed, 0, 20_000, jr.populations.zipf(1 + seed / 20, 50)) for seed in range(2)])
    assert len(block_table(jr.count(x, trials=2).series)) == 2


def test_trials_that_differ_stay_whole_when_they_are_added():
    total = sum(jr.count(chain(seed, 0, 300) + 50 * seed, trials=1) for seed in range(3))
    assert len(block_table(total.series)) == 3
    assert jr.unseen_mass(total) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"block_length": 7}, "block_length is 7, longer than the 6 observations"),
        ({"block_length": 4}, "two blocks"),
        ({"block_length": 0}, "whole number"),
        ({"block_length": "long"}, "'auto'"),
        ({"trials": [1, 2]}, "trials has 2 labels"),
        ({"trials": 4}, "4 equal trials"),
        ({"trials": [1, 1, None, 2, 2, 2]}, "observation 2 is missing"),
    ],
)
def test_bad_structure_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.entropy_interval(jr.count(list("aabbab"), **options))
