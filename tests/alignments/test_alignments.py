import gzip

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime.device import Accelerator, emulating

CLEAN = ["AC-DE", "ACWDE", "-CWD-"]
FILES = {
    "a.fasta": ">p/11-14 first\nAC-\nDE\n\n>q\nacwde\n>q\n.CWD-\n",
    "a.a2m": ">p/11-16 first\nACgg-.DE\n>q\nAC..WkDE\n>q\n-C..W.D-\n",
    "a.a3m": "#5\t1\n>ss_pred\nCCHHH\n>p/11-16 first\nACgg-DE\n>q\nACWkDE\n>q\n-CWD-\n",
    "marked.sto": "# STOCKHOLM 1.0\np/11-16 ACGG-\nq AC..W\nr .C..W\n#=GC RF xx..x\n\n"
    "p/11-16 DE\nq DE\nr D.\n#=GC RF xx\n//\n",
    "by_case.txt": "# STOCKHOLM 1.0\np/11-16 ACgg-DE\nq AC..WDE\nr -C..WD-\n//\n",
}


def text(alignment):
    return [row.tobytes().decode() for row in alignment.letters]


def saved(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return tmp_path / name


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_match_columns_also_gzipped_from_windows(tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(FILES[name].replace("\n", "\r\n").encode("utf-8-sig")))
    for path in saved(tmp_path, name, FILES[name]), tmp_path / f"{name}.gz":
        alignment = jr.read_alignment(path)
        assert text(alignment) == CLEAN
        assert alignment.names[1] == "q"
        assert alignment.positions.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", FILES)
def test_positions_count_the_reference_residues_with_its_insertions(tmp_path, name):
    alignment = jr.read_alignment(saved(tmp_path, name, FILES[name]), reference="p")
    assert alignment.positions.tolist() == ([11, 12, 13, 14] if name == "a.fasta" else [11, 12, 15, 16])
    assert text(alignment) == ["ACDE", "ACDE", "-CD-"]
    filtered = jr.filter_alignment(alignment, max_gaps=0.2)
    assert filtered.positions.tolist() == alignment.positions[1:3].tolist()
    assert filtered.residues.tolist() == ["C", "D"]


def test_a_range_that_does_not_fit_the_residues_is_not_trusted(tmp_path):
    assert jr.read_alignment(saved(tmp_path, "a.fa", ">p/10-50\nAC\n"), reference=0).positions.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (">a\nACD\n>b\nAC\n", {}, "'b' has length 2 and the first 3"),
        (">a\nACD\n>b\nAcD\n", {"format": "a3m"}, "'b' has length 2"),
        (">a\nAC\n>b\nA1\n", {}, "'b' has '1'"),
        (">a\nAC\n>b\nAé\n", {}, "a.fa"),
        ("a,b\n1,2\n", {}, "not FASTA"),
        (">a\n>b\nAC\n", {}, "'a' is empty"),
        ("", {}, "no sequences"),
        (FILES["a.fasta"], {"reference": "z"}, "no sequence is named 'z'"),
        (FILES["a.fasta"], {"reference": "q"}, "2 sequences fit"),
        (FILES["a.fasta"], {"max_gaps": 50}, "share from 0 to 1"),
        (2 * FILES["marked.sto"], {}, "several alignments"),
    ],
)
def test_bad_alignments_name_the_cause(tmp_path, content, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.read_alignment(saved(tmp_path, "a.fa", content), **options)


def family(n_columns=55):
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"-ACDEFGHIKLMNPQRSTVWY", np.uint8)
    rows = rng.choice(letters, (5, n_columns))[rng.integers(0, 5, 300)]
    rows = np.where(rng.random(rows.shape) < 0.3 * rng.random((300, 1)), rng.choice(letters, rows.shape), rows)
    rows[::7, :30] = ord("-")
    return jr.Alignment(np.arange(300).astype(str), rows, np.arange(1, n_columns + 1))


def test_weights_count_the_neighbours():
    alignment = family()
    matches = (alignment.letters[:, None] == alignment.letters).sum(axis=2)
    assert (matches == 44).any()
    np.testing.assert_array_equal(jr.sequence_weights(alignment), 1 / (matches >= 44).sum(axis=1))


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
    records = (f">{n}\n{'A' * n}{'C' * (100 - n)}\n" for n in range(100))
    alignment = jr.read_alignment(saved(tmp_path, "a.fa", "".join(records)))
    with emulating(accelerator):
        thinned = jr.filter_alignment(alignment, max_identity=0.985)
    assert thinned.names.astype(int).tolist() == list(range(0, 100, 2))


def test_thinning_keeps_the_reference(tmp_path):
    path = saved(tmp_path, "a.fa", ">a\nAAAAC\n>copy\nAAAAD\n>ref\nAAAAD\n>b\nWWWWW\n")
    assert jr.read_alignment(path, reference="ref", max_identity=0.5).names.tolist() == ["ref", "b"]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("PF00014_mgap6.fasta.gz", (13600, 53)),
        ("DHFR.a2m", (3629, 171)),
        ("hhblits_uniclust_2017_10_1a3a_1_A.a3m", (1303, 145)),
        ("fn3.sto", (98, 117)),
    ],
)
def test_real_alignments(data, name, shape):
    assert jr.read_alignment(data(f"proteins/{name}")).letters.shape == shape


def test_effective_size_of_a_real_family_is_that_of_plmc(data):
    weights = jr.sequence_weights(jr.read_alignment(data("proteins/PF00014_mgap6.fasta.gz")))
    assert weights.sum() == pytest.approx(4363.9, abs=0.05)
