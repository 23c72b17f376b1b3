import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import entropy

import jaxrel as jr

COUNTS = {"the": 60, "of": 55, "finch": 2, "beak": 1}


def test_a_base_scales_every_entropy_and_nothing_else(monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.analyze._RESAMPLED", ["resolution"])  # the rest only take longer to compile
    plain, scaled = (jr.analyze(COUNTS, n_resamples=20, base=base) for base in (None, 2))
    assert scaled.resolution == pytest.approx(entropy(list(COUNTS.values()), base=2))
    unscaled = ["sample_size", "n_states", "n_classes", "unseen_mass", "n_blocks", "log_evidence", "n_levels"]
    for name, ratio in (plain.to_frame() / scaled.to_frame()).iloc[0].items():
        assert ratio == pytest.approx(1 if name in unscaled or name.startswith("n_states") else np.log(2)), name
    assert scaled.to_dict().keys() == plain.to_dict().keys()
    assert [x.base for x in (scaled, scaled.entropy, scaled.partition, scaled.bootstrap["resolution"])] == [2] * 4
    assert scaled.states.tolist() == list(COUNTS)


def test_it_holds_what_the_separate_functions_give():
    result = jr.analyze(COUNTS, n_resamples=0)
    expected = {
        "level": jr.supported_partition(COUNTS).labels,
        "probability": jr.estimate_probabilities(COUNTS).probabilities,
        "block": jr.optimal_partition(COUNTS).labels,
        "block_probability": jr.optimal_partition(COUNTS).probabilities,
    }
    assert result.per_state().columns.tolist() == ["state", "count", *expected]
    np.testing.assert_allclose(result.per_state()[list(expected)].astype(float).T, list(expected.values()))
    larger = jr.extrapolate(COUNTS, [236, 1180])
    row = result.to_frame().iloc[0]
    assert [row["n_states_2x"], row["n_states_10x_high"]] == pytest.approx([larger.estimate[0], larger.high[1]])


def test_the_outlook_is_withheld_without_repeats_and_past_the_limit():
    states = jr.analyze([[1, 1, 1], [2**51, 1, 1]], n_resamples=0).outlook["hill_0"]
    assert np.isnan([states.estimate, states.low, states.high]).all(axis=0).tolist() == [[True, True], [False, True]]


def test_the_plot_puts_named_samples_beside_their_two_marks():
    result = jr.analyze({"book": COUNTS, "page": [5, 1, 1]}, n_resamples=0, base=2)
    ax = jr.plot.analysis(result, Figure().subplots())
    heights = [result.greatest_relevance[0], result.uniform_relevance[0], entropy([60, 55, 2, 1], base=2)]
    np.testing.assert_allclose([line.get_xydata()[0] for line in ax.lines], [[heights[-1], y] for y in heights])
    assert ax.texts[0].get_text() == result.to_frame().index[0] == "book"
    assert ax.get_ylabel() == "relevance (bits)"


@pytest.mark.filterwarnings("ignore:.*too few singletons")
def test_a_most_informative_sample_touches_the_upper_curve_and_does_not_pass_it():
    result = jr.analyze(jr.frontier(1000, 1).spectrum, n_resamples=0, base=2)
    greatest, _, _ = result.plot(Figure().subplots()).lines
    assert 0 <= np.interp(result.resolution, *greatest.get_data()) - result.relevance + 1e-9 < 2e-3


def test_a_withheld_entropy_is_not_drawn_as_an_estimate():
    ends = np.array([[1.0, 2], [0.5, np.nan], [1.5, np.nan]])
    dots, _, bounds = jr.plot.entropy_interval(jr.EntropyInterval(*ends, 0.95), Figure().subplots()).lines
    assert (dots.get_xdata().tolist(), bounds.get_xdata().tolist()) == ([1], [2])
    assert "too low" in bounds.get_label()
