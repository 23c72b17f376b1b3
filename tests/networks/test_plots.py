from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jaxrel as jr
from tests.networks.models import SPINS


def test_couplings_are_drawn_under_their_units_names(hidden_fit):
    ax = jr.plot.couplings(replace(hidden_fit, names=np.array(list("abcdef"))), Figure().add_subplot())
    np.testing.assert_array_equal(ax.images[0].get_array(), hidden_fit.couplings)
    for labels in ax.get_xticklabels(), ax.get_yticklabels():
        assert [label.get_text() for label in labels] == [*"abcdef", "hidden 1"]
    assert (ax.lines[0].get_ydata()[0], ax.lines[1].get_xdata()[0]) == (5.5, 5.5)
    assert hidden_fit.plot(Figure().add_subplot()).get_xlabel() == "from unit"


def test_an_equilibrium_fit_draws_itself_with_its_names():
    fit = jr.fit_ising(pd.DataFrame(SPINS, columns=list("abcde")))
    ax = fit.plot(Figure().add_subplot())
    np.testing.assert_array_equal(ax.images[0].get_array(), fit.couplings)
    assert [label.get_text() for label in ax.get_yticklabels()] == list("abcde")
    assert fit.to_frame().iloc[1].tolist() == ["a", "c", fit.couplings[0, 2]]


def test_a_sweep_is_drawn_as_gains_over_the_fewest_hidden_units():
    sweep = jr.HiddenUnitSweep(
        n_hidden=np.arange(3),
        training=np.array([-4.0, -3.0, -2.5]),
        held_out=np.array([-5.0, -4.25, -4.5]),
        standard_error=np.array([0.1, 0, 0.1]),
        converged=np.ones(3, bool),
        best=1,
        n_held_out=100,
        surrogate=np.array([-4.0, -6.0, -5.0]),
    )
    for ax in jr.plot.hidden_unit_sweep(sweep, Figure().add_subplot()), sweep.plot(Figure().add_subplot()):
        assert [list(line.get_ydata()) for line in ax.lines[:2]] == [[0, 1, 1.5], [0, 0.75, 0.5]]
        assert list(ax.lines[2].get_ydata()) == [0, -2, -1]
        assert "chosen: 1" in [text.get_text() for text in ax.get_legend().get_texts()]
