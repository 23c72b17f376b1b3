import pytest
from matplotlib.figure import Figure

import jaxrel as jr

pytestmark = pytest.mark.quick


def test_a_spectrum_has_a_point_for_each_class_of_the_chosen_sample():
    spectra = jr.spectrum([[1, 2, 3, 4], [5, 1, 0, 1]])
    assert jr.plot.spectrum(spectra, Figure().subplots(), sample=1).lines[0].get_xydata().tolist() == [[1, 2], [5, 1]]
    with pytest.raises(ValueError, match="choose one with sample="):
        spectra.plot()


def test_a_tally_shows_its_commonest_states_by_name():
    tally = jr.count(["a", "$x^$", "c", "$x^$", "c", "c"])
    ax = jr.plot.tally(tally, Figure().subplots(), n_states=2)
    ax.figure.draw_without_rendering()  # would fail if the name were read as mathematics
    assert [bar.get_width() for bar in ax.patches] == [3, 2]
    assert ax.get_yticklabels()[0].get_text() == "c"
    assert len(tally.plot(Figure().subplots()).patches) == 3
