"""How far apart two populations are."""

from collections.abc import Mapping
from typing import overload

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.comparing.filtered import filtered_size
from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.estimators.unseen import least_count
from jaxrel.analysis.information.all_pairs import pairwise_divergences
from jaxrel.analysis.information.sample_curves import Samples, samples_of, series_curve
from jaxrel.analysis.information.two_samples import permutation_p_value, state_p_values
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, Sample, as_batch
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, nats_per_unit, real_number
from jaxrel.analysis.inputs.options import whole_number
from jaxrel.kernels.information.divergence import LOG_2, MOST_DEPTHS, SampleCurve, log_missed, presence
from jaxrel.kernels.information.divergence_errors import Errors, Steps, divergence_errors, without_observations
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.divergence import Divergence, DivergenceTable
from jaxrel.records.tally import Tally
from jaxrel.records.types import Base
from jaxrel.runtime.device import program, scope

_FILTER_BIAS = 0.05  # nats per unit of the least count and of the share just above it; the most seen in simulations


@program
def _errors(counts: jax.Array, multiplicity: jax.Array, curves: SampleCurve, of_series: dict[int, Steps], near_filter: jax.Array) -> Errors:
    """Each column of `counts` is a pair of counts that `multiplicity` states have."""
    presences = presence(counts[:, :, None], log_missed(curves.size[:, None], MOST_DEPTHS))
    shared = jnp.sum(multiplicity[:, None] * presences[0] * presences[1], axis=0)

    def steps(row: int) -> Steps:
        if row in of_series:
            return of_series[row]
        return without_observations(counts[row], curves.size[row], multiplicity, presences[1 - row])

    first, second = (SampleCurve(*(field[row] for field in curves)) for row in (0, 1))
    return divergence_errors(first, second, shared, (steps(0), steps(1)), near_filter)


def _errors_of(counts: np.ndarray, samples: Samples, stretches: dict[int, np.ndarray], near_filter: float) -> Errors:
    values, codes = np.unique(counts, return_inverse=True)
    pairs, multiplicity = np.unique(np.ravel_multi_index(codes.reshape(2, -1), [len(values)] * 2), return_counts=True)
    classes = values[np.stack(np.divmod(pairs, len(values)))]
    of_series = {
        row: series_curve(table, counts[1 - row], samples.curves.size[1 - row])[1] for row, table in stretches.items()
    }
    width = bucket(len(pairs), 256)
    with scope():
        found = _errors(pad_to(classes, width), pad_to(multiplicity, width), samples.curves, of_series, near_filter)
        return jax.device_get(found)


def _filter_effects(batch: Batch, least_count: int) -> tuple[float, float]:
    """The greater share of a sample that lies just above the filter, and what unequal sizes could make of that.

    A filter takes more from the shallower sample, so even one population leaves two that differ.
    """
    if least_count == 1:
        return 0.0, 0.0
    sizes = batch.spectrum.sample_size
    near_filter = float(np.max(1 - filtered_size(batch.spectrum, 2 * least_count) / sizes))
    return near_filter, _FILTER_BIAS * least_count * near_filter * (1 - sizes.min() / sizes.max())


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


def _require_same_states(samples: list[Sample]) -> None:
    """Refuse separate samples whose states could be matched only by guessing."""
    batches = [as_batch(sample, "jensen_shannon") for sample in samples]
    if any(batch.multiplicity is not None for batch in batches):
        return
    unnamed = [batch.counts.shape[1] for batch in batches if batch.states is None]
    if 0 < len(unnamed) < len(batches):
        raise ValueError("only some of the samples name their states, so they cannot be matched; name them in all or none")
    if len(set(unnamed)) > 1:
        raise ValueError(
            f"the samples list {min(unnamed):,} and {max(unnamed):,} states; give each the same states in the same"
            " order, zeros included, or name the states, as count does"
        )


def _all_pairs(table: Counts, base: Base, unit: float, progress: bool | None) -> DivergenceTable:
    batch = as_batch(table, "jensen_shannon")
    if len(batch.shape) != 1 or batch.n_rows < 2:
        given = f"a batch of shape {batch.shape}" if batch.n_rows > 1 else "one sample"
        raise ValueError(f"divergence takes two samples, or a table with a row for each of several; this is {given}")
    if isinstance(table, Mapping | list | tuple) and batch.multiplicity is None and batch.states is None:
        _require_same_states(list(table.values() if isinstance(table, Mapping) else table))
    return DivergenceTable(np.clip(pairwise_divergences(batch, progress), 0, LOG_2) / unit, batch.names, base)


def _as_pair(first: Sample, second: Sample) -> Batch:
    for sample in first, second:
        as_batch(sample, "jensen_shannon").require_one("each side of divergence(first, second)")
    _require_same_states([first, second])
    return as_batch({"first": first, "second": second}, "jensen_shannon")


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
    (0.036, ['elm'])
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
        return _all_pairs(first, base, unit, progress)

    from scipy.special import stdtr

    batch = _as_pair(first, second)
    samples = samples_of(batch)
    stretches = _matched_stretches([first, second], samples.stretches)
    least = max(least_count(batch), int(samples.least_count.max()))
    near_filter, by_depth = _filter_effects(batch, least)
    estimate, below, above = _errors_of(batch.counts, samples, stretches, near_filter)
    degrees_of_freedom = min((len(table) - 1 for table in stretches.values()), default=np.inf)
    p_values, adjusted = state_p_values(batch, least, list(stretches.values()))
    if not n:
        p_value = np.nan
    elif stretches or least > 1:  # the observations cannot be dealt out again, so take the better of two tests
        p_value = min(2 * stdtr(degrees_of_freedom, -np.sqrt(2) * (estimate - by_depth) / below), 2 * adjusted.min(), 1)
    else:
        p_value = permutation_p_value(batch.counts, n, key, progress)
    critical = student_quantile(level, degrees_of_freedom)
    low = 0 if p_value > 1 - level else estimate - by_depth - critical * below
    ends = np.clip([estimate, low, max(estimate, 0) + critical * above], 0, LOG_2) / unit
    return Divergence(
        *ends.tolist(),
        level=level,
        p_value=float(p_value),
        counts=batch.counts,
        states=batch.states,
        state_p_values=p_values,
        adjusted_p_values=adjusted,
        false_discovery_rate=rate,
        filtered=least > 1,
        dependent=bool(stretches),
        base=base,
    )
