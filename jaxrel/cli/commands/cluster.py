"""`jaxrel cluster`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

if TYPE_CHECKING:
    from jaxrel.records.curves import Clustering, RelevanceCurve

_MOST_ROWS = 40


class Content(StrEnum):
    """What the file holds."""

    SERIES = "series"
    PRICES = "prices"
    CORRELATION = "correlation"
    LINKAGE = "linkage"
    LABELINGS = "labelings"


def cluster(
    file: Annotated[Path, typer.Argument(help="A table with a series in each column.", metavar="FILE")],
    holds: Annotated[
        Content | None, typer.Option(help="What FILE holds. [default: series, or their correlation matrix]")
    ] = None,
    max_return: Annotated[
        float | None, typer.Option(help="Set larger log returns of prices to 0, as those of unadjusted splits.")
    ] = None,
    refine: Annotated[bool, typer.Option(help="After merging, move single series while that gains.")] = True,
    column: options.Columns = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    missing: options.Missing = options.MissingRule.RAISE,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each series' cluster at each chosen cut as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Cluster correlated series, and find the cuts of the dendrogram that are most informative.

    With --holds linkage or labelings, it finds those cuts among clusterings of your own.

    \b
    Examples:
      jaxrel cluster returns.csv --output clusters.csv
      jaxrel cluster closes.csv --holds prices --plot curve.png
      jaxrel cluster kmeans.csv --holds labelings
    """
    import jaxrel as jr
    from jaxrel.analysis.clustering.returns import correlation_of
    from jaxrel.io.columns import as_numbers, without_gaps, without_labels
    from jaxrel.io.table.numbers import is_text

    out = outputs.Outputs([file], json, output, plot, report)
    if max_return is not None and (holds != Content.PRICES or not max_return > 0):
        raise ValueError("--max-return must be above 0, and needs --holds prices")
    table = jr.io.read_columns(file, column or (), **options.layout(header, separator, encoding, sheet))
    if not column and holds != Content.LABELINGS:
        table = without_labels(table)
    elif not column and (first := table.iloc[:, 0]).is_unique and first.map(is_text).all():
        table = table.iloc[:, 1:]  # the points' names
    table = without_gaps(table, missing.value)
    options.use_program_cache()
    clustering = None
    if holds == Content.LABELINGS:
        curve = jr.relevance_curve(table)
    elif holds == Content.LINKAGE:
        if table.shape[1] != 4:
            raise ValueError(f"a linkage has 4 columns, but {file} has {table.shape[1]}")
        curve = jr.relevance_curve(as_numbers(table).to_numpy())
    else:
        clustering = jr.cluster_correlations(correlation_of(as_numbers(table), holds, max_return), refine)
        curve = jr.relevance_curve(clustering)
    cuts = {"peak": curve.peak, "slope": curve.slope_point}
    figures: dict[str, Any] = {"sample_size": curve.sample_size}
    if clustering:
        cuts = {"likeliest": curve.sample_size - clustering.n_clusters, **cuts}
        figures |= {name: getattr(clustering, name) for name in ("n_clusters", "log_likelihood", "names", "labels")}
    frame = curve.to_frame().reset_index()
    labels = {name: curve.labels(cut) for name, cut in cuts.items()}
    figures |= {name: {**frame.iloc[[cut]].to_dict("records")[0], "labels": labels[name]} for name, cut in cuts.items()}
    page = Page(f"Clusters: {file.name}")
    if clustering:
        _show_clusters(page, clustering)
    _show_cuts(page, curve, cuts)
    names = {"series": clustering.names} if clustering else {"point": range(curve.sample_size)}
    out.deliver(page, figures | {"curve": frame.to_dict("list")}, lambda: names | labels)


def _show_clusters(page: Page, clustering: "Clustering") -> None:
    import numpy as np

    import jaxrel as jr

    labels = clustering.labels
    sizes = np.bincount(labels)
    page.say(
        f"{len(labels):,} series fall into {len(sizes):,} clusters, with a log-likelihood of"
        f" {clustering.log_likelihood:.4f} per observation."
    )
    rows = [
        [str(x), f"{sizes[x]:,}", ", ".join(map(str, clustering.names[labels == x][:8])) + ", ..." * int(sizes[x] > 8)]
        for x in np.argsort(-sizes, stable=True)[:_MOST_ROWS]
    ]
    meaning = "The largest clusters at the likeliest cut. The series of a cluster follow one common signal."
    page.table(["Cluster", "Series", "Members"], rows, meaning, text_column=2)
    page.figure(
        lambda ax: jr.plot.clustering(clustering, ax), "How well each number of clusters fits the correlations."
    )


def _show_cuts(page: Page, curve: "RelevanceCurve", cuts: dict[str, int]) -> None:
    import jaxrel as jr

    titles = {"likeliest": "Likeliest", "peak": "Peak of relevance", "slope": "Slope -1"}
    values = curve.resolution, curve.relevance, curve.partition_relevance, curve.rand_index
    rows = [
        [titles[name] + ("" if curve.names is None else f" ({curve.names[cut]})"), f"{curve.n_clusters[cut]:,}"]
        + [f"{x[cut]:.3f}" for x in values]
        for name, cut in cuts.items()
    ]
    meaning = (
        "At the peak, the sizes of the clusters tell the most. Up to the point of slope -1, finer clusters gain more"
        " resolution than they lose in relevance. Entropies are in nats."
    )
    page.table(["Cut", "Clusters", "H[s]", "H[K]", "H[Q*]", "Rand index"], rows, meaning)
    page.figure(
        lambda ax: jr.plot.relevance_curve(curve, ax), "Relevance as the clusters get finer, from left to right."
    )
