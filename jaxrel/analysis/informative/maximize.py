"""Searching for most informative samples with many chains."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.statistics import NAMED, Recipe, Statistics, recipes_of
from jaxrel.analysis.informative.annealing import pauses_of
from jaxrel.analysis.informative.effort import LEAST_AGREEING, SMALL_STEPS, Effort, default_efforts, started_apart
from jaxrel.analysis.informative.frontier import check_mu
from jaxrel.analysis.informative.objective import objective_of
from jaxrel.analysis.informative.run import Run
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.options import (
    MAX_VALUES,
    PARTITIONS,
    Seed,
    check_prior,
    check_sample_size,
    check_values,
    key_of,
    nats_per_unit,
    one_of,
    real_number,
    whole_number,
)
from jaxrel.records.informative import Maximum
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.resumable import Job

MAX_SEARCH_SIZE = 10**5
MAX_STEPS = 10**7
_DEFAULT_CHAINS = 64
_STARTING_SHARES = 0.025, 0.95  # of M; the paper starts from 25 to 950 states at M = 1,000


def _starting_states(size: int, n_chains: int | None, n_states: ArrayLike | None) -> np.ndarray:
    """The number of states that each chain starts with."""
    if n_chains is None:
        n_chains = _DEFAULT_CHAINS if n_states is None else max(np.size(n_states), 1)
    n_chains = check_values("n_chains", n_chains, 2 * kernels.max_classes(size))
    if n_states is None:
        fewest, most = size * np.array(_STARTING_SHARES)
        return np.maximum(np.linspace(fewest, most, n_chains).astype(np.int64), 1)
    given = unmasked(n_states, "n_states").ravel()
    if given.dtype.kind not in "iuf" or not given.size or not np.all((given >= 1) & (given <= size) & (given % 1 == 0)):
        raise ValueError(f"n_states must be whole numbers from 1 to the sample size, not {n_states!r:.60}")
    return np.resize(given.astype(np.int64), n_chains)


def _weight(mu: float | None, objective: object, base: Base) -> float:
    """The weight of the resolution, which is NaN beside the user's own objective."""
    if (mu is None) == (objective is None):
        raise ValueError("give either mu, the weight of the resolution, or your own objective; not both")
    if objective is None:
        return float(check_mu(real_number("mu", mu)))
    if not callable(objective):
        raise ValueError(f"objective must be a JAX function of a spectrum, not {objective!r:.60}")
    if base is not None:
        raise ValueError("base cannot convert your own objective, whose unit is not known")
    return math.nan


def _recipes(statistics: Statistics) -> dict[str, Recipe]:
    recipes = recipes_of(statistics, {name: recipe for name, recipe in NAMED.items() if not recipe.needs_states})
    if "objective" in recipes or recipes.get("resolution", NAMED["resolution"]) is not NAMED["resolution"]:
        raise ValueError('the names "objective" and "resolution" are taken; give your statistic another')
    return recipes


def _runs(run: Run, n_steps: int | None) -> list[Run]:
    """`run` with each effort that may be tried."""
    goal = run.objective
    n_chains = len(run.n_states)
    if n_steps is None:
        efforts = default_efforts(goal.sample_size, goal.partition, run.temperature)
    elif whole_number("n_steps", n_steps, 1) > MAX_STEPS:
        raise ValueError(f"n_steps is {n_steps:,}; the limit is {MAX_STEPS:,}")
    else:
        efforts = [Effort(int(n_steps))]

    def n_values(effort: Effort) -> int:
        n_draws = 0 if run.statistics is None else len(pauses_of(effort.n_steps)) * (2 + len(run.statistics))
        return n_draws + run.keep_trace * effort.n_steps

    check_values("n_chains", n_chains, n_values(efforts[0]))
    can_agree = started_apart(run.n_states, goal.sample_size)
    can_converge = can_agree if run.temperature else goal.is_additive or (can_agree and n_chains >= LEAST_AGREEING)
    efforts = efforts if can_converge else efforts[:1]
    return [replace(run, effort=effort) for effort in efforts if n_chains * n_values(effort) <= MAX_VALUES]


def maximize_relevance(
    sample_size: int,
    mu: float | None = None,
    partition: Literal["frequency", "optimal"] = "frequency",
    method: Literal["metropolis", "ascent"] = "metropolis",
    n_chains: int | None = None,
    seed: Seed = 0,
    *,
    n_steps: int | None = None,
    temperature: float | None = None,
    n_states: ArrayLike | None = None,
    prior: float = 1.0,
    objective: Callable[[Spectrum], jax.Array] | None = None,
    trace: bool = False,
    statistics: Statistics | None = None,
    base: Base = None,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> Maximum:
    """Search for the sample of this size with the greatest relevance + mu * resolution.

    For H[K], `frontier` gives the exact answer. The resolution is the plug-in H[s] throughout.

    Args:
        sample_size: M, up to 1e5.
        mu: The weight of the resolution. Leave it out if you give an `objective`.
        partition: "frequency" for H[K], or "optimal" for equation 16 on the exact Q*.
        method: "metropolis" makes large random moves while it cools. "ascent" is the paper's algorithm, which takes
            the best move until none gains, and so stops at local maxima.
        n_chains: Independent chains; by default 64, or one for each of `n_states`.
        seed: An int or a JAX key.
        n_steps: For "metropolis": the steps of each chain. By default they grow with M, and a run that has not
            converged is followed by a longer or a tempered one, up to a cap.
        temperature: For "metropolis": a fixed one, in nats, to sample spectra with weight exp(objective / temperature).
        n_states: The numbers of states that the chains start with, used in turn; by default 2.5% to 95% of M.
        prior: The Dirichlet prior of Q*.
        objective: A JAX function from a spectrum to a number, to maximise in place of relevance + mu * resolution.
            Chains never move to where it is not finite.
        trace: Whether to keep each chain's objective after every step.
        statistics: For "metropolis": names or kernels, as `bootstrap` takes them, to trace in `chains.statistics`.
        base: The unit of every resolution, relevance and objective in the result. It changes no chain.
        checkpoint: A file in which to save finished chains, and from which to resume. To go on to more chains later,
            give `n_states`: the default starts move with `n_chains`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        The best sample that any chain visited, and in `chains` where each one ended. A search has `converged` if no
        sample should beat it by 0.01 nats: for H[K] the frontier says so, and otherwise the evidence is that chains
        from different starts agree. At a temperature it means that R-hat is at most 1.02, with 400 effective draws.
    """
    size = check_sample_size(sample_size, MAX_SEARCH_SIZE)
    mu = _weight(mu, objective, base)
    prior = check_prior(prior)
    key = key_of(seed)
    unit = float(nats_per_unit(base, np.array(size)))
    starting_states = _starting_states(size, n_chains, n_states)
    one_of("partition", partition, PARTITIONS)
    is_ascent = one_of("method", method, ("metropolis", "ascent")) == "ascent"
    if is_ascent and (n_steps is not None or temperature is not None or statistics is not None):
        raise ValueError(
            'an ascent runs until no move gains; n_steps, temperature and statistics are for method="metropolis"'
        )
    if temperature is not None and real_number("temperature", temperature) < 0:
        raise ValueError(f"temperature must be 0 or more, not {temperature!r}")
    plain = Run(
        key,
        starting_states,
        objective_of(size, mu, prior, partition, objective),
        effort=None,
        temperature=temperature,
        keep_trace=bool(trace),
        statistics=_recipes(statistics) if statistics is not None else {} if temperature else None,
    )
    runs = [plain] if is_ascent else _runs(plain, n_steps)
    caveat = " (the default starts are spread over the chains, so they move with their number)" * (n_states is None)

    def job_of(run: Run) -> Job:
        return Job(len(starting_states), run.identity, "chains", progress, checkpoint, first_segment=32, caveat=caveat)

    # A checkpoint of version 0.1 holds one run, of a fixed length and with no draws.
    released = replace(plain, effort=Effort(n_steps or SMALL_STEPS[partition]), statistics=None)
    if stored := [index for index, run in enumerate(runs) if job_of(run).is_in_checkpoint()]:
        runs = runs[stored[0] :]
    elif statistics is None and not is_ascent and job_of(released).is_in_checkpoint():
        runs = [released]
    for run in runs:
        job = replace(job_of(run), starts_afresh=run is not runs[0])
        result = run.maximum_of(job.run(run.chains), base, unit)
        if result.converged:
            return result
    if n_steps is None and not is_ascent:
        warnings.warn(f"after {result.n_steps:,} steps, {result.notes[0]}", RuntimeWarning, stacklevel=2)
    return result
