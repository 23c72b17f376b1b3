import numpy as np
import pytest
from scipy.stats import false_discovery_control

from jaxrel.records.p_values import monte_carlo_p_value, q_values

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("observed", [0.1 + 0.2, -0.3, 3e8 + 1e-7, 0.0, np.inf])
def test_a_tie_survives_rounding(observed):
    null = np.array([np.nextafter(observed, -np.inf) if observed < np.inf else observed, -1, -2])
    assert monte_carlo_p_value(observed, null) == 2 / 4


def test_each_rank_gives_its_share_and_undefined_scores_are_left_out():
    scores = np.array([3.0, np.nan, 1, 4, 2])
    others = np.array([np.delete(scores, i) for i in range(5)])
    np.testing.assert_array_equal(monte_carlo_p_value(scores, others), [2 / 4, np.nan, 1, 1 / 4, 3 / 4])
    assert np.isnan(monte_carlo_p_value(1.0, np.zeros(0)))


@pytest.mark.parametrize("n_tests", [0, 1, 2, 500])
def test_q_values_are_those_of_scipy(n_tests):
    p_values = np.round(np.random.default_rng(n_tests).random(n_tests) ** 3, 2)  # with ties, zeros and ones
    np.testing.assert_allclose(q_values(p_values), false_discovery_control(p_values), rtol=1e-14)
