import logging

import pytest

from jaxrel import io
from jaxrel.io import counts

pytestmark = pytest.mark.quick

EXPECTED = {"a": [5, 0, 12], "b": [1, 3000000000, 0]}


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "table").write_text(content)
        return tmp_path / "table"

    return write


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("# biom\n#OTU ID\ta\tb\ttaxonomy\n71\t5.0\t1.0\tk__A; p__B\n9\t0.0\t3e9\tk__A; p__C\n8\t12.0\t0.0\t\n", {}),
        ("taxonomy,a,b,#OTU ID\nk__A,5,1,71\nk__B,0,3000000000,9\nk__C,12,0,8\n", {}),
        ("Species,a,b,Total\nx,5,1,6\ny,0,3000000000,3000000000\nz,12,0,12\nTotal,17,3000000001,3000000018\n", {}),
        ('sample_id;x;y;z;soil\na;5;0;12;wet\nb; 1 ;"3 000 000 000";0;dry\n', {}),
        ("Site,Year,x,y,z,Total count\na,2020,5,0,12,17\nb,2021,1,3000000000,0,3000000001\n", {}),
        ("No.,Species,a,b\n1,x,5,1\n2,y,0,3000000000\n3,z,12,0\n", {}),
        (",x,y,z\na,5,0,12\nb,1,3000000000,0\n", {"samples": "rows"}),
        ("a,b\n5,1\n0,3000000000\n12,0\n", {"samples": "columns"}),
        ("site,pH,x,y,z\na,6.5,5,0,12\nb,7,1,3000000000,0\n", {"ignore": "pH"}),
        ("taxon,a,c,b\nx,5,1,1\ny,0,1,3000000000\nz,12,1,0\n", {"columns": ["a", "b"]}),
    ],
)
def test_every_layout_gives_a_row_per_sample(file, content, options):
    assert io.read_count_table(file(content), **options).T.to_dict("list") == EXPECTED


def test_numbered_samples_and_states_are_names(file):
    table = io.read_count_table(file("#OTU ID\t101\t007\n4479944\t5\t1\n12\t0\t2\n"))
    assert table.to_dict() == {"4479944": {"101": 5, "007": 1}, "12": {"101": 0, "007": 2}}


def test_a_column_without_counts_is_named(file, caplog):
    with caplog.at_level(logging.INFO, "jaxrel.io"):
        io.read_count_table(file("species,a,blank,c\nx,3,,1\ny,4,,2\n"))
    assert "left out the column 'blank'" in caplog.text


def test_empty_samples_are_kept_and_named(file, caplog):
    with caplog.at_level(logging.INFO, "jaxrel.io"):
        assert len(io.read_count_table(file("otu,a,blank\nx,5,0\ny,1,0\n"))) == 2
    assert "empty: 'blank'" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (",x,y\na,5,0\nb,1,3\n", "samples='rows' or samples='columns'"),
        ("otu,a,b\nx,5,1\ny,0.5,2\n", "line 3, column 'a': the count '0.5' looks like a probability"),
        ("otu,a,b\nx,5,1\ny,,2\n", "line 3, column 'a': the count '' is missing"),
        ("otu,a,b\nx,5,1\ny,2,-2\n", "negative"),
        ("otu,a,b\nx,5,1\ny,2,99999999999999999999999\n", "2\\*\\*53"),
        ("site,x,y\na,1,2\na,3,4\n", "several rows named 'a'"),
        ("otu,a,a\nx,5,1\ny,1,2\n", "several columns named 'a'"),
        ("bug,101,107\nx,5,1\ny,1,2\n", "header=True or header=False"),
        ("otu,a,b\nx,0,0\ny,0,0\n", "all counts"),
    ],
)
def test_bad_tables_name_their_fault(file, content, cause):
    with pytest.raises(ValueError, match=cause):
        io.read_count_table(file(content))


def test_a_table_past_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr(counts, "MAX_CELLS", 4)
    with pytest.raises(ValueError, match="limit"):
        io.read_count_table(file("otu,a,b\nx,5,1\ny,1,2\nz,1,1\n"))
