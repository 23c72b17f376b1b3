import itertools
from collections import Counter

import jax
import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.information.design import design_of
from tests.dependence.cases import chain


def test_shifts_keep_dependence_in_the_null():
    x, y = (chain(seed, n=200) % 3 for seed in (0, 1))
    result = jr.mutual_information(x, y, "plugin", 4000)
    margins = stats.entropy(np.bincount(x)) + stats.entropy(np.bincount(y))
    every_shift = [margins - stats.entropy(np.bincount(3 * x + np.roll(y, i))) for i in range(200)]
    assert result.null_kind == "shift"
    assert np.unique(result.null.round(9)) == pytest.approx(np.unique(np.round(every_shift, 9)))
    assert result.p_value == pytest.approx(np.mean(np.array(every_shift) >= every_shift[0]), abs=0.03)


def test_conditions_in_blocks_are_told_from_sorted_rows():
    blocks = np.repeat(np.arange(4), 300)
    repeated = np.tile(np.repeat(np.arange(4), 100), 3)
    for x in (blocks, repeated):
        results = [jr.mutual_information(x, chain(seed, 0.95, 1200) % 3, "plugin", 99, seed) for seed in range(20)]
        assert sum(result.p_value <= 0.05 for result in results) <= 3
    assert jr.mutual_information(chain(0, 0.95, 1200), blocks, "plugin", 99).null_kind == "shift"
    response = (chain(0, 0, 1200) + blocks) % 7
    for y in (response, response[np.lexsort((response, blocks))]):
        result = jr.mutual_information(blocks, y, "plugin", 99)
        assert (result.null_kind, result.p_value) == ("shuffle", 0.01)


def plug_in(x, y):
    return sum(sign * stats.entropy(np.bincount(z)) for sign, z in ((1, x), (1, y), (-1, 100 * x + y)))


def test_trials_are_swapped_within_their_kind_and_turned_evenly():
    trials = kernels.Trials(*np.int32([[0, 2, 5, 0], [2, 3, 2, 0], [2, 3, 2, 0]]), np.int32([0, 0, 1, 1, 1, 2, 2]))
    keys = jax.random.split(jax.random.key(0), 4800)
    moved = jax.jit(jax.vmap(lambda key: kernels.swap_trials(key, np.arange(7), trials, turn=True)))(keys)
    seen = Counter(map(tuple, np.asarray(moved).tolist()))
    assert set(seen) == {
        (*np.roll(first, i), *np.roll([2, 3, 4], j), *np.roll(last, k))
        for first, last in itertools.permutations([[0, 1], [5, 6]])
        for i, j, k in np.ndindex(2, 3, 2)
    }
    assert stats.chisquare(list(seen.values())).pvalue > 1e-4


def test_conditions_are_swapped_among_trials_of_any_length():
    trials = np.repeat(np.arange(5), [20, 70, 35, 50, 25])
    y = chain(0, 0.8, 200) % 4
    condition = np.array([0, 1, 0, 1, 1])
    every_order = np.array([plug_in(np.array(order)[trials], y) for order in itertools.permutations(condition)])
    for pair in ((condition[trials], y), (y, condition[trials])):
        result = jr.mutual_information(*pair, "plugin", 4000, trials=trials)
        assert result.null_kind == "trial_swap"
        assert np.unique(result.null.round(9)) == pytest.approx(np.unique(every_order.round(9)))
        assert result.p_value == pytest.approx(np.mean(every_order >= every_order[0] - 1e-9), abs=0.03)


FRAMES = np.tile(np.arange(240), 5)
SLOW, OTHER = (chain(seed, 0.95, 1200) % 4 for seed in (1, 2))
FRESH = chain(3, 0, 1200) % 4
SHORT_TRIALS = np.arange(1200) // 30
RESTARTED = [np.concatenate([chain(seed + i, 0.95, 30) % 4 for i in range(40)]) for seed in (0, 100)]
CELLS = np.random.default_rng(0).permutation(100).repeat(12)


@pytest.mark.parametrize(
    ("x", "y", "trials", "null", "n_trials"),
    [
        (FRAMES, SLOW, None, "trial_shift", 5),
        (FRAMES[:1100] * 7 % 240, SLOW[:1100], None, "trial_shift", 5),
        (np.delete(FRAMES, [7, 300, 301]), SLOW[3:], None, "trial_shift", 5),
        (np.delete(FRAMES * 77 % 240, [7, 300, 301]), SLOW[3:], None, "trial_shift", 5),
        (np.tile(OTHER[:300], 4), SLOW, None, "trial_shift", 4),
        (FRAMES, FRESH, None, "shuffle", 0),
        (SLOW, FRESH, None, "shuffle", 0),
        (SLOW, OTHER, None, "shift", 0),
        (np.arange(1200) // 6, SLOW, None, "shift", 0),
        (CELLS // 10, CELLS % 10, None, "shuffle", 0),
        (np.sort(CELLS) // 10, np.sort(CELLS) % 10, None, "shuffle", 0),
        (FRAMES, SLOW, np.arange(1200) // 240, "trial_shift", 5),
        (*RESTARTED, SHORT_TRIALS, "trial_swap", 40),
        (SLOW, OTHER, SHORT_TRIALS, "shift", 0),
    ],
)
def test_the_order_of_the_pairs_chooses_the_null(x, y, trials, null, n_trials):
    for pair in ((x, y), (y, x)):
        design = design_of(*pair, trials, "auto")
        assert (design.null, 0 if design.starts is None else len(design.starts)) == (null, n_trials)


def test_a_repeated_stimulus_is_tested_at_its_level_and_with_power():
    unrelated = [jr.mutual_information(FRAMES, chain(seed, 0.95, 1200) % 4, "plugin", 99, seed) for seed in range(60)]
    assert stats.kstest([result.p_value for result in unrelated], "uniform").pvalue > 0.01
    response = np.where(FRESH < 2, np.tile(OTHER[:240], 5), SLOW)
    assert jr.mutual_information(response, FRAMES, "plugin", 99).p_value == 0.01


def test_trials_need_not_stand_together():
    by_frame = np.argsort(FRAMES, kind="stable")
    together = jr.mutual_information(FRAMES, SLOW, "plugin", 99, trials=5)
    mixed = jr.mutual_information(FRAMES[by_frame], SLOW[by_frame], "plugin", 99, trials=by_frame // 240)
    np.testing.assert_allclose(mixed.null, together.null)


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.arange(1200) // 300, {"trials": 4}, "several trials of a condition"),
        (FRAMES, {"trials": 5, "null": "trial_swap"}, "same in every trial"),
        (FRAMES, {"null": "trial_shift"}, "needs at least two trials"),
        (FRAMES, {"trials": 7}, "do not make 7 equal trials"),
    ],
)
def test_a_design_that_cannot_be_tested_says_why(x, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.mutual_information(x, SLOW, **options)
