"""A first analysis in one call."""

from dataclasses import replace

import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.comparing.extrapolation import extrapolation_of
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.ensembles import RunOptions
from jaxrel.analysis.engine.statistics import Recipe, evaluate
from jaxrel.analysis.estimators.entropy import DEFAULT_LEVEL, population_of
from jaxrel.analysis.estimators.probabilities import probabilities_of
from jaxrel.analysis.informative.frontier import relevance_scale
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE, Seed, nats_per_unit, whole_number
from jaxrel.analysis.partitions.optimal import SEARCHES, partition_by
from jaxrel.analysis.partitions.supported import supported_of
from jaxrel.analysis.sampling.bootstrap import bootstraps, resamples
from jaxrel.kernels.sampling.tables.multinomial import check_states
from jaxrel.records.extrapolation import Extrapolation
from jaxrel.records.summary import Analysis
from jaxrel.records.types import Base
from jaxrel.runtime.background import in_background
from jaxrel.runtime.device import briefly

_RESAMPLED = ["resolution", "relevance", "n_blocks", "partition_relevance", "partition_entropy"]
_PLANE = Recipe(lambda x: (kernels.resolution(x.spectrum), kernels.relevance(x.spectrum)))
# Up to this many classes in all samples together, the parts other than the bootstrap take milliseconds.
_MOST_BRIEF_CLASSES = 2**10
# Up to this many pairs of classes they take a second or two, so that they need no bar and do not hold up Ctrl-C.
_MOST_BACKGROUND_PAIRS = 2**23


def _outlook(batch: Batch, filtered: np.ndarray, progress: bool | None) -> dict[str, Extrapolation]:
    """What larger samples would show. It is withheld where no state repeats, and past the limit on sizes."""
    size = batch.spectrum.sample_size
    larger = np.outer(size, Analysis.MULTIPLES)
    withheld = (larger > MAX_SAMPLE_SIZE) | (size == batch.spectrum.n_states)[:, None]
    computed = np.minimum(larger, MAX_SAMPLE_SIZE)
    found = extrapolation_of(batch, computed, ["hill_0", "coverage"], filtered=filtered, progress=progress)
    blank = batch.unflatten(np.where(withheld, np.nan, 0))
    return {
        name: replace(
            x, size=batch.unflatten(larger), estimate=x.estimate + blank, low=x.low + blank, high=x.high + blank
        )
        for name, x in found.items()
    }


def analyze(
    counts: Counts,
    prior: float = 1.0,
    n_resamples: int = 1000,
    seed: Seed = 0,
    *,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Analysis:
    """An `Analysis`: what a sample supports about its population, and then the measures of the sample itself.

    The first are its levels of probability, each state's probability, the entropy, and what twice and ten times the
    sample would show. The second are resolution, relevance and the exact Q*, each with its spread.

    It takes one sample or a batch, and the options of `bootstrap`. `n_resamples=0` skips the bootstrap. If no state
    repeats, `entropy.high` is infinite.

    >>> int(analyze({"the": 60, "of": 55, "finch": 2, "beak": 1}).supported.n_blocks)
    2
    """
    batch = as_batch(counts, "optimal_partition")
    batch.require_dense()
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    ensemble = None
    if whole_number("n_resamples", n_resamples, 0):
        check_states(int(batch.spectrum.n_states.max()), ". Ask for 0 resamples to skip the bootstrap")
        options = RunOptions(progress, checkpoint)
        ensemble = resamples(batch, _RESAMPLED, n_resamples, seed, prior=prior, options=options, base=base)
    series_of(batch)  # the order is tested here, once, and not by each thread
    n_rows, n_classes = batch.padded().frequency.shape
    is_short = n_rows * n_classes**2 <= _MOST_BACKGROUND_PAIRS
    shown = False if is_short else progress
    with briefly(n_rows * n_classes <= _MOST_BRIEF_CLASSES), in_background(when=is_short) as start:
        supported = start(lambda: supported_of(batch, base, shown))
        partition = start(lambda: partition_by(batch, SEARCHES["exact"], prior, base, shown))
        resolution, relevance = evaluate(batch, _PLANE)
        scale = start(lambda: relevance_scale(batch.spectrum.sample_size, resolution))
        entropy, unseen_mass = population_of(batch, DEFAULT_LEVEL, base=base, progress=shown)
        filtered = np.ravel(entropy.filtered)
        probabilities = start(lambda: probabilities_of(batch, filtered, shown))
        outlook = start(lambda: _outlook(batch, filtered, shown))
        with briefly(False):
            resampled = bootstraps(batch, ensemble) if ensemble else {}
        greatest, uniform = scale()
        return Analysis(
            supported=supported(),
            probabilities=probabilities(),
            outlook=outlook(),
            sample_size=batch.unflatten(batch.spectrum.sample_size),
            n_states=batch.unflatten(batch.spectrum.n_states),
            n_classes=batch.unflatten(batch.spectrum.n_classes),
            resolution=batch.unflatten(resolution / unit),
            relevance=batch.unflatten(relevance / unit),
            greatest_relevance=batch.unflatten(greatest / unit),
            uniform_relevance=batch.unflatten(uniform / unit),
            unseen_mass=unseen_mass,
            entropy=entropy,
            partition=partition(),
            bootstrap=resampled,
            names=batch.names,
            states=batch.states,
            base=base,
        )
