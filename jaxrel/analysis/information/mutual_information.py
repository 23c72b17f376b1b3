"""Mutual information, with an interval and a permutation test."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.counting.tallies import paired_codes, trial_numbers
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions, run_parts
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.statistics import ESTIMATORS, Settings, evaluate, settings_for
from jaxrel.analysis.estimators.entropy import warn_if_unbounded
from jaxrel.analysis.information.cells import cells_of, intervals_of
from jaxrel.analysis.information.design import NULLS, Design, Null, design_of
from jaxrel.analysis.information.pairings import keeps_margins, pairings
from jaxrel.analysis.information.slow_pairs import dispersion_of, interleaved
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.observations import Missing, Observations
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, nats_per_unit, one_of, whole_number
from jaxrel.analysis.inputs.unique import counted, pair_codes
from jaxrel.records.estimators import MutualInformation
from jaxrel.records.p_values import accepts_null
from jaxrel.records.types import Base

DEFAULT_METHOD = "coincidences"
METHODS = DEFAULT_METHOD, *ESTIMATORS

_NO_REPEATS = (
    "no two independent observations share a state of one variable, so they do not tell the information and the"
    " estimate is NaN; if a variable holds measurements, put them in bins"
)


class _Entropy(NamedTuple):
    value: float
    settings: Settings


def _possible_states(n_states: object) -> tuple[int | None, ...]:
    """Of x, of y and of their pairs."""
    if n_states is None:
        return None, None, None
    if not (isinstance(n_states, tuple | list) and len(n_states) == 2):
        raise ValueError(f"n_states must be a pair: the numbers of possible states of x and of y, not {n_states!r}")
    n_x, n_y = (whole_number("n_states", n, 1) for n in n_states)
    return n_x, n_y, n_x * n_y


def _entropy(codes: np.ndarray, method: str, prior: float, n_possible: int | None) -> _Entropy:
    batch = as_batch(counted(codes)[1], "shuffle")
    settings = settings_for({method: ESTIMATORS[method]}, prior, n_possible, batch.counts.size)
    return _Entropy(evaluate(batch, ESTIMATORS[method], settings)[0], settings)


def _null_entropies(
    design: Design, method: str, of_pairs: _Entropy, of_moved: _Entropy, n: int, key: jax.Array, options: RunOptions
) -> np.ndarray:
    """The entropy of the pairs in each pairing, less any change in that of the variable that was moved."""

    def ensemble(design: Design, settings: Settings) -> Ensemble:
        source = pairings(design)
        identity = design[:3] if design.starts is None else design[:4]
        draws = SourceDraws(lambda _: source, n_rows=1, n=n, key=key, draw_bytes=source.draw_bytes, identity=identity)
        return Ensemble(draws, {method: ESTIMATORS[method]}, settings, options)

    joint = ensemble(design, of_pairs.settings)
    if keeps_margins(design):
        return joint.run()[method].ravel()
    parts = joint, ensemble(design._replace(x=np.zeros_like(design.x)), of_moved.settings)
    pairs, moved = (values.columns[0].ravel() for values in run_parts(parts.__getitem__, len(parts), n, options))
    return pairs - (moved - of_moved.value)


def _interval(design: Design, level: float) -> kernels.Interval:
    """The default estimate. Pairs that linger are dealt into thinned series, in each of which they are independent."""
    x, y, null, starts, spacing, planned = design
    dispersion = 1 if null == "shuffle" else max(dispersion_of(x, y, starts, planned) / spacing, 1)
    groups = interleaved(len(x), spacing)
    cells = cells_of(x[: len(groups)], y[: len(groups)], groups if spacing > 1 else None)
    return kernels.Interval(*(field[0] for field in intervals_of([cells], level, dispersion)))


def _within_the_test(result: MutualInformation, design: Design) -> MutualInformation:
    """The test needs no model, so what it cannot tell from independence must not be claimed by the estimate."""
    # Thinning cannot see the lingering in a state that is visited only once, but the null has it too.
    beyond_lingering = float(np.clip(result.score, 0, result.estimate))
    if accepts_null(result.p_value, result.level, len(result.null)):
        return replace(result, low=0.0, estimate=result.estimate if design.null == "shuffle" else beyond_lingering)
    if design.null == "shift" and design.planned is not None and beyond_lingering < result.low:
        return replace(result, low=beyond_lingering)
    return result


def mutual_information(
    x: Observations,
    y: Observations,
    method: str = DEFAULT_METHOD,
    n_permutations: int = 1000,
    seed: Seed = 0,
    *,
    trials: int | Observations | None = None,
    level: float = 0.95,
    null: Null = "auto",
    n_states: tuple[int, int] | None = None,
    prior: float = 1.0,
    base: Base = None,
    missing: Missing = "raise",
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> MutualInformation:
    """How much two paired variables tell about each other: a `MutualInformation`, with an interval and a p-value.

    Give the pairs in the order in which they were recorded. That order shows whether they are independent, slow
    series, or repeats of a stimulus, and the estimate, its interval and the test all allow for it.

    Args:
        x: Observations, in any form that `count` takes.
        y: As many, paired with those of x by position. Either variable may have any number of states.
        method: "coincidences" suits sparse and dense samples. A method of `entropy` gives H(x) + H(y) - H(x, y) with
            no interval; on sparse or slow data that is biased, so compare it with `null_mean`.
        n_permutations: Random pairings for the test; 0 for none.
        seed: An int or a JAX key.
        trials: For independent recordings or subjects, each pair's trial, or the number of equal trials.
        level: The probability that the interval holds the population's value.
        null: "shuffle" puts y in random order, and declares the pairs independent. "shift" turns y as a ring.
            "trial_shift" turns each trial by an amount of its own. "trial_swap" pairs x with the y of another trial.
            "auto" chooses by the order of the pairs.
        n_states: For "dirichlet" and "nsb", the numbers of possible states of x and of y.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        base: The unit, as in `resolution`.
        missing: What to do with a pair that has a missing value, as in `count`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, as in `bootstrap`.

    >>> float(mutual_information(list("aabb"), [1, 1, 2, 2], "plugin", base=2))
    1.0
    """
    is_default = one_of("method", method, METHODS) == DEFAULT_METHOD
    one_of("null", null, NULLS)
    level = check_level(level)
    n = whole_number("n_permutations", n_permutations, 0) and check_values("n_permutations", n_permutations, 1)
    key = key_of(seed)
    x, y, kept = paired_codes(x, y, missing)
    trials = None if trials is None else trial_numbers(trials, len(kept))[kept]
    unit = nats_per_unit(base, np.array(len(x)))
    design = design_of(x, y, trials, null if n or is_default else "shuffle")

    scored_by = "plugin" if is_default else method
    pairs = pair_codes(x, y)
    of_x, of_y, of_pairs = (
        _entropy(codes, scored_by, prior, n_possible)
        for codes, n_possible in zip((x, y, pairs), _possible_states(n_states), strict=True)
    )
    entropies = np.zeros(0)
    if n:
        of_moved = of_y if np.array_equal(np.bincount(design.y), np.bincount(y)) else of_x
        entropies = _null_entropies(design, scored_by, of_pairs, of_moved, n, key, RunOptions(progress, checkpoint))
    score = (of_x.value + of_y.value - of_pairs.value) / unit
    scores = (of_x.value + of_y.value - entropies) / unit
    if not is_default:
        warn_if_unbounded(as_batch(counted(pairs)[1], "shuffle"), method, "pair")
        return MutualInformation(method, score, scores, design.null, base)

    estimate, low, high = (float(value / unit) for value in _interval(design, level))
    can_differ = max(x.max(), y.max()) + 1 < len(x)
    centre = scores.mean() if n and can_differ else np.nan
    if np.isnan(estimate):
        warnings.warn(_NO_REPEATS, RuntimeWarning, stacklevel=2)
    result = MutualInformation(
        method,
        estimate,
        scores - centre,
        design.null,
        base,
        low=low,
        high=high,
        level=level,
        excess=float(score - centre),
        spacing=design.spacing,
    )
    return _within_the_test(result, design) if null == "auto" else result
