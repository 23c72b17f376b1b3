"""A device with only 32 bits gives right answers up to its limit, and refuses what lies beyond."""

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.engine.statistics import NAMED
from jaxrel.runtime.device import Accelerator, emulating

TPU = Accelerator("tpu", 2**33)
AT_THE_LIMIT = jr.Spectrum(np.array([1, 2, 3, 700, 10**5, 10**9]), np.array([60_000, 9000, 3000, 40_000, 11_000, 1]))
WRAPS = [2**32 + 5, 5, 1, 1]
SUM_WRAPS = [2**30, 2**30 + 1, 1, 1]

CALLS = {
    "entropy": jr.entropy,
    "entropy_interval": jr.entropy_interval,
    "optimal_partition": jr.optimal_partition,
    "partition_posterior": jr.partition_posterior,
    "merge_history": jr.merge_history,
    "random_partitions": jr.random_partitions,
    "fit_power_law": jr.fit_power_law,
    "analyze": jr.analyze,
    "bootstrap": lambda counts: jr.bootstrap(counts, "relevance"),
    "rarefy": lambda counts: jr.rarefy(counts, "relevance", 10),
    "compare": lambda counts: jr.compare([counts] * 4, [0, 0, 1, 1], "relevance", size=10),
    "simulate": lambda counts: jr.simulate([0.5, 0.5], sum(counts), "relevance"),
}


@pytest.mark.parametrize("counts", [WRAPS, SUM_WRAPS])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_counts_past_32_bits_are_refused(call, counts):
    with emulating(TPU), pytest.raises(ValueError, match=r"32 bits .* 2\*\*31 - 1"):
        call(counts)


def test_every_statistic_is_right_just_below_the_limit():
    assert 0.99 * 2**31 < AT_THE_LIMIT.sample_size < 2**31
    expected = jr.bootstrap(AT_THE_LIMIT, list(NAMED), 1, n_states=10**6)
    with emulating(TPU):
        found = jr.bootstrap(AT_THE_LIMIT, list(NAMED), 1, n_states=10**6)
    for name in NAMED:
        assert found[name].estimate == pytest.approx(expected[name].estimate, rel=1e-5), name
        assert found[name].samples == pytest.approx(expected[name].samples, rel=0.1), name
