"""Options of the commands that read alignments."""

from typing import Annotated

import typer

Format = Annotated[
    str | None, typer.Option("--format", help="Of an alignment: fasta, a2m, a3m or stockholm. [default: detect]")
]
Reference = Annotated[str | None, typer.Option(help="The sequence, by name or index from 0, that numbers the sites.")]
MaxGaps = Annotated[float | None, typer.Option(help="Drop the sites with a larger share of gaps.")]
MaxIdentity = Annotated[float | None, typer.Option(help="Drop a sequence that is more like an earlier one than this.")]
