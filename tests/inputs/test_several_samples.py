"""Every function of counts takes several samples in the same forms, and keeps their names."""

import re
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import jaxrel as jr

TABLE = pd.DataFrame([[9, 1, 1, 0, 2], [0, 6, 1, 1, 3]], ["pond", "lake"], ["frog", "newt", "toad", "eel", "carp"])
FORMS = {
    "dict of dicts": {name: row[row > 0].to_dict() for name, row in TABLE.iterrows()},
    "dict of mixed forms": {"pond": TABLE.loc["pond"], "lake": jr.count(TABLE.columns.repeat(TABLE.loc["lake"]))},
    "polars": pl.DataFrame(TABLE.rename_axis("site").reset_index().to_dict("list")),
}
FUNCTIONS = {
    "resolution": jr.resolution,
    "relevance": jr.relevance,
    "entropy": jr.entropy,
    "entropy_interval": jr.entropy_interval,
    "unseen_mass": jr.unseen_mass,
    "unseen_states": jr.unseen_states,
    "log_evidence": partial(jr.log_evidence, labels="frequency"),
    "analyze": partial(jr.analyze, n_resamples=0),
    "fit_power_law": partial(jr.fit_power_law, n_resamples=0),
    "bootstrap": partial(jr.bootstrap, statistic="relevance", n_resamples=9),
    "rarefy": partial(jr.rarefy, statistic="relevance", n_resamples=9),
}


@pytest.mark.parametrize("name", [pytest.param("resolution", marks=pytest.mark.quick), *list(FUNCTIONS)[1:]])
def test_each_form_gives_the_result_of_the_data_frame(name):
    expected = FUNCTIONS[name](TABLE).to_frame()
    assert expected.index.tolist() == ["pond", "lake"]
    for counts in FORMS.values():
        pd.testing.assert_frame_equal(FUNCTIONS[name](counts).to_frame(), expected)


@pytest.mark.parametrize("counts", FORMS.values(), ids=FORMS)
def test_states_are_matched_by_name(counts):
    found, expected = (jr.optimal_partition(x).to_frame().set_index(["sample", "state"]) for x in (counts, TABLE))
    pd.testing.assert_frame_equal(found.sort_index(), expected.sort_index())


def test_states_without_names_are_matched_by_position():
    result = jr.optimal_partition([[9, 1, 1, 0, 2], np.array([0, 6, 1])])
    assert result.counts.tolist() == [[9, 1, 1, 0, 2], [0, 6, 1, 0, 0]]
    assert result.states is None


def test_a_list_of_tables_is_a_batch_with_two_axes():
    np.testing.assert_array_equal(jr.resolution([TABLE, TABLE]), [jr.resolution(TABLE)] * 2)


def test_states_that_share_a_name_stay_apart():
    result = jr.optimal_partition({"pond": pd.Series([9, 1], ["frog", "frog"]), "lake": {"newt": 3, "frog": 2}})
    assert result.states.tolist() == ["frog", "frog", "newt"]
    assert result.counts.tolist() == [[9, 1, 0], [2, 0, 3]]


def test_labels_keep_their_places_beside_a_sample_of_another_form():
    alone = jr.log_evidence([5, 1, 2], [0, 1, 1])
    for other in pd.Series([5, 1, 2], list("abc")), jr.Spectrum([5, 1, 2], [1, 1, 1]):
        assert jr.log_evidence([np.array([5, 1, 2]), other], [0, 1, 1]) == pytest.approx([alone, alone])


@pytest.mark.quick
@pytest.mark.parametrize(
    "rows",
    [csr_array(TABLE > 1), (TABLE > 1).astype("boolean"), dict((TABLE > 1).iterrows()), [[True], [True, False]]],
    ids=["sparse", "frame", "dict", "list"],
)
def test_rows_of_booleans_are_refused_in_every_form(rows):
    with pytest.raises(ValueError, match=r"booleans.*jaxrel.count"):
        jr.resolution(rows)


def test_a_result_shows_its_samples_and_unit_and_finds_a_sample_by_name():
    result = jr.optimal_partition(TABLE, base=2)
    assert re.fullmatch(r"Partition\(names=\['pond', 'lake'\], .*, unit='bits'\)", repr(result))
    assert result.blocks("lake").n_observations.sum() == 11
    ax = FUNCTIONS["bootstrap"](TABLE).plot(Figure().subplots(), sample="lake")
    assert ax.lines[0].get_xdata()[0] == pytest.approx(jr.relevance(TABLE)["lake"])
    with pytest.raises(ValueError, match="no sample is named 'sea'"):
        result.blocks("sea")


def test_populations_keep_their_names():
    named = jr.simulate({"coin": [0.5, 0.5], "sure": [1]}, 100, "n_states", 3).to_frame()
    assert named.to_dict("list") == {"coin": [2, 2, 2], "sure": [1, 1, 1]}


@pytest.mark.parametrize("labels", [list("aab"), [10, 10, 20]])
def test_a_frame_of_states_and_counts_is_not_many_samples(labels):
    for frame in pl.Series("state", labels).value_counts(), jr.count(labels).to_frame():
        with pytest.raises(ValueError, match="pass its column"):
            jr.resolution(frame)
