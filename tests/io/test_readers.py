import gzip
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from jaxrel import io

pytestmark = pytest.mark.quick

TABLE = "site,species\npond,frog\npond,frog\nlake,frog\nlake,newt\n"
ROWS = {("pond", "frog"): 2, ("lake", "frog"): 1, ("lake", "newt"): 1}


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("\n", "\n\n"),
        TABLE.replace("lake,newt", '"lake","newt"'),
        TABLE.replace("site,species", "Site, SPECIES "),
        TABLE.replace("\n", "\n  \n"),
        "# exported in May, lab B\n" + TABLE,
        TABLE.rstrip(),
        TABLE + ",\n,\n",
        "\ufeff" + TABLE,
        "Survey of 2026\n\n" + TABLE,
        "Survey of 2026,\n,\n" + TABLE,
        ",site,species\n0,pond,frog\n1,pond,frog\n2,lake,frog\n3,lake,newt\n",
        "site\tspecies\n1\tpond\tfrog\n2\tpond\tfrog\n3\tlake\tfrog\n4\tlake\tnewt\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(file, content):
    assert io.read_observations(file(content)).to_dict() == ROWS
    assert io.read_observations(file(content), "species").to_dict() == {"frog": 3, "newt": 1}


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("NA\n001\n01\n1\n", "list.txt", {"NA": 1, "001": 1, "01": 1, "1": 1}),
        ('"\nSmith, J\nx\n"\n', "list.txt", {'"': 2, "Smith, J": 1, "x": 1}),
        ("frog\nfrog\nnewt\n", "list.csv", {"frog": 2, "newt": 1}),
        ("species\nfrog\nnewt\n", "list.csv", {"frog": 1, "newt": 1}),
        ("cluster\n3\n3\n", "list.txt", {"3": 2}),
        ("0,1\n1,1\n", "spins.csv", {("0", "1"): 1, ("1", "1"): 1}),
        ("0,1,2\n0,1,1\n0,1,1\n", "spins.csv", {("0", "1", "1"): 2}),
        ("caf\u00e9\ncafe\u0301\n", "list.txt", {"caf\u00e9": 2}),
        ("# by hand\n# n1 n2\n 0  1\n0 1\n-1  1\n", "spins.txt", {("0", "1"): 2, ("-1", "1"): 1}),
        ("# spins\n0,1\n0,1\n", "spins.csv", {("0", "1"): 2}),
        (",0,1\n0,5,6\n1,5,6\n", "frame.csv", {("5", "6"): 2}),
        ("kind;mass, g\noak;1,5\noak;1,5\n", "list.csv", {("oak", "1,5"): 2}),
        ("kind\tmass\noak\t1,5\noak\t1,5\n", "list.tsv", {("oak", "1,5"): 2}),
        ("X\n" + "1\n" * 30 + "X\n", "list.txt", {"X": 2, "1": 30}),
        ("newt\n", "list.txt", {"newt": 1}),
    ],
)
def test_the_first_row_is_a_header_only_when_it_is_one(file, content, name, expected):
    assert io.read_observations(file(content, name)).to_dict() == expected


def test_options_settle_what_a_file_leaves_open(file):
    path = file("a  b\né c\n".encode("cp1252"), "data.txt")
    assert io.read_observations(path, [1], header=True, separator="space", encoding="cp1252").to_dict() == {"é": 1}
    assert len(io.read_observations(file(TABLE), header=False)) == 4


def test_an_empty_cell_needs_a_decision(file):
    path = file(TABLE + "lake,\n")
    with pytest.raises(ValueError, match=r"line 6: column species is empty.*missing='drop'"):
        io.read_observations(path)
    assert io.read_observations(path, missing="drop").to_dict() == ROWS
    assert io.read_observations(path, missing="state").to_dict() == ROWS | {("lake", ""): 1}
    assert io.read_observations(path, "site").to_dict() == {"pond": 2, "lake": 3}


def test_blank_rows_are_skipped_with_a_note_unless_missing_is_a_state(file, caplog):
    path = file("species\n\noak\n\noak\nash\n\n")
    with caplog.at_level("INFO"):
        assert io.read_observations(path).to_dict() == {"oak": 2, "ash": 1}
    assert "skipped 1 blank row" in caplog.text
    assert io.read_observations(path, missing="state").to_dict() == {"oak": 2, "ash": 1, "": 1}


def test_rows_that_share_a_name_lose_no_count(file):
    assert io.read_counts(file("s,n\noak,5\nash,3\noak,1\n")).to_dict() == {"oak": 6, "ash": 3}


def test_rows_past_the_head_are_read_and_checked(file):
    assert io.read_observations(file(TABLE + "sea,cod\n" * 5000)).to_dict() == ROWS | {("sea", "cod"): 5000}
    with pytest.raises(ValueError, match="line 5006: 3 fields"):
        io.read_observations(file(TABLE + "sea,cod\n" * 5000 + "sea,cod,1\n"))


@pytest.mark.parametrize(
    "content",
    [
        "1200\n3\n0\n",
        "count\n1200.0\n3.0\n0.0\n",
        "1.200000e+03\n3.000000e+00\n0.000000e+00\n",
        "1200.000\n3.000\n0.000\n",
        'species,n\nfrog,"1,200"\nnewt,3\ntoad,0\n',
        "species;n\nfrog;1 200\nnewt;3,0\ntoad;0\n",
        ",2019\nfrog,1200\nnewt,3\ntoad,0\n",
        '"a;b",1200\n"a;c",3\n"d;e",0\n',
        "frog,1200\nnewt,3\ntoad,0\n",
        "# counts\n# of pond life\n1200\n3\n0\n",
        ",n\nfrog,1200\nnewt,3\ntoad,0\nTotal,1203\n",
    ],
)
def test_counts_as_people_save_them(file, content):
    assert io.read_counts(file(content)).counts.tolist() == [1200, 3, 0]


def test_counts_take_their_names_from_the_table(file):
    assert io.read_counts(file("id,name,a,b\n7,frog,1,5000000000\n8,NA,2,1\n"), "B").to_dict() == {
        "frog": 5 * 10**9,
        "NA": 1,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("3\n-1\n", "line 2.*'-1' is negative"),
        ("3\n1.5\n", "line 2.*not a whole number"),
        ("0.25\n0.75\n", "line 1.*probability"),
        ("3\n1.200\n", "fraction or thousands"),
        ("nan\n3\n", "line 1.*missing"),
        ("3\n1e400000\n", r"2\*\*53"),
        ("s,n\na,3\nb,\nc,1\n", "line 3.*missing"),
        ("s,a,b\nx,1,2\n", r"column= \(a, b\)"),
        ("", "empty"),
        ("otu,reads\n101,40\n102,NA\n103,NA\n", "line 3: the count 'NA' is missing"),
        ("species,2019\noak,5\nash,3\n", "header or data"),
        (",50\nx,2\ny,3\n", "header or data"),
        ("inf\n5\n3\n", "line 1"),
        ("survey,2026 total\ntree,n\na,3\nb,4\n", "line 2 .* a second header"),
        ('s,n\n"a,3\nb,4\n', "quotation marks"),
        (b"n\n\x81\n", "encoding='cp1252'"),
    ],
)
def test_bad_counts_name_their_line_and_cause(file, content, cause):
    with pytest.raises(ValueError, match=cause):
        io.read_counts(file(content))


def test_csv_output_keeps_text_as_text(tmp_path):
    io.write_csv(pd.DataFrame({"state": ["=1+1", "-5", "@x", ("-a", "b")], "n": [-1, 2, 3, 4]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "state,n\n'=1+1,-1\n-5,2\n'@x,3\n'-a | b,4\n"


def test_a_failed_write_leaves_the_old_file(file):
    path = file("old")

    def fail():
        with io.write.whole_file(path) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail()
    assert Counter(other.read_text() for other in path.parent.iterdir()) == {"old": 1}


SPECIES = "oak,40\nash,12\nelm,5\n"


@pytest.mark.parametrize(
    "content",
    [
        f"species,n\n{SPECIES}Total individuals,57\n",
        f"species,n\n{SPECIES}Total,57\nMean,19\n",
        f"species,n\nTOTAL,57\n{SPECIES}",
        "species,n\noak,40\nash,12\nSubtotal,52\nelm,5\nSubtotal,5\nTotal,57\n",
        f"Observer:,Jo\n\nspecies,n\n{SPECIES}",
        f"Survey,2024\nspecies,n\n{SPECIES}",
        "family,species,n\nFagaceae,oak,40\n,ash,12\n,elm,5\n",
    ],
)
def test_totals_preambles_and_families_are_no_states(file, content):
    assert io.read_counts(file(content), "n").to_dict() == {"oak": 40, "ash": 12, "elm": 5}


def test_a_word_named_total_stays_and_a_stale_total_is_refused(file):
    assert len(io.read_counts(file(f"word,n\n{SPECIES}total,3\n"))) == 4
    assert len(io.read_counts(file(f"word,n\nfir,5\ntotal,5\n{SPECIES}"))) == 5
    assert len(io.read_columns(file("case,damage\na,none\nb,none\nc,total loss\n"))) == 3
    with pytest.raises(ValueError, match="'Total' is not the sum"):
        io.read_counts(file(f"species,n\n{SPECIES}Total,56\n"))


def test_a_title_above_one_column(file):
    assert io.read_observations(file("Survey 2024\n\nspecies\noak\noak\n")).to_dict() == {"oak": 2}
    assert io.read_observations(file("Survey\n\nspecies\noak\noak\n"), "species").to_dict() == {"oak": 2}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Survey\n\nspecies\noak\noak\n", "line 1 or line 3 could be the header"),
        ("2019,2020\n5,0\n9,4\n", "header or data"),
        ("7203,6758\n" + "0.01,-0.02\n" * 9, "header or data"),
        ("site,species\na,oak\nb,oak\nTotal,2\n", "line 4 is a total"),
        ('species,remark\nash,"\noak,ok\nelm,"\nelm,ok\n', "line 2: a lone"),
    ],
)
def test_what_would_change_the_count_unnoticed_is_refused(file, content, cause):
    with pytest.raises(ValueError, match=cause):
        io.read_observations(file(content), separator=",")


def test_a_written_table_keeps_the_samples_names(tmp_path):
    io.write_csv(pd.DataFrame({"=a": [1], "b": [0.5]}, pd.Index(["=x"], name="sample")), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "sample,'=a,b\n'=x,1,0.5\n"


def test_plain_arrays_have_no_header(tmp_path):
    np.save(tmp_path / "rows.npy", np.array([[0, 1], [0, 1], [1.0, 1]]))
    assert io.read_observations(tmp_path / "rows.npy").to_dict() == {("0", "1"): 2, ("1", "1"): 1}
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(ValueError, match="plain arrays"):
        io.read_observations(tmp_path / "objects.npy")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "café crème brûlée".encode() + b" caf\xe9", "encoding="),
        ("a.txt", b"\x89PNG\0\0\0\1\2\3", "a picture"),
        ("a.csv.gz", gzip.compress(b"a\nb\n" * 99, mtime=0)[:-9], "cut short"),
        ("a.xlsx", b"a,b\n1,2\n", "not a spreadsheet"),
        ("a.parquet", b"a,b\n1,2\n", "not a Parquet"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        io.read_observations(tmp_path / name)


def test_an_accent_far_down_a_plain_file_is_utf_8(tmp_path):
    (tmp_path / "a.txt").write_text("oak " * 2**21 + "café", "utf-8")
    assert io.read_words(tmp_path / "a.txt").to_dict() == {"oak": 2**21, "café": 1}


def test_memory_does_not_grow_with_a_text_on_one_line(tmp_path):
    peaks = []
    for size in 1, 3:
        (tmp_path / "a.txt").write_text(f"{'a' * 99} {'é' * 99} " * 25_000 * size, "utf-8")
        tracemalloc.start()
        assert io.read_words(tmp_path / "a.txt").counts.tolist() == [25_000 * size] * 2
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_every_reader_finds_a_column_by_one_rule(file):
    path = file("Cell  Name,2,when\n0,1,1\n1,0,1\n1,0,1\n")
    assert io.read_observations(path, " cell name", header=True).to_dict() == {"0": 1, "1": 2}
    assert io.read_spins(path, [" cell name"], header=True).spins[0].columns.tolist() == ["Cell  Name"]
    assert io.read_spikes(path, unit=" cell name", time="3", header=True).units.tolist() == ["0", "1"]
    with pytest.raises(ValueError, match="no column '3'"):  # a unit's number is its name, never its position
        io.read_spins(path, ["3"], header=True)


def test_every_reader_takes_a_minus_sign_and_decimal_commas(file):
    path = file("a;b\n\u22121;1,0\n1;\u22121,0\n")
    assert io.as_numbers(io.read_columns(path, header=True)).to_numpy().tolist() == [[-1, 1], [1, -1]]
    assert io.read_spins(path, header=True).spins[0].to_numpy().tolist() == [[-1, 1], [1, -1]]
