"""How far apart two populations are."""

from collections.abc import Mapping
from typing import cast, overload

import numpy as np

from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.estimators.unseen import least_count
from jaxrel.analysis.information.all_pairs import pairwise_divergences
from jaxrel.analysis.information.pair_errors import pair_estimate
from jaxrel.analysis.information.sample_curves import could_be_cut, samples_of
from jaxrel.analysis.information.two_samples import jackknife_p_value, permutation_p_value, state_p_values
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, Sample, as_batch
from jaxrel.analysis.inputs.options import (
    Seed,
    check_level,
    check_values,
    key_of,
    nats_per_unit,
    real_number,
    whole_number,
)
from jaxrel.kernels.information.divergence import LOG_2
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.records.divergence import Divergence, DivergenceTable
from jaxrel.records.p_values import accepts_null
from jaxrel.records.tally import Tally
from jaxrel.records.types import Base


def _matched_stretches(given: list[Sample], stretches: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """The tables of stretches, with their columns in the order of the pair's states."""
    if not stretches:
        return {}
    numbered = [Tally(x.states, np.arange(1, len(x) + 1)) if isinstance(x, Tally) else x for x in given]
    number = as_batch(numbered, "jensen_shannon").counts
    return {
        row: pad_to(np.pad(table, ((0, 0), (1, 0))), number[row].max() + 1)[:, number[row]]
        for row, table in stretches.items()
    }


def _require_states(batch: Batch) -> None:
    """Refuse samples that came as spectra."""
    if batch.multiplicity is not None:
        raise ValueError("a spectrum does not say which state is which, and a divergence needs that; pass the counts")


def _require_same_states(samples: list[Sample]) -> None:
    """Refuse separate samples whose states could be matched only by guessing."""
    batches = [as_batch(sample, "jensen_shannon") for sample in samples]
    for batch in batches:
        batch.require_one("each side of a divergence")
        _require_states(batch)
    if len({sample.columns for sample in samples if isinstance(sample, Tally) and sample.columns}) > 1:
        raise ValueError("the samples are rows of different columns; give them the same columns in the same order")
    unnamed = [batch.counts.shape[1] for batch in batches if batch.states is None]
    if 0 < len(unnamed) < len(batches):
        raise ValueError("only some samples name their states, so they cannot be matched; name them in all or in none")
    if len(set(unnamed)) > 1:
        raise ValueError(
            f"the samples list {min(unnamed):,} and {max(unnamed):,} states; give each the same states in the same"
            " order, zeros included, or name the states, as count does"
        )


def _all_pairs(table: Counts, progress: bool | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The clipped estimates in nats, and the samples' names."""
    batch = as_batch(table, "jensen_shannon")
    if len(batch.shape) != 1 or batch.n_rows < 2:
        given = f"a batch of shape {batch.shape}" if batch.n_rows > 1 else "one sample"
        raise ValueError(f"divergence takes two samples, or a table with a row for each of several; this is {given}")
    _require_states(batch)
    if isinstance(table, Mapping | list | tuple):
        _require_same_states(list(table.values() if isinstance(table, Mapping) else table))
    problem = "no state that repeats, so the divergences rest on little; divergence(first, second) gives an interval"
    batch.warn(batch.spectrum.frequency.max(axis=1) == 1, problem, stacklevel=3)
    return np.clip(pairwise_divergences(batch, progress), 0, LOG_2), batch.names


@overload
def divergence(first: Counts, *, base: Base = None, progress: bool | None = None) -> DivergenceTable: ...


@overload
def divergence(
    first: Sample,
    second: Sample,
    level: float = 0.95,
    seed: Seed = 0,
    *,
    false_discovery_rate: float = 0.05,
    n_permutations: int = 999,
    base: Base = None,
    progress: bool | None = None,
) -> Divergence: ...


def divergence(
    first: Counts,
    second: Sample | None = None,
    level: float = 0.95,
    seed: Seed = 0,
    *,
    false_discovery_rate: float = 0.05,
    n_permutations: int = 999,
    base: Base = None,
    progress: bool | None = None,
) -> Divergence | DivergenceTable:
    """The Jensen-Shannon divergence of two populations, from 0 if they are equal to log 2 if they share no state.

    Two samples give a `Divergence`: the estimate with an interval, a test, and the states that differ. One table gives
    a `DivergenceTable` with the estimate for each pair of its rows. The populations weigh alike, whatever the sizes of
    their samples. Filtered counts, and tallies of dependent observations, are allowed for.

    Args:
        first: A sample's counts; or a table of samples, if there is no `second`.
        second: Another sample's counts. Named states are matched by name, and others by position.
        level: The probability that the interval holds the divergence.
        seed: An int or a JAX key, for the permutations.
        false_discovery_rate: The expected share of the states found to differ that in truth do not.
        n_permutations: How often the observations are dealt out again for the test; 0 for no test.
        base: The unit: None for nats, or 2 for bits, in which the divergence is at most 1.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> result = divergence({"oak": 600, "ash": 300, "elm": 100}, {"oak": 60, "ash": 40})
    >>> round(result.estimate, 3), result.states[result.differs].tolist()
    (0.038, ['elm'])
    """
    if isinstance(base, str):
        raise ValueError(f"base must be a number above 1, not {base!r}; a divergence has no one sample size")
    unit = float(nats_per_unit(base, np.array(1)))
    level = check_level(level)
    if not 0 < (rate := real_number("false_discovery_rate", false_discovery_rate)) < 1:
        raise ValueError(f"false_discovery_rate must lie between 0 and 1, such as 0.05, not {false_discovery_rate!r}")
    n = whole_number("n_permutations", n_permutations, 0) and check_values("n_permutations", n_permutations, 1)
    key = key_of(seed)
    if second is None:
        estimates, names = _all_pairs(first, progress)
        return DivergenceTable(estimates / unit, names, base)

    pair = [cast(Sample, first), second]
    _require_same_states(pair)
    batch = as_batch({"first": pair[0], "second": pair[1]}, "jensen_shannon")
    samples = samples_of(batch)
    samples = samples._replace(stretches=_matched_stretches(pair, samples.stretches))
    least = max(least_count(batch), int(samples.least_count.max()))
    least = least if np.any(could_be_cut(batch.spectrum, least)) else 1
    found = pair_estimate(batch, samples, least)
    p_values, adjusted = state_p_values(batch, least, list(samples.stretches.values()))
    if not n:
        p_value = np.nan
    elif samples.stretches or least > 1:
        p_value = jackknife_p_value(found, adjusted)
    else:
        p_value = permutation_p_value(batch.counts, n, key, progress)
    critical = student_quantile(level, found.degrees_of_freedom)
    low = 0 if accepts_null(p_value, level, n) else found.least - critical * found.below
    high = max(found.estimate, 0) + critical * found.above
    estimate, low, high = (np.clip([found.estimate, low, high], 0, LOG_2) / unit).tolist()
    return Divergence(
        estimate=estimate,
        low=low,
        high=high,
        level=level,
        p_value=p_value,
        counts=batch.counts,
        states=batch.states,
        state_p_values=p_values,
        adjusted_p_values=adjusted,
        false_discovery_rate=rate,
        filtered=least > 1,
        dependent=bool(samples.stretches),
        base=base,
    )
