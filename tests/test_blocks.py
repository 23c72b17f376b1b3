"""Reading many rows at once gives what the csv module gives row by row."""

import csv

import numpy as np
import pytest

from jaxrel import io
from jaxrel.io import blocks, delimited, tables
from jaxrel.io.splitting import split_lines

USUAL = ["001", "1", "NA", "é", "abcdefgh", "abcdefghi", '"x"', '"x,y"', " 7", "7 ", "long " * 20]
ODD = ["", '""', '"a\nb"', '"a""b"', 'a"b', ' "x"', "\u3000"]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", 100)
    monkeypatch.setattr(delimited, "HEAD_LINES", 20)
    monkeypatch.setattr(tables, "HEAD_LINES", 20)


def test_split_lines_agrees_with_the_csv_module_or_declines():
    rng, n_split = np.random.default_rng(0), 0
    for _ in range(3000):
        line = "".join(rng.choice(list('aaé,,"" '), rng.integers(1, 9)))
        if block := split_lines(f"{line}\n{line}", 7, ",", True):
            (cells,) = csv.reader([line], skipinitialspace=True, strict=True)
            assert list(block.rows()) == [(7, cells), (8, cells)]
            assert "".join(cells).strip()
            n_split += 1
    assert n_split > 500
    assert split_lines("a\na\0\n", 1, ",", True) is None


@pytest.mark.parametrize("seed", range(4))
def test_cells_and_lines_are_the_same_across_pieces(tmp_path, small_pieces, seed):
    rng = np.random.default_rng(seed)
    written = [[x[rng.integers(len(x))] for x in [ODD if rng.random() < 0.05 else USUAL] * 2] for _ in range(300)]
    (path := tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in written), "utf-8")
    with path.open(encoding="utf-8") as file:
        reader = csv.reader(file, skipinitialspace=True)
        rows = [(reader.line_num, [x.strip() for x in row]) for row in reader if "".join(row).strip()]
    frame = io.read_columns(path, header=True, separator=",")
    assert list(zip(frame.index, frame.to_numpy().tolist(), strict=True)) == rows[1:]


def test_rows_with_the_same_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(blocks, "_GOLDEN", 0)
    rows = np.random.default_rng(0).integers(0, 3, (200, 2))
    codes, firsts = blocks.group_rows(rows)
    np.testing.assert_array_equal(rows[firsts][codes], rows)


def test_the_first_mistake_is_named_by_its_line(tmp_path, small_pieces):
    lines = ["otu,a,b", *(f"o{i},{i},2" for i in range(200))]
    lines[150], lines[152] = "x,1,-4", "y,1"
    for message in "line 151, column 'b': the count '-4' is negative", "line 153: 2 fields":
        (path := tmp_path / "a.csv").write_text("\n".join(lines))
        with pytest.raises(ValueError, match=message):
            io.read_count_table(path)
        lines[150] = "x,1,4"


def test_a_wide_table_keeps_its_counts_and_names(tmp_path):
    counts = np.random.default_rng(0).zipf(1.5, (30, 100))
    rows = [["sample", *(f"t{i}" for i in range(100))], *([f"{i:03}", *map(str, x)] for i, x in enumerate(counts))]
    (path := tmp_path / "a.csv").write_text("\n".join(map(", ".join, rows)))
    frame = io.read_count_table(path)
    assert (frame.index.tolist(), frame.to_numpy().tolist()) == ([row[0] for row in rows[1:]], counts.tolist())


def test_spike_times_are_read_to_the_last_bit(tmp_path, small_pieces):
    times = np.random.default_rng(0).lognormal(0, 5, 300)
    (path := tmp_path / "a.csv").write_text("unit,time\n" + "".join(f"{i % 3},{t}\n" for i, t in enumerate(times)))
    assert [x.tolist() for x in io.read_spikes(path).trains] == [sorted(times[i::3]) for i in range(3)]


@pytest.mark.parametrize("name", ["Trial No.", "sweep_index", "repeat #", "_trials"])
def test_spikes_and_spins_know_a_trial_column_by_the_same_names(tmp_path, name):
    (path := tmp_path / "a.csv").write_text(f"unit,time,{name}\n0,0,1\n0,1,2\n")
    assert io.read_spikes(path).trials[0].tolist() == [0, 1]
    assert len(io.read_spins(path).spins) == 2
