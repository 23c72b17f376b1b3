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
    unscaled = ["sample_size", "n_states", "n_classes", "unseen_mass", "n_blocks", "log_evidence"]
    for name, ratio in (plain.to_frame() / scaled.to_frame()).iloc[0].items():
        assert ratio == pytest.approx(1 if name in unscaled else np.log(2)), name
    assert scaled.to_dict().keys() == plain.to_dict().keys()
    assert [x.base for x in (scaled, scaled.entropy, scaled.partition, scaled.bootstrap["resolution"])] == [2] * 4
    assert scaled.states.tolist() == list(COUNTS)


def test_the_plot_puts_a_named_sample_beside_its_two_marks():
    result = jr.analyze({"book": COUNTS}, n_resamples=0, base=2)
    ax = jr.plot.analysis(result, Figure().subplots())
    heights = [*result.greatest_relevance, *result.uniform_relevance, entropy([60, 55, 2, 1], base=2)]
    np.testing.assert_allclose([line.get_xydata()[0] for line in ax.lines], [[heights[-1], y] for y in heights])
    assert ax.texts[0].get_text() == result.to_frame().index[0] == "book"
    assert result.plot(Figure().subplots()).get_ylabel() == "relevance (bits)"
