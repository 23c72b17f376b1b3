"""Reading many rows at once gives what the csv module gives row by row."""

import csv

import numpy as np
import pytest

from jaxrel import io
from jaxrel.io.formats import delimited

USUAL = ["001", "1", "NA", "é", "1.50", "True", "#", "'", " 7", "7 ", "a b"]
ODD = ["", '"x"', '"x,y"', '""', '"a\nb"', '"a""b"', 'a"b', ' "x"', "\u3000"]


@pytest.fixture
def small_pieces(monkeypatch):
    for name, size in ("PIECE", 600), ("_PER_COLUMN", 1), ("HEAD_LINES", 20):
        monkeypatch.setattr(delimited, name, size)


@pytest.mark.parametrize("seed", range(4))
def test_cells_and_lines_are_the_same_across_pieces(tmp_path, small_pieces, seed):
    rng = np.random.default_rng(seed)
    written = [[x[rng.integers(len(x))] for x in [ODD if rng.random() < 0.004 else USUAL] * 2] for _ in range(3000)]
    (path := tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in written), "utf-8")
    with path.open(encoding="utf-8") as file:
        reader = csv.reader(file, skipinitialspace=True)
        rows = [(reader.line_num, [x.strip() for x in row]) for row in reader if "".join(row).strip()]
    frame = io.read_columns(path, header=True, separator=",")
    assert list(zip(frame.index, frame.to_numpy().tolist(), strict=True)) == rows[1:]


def test_a_mistake_is_named_by_its_line(tmp_path, small_pieces):
    lines = ["otu,a,b", *(f"o{i},{i},2" for i in range(200))]
    lines[150] = "x,1,-4"
    for message in "line 151, column 'b': the count '-4' is negative", "line 151: 2 fields":
        (path := tmp_path / "a.csv").write_text("\n".join(lines))
        with pytest.raises(ValueError, match=message):
            io.read_count_table(path)
        lines[150] = "x,1"


def test_one_very_long_row_is_refused_before_the_others_are_filled_up(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n" + "x,y\n" * 20_000 + "x," * 20_000 + "\n")
    with pytest.raises(ValueError, match="line 20002: 20,001 fields"):
        io.read_observations(path)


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


@pytest.mark.parametrize("shape", [(50, 600), (12, 1500), (4, 9000)])
def test_semicolons_are_found_however_long_the_lines(tmp_path, shape):
    values = np.random.default_rng(0).normal(size=shape).round(5)
    rows = [[f"s{i}" for i in range(shape[1])], *values.astype(str)]
    (path := tmp_path / "a.csv").write_text("\n".join(map(";".join, rows)).replace(".", ","))
    np.testing.assert_allclose(io.as_numbers(io.read_columns(path)), values, rtol=1e-15)


def test_numbers_with_apostrophes_are_split_at_spaces(tmp_path):
    (path := tmp_path / "a.txt").write_text("1'200 3'400\n2'100 5'000\n1'200 3'400\n")
    assert io.as_numbers(io.read_columns(path)).to_numpy().tolist() == [[1200, 3400], [2100, 5000], [1200, 3400]]
