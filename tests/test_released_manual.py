"""The commands of the released manual still run. Its Python examples are the doctests in `reference/manual_0.1`."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr

COMMANDS = (Path(__file__).parent / "reference/manual_0.1/commands.txt").read_text("utf-8").splitlines()
OUTPUTS = "--report", "--output", "--plot", "--states"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small file for each name that the manual uses."""
    folder = tmp_path_factory.mktemp("manual")
    rng = np.random.default_rng(0)
    words = [f"w{chr(97 + i % 26)}{chr(97 + i // 26 % 26)}" for i in rng.zipf(1.5, 400)]
    (folder / "book.txt").write_text(" ".join(words))
    pd.Series(words, name="species").value_counts().to_excel(folder / "species.xlsx")

    names = pd.Index([f"s{i}" for i in range(6)], name="sample")
    counts = pd.DataFrame(rng.multinomial(6000, jr.populations.zipf(2, 200), 6), names).add_prefix("otu")
    counts.T.rename_axis("#OTU ID").to_csv(folder / "otu_table.tsv", sep="\t")
    pd.DataFrame({"treatment": list("aaabbb")}, names).to_csv(folder / "mapping.tsv", sep="\t")
    counts.assign(habitat=list("aaabbb")).to_csv(folder / "sites.csv")

    sequences = ["".join(row) for row in rng.choice(list("ACDE"), (60, 21))]
    family = dict(zip(["P00974", "DYR_ECOLI", *(f"seq{i}" for i in range(58))], sequences, strict=True))
    for name in "family.fasta", "family.a2m":
        (folder / name).write_text("".join(f">{name}\n{letters}\n" for name, letters in family.items()))
    rows = "".join(f"{name} {letters}\n" for name, letters in family.items())
    (folder / "family.sto").write_text(f"# STOCKHOLM 1.0\n{rows}//\n")

    prices = 100 * np.exp(rng.normal(0, 0.01, (200, 6)).cumsum(axis=0))
    pd.DataFrame(prices, columns=list("ABCDEF")).to_csv(folder / "closes.csv", index=False)
    pd.DataFrame(rng.integers(0, 2, (300, 3)), columns=list("abc")).to_csv(folder / "spins.csv", index=False)
    trains = {unit: np.sort(rng.uniform(0, 3, 150)) for unit in "abc"}
    np.savez(folder / "spikes.npz", **trains)
    pd.DataFrame(trains).melt(var_name="unit", value_name="time").to_csv(folder / "spikes.csv", index=False)
    return folder


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_runs_and_writes_what_it_names(line, folder, run, tmp_path, monkeypatch):
    arguments = shlex.split(line)[1:]
    written = [tmp_path / arguments[i + 1] for i, word in enumerate(arguments) if word in OUTPUTS]
    monkeypatch.chdir(tmp_path)
    for file in folder.iterdir():
        if tmp_path / file.name not in written:
            (tmp_path / file.name).write_bytes(file.read_bytes())
    status, out, errors = run(*arguments)
    assert (status, bool(out)) == (0, True), errors
    assert all(file.stat().st_size for file in written)


def test_the_example_of_the_data_sets(data):
    data("proteins/DHFR.a2m")
    assert jr.io.count_words(jr.datasets.darwin()).to_dict()["species"] > 1000
    assert jr.read_alignment(jr.datasets.fetch("proteins/DHFR.a2m")).letters.shape[0] > 1000
