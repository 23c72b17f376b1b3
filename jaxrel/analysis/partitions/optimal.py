"""Optimal and given partitions."""

from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple, TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.containers import is_pandas
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.options import check_prior, nats_per_unit, one_of
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.partitions.evidence import BlockPosterior, block_posterior
from jaxrel.records.partitions import Kind, MergeHistory, Partition
from jaxrel.records.tally import state_labels
from jaxrel.records.types import Base, BySample
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

Method = Literal["exact", "greedy"]
Labels: TypeAlias = ArrayLike | Mapping[Hashable, Hashable]

SEARCHES = {
    "exact": Recipe(lambda x: x.partition, searches=True),
    "greedy": Recipe(lambda x: kernels.greedy_partition(x.spectrum, x.settings.prior), searches=True),
}
_KINDS: dict[Recipe, Kind] = {SEARCHES["exact"]: "optimal", SEARCHES["greedy"]: "greedy"}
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


def _codes(batch: Batch, labels: Labels) -> np.ndarray:
    """The labels as integers from 0 in the order of the counts: one row for all samples, or a row for each."""
    if batch.states is not None and (isinstance(labels, Mapping) or is_pandas(labels, "Series")):
        states = state_labels(batch.states).tolist()
        if isinstance(labels, Mapping) or labels.index.tolist() != states:
            labels = np.fromiter(map(dict(labels.items()).get, states), object)
    if batch.names is not None and is_pandas(labels, "DataFrame"):
        labels = labels.reindex(index=batch.names, columns=batch.states)
    array = label_array(labels)
    n_states = batch.counts.shape[1]
    if array.shape not in (shape := (*batch.shape, n_states), (n_states,)):
        raise ValueError(f"labels must give a block for each state, in shape {shape}, not {array.shape}")
    codes, absent = label_codes(array)
    if isinstance(labels, np.ma.MaskedArray):
        absent |= labels.mask
    if absent.any() and (unlabelled := absent.reshape(-1, n_states) & (batch.counts > 0)).any():
        position = int(unlabelled.argmax()) % n_states
        raise ValueError(f"the state at position {position} was seen but has no label; give it a block")
    return codes.reshape(-1, n_states)


def _grouping(batch: Batch, labels: Labels) -> Grouping:
    """Count the observations and the seen states under each label."""
    codes = _codes(batch, labels)
    row = np.arange(batch.n_rows)[:, None]
    if len(codes) > 1:  # a label that other samples use takes no cell in this one
        codes = numbered(codes + row * (int(codes.max()) + 1))[1]
        codes = codes - codes.min(axis=1, keepdims=True)
    width = int(codes.max()) + 1
    cell = codes + row * width if batch.shape else codes
    held = [batch.counts, batch.counts > 0]
    if batch.multiplicity is not None:
        held = [x * batch.multiplicity for x in held]
    total, size = (np.bincount(cell.ravel(), x.ravel(), batch.n_rows * width).reshape(-1, width) for x in held)
    return Grouping(total, size, cell)


@program
def _posteriors(total: jax.Array, size: jax.Array, prior: jax.Array) -> BlockPosterior:
    return jax.vmap(block_posterior, (0, 0, None))(total, size, prior)


def _posterior(blocks: Grouping, prior: float) -> BlockPosterior:
    width = blocks.size.shape[1]
    rows = [pad_to(x, bucket(width, 64)) for x in (blocks.total, blocks.size)]
    found = map_rows(lambda x: _posteriors(*x, prior), rows, 128 * rows[0].shape[1], "samples")
    return found._replace(probabilities=found.probabilities[:, :width])


def _record(
    batch: Batch,
    found: BlockPosterior | kernels.PartitionResult,
    labels: np.ndarray,
    probabilities: np.ndarray,
    *,
    prior: float,
    base: Base,
    kind: Kind = "given",
) -> Partition:
    """The summaries of `found`, with `labels` and `probabilities` for each entry of `batch.counts`."""
    counts = batch.counts.reshape(*batch.shape, -1)
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    return Partition(
        n_blocks=batch.unflatten(np.asarray(found.n_blocks)),
        log_evidence=batch.unflatten(np.asarray(found.log_evidence)),
        relevance=batch.unflatten(np.asarray(found.relevance) / unit),
        entropy=batch.unflatten(np.asarray(found.entropy) / unit),
        labels=np.ma.MaskedArray(labels.reshape(counts.shape), counts == 0, np.int64),
        probabilities=probabilities.reshape(counts.shape),
        counts=counts.copy(),
        multiplicity=None if batch.multiplicity is None else batch.multiplicity.reshape(counts.shape).copy(),
        states=batch.states,
        names=batch.names,
        prior=prior,
        base=base,
        kind=kind,
    )


def partition_of_classes(
    batch: Batch, found: kernels.PartitionResult, kind: Kind, prior: float, base: Base
) -> Partition:
    """A partition of each sample's classes, spread over its states."""
    labels, probabilities = batch.per_state(np.asarray(found.labels), np.asarray(found.probabilities))
    return _record(batch, found, labels, probabilities, prior=prior, base=base, kind=kind)


def partition_by(batch: Batch, recipe: Recipe, prior: float, base: Base, progress: bool | None = None) -> Partition:
    """The partition that `recipe` makes of each sample."""
    batch.require_dense()
    prior = check_prior(prior)
    found = evaluate(batch, recipe, Settings(prior), progress)
    return partition_of_classes(batch, found, _KINDS.get(recipe, "given"), prior, base)


def optimal_partition(
    counts: Counts, prior: float = 1.0, method: Method = "exact", base: Base = None, *, progress: bool | None = None
) -> Partition:
    """The paper's Q*: the `Partition` behind H[Q*], with its blocks numbered from the rarest up.

    It has the greatest evidence, which charges nothing for choosing the blocks from the counts. So it splits equally
    likely states too. For blocks that really differ, use `supported_partition`.

    Args:
        counts: One sample or a batch.
        prior: The Dirichlet prior a on the blocks' probabilities.
        method: "exact" finds the best of all partitions into runs of sorted counts. "greedy" is the paper's
            heuristic, which often ends several nats lower.
        base: The unit of `relevance` and `entropy`, as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> optimal_partition([10, 1, 7, 4]).labels.tolist()
    [1, 0, 1, 0]
    """
    batch = as_batch(counts, "optimal_partition")
    return partition_by(batch, SEARCHES[one_of("method", method, SEARCHES)], prior, base, progress)


def given_partition(counts: Counts, labels: Labels, prior: float = 1.0, base: Base = None) -> Partition:
    """A `Partition` of your choice, with its evidence and posterior.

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
    prior = check_prior(prior)
    blocks = _grouping(batch, labels)
    found = _posterior(blocks, prior)
    seen = batch.counts > 0
    block = (np.cumsum(blocks.size > 0, axis=1) - 1).take(blocks.cell) * seen
    return _record(batch, found, block, np.take(found.probabilities, blocks.cell) * seen, prior=prior, base=base)


def log_evidence(counts: Counts, labels: Labels, prior: float = 1.0) -> BySample:
    """The log probability of each sample, in nats, under the partition `labels` (see `given_partition`).

    >>> round(float(log_evidence([43, 57], ["same", "same"])), 4)  # 100 log(1/2)
    -69.3147
    """
    batch = as_batch(counts, "given_partition")
    prior = check_prior(prior)
    if isinstance(labels, str):
        found = evaluate(batch, _SPECIAL[one_of("partition", labels, _SPECIAL)], Settings(prior))
    else:
        found = _posterior(_grouping(batch, labels), prior)
    return batch.named(np.asarray(found.log_evidence))


def state_classes(batch: Batch) -> np.ma.MaskedArray:
    """The class of each state of a lone sample, in input order; masked for a state that was not seen."""
    (classes,) = batch.per_state(np.arange(batch.spectrum.frequency.shape[1])[None])
    return np.ma.array(classes[0], mask=batch.counts[0] == 0)


def _merges(x: SpectrumContext) -> tuple[kernels.Merges, jax.Array]:
    start = kernels.frequency_partition(x.spectrum, x.settings.prior)
    return kernels.greedy_merges(x.spectrum, x.settings.prior), start.log_evidence


def merge_history(counts: Counts, prior: float = 1.0) -> MergeHistory:
    """The `MergeHistory` of one sample: the merges by which `optimal_partition(method="greedy")` gets there."""
    batch = as_batch(counts, "greedy_merges")
    batch.require_one("merge_history")
    prior = check_prior(prior)
    merges, start = evaluate(batch, Recipe(_merges, searches=True), Settings(prior))
    n_merges = merges.n_merges[0]
    return MergeHistory(
        spectrum=batch.sample(0),
        boundaries=merges.boundary[0, :n_merges],
        log_evidence=np.cumsum(np.append(start, merges.gain[0, :n_merges])),
        prior=prior,
        states=batch.states,
        classes=None if batch.states is None else state_classes(batch),
    )
