"""Matching the moments of any number of units, with persistent Gibbs chains."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy.special import logsumexp, softmax

from jaxrel.analysis.engine.minimize import Ending
from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.gibbs_chains import GROUP, MAX_SPACING, N_CHAINS, GibbsChains, sweep_width
from jaxrel.analysis.networks.ising_moments import Observed, Solution, compare_moments
from jaxrel.kernels.networks.equilibrium import IsingModel, IsingMoments, ising_step, log_weight, mean_log_weight
from jaxrel.kernels.networks.moment_matching import MomentTarget, anneal_ising, chain_moments, mirror_share, moment_step
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.runtime.data_passes import Tree, add_up, n_parts, parallel_map, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

_LONGEST_MEMORY = MAX_SPACING // 2  # sweeps; a margin, so that `sample_ising` takes the fit whatever its seed
_FEWEST_CHAINS, _MOST_CHAINS = 4096, 65536
_DRAWS_PER_ROW = 4  # in the first round, at a tolerance of 1
_PROBES = 1024  # so many chains tell the length of a step
_WARM_UP_ROUNDS, _WARM_UP_STEPS, _WARM_UP_GAIN = 2, 40, 0.4
_FEWEST_STEPS, _MOST_STEPS = 48, 256  # of the first round
_GAIN = 0.25  # in a round of the fewest steps
_RATE_SHARE = 0.05  # times the tolerance: how far off any rate may be, as a share of itself
_RATE_EVENTS = 250  # with fewer events the data themselves fix a rate less well than that
_ANNEALING_STEPS = 128, 512, 2048  # tried in turn, until the weights are even
_STEPS_PER_CALL = 32
_EVEN_WEIGHTS = 0.25  # the share of the chains that must count, for their spread to be a sound error


def _single(model: Tree) -> Tree:
    """In float32, which is twice as fast, and whose rounding is far below the chains' noise."""
    return jax.tree.map(lambda x: x.astype(jnp.float32), model)


def _sweep(
    key: jax.Array,
    place: tuple[int, int],
    model: IsingModel,
    centre: jax.Array,
    groups: jax.Array,
    mirrored: float,
    units_at_once: int,
) -> tuple[jax.Array, IsingMoments, jax.Array]:
    """One step of `(groups, units, chains)`, at the `place` of a numbered sweep and a first chain.

    Returns the chains, their moments, and each one's log weight.
    """
    number, first_chain = place
    key = jax.random.fold_in(key, number)
    model = _single(model)

    def step(group: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, IsingMoments, jax.Array]:
        first, spins = group
        spins = ising_step(key, model, _single(spins), first, units_at_once, mirrored)
        return spins.astype(jnp.int8), chain_moments(model, spins, centre), log_weight(model, spins)

    firsts = first_chain + groups.shape[2] * jnp.arange(len(groups))
    groups, moments, log_weights = lax.map(step, (firsts.astype(jnp.int32), groups))
    return groups, jax.tree.map(lambda x: x.sum(axis=0), moments), log_weights.ravel().astype(float)


def _improve(
    model: IsingModel, target: MomentTarget, sums: IsingMoments, groups: jax.Array, gain: float, n_chains: int
) -> IsingModel:
    found = jax.tree.map(lambda x: x * groups.shape[2] / n_chains, sums)
    probes = jnp.concatenate(groups, axis=1)[:, :_PROBES]
    return moment_step(model, target, found, _single(probes), gain, 1 / n_chains)


def _anneal(
    key: jax.Array,
    place: tuple[int, int],
    ends: tuple[IsingModel, jax.Array],
    spins: jax.Array,
    n_steps: int,
    units_at_once: int,
) -> tuple[jax.Array, jax.Array]:
    first_step, first_chain = place
    shares = _single((first_step + jnp.arange(_STEPS_PER_CALL + 1)) / n_steps)
    key = jax.random.fold_in(key, n_steps + first_step)
    return anneal_ising(key, *_single(ends), spins, shares, first_chain, units_at_once)


_sweep_program = program(_sweep, "units_at_once")
_improve_program = program(_improve)
_anneal_program = program(_anneal, "units_at_once")


class _Check(NamedTuple):
    """What chains show of a model that is held still."""

    moments: IsingMoments
    log_weights: np.ndarray
    """Each chain's mean."""


class _Learner:
    """A model, and the chains that follow it as it changes. Use it inside `scope`."""

    def __init__(
        self, key: jax.Array, model: IsingModel, target: MomentTarget, rows: np.ndarray, max_steps: int
    ) -> None:
        self.key = key
        self.model = model
        self.target = to_device(target)
        self.n_sweeps = 0
        self.steps_left = max_steps
        self._place(rows[host_generator(key).integers(len(rows), size=N_CHAINS)])

    def _place(self, rows: np.ndarray) -> None:
        self.n_chains = len(rows)
        shape = n_parts(len(rows) // N_CHAINS), n_parts(N_CHAINS // GROUP), -1, rows.shape[1]
        self.parts = list(np.ascontiguousarray(rows.reshape(shape).swapaxes(2, 3)))

    def grow(self, n_chains: int) -> None:
        """Copy the chains until there are so many. The copies part ways by their random numbers."""
        rows = np.swapaxes(jax.device_get(self.parts), 2, 3).reshape(self.n_chains, -1)
        self._place(np.tile(rows, (n_chains // self.n_chains, 1)))

    def _sweep(self, model: IsingModel, mirrored: float) -> tuple[IsingMoments, list[jax.Array]]:
        """The sum of the groups' moments, and the log weights of each part's chains."""

        def run(first_chain: int, groups: jax.Array) -> tuple[jax.Array, IsingMoments, jax.Array]:
            place = self.n_sweeps, first_chain
            return _sweep_program(self.key, place, model, self.target.data.means, groups, mirrored, sweep_width())

        firsts = range(0, self.n_chains, self.n_chains // len(self.parts))
        self.parts, moments, log_weights = map(list, zip(*parallel_map(run, firsts, self.parts), strict=True))
        self.n_sweeps += 1
        return add_up(moments), log_weights

    def learn(self, n_steps: int, gain: float, advance: Callable[[int], object]) -> None:
        """Step after each sweep. The model ends as the mean of the last three quarters, which averages noise out."""
        n_steps = min(n_steps, self.steps_left)

        def models(model: IsingModel) -> Iterator[IsingModel]:
            for _ in range(n_steps):
                sums, _ = self._sweep(model, mirror_share(len(model.fields)))
                model = _improve_program(model, self.target, sums, self.parts[0], gain, self.n_chains)
                advance(1)
                yield model

        if n_steps:
            n_skipped = n_steps // 4
            total = jax.device_get(add_up(islice(models(self.model), n_skipped, None)))
            self.model = jax.tree.map(lambda x: x / (n_steps - n_skipped), total)
            self.steps_left -= n_steps

    def check(self, n_settling: int, n_sweeps: int) -> _Check:
        """Hold the model still, let the chains settle, and measure."""
        model = to_device(self.model)
        sweeps = (self._sweep(model, 1.0) for _ in range(n_settling + n_sweeps))
        sums, log_weights = jax.device_get(add_up(islice(sweeps, n_settling, None)))
        n_groups = len(self.parts) * len(self.parts[0])
        return _Check(jax.tree.map(lambda x: x / (n_groups * n_sweeps), sums), np.concatenate(log_weights) / n_sweeps)


def _is_matched(observed: Observed, model: IsingModel, found: IsingMoments, l2: float, tolerance: float) -> bool:
    """Whether the moments are those of the data, apart from what the penalty is meant to move."""
    matches = compare_moments(observed, found._replace(products=found.products + l2 * model.couplings / observed.n))
    if model.potential is None:
        del matches["activity"]
    seen, fitted, _ = matches["rates"]
    rarer = np.minimum(seen, 1 - seen)
    rates_agree = (np.abs(fitted - seen) <= tolerance * _RATE_SHARE * rarer)[rarer * observed.n >= _RATE_EVENTS].all()
    return bool(rates_agree) and all(match.mismatch <= tolerance for match in matches.values())


def _log_partition(key: jax.Array, model: IsingModel, free_fields: np.ndarray) -> tuple[float, float]:
    """log Z by annealed importance sampling, and its standard error."""
    ends = to_device((model, free_fields))
    n_groups = n_parts(N_CHAINS // GROUP)
    size = N_CHAINS // n_groups

    def work(first_chain: int, n_steps: int) -> jax.Array:
        spins = np.ones((len(free_fields), size), np.float32)  # the first sweep, of independent units, forgets them
        works = []
        for first in range(0, n_steps, _STEPS_PER_CALL):
            spins, done = _anneal_program(key, (first, first_chain), ends, spins, n_steps, sweep_width())
            works.append(done)
        return add_up(works)

    for n_steps in _ANNEALING_STEPS:
        works = np.concatenate(jax.device_get(parallel_map(work, range(0, N_CHAINS, size), [n_steps] * n_groups)))
        weights = N_CHAINS * softmax(works.astype(float))
        if 1 / np.mean(weights**2) > _EVEN_WEIGHTS:
            break
    log_ratio = logsumexp(works.astype(float), b=1 / N_CHAINS)
    return float(np.logaddexp(free_fields, -free_fields).sum() + log_ratio), float(np.sqrt(weights.var() / N_CHAINS))


def _first_round(n_rows: int, tolerance: float) -> tuple[int, int]:
    """Its numbers of chains and of steps. The steps grow first, as a round must outlast the chains' memory."""
    n_draws = _DRAWS_PER_ROW * n_rows / tolerance**2
    n_chains = bucket(min(n_draws / _MOST_STEPS, _MOST_CHAINS), _FEWEST_CHAINS)
    return n_chains, int(np.clip(n_draws / n_chains, _FEWEST_STEPS, _MOST_STEPS))


def match_moments(
    key: jax.Array,
    rows: np.ndarray,
    observed: Observed,
    *,
    potential: bool,
    l2: float,
    tolerance: float,
    max_iterations: int,
    progress: bool | None,
) -> Solution:
    """Learn in ever longer rounds, until the model passes a check. Call this inside `scope`."""
    learning_key, ends_key, annealing_key = jax.random.split(key, 3)
    start = IsingModel(np.zeros((rows.shape[1],) * 2), observed.free_fields, observed.walls if potential else None)
    target = MomentTarget(observed.moments, observed.n, l2, observed.varies, observed.walls == 0)
    learner = _Learner(learning_key, start, target, rows, max_iterations)
    n_chains, n_steps = _first_round(observed.n, tolerance)
    with progress_bar(max_iterations, "fit", progress) as advance:
        for _ in range(_WARM_UP_ROUNDS):
            learner.learn(_WARM_UP_STEPS, _WARM_UP_GAIN, advance)
        learner.grow(n_chains)
        while True:
            # The jitter of the steps biases their mean, so it must fall as fast as the noise does.
            learner.learn(n_steps, _GAIN * (_FEWEST_STEPS / n_steps) ** 0.5, advance)
            model = learner.model
            ends = GibbsChains(ends_key, model)
            spacing = ends.forgetful_spacing(_LONGEST_MEMORY)
            check = learner.check(n_settling=(spacing or n_steps) // 4, n_sweeps=n_steps * 2 // 3)
            matched = _is_matched(observed, model, check.moments, l2, tolerance)
            if matched or spacing is None or not learner.steps_left:
                break
            n_steps *= 2
    n_taken = max_iterations - learner.steps_left
    if spacing is None or (matched and not ends.have_means(check.moments.means)):
        return Solution(model, Ending(False, n_taken), np.nan, check.moments, is_trapped=True)
    log_z, log_z_error = _log_partition(annealing_key, model, observed.free_fields)
    return Solution(
        model,
        Ending(matched, n_taken),
        log_likelihood=float(observed.n * (mean_log_weight(model, observed.moments) - log_z)),
        moments=check.moments,
        entropy=log_z - float(check.log_weights.mean()),
        entropy_error=float(np.sqrt(log_z_error**2 + check.log_weights.var() / n_chains)),
    )
