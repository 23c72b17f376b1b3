import numpy as np
from scipy import stats

import jaxrel as jr


def test_two_far_apart_states_are_two_blocks_whose_relevance_is_their_entropy():
    result = jr.partition_scaling([0.9, 0.1], [1000, 1001], 50, method="greedy", base=2, progress=False)
    means = result.to_frame()
    np.testing.assert_array_equal(means[["n_classes", "n_blocks", "overlap"]], 2)
    np.testing.assert_allclose(means["relevance"], stats.entropy([0.9, 0.1], base=2), atol=0.02)
