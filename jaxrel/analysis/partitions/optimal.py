"""Optimal and given partitions."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.counts import Batch, Counts, as_batch, is_pandas
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.options import check_prior, nats_per_unit, one_of
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.partitions.evidence import block_posterior
from jaxrel.records.partitions import MergeHistory, Partition
from jaxrel.records.spectrum import AnyArray
from jaxrel.records.tally import state_labels
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

Method = Literal["exact", "greedy"]

SEARCHES = {
    "exact": Recipe(lambda x: x.partition, searches=True),
    "greedy": Recipe(lambda x: kernels.greedy_partition(x.spectrum, x.settings.prior), searches=True),
}
_SPECIAL = {
    "atomic": Recipe(lambda x: kernels.atomic_partition(x.spectrum, x.settings.prior)),
    "frequency": Recipe(lambda x: kernels.frequency_partition(x.spectrum, x.settings.prior)),
}


class Grouping(NamedTuple):
    """A table with a row per sample and a cell per label. A cell with no seen state is no block."""

    total: np.ndarray
    size: np.ndarray
    cell: np.ndarray
    """The flat position in the table of each entry of the counts."""


def grouping(batch: Batch, labels: Any) -> Grouping:
    """Count the observations and the seen states under each label."""
    if batch.states is not None and (isinstance(labels, Mapping) or is_pandas(labels, "Series")):
        states = state_labels(batch.states).tolist()
        if isinstance(labels, Mapping) or labels.index.tolist() != states:
            labels = np.fromiter(map(dict(labels.items()).get, states), object)
    if batch.names is not None and is_pandas(labels, "DataFrame"):
        labels = labels.reindex(index=batch.names, columns=batch.states)
    masked = np.ma.getmask(labels)
    array = label_array(labels)
    shape = (*batch.shape, batch.counts.shape[1])
    if array.shape not in (shape, shape[-1:]):
        raise ValueError(f"labels must give a block for each state, in shape {shape}, not {array.shape}")
    codes, absent = label_codes(array)
    codes, absent = (np.broadcast_to(x, shape).reshape(batch.counts.shape) for x in (codes, absent | masked))
    seen = batch.counts > 0
    if (unlabelled := absent & seen).any():
        position = int(unlabelled.argmax()) % shape[-1]
        raise ValueError(f"the state at position {position} was seen but has no label; give it a block")
    row = np.arange(len(codes))[:, None]
    if array.ndim > 1:  # a label that other samples use takes no cell in this one
        codes = numbered(codes + row * (int(codes.max()) + 1))[1]
        codes = codes - codes.min(axis=1, keepdims=True)
    width = int(codes.max()) + 1
    cell = codes + row * width if batch.shape else codes
    held = (
        (batch.counts, seen)
        if batch.multiplicity is None
        else (batch.counts * batch.multiplicity, batch.multiplicity * seen)
    )
    total, size = (np.bincount(cell.ravel(), x.ravel(), len(row) * width).reshape(-1, width) for x in held)
    return Grouping(total, size, cell)


@program
def _posteriors(total: jax.Array, size: jax.Array, prior: jax.Array) -> Any:
    return jax.vmap(lambda total, size: block_posterior(total, size, 1.0 * (size > 0), prior, True))(total, size)


def _posterior(blocks: Grouping, prior: float) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    width = blocks.size.shape[1]
    rows = [pad_to(x, bucket(width, 64)) for x in (blocks.total, blocks.size)]
    summaries, probability = map_rows(lambda x: _posteriors(*x, prior), rows, 128 * rows[0].shape[1], "samples")
    return summaries, probability[:, :width]


def _record(batch: Batch, result: Any, prior: float, unit: np.ndarray) -> Partition:
    """`result` is a PartitionResult of NumPy arrays, with labels and probabilities per entry of `batch.counts`."""
    counts = batch.unflatten(batch.counts)
    return Partition(
        n_blocks=batch.unflatten(result.n_blocks),
        log_evidence=batch.unflatten(result.log_evidence),
        relevance=batch.unflatten(result.relevance / unit),
        entropy=batch.unflatten(result.entropy / unit),
        labels=np.ma.MaskedArray(batch.unflatten(result.labels), counts == 0, np.int64),
        probabilities=batch.unflatten(result.probabilities),
        counts=counts.copy(),
        multiplicity=None if batch.multiplicity is None else batch.unflatten(batch.multiplicity).copy(),
        states=batch.states,
        names=batch.names,
        prior=prior,
    )


def partition_by(batch: Batch, recipe: Recipe, prior: float, base: Base) -> Partition:
    """The partition that `recipe` makes of each sample's classes, spread over its states."""
    batch.require_dense()
    prior, unit = check_prior(prior), nats_per_unit(base, batch.spectrum.sample_size)
    result = evaluate(batch, recipe, Settings(prior))
    labels, probabilities = batch.per_state(result.labels, result.probabilities)
    return _record(batch, result._replace(labels=labels, probabilities=probabilities), prior, unit)


def search(batch: Batch, prior: float, method: Method, base: Base = None) -> Partition:
    """`optimal_partition` of checked input."""
    return partition_by(batch, SEARCHES[one_of("method", method, SEARCHES)], prior, base)


def optimal_partition(counts: Counts, prior: float = 1.0, method: Method = "exact", base: Base = None) -> Partition:
    """Q*: the blocks of states that the sample can tell apart, numbered from the rarest up.

    Args:
        counts: One sample or a batch.
        prior: The Dirichlet prior a on the blocks' probabilities.
        method: "exact" finds the best of all partitions into runs of sorted counts. "greedy" is the paper's
            heuristic, which often ends several nats lower.
        base: The unit of `relevance` and `entropy`, as in `resolution`.

    >>> optimal_partition([10, 1, 7, 4]).labels.tolist()
    [1, 0, 1, 0]
    """
    return search(as_batch(counts, "optimal_partition"), prior, method, base)


def given_partition(counts: Counts, labels: Any, prior: float = 1.0, base: Base = None) -> Partition:
    """The evidence and posterior of a partition of your choice.

    Args:
        counts: One sample or a batch.
        labels: A block label per state, in the order of `counts` or as a mapping or Series by state. A batch may
            share one set. Or "atomic" for a block per state, or "frequency" for a block per distinct count.
            Unseen states belong to no block, whatever their label. The result numbers blocks from 0.
        prior: The Dirichlet prior a on the blocks' probabilities.
        base: The unit of `relevance` and `entropy`, as in `resolution`.
    """
    batch = as_batch(counts, "given_partition")
    if isinstance(labels, str):
        one_of("partition", labels, _SPECIAL)
        if labels == "frequency" or batch.multiplicity is not None:
            return partition_by(batch, _SPECIAL[labels], prior, base)
        labels = np.arange(batch.counts.shape[1])
    prior, unit = check_prior(prior), nats_per_unit(base, batch.spectrum.sample_size)
    blocks, seen = grouping(batch, labels), batch.counts > 0
    summaries, probability = _posterior(blocks, prior)
    per_state = (x.take(blocks.cell) * seen for x in (np.cumsum(blocks.size > 0, axis=1) - 1, probability))
    return _record(batch, kernels.PartitionResult(*summaries, *per_state), prior, unit)  # type: ignore[arg-type]


def log_evidence(counts: Counts, labels: Any, prior: float = 1.0) -> AnyArray:
    """The log probability of the sample, in nats, under the partition `labels` (see `given_partition`).

    >>> round(float(log_evidence([43, 57], ["same", "same"])), 4)  # 100 log(1/2)
    -69.3147
    """
    if isinstance(labels, str):
        return given_partition(counts, labels, prior).log_evidence
    batch, prior = as_batch(counts, "given_partition"), check_prior(prior)
    return batch.unflatten(_posterior(grouping(batch, labels), prior)[0][1])


def _merges(x: SpectrumContext) -> tuple[kernels.Merges, jax.Array]:
    start = kernels.frequency_partition(x.spectrum, x.settings.prior)
    return kernels.greedy_merges(x.spectrum, x.settings.prior), start.log_evidence


def merge_history(counts: Counts, prior: float = 1.0) -> MergeHistory:
    """The merges by which `optimal_partition(counts, method="greedy")` gets there, for one sample."""
    batch, prior = as_batch(counts, "greedy_merges"), check_prior(prior)
    batch.require_one("merge_history")
    merges, start = evaluate(batch, Recipe(_merges, searches=True), Settings(prior))
    n_merges = merges.n_merges[0]
    path = np.cumsum(np.append(start, merges.gain[0, :n_merges]))
    return MergeHistory(batch.sample(0), merges.boundary[0, :n_merges], path, prior)
