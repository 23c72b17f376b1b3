"""The spectrum and its two entropies."""

from jaxrel.analysis.engine.statistics import NAMED, evaluate
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base, BySample


def spectrum(counts: Counts) -> Spectrum:
    """How many states have each count, by ascending count. A batch is padded with zeros to its widest sample.

    >>> spectrum([5, 1, 0, 1])
    Spectrum(frequency=array([1, 5]), multiplicity=array([2, 1]))
    """
    batch = as_batch(counts, "spectrum_of_counts")
    return Spectrum(*map(batch.unflatten, batch.spectrum))


def _entropy(name: str, counts: Counts, base: Base) -> BySample:
    batch = as_batch(counts, name)
    unit = nats_per_unit(base, batch.spectrum.sample_size)
    return batch.named(evaluate(batch, NAMED[name]) / unit)


def resolution(counts: Counts, base: Base = None) -> BySample:
    """H[s], the entropy of the observed states: in nats, in `base`, or over log M if `base="sample"`.

    It is a number for one sample, an array for a batch, and a Series if the samples have names.

    >>> float(resolution([2, 1, 1], base=2))
    1.5
    """
    return _entropy("resolution", counts, base)


def relevance(counts: Counts, base: Base = None) -> BySample:
    """H[K], the entropy of the observed frequencies: in nats, in `base`, or over log M if `base="sample"`.

    It is one number for each sample, as in `resolution`.

    >>> float(relevance([2, 1, 1], base=2))
    1.0
    """
    return _entropy("relevance", counts, base)
