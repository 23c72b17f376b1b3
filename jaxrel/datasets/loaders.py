"""The example files as arrays and tables."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxrel._optional import require
from jaxrel.datasets.files import fetch
from jaxrel.io.columns import read_columns, split_digits
from jaxrel.io.count_tables import read_count_table
from jaxrel.io.formats.arrays import read_arrays
from jaxrel.io.formats.sheets import read_workbook
from jaxrel.io.metadata import read_metadata
from jaxrel.io.spikes import read_spikes
from jaxrel.records.spikes import Spikes

if TYPE_CHECKING:
    import pandas as pd


class GridCells(NamedTuple):
    """65 cells of a rat's entorhinal cortex and parasubiculum, as it explores a box for 21 minutes."""

    spikes: Spikes
    cells: "pd.DataFrame"
    """Each unit's brain `area`, and the `module` of 25 grid cells; 0 for the others."""
    position: "pd.DataFrame"
    """`x` and `y` in cm at each `time`, with some NaN."""


class Stocks(NamedTuple):
    """452 stocks of the S&P 500 on 1,258 days from 2003 to 2008."""

    closes: "pd.DataFrame"
    """A column per ticker, not adjusted for splits."""
    sectors: "pd.Series"


class Microbiome(NamedTuple):
    """Counts of 16S sequence variants. The tables were denoised, and have no count of 1."""

    counts: "pd.DataFrame"
    """A row for each sample."""
    samples: "pd.DataFrame"
    """What is known of each, in the same order."""


def _microbiome(name: str, labels: list[str], numbers: list[str]) -> Microbiome:
    counts = read_count_table(fetch(f"microbiome/{name}.qza"))
    return Microbiome(counts, read_metadata(fetch(f"microbiome/{name}_metadata.tsv"), counts.index, labels, numbers))


def ecam() -> Microbiome:
    """875 samples of the gut of 43 children (`studyid`) in their first two years (Bokulich et al. 2016)."""
    return _microbiome("ecam", ["studyid", "sex", "delivery", "diet", "antiexposedall"], ["day_of_life", "month"])


def moving_pictures() -> Microbiome:
    """34 samples of the gut, tongue and palms of two people, on five days (Caporaso et al. 2011)."""
    labels = ["Subject", "BodySite", "ReportedAntibioticUsage"]
    return _microbiome("moving_pictures", labels, ["DaysSinceExperimentStart"])


def darwin() -> str:
    """The text of On the Origin of Species (Darwin 1859), without Project Gutenberg's header and licence."""
    text = fetch("text/darwin_1228.txt").read_text("utf-8")
    return text.partition("*** START OF")[2].partition("\n")[2].partition("*** END OF")[0]


def grid_cells() -> GridCells:
    """A recording by Stensola et al. 2012, as published by Cubero, Marsili & Roudi 2020."""
    import pandas as pd

    written, (n_above, _) = read_workbook(fetch("gridcells/original/BEN.xlsx"), None)
    sheet = pd.DataFrame(written[3 - n_above : 68 - n_above]).replace("", None)
    names = [f"T{int(tetrode):02}C{cell}" for tetrode, cell in zip(sheet[0].ffill(), sheet[2], strict=True)]
    cells = pd.DataFrame({"area": sheet[1].ffill(), "module": pd.to_numeric(sheet[16]).fillna(0).astype(int)})
    spikes = read_spikes([fetch(f"gridcells/original/BEN_{name}.mat") for name in names])
    track = read_arrays(fetch("gridcells/original/BEN_pos.mat"))
    position = pd.DataFrame({name: track[f"pos{name[0]}"].ravel() for name in ("time", "x", "y")})
    return GridCells(replace(spikes, units=np.array(names, object)), cells.set_axis(names), position)


def sp500() -> Stocks:
    """Closing prices from Yahoo Finance, as published in the R package huge (Zhao, Liu et al.)."""
    import pandas as pd

    rdata = require("rdata", "notebooks")
    stocks = rdata.read_rda(fetch("stocks/stockdata.rda"), default_encoding="ascii")["stockdata"]
    tickers, sectors, _ = np.reshape(stocks["info"], (3, -1)).tolist()
    return Stocks(pd.DataFrame(np.asarray(stocks["data"]), columns=tickers), pd.Series(sectors, tickers, name="sector"))


def retina() -> np.ndarray:
    """Whether each of 160 salamander ganglion cells fired, as `(297 repeats of a film, 953 bins of 20 ms, cells)`.

    Marre et al. 2017; Tkacik et al. 2014.
    """
    return read_arrays(fetch("retina/bint_fishmovie32_100.mat"))["bint"].transpose(0, 2, 1) > 0


def _answers(name: str, columns: list[str]) -> "pd.DataFrame":
    return split_digits(read_columns(fetch(f"surveys/{name}"), header=False)).set_axis(columns, axis=1)


def supreme_court() -> "pd.DataFrame":
    """The votes, as 0 or 1, of nine justices in 895 cases (Spaeth et al.; Lee, Broedersz & Bialek 2015)."""
    return _answers("US_SupremeCourt_n9_N895.dat", [f"justice {number}" for number in range(1, 10)])


def big_five() -> "pd.DataFrame":
    """50,000 people's answers, as 0 or 1, to ten questions on each of five traits (Open Psychometrics; de Mulatier)."""
    questions = [f"{trait}{number}" for trait in ("EXT", "EST", "AGR", "CSN", "OPN") for number in range(1, 11)]
    return _answers("Big5-IPC1_VS3_N5e4.dat", questions)
