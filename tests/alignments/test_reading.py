import gzip

import pytest

import jaxrel as jr
from jaxrel.io.alignments import is_alignment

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


@pytest.mark.quick
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_match_columns_also_gzipped_from_windows(tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(FILES[name].replace("\n", "\r\n").encode("utf-8-sig")))
    for path in saved(tmp_path, name, FILES[name]), tmp_path / f"{name}.gz":
        alignment = jr.read_alignment(path)
        assert text(alignment) == CLEAN
        assert alignment.names[1] == "q"
        assert alignment.positions.tolist() == [1, 2, 3, 4, 5]
        assert alignment.numbering.startswith("the file's columns" if name == "a.fasta" else "the match columns")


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
        ("ACD\nACD\nAC\n", {}, "line 3 has length 2 and the first 3"),
        (" 2 3\na  ACD\nb  ACE\n", {}, "PHYLIP, which is not read"),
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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.aln", "AC-DE\nACWDE\n-CWD-\n"),
        ("a.txt", "\nAC-DE \nacwde\n\n.CWD-"),
        (
            "a.aln",
            "CLUSTAL O(1.2.4) multiple alignment\n\np  AC-\nq  ACW\nr  -CW\n    * \n\np  DE\nq  DE\nr  D-\n   * \n",
        ),
        ("a.a3m", "\0>p\nACgg-DE\n\0>q\nACWkDE\n>q\n-CWD-\n\0"),
    ],
)
def test_bare_sequences_clustal_and_the_nuls_of_a_database(tmp_path, name, content):
    assert text(jr.read_alignment(saved(tmp_path, name, content))) == CLEAN
    assert is_alignment(tmp_path / name, None)


@pytest.mark.parametrize("content", ["oak\nbirch\nelm\n", "x\n0\n1\n0\n", "ab\n10\n11\n", "a,b\nc,d\ne,f\n"])
def test_a_list_is_no_alignment(tmp_path, content):
    assert not is_alignment(saved(tmp_path, "a.txt", content), None)
