import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel import kernels


def plain_information(x, y):
    return sum(s * stats.entropy(list(Counter(z).values())) for s, z in ((1, x), (1, y), (-1, zip(x, y, strict=True))))


@pytest.mark.parametrize("length", [0, 1, 700, 1000])
def test_a_shuffle_is_the_same_in_turn_and_at_once(length):
    in_turn, at_once = (kernels.shuffle(jax.random.key(length), jnp.arange(1000), length, x) for x in (True, False))
    np.testing.assert_array_equal(in_turn, at_once)


def test_every_order_is_equally_likely_and_padding_stays():
    keys = jax.random.split(jax.random.key(0), 24_000)
    orders = np.asarray(jax.jit(jax.vmap(lambda key: kernels.shuffle(key, jnp.arange(6), jnp.int32(4))))(keys))
    assert (orders[:, 4:] >= 4).all()
    seen = Counter(map(tuple, orders[:, :4].tolist()))
    assert set(seen) == set(itertools.permutations(range(4)))
    assert stats.chisquare(list(seen.values())).pvalue > 1e-4


@pytest.mark.quick
def test_the_estimate_is_a_sum_of_three_entropies():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2, (300, 4))
    labels = [f"w{n}" for n in rows[:, :2].sum(1) + rng.integers(0, 2, 300)]
    x = list(map(tuple, rows))
    assert float(jr.mutual_information(rows, labels, "plugin", 0)) == pytest.approx(plain_information(x, labels))
    parts = [
        jr.entropy(jr.count(z), "dirichlet", n) for z, n in ((x, 16), (labels, 5), (zip(x, labels, strict=True), 80))
    ]
    result = jr.mutual_information(pd.DataFrame(rows), pd.Series(labels), "dirichlet", 0, n_states=(16, 5), base=2)
    assert result.estimate == pytest.approx((parts[0] + parts[1] - parts[2]) / np.log(2))


def test_the_p_value_of_a_two_by_two_table_is_fishers():
    x, y = np.repeat([0, 1], 10), np.repeat([0, 1, 0, 1], [7, 3, 3, 7])
    result = jr.mutual_information(x, y, "plugin", 20_000)
    assert result.p_value == pytest.approx(stats.fisher_exact([[7, 3], [3, 7]]).pvalue, abs=0.01)


@pytest.mark.parametrize("n_labels", [6, 150])  # counted in a table, and by hashing
def test_the_null_matches_numpy(n_labels):
    rng = np.random.default_rng(n_labels)
    x = rng.integers(0, n_labels, 400)
    y = np.where(rng.random(400) < 0.5, x, rng.integers(0, n_labels, 400))
    result = jr.mutual_information(x, y, "plugin", 999)
    expected = [plain_information(x.tolist(), rng.permutation(y).tolist()) for _ in range(1000)]
    assert stats.ks_2samp(result.null.round(9), np.round(expected, 9), method="asymp").pvalue > 1e-4
    assert result.p_value == 0.001


def test_missing_and_unpaired_observations():
    x, y = [1, 1, None, 2, 2, float("nan")], np.array([5, 5, 7, 6, 6, 7.0])
    with pytest.raises(ValueError, match="observation 2 has a missing value"):
        jr.mutual_information(x, y)
    for missing, n_states in (("drop", 2), ("state", 3)):
        assert float(jr.mutual_information(x, y, "plugin", 0, missing=missing)) == pytest.approx(np.log(n_states))
    with pytest.raises(ValueError, match="paired"):
        jr.mutual_information([1, 2], [1])
    with pytest.warns(RuntimeWarning, match="no pair repeats"):
        jr.mutual_information([1, 1, 2], [1, 2, 2], "chao_wang_jost", 0)
