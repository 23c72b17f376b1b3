import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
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
