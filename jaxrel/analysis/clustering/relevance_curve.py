"""Resolution and relevance of many clusterings of the same points."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxrel import kernels
from jaxrel.analysis.clustering.dendrograms import cut_spectra, linkage_fault
from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.containers import masked_as_none, unmasked
from jaxrel.analysis.inputs.counts import as_batch, is_pandas, refuse_tracer
from jaxrel.analysis.inputs.labels import label_array
from jaxrel.analysis.inputs.options import PARTITIONS, check_prior, one_of
from jaxrel.analysis.inputs.spectra import joined
from jaxrel.kernels.partitions.agreement import rand_index_with_classes
from jaxrel.records.curves import Clustering, RelevanceCurve
from jaxrel.records.spectrum import Spectrum

MAX_POINTS = 2**24


def _point(x: SpectrumContext) -> tuple[Any, ...]:
    entropies = kernels.resolution(x.spectrum), kernels.relevance(x.spectrum), x.partition.relevance
    return *entropies, rand_index_with_classes(x.spectrum, x.partition.labels), x.spectrum.n_states


_POINT = Recipe(_point, searches=True)


def _as_linkage(clusterings: Any) -> np.ndarray | None:
    """Four columns of floats must be a linkage. Four of integers must too, unless they look more like labels."""
    if isinstance(clusterings, Clustering):
        return clusterings.linkage
    if not len(clusterings) or any(np.shape(row) != (4,) for row in clusterings[:100]):
        return None
    if (array := unmasked(clusterings, "clusterings")).dtype.kind not in "iuf":
        return None
    if len(array) >= MAX_POINTS:
        raise ValueError(f"a linkage of {len(array) + 1:,} points is past the limit of {MAX_POINTS:,}")
    fault = linkage_fault(array)
    merges = len(array) > 1 and np.all((array[:, 0] != array[:, 1]) & (array[:, 3] > 1))
    if fault and (merges or array.dtype.kind == "f"):
        raise ValueError(f"this is not a valid linkage: {fault}")
    return None if fault else array.astype(float)


def _is_on_its_side(labelings: list[np.ndarray]) -> bool:
    counts_up = len(labelings) > 4 and all(labels[:1].tolist() == [i] for i, labels in enumerate(labelings))
    return counts_up or len(labelings) > 2 * len(labelings[0])


def _stack_spectra(labelings: list[np.ndarray], names: np.ndarray) -> Spectrum:
    spectra = []
    for name, labels in zip(names.tolist(), labelings, strict=True):
        if labels.ndim != 1 or not len(labels) or labels.shape != labelings[0].shape:
            raise ValueError(f"each labeling must be a vector of one length, but {name!r} has shape {labels.shape}")
        try:
            sizes = count(labels).counts
        except ValueError as error:
            raise ValueError(f"labeling {name!r}: {str(error).partition('; pass missing')[0]}") from None
        if 2 * len(sizes) > len(labels) and any(isinstance(x, float) and x % 1 > 0 for x in labels[:100].tolist()):
            raise ValueError(f"labeling {name!r} holds fractions; pass labels, or a linkage of four columns")
        spectra.append(np.unique(sizes, return_counts=True))
    return joined(spectra)


def relevance_curve(clusterings: Any, partition: str = "frequency", *, prior: float = 1.0) -> RelevanceCurve:
    """H[s], H[K] and H[Q*] of each of many clusterings of the same points, where a cluster is a state.

    Args:
        clusterings: A SciPy linkage or a result of `cluster_correlations`, for all of its cuts. Or labelings: an
            array `(labelings, points)`, a list of vectors, a mapping from names to vectors, or a DataFrame's columns.
        partition: Whether H[K] ("frequency") or H[Q*] ("optimal") decides the peak and the point of slope -1.
        prior: The Dirichlet prior of Q*.

    >>> curve = relevance_curve({1: "aaaaaa", 3: "aaabbc", 6: "abcdef"})
    >>> curve.names[curve.peak], curve.peak_labels.tolist()
    (3, ['a', 'a', 'a', 'b', 'b', 'c'])
    """
    refuse_tracer(clusterings, "relevance")
    settings, partition = Settings(check_prior(prior)), one_of("partition", partition, PARTITIONS)
    names = None
    is_frame = is_pandas(clusterings, "DataFrame") and clusterings.shape[1] == 4
    if is_frame and (rows := clusterings.to_numpy()).dtype.kind == "f" and len(rows) and not linkage_fault(rows):
        clusterings = rows
    if isinstance(clusterings, Mapping) or is_pandas(clusterings, "DataFrame"):
        names, clusterings = np.fromiter(clusterings, object), [labels for _, labels in clusterings.items()]
    elif not isinstance(clusterings, Clustering) and not hasattr(clusterings, "__len__"):
        clusterings = list(clusterings)
    linkage, labelings = None if names is not None else _as_linkage(clusterings), None
    if linkage is None:
        labelings = [label_array(list(x) if isinstance(x, str) else masked_as_none(x)) for x in clusterings]
        if not labelings or not labelings[0].ndim:
            raise ValueError("clusterings must be a linkage or a stack of labelings; for one labeling, pass [labels]")
        if names is None and _is_on_its_side(labelings):
            raise ValueError(
                f"these would be {len(labelings):,} labelings of {len(labelings[0]):,} points, but a row looks like a"
                " point, as from scipy's cut_tree; pass the transpose, or a mapping from names to labelings"
            )
        slabs: Any = [_stack_spectra(labelings, np.arange(len(labelings)) if names is None else names)]
    else:
        slabs = cut_spectra(linkage)
    parts = [evaluate(as_batch(spectra, "relevance"), _POINT, settings) for spectra in slabs]
    resolution, relevance, of_blocks, rand_index, n_clusters = map(np.concatenate, zip(*parts, strict=True))
    return RelevanceCurve(
        resolution, relevance, of_blocks, rand_index, n_clusters, partition, names, linkage, labelings
    )
