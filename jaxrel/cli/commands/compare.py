"""`jaxrel compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.cli.subjects import repeats, subject_columns
from jaxrel.report.page import Page, printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DesignOptions:
    """The columns, of the metadata or else of the table itself, that say how the study was laid out."""

    group: Annotated[
        str | None, typer.Option("--group", "-g", help="The column of groups, in --metadata or else in FILE.")
    ] = None
    numeric: Annotated[bool, typer.Option("--numeric", help="Take --group as a number, and test its slope.")] = False
    subjects: Annotated[
        str | None, typer.Option(help="The column that says whom each sample is from, for paired or repeated measures.")
    ] = None
    independent: Annotated[
        bool,
        typer.Option("--independent", help="Take the samples as independent, though subjects repeat."),
    ] = False
    covariates: Annotated[
        list[str] | None, typer.Option("--covariate", help="A column to adjust for; may be repeated.")
    ] = None

    def __post_init__(self) -> None:
        if self.subjects and self.independent:
            raise ValueError("give --subjects or --independent, not both")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("--group, --subjects and each --covariate must name different columns")

    @property
    def columns(self) -> list[str]:
        """All that are named."""
        return [name for name in (self.group, self.subjects, *(self.covariates or ())) if name]


def compare(
    files: options.CountTables,
    how: reading.CountOptions,
    source: reading.MetadataOptions,
    design: DesignOptions,
    subsampling: options.Subsampling,
    out: outputs.Outputs,
    statistic: Annotated[
        str, typer.Option("--statistic", "-s", help="Such as hill_0, hill_1, hill_2, relevance or composition.")
    ] = "resolution",
    size: Annotated[
        float | None,
        typer.Option(help="The common size; smaller samples are left out. [default: the smallest usable sample's]"),
    ] = None,
    n_resamples: Annotated[
        int | None, typer.Option("--resamples", help="Subsamples of each sample. [default: as many as are needed]")
    ] = None,
    n_permutations: Annotated[int, typer.Option("--permutations", help="Random arrangements of the samples.")] = 9999,
    level: options.Level = 0.95,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write each sample's group and value as CSV.")] = None,
) -> None:
    """Test whether a statistic, or the whole composition, differs between groups of samples of unequal depth.

    \b
    Examples:
      jaxrel compare otu_table.tsv --metadata mapping.tsv --group treatment -s hill_1
      jaxrel compare sites.csv --group habitat --size 500 --plot groups.png
      jaxrel compare table.qza --metadata mapping.tsv -g diet --subjects child --covariate age -s composition
    """
    from jaxrel.analysis.inputs.options import whole_number
    from jaxrel.report.groups import show_comparison, unit_of

    if design.group is None and source.metadata is None:
        raise ValueError("name the column of groups with --group, or a table of them with --metadata")
    table, group, described = _read(files, how, source, design)
    result = jr.compare(
        table,
        described[group],
        statistic,
        subjects=described[design.subjects] if design.subjects else None,
        covariates=described[design.covariates or []],
        numeric=design.numeric,
        size=None if size is None else whole_number("size", size, 1),
        level=level,
        n_resamples=n_resamples,
        n_permutations=n_permutations,
        missing="drop",
        base=base,
        **vars(subsampling),
    )
    page = Page(f"Groups compared: {reading.title(files)}", base)
    show_comparison(page, result)
    if output:
        outputs.write_entropies(result.to_frame(), output, result.base)
    out.deliver(page, result.to_dict() | {"seed": subsampling.seed, "unit": unit_of(result)})


def _read(
    files: list[Path], how: reading.CountOptions, source: reading.MetadataOptions, design: DesignOptions
) -> tuple["pd.DataFrame", str, "pd.DataFrame"]:
    """The counts, the name of the tested column, and the design's columns. It stops if subjects may be overlooked."""
    table, metadata = reading.table_and_metadata(files, how, source, design.columns)
    group = design.group or metadata.only_group()
    covariates = design.covariates or []
    suspects = [] if design.subjects or design.independent else subject_columns(metadata.cells)
    suspects = [name for name in suspects if name not in (group, *covariates)]
    labels = [*suspects, *([design.subjects] if design.subjects else []), *([] if design.numeric else [group])]
    described = metadata.describe(table.index, labels, [group, *covariates], source.id_column)
    for name in suspects:
        column = described[name][described[group].notna()]
        n_cells = described.groupby([name, group], observed=True).ngroups
        is_the_group = n_cells == column.nunique() == described[group].nunique()
        if repeats(column) and not is_the_group:
            shown = printable(name, 60)
            word = shown if shown.replace("_", "").isalnum() else repr(shown)
            raise ValueError(
                f"column {shown!r} seems to name subjects: it has {column.nunique():,} values for {column.count():,}"
                f" samples, and samples of one subject are not independent. Pass --subjects {word} to allow for that,"
                " or --independent to take every sample as independent"
            )
    return table, group, described
