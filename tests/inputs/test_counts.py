import subprocess
import sys
from collections import Counter
from dataclasses import is_dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import entropy

import jaxrel as jr


@pytest.mark.quick
@pytest.mark.parametrize(
    "counts",
    [
        [3, 0, 1, 1],
        (3.0, 1.0, 1.0),
        np.array([3, 1, 1], np.uint8),
        np.array([3, 1, 1], np.float16),
        jnp.array([3, 1, 1]),
        Counter("aaabc"),
        pd.Series([3, 1, 1], dtype="Int64"),
        jr.count(list("aaabc")),
        jr.Spectrum([3, 9, 1, 0, 1], [1, 0, 1, 4, 1]),
    ],
)
def test_every_form_of_counts_gives_the_same(counts):
    assert jr.resolution(counts) == pytest.approx(entropy([3, 1, 1]), abs=1e-14)
    assert jr.relevance(counts) == pytest.approx(entropy([3, 2]), abs=1e-14)


def test_names_carry_through():
    table = pd.DataFrame([[50, 1], [0, 4]], index=["pond", "lake"], columns=["frog", "newt"])
    assert jr.resolution(table).to_dict() == pytest.approx({"pond": entropy([50, 1]), "lake": 0})
    frame = jr.optimal_partition(table).to_frame()
    assert frame[["sample", "state", "count"]].to_numpy().tolist()[2] == ["lake", "frog", 0]
    assert frame["block"].isna().tolist() == [False, False, True, False]
    assert jr.analyze(table, n_resamples=0).to_frame()["n_blocks"].to_dict() == {"pond": 2, "lake": 1}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ([3, -1], "position 1 is -1.*negative"),
        ([[3, 1], [2, 1.5]], r"position \(1, 1\) is 1.5.*whole"),
        ({"a": 1, "b": np.nan}, "state 'b'.* is nan.*use 0"),
        (np.ma.array([1, 2], mask=[0, 1]), "position 1 is nan"),
        ([1, np.inf], "position 1 is inf"),
        ([1, None], "position 1 is None"),
        ([0.25, 0.75], "probabilities"),
        ([0, 0], "all counts are zero"),
        ([[1, 0], [0, 0]], "zero in sample 1"),
        (pd.DataFrame([[1, 2], [0, 0]], index=["a", "b"]), "zero in sample 'b'"),
        ([], "empty"),
        ({"a": [1, 2], "b": 3}, "either one count for each state"),
        ({"a": [1, 2], "b": [3, -4]}, "sample 'b': the count at position 1 is -4"),
        (5, "must be an array"),
        (["a", "b"], "jaxrel.count"),
        ([[1, 2], 1], "nested unevenly"),
        ([1, 10**400], r"2\*\*53"),
        ([2**52] * 3, r"2\*\*53"),
        (np.array([1, 2**63], np.uint64), r"2\*\*53"),
        (jr.Spectrum([1, 2], [1]), "shape"),
        (jr.Spectrum([1, 2], [1, -1]), "multiplicity at position 1"),
    ],
)
def test_bad_counts_are_refused_with_their_cause(counts, cause):
    with pytest.raises(ValueError, match=cause):
        jr.resolution(counts)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.resolution([1], base=1), "base"),
        (lambda: jr.resolution([1], base="bits"), "base"),
        (lambda: jr.optimal_partition([1], prior=0), "prior"),
        (lambda: jr.optimal_partition([1], prior=np.nan), "prior"),
        (lambda: jr.optimal_partition([1], method="best"), "exact, greedy"),
        (lambda: jr.optimal_partition(np.arange(1, 2**17 + 2)), "GiB.*131,072"),
        (lambda: jr.bootstrap([1], "entropy!"), "unknown statistic.*resolution"),
        (lambda: jr.bootstrap([1], []), "no statistic"),
        (lambda: jr.bootstrap([1], "relevance", 0), "n_resamples"),
        (lambda: jr.bootstrap([1], "relevance", 10**12), "GiB"),
        (lambda: jr.bootstrap([1], "relevance", seed=1.5), "seed"),
        (lambda: jr.bootstrap(jr.Spectrum([1], [10**12]), "relevance"), "GiB"),
        (lambda: jr.bootstrap([1], lambda spectrum: spectrum.frequency), "one number"),
        (lambda: jr.bootstrap([1], [lambda _: 1, lambda _: 2]), "same name"),
        (lambda: jr.log_evidence([1, 2], [0]), "a block for each state"),
        (lambda: jr.log_evidence([1, 2], [0, None]), "position 1.*no label"),
    ],
)
def test_bad_options_are_refused_with_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_tracer_is_pointed_to_the_kernel():
    with pytest.raises(TypeError, match=r"jaxrel\.kernels\.relevance"):
        jax.jit(jr.relevance)(jnp.ones(3))


def test_results_are_float64_whatever_the_flags():
    counts, seen = [2**40 + 5, 2**39], []
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        jax.jit(lambda: seen.append(jr.resolution(counts)))()
    assert type(seen[0]) is np.float64
    assert seen[0] == pytest.approx(entropy(counts), abs=1e-15)


def test_importing_and_using_changes_no_setting_and_loads_nothing_heavy():
    script = """
import sys, jaxrel as jr
jr.Spectrum, jr.Tally
import jaxrel.cli
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
jr.bootstrap(jr.count([1, 1, 2]), "relevance", 5), jr.kernels
assert dict(jax.config.values) == before
assert not {"pandas", "matplotlib", "optax"} & set(sys.modules)
assert jr.resolution({"pond": [3, 3]}, base=2)["pond"] == 1  # which needs pandas, and imports it
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array"])
def test_sparse_rows_equal_dense_ones(kind):
    from scipy import sparse

    counts = np.array([[0, 5, 0, 1, 1], [2, 0, 0, 9, 0], [0, 5, 0, 1, 1]])
    given = getattr(sparse, kind)(counts.astype(float))
    np.testing.assert_array_equal(jr.resolution(given), jr.resolution(counts))
    np.testing.assert_array_equal(jr.optimal_partition(given).probabilities, jr.optimal_partition(counts).probabilities)
    assert sorted(jr.count(given).counts) == [1, 2]
    with pytest.raises(ValueError, match=r"row 0 at position 1 is 2\.5"):
        jr.relevance(given / 2)


def test_wide_sparse_rows_are_never_written_out():
    from scipy import sparse

    given = sparse.coo_array(([1, 1, 2, 4], ([0, 0, 0, 1], [5, 5, 10**10, 7])), (2, 10**11))
    assert jr.resolution(given, base=2).tolist() == [1, 0]
    with pytest.raises(ValueError, match="written out"):
        jr.optimal_partition(given)


def test_results_show_in_a_notebook_with_labels_as_text():
    page = jr.count(["<i>", "<i>", "b"])._repr_html_()
    assert "<td>2</td>" in page
    assert "&lt;i&gt;" in page
    assert "<i>" not in page
    records = [x for x in map(jr.__getattr__, jr.__all__) if is_dataclass(x) and hasattr(x, "to_frame")]
    assert len(records) > 25
    assert [x.__name__ for x in records if not hasattr(x, "_repr_html_")] == []


def test_a_column_of_counts_in_a_frame_is_not_many_samples():
    with pytest.raises(ValueError, match="pass its column"):
        jr.resolution(pd.Series(list("aab")).value_counts().to_frame())


def test_repeated_sparse_entries_do_not_wrap():
    from scipy import sparse

    given = sparse.coo_array((np.ones(299, np.uint8), np.zeros((2, 299), int)))
    assert jr.spectrum(given).frequency.tolist() == [[299]]


def test_what_is_too_large_for_a_result_per_state_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.engine.statistics._evaluate_program", None)
    for function in jr.optimal_partition, jr.analyze:
        with pytest.raises(ValueError, match="sparse matrix written out"):
            function(scipy.sparse.eye_array(100, 10**8, dtype=int))
    with pytest.raises(ValueError, match="the limit is 134,217,728 states"):
        jr.simulate(np.broadcast_to(-1.0, 2**28), 10, "relevance")
