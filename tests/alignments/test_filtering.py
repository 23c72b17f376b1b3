from functools import partial

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime.device import Accelerator, emulating


def saved(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return tmp_path / name


def family(n_columns=55):
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"-ACDEFGHIKLMNPQRSTVWY", np.uint8)
    rows = rng.choice(letters, (5, n_columns))[rng.integers(0, 5, 300)]
    rows = np.where(rng.random(rows.shape) < 0.3 * rng.random((300, 1)), rng.choice(letters, rows.shape), rows)
    rows[::7, :30] = ord("-")
    return jr.Alignment(np.arange(300).astype(str), rows, np.arange(1, n_columns + 1))


@pytest.mark.quick
def test_weights_count_the_neighbours():
    alignment = family()
    matches = (alignment.letters[:, None] == alignment.letters).sum(axis=2)
    assert (matches == 44).any()
    np.testing.assert_array_equal(jr.sequence_weights(alignment), 1 / (matches >= 44).sum(axis=1))


@pytest.mark.quick
@pytest.mark.parametrize("percent", [75, 90, 100])
def test_thinning_equals_a_plain_loop_in_which_shared_gaps_do_not_count(percent):
    alignment, kept = family(), []
    for index, row in enumerate(alignment.letters):
        others = alignment.letters[kept]
        filled = (others != ord("-")) | (row != ord("-"))
        same = ((others == row) & filled).sum(axis=1)
        if not np.any((100 * same > percent * filled.sum(axis=1)) | (same == filled.sum(axis=1))):
            kept.append(index)
    assert len(kept) < 300
    assert jr.filter_alignment(alignment, max_identity=percent / 100).names.astype(int).tolist() == kept


@pytest.mark.parametrize("accelerator", [None, Accelerator("gpu", 2**30)])
def test_a_sequence_that_is_dropped_removes_no_other(tmp_path, accelerator):
    """Each sequence is too like its two neighbours alone, so every second one stays."""
    records = (f">{n}\n{'A' * n}{'C' * (64 - n)}\n" for n in range(64))
    alignment = jr.read_alignment(saved(tmp_path, "a.fa", "".join(records)))
    with emulating(accelerator):
        thinned = jr.filter_alignment(alignment, max_identity=0.98)
    assert thinned.names.astype(int).tolist() == list(range(0, 64, 2))


def test_thinning_keeps_the_reference(tmp_path):
    rows = {"a": "AAAAC", "copy": "AAAAD", "ref": "AAAAD", "b": "WWWWW"}
    path = saved(tmp_path, "a.fa", "".join(f">{name}\n{11 * row}\n" for name, row in rows.items()))
    assert jr.read_alignment(path, reference="ref", max_identity=0.5).names.tolist() == ["ref", "b"]


@pytest.mark.parametrize("function", [jr.sequence_weights, partial(jr.filter_alignment, max_identity=0.9)])
def test_progress_counts_the_sequences(function, capsys, monkeypatch):
    monkeypatch.setattr("jaxrel.runtime.progress.DELAY_SECONDS", 0)
    function(family())
    assert not capsys.readouterr().err
    function(family(), progress=True)
    assert "/300" in capsys.readouterr().err


def test_effective_size_of_a_real_family_is_that_of_plmc(data):
    weights = jr.sequence_weights(jr.read_alignment(data("proteins/PF00014_mgap6.fasta.gz")))
    assert weights.sum() == pytest.approx(4363.9, abs=0.05)
