"""`jaxrel cluster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40
_MOST_MEMBERS = 8
_CUT_TITLES = {"likeliest": "Likeliest", "peak": "Peak of relevance", "slope": "Slope -1"}

Content = Literal["series", "prices", "correlation", "linkage", "labelings"]


def cluster(
    file: Annotated[Path, typer.Argument(help="A table with a series in each column.", metavar="FILE")],
    how: reading.ColumnOptions,
    out: outputs.Outputs,
    holds: Annotated[
        Content | None, typer.Option(help="What FILE holds. [default: series, or their correlation matrix]")
    ] = None,
    max_return: Annotated[
        float | None, typer.Option(help="Set larger log returns of prices to 0, as those of unadjusted splits.")
    ] = None,
    refine: Annotated[bool, typer.Option(help="After merging, move single series while that gains.")] = True,
    base: options.Base = None,
    progress: options.Progress = None,
    output: Annotated[
        Path | None, options.written(help="Write each series' cluster at each chosen cut as CSV.")
    ] = None,
) -> None:
    """Cluster correlated series, and find the cuts of the dendrogram that are most informative.

    With --holds linkage or labelings, it finds those cuts among clusterings of your own.

    \b
    Examples:
      jaxrel cluster returns.csv --output clusters.csv
      jaxrel cluster closes.csv --holds prices --plot curve.png
      jaxrel cluster kmeans.csv --holds labelings
    """
    import pandas as pd

    from jaxrel.analysis.clustering.returns import correlation_of

    if max_return is not None and (holds != "prices" or not max_return > 0):
        raise ValueError("--max-return must be above 0, and needs --holds prices")
    table = _read(file, how, holds)
    page = Page(f"Clusters: {file.name}", base)
    clustering = None
    if holds not in ("labelings", "linkage"):
        clustering = jr.cluster_correlations(correlation_of(table, holds, max_return), refine)
    clusterings = clustering or (table.to_numpy() if holds == "linkage" else table)
    curve = jr.relevance_curve(clusterings, base=base, progress=progress)
    cuts = {"peak": curve.peak, "slope": curve.slope_point}
    figures: dict[str, object] = {"sample_size": curve.sample_size}
    if clustering:
        cuts = {"likeliest": curve.sample_size - clustering.n_clusters, **cuts}
        figures |= outputs.fields_of(clustering, "n_clusters", "log_likelihood", "names", "labels")
        _show_clusters(page, clustering)
    _show_cuts(page, curve, cuts)
    frame = curve.to_frame().reset_index()
    labels = {name: curve.labels(cut) for name, cut in cuts.items()}
    figures |= {name: {**frame.iloc[[cut]].to_dict("records")[0], "labels": labels[name]} for name, cut in cuts.items()}
    if output:
        names = {"series": clustering.names} if clustering else {"point": np.arange(curve.sample_size)}
        jr.io.write_csv(pd.DataFrame(names | labels), output)
    out.deliver(page, figures | {"curve": frame.to_dict("list")})


def _read(file: Path, how: reading.ColumnOptions, holds: Content | None) -> "pd.DataFrame":
    """The labelings or the numbers in `file`, without a column that only names the rows."""
    from jaxrel.io.columns import numbers_frame, read_cells, without_gaps, without_labels
    from jaxrel.io.table.numbers import is_text

    cells = read_cells(file, how.columns or (), how.layout, lambda name: None if holds == "labelings" else "float64")
    if not how.columns and holds != "labelings":
        cells = without_labels(cells)
    elif not how.columns and len(set(first := cells.column(0))) == len(first) and all(map(is_text, first)):
        cells = cells.take(range(1, len(cells.names)))
    if not cells.names:
        raise ValueError(f"{file} has no column of labels beside the names")
    cells = without_gaps(cells, how.missing)
    if holds == "linkage" and len(cells.names) != 4:
        raise ValueError(f"a linkage has 4 columns, but {file} has {len(cells.names)}")
    return cells.to_frame() if holds == "labelings" else numbers_frame(cells)


def _show_clusters(page: Page, clustering: "jr.Clustering") -> None:
    labels = clustering.labels
    sizes = np.bincount(labels)
    page.say(
        f"{len(labels):,} series fall into {len(sizes):,} clusters, with a log-likelihood of"
        f" {clustering.log_likelihood:.4f} nats per observation."
    )
    rows = []
    for label in np.argsort(-sizes, stable=True)[:_MOST_ROWS]:
        members = ", ".join(map(str, clustering.names[labels == label][:_MOST_MEMBERS]))
        rows.append([str(label), f"{sizes[label]:,}", f"{members}, ..." if sizes[label] > _MOST_MEMBERS else members])
    meaning = "The largest clusters at the likeliest cut. The series of a cluster follow one common signal."
    page.table(["Cluster", "Series", "Members"], rows, meaning, text_column=2)
    page.figure(clustering.plot, "How well each number of clusters fits the correlations.")


def _show_cuts(page: Page, curve: "jr.RelevanceCurve", cuts: dict[str, int]) -> None:
    values = curve.resolution, curve.relevance, curve.partition_relevance, curve.rand_index
    rows = []
    for name, cut in cuts.items():
        title = _CUT_TITLES[name] + ("" if curve.names is None else f" ({curve.names[cut]})")
        rows.append([title, f"{curve.n_clusters[cut]:,}", *(f"{x[cut]:.3f}" for x in values)])
    meaning = (
        "At the peak, the sizes of the clusters tell the most. Up to the point of slope -1, finer clusters gain more"
        " resolution than they lose in relevance."
    )
    page.table(["Cut", "Clusters", "H[s]", "H[K]", "H[Q*]", "Rand index"], rows, meaning)
    page.say(f"Entropies are in {page.unit}.")
    page.figure(curve.plot, "Relevance as the clusters get finer, from left to right.")
