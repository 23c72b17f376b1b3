"""R-hat and the effective sample sizes, against the figures of ArviZ 0.23.4."""

import numpy as np
import pytest
from scipy.signal import lfilter

from jaxrel.analysis.engine.mixing import mixing_of

pytestmark = pytest.mark.quick


def draws(n_chains, n_draws, memory, shift=0, widening=0):
    chain = np.arange(n_chains)[:, None]
    noise = np.random.RandomState(0).standard_normal((n_chains, n_draws))
    return lfilter([1], [1, -memory], noise) * (1 + widening * chain) + shift * chain


CASES = {
    "independent": (draws(4, 500, 0), [1.00125446, 2070.14115436, 1867.82886235]),
    "slow, of odd length": (draws(4, 501, 0.9), [1.06236861, 92.66436657, 217.83467615]),
    "alternating": (draws(3, 100, -0.6), [1.00987999, 743.13637642, 345.78941961]),
    "shifted": (draws(4, 200, 0.5, shift=1), [1.3756446, 9.54746755, 103.1686756]),
    "of different widths": (draws(4, 200, 0.5, widening=2), [1.2513228, 343.21937737, 199.1037001]),
    "tied": (draws(8, 60, 0.7).round(), [1.15054723, 38.88495987, 183.41587532]),
    "short": (draws(2, 5, 0), [1.31879964, 7.2247199, 7.2247199]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_figures_are_those_of_arviz(case):
    values, expected = CASES[case]
    np.testing.assert_allclose(mixing_of(values), expected, rtol=1e-7)


def test_chains_that_never_move_have_no_r_hat_if_they_agree_and_a_huge_one_if_not():
    assert np.isnan(mixing_of(np.ones((4, 10))).r_hat)
    assert mixing_of(np.arange(4.0)[:, None] * np.ones(10)).r_hat > 1e6


@pytest.mark.parametrize("values", [draws(4, 3, 0), np.full((4, 10), np.nan)])
def test_too_few_or_missing_draws_give_no_figures(values):
    assert np.isnan(mixing_of(values)).all()
