"""No container is silently misread."""

import multiprocessing

import numpy as np
import polars as pl
import pytest

import jaxrel as jr

TABLE = np.random.default_rng(0).integers(0, 3, (40, 4))
LARGE = [2**53, 2**53 + 1]


def masked(values):
    """`values` with the first entry hidden."""
    values = np.asarray(values)
    return np.ma.array(values, mask=np.arange(values.size).reshape(values.shape) == 0)


REFUSED = {
    "rows of counts": lambda: jr.resolution(list(masked(TABLE + 1))),
    "rows of a table": lambda: jr.score_subsets(list(masked(TABLE)), [True] * 4),
    "rows of spins": lambda: jr.fit_ising(list(masked(TABLE > 0))),
    "rows of labels": lambda: jr.log_evidence(TABLE + 1, list(masked(TABLE))),
    "subsets": lambda: jr.score_subsets(TABLE, masked([True] * 4)),
    "groups": lambda: jr.compare(TABLE + 1, masked([0, 1] * 20), "resolution"),
    "spike times": lambda: jr.bin_spikes([masked([0.1, 0.2, 0.7])], 0.1),
    "one train": lambda: jr.multiscale_relevance(masked([0.1, 0.2, 0.7])),
    "binned spikes": lambda: jr.spike_words(masked(TABLE)),
    "correlations": lambda: jr.cluster_correlations(masked(np.eye(3))),
    "labelings": lambda: jr.relevance_curve(masked(TABLE.T)),
    "population": lambda: jr.simulate(masked([0.5, 0.5]), 10, "relevance"),
    "alignment": lambda: jr.sequence_weights(masked([["A", "C"], ["A", "D"]])),
    "weights": lambda: jr.adjusted_rand_index([0, 0, 1], [0, 1, 1], masked([1, 2, 3])),
    "mu": lambda: jr.frontier(10, masked([0.0, 1.0])),
}


@pytest.mark.parametrize("call", REFUSED.values(), ids=REFUSED)
def test_a_masked_value_is_never_used(call):
    with pytest.raises(ValueError, match=r"masked values|missing value|is nan|no group|no label"):
        call()


def test_masked_rows_in_a_list_can_be_dropped():
    found = jr.score_subsets(list(masked(TABLE)), [True] * 4, missing="drop")
    assert found.resolution == pytest.approx(jr.resolution(jr.count(TABLE[1:])))


def test_polars_columns_keep_their_types_and_names():
    frame = pl.DataFrame({"id": LARGE, "dose": [0.5, 0.5]})
    assert jr.count(frame).to_dict() == {(LARGE[0], 0.5): 1, (LARGE[1], 0.5): 1}
    assert jr.count(pl.Series([*LARGE, None]), missing="drop").to_dict() == dict.fromkeys(LARGE, 1)
    scores = jr.score_subsets(frame, [True, True])
    assert (scores.names.tolist(), scores.resolution) == (["id", "dose"], pytest.approx(np.log(2)))


def test_spike_words_are_counted_as_their_rows():
    words = jr.spike_words(TABLE, 2)
    assert jr.count(words).to_dict() == jr.count(words.words).to_dict()


def test_a_matrix_of_booleans_is_no_batch_of_counts():
    with pytest.raises(ValueError, match=r"jaxrel\.count"):
        jr.relevance(TABLE >= 0)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_call_after_a_fork_names_spawn():
    jr.resolution([3, 1])
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(RuntimeError, match="spawn"):
        pool.apply_async(jr.resolution, ([3, 1],)).get(60)
