"""Resolution and relevance of many clusterings of the same points."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.clustering.dendrograms import cut_spectra, linkage_fault
from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.containers import from_polars, is_pandas, masked_as_none, refuse_tracer, unmasked
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.labels import label_array
from jaxrel.analysis.inputs.options import PARTITIONS, check_prior, check_size, nats_per_unit, one_of
from jaxrel.analysis.inputs.spectra import joined
from jaxrel.kernels.partitions.agreement import rand_index_with_classes
from jaxrel.records.curves import Clustering, RelevanceCurve
from jaxrel.records.display import sample_names
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.progress import progress_bar

MAX_POINTS = 2**24
_BYTES_PER_POINT = 320  # of a linkage, while its cuts are found
_GLANCE = 100  # rows or labels that are looked at to tell what they are
_COUNTED_BY_CHANCE = 4  # so many labelings may well open with 0, 1, 2, ...; more that do are points at their finest cut
_MOST_PER_POINT = 2  # labelings; with more, the rows are likelier to be the points
_CONTINUOUS = 0.5  # clusters per point, past which fractions are measurements and not labels

Clusterings: TypeAlias = Clustering | Mapping[str, ArrayLike] | Mapping[int, ArrayLike] | Iterable[ArrayLike]


def _point(x: SpectrumContext) -> tuple[jax.typing.ArrayLike, ...]:
    entropies = kernels.resolution(x.spectrum), kernels.relevance(x.spectrum), x.partition.relevance
    return *entropies, rand_index_with_classes(x.spectrum, x.partition.labels), x.spectrum.n_states


_POINT = Recipe(_point, searches=True)


def _as_linkage(rows: Sequence[ArrayLike] | np.ndarray) -> np.ndarray | None:
    """Four columns of floats must be a linkage. Four of integers must too, unless they look more like labels."""
    if not len(rows) or any(np.shape(row) != (4,) for row in rows[:_GLANCE]):
        return None
    if (array := unmasked(rows, "clusterings")).dtype.kind not in "iuf":
        return None
    n_points = len(array) + 1
    remedy = "Pass the labelings of some of its cuts"
    check_size(n_points, "points of a linkage", limit=MAX_POINTS, n_bytes=_BYTES_PER_POINT * n_points, remedy=remedy)
    fault = linkage_fault(array)
    merges = len(array) > 1 and np.all((array[:, 0] != array[:, 1]) & (array[:, 3] > 1))
    if fault and (merges or array.dtype.kind == "f"):
        raise ValueError(f"this is not a valid linkage: {fault}")
    return None if fault else array.astype(float)


def _is_on_its_side(labelings: list[np.ndarray]) -> bool:
    counts_up = all(labels[:1].tolist() == [i] for i, labels in enumerate(labelings))
    return (counts_up and len(labelings) > _COUNTED_BY_CHANCE) or len(labelings) > _MOST_PER_POINT * len(labelings[0])


def _cuts(clusterings: Clusterings) -> tuple[np.ndarray | list[np.ndarray], np.ndarray | None]:
    """A linkage, or else a list of labelings; and their names, if they have any."""
    given = from_polars(clusterings)
    if isinstance(given, Clustering):
        return given.linkage, None
    if is_pandas(given, "DataFrame") and given.shape[1] == 4:
        rows = given.to_numpy()
        given = rows if rows.dtype.kind == "f" and len(rows) and not linkage_fault(rows) else given
    names = None
    if isinstance(given, Mapping) or is_pandas(given, "DataFrame"):
        names = np.fromiter(given, object)
        given = [labels for _, labels in given.items()]
    elif not hasattr(given, "__len__"):
        given = list(given)
    if names is None and (linkage := _as_linkage(given)) is not None:
        return linkage, None
    labelings = [label_array(list(x) if isinstance(x, str) else masked_as_none(x)) for x in given]
    if not labelings or not labelings[0].ndim:
        raise ValueError("clusterings must be a linkage or a stack of labelings; for one labeling, pass [labels]")
    if names is None and _is_on_its_side(labelings):
        raise ValueError(
            f"these would be {len(labelings):,} labelings of {len(labelings[0]):,} points, but a row looks like a"
            " point, as from scipy's cut_tree; pass the transpose, or a mapping from names to labelings"
        )
    return labelings, names


def _spectra(labelings: list[np.ndarray], names: np.ndarray | None) -> Spectrum:
    """The spectrum of each labeling's cluster sizes."""
    spectra = []
    for name, labels in zip(sample_names(names, len(labelings)).tolist(), labelings, strict=True):
        if labels.ndim != 1 or not len(labels) or labels.shape != labelings[0].shape:
            raise ValueError(f"each labeling must be a vector of one length, but {name!r} has shape {labels.shape}")
        try:
            sizes = count(labels, block_length=1).counts
        except ValueError as error:
            raise ValueError(f"labeling {name!r}: {str(error).partition('; pass missing')[0]}") from None
        has_fractions = (isinstance(x, float) and x % 1 > 0 for x in labels[:_GLANCE].tolist())
        if len(sizes) > _CONTINUOUS * len(labels) and any(has_fractions):
            raise ValueError(f"labeling {name!r} holds fractions; pass labels, or a linkage of four columns")
        spectra.append(np.unique(sizes, return_counts=True))
    return joined(spectra)


def relevance_curve(
    clusterings: Clusterings,
    partition: str = "frequency",
    *,
    prior: float = 1.0,
    base: Base = None,
    progress: bool | None = None,
) -> RelevanceCurve:
    """H[s], H[K] and H[Q*] of each of many clusterings of the same points, where a cluster is a state.

    Args:
        clusterings: A SciPy linkage or a result of `cluster_correlations`, for all of its cuts. Or labelings: an
            array `(labelings, points)`, a list of vectors, a mapping from names to vectors, or a DataFrame's columns.
        partition: Whether H[K] ("frequency") or H[Q*] ("optimal") decides the peak and the point of slope -1.
        prior: The Dirichlet prior of Q*.
        base: Of the logarithm: 2 for bits, or "sample" to divide by log M. By default nats.
        progress: Whether to show a bar; by default in a terminal or a notebook.

    >>> curve = relevance_curve({1: "aaaaaa", 3: "aaabbc", 6: "abcdef"})
    >>> curve.names[curve.peak], curve.peak_labels.tolist()
    (3, ['a', 'a', 'a', 'b', 'b', 'c'])
    """
    refuse_tracer(clusterings, "relevance")
    settings = Settings(check_prior(prior))
    partition = one_of("partition", partition, PARTITIONS)
    cuts, names = _cuts(clusterings)
    n_cuts = len(cuts) if isinstance(cuts, list) else len(cuts) + 1
    unit = nats_per_unit(base, sample_size=np.array(len(cuts[0]) if isinstance(cuts, list) else n_cuts))
    parts = []
    with progress_bar(n_cuts, "cuts", progress) as advance:
        for spectra in [_spectra(cuts, names)] if isinstance(cuts, list) else cut_spectra(cuts):
            parts.append(evaluate(as_batch(spectra, "relevance"), _POINT, settings, progress=False))
            advance(len(spectra.frequency))
    resolution, relevance, partition_relevance, rand_index, n_clusters = map(np.concatenate, zip(*parts, strict=True))
    return RelevanceCurve(
        resolution=resolution / unit,
        relevance=relevance / unit,
        partition_relevance=partition_relevance / unit,
        rand_index=rand_index,
        n_clusters=n_clusters,
        partition=partition,
        names=names,
        linkage=cuts if isinstance(cuts, np.ndarray) else None,
        labelings=cuts if isinstance(cuts, list) else None,
        base=base,
    )
