"""Options that several commands share.

A parameter has the name of the library's argument, and declares its flag if that differs. Errors then name the flag.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from jaxrel.records import types

written = partial(typer.Option, writable=True)
"""Declares a file that the command writes, and which therefore may be no other of its files."""

File = Annotated[Path, typer.Argument(help="A list, a table or a text.", metavar="FILE")]
Files = Annotated[
    list[Path], typer.Argument(help="A list, a table or a text. Several files are several samples.", metavar="FILE...")
]
CountTables = Annotated[
    list[Path], typer.Argument(help="A table of counts, or a file of counts for each sample.", metavar="FILE...")
]

Base = Annotated[types.Base, typer.Option(help="Of entropies: 2 for bits; 'sample' divides by log M. [default: nats]")]
Progress = Annotated[bool | None, typer.Option(help="Whether long work shows a bar. [default: in a terminal]")]
Seed = Annotated[int, typer.Option(help="Seed of the random draws.")]
Level = Annotated[float, typer.Option(help="How often an interval should hold the truth.")]
Prior = Annotated[float, typer.Option(help="The Dirichlet prior on the blocks' probabilities.")]
NStates = Annotated[int | None, typer.Option(help="The number of possible states, for dirichlet and nsb.")]

Rate = Annotated[float | None, typer.Option(help="For times in samples or bins: how many make a second.")]
Encoding = Annotated[str | None, typer.Option(help="The file's text encoding. [default: detect]")]
Format = Annotated[
    str | None, typer.Option(help="Of an alignment: fasta, a2m, a3m, stockholm, clustal or lines. [default: detect]")
]
Reference = Annotated[str | None, typer.Option(help="The sequence, by name or index from 0, that numbers the sites.")]
MaxGaps = Annotated[float | None, typer.Option(help="Drop the sites with a larger share of gaps.")]
MaxIdentity = Annotated[float | None, typer.Option(help="Drop a sequence that is more like an earlier one than this.")]

NEAR_DUPLICATE = 0.9
"""Sequences more alike than this are dropped before a selection, as they would raise the relevance by themselves."""


@dataclass(frozen=True)
class Replicates:
    """What every function of many replicates takes."""

    seed: Seed = 0
    progress: Progress = None
    checkpoint: Annotated[Path | None, written(help="Save finished work in this file, and resume from it.")] = None


@dataclass(frozen=True)
class Subsampling(Replicates):
    """What `rarefy` and `compare` both take."""

    coverage: Annotated[
        float | Literal["common"] | None, typer.Option(help="A common estimated coverage, in place of a size.")
    ] = None
    prior: Prior = 1.0
    n_states: NStates = None
